//! Filtering before a table function.

use super::scope::{live_variables, rebase};
use crate::builder::Builder;
use crate::plan::{Filter, Graph, Kind, Rel, TableFunction};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};

pub(super) fn rules() -> Vec<SharedRule> {
    let operand = Operand::kind(Kind::Filter).over([Operand::kind(Kind::TableFunction)]);
    vec![
        RuleSpec::new("FILTER_TABLE_FUNCTION_TRANSPOSE", operand)
            .described("FilterTableFunctionTransposeRule")
            .documented(
                "Filters the one input of a table function that passes each column on unchanged. \
                 No plan format says that of a function: only a library user can, by \
                 `TableFunction::passes_columns`. Filters only move down.",
            )
            .with(filter_input),
    ]
}

fn filter_input(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (filter, function): (Filter, TableFunction) = (graph.get(call[0])?, graph.get(call[1])?);
    call.require(function.passes_columns, "the function passes its input's columns on")?;
    let &[input] = graph.inputs(call[1]) else { return None };
    let types = graph.types(input).clone();
    call.require(types.len() == function.row.types.len(), "it adds and drops no column")?;
    let condition = rebase(graph, filter.condition, &types, |column| column);
    let variables = live_variables(graph, call[0]);
    let filtered = Builder::on(graph, input).filter_binding(&variables, [condition]).build();
    Some(graph.with_inputs(call[1], &[filtered]))
}
