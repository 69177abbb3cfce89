//! Rules that say what one Join says in another form.

use crate::builder::Builder;
use crate::plan::{Columns, Correlate, Graph, Join, JoinType, Kind, Rel};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::fault;
use crate::stock::scope::{lends_row, sides};
use crate::stock::variation::may_vary;

pub(super) fn rules() -> Vec<SharedRule> {
    vec![
        RuleSpec::new("JOIN_PUSH_EXPRESSIONS", Operand::kind(Kind::Join))
            .described("JoinPushExpressionsRule")
            .documented(
                "Has the inputs of a Join compute the deterministic expressions that its equalities \
                 compare, so that it joins on plain columns, under a Project that drops them again. \
                 It stops when only columns are compared.",
            )
            .with(join_push_expressions),
        RuleSpec::new("JOIN_EXTRACT_FILTER", Operand::logical(Kind::Join))
            .described("JoinExtractFilterRule")
            .in_class("JoinExtractFilterRule")
            .in_class("AbstractJoinExtractFilterRule")
            .documented(
                "Makes an inner Join a Filter on a cross join, whose condition is TRUE and which \
                 it leaves alone. FILTER_INTO_JOIN undoes it.",
            )
            .with(join_extract_filter),
        RuleSpec::new("JOIN_TO_CORRELATE", Operand::logical(Kind::Join))
            .described("JoinToCorrelateRule")
            .documented(
                "Makes an inner, left, semi or anti join a Correlate whose right input is filtered \
                 by the condition for each left row. The right input is then evaluated many times, \
                 so it must not be volatile. Each firing removes a Join.",
            )
            .with(join_to_correlate),
    ]
}

fn join_push_expressions(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let old: Join = graph.get(call[0])?;
    let result = Builder::on(graph, call[0]).push_join_expressions().build();
    let same =
        graph.get::<Join>(result).is_some_and(|new| graph.same(new.condition, old.condition));
    call.require(!same, "an equality compares an expression")?;
    Some(result)
}

fn join_extract_filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join: Join = graph.get(call[0])?;
    let condition = join.condition;
    call.require(join.join_type == JoinType::Inner, "it is an inner join")?;
    call.require(!simplify::is_always_true(graph, condition), "there is a condition")?;
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    let cross = Join { condition: graph.boolean(true), ..join };
    let cross = graph.copy(call[0], cross, &sides(graph, call[0]));
    Some(Builder::on(graph, cross).filter([condition]).build())
}

fn join_to_correlate(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    use JoinType::{Anti, Inner, Left, Semi};
    let join: Join = graph.get(call[0])?;
    let [left, right] = sides(graph, call[0]);
    let correlates = matches!(join.join_type, Inner | Left | Semi | Anti);
    call.require(correlates, "it is an inner, left, semi or anti join")?;
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    call.insist(!may_vary(graph, right), "the right input is not volatile", fault::READS_TWICE)?;
    let (width, variable, row) =
        (graph.width(left), graph.fresh_variable(), graph.row_as_type(left));
    let row = graph.variable(variable, row);
    let required = graph.columns_used(&[join.condition]);
    let required: Columns = required.iter().filter(|&column| column < width).collect();
    let condition =
        graph.replace_columns(join.condition, |graph, i, column| match i.checked_sub(width) {
            Some(index) => graph.column(index, graph.ty(column)),
            None => graph.field(row, i),
        });
    let right = Builder::on(graph, right).filter([condition]).build();
    Some(graph.add(Correlate::new(join.join_type, variable, required), &[left, right]))
}
