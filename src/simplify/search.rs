//! SEARCH: simplifying it, gathering comparisons into it, and spelling it out again.

use std::ops::Bound;

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::comparison::{Comparison, are_comparable};
use super::literal::unpadded_literal;
use super::logic::{self, answer_for_null, as_sarg, compose, is_always_false};
use super::session::Session;
use crate::plan::{Expr, Func, Graph, Sarg, Span, Spans, Type, TypeKind, UnknownAs, Value, unify};
use crate::util::{SmallMap, deep};

impl Session<'_> {
    pub(super) fn search(
        &mut self,
        call: Expr,
        original: Expr,
        literal: Expr,
        unknown_as: UnknownAs,
    ) -> Expr {
        let simple = self.simplify_value(original);
        let subject = if self.graph.same(simple, original) { original } else { simple };
        let ty = self.graph.ty(literal);
        let Some(Value::Sarg(sarg)) = self.graph.as_literal(literal).cloned() else {
            return self.graph.with_args(call, [subject, literal]);
        };
        if sarg.is_all() || sarg.is_none() {
            let test = spell_out(self.graph, subject, &sarg, ty, unknown_as);
            return self.simplify(test, unknown_as);
        }
        if sarg.null_as != UnknownAs::Unknown {
            let is_null = self.is(Func::IsNull, subject, unknown_as);
            if is_null.is_some_and(|test| is_always_false(self.graph, test)) {
                let plain = Sarg::new(sarg.ranges.clone(), UnknownAs::Unknown);
                let literal = sarg_literal(self.graph, plain, ty);
                let call = self.graph.with_args(call, [subject, literal]);
                return self.search(call, subject, literal, unknown_as);
            }
        } else if sarg.ranges.len() == 1 && sarg.points().is_some() {
            return spell_out(self.graph, original, &sarg, ty, UnknownAs::Unknown);
        }
        self.graph.with_args(call, [subject, literal])
    }
}

fn sarg_literal(graph: &mut Graph, sarg: Sarg, ty: Type) -> Expr {
    graph.literal(Value::Sarg(sarg.into()), ty.with_nullable(false))
}

fn search(graph: &mut Graph, subject: Expr, sarg: Sarg, ty: Type) -> Expr {
    let literal = sarg_literal(graph, sarg, ty);
    graph.call(Func::Search, [subject, literal])
}

/// `expr IN (values)`: a SEARCH if they are literals of its family, else an OR of equalities.
pub fn in_list(graph: &mut Graph, expr: Expr, values: &[Expr]) -> Expr {
    let points = |values: Vec<&Value>| {
        values.into_iter().map(Span::point).collect::<Spans>().to_sarg(UnknownAs::Unknown)
    };
    match searchable_values(graph, expr, values).map(points).zip(common_type(graph, values)) {
        Some((sarg, _)) if sarg.ranges.len() == 1 => graph.call(Func::Eq, [expr, values[0]]),
        Some((sarg, ty)) => search(graph, expr, sarg, ty),
        None => {
            let terms = values.iter().map(|&value| graph.call(Func::Eq, [expr, value]));
            let terms: Vec<_> = terms.collect();
            logic::or(graph, terms)
        }
    }
}

/// `expr BETWEEN lower AND upper`: a SEARCH if they are literals of its family.
pub fn between(graph: &mut Graph, expr: Expr, lower: Expr, upper: Expr) -> Expr {
    let ends = searchable_values(graph, expr, &[lower, upper]);
    let range = ends.filter(|ends| ends[0].compare(ends[1]).is_some_and(|order| order.is_le()));
    let range =
        range.map(|ends| (Bound::Included(ends[0].clone()), Bound::Included(ends[1].clone())));
    if let Some((range, ty)) = range.zip(common_type(graph, &[lower, upper])) {
        return search(graph, expr, Sarg::new(vec![range], UnknownAs::Unknown), ty);
    }
    let terms = [graph.call(Func::Ge, [expr, lower]), graph.call(Func::Le, [expr, upper])];
    graph.call(Func::And, terms)
}

