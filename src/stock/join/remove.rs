//! Rules that drop a join, or make it a semi-join, because nothing reads one of its inputs.

use itertools::Itertools;

use super::of_type;
use crate::builder::{Builder, GroupKey};
use crate::metadata::{JoinKeys, Metadata};
use crate::plan::{Aggregate, Columns, Exprs, Func, Graph, Join, JoinType, Kind, Op, Project, Rel};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::fault;
use crate::stock::scope::{lends_row, sides};

pub(super) fn rules() -> Vec<SharedRule> {
    use JoinType::{Inner, Left, Right};
    let logical_join = |types| Operand::logical(Kind::Join).when(of_type(types));
    let under_project = |join| Operand::logical(Kind::Project).over([join]);
    let join_with = |right| {
        Operand::kind(Kind::Join).when(of_type(&[Inner, Left])).over([Operand::any(), right])
    };
    let grouped = || join_with(Operand::kind(Kind::Aggregate));
    let ungrouped = Operand::any().when(|graph, rel| graph.kind(rel) != Kind::Aggregate);
    let to_semi_join = |name, class, description, operand| {
        RuleSpec::new(name, operand).described(description).in_class(class).in_class("SemiJoinRule")
    };
    vec![
        RuleSpec::new("PROJECT_JOIN_REMOVE", under_project(logical_join(&[Left, Right])))
            .described("ProjectJoinRemoveRule")
            .substituting()
            .documented(
                "Drops a left or right join if the Project above reads nothing of the padded input \
                 and that input is unique on the join's keys, so that each row comes out exactly \
                 once. Each firing removes a Join.",
            )
            .with(project_join_remove),
        RuleSpec::new(
            "PROJECT_JOIN_JOIN_REMOVE",
            under_project(logical_join(&[Left]).over([logical_join(&[Left])])),
        )
        .described("ProjectJoinJoinRemoveRule")
        .substituting()
        .documented(
            "Drops the lower of two left joins on the same left keys, if its right input is unique \
             on its keys and nothing above reads that input. Each firing removes a Join.",
        )
        .with(project_join_join_remove),
        to_semi_join(
            "PROJECT_TO_SEMI_JOIN",
            "ProjectToSemiJoinRule",
            "SemiJoinRule:project",
            Operand::kind(Kind::Project).over([grouped()]),
        )
        .documented(
            "Under a Project that reads only its left input, an inner join with an Aggregate, on \
             all its group columns, becomes a semi-join with the Aggregate's input. A left join is \
             dropped. Each firing removes an Aggregate.",
        )
        .with(|graph, call| grouped_to_semi_join(graph, call, Some(call[0]))),
        to_semi_join(
            "AGGREGATE_TO_SEMI_JOIN",
            "AggregateToSemiJoinRule",
            "SemiJoinRule:aggregate",
            Operand::kind(Kind::Aggregate).over([grouped()]),
        )
        .documented("As PROJECT_TO_SEMI_JOIN, under an Aggregate that reads only the left input.")
        .with(|graph, call| grouped_to_semi_join(graph, call, Some(call[0]))),
        to_semi_join("JOIN_TO_SEMI_JOIN", "JoinToSemiJoinRule", "SemiJoinRule:join", grouped())
            .documented(
                "As PROJECT_TO_SEMI_JOIN, with no Project, where the Aggregate has no columns. It \
                 has a row even if its input has none, so for an inner join that input must be \
                 known to have one.",
            )
            .with(|graph, call| grouped_to_semi_join(graph, call, None)),
        to_semi_join(
            "JOIN_ON_UNIQUE_TO_SEMI_JOIN",
            "JoinOnUniqueToSemiJoinRule",
            "SemiJoinRule:unique",
            Operand::kind(Kind::Project).over([join_with(ungrouped)]),
        )
        .documented(
            "Under a Project that reads only its left input, an inner join with an input that is \
             unique on the join's keys becomes a semi-join, and a left join is dropped. Neither is \
             left to fire on.",
        )
        .with(unique_to_semi_join),
    ]
}

/// Requires that none of `operators` has its input row read by position.
fn require_free_rows(graph: &mut Graph, call: &mut Call, operators: &[Rel]) -> Option<()> {
    let lends = operators.iter().any(|&rel| lends_row(graph, rel));
    call.insist(!lends, "no sub-query reads a row by position", fault::UNBINDS)
}

fn keys_of(graph: &Graph, rel: Rel, join: &Join) -> JoinKeys {
    JoinKeys::of(graph, join.condition, graph.width(graph.input(rel)))
}

fn project_join_remove(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, join): (Project, Join) = (graph.get(call[0])?, graph.get(call[1])?);
    let inputs = sides(graph, call[1]);
    let (left, total) = (graph.width(inputs[0]), graph.width(call[1]));
    let (padded, kept) =
        if join.join_type == JoinType::Left { (1, 0..left) } else { (0, left..total) };
    let reads_kept = graph.columns_used(&project.exprs).iter().all(|column| kept.contains(&column));
    call.require(reads_kept, "the Project reads nothing of the padded input")?;
    let keys = keys_of(graph, call[1], &join).sets();
    let is_unique = graph.columns_unique(inputs[padded], &keys[padded]);
    call.require(is_unique, "the padded input is unique on the join's keys")?;
    require_free_rows(graph, call, &[call[0], call[1]])?;
    let project = Op::from(project).map_scalars(|e| graph.map_columns(e, |i| i - kept.start));
    Some(graph.copy(call[0], project, &[inputs[1 - padded]]))
}

