//! The rule language, which `notes/rules.md` describes.
//!
//! A rule is checked when it is read, which turns variables into slots and names into functions.
//!
//! | file | job |
//! |---|---|
//! | `lexer` | tokens and s-expressions, shared with programs |
//! | `datum`, `helpers`, `vocabulary` | typed values, the registry of helpers, the built-in ones |
//! | `shape`, `attribute` | what operators, aggregate calls and windows look like in a rule |
//! | `scope`, `pattern`, `template`, `forms`, `body` | checking a rule and the definitions it calls |
//! | `matcher`, `evaluation`, `shortcut` | running it |
//! | `rewrite` | a whole rule |
//! | `generic` | plans that stand for all of a rule's matches, for a proof |

mod attribute;
mod body;
mod datum;
mod evaluation;
mod forms;
mod generic;
mod helpers;
pub(crate) mod lexer;
mod matcher;
mod pattern;
mod rewrite;
mod scope;
mod shape;
mod shortcut;
mod template;
mod vocabulary;

pub(crate) use body::{Algorithm, Definition, Library, OperatorTest};
pub use datum::Argument;
pub(crate) use generic::Case;
pub use generic::GenericMatches;
pub use helpers::{HelperFunction, Helpers};
pub(crate) use rewrite::{read_rewrite, read_stock};
pub(crate) use scope::Context;
