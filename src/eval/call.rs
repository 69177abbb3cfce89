//! What a function is given.

use super::cast::{Arithmetic, conform};
use super::{Datum, Failure, Outcome};
use crate::plan::{Expr, Func, Graph, Type};

/// A call, apart from the values of its arguments.
pub(super) struct Call<'a> {
    pub graph: &'a Graph,
    pub func: Func,
    pub exprs: &'a [Expr],
    pub ty: Type,
    pub arithmetic: Arithmetic,
}

impl<'a> Call<'a> {
    pub fn new(graph: &'a Graph, expr: Expr, arithmetic: Arithmetic) -> Option<Self> {
        Some(Self {
            graph,
            func: graph.func(expr)?,
            exprs: graph.args(expr),
            ty: graph.ty(expr),
            arithmetic,
        })
    }

    pub fn arg_type(&self, index: usize) -> Type {
        self.graph.ty(self.exprs[index])
    }

    /// `value` as one of the call's type.
    pub fn typed(&self, value: Datum) -> Outcome {
        conform(self.graph, value, self.ty, self.arithmetic)
    }
}

/// A function that gives NULL if any argument is NULL, and so is never given one.
pub(super) type Strict = fn(&Call<'_>, &[Datum]) -> Outcome;

/// The arguments, if there are exactly `N`.
pub(super) fn exactly<const N: usize>(args: &[Datum]) -> Outcome<&[Datum; N]> {
    args.try_into().map_err(|_| Failure::ill_typed())
}