fn searchable_values<'g>(graph: &'g Graph, of: Expr, literals: &[Expr]) -> Option<Vec<&'g Value>> {
    let first = graph.as_literal(*literals.first()?)?;
    let value = |&literal: &Expr| {
        let is_akin = family(graph.ty(literal).kind) == family(graph.ty(of).kind);
        graph.as_literal(literal).filter(|value| is_akin && are_comparable(first, value))
    };
    literals.iter().map(value).collect()
}

/// One kind that stands for all those that Calcite compares without a cast.
fn family(kind: TypeKind) -> TypeKind {
    match kind {
        _ if kind.is_numeric() => TypeKind::Decimal,
        _ if kind.is_month_interval() => TypeKind::IntervalMonth,
        _ if kind.is_interval() => TypeKind::IntervalSecond,
        TypeKind::Char => TypeKind::Varchar,
        TypeKind::Binary => TypeKind::Varbinary,
        TypeKind::TimeLocalZone | TypeKind::TimeZone => TypeKind::Time,
        TypeKind::TimestampLocalZone | TypeKind::TimestampZone => TypeKind::Timestamp,
        _ => kind,
    }
}

fn common_type(graph: &mut Graph, literals: &[Expr]) -> Option<Type> {
    let types: SmallVec<[Type; 2]> = literals.iter().map(|&it| graph.ty(it)).dedup().collect();
    if let [only] = *types { Some(only) } else { unify::least_restrictive(graph, &types) }
}

/// Replaces each SEARCH by comparisons.
pub fn expand_search(graph: &mut Graph, expr: Expr) -> Expr {
    graph.rewrite(expr, |graph, part| match graph.as_call(part)? {
        (connective @ (Func::And | Func::Or), terms) => {
            let expanded: Vec<_> =
                terms.iter().map(|&t| deep(|| expand_search(graph, t))).collect();
            Some(if *expanded == *terms { part } else { compose(graph, connective, expanded) })
        }
        (Func::Search, args) => {
            let &[subject, literal] = &*args else { return None };
            let Value::Sarg(sarg) = graph.as_literal(literal)?.clone() else { return None };
            Some(spell_out(graph, subject, &sarg, graph.ty(literal), UnknownAs::Unknown))
        }
        _ => None,
    })
}

/// The comparisons that say what `SEARCH(subject, sarg)` does. Their literals are of type `ty`.
fn spell_out(
    graph: &mut Graph,
    subject: Expr,
    sarg: &Sarg,
    ty: Type,
    unknown_as: UnknownAs,
) -> Expr {
    let null_as = if sarg.null_as == UnknownAs::Unknown { unknown_as } else { sarg.null_as };
    if sarg.is_all() || sarg.is_none() {
        return match (sarg.is_all(), null_as.as_bool()) {
            (true, Some(false)) => graph.call(Func::IsNotNull, [subject]),
            (false, Some(true)) => graph.call(Func::IsNull, [subject]),
            (answer, Some(_)) => graph.boolean(answer),
            (true, None) => logic::true_unless_null(graph, subject),
            (false, None) => graph.call(Func::Ne, [subject, subject]),
        };
    }
    let compare = |graph: &mut Graph, func, value: &Value| {
        let literal = unpadded_literal(graph, value.clone(), ty, true);
        graph.call(func, [subject, literal])
    };
    let needs_test = |answer| null_as == answer && unknown_as != answer;
    let mut alternatives = Vec::new();
    if needs_test(UnknownAs::True) {
        alternatives.push(graph.call(Func::IsNull, [subject]));
    }
    if let Some(excluded) = sarg.excluded_points() {
        let terms: Vec<_> = excluded.iter().map(|value| compare(graph, Func::Ne, value)).collect();
        alternatives.push(logic::and(graph, terms));
    } else {
        for ((lower, upper), span) in sarg.ranges.iter().zip(sarg.spans().iter()) {
            if let Some(point) = span.as_point() {
                alternatives.push(compare(graph, Func::Eq, point));
                continue;
            }
            let mut side = |bound: &Bound<Value>, closed, open| match bound {
                Bound::Included(value) => Some(compare(graph, closed, value)),
                Bound::Excluded(value) => Some(compare(graph, open, value)),
                Bound::Unbounded => None,
            };
            let sides = [side(lower, Func::Ge, Func::Gt), side(upper, Func::Le, Func::Lt)];
            alternatives.push(logic::and(graph, sides.into_iter().flatten()));
        }
    }
    let test = logic::or(graph, alternatives);
    if !needs_test(UnknownAs::False) {
        return test;
    }
    let not_null = graph.call(Func::IsNotNull, [subject]);
    graph.call(Func::And, [not_null, test])
}

