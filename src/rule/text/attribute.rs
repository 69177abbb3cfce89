//! The named parts of operators, aggregate calls and windows, as rules read and set them.

use std::sync::Arc;

use super::datum::{Datum, Sort, Sorted};
use crate::plan::{
    AggCall, Calc, Columns, Direction, Distribution, Exchange, Expr, Exprs, Filter, Graph, Join,
    Names, Op, Over, Project, Rel, SortKey, Value, WindowGroup,
};
use crate::rule::Place;
use crate::simplify;

/// Something that has attributes.
#[derive(Clone, Debug)]
pub(super) enum Record {
    Op(Op),
    Call(AggCall),
    Over(Box<Over>),
    Window(WindowGroup),
}

macro_rules! attributes {
    ($($attribute:ident $keyword:literal $sort:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Attribute {
            $($attribute,)*
        }

        impl Attribute {
            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$attribute => $keyword,)*
                }
            }

            pub fn sort(self) -> Sort {
                match self {
                    $(Self::$attribute => Sort::$sort,)*
                }
            }
        }
    };
}

// What may be absent is a list of at most one.
attributes! {
    Condition "condition" Scalar,
    OptionalCondition "condition" Scalars,
    MatchCondition "match-condition" Scalars,
    Offset "offset" Scalars,
    Fetch "fetch" Scalars,
    Exprs "exprs" Scalars,
    Cells "cells" Scalars,
    JoinType "type" JoinType,
    SemiJoinDone "semi-join-done" Truth,
    Group "group" Columns,
    Calls "calls" Calls,
    Sets "sets" Sets,
    All "all" Truth,
    Keys "keys" Keys,
    Names "names" Names,
    Variables "variables" Variables,
    Variable "variable" Variable,
    Required "required" Columns,
    HashKeys "hash-keys" Integers,
    Rate "rate" Scalar,
    Seed "seed" Integers,
    Bernoulli "bernoulli" Truth,
    PassesColumns "passes-columns" Truth,
    PostFilter "post-filter" Scalars,
    Windows "windows" Windows,
    PartitionColumns "partition" Columns,
    Frame "frame" Frame,
    Function "function" Function,
    ArgumentColumns "arguments" Integers,
    Arguments "arguments" Scalars,
    Distinct "distinct" Truth,
    Approximate "approximate" Truth,
    IgnoreNulls "ignore-nulls" Truth,
    Filter "filter" Integers,
    WithinDistinct "within-distinct" Sets,
    WithinGroup "within-group" Keys,
    Constants "constants" Scalars,
    Name "name" Names,
    Partition "partition" Scalars,
    Order "order" Scalars,
    Descending "descending" Columns,
}

