//! Putting a program together, as Calcite's `HepProgramBuilder`.

use super::{Instruction, MatchOrder, Member, Placed, PlannerOption, Program, Selection, Version};
use crate::passes::PlanPass;
use crate::plan::Convention;
use crate::rule::SharedRule;
use crate::{Error, Place, Result};

/// Builds a [`Program`], with the methods of Calcite's `HepProgramBuilder`.
///
/// Where Calcite's would throw, [`build`](Self::build) gives the first error.
///
/// ```
/// use hepegg::program::{MatchOrder, Program};
/// use hepegg::rules;
///
/// let program = Program::builder()
///     .add_match_order(MatchOrder::BottomUp)
///     .add_rule_instance(rules::find("FILTER_MERGE")?)
///     .add_group_begin()
///     .add_rule_collection([rules::find("PROJECT_MERGE")?, rules::find("PROJECT_REMOVE")?])
///     .add_group_end()
///     .build()?;
/// assert_eq!(program.rules().len(), 3);
/// # Ok::<(), hepegg::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct ProgramBuilder {
    pub(super) program: Program,
    /// The members so far of the group that is open, and where it began.
    group: Option<(Vec<Member>, Option<Place>)>,
    /// Where the next instruction is written.
    pub(super) place: Option<Place>,
    pub(super) error: Option<Error>,
}

impl ProgramBuilder {
    /// Runs one rule to its fixed point.
    pub fn add_rule_instance(&mut self, rule: SharedRule) -> &mut Self {
        self.add_rule_collection([rule])
    }

    /// Runs the rules together, trying them on each vertex in the order given.
    pub fn add_rule_collection(
        &mut self,
        rules: impl IntoIterator<Item = SharedRule>,
    ) -> &mut Self {
        self.select(Selection::Rules(rules.into_iter().collect()))
    }

    /// Runs the [registered](Self::register) rules of a class and its subclasses.
    pub fn add_rule_class(&mut self, class: &str) -> &mut Self {
        self.select(Selection::Class(class.into()))
    }

    /// Runs the [registered](Self::register) rule with this description, if there is one.
    pub fn add_rule_by_description(&mut self, description: &str) -> &mut Self {
        self.select(Selection::Lookup(description.into()))
    }

    /// Runs the [registered](Self::register) converters that are guaranteed, or those that are not.
    pub fn add_converters(&mut self, guaranteed: bool) -> &mut Self {
        self.outside_group("converters", Instruction::Run(Selection::Converters { guaranteed }))
    }

    /// Runs the [registered](Self::register) common sub-expression rules.
    pub fn add_common_rel_sub_expr_instruction(&mut self) -> &mut Self {
        let instruction = Instruction::Run(Selection::CommonSubexpressions);
        self.outside_group("common sub-expressions", instruction)
    }

    /// Sets the order for the later instructions of this program.
    pub fn add_match_order(&mut self, order: MatchOrder) -> &mut Self {
        self.outside_group("an order", Instruction::Order(order))
    }

    /// Sets how often each later instruction of this program may fire; `None` is no limit.
    /// As in Calcite, a limit below 1 acts as 1, and DEPTH_FIRST can overshoot.
    pub fn add_match_limit(&mut self, limit: impl Into<Option<i64>>) -> &mut Self {
        self.outside_group("a limit", Instruction::Limit(limit.into()))
    }

    /// Starts pooling rules. They run at the group's end, in the order of a Java hash set.
    pub fn add_group_begin(&mut self) -> &mut Self {
        if self.group.replace((Vec::new(), self.place.clone())).is_some() {
            self.refuse("a group cannot be inside a group".into(), "close the first one before it");
        }
        self
    }

    /// Runs the rules pooled since [`add_group_begin`](Self::add_group_begin).
    pub fn add_group_end(&mut self) -> &mut Self {
        match self.group.take() {
            Some((members, place)) => {
                let instruction = Instruction::Run(Selection::Group(members));
                self.program.instructions.push(Placed { instruction, place });
            }
            None => self.refuse("a group ends that has not begun".into(), "begin one first"),
        }
        self
    }

