//! The rule language, which `notes/rules.md` describes.
//!
//! | file | job |
//! |---|---|
//! | `lexer` | tokens and s-expressions, shared with programs |
//! | `datum`, `helpers`, `prelude` | typed values, the registry of helpers, the built-in ones |
//! | `shape` | what each operator looks like in a pattern |
//! | `scope`, `pattern`, `template` | checking the two sides of a rule, and running them |
//! | `rewrite` | a whole rule |
//! | `generic` | plans that stand for all of a rule's matches, for a proof |

mod datum;
mod generic;
mod helpers;
pub(crate) mod lexer;
mod pattern;
mod prelude;
mod rewrite;
mod scope;
mod shape;
mod template;

pub use datum::Argument;
pub(crate) use generic::Case;
pub use generic::GenericMatches;
pub use helpers::{HelperFunction, Helpers};
pub(crate) use rewrite::{read_rewrite, read_rewrites};
