//! A number for the rows of a plan, which is the same in every graph. It depends neither on the
//! order of inner joins and filters, nor on projections, nor on equalities that follow from others.

use std::ops::Bound;
use std::sync::Arc;

use itertools::Itertools;

use super::estimate::{comparison, constant};
use crate::plan::{Expr, Func, Graph, JoinType, Op, Rel, Value, ValueRange, fence};
use crate::saturate::memo::memo;
use crate::util::{HashMap, deep};

/// Each description repeats those beneath it, so a long chain must be cut somewhere.
const MOST_PARTS: usize = 512;
const LARGEST_SCALAR: usize = 10_000;

/// Unrelated plans must not meet, which a fast hash would not promise.
fn digest(value: impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// A scalar over the leaves.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    /// All but which leaves it reads.
    form: u64,
    leaves: Vec<usize>,
}

impl Term {
    fn of(what: impl std::hash::Hash, parts: &[Self]) -> Self {
        let form = digest((what, parts.iter().map(|part| part.form).collect_vec()));
        let leaves = parts.iter().flat_map(|part| &part.leaves).copied().take(MOST_PARTS);
        Self { form, leaves: leaves.collect() }
    }

    fn literal(value: &Value) -> Self {
        let text = match value {
            Value::Exact(number) => number.normalized().to_string(),
            Value::String(text) => format!("'{}", text.trim_end()),
            other => format!("{other:?}"),
        };
        Self::of(text, &[])
    }

    fn compare(func: Func, a: Self, b: Self) -> Self {
        match func.reversed() {
            Some(reversed) if b < a => Self::of(reversed, &[b, a]),
            _ => Self::of(func, &[a, b]),
        }
    }

    fn connect(func: Func, mut parts: Vec<Self>) -> Self {
        parts.sort();
        if parts.len() == 1 { parts.swap_remove(0) } else { Self::of(func, &parts) }
    }

    /// The comparisons that put this within `range`.
    fn within(&self, (from, to): &ValueRange) -> Vec<Self> {
        let compare = |func, value| Self::compare(func, self.clone(), Self::literal(value));
        let bound = |end, [included, excluded]: [Func; 2]| match end {
            Bound::Included(value) => Some(compare(included, value)),
            Bound::Excluded(value) => Some(compare(excluded, value)),
            Bound::Unbounded => None,
        };
        match (from, to) {
            (Bound::Included(a), Bound::Included(b)) if a == b => vec![compare(Func::Eq, a)],
            _ => (bound(from.as_ref(), [Func::Ge, Func::Gt]).into_iter())
                .chain(bound(to.as_ref(), [Func::Le, Func::Lt]))
                .collect(),
        }
    }
}

/// The rows of a product of leaves that pass some terms.
#[derive(Clone, Default)]
struct Description {
    leaves: Vec<u64>,
    terms: Vec<Term>,
    equal: Vec<Vec<Term>>,
    columns: Vec<Term>,
}

#[derive(Default)]
pub(in crate::saturate) struct Descriptions(HashMap<Rel, (u32, Arc<Description>)>);

pub(super) fn identity(graph: &mut Graph, rel: Rel) -> u64 {
    describe(graph, rel).colours().0
}

fn describe(graph: &mut Graph, rel: Rel) -> Arc<Description> {
    let (rel, version) = (rel.stripped(), graph.version(rel));
    if let Some((_, known)) = memo(graph).descriptions.0.get(&rel).filter(|d| d.0 == version) {
        return known.clone();
    }
    let inputs = graph.inputs(rel).to_vec();
    let inputs = inputs.into_iter().map(|input| deep(|| describe(graph, input))).collect_vec();
    let new = Arc::new(derive(graph, rel, &inputs));
    memo(graph).descriptions.0.insert(rel, (version, new.clone()));
    new
}

fn derive(graph: &mut Graph, rel: Rel, inputs: &[Arc<Description>]) -> Description {
    let mut all = Description::default();
    inputs.iter().for_each(|input| all.extend(input));
    let (op, width) = (graph.op(rel), graph.peek_types(rel).len());
    match &op {
        Op::Filter(op) => all.filter(graph, op.condition),
        Op::Join(op) => all.filter(graph, op.condition),
        Op::Calc(op) => op.condition.into_iter().for_each(|it| all.filter(graph, it)),
        _ => {}
    }
    let exprs = match &op {
        Op::Project(op) => Some(&op.exprs),
        Op::Calc(op) => Some(&op.exprs),
        _ => None,
    };
    if let Some(exprs) = exprs {
        all.columns = exprs.iter().map(|&expr| all.term(graph, expr)).collect();
    }
    let is_open = match &op {
        Op::Filter(_) | Op::Project(_) | Op::Calc(_) => true,
        Op::Join(op) => op.join_type == JoinType::Inner,
        Op::Sort(op) => op.offset.or(op.fetch).is_none(),
        _ => fence::is_fence(graph, rel),
    };
    if is_open && all.leaves.len() + all.terms.len() <= MOST_PARTS {
        return all;
    }
    // Anything else is a leaf of the operators above.
    let (whole, read) = all.colours();
    let column = |index: usize| read.get(index).copied().ok_or(index);
    let sides = inputs.iter().map(|input| input.colours().0).collect_vec();
    let (leaf, columns): (u64, Vec<u64>) = match &op {
        Op::Scan(op) => (digest(&op.table.name), Vec::new()),
        Op::Join(op) => (digest((op.join_type, sides, whole)), read.clone()),
        Op::Aggregate(op) => {
            let sets = op.grouping_sets().iter().map(|it| it.iter().map(column).sorted());
            let sets = sets.map(Itertools::collect_vec).sorted().collect_vec();
            let call = |call: &crate::plan::AggCall| {
                let args = call.args.iter().chain(&call.filter).map(|&it| column(it)).collect_vec();
                digest((call.func.stock_name(), call.distinct, args))
            };
            let keys = op.group.iter().map(|key| digest(column(key)));
            (digest((sets, whole)), keys.chain(op.calls.iter().map(call)).collect())
        }
        _ => (digest((graph.operator_text(rel), sides, &read)), Vec::new()),
    };
    let column = |index| Term { form: digest(columns.get(index).ok_or(index)), leaves: vec![0] };
    let columns = (0..width).map(column).collect();
    Description { leaves: vec![leaf], columns, ..Description::default() }
}

