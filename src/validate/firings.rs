//! Checking one firing, and every firing of a run.

use super::methods::Care;
use super::pair::{Pair, Side};
use super::report::counted;
use super::{Checker, Cut, Method, Proof, Report, Tally, Verdict, Witness};
use crate::Result;
use crate::hep::{Attempt, AttemptResult, Observer};
use crate::plan::{Graph, Kind, Rel};
use crate::rule::Meaning;

/// After so many firings that the solver could not prove, it is not asked again.
const SOLVER_FAILURES: usize = 10;

/// Checks one firing after another, and counts their verdicts.
#[derive(Debug)]
pub(super) struct FiringJudge {
    checker: Checker,
    tally: Tally,
    /// How many firings were judged without the solver that there was.
    unasked: Option<usize>,
    failures: usize,
}

impl FiringJudge {
    pub fn new(checker: &Checker) -> Self {
        Self { checker: checker.clone(), tally: Tally::default(), unasked: None, failures: 0 }
    }

    pub fn only_test(&mut self) {
        self.checker.method = Some(Method::Test);
    }

    /// Checks that `result` may replace the first of the matched `operators`.
    pub fn firing(
        &mut self,
        graph: &mut Graph,
        operators: &[Rel],
        result: Rel,
        seed: u64,
        default_budget: usize,
    ) -> Report {
        let budget = self.checker.budget.unwrap_or(default_budget);
        let report = (self.checker.general_firing(graph, operators, result, seed, budget))
            .unwrap_or_else(|| self.checker.firing(graph, operators, result, seed, budget));
        self.tally.count(&report.verdict);
        if report.proof().is_none() {
            self.unasked.iter_mut().for_each(|count| *count += 1);
            self.failures += 1;
            if self.failures == SOLVER_FAILURES && self.checker.method.is_none() {
                self.unasked = self.checker.solver.take().map(|_| 0);
            }
        }
        report
    }

    /// Adds the counts to a report.
    pub fn account(&self, mut report: Report) -> Report {
        if let Some(count @ 1..) = self.unasked {
            report.note(format!(
                "the solver was not asked about {}, since it had not proved {SOLVER_FAILURES} others",
                counted(count, "firing")
            ));
        }
        Report { tally: self.tally, ..report }
    }
}

impl Checker {
    /// The report on a firing that is proved over any rows in the place of its large inputs.
    fn general_firing(
        &self,
        graph: &mut Graph,
        operators: &[Rel],
        result: Rel,
        seed: u64,
        budget: usize,
    ) -> Option<Report> {
        // An explained proof is to speak of the plan's own tables.
        if self.method.is_some() || self.explains {
            return None;
        }
        let [before, after] = Cut::beneath(graph, operators, result)?.over_tables(graph);
        let sides = [Side::new(graph, before).ok()?, Side::new(graph, after).ok()?];
        let pair = self.firing_pair(graph, operators, sides).ok()?;
        self.prove_first(&pair, seed, budget)
    }

    fn firing(
        &self,
        graph: &mut Graph,
        operators: &[Rel],
        result: Rel,
        seed: u64,
        budget: usize,
    ) -> Report {
        let sides = match (Side::new(graph, operators[0]), Side::new(graph, result)) {
            (Ok(before), Ok(after)) => [before, after],
            (Err(failure), _) | (_, Err(failure)) => return Report::unsupported(&failure),
        };
        match self.firing_pair(graph, operators, sides) {
            Ok(pair) => self.judge(&pair, seed, budget, Care::Firing),
            Err(witness) => Report::new(Verdict::Refuted(witness)),
        }
    }