/// Calls `$each!(place)` on the field that an attribute simply is, or else gives `$otherwise`.
macro_rules! field {
    ($attribute:expr, $record:expr, $each:ident, $otherwise:expr) => {{
        use {Attribute as A, Record as R};
        match ($attribute, $record) {
            (
                A::Condition,
                R::Op(Op::Filter(Filter { condition, .. }) | Op::Join(Join { condition, .. })),
            ) => $each!(*condition),
            (
                A::Exprs,
                R::Op(Op::Project(Project { exprs, .. }) | Op::Calc(Calc { exprs, .. })),
            ) => {
                $each!(*exprs)
            }
            (
                A::Names,
                R::Op(Op::Project(Project { names, .. }) | Op::Calc(Calc { names, .. })),
            ) => {
                $each!(*names)
            }
            (
                A::Variables,
                R::Op(
                    Op::Filter(Filter { variables, .. })
                    | Op::Project(Project { variables, .. })
                    | Op::Join(Join { variables, .. }),
                ),
            ) => $each!(*variables),
            (A::JoinType, R::Op(Op::Join(op))) => $each!(op.join_type),
            (A::SemiJoinDone, R::Op(Op::Join(op))) => $each!(op.semi_join_done),
            (A::JoinType, R::Op(Op::Correlate(op))) => $each!(op.join_type),
            (A::Variable, R::Op(Op::Correlate(op))) => $each!(op.variable),
            (A::Required, R::Op(Op::Correlate(op))) => $each!(op.required),
            (A::Group, R::Op(Op::Aggregate(op))) => $each!(op.group),
            (A::Calls, R::Op(Op::Aggregate(op))) => $each!(op.calls),
            (A::All, R::Op(Op::SetOp(op))) => $each!(op.all),
            (A::Keys, R::Op(Op::Sort(op))) => $each!(op.collation),
            (A::Keys, R::Op(Op::Exchange(Exchange { collation: Some(keys), .. }))) => $each!(*keys),
            (A::Cells, R::Op(Op::Values(op))) => $each!(op.cells),
            (A::Bernoulli, R::Op(Op::Sample(op))) => $each!(op.bernoulli),
            (A::PassesColumns, R::Op(Op::TableFunction(op))) => $each!(op.passes_columns),
            (A::Windows, R::Op(Op::Window(op))) => $each!(op.groups),
            (A::PartitionColumns, R::Window(window)) => $each!(window.partition),
            (A::Keys, R::Window(window)) => $each!(window.order),
            (A::Frame, R::Window(window)) => $each!(window.frame),
            (A::Function, R::Call(call)) => $each!(call.func),
            (A::Distinct, R::Call(call)) => $each!(call.distinct),
            (A::Approximate, R::Call(call)) => $each!(call.approximate),
            (A::IgnoreNulls, R::Call(call)) => $each!(call.ignore_nulls),
            (A::WithinGroup, R::Call(call)) => $each!(call.within_group),
            (A::Constants, R::Call(call)) => $each!(call.constants),
            (A::Function, R::Over(over)) => $each!(over.call.func),
            (A::Arguments, R::Over(over)) => $each!(over.call.args),
            (A::Distinct, R::Over(over)) => $each!(over.call.distinct),
            (A::IgnoreNulls, R::Over(over)) => $each!(over.call.ignore_nulls),
            (A::Partition, R::Over(over)) => $each!(over.partition),
            (A::Frame, R::Over(over)) => $each!(over.frame),
            (attribute, record) => $otherwise(attribute, record),
        }
    }};
}

impl Attribute {
    /// Which of an operator's scalars it is, if the generator of plans can fill them in.
    pub fn place(self) -> Option<Place> {
        match self {
            Self::Condition | Self::OptionalCondition => Some(Place::Condition),
            Self::Exprs => Some(Place::Exprs),
            Self::Offset => Some(Place::Offset),
            Self::Fetch => Some(Place::Fetch),
            _ => None,
        }
    }

    #[inline]
    pub fn get(self, graph: &mut Graph, record: &Record) -> Option<Datum> {
        macro_rules! read {
            ($field:expr) => {
                Some(Clone::clone(&$field).wrap())
            };
        }
        field!(self, record, read, |attribute, record| Self::derive(attribute, graph, record))
    }

    /// As [`Self::get`], without reading the rest of a Project.
    #[inline]
    pub fn of_operator(self, graph: &mut Graph, rel: Rel) -> Option<Datum> {
        match graph.projected(rel) {
            Some(exprs) if self == Self::Exprs => Some(exprs.clone().wrap()),
            _ => self.get(graph, &Record::Op(graph.op(rel))),
        }
    }

    fn derive(self, graph: &mut Graph, record: &Record) -> Option<Datum> {
        let optional = |expr: Option<Expr>| Exprs::from_iter(expr).wrap();
        Some(match (self, record) {
            (Self::OptionalCondition, Record::Op(Op::Calc(op))) => optional(op.condition),
            (Self::MatchCondition, Record::Op(Op::Join(op))) => optional(op.match_condition),
            (Self::Offset, Record::Op(Op::Sort(op))) => optional(op.offset),
            (Self::Fetch, Record::Op(Op::Sort(op))) => optional(op.fetch),
            (Self::PostFilter, Record::Op(Op::MultiJoin(op))) => optional(op.post_filter),
            (Self::Sets, Record::Op(Op::Aggregate(op))) => Datum::Sets(op.grouping_sets().into()),
            (Self::HashKeys, Record::Op(Op::Exchange(op))) => match &op.distribution {
                Distribution::Hash(keys) => keys.clone().wrap(),
                _ => Datum::Integers([].into()),
            },
            (Self::Rate, Record::Op(Op::Sample(op))) => {
                simplify::natural_literal(graph, Value::Exact(op.rate.clone())).wrap()
            }
            (Self::Seed, Record::Op(Op::Sample(op))) => {
                Datum::Integers(op.seed.map(i128::from).into_iter().collect())
            }
            (Self::ArgumentColumns, Record::Call(call)) => call.args.to_vec().wrap(),
            (Self::Filter, Record::Call(call)) => Vec::from_iter(call.filter).wrap(),
            (Self::WithinDistinct, Record::Call(call)) => {
                Datum::Sets(call.within_distinct.as_slice().into())
            }
            (Self::Name, Record::Call(call)) => Names::from_iter(call.name).wrap(),
            (Self::Order, Record::Over(over)) => {
                over.order.iter().map(|key| key.key).collect::<Exprs>().wrap()
            }
            (Self::Descending, Record::Over(over)) => {
                let descends = |&at: &usize| over.order[at].direction == Direction::Descending;
                (0..over.order.len()).filter(descends).collect::<Columns>().wrap()
            }
            _ => return None,
        })
    }

