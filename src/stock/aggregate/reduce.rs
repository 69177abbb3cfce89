//! Restating AVG, SUM, variances and covariances by simpler calls.

use std::str::FromStr;

use super::keys::constant_argument;
use super::{Extended, every_call, has_empty_set};
use crate::builder::{Builder, GroupKey};
use crate::plan::{
    AggCall, AggFunc, Aggregate, BigDecimal, Dialect, Expr, Func, Graph, List, Rel, Traits, Type,
    TypeKind, Value, native, typing,
};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::functions::CallList;
use crate::simplify::{self, ensure_type};

pub fn has_reducible_call(graph: &Graph, rel: Rel) -> bool {
    !every_call(graph, rel, |call| !is_reducible(call.func))
}

fn is_reducible(func: AggFunc) -> bool {
    use AggFunc::*;
    matches!(
        func.kind(),
        Sum | Avg
            | StddevPop
            | StddevSamp
            | VarPop
            | VarSamp
            | CovarPop
            | CovarSamp
            | RegrSxx
            | RegrSyy
    )
}

pub fn reduce_functions(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    let (input, names) = (graph.input(call[0]), graph.names(call[0]).clone());
    let mut exprs = graph.columns_of(call[0]);
    let mut reducer = Reducer {
        arguments: Extended::of(graph, input),
        graph,
        key_count: aggregate.group.len(),
        may_be_empty: has_empty_set(&aggregate),
        calls: CallList::default(),
    };
    let is_wanted = |agg: &AggCall| is_reducible(agg.func) && call.takes_function(agg.func);
    let has_wanted = aggregate.calls.iter().any(is_wanted);
    call.require(has_wanted, "some call is of a function that it is set to reduce")?;
    let mut reduced_any = false;
    for (agg, output) in aggregate.calls.iter().zip(aggregate.group.len()..) {
        let key = constant_argument(reducer.graph, call[0], agg)
            .and_then(|arg| aggregate.group.position(arg));
        let reduced = match key.filter(|_| aggregate.is_simple()) {
            Some(key) => Some(ensure_type(reducer.graph, exprs[key], agg.ty, false)),
            None if !call.takes_function(agg.func) => None,
            None => reducer.reduce(agg),
        };
        reduced_any |= reduced.is_some();
        exprs[output] = reduced.unwrap_or_else(|| reducer.result(agg.clone()));
    }
    call.require(reduced_any, "some call of a known type can be reduced")?;

    let Reducer { arguments, calls, .. } = reducer;
    let input_names = graph.names(input).clone();
    let mut builder = Builder::on(graph, input);
    if arguments.exprs.len() > input_names.len() {
        builder.project(arguments.exprs, &input_names);
    }
    builder.aggregate_calls(GroupKey::of(&aggregate), &calls.into_vec());
    Some(builder.project(exprs, &names).build())
}

/// The calls that replace those of an aggregate, and the columns that they read.
struct Reducer<'a> {
    graph: &'a mut Graph,
    key_count: usize,
    may_be_empty: bool,
    arguments: Extended,
    calls: CallList,
}

