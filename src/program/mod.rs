//! Hep programs: which rules run, in what order, and how often.
//!
//! A program is read from text by a [`ProgramReader`], or put together by a [`ProgramBuilder`].

mod builder;
mod built_in;
mod external;
mod guard;
mod java;
mod java_rule;
mod reader;
mod select;
mod variant;
mod words;
pub(crate) mod write;

pub use builder::ProgramBuilder;
pub use reader::ProgramReader;

use itertools::Itertools;

use crate::passes::PlanPass;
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
    /// The names of the `extern` rules that have operands, and no body.
    stand_ins: Vec<String>,
    /// How each `variant` is made, by its name.
    recipes: crate::util::IndexMap<String, variant::Recipe>,
    /// The text of the operators, settings and rules that it declares.
    declarations: String,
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
    Pass(PlanPass),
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
    Group(Vec<Member>),
}

/// A part of a group, and where it was written.
pub(crate) type Member = (Selection, Option<Place>);

impl MatchOrder {
    /// All four.
    pub const ALL: [Self; 4] = [Self::DepthFirst, Self::Arbitrary, Self::TopDown, Self::BottomUp];
}

impl Placed {
    /// Whether it is an order or a limit.
    pub fn is_setting(&self) -> bool {
        matches!(self.instruction, Instruction::Order(_) | Instruction::Limit(_))
    }
}

impl From<Instruction> for Placed {
    fn from(instruction: Instruction) -> Self {
        Self { instruction, place: None }
    }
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

    /// The rule that its text would mean by `name`: one of its own, or else a stock rule.
    pub fn find_rule(&self, name: &str) -> Result<SharedRule> {
        let own = [&self.defined[..], &self.rules()].concat();
        let found = own.iter().find(|rule| rule.spec().name() == name).cloned();
        (found.map_or_else(|| crate::stock::find(name), Ok))
            .map_err(|error| error.suggest(name, own.iter().map(|rule| rule.spec().name())))
    }

    /// The program as if it neither named nor registered `rule`.
    #[must_use]
    pub fn without(&self, rule: &SharedRule) -> Self {
        let drop_from = |rules: &mut Vec<SharedRule>| {
            rules.retain(|other| other.spec().name() != rule.spec().name());
        };
        let drop_from_selection = |selection: &mut Selection| {
            if let Selection::Rules(rules) = selection {
                drop_from(rules);
            }
        };
        self.edited(|instructions, planner| {
            drop_from(&mut planner.registered);
            visit_lists(instructions, planner, &mut |list, _| {
                for placed in list {
                    match &mut placed.instruction {
                        Instruction::Run(Selection::Group(members)) => {
                            members.iter_mut().for_each(|(member, _)| drop_from_selection(member));
                        }
                        Instruction::Run(selection) => drop_from_selection(selection),
                        Instruction::Stage { planner, .. } => drop_from(&mut planner.registered),
                        _ => {}
                    }
                }
            });
        })
    }

    /// A copy with the same declarations and other instructions.
    pub(crate) fn edited(&self, edit: impl FnOnce(&mut Vec<Placed>, &mut PlannerSetup)) -> Self {
        let mut copy = self.clone();
        edit(&mut copy.instructions, &mut copy.planner);
        Self { text: Some(copy.to_text()), ..copy }
    }

    /// The rules that exist only in Java and are skipped. If there are any, results are inexact.
    pub fn externs(&self) -> Vec<&str> {
        let is_run = |name: &&str| self.rules().iter().any(|rule| rule.spec().name() == *name);
        let mut names: Vec<_> =
            self.stand_ins.iter().map(String::as_str).unique().filter(is_run).collect();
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

/// Calls `each` on `instructions` and then on every list nested in it, with the planner that runs it.
pub(crate) fn visit_lists(
    instructions: &mut Vec<Placed>,
    planner: &PlannerSetup,
    each: &mut impl FnMut(&mut Vec<Placed>, &PlannerSetup),
) {
    each(instructions, planner);
    for placed in instructions {
        match &mut placed.instruction {
            Instruction::Repeat { body, .. } => visit_lists(body, planner, each),
            Instruction::Stage { body, planner } => visit_lists(body, planner, each),
            _ => {}
        }
    }
}
