//! hepegg's rules as egg's rewrites over terms.

use egg::{Applier, Id, PatternAst, SearchMatches, Searcher, Subst, Symbol, Var};
use itertools::Itertools;

use super::codec::{Reader, Writer, add_all};
use super::context::Workshop;
use super::{Context, EGraph, Rewrite, Term};
use crate::plan::{Graph, Rel};
use crate::program::Program;
use crate::rule::{Meaning, Operand, Role, SharedRule};
use crate::saturate::run_rule;

/// A rule is run on at most so many matches in one class in one iteration.
const MAX_MATCHES: usize = 10_000;

/// A rewrite for each rule that `program` names or registers, if [it can be one](rewrite_of).
pub fn rewrites(program: &Program) -> Vec<Rewrite> {
    let rules = program.rules().into_iter().unique_by(|rule| rule.spec().name().to_owned());
    rules.filter_map(rewrite_of).collect()
}

/// `rule` as a rewrite, unless it is no equivalence or looks at the parents of its match.
///
/// A result joins the class of its match only if the two have one [signature](crate::plan::Signature).
pub fn rewrite_of(rule: SharedRule) -> Option<Rewrite> {
    let spec = rule.spec();
    let takes_part =
        spec.meaning() == Meaning::Equivalent && *spec.role() != Role::CommonSubexpression;
    Rewrite::new(spec.name(), Half(rule.clone()), Half(rule.clone())).ok().filter(|_| takes_part)
}

/// The searcher, which finds the classes where the rule may match, or the applier.
struct Half(SharedRule);

/// A plan of one class that an operand fits.
#[derive(Clone, Default)]
struct Match {
    /// The operators that are bound, in pre-order, with their classes.
    bound: Vec<(Rel, Id)>,
    nodes: Vec<Term>,
    /// The plans that stand for the classes beneath them.
    leaves: Vec<(Rel, Id)>,
}

/// The ways in which `operand` fits `class`, each with the plan that it sees there.
fn matches(
    egraph: &EGraph,
    from: &mut Reader<'_>,
    operand: &Operand,
    class: Id,
) -> Vec<(Rel, Match)> {
    let class = egraph.find(class);
    if operand.is_skipped() || operand.asks_nothing() {
        let whole = |rel| {
            let bound = (!operand.is_skipped()).then_some((rel, class)).into_iter().collect();
            (rel, Match { bound, nodes: Vec::new(), leaves: vec![(rel, class)] })
        };
        return from.plan(class).map(whole).into_iter().collect();
    }
    let (skipped, mut found) = (Operand::skipped(), Vec::new());
    for node in egraph[class].iter().filter(|it| it.kind().is_some_and(|it| operand.admits(it))) {
        let inputs = node.inputs();
        let shifts = if operand.is_unordered() { inputs.len() } else { 1 };
        for shift in (0..shifts).filter(|_| inputs.len() >= operand.inputs().len()) {
            let asked =
                |at: usize| operand.inputs().get(at.wrapping_sub(shift)).unwrap_or(&skipped);
            let below = inputs.iter().enumerate();
            let below = below.map(|(at, &it)| matches(egraph, from, asked(at), it)).collect_vec();
            for parts in below.iter().multi_cartesian_product().take(MAX_MATCHES - found.len()) {
                let plans = parts.iter().map(|(rel, _)| rel.opaque()).collect_vec();
                let built = from.operator(node, &plans).ok();
                let Some(rel) = built.filter(|&rel| operand.fits(from.graph, rel)) else {
                    continue;
                };
                let mut whole =
                    Match { bound: vec![(rel, class)], nodes: vec![node.clone()], leaves: vec![] };
                for (_, part) in parts {
                    whole.bound.extend(&part.bound);
                    whole.nodes.extend(part.nodes.iter().cloned());
                    whole.leaves.extend(&part.leaves);
                }
                found.push((rel, whole));
            }
        }
    }
    found
}

impl Half {
    /// Those of the rule's results for a match that may join its class.
    fn results(&self, graph: &mut Graph, found: &Match) -> Vec<Rel> {
        let bound = found.bound.iter().map(|it| it.0).collect_vec();
        let results = run_rule(graph, &self.0, &bound, Rel::is_opaque).unwrap_or_default();
        results.into_iter().filter(|&it| graph.signature(it) == graph.signature(bound[0])).collect()
    }
}

impl Searcher<Term, Context> for Half {
    fn search_eclass_with_limit(
        &self,
        egraph: &EGraph,
        eclass: Id,
        limit: usize,
    ) -> Option<SearchMatches<'_, Term>> {
        let mut kinds = egraph[eclass].iter().filter_map(Term::kind);
        let may_match = limit > 0 && kinds.any(|kind| self.0.spec().operand().admits(kind));
        may_match.then(|| SearchMatches { eclass, substs: vec![Subst::default()], ast: None })
    }

    fn vars(&self) -> Vec<Var> {
        Vec::new()
    }
}

impl Applier<Term, Context> for Half {
    fn apply_one(
        &self,
        egraph: &mut EGraph,
        eclass: Id,
        _: &Subst,
        _: Option<&PatternAst<Term>>,
        name: Symbol,
    ) -> Vec<Id> {
        let mut workshop = egraph.analysis.workshop.borrow_mut();
        let found = matches(egraph, &mut workshop.reader(egraph), self.0.spec().operand(), eclass);
        let Workshop { graph, named, fired, .. } = &mut *workshop;
        let (mut writer, mut results) = (Writer::new(graph, named), Vec::new());
        // Once for each match, so that it cannot go on making fresh correlation variables.
        for (_, found) in found.iter().filter(|it| fired.insert((name, it.1.nodes.clone()))) {
            let made = self.results(writer.graph, found);
            let known = found.bound.iter().chain(&found.leaves).filter(|_| !made.is_empty());
            known.for_each(|&(rel, class)| writer.stand_for(rel, class));
            results.extend(made.into_iter().map(|result| writer.plan(result)));
        }
        let items = writer.items;
        drop(workshop);
        let ids = add_all(items, |node| egraph.add(node));
        let results = results.into_iter().map(|item| ids[usize::from(item)]);
        results.filter(|&result| egraph.union_trusted(eclass, result, name)).collect()
    }
}
