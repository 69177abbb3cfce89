//! An operator's class, which says what it is called. Its kind says what it means.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Kind;

/// A calling convention: the trait that converter rules change. Logical operators have `NONE`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Convention(Option<Arc<str>>);

impl Convention {
    /// The convention of logical operators.
    pub const NONE: Self = Self(None);

    /// The convention called `name`.
    pub fn named(name: &str) -> Self {
        Self((!name.eq_ignore_ascii_case("NONE")).then(|| name.into()))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.as_deref().unwrap_or("NONE")
    }
}

/// An operator class other than Calcite's logical ones, such as `HiveFilter`.
///
/// Two classes are equal if their names and kinds are.
#[derive(Clone, Debug)]
pub struct Class(Arc<Declaration>);

#[derive(Clone, Debug)]
struct Declaration {
    name: Arc<str>,
    kind: Kind,
    arity: Option<usize>,
    parent: Option<Class>,
    convention: Convention,
    converter: bool,
    identity: bool,
    ignored: Vec<String>,
}

impl Class {
    /// A class of the given kind, with convention `NONE`.
    pub fn new(name: &str, kind: Kind) -> Self {
        Self(Arc::new(Declaration {
            name: name.into(),
            kind,
            arity: None,
            parent: None,
            convention: Convention::NONE,
            converter: false,
            identity: false,
            ignored: Vec::new(),
        }))
    }

    /// An operator with no meaning or attributes, and `arity` inputs: `operator j 2`.
    pub fn declared(name: &str, arity: usize) -> Self {
        Self::new(name, Kind::Other).change(|class| class.arity = Some(arity))
    }

    /// An operator that gives the rows of its one input as they are. No stock rule matches it.
    pub fn identity(name: &str) -> Self {
        Self::declared(name, 1).change(|class| class.identity = true)
    }

    /// Says that an attribute, which its kind lacks, has no bearing on the rows.
    #[must_use]
    pub fn ignoring(self, attribute: &str) -> Self {
        self.change(|class| class.ignored.push(attribute.into()))
    }

    /// Makes it a subclass, so that operands for `parent` match it.
    #[must_use]
    pub fn with_parent(self, parent: Class) -> Self {
        self.change(|class| class.parent = Some(parent))
    }

    /// Gives its operators a convention.
    #[must_use]
    pub fn with_convention(self, convention: Convention) -> Self {
        self.change(|class| class.convention = convention)
    }

    /// Marks its operators as converters, which never ask for a conversion of their input.
    #[must_use]
    pub fn converter(self) -> Self {
        self.change(|class| class.converter = true)
    }

    /// The name that plan text prints.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What its operators mean.
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// The number of inputs of a declared operator.
    pub fn arity(&self) -> Option<usize> {
        self.0.arity
    }

    /// The convention of its operators.
    pub fn convention(&self) -> &Convention {
        &self.0.convention
    }

    /// Whether its operators are converters.
    pub fn is_converter(&self) -> bool {
        self.0.converter
    }

    /// Whether it was made by [`Class::identity`].
    pub fn is_identity(&self) -> bool {
        self.0.identity
    }

    /// Whether it is [`ignoring`](Self::ignoring) the attribute.
    pub fn ignores(&self, attribute: &str) -> bool {
        self.0.ignored.iter().any(|ignored| ignored == attribute)
    }

    pub(crate) fn ignores_nothing(&self) -> bool {
        self.0.ignored.is_empty()
    }

    /// Whether it is the class called `name`, or a subclass of it.
    pub fn is_a(&self, name: &str) -> bool {
        std::iter::successors(Some(self), |class| class.0.parent.as_ref())
            .any(|class| class.name() == name)
    }

    fn change(mut self, change: impl FnOnce(&mut Declaration)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.kind()) == (other.name(), other.kind())
    }
}

impl Eq for Class {}

impl Hash for Class {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}
