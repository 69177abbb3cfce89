//! Rules that gather joins, filters and what is projected into one MultiJoin.

use crate::builder::Builder;
use crate::plan::{
    Columns, Expr, Filter, Graph, Join, JoinFactor, JoinType, Kind, MultiJoin, Project, Rel,
};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::fault;
use crate::stock::join::{Lifted, lift_projects};
use crate::stock::scope::{lends_row, rebase};

pub(super) fn rules() -> Vec<SharedRule> {
    let multi_join = || Operand::kind(Kind::MultiJoin);
    let projected = || Operand::logical(Kind::Project).over([multi_join()]);
    let lift = |name, which, inputs: Vec<Operand>, operands: [Option<usize>; 2]| {
        RuleSpec::new(name, Operand::logical(Kind::Join).over(inputs))
            .described(format!("MultiJoinProjectTransposeRule: with {which}"))
            .in_class("MultiJoinProjectTransposeRule")
            .in_class("JoinProjectTransposeRule")
            .documented(
                "Lifts a Project from between a Join and a MultiJoin, so that the two can merge, \
                 and notes in the MultiJoin which columns it reads. It is valid where \
                 JOIN_PROJECT_BOTH_TRANSPOSE is. Projects only move up.",
            )
            .with(move |graph, call| lift_from_multi_join(graph, call, operands))
    };
    vec![
        RuleSpec::new(
            "JOIN_TO_MULTI_JOIN",
            Operand::logical(Kind::Join).over([Operand::any(), Operand::any()]),
        )
        .described("JoinToMultiJoinRule")
        .documented(
            "Makes an inner or outer Join a MultiJoin, taking in the inputs of a MultiJoin beneath \
             that has only inner joins and is not padded with NULL. Each firing removes a Join.",
        )
        .with(join_to_multi_join),
        RuleSpec::new("FILTER_MULTI_JOIN_MERGE", Operand::kind(Kind::Filter).over([multi_join()]))
            .described("FilterMultiJoinMergeRule")
            .documented(
                "Makes a Filter part of the condition that a MultiJoin tests after joining. Each \
                 firing removes a Filter.",
            )
            .with(filter_multi_join_merge),
        RuleSpec::new("PROJECT_MULTI_JOIN_MERGE", projected())
            .described("ProjectMultiJoinMergeRule")
            .documented(
                "Notes in a MultiJoin which columns the Project above it reads, so that \
                 MULTI_JOIN_OPTIMIZE can drop inputs. It stops once each input has such a note.",
            )
            .with(project_multi_join_merge),
        lift(
            "MULTI_JOIN_BOTH_PROJECT",
            "two LogicalProject children",
            vec![projected(), projected()],
            [Some(1), Some(3)],
        ),
        lift(
            "MULTI_JOIN_LEFT_PROJECT",
            "LogicalProject on left",
            vec![projected()],
            [Some(1), None],
        ),
        lift(
            "MULTI_JOIN_RIGHT_PROJECT",
            "LogicalProject on right",
            vec![Operand::any(), projected()],
            [None, Some(2)],
        ),
    ]
}

