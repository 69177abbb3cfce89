//! The values that rules bind and helpers take, and their sorts.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::builder::{Builder, Draft};
use crate::plan::{
    AggCall, AggFunc, Collation, Columns, Expr, Exprs, Frame, Graph, JoinType, List, Name, Names,
    Rel, SortKey, Value, Variable, Variables, WindowGroup,
};
use crate::simplify;

/// A Rust type that a helper can take or give: [`Rel`], `Vec<Rel>`, [`Expr`], [`Exprs`], `bool`,
/// `usize`, `i128`, `Vec<usize>`, [`Columns`], `Arc<[Columns]>`, [`SortKey`], [`Collation`],
/// [`JoinType`], [`Name`], [`Names`], [`Variable`], [`Variables`], [`AggFunc`], `Arc<AggCall>`,
/// `Arc<[AggCall]>`, `Arc<WindowGroup>`, `Arc<[WindowGroup]>` or [`Frame`].
pub trait Argument: Sorted {}

impl<T: Sorted> Argument for T {}

/// The part of [`Argument`] that is out of users' reach.
pub trait Sorted: Sized {
    const SORT: Sort;

    fn wrap(self) -> Datum;

    /// `None` if the type cannot hold the value, as `usize` cannot hold -1.
    fn unwrap(datum: Datum) -> Option<Self>;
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
            /// A plan on its way from one of the builder's steps to the next.
            Built(Built),
        }

        impl fmt::Display for Sort {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$sort => $text,)*
                })
            }
        }

        $(
            impl Sorted for $ty {
                const SORT: Sort = Sort::$sort;

                #[inline]
                fn wrap(self) -> Datum {
                    Datum::$sort(self)
                }

                #[inline]
                fn unwrap(datum: Datum) -> Option<Self> {
                    match datum {
                        Datum::$sort(value) => Some(value),
                        other => other.as_built().and_then(Self::unwrap),
                    }
                }
            }
        )*
    };
}

sorts! {
    Plan(Rel) "a plan",
    Plans(List<Rel>) "a list of plans",
    Scalar(Expr) "a scalar",
    Scalars(Exprs) "a list of scalars",
    Truth(bool) "a truth value",
    Integer(i128) "an integer",
    Integers(Arc<[i128]>) "a list of integers",
    Columns(Columns) "a set of columns",
    Sets(Arc<[Columns]>) "a list of sets of columns",
    Key(SortKey) "a sort key",
    Keys(Arc<[SortKey]>) "a list of sort keys",
    JoinType(JoinType) "a join type",
    Name(Name) "a name",
    Names(Names) "a list of names",
    Variable(Variable) "a correlation variable",
    Variables(Variables) "a list of correlation variables",
    Function(AggFunc) "an aggregate function",
    Call(Arc<AggCall>) "an aggregate call",
    Calls(Arc<[AggCall]>) "a list of aggregate calls",
    Window(Arc<WindowGroup>) "a window",
    Windows(Arc<[WindowGroup]>) "a list of windows",
    Frame(Frame) "a frame",
}

/// Further Rust types for the sorts, each with how it is wrapped and unwrapped.
macro_rules! views {
    ($($ty:ty: $sort:ident, $wrap:expr, $unwrap:expr;)*) => {$(
        impl Sorted for $ty {
            const SORT: Sort = Sort::$sort;

            fn wrap(self) -> Datum {
                let wrap: fn(Self) -> _ = $wrap;
                Datum::$sort(wrap(self))
            }

            fn unwrap(datum: Datum) -> Option<Self> {
                if let Datum::$sort(value) = datum { Some(value).and_then($unwrap) } else { None }
            }
        }
    )*};
}

views! {
    Vec<Rel>: Plans, List::from, |plans| Some(plans.to_vec());
    Collation: Keys, |keys| keys[..].into(), |keys| Some(keys[..].into());
    usize: Integer, |number| number as i128, as_position;
    Vec<usize>: Integers, |all| all.into_iter().map(|it| it as i128).collect(),
        |all| all.iter().copied().map(as_position).collect();
}

