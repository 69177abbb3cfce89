//! Auditing another engine by its firings: which of its rules are wrong, and which loop.
//!
//! ```
//! use hepegg::audit::{Auditor, Firing, Summary};
//! use hepegg::format::{Reader, read_schema};
//!
//! let auditor = Auditor::new(Reader::new().catalog(read_schema("CREATE TABLE t (k INTEGER)")?));
//! let scan = "LogicalTableScan(table=[[t]])";
//! let filter = format!("LogicalFilter(condition=[=($0, $0)])\n  {scan}");
//! let firing = Firing::new("DropSelfEquality", filter, scan);
//!
//! let mut summary = Summary::default();
//! summary.add(&firing, &auditor.judge(&firing));
//! assert_eq!(summary.rules()[0].report.verdict.name(), "refuted");
//! # Ok::<(), hepegg::Error>(())
//! ```
//!
//! | files | job |
//! |---|---|
//! | `log` | finding the firings in a planner's log |
//! | `systems`, `guess` | what their plans leave unsaid: operators, widths and types |
//! | `judge`, `doubt` | a verdict on one firing |
//! | `summary`, `loops`, `trace` | what all the firings amount to |

mod doubt;
mod firing;
mod guess;
mod judge;
mod log;
mod loops;
mod summary;
mod systems;
mod trace;

pub use firing::Firing;
pub use judge::{Auditor, Judgement};
pub use log::Log;
pub use loops::Loop;
pub use summary::{RuleSummary, Summary};
pub use systems::with_known_systems;
