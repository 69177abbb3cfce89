//! Turning filters and projections into Calcs, merging those, and taking them apart.
//!
//! A Calc's window functions see the rows that pass its condition, as after WHERE. If the condition
//! has a window function itself, they all see every row, as before QUALIFY.

use super::steps::{keep_spellings, simplify_steps};
use crate::builder::Builder;
use crate::builder::{is_identity, repeats_random_call};
use crate::plan::{Calc, Contents, Expr, Exprs, Filter, Func, Graph, Kind, Project, Rel, Scalar};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::stock::fault;
use crate::util::HashSet;

pub(super) fn rules() -> Vec<SharedRule> {
    let plain = |operand: Operand| {
        operand.when(|graph, rel| !graph.own_contents(rel).contains(Contents::SUB_QUERY))
    };
    let over_calc = |operand| plain(operand).over([Operand::logical(Kind::Calc)]);
    vec![
        RuleSpec::new("FILTER_TO_CALC", plain(Operand::logical(Kind::Filter)))
            .described("FilterToCalcRule")
            .documented(
                "Turns a Filter without sub-queries into a Calc that passes its columns on. \
                 Each firing removes a Filter.",
            )
            .with(|graph, call| {
                let calc = of_filter(graph, call[0])?;
                Some(graph.add(calc, &[graph.input(call[0])]))
            }),
        RuleSpec::new("PROJECT_TO_CALC", plain(Operand::logical(Kind::Project)))
            .described("ProjectToCalcRule")
            .documented(
                "Turns a Project without sub-queries or evaluated measures into a Calc. \
                 Each firing removes a Project.",
            )
            .with(|graph, call| {
                let calc = of_project(graph, call[0])?;
                call.require(!evaluates_measure(graph, &calc.exprs), "no measure is evaluated")?;
                Some(graph.add(calc, &[graph.input(call[0])]))
            }),
        RuleSpec::new("CALC_MERGE", Operand::kind(Kind::Calc).over([Operand::kind(Kind::Calc)]))
            .described("CalcMergeRule")
            .documented(
                "Merges two Calcs, with the AND of their conditions. A window function must see \
                 the rows that it saw, so the upper one may have none, and a condition moves \
                 beneath one only if it keeps or drops whole partitions. No call such as RAND is \
                 repeated. Each firing removes a Calc.",
            )
            .with(|graph, call| {
                let upper = graph.get(call[0])?;
                merge(graph, call, upper, call[0])
            }),
        RuleSpec::new("FILTER_CALC_MERGE", over_calc(Operand::kind(Kind::Filter)))
            .described("FilterCalcMergeRule")
            .documented(
                "Adds a Filter's condition to the Calc beneath, unless the Filter has a sub-query \
                 or the Calc a window function. Each firing removes a Filter.",
            )
            .with(|graph, call| {
                let upper = of_filter(graph, call[0])?;
                merge(graph, call, upper, call[1])
            }),
        RuleSpec::new("PROJECT_CALC_MERGE", over_calc(Operand::logical(Kind::Project)))
            .described("ProjectCalcMergeRule")
            .documented(
                "Has a Calc compute the Project above it, unless that has a sub-query or a window \
                 function. Each firing removes a Project.",
            )
            .with(|graph, call| {
                let upper = of_project(graph, call[0])?;
                merge(graph, call, upper, call[1])
            }),
        RuleSpec::new("CALC_REMOVE", Operand::logical(Kind::Calc))
            .described("CalcRemoveRule")
            .substituting()
            .documented(
                "Removes a Calc that passes on every row and column. Only names are lost. Each \
                 firing removes a Calc.",
            )
            .with(|graph, call| {
                let (calc, input) = (graph.get(call[0])?, graph.input(call[0]));
                call.require(is_trivial(graph, &calc, input), "it passes its input on")?;
                Some(input)
            }),
        RuleSpec::new("CALC_SPLIT", Operand::kind(Kind::Calc))
            .described("CalcSplitRule")
            .documented(
                "Turns a Calc back into a Project over a Filter, leaving out whichever does \
                 nothing. No call such as RAND is repeated. Each firing removes a Calc; the rules \
                 that make Calcs undo it.",
            )
            .with(|graph, call| {
                let (calc, input) = (graph.get(call[0])?, graph.input(call[0]));
                call.insist(
                    !shares_random_call(graph, &calc),
                    "no random call is repeated",
                    fault::DRAWS_AGAIN,
                )?;
                Some(split(graph, calc, input))
            }),
    ]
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

/// Whether `calc` passes on every row and column of `input`.
pub(super) fn is_trivial(graph: &Graph, calc: &Calc, input: Rel) -> bool {
    let columns = calc.exprs.iter().map(|&expr| graph.as_column(expr));
    calc.condition.is_none() && columns.eq((0..graph.width(input)).map(Some))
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

pub(super) fn of_filter(graph: &mut Graph, rel: Rel) -> Option<Calc> {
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

pub(super) fn evaluates_measure(graph: &Graph, exprs: &[Expr]) -> bool {
    let mut found = false;
    for &expr in exprs {
        graph.visit(expr, |part| {
            found |= graph.func(part) == Some(Func::MeasureToValue);
            !found
        });
    }
    found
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
