//! Applying rules one at a time, at places of your own choosing.
//!
//! ```
//! use hepegg::{format::Reader, program::Program, step::Stepper};
//!
//! let plan = Reader::new().read("SELECT ename FROM emp JOIN dept USING (deptno) WHERE sal > 9")?;
//! let program = Program::parse("register FILTER_INTO_JOIN JOIN_COMMUTE")?;
//! let mut stepper = Stepper::new(plan, program.rules());
//!
//! let start = stepper.start();
//! let matches = stepper.matches(start)?;
//! assert_eq!(matches[0].to_string(), "FILTER_INTO_JOIN at root.0");
//! let pushed = stepper.apply(&matches[0])?;
//! // The start is as it was, so this is a second branch.
//! let swapped = stepper.apply(&matches[1])?;
//! assert!(stepper.cost(pushed) < stepper.cost(start) && pushed != swapped);
//! # Ok::<(), hepegg::Error>(())
//! ```
//!
//! Plans are never changed, and equal ones are one handle. So what rules make of an operator is
//! worked out once, and a step costs only what is new: its result and the operators above it.

mod operator;

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

pub use crate::plan::Path;
use crate::plan::children;
pub use operator::{Operator, explanation};

use crate::metadata::Metadata;
use crate::plan::{Graph, Rel, Snapshots};
use crate::rule::{Role, SharedRule};
use crate::saturate::{CalciteCost, CostModel, Costs, copy_with_variables, run_rule, with_plans};
use crate::util::{HashMap, deep};
use crate::{Error, Plan, Result};

/// A shared input has a place for each use, and each place lists the way to it.
const MOST_POSITIONS: usize = 10_000_000;

/// A plan that a [`Stepper`] has reached. Two of one stepper are equal if their plans are.
/// To branch or to undo, keep the state and use it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct State(Rel);

impl State {
    /// Its topmost operator in [`Stepper::graph`].
    pub fn root(self) -> Rel {
        self.0
    }
}

/// A change that a rule can make to a state. It displays as `RULE at root.0`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Match {
    /// The rule.
    pub rule: SharedRule,
    /// Its position among the stepper's rules.
    pub rule_index: usize,
    /// The place of the topmost operator that it matches.
    pub path: Path,
    /// Which of the rule's results it is, from 0. Few rules offer several.
    pub alternative: usize,
    /// The state that it was found in.
    pub state: State,
    /// `None` if it makes variables, whose numbers depend on the whole plan.
    result: Option<Rel>,
}

impl fmt::Display for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.rule.spec().name(), self.path)
    }
}

/// What one rule offers for an operator.
struct Offer {
    rule: usize,
    alternative: usize,
    result: Option<Rel>,
}

/// Lists the matches of some rules in a plan, and applies the one that it is given.
///
/// A match is listed only if the rule's guards pass and it changes the plan. As in a search and
/// unlike in Hep, rules also match inside sub-queries, and a step changes one use of a shared input.
/// Rules for common sub-expressions never match. Memory grows with the states that were reached.
pub struct Stepper {
    plan: Plan,
    rules: Vec<SharedRule>,
    model: Arc<dyn CostModel>,
    costs: Costs,
    snapshots: Snapshots,
    /// Each operator over opaque inputs, as rules are shown it.
    shown: HashMap<Rel, Rel>,
    offers: HashMap<Rel, Vec<Offer>>,
    /// Why results for an operator were refused.
    complaints: HashMap<Rel, Vec<String>>,
}

impl Stepper {
    /// A stepper that starts from `plan`, with Calcite's costs.
    pub fn new(mut plan: Plan, rules: impl IntoIterator<Item = SharedRule>) -> Self {
        let (costs, mut snapshots, shown, offers, complaints) = Default::default();
        plan.root = plan.graph.snapshot_again(plan.root, &mut snapshots);
        let (rules, model) = (rules.into_iter().collect(), Arc::new(CalciteCost));
        Self { plan, rules, model, costs, snapshots, shown, offers, complaints }
    }

    /// Sets what plans cost, and whose row counts are shown.
    #[must_use]
    pub fn with_cost(self, model: impl CostModel + 'static) -> Self {
        Self { model: Arc::new(model), costs: Costs::default(), ..self }
    }

    /// The plan that it was given.
    pub fn start(&self) -> State {
        State(self.plan.root)
    }

    /// The rules that it was given.
    pub fn rules(&self) -> &[SharedRule] {
        &self.rules
    }

    /// The store of all its states, for printing one or asking for its [`Metadata`].
    pub fn graph(&mut self) -> &mut Graph {
        &mut self.plan.graph
    }

