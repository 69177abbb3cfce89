//! Small random changes to a plan, of the kinds that rules get wrong.

use fastrand::Rng;
use hepegg::plan::{
    AggFunc, Aggregate, Columns, Direction, Expr, Filter, FrameBound, Func, Graph, JoinType, Nulls,
    Op, Rel, Scalar, SetKind, Sort, SubQueryKind, TypeKind, Value,
};
use itertools::Itertools;

/// Functions that take the same arguments.
const KIN: &[&[Func]] = {
    use Func::*;
    &[
        &[Eq, Ne, Lt, Le, Gt, Ge, IsDistinctFrom, IsNotDistinctFrom],
        &[And, Or],
        &[IsNull, IsNotNull],
        &[Not, IsTrue, IsNotTrue, IsFalse, IsNotFalse],
        &[Add, Subtract, Multiply],
    ]
};

pub struct Mutator<'a> {
    pub graph: &'a mut Graph,
    pub rng: &'a mut Rng,
}

impl Mutator<'_> {
    /// The plan with one change and the same kinds of column, if the change that was drawn applies.
    pub fn plan(&mut self, rel: Rel) -> Option<Rel> {
        let mut inputs = self.graph.inputs(rel).to_vec();
        let changed = if !inputs.is_empty() && self.rng.u8(..5) < 3 {
            let at = self.rng.usize(..inputs.len());
            inputs[at] = self.plan(inputs[at])?;
            self.graph.with_inputs(rel, &inputs)
        } else if self.rng.u8(..5) == 0 {
            self.wrapped(rel)?
        } else {
            self.operator(rel, inputs)?
        };
        let kinds = |rel| self.graph.types(rel).iter().map(|ty| ty.kind).collect_vec();
        (kinds(changed) == kinds(rel)).then_some(changed)
    }

    /// The plan beneath DISTINCT, a LIMIT that may need many rows to show, or a test for NULL.
    fn wrapped(&mut self, rel: Rel) -> Option<Rel> {
        let op: Op = match self.rng.u8(..3) {
            0 => Aggregate::new(Columns::range(0..self.graph.width(rel)), []).into(),
            1 => Sort::new([], None, self.graph.integer(self.rng.choice([1, 2, 9, 30])?)).into(),
            _ => {
                let column = self.rng.choice(self.graph.columns_of(rel))?;
                Filter::new(self.graph.call(Func::IsNotNull, [column])).into()
            }
        };
        Some(self.graph.add(op, &[rel]))
    }

    fn operator(&mut self, rel: Rel, mut inputs: Vec<Rel>) -> Option<Rel> {
        let mut op = self.graph.op(rel);
        match (&mut op, self.rng.u8(..6)) {
            (_, 0) if !inputs.is_empty() => return self.rng.choice(inputs),
            (Op::Join(join), 1 | 2) if join.match_condition.is_none() => {
                use JoinType::*;
                join.join_type = self.rng.choice([Inner, Left, Right, Full, Semi, Anti])?;
            }
            (Op::Correlate(correlate), 1..) => {
                use JoinType::*;
                correlate.join_type = self.rng.choice([Inner, Left, Semi, Anti])?;
            }
            (Op::SetOp(set), 1 | 2) => set.all = !set.all,
            (Op::SetOp(set), 3 | 4) => {
                set.kind = self.rng.choice([SetKind::Union, SetKind::Intersect, SetKind::Minus])?;
            }
            (Op::SetOp(_), _) => inputs.rotate_left(1),
            (Op::Sort(sort), 1..=3) if !sort.collation.is_empty() => {
                let mut keys = sort.collation.to_vec();
                let at = self.rng.usize(..keys.len());
                match self.rng.u8(..3) {
                    0 => _ = keys.remove(at),
                    1 => keys[at].nulls = self.rng.choice([Nulls::First, Nulls::Last])?,
                    _ => {
                        keys[at].direction =
                            self.rng.choice([Direction::Ascending, Direction::Descending])?
                    }
                }
                sort.collation = keys.into();
            }
            (Op::Aggregate(aggregate), _) => self.aggregate(aggregate)?,
            _ => {
                let target = self.rng.choice(op.scalars())?;
                let row = inputs.iter().flat_map(|&it| self.graph.types(it).to_vec()).collect_vec();
                let row =
                    row.iter().enumerate().map(|(at, &ty)| self.graph.column(at, ty)).collect_vec();
                let changed = self.scalar(target, &row)?;
                op = op.map_scalars(|expr| if expr == target { changed } else { expr });
            }
        }
        let changed = self.graph.copy(rel, op, &inputs);
        self.graph.check(changed).is_ok().then_some(changed)
    }

    fn aggregate(&mut self, aggregate: &mut Aggregate) -> Option<()> {
        if !aggregate.is_simple() && self.rng.bool() {
            let mut sets = aggregate.grouping_sets().to_vec();
            let at = self.rng.usize(1..sets.len().max(2)).min(sets.len() - 1);
            match self.rng.bool() {
                true => sets.push(sets[at].clone()),
                false => sets[at] = Columns::new(),
            }
            *aggregate = aggregate.clone().with_sets(sets);
            return Some(());
        }
        let mut calls = aggregate.calls.to_vec();
        let call = self.rng.choice(calls.iter_mut())?;
        match (call.func, self.rng.u8(..3)) {
            (_, 0) if !call.args.is_empty() => call.distinct = !call.distinct,
            (_, 1) if call.filter.is_some() => call.filter = None,
            (AggFunc::Count, _) if !call.distinct => call.args = [].into(),
            (AggFunc::Min, _) => call.func = AggFunc::Max,
            (AggFunc::Max, _) => call.func = self.rng.choice([AggFunc::Min, AggFunc::AnyValue])?,
            (AggFunc::Sum | AggFunc::Avg, _) => {
                call.func = self.rng.choice([AggFunc::Sum0, AggFunc::Max])?
            }
            (AggFunc::Sum0, _) => {
                (call.func, call.ty) = (AggFunc::Sum, call.ty.with_nullable(true))
            }
            _ => return None,
        }
        aggregate.calls = calls.into();
        Some(())
    }

    fn scalar(&mut self, expr: Expr, row: &[Expr]) -> Option<Expr> {
        let (ty, mut args) = (self.graph.ty(expr), self.graph.args(expr).to_vec());
        if !args.is_empty() && self.rng.bool() {
            let at = self.rng.usize(..args.len());
            args[at] = self.scalar(args[at], row)?;
            return Some(self.graph.with_args(expr, args));
        }
        match self.graph.scalar(expr) {
            Scalar::Column(_) => {
                let is_alike = |&&other: &&Expr| self.graph.ty(other).equals_sans_nullability(ty);
                self.rng.choice(row.iter().filter(is_alike).collect_vec()).copied()
            }
            Scalar::Literal(value) => {
                let other = match &*value {
                    Value::Bool(truth) => Value::Bool(!truth),
                    Value::Exact(number) => Value::Exact(number + self.rng.choice([1, 1, -1, 12])?),
                    Value::Null if ty.kind == TypeKind::Boolean => Value::Bool(self.rng.bool()),
                    Value::Null if ty.kind.is_integer() => 0.into(),
                    Value::Sarg(sarg) => Value::Sarg(sarg.negated().into()),
                    _ => return None,
                };
                Some(self.graph.literal(other, ty))
            }
            Scalar::Call(func, _) if self.rng.u8(..3) > 0 => {
                let kin = KIN.iter().find(|kin| kin.contains(&func))?;
                Some(self.graph.typed_call(*self.rng.choice(*kin)?, ty.with_nullable(true), args))
            }
            Scalar::Call(..) => {
                self.rng.choice(args).filter(|&arg| self.graph.ty(arg).kind == ty.kind)
            }
            Scalar::SubQuery(mut query) => {
                match query.kind {
                    SubQueryKind::Some(func) if self.rng.bool() => {
                        query.kind = SubQueryKind::All(func)
                    }
                    _ => query.plan = self.plan(query.plan)?,
                }
                Some(self.graph.typed_sub_query(query.kind, ty, &query.args, query.plan))
            }
            Scalar::Over(mut over) => {
                match self.rng.u8(..3) {
                    0 => over.partition = [].into(),
                    1 => over.frame.upper = FrameBound::UnboundedFollowing,
                    _ => over.frame.rows = true,
                }
                Some(self.graph.over(*over))
            }
            _ => None,
        }
    }
}
