//! Rules that move a scalar sub-query's expressions above the join with its left input.

use itertools::Itertools;

use super::facts::has_random_call;
use super::flat::{as_key, keys_in, outer_keys};
use super::no_rows::{is_count, skips_null_row};
use crate::builder::{Builder, Projection, call_type};
use crate::metadata::Metadata;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Correlate, Expr, Exprs, Filter, Func, Graph, JoinType,
    Kind, Project, Rel, Scalar, Type, Value, Variable, typing,
};
use crate::rule::toolkit::scope::lends_row;
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::util::deep;

pub(super) fn rules() -> Vec<SharedRule> {
    let chain = |kinds: &[Kind], last: Option<Operand>| {
        let over = |input: Option<Operand>, &kind| Some(Operand::kind(kind).over(input));
        kinds.iter().rfold(last, over).expect("there is a kind")
    };
    let correlate = |right| Operand::kind(Kind::Correlate).over([Operand::any(), right]);
    let (aggregate, project, any) = (Kind::Aggregate, Kind::Project, || Some(Operand::any()));
    vec![
        RuleSpec::new("SINGLE_VALUE_REMOVE", chain(&[aggregate, project, aggregate], None))
            .with(remove_single_value),
        RuleSpec::new("SCALAR_PROJECT_TO_JOIN", correlate(chain(&[aggregate, project], any())))
            .with(project_to_join),
        RuleSpec::new(
            "SCALAR_AGGREGATE_TO_JOIN",
            correlate(chain(&[project, aggregate, project], any())),
        )
        .with(aggregate_to_join),
        RuleSpec::new("CORRELATE_PROJECT_LIFT", correlate(chain(&[project, aggregate], None)))
            .with(|graph, call| {
                let project = liftable(graph, call[2]).filter(|it| it.exprs.len() == 1)?;
                lift_above_correlate(graph, call[0], [call[1], call[3]], &project)
            }),
    ]
}

fn is_total(aggregate: &Aggregate) -> bool {
    aggregate.group.is_empty() && aggregate.is_simple()
}

fn is_single_value(graph: &Graph, rel: Rel) -> bool {
    let is_plain = |call: &AggCall| call.func == AggFunc::SingleValue && call.filter.is_none();
    graph.get(rel).is_some_and(|it: Aggregate| {
        is_total(&it) && matches!(&*it.calls, [call] if is_plain(call))
    })
}

fn left_correlate(graph: &Graph, rel: Rel) -> Option<Correlate> {
    graph.get(rel).filter(|it: &Correlate| it.join_type == JoinType::Left && it.condition.is_none())
}

/// The Project, if its expressions mean the same above a join.
fn liftable(graph: &mut Graph, rel: Rel) -> Option<Project> {
    let project: Project = graph.get(rel)?;
    let is_tied = |&expr: &Expr| graph.has_over(expr) || graph.has_sub_query(expr);
    (!project.exprs.iter().any(is_tied)).then_some(project)
}

/// An aggregate without keys has one row, so SINGLE_VALUE has nothing to check.
fn remove_single_value(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let project = graph.get(call[1]).filter(|it: &Project| it.exprs.len() == 1)?;
    let has_one_row = graph.get(call[2]).is_some_and(|it| is_total(&it));
    (is_single_value(graph, call[0]) && has_one_row && !lends_row(graph, call[1])).then_some(())?;
    let types = graph.types(call[0]).clone();
    Some(
        Builder::on(graph, call[2])
            .project(project.exprs, &project.names)
            .convert(&types, None)
            .build(),
    )
}

/// Rewrites an expression of a right input to stand above the join, after `offset` left columns.
#[derive(Clone, Default)]
struct Lift {
    variable: Option<Variable>,
    offset: usize,
    /// Whether the right columns may be padded.
    pads: bool,
    /// A right column that is NULL just in padded rows, where the expression must then be NULL too.
    indicator: Option<Expr>,
    /// The right columns that are counts, which are 0 in padded rows.
    counts: Columns,
}