    /// What the plan's reader had to say, and why any of the state's [matches](Self::matches) was left out.
    pub fn warnings(&self, state: State) -> Vec<String> {
        let operators = self.plan.graph.all_operators(&[state.0]);
        let reasons = operators.iter().filter_map(|rel| self.complaints.get(rel)).flatten();
        let skipped = reasons.unique().map(|why| format!("a match was skipped: {why}"));
        self.plan.warnings.iter().cloned().chain(skipped).collect()
    }

    /// Lends `state` as a plan, to be written or checked. Clone it to keep it.
    pub fn with_plan<T>(&mut self, state: State, read: impl FnOnce(&Plan) -> T) -> T {
        let start = std::mem::replace(&mut self.plan.root, state.0);
        let answer = read(&self.plan);
        self.plan.root = start;
        answer
    }

    /// The cost of the whole plan.
    pub fn cost(&mut self, state: State) -> f64 {
        self.costs.of(&*self.model, &mut self.plan.graph, state.0)
    }

    /// Every match, by place in the order of plan text, and then by rule.
    pub fn matches(&mut self, state: State) -> Result<Vec<Match>> {
        let mut matches = Vec::new();
        self.visit(state, |this, path, rel| matches.extend(this.matches_at(state, path, rel)))?;
        Ok(matches)
    }

    /// The match of the rule called `rule` at `path`, or an error that says why there is none.
    pub fn find(
        &mut self,
        state: State,
        rule: &str,
        path: &Path,
        alternative: usize,
    ) -> Result<Match> {
        let names = || self.rules.iter().map(|rule| rule.spec().name());
        let index = names().position(|name| name == rule);
        let index = index.or_else(|| names().position(|name| name.eq_ignore_ascii_case(rule)));
        let unknown = || Error::input(format!("`{rule}` is not among the rules to step with"));
        let index = index.ok_or_else(|| unknown().suggest(rule, names()))?;
        let rel = self.at(state, path)?;
        let is_meant = |it: &Match| (it.rule_index, it.alternative) == (index, alternative);
        let found = self.matches_at(state, path.positions(), rel).find(is_meant);
        found.ok_or_else(|| {
            let class = self.plan.graph.class_name(rel);
            let which =
                if alternative > 0 { format!(" as alternative {alternative}") } else { "".into() };
            Error::input(format!("{rule} does not change the {class} at {path}{which}"))
        })
    }

    /// The state that a match of this stepper's leads to.
    pub fn apply(&mut self, found: &Match) -> Result<State> {
        let (graph, mut rel) = (&self.plan.graph, found.state.0);
        let mut above: SmallVec<[(Rel, usize); 16]> = SmallVec::new();
        for &position in found.path.positions() {
            above.push((rel, position));
            rel = children(graph, rel)[position];
        }
        let result = found.result.or_else(|| self.with_new_variables(found, rel));
        let mut rel = result.ok_or_else(|| Error::input(format!("{found} no longer matches")))?;
        for (parent, position) in above.into_iter().rev() {
            rel = self.with_child(parent, position, rel);
        }
        Ok(State(rel))
    }

    /// Every operator with its estimates, in the order of plan text.
    pub fn operators(&mut self, state: State) -> Result<Vec<Operator>> {
        let mut all = Vec::new();
        self.visit(state, |this, path, rel| all.push(this.describe(path.into(), rel)))?;
        Ok(all)
    }

    /// The plan under the operator at `path`.
    pub fn at(&self, state: State, path: &Path) -> Result<Rel> {
        let missing = || Error::input(format!("the plan has no operator at {path}"));
        path.follow(&self.plan.graph, state.0).ok_or_else(missing)
    }

    fn describe(&mut self, path: Path, rel: Rel) -> Operator {
        let graph = &mut self.plan.graph;
        let [cost, own_cost] = self.costs.with_own(&*self.model, graph, rel);
        let plans = graph.sub_queries(rel).into_values().flat_map(|plan| graph.plan_text(plan));
        Operator {
            text: operator::without_plans(&graph.operator_text(rel), plans),
            class: graph.class_name(rel).into(),
            rows: self.model.rows(graph, rel),
            keys: graph.unique_keys(rel).iter().map(|key| key.iter().collect()).collect(),
            names: graph.names(rel).iter().map(|&name| graph.text(name).into()).collect(),
            types: graph.types(rel).iter().map(|&ty| graph.type_text(ty)).collect(),
            path,
            rel,
            cost,
            own_cost,
        }
    }

    /// Calls `each` at every place, parents first.
    fn visit(
        &mut self,
        state: State,
        mut each: impl FnMut(&mut Self, &[usize], Rel),
    ) -> Result<()> {
        let (mut pending, mut path, mut positions) = (vec![(state.0, 0, None)], Vec::new(), 0);
        while let Some((rel, depth, position)) = pending.pop() {
            path.truncate(depth);
            path.extend(position);
            positions += path.len();
            if positions > MOST_POSITIONS {
                return Err(Error::input("the plan is too large to list its places").with_help(
                    format!("the depths of its operators may add up to {MOST_POSITIONS}"),
                ));
            }
            each(self, &path, rel);
            let children = children(&self.plan.graph, rel).into_iter().enumerate().rev();
            pending.extend(children.map(|(position, child)| (child, path.len(), Some(position))));
        }
        Ok(())
    }

