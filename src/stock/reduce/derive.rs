//! Rules that derive filters on a join's inputs from its condition.

use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{Func, Graph, Join, JoinType, Kind, Rel};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify::{self, strong};
use crate::stock::scope::sides;

pub(super) fn rules() -> Vec<SharedRule> {
    let is_inner_with_condition = |graph: &Graph, rel: Rel| {
        graph.get::<Join>(rel.stripped()).is_some_and(|join| {
            join.join_type == JoinType::Inner && !simplify::is_always_true(graph, join.condition)
        })
    };
    vec![
        RuleSpec::new("JOIN_PUSH_TRANSITIVE_PREDICATES", Operand::kind(Kind::Join))
            .described("JoinPushTransitivePredicatesRule")
            .documented(
                "Carries what is known of one input of a Join across its equalities, as a Filter on \
                 the other: from `a.x = b.x` and `a.x > 5` follows `b.x > 5`. An input whose rows \
                 are kept without a partner gets none. It stops when both inputs are known to \
                 satisfy all that follows.",
            )
            .with(push_transitive_predicates),
        RuleSpec::new(
            "JOIN_DERIVE_IS_NOT_NULL_FILTER_RULE",
            Operand::logical(Kind::Join).when(is_inner_with_condition),
        )
        .described("JoinDeriveIsNotNullFilterRule")
        .documented(
            "Filters out of an inner Join's inputs the rows with NULL in a column for which the \
             condition then cannot be TRUE. It stops when such columns are known not to be NULL.",
        )
        .with(derive_not_null),
    ]
}

fn push_transitive_predicates(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let inferred = graph.inferred_predicates(call[0]);
    call.require(inferred.iter().any(|side| !side.is_empty()), "something new follows")?;
    let mut inputs = sides(graph, call[0]);
    for (input, conditions) in inputs.iter_mut().zip(inferred).filter(|(_, it)| !it.is_empty()) {
        *input = Builder::on(graph, *input).filter(&*conditions).build();
    }
    Some(graph.with_inputs(call[0], &inputs))
}

fn derive_not_null(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let Join { condition, .. } = graph.get(call[0])?;
    let used = graph.columns_used(&[condition]);
    let keys: Vec<_> =
        used.iter().filter(|&key| strong::is_not_true(graph, condition, &[key].into())).collect();
    let old = sides(graph, call[0]);
    let (mut new, mut offset) = (old, 0);
    for input in &mut new {
        let own = offset..offset + graph.width(*input);
        let mut tests = Vec::new();
        for key in keys.iter().filter(|key| own.contains(key)) {
            let column = graph.column_of(*input, key - offset);
            tests.push(graph.call(Func::IsNotNull, [column]));
        }
        let known = graph.predicates(*input);
        *input = Builder::on(graph, *input).assuming(known).filter(tests).build();
        offset = own.end;
    }
    call.require(new != old, "some key may be NULL")?;
    Some(graph.with_inputs(call[0], &new))
}
