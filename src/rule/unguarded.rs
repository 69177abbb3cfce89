//! A rule with one of its guards left out, to find out whether that is needed.

use std::sync::Arc;

use super::{Call, Rule, RuleSpec, SharedRule};
use crate::plan::Graph;

struct Unguarded {
    rule: SharedRule,
    guard: String,
}

/// What `rule` would do, where the [requirement](Call::require) or the `if` or `unless` with this
/// text stops it, if it did not. The result declines everywhere else.
///
/// A Rust rule may rely on its guard so much that it panics without it.
pub fn without_guard(rule: SharedRule, guard: &str) -> SharedRule {
    Arc::new(Unguarded { rule, guard: guard.to_owned() })
}

impl Rule for Unguarded {
    fn spec(&self) -> &RuleSpec {
        self.rule.spec()
    }

    fn apply(&self, graph: &mut Graph, call: &mut Call) {
        call.waiver = Some((self.guard.clone(), false));
        if self.rule.matches(graph, call) {
            self.rule.apply(graph, call);
        }
        if !call.waiver.take().is_some_and(|(_, is_used)| is_used) {
            call.results.clear();
        }
    }
}
