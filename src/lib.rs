//! Apache Calcite's HepPlanner, modelled exactly on an e-graph.
//!
//! Read a [`Plan`], run a [`Program`](program::Program) on it with a
//! [`HepPlanner`](hep::HepPlanner), and print what Calcite would:
//!
//! ```
//! use hepegg::format::{Reader, read_schema};
//! use hepegg::{hep::HepPlanner, program::Program};
//!
//! let schema = read_schema("CREATE TABLE t (a INTEGER NOT NULL)")?;
//! let plan = Reader::new().catalog(schema).read("SELECT * FROM (SELECT * FROM t WHERE a > 1) WHERE a < 5")?;
//! let outcome = HepPlanner::new(&Program::parse("rules PROJECT_REMOVE FILTER_MERGE")?).run(plan)?;
//! assert_eq!(
//!     outcome.plan.to_text()?,
//!     "LogicalFilter(condition=[SEARCH($0, Sarg[(1..5)])])\n  LogicalTableScan(table=[[t]])\n"
//! );
//! # Ok::<(), hepegg::Error>(())
//! ```
//!
//! | to | see |
//! |---|---|
//! | read and write plans, SQL and schemas | [`mod@format`] |
//! | look into a plan, or add an operator of your own | [`plan`] |
//! | put a program together, and run it | [`program`], [`rules`], [`passes`], [`hep`] |
//! | trace, lint or tune a program, or ask why a rule did not fire | [`diagnose`] |
//! | write a rule | [`rule`], with [`builder`], [`simplify`] and [`metadata`] |
//! | learn whether a rule is right | [`validate`], [`generate`] |
//! | apply rules one at a time, and read estimates | [`step`] |
//! | search the e-graph for what Hep missed | [`saturate`] |
//! | use egg's own `rewrite!`, `Runner` and `Extractor` on plans | [`terms`] |
//! | check the firings of your own engine | [`audit`] |
//! | compare with the real HepPlanner | [`calcite`] |
//!
//! The `examples/` folder has a runnable program for the main ones.
//!
//! | feature | adds |
//! |---|---|
//! | `sql` | reading schemas and queries, and writing SQL |
//! | `validate` | `sql`, with [`validate`], [`generate`], [`audit`] and lints |
//! | `cli`, the default | `validate`, with what only the command needs |

// Much of the core's own API serves only the optional modules.
#![cfg_attr(not(feature = "validate"), allow(dead_code, unused_imports))]

#[cfg(feature = "validate")]
pub mod audit;
pub mod builder;
pub mod calcite;
pub mod diagnose;
mod error;
pub mod eval;
pub mod format;
#[cfg(feature = "validate")]
pub mod generate;
pub mod hep;
pub mod metadata;
pub mod passes;
pub mod plan;
pub mod program;
#[cfg(feature = "validate")]
mod prove;
pub mod rule;
pub mod saturate;
pub mod simplify;
#[cfg(feature = "validate")]
mod smt;
pub mod step;
mod stock;
pub mod terms;
mod util;
#[cfg(feature = "validate")]
pub mod validate;

/// Calcite's stock rules, by name.
pub mod rules {
    pub use crate::stock::{all, find};
}

pub use egg;
pub use error::{Error, ErrorKind, Place, Result, Source};
pub use plan::Plan;
