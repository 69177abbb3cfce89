//! Apache Calcite's HepPlanner, modelled exactly on an e-graph.

pub mod builder;
pub mod calcite;
mod error;
pub mod eval;
pub mod format;
pub mod generate;
pub mod hep;
pub mod metadata;
pub mod plan;
pub mod program;
pub mod rule;
pub mod rules;
pub mod saturate;
pub mod simplify;
mod util;
pub mod validate;

pub use egg;
pub use error::{Error, ErrorKind, Place, Result, Source};
pub use plan::Plan;
