//! INTERSECT and EXCEPT as counts over a UNION ALL.

use std::iter::repeat_n;

use super::distinct_inputs;
use crate::builder::{Aggregation, Builder, Projection};
use crate::plan::{AggFunc, Columns, Expr, Func, Graph, Kind, Name, Rel, SetKind, Type, Value};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};

pub(super) fn rules() -> Vec<SharedRule> {
    let intersect = || Operand::logical(Kind::Intersect);
    vec![
        RuleSpec::new("INTERSECT_TO_DISTINCT", intersect())
            .described("IntersectToDistinctRule")
            .documented(
                "Groups each input of an INTERSECT, unites them, and keeps the rows that occur as \
                 often as there are inputs. It does not suit INTERSECT ALL. Each firing removes \
                 an intersection.",
            )
            .with(count_inputs),
        RuleSpec::new("INTERSECT_TO_DISTINCT_NO_AGGREGATE_PUSHDOWN", intersect())
            .described("IntersectToDistinctRule(NoAggregatePushDown)")
            .documented(
                "Tags each row of an INTERSECT with its input's number, unites them, and keeps \
                 the groups in which every tag occurs. It does not suit INTERSECT ALL. Each \
                 firing removes an intersection.",
            )
            .with(intersect_by_tags),
        RuleSpec::new("MINUS_TO_DISTINCT", Operand::logical(Kind::Minus))
            .described("MinusToDistinctRule")
            .documented(
                "Tags each row of an EXCEPT with its input's number, unites them, and keeps the \
                 groups in which only the first tag occurs. It does not suit EXCEPT ALL. Each \
                 firing removes an EXCEPT.",
            )
            .with(minus_by_tags),
    ]
}

fn count_rows() -> Aggregation {
    Aggregation::new(AggFunc::Count, [])
}

/// `column func number`, over the plan so far.
fn compare(builder: &mut Builder, column: usize, func: Func, number: usize) -> Expr {
    let args = [builder.column(column), builder.graph().integer(number as i64)];
    builder.graph().call(func, args)
}

/// The UNION ALL of `inputs`, each with its number as a last column.
fn tagged_union<'g>(graph: &'g mut Graph, inputs: &[Rel], tag: Option<Name>) -> Builder<'g> {
    let with_tag = |(number, &input): (usize, &Rel)| {
        let mut exprs = graph.columns_of(input);
        let names = repeat_n(None, exprs.len()).chain([tag]);
        exprs.push(graph.integer(number as i64));
        Builder::on(graph, input).project_with(Projection::new(exprs).names(names)).build()
    };
    let tagged: Vec<_> = inputs.iter().enumerate().map(with_tag).collect();
    Builder::set_op(graph, SetKind::Union, true, &tagged)
}

fn count_inputs(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (mut inputs, width) = (distinct_inputs(graph, call)?, graph.width(call[0]));
    for input in &mut inputs {
        *input =
            Builder::on(graph, *input).aggregate(Columns::range(0..width), [count_rows()]).build();
    }
    let all = graph.literal(Value::from(inputs.len() as i64), Type::BIGINT);
    let mut builder = Builder::set_op(graph, SetKind::Union, true, &inputs);
    let count = builder.aggregate(Columns::range(0..width), [count_rows()]).column(width);
    let in_all = builder.graph().call(Func::Eq, [count, all]);
    Some(builder.filter([in_all]).select(0..width).build())
}

fn intersect_by_tags(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (inputs, width) = (distinct_inputs(graph, call)?, graph.width(call[0]));
    let tag = graph.name("i");
    let mut builder = tagged_union(graph, &inputs, Some(tag));
    let count_of = |number| {
        let name = builder.graph().name(&format!("count_i{number}"));
        count_rows().filter(compare(&mut builder, width, Func::Eq, number)).named(name)
    };
    let counts: Vec<_> = (0..inputs.len()).map(count_of).collect();
    builder.aggregate(Columns::range(0..width), counts);
    let occurs = |number| compare(&mut builder, width + number, Func::Gt, 0);
    let conditions: Vec<_> = (0..inputs.len()).map(occurs).collect();
    Some(builder.filter(conditions).select(0..width).build())
}

fn minus_by_tags(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (inputs, width) = (distinct_inputs(graph, call)?, graph.width(call[0]));
    let mut builder = tagged_union(graph, &inputs, None);
    let mut exprs = builder.columns();
    exprs.truncate(width);
    exprs.extend((0..inputs.len()).map(|number| compare(&mut builder, width, Func::Eq, number)));
    let flags = builder.project(exprs, &[]).columns().split_off(width);
    builder.aggregate(Columns::range(0..width), flags.iter().map(|&f| count_rows().filter(f)));
    let as_wanted = |number| {
        compare(&mut builder, width + number, if number == 0 { Func::Gt } else { Func::Eq }, 0)
    };
    let conditions: Vec<_> = (0..inputs.len()).map(as_wanted).collect();
    Some(builder.filter(conditions).select(0..width).build())
}