    /// Sets it. Fails if the value does not fit, as several scalars do not where one may stand.
    pub fn set(self, graph: &Graph, record: &mut Record, value: Datum) -> Option<()> {
        macro_rules! write {
            ($field:expr) => {
                Sorted::unwrap(value).map(|value| $field = value)
            };
        }
        field!(self, record, write, |attribute, record| Self::put(attribute, graph, record, value))
    }

    fn put(self, graph: &Graph, record: &mut Record, value: Datum) -> Option<()> {
        fn optional<T: Sorted>(value: Datum) -> Option<Option<T>> {
            match value.len() {
                0 => Some(None),
                1 => T::unwrap(value.item(0)?).map(Some),
                _ => None,
            }
        }
        match (self, record) {
            (Self::OptionalCondition, Record::Op(Op::Calc(op))) => op.condition = optional(value)?,
            (Self::MatchCondition, Record::Op(Op::Join(op))) => {
                op.match_condition = optional(value)?;
            }
            (Self::Offset, Record::Op(Op::Sort(op))) => op.offset = optional(value)?,
            (Self::Fetch, Record::Op(Op::Sort(op))) => op.fetch = optional(value)?,
            (Self::PostFilter, Record::Op(Op::MultiJoin(op))) => op.post_filter = optional(value)?,
            (Self::Sets, Record::Op(Op::Aggregate(op))) => op.sets = Some(Arc::unwrap(value)?),
            (Self::HashKeys, Record::Op(Op::Exchange(op))) => {
                op.distribution = match (Vec::unwrap(value)?, &op.distribution) {
                    (keys, _) if !keys.is_empty() => Distribution::Hash(keys),
                    (_, Distribution::Hash(old)) if !old.is_empty() => Distribution::Single,
                    (_, other) => other.clone(),
                };
            }
            (Self::Rate, Record::Op(Op::Sample(op))) => {
                let Value::Exact(rate) = graph.as_literal(Expr::unwrap(value)?)? else {
                    return None;
                };
                op.rate = rate.clone();
            }
            (Self::Seed, Record::Op(Op::Sample(op))) => {
                op.seed = optional::<i128>(value)?.map(i32::try_from).transpose().ok()?;
            }
            (Self::ArgumentColumns, Record::Call(call)) => {
                call.args = Vec::<usize>::unwrap(value)?.into();
            }
            (Self::Filter, Record::Call(call)) => call.filter = optional(value)?,
            (Self::WithinDistinct, Record::Call(call)) => call.within_distinct = optional(value)?,
            (Self::Name, Record::Call(call)) => call.name = optional(value)?,
            (Self::Order, Record::Over(over)) => {
                let key = |(at, &expr): (usize, &Expr)| match over.order.get(at) {
                    Some(old) => old.with_key(expr),
                    None => SortKey::new(expr, Direction::Ascending),
                };
                over.order = Exprs::unwrap(value)?.iter().enumerate().map(key).collect();
            }
            (Self::Descending, Record::Over(over)) => {
                let descending = Columns::unwrap(value)?;
                for (at, key) in over.order.make_mut().iter_mut().enumerate() {
                    let direction = match descending.contains(at) {
                        true => Direction::Descending,
                        false => Direction::Ascending,
                    };
                    if key.direction != direction {
                        *key = SortKey::new(key.key, direction);
                    }
                }
            }
            _ => return None,
        }
        Some(())
    }
}
