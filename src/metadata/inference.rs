//! Carrying predicates across the equalities of a join.

use super::sides;
use super::terms::{lasting_terms, restatements};
use crate::plan::memo::Inference;
use crate::plan::{Columns, Expr, Exprs, Func, Graph, Join, JoinType, Rel, Types};
use crate::simplify::{Simplifier, conjunctions, is_always_true};
use crate::util::{HashMap, HashSet};

/// Past so many predicates, an equality of columns is restated only if the join equates both.
/// Joins on one key would otherwise list every pair of their tables, each of them anew.
const MANY_PREDICATES: usize = 2_000;

/// `inherited` has the predicates of each input.
pub(super) fn infer(graph: &mut Graph, rel: Rel, join: &Join, inherited: [Exprs; 2]) -> Inference {
    let (left, right, _) = sides(graph, rel);
    let key = (join.clone(), [left, right].map(|input| graph.row_index(input)), inherited);
    if let Some(known) = graph.memos().inferences.get(&key) {
        return known.clone();
    }
    let inference = infer_anew(graph, rel, join, &key.2);
    graph.memos().inferences.insert(key, inference.clone());
    inference
}

fn infer_anew(graph: &mut Graph, rel: Rel, join: &Join, inherited: &[Exprs; 2]) -> Inference {
    use JoinType::{Anti, Inner, Left, Right, Semi};
    let (left, right, left_width) = sides(graph, rel);
    let types: Types =
        graph.peek_types(left).iter().chain(graph.peek_types(right)).copied().collect();
    // A side whose rows are kept without a partner gives predicates, and takes none.
    let (givers, takers): (&[usize], _) = match join.join_type {
        Inner | Semi => (&[0, 1], 0..types.len()),
        Left | Anti => (&[0], left_width..types.len()),
        Right => (&[1], 0..left_width),
        _ => return Inference::default(),
    };
    let given = [(&inherited[0], 0), (&inherited[1], left_width)].map(|(predicates, offset)| {
        let shifted = predicates.iter().map(|&it| graph.shift_columns(it, 0, offset as isize));
        let shifted: Vec<_> = shifted.collect();
        if shifted.is_empty() {
            return shifted;
        }
        let all = graph.and(shifted);
        conjunctions(graph, all)
    });

    let equalities = Equalities::of(graph, join.condition);
    let reaches = |&side: &usize| equalities.touch(&graph.columns_used(&given[side]));
    let inferred = if equalities.terms.is_empty() || !givers.iter().any(reaches) {
        Vec::new()
    } else {
        equalities.spread(graph, &given, givers, &Columns::range(takers.clone()), &types)
    };
    let (mut for_left, mut for_right) = (Vec::new(), Vec::new());
    for &predicate in &inferred {
        let used = graph.columns_used(&[predicate]);
        if used.end() <= left_width && takers.start == 0 {
            for_left.push(predicate);
        } else if used.iter().all(|column| column >= left_width) {
            let shifted = graph.replace_columns(predicate, |graph, index, column| {
                graph.column(index - left_width, graph.ty(column))
            });
            for_right.push(shifted);
        }
    }

    let [of_left, of_right] = given;
    let pulled_up = match join.join_type {
        Inner => {
            let own = lasting_terms(graph, join.condition, &join.variables);
            [of_left, of_right, own, inferred].concat()
        }
        Semi => [of_left, for_left.clone()].concat(),
        Right => of_right,
        _ => of_left,
    };
    Inference { pulled_up: pulled_up.into(), for_inputs: [for_left.into(), for_right.into()] }
}

/// The classes of columns that a condition makes equal.
#[derive(Default)]
struct Equalities {
    /// The normal forms of the `$i = $j` terms.
    terms: HashSet<Expr>,
    neighbours: HashMap<usize, Vec<usize>>,
}

impl Equalities {
    fn of(graph: &Graph, condition: Expr) -> Self {
        let mut equalities = Self::default();
        for term in conjunctions(graph, condition) {
            if let Some((a, b)) = equal_columns(graph, term) {
                equalities.terms.insert(graph.normal(term));
                equalities.neighbours.entry(a).or_default().push(b);
                equalities.neighbours.entry(b).or_default().push(a);
            }
        }
        equalities
    }

    fn touch(&self, columns: &Columns) -> bool {
        self.neighbours.keys().any(|&column| columns.contains(column))
    }

    /// The columns that equal `column`, ascending.
    fn class(&self, column: usize) -> Vec<usize> {
        let (mut class, mut pending) = (Columns::new(), vec![column]);
        while let Some(next) = pending.pop() {
            if !class.contains(next) {
                class.insert(next);
                pending.extend(self.neighbours.get(&next).into_iter().flatten());
            }
        }
        class.iter().collect()
    }

    /// Restates the predicates of the sides `givers` on the columns `takers`, and keeps the news.
    fn spread(
        &self,
        graph: &mut Graph,
        given: &[Vec<Expr>; 2],
        givers: &[usize],
        takers: &Columns,
        types: &Types,
    ) -> Vec<Expr> {
        let simplified = given.each_ref().map(|terms| simplified_terms(graph, terms));
        let mut known = HashSet::default();
        for terms in given.iter().chain(&simplified) {
            let whole = graph.and(terms.iter().copied());
            known.extend(terms.iter().chain([&whole]).map(|&term| graph.normal(term)));
        }
        // A restated predicate is simplified with the types of its source, as in Calcite.
        let if_new = |graph: &mut Graph, known: &HashSet<Expr>, predicate: Expr| {
            let typed = graph.replace_columns(predicate, |graph, index, column| {
                types.get(index).map_or(column, |&ty| graph.column(index, ty))
            });
            let trivial = is_always_true(graph, predicate)
                || equal_columns(graph, predicate).is_some_and(|(a, b)| a == b);
            let takes = graph.columns_used(&[predicate]).is_subset(takers);
            (takes && !trivial && !known.contains(&graph.normal(typed))).then_some(typed)
        };
        let are_many = given[0].len() + given[1].len() > MANY_PREDICATES;
        let are_joined = |(a, b)| [a, b].iter().all(|it| self.neighbours.contains_key(it));
        let mut inferred = Vec::new();
        for &source in givers.iter().flat_map(|&side| &simplified[side]) {
            if are_many && !equal_columns(graph, source).is_none_or(are_joined) {
                continue;
            }
            let used = graph.columns_used(&[source]);
            if self.terms.contains(&graph.normal(source)) || !self.touch(&used) {
                continue;
            }
            for restated in restatements(graph, source, |column| self.class(column)) {
                if if_new(graph, &known, restated).is_none() {
                    continue;
                }
                let simple =
                    Simplifier::new().simplify_filter(graph, &conjunctions(graph, restated));
                let simple = simple.unwrap_or_else(|| graph.boolean(false));
                if let Some(new) = if_new(graph, &known, simple) {
                    known.insert(graph.normal(new));
                    inferred.push(new);
                }
            }
        }
        inferred
    }
}

fn simplified_terms(graph: &mut Graph, terms: &[Expr]) -> Vec<Expr> {
    let simplified = Simplifier::new().simplify_filter(graph, terms);
    simplified.map_or_else(Vec::new, |all| conjunctions(graph, all))
}

fn equal_columns(graph: &Graph, term: Expr) -> Option<(usize, usize)> {
    let (Func::Eq, &[a, b]) = (graph.func(term)?, graph.args(term)) else { return None };
    let can_stand_in = graph.dialect().can_substitute(graph.ty(a), graph.ty(b));
    graph.as_column(a).zip(graph.as_column(b)).filter(|_| can_stand_in)
}