/// The terms of an AND or OR that test one subject against literals.
struct Group {
    subject: Expr,
    /// Each test with its literal, if it has one.
    tests: SmallVec<[(Func, Option<Expr>); 2]>,
}

impl Group {
    /// The values for which some test gives `answer`, and whether one does for NULL.
    fn values<'g>(&self, graph: &'g Graph, answer: bool) -> (Spans<'g>, UnknownAs) {
        let of_test = |&(func, literal): &(Func, Option<Expr>)| {
            let (passing, for_null) = match literal.and_then(|literal| graph.as_literal(literal)) {
                Some(Value::Sarg(sarg)) => (sarg.spans(), sarg.null_as),
                Some(value) => (Spans::of(func, value), answer_for_null(func)),
                None if func == Func::IsNull => (Spans::default(), UnknownAs::True),
                None => (Spans::all(), UnknownAs::False),
            };
            if answer { (passing, for_null) } else { (passing.complement(), for_null.negated()) }
        };
        if let [only] = &*self.tests {
            return of_test(only);
        }
        let (mut spans, mut null_as) = (SmallVec::<[Span; 4]>::new(), UnknownAs::False);
        for (passing, for_null) in self.tests.iter().map(of_test) {
            spans.extend_from_slice(&passing);
            null_as = null_as.or(for_null);
        }
        (spans.into_iter().collect(), null_as)
    }
}

/// What `term` tests, how, and against what.
#[inline]
fn as_test(graph: &Graph, term: Expr) -> Option<(Expr, Func, Option<Expr>)> {
    let test = match (graph.func(term)?, graph.args(term)) {
        (func @ (Func::IsNull | Func::IsNotNull), &[subject]) => (subject, func, None),
        (Func::Search, &[subject, literal]) => {
            (subject, Func::Search, as_sarg(graph, literal).and(Some(Some(literal)))?)
        }
        (func, &[left, right]) if func.reversed().is_some() => {
            let comparison = Comparison::between(graph, func, [left, right])?;
            comparison.value(graph).is_ordered().then_some(())?;
            (comparison.subject, comparison.func, Some(comparison.literal))
        }
        _ => return None,
    };
    graph.is_deterministic(test.0).then_some(test)
}

/// Some value that a literal or its search argument mentions.
fn sample(graph: &Graph, literal: Expr) -> Option<&Value> {
    let Some(sarg) = as_sarg(graph, literal) else { return graph.as_literal(literal) };
    match sarg.ranges.first()? {
        (Bound::Included(value) | Bound::Excluded(value), _)
        | (_, Bound::Included(value) | Bound::Excluded(value)) => Some(value),
        _ => None,
    }
}

/// How many comparisons it takes to say the same.
fn complexity(spans: &Spans, null_as: UnknownAs) -> usize {
    let is_inequality = spans.len() == 2 && spans.excluded_points().is_some();
    let for_null = usize::from(null_as == UnknownAs::True);
    for_null + if is_inequality { 1 } else { spans.len() }
}

/// Whether it is a list, a list of exceptions or a range with one end.
fn is_plain(spans: &Spans) -> bool {
    matches!(**spans, [only] if only.lower.value().is_none() || only.upper.value().is_none())
        || spans.points().is_some()
        || spans.excluded_points().is_some()
}

