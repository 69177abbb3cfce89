//! Mistakes that show in a program's own text, or on plans made for its rules.

use std::sync::Arc;

use itertools::Itertools;

use super::endless::{Sighting, small_example};
use super::toys::Toys;
use super::trace::Trace;
use crate::generate::{Generator, SCHEMA};
use crate::hep::{HepPlanner, Loop};
use crate::plan::Catalog;
use crate::program::write::{lines, rule_names};
use crate::program::{Instruction, Member, Placed, PlannerSetup, Program, Selection};
use crate::rule::SharedRule;
use crate::{Place, Result, format, stock};

/// How many plans are made for each rule, in looking for a loop.
const PLANS_PER_RULE: usize = 40;
/// How many different loops are told of one instruction.
const MAX_LOOPS: usize = 3;

/// Something in a program that is probably not what was meant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of mistake it is.
    pub kind: Lint,
    /// Where it is written, if the program was read from text.
    pub place: Option<Place>,
    /// What happens.
    pub message: String,
    /// What to write instead.
    pub help: String,
    /// For a loop, one turn of it on a small plan.
    pub example: Option<Trace>,
}

/// The sorts of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lint {
    /// An order or a limit that no instruction follows.
    DeadSetting,
    /// A group whose rules run in another order than the one written.
    GroupOrder,
    /// A limit below one.
    ZeroLimit,
    /// A subprogram that looks meant to repeat.
    SubprogramRunsOnce,
    /// An instruction that selects no rule.
    SelectsNothing,
    /// Rules that loop, with no limit.
    Loop,
}

impl std::fmt::Display for Lint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::DeadSetting => "dead-setting",
            Self::GroupOrder => "group-order",
            Self::ZeroLimit => "zero-limit",
            Self::SubprogramRunsOnce => "subprogram-runs-once",
            Self::SelectsNothing => "selects-nothing",
            Self::Loop => "loop",
        })
    }
}

/// The findings for `program`, in the order of its instructions. `seed` chooses the plans on which
/// loops are looked for; that none is found does not show that the program always ends.
pub fn lint(program: &Program, seed: u64) -> Result<Vec<Finding>> {
    let catalog = format::read_schema(SCHEMA)?.into();
    let mut linter = Linter { program, catalog, seed, findings: Vec::new() };
    linter.list(&program.instructions, &program.planner);
    Ok(linter.findings)
}

struct Linter<'p> {
    program: &'p Program,
    catalog: Arc<Catalog>,
    seed: u64,
    findings: Vec<Finding>,
}

fn runs_rules(placed: &Placed) -> bool {
    matches!(placed.instruction, Instruction::Run(_) | Instruction::Extern(_))
}

fn on_line(placed: &Placed) -> String {
    placed.place.as_ref().map_or(String::new(), |place| format!(" on line {}", place.line()))
}

