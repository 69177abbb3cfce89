//! The verdict on one firing.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;

use super::firing::Sides;
use super::guess::{Guess, Layout, Learnt, Outer, Strictness, Widths};
use super::{Firing, doubt, systems};
use crate::format::Reader;
use crate::plan::{Class, Graph, Kind, Variable};
use crate::rule::Meaning;
use crate::util::HashMap;
use crate::validate::{Checker, Cut, Difference, Replacement, Report, Verdict, Witness};
use crate::{Result, stock};

/// The databases for a firing over arbitrary inputs, and over its own if that shows a difference.
const DATABASES: [usize; 2] = [150, 1000];
/// The most guesses at widths that must all be refuted.
const MAX_GUESSES: usize = 48;
/// How many verdicts are kept for firings that come again.
const MAX_REMEMBERED: usize = 20_000;

/// Checks firings. Threads can share one.
#[derive(Debug)]
pub struct Auditor {
    reader: Reader,
    checker: Checker,
    learnt: Learnt,
    remembered: Mutex<HashMap<u64, Arc<Judgement>>>,
}

/// What became of one firing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judgement {
    /// The verdict. Its notes say what it assumes.
    pub report: Report,
    /// If the verdict is `unsupported` because a difference rests on a guess: that difference.
    pub suspicion: Option<Box<Witness>>,
}

impl Judgement {
    fn unsupported(reason: impl Into<String>) -> Self {
        Report::new(Verdict::Unsupported(reason.into())).into()
    }

    /// Makes a refutation a suspicion.
    fn doubt(mut self, reason: Option<&str>) -> Self {
        if let (Verdict::Refuted(witness), Some(reason)) = (&self.report.verdict, reason) {
            self.suspicion = Some(witness.clone());
            self.report.verdict = Verdict::Unsupported(format!("the plans differ, but {reason}"));
        }
        self
    }

    fn is_refuted(&self) -> bool {
        self.report.witness().is_some()
    }
}

impl From<Report> for Judgement {
    fn from(report: Report) -> Self {
        Self { report, suspicion: None }
    }
}

impl Auditor {
    /// An auditor of the plans that `reader` reads. If that has no schema, tables are inferred.
    pub fn new(reader: Reader) -> Self {
        Self {
            reader,
            checker: Checker::new(),
            learnt: Learnt::default(),
            remembered: Mutex::default(),
        }
    }

    /// Sets the seed, the budget and the solver.
    #[must_use]
    pub fn checker(self, checker: Checker) -> Self {
        Self { checker, ..self }
    }

    /// Without a schema, notes what a firing gives away of the widths of tables. It sharpens the
    /// verdicts on all that are judged later.
    pub fn learn(&mut self, firing: &Firing) {
        let key = key(firing);
        let remembered = self.remembered.get_mut().unwrap_or_else(PoisonError::into_inner);
        if self.reader.has_schema() || !firing.mentions("Join(") || remembered.contains_key(&key) {
            return;
        }
        let Ok(sides) = firing.read(&self.reader_for(firing).0) else { return };
        let layout = Layout::of(&sides.graph, sides.roots, &self.learnt);
        if !layout.has_unknown_widths() {
            return;
        }
        for (table, width) in layout.widths().told {
            if self.learnt.add(table, width, &firing.rule) {
                self.remembered = Mutex::default();
            }
        }
    }

    /// Checks that the firing's result may replace its match.
    pub fn judge(&self, firing: &Firing) -> Arc<Judgement> {
        let key = key(firing);
        let remembered = || self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = remembered().get(&key) {
            return known.clone();
        }
        let judgement = self.judge_anew(firing).unwrap_or_else(|error| {
            Judgement::unsupported(format!("its plans cannot be read: {}", error.message()))
        });
        let (judgement, mut remembered) = (Arc::new(judgement), remembered());
        if remembered.len() == MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(key, judgement.clone());
        judgement
    }

    /// The reader of a firing's plans, and the classes that it takes on their looks.
    pub(super) fn reader_for(&self, firing: &Firing) -> (Reader, Vec<Class>) {
        let plans = [&*firing.before, &*firing.after];
        let reader = systems::with_known_systems(&self.reader, &plans);
        let likely = systems::likely_classes(&reader, &plans);
        (reader.classes(likely.clone()), likely)
    }

