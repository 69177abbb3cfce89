//! Operators that a library user defines.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Class, Expr, Graph, Names, Rel, Row, Table};

/// The definition of an operator of the user's own. Its instances are [`Custom`] values.
pub trait UserOperator: fmt::Debug + Send + Sync + 'static {
    /// Its name, parent class and convention.
    fn class(&self) -> Class;

    /// The row type of an instance.
    fn row(&self, graph: &Graph, instance: &Custom, inputs: &[Rel]) -> Row;

    /// The same thing in stock operators. Metadata is taken from it.
    fn expand(&self, _graph: &mut Graph, _instance: &Custom, _inputs: &[Rel]) -> Option<Rel> {
        None
    }

    /// An estimate of its rows, where that of its expansion will not do.
    fn row_count(&self, _graph: &mut Graph, _rel: Rel) -> Option<f64> {
        None
    }

    /// Its own cost, without that of its inputs. By default this is its row count.
    fn cost(&self, _graph: &mut Graph, _rel: Rel) -> Option<f64> {
        None
    }
}

/// A typed attribute of a user's operator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// A table.
    Table(Arc<Table>),
    /// Column positions.
    Columns(Vec<usize>),
    /// Scalar expressions.
    Scalars(Vec<Expr>),
    /// Field names.
    Names(Names),
    /// A number.
    Integer(i64),
    /// A string.
    Text(Arc<str>),
    /// A switch.
    Flag(bool),
}

/// An instance of a [`UserOperator`].
///
/// Every attribute counts for identity, so a scan that has taken a filter never passes for the
/// plain scan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Custom {
    /// What it is an instance of.
    pub definition: Arc<dyn UserOperator>,
    /// Its attributes, in the order printed.
    pub attributes: Vec<(&'static str, Attribute)>,
}

impl Custom {
    /// An instance of `definition`.
    pub fn new(
        definition: Arc<dyn UserOperator>,
        attributes: Vec<(&'static str, Attribute)>,
    ) -> Self {
        Self { definition, attributes }
    }

    /// The attribute called `name`.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }
}

// The definition is told apart by the class, which is stored beside every operator.
impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        self.attributes == other.attributes
    }
}

impl Eq for Custom {}

impl Hash for Custom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.attributes.hash(state);
    }
}
