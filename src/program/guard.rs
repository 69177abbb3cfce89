//! The predicates that a `variant` can ask of an operand, each with its Java.

use crate::plan::{Graph, JoinType, Kind, Op, Rel};

/// A test of one operator.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guard {
    pub name: &'static str,
    pub kinds: &'static [Kind],
    pub holds: fn(&Graph, Rel) -> bool,
    /// The same in Java, where `$` is the operator and `SCALARS` a stream of its expressions.
    java: &'static str,
}

const WITH_SCALARS: &[Kind] = &[Kind::Filter, Kind::Project, Kind::Calc, Kind::Join];
const JOINS: &[Kind] = &[Kind::Join, Kind::Correlate];

macro_rules! guards {
    ($($name:literal $kinds:expr, $java:literal, $holds:expr;)*) => {
        &[$(Guard { name: $name, kinds: $kinds, java: $java, holds: $holds },)*]
    };
}

#[rustfmt::skip]
pub(super) const GUARDS: &[Guard] = guards! {
    "correlated" WITH_SCALARS, "SCALARS.anyMatch(RexUtil::containsCorrelation)",
        |graph, rel| graph.op(rel).scalars().iter().any(|&it| graph.has_variable(it));
    "deterministic" WITH_SCALARS, "SCALARS.allMatch(RexUtil::isDeterministic)",
        |graph, rel| graph.op(rel).scalars().iter().all(|&it| graph.is_deterministic(it));
    "has_over" WITH_SCALARS, "SCALARS.anyMatch(RexOver::containsOver)",
        |graph, rel| graph.op(rel).scalars().iter().any(|&it| graph.has_over(it));
    "has_sub_query" WITH_SCALARS, "SCALARS.anyMatch(e -> RexUtil.SubQueryFinder.find(e) != null)",
        |graph, rel| graph.op(rel).scalars().iter().any(|&it| graph.has_sub_query(it));
    "only_columns" &[Kind::Project], "SCALARS.allMatch(RexInputRef.class::isInstance)",
        |graph, rel| graph.op(rel).scalars().iter().all(|&it| graph.as_column(it).is_some());
    "inner" JOINS, "$.getJoinType() == JoinRelType.INNER", |g, rel| is_of(g, rel, JoinType::Inner);
    "left" JOINS, "$.getJoinType() == JoinRelType.LEFT", |g, rel| is_of(g, rel, JoinType::Left);
    "right" JOINS, "$.getJoinType() == JoinRelType.RIGHT", |g, rel| is_of(g, rel, JoinType::Right);
    "full" JOINS, "$.getJoinType() == JoinRelType.FULL", |g, rel| is_of(g, rel, JoinType::Full);
    "semi" JOINS, "$.getJoinType() == JoinRelType.SEMI", |g, rel| is_of(g, rel, JoinType::Semi);
    "anti" JOINS, "$.getJoinType() == JoinRelType.ANTI", |g, rel| is_of(g, rel, JoinType::Anti);
    "always_true" &[Kind::Filter, Kind::Join], "$.getCondition().isAlwaysTrue()",
        |graph, rel| crate::simplify::is_always_true(graph, graph.op(rel).scalars()[0]);
    "simple" &[Kind::Aggregate], "Aggregate.isSimple($)",
        |graph, rel| matches!(graph.op(rel), Op::Aggregate(op) if op.is_simple());
    "has_keys" &[Kind::Aggregate], "$.getGroupCount() > 0",
        |graph, rel| matches!(graph.op(rel), Op::Aggregate(op) if !op.group.is_empty());
    "has_calls" &[Kind::Aggregate], "!$.getAggCallList().isEmpty()",
        |graph, rel| matches!(graph.op(rel), Op::Aggregate(op) if !op.calls.is_empty());
    "has_distinct" &[Kind::Aggregate], "$.containsDistinctCall()",
        |graph, rel| matches!(graph.op(rel), Op::Aggregate(op) if op.calls.iter().any(|it| it.distinct));
    "has_keys" &[Kind::Sort], "!$.getCollation().getKeys().isEmpty()",
        |graph, rel| matches!(graph.op(rel), Op::Sort(op) if !op.collation.is_empty());
    "has_offset" &[Kind::Sort], "$.offset != null",
        |graph, rel| matches!(graph.op(rel), Op::Sort(op) if op.offset.is_some());
    "has_fetch" &[Kind::Sort], "$.fetch != null",
        |graph, rel| matches!(graph.op(rel), Op::Sort(op) if op.fetch.is_some());
    "all" &[Kind::Union, Kind::Intersect, Kind::Minus], "$.all",
        |graph, rel| matches!(graph.op(rel), Op::SetOp(op) if op.all);
};

fn is_of(graph: &Graph, rel: Rel, wanted: JoinType) -> bool {
    match graph.op(rel) {
        Op::Join(join) => join.join_type == wanted,
        Op::Correlate(correlate) => correlate.join_type == wanted,
        _ => false,
    }
}

/// The class of Calcite's that all operators of `kind` extend.
pub(super) fn base_class(kind: Kind) -> &'static str {
    kind.logical_class().trim_start_matches("Logical")
}

impl Guard {
    /// A Java expression that tests the operator `it`, which is of `kind`.
    pub fn java(&self, kind: Kind) -> String {
        let scalars = match kind {
            Kind::Project => "$.getProjects().stream()",
            Kind::Calc => "$.getProgram().getExprList().stream()",
            _ => "List.of($.getCondition()).stream()",
        };
        self.java.replace("SCALARS", scalars).replace('$', &format!("(({}) it)", base_class(kind)))
    }
}
