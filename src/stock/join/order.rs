//! Rules that change the order of joins.

use std::ops::Range;

use crate::builder::Builder;
use crate::plan::{Columns, Expr, Exprs, Graph, Join, JoinType, Kind, Rel, Sort};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::fault;
use crate::stock::scope::{lends_row, paired_types, rebase, sides};

pub(super) fn rules() -> Vec<SharedRule> {
    let commute = |name, doc, usual| {
        RuleSpec::new(name, Operand::logical(Kind::Join))
            .described("JoinCommuteRule")
            .documented(doc)
            .with(move |graph, call| join_commute(graph, call, usual))
    };
    let left_deep =
        |join: fn(Kind) -> Operand| join(Kind::Join).over([join(Kind::Join), Operand::any()]);
    vec![
        commute(
            "JOIN_COMMUTE",
            "Swaps the inputs of an inner Join, under a Project that restores the order of the \
             columns. It undoes itself, so under Hep it needs a match limit.",
            [false, false],
        ),
        commute(
            "JOIN_COMMUTE_OUTER",
            "As JOIN_COMMUTE, for outer joins too: a left join becomes a right join.",
            [true, false],
        ),
        commute(
            "JOIN_COMMUTE_RIGHT_TO_LEFT",
            "Makes a right join a left join of the swapped inputs, under a Project that restores \
             the order of the columns. It leaves no right join to fire on.",
            [true, true],
        ),
        RuleSpec::new("JOIN_ASSOCIATE", left_deep(Operand::kind))
            .described("JoinAssociateRule")
            .documented(
                "Turns (A JOIN B) JOIN C into A JOIN (B JOIN C), with the terms that do not read A \
                 in the lower join. Both must be inner joins with deterministic conditions. Each \
                 firing makes the tree deeper on the right.",
            )
            .with(join_associate),
        RuleSpec::new("JoinPushThroughJoinRule.RIGHT", left_deep(Operand::logical))
            .described("JoinPushThroughJoinRule:right")
            .documented(
                "Turns (A JOIN B) JOIN C into (A JOIN C) JOIN B if some term of the upper condition \
                 does not read B, under a Project that restores the order of the columns. Both must \
                 be inner joins with deterministic conditions. It can undo itself.",
            )
            .with(|graph, call| push_through(graph, call, [A, C, B])),
        RuleSpec::new("JoinPushThroughJoinRule.LEFT", left_deep(Operand::logical))
            .described("JoinPushThroughJoinRule:left")
            .documented(
                "As JoinPushThroughJoinRule.RIGHT, but gives (C JOIN B) JOIN A, if some term of the \
                 upper condition does not read A.",
            )
            .with(|graph, call| push_through(graph, call, [C, B, A])),
    ]
}

/// `usual` says whether it swaps outer joins, and whether only right ones.
fn join_commute(graph: &mut Graph, call: &mut Call, usual: [bool; 2]) -> Option<Rel> {
    let join: Join = graph.get(call[0])?;
    let [left, right] = sides(graph, call[0]);
    call.require(left != right, "the inputs are not one and the same")?;
    let (outer, only_right) =
        (call.setting("swap_outer", usual[0]), call.setting("right_to_left_only", usual[1]));
    let swaps = match join.join_type {
        JoinType::Inner => !only_right,
        JoinType::Left | JoinType::Full => outer && !only_right,
        JoinType::Right => outer,
        _ => false,
    };
    call.require(swaps, "the join is of a type that it swaps")?;
    let takes_products = call.setting("allow_always_true_condition", true);
    call.require(
        takes_products || !simplify::is_always_true(graph, join.condition),
        "there is a condition",
    )?;
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    let join_type = join.join_type.swapped();
    let condition = swap_condition(graph, join.condition, [left, right]);
    let swapped = graph.copy(call[0], Join { join_type, condition, ..join }, &[right, left]);
    let (names, first) = (graph.names(call[0]).clone(), graph.width(right));
    let order = (first..names.len()).chain(0..first);
    let exprs: Exprs = order.map(|column| graph.column_of(swapped, column)).collect();
    Some(Builder::on(graph, swapped).project(exprs, &names).build())
}

/// A condition on `left` and `right`, as one on `right` and `left`.
pub(in crate::stock) fn swap_condition(
    graph: &mut Graph,
    condition: Expr,
    [left, right]: [Rel; 2],
) -> Expr {
    let (types, widths) =
        (paired_types(graph, [right, left]), [left, right].map(|i| graph.width(i)));
    rebase(graph, condition, &types, |i| i.checked_sub(widths[0]).unwrap_or(i + widths[1]))
}

const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