/// Merges the tests of each subject among the terms of an AND or OR into one term, which takes the
/// place of the first. As in Calcite, either all subjects are rewritten or none is.
pub(super) fn gather_ranges(
    graph: &mut Graph,
    connective: Func,
    terms: &mut Vec<Expr>,
    unknown_as: UnknownAs,
) {
    let (mut groups, mut by_subject) = (SmallVec::<[Group; 8]>::new(), SmallMap::default());
    // Each term that stays, with its group if it has one.
    let mut places = SmallVec::<[(Expr, Option<u32>); 32]>::new();
    for &term in terms.iter() {
        let Some((subject, func, literal)) = as_test(graph, term) else {
            places.push((term, None));
            continue;
        };
        let Some(index) = by_subject.get(graph.normal(subject)) else {
            by_subject.insert(graph.normal(subject), groups.len());
            places.push((term, Some(groups.len() as u32)));
            groups.push(Group { subject, tests: smallvec![(func, literal)] });
            continue;
        };
        let tests = &mut groups[index].tests;
        let earlier = tests.iter().find_map(|&(_, literal)| sample(graph, literal?));
        let values = earlier.zip(literal.and_then(|literal| sample(graph, literal)));
        match values.is_none_or(|(earlier, value)| are_comparable(earlier, value)) {
            true => tests.push((func, literal)),
            false => places.push((term, None)),
        }
    }

    // An OR is TRUE, and an AND is FALSE, as soon as one term is.
    let decisive = connective == Func::Or;
    let is_worth_it = |group: &Group| {
        match *group.tests {
            [(func, _)] if func.is_comparison() => return places.len() == 1,
            [(Func::Search, Some(literal))] if as_sarg(graph, literal).is_some_and(has_an_end) => {
                return true;
            }
            _ => {}
        }
        let (spans, null_as) = group.values(graph, decisive);
        complexity(&spans, null_as) > 1
            || (!spans.is_empty() && group.tests.iter().any(|&(func, _)| func == Func::Search))
            || (places.len() == 1 && is_plain(&if decisive { spans } else { spans.complement() }))
    };
    if !groups.iter().any(is_worth_it) {
        return;
    }
    for (term, group) in &mut places {
        let Some(group) = group.map(|index| &groups[index as usize]) else { continue };
        // A filter's tests come again at each operator that it passes.
        let key = (group.tests.len() == 1).then_some((*term, decisive, unknown_as));
        let known = key.and_then(|key| graph.memos().simplified.lone_tests.get(&key).copied());
        let Some(merged) = known.unwrap_or_else(|| {
            let merged = merged(graph, group, decisive, unknown_as);
            graph.memos().simplified.lone_tests.extend(key.map(|key| (key, merged)));
            merged
        }) else {
            return;
        };
        *term = merged;
    }
    terms.clear();
    terms.extend(places.iter().map(|&(term, _)| term));
}

/// Whether some values are in `sarg`, and all those beyond some bound are not.
fn has_an_end(sarg: &Sarg) -> bool {
    let ends = sarg.ranges.first().zip(sarg.ranges.last());
    ends.is_some_and(|ends| !matches!(ends, ((Bound::Unbounded, _), (_, Bound::Unbounded))))
}

fn merged(graph: &mut Graph, group: &Group, decisive: bool, unknown_as: UnknownAs) -> Option<Expr> {
    if let [(func, Some(literal))] = *group.tests
        && func.is_comparison()
    {
        let value = graph.as_literal(literal)?.clone();
        let literal = unpadded_literal(graph, value, graph.ty(literal), true);
        return Some(graph.call(func, [group.subject, literal]));
    }
    let literals: SmallVec<[_; 4]> =
        group.tests.iter().filter_map(|&(_, literal)| literal).collect();
    let ty =
        if literals.is_empty() { graph.ty(group.subject) } else { common_type(graph, &literals)? };
    let (sarg, is_small) = {
        let (spans, null_as) = match group.values(graph, decisive) {
            (spans, null_as) if !decisive => (spans.complement(), null_as.negated()),
            values => values,
        };
        let is_small = spans.is_all() || (complexity(&spans, null_as) <= 1 && is_plain(&spans));
        if let (false, &[(Func::Search, Some(literal))]) = (is_small || ty.nullable, &*group.tests)
        {
            drop(spans);
            return Some(graph.call(Func::Search, [group.subject, literal]));
        }
        (spans.to_sarg(null_as), is_small)
    };
    Some(match is_small {
        true => spell_out(graph, group.subject, &sarg, ty, unknown_as),
        false => search(graph, group.subject, sarg, ty),
    })
}
