//! What a search knows besides the e-graph, and how it starts from a run of Hep.

use std::sync::Arc;

use egg::{Id, Language, Symbol};
use itertools::Itertools;

use super::cost::Price;
use super::keepers::Keepers;
use super::log::{Entry, Log};
use super::members::{Inputs, M, Members};
use super::pattern::{IN_BLOCK, Match, Pattern};
use super::{Budget, CostModel, Progress, Search, Start, Stop, Strategy, block};
use crate::hep::{Firing, OneWay, Outcome};
use crate::metadata::Metadata;
use crate::plan::{Convention, Expr, Graph, Names, Rel};
use crate::rule::{Meaning, Role, SharedRule};
use crate::util::{HashMap, HashSet, IndexMap, deep};

/// A step that the extractor may follow forwards, though its two sides are not equal.
pub(super) struct Leap {
    pub from: M,
    pub to: M,
    pub entry: Entry,
}

/// A whole plan that the search was given.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pub class: M,
    pub term: Id,
}

/// What has come of a rule's matches.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub fired: usize,
    /// The results that were the same joins and filters in another order.
    pub reordered: usize,
}

pub(super) struct Space {
    pub members: Members,
    pub patterns: Vec<Pattern>,
    pub rule_names: Vec<Symbol>,
    pub tallies: Vec<Tally>,
    pub keepers: Keepers,
    pub keeps_one_order: bool,
    pub leaps: IndexMap<(M, M), Leap>,
    pub log: Log,
    /// The matches that have fired, with the sum of their members' versions.
    fired: HashSet<(Match, u32)>,
    /// The conditions that rules over several joins are shown.
    pub closed_conditions: HashMap<M, Expr>,
    /// The plans that were added exactly as they are.
    seeds: HashMap<Rel, Root>,

    /// The input, and then Hep's plan if that is in the e-graph and may be rewritten.
    pub roots: Vec<Root>,
    /// The trees of joins that were [gathered](super::gather).
    pub gathered: Vec<M>,
    /// The names that an extracted plan must have.
    pub root_names: Option<Names>,
    pub convention: Convention,
    pub input: Rel,
    pub hep_plan: Rel,
    pub sort_columns: usize,
    pub titles: Vec<Arc<str>>,
    pub parameter_count: usize,
    pub hep_rules: Vec<SharedRule>,

    pub model: Arc<dyn CostModel>,
    /// By member, as far as they have been asked for.
    pub prices: Vec<Price>,
    pub budget: Budget,
    pub spent: Budget,
    /// Set once a budget has kept a match from firing.
    pub cut_short: Option<Stop>,
    progress: Option<Progress>,
    /// The first error of each rule whose result was refused.
    pub complaints: IndexMap<usize, String>,
}

impl Space {
    pub fn new(search: &Search<'_>, hep: Outcome) -> (Graph, Self) {
        let Outcome { plan, mut firings, input, input_root, .. } = hep;
        let (mut graph, keeps_one_order) = (plan.graph, search.strategy != Strategy::Volcano);
        let hep_plan = graph.snapshot(plan.root);
        let mut rules = search.program.rules();
        rules.retain(|rule| {
            rule.spec().meaning() != Meaning::NoEquivalence
                && *rule.spec().role() != Role::CommonSubexpression
        });
        let mut space = Self {
            members: Members::default(),
            rule_names: rules.iter().map(|rule| rule.spec().name().into()).collect(),
            tallies: vec![Tally::default(); rules.len()],
            patterns: Pattern::all(rules, keeps_one_order),
            keepers: Keepers::default(),
            keeps_one_order,
            leaps: IndexMap::default(),
            log: Log::default(),
            fired: HashSet::default(),
            closed_conditions: HashMap::default(),
            seeds: HashMap::default(),
            roots: Vec::new(),
            gathered: Vec::new(),
            root_names: search.keeps_names.then(|| graph.names(input_root).clone()),
            convention: (search.program.planner.requested.clone())
                .unwrap_or_else(|| graph.convention(hep_plan).clone()),
            input: input_root,
            hep_plan,
            sort_columns: plan.sort_columns,
            titles: plan.titles,
            parameter_count: plan.parameter_count,
            hep_rules: firings.iter().map(|firing| firing.rule.clone()).collect(),
            model: search.model.clone(),
            prices: Vec::new(),
            budget: search.budget,
            spent: Budget { nodes: 0, matches: 0, iterations: 0 },
            cut_short: None,
            progress: search.progress.clone(),
            complaints: IndexMap::default(),
        };
        let latest = match search.start {
            Start::Hep => {
                if outgrows(&graph, search.budget) {
                    firings.retain(|firing| firing.one_way.is_some());
                }
                space.start_from_hep(&mut graph, input, &firings);
                hep_plan
            }
            Start::Input => {
                let input = graph.plans_of([input])[0];
                space.roots = vec![space.seed(&mut graph, input)];
                input
            }
        };
        if keeps_one_order {
            if space.patterns.iter().any(Pattern::regroups_joins) {
                space.gather_joins(&mut graph, &[latest]);
            }
            space.appoint_keepers(&mut graph);
        }
        (graph, space)
    }

