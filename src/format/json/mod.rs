//! Plan JSON: the format of Calcite's `RelJsonWriter`, extended so that nothing is lost.

mod document;
mod engine;
mod names;
mod omissions;
mod read;
mod read_scalar;
mod read_value;
mod write;
mod write_scalar;

pub(super) use read::read;
pub use write::to_json;
