//! Rules that gather joins and what is projected into one MultiJoin.

use crate::builder::Builder;
use crate::plan::{Expr, Graph, Join, JoinFactor, JoinType, MultiJoin, Project, Rel};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::scope::{lends_row, rebase, with_projected};
use crate::simplify;

pub fn join_to_multi_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

pub fn project_multi_join_merge(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, join): (Project, MultiJoin) = (graph.get(call[0])?, graph.get(call[1])?);
    let is_noted = join.factors.iter().all(|factor| factor.projected.is_some());
    call.require(!is_noted, "some input has no note of its projected columns")?;
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    let join = with_projected(graph, call[1], join, &project.exprs);
    Some(Builder::on(graph, join).project(project.exprs, &project.names).build())
}
