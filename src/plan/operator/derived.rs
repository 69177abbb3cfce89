//! The structs, kinds and attributes that the table of operators defines.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrayvec::ArrayVec;

use super::slots::{Apart, Slot, Slots, Stored};
use super::{Behaviour, SetKind, with_operators};
use crate::plan::{
    AggCall, BigDecimal, Collation, Columns, Custom, Distribution, Expr, Exprs, HyperEdge,
    JoinFactor, JoinType, Names, Row, Table, Variable, Variables, WindowGroup,
};

macro_rules! derive_operators {
    ($(
        $(#[$doc:meta])* $name:ident {
            $($(#[$field_doc:meta])* $field:ident: $ty:ty),*
            $(; $($(#[$extra_doc:meta])* $extra:ident: $extra_ty:ty),*)?
        }
        kinds [$($kind:ident $(($tested:ident: $value:pat))? $word:literal $class:literal),*]
        inputs [$inputs:expr]
        $(apart [$($apart:ident)*])?
        $(traits [$($trait:ident)*])?
        $(prints [$($printed:ident $key:literal $slot:ident),*])?;
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Eq, Hash)]
            #[non_exhaustive]
            pub struct $name {
                $($(#[$field_doc])* pub $field: $ty,)*
                $($($(#[$extra_doc])* pub $extra: $extra_ty,)*)?
            }

            impl $name {
                /// The operator, with any other fields at their defaults.
                pub fn new($($field: impl Into<$ty>),*) -> Self {
                    Self { $($field: $field.into(),)* $($($extra: Default::default(),)*)? }
                }

                fn blank() -> Self {
                    Self::new($(<$ty>::default()),*)
                }
            }

            impl Stored for $name {
                #[inline]
                fn within(op: &Op) -> Option<&Self> {
                    if let Op::$name(op) = op { Some(op) } else { None }
                }

                #[inline]
                #[allow(unused_mut, unused_variables, reason = "some operators keep nothing apart")]
                fn slots(&mut self, mut lone: impl FnMut(&mut Expr)) -> Slots<'_> {
                    let mut slots = Slots::default();
                    $($(self.$apart.part(&mut lone, &mut slots);)*)?
                    slots
                }
            }
        )*

        /// A relational operator, without its inputs.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[$doc])* $name($name),)*
            /// An operator of the user's own.
            Custom(Custom),
            /// An operator that a program declares: a bare name over its inputs.
            Declared,
        }

        derive_operators!(@convert $($name)* Custom);

        impl Stored for Op {
            #[inline]
            fn within(op: &Op) -> Option<&Self> {
                Some(op)
            }

            #[inline]
            fn slots(&mut self, lone: impl FnMut(&mut Expr)) -> Slots<'_> {
                match self {
                    $(Self::$name(op) => op.slots(lone),)*
                    Self::Custom(op) => op.slots(lone),
                    Self::Declared => Slots::default(),
                }
            }
        }

        impl Op {
            /// What the operator means.
            pub fn kind(&self) -> Kind {
                match self {
                    $($(Self::$name($name { $($tested: $value,)? .. }) => Kind::$kind,)*)*
                    _ => Kind::Other,
                }
            }

            pub(super) fn blank_struct(kind: Kind) -> Self {
                match kind {
                    $($(Kind::$kind => $name::blank().into(),)*)*
                    Kind::Other => Unknown::blank().into(),
                }
            }

            /// Its attributes with their keys, if the table says how it prints.
            pub(crate) fn attributes(&mut self) -> ArrayVec<(&'static str, Slot<'_>), 8> {
                match self {
                    $($(Self::$name(op) => {
                        [$(($key, Slot::$slot(&mut op.$printed))),*].into_iter().collect()
                    })?)*
                    _ => ArrayVec::new(),
                }
            }
        }

        /// What an operator means.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $($(#[doc = concat!("As `", $class, "`.")] $kind,)*)*
            /// A declared, unknown or user's operator. No stock operand matches it.
            Other,
        }

        impl Kind {
            /// Every kind that Calcite has.
            pub const STOCK: &[Self] = &[$($(Self::$kind,)*)*];

            /// What programs and rules call it.
            pub fn word(self) -> &'static str {
                match self {
                    $($(Self::$kind => $word,)*)*
                    Self::Other => "other",
                }
            }

            /// The name of its logical class in Calcite.
            pub fn logical_class(self) -> &'static str {
                match self {
                    $($(Self::$kind => $class,)*)*
                    Self::Other => "RelNode",
                }
            }

            /// How many inputs its operators may have.
            #[inline]
            pub(crate) fn arity(self) -> RangeInclusive<usize> {
                match self {
                    $(_ if [$(Self::$kind),*].contains(&self) => $inputs,)*
                    _ => 0..=usize::MAX,
                }
            }

            /// Whether its row in the table has this trait.
            #[inline]
            pub(crate) fn has(self, behaviour: Behaviour) -> bool {
                $(let own = Behaviour::empty()$($(.union(Behaviour::$trait))*)?;
                if own.contains(behaviour) && [$(Self::$kind),*].contains(&self) {
                    return true;
                })*
                false
            }
        }
    };
    (@convert $($name:ident)*) => {$(
        impl From<$name> for Op {
            #[inline]
            fn from(op: $name) -> Self {
                Self::$name(op)
            }
        }

        impl TryFrom<Op> for $name {
            type Error = ();

            fn try_from(op: Op) -> Result<Self, ()> {
                if let Op::$name(op) = op { Ok(op) } else { Err(()) }
            }
        }
    )*};
}

with_operators!(derive_operators);