    fn judge_anew(&self, firing: &Firing) -> Result<Judgement> {
        if let Some(reason) = &firing.lost {
            return Ok(Judgement::unsupported(&**reason));
        }
        let stock = stock::all().iter().find(|rule| rule.spec().description() == firing.rule);
        if stock.is_some_and(|rule| rule.spec().meaning() == Meaning::NoEquivalence) {
            return Ok(Judgement::unsupported("the rule is not meant to be an equivalence"));
        }
        let (reader, likely) = self.reader_for(firing);
        let mut sides = firing.read(&reader)?;
        let mut judgement = match firing.is_typed() {
            true => self.compare(firing, &mut sides),
            false => self.judge_text(firing, &reader, sides)?,
        };
        for class in &likely {
            let (name, kind) = (class.name(), class.kind().word());
            judgement.report.note(format!("it assumes `operator {name} is {kind}`"));
        }
        let is_staged = likely.iter().any(|class| class.kind() == Kind::Aggregate);
        let staged = is_staged.then_some("an undeclared aggregate may be one stage of several");
        Ok(judgement.doubt(firing.damage.or(staged)))
    }

    fn judge_text(&self, firing: &Firing, reader: &Reader, mut sides: Sides) -> Result<Judgement> {
        let Some(outer) = outer_fields(firing, &mut sides) else {
            let reason = "the text does not tell which operator binds a correlation variable";
            return Ok(Judgement::unsupported(reason));
        };
        let has_schema = !sides.graph.catalog().tables.is_empty();
        if has_schema && outer.is_empty() {
            let judgement = self.compare(firing, &mut sides);
            return Ok(self.blame(judgement, firing, reader, &mut sides));
        }
        let layout = Layout::of(&sides.graph, sides.roots, &self.learnt);
        let Widths { candidates, is_complete, .. } = layout.widths();
        let under = |widths: &[usize], strictness| {
            let reader = Guess::new(&sides, &layout, widths, &outer).reader(reader, strictness);
            let mut sides = firing.read(&reader)?;
            let judgement = self.compare(firing, &mut sides);
            Result::Ok(self.blame(judgement, firing, &reader, &mut sides))
        };
        let Some(likeliest) = candidates.first() else {
            return Ok(Judgement::unsupported("the widths of its tables need a schema"));
        };
        let mut judgement = under(likeliest, Strictness::Loose)?;
        judgement.report.note(match has_schema {
            true => "it assumes the types of the correlation fields that are bound above the match",
            false => "it assumes tables as its plans suggest them, with no foreign keys",
        });
        let holds = |widths: &Vec<usize>, strictness| {
            under(widths, strictness).is_ok_and(|judgement| judgement.is_refuted())
        };
        let reason = match () {
            () if !judgement.is_refuted() => None,
            () if !holds(likeliest, Strictness::Strict) => Some(match has_schema {
                true => "only if a correlation field may be NULL",
                false => "only if columns may be NULL or repeat; a schema would tell",
            }),
            () if !holds(likeliest, Strictness::StrictWithDecimals) => {
                Some("only if a column is an integer; a schema would tell")
            }
            () if !is_complete
                || candidates.len() > MAX_GUESSES
                || !candidates[1..].iter().all(|widths| holds(widths, Strictness::Strict)) =>
            {
                Some("that rests on the widths of tables; a schema would tell")
            }
            () => None,
        };
        Ok(judgement.doubt(reason))
    }