    fn firing_pair<'g>(
        &self,
        graph: &'g mut Graph,
        operators: &[Rel],
        sides: [Side; 2],
    ) -> Result<Pair<'g>, Box<Witness>> {
        let [before, after] = sides.map(|side| graph.id(side.root));
        let is_outer = |variable| graph.free_fields(before).iter().any(|read| read.0 == variable);
        if let Some((variable, _)) = graph.free_fields(after).iter().find(|read| !is_outer(read.0))
        {
            let plans = sides.map(|side| graph.plan_text(side.root).unwrap_or_default());
            let fault = format!("the rewritten plan reads {variable}, which nothing binds");
            return Err(Witness::of_malformed(plans, fault).into());
        }
        // Like Calcite, a rule need not keep the order of an input that it does not match.
        let ordered =
            sides[0].ordered && operators.iter().any(|&rel| graph.kind(rel) == Kind::Sort);
        let pair = Pair::new([graph, graph], sides, ordered);
        Ok(Pair { is_firing: true, dialect: self.dialect, ..pair })
    }

    /// An observer for [`HepPlanner::run_observed`](crate::hep::HepPlanner::run_observed).
    ///
    /// ```
    /// use hepegg::format::{Reader, read_schema};
    /// use hepegg::{hep::HepPlanner, program::Program, validate::Checker};
    ///
    /// let reader = Reader::new().catalog(read_schema("CREATE TABLE t (k INTEGER)")?);
    /// let program = Program::parse("rule PROJECT_REMOVE")?;
    /// let mut observer = Checker::new().observer();
    /// HepPlanner::new(&program).run_observed(reader.read("SELECT k FROM t")?, &mut observer)?;
    /// let report = observer.finish();
    /// assert_eq!((report.verdict.name(), report.fired), ("proved", Some(1)));
    /// # Ok::<(), hepegg::Error>(())
    /// ```
    pub fn observer(&self) -> FiringChecker {
        let report = Report { fired: Some(0), ..Report::new(Verdict::Tested) };
        FiringChecker {
            judge: FiringJudge::new(self),
            seed: self.seed,
            report,
            proof: Proof::default(),
            unchecked: Vec::new(),
        }
    }
}

/// An [`Observer`] that checks each firing of a run, up to the first wrong one.
#[derive(Debug)]
pub struct FiringChecker {
    judge: FiringJudge,
    seed: u64,
    report: Report,
    /// What the proofs of the firings rest on.
    proof: Proof,
    /// The firings that could not be checked, each with its rule and the reason.
    unchecked: Vec<(usize, String, String)>,
}

impl FiringChecker {
    /// The verdict on the run: `proved` only if every firing was proved, and `tested` only if every
    /// one was checked.
    pub fn finish(mut self) -> Report {
        self.report = self.judge.account(self.report);
        let proved = self.report.tally.proved;
        if proved > 0 && self.report.fired == Some(proved) {
            self.proof.claim = format!("no difference in {}", counted(proved, "firing"));
            self.report.verdict = Verdict::Proved(self.proof.into());
        }
        if let Some((number, rule, reason)) = self.unchecked.first() {
            let count = counted(self.unchecked.len(), "firing");
            let gap = format!(
                "{count} could not be checked; the first is firing {number}, of {rule}: {reason}"
            );
            match self.report.verdict {
                Verdict::Tested => self.report.verdict = Verdict::Unsupported(gap),
                _ => self.report.note(gap),
            }
        }
        self.report
    }
}

impl Observer for FiringChecker {
    fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        let (AttemptResult::Replaced(result), None) = (attempt.result, self.report.witness())
        else {
            return Ok(());
        };
        let (spec, number) = (attempt.rule.spec(), self.report.fired.unwrap_or(0) + 1);
        self.report.fired = Some(number);
        if spec.meaning() == Meaning::NoEquivalence {
            self.unchecked.push((
                number,
                spec.name().into(),
                "it is marked as no equivalence".into(),
            ));
            return Ok(());
        }
        let report = self.judge.firing(graph, attempt.operators, result, self.seed, 300);
        if let Some(proof) = report.proof() {
            self.proof.absorb(proof.clone());
        }
        self.report.databases += report.databases;
        match report.verdict {
            Verdict::Refuted(_) => {
                (self.report.verdict, self.report.rule) = (report.verdict, Some(spec.name().into()))
            }
            Verdict::Unsupported(reason) => {
                self.unchecked.push((number, spec.name().into(), reason))
            }
            _ => report
                .notes
                .into_iter()
                .for_each(|note| self.report.note(format!("{}: {note}", spec.name()))),
        }
        Ok(())
    }
}
