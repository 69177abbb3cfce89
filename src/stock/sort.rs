//! Copying sorts and limits toward the tables, merging them, and dropping what they do not need.

use bigdecimal::ToPrimitive;

use super::constant::constant_columns;
use super::scope::sides;
use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{
    BigDecimal, Collation, Columns, Expr, Graph, Join, JoinType, Kind, Rel, SetOp, Sort, SortKey,
    Value,
};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;

pub(super) fn rules() -> Vec<SharedRule> {
    let sort = || Operand::kind(Kind::Sort);
    let over_union = || sort().over([Operand::kind(Kind::Union)]);
    let over_join = || Operand::logical(Kind::Sort).over([Operand::logical(Kind::Join)]);
    let is_bare_limit = |sort: Sort| sort.collation.is_empty() && sort.offset.is_none();
    let bare_limit = sort().when(move |graph, rel| graph.get(rel).is_some_and(is_bare_limit));
    vec![
        RuleSpec::new("SORT_UNION_TRANSPOSE", over_union())
            .described("SortUnionTransposeRule")
            .documented(
                "Copies a Sort with a limit and no offset onto the inputs of a UNION ALL: the \
                 first rows of the whole are among the first rows of the parts. It skips an input \
                 that is already in order and short enough, and stops when all are.",
            )
            .with(|graph, call| {
                call.require(graph.get::<Sort>(call[0])?.fetch.is_some(), "there is a limit")?;
                copy_into_union(graph, call)
            }),
        RuleSpec::new("SORT_UNION_TRANSPOSE_MATCH_NULL_FETCH", over_union())
            .described("SortUnionTransposeRule")
            .documented(
                "As SORT_UNION_TRANSPOSE, but it also copies a Sort without a limit, so that the \
                 inputs could be merged. It stops when all inputs are in order and short enough.",
            )
            .with(copy_into_union),
        RuleSpec::new("SORT_JOIN_TRANSPOSE", over_join())
            .described("SortJoinTransposeRule")
            .documented(
                "Copies a Sort onto the kept side of a left or right join, if all its keys are \
                 there. Each of that side's rows gives at least one, so offset plus limit of them \
                 are enough. It stops when that side is in order and short enough.",
            )
            .with(copy_onto_kept_side),
        RuleSpec::new("SORT_JOIN_COPY", over_join())
            .described("SortJoinCopyRule")
            .documented(
                "Sorts each input of a join by the keys that come from it, without any limit, so \
                 that an index could be used. No row is lost. It stops when both are in order.",
            )
            .with(copy_keys_into_join),
        RuleSpec::new("LIMIT_MERGE", bare_limit.over([sort()]))
            .described("SortMergeRule:LIMIT_MERGE")
            .documented(
                "Merges a bare LIMIT into a limited Sort beneath, keeping the smaller limit. Both \
                 must be literals, and neither may have an offset. Each firing removes a Sort.",
            )
            .with(merge_limits),
        RuleSpec::new("SORT_REMOVE", sort())
            .described("SortRemoveRule")
            .documented(
                "Asks the planner for the input in the Sort's order instead. Only a planner that \
                 enforces orders can grant that. Calcite's HepPlanner does not, so the rule never \
                 fires there, nor here.",
            )
            .with(|_, call| call.require(false, "the planner enforces orders").and(None)),
        RuleSpec::new("SORT_REMOVE_CONSTANT_KEYS", sort())
            .described("SortRemoveConstantKeysRule")
            .substituting()
            .pruning()
            .documented(
                "Drops the keys that have one value in all rows, and the Sort itself if it is \
                 left with nothing to do. Each firing removes a key.",
            )
            .with(drop_constant_keys),
        RuleSpec::new("SORT_REMOVE_DUPLICATE_KEYS", sort())
            .described("SortRemoveDuplicateKeysRule")
            .documented(
                "Drops each key that an earlier key determines: rows that tie on the earlier one \
                 tie on it too. Each firing removes a key.",
            )
            .with(drop_determined_keys),
        RuleSpec::new("SORT_REMOVE_REDUNDANT", sort())
            .described("SortRemoveRedundantRule")
            .documented(
                "Removes an ORDER BY over at most one row, and a bare LIMIT that its input cannot \
                 exceed. An offset or LIMIT 0 keeps it. Each firing removes a Sort.",
            )
            .with(remove_redundant),
    ]
}

/// The number that an offset or a limit stands for, unless it is a parameter.
fn count(graph: &Graph, expr: Expr) -> Option<BigDecimal> {
    let Value::Exact(number) = graph.as_literal(expr)? else { return None };
    Some(number.clone())
}

fn limit_of(graph: &mut Graph, rows: BigDecimal) -> Expr {
    simplify::natural_literal(graph, Value::Exact(rows))
}

/// Whether `input` is known to be in this order, and to have at most `fetch` rows.
fn is_settled(graph: &mut Graph, input: Rel, keys: &[SortKey], fetch: Option<&BigDecimal>) -> bool {
    let fetch = fetch.map(BigDecimal::to_f64);
    (keys.is_empty() || graph.collations(input).iter().any(|order| order.starts_with(keys)))
        && fetch.is_none_or(|fetch| graph.max_row_count(input).is_some_and(|n| Some(n) <= fetch))
}

/// The Sort at `call[0]` over a copy of `call[1]` with other inputs, if any of them is new.
fn over_new_inputs(graph: &mut Graph, call: &mut Call, inputs: &[Rel]) -> Option<Rel> {
    call.require(inputs != graph.inputs(call[1]), "an input is out of order, or may be too long")?;
    let below = graph.with_inputs(call[1], inputs);
    Some(graph.with_inputs(call[0], &[below]))
}

