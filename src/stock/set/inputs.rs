//! Reordering, casting, narrowing and folding the inputs of a set operation.

use itertools::Itertools;

use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{Expr, Graph, Kind, Rel, SetKind, SetOp, Value, Values};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::constant::constant_columns;

pub(super) fn rules() -> Vec<SharedRule> {
    let coercing = |kind: Kind| {
        let (word, class) = (kind.word(), kind.logical_class());
        RuleSpec::new(format!("CoerceInputsRule.{}", word.to_uppercase()), Operand::logical(kind))
            .described(format!("CoerceInputsRule:org.apache.calcite.rel.logical.{class}"))
            .documented(format!(
                "Casts each input of a {class} to the column types of its result, as the \
                 operation would itself. It stops when all inputs have those types."
            ))
            .with(coerce_inputs)
    };
    vec![
        RuleSpec::new("INTERSECT_REORDER", Operand::logical(Kind::Intersect))
            .described("IntersectReorderRule")
            .substituting()
            .documented(
                "Orders the inputs of an intersection by their estimated rows, fewest first. \
                 Their order does not matter to the result. It stops when they are in order.",
            )
            .with(smallest_first),
        RuleSpec::new("UNION_PULL_UP_CONSTANTS", Operand::kind(Kind::Union))
            .described("UnionPullUpConstantsRule")
            .substituting()
            .pruning()
            .documented(
                "Takes the columns that have the same one value in every input out of a union, \
                 and projects them above it. Each firing narrows the union, down to one column.",
            )
            .with(pull_up_constants),
        RuleSpec::new("UNION_TO_VALUES", Operand::kind(Kind::Union))
            .described("UnionToValuesRule")
            .documented(
                "Makes one Values of a union of Values that need no cast, without duplicates \
                 unless it is UNION ALL. Each firing removes a union.",
            )
            .with(to_values),
        RuleSpec::new("COERCE_INPUTS", Operand::any())
            .described("CoerceInputsRule:org.apache.calcite.rel.RelNode")
            .documented(
                "Casts the inputs of the operators of exactly one class. This constant is set up \
                 for `RelNode`, which is no operator's own class, so it never fires, in Calcite \
                 or here. Use CoerceInputsRule.UNION, .INTERSECT or .MINUS.",
            )
            .with(|_, call| call.require(false, "the operator's own class is RelNode").and(None)),
        coercing(Kind::Union),
        coercing(Kind::Intersect),
        coercing(Kind::Minus),
    ]
}

fn smallest_first(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (set, inputs): (SetOp, _) = (graph.get(call[0])?, graph.inputs(call[0]).to_vec());
    let sized = inputs.iter().map(|&input| (graph.row_count(input), input));
    let sorted = sized.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, input)| input).collect_vec();
    call.require(sorted != inputs, "an input has fewer rows than one before it")?;
    Some(Builder::set_op(graph, set.kind, set.all, &sorted).build())
}

fn coerce_inputs(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (types, inputs) = (graph.types(call[0]).clone(), graph.inputs(call[0]).to_vec());
    call.require(!types.iter().any(|ty| ty.kind.is_unknown()), "the column types are known")?;
    let names = call.setting("coerce_names", false).then(|| graph.names(call[0]).clone());
    let cast = |&input: &Rel| Builder::on(graph, input).convert(&types, names.as_deref()).build();
    let coerced = inputs.iter().map(cast).collect_vec();
    call.require(coerced != inputs, "an input has other types than the result")?;
    Some(graph.with_inputs(call[0], &coerced))
}

fn pull_up_constants(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (set, row): (SetOp, _) = (graph.get(call[0])?, graph.row(call[0]));
    call.require(row.types.len() > 1, "there are several columns")?;
    // The builder drops a union of one input, and with it the removal of duplicates.
    call.insist(
        set.all || graph.inputs(call[0]).len() > 1,
        "there are several inputs",
        "drops a UNION DISTINCT of one input",
    )?;
    call.require(!graph.has_unknown_width(call[0]), "the columns are known")?;
    let constants = constant_columns(graph, call[0]);
    call.require(!constants.is_empty(), "a column has the same one value in every input")?;
    let (mut varying, mut above) = (Vec::new(), Vec::new());
    for (column, &ty) in row.types.iter().enumerate() {
        above.push(match constants.get(&column) {
            Some(&value) if graph.ty(value) == ty => value,
            Some(&value) => simplify::cast_exactly(graph, value, ty),
            None => {
                varying.push(column);
                graph.column(varying.len() - 1, ty)
            }
        });
    }
    let mut inputs = graph.inputs(call[0]).to_vec();
    for input in &mut inputs {
        let mut builder = Builder::on(graph, *input);
        *input = match varying.is_empty() {
            true => builder.project(&above[..1], &row.names[..1]).build(),
            false => builder.select(varying.iter().copied()).build(),
        };
    }
    let mut builder = Builder::set_op(graph, SetKind::Union, set.all, &inputs);
    Some(builder.project(above, &row.names).convert(&row.types, None).build())
}

fn to_values(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (set, row): (SetOp, _) = (graph.get(call[0])?, graph.row(call[0]));
    let fits = |values: &Values| {
        values.row.types.iter().zip(&row.types).all(|(own, &ty)| own.equals_sans_nullability(ty))
    };
    let inputs = graph.inputs(call[0]).iter().map(|input| graph.get(input.stripped()).filter(fits));
    let inputs: Option<Vec<Values>> = inputs.collect();
    call.require(inputs.is_some(), "every input is a Values with the union's types")?;
    let mut rows = inputs.iter().flatten().flat_map(Values::rows).collect_vec();
    if !set.all {
        let value = |&cell: &Expr| match graph.as_literal(cell) {
            Some(Value::Exact(number)) => Some(Value::Exact(number.normalized())),
            other => other.cloned(),
        };
        rows = rows.into_iter().unique_by(|row| row.iter().map(value).collect_vec()).collect();
    }
    Some(Builder::values(graph, row, &rows).build())
}
