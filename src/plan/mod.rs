//! Relational operators and scalar expressions, stored in one e-graph.
//!
//! A [`Graph`] wraps egg's `EGraph` over the language [`Node`]. A scalar is an [`Expr`], the id
//! of its node. An operator is reached through a [`Rel`], a thin handle that adds what a node
//! cannot hold: its field names, and inputs that a planner may replace. [`Graph::op`] reads an
//! operator as an [`Op`], and [`Graph::add`] stores one.
//!
//! | files | job |
//! |---|---|
//! | `language`, `analysis` | the egg language, and the signature that a class's members share |
//! | `graph`, `handle`, `row`, `names` | storing and reading operators; their types and names |
//! | `tracking` | what a planner knows of the handles whose inputs it replaces |
//! | `memo` | what the layers above remember with a graph |
//! | `operator`, `attribute`, `class`, `custom` | what an operator is |
//! | `scalar`, `rewrite` | storing, reading and rearranging scalars |
//! | `print` | plan text |
//! | `types`, `typing`, `unify`, `value`, `sarg`, `function` | what a scalar is made of |
//! | `dialect`, `native`, `fence` | whose meaning a plan has; what only an engine understands |
//! | `catalog`, `settings` | what a plan is read against |

mod analysis;
mod attribute;
mod catalog;
mod class;
mod columns;
mod custom;
mod definition;
mod dialect;
pub(crate) mod fence;
mod function;
mod graph;
mod handle;
mod language;
mod list;
pub(crate) mod memo;
mod names;
pub(crate) mod native;
mod operator;
mod path;
pub(crate) mod print;
mod rewrite;
mod row;
mod sarg;
mod scalar;
mod search_path;
mod settings;
pub(crate) mod size;
pub(crate) mod tracking;
mod types;
pub mod typing;
pub mod unify;
mod validity;
mod value;

pub(crate) use analysis::Contents;
pub use analysis::{Signature, Store};
pub use attribute::*;
pub use catalog::*;
pub use class::{Class, Convention};
pub use columns::Columns;
pub use custom::{Attribute, Custom, UserOperator};
pub(crate) use definition::{ColumnDefinition, Definition, Filling, KeyTerm, Uniqueness};
pub use dialect::Dialect;
pub(crate) use dialect::{Facts, Gives, HUGE_INTEGER, NUMBER, Role, TEXT};
pub(crate) use fence::FENCE;
pub use function::{AggFunc, Func};
pub(crate) use function::{Is, Parameters, Syntax};
pub use graph::{EGraph, Graph};
pub use handle::Rel;
pub(crate) use handle::Snapshots;
pub use language::{Label, Node};
pub use list::List;
pub(crate) use names::{NameSet, uniquify};
pub use native::Native;
pub(crate) use native::{HOLE, Traits};
pub use operator::*;
pub use path::Path;
pub(crate) use path::children;
pub use row::Row;
pub use sarg::*;
pub use scalar::{Over, Scalar, SubQuery, SubQueryKind};
pub(crate) use search_path::{SearchPath, is_default_schema};
pub use settings::*;
pub(crate) use size::Footprint;
pub use types::*;
pub(crate) use validity::check_sub_query;
pub use value::*;

/// A scalar expression: the id of its node. Equal ids mean the same spelling; see [`Graph::same`].
pub type Expr = egg::Id;
/// A list of scalars that is cheap to clone.
pub type Exprs = List<Expr>;
/// A field or function name, interned by [`Graph::name`] and read by [`Graph::text`].
pub type Name = symbol_table::Symbol;
/// A list of field names that is cheap to clone.
pub type Names = List<Name>;
/// A list of column types that is cheap to clone.
pub type Types = List<Type>;

/// A root operator, with the graph that stores it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The store.
    pub graph: Graph,
    /// The topmost operator.
    pub root: Rel,
    /// What its reader has to say about it, such as that a function is unknown.
    pub warnings: Vec<String>,
    /// How many of the last columns are no part of the result. As in Calcite, the plan of
    /// `SELECT a FROM t ORDER BY b` also gives `b`.
    pub sort_columns: usize,
    /// What an engine calls the columns of its query's result. Rules do not keep names.
    pub(crate) titles: Vec<std::sync::Arc<str>>,
    /// How many different parameters an engine's query has.
    pub(crate) parameter_count: usize,
}

impl Plan {
    /// The plan under `root`.
    pub fn new(graph: Graph, root: Rel) -> Self {
        Self {
            graph,
            root,
            warnings: Vec::new(),
            sort_columns: 0,
            titles: Vec::new(),
            parameter_count: 0,
        }
    }

    /// The plan that gives just the query's own columns, as Calcite's `RelRoot.project`.
    #[must_use]
    pub fn without_sort_columns(mut self) -> Self {
        let width = self.graph.width(self.root).saturating_sub(self.sort_columns);
        Self { root: self.graph.first_columns(self.root, width), sort_columns: 0, ..self }
    }
}