/// The Sort's limit, if it has one. Declines if that is a parameter.
fn literal_fetch(graph: &Graph, call: &mut Call, sort: &Sort) -> Option<Option<BigDecimal>> {
    let fetch = sort.fetch.and_then(|fetch| count(graph, fetch));
    call.require(fetch.is_some() == sort.fetch.is_some(), "the limit is a literal")?;
    Some(fetch)
}

fn copy_into_union(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let sort: Sort = graph.get(call[0])?;
    call.require(graph.get::<SetOp>(call[1])?.all, "the union is UNION ALL")?;
    call.require(sort.offset.is_none(), "there is no offset")?;
    let fetch = literal_fetch(graph, call, &sort)?;
    let mut inputs = graph.inputs(call[1]).to_vec();
    for input in &mut inputs {
        if !is_settled(graph, *input, &sort.collation, fetch.as_ref()) {
            *input = graph.with_inputs(call[0], &[*input]);
        }
    }
    over_new_inputs(graph, call, &inputs)
}

/// The keys that come from each input of the join, in that input's terms.
fn keys_by_side(graph: &Graph, keys: &[SortKey], join: Rel) -> [Collation; 2] {
    let width = graph.width(graph.input(join));
    let shifted = |key: &SortKey| Some(key.with_key(key.key.checked_sub(width)?));
    let left = keys.iter().copied().filter(|key| key.key < width).collect();
    [left, keys.iter().filter_map(shifted).collect()]
}

fn copy_onto_kept_side(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (sort, join): (Sort, Join) = (graph.get(call[0])?, graph.get(call[1])?);
    let side = [JoinType::Left, JoinType::Right].iter().position(|&ty| ty == join.join_type);
    call.require(side.is_some(), "the join is a left or right join")?;
    let keys = keys_by_side(graph, &sort.collation, call[1])[side?].clone();
    call.require(keys.len() == sort.collation.len(), "every key comes from the kept side")?;
    let offset = sort.offset.map_or(Some(0.into()), |offset| count(graph, offset));
    call.require(offset.is_some(), "the offset is a literal")?;
    let needed =
        literal_fetch(graph, call, &sort)?.zip(offset).map(|(fetch, offset)| fetch + offset);
    let mut inputs = sides(graph, call[1]);
    let kept = &mut inputs[side?];
    if !is_settled(graph, *kept, &keys, needed.as_ref()) {
        let fetch = needed.map(|rows| limit_of(graph, rows));
        *kept = graph.copy(call[0], Sort::new(keys, None, fetch), &[*kept]);
    }
    over_new_inputs(graph, call, &inputs)
}

fn copy_keys_into_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let sort: Sort = graph.get(call[0])?;
    let mut inputs = sides(graph, call[1]);
    for (input, keys) in inputs.iter_mut().zip(keys_by_side(graph, &sort.collation, call[1])) {
        if !is_settled(graph, *input, &keys, None) {
            *input = graph.copy(call[0], Sort::new(keys, None, None), &[*input]);
        }
    }
    over_new_inputs(graph, call, &inputs)
}

fn merge_limits(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (upper, lower): (Sort, Sort) = (graph.get(call[0])?, graph.get(call[1])?);
    call.require(lower.offset.is_none(), "the lower Sort has no offset")?;
    let limits = literal_fetch(graph, call, &upper)?.zip(literal_fetch(graph, call, &lower)?);
    call.require(limits.is_some(), "both have a limit")?;
    let fetch = limits.map(|(upper, lower)| limit_of(graph, upper.min(lower)));
    let input = graph.input(call[1]);
    let keys: Vec<_> =
        lower.collation.iter().map(|key| key.with_key(graph.column_of(input, key.key))).collect();
    Some(Builder::on(graph, input).sort_limit(keys, None, fetch).build())
}

fn drop_constant_keys(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (sort, input): (Sort, _) = (graph.get(call[0])?, graph.input(call[0]));
    let constants = constant_columns(graph, input);
    let collation: Collation =
        sort.collation.iter().copied().filter(|key| !constants.contains_key(&key.key)).collect();
    call.require(collation.len() < sort.collation.len(), "a key is constant")?;
    if collation.is_empty() && sort.offset.is_none() && sort.fetch.is_none() {
        return Some(input);
    }
    Some(graph.copy(call[0], Sort { collation, ..sort }, &[input]))
}

fn drop_determined_keys(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let sort: Sort = graph.get(call[0])?;
    let mut kept: Vec<SortKey> = Vec::new();
    for &key in &sort.collation {
        let mut earlier = kept.iter().map(|earlier| Columns::from([earlier.key]));
        if !earlier.any(|column| graph.determines(call[0], &column, key.key)) {
            kept.push(key);
        }
    }
    call.require(kept.len() < sort.collation.len(), "one key determines a later one")?;
    Some(graph.add(Sort::new(kept, sort.offset, sort.fetch), &[graph.input(call[0])]))
}

fn remove_redundant(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (sort, input): (Sort, _) = (graph.get(call[0])?, graph.input(call[0]));
    call.require(sort.offset.is_none(), "there is no offset")?;
    let fetch = literal_fetch(graph, call, &sort)?;
    call.require(fetch != Some(0.into()), "the limit is not 0")?;
    let harmless = if sort.collation.is_empty() { fetch? } else { 1.into() };
    call.require(is_settled(graph, input, &[], Some(&harmless)), "the input has few enough rows")?;
    Some(input)
}
