//! A query whose names are resolved and whose types agree.
//!
//! Types here settle casts and errors. Their nullability does not count: lowering takes that from
//! the operators that it builds.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::plan::{
    AggFunc, BigDecimal, Columns, Exclusion, Field, Func, JoinType, Name, SetKind, SortKey,
    SubQueryKind, Table, Traits, Type, Value,
};
use crate::util::IndexMap;

/// From this many values on, the list of an IN is no longer spelt out as comparisons.
pub(super) const LONG_LIST: usize = 20;

/// A scalar expression. Equal ones have one number, which is how a grouping key is recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term(usize);

/// A row that expressions read: that of a FROM clause, of a join, or of the left of a join.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ScopeId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct QueryId(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub form: Form,
    pub ty: Type,
    /// Every term directly inside, even those that `form` holds too.
    pub args: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Column(ScopeId, usize),
    /// An aggregate in a sub-query that belongs to the enclosing scope whose columns it reads.
    Outer(ScopeId, Term),
    Literal(Value),
    Parameter(usize),
    Call(Func),
    /// A call whose type cannot be inferred from its arguments.
    TypedCall(Func),
    Field(usize),
    Between,
    /// Compares the first `width` arguments with each further run of `width`: IN, SOME or ALL.
    List {
        kind: SubQueryKind,
        width: usize,
    },
    /// Each run of `width` arguments is an element.
    Multiset {
        width: usize,
    },
    SubQuery(SubQueryKind, QueryId),
    Aggregate(Box<Aggregate>),
    Over(Box<Aggregate>, Box<Window>),
    Lambda,
    LambdaParameter(usize, Name),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Aggregate {
    pub func: AggFunc,
    pub args: Vec<Term>,
    pub distinct: bool,
    pub ignore_nulls: bool,
    pub filter: Option<Term>,
    pub within_distinct: Option<Vec<Term>>,
    pub within_group: Vec<SortKey<Term>>,
    /// The literals that follow `args` in a native call.
    pub constants: Vec<Term>,
}

