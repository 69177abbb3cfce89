//! Relational operators as values: everything about one but its inputs.

use std::sync::Arc;

use super::{
    AggCall, Attribute, BigDecimal, Collation, Columns, Custom, Distribution, Expr, Exprs,
    HyperEdge, JoinFactor, JoinType, Kind, Names, Row, Table, Variable, Variables, WindowGroup,
};

/// Defines each operator's struct with a constructor, and [`Op`] over them all.
/// The fields after the semicolon start at their defaults.
macro_rules! operators {
    ($(
        $(#[$doc:meta])* $name:ident {
            $($(#[$field_doc:meta])* $field:ident: $ty:ty),*
            $(; $($(#[$extra_doc:meta])* $extra:ident: $extra_ty:ty),*)?
        }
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

        operators!(@convert $($name)* Custom);
    };
    (@convert $($name:ident)*) => {$(
        impl From<$name> for Op {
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

operators! {
    /// Reads a table.
    Scan {
        /// The table.
        table: Arc<Table>
    }
    /// Constant rows. Unlike most field names, theirs count when operators are compared.
    Values {
        /// The row type.
        row: Row,
        /// The number of rows.
        count: usize,
        /// The literals, row after row.
        cells: Exprs
    }
    /// Keeps the rows for which a condition is TRUE.
    Filter {
        /// The condition.
        condition: Expr;
        /// The variables by which its sub-queries refer to the input row.
        variables: Variables,
        /// Whether the plan that was read left those out, so that they are not printed.
        are_variables_implied: bool
    }
    /// Computes one row from each row.
    Project {
        /// The output columns.
        exprs: Exprs,
        /// Their names.
        names: Names;
        /// The variables by which its sub-queries refer to the input row.
        variables: Variables,
        /// Whether the plan that was read left those out, so that they are not printed.
        are_variables_implied: bool
    }
    /// A projection over an optional filter. Calcite's list of shared steps is made when printing.
    Calc {
        /// The output columns.
        exprs: Exprs,
        /// Their names.
        names: Names,
        /// The condition, over the input row.
        condition: Option<Expr>
    }
    /// Pairs the rows of two inputs.
    Join {
        /// What happens to rows without a partner.
        join_type: JoinType,
        /// The condition, over the left columns followed by the right ones.
        condition: Expr;
        /// The variables that it binds.
        variables: Variables,
        /// Whether the plan that was read left those out, so that they are not printed.
        are_variables_implied: bool,
        /// Whether a redundant semi-join has been made of it.
        semi_join_done: bool,
        /// What makes a partner the closest, in an ASOF join.
        match_condition: Option<Expr>
    }
    /// Runs its right input once for each left row.
    Correlate {
        /// What happens to rows without a partner.
        join_type: JoinType,
        /// The variable that holds the left row.
        variable: Variable,
        /// The left columns that the right input reads.
        required: Columns;
        /// The condition of a conditional correlate, over the left and right columns.
        condition: Option<Expr>
    }
    /// Groups rows. Its output is the group columns, ascending, followed by the calls.
    Aggregate {
        /// The columns in any grouping set.
        group: Columns,
        /// The aggregate calls.
        calls: Arc<[AggCall]>;
        /// The grouping sets, or `None` where `group` is the only one.
        sets: Option<Arc<[Columns]>>
    }
    /// UNION, INTERSECT or EXCEPT of any number of inputs.
    SetOp {
        /// Which of them.
        kind: SetKind,
        /// Whether duplicates are kept.
        all: bool
    }
    /// ORDER BY, OFFSET and FETCH.
    Sort {
        /// The order.
        collation: Collation,
        /// The rows to skip.
        offset: Option<Expr>,
        /// The most rows to give.
        fetch: Option<Expr>
    }
    /// Appends window functions to each row.
    Window {
        /// The calls, by window.
        groups: Arc<[WindowGroup]>,
        /// The literals that the calls refer to as columns past the input's.
        constants: Exprs,
        /// The names of all output columns.
        names: Names
    }
    /// Moves rows between places.
    Exchange {
        /// Where they go.
        distribution: Distribution,
        /// The order at each place, in a SortExchange.
        collation: Option<Collation>
    }
    /// Keeps a random share of the rows.
    Sample {
        /// Whether rows are drawn one by one rather than in blocks.
        bernoulli: bool,
        /// The share, from 0 to 1.
        rate: BigDecimal,
        /// The seed of a repeatable sample.
        seed: Option<i32>
    }
    /// Turns the collections in each row into rows.
    Uncollect {
        /// Whether a column numbers the elements.
        with_ordinality: bool;
        /// A name for each collection, whose elements then stay whole.
        aliases: Names
    }
    /// Calls a function that gives a table.
    TableFunction {
        /// The call.
        call: Expr,
        /// The row type.
        row: Row;
        /// Whether each column is that of its input, unchanged.
        passes_columns: bool
    }
    /// A join of any number of inputs, in no order yet.
    MultiJoin {
        /// The condition of the inner joins.
        join_filter: Expr,
        /// One for each input.
        factors: Arc<[JoinFactor]>,
        /// The row type.
        row: Row;
        /// Whether it is one full outer join.
        full_outer: bool,
        /// A condition on the joined rows.
        post_filter: Option<Expr>
    }
    /// Joins of any type between any number of inputs, in no order yet.
    HyperGraph {
        /// The joins.
        edges: Arc<[HyperEdge]>,
        /// The row type.
        row: Row
    }
    /// An operator of unknown kind. It prints back as it was read.
    Unknown {
        /// As much of its row type as is known.
        row: Row
    }
}

/// Which set operation a [`SetOp`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SetKind {
    /// UNION.
    Union,
    /// INTERSECT.
    Intersect,
    /// EXCEPT.
    Minus,
}

impl Aggregate {
    /// The grouping sets, of which there is at least one.
    pub fn grouping_sets(&self) -> &[Columns] {
        self.sets.as_deref().unwrap_or(std::slice::from_ref(&self.group))
    }

    /// Whether `group` is the only grouping set.
    pub fn is_simple(&self) -> bool {
        self.sets.is_none()
    }

    /// The same aggregate over the given grouping sets.
    #[must_use]
    pub fn with_sets(self, sets: Vec<Columns>) -> Self {
        let simple = sets.is_empty() || sets == std::slice::from_ref(&self.group);
        Self { sets: (!simple).then(|| sets.into()), ..self }
    }
}

impl HyperGraph {
    /// For each edge, all the inputs to the left and to the right of the join that it came from.
    /// `None` unless the edges are those of a tree of joins over `inputs` inputs, in pre-order.
    pub(crate) fn sides(edges: &[HyperEdge], inputs: usize) -> Option<Vec<[Columns; 2]>> {
        let mut trees: Vec<_> = (0..inputs).map(|input| Columns::from([input])).collect();
        let mut sides: Vec<[Columns; 2]> = Vec::new();
        for edge in edges.iter().rev() {
            let tree = |end: &Columns| trees.iter().position(|tree| end.is_subset(tree));
            let (left, right) = (tree(&edge.left)?, tree(&edge.right)?);
            if left == right {
                // Another term of the last join's condition.
                let same_join =
                    |[a, b]: &&[_; 2]| edge.left.is_subset(a) && edge.right.is_subset(b);
                sides.push(sides.last().filter(same_join)?.clone());
            } else {
                sides.push([trees[left].clone(), trees[right].clone()]);
                trees[left] = trees[left].union(&trees[right]);
                trees.swap_remove(right);
            }
        }
        sides.reverse();
        (trees.len() == 1).then_some(sides)
    }
}

impl Values {
    /// The rows.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Expr]> {
        let width = self.row.types.len();
        (0..self.count).map(move |index| &self.cells[index * width..][..width])
    }
}

/// The places in an operator that are stored apart from its other attributes, besides its lone scalars.
pub(super) struct Slots<'a> {
    /// The child after the lone scalars, a list node.
    pub list: Option<&'a mut Exprs>,
    /// Kept on the handle, because sharing ignores them.
    pub names: Option<&'a mut Names>,
}

impl Op {
    /// What the operator means.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Scan(_) => Kind::Scan,
            Self::Values(_) => Kind::Values,
            Self::Filter(_) => Kind::Filter,
            Self::Project(_) => Kind::Project,
            Self::Calc(_) => Kind::Calc,
            Self::Join(_) => Kind::Join,
            Self::Correlate(_) => Kind::Correlate,
            Self::Aggregate(_) => Kind::Aggregate,
            Self::SetOp(SetOp { kind: SetKind::Union, .. }) => Kind::Union,
            Self::SetOp(SetOp { kind: SetKind::Intersect, .. }) => Kind::Intersect,
            Self::SetOp(SetOp { kind: SetKind::Minus, .. }) => Kind::Minus,
            Self::Sort(_) => Kind::Sort,
            Self::Window(_) => Kind::Window,
            Self::Exchange(Exchange { collation: None, .. }) => Kind::Exchange,
            Self::Exchange(_) => Kind::SortExchange,
            Self::Sample(_) => Kind::Sample,
            Self::Uncollect(_) => Kind::Uncollect,
            Self::TableFunction(_) => Kind::TableFunction,
            Self::MultiJoin(_) => Kind::MultiJoin,
            Self::HyperGraph(_) => Kind::HyperGraph,
            Self::Unknown(_) | Self::Custom(_) | Self::Declared => Kind::Other,
        }
    }

    /// The name of the logical class that Calcite uses for it.
    pub fn logical_class(&self) -> &'static str {
        match self {
            Self::Join(Join { match_condition: Some(_), .. }) => "LogicalAsofJoin",
            Self::Correlate(Correlate { condition: Some(_), .. }) => "LogicalConditionalCorrelate",
            _ => self.kind().logical_class(),
        }
    }

    /// The correlation variables that it binds.
    pub fn variables(&self) -> &[Variable] {
        match self {
            Self::Filter(Filter { variables, .. })
            | Self::Project(Project { variables, .. })
            | Self::Join(Join { variables, .. }) => variables,
            Self::Correlate(correlate) => std::slice::from_ref(&correlate.variable),
            _ => &[],
        }
    }

    /// Those of its variables that plan text and plan JSON give as `variablesSet`.
    pub(crate) fn stated_variables(&self) -> &[Variable] {
        match self {
            Self::Filter(Filter { are_variables_implied: false, .. })
            | Self::Project(Project { are_variables_implied: false, .. })
            | Self::Join(Join { are_variables_implied: false, .. }) => self.variables(),
            _ => &[],
        }
    }

    /// Its scalar expressions.
    pub fn scalars(&self) -> Vec<Expr> {
        let (mut op, mut scalars) = (self.clone(), Vec::new());
        let Slots { list, .. } = op.slots(|scalar| scalars.push(*scalar));
        scalars.extend(list.iter().flat_map(|list| list.iter()));
        scalars
    }

    /// The same operator with each scalar expression replaced.
    #[must_use]
    pub fn map_scalars(mut self, mut replace: impl FnMut(Expr) -> Expr) -> Self {
        let mut update = |scalar: &mut Expr| *scalar = replace(*scalar);
        let Slots { list, .. } = self.slots(&mut update);
        list.into_iter().flat_map(Exprs::make_mut).for_each(update);
        self
    }

    /// Calls `lone` on each scalar that is a child of the node, and gives the other places.
    #[inline]
    pub(super) fn slots(&mut self, mut lone: impl FnMut(&mut Expr)) -> Slots<'_> {
        let (mut list, mut names) = (None, None);
        match self {
            Self::Values(op) => list = Some(&mut op.cells),
            Self::Filter(op) => lone(&mut op.condition),
            Self::Project(op) => (list, names) = (Some(&mut op.exprs), Some(&mut op.names)),
            Self::Calc(op) => {
                op.condition.iter_mut().for_each(lone);
                (list, names) = (Some(&mut op.exprs), Some(&mut op.names));
            }
            Self::Join(op) => {
                lone(&mut op.condition);
                op.match_condition.iter_mut().for_each(lone);
            }
            Self::Correlate(op) => op.condition.iter_mut().for_each(lone),
            Self::Sort(op) => op.offset.iter_mut().chain(&mut op.fetch).for_each(lone),
            Self::Window(op) => (list, names) = (Some(&mut op.constants), Some(&mut op.names)),
            Self::TableFunction(op) => lone(&mut op.call),
            Self::MultiJoin(op) => {
                lone(&mut op.join_filter);
                let factors = Arc::make_mut(&mut op.factors).iter_mut();
                let outer = factors.filter_map(|factor| factor.outer_condition.as_mut());
                outer.chain(&mut op.post_filter).for_each(lone);
                names = Some(&mut op.row.names);
            }
            Self::HyperGraph(op) => {
                Arc::make_mut(&mut op.edges).iter_mut().for_each(|edge| lone(&mut edge.condition));
                names = Some(&mut op.row.names);
            }
            Self::Custom(op) => {
                for (_, value) in &mut op.attributes {
                    if let Attribute::Scalars(scalars) = value {
                        scalars.iter_mut().for_each(&mut lone);
                    }
                }
            }
            _ => {}
        }
        Slots { list, names }
    }
}