fn join_to_multi_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    use JoinType::{Full, Inner, Left, Right};
    let Join { join_type, condition, .. } = graph.get(call[0])?;
    call.require(matches!(join_type, Inner | Left | Right | Full), "it is an inner or outer join")?;
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    let row = graph.row(call[0]);
    let is_one_sided = matches!(join_type, Left | Right);
    let (mut inputs, mut factors) = (Vec::new(), Vec::new());
    let (mut filters, mut post_filters) =
        (Vec::from_iter((!is_one_sided).then_some(condition)), vec![]);
    let mut offset = 0;
    for (input, padded) in [(call[1], join_type.pads_left()), (call[2], join_type.pads_right())] {
        graph.corrects_if(
            padded && graph.get(input).is_some_and(|it: MultiJoin| it.post_filter.is_some()),
            "repeats a padded input's last filter above the outer join",
        );
        let below = graph.get::<MultiJoin>(input).filter(|_| !padded);
        let mut moved = |expr| rebase(graph, expr, &row.types, |column| column + offset);
        post_filters
            .splice(..0, below.as_ref().and_then(|below| below.post_filter).map(&mut moved));
        match below.filter(has_only_inner_joins) {
            Some(below) => {
                filters.push(moved(below.join_filter));
                inputs.extend(graph.inputs(input));
                factors.extend(below.factors.iter().cloned());
            }
            None => {
                let is_outer = padded && is_one_sided;
                inputs.push(input);
                factors.push(JoinFactor {
                    join_type: if is_outer { join_type } else { Inner },
                    outer_condition: is_outer.then_some(condition),
                    projected: None,
                    reference_counts: vec![0; graph.width(input)],
                });
            }
        }
        offset += graph.width(input);
    }
    let mut counts: Vec<_> = factors.iter_mut().flat_map(|f| &mut f.reference_counts).collect();
    graph.visit(condition, |part| {
        if let Some(count) = graph.as_column(part).and_then(|column| counts.get_mut(column)) {
            **count += 1;
        }
        true
    });
    let mut multi_join = MultiJoin::new(simplify::and(graph, filters), factors, row);
    multi_join.full_outer = join_type == Full;
    multi_join.post_filter = optional_and(graph, post_filters);
    Some(graph.add(multi_join, &inputs))
}

pub(super) fn has_only_inner_joins(join: &MultiJoin) -> bool {
    !join.full_outer && join.factors.iter().all(|factor| !factor.join_type.is_outer())
}

fn optional_and(graph: &mut Graph, terms: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    Some(simplify::and(graph, terms)).filter(|&all| graph.as_bool(all) != Some(true))
}

fn filter_multi_join_merge(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (filter, mut join): (Filter, MultiJoin) = (graph.get(call[0])?, graph.get(call[1])?);
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    join.post_filter = optional_and(graph, [filter.condition].into_iter().chain(join.post_filter));
    let inputs = graph.inputs(call[1]).to_vec();
    Some(graph.add(join, &inputs))
}

/// The MultiJoin at `rel`, with a note of the columns that `project` and its own last filter read.
fn with_projected(graph: &mut Graph, rel: Rel, project: Rel) -> Option<Rel> {
    let (mut join, project): (MultiJoin, Project) = (graph.get(rel)?, graph.get(project)?);
    let read = graph.columns_used(&[&project.exprs[..], join.post_filter.as_slice()].concat());
    let inputs = graph.inputs(rel).to_vec();
    let mut start = 0;
    for (factor, &input) in std::sync::Arc::make_mut(&mut join.factors).iter_mut().zip(&inputs) {
        let own = (0..graph.width(input)).filter(|column| read.contains(start + column));
        factor.projected = Some(Columns::from_iter(own));
        start += graph.width(input);
    }
    Some(graph.add(join, &inputs))
}

fn project_multi_join_merge(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, join): (Project, MultiJoin) = (graph.get(call[0])?, graph.get(call[1])?);
    let is_noted = join.factors.iter().all(|factor| factor.projected.is_some());
    call.require(!is_noted, "some input has no note of its projected columns")?;
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    let join = with_projected(graph, call[1], call[0])?;
    Some(Builder::on(graph, join).project(project.exprs, &project.names).build())
}

/// `operands` has the number of each side's Project, which its MultiJoin follows.
fn lift_from_multi_join(
    graph: &mut Graph,
    call: &mut Call,
    operands: [Option<usize>; 2],
) -> Option<Rel> {
    let lifted = operands.map(|operand| {
        let project = call[operand?];
        Some(Lifted { project, input: with_projected(graph, call[operand? + 1], project)? })
    });
    lift_projects(graph, call, lifted, false)
}