impl Lift {
    fn of(graph: &Graph, correlate: &Correlate, left: Rel) -> Self {
        Self { variable: Some(correlate.variable), offset: graph.width(left), ..Self::default() }
    }

    fn padded(&self, graph: &mut Graph, join: Rel, indicator: usize) -> Self {
        Self { pads: true, indicator: Some(graph.column_of(join, indicator)), ..self.clone() }
    }

    fn apply(&self, graph: &mut Graph, expr: Expr) -> Expr {
        let lifted = match graph.scalar(expr) {
            Scalar::Column(index) => {
                let ty = graph.ty(expr);
                let column =
                    graph.column(self.offset + index, ty.with_nullable(ty.nullable || self.pads));
                if !self.counts.contains(index) {
                    return column;
                }
                let zero = graph.integer(0);
                let zero = simplify::cast(graph, zero, graph.ty(column));
                return unless_null(graph, column, zero, column);
            }
            Scalar::Literal(value)
                if matches!(*value, Value::Null | Value::Symbol(_) | Value::Sarg(_)) =>
            {
                return expr;
            }
            Scalar::Literal(_) => expr,
            Scalar::Lambda(..) => return graph.shift_columns(expr, 0, self.offset as isize),
            _ => match as_key(graph, expr).filter(|key| Some(key.0) == self.variable) {
                Some((_, field)) => graph.column(field, graph.ty(expr)),
                None if as_key(graph, expr).is_some() => expr,
                None => self.over_lifted_args(graph, expr),
            },
        };
        let Some(indicator) = self.indicator else { return lifted };
        let null = graph.null(graph.ty(lifted));
        unless_null(graph, indicator, null, lifted)
    }

    fn over_lifted_args(&self, graph: &mut Graph, expr: Expr) -> Expr {
        let old = Exprs::from(graph.args(expr));
        let args: Exprs = deep(|| old.iter().map(|&arg| self.apply(graph, arg)).collect());
        let Some(func) = graph.func(expr).filter(|_| args != old) else {
            return graph.with_args(expr, args);
        };
        let (own, inferred) = (graph.ty(expr), typing::return_type(graph, func, &args));
        let ty = match func {
            Func::Cast | Func::SafeCast => own,
            _ if inferred.equals_sans_nullability(own) => inferred,
            _ => own.with_nullable(own.nullable || inferred.nullable),
        };
        graph.typed_call(func, ty, args)
    }
}

/// `CASE WHEN tested IS NULL THEN otherwise ELSE value END`, of a nullable type.
fn unless_null(graph: &mut Graph, tested: Expr, otherwise: Expr, value: Expr) -> Expr {
    let is_null = graph.call(Func::IsNull, [tested]);
    let value = simplify::cast(graph, value, graph.ty(value).with_nullable(true));
    graph.call(Func::Case, [is_null, otherwise, value])
}

/// The left columns of `join` and then `lifted`, in the types that the correlate `old` had.
fn after_left(
    graph: &mut Graph,
    old: Rel,
    left: Rel,
    join: Rel,
    lifted: Vec<Expr>,
    project: &Project,
) -> Rel {
    let exprs = [graph.columns_of(left), lifted].concat();
    let names = graph.names(left).iter().chain(&project.names).copied().collect_vec();
    let types = graph.types(old).clone();
    let projection = Projection::new(exprs).names(names).force(true);
    Builder::on(graph, join).project_named(projection).convert(&types, None).build()
}

