//! Type inference, as Calcite's return type strategies and type factory.

use super::{AggFunc, Expr, Func, Graph, Rel, SetKind, SubQueryKind, Type, Types};

impl Graph {
    /// The type that Calcite infers for a call.
    pub fn return_type(&mut self, func: Func, args: &[Expr]) -> Type {
        let nullable = args.iter().any(|&arg| self.ty(arg).nullable);
        match func {
            _ if (Func::IsDistinctFrom..=Func::IsNotFalse).contains(&func) => Type::BOOLEAN,
            _ if func <= Func::Similar => Type::BOOLEAN.with_nullable(nullable),
            _ => Type::UNKNOWN,
        }
    }

    /// The type that Calcite infers for an aggregate. `may_be_empty` says that a group can have no
    /// rows, as without GROUP BY or with FILTER.
    pub fn aggregate_type(&mut self, func: AggFunc, args: &[Type], may_be_empty: bool) -> Type {
        match (func, args) {
            (AggFunc::Count, _) => Type::BIGINT,
            (_, [arg]) => arg.with_nullable(arg.nullable || may_be_empty),
            _ => Type::UNKNOWN,
        }
    }

    /// The type that Calcite infers for a sub-query.
    pub(super) fn sub_query_type(
        &mut self,
        kind: SubQueryKind,
        _args: &[Expr],
        _plan: Rel,
    ) -> Type {
        if kind == SubQueryKind::Exists { Type::BOOLEAN } else { Type::UNKNOWN }
    }

    /// The narrowest type that holds the values of all, if there is one.
    pub fn least_restrictive(&mut self, types: &[Type]) -> Option<Type> {
        Some(types.first()?.with_nullable(types.iter().any(|ty| ty.nullable)))
    }

    /// The column types of a set operation over inputs with these rows, which are not all alike.
    pub(super) fn set_op_types(&mut self, _kind: SetKind, rows: &[Types]) -> Types {
        let column =
            |index| rows.iter().filter_map(|row| row.get(index).copied()).collect::<Vec<_>>();
        (0..rows[0].len())
            .map(|i| self.least_restrictive(&column(i)).unwrap_or(Type::UNKNOWN))
            .collect()
    }

    /// The type of a column that may be padded with NULL, as by an outer join.
    pub fn padded(&mut self, ty: Type) -> Type {
        ty.with_nullable(true)
    }
}