impl Reducer<'_> {
    /// The value of `call`, as an expression of other calls' results.
    fn reduce(&mut self, call: &AggCall) -> Option<Expr> {
        use AggFunc::*;
        let mut types = call.args.iter().map(|&arg| self.graph.ty(self.arguments[arg]));
        if types.any(|ty| ty.kind.is_unknown()) {
            return None;
        }
        let value = match (call.func.kind(), &*call.args) {
            (Sum, &[x]) => return Some(self.sum(call, x)),
            (Avg, &[x]) if self.graph.dialect().is_engine() => return self.engine_average(call, x),
            (Avg, &[x]) => self.average(call, x),
            // An engine's statistics are more exact than these formulas.
            _ if self.graph.dialect().is_engine() => return None,
            // The distinct squares are not the squares of the distinct values.
            _ if call.distinct => {
                self.graph.corrects_if(
                    is_reducible(call.func),
                    "sums the distinct squares for a variance of distinct values",
                );
                return None;
            }
            (VarPop, &[x]) => self.variance(call, x, false),
            (VarSamp, &[x]) => self.variance(call, x, true),
            (kind @ (StddevPop | StddevSamp), &[x]) => {
                let variance = self.variance(call, x, kind == StddevSamp);
                let half = Value::Exact(BigDecimal::from_str("0.5").ok()?);
                let half = simplify::natural_literal(self.graph, half);
                self.graph.call(Func::Power, [variance, half])
            }
            (kind @ (CovarPop | CovarSamp), &[x, y]) => {
                self.covariance(call, x, y, kind == CovarSamp)
            }
            (RegrSxx, &[y, x]) => self.spread(call, x, y),
            (RegrSyy, &[y, x]) => self.spread(call, y, x),
            _ => return None,
        };
        Some(simplify::cast(self.graph, value, call.ty))
    }

    /// The output column of `call`. A count loses the arguments that cannot be NULL.
    fn result(&mut self, mut call: AggCall) -> Expr {
        if matches!(call.func, AggFunc::Count | AggFunc::RegrCount) && !call.distinct {
            let nullable = |&arg: &usize| self.graph.ty(self.arguments[arg]).nullable;
            call.args = call.args.iter().copied().filter(nullable).collect();
        }
        let (position, ty) = self.calls.register(call);
        self.graph.column(self.key_count + position, ty)
    }

    /// `func(args)`, with the clauses of `like`.
    fn like(&mut self, like: &AggCall, func: AggFunc, args: impl Into<List<usize>>) -> AggCall {
        let args = args.into();
        let types: Vec<_> = args.iter().map(|&arg| self.graph.ty(self.arguments[arg])).collect();
        let ty = typing::aggregate_type(
            self.graph,
            func,
            &types,
            self.may_be_empty || like.filter.is_some(),
        );
        AggCall { func, args, ty, name: None, ..like.clone() }
    }

    fn apply(&mut self, like: &AggCall, func: AggFunc, args: impl Into<List<usize>>) -> Expr {
        let call = self.like(like, func, args);
        self.result(call)
    }

    fn as_type(&mut self, expr: Expr, ty: Type) -> Expr {
        ensure_type(self.graph, expr, ty, true)
    }

    /// The column that holds the product of two others, in the type of `call`.
    fn product(&mut self, call: &AggCall, x: usize, y: usize) -> usize {
        let factors = [x, y].map(|column| self.as_type(self.arguments[column], call.ty));
        let product = self.graph.call(Func::Multiply, factors);
        self.arguments.register(self.graph, product)
    }

    /// `call`, on only the rows in which none of `columns` is NULL.
    fn where_present(&mut self, call: &AggCall, columns: &[usize]) -> AggCall {
        let mut tests = Vec::new();
        for &column in columns {
            let value = self.as_type(self.arguments[column], call.ty);
            tests.push(self.graph.call(Func::IsNotNull, [value]));
        }
        self.graph.corrects_if(call.filter.is_some(), fault::DROPS_FILTER);
        tests.extend(call.filter.map(|own| self.arguments[own]));
        let all = tests.into_iter().reduce(|a, b| self.graph.call(Func::And, [a, b]));
        AggCall { filter: all.map(|all| self.arguments.register(self.graph, all)), ..call.clone() }
    }

    /// `CASE WHEN count = number THEN NULL ELSE value END`, where the NULL has type `ty`.
    fn null_if_count(&mut self, count: Expr, number: i64, ty: Type, value: Expr) -> Expr {
        let number = self.graph.integer(number);
        let args = [self.graph.call(Func::Eq, [count, number]), self.graph.null(ty), value];
        self.graph.call(Func::Case, args)
    }

    fn sum(&mut self, call: &AggCall, x: usize) -> Expr {
        let sum = AggCall { name: call.name, ..self.like(call, AggFunc::Sum0, [x]) };
        let sum = self.result(sum);
        if !call.ty.nullable {
            return sum;
        }
        let count = self.apply(call, AggFunc::Count, [x]);
        self.null_if_count(count, 0, self.graph.ty(sum), sum)
    }

    fn average(&mut self, call: &AggCall, x: usize) -> Expr {
        let sum = self.apply(call, AggFunc::Sum, [x]);
        let count = self.apply(call, AggFunc::Count, [x]);
        let sum = self.as_type(sum, call.ty);
        self.graph.call(Func::Divide, [sum, count])
    }

    /// The quotient that an engine's AVG is, to the last digit.
    fn engine_average(&mut self, call: &AggCall, mut x: usize) -> Option<Expr> {
        let (dialect, argument) = (self.graph.dialect(), self.graph.ty(self.arguments[x]));
        match (dialect, argument.kind) {
            // DuckDB scales a decimal's count, and not its sum.
            (Dialect::DuckDb, TypeKind::Decimal) => return None,
            (Dialect::Sqlite, _) if call.distinct => return None,
            (Dialect::Sqlite, _) => {
                let real = self.as_type(self.arguments[x], Type::DOUBLE);
                x = self.arguments.register(self.graph, real);
            }
            _ => _ = dialect.aggregate_type(AggFunc::Sum, &[argument])?,
        }
        let mut sum = self.apply(call, AggFunc::Sum, [x]);
        if dialect == Dialect::Postgres {
            sum = self.as_type(sum, call.ty);
        }
        let args = [sum, self.apply(call, AggFunc::Count, [x])];
        let divide = native::operator(self.graph, "/", Traits::STRICT);
        let quotient = self.graph.typed_call(divide, call.ty, args);
        Some(ensure_type(self.graph, quotient, call.ty, false))
    }

    /// `(SUM(x * x) - SUM(x) * SUM(x) / n) / n`
    fn variance(&mut self, call: &AggCall, x: usize, of_sample: bool) -> Expr {
        let square = self.product(call, x, x);
        let squares = self.apply(call, AggFunc::Sum, [square]);
        let sum = self.apply(call, AggFunc::Sum, [x]);
        let sum = self.as_type(sum, call.ty);
        let count = self.apply(call, AggFunc::Count, [x]);
        let share = self.product_over(sum, sum, count);
        let mut spread = self.graph.call(Func::Subtract, [squares, share]);
        // Rounding can take it below zero.
        if matches!(self.graph.ty(self.arguments[x]).kind, TypeKind::Double | TypeKind::Decimal) {
            let zero = self.graph.integer(0);
            let negative = self.graph.call(Func::Lt, [spread, zero]);
            spread = self.graph.call(Func::Case, [negative, zero, spread]);
        }
        self.per_row(spread, count, of_sample)
    }

    /// `(SUM(x * y) - SUM(x) * SUM(y) / n) / n`
    fn covariance(&mut self, call: &AggCall, x: usize, y: usize, of_sample: bool) -> Expr {
        let present = self.where_present(call, &[x, y]);
        let product = self.product(call, x, y);
        let [products, xs, ys] = [product, x, y].map(|it| self.apply(&present, AggFunc::Sum, [it]));
        let count = self.apply(&present, AggFunc::RegrCount, [x, y]);
        let share = self.product_over(xs, ys, count);
        let spread = self.graph.call(Func::Subtract, [products, share]);
        self.per_row(spread, count, of_sample)
    }

    /// `SUM(x * x) - SUM(x) * SUM(x) / n`, over the rows in which `other` is not NULL either.
    fn spread(&mut self, call: &AggCall, x: usize, other: usize) -> Expr {
        let square = self.product(call, x, x);
        let present = self.where_present(call, &[x, x, other]);
        let [squares, sum] = [square, x].map(|it| self.apply(&present, AggFunc::Sum, [it]));
        let count = self.apply(&present, AggFunc::RegrCount, [x]);
        let share = self.product_over(sum, sum, count);
        let share = self.null_if_count(count, 0, Type::INTEGER, share);
        let terms = [squares, share].map(|term| self.as_type(term, call.ty));
        self.graph.call(Func::Subtract, terms)
    }

    fn product_over(&mut self, a: Expr, b: Expr, count: Expr) -> Expr {
        let product = self.graph.call(Func::Multiply, [a, b]);
        self.graph.call(Func::Divide, [product, count])
    }

    /// Divides by `count`, or for a sample by one less.
    fn per_row(&mut self, total: Expr, mut count: Expr, of_sample: bool) -> Expr {
        if of_sample {
            let one = self.graph.integer(1);
            let one_less = self.graph.call(Func::Subtract, [count, one]);
            count = self.null_if_count(count, 1, self.graph.ty(count), one_less);
        }
        self.graph.call(Func::Divide, [total, count])
    }
}
