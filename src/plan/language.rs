//! The egg language of operators and scalars.

use std::hash::{Hash, Hasher};

use egg::{Id, Language};

use super::{Func, List, Name, Rel, SubQueryKind, Type, Variable};

/// One e-node: a relational operator or a scalar. Anything large is an index into the
/// [`Store`](super::Store), because egg copies nodes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    pub(super) label: Label,
    /// A scalar's type. Operators have theirs in the label.
    pub(super) ty: Type,
    pub(super) children: List<Id>,
}

/// What a [`Node`] is, apart from its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Label {
    /// A relational operator. Its children are its scalars, then its inputs.
    Operator {
        /// The index of its class and attributes.
        head: u32,
        /// The index of its column types.
        row: u32,
    },
    /// A list of scalars, or a run of a wide operator's inputs.
    List,
    /// A column of the input, by position.
    Column(u32),
    /// A literal, by the index of its value.
    Literal(u32),
    /// A dynamic parameter.
    Parameter(u32),
    /// A call on its children.
    Call(Func),
    /// A correlation variable.
    Variable(Variable),
    /// A field of its child, by position.
    Field(u32),
    /// A window function, by the index of its description. Its children fill that in.
    Over(u32),
    /// A sub-query. Its children are its arguments, then its plan; the handle has the names.
    SubQuery(SubQueryKind, Rel),
    /// A lambda. Its children are its parameters, then its body.
    Lambda,
    /// A lambda's parameter, by position.
    LambdaParameter(u32, Name),
    /// A field of one of a HyperGraph's inputs: the input, then the field.
    InputField(u32, u32),
}

impl Node {
    /// What it is, apart from its children.
    pub fn label(&self) -> Label {
        self.label
    }
}

// egg hashes a new node several times, so the common labels go as one word.
impl Hash for Node {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.label {
            Label::Operator { head, row } => state.write_u32(row.rotate_left(12) ^ head),
            Label::List => {}
            label => (label, self.ty).hash(state),
        }
        self.children.iter().for_each(|child| child.hash(state));
    }
}

impl Language for Node {
    type Discriminant = std::mem::Discriminant<Label>;

    fn discriminant(&self) -> Self::Discriminant {
        std::mem::discriminant(&self.label)
    }

    fn matches(&self, other: &Self) -> bool {
        (self.label, self.ty, self.children.len()) == (other.label, other.ty, other.children.len())
    }

    #[inline]
    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        self.children.make_mut()
    }

    // egg canonicalises every node it is given. That seldom changes one, so keep the list shared.
    #[inline]
    fn update_children<F: FnMut(Id) -> Id>(&mut self, mut update: F) {
        let changed = |(at, &old)| Some((at, update(old))).filter(|&(_, new)| new != old);
        if let Some((at, new)) = self.children.iter().enumerate().find_map(changed) {
            let children = self.children.make_mut();
            children[at] = new;
            children[at + 1..].iter_mut().for_each(|child| *child = update(*child));
        }
    }
}
