//! Seeded generation of well-typed plans, for testing rules and planners.
//!
//! ```
//! use hepegg::{format, generate::{Generator, SCHEMA}, plan::Kind, rule::Operand};
//!
//! let mut generator = Generator::new(format::read_schema(SCHEMA)?, 7);
//! let plan = generator.around(&Operand::kind(Kind::Filter).over([Operand::kind(Kind::Join)]));
//! assert_eq!(plan.graph.kind(plan.root), Kind::Filter);
//! # Ok::<(), hepegg::Error>(())
//! ```
//!
//! No plan divides by a column without a guard, or has a scalar sub-query of several rows, so that
//! moving a whole expression never makes it fail.

mod examples;
mod grouping;
mod hazard;
mod join;
mod measure;
mod operator;
mod scalar;
mod sketch;
mod style;
mod table;

use std::sync::Arc;

use fastrand::Rng;

pub(crate) use self::examples::Example;
pub use self::examples::Examples;
use self::style::Style;
use crate::plan::{
    Catalog, Class, Columns, Correlate, Expr, Graph, JoinType, Plan, Rel, Settings, Type, Variable,
};
use crate::rule::{Operand, Rule};
use crate::util::HashMap;

/// Four narrow tables with keys, a foreign key, NULLs and the common types, and five with a rarer
/// property each, such as an order, which plans read less often.
pub const SCHEMA: &str = include_str!("schema.sql");

/// An endless supply of plans over a catalog. The same seed gives the same plans.
#[derive(Clone, Debug)]
pub struct Generator {
    catalog: Arc<Catalog>,
    settings: Settings,
    classes: Vec<Class>,
    exotic: bool,
    invents_tables: bool,
    rng: Rng,
}

/// All that decides one plan.
#[derive(Clone, Debug, Default)]
pub(crate) struct Recipe {
    /// The seeds of its parts: its style, then each operand. Changing one keeps the others.
    seeds: Vec<u64>,
    /// Whether it may have what few rules are about: all that is exotic, and measures.
    rare: bool,
}

impl Generator {
    /// A generator of plans over the tables of `catalog`, such as [`SCHEMA`] declares.
    pub fn new(catalog: impl Into<Arc<Catalog>>, seed: u64) -> Self {
        let (settings, classes) = Default::default();
        Self {
            catalog: catalog.into(),
            settings,
            classes,
            exotic: false,
            invents_tables: false,
            rng: Rng::with_seed(seed),
        }
    }

    /// Sets the type system and the builder's options.
    #[must_use]
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Makes these classes known, for operands that ask for one by name.
    #[must_use]
    pub fn classes(self, classes: impl IntoIterator<Item = Class>) -> Self {
        Self { classes: classes.into_iter().collect(), ..self }
    }

    /// Also makes what SQL does not give, or what no two engines agree on: calls of RAND, mark
    /// joins, guarded divisions, casts that change order, WITHIN DISTINCT, rows of no columns, plans that read an outer row, and if
    /// `invents_tables` is set, tables that are not in the catalog.
    pub(crate) fn exotic(self, invents_tables: bool) -> Self {
        Self { exotic: true, invents_tables, ..self }
    }

    /// A plan up to `depth` operators deep, not counting projections that adapt types, of the
    /// operators that SQL gives: scans, values, filters, projections, joins, correlates,
    /// aggregates, set operations and sorts. Only its topmost operator may leave a choice of rows.
    pub fn plan(&mut self, depth: usize) -> Plan {
        self.make(&mut Recipe::default(), |maker| maker.free(depth, None, true))
    }

    /// A plan whose topmost operators have the kinds and the shape of `operand`. They are tried
    /// several times against its predicates, but are not certain to fit them.
    pub fn around(&mut self, operand: &Operand) -> Plan {
        self.follow(operand, &mut Recipe::default())
    }

