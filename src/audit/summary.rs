//! What the firings of a log amount to, rule by rule.

use itertools::Itertools;

use super::loops::{Loop, Watch};
use super::{Firing, Judgement};
use crate::util::IndexMap;
use crate::validate::{Report, Verdict, Witness};

/// The most notes that are kept for a rule, and the most different loops.
const MAX_NOTES: usize = 8;
const MAX_LOOPS: usize = 100;

/// The verdicts and the loops so far. Its size depends only on the number of rules.
#[derive(Debug, Default)]
pub struct Summary {
    rules: IndexMap<String, RuleSummary>,
    watch: Watch,
    loops: Vec<Loop>,
}

/// What became of all the firings of one rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RuleSummary {
    /// The rule, as its engine describes it.
    pub rule: String,
    /// `refuted`, with the smallest witness, if any firing is. Else `unsupported` if one is
    /// suspect or none was checked. Else the weakest verdict.
    pub report: Report,
    /// The smallest difference that rests on a guess, unless the rule is refuted.
    pub suspicion: Option<Box<Witness>>,
    /// The line of the firing that decided the verdict.
    pub line: usize,
    /// How many firings were refuted.
    pub wrong: usize,
    /// How many got no verdict.
    pub unchecked: usize,
    /// The line of the first of those, and why.
    gap: Option<(usize, String)>,
}

/// The lesser of two verdicts on a rule's firings stands for the rule.
fn rank(verdict: &Verdict, suspicion: Option<&Witness>) -> (u8, usize) {
    let size = |witness: &Witness| {
        witness.plans.iter().chain([&witness.inserts]).map(String::len).sum::<usize>()
    };
    match (verdict, suspicion) {
        (Verdict::Refuted(witness), _) => (0, size(witness)),
        (_, Some(witness)) => (1, size(witness)),
        (Verdict::Tested, _) => (2, 0),
        (Verdict::Unsupported(_), _) => (4, 0),
        _ => (3, if let Verdict::Bounded(rows) = verdict { *rows } else { usize::MAX }),
    }
}

impl Summary {
    /// Adds the next firing.
    pub fn add(&mut self, firing: &Firing, Judgement { report, suspicion }: &Judgement) {
        self.watch_for_loop(firing);
        let own = self.rules.entry(firing.rule.clone()).or_insert_with(|| RuleSummary {
            rule: firing.rule.clone(),
            report: Report::new(report.verdict.clone()),
            suspicion: suspicion.clone(),
            line: firing.line,
            wrong: 0,
            unchecked: 0,
            gap: None,
        });
        if rank(&report.verdict, suspicion.as_deref())
            < rank(&own.report.verdict, own.suspicion.as_deref())
        {
            (own.report.verdict, own.suspicion) = (report.verdict.clone(), suspicion.clone());
            own.line = firing.line;
        }
        own.report.fired = Some(own.report.fired.unwrap_or(0) + 1);
        own.report.databases += report.databases;
        own.report.tally.count(&report.verdict);
        if let (Verdict::Proved(all), Some(proof), Some(2..)) =
            (&mut own.report.verdict, report.proof(), own.report.fired)
        {
            all.absorb(proof.clone());
        }
        own.wrong += usize::from(report.witness().is_some());
        if let Verdict::Unsupported(reason) = &report.verdict {
            own.unchecked += 1;
            own.gap.get_or_insert_with(|| (firing.line, reason.clone()));
        }
        let room = MAX_NOTES.saturating_sub(own.report.notes.len());
        report.notes.iter().take(room).for_each(|note| own.report.note(note));
    }

    /// Looks for a loop in the next firing, without a verdict on it. [`add`](Self::add) does both.
    pub fn watch_for_loop(&mut self, firing: &Firing) {
        if firing.lost.is_none()
            && let Some(found) = self.watch.add(firing)
            && self.loops.len() < MAX_LOOPS
            && self.loops.iter().all(|known| known.rules != found.rules)
        {
            self.loops.push(found);
        }
    }

    /// The rules that fired: the refuted ones, then the suspect ones, and so on, each by name.
    pub fn rules(&self) -> Vec<RuleSummary> {
        let mut rules = self.rules.values().cloned().collect_vec();
        for own in &mut rules {
            match &mut own.report.verdict {
                Verdict::Proved(_) if own.gap.is_some() => own.report.verdict = Verdict::Tested,
                Verdict::Proved(proof) => proof.claim = "no difference in any logged firing".into(),
                _ => {}
            }
            let is_unsupported = matches!(own.report.verdict, Verdict::Unsupported(_));
            if let (Some((line, reason)), false) = (&own.gap, is_unsupported) {
                let (count, fired) = (own.unchecked, own.report.fired.unwrap_or(0));
                let gap = format!("{count} of {fired} firings could not be checked");
                own.report.note(format!("{gap}; in the first, at line {line}, {reason}"));
            }
        }
        let order = |own: &RuleSummary| rank(&own.report.verdict, own.suspicion.as_deref()).0;
        rules.sort_by(|a, b| (order(a), &a.rule).cmp(&(order(b), &b.rule)));
        rules
    }

    /// The loops, once for each set of rules.
    pub fn loops(&self) -> &[Loop] {
        &self.loops
    }
}
