//! Differences that may be the log's fault, and not the rule's.

use itertools::Itertools;

use super::Firing;
use super::firing::Sides;
use crate::plan::{Graph, Kind, Rel, Type, Values};
use crate::validate::{Difference, Witness};

/// Why a difference between plans that were read from text is no refutation, if it is none.
pub(super) fn of_text(firing: &Firing, sides: &Sides, witness: &Witness) -> Option<&'static str> {
    let Sides { graph, roots } = sides;
    let operators = graph.all_operators(roots);
    let has = |kind| operators.iter().any(|&rel| graph.kind(rel) == kind);
    let joins_unknown_row = |&rel: &Rel| {
        matches!(graph.kind(rel), Kind::Join | Kind::Correlate | Kind::MultiJoin)
            && graph.peek_types(graph.input(rel)).iter().any(|ty| ty.kind.is_unknown())
    };
    let shape = |rows: &String| (rows.matches(['(', '\n']).count(), rows.matches("NULL").count());
    let only_values_differ = witness.results.iter().map(shape).all_equal();
    let [before, after] = roots.map(|root| graph.peek_types(root));
    let hides_flags = firing.mentions("(DISTINCT ") || firing.mentions(" IGNORE NULLS");
    Some(match () {
        () if witness.kind == Difference::Type => "plan text does not give their types",
        () if only_values_differ
            && before.iter().zip(after).any(|(&a, &b)| rounds_otherwise(a, b)) =>
        {
            "plan text does not give the types of their numbers"
        }
        () if operators.iter().any(joins_unknown_row) => {
            "plan text does not give the width of an empty VALUES"
        }
        () if has(Kind::Window) && hides_flags => {
            "plan text leaves DISTINCT and IGNORE NULLS out of a Window"
        }
        () if has(Kind::Sort) && asks_for_order(firing) => {
            "the log does not show a sort that VolcanoPlanner has yet to add"
        }
        () => return None,
    })
}

/// Calcite keeps a firing's types, so two that round differently were not both inferred rightly.
fn rounds_otherwise(a: Type, b: Type) -> bool {
    let rounding = |ty: Type| (ty.kind.is_approximate(), ty.scale().unwrap_or(0));
    a.kind.is_numeric() && b.kind.is_numeric() && rounding(a) != rounding(b)
}

/// Whether an input stands for a subset with a collation, as in `subset=[rel#7:RelSubset#1.NONE.[0]]`.
fn asks_for_order(firing: &Firing) -> bool {
    let subsets = [&firing.before, &firing.after].map(|plan| plan.split("subset=[rel#").skip(1));
    subsets.into_iter().flatten().filter_map(|rest| rest.split_once(']')).any(|(traits, _)| {
        traits.split_once('[').is_some_and(|(_, collation)| !collation.is_empty())
    })
}

/// Gives a root that is an empty Values the other's row, which plan text leaves out.
pub(super) fn align_empty_root(graph: &mut Graph, roots: &mut [Rel; 2]) {
    for (own, other) in [(1, 0), (0, 1)] {
        if graph.get::<Values>(roots[own]).is_some_and(|values| values.count == 0) {
            let empty = Values::new(graph.row(roots[other]), 0usize, []);
            roots[own] = graph.copy(roots[own], empty, &[]);
        }
    }
}
