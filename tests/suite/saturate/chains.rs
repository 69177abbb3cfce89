//! The chains of steps, replayed on bare trees of joins.

use std::collections::HashSet;

use hepegg::hep::HepPlanner;
use hepegg::plan::{Graph, Kind, Rel};
use hepegg::saturate::StatisticsCost;

use super::joins::{JOIN_ORDER, QUERIES};
use super::{Case, SHOP, at_most, steps};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Tree {
    Table(String),
    Join(Box<[Tree; 2]>),
}

fn join(left: &Tree, right: &Tree) -> Tree {
    Tree::Join(Box::new([left.clone(), right.clone()]))
}

impl Tree {
    fn of(graph: &Graph, rel: Rel) -> Self {
        match (graph.kind(rel), graph.inputs(rel)) {
            (Kind::Join, &[left, right]) => join(&Self::of(graph, left), &Self::of(graph, right)),
            (_, &[input]) => Self::of(graph, input),
            _ => Self::Table(graph.operator_text(rel)),
        }
    }

    fn inputs(&self) -> Option<&[Self; 2]> {
        if let Self::Join(inputs) = self { Some(inputs) } else { None }
    }

    /// The trees that one step can give, at any join.
    fn after(&self, step: &str) -> Vec<Self> {
        let Some([left, right]) = self.inputs() else { return Vec::new() };
        let here = match step {
            "JOIN_COMMUTE" | "JOIN_COMMUTE reversed" => Some(join(right, left)),
            "JOIN_ASSOCIATE" => left.inputs().map(|[a, b]| join(a, &join(b, right))),
            "JOIN_ASSOCIATE reversed" => right.inputs().map(|[b, c]| join(&join(left, b), c)),
            _ => panic!("{step}"),
        };
        let on_left = left.after(step).into_iter().map(|left| join(&left, right));
        let on_right = right.after(step).into_iter().map(|right| join(left, &right));
        here.into_iter().chain(on_left).chain(on_right).collect()
    }
}

fn after(trees: &HashSet<Tree>, steps: &[&str]) -> HashSet<Tree> {
    steps.iter().flat_map(|step| trees.iter().flat_map(|tree| tree.after(step))).collect()
}

#[test]
fn a_chain_leads_to_the_plan_and_is_near_the_shortest() {
    for query in QUERIES {
        let case = Case::new(SHOP, JOIN_ORDER, query);
        let found = case.search(|s| s.with_cost(StatisticsCost).with_budget(at_most(20_000)));
        let [from, to] = [&case.input, &found.plan].map(|plan| Tree::of(&plan.graph, plan.root));
        let mut chain = steps(&found);
        chain
            .retain(|step| !["FILTER", "PROJECT", "JOIN_COND"].iter().any(|s| step.starts_with(s)));

        let start = HashSet::from([from]);
        let ends = chain.iter().fold(start.clone(), |trees, step| after(&trees, &[step]));
        assert!(ends.contains(&to), "{query}\n{chain:?}");
        let any_step =
            |trees: &HashSet<Tree>| Some(after(trees, &["JOIN_COMMUTE", "JOIN_ASSOCIATE"]));
        let fewest = std::iter::successors(Some(start), any_step).position(|t| t.contains(&to));
        assert!(chain.len() <= 2 * fewest.unwrap(), "{query}\n{chain:?} for {fewest:?}");
    }
}

#[test]
fn a_derivation_gives_each_steps_place_and_plan() {
    for query in QUERIES {
        let case = Case::new(SHOP, JOIN_ORDER, query);
        let found = case.search(|s| s.with_cost(StatisticsCost).with_budget(at_most(20_000)));
        let derivation = found.derivation(&HepPlanner::new(&case.program)).unwrap();
        let (graph, mut before) = (&derivation.input.graph, derivation.input.root);
        assert_eq!(derivation.input.to_text().unwrap(), case.input.to_text().unwrap());
        assert!(derivation.steps.iter().map(|it| it.step.clone()).eq(found.steps()));

        for derived in &derivation.steps {
            let at = |root| Tree::of(graph, derived.path.follow(graph, root).unwrap());
            let (old, new, step) = (at(before), at(derived.root), derived.step.to_string());
            if step.starts_with("JOIN_COMMUTE") || step.starts_with("JOIN_ASSOCIATE") {
                assert_eq!(old.after(&step).first(), Some(&new), "{step} at {}", derived.path);
            } else if !step.starts_with('(') {
                assert_eq!(old, new, "{step} at {}", derived.path);
            }
            before = derived.root;
        }
        let last = derivation.plan_after(derivation.steps.last().unwrap());
        assert_eq!(Tree::of(&last.graph, last.root), Tree::of(&found.plan.graph, found.plan.root));
    }
}
