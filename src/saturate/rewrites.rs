//! Rules as `egg::Rewrite`s, and the runner that keeps their index of members up to date.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use egg::{Id, PatternAst, RunnerLimits, SearchMatches, StopReason, Subst, Symbol, Var};

use super::fire::Effect;
use super::members::M;
use super::pattern::{Bound, Match};
use super::space::Space;
use super::{Found, Stop};
use crate::plan::{Catalog, EGraph, Graph, Node, Settings, Store};
use crate::util::HashSet;

/// egg's runner over hepegg's language and analysis.
pub type Runner = egg::Runner<Node, Store>;

/// A rule as egg sees it. In a match, `?#0`, `?#2` and so on are the nodes of its operands, in
/// pre-order. The odd variables are the projections that a join was bound beneath.
pub type Rewrite = egg::Rewrite<Node, Store>;

struct State {
    /// `None` once the search is finished.
    space: Option<Space>,
    /// A wrapper that rules are lent the runner's e-graph in.
    lender: Graph,
    /// How many matches have changed the e-graph.
    changes: usize,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("a rule has panicked")
    }

    fn lend<T>(
        &self,
        egraph: &mut EGraph,
        work: impl FnOnce(&mut Space, &mut Graph) -> T,
    ) -> Option<T> {
        let State { space, lender, .. } = &mut *self.lock();
        let space = space.as_mut()?;
        std::mem::swap(egraph, &mut lender.egraph);
        let result = work(space, lender);
        std::mem::swap(egraph, &mut lender.egraph);
        Some(result)
    }
}

/// A program's rules as egg's rewrites, for the runner that they came with.
pub struct Rewrites {
    rewrites: Vec<Rewrite>,
    shared: Shared,
}

impl Rewrites {
    pub(super) fn new(graph: Graph, space: Space) -> (Runner, Self) {
        let (budget, names) = (space.budget, space.rule_names.clone());
        let roots = space.roots.iter().map(|root| space.members[root.class].node).collect();
        let lender = Graph::new(Catalog::default(), Settings::default());
        let mut runner = Runner::new(lender.egraph.analysis.clone())
            .with_egraph(graph.egraph)
            .with_time_limit(Duration::MAX)
            .with_node_limit(budget.nodes)
            .with_iter_limit(budget.iterations);
        runner.roots = roots;
        let shared = Shared(Arc::new(Mutex::new(State { space: Some(space), lender, changes: 0 })));

        let mut taken = HashSet::default();
        let rewrite = |(rule, name): (usize, Symbol)| {
            // egg complains of two rewrites with one name.
            let name = if taken.insert(name) { name } else { format!("{name} #{rule}").into() };
            let half = || Half { shared: shared.clone(), rule };
            Rewrite::new(name, half(), half()).expect("the applier names no variables")
        };
        let rewrites = names.into_iter().enumerate().map(rewrite).collect();
        let hook = shared.clone();
        let runner = runner.with_hook(move |runner| {
            let begin = |space: &mut Space, graph: &mut Graph| {
                space.cut_short.map_or(Ok(()), |stop| Err(stop.to_string()))?;
                space.refresh(graph);
                space.begin_iteration(graph);
                Ok(())
            };
            hook.lend(&mut runner.egraph, begin).unwrap_or(Ok(()))
        });
        (runner, Self { rewrites, shared })
    }

    pub(super) fn scheduler<A: Agenda>(&self, agenda: A) -> Scheduler<A> {
        Scheduler { shared: self.shared.clone(), agenda, is_idle: false }
    }

    /// Extracts the cheapest plan from the runner that these rewrites came with.
    pub fn finish(self, runner: Runner) -> Found {
        let space = self.shared.lock().space.take().expect("only this method takes it");
        let stop = space.cut_short.unwrap_or(match runner.stop_reason {
            Some(StopReason::Saturated) => Stop::Saturated,
            Some(StopReason::NodeLimit(_)) => Stop::NodeLimit,
            Some(StopReason::IterationLimit(_)) => Stop::IterationLimit,
            _ => Stop::Interrupted,
        });
        Found::extract(Graph { egraph: runner.egraph }, space, stop)
    }
}

impl<'a> IntoIterator for &'a Rewrites {
    type Item = &'a Rewrite;
    type IntoIter = std::slice::Iter<'a, Rewrite>;

    fn into_iter(self) -> Self::IntoIter {
        self.rewrites.iter()
    }
}

impl fmt::Debug for Rewrites {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rewrites.iter().map(|rewrite| rewrite.name)).finish()
    }
}

/// The searcher or the applier of one rule.
struct Half {
    shared: Shared,
    rule: usize,
}

fn variable(operand: usize, is_via: bool) -> Var {
    Var::from_u32(2 * operand as u32 + u32::from(is_via))
}

fn encode(space: &Space, egraph: &EGraph, found: &Match) -> SearchMatches<'static, Node> {
    let mut subst = Subst::default();
    for (operand, bound) in found.bound.iter().enumerate() {
        subst.insert(variable(operand, false), space.members[bound.member].node);
        if let Some(via) = bound.via {
            subst.insert(variable(operand, true), space.members[via].node);
        }
    }
    let eclass = egraph.find(space.members[found.root()].node);
    SearchMatches { eclass, substs: vec![subst], ast: None }
}