    fn matches_at(
        &mut self,
        state: State,
        path: &[usize],
        rel: Rel,
    ) -> impl Iterator<Item = Match> {
        if !self.offers.contains_key(&rel) {
            let mut offers = Vec::new();
            for rule in 0..self.rules.len() {
                let variables = self.plan.graph.next_variable();
                let results = self.results(rule, rel);
                let is_fixed = self.plan.graph.next_variable() == variables;
                offers.extend(results.into_iter().enumerate().map(|(alternative, result)| Offer {
                    rule,
                    alternative,
                    result: is_fixed.then_some(result),
                }));
            }
            self.offers.insert(rel, offers);
        }
        let rules = &self.rules;
        self.offers[&rel].iter().map(move |&Offer { rule: rule_index, alternative, result }| {
            let (rule, path) = (rules[rule_index].clone(), path.into());
            Match { rule, rule_index, path, alternative, state, result }
        })
    }

    /// The other plans that a rule makes of the one under `rel`.
    fn results(&mut self, index: usize, rel: Rel) -> SmallVec<[Rel; 2]> {
        let mut bound = SmallVec::new();
        if !self.rules[index].spec().operand().admits(self.plan.graph.kind(rel)) {
            return SmallVec::new();
        }
        let (shown, rule, graph) = (self.show(rel), &self.rules[index], &mut self.plan.graph);
        let takes_part = match rule.spec().role() {
            Role::Plain => true,
            Role::Converter { from, .. } => {
                graph.convention(rel) == from && !graph.class(rel).is_some_and(|c| c.is_converter())
            }
            Role::CommonSubexpression => false,
        };
        if !takes_part || !rule.spec().operand().bind(graph, shown, &mut bound) {
            return SmallVec::new();
        }
        let mut results = run_rule(graph, rule, &bound, Rel::is_opaque).unwrap_or_else(|error| {
            self.complaints.entry(rel).or_default().push(error.message().into());
            SmallVec::new()
        });
        results.iter_mut().for_each(|it| *it = graph.snapshot_again(*it, &mut self.snapshots));
        results.retain(|result| *result != rel);
        results
    }

    fn show(&mut self, rel: Rel) -> Rel {
        if let Some(&shown) = self.shown.get(&rel) {
            return shown;
        }
        let mut inputs: SmallVec<[Rel; 2]> = self.plan.graph.inputs(rel).into();
        inputs.iter_mut().for_each(|input| *input = deep(|| self.show(*input)).opaque());
        let shown = self.plan.graph.with_inputs(rel, &inputs);
        self.shown.insert(rel, shown);
        shown
    }

    /// Runs a rule again, with its variables numbered after those of the plan. So the same steps
    /// give the same plan, whatever else was tried before.
    fn with_new_variables(&mut self, found: &Match, rel: Rel) -> Option<Rel> {
        let graph = &mut self.plan.graph;
        let (root, unused) = (graph.id(found.state.0), graph.next_variable());
        let operators = graph.all_operators(&[found.state.0]);
        let bound = operators.iter().flat_map(|&it| graph.variables(it).iter().copied());
        let last = bound.chain(graph.free_fields(root).iter().map(|field| field.0)).max();
        graph.number_variables_from(last.map_or(0, |variable| variable.0.saturating_add(1)));
        let results = self.results(found.rule_index, rel);
        let graph = &mut self.plan.graph;
        graph.number_variables_from(unused.max(graph.next_variable()));
        results.get(found.alternative).copied()
    }

    fn with_child(&mut self, parent: Rel, position: usize, child: Rel) -> Rel {
        let graph = &mut self.plan.graph;
        let mut inputs: SmallVec<[Rel; 2]> = graph.inputs(parent).into();
        let new = if let Some(input) = inputs.get_mut(position) {
            *input = child;
            match graph.variables(parent) {
                [] => graph.with_inputs(parent, &inputs),
                _ => copy_with_variables(graph, parent, graph.op(parent), inputs.to_vec()),
            }
        } else {
            let mut plans = graph.sub_queries(parent);
            plans[position - inputs.len()] = child;
            let plans = plans.into_iter().collect();
            let op = graph.op(parent).map_scalars(|scalar| with_plans(graph, scalar, &plans));
            graph.copy(parent, op, &inputs)
        };
        graph.snapshot_again(new, &mut self.snapshots)
    }
}

impl fmt::Debug for Stepper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stepper").field("rules", &self.rules).finish_non_exhaustive()
    }
}
