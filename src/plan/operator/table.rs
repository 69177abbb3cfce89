//! The table of operators. Their structs and kinds, how they are stored, their terms for egg, and
//! their plain attributes in plan text and JSON all derive from it.
//!
//! A row has:
//! - the struct. Its constructor takes the fields before the semicolon;
//! - `kinds`: each [`Kind`](super::Kind), with its word in programs and its class in Calcite;
//! - `inputs`: how many it may have;
//! - `apart`: the fields that hold scalars, which are children of its node, or column names;
//! - `traits`: its [`Behaviour`](super::Behaviour);
//! - `prints`: its attributes in plan text and JSON, each with its key and its
//!   [`Slot`](super::Slot). Without it, the readers and writers have code for Calcite's own form.

/// Hands the table to the macro `$then`.
#[rustfmt::skip]
macro_rules! with_operators { ($then:ident) => { $then! {
    /// Reads a table.
    Scan {
        /// The table.
        table: Arc<Table>
    }
    kinds [Scan "scan" "LogicalTableScan"] inputs [0..=0];

    /// Constant rows. Unlike most field names, theirs count when operators are compared.
    Values {
        /// The row type.
        row: Row,
        /// The number of rows.
        count: usize,
        /// The literals, row after row.
        cells: Exprs
    }
    kinds [Values "values" "LogicalValues"] inputs [0..=0]
    apart [cells];

    /// Keeps the rows for which a condition is TRUE.
    Filter {
        /// The condition.
        condition: Expr;
        /// The variables by which its sub-queries refer to the input row.
        variables: Variables,
        /// Whether the plan that was read left those out, so that they are not printed.
        are_variables_implied: bool
    }
    kinds [Filter "filter" "LogicalFilter"] inputs [1..=1]
    apart [condition] traits [SAME_COLUMNS KEEPS_ORDER]
    prints [condition "condition" Condition, variables "variablesSet" Variables];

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
    kinds [Project "project" "LogicalProject"] inputs [1..=1]
    apart [exprs names] traits [OWN_NAMES KEEPS_ORDER];

    /// A projection over an optional filter. Calcite's list of shared steps is made when printing.
    Calc {
        /// The output columns.
        exprs: Exprs,
        /// Their names.
        names: Names,
        /// The condition, over the input row.
        condition: Option<Expr>
    }
    kinds [Calc "calc" "LogicalCalc"] inputs [1..=1]
    apart [exprs names condition] traits [OWN_NAMES KEEPS_ORDER];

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
    kinds [Join "join" "LogicalJoin"] inputs [2..=2]
    apart [condition match_condition]
    prints [
        condition "condition" Condition, join_type "joinType" JoinType,
        variables "variablesSet" Variables, semi_join_done "semiJoinDone" Flag,
        match_condition "matchCondition" OptionalCondition
    ];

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
    kinds [Correlate "correlate" "LogicalCorrelate"] inputs [2..=2]
    apart [condition];

    /// Groups rows. Its output is the group columns, ascending, followed by the calls.
    Aggregate {
        /// The columns in any grouping set.
        group: Columns,
        /// The aggregate calls.
        calls: Arc<[AggCall]>;
        /// The grouping sets, or `None` where `group` is the only one.
        sets: Option<Arc<[Columns]>>
    }
    kinds [Aggregate "aggregate" "LogicalAggregate"] inputs [1..=1];

    /// UNION, INTERSECT or EXCEPT of any number of inputs.
    SetOp {
        /// Which of them.
        kind: SetKind,
        /// Whether duplicates are kept.
        all: bool
    }
    kinds [
        Union(kind: SetKind::Union) "union" "LogicalUnion",
        Intersect(kind: SetKind::Intersect) "intersect" "LogicalIntersect",
        Minus(kind: SetKind::Minus) "minus" "LogicalMinus"
    ] inputs [1..=usize::MAX]
    prints [all "all" Switch];

    /// ORDER BY, OFFSET and FETCH.
    Sort {
        /// The order.
        collation: Collation,
        /// The rows to skip.
        offset: Option<Expr>,
        /// The most rows to give.
        fetch: Option<Expr>
    }
    kinds [Sort "sort" "LogicalSort"] inputs [1..=1]
    apart [offset fetch] traits [SAME_COLUMNS];

    /// Appends window functions to each row.
    Window {
        /// The calls, by window.
        groups: Arc<[WindowGroup]>,
        /// The literals that the calls refer to as columns past the input's.
        constants: Exprs,
        /// The names of all output columns.
        names: Names
    }
    kinds [Window "window" "LogicalWindow"] inputs [1..=1]
    apart [constants names] traits [OWN_NAMES];

    /// Moves rows between places.
    Exchange {
        /// Where they go.
        distribution: Distribution,
        /// The order at each place, in a SortExchange.
        collation: Option<Collation>
    }
    kinds [
        Exchange(collation: None) "exchange" "LogicalExchange",
        SortExchange(collation: Some(_)) "sort-exchange" "LogicalSortExchange"
    ] inputs [1..=1]
    traits [SAME_COLUMNS]
    prints [distribution "distribution" Distribution, collation "collation" Collation];

    /// Keeps a random share of the rows.
    Sample {
        /// Whether rows are drawn one by one rather than in blocks.
        bernoulli: bool,
        /// The share, from 0 to 1.
        rate: BigDecimal,
        /// The seed of a repeatable sample.
        seed: Option<i32>
    }
    kinds [Sample "sample" "Sample"] inputs [1..=1]
    traits [SAME_COLUMNS CHOOSES_ROWS];

    /// Turns the collections in each row into rows.
    Uncollect {
        /// Whether a column numbers the elements.
        with_ordinality: bool;
        /// A name for each collection, whose elements then stay whole.
        aliases: Names
    }
    kinds [Uncollect "uncollect" "Uncollect"] inputs [1..=1]
    prints [aliases "itemAliases" UnprintedNames, with_ordinality "withOrdinality" Flag];

    /// Calls a function that gives a table.
    TableFunction {
        /// The call.
        call: Expr,
        /// The row type.
        row: Row;
        /// Whether each column is that of its input, unchanged.
        passes_columns: bool
    }
    kinds [TableFunction "table-function" "LogicalTableFunctionScan"] inputs [0..=usize::MAX]
    apart [call];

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
    kinds [MultiJoin "multi-join" "MultiJoin"] inputs [1..=usize::MAX]
    apart [join_filter factors row post_filter] traits [OWN_NAMES];

    /// Joins of any type between any number of inputs, in no order yet.
    HyperGraph {
        /// The joins.
        edges: Arc<[HyperEdge]>,
        /// The row type.
        row: Row
    }
    kinds [HyperGraph "hyper-graph" "HyperGraph"] inputs [1..=usize::MAX]
    apart [edges row] traits [OWN_NAMES];

    /// An operator of unknown kind. It prints back as it was read.
    Unknown {
        /// As much of its row type as is known.
        row: Row
    }
    kinds [] inputs [0..=usize::MAX];
}}}
pub(crate) use with_operators;
