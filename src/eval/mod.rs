//! Evaluating scalars and plans.
//!
//! Only [`constant`] is public. Plans are evaluated through [`validate`](crate::validate).
//!
//! | files | job |
//! |---|---|
//! | `datum` | run-time values, and the ways in which evaluation fails |
//! | `calendar`, `cast`, `compare` | points in time; converting and comparing values |
//! | `call`; `number`, `text`, `datetime`, `collection` | what a function is given; each family of them |
//! | `function`, `scalar` | finding a call's function; walking an expression |
//! | `engine` | an engine's own calls and collations |
//! | `constant` | folding, as Calcite's executor does it |
//! | `lower` | restating a plan in the few operators that are evaluated |
//! | `database`, `choices` | what decides a plan's result: the data, and the choices SQL leaves open |
//! | `run`, `join`, `aggregate`, `window`, `row` | the reference evaluator, written to be trusted |
//! | `coverage` | what a run reached, for a search to steer by |

mod aggregate;
mod calendar;
mod call;
mod cast;
mod choices;
mod collection;
mod compare;
mod constant;
mod coverage;
mod database;
mod datetime;
mod datum;
mod engine;
mod function;
mod join;
mod lower;
mod number;
mod row;
mod run;
mod scalar;
mod text;
mod window;

pub(crate) use aggregate::grouping;
pub(crate) use calendar::{DAY, first_unit, from_millis, from_nanos, last_unit, millis, nanos};
pub(crate) use cast::{cast, integer_range};
pub(crate) use choices::Choices;
pub use constant::constant;
pub(crate) use coverage::Coverage;
pub(crate) use database::{Database, Input, Tuple};
pub(crate) use datum::{Datum, Failure, Outcome};
pub(crate) use function::{apply, is_strict};
pub(crate) use lower::lower;
pub(crate) use row::chosen_results;
pub(crate) use run::{Run, Runs};
pub(crate) use window::{overs, tells_peers_apart};
