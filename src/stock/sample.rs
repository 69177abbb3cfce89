//! Samples and filters.

use bigdecimal::{One, Zero};

use super::scope::live_variables;
use crate::builder::Builder;
use crate::plan::{Filter, Func, Graph, Kind, Rel, Sample, Value};
use crate::rule::{Call, Meaning, Operand, RuleSpec, SharedRule};
use crate::simplify;

pub(super) fn rules() -> Vec<SharedRule> {
    let sample = || Operand::kind(Kind::Sample);
    vec![
        RuleSpec::new("FILTER_SAMPLE_TRANSPOSE", Operand::kind(Kind::Filter).over([sample()]))
            .described("FilterSampleTransposeRule")
            .with_meaning(Meaning::Narrowing)
            .documented(
                "Filters before sampling: each row that passes keeps its chance. As in Calcite, a \
                 sample without a seed gets the seed 0. Filters only move down.",
            )
            .with(filter_first),
        RuleSpec::new("SAMPLE_TO_FILTER", sample())
            .described("SampleToFilterRule")
            .documented(
                "Turns a Bernoulli sample into the filter `RAND() < rate`, which also draws for \
                 each row. Each firing removes a Sample.",
            )
            .with(to_filter),
    ]
}

fn filter_first(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (filter, sample): (Filter, Sample) = (graph.get(call[0])?, graph.get(call[1])?);
    let (variables, input) = (live_variables(graph, call[0]), graph.input(call[1]));
    let mut builder = Builder::on(graph, input);
    builder.filter_binding(&variables, [filter.condition]);
    if sample.rate.is_zero() {
        return Some(builder.empty().build());
    }
    let filtered = builder.build();
    if sample.rate.is_one() {
        return Some(filtered);
    }
    Some(graph.add(Sample { seed: sample.seed.or(Some(0)), ..sample }, &[filtered]))
}

fn to_filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (sample, input): (Sample, _) = (graph.get(call[0])?, graph.input(call[0]));
    call.require(sample.bernoulli, "rows are drawn one by one")?;
    let seed = sample.seed.map(|seed| graph.integer(seed.into()));
    let draw = graph.call(Func::Rand, seed.as_slice());
    let rate = simplify::natural_literal(graph, Value::Exact(sample.rate));
    let condition = graph.call(Func::Lt, [draw, rate]);
    Some(Builder::on(graph, input).filter([condition]).build())
}
