//! Window functions. As in Calcite, averages and variances over a window become sums and counts.

use itertools::Itertools;

use super::Lowering;
use crate::format::sql::tree::{Aggregate, Bound, Window};
use crate::plan::{
    AggFunc, BigDecimal, Expr, Frame, FrameBound, Func, Over, Type, TypeKind, Value, WindowCall,
    typing, unify,
};
use crate::{Result, simplify};

impl Lowering<'_> {
    pub(super) fn over(&mut self, call: &Aggregate, window: &Window, ty: Type) -> Result<Expr> {
        let whole = [Bound::Preceding(None), Bound::Following(None)];
        let so_far = [Bound::Preceding(None), Bound::CurrentRow];
        let [lower, upper] = match window.bounds {
            _ if !call.func.allows_frame() => so_far,
            _ if window.order.is_empty() && !window.rows => whole,
            bounds => bounds.unwrap_or(so_far),
        };
        let partition = self.each(&window.partition)?;
        let rows = window.rows || call.func == AggFunc::RowNumber;
        let frame = Frame::new(rows, self.frame_bound(lower)?, self.frame_bound(upper)?);
        let keys = self.each(&window.order.iter().map(|key| key.key).collect_vec())?;
        let order = window.order.iter().zip(keys).map(|(key, expr)| key.with_key(expr)).collect();
        let args = self.each(&call.args)?;
        let (distinct, ignore_nulls) = (call.distinct, call.ignore_nulls);
        let template =
            WindowCall { distinct, ignore_nulls, ..WindowCall::new(call.func, [], Type::UNKNOWN) };
        let over = Over::new(
            template,
            partition.into(),
            order,
            Frame { exclude: window.exclude, ..frame },
        );
        let over = Over { stated_nulls: window.stated_nulls.clone(), ..over };
        if self.graph.dialect().is_engine() {
            let is_native = matches!(call.func, AggFunc::Native(_));
            let ty = if is_native { ty } else { self.window_type(&over, call.func, &args) };
            let call = WindowCall { args: args.into(), ty, ..over.call.clone() };
            return Ok(self.graph.over(Over { call, ..over }));
        }
        let expanded = match (call.func.kind(), &*args) {
            (AggFunc::Avg, &[arg]) => self.average(&over, arg),
            (
                AggFunc::StddevPop | AggFunc::StddevSamp | AggFunc::VarPop | AggFunc::VarSamp,
                &[arg],
            ) => self.variance(&over, arg),
            _ => return Ok(self.windowed(&over, call.func, &args)),
        };
        let ty = self.window_type(&over, call.func, &args);
        Ok(simplify::ensure_type(self.graph, expanded, ty, false))
    }

    fn frame_bound(&mut self, bound: Bound) -> Result<FrameBound> {
        Ok(match bound {
            Bound::Preceding(None) => FrameBound::UnboundedPreceding,
            Bound::Preceding(Some(offset)) => FrameBound::Preceding(self.scalar(offset)?),
            Bound::CurrentRow => FrameBound::CurrentRow,
            Bound::Following(Some(offset)) => FrameBound::Following(self.scalar(offset)?),
            Bound::Following(None) => FrameBound::UnboundedFollowing,
        })
    }

    fn window_type(&mut self, over: &Over, func: AggFunc, args: &[Expr]) -> Type {
        use FrameBound::{CurrentRow, UnboundedFollowing, UnboundedPreceding};
        let Frame { lower, upper, exclude, .. } = over.frame;
        // Calcite overlooks that EXCLUDE can leave a frame empty.
        let has_current_row = matches!(lower, UnboundedPreceding | CurrentRow)
            && matches!(upper, CurrentRow | UnboundedFollowing)
            && matches!(exclude, crate::plan::Exclusion::NoOthers | crate::plan::Exclusion::Ties);
        let types = args.iter().map(|&arg| self.graph.ty(arg)).collect_vec();
        typing::aggregate_type(self.graph, func, &types, !has_current_row)
    }

    /// `func(args)` over the window of `over`. A SUM that may be NULL says when it is.
    fn windowed(&mut self, over: &Over, func: AggFunc, args: &[Expr]) -> Expr {
        let ty = self.window_type(over, func, args);
        let graph = &mut *self.graph;
        let mut call = |func, ty| {
            let call = WindowCall { func, args: args.into(), ty, ..over.call.clone() };
            graph.over(Over { call, ..over.clone() })
        };
        if func != AggFunc::Sum || !ty.nullable {
            return call(func, ty);
        }
        let (count, sum) =
            (call(AggFunc::Count, Type::BIGINT), call(func, ty.with_nullable(false)));
        let zero = graph.literal(Value::from(0), Type::BIGINT);
        let has_values = graph.call(Func::Gt, [count, zero]);
        let args = [has_values, simplify::ensure_type(graph, sum, ty, false), graph.null(ty)];
        graph.call(Func::Case, args)
    }

    /// `value`, cast unless it has exactly the type `ty`.
    fn as_type(&mut self, value: Expr, ty: Type) -> Expr {
        if self.graph.ty(value) == ty { value } else { self.cast(value, ty) }
    }

    fn average(&mut self, over: &Over, arg: Expr) -> Expr {
        let (ty, sum) = (
            self.window_type(over, AggFunc::Avg, &[arg]),
            self.windowed(over, AggFunc::Sum, &[arg]),
        );
        // Calcite casts the sum to the type of the average, which it need not fit.
        let args = [self.as_type(sum, ty), self.windowed(over, AggFunc::Count, &[arg])];
        self.graph.call(Func::Divide, args)
    }

    /// `(SUM(x * x) - SUM(x) * SUM(x) / COUNT(x)) / COUNT(x)`, and its kin.
    fn variance(&mut self, over: &Over, arg: Expr) -> Expr {
        let (func, ty) = (over.call.func.kind(), self.window_type(over, over.call.func, &[arg]));
        let wide = match (ty.kind, ty.digits()) {
            (TypeKind::Decimal, (precision, scale)) => {
                unify::derived_decimal(self.graph, 2 * precision, 2 * scale, &[ty])
            }
            _ => ty,
        };
        let widely = |this: &mut Self, func, a, b| {
            let result = this.graph.call(func, [a, b]);
            this.as_type(result, wide)
        };
        let arg = self.as_type(arg, wide);
        let square = widely(self, Func::Multiply, arg, arg);
        let [squares, sum] = [square, arg].map(|summed| {
            let sum = self.windowed(over, AggFunc::Sum, &[summed]);
            self.as_type(sum, wide)
        });
        let count = self.windowed(over, AggFunc::Count, &[arg]);
        let mut divisor = self.as_type(count, ty);
        let squared_sum = widely(self, Func::Multiply, sum, sum);
        let correction = widely(self, Func::Divide, squared_sum, divisor);
        let deviations = widely(self, Func::Subtract, squares, correction);
        if matches!(func, AggFunc::StddevSamp | AggFunc::VarSamp) {
            let (graph, one) = (&mut *self.graph, Value::from(1));
            let (one, null) =
                (graph.literal(one, Type::INTEGER), graph.null(Type::new(TypeKind::Null)));
            let args = vec![
                graph.call(Func::Eq, [count, one]),
                null,
                graph.call(Func::Subtract, [count, one]),
            ];
            divisor = self.case(args);
        }
        if matches!(func, AggFunc::VarPop | AggFunc::VarSamp) {
            return self.graph.call(Func::Divide, [deviations, divisor]);
        }
        let half =
            self.graph.literal(Value::Exact(BigDecimal::new(5.into(), 1)), Type::decimal(2, 1));
        let variance = widely(self, Func::Divide, deviations, divisor);
        self.graph.call(Func::Power, [variance, half])
    }
}
