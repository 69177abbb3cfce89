//! The parts that operators are described with: join types, orders, aggregate calls, frames.

use std::fmt;

use super::{AggFunc, Columns, Expr, Exprs, List, Name, Type};

/// How a join treats rows without a partner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JoinType {
    /// Drops them.
    #[default]
    Inner,
    /// Keeps the left ones.
    Left,
    /// Keeps the right ones.
    Right,
    /// Keeps all.
    Full,
    /// Gives the left rows that have a partner.
    Semi,
    /// Gives the left rows that have none.
    Anti,
    /// Pairs each left row with its closest partner.
    Asof,
    /// As `Asof`, keeping left rows without one.
    LeftAsof,
    /// Gives every left row, with a boolean that says whether it has a partner.
    LeftMark,
}

impl JoinType {
    /// Every join type.
    pub const ALL: &[Self] = {
        use JoinType::*;
        &[Inner, Left, Right, Full, Semi, Anti, Asof, LeftAsof, LeftMark]
    };

    /// The name that plan text prints.
    pub fn name(self) -> &'static str {
        match self {
            Self::Inner => "inner",
            Self::Left => "left",
            Self::Right => "right",
            Self::Full => "full",
            Self::Semi => "semi",
            Self::Anti => "anti",
            Self::Asof => "asof",
            Self::LeftAsof => "left_asof",
            Self::LeftMark => "left_mark",
        }
    }

    /// The join type called `name`, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name().eq_ignore_ascii_case(name))
    }

    /// Whether the left columns may be padded with NULL.
    pub fn pads_left(self) -> bool {
        matches!(self, Self::Right | Self::Full)
    }

    /// Whether the right columns may be padded with NULL.
    pub fn pads_right(self) -> bool {
        matches!(self, Self::Left | Self::Full | Self::LeftAsof)
    }

    /// Whether either side may be padded with NULL.
    pub fn is_outer(self) -> bool {
        self.pads_left() || self.pads_right()
    }

    /// Left for right and right for left; any other type is itself.
    #[must_use]
    pub fn swapped(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
            other => other,
        }
    }

    /// Whether the right columns are in the result.
    pub fn projects_right(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti | Self::LeftMark)
    }
}

/// A correlation variable, printed as `$cor0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(pub u32);

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "$cor{}", self.0)
    }
}

/// The correlation variables that an operator binds.
pub type Variables = List<Variable>;

/// Which way a key is sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Direction {
    /// Smallest first.
    Ascending,
    /// Largest first.
    Descending,
}

/// Where NULL sorts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Nulls {
    /// Before every value.
    First,
    /// After every value.
    Last,
    /// Anywhere.
    Unspecified,
}

impl Direction {
    /// Where Calcite puts NULL unless told: it counts as the largest value.
    pub fn default_nulls(self) -> Nulls {
        match self {
            Self::Ascending => Nulls::Last,
            Self::Descending => Nulls::First,
        }
    }
}

/// One key of an order: a column's position, or in a window an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SortKey<K = usize> {
    /// What is compared.
    pub key: K,
    /// Which way.
    pub direction: Direction,
    /// Where NULL goes.
    pub nulls: Nulls,
}

impl<K> SortKey<K> {
    /// A key with NULL in its default place.
    pub fn new(key: K, direction: Direction) -> Self {
        Self { key, direction, nulls: direction.default_nulls() }
    }

    /// The same order on another key.
    pub fn with_key<T>(&self, key: T) -> SortKey<T> {
        SortKey { key, direction: self.direction, nulls: self.nulls }
    }
}

/// An order of rows, most significant key first.
pub type Collation = List<SortKey>;

/// How an Exchange spreads rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Distribution {
    /// All in one place.
    Single,
    /// By the hash of these columns.
    Hash(Vec<usize>),
    /// By ranges of these columns.
    Range(Vec<usize>),
    /// At random.
    Random,
    /// In turn.
    RoundRobin,
    /// Every row to every place.
    Broadcast,
    /// In no stated way.
    #[default]
    Any,
}

/// One aggregate of an Aggregate operator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AggCall {
    /// The function.
    pub func: AggFunc,
    /// The input columns that it aggregates.
    pub args: List<usize>,
    /// The type of its result.
    pub ty: Type,
    /// The name of its result.
    pub name: Option<Name>,
    /// Whether duplicates are dropped first.
    pub distinct: bool,
    /// Whether an approximate answer will do.
    pub approximate: bool,
    /// IGNORE NULLS.
    pub ignore_nulls: bool,
    /// The boolean input column of its FILTER clause.
    pub filter: Option<usize>,
    /// The columns of its WITHIN DISTINCT clause.
    pub within_distinct: Option<Columns>,
    /// The order of its WITHIN GROUP clause.
    pub within_group: Collation,
    /// Constant arguments that come before the columns, as in `LITERAL_AGG(true)`.
    pub constants: Exprs,
}

