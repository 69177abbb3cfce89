//! Checking that a rewrite keeps results equal.
//!
//! A [`Checker`] evaluates two plans on small generated databases, and shrinks any on which they
//! differ, or else tries to prove that they agree on every database. It can do so for two given plans, for the firings of a rule on generated plans, and for
//! the firings of a run. This is how to test a rule of your own:
//!
//! ```
//! use hepegg::plan::Kind;
//! use hepegg::rule::{Operand, RuleSpec};
//! use hepegg::validate::{Checker, Difference};
//!
//! let operand = Operand::kind(Kind::Filter).over([Operand::kind(Kind::Sort)]);
//! let below_limit = RuleSpec::new("FILTER_BELOW_LIMIT", operand).with(|graph, call| {
//!     let filter = graph.with_inputs(call[0], &[graph.input(call[1])]);
//!     Some(graph.with_inputs(call[1], &[filter]))
//! });
//! let report = Checker::new().rule(&*below_limit);
//! assert_eq!(report.witness().map(|witness| witness.kind), Some(Difference::Rows));
//! ```
//!
//! | files | job |
//! |---|---|
//! | `pair` | whether two plans differ on one database |
//! | `survey`, `values`, `data`, `leads`, `search`, `shrink` | finding a database on which they do, and making it small |
//! | `constraints` | whether an engine would accept a database |
//! | `bounded` | asking a solver for such a database |
//! | `cut` | tables in the place of what a firing leaves alone |
//! | `methods` | when to test, to bound and to prove |
//! | `report`, `witness`, `script` | saying what was found |
//! | `rule`, `rule_proof`, `firings` | checking a rule, proving it, and checking a run |

#[cfg(test)]
mod against_duckdb;
#[cfg(test)]
mod against_engines;
mod bounded;
mod constraints;
mod cut;
mod data;
mod firings;
mod leads;
mod methods;
mod pair;
mod replacement;
mod report;
mod rule;
mod rule_proof;
mod script;
mod search;
mod shrink;
mod survey;
mod values;
mod witness;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use cut::Cut;
pub use firings::FiringChecker;
pub use methods::Method;
pub(crate) use replacement::Replacement;
pub use report::{Difference, Report, Tally, Verdict};
pub use witness::Witness;

pub use crate::prove::Proof;

use self::methods::Care;
use self::pair::{Pair, Side};
use self::survey::Survey;
use crate::eval::{Input, Outcome};
use crate::format::Dialect;
use crate::plan::{Catalog, Class, Plan, Project, Settings, native};
use crate::program::Program;

/// The settings of a check. The same settings and input give the same report.
#[derive(Clone, Debug, Default)]
pub struct Checker {
    seed: u64,
    dialect: Dialect,
    budget: Option<usize>,
    firings: Option<usize>,
    solver: Option<(PathBuf, usize)>,
    method: Option<Method>,
    explains: bool,
    catalog: Option<Arc<Catalog>>,
    settings: Settings,
    classes: Vec<Class>,
}

impl Checker {
    /// A checker with seed 0 and the default budgets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the seed of the generated plans and data.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the dialect of a witness's script.
    #[must_use]
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Sets the number of databases to try on each pair of plans. By default it is 20,000 for
    /// [`Self::plans`], 300 for each firing of a run, and 40 for each firing of a rule.
    #[must_use]
    pub fn budget(self, databases: usize) -> Self {
        Self { budget: Some(databases), ..self }
    }

    /// Names the z3 `program`. Without it, only plans with one normal form are proved. Where there
    /// is no proof, it is asked about every database with up to `rows` rows in each table, unless
    /// that is 0. If it cannot answer, the verdict stays `tested` and a note says why.
    #[must_use]
    pub fn solver(self, program: impl Into<PathBuf>, rows: usize) -> Self {
        Self { solver: Some((program.into(), rows)), ..self }
    }

    /// Uses this method alone. What [`Method::Proof`] cannot prove is `unsupported`.
    #[must_use]
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Has each [`Proof`] give its normal forms, and only the constraints that it needs. Finding
    /// those takes one more proof for each.
    #[must_use]
    pub fn explain(self, explains: bool) -> Self {
        Self { explains, ..self }
    }

    /// Sets the number of different plans that [`Self::rule`] wants a rule to fire on; by default
    /// 500. It stops sooner if they are too hard to find.
    #[must_use]
    pub fn firings(self, firings: usize) -> Self {
        Self { firings: Some(firings), ..self }
    }

    /// Has [`Self::rule`] build its plans over these tables, and not over its own.
    #[must_use]
    pub fn catalog(self, catalog: impl Into<Arc<Catalog>>) -> Self {
        Self { catalog: Some(catalog.into()), ..self }
    }

    /// Has [`Self::rule`] build its plans with the settings and classes of `program`.
    #[must_use]
    pub fn like(self, program: &Program) -> Self {
        Self { settings: program.settings().clone(), classes: program.classes().to_vec(), ..self }
    }

    /// Checks that `rewritten` gives only results that `original` allows. Values are compared, so
    /// a difference of numeric type or of nullability is only a note.
    ///
    /// ```
    /// use hepegg::format::{Reader, read_schema};
    /// use hepegg::validate::Checker;
    ///
    /// let reader = Reader::new().catalog(read_schema("CREATE TABLE t (k INTEGER)")?);
    /// let original = reader.read("SELECT k FROM t WHERE k = k")?;
    /// let report = Checker::new().plans(&original, &reader.read("SELECT k FROM t")?);
    /// assert_eq!(report.witness().unwrap().inserts, "INSERT INTO t VALUES (NULL);\n");
    /// # Ok::<(), hepegg::Error>(())
    /// ```
    pub fn plans(&self, original: &Plan, rewritten: &Plan) -> Report {
        if let [Some(a), Some(b)] = [original, rewritten].map(own_text)
            && a == b
        {
            let claim = "no difference, since the queries are the same text".into();
            return Report::new(Verdict::Proved(Proof { claim, ..Proof::default() }.into()));
        }
        let mut plans = [original.clone(), rewritten.clone()];
        let [first, second] = plans.each_mut().map(side_of);
        let sides = match (first, second) {
            (Ok(first), Ok(second)) => [first, second],
            (Err(failure), _) | (_, Err(failure)) => return Report::unsupported(&failure),
        };
        let graphs = plans.each_ref().map(|plan| &plan.graph);
        let pair = Pair { dialect: self.dialect, ..Pair::new(graphs, sides, sides[0].ordered) };
        for input in Survey::of(&pair).empty.inputs.into_keys() {
            if let Input::Variable(variable) = input {
                return Report::new(Verdict::Unsupported(format!("no operator binds {variable}")));
            }
        }
        self.judge(&pair, self.seed, self.budget.unwrap_or(20_000), Care::OnePair)
    }
}

/// The text of a query that was kept whole.
fn own_text(Plan { graph, root, .. }: &Plan) -> Option<&str> {
    graph.func(native::whole_query(graph, *root)?).map(|func| graph.func_name(func))
}

/// The plan, without the columns that only its ORDER BY needs.
fn side_of(Plan { graph, root, sort_columns, .. }: &mut Plan) -> Outcome<Side> {
    if *sort_columns > 0 {
        let width = graph.width(*root).saturating_sub(*sort_columns);
        let project = Project::new(&graph.columns_of(*root)[..width], &graph.names(*root)[..width]);
        *root = graph.add(project, &[*root]);
    }
    Side::new(graph, *root)
}
