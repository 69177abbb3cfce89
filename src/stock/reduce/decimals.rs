//! The rule that turns DECIMAL operations into operations on unscaled BIGINTs.

use crate::plan::{Calc, Expr, Exprs, Func, Graph, Rel, Type, TypeKind, Value};
use crate::rule::Call;
use crate::rule::toolkit::steps::simplify_steps;
use crate::util::{HashMap, deep};
use crate::{Error, ErrorKind};

/// Far more than a query has. Past it a call is being reduced again and again, and the Calc would
/// fill the memory long before the firing budget ends the run.
const MAX_NESTING: usize = 300;

pub fn reduce_decimals(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let old: Calc = graph.get(call[0])?;
    let mut known = HashMap::default();
    if old
        .exprs
        .iter()
        .chain(&old.condition)
        .any(|&it| nesting(graph, it, &mut known) > MAX_NESTING)
    {
        let message =
            "CALC_REDUCE_DECIMALS never stops on a negation, ABS or CASE that gives a DECIMAL";
        call.fail(Error::new(ErrorKind::Endless, message).with_help("put a `limit` before it"));
        return None;
    }
    let mut expander = Expander { graph, done: HashMap::default() };
    let mut exprs: Exprs = old.exprs.iter().map(|&expr| expander.all(expr)).collect();
    let mut condition = old.condition.map(|condition| expander.all(condition));
    call.require(exprs != old.exprs || condition != old.condition, "some call is on a DECIMAL")?;
    for expr in exprs.make_mut().iter_mut().chain(&mut condition) {
        *expr = simplify_steps(graph, *expr);
    }
    Some(graph.add(Calc { exprs, condition, ..old }, &[graph.input(call[0])]))
}

/// The most Reinterpret calls on a path through `expr`.
fn nesting(graph: &Graph, expr: Expr, known: &mut HashMap<Expr, usize>) -> usize {
    if let Some(&depth) = known.get(&expr) {
        return depth;
    }
    let within = graph.args(expr).iter().map(|&arg| deep(|| nesting(graph, arg, known))).max();
    let depth = within.unwrap_or(0) + usize::from(graph.func(expr) == Some(Func::Reinterpret));
    known.insert(expr, depth);
    depth
}

struct Expander<'g> {
    graph: &'g mut Graph,
    done: HashMap<Expr, Expr>,
}

fn is_decimal(ty: Type) -> bool {
    ty.kind == TypeKind::Decimal
}