    /// Checks the firing over arbitrary inputs, and only if it needs more of them, over its own.
    fn compare(&self, firing: &Firing, sides: &mut Sides) -> Judgement {
        let (is_typed, Sides { graph, roots }) = (firing.is_typed(), &mut *sides);
        if !is_typed {
            doubt::align_empty_root(graph, roots);
        }
        let mut cut = Cut::of(graph, *roots);
        // Like Calcite, a rule need not keep the order of an input that it does not touch.
        let keeps_order = cut.own_kinds[0].contains(&Kind::Sort);
        let moves_operators = cut.own_kinds[0] != cut.own_kinds[1];
        let check = |graph: &mut Graph, roots, databases| {
            let replacement = Replacement { roots, is_typed, keeps_order, databases };
            let mut report = self.checker.replacement(graph, replacement);
            // Nearly every rule that moves a division or a cast lets it meet other rows.
            let fails = |it: &Witness| it.kind == Difference::Error && !it.results[1].is_empty();
            if report.witness().is_some_and(fails) && moves_operators {
                report.verdict = Verdict::Tested;
                report.note("it moves an expression that can fail to where it may meet more rows");
            }
            report
        };
        let general = loop {
            let over_tables = cut.over_tables(graph);
            let report = check(graph, over_tables, DATABASES[0]);
            if report.witness().is_none() || !cut.keep_holders(graph) {
                break report;
            }
        };
        let mut report = match general.verdict {
            Verdict::Refuted(_) | Verdict::Unsupported(_) => check(graph, *roots, DATABASES[1]),
            _ => return general.into(),
        };
        let (Verdict::Refuted(suspicion), false) = (general.verdict, report.witness().is_some())
        else {
            let reason = report.witness().filter(|_| !is_typed);
            let reason = reason.and_then(|witness| doubt::of_text(firing, sides, witness));
            return Judgement::from(report).doubt(reason);
        };
        if report.gave_no_rows() && matches!(report.verdict, Verdict::Tested) {
            let reason = "the plans differ over other inputs, and no rows were found for their own";
            return Judgement { suspicion: Some(suspicion), ..Judgement::unsupported(reason) };
        }
        report.note("it relies on what its inputs are, and would be wrong over others");
        report.into()
    }

    /// VolcanoPlanner prints one member of each input's set, and the rule may have matched
    /// another. Once a wrong rule has made those differ, every later rule would seem wrong.
    fn blame(
        &self,
        judgement: Judgement,
        firing: &Firing,
        reader: &Reader,
        sides: &mut Sides,
    ) -> Judgement {
        let printed = sides.graph.all_operators(&sides.roots[..1]);
        let is_printed = |operand: &String| {
            let Ok(mut plan) = reader.clone().onto(sides.graph.clone()).read(operand) else {
                return false;
            };
            let (id, operand, graph) = (plan.graph.id(plan.root), plan.root, &mut plan.graph);
            printed.iter().any(|&rel| graph.id(rel) == id)
                || printed[1..].iter().any(|&rel| {
                    let (roots, databases) = ([rel, operand], DATABASES[0]);
                    let pair =
                        Replacement { roots, is_typed: false, keeps_order: false, databases };
                    let verdict = self.checker.replacement(graph, pair).verdict;
                    !matches!(verdict, Verdict::Refuted(_) | Verdict::Unsupported(_))
                })
        };
        let is_another = judgement.is_refuted() && !firing.operands.iter().all(is_printed);
        judgement.doubt(is_another.then_some("an earlier firing had spoilt the planner's sets"))
    }
}

/// `None` if a variable is free in one plan and bound in the other.
fn outer_fields(firing: &Firing, Sides { graph, roots }: &mut Sides) -> Option<Outer> {
    let ids = roots.map(|root| graph.id(root));
    let free = ids.iter().flat_map(|&id| graph.free_fields(id)).map(|read| read.0).unique();
    let operators = graph.all_operators(roots);
    let fields = |variable: Variable| {
        if operators.iter().any(|&rel| graph.variables(rel).contains(&variable)) {
            return None;
        }
        let start = format!("{variable}.");
        let rests = [&firing.before, &firing.after].map(|plan| plan.split(&start).skip(1));
        let ends = |c: char| c.is_whitespace() || ".,)]".contains(c);
        let names = rests.into_iter().flatten().filter_map(|rest| rest.split(ends).next());
        Some((variable, names.unique().map(String::from).collect()))
    };
    free.map(fields).collect()
}

/// A hash of all that a verdict rests on.
fn key(Firing { rule, before, after, lost, damage, operands, .. }: &Firing) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new()
        .hash_one((rule, before, after, lost, damage, operands))
}