/// Puts `project` above a left correlate whose right input is then just an aggregate without keys.
pub(super) fn lift_above_correlate(
    graph: &mut Graph,
    rel: Rel,
    [left, right]: [Rel; 2],
    project: &Project,
) -> Option<Rel> {
    let correlate = left_correlate(graph, rel)?;
    let aggregate = graph.get(right).filter(is_total)?;
    let counts = aggregate.calls.iter().positions(is_count).collect();
    let lift = Lift { pads: true, counts, ..Lift::of(graph, &correlate, left) };
    let nullable = |&expr: &Expr| {
        let lifted = lift.apply(graph, expr);
        let ty = graph.ty(lifted);
        if ty.nullable {
            lifted
        } else {
            graph.typed_call(Func::Cast, ty.with_nullable(true), [lifted])
        }
    };
    let lifted = project.exprs.iter().map(nullable).collect();
    let bare = graph.add(correlate, &[left, right]);
    Some(after_left(graph, rel, left, bare, lifted, project))
}

/// A right input: a table that reads no left row, under a condition that may.
struct Lookup {
    table: Rel,
    condition: Option<Expr>,
}

impl Lookup {
    /// `None` unless only `project` and the condition read left rows, and only those of `correlate`.
    fn of(graph: &mut Graph, correlate: &Correlate, project: &Project, input: Rel) -> Option<Self> {
        let filter = graph.get(input).filter(|it: &Filter| graph.has_variable(it.condition));
        let table = if filter.is_some() { graph.input(input).stripped() } else { input };
        let condition = filter.map(|filter| filter.condition);
        let read = keys_in(graph, &project.exprs.iter().copied().chain(condition).collect_vec());
        let is_own = |key: &(Variable, usize)| key.0 == correlate.variable;
        let is_fit = !read.is_empty()
            && read.iter().all(is_own)
            && keys_in(graph, &graph.op(table).scalars()).is_empty()
            && !outer_keys(graph, table).iter().any(is_own)
            && !condition.is_some_and(|it| graph.has_sub_query(it))
            && !has_random_call(graph, input);
        is_fit.then_some(Self { table, condition })
    }

    /// The two sides of each equality that `fits`, if those have every field that the condition reads.
    fn equalities(
        &self,
        graph: &Graph,
        fits: impl Fn(Expr, Expr) -> bool,
    ) -> Option<Vec<[Expr; 2]>> {
        let sides = |term| match (graph.func(term)?, graph.args(term)) {
            (Func::Eq, &[a, b]) => {
                [[a, b], [b, a]].into_iter().find(|&[outer, own]| fits(outer, own))
            }
            _ => None,
        };
        let pairs = graph.conjuncts(self.condition?).into_iter().filter_map(sides).collect_vec();
        let outer = pairs.iter().map(|pair| pair[0]).collect_vec();
        (keys_in(graph, &outer) == keys_in(graph, &[self.condition?])).then_some(pairs)
    }

    /// The table with a last column that is never NULL.
    fn marked(&self, graph: &mut Graph) -> Rel {
        let exprs = [graph.columns_of(self.table), vec![graph.boolean(true)]].concat();
        let names = graph.names(self.table).iter().copied().chain([graph.name("nullIndicator")]);
        let projection = Projection::new(exprs).names(names).force(true);
        Builder::on(graph, self.table).project_named(projection).build()
    }

    fn join(&self, graph: &mut Graph, lift: &Lift, left: Rel, right: Rel) -> Rel {
        let condition = self.condition.map(|condition| lift.apply(graph, condition));
        let condition = condition.unwrap_or_else(|| graph.boolean(true));
        Builder::on(graph, left).join(right, JoinType::Left, condition).build()
    }
}