    /// Plans on which `rule` fires. Only if the usual ones will not do, they have what SQL does not
    /// give, such as mark joins, or measures.
    ///
    /// ```
    /// # use hepegg::{format, generate::{Generator, SCHEMA}, rules};
    /// let rule = rules::find("AGGREGATE_JOIN_JOIN_REMOVE")?;
    /// let generator = Generator::new(format::read_schema(SCHEMA)?, 7);
    /// assert_eq!(generator.examples(&*rule).take(3).count(), 3);
    /// # Ok::<(), hepegg::Error>(())
    /// ```
    pub fn examples(self, rule: &dyn Rule) -> Examples<'_> {
        Examples::new(self, rule)
    }

    /// [`Self::around`], with the seeds that `recipe` has. Those that it lacks are added to it.
    pub(crate) fn follow(&mut self, operand: &Operand, recipe: &mut Recipe) -> Plan {
        self.make(recipe, |maker| maker.matching(operand, None))
    }

    /// A recipe for a plan that differs in some parts.
    pub(crate) fn vary(&mut self, recipe: &Recipe) -> Recipe {
        let mut seeds = recipe.seeds.clone();
        for _ in 0..self.rng.usize(1..=2).min(seeds.len()) {
            let part = self.rng.usize(..seeds.len());
            seeds[part] = self.rng.u64(..);
        }
        Recipe { seeds, ..*recipe }
    }

    fn make(&mut self, recipe: &mut Recipe, build: impl FnOnce(&mut Maker<'_>) -> Rel) -> Plan {
        let mut maker = Maker {
            graph: Graph::new(self.catalog.clone(), self.settings.clone()),
            rng: self.rng.fork(),
            style: Style::default(),
            exotic: self.exotic || recipe.rare,
            recipe,
            part: 0,
            generator: self,
            outer: Vec::new(),
            own_row: None,
            shared: Vec::new(),
            drawn: HashMap::default(),
            divisors: Vec::new(),
            number: Type::INTEGER,
            invented: 0,
            nesting: 0,
            chooses: false,
        };
        maker.next_part();
        maker.style = Style::draw(&mut maker.rng, maker.exotic, maker.recipe.rare);
        if maker.generator.exotic {
            maker.style.draw_hazards(&mut maker.rng);
        }
        if maker.generator.exotic && maker.chance(8) {
            // The plan is the right input of some Correlate.
            let left = maker.free(0, None, false);
            let (variable, row) = maker.variable_for(left);
            maker
                .graph
                .add(Correlate::new(JoinType::Inner, variable, Columns::new()), &[left, left]);
            maker.outer.push(row);
        }
        let root = build(&mut maker);
        Plan::new(maker.graph, root)
    }
}

/// The state of making one plan.
struct Maker<'a> {
    generator: &'a mut Generator,
    graph: Graph,
    rng: Rng,
    style: Style,
    exotic: bool,
    recipe: &'a mut Recipe,
    /// How many of the recipe's seeds are used.
    part: usize,
    /// The correlation variables in scope.
    outer: Vec<Expr>,
    /// The variable by which a sub-query may refer to the input of the operator being made.
    own_row: Option<Expr>,
    /// Uncorrelated plans that may be used again.
    shared: Vec<Rel>,
    /// The scalar that each variable of a sketch stands for.
    drawn: HashMap<usize, Expr>,
    /// The columns that the input of the operator being made keeps from being zero.
    divisors: Vec<Expr>,
    /// The type of the numbers that the operator's sketch spells out.
    number: Type,
    /// How many tables were made up.
    invented: usize,
    /// How many sub-queries enclose what is being made.
    nesting: usize,
    /// Whether the operator being made may have several right results. An input that may is
    /// avoided, because any rule that reads its input twice would be wrong on it.
    chooses: bool,
}

impl Maker<'_> {
    fn next_part(&mut self) {
        if self.part == self.recipe.seeds.len() {
            self.recipe.seeds.push(self.generator.rng.u64(..));
        }
        self.rng.seed(self.recipe.seeds[self.part]);
        self.part += 1;
    }

    /// A new correlation variable for the rows of `rel`.
    fn variable_for(&mut self, rel: Rel) -> (Variable, Expr) {
        let (variable, row) = (self.graph.fresh_variable(), self.graph.row_as_type(rel));
        (variable, self.graph.variable(variable, row))
    }

    /// Brings a new correlation variable for the rows of `rel` into scope.
    fn enter(&mut self, rel: Rel) {
        let (_, reference) = self.variable_for(rel);
        self.outer.push(reference);
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    /// One of `items`, of which there is at least one.
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    /// Up to `most` different numbers below `end`, and at least one if there is one.
    fn some_of(&mut self, end: usize, most: usize) -> Vec<usize> {
        let mut all: Vec<_> = (0..end).collect();
        self.rng.shuffle(&mut all);
        all.truncate(self.rng.usize(1..=most.max(1)));
        all
    }
}