/// Far more columns than a plan has, and few enough for a set of them to be small.
const MAX_POSITION: usize = 1 << 20;

fn as_position(number: i128) -> Option<usize> {
    usize::try_from(number).ok().filter(|&it| it <= MAX_POSITION)
}

/// A plan, with the names that its columns go by if the builder has just made it.
#[derive(Clone, Debug)]
pub struct Built {
    pub(super) rel: Rel,
    draft: Option<Box<Draft>>,
}

impl Built {
    /// What `step` makes of the plan.
    pub(super) fn then(
        self,
        graph: &mut Graph,
        step: impl for<'b, 'g> FnOnce(&'b mut Builder<'g>) -> &'b mut Builder<'g>,
    ) -> Self {
        let mut builder = Builder::on(graph, self);
        step(&mut builder);
        Self { rel: builder.build(), draft: Some(builder.draft().into()) }
    }
}

impl From<Built> for Draft {
    fn from(built: Built) -> Self {
        built.draft.map_or_else(|| built.rel.into(), |draft| *draft)
    }
}

impl PartialEq for Built {
    fn eq(&self, other: &Self) -> bool {
        self.rel == other.rel
    }
}

impl Sorted for Built {
    const SORT: Sort = Sort::Plan;

    fn wrap(self) -> Datum {
        Datum::Built(self)
    }

    fn unwrap(datum: Datum) -> Option<Self> {
        match datum {
            Datum::Built(built) => Some(built),
            other => Rel::unwrap(other).map(|rel| Self { rel, draft: None }),
        }
    }
}

impl Sort {
    /// Each list with its items. The first list of an item is the usual one.
    pub(super) const LISTS: [(Self, Self); 10] = [
        (Self::Plans, Self::Plan),
        (Self::Scalars, Self::Scalar),
        (Self::Integers, Self::Integer),
        (Self::Columns, Self::Integer),
        (Self::Sets, Self::Columns),
        (Self::Keys, Self::Key),
        (Self::Names, Self::Name),
        (Self::Variables, Self::Variable),
        (Self::Calls, Self::Call),
        (Self::Windows, Self::Window),
    ];

    /// The sort of the items, if this is a list.
    pub(super) fn item(self) -> Option<Self> {
        Self::LISTS.iter().find(|it| it.0 == self).map(|it| it.1)
    }

    /// The list that keeps values of this sort in order.
    pub(super) fn list(self) -> Option<Self> {
        let item = self.item().unwrap_or(self);
        Self::LISTS.iter().find(|it| it.1 == item).map(|it| it.0)
    }

    /// Whether a value of this sort can be a part of a `list`, or pass for one.
    pub(super) fn fits_in(self, list: Self) -> bool {
        let is_numbers = self.list() == Some(Self::Integers);
        list.item().is_some_and(|item| self == list || self == item)
            || is_numbers && matches!(list, Self::Integers | Self::Columns)
            || list == Self::Scalars && matches!(self, Self::Integer | Self::Integers)
    }
}

impl Datum {
    #[cold]
    fn as_built(&self) -> Option<Self> {
        if let Self::Built(built) = self { Some(Self::Plan(built.rel)) } else { None }
    }

