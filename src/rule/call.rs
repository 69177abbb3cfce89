//! One match of a rule, and what the rule makes of it.

use std::ops::Index;

use smallvec::SmallVec;

use super::Configuration;
use crate::Error;
use crate::plan::Rel;

pub(crate) type DeclaredSettings = std::sync::Arc<[(Box<str>, bool)]>;

/// The operators that a rule's operands matched. `call[0]` is the topmost, and the others follow
/// in pre-order. Their inputs are opaque.
#[derive(Debug, Default)]
pub struct Call {
    pub(crate) bound: SmallVec<[Rel; 4]>,
    pub(crate) parents: Vec<Rel>,
    pub(crate) results: SmallVec<[Rel; 2]>,
    /// The first requirement that did not hold.
    pub(crate) unmet: Option<&'static str>,
    /// The text of the guard that failed, in a rule that is written as text.
    pub(crate) failed_guard: Option<std::sync::Arc<str>>,
    pub(crate) error: Option<Error>,
    /// A guard that is to pass in any case, and whether it has needed that.
    pub(crate) waiver: Option<(String, bool)>,
    /// The fault of Calcite's that the unmet requirement prevents.
    pub(crate) fault: Option<&'static str>,
    pub(crate) configuration: Option<std::sync::Arc<Configuration>>,
    /// The settings that a stock rule's declaration hands to its Rust function.
    pub(crate) declared_settings: Option<DeclaredSettings>,
}

impl Call {
    /// All the matched operators.
    pub fn operators(&self) -> &[Rel] {
        &self.bound
    }

    /// For a common sub-expression rule, the operators that use the match, once for each use.
    pub fn parents(&self) -> &[Rel] {
        &self.parents
    }

    /// Offers a replacement for `call[0]`. It must have the same column types.
    pub fn offer(&mut self, result: Rel) {
        self.results.push(result);
    }

    /// A guard: `call.require(holds, "what must be so")?` declines unless it holds, and tells an
    /// observer why.
    pub fn require(&mut self, holds: bool, requirement: &'static str) -> Option<()> {
        if holds || self.waives(requirement) {
            return Some(());
        }
        self.unmet.get_or_insert(requirement);
        None
    }

    /// Whether the guard with this text, which has failed, is to pass all the same.
    pub(super) fn waives(&mut self, guard: &str) -> bool {
        let waiver = self.waiver.as_mut().filter(|(waived, _)| waived == guard);
        waiver.map(|(_, is_used)| *is_used = true).is_some()
    }

    /// The guard that stopped the rule, if one did.
    pub fn unmet(&self) -> Option<&str> {
        self.failed_guard.as_deref().or(self.unmet)
    }

    /// A switch in the rule's Config: what its variant or declaration sets, or else `usual`.
    #[inline]
    pub(crate) fn setting(&self, name: &str, usual: bool) -> bool {
        let set =
            self.configuration.as_ref().and_then(|it| it.switches.iter().rfind(|it| it.0 == name));
        let declared = || self.declared_settings.as_ref()?.iter().find(|it| *it.0 == *name);
        set.map(|it| it.1).or_else(|| declared().map(|it| it.1)).unwrap_or(usual)
    }

    /// Whether `func` is among the functions that the rule's variant names, if it names any.
    pub(crate) fn takes_function(&self, func: crate::plan::AggFunc) -> bool {
        let named = self.configuration.as_ref().and_then(|it| it.functions.as_ref());
        named.is_none_or(|functions| functions.contains(&func.kind()))
    }

    /// As [`Self::require`], for a guard that Calcite lacks, and for want of which it has `fault`.
    pub(crate) fn insist(
        &mut self,
        holds: bool,
        requirement: &'static str,
        fault: &'static str,
    ) -> Option<()> {
        let passed = self.require(holds, requirement);
        self.fault = self.fault.or(passed.is_none().then_some(fault));
        passed
    }

    /// Ends the whole run with an error.
    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }
}

impl Index<usize> for Call {
    type Output = Rel;

    fn index(&self, operand: usize) -> &Rel {
        &self.bound[operand]
    }
}