    /// Adds the two sides of each firing, and closes the e-graph.
    fn start_from_hep(&mut self, graph: &mut Graph, input: Id, firings: &[Firing]) {
        let sides = firings.iter().flat_map(|firing| [firing.old, firing.new]);
        let plans = graph.plans_of(sides.chain([input]));
        // Hep's plan goes first, since metadata comes from the oldest members.
        let result = self.seed(graph, self.hep_plan);
        let mut seeds = plans.iter().map(|&plan| self.seed(graph, plan)).collect_vec();
        self.roots.extend(seeds.pop());
        let mut may_rewrite_result = true;
        for (firing, (old, new)) in firings.iter().zip(seeds.into_iter().tuples()) {
            let rule = Some(firing.rule.spec().name().into());
            let entry = Entry { old: old.term, new: new.term, rule, bound: None };
            let Some(why) = firing.one_way else {
                self.log.equalities.push(entry);
                self.members.merge(graph, old.class, new.class);
                continue;
            };
            let sides = [old, new].map(|side| self.members[side.class].rel);
            may_rewrite_result &= !relies_on_stored_order(graph, sides);
            let is_sound = firing.rule.spec().meaning() != Meaning::NoEquivalence;
            if is_sound && why != OneWay::Sharing && may_leap(graph, sides) {
                let (from, to) = (old.class, new.class);
                self.leaps.entry((from, to)).or_insert(Leap { from, to, entry });
            }
        }
        self.members.drop_twins(graph);
        self.roots.extend(may_rewrite_result.then_some(result));
    }

    /// Adds the plan under `rel` exactly as it is.
    pub fn seed(&mut self, graph: &mut Graph, rel: Rel) -> Root {
        if let Some(&seed) = self.seeds.get(&rel) {
            return seed;
        }
        let (inputs, terms): (Inputs, Vec<Id>) = (0..graph.inputs(rel).len())
            .map(|index| deep(|| self.seed(graph, graph.inputs(rel)[index])))
            .map(|input| (input.class, input.term))
            .unzip();
        let class = self.register(graph, rel, &inputs);
        let seed = Root { class, term: self.term(class, terms) };
        self.seeds.insert(rel, seed);
        seed
    }

    /// The member that is the operator at `like` over the classes of `inputs`.
    pub fn register(&mut self, graph: &mut Graph, like: Rel, inputs: &[M]) -> M {
        self.register_as(graph, like, inputs, false)
    }

    pub fn register_as(&mut self, graph: &mut Graph, like: Rel, inputs: &[M], is_link: bool) -> M {
        self.members.find(graph, like, inputs).unwrap_or_else(|mut new| {
            for (expr, plan) in graph.sub_queries(new.rel) {
                new.sub_queries.push((expr, deep(|| self.seed(graph, plan)).class));
            }
            new.is_link = is_link;
            new.fits.extend(block::condition(graph, new.rel).map(|_| IN_BLOCK));
            self.patterns.iter().for_each(|p| p.mark(graph, new.rel, is_link, &mut new.fits));
            let children = new.children().map(|child| self.members[child].term);
            new.term = self.log.term(new.operator, children);
            self.members.add(new)
        })
    }

    /// The operator of `member` over `inputs`, in the log.
    pub fn term(&mut self, member: M, inputs: impl IntoIterator<Item = Id>) -> Id {
        let member = &self.members[member];
        let plans = member.sub_queries.iter().map(|&(_, plan)| self.members[plan].term);
        self.log.term(member.operator, inputs.into_iter().chain(plans))
    }

    /// A match fires once, and again when the class of an input has been merged into another. So
    /// it cannot go on making fresh correlation variables.
    fn stamped(&self, found: &Match) -> (Match, u32) {
        (found.clone(), found.bound.iter().map(|bound| self.members[bound.member].version).sum())
    }

    pub fn has_fired(&self, found: &Match) -> bool {
        self.fired.contains(&self.stamped(found))
    }

    /// Charges the budget for firing a match, and says whether it may fire.
    pub fn admit(&mut self, graph: &Graph, found: &Match) -> bool {
        if graph.egraph.total_size() >= self.budget.nodes {
            self.cut_short.get_or_insert(Stop::NodeLimit);
        } else if self.matches_left() == 0 {
            self.cut_short.get_or_insert(Stop::MatchLimit);
        }
        let admitted = self.cut_short.is_none() && self.fired.insert(self.stamped(found));
        self.spent.matches += usize::from(admitted);
        admitted
    }

    pub fn matches_left(&self) -> usize {
        self.budget.matches - self.spent.matches
    }

    /// Brings the members up to date with a rebuilt e-graph, and prices the new ones.
    pub fn refresh(&mut self, graph: &mut Graph) {
        self.members.follow(graph);
        for member in (self.prices.len()..self.members.len()).map(|index| M(index as u32)) {
            let member = &self.members[member];
            self.prices.push(Price::of_member(&*self.model, graph, member, member.rel));
        }
    }

    pub fn begin_iteration(&mut self, graph: &Graph) {
        self.spent.nodes = graph.egraph.total_size();
        self.progress.iter().for_each(|report| report(self.spent));
        self.spent.iterations += 1;
    }
}

/// Whether the plans of a run are too many to be indexed. A wide node counts as several.
fn outgrows(graph: &Graph, budget: Budget) -> bool {
    let weights = graph.egraph.nodes().iter().map(|node| 1 + node.children().len() / 8);
    weights.sum::<usize>() > budget.nodes.max(Budget::default().nodes)
}

/// Whether any plan of the class of `new` may stand where `old` does.
pub(super) fn may_leap(graph: &mut Graph, [old, new]: [Rel; 2]) -> bool {
    graph.row_index(old) == graph.row_index(new) && !relies_on_stored_order(graph, [old, new])
}

/// Whether a step may have dropped a sort because its input happens to be in order. Other members
/// of that input's class need not be.
fn relies_on_stored_order(graph: &mut Graph, [old, new]: [Rel; 2]) -> bool {
    graph.signature(old).is_ordered()
        && !graph.signature(new).is_ordered()
        && !graph.collations(new).is_empty()
        && graph.max_row_count(new).is_none_or(|rows| rows > 1.0)
}