impl Aggregate {
    pub fn new(func: AggFunc, args: Vec<Term>) -> Self {
        Self {
            func,
            args,
            distinct: false,
            ignore_nulls: false,
            filter: None,
            within_distinct: None,
            within_group: Vec::new(),
            constants: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Window {
    pub partition: Vec<Term>,
    pub order: Vec<SortKey<Term>>,
    /// The keys that say where NULL goes, though it would go there anyway.
    pub stated_nulls: Columns,
    pub rows: bool,
    /// Whether the bounds count groups of peers, which only a native call can say.
    pub groups: bool,
    pub bounds: Option<[Bound; 2]>,
    pub exclude: Exclusion,
}

impl Window {
    pub fn new(partition: Vec<Term>, order: Vec<SortKey<Term>>) -> Self {
        let (exclude, stated_nulls) = (Exclusion::NoOthers, Columns::new());
        Self { partition, order, stated_nulls, rows: false, groups: false, bounds: None, exclude }
    }
}

/// One end of a frame; `None` is UNBOUNDED.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Bound {
    Preceding(Option<Term>),
    CurrentRow,
    Following(Option<Term>),
}

impl Bound {
    pub fn offset(self) -> Option<Term> {
        match self {
            Self::Preceding(offset) | Self::Following(offset) => offset,
            Self::CurrentRow => None,
        }
    }

    /// The bound in SQL, without its offset.
    pub fn words(self) -> &'static str {
        match self {
            Self::Preceding(None) => "UNBOUNDED PRECEDING",
            Self::Preceding(_) => "PRECEDING",
            Self::CurrentRow => "CURRENT ROW",
            Self::Following(None) => "UNBOUNDED FOLLOWING",
            Self::Following(_) => "FOLLOWING",
        }
    }
}

bitflags::bitflags! {
    /// What occurs in a term.
    #[derive(Clone, Copy, Debug, Default)]
    pub(super) struct Has: u8 {
        const AGGREGATE = 1;
        const OVER = 1 << 1;
        const LIST = 1 << 2;
        /// IN, SOME or ALL, even inside a sub-query.
        const IN = 1 << 3;
        /// A native call that may give another value each time, even inside a sub-query.
        const VOLATILE = 1 << 4;
        const COLLATE = 1 << 5;
        const MULTISET = 1 << 6;
    }
}

#[derive(Debug)]
pub(super) struct Query {
    pub body: Body,
    pub columns: Vec<Field>,
    /// The columns of enclosing queries that it reads.
    pub outer_columns: Vec<Term>,
    pub has_in: bool,
    pub is_volatile: bool,
    pub has_limit: bool,
    /// Whether rules are kept from merging it with what uses it. It then keeps its order too.
    pub is_fenced: bool,
}

#[derive(Debug)]
pub(super) enum Body {
    Select(Box<Select>),
    SetOp { kind: SetKind, all: bool, inputs: [QueryId; 2] },
    Values(Vec<Vec<Term>>),
}

#[derive(Debug, Default)]
pub(super) struct Select {
    pub from: Option<From>,
    pub row: Row,
    pub filter: Option<Term>,
    pub grouping: Option<Grouping>,
    /// The aggregates in its sub-queries that belong to it.
    pub lifted: Vec<Term>,
    pub having: Option<Term>,
    pub items: Vec<Item>,
    pub qualify: Option<Term>,
    pub distinct: bool,
    pub order: Vec<SortKey<Term>>,
    pub offset: Option<Term>,
    pub fetch: Option<Term>,
}

/// A scope, with the names that SQL knows its columns by.
#[derive(Debug, Default)]
pub(super) struct Row {
    pub scope: ScopeId,
    pub names: Vec<Arc<str>>,
}

#[derive(Clone, Debug)]
pub(super) struct Item {
    pub term: Term,
    pub name: Option<Arc<str>>,
}

#[derive(Debug)]
pub(super) struct Grouping {
    pub keys: Vec<Term>,
    /// Positions in `keys`.
    pub sets: Vec<Columns>,
}

#[derive(Debug)]
pub(super) enum From {
    Table(Arc<Table>),
    Query(QueryId),
    /// VALUES or UNNEST with names for its columns, which unlike others show in the plan.
    Renamed(Box<From>, Vec<Arc<str>>),
    Join(Box<Join>),
    Unnest {
        items: Vec<Item>,
        with_ordinality: bool,
    },
    Function(Term, Vec<Field>),
    Sample {
        input: Box<From>,
        bernoulli: bool,
        rate: BigDecimal,
        seed: Option<i32>,
    },
}

#[derive(Debug)]
pub(super) struct Join {
    pub join_type: JoinType,
    pub inputs: [From; 2],
    /// The left columns, as a lateral right input reads them.
    pub left_scope: ScopeId,
    /// Both inputs' columns, as the condition reads them.
    pub row: Row,
    pub condition: Option<Term>,
    pub match_condition: Option<Term>,
}

#[derive(Debug, Default)]
pub(super) struct Tree {
    terms: IndexMap<Node, Has>,
    queries: Vec<Query>,
}

impl Tree {
    pub fn add(&mut self, form: Form, ty: Type, args: Vec<Term>) -> Term {
        let when = |condition, has| if condition { has } else { Has::empty() };
        let own = match form {
            Form::Aggregate(_) => Has::AGGREGATE,
            Form::Over(..) => Has::OVER,
            Form::Multiset { .. } => Has::MULTISET,
            Form::List { .. } => Has::LIST | Has::IN,
            Form::SubQuery(_, query) => {
                when(self[query].has_in || !args.is_empty(), Has::IN)
                    | when(self[query].is_volatile, Has::VOLATILE)
            }
            Form::TypedCall(Func::Native(native)) => {
                when(native.has(Traits::VOLATILE), Has::VOLATILE)
                    | when(native.has(Traits::COLLATES), Has::COLLATE)
            }
            _ => Has::empty(),
        };
        let has = args.iter().fold(own, |has, &arg| has | self.terms[arg.0]);
        Term(self.terms.insert_full(Node { form, ty, args }, has).0)
    }

    pub fn add_query(&mut self, query: Query) -> QueryId {
        self.queries.push(query);
        QueryId(self.queries.len() - 1)
    }

    /// How many different parameters it has.
    pub fn parameter_count(&self) -> usize {
        let indexes = self.terms.keys().filter_map(|node| match node.form {
            Form::Parameter(index) => Some(index),
            _ => None,
        });
        indexes.collect::<crate::util::HashSet<_>>().len()
    }

    /// Whether any of `what` occurs in `term`.
    pub fn has(&self, term: Term, what: Has) -> bool {
        self.terms[term.0].intersects(what)
    }

    /// Calls `visit` on `term` and, where it returns true, on the terms inside, in pre-order and
    /// once each.
    pub fn visit(&self, term: Term, mut visit: impl FnMut(Term) -> bool) {
        let (mut pending, mut seen) = (vec![term], crate::util::HashSet::default());
        while let Some(term) = pending.pop() {
            if seen.insert(term) && visit(term) {
                pending.extend(self[term].args.iter().rev());
            }
        }
    }
}

impl Index<Term> for Tree {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        self.terms.get_index(term.0).expect("terms come from this tree").0
    }
}

impl Index<QueryId> for Tree {
    type Output = Query;

    fn index(&self, query: QueryId) -> &Query {
        &self.queries[query.0]
    }
}

impl IndexMut<QueryId> for Tree {
    fn index_mut(&mut self, query: QueryId) -> &mut Query {
        &mut self.queries[query.0]
    }
}