fn project_join_join_remove(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let project: Project = graph.get(call[0])?;
    let (upper, lower): (Join, Join) = (graph.get(call[1])?, graph.get(call[2])?);
    let [left, dropped] = sides(graph, call[2]);
    let gone = graph.width(left)..graph.width(call[2]);
    let read = graph.columns_used(&project.exprs).union(&graph.columns_used(&[upper.condition]));
    let is_read = read.intersects(&Columns::range(gone.clone()));
    let by_keys =
        graph.columns_used(&project.exprs).union(&keys_of(graph, call[1], &upper).sets()[0]);
    graph.corrects_if(
        is_read && !by_keys.intersects(&Columns::range(gone.clone())),
        fault::OVERLOOKS_TERMS,
    );
    call.require(!is_read, "nothing above reads the lower join's right input")?;
    let keys = keys_of(graph, call[2], &lower);
    call.require(
        keys_of(graph, call[1], &upper).left == keys.left,
        "both have the same left keys",
    )?;
    let is_unique = graph.columns_unique(dropped, &keys.sets()[1]);
    call.require(is_unique, "the lower join's right input is unique on its keys")?;
    require_free_rows(graph, call, &[call[0], call[1], call[2]])?;
    let mut close_gap = |expr| graph.shift_columns(expr, gone.end, -(gone.len() as isize));
    let condition = close_gap(upper.condition);
    let exprs: Exprs = project.exprs.iter().copied().map(close_gap).collect();
    let right = graph.inputs(call[1])[1];
    let join = Builder::on(graph, left).join(right, JoinType::Left, condition).build();
    Some(Builder::on(graph, join).project(exprs, &[]).build())
}

fn columns_read(graph: &Graph, top: &Op) -> Columns {
    let Op::Aggregate(aggregate) = top else { return graph.columns_used(&top.scalars()) };
    aggregate.group.iter().chain(aggregate.calls.iter().flat_map(|call| call.columns())).collect()
}

/// `top` is the Project or Aggregate above the join, if the rule matches one.
fn grouped_to_semi_join(graph: &mut Graph, call: &mut Call, top: Option<Rel>) -> Option<Rel> {
    let &[.., rel, left, grouped] = call.operators() else { return None };
    let (join, aggregate): (Join, Aggregate) = (graph.get(rel)?, graph.get(grouped)?);
    let width = graph.width(left);
    let top = top.map(|top| graph.op(top));
    let ignores_right = match &top {
        Some(top) => (1..=width).contains(&columns_read(graph, top).end()),
        None => graph.width(grouped) == 0,
    };
    call.require(ignores_right, "the left input alone is read")?;
    let keys = keys_of(graph, rel, &join);
    let on_group =
        keys.rest.is_empty() && keys.sets()[1] == Columns::range(0..aggregate.group.len());
    call.require(on_group, "the condition equates exactly the group columns")?;
    call.insist(aggregate.is_simple(), "there are no grouping sets", fault::DROPS_SETS)?;
    require_free_rows(graph, call, &[call[0], rel])?;

    let mut result = left;
    if join.join_type == JoinType::Inner {
        let right = graph.input(grouped);
        let needs_rows = !aggregate.group.is_empty() || graph.is_non_empty(right);
        call.insist(
            needs_rows,
            "the Aggregate has a row only if its input has",
            "takes an aggregate without keys to be empty if its input is",
        )?;
        let group = aggregate.group.iter().collect_vec();
        let terms =
            itertools::izip!(keys.left, keys.right, keys.null_safe).map(|(l, r, null_safe)| {
                let (l, r) = (graph.column_of(left, l), graph.column_of(right, group[r]));
                let r = graph.shift_columns(r, 0, width as isize);
                graph.call(if null_safe { Func::IsNotDistinctFrom } else { Func::Eq }, [l, r])
            });
        let terms = terms.collect_vec();
        let condition = simplify::and(graph, terms);
        result = Builder::on(graph, left).semi_join(right, [condition]).build();
    }
    let mut builder = Builder::on(graph, result);
    match top {
        Some(Op::Project(top)) => builder.project(top.exprs, &top.names),
        Some(Op::Aggregate(top)) => builder.aggregate_calls(GroupKey::of(&top), &top.calls),
        _ => &mut builder,
    };
    Some(builder.build())
}

fn unique_to_semi_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, join): (Project, Join) = (graph.get(call[0])?, graph.get(call[1])?);
    let (left, right) = (call[2], call[3]);
    let reads_left = graph.columns_used(&project.exprs).end() <= graph.width(left);
    call.require(reads_left, "the left input alone is read")?;
    let [_, keys] = keys_of(graph, call[1], &join).sets();
    call.require(
        graph.columns_unique(right, &keys),
        "the right input is unique on the join's keys",
    )?;
    require_free_rows(graph, call, &[call[0], call[1]])?;
    let mut builder = Builder::on(graph, left);
    if join.join_type == JoinType::Inner {
        builder.join(right, JoinType::Semi, join.condition);
    }
    Some(builder.project(project.exprs, &project.names).build())
}
