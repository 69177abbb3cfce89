//! Searching the e-graph that Hep leaves for cheaper plans that the same rules can reach.
//!
//! ```
//! use hepegg::format::{Reader, read_schema};
//! use hepegg::hep::HepPlanner;
//! use hepegg::program::Program;
//! use hepegg::saturate::{Search, Stop};
//!
//! let program = Program::parse("register FILTER_MERGE")?;
//! let plan = Reader::new().catalog(read_schema("CREATE TABLE t (x INT, y INT)")?).read(
//!     "LogicalFilter(condition=[>($0, 1)])
//!        LogicalFilter(condition=[>($1, 2)])
//!          LogicalTableScan(table=[[t]])",
//! )?;
//! let found = Search::new(&program).run(HepPlanner::new(&program).run(plan)?);
//! assert_eq!(found.stop, Stop::Saturated);
//! assert!(found.cost < found.hep_cost);
//! assert_eq!(found.steps()[0].rule, "FILTER_MERGE");
//! # Ok::<(), hepegg::Error>(())
//! ```
//!
//! | files | job |
//! |---|---|
//! | `space`, `members` | what a search knows: the operators of each class, starting with Hep's |
//! | `pattern`, `fire` | binding a rule's operands to members, and running it on them |
//! | `place`, `keepers`, `block`, `order` | adding a result, with one class for each set of joined inputs |
//! | `gather` | joins that projections keep apart |
//! | `rewrites` | rules as `egg::Rewrite`s, under egg's `Runner` |
//! | `guided`, `staged`, `volcano` | which match fires next, in each search |
//! | `cost`, `statistics`, `estimate` | cost models, and row counts from statistics |
//! | `cardinalities`, `identity` | true row counts, and knowing a sub-plan in any order of joins |
//! | `choice`, `extract`, `names` | the cheapest member of each class, and the plan that they make |
//! | `log`, `step`, `explain`, `shorten`, `derivation` | the steps that lead to that plan |
//! | `found`, `export` | the result, and the e-graph for other tools |
//! | `trials` | cost against budget, and leaving out rules |

mod block;
mod cardinalities;
mod choice;
mod cost;
mod derivation;
mod estimate;
mod explain;
mod export;
mod extract;
mod fire;
mod found;
mod gather;
mod guided;
mod identity;
mod keepers;
mod log;
mod members;
mod memo;
mod names;
mod order;
mod pattern;
mod place;
mod rewrites;
mod shorten;
mod space;
mod staged;
mod statistics;
mod step;
mod trials;
mod volcano;

use std::fmt;
use std::sync::Arc;

pub use cardinalities::Cardinalities;
pub(crate) use cost::Costs;
pub use cost::{CalciteCost, CostModel};
pub use derivation::{Derivation, Derived};
pub use estimate::Cardinality;
pub(crate) use extract::with_plans;
pub(crate) use fire::run_rule;
pub use found::Found;
pub(crate) use names::{copy as copy_with_variables, named};
pub use rewrites::{Rewrite, Rewrites, Runner};
pub use statistics::{CardinalityCost, StatisticsCost};
pub use step::Step;
pub use trials::{Ablation, CurvePoint};

use crate::hep::Outcome;
use crate::program::Program;
use space::Space;

/// Which matches fire, and in what order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Strategy {
    /// All the program's rules at once. Matches in the cheapest plans go first.
    #[default]
    Saturation,
    /// The program's instructions in turn, with their limits and orders, but nothing is replaced.
    Staged,
    /// VolcanoPlanner's queue: first in, first out, substitutions first.
    Volcano,
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Saturation => "saturation",
            Self::Staged => "staged",
            Self::Volcano => "volcano",
        })
    }
}

/// What the e-graph holds when a search begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// Every plan that Hep passed through, and their equalities. Of a run that alone has outgrown
    /// both [`Budget::nodes`] and its default, only the input and Hep's plan are taken.
    #[default]
    Hep,
    /// The input alone. Hep's plan is still a candidate at the end.
    Input,
}

/// How far a search may go. All are counts, so a search repeats exactly.
///
/// ```
/// use hepegg::program::Program;
/// use hepegg::saturate::{Budget, Search};
///
/// let program = Program::parse("register JOIN_COMMUTE JOIN_ASSOCIATE")?;
/// let search = Search::new(&program).with_budget(Budget::default().with_matches(500));
/// # Ok::<(), hepegg::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// The e-nodes in the e-graph, scalars included.
    pub nodes: usize,
    /// The matches that rules are run on, whether or not they give anything.
    pub matches: usize,
    /// The rounds of matching and firing.
    pub iterations: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { nodes: 200_000, matches: 6_000, iterations: 1_000 }
    }
}

