//! Rules: an operand tree, and a function from a match to results.
//!
//! Most rules are a [`RuleSpec`] and a function:
//!
//! ```
//! use hepegg::plan::{Filter, Kind};
//! use hepegg::rule::{Operand, RuleSpec};
//!
//! let rule = RuleSpec::new("FILTER_TRUE_REMOVE", Operand::kind(Kind::Filter)).with(|graph, call| {
//!     let filter: Filter = graph.get(call[0])?;
//!     call.require(graph.as_bool(filter.condition) == Some(true), "the condition is TRUE")?;
//!     Some(graph.input(call[0]))
//! });
//! assert_eq!(rule.spec().name(), "FILTER_TRUE_REMOVE");
//! ```
//!
//! Implement [`Rule`] yourself to offer several results.

mod call;
mod correction;
pub(crate) mod fault;
mod operand;
mod sketch;
mod spec;
pub(crate) mod text;
pub(crate) mod toolkit;
mod unguarded;
mod untyped;
mod variant;

use std::fmt;
use std::sync::Arc;

pub use call::Call;
pub use correction::Correction;
pub use operand::Operand;
pub(crate) use sketch::{Place, Sketch};
pub use spec::{Meaning, Role, RuleSpec};
pub use text::{Argument, GenericMatches, HelperFunction, Helpers};
pub use unguarded::without_guard;
pub(crate) use untyped::has_untyped_value;
pub(crate) use variant::{Configuration, Variant};

use crate::plan::Graph;

/// A rewrite of plans.
///
/// What it gives may depend on the matched operators and on anything beneath them, but on nothing
/// above, and on no state of its own: planners skip a match until something beneath it changes.
pub trait Rule: Send + Sync {
    /// Its name, operands and other fixed facts.
    fn spec(&self) -> &RuleSpec;

    /// A condition beyond the operands, as Calcite's `matches`. It differs from declining in
    /// [`Rule::apply`] only in that the fired-rules cache does not record a refusal here.
    fn matches(&self, _graph: &mut Graph, _call: &mut Call) -> bool {
        true
    }

    /// Builds replacements for `call[0]` and [offers](Call::offer) them. Under Hep the cheapest wins.
    fn apply(&self, graph: &mut Graph, call: &mut Call);

    /// A stock rule's declaration in the rule language, after the definitions that it calls.
    fn text(&self) -> Option<String> {
        None
    }

    /// For a rule in the rule language, what a proof of it has to cover, or what stands in the way.
    fn generic_matches(&self) -> Option<Result<GenericMatches, String>> {
        None
    }
}

/// A rule that programs can share.
pub type SharedRule = Arc<dyn Rule>;

impl fmt::Debug for dyn Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.spec().name())
    }
}
