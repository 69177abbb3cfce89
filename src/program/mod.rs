//! Hep programs: which rules run, in what order, and how often.
//!
//! A program is read from text by a [`ProgramReader`], or put together by a [`ProgramBuilder`].

mod builder;
mod built_in;
mod reader;
mod select;

pub use builder::ProgramBuilder;
pub use reader::ProgramReader;

use crate::plan::{Class, Convention, Settings};
use crate::rule::SharedRule;
use crate::{Error, Place, Result, Source};

/// The order in which an instruction tries vertices, as Calcite's `HepMatchOrder`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MatchOrder {
    /// Pre-order, going on from each new vertex.
    Arbitrary,
    /// Inputs before parents, starting again after each firing.
    BottomUp,
    /// Parents before inputs, starting again after each firing.
    TopDown,
    /// Pre-order, finishing beneath each new vertex before going on.
    #[default]
    DepthFirst,
}

/// Whose scheduler to follow. The rules are 1.42's in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Version {
    /// Calcite 1.35, whose BOTTOM_UP is TOP_DOWN reversed.
    V1_35,
    /// Calcite 1.42.
    #[default]
    V1_42,
}

/// A switch of the planner. All are off by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlannerOption {
    /// Equal operators are not shared.
    NoDag,
    /// Calcite's large-plan mode, which visits in another order and merges twins.
    LargePlan,
    /// A rule's body runs once for each tuple of matched operators.
    FiredRulesCache,
}

/// A list of instructions, with the settings of the planner that runs them.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub(crate) instructions: Vec<Placed>,
    pub(crate) planner: PlannerSetup,
    pub(crate) classes: Vec<Class>,
    pub(crate) settings: Settings,
    pub(crate) defined: Vec<SharedRule>,
    text: Option<String>,
}

/// What belongs to a planner rather than to a list of instructions.
#[derive(Clone, Debug, Default)]
pub(crate) struct PlannerSetup {
    /// A stage that names none follows the program around it.
    pub version: Option<Version>,
    pub options: Vec<PlannerOption>,
    pub registered: Vec<SharedRule>,
    /// The convention asked of the root.
    pub requested: Option<Convention>,
}

/// An instruction, and where it was written.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub instruction: Instruction,
    pub place: Option<Place>,
}

#[derive(Clone, Debug)]
pub(crate) enum Instruction {
    Run(Selection),
    Order(MatchOrder),
    /// `None` is no limit.
    Limit(Option<i64>),
    /// Runs until a round has no firing, for at most so many rounds. A subprogram has one round.
    Repeat {
        body: Vec<Placed>,
        rounds: Option<usize>,
    },
    Stage {
        body: Vec<Placed>,
        planner: PlannerSetup,
    },
    Extern(String),
}

/// A way of naming the rules that one instruction runs.
#[derive(Clone, Debug)]
pub(crate) enum Selection {
    Rules(Vec<SharedRule>),
    Class(String),
    Lookup(String),
    Converters { guaranteed: bool },
    CommonSubexpressions,
    Group(Vec<Selection>),
}

impl Program {
    /// An empty program to add to, as Calcite's `HepProgram.builder()`.
    pub fn builder() -> ProgramBuilder {
        ProgramBuilder::default()
    }

    /// Reads program text. It may include built-in programs; for files, use a [`ProgramReader`].
    pub fn parse(source: impl Into<Source>) -> Result<Self> {
        ProgramReader::new().read(source)
    }

    /// One of the programs in `rulesets/programs/`, such as `standard`.
    pub fn built_in(name: &str) -> Result<Self> {
        let unknown = || Error::input(format!("there is no built-in program `{name}`"));
        let source = built_in::source(name);
        Self::parse(source.ok_or_else(|| unknown().suggest(name, built_in::names()))?)
    }

    /// The names of the built-in programs.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        built_in::names()
    }

    /// The text that it was read from, if any, with each `include` replaced by what it names.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// The operator classes that it declares. Plans for it must be read with them.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The type system and builder options that it sets. Plans for it must be read with them.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The rules that its text defines or its reader was given, whether or not it runs them.
    pub fn defined_rules(&self) -> &[SharedRule] {
        &self.defined
    }

    /// Every rule that it names or registers, once each, in the order first met.
    pub fn rules(&self) -> Vec<SharedRule> {
        let mut rules = self.planner.registered.clone();
        visit(&self.instructions, &mut |instruction| match instruction {
            Instruction::Run(selection) => rules.extend_from_slice(&selection.rules(&[])),
            Instruction::Stage { planner, .. } => rules.extend_from_slice(&planner.registered),
            _ => {}
        });
        let mut seen = crate::util::HashSet::default();
        rules.retain(|rule| seen.insert(std::sync::Arc::as_ptr(rule).cast::<()>()));
        rules
    }

    /// The rules that exist only in Java and are skipped. If there are any, results are inexact.
    pub fn externs(&self) -> Vec<&str> {
        let mut names = Vec::new();
        visit(&self.instructions, &mut |instruction| match instruction {
            Instruction::Extern(name) if !names.contains(&&**name) => names.push(name),
            _ => {}
        });
        names
    }
}

/// Calls `each` on every instruction, nested ones included.
pub(crate) fn visit<'p>(instructions: &'p [Placed], each: &mut impl FnMut(&'p Instruction)) {
    for Placed { instruction, .. } in instructions {
        each(instruction);
        if let Instruction::Repeat { body, .. } | Instruction::Stage { body, .. } = instruction {
            visit(body, each);
        }
    }
}