impl Linter<'_> {
    fn report(&mut self, kind: Lint, place: &Option<Place>, message: String, help: String) {
        self.findings.push(Finding { kind, place: place.clone(), message, help, example: None });
    }

    fn list(&mut self, list: &[Placed], setup: &PlannerSetup) {
        let (mut order, mut is_limited) = (None, false);
        for (index, placed) in list.iter().enumerate() {
            if placed.is_setting() {
                self.dead_setting(&list[..index], placed, &list[index + 1..]);
            }
            match &placed.instruction {
                Instruction::Order(_) => order = Some(placed),
                Instruction::Limit(limit) => {
                    is_limited = limit.is_some_and(|limit| limit < i32::MAX.into());
                    limit.iter().for_each(|&limit| self.zero_limit(placed, limit));
                }
                Instruction::Run(selection) => {
                    self.selection(selection, &placed.place, &setup.registered);
                    if !is_limited {
                        let alone = order.into_iter().chain([placed]).cloned().collect();
                        self.loops(placed, alone, setup);
                    }
                }
                Instruction::Repeat { body, rounds } => {
                    self.single_round(placed, body, *rounds);
                    let earlier = self.findings.len();
                    self.list(body, setup);
                    let loops_inside =
                        self.findings[earlier..].iter().any(|f| f.kind == Lint::Loop);
                    if rounds.is_none() && !loops_inside {
                        self.loops(placed, vec![placed.clone()], setup);
                    }
                }
                Instruction::Stage { body, planner } => self.list(body, planner),
                Instruction::Extern(_) | Instruction::Pass(_) => {}
            }
        }
    }

    fn dead_setting(&mut self, before: &[Placed], setting: &Placed, after: &[Placed]) {
        let kind = |placed: &Placed| std::mem::discriminant(&placed.instruction);
        let reach = after.iter().take_while(|next| kind(next) != kind(setting)).collect_vec();
        if reach.iter().any(|next| runs_rules(next)) {
            return;
        }
        let text = lines(std::slice::from_ref(setting)).concat();
        let nested = reach.iter().find(|next| !next.is_setting());
        let (why, help) =
            match (nested, after.get(reach.len()), before.iter().rfind(|p| runs_rules(p))) {
                (Some(nested), ..) => (
                    format!("it does not enter the block{}", on_line(nested)),
                    format!("write `{text}` as the first line inside the block"),
                ),
                (None, Some(next), _) => (
                    format!("the one{} replaces it before any rule runs", on_line(next)),
                    "remove it".into(),
                ),
                (None, None, earlier) => (
                    "it holds only for the instructions after it, and there are none".into(),
                    earlier.map_or("remove it".into(), |earlier| {
                        format!("move it before the instruction{}, or remove it", on_line(earlier))
                    }),
                ),
            };
        self.report(
            Lint::DeadSetting,
            &setting.place,
            format!("`{text}` does nothing: {why}"),
            help,
        );
    }

    fn zero_limit(&mut self, placed: &Placed, limit: i64) {
        if limit < 1 {
            let message =
                format!("`limit {limit}` acts as 1, since a limit is checked after a firing");
            let help = "write `limit 1` or `limit none`; to run nothing, remove the instructions";
            self.report(Lint::ZeroLimit, &placed.place, message, help.into());
        }
    }

    /// Before Calcite 1.30 a subprogram ran to a fixed point, and its Javadoc still says so.
    fn single_round(&mut self, placed: &Placed, body: &[Placed], rounds: Option<usize>) {
        let keyword = placed.place.as_ref().map(|place| &place.source().text()[place.span()]);
        if rounds != Some(1) || keyword.is_some_and(|word| word.eq_ignore_ascii_case("repeat")) {
            return;
        }
        let is_limit = |placed: &Placed| matches!(placed.instruction, Instruction::Limit(Some(_)));
        let loss = match body.iter().filter(|placed| !placed.is_setting()).count() {
            2.. => "what its later instructions make is never offered to its earlier ones",
            1 if body.iter().any(is_limit) => "its limit is not a step towards a fixed point",
            _ => return,
        };
        let message = format!("a subprogram runs once, not until nothing fires, so {loss}");
        let help = "write `repeat {` for a fixed point, or `repeat 1 {` if once is meant";
        self.report(Lint::SubprogramRunsOnce, &placed.place, message, help.into());
    }

    fn selection(
        &mut self,
        selection: &Selection,
        place: &Option<Place>,
        registered: &[SharedRule],
    ) {
        match selection {
            Selection::Rules(_) => {}
            Selection::Group(members) => {
                self.group_order(selection, members, place, registered);
                members
                    .iter()
                    .for_each(|(member, place)| self.selection(member, place, registered));
            }
            _ if selection.rules(registered).is_empty() => self.selects_nothing(selection, place),
            _ => {}
        }
    }

    fn group_order(
        &mut self,
        group: &Selection,
        members: &[Member],
        place: &Option<Place>,
        registered: &[SharedRule],
    ) {
        let real = group.rules(registered);
        let written = members.iter().flat_map(|(member, _)| member.rules(registered).into_owned());
        let written = written.filter(|rule| real.iter().any(|kept| Arc::ptr_eq(kept, rule)));
        let written = written.unique_by(|rule| rule.spec().name().to_owned()).collect_vec();
        let (real, written) = (rule_names(&real), rule_names(&written));
        if real != written {
            let message =
                format!("this group runs in the order of a hash set, not as written: {real}");
            let help = format!("to keep the written order, replace the group by `rules {written}`");
            self.report(Lint::GroupOrder, place, message, help);
        }
    }

    fn selects_nothing(&mut self, selection: &Selection, place: &Option<Place>) {
        let text = lines(&[Instruction::Run(selection.clone()).into()]).concat();
        let known = [self.program.defined_rules(), stock::all()].concat();
        let mut meant = selection.rules(&known).into_owned();
        meant.retain(|rule| known.iter().any(|known| Arc::ptr_eq(known, rule)));
        let specs = || known.iter().map(|rule| rule.spec());
        let spelling = match selection {
            Selection::Class(name) => crate::util::closest(name, specs().map(|spec| spec.class())),
            Selection::Lookup(name) => {
                crate::util::closest(name, specs().map(|spec| spec.description()))
            }
            _ => None,
        };
        let help = match (&meant[..], spelling) {
            ([], Some(spelling)) => format!("did you mean `{spelling}`? Its rules need `register`"),
            ([], None) => {
                "no known rule fits either; remove it, or define and `register` one".into()
            }
            _ => format!("add `register {}`", rule_names(&meant)),
        };
        let message = format!("`{text}` selects nothing: it chooses only among registered rules");
        self.report(Lint::SelectsNothing, place, message, help);
    }

    /// Runs the instructions `alone` on plans that are made to match their rules.
    fn loops(&mut self, placed: &Placed, alone: Vec<Placed>, setup: &PlannerSetup) {
        let program = self.program.edited(|instructions, planner| {
            let version = setup.version.or(planner.version);
            (*instructions, *planner) = (alone, PlannerSetup { version, ..setup.clone() });
        });
        let mut rules = Vec::new();
        crate::program::visit(&program.instructions, &mut |instruction| {
            if let Instruction::Run(selection) = instruction {
                rules.extend_from_slice(&selection.rules(&setup.registered));
            }
        });
        let generator = Generator::new(self.catalog.clone(), self.seed);
        let generator = generator.settings(program.settings().clone());
        let mut generator = generator.classes(program.classes().iter().cloned());
        let mut toys = Toys::new(program.classes(), self.seed);
        let (planner, mut blamed) = (HepPlanner::new(&program), Vec::<Loop>::new());
        let has =
            |found: &Loop, rule: &SharedRule| found.rules.iter().any(|r| Arc::ptr_eq(r, rule));
        for rule in &rules {
            for _ in 0..PLANS_PER_RULE {
                if blamed.len() == MAX_LOOPS || blamed.iter().any(|found| has(found, rule)) {
                    break;
                }
                let operand = rule.spec().operand();
                let mut plan = toys.around(operand).unwrap_or_else(|| generator.around(operand));
                let Some(found) = Sighting::of(&planner, &mut plan.graph, plan.root).found else {
                    continue;
                };
                let is_known = |old: &Loop| old.rules.iter().all(|rule| has(&found, rule));
                if blamed.iter().any(is_known) {
                    break;
                }
                let example = small_example(&planner, plan, found);
                blamed.extend(example.turn.iter().map(|(found, _)| found.clone()));
                self.loop_finding(placed, example);
            }
        }
    }

    fn loop_finding(&mut self, placed: &Placed, example: Trace) {
        let Some((found, _)) = &example.turn else { return };
        let message = found.to_error().message().to_owned();
        let help = match (&placed.instruction, found.rules.len()) {
            (Instruction::Repeat { .. }, _) => "give it a count, as in `repeat 3 {`",
            (_, 1) => "write `limit 1` before it, and `limit none` after",
            _ => "run these rules in separate instructions, or write a `limit` before this one",
        };
        let (place, example) = (placed.place.clone(), Some(example));
        self.findings.push(Finding {
            kind: Lint::Loop,
            place,
            message,
            help: help.into(),
            example,
        });
    }
}