impl Description {
    fn extend(&mut self, other: &Self) {
        let offset = self.leaves.len();
        let moved = |term: &Term| {
            let leaves = term.leaves.iter().map(|leaf| leaf + offset).collect();
            Term { form: term.form, leaves }
        };
        self.leaves.extend(&other.leaves);
        self.terms.extend(other.terms.iter().map(moved));
        self.equal.extend(other.equal.iter().map(|set| set.iter().map(moved).collect()));
        self.columns.extend(other.columns.iter().map(moved));
    }

    fn filter(&mut self, graph: &mut Graph, condition: Expr) {
        for conjunct in graph.conjuncts(condition) {
            match comparison(graph, conjunct) {
                Some((Func::Eq, pair)) if pair.iter().all(|&it| graph.columns_end(it) > 0) => {
                    let pair = pair.map(|side| self.term(graph, side));
                    let touches = |set: &mut Vec<Term>| pair.iter().any(|it| set.contains(it));
                    let touched = self.equal.extract_if(.., touches).flatten().collect_vec();
                    self.equal.push(touched.into_iter().chain(pair).sorted().dedup().collect());
                }
                _ => {
                    let terms = self.conjuncts(graph, conjunct);
                    self.terms.extend(terms);
                }
            }
        }
        self.terms.sort();
        self.terms.dedup();
    }

    fn term(&self, graph: &mut Graph, expr: Expr) -> Term {
        Term::connect(Func::And, deep(|| self.conjuncts(graph, expr)))
    }

    /// A SEARCH is spelt out, since the simplifier makes one of comparisons.
    fn conjuncts(&self, graph: &mut Graph, expr: Expr) -> Vec<Term> {
        if let Some(column) = graph.as_column(expr).and_then(|index| self.columns.get(index)) {
            return vec![column.clone()];
        } else if let Some(value) = constant(graph, expr) {
            return vec![Term::literal(&value)];
        }
        let Some((func, args)) = graph.as_call(expr).filter(|_| graph.size(expr) < LARGEST_SCALAR)
        else {
            let used = graph.columns_used(&[expr]);
            let read = used.iter().filter_map(|index| self.columns.get(index).cloned());
            return vec![Term::of(graph.scalar_text(expr), &read.collect_vec())];
        };
        if func == Func::And {
            return args.iter().flat_map(|&arg| deep(|| self.conjuncts(graph, arg))).collect();
        }
        let mut parts = args.iter().map(|&arg| self.term(graph, arg)).collect_vec();
        let last = args.last().and_then(|&last| graph.as_literal(last));
        vec![match (func, last, comparison(graph, expr)) {
            (_, _, Some((func, _))) => Term::compare(func, parts[0].clone(), parts[1].clone()),
            (Func::Search, Some(Value::Sarg(sarg)), _) => {
                let differs = |it| Term::compare(Func::Ne, parts[0].clone(), Term::literal(it));
                let each = sarg.ranges.iter().map(|range| parts[0].within(range));
                let terms = match (sarg.excluded_points(), &sarg.ranges[..]) {
                    (Some(points), [_, _, ..]) => points.into_iter().map(differs).collect(),
                    (_, [range]) if !sarg.is_all() => parts[0].within(range),
                    _ => {
                        let each = each.map(|terms| Term::connect(Func::And, terms));
                        vec![Term::connect(Func::Or, each.collect())]
                    }
                };
                match sarg.null_as {
                    crate::plan::UnknownAs::True => Term::of("or null", &terms),
                    _ => return terms,
                }
            }
            (Func::Or, ..) => Term::connect(func, parts),
            (Func::Cast, ..) if parts.len() == 1 => parts.swap_remove(0),
            _ => Term::of(graph.func_name(func), &parts),
        }]
    }

    /// The number of the whole, and one for each column. Two uses of one table are told apart by
    /// how they are filtered and joined.
    fn colours(&self) -> (u64, Vec<u64>) {
        const ROUNDS: usize = 4;
        let coloured = |term: &Term, colours: &[u64]| {
            digest((term.form, term.leaves.iter().map(|&leaf| colours[leaf]).collect_vec()))
        };
        let (mut colours, mut facts) = (self.leaves.clone(), Vec::new());
        for _ in 0..ROUNDS {
            let mut next = colours.clone();
            facts.clear();
            let alone = self.terms.iter().map(std::slice::from_ref);
            for set in alone.chain(self.equal.iter().map(Vec::as_slice)) {
                let members = set.iter().map(|term| coloured(term, &colours));
                let fact = digest(members.sorted().collect_vec());
                for term in set {
                    for (place, &leaf) in term.leaves.iter().enumerate() {
                        next[leaf] = next[leaf].wrapping_add(digest((fact, term.form, place)));
                    }
                }
                facts.push(fact);
            }
            colours = next;
        }
        facts.sort_unstable();
        let whole = digest((colours.iter().sorted().collect_vec(), facts));
        (whole, self.columns.iter().map(|column| coloured(column, &colours)).collect())
    }
}
