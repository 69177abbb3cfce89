//! Generating measures. They are the last columns of a row, so that other scalars keep off them.

use super::Maker;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Expr, Func, Project, Rel, Type, TypeKind, typing,
};

impl Maker<'_> {
    /// The types of the columns before the first measure.
    pub(super) fn plain_columns(&self, rel: Rel) -> Vec<Type> {
        self.graph.types(rel).iter().copied().take_while(|&ty| !is_measure(ty)).collect()
    }

    /// `rel` with one more column, which is a measure over its rows.
    pub(super) fn with_measure(&mut self, rel: Rel) -> Rel {
        let (columns, mut exprs) = (self.plain_columns(rel), self.graph.columns_of(rel));
        exprs.push(self.measure(&columns));
        let names = self.names(exprs.len());
        self.graph.add(Project::new(exprs, names), &[rel])
    }

    fn measure(&mut self, columns: &[Type]) -> Expr {
        let func = self.pick(&[AggFunc::Count, AggFunc::Min, AggFunc::Max]);
        let arg = self.any_column(columns);
        let args = [self.graph.ty(arg)];
        let ty = typing::aggregate_type(&mut self.graph, func, &args, true);
        let name = self.graph.name(func.stock_name().unwrap_or_default());
        let mut formula = self.graph.typed_call(Func::Named(name), ty, [arg]);
        if ty.kind.is_integer() && self.chance(40) {
            let one = self.graph.integer(1);
            formula = self.graph.call(Func::Add, [formula, one]);
        }
        self.graph.call(Func::ValueToMeasure, [formula])
    }

    /// A column to follow `keys` in a projection of `input`: the value of a measure.
    pub(super) fn measure_value(&mut self, input: Rel, keys: &[Expr]) -> Expr {
        let columns = self.plain_columns(input);
        if columns.len() < self.graph.width(input) && self.chance(60) {
            let measure = self.graph.column_of(input, columns.len());
            return self.graph.call(Func::MeasureToValue, [measure]);
        }
        let args = [self.measure(&columns), self.graph.call(Func::SamePartition, keys)];
        self.graph.call(Func::MeasureAt, args)
    }

    /// An aggregate of the measure that `input` ends in, or of its value, if there is one.
    pub(super) fn measuring(&mut self, input: Rel) -> Option<Aggregate> {
        let (&ty, last) = (self.graph.types(input).last()?, self.graph.width(input) - 1);
        if is_measure(ty) {
            let keys = self.some_of(self.plain_columns(input).len(), 2);
            let value =
                typing::aggregate_type(&mut self.graph, AggFunc::MeasureToValue, &[ty], false);
            let call = AggCall::new(AggFunc::MeasureToValue, [last], value);
            return Some(Aggregate::new(Columns::from_iter(keys), [call]));
        }
        let exprs = self.graph.get::<Project>(input)?.exprs;
        (self.graph.func(exprs[last]) == Some(Func::MeasureAt)).then(|| {
            Aggregate::new(
                Columns::range(0..last),
                [AggCall::new(AggFunc::SingleValue, [last], ty)],
            )
        })
    }
}

fn is_measure(ty: Type) -> bool {
    ty.kind == TypeKind::Measure
}
