//! Dropping the constant keys of exchanges.

use super::constant::constant_columns;
use crate::plan::{Distribution, Exchange, Graph, Kind, Rel};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};

pub(super) fn rules() -> Vec<SharedRule> {
    vec![
        RuleSpec::new("EXCHANGE_REMOVE_CONSTANT_KEYS", Operand::logical(Kind::Exchange))
            .described("ExchangeRemoveConstantKeysRule")
            .substituting()
            .pruning()
            .documented(
                "Drops the hash keys that have one value in all rows. With none left, all rows go \
                 to one place, as they did before. Each firing removes a key.",
            )
            .with(drop_constant_keys),
        RuleSpec::new("SORT_EXCHANGE_REMOVE_CONSTANT_KEYS", Operand::logical(Kind::SortExchange))
            .described("SortExchangeRemoveConstantKeysRule")
            .substituting()
            .pruning()
            .in_class("ExchangeRemoveConstantKeysRule")
            .documented(
                "Drops the hash keys and sort keys that have one value in all rows, and so tell \
                 no rows apart. Each firing removes a key.",
            )
            .with(drop_constant_keys),
    ]
}

fn drop_constant_keys(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (old, input): (Exchange, _) = (graph.get(call[0])?, graph.input(call[0]));
    let constants = constant_columns(graph, input);
    let varies = |column: &usize| !constants.contains_key(column);
    let distribution = match &old.distribution {
        Distribution::Hash(keys) if keys.iter().all(varies) => old.distribution.clone(),
        Distribution::Hash(keys) if !keys.iter().any(varies) => Distribution::Single,
        Distribution::Hash(keys) => {
            Distribution::Hash(keys.iter().copied().filter(varies).collect())
        }
        other => other.clone(),
    };
    let collation = (old.collation.as_ref())
        .map(|keys| keys.iter().copied().filter(|key| varies(&key.key)).collect());
    let new = Exchange { distribution, collation };
    call.require(new != old, "a hash key or a sort key is constant")?;
    Some(graph.add(new, &[input]))
}