impl Expander<'_> {
    /// Expands every call in `expr` once. The calls that this makes wait for the next firing.
    fn all(&mut self, expr: Expr) -> Expr {
        if let Some(&done) = self.done.get(&expr) {
            return done;
        }
        let args = Exprs::from(self.graph.args(expr));
        let args: Exprs = args.iter().map(|&arg| deep(|| self.all(arg))).collect();
        let call = self.graph.with_args(expr, args);
        let expanded = self.call(call).unwrap_or(call);
        self.done.insert(expr, expanded);
        expanded
    }

    /// `None` if the call needs no expansion, or has none.
    fn call(&mut self, call: Expr) -> Option<Expr> {
        use Func::*;
        let (func, args) = self.graph.as_call(call)?;
        let ty = self.graph.ty(call);
        let types: Vec<_> = args.iter().map(|&arg| self.graph.ty(arg)).collect();
        if !is_decimal(ty) && !types.iter().copied().any(is_decimal) {
            return None;
        }
        let all_numeric = types.iter().all(|ty| ty.kind.is_numeric());
        match (func, &*args) {
            (Reinterpret | IsNull | Row | Search, _) => None,
            (Cast, &[arg]) if all_numeric && ty.kind.is_numeric() => self.cast(arg, ty),
            (Cast, _) => None,
            (Negate | Abs | IsNotNull, &[arg]) => {
                let value = self.unscaled(arg);
                let result = self.graph.typed_call(func, ty, [value]);
                Some(if is_decimal(ty) { self.encode(result, ty, false) } else { result })
            }
            (Add | Subtract | Multiply | Divide | Mod | Eq | Lt | Le | Gt | Ge, &[a, b]) => {
                all_numeric.then(|| self.binary(func, [a, b], ty))?
            }
            (Floor | Ceil, &[arg]) => self.round(arg, func == Ceil, ty),
            (Case, _) => {
                let mut args = args.to_vec();
                for value in args.chunks_mut(2).filter_map(<[_]>::last_mut) {
                    let converted = self.convert(*value, ty);
                    *value = self.unscaled(converted);
                }
                let case = self.graph.typed_call(Case, ty, args);
                Some(if is_decimal(ty) { self.encode(case, ty, false) } else { case })
            }
            _ if is_decimal(ty) => None,
            _ => {
                let double = |(&arg, &ty)| if is_decimal(ty) { self.double(arg) } else { arg };
                let args: Exprs = args.iter().zip(&types).map(double).collect();
                Some(self.graph.with_args(call, args))
            }
        }
    }

    fn cast(&mut self, arg: Expr, to: Type) -> Option<Expr> {
        let from = self.graph.ty(arg);
        let ((from_precision, from_scale), (to_precision, to_scale)) = (from.digits(), to.digits());
        let value = self.unscaled(arg);
        if from == to {
            return Some(arg);
        }
        if to.kind.is_approximate() {
            let mut value = self.double(value);
            if from_scale != 0 {
                let factor = self.approximate_power(from_scale);
                value = self.graph.call(Func::IntegerDivide, [value, factor]);
            }
            return Some(self.convert(value, to));
        }
        let scaled = self.rescale(value, to_scale - from_scale)?;
        if to.kind.is_integer() {
            return Some(self.convert(scaled, to));
        }
        let (from_whole, to_whole) = (from_precision - from_scale, to_precision - to_scale);
        let may_overflow = from.kind.is_approximate()
            || (to_precision < 19 && to_whole < from_whole)
            || (from_scale > to_scale && to_whole == from_whole);
        Some(self.encode(scaled, to, may_overflow))
    }

    fn binary(&mut self, func: Func, args: [Expr; 2], ty: Type) -> Option<Expr> {
        let types = args.map(|arg| self.graph.ty(arg));
        if let Some(approximate) = types.iter().position(|ty| ty.kind.is_approximate()) {
            let mut args = args;
            args[1 - approximate] = self.double(args[1 - approximate]);
            let result = self.graph.call(func, args);
            return Some(self.convert(result, ty));
        }
        let [scale_a, scale_b] = types.map(|ty| ty.digits().1);
        let (scale, [a, b]) = (ty.digits().1, args.map(|arg| self.unscaled(arg)));
        let result = match func {
            Func::Multiply => {
                let product = self.graph.call(func, [a, b]);
                self.rescale(product, scale - scale_a - scale_b)?
            }
            Func::Divide => {
                let args = [a, b].map(|arg| self.double(arg));
                let quotient = self.graph.call(func, args);
                let factor = self.approximate_power(scale - scale_a + scale_b);
                self.graph.call(Func::Multiply, [quotient, factor])
            }
            Func::Mod if (scale_a, scale_b) != (0, 0) => return None,
            _ => {
                let scale = if func.is_comparison() { scale_a.max(scale_b) } else { scale };
                let args = [self.rescale(a, scale - scale_a)?, self.rescale(b, scale - scale_b)?];
                self.graph.call(func, args)
            }
        };
        Some(if is_decimal(ty) { self.encode(result, ty, false) } else { self.convert(result, ty) })
    }

    fn round(&mut self, arg: Expr, up: bool, ty: Type) -> Option<Expr> {
        let scale = self.graph.ty(arg).digits().1;
        if scale == 0 {
            return Some(self.encode(arg, ty, false));
        }
        let (value, unit) = (self.unscaled(arg), power_of_ten(scale)?);
        let (outwards, sign) = if up { (Func::Gt, 1) } else { (Func::Lt, -1) };
        let [zero, margin, unit] = [0, sign * (unit - 1), unit].map(|it| self.bigint(it));
        let moved = self.graph.call(Func::Add, [value, margin]);
        let args = [
            self.graph.call(outwards, [value, zero]),
            self.graph.call(Func::IntegerDivide, [moved, unit]),
            self.graph.call(Func::IntegerDivide, [value, unit]),
        ];
        let whole = self.graph.call(Func::Case, args);
        Some(self.encode(whole, ty, false))
    }

    /// `value` times ten to the `exponent`, rounded half away from zero.
    fn rescale(&mut self, value: Expr, exponent: i32) -> Option<Expr> {
        if exponent == 0 {
            return Some(value);
        }
        if self.graph.ty(value).kind.is_approximate() {
            let factor = self.approximate_power(exponent);
            return Some(self.graph.call(Func::Multiply, [value, factor]));
        }
        let power = power_of_ten(exponent.abs())?;
        let factor = self.bigint(power);
        if exponent > 0 {
            return Some(self.graph.call(Func::Multiply, [value, factor]));
        }
        let [zero, half] = [0, power / 2].map(|it| self.bigint(it));
        let args = [(Func::Gt, zero), (Func::Add, half), (Func::Subtract, half)]
            .map(|(func, operand)| self.graph.call(func, [value, operand]));
        let rounded = self.graph.call(Func::Case, args);
        Some(self.graph.call(Func::IntegerDivide, [rounded, factor]))
    }

    /// The digits of a DECIMAL, as a BIGINT. Other values stay as they are.
    fn unscaled(&mut self, value: Expr) -> Expr {
        match self.graph.ty(value) {
            ty if is_decimal(ty) => {
                let bigint = Type::BIGINT.with_nullable(ty.nullable);
                self.graph.typed_call(Func::Reinterpret, bigint, [value])
            }
            _ => value,
        }
    }

    /// The DECIMAL of type `ty` whose digits are `value`.
    fn encode(&mut self, value: Expr, ty: Type, checks_overflow: bool) -> Expr {
        let digits = self.convert(value, Type::BIGINT.with_nullable(self.graph.ty(value).nullable));
        let check = checks_overflow.then(|| self.graph.boolean(true));
        self.graph.typed_call(
            Func::Reinterpret,
            ty,
            [digits].into_iter().chain(check).collect::<Exprs>(),
        )
    }

    /// In a Calc an argument is a reference to an earlier step, so a literal's cast is not folded.
    fn convert(&mut self, value: Expr, ty: Type) -> Expr {
        if self.graph.ty(value) == ty {
            value
        } else {
            self.graph.typed_call(Func::Cast, ty, [value])
        }
    }

    fn double(&mut self, value: Expr) -> Expr {
        self.convert(value, Type::DOUBLE.with_nullable(self.graph.ty(value).nullable))
    }

    fn bigint(&mut self, value: i64) -> Expr {
        self.graph.literal(Value::from(value), Type::BIGINT)
    }

    fn approximate_power(&mut self, exponent: i32) -> Expr {
        // Parsing rounds once, where `powi` may round at each step.
        let power = format!("1e{exponent}").parse().unwrap_or(f64::NAN);
        self.graph.literal(Value::Double(power), Type::DOUBLE)
    }
}

fn power_of_ten(exponent: i32) -> Option<i64> {
    10_i64.checked_pow(exponent.try_into().ok()?)
}
