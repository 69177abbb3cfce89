//! Putting each firing together from its messages, which those of other threads may separate.

use std::collections::VecDeque;

use super::message::{self, Message};
use super::plan::{Next, PlanLines};
use crate::audit::Firing;
use crate::util::HashMap;

/// How many of the latest calls are remembered. Most never produce anything.
const MAX_CALLS: usize = 1024;
const MAX_THREADS: usize = 4096;

const NO_PLANS: &str = "the log lacks its plans";
const CUT_OFF: &str = "the log is cut off within it";

#[derive(Debug, Default)]
pub(super) struct Calls {
    /// The number of the line being read.
    pub line: usize,
    pub ready: VecDeque<Firing>,
    calls: VecDeque<Call>,
    /// The plan being read, which is for the last of `calls`.
    open: Option<PlanLines>,
    /// The current run of each thread, by the line of its first firing.
    runs: HashMap<u64, u64>,
    has_blank_lines: bool,
    has_fired: bool,
}

#[derive(Debug, Default)]
struct Call {
    id: u64,
    thread: u64,
    rule: String,
    /// The topmost operand, if the message that names it was seen.
    matched: Option<u64>,
    /// The id and the plan of each operand so far.
    inputs: Vec<(u64, String)>,
    /// The id of the result, and the line that told of it.
    produced: Option<(u64, usize)>,
    damage: Option<&'static str>,
}

impl Calls {
    pub fn is_in_plan(&self) -> bool {
        self.open.is_some()
    }

    pub fn read(&mut self, line: &str) {
        if let Some((message, thread)) = message::read(line) {
            self.close(!self.has_blank_lines);
            self.take(message, thread);
        } else if let Some(plan) = &mut self.open {
            match plan.offer(line) {
                Next::More => {}
                Next::Other => self.close(!self.has_blank_lines),
                Next::Blank => {
                    self.has_blank_lines = true;
                    self.close(true);
                }
            }
        }
    }

    pub fn finish(&mut self) {
        self.close(false);
        while !self.calls.is_empty() {
            self.forget_oldest();
        }
    }

    fn take(&mut self, message: Message, thread: u64) {
        match message {
            Message::EndOfRun => _ = self.runs.remove(&thread),
            Message::Apply { call: id, rule, rel } => {
                let rule = rule.into();
                self.remember(Call { id, thread, rule, matched: Some(rel), ..Call::default() });
            }
            Message::Input { call, rel } => {
                let fits = |call: &Call| {
                    let is_next = call.matched.is_none_or(|it| it == rel);
                    call.produced.is_none() && (is_next || !call.inputs.is_empty())
                };
                self.resume(call, thread, fits).inputs.push((rel, String::new()));
                self.open = Some(PlanLines::default());
            }
            Message::Produced { call, rule, rel } => {
                let line = self.line;
                let fits = |call: &Call| call.rule.is_empty() || call.rule == rule;
                let call = self.resume(call, thread, fits);
                (call.rule, call.produced) = (rule.into(), Some((rel, line)));
                if call.inputs.is_empty() {
                    self.emit(String::new());
                }
            }
            Message::Result { call, rel } => {
                let fits = |call: &Call| call.produced.is_some_and(|it| it.0 == rel);
                if self.resume(call, thread, fits).produced.is_some() {
                    self.open = Some(PlanLines::default());
                }
            }
        }
    }

    /// Makes a call the last one. Calcite's threads can draw the same id, so more must fit.
    fn resume(&mut self, id: u64, thread: u64, fits: impl Fn(&Call) -> bool) -> &mut Call {
        let is_it = |call: &Call| call.id == id && fits(call);
        let own = self.calls.iter().rposition(|call| call.thread == thread && is_it(call));
        let found = own.or_else(|| self.calls.iter().rposition(is_it));
        let call = found.and_then(|position| self.calls.remove(position)).unwrap_or_else(|| {
            let damage = (!self.has_fired).then_some("the log may start within the firing");
            Call { id, thread, damage, ..Call::default() }
        });
        self.remember(call);
        self.calls.back_mut().expect("it was just added")
    }

    fn remember(&mut self, call: Call) {
        if self.calls.len() == MAX_CALLS {
            self.forget_oldest();
        }
        self.calls.push_back(call);
    }

    fn forget_oldest(&mut self) {
        let has_fired = |call: &Call| !call.inputs.is_empty() && !call.rule.is_empty();
        if let Some(Call { rule, produced, .. }) = self.calls.pop_front().filter(has_fired) {
            let line = produced.map_or(self.line, |it| it.1);
            self.ready.push_back(Firing {
                rule,
                line,
                lost: Some(CUT_OFF.into()),
                ..Firing::default()
            });
        }
    }

    fn close(&mut self, is_whole: bool) {
        let (Some(plan), Some(call)) = (self.open.take(), self.calls.back_mut()) else { return };
        // Any other plan that has lost lines cannot be read.
        let may_lack_inputs =
            || ["Union", "Intersect", "Minus", "Multi"].iter().any(|it| plan.text.contains(it));
        if plan.is_too_long || !is_whole && may_lack_inputs() {
            call.damage = Some("one of its plans may be cut off");
        }
        match (call.produced, call.inputs.last_mut()) {
            (None, Some(input)) => input.1 = plan.text,
            _ if plan.text.is_empty() && !is_whole && self.has_fired => {}
            _ => self.emit(plan.text),
        }
    }

    /// Ends the last call's firing. Under VolcanoPlanner, the call may have more.
    fn emit(&mut self, after: String) {
        let Some(call) = self.calls.back_mut() else { return };
        let Some((produced, line)) = call.produced.take() else { return };
        let mut inputs = std::mem::take(&mut call.inputs).into_iter();
        let (matched, before) = inputs.next().unwrap_or_default();
        if self.runs.len() > MAX_THREADS {
            self.runs.clear();
        }
        let mut firing = Firing {
            line,
            lost: (before.is_empty() || after.is_empty()).then(|| NO_PLANS.into()),
            damage: call.damage.take(),
            run: *self.runs.entry(call.thread).or_insert(line as u64),
            ids: Some([matched, produced]),
            ..Firing::new(&call.rule, before, after)
        };
        if firing.is_volcanos() {
            firing.operands = inputs.map(|input| input.1).collect();
        }
        self.has_fired = true;
        self.ready.push_back(firing);
    }
}
