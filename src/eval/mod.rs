//! Evaluating scalars and plans.
//!
//! | files | job |
//! |---|---|
//! | `datum` | run-time values, and the ways in which evaluation fails |
//! | `scalar`, `function` | walking an expression; the functions that it calls |
//! | `cast`, `number`, `text`, `datetime`, `collection` | the functions of each family of types |
//! | `constant` | folding, as Calcite's executor does it |

mod cast;
mod collection;
mod constant;
mod datetime;
mod datum;
mod function;
mod number;
mod scalar;
mod text;

pub use constant::constant;
pub(crate) use datum::{Datum, Failure, Outcome};