impl Half {
    /// The matches that have not fired, at the members that `admits` lets through.
    fn search(
        &self,
        egraph: &EGraph,
        limit: usize,
        admits: impl Fn(Id) -> bool,
    ) -> Vec<SearchMatches<'static, Node>> {
        let Some(space) = &self.shared.lock().space else { return Vec::new() };
        // One more than can fire, so that the applier notices the end of the budget.
        let (limit, mut matches) = (limit.min(space.matches_left().saturating_add(1)), Vec::new());
        let mut roots = space.members.iter().filter(|&m: &M| admits(space.members[m].node));
        _ = roots.try_for_each(|root| {
            space.patterns[self.rule].each_match(&space.members, root, &[], &mut |found| {
                if matches.len() == limit {
                    return ControlFlow::Break(());
                }
                matches.extend((!space.has_fired(found)).then(|| encode(space, egraph, found)));
                ControlFlow::Continue(())
            })
        });
        matches
    }

    fn fire<'a>(&self, egraph: &mut EGraph, substs: impl Iterator<Item = &'a Subst>) -> Vec<Id> {
        let fire_all = |space: &mut Space, graph: &mut Graph| {
            let fire = |subst: &Subst| {
                let at = |var| space.members.at_node(*subst.get(var)?);
                let bind = |operand| {
                    let (member, via) =
                        (at(variable(operand, false))?, at(variable(operand, true)));
                    Some(Bound { member, via })
                };
                let operands = 0..space.patterns[self.rule].slots.len();
                let found =
                    Match { bound: operands.map(bind).collect::<Option<_>>()?, rule: self.rule };
                let changed = space.fire(graph, &found) == Effect::Changed;
                changed.then(|| space.members[found.root()].node)
            };
            substs.filter_map(fire).collect()
        };
        let changed: Vec<Id> = self.shared.lend(egraph, fire_all).unwrap_or_default();
        self.shared.lock().changes += changed.len();
        changed
    }
}

impl egg::Searcher<Node, Store> for Half {
    fn search_eclass_with_limit(
        &self,
        egraph: &EGraph,
        eclass: Id,
        limit: usize,
    ) -> Option<SearchMatches<'_, Node>> {
        let matches =
            Half::search(self, egraph, limit, |id| egraph.find(id) == egraph.find(eclass));
        let substs: Vec<_> = matches.into_iter().flat_map(|found| found.substs).collect();
        (!substs.is_empty()).then_some(SearchMatches { eclass, substs, ast: None })
    }

    // egg's own goes through the classes in the order of a hash table.
    fn search_with_limit(&self, egraph: &EGraph, limit: usize) -> Vec<SearchMatches<'_, Node>> {
        Half::search(self, egraph, limit, |_| true)
    }

    fn vars(&self) -> Vec<Var> {
        let Some(space) = &self.shared.lock().space else { return Vec::new() };
        (0..space.patterns[self.rule].slots.len()).map(|index| variable(index, false)).collect()
    }
}

impl egg::Applier<Node, Store> for Half {
    fn apply_matches(
        &self,
        egraph: &mut EGraph,
        matches: &[SearchMatches<'_, Node>],
        _: Symbol,
    ) -> Vec<Id> {
        self.fire(egraph, matches.iter().flat_map(|found| &found.substs))
    }

    fn apply_one(
        &self,
        egraph: &mut EGraph,
        _: Id,
        subst: &Subst,
        _: Option<&PatternAst<Node>>,
        _: Symbol,
    ) -> Vec<Id> {
        self.fire(egraph, [subst].into_iter())
    }
}

/// Decides which matches fire in each iteration.
pub(super) trait Agenda: 'static {
    /// The next matches, or none if the search is over. `changes` matches have changed the e-graph.
    fn next(&mut self, space: &mut Space, changes: usize) -> Vec<Match>;
}

/// An [`Agenda`] as egg's scheduler.
pub(super) struct Scheduler<A> {
    shared: Shared,
    agenda: A,
    is_idle: bool,
}

impl<A: Agenda> egg::RewriteScheduler<Node, Store> for Scheduler<A> {
    fn can_stop(&mut self, _: usize) -> bool {
        self.is_idle
    }

    fn search_rewrites<'a>(
        &mut self,
        _: usize,
        egraph: &EGraph,
        rewrites: &[&'a Rewrite],
        _: &RunnerLimits,
    ) -> Result<Vec<Vec<SearchMatches<'a, Node>>>, StopReason> {
        let mut by_rule = Vec::new();
        if let State { space: Some(space), changes, .. } = &mut *self.shared.lock() {
            by_rule.resize_with(space.patterns.len(), Vec::new);
            for found in self.agenda.next(space, *changes) {
                by_rule[found.rule].push(encode(space, egraph, &found));
            }
        }
        self.is_idle = by_rule.iter().all(Vec::is_empty);
        // Rewrites of the caller's own, which follow the program's, are searched as usual.
        by_rule.extend(rewrites.iter().skip(by_rule.len()).map(|rewrite| rewrite.search(egraph)));
        Ok(by_rule)
    }
}
