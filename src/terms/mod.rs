//! Plans as plain terms, for egg's own `rewrite!`, `Runner`, `Extractor`, `dot()` and explanations.
//!
//! The nodes that Hep works on index private tables. A [`Term`] holds all that it means, prints as
//! an s-expression and parses from one.
//!
//! ```
//! use hepegg::egg::{AstSize, Extractor, Runner, rewrite};
//! use hepegg::{format::Reader, terms};
//!
//! let plan = Reader::new().read("SELECT * FROM dept WHERE NOT (NOT (deptno IS NULL))")?;
//! let (context, start) = terms::from_plan(&plan);
//! let rewrites: [terms::Rewrite; 1] = [rewrite!("no-filter"; "(filter true ?x)" => "?x")];
//! let runner = Runner::<_, _, ()>::new(context).with_expr(&start).run(&rewrites);
//! let (_, best) = Extractor::new(&runner.egraph, AstSize).find_best(runner.roots[0]);
//! assert_eq!(runner.egraph.analysis.to_plan(&best)?.to_text()?, plan.to_text()?);
//! # Ok::<(), hepegg::Error>(())
//! ```
//!
//! | files | job |
//! |---|---|
//! | `language` | the language |
//! | `codec`, `part`, `scalar`, `operator` | from a plan to terms, and back |
//! | `context` | the analysis, which makes plans of classes |
//! | `rules` | hepegg's rules as egg's rewrites |

mod codec;
mod context;
mod language;
mod operator;
mod part;
mod rules;
mod scalar;

pub use context::{Context, Smallest, from_egraph, from_plan, row_count, to_egraph};
pub use language::{Head, Term};
pub use rules::{rewrite_of, rewrites};

/// An e-graph of terms.
pub type EGraph = egg::EGraph<Term, Context>;
/// A rewrite of terms.
pub type Rewrite = egg::Rewrite<Term, Context>;
/// egg's runner over terms.
pub type Runner = egg::Runner<Term, Context>;
