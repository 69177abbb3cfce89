//! Running the real HepPlanner beside hepegg's, through the driver in `bindings/java/`.
//!
//! This stands at the edge of the library: it starts a Java process.
//!
//! ```no_run
//! use hepegg::calcite::{Driver, Trial};
//! use hepegg::{format, program::Program};
//!
//! let schema = "CREATE TABLE t (x INTEGER)";
//! let plan = format::Reader::new().catalog(format::read_schema(schema)?).read("SELECT * FROM t")?;
//! let program = Program::built_in("standard")?;
//! let trial = Trial::new(schema, &plan, &program);
//! assert!(trial.on_hepegg().agrees_with(&trial.on_calcite(&mut Driver::start(None)?)?));
//! # Ok::<(), hepegg::Error>(())
//! ```

mod driver;
mod rules;
mod setup;
mod trial;

pub use driver::Driver;
pub use rules::{JavaRules, classes_in};
pub use setup::Setup;
pub use trial::{End, Run, Timing, Trial};
