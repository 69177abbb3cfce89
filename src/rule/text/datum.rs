//! The values that rules bind and helpers take, and their sorts.

use std::fmt;
use std::sync::Arc;

use crate::plan::{AggCall, Collation, Columns, Expr, Exprs, JoinType, Names, Rel, Variables};

/// A Rust type that a helper can take or give: [`Rel`], `Vec<Rel>`, [`Expr`], [`Exprs`], `bool`,
/// [`Collation`], [`Columns`], [`JoinType`], [`Names`], [`Variables`] or `Arc<[AggCall]>`.
pub trait Argument: Sorted {}

/// The part of [`Argument`] that is out of users' reach.
pub trait Sorted: Sized {
    const SORT: Sort;

    fn wrap(self) -> Datum;

    /// Rules are checked before they run, so the datum has this sort.
    fn unwrap(datum: Datum) -> Self;
}

macro_rules! sorts {
    ($($sort:ident($ty:ty) $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Sort {
            $($sort,)*
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Datum {
            $($sort($ty),)*
        }

        impl fmt::Display for Sort {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$sort => $text,)*
                })
            }
        }

        $(
            impl Argument for $ty {}

            impl Sorted for $ty {
                const SORT: Sort = Sort::$sort;

                fn wrap(self) -> Datum {
                    Datum::$sort(self)
                }

                fn unwrap(datum: Datum) -> Self {
                    match datum {
                        Datum::$sort(value) => value,
                        other => unreachable!("{other:?} was checked to be {}", Self::SORT),
                    }
                }
            }
        )*
    };
}

sorts! {
    Plan(Rel) "a plan",
    Plans(Vec<Rel>) "a list of plans",
    Scalar(Expr) "a scalar",
    Scalars(Exprs) "a list of scalars",
    Truth(bool) "a truth value",
    Keys(Collation) "a list of sort keys",
    Columns(Columns) "a set of columns",
    JoinType(JoinType) "a join type",
    Names(Names) "a list of names",
    Variables(Variables) "a list of correlation variables",
    Calls(Arc<[AggCall]>) "a list of aggregate calls",
}

impl Sort {
    /// The sort of the items, if this is a list that rules can take apart.
    pub(super) fn item(self) -> Option<Self> {
        match self {
            Self::Plans => Some(Self::Plan),
            Self::Scalars => Some(Self::Scalar),
            _ => None,
        }
    }

    /// The list that this sort is, or is an item of.
    pub(super) fn list(self) -> Option<Self> {
        match self {
            Self::Plan | Self::Plans => Some(Self::Plans),
            Self::Scalar | Self::Scalars => Some(Self::Scalars),
            _ => None,
        }
    }
}

impl Datum {
    /// The items of a list of plans or scalars. Anything else is its own one item.
    pub(super) fn into_items(self) -> Vec<Self> {
        match self {
            Self::Plans(plans) => plans.into_iter().map(Self::Plan).collect(),
            Self::Scalars(scalars) => scalars.iter().copied().map(Self::Scalar).collect(),
            item => vec![item],
        }
    }

    /// A list of the given sort. A part that is a list itself is spliced in.
    pub(super) fn concatenate(sort: Sort, parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut plans, mut scalars) = (Vec::new(), smallvec::SmallVec::<[Expr; 8]>::new());
        for part in parts {
            match part {
                Self::Plan(plan) => plans.push(plan),
                Self::Plans(more) => plans.extend(more),
                Self::Scalar(scalar) => scalars.push(scalar),
                other => scalars.extend_from_slice(&Exprs::unwrap(other)),
            }
        }
        if sort == Sort::Plans { Self::Plans(plans) } else { Self::Scalars(scalars[..].into()) }
    }
}