/// `(A JOIN B) JOIN C`, where both are inner joins.
struct ThreeWay {
    upper: Join,
    lower: Join,
    inputs: [Rel; 3],
    columns: [Range<usize>; 3],
}

impl ThreeWay {
    fn of(graph: &mut Graph, call: &mut Call) -> Option<Self> {
        let (upper, lower): (Join, Join) = (graph.get(call[0])?, graph.get(call[1])?);
        let [a, b] = sides(graph, call[1]);
        let inputs = [a, b, call[2]];
        let [a, b, c] = inputs.map(|input| graph.width(input));
        let joins = [&upper, &lower];
        call.require(joins.iter().all(|j| j.join_type == JoinType::Inner), "both are inner joins")?;
        let is_stable = joins.iter().all(|join| graph.is_deterministic(join.condition));
        call.insist(is_stable, "both conditions are deterministic", fault::MOVES_DRAW)?;
        let lends = lends_row(graph, call[0]) || lends_row(graph, call[1]);
        call.insist(!lends, "no sub-query reads a row by position", fault::UNBINDS)?;
        Some(Self { upper, lower, inputs, columns: [0..a, a..a + b, a + b..a + b + c] })
    }

    /// The terms of `join` that read `input`, and those that do not.
    fn split(&self, graph: &Graph, join: &Join, input: usize) -> (Vec<Expr>, Vec<Expr>) {
        let columns = Columns::range(self.columns[input].clone());
        let terms = simplify::conjunctions(graph, join.condition).into_iter();
        terms.partition(|&term| graph.columns_used(&[term]).intersects(&columns))
    }

    /// Where `column` is if the inputs stand in `order`.
    fn position(&self, column: usize, order: &[usize]) -> usize {
        let mut before = 0;
        for range in order.iter().map(|&input| &self.columns[input]) {
            if range.contains(&column) {
                return before + column - range.start;
            }
            before += range.len();
        }
        column
    }

    /// The AND of `terms`, over the inputs in `order`.
    fn condition(&self, graph: &mut Graph, terms: [Vec<Expr>; 2], order: &[usize]) -> Expr {
        let moved = |term| graph.map_columns(term, |column| self.position(column, order));
        let terms: Vec<_> = terms.into_iter().flatten().map(moved).collect();
        simplify::and(graph, terms)
    }
}

fn join_associate(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let first = graph.input(call[1]);
    let same_convention = graph.convention(first) == graph.convention(call[2]);
    call.require(same_convention, "A and C have one convention")?;
    let joins = ThreeWay::of(graph, call)?;
    let [a, b, c] = joins.inputs;
    let [upper, lower] = [&joins.upper, &joins.lower].map(|join| joins.split(graph, join, A));
    let has_terms = upper.0.len() + lower.0.len() > 0 && upper.1.len() + lower.1.len() > 0;
    call.require(
        has_terms || call.setting("allow_always_true_condition", true),
        "both new joins have a condition",
    )?;
    let condition = joins.condition(graph, [upper.1, lower.1], &[B, C]);
    let join = Join { condition, semi_join_done: false, ..joins.lower.clone() };
    let below = graph.copy(call[1], join, &[b, c]);
    let condition = joins.condition(graph, [upper.0, lower.0], &[A, B, C]);
    Some(graph.copy(call[0], Join { condition, semi_join_done: false, ..joins.upper }, &[a, below]))
}

/// Joins the inputs left-deep in `order`.
fn push_through(graph: &mut Graph, call: &mut Call, order: [usize; 3]) -> Option<Rel> {
    let joins = ThreeWay::of(graph, call)?;
    let only_orders =
        |sort: Sort| !sort.collation.is_empty() && sort.offset.or(sort.fetch).is_none();
    call.require(
        !graph.get(call[2]).is_some_and(only_orders),
        "the third input is not a plain sort",
    )?;
    let [upper, lower] = [&joins.upper, &joins.lower].map(|j| joins.split(graph, j, order[2]));
    call.require(!upper.1.is_empty(), "some term of the upper condition can move down")?;
    let [first, second, last] = order.map(|input| joins.inputs[input]);
    let condition = joins.condition(graph, [upper.1, lower.1], &order[..2]);
    let below = graph.copy(call[1], Join { condition, ..joins.lower.clone() }, &[first, second]);
    let condition = joins.condition(graph, [upper.0, lower.0], &order);
    let above = graph.copy(call[0], Join { condition, ..joins.upper.clone() }, &[below, last]);
    let restored = (0..joins.columns[C].end).map(|column| joins.position(column, &order));
    Some(Builder::on(graph, above).select(restored).build())
}
