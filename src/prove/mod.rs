//! Proving that a rewritten plan gives only what the original allows, on every database.
//!
//! Each plan becomes a term that says how often a row occurs in its result. If the two terms have
//! one normal form, that is the proof; otherwise a solver is asked whether they can differ.
//! Nothing here uses a rule, the simplifier or the metadata, which are what proofs judge.
//! `notes/proofs.md` has the method. Proofs are made through [`validate`](crate::validate).
//!
//! | folder or file | job |
//! |---|---|
//! | `algebra` | terms and their normal forms |
//! | `translate` | plans as terms |
//! | `solve` | lemmas, and obligations for the solver |
//! | `pair` | what has to be shown of two plans |
//! | `proof` | what a proof rests on |

mod algebra;
mod pair;
mod proof;
mod solve;
mod translate;

pub(crate) use pair::Claim;
pub use proof::Proof;
