//! Putting a table in the place of each sub-plan that a firing leaves alone.
//!
//! A firing that is right over any input is right over its own, and the check is both quicker and
//! sharper, since generated rows no longer have to pass every filter beneath.

use std::sync::Arc;

use itertools::Itertools;

use crate::plan::{Expr, Field, Graph, Kind, Rel, Scalar, Scan, Table};
use crate::util::{HashMap, HashSet, IndexSet, deep};

/// In a run, a sub-plan of up to so many operators is checked as it is.
const SMALL_PLAN: usize = 12;

/// What two plans share, and what each has of its own.
pub(crate) struct Cut {
    roots: [Rel; 2],
    shared: HashSet<egg::Id>,
    /// The kinds of the operators that only one has.
    pub own_kinds: [Vec<Kind>; 2],
    /// The sub-plans that were last replaced.
    replaced: Vec<Rel>,
    done: HashMap<egg::Id, Rel>,
}

impl Cut {
    pub fn of(graph: &mut Graph, roots: [Rel; 2]) -> Self {
        let operators = roots.map(|root| graph.all_operators(&[root]));
        let operators =
            operators.map(|all| all.into_iter().map(|rel| (graph.id(rel), rel)).collect_vec());
        let [before, after] =
            operators.each_ref().map(|all| all.iter().map(|it| it.0).collect::<HashSet<_>>());
        let shared: HashSet<_> = before.intersection(&after).copied().collect();
        let own_kinds = operators.each_ref().map(|all| {
            all.iter().filter(|it| !shared.contains(&it.0)).map(|it| graph.kind(it.1)).collect()
        });
        Self { roots, shared, own_kinds, replaced: Vec::new(), done: HashMap::default() }
    }

    /// The cut at the large sub-plans nearest beneath the `matched` operators, if there are any.
    /// It looks no further, so its time does not depend on their size.
    pub fn beneath(graph: &mut Graph, matched: &[Rel], result: Rel) -> Option<Self> {
        let mut met: IndexSet<Rel> = matched.iter().map(|rel| rel.stripped()).collect();
        let (own, mut shared, mut done) = (met.len(), HashSet::default(), 0);
        while let Some(&rel) = met.get_index(done) {
            if done >= own && is_small(graph, rel) {
                // It stays, with all that it says of its rows.
            } else if done >= own && is_like_a_table(graph, rel) {
                shared.insert(graph.id(rel));
            } else {
                met.extend(children(graph, rel));
            }
            done += 1;
        }
        let (own_kinds, replaced, done) = Default::default();
        let roots = [matched[0], result];
        (!shared.is_empty()).then_some(Self { roots, shared, own_kinds, replaced, done })
    }

    /// The two plans, with tables for the largest sub-plans that they share.
    pub fn over_tables(&mut self, graph: &mut Graph) -> [Rel; 2] {
        (self.replaced, self.done) = Default::default();
        self.roots.map(|root| self.plan(graph, root))
    }

    /// Two tables have nothing to do with each other, so a sub-plan that holds another which was
    /// replaced had better stay. Says whether there was one.
    pub fn keep_holders(&mut self, graph: &mut Graph) -> bool {
        let ids = self.replaced.iter().map(|&rel| graph.id(rel)).collect_vec();
        let count = self.shared.len();
        for (&rel, id) in self.replaced.iter().zip(&ids) {
            let parts = graph.all_operators(&[rel]).into_iter().map(|part| graph.id(part));
            if parts.filter(|part| part != id).any(|part| ids.contains(&part)) {
                self.shared.remove(id);
            }
        }
        self.shared.len() < count
    }

    fn plan(&mut self, graph: &mut Graph, rel: Rel) -> Rel {
        let id = graph.id(rel);
        if let Some(&done) = self.done.get(&id) {
            return done;
        }
        let new = if self.shared.contains(&id) && is_like_a_table(graph, rel) {
            self.replaced.push(rel);
            table_for(graph, rel, self.done.len())
        } else {
            let old = graph.inputs(rel).iter().map(|input| input.stripped()).collect_vec();
            let inputs = old.iter().map(|&it| deep(|| self.plan(graph, it))).collect_vec();
            let op = graph.op(rel).map_scalars(|expr| self.scalar(graph, expr));
            if inputs == old && op == graph.op(rel) { rel } else { graph.copy(rel, op, &inputs) }
        };
        self.done.insert(id, new);
        new
    }

    fn scalar(&mut self, graph: &mut Graph, expr: Expr) -> Expr {
        graph.rewrite(expr, |graph, part| match graph.scalar(part) {
            _ if !graph.has_sub_query(part) => Some(part),
            Scalar::SubQuery(query) => {
                let plan = deep(|| self.plan(graph, query.plan));
                Some(graph.typed_sub_query(query.kind, graph.ty(part), &query.args, plan))
            }
            _ => None,
        })
    }
}

/// An operator's inputs, and the plans of its sub-queries.
fn children(graph: &Graph, rel: Rel) -> impl Iterator<Item = Rel> {
    let inputs = graph.inputs(rel).iter().map(|input| input.stripped());
    inputs.chain(graph.sub_queries(rel).into_values())
}

fn is_small(graph: &Graph, rel: Rel) -> bool {
    let (mut all, mut done) = (vec![rel], 0);
    while let Some(&rel) = all.get(done).filter(|_| all.len() <= SMALL_PLAN) {
        all.extend(children(graph, rel).take(SMALL_PLAN));
        done += 1;
    }
    all.len() <= SMALL_PLAN
}

/// Whether a plan gives the same bag of rows each time, and so is all that a table can stand for.
fn is_like_a_table(graph: &mut Graph, rel: Rel) -> bool {
    let signature = graph.signature(rel);
    let types = graph.peek_types(rel);
    !(signature.is_ordered() || signature.is_volatile() || signature.is_correlated())
        && graph.kind(rel) != Kind::Values
        && !types.is_empty()
        && types.iter().all(|ty| !ty.kind.is_unknown())
}

fn table_for(graph: &mut Graph, rel: Rel, number: usize) -> Rel {
    let columns = graph.peek_types(rel).iter().enumerate();
    let columns = columns.map(|(index, &ty)| Field::new(format!("c{index}"), ty)).collect();
    let keys = graph.get::<Scan>(rel).map(|scan| scan.table.keys.clone()).unwrap_or_default();
    let table = Table { keys, ..Table::new([format!("input${number}")], columns) };
    graph.add(Scan::new(Arc::new(table)), &[])
}
