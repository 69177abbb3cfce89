//! Rules that add, move and remove semi-joins.

use itertools::Itertools;

use super::filter::accepts_from_above;
use super::of_type;
use crate::builder::Builder;
use crate::metadata::JoinKeys;
use crate::plan::{Expr, Filter, Func, Graph, Join, JoinType, Kind, Project, Rel};
use crate::rule::{Call, Meaning, Operand, RuleSpec, SharedRule};
use crate::simplify::{self, strong};
use crate::stock::fault;
use crate::stock::scope::{lends_row, live_variables, sides};
use crate::stock::steps::{keep_spellings, simplify_steps};
use crate::stock::variation::may_vary;

pub(super) fn rules() -> Vec<SharedRule> {
    let semi_join = || Operand::logical(Kind::Join).when(of_type(&[JoinType::Semi]));
    let mark_join = Operand::kind(Kind::Join).when(of_type(&[JoinType::LeftMark]));
    vec![
        RuleSpec::new("JOIN_ADD_REDUNDANT_SEMI_JOIN", Operand::logical(Kind::Join))
            .described("JoinAddRedundantSemiJoinRule")
            .documented(
                "Filters the left input of an inner equi-join by a semi-join with the right input, \
                 for other rules to push down. That input and the condition are then evaluated \
                 twice, so they must not be volatile. The join is marked, and not matched again.",
            )
            .with(add_redundant_semi_join),
        RuleSpec::new("SEMI_JOIN_REMOVE", semi_join())
            .described("SemiJoinRemoveRule")
            .with_meaning(Meaning::NoEquivalence)
            .documented(
                "Replaces any semi-join by its left input. That is right only for those that \
                 JOIN_ADD_REDUNDANT_SEMI_JOIN added, which it takes on trust.",
            )
            .with(|graph, call| Some(graph.input(call[0]))),
        RuleSpec::new(
            "SEMI_JOIN_FILTER_TRANSPOSE",
            semi_join().over([Operand::logical(Kind::Filter)]),
        )
        .described("SemiJoinFilterTransposeRule")
        .documented(
            "Moves a semi-join beneath a Filter on its left. Both only drop rows, so their order \
                 does not matter. Semi-joins only move down.",
        )
        .with(semi_join_filter_transpose),
        RuleSpec::new(
            "SEMI_JOIN_PROJECT_TRANSPOSE",
            semi_join().over([Operand::logical(Kind::Project)]),
        )
        .described("SemiJoinProjectTransposeRule")
        .documented(
            "Moves a semi-join beneath a Project on its left, which must have no window function, \
             and no column such as RAND() that the condition reads. Semi-joins only move down.",
        )
        .with(semi_join_project_transpose),
        RuleSpec::new("SEMI_JOIN_JOIN_TRANSPOSE", semi_join().over([Operand::kind(Kind::Join)]))
            .described("SemiJoinJoinTransposeRule")
            .documented(
                "Moves a semi-join into one input of the Join on its left, if its condition reads \
                 no other and that input is not padded with NULL. With no keys it takes the right \
                 one. Semi-joins only move down.",
            )
            .with(semi_join_join_transpose),
        RuleSpec::new(
            "MARK_TO_SEMI_OR_ANTI_JOIN_RULE",
            Operand::kind(Kind::Project).over([Operand::kind(Kind::Filter).over([mark_join])]),
        )
        .described("MarkToSemiOrAntiJoinRule")
        .documented(
            "Makes a mark join a semi-join if its mark is only required to be TRUE, and an anti \
             join if it is only required to be FALSE and cannot be UNKNOWN. Each firing removes a \
             mark join.",
        )
        .with(mark_to_semi_or_anti_join),
    ]
}

fn add_semi_join(graph: &mut Graph, inputs: [Rel; 2], condition: Expr) -> Rel {
    graph.add(Join::new(JoinType::Semi, condition), &inputs)
}

/// The matched join, if its left row may be rearranged.
fn movable_join(graph: &mut Graph, call: &mut Call) -> Option<Join> {
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    graph.get(call[0])
}

fn add_redundant_semi_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join = movable_join(graph, call)?;
    let [left, right] = sides(graph, call[0]);
    call.require(!join.semi_join_done, "it has not been done yet")?;
    call.require(join.join_type == JoinType::Inner, "it is an inner join")?;
    let keys = JoinKeys::of(graph, join.condition, graph.width(left));
    call.require(!keys.left.is_empty(), "the condition equates columns")?;
    let is_volatile = graph.is_volatile(join.condition) || may_vary(graph, right);
    call.insist(
        !is_volatile,
        "neither the condition nor the right input is volatile",
        fault::READS_TWICE,
    )?;
    let left = add_semi_join(graph, [left, right], join.condition);
    Some(graph.copy(call[0], Join { semi_join_done: true, ..join }, &[left, right]))
}

