//! Asking why a program does what it does.
//!
//! ```
//! use hepegg::diagnose::{Cause, Trace, why};
//! use hepegg::{format::Reader, hep::HepPlanner, program::Program};
//!
//! let program = Program::parse("rule FILTER_MERGE\nrule FILTER_PROJECT_TRANSPOSE")?;
//! let planner = HepPlanner::new(&program);
//! let plan = Reader::new().read("SELECT * FROM (SELECT sal FROM emp WHERE sal > 1) WHERE sal < 9")?;
//!
//! let trace = Trace::record(&planner, plan.clone());
//! assert_eq!(trace.steps[0].path.to_string(), "root.0");
//!
//! let answer = why(&planner, plan, &program.find_rule("FILTER_MERGE")?)?;
//! assert_eq!((answer.firings, answer.reasons[0].cause), (0, Cause::TooLate));
//! # Ok::<(), hepegg::Error>(())
//! ```
//!
//! | question | answer |
//! |---|---|
//! | What happened? | [`Trace`]; as a web page, [`Report`] |
//! | Why did this rule not fire? | [`why`] |
//! | Why does it not end? | [`run`] |
//! | What in this program does nothing, or loops? | [`lint`] |
//! | Does the order matter? | [`vary`] |
//! | Is there a better program? | [`Tuner`] |

mod endless;
mod extent;
#[cfg(feature = "validate")]
mod lint;
mod outline;
mod report;
mod shrink;
mod totals;
#[cfg(feature = "validate")]
mod toys;
mod trace;
mod tune;
mod vary;
mod why;

pub use endless::{Ending, run};
pub use extent::Extent;
#[cfg(feature = "validate")]
pub use lint::{Finding, Lint, lint};
pub use outline::Path;
pub use report::Report;
pub use totals::Total;
pub use trace::{Step, Trace};
pub use tune::{Tuned, Tuner};
pub use vary::{FixedPoint, Variation, vary};
pub use why::{Cause, Reason, Why, why};
