//! The prover's own language, in which every constructor gives a normal form.
//!
//! A term is a two-valued formula, a value that may be NULL, or a row of a table. Each rewrite
//! here is an identity on every database that meets the constraints. None knows of plans.
//!
//! | files | job |
//! |---|---|
//! | `term`, `symbol`, `schema` | storing terms; uninterpreted functions; tables and constraints |
//! | `logic`, `value` | formulas and values |
//! | `replace` | substitution, and opening and closing binders |
//! | `body`, `binder` | sums, quantifiers and extremes |
//! | `print` | terms as text |

mod binder;
mod body;
mod logic;
mod print;
mod replace;
mod schema;
mod symbol;
mod term;
mod value;

pub(super) use body::Body;
pub(super) use schema::{Constraint, Schema, TableId};
pub(super) use symbol::{Domain, Nulls, Symbol};
pub(super) use term::{Binder, Extreme, Head, Sort, Term, Terms};