fn semi_join_filter_transpose(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (semi, filter): (Join, Filter) = (graph.get(call[0])?, graph.get(call[1])?);
    let inputs = [graph.input(call[1]), graph.inputs(call[0])[1]];
    let [outer, inner] = [0, 1].map(|operand| live_variables(graph, call[operand]));
    let semi = graph.add(Join { variables: outer, semi_join_done: false, ..semi }, &inputs);
    Some(graph.add(Filter { variables: inner, ..filter }, &[semi]))
}

fn semi_join_project_transpose(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (semi, project): (_, Project) = (movable_join(graph, call)?, graph.get(call[1])?);
    call.insist(
        !lends_row(graph, call[1]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    let has_over = project.exprs.iter().any(|&expr| graph.has_over(expr));
    call.insist(!has_over, "the Project has no window function", fault::CHANGES_WINDOW)?;
    let read = graph.columns_used(&[semi.condition]);
    let is_stable =
        read.iter().filter_map(|i| project.exprs.get(i)).all(|&e| graph.is_deterministic(e));
    call.insist(is_stable, "the condition reads no column such as RAND()", fault::DRAWS_AGAIN)?;
    let inputs = [graph.input(call[1]), graph.inputs(call[0])[1]];
    let (old, new) = (project.exprs.len(), graph.width(inputs[0]));
    let condition = graph.replace_columns(semi.condition, |graph, index, column| {
        let own = project.exprs.get(index).copied();
        own.unwrap_or_else(|| graph.column(index - old + new, graph.ty(column)))
    });
    let mut condition = simplify_steps(graph, condition);
    keep_spellings(graph, &project.exprs, [&mut condition]);
    let semi = add_semi_join(graph, inputs, condition);
    Some(Builder::on(graph, semi).project(project.exprs, &project.names).build())
}

fn semi_join_join_transpose(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (semi, join): (_, Join) = (movable_join(graph, call)?, graph.get(call[1])?);
    call.require(join.join_type != JoinType::Semi, "the lower join is not a semi-join too")?;
    let mut inputs = sides(graph, call[1]);
    let (left, total) = (graph.width(inputs[0]), graph.width(call[1]));
    let keys = JoinKeys::of(graph, semi.condition, total).left;
    let (side, own) =
        if keys.iter().any(|&key| key < left) { (0, 0..left) } else { (1, left..total) };
    let read = graph.columns_used(&[semi.condition]);
    let is_local = read.iter().all(|column| own.contains(&column) || column >= total);
    graph
        .corrects_if(!is_local && keys.iter().all(|key| own.contains(key)), fault::OVERLOOKS_TERMS);
    call.require(is_local, "the condition reads one input of the lower join")?;
    call.require(accepts_from_above(join.join_type)[side], "that input is not padded with NULL")?;
    let to = |i: usize| if i < total { i - own.start } else { i - total + own.len() };
    let condition = graph.map_columns(semi.condition, to);
    inputs[side] = add_semi_join(graph, [inputs[side], graph.inputs(call[0])[1]], condition);
    Some(graph.with_inputs(call[1], &inputs))
}

fn mark_to_semi_or_anti_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, filter): (Project, Filter) = (graph.get(call[0])?, graph.get(call[1])?);
    let (join, [left, right]): (Join, _) = (graph.get(call[2])?, sides(graph, call[2]));
    let mark = graph.width(left);
    let reads_mark = |expr: &Expr| graph.columns_end(*expr) > mark;
    call.require(!project.exprs.iter().any(reads_mark), "the Project does not read the mark")?;
    let (tests, rest): (Vec<_>, Vec<_>) =
        simplify::conjunctions(graph, filter.condition).into_iter().partition(reads_mark);
    let is_mark = |expr| graph.as_column(expr).is_some();
    let may_be_unknown = simplify::conjunctions(graph, join.condition)
        .into_iter()
        .any(|term| strong::is_strong(graph, term) || graph.ty(term).nullable);
    let meaning = |&test: &Expr| match *graph.args(test) {
        _ if is_mark(test) => Some(JoinType::Semi),
        [arg] if graph.func(test) == Some(Func::Not) && is_mark(arg) && !may_be_unknown => {
            Some(JoinType::Anti)
        }
        _ => None,
    };
    let join_type = tests.iter().map(meaning).all_equal_value().ok().flatten();
    call.require(join_type.is_some(), "the Filter only asks for the mark, or for its negation")?;
    let lends = (0..3).any(|operand| lends_row(graph, call[operand]));
    call.insist(!lends, "no sub-query reads a row by position", fault::UNBINDS)?;
    let mut builder = Builder::on(graph, left);
    Some(
        builder
            .join(right, join_type?, join.condition)
            .filter(rest)
            .project(project.exprs, &[])
            .build(),
    )
}
