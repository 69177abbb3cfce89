//! Merging Calcs, and taking them apart.
//!
//! A Calc's window functions see the rows that pass its condition, as after WHERE. If the condition
//! has a window function itself, they all see every row, as before QUALIFY.

use crate::builder::Builder;
use crate::builder::{is_identity, repeats_random_call};
use crate::plan::{Calc, Contents, Expr, Exprs, Filter, Func, Graph, Kind, Project, Rel, Scalar};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::steps::{keep_spellings, simplify_steps};
use crate::util::HashSet;

pub fn merge_calcs(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let upper = graph.get(call[0])?;
    merge(graph, call, upper, call[0])
}

pub fn merge_into_calc(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let upper = of_filter(graph, call[0]).or_else(|| of_project(graph, call[0]))?;
    merge(graph, call, upper, call[1])
}

pub fn split_calc(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (calc, input) = (graph.get(call[0])?, graph.input(call[0]));
    call.insist(
        !shares_random_call(graph, &calc),
        "no random call is repeated",
        fault::DRAWS_AGAIN,
    )?;
    Some(split(graph, calc, input))
}

/// Whether `calc` uses one draw of a call such as RAND twice. Elsewhere each use is a new draw.
fn shares_random_call(graph: &Graph, calc: &Calc) -> bool {
    let (mut seen, mut shares) = (HashSet::default(), false);
    for &expr in calc.exprs.iter().chain(&calc.condition) {
        graph.visit(expr, |part| {
            let is_random = !graph.is_deterministic(part);
            shares |= is_random && !seen.insert(part);
            is_random && !shares
        });
    }
    shares
}

/// What `calc` does, as a Project over a Filter.
pub(super) fn split(graph: &mut Graph, calc: Calc, input: Rel) -> Rel {
    if let Some(condition) = calc.condition.filter(|&it| graph.has_over(it)) {
        let (mut builder, width) = (Builder::on(graph, input), calc.exprs.len());
        let computed = [&calc.exprs[..], &[condition]].concat();
        let passes = builder.project(computed, &calc.names).column(width);
        return builder.filter([passes]).select(0..width).build();
    }
    let conditions = calc.condition.map_or_else(Vec::new, |condition| graph.conjuncts(condition));
    Builder::on(graph, input).filter(conditions).project(calc.exprs, &calc.names).build()
}

fn of_filter(graph: &mut Graph, rel: Rel) -> Option<Calc> {
    let filter: Filter = graph.get(rel)?;
    let input = graph.input(rel);
    let calc = Calc::new(graph.columns_of(input), graph.names(input).clone(), filter.condition);
    Some(normalized(graph, calc))
}

pub(super) fn of_project(graph: &mut Graph, rel: Rel) -> Option<Calc> {
    let project: Project = graph.get(rel)?;
    graph.read_row_type(graph.input(rel));
    Some(normalized(graph, Calc::new(project.exprs, project.names, None)))
}

/// One Calc, of the class of `like`, that does `upper` after the Calc at `call[1]`.
fn merge(graph: &mut Graph, call: &mut Call, upper: Calc, like: Rel) -> Option<Rel> {
    let lower: Calc = graph.get(call[1])?;
    let has_window = |rel| graph.own_contents(rel).contains(Contents::OVER);
    call.require(!has_window(call[0]), "the upper operator has no window function")?;
    let filters_windowed = upper.condition.is_some() && has_window(call[1]);
    call.require(
        !filters_windowed || graph.kind(call[0]) == Kind::Calc,
        "the Calc beneath has no window function",
    )?;
    let reads: Exprs = upper.exprs.iter().copied().chain(upper.condition).collect();
    call.require(!repeats_random_call(graph, &reads, &lower.exprs), "no random call is repeated")?;
    // Not walking what a filter passes on keeps a stack of filters linear.
    let passes_on = is_identity(graph, &lower.exprs, graph.input(call[1]));
    let beneath = |graph: &mut Graph, expr| match passes_on {
        true => expr,
        false => graph.substitute(expr, &lower.exprs),
    };
    let exprs: Exprs = upper.exprs.iter().map(|&expr| beneath(graph, expr)).collect();
    let condition = match (lower.condition, upper.condition) {
        (first, None) => first,
        (first, Some(second)) => {
            let second = beneath(graph, second);
            let first = first.filter(|&first| !graph.same(first, second));
            Some(first.map_or(second, |first| graph.call(Func::And, [first, second])))
        }
    };
    let mut merged = normalized(graph, Calc::new(exprs, upper.names, condition));
    call.insist(
        !filters_windowed || windows_see_same_rows(graph, &lower, &merged),
        "each window function would see the same rows",
        fault::CHANGES_WINDOW,
    )?;
    let first: Exprs = lower.exprs.iter().copied().chain(lower.condition).collect();
    keep_spellings(graph, &first, merged.exprs.make_mut().iter_mut().chain(&mut merged.condition));
    Some(graph.copy(like, merged, &[graph.input(call[1])]))
}

/// Whether the window functions in `merged` see the rows that they saw in `lower`.
fn windows_see_same_rows(graph: &Graph, lower: &Calc, merged: &Calc) -> bool {
    let Some(condition) = merged.condition else { return true };
    let before = lower.condition.filter(|&it| !graph.has_over(it));
    let was_tested = before.map_or_else(Vec::new, |it| graph.conjuncts(it));
    let moved = match graph.has_over(condition) {
        true => was_tested,
        false => {
            graph.conjuncts(condition).into_iter().filter(|it| !was_tested.contains(it)).collect()
        }
    };
    let computed = [&merged.exprs[..], &[condition]].concat();
    moved.into_iter().all(|term| keeps_partitions(graph, term, &computed))
}

/// Whether it makes no difference if `calc` tests its condition before its window functions.
pub(super) fn may_filter_first(graph: &Graph, calc: &Calc) -> bool {
    calc.condition.is_none_or(|condition| keeps_partitions(graph, condition, &calc.exprs))
}

/// Whether `condition` keeps or drops whole partitions of each window function in `exprs`.
fn keeps_partitions(graph: &Graph, condition: Expr, exprs: &[Expr]) -> bool {
    let (read, mut keeps) = (graph.columns_used(&[condition]), true);
    for &expr in exprs {
        graph.visit(expr, |part| {
            if let Scalar::Over(over) = graph.scalar(part) {
                let keys = over.partition.iter().filter_map(|&key| graph.as_column(key));
                keeps &= !graph.is_volatile(condition) && read.is_subset(&keys.collect());
            }
            graph.has_over(part)
        });
    }
    keeps
}

/// `calc` as Calcite's `RexProgramBuilder` leaves it. That simplifies each step on its own, and
/// knows of its operands only their types and which of them are equal.
pub(super) fn normalized(graph: &mut Graph, mut calc: Calc) -> Calc {
    for expr in calc.exprs.make_mut().iter_mut().chain(&mut calc.condition) {
        *expr = simplify_steps(graph, *expr);
    }
    calc
}