impl Budget {
    /// Sets the most e-nodes.
    #[must_use]
    pub fn with_nodes(self, nodes: usize) -> Self {
        Self { nodes, ..self }
    }

    /// Sets the most matches.
    #[must_use]
    pub fn with_matches(self, matches: usize) -> Self {
        Self { matches, ..self }
    }

    /// Sets the most iterations.
    #[must_use]
    pub fn with_iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// No match was left to fire.
    Saturated,
    /// [`Budget::nodes`] was reached.
    NodeLimit,
    /// [`Budget::matches`] was reached.
    MatchLimit,
    /// [`Budget::iterations`] was reached.
    IterationLimit,
    /// A hook, scheduler or time limit of the caller's own ended it.
    Interrupted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Saturated => "saturated",
            Self::NodeLimit => "node limit",
            Self::MatchLimit => "match limit",
            Self::IterationLimit => "iteration limit",
            Self::Interrupted => "interrupted",
        })
    }
}

type Progress = Arc<dyn Fn(Budget) + Send + Sync>;

/// A search with every rule that a [`Program`] names or registers.
///
/// Rules that are no equivalences, and those for common sub-expressions, take no part. Unlike Hep,
/// a search also rewrites the plans of sub-queries.
#[derive(Clone)]
pub struct Search<'p> {
    program: &'p Program,
    strategy: Strategy,
    start: Start,
    budget: Budget,
    model: Arc<dyn CostModel>,
    keeps_names: bool,
    progress: Option<Progress>,
}

impl<'p> Search<'p> {
    /// Saturation from Hep's e-graph, with the default budget and Calcite's costs.
    pub fn new(program: &'p Program) -> Self {
        Self {
            program,
            strategy: Strategy::default(),
            start: Start::default(),
            budget: Budget::default(),
            model: Arc::new(CalciteCost),
            keeps_names: true,
            progress: None,
        }
    }

    /// Sets which matches fire.
    #[must_use]
    pub fn with_strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Sets what the e-graph holds at first.
    #[must_use]
    pub fn with_start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// Sets how far it may go.
    #[must_use]
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Sets what plans cost.
    #[must_use]
    pub fn with_cost(self, model: impl CostModel + 'static) -> Self {
        Self { model: Arc::new(model), ..self }
    }

    /// Lets the plan have other column names than the input, as Hep's and VolcanoPlanner's may.
    /// Otherwise they are restored, which can take a Project.
    #[must_use]
    pub fn with_any_names(self) -> Self {
        Self { keeps_names: false, ..self }
    }

    /// Has `report` told, before each iteration, how much of the budget is spent.
    #[must_use]
    pub fn with_progress(self, report: impl Fn(Budget) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    /// Searches on from a run of Hep, and extracts the cheapest plan.
    pub fn run(&self, hep: Outcome) -> Found {
        if self.strategy == Strategy::Volcano {
            let (mut graph, mut space) = Space::new(self, hep);
            let stop = volcano::run(&mut graph, &mut space);
            return Found::extract(graph, space, stop);
        }
        let (runner, rewrites) = self.prepare(hep);
        let runner = runner.run(&rewrites);
        rewrites.finish(runner)
    }

    /// The search as plain egg values, for running with a scheduler, hooks or rewrites of your own.
    /// The runner has the staged scheduler if that is the strategy, and otherwise saturation's.
    ///
    /// ```
    /// # use hepegg::{egg, format::Reader, hep::HepPlanner, program::Program, saturate::Search};
    /// # let program = Program::built_in("standard")?;
    /// # let plan = Reader::new().read("LogicalValues(tuples=[[{ 1 }]])")?;
    /// # let hep = HepPlanner::new(&program).run(plan)?;
    /// let (runner, rewrites) = Search::new(&program).prepare(hep);
    /// let runner = runner.with_scheduler(egg::BackoffScheduler::default()).run(&rewrites);
    /// let found = rewrites.finish(runner);
    /// # assert_eq!(found.cost, found.hep_cost);
    /// # Ok::<(), hepegg::Error>(())
    /// ```
    pub fn prepare(&self, hep: Outcome) -> (Runner, Rewrites) {
        let (graph, space) = Space::new(self, hep);
        let stages = staged::Stages::new(self.program, &space);
        let (runner, rewrites) = Rewrites::new(graph, space);
        let runner = match self.strategy {
            Strategy::Staged => runner.with_scheduler(rewrites.scheduler(stages)),
            _ => runner.with_scheduler(rewrites.scheduler(guided::CheapestFirst::default())),
        };
        (runner, rewrites)
    }
}

impl fmt::Debug for Search<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Search").field("strategy", &self.strategy))
            .field("start", &self.start)
            .field("budget", &self.budget)
            .finish_non_exhaustive()
    }
}