    /// Runs `program` once, from the default order and limit. The planner is the same, so its
    /// options and registered rules become this program's.
    pub fn add_subprogram(&mut self, program: Program) -> &mut Self {
        self.add_repeat(program, Some(1))
    }

    /// Runs a subprogram until a round has no firing, or for at most `rounds` rounds.
    pub fn add_repeat(&mut self, program: Program, rounds: Option<usize>) -> &mut Self {
        let Program { instructions: body, planner, .. } = program;
        let own = &mut self.program.planner;
        own.version = planner.version.or(own.version);
        own.requested = planner.requested.or(own.requested.take());
        own.options.extend(planner.options);
        planner.registered.into_iter().for_each(|rule| _ = self.register(rule));
        self.outside_group("a subprogram", Instruction::Repeat { body, rounds })
    }

    /// Runs `program` with a new planner, which has its own options and registered rules.
    pub fn add_stage(&mut self, program: Program) -> &mut Self {
        let Program { instructions: body, planner, .. } = program;
        self.outside_group("a stage", Instruction::Stage { body, planner })
    }

    /// Runs a pass over the whole plan. Later instructions get a new planner, as after a stage.
    pub fn add_pass(&mut self, pass: PlanPass) -> &mut Self {
        self.outside_group(&format!("`{pass}`"), Instruction::Pass(pass))
    }

    /// Stands for a rule that exists only in Java. It is skipped, and results are marked inexact.
    pub fn add_extern(&mut self, name: &str) -> &mut Self {
        self.push(Instruction::Extern(name.into()))
    }

    /// Makes a rule known to the planner, as Calcite's `addRule`.
    pub fn register(&mut self, rule: SharedRule) -> &mut Self {
        let description = rule.spec().description();
        let registered = &mut self.program.planner.registered;
        match registered.iter_mut().find(|other| other.spec().description() == description) {
            None => registered.push(rule),
            Some(other) if other.spec().is_same_rule(rule.spec()) => *other = rule,
            Some(other) => {
                let message =
                    format!("{rule:?} and {other:?} are both described as `{description}`");
                self.refuse(message, "registered rules need different descriptions");
            }
        }
        self
    }

    /// Chooses whose scheduler to follow.
    pub fn version(&mut self, version: Version) -> &mut Self {
        self.program.planner.version = Some(version);
        self
    }

    /// Switches an option of the planner on.
    pub fn option(&mut self, option: PlannerOption) -> &mut Self {
        self.program.planner.options.push(option);
        self
    }

    /// Asks for a convention at the root, as Calcite's `changeTraits`.
    pub fn request(&mut self, convention: Convention) -> &mut Self {
        self.program.planner.requested = Some(convention);
        self
    }

    /// The program. The builder is left empty.
    pub fn build(&mut self) -> Result<Program> {
        if let Some((_, place)) = self.group.take() {
            self.place = place;
            self.refuse("a group is never closed".into(), "end it");
        }
        let Self { program, error, .. } = std::mem::take(self);
        error.map_or(Ok(program), Err)
    }

    fn select(&mut self, selection: Selection) -> &mut Self {
        match &mut self.group {
            Some((members, _)) => members.push((selection, self.place.clone())),
            None => _ = self.push(Instruction::Run(selection)),
        }
        self
    }

    fn outside_group(&mut self, what: &str, instruction: Instruction) -> &mut Self {
        if self.group.is_some() {
            self.refuse(format!("{what} cannot be inside a group"), "move it before the group");
        }
        self.push(instruction)
    }

    fn push(&mut self, instruction: Instruction) -> &mut Self {
        self.program.instructions.push(Placed { instruction, place: self.place.clone() });
        self
    }

    fn refuse(&mut self, message: String, help: &str) {
        let error = Error::input(message).with_help(help);
        self.error.get_or_insert(self.place.iter().cloned().fold(error, Error::at));
    }
}
