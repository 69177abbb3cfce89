//! Telling a program that loops from one that is merely long.
//!
//! A run that ends uses up the plan that it was given, so it keeps coming to operators that have
//! long lain untouched. A loop feeds on its own results. Little is examined until a few dozen
//! firings have passed, and after that mostly when their number has doubled.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use itertools::Itertools;

use super::Firing;
use super::dag::Dag;
use super::growth::{Change, Derivations, Swelling, largest};
use super::vertex::Time;
use crate::plan::size;
use crate::plan::{Graph, Rel};
use crate::rule::SharedRule;
use crate::{Error, ErrorKind};

const FIRST_CHECKPOINT: usize = 32;
/// The firings, beyond one for each operator, after which feeding on itself is suspect: if the plan
/// grows, and if it does not.
const PATIENCE_WITH_GROWTH: usize = 256;
const PATIENCE: usize = 1 << 16;
/// A plan that has grown by this many operators, and by this factor, is suspect without more
/// patience.
const MOST_GROWTH: (usize, usize) = (100_000, 100);
/// How many operators may be fingerprinted at first, and for each firing.
const CREDIT: (usize, usize) = (4_096, 2);
/// The last firings before a checkpoint whose matches are weighed.
const WEIGHED: usize = 24;

/// Why a run was taken never to end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// What was seen.
    pub symptom: Symptom,
    /// The rules that kept firing, in order of name.
    pub rules: Vec<SharedRule>,
    /// How many firings there were before the instruction that loops began.
    pub firings_before: usize,
}

/// The sign of a [`Loop`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symptom {
    /// The planner came back to the same plan and place, twice over. The loop is certain.
    Repetition,
    /// The rules rewrite only their own results, and the plan grows. The loop is suspected.
    Growth,
    /// The rules have long rewritten only their own results. The loop is suspected.
    Churn,
}

impl Loop {
    /// Whether the run would never end, as against seeming so.
    pub fn is_certain(&self) -> bool {
        self.symptom == Symptom::Repetition
    }

    /// The error with which a run ends.
    pub fn to_error(&self) -> Error {
        let rules = self.rules.iter().map(|rule| rule.spec().name()).format(", ");
        let message = match self.symptom {
            Symptom::Repetition => format!("certain loop: the plan repeats under {rules}"),
            Symptom::Growth => format!("suspected loop: the plan keeps growing under {rules}"),
            Symptom::Churn => format!("suspected loop: the plan does not settle under {rules}"),
        };
        let remedy = match self.rules.len() {
            1 => "put a `limit` before the instruction",
            _ => "run the rules in separate instructions, or put a `limit` before this one",
        };
        let doubt = if self.is_certain() { "" } else { "; if it is just long, set a budget" };
        Error::new(ErrorKind::Endless, message).with_help(format!("{remedy}{doubt}"))
    }
}

/// A run between two firings.
pub(super) struct Moment<'a> {
    pub graph: &'a Graph,
    pub root: Rel,
    /// `None` if a stage has just given the plan, so that it has no vertices.
    pub dag: Option<&'a Dag>,
    /// The operator from which the walk goes on, if it does.
    pub focus: Option<Rel>,
    pub firings: &'a [Firing],
    /// For each firing, how long the oldest of its operators had lain untouched.
    pub ages: &'a [Time],
    pub change: &'a Change,
}

impl Moment<'_> {
    fn size(&self) -> usize {
        self.dag.map_or_else(|| self.graph.operators([self.root]).len(), |dag| dag.live)
    }

    /// A hash of the operators, their sharing, and the order of their links.
    fn fingerprint(&self) -> u64 {
        let operators = self.graph.operators([self.root]);
        let number = |rel: Rel| operators.get_index_of(&rel.stripped()).map_or(0, |n| n as u32 + 1);
        let mut words = Vec::with_capacity(8 * operators.len());
        words.push(self.focus.map_or(0, number));
        for &rel in &operators {
            words.extend(self.graph.digest(rel));
            words.extend(self.graph.inputs(rel).iter().map(|&input| number(input)));
            if let Some(dag) = self.dag {
                let children = dag.vertex_of(rel).into_iter().flat_map(|v| dag.children(v));
                words.extend(children.map(|child| number(dag[child].rel)));
            }
        }
        BuildHasherDefault::<DefaultHasher>::default().hash_one(words)
    }
}

/// Watches one instruction without a limit, or one `repeat` without a count.
pub(super) struct Watch {
    /// How many firings, operators and e-nodes there were when it began.
    first: usize,
    operators: usize,
    nodes: usize,
    last: Option<Checkpoint>,
    /// The firing at which the last checkpoint's plan must recur, having done so once.
    recurrence: Option<usize>,
    fingerprinted: usize,
    /// Whether it is asked after each round of a `repeat`, rather than after each firing.
    is_by_rounds: bool,
    derivations: Derivations,
    swelling: Swelling,
    /// The most operators, and the greatest bulk of a new one, since the last checkpoint.
    peaks: [usize; 2],
}

#[derive(Clone, Copy)]
struct Checkpoint {
    at: usize,
    size: usize,
    /// `None` if the plan is too large for so few firings to pay for it.
    fingerprint: Option<u64>,
    /// The greatest age since the checkpoint before.
    oldest: Time,
    peaks: [usize; 2],
    longest_derivation: usize,
    is_suspect: bool,
}