impl AggCall {
    /// A plain call with no name.
    pub fn new(func: AggFunc, args: impl Into<List<usize>>, ty: Type) -> Self {
        Self {
            func,
            args: args.into(),
            ty,
            name: None,
            distinct: false,
            approximate: false,
            ignore_nulls: false,
            filter: None,
            within_distinct: None,
            within_group: Collation::default(),
            constants: Exprs::default(),
        }
    }

    /// Every input column that the call reads.
    pub fn columns(&self) -> impl Iterator<Item = usize> + '_ {
        (self.args.iter().copied())
            .chain(self.filter)
            .chain(self.within_distinct.iter().flat_map(Columns::iter))
            .chain(self.within_group.iter().map(|key| key.key))
    }

    /// The same call on the columns that `to` gives.
    #[must_use]
    pub fn map_columns(&self, to: impl Fn(usize) -> usize) -> Self {
        Self {
            args: self.args.iter().map(|&column| to(column)).collect(),
            filter: self.filter.map(&to),
            within_distinct: self.within_distinct.as_ref().map(|set| set.iter().map(&to).collect()),
            within_group: self.within_group.iter().map(|key| key.with_key(to(key.key))).collect(),
            ..self.clone()
        }
    }
}

/// One end of a window's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrameBound {
    /// UNBOUNDED PRECEDING.
    UnboundedPreceding,
    /// So far before the current row.
    Preceding(Expr),
    /// CURRENT ROW.
    CurrentRow,
    /// So far after the current row.
    Following(Expr),
    /// UNBOUNDED FOLLOWING.
    UnboundedFollowing,
}

/// The EXCLUDE clause of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exclusion {
    /// Nothing.
    NoOthers,
    /// The current row.
    CurrentRow,
    /// The current row's peers.
    Ties,
    /// The current row and its peers.
    Group,
}

/// The rows around the current one that a window function sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// ROWS rather than RANGE.
    pub rows: bool,
    /// Where it starts.
    pub lower: FrameBound,
    /// Where it ends.
    pub upper: FrameBound,
    /// What it leaves out.
    pub exclude: Exclusion,
}

impl Frame {
    /// A frame that leaves nothing out.
    pub fn new(rows: bool, lower: FrameBound, upper: FrameBound) -> Self {
        Self { rows, lower, upper, exclude: Exclusion::NoOthers }
    }

    /// The distances in its bounds.
    pub(crate) fn offsets_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        [&mut self.lower, &mut self.upper].into_iter().filter_map(|bound| match bound {
            FrameBound::Preceding(offset) | FrameBound::Following(offset) => Some(offset),
            _ => None,
        })
    }
}

/// One function of a window.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct WindowCall {
    /// The function.
    pub func: AggFunc,
    /// Its arguments.
    pub args: Exprs,
    /// The type of its result.
    pub ty: Type,
    /// Whether duplicates are dropped first.
    pub distinct: bool,
    /// IGNORE NULLS.
    pub ignore_nulls: bool,
}

impl WindowCall {
    /// A plain call.
    pub fn new(func: AggFunc, args: impl Into<Exprs>, ty: Type) -> Self {
        Self { func, args: args.into(), ty, distinct: false, ignore_nulls: false }
    }
}

/// The calls of a Window operator that share one window.
///
/// Their arguments and offsets refer to the input's columns, followed by the operator's constants.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct WindowGroup {
    /// PARTITION BY.
    pub partition: Columns,
    /// ORDER BY.
    pub order: Collation,
    /// The frame.
    pub frame: Frame,
    /// The functions.
    pub calls: Vec<WindowCall>,
}

/// What a MultiJoin knows of one of its inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct JoinFactor {
    /// How it is joined: other than inner if it is padded with NULL.
    pub join_type: JoinType,
    /// The condition of that outer join.
    pub outer_condition: Option<Expr>,
    /// The columns that are projected above, or `None` for all.
    pub projected: Option<Columns>,
    /// How often join conditions refer to each column.
    pub reference_counts: Vec<usize>,
}

/// A join between two sets of a HyperGraph's inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct HyperEdge {
    /// The inputs on its left.
    pub left: Columns,
    /// The inputs on its right.
    pub right: Columns,
    /// How they are joined.
    pub join_type: JoinType,
    /// The condition, over [`Scalar::InputField`](super::Scalar::InputField)s.
    pub condition: Expr,
}