/// A scalar sub-query that finds its row by a key, or whose rows do not depend on the left row.
fn project_to_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (correlate, left) = (left_correlate(graph, call[0])?, call[1]);
    let project = liftable(graph, call[3])
        .filter(|it| it.exprs.len() == 1 && is_single_value(graph, call[2]))?;
    let lookup = Lookup::of(graph, &correlate, &project, call[4])?;
    let (right, indicator) = if lookup.condition.is_some() {
        let fits = |outer, own| graph.columns_end(outer) == 0 && graph.as_column(own).is_some();
        let keys = lookup
            .equalities(graph, fits)?
            .iter()
            .filter_map(|it| graph.as_column(it[1]))
            .collect_vec();
        let is_key =
            graph.columns_unique_ignoring_nulls(lookup.table, &keys.iter().copied().collect());
        (lookup.table, *keys.first().filter(|_| is_key)?)
    } else {
        let marked = lookup.marked(graph);
        let width = graph.width(marked);
        let single = |column| {
            let call = AggCall::new(AggFunc::SingleValue, [column], Type::UNKNOWN);
            AggCall { ty: call_type(graph, &call, marked, true), ..call }
        };
        let calls = (0..width).map(single).collect_vec();
        (graph.add(Aggregate::new(Columns::new(), calls), &[marked]), width - 1)
    };
    let lift = Lift::of(graph, &correlate, left);
    let join = lookup.join(graph, &lift, left, right);
    let lifted = lift.padded(graph, join, lift.offset + indicator).apply(graph, project.exprs[0]);
    Some(after_left(graph, call[0], left, join, vec![lifted], &project))
}

/// A scalar aggregate for left rows that are distinct: joins first, and groups by the left row.
fn aggregate_to_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (correlate, left) = (left_correlate(graph, call[0])?, call[1]);
    let result = liftable(graph, call[2]).filter(|it| it.exprs.len() == 1)?;
    let (aggregate, arguments) = (graph.get(call[3]).filter(is_total)?, liftable(graph, call[4])?);
    let lookup = Lookup::of(graph, &correlate, &arguments, call[5])?;
    let lift = Lift::of(graph, &correlate, left);
    let whole_row = Columns::range(0..lift.offset);
    if lookup.condition.is_some() {
        let fits = |outer, own| as_key(graph, outer).is_some() && !graph.has_variable(own);
        let fields = lookup.equalities(graph, fits)?;
        let fields = fields.iter().filter_map(|it| Some(as_key(graph, it[0])?.1)).collect();
        graph.columns_unique_ignoring_nulls(left, &fields).then_some(())?;
        if !graph.columns_unique(left, &fields) && !graph.columns_unique(left, &whole_row) {
            graph.corrects("merges equal outer rows whose key is NULL");
            return None;
        }
    } else {
        graph.columns_unique(left, &whole_row).then_some(())?;
    }
    let counts_rows = |call: &AggCall| call.func == AggFunc::Count && call.args.is_empty();
    let is_blind = |call: &AggCall| {
        (counts_rows(call) || skips_null_row(call) || call.func == AggFunc::SingleValue)
            && call.filter.is_none()
    };
    if !aggregate.calls.iter().all(is_blind) {
        graph.corrects("aggregates the padding of an outer row that has no partner");
        return None;
    }

    let marked = lookup.marked(graph);
    let join = lookup.join(graph, &lift, left, marked);
    let padded = lift.padded(graph, join, graph.width(join) - 1);
    let mut exprs = graph.columns_of(left);
    exprs.extend(arguments.exprs.iter().map(|&expr| padded.apply(graph, expr)));
    exprs.extend(padded.indicator);
    let indicator = exprs.len() - 1;
    let moved = |call: &AggCall| match counts_rows(call) {
        true => AggCall { args: [indicator].into(), ..call.clone() },
        false => call.map_columns(|column| column + lift.offset),
    };
    let calls = aggregate.calls.iter().map(moved).collect_vec();
    let grouped =
        Builder::on(graph, join).project(exprs, &[]).aggregate_calls(whole_row, &calls).draft();
    let value = lift.apply(graph, result.exprs[0]);
    let value = simplify::cast(graph, value, graph.ty(value).with_nullable(true));
    let types = graph.types(call[0]).clone();
    let mut builder = Builder::on(graph, grouped);
    let exprs = (0..lift.offset).map(|column| builder.column(column)).chain([value]).collect_vec();
    Some(builder.project(exprs, &[]).convert(&types, None).build())
}
