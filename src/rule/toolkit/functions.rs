//! How aggregate functions can be taken apart, and lists of calls without repeats.

use crate::plan::{AggCall, AggFunc, Expr, Func, Graph, Rel, Type, Value};
use crate::simplify;
use crate::util::IndexMap;

/// How the result for a group follows from those for its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Split {
    /// Counts add up, and multiply across a join.
    Count,
    /// Sums add up, and are multiplied by the count of partners across a join.
    Sum,
    /// The function is applied again.
    Same,
}

impl Split {
    pub fn of(func: AggFunc) -> Option<Self> {
        use AggFunc::*;
        match func.kind() {
            _ if func == ApproxCountDistinct => None,
            Count | RegrCount => Some(Self::Count),
            Sum | Sum0 => Some(Self::Sum),
            Min | Max | AnyValue | SingleValue | BitAnd | BitOr | BitXor => Some(Self::Same),
            _ => None,
        }
    }

    /// That of a call that reads every row of its group.
    pub fn of_call(call: &AggCall) -> Option<Self> {
        Self::of(call.func).filter(|_| !call.distinct && call.within_distinct.is_none())
    }
}

/// The call that combines the results of `call` for the parts of a group, which are in `column`.
pub(crate) fn rolled_up(call: &AggCall, column: usize) -> Option<AggCall> {
    let func = if Split::of_call(call)? == Split::Count { AggFunc::Sum0 } else { call.func };
    let AggCall { name, approximate, ignore_nulls, .. } = *call;
    Some(AggCall { name, approximate, ignore_nulls, ..AggCall::new(func, [column], call.ty) })
}

/// The value of `call` for a group that is a single row of `input`.
pub(crate) fn of_one_row(graph: &mut Graph, call: &AggCall, input: Rel) -> Option<Expr> {
    let args: Vec<_> = call.args.iter().map(|&arg| graph.column_of(input, arg)).collect();
    if Split::of(call.func)? == Split::Count {
        let nullable = args.into_iter().filter(|&arg| graph.ty(arg).nullable).collect::<Vec<_>>();
        let one = graph.literal(Value::from(1), call.ty);
        if nullable.is_empty() {
            return Some(one);
        }
        let tests: Vec<_> = nullable.iter().map(|&it| graph.call(Func::IsNotNull, [it])).collect();
        let args = [graph.and(tests), one, graph.literal(Value::from(0), call.ty)];
        return Some(graph.call(Func::Case, args));
    }
    let arg = *args.first()?;
    if call.func == AggFunc::Sum0 && graph.ty(arg).nullable {
        let zero = simplify::zero(graph, graph.ty(arg).with_nullable(false));
        return Some(graph.call(Func::Coalesce, [arg, zero]));
    }
    Some(arg)
}

pub(crate) fn allows_filter(func: AggFunc) -> bool {
    !func.is_grouping() && func != AggFunc::SingleValue
}

/// Whether a row whose argument is NULL is as good as no row.
pub(crate) fn skips_nulls(call: &AggCall) -> bool {
    use AggFunc::{ArrayAgg, Collect, FirstValue, LastValue, SingleValue};
    call.ignore_nulls
        || !matches!(call.func, ArrayAgg | Collect | FirstValue | LastValue | SingleValue)
}

/// Calls in the order first given. As in Calcite, names and types do not tell two apart.
#[derive(Default)]
pub(crate) struct CallList(IndexMap<AggCall, AggCall>);

impl CallList {
    /// The position and the type of `call`, which is added if it is new.
    pub fn register(&mut self, call: AggCall) -> (usize, Type) {
        let entry = self.0.entry(AggCall { name: None, ty: Type::UNKNOWN, ..call.clone() });
        (entry.index(), entry.or_insert(call).ty)
    }

    pub fn into_vec(self) -> Vec<AggCall> {
        self.0.into_values().collect()
    }
}