impl Watch {
    pub fn new(now: &Moment<'_>) -> Self {
        let (first, operators) = (now.firings.len(), now.size());
        let nodes = now.graph.egraph().nodes().len();
        Self {
            first,
            operators,
            nodes,
            last: None,
            recurrence: None,
            fingerprinted: 0,
            is_by_rounds: false,
            derivations: Derivations::new(now.dag),
            swelling: Swelling::default(),
            peaks: [0; 2],
        }
    }

    pub fn by_rounds(self) -> Self {
        Self { is_by_rounds: true, ..self }
    }

    pub fn check(&mut self, now: &Moment<'_>) -> Option<Loop> {
        let (at, size) = (now.firings.len(), now.size());
        if let Some(since) = self.note_growth(now, size) {
            return Some(self.blame(now, Symptom::Growth, since));
        }
        if let Some(found) = self.repetition(now, size) {
            return Some(found);
        }
        let due = self.last.map_or(FIRST_CHECKPOINT, |last| 2 * (last.at - self.first));
        let is_due = at - self.first >= due && self.recurrence.is_none();
        is_due.then(|| self.checkpoint(now, size))?
    }

    /// If the plan grows too fast to wait for checkpoints, the firing from which that shows.
    fn note_growth(&mut self, now: &Moment<'_>, size: usize) -> Option<usize> {
        let at = now.firings.len();
        let round;
        let change = match now.dag.filter(|_| !self.is_by_rounds) {
            Some(dag) => {
                self.derivations.note(dag, now.change, at);
                now.change
            }
            None => {
                self.derivations.longest += 1;
                let largest = largest(now.graph, now.graph.operators([now.root]).into_iter());
                round = Change { largest, ..Change::default() };
                &round
            }
        };
        self.peaks = [self.peaks[0].max(size), self.peaks[1].max(change.largest.0)];
        let Derivations { longest, last_original, .. } = self.derivations;
        let feeds_on_itself =
            self.is_derived_far(longest) || last_original <= self.first + (at - self.first) / 8;
        if feeds_on_itself && size > MOST_GROWTH.0 + MOST_GROWTH.1 * self.operators.max(self.nodes)
        {
            return Some(self.first.midpoint(at));
        }
        self.swelling.note(now.graph, change, now.ages)
    }

    /// Whether a chain of firings is longer than passing every operator would make it.
    fn is_derived_far(&self, length: usize) -> bool {
        length > FIRST_CHECKPOINT + 4 * self.operators
    }

    fn blame(&self, now: &Moment<'_>, symptom: Symptom, since: usize) -> Loop {
        let rules = now.firings[since..].iter().map(|firing| &firing.rule);
        let rules = rules.unique_by(|rule| rule.spec().name());
        let rules = rules.sorted_by_key(|rule| rule.spec().name()).cloned().collect();
        Loop { symptom, rules, firings_before: self.first }
    }

    /// Brent's method: each plan is compared with that of the last checkpoint.
    fn repetition(&mut self, now: &Moment<'_>, size: usize) -> Option<Loop> {
        let (last, at) = (self.last?, now.firings.len());
        let fingerprint = last.fingerprint?;
        if let Some(expected) = self.recurrence {
            self.recurrence = self.recurrence.filter(|_| at < expected);
            let recurs = at == expected && now.fingerprint() == fingerprint;
            return recurs.then(|| self.blame(now, Symptom::Repetition, last.at));
        }
        let rule = |count: usize| now.firings[count - 1].rule.spec().name();
        let affordable = self.fingerprinted + size <= CREDIT.0 + CREDIT.1 * (at - self.first);
        if size == last.size && affordable && rule(at) == rule(last.at) {
            self.fingerprinted += size;
            self.recurrence = (now.fingerprint() == fingerprint).then_some(2 * at - last.at);
        }
        None
    }

    fn checkpoint(&mut self, now: &Moment<'_>, size: usize) -> Option<Loop> {
        let (at, since) = (now.firings.len(), self.last.map_or(self.first, |last| last.at));
        let count = at - self.first;
        let oldest = now.ages[since..].iter().copied().max().unwrap_or(0);
        let (peaks, longest) = (std::mem::take(&mut self.peaks), self.derivations.longest);
        // While the matches get smaller, a rule is working through a long expression.
        let weight = |at: usize| {
            let recent = now.firings[..at].iter().rev().take(WEIGHED);
            recent.map(|firing| size::own_weight(now.graph, firing.old).parts).max()
        };
        let is_suspect = self.last.is_some_and(|last| {
            let deepens =
                self.is_derived_far(longest) || 4 * longest >= 5 * last.longest_derivation;
            let keeps_up = peaks[0] >= last.peaks[0] && oldest >= last.oldest;
            deepens && keeps_up && oldest as usize <= count / 8 && weight(at) >= weight(last.at)
        });
        let fingerprint = (size <= CREDIT.1 * count).then(|| now.fingerprint());
        let next = Checkpoint {
            at,
            size,
            fingerprint,
            oldest,
            peaks,
            longest_derivation: longest,
            is_suspect,
        };
        let last = self.last.replace(next).filter(|last| last.is_suspect && is_suspect)?;
        let grows = peaks[0] > last.peaks[0] || peaks[1] > last.peaks[1];
        let (symptom, patience) = match grows || weight(at) > weight(last.at) {
            true => (Symptom::Growth, PATIENCE_WITH_GROWTH),
            false => (Symptom::Churn, PATIENCE),
        };
        (count >= patience + self.operators).then(|| self.blame(now, symptom, since))
    }
}