    /// The number of items of a list. Anything else is its own one item.
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Plans(items) => items.len(),
            Self::Scalars(items) => items.len(),
            Self::Integers(items) => items.len(),
            Self::Columns(items) => items.len(),
            Self::Sets(items) => items.len(),
            Self::Keys(items) => items.len(),
            Self::Names(items) => items.len(),
            Self::Variables(items) => items.len(),
            Self::Calls(items) => items.len(),
            Self::Windows(items) => items.len(),
            _ => 1,
        }
    }

    pub(super) fn item(&self, at: usize) -> Option<Self> {
        Some(match self {
            Self::Plans(items) => Self::Plan(*items.get(at)?),
            Self::Scalars(items) => Self::Scalar(*items.get(at)?),
            Self::Integers(items) => Self::Integer(*items.get(at)?),
            Self::Columns(items) => items.iter().nth(at)?.wrap(),
            Self::Sets(items) => Self::Columns(items.get(at)?.clone()),
            Self::Keys(items) => Self::Key(*items.get(at)?),
            Self::Names(items) => Self::Name(*items.get(at)?),
            Self::Variables(items) => Self::Variable(*items.get(at)?),
            Self::Calls(items) => Self::Call(items.get(at)?.clone().into()),
            Self::Windows(items) => Self::Window(items.get(at)?.clone().into()),
            item => (at == 0).then(|| item.clone())?,
        })
    }

    pub(super) fn items(&self) -> Data {
        match self {
            Self::Columns(columns) => columns.iter().map(usize::wrap).collect(),
            Self::Scalars(scalars) => scalars.iter().copied().map(Self::Scalar).collect(),
            list => (0..list.len()).filter_map(|at| list.item(at)).collect(),
        }
    }

    /// A list of the given sort. A part that is a list itself is spliced in.
    pub(super) fn concatenate(graph: &mut Graph, sort: Sort, parts: &[Self]) -> Option<Self> {
        fn all<T: Sorted, L: FromIterator<T>>(parts: &[Datum]) -> Option<L> {
            let mut all = SmallVec::<[T; 8]>::new();
            for part in parts {
                if let Datum::Columns(columns) = part {
                    columns
                        .iter()
                        .try_for_each(|it| T::unwrap(it.wrap()).map(|it| all.push(it)))?;
                } else {
                    (0..part.len())
                        .try_for_each(|at| T::unwrap(part.item(at)?).map(|it| all.push(it)))?;
                }
            }
            Some(all.into_iter().collect())
        }
        fn shared<T: Clone>(items: Vec<Arc<T>>) -> Arc<[T]> {
            items.into_iter().map(Arc::unwrap_or_clone).collect()
        }
        Some(match sort {
            Sort::Scalars => {
                let mut scalars = SmallVec::<[Expr; 8]>::new();
                for part in parts {
                    match part {
                        Self::Scalar(scalar) => scalars.push(*scalar),
                        Self::Scalars(more) => scalars.extend_from_slice(more),
                        numbers => {
                            for number in numbers.items() {
                                scalars.push(literal_of(graph, i128::unwrap(number)?));
                            }
                        }
                    }
                }
                Self::Scalars(scalars[..].into())
            }
            Sort::Sets => {
                let sets = parts.iter().flat_map(|part| match part {
                    Self::Columns(set) => std::slice::from_ref(set),
                    Self::Sets(sets) => &sets[..],
                    _ => &[],
                });
                Self::Sets(sets.cloned().collect())
            }
            Sort::Plans => Self::Plans(all(parts)?),
            Sort::Integers => Self::Integers(all(parts)?),
            Sort::Columns => Self::Columns(all(parts)?),
            Sort::Keys => Self::Keys(all(parts)?),
            Sort::Names => Self::Names(all(parts)?),
            Sort::Variables => Self::Variables(all(parts)?),
            Sort::Calls => Self::Calls(shared(all(parts)?)),
            Sort::Windows => Self::Windows(shared(all(parts)?)),
            _ => return None,
        })
    }

    /// Whether two values of one sort are the same: one vertex, or scalars that Calcite equates.
    pub(super) fn is_same(&self, other: &Self, graph: &Graph) -> bool {
        match (self, other) {
            (Self::Plan(a), Self::Plan(b)) => a.stripped() == b.stripped(),
            (Self::Scalar(a), Self::Scalar(b)) => graph.same(*a, *b),
            (Self::Built(built), other) | (other, Self::Built(built)) => {
                Self::Plan(built.rel).is_same(other, graph)
            }
            (Self::Plans(_) | Self::Scalars(_), _) => {
                let (a, b) = (self.items(), other.items());
                a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| a.is_same(b, graph))
            }
            _ => self == other,
        }
    }
}

/// A few values.
pub(super) type Data = SmallVec<[Datum; 4]>;

/// The literal that SQL would write for a number.
pub(super) fn literal_of(graph: &mut Graph, number: i128) -> Expr {
    simplify::natural_literal(graph, Value::Exact(number.into()))
}
