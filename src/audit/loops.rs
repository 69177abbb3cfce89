//! Finding loops among firings, which show only parts of a plan.
//!
//! A firing *feeds on* the one that made its topmost operator. A run that ends has chains of such
//! firings no longer than its plan allows; a loop is an endless one.

use std::collections::VecDeque;

use itertools::Itertools;

use super::Firing;
use crate::util::{IndexMap, hash_of};

const MAX_RUNS: usize = 256;
/// How many of a run's latest firings are kept.
const WINDOW: usize = 256;
/// How many operators of a result are kept.
const MAX_OPERATORS: usize = 256;
/// How often a firing must have come before in its own chain: just so, or on a smaller plan.
const REPETITIONS: usize = 3;
const GROWTHS: usize = 16;
/// A chain may be so long, and so much longer for each operator and argument that it began with.
const PATIENCE: (usize, usize) = (32, 2);

/// Rules that keep rewriting each other's results.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loop {
    /// Their names, in order of name.
    pub rules: Vec<String>,
    /// Whether the very same firing came round again, as against the plan growing.
    pub is_certain: bool,
    /// The line of the log at which it was noticed.
    pub line: usize,
    /// What was matched there.
    pub plan: String,
}

#[derive(Debug, Default)]
pub(super) struct Watch {
    runs: IndexMap<u64, Run>,
}

#[derive(Debug, Default)]
struct Run {
    links: VecDeque<Link>,
    /// How many links have left the window.
    dropped: usize,
}

#[derive(Debug)]
struct Link {
    rule: String,
    /// Hashes of the whole firing, of its topmost operator, and of its result's operators.
    whole: u64,
    top: u64,
    made: Vec<u64>,
    size: usize,
    ids: Option<[u64; 2]>,
    is_no_op: bool,
    /// The number in the run of the firing that it feeds on.
    parent: Option<usize>,
    /// How much longer the chain may get; `None` once it has been reported.
    patience: Option<usize>,
}

impl Watch {
    pub fn add(&mut self, firing: &Firing) -> Option<Loop> {
        let mut run = self.runs.shift_remove(&firing.run).unwrap_or_default();
        let found = run.add(firing);
        if self.runs.len() == MAX_RUNS {
            self.runs.shift_remove_index(0);
        }
        self.runs.insert(firing.run, run);
        let (rules, is_certain) = found?;
        Some(Loop { rules, is_certain, line: firing.line, plan: firing.before.clone() })
    }
}

impl Run {
    fn add(&mut self, firing: &Firing) -> Option<(Vec<String>, bool)> {
        let parts = firing.before.matches([',', '\n']).count();
        let mut link = Link {
            rule: firing.rule.clone(),
            whole: hash_of((&firing.rule, &firing.before, &firing.after)),
            top: operators(&firing.before).first().copied().unwrap_or_default(),
            made: operators(&firing.after),
            size: firing.before.len(),
            ids: firing.ids,
            is_no_op: firing.before == firing.after,
            parent: None,
            patience: Some(PATIENCE.0 + PATIENCE.1 * parts),
        };
        if let Some(parent) = self.maker_of(&link, firing.is_volcanos()) {
            link.parent = Some(self.dropped + parent);
            link.patience = self.links[parent].patience.map(|left| left.saturating_sub(1));
        }
        let found = link.patience.and_then(|_| self.loop_at(&link));
        link.patience = link.patience.filter(|_| found.is_none());
        if self.links.len() == WINDOW {
            self.links.pop_front();
            self.dropped += 1;
        }
        self.links.push_back(link);
        found
    }

    fn maker_of(&self, link: &Link, is_volcanos: bool) -> Option<usize> {
        let matched = |link: &Link| link.ids.map(|ids| ids[0]);
        let is_same_match = |other: &Link| link.ids.is_some() && matched(other) == matched(link);
        // Hep's sharing table brings back an operator that was replaced, under its old id.
        let replaced = self.links.iter().rposition(|other| is_same_match(other) && !other.is_no_op);
        let replaced = replaced.filter(|_| !is_volcanos);
        let is_maker = |other: &Link| {
            let is_new = |(own, made): ([u64; 2], [u64; 2])| {
                own[0].saturating_add(other.made.len() as u64) >= made[1]
            };
            other.made.contains(&link.top)
                && !is_same_match(other)
                && (replaced.is_some() || link.ids.zip(other.ids).is_none_or(is_new))
        };
        self.links.iter().rposition(is_maker).max(replaced)
    }

    /// The rules of the loop that `link` completes, and whether it is certain.
    fn loop_at(&self, link: &Link) -> Option<(Vec<String>, bool)> {
        let parent = |link: &Link| self.links.get(link.parent?.checked_sub(self.dropped)?);
        let chain = std::iter::successors(parent(link), |&link| parent(link)).collect_vec();
        let repeats = chain.iter().positions(|other| other.whole == link.whole).collect_vec();
        let is_smaller =
            |it: &&Link| (&it.rule, it.top) == (&link.rule, link.top) && it.size < link.size;
        let growths = chain.iter().positions(is_smaller).collect_vec();
        let is_certain = repeats.len() >= REPETITIONS;
        let turn = match () {
            () if is_certain => repeats[0] + 1,
            () if growths.len() >= GROWTHS => growths[GROWTHS / 2] + 1,
            () if link.patience == Some(0) => chain.len().min(PATIENCE.0),
            () => return None,
        };
        let rules = chain[..turn].iter().map(|link| &link.rule).chain([&link.rule]);
        Some((rules.sorted().dedup().cloned().collect(), is_certain))
    }
}

/// A hash of each operator of a plan, without its place, from the root on.
fn operators(plan: &str) -> Vec<u64> {
    if plan.starts_with('{') {
        let plan: serde_json::Value = plan.parse().unwrap_or_default();
        let rels = plan["rels"].as_array().into_iter().flatten().filter_map(|rel| rel.as_object());
        let hash = |rel: &serde_json::Map<_, _>| {
            let own = rel.iter().filter(|(key, _)| !matches!(key.as_str(), "id" | "inputs"));
            hash_of(own.collect_vec())
        };
        return rels.rev().take(MAX_OPERATORS).map(hash).collect();
    }
    let hash = |line: &str| {
        let (class, attributes) = line.trim().split_once('(').unwrap_or((line.trim(), ""));
        let own = attributes.strip_prefix("subset=[").and_then(|rest| rest.split_once("], "));
        hash_of((class, own.map_or(attributes, |(_, own)| own)))
    };
    plan.lines().take(MAX_OPERATORS).map(hash).collect()
}
