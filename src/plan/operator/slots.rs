//! Access to an operator's fields by what they hold, for code that serves every operator.

use std::sync::Arc;

use crate::plan::{
    Attribute, Collation, Custom, Distribution, Expr, Exprs, HyperEdge, JoinFactor, JoinType,
    Names, Op, Row, Variables,
};

/// One attribute of plan text and JSON, to be written or filled in.
pub(crate) enum Slot<'a> {
    Condition(&'a mut Expr),
    OptionalCondition(&'a mut Option<Expr>),
    /// It is left out unless it is set.
    Flag(&'a mut bool),
    /// It is always given.
    Switch(&'a mut bool),
    JoinType(&'a mut JoinType),
    /// Readers need them before the inputs, so they come from outside.
    Variables(&'a mut Variables),
    Distribution(&'a mut Distribution),
    /// `None` in a kind that has none.
    Collation(&'a mut Option<Collation>),
    /// Only JSON has them.
    UnprintedNames(&'a mut Names),
}

/// The places in an operator that are stored apart from its other attributes, besides its lone scalars.
#[derive(Default)]
pub struct Slots<'a> {
    /// The child after the lone scalars, a list node.
    pub list: Option<&'a mut Exprs>,
    /// Kept on the handle, because sharing ignores them.
    pub names: Option<&'a mut Names>,
}

/// [`Op`], or the struct of one operator. Reading the struct alone spares building the whole enum.
pub trait Stored: Clone {
    /// The operator, if `op` is one of these.
    fn within(op: &Op) -> Option<&Self>;

    /// Calls `lone` on each scalar that is a child of the node, and gives the other places.
    fn slots(&mut self, lone: impl FnMut(&mut Expr)) -> Slots<'_>;
}

impl Stored for Custom {
    fn within(op: &Op) -> Option<&Self> {
        if let Op::Custom(op) = op { Some(op) } else { None }
    }

    fn slots(&mut self, mut lone: impl FnMut(&mut Expr)) -> Slots<'_> {
        for (_, value) in &mut self.attributes {
            if let Attribute::Scalars(scalars) = value {
                scalars.iter_mut().for_each(&mut lone);
            }
        }
        Slots::default()
    }
}

/// A field that holds scalars or column names.
pub(super) trait Apart {
    /// Calls `lone` on each of its lone scalars, and puts the rest in `slots`.
    fn part<'a>(&'a mut self, lone: &mut impl FnMut(&mut Expr), slots: &mut Slots<'a>);
}

macro_rules! apart {
    ($($ty:ty: |$field:ident, $lone:pat_param, $slots:pat_param| $body:expr;)*) => {$(
        impl Apart for $ty {
            #[inline]
            fn part<'a>(&'a mut self, $lone: &mut impl FnMut(&mut Expr), $slots: &mut Slots<'a>) {
                let $field = self;
                $body
            }
        }
    )*};
}

apart! {
    Expr: |expr, lone, _| lone(expr);
    Option<Expr>: |expr, lone, _| expr.iter_mut().for_each(lone);
    Exprs: |exprs, _, slots| slots.list = Some(exprs);
    Names: |names, _, slots| slots.names = Some(names);
    Row: |row, _, slots| slots.names = Some(&mut row.names);
    Arc<[JoinFactor]>: |factors, lone, _| {
        Arc::make_mut(factors).iter_mut().flat_map(|it| &mut it.outer_condition).for_each(lone)
    };
    Arc<[HyperEdge]>: |edges, lone, _| {
        Arc::make_mut(edges).iter_mut().for_each(|edge| lone(&mut edge.condition))
    };
}
