//! A rule under another name or other settings, as systems that embed Calcite make them.

use std::sync::Arc;

use super::{Call, Operand, Rule, RuleSpec, SharedRule};
use crate::plan::{AggFunc, BuilderOptions, Graph, Kind, Switch};

/// What a variant sets in the Config of a stock rule, whose body asks its [`Call`] for that.
#[derive(Debug, Default)]
pub(crate) struct Configuration {
    /// A later one overrides an earlier.
    pub switches: Vec<(&'static str, bool)>,
    pub functions: Option<Vec<AggFunc>>,
}

pub(crate) struct Variant {
    pub spec: RuleSpec,
    original: SharedRule,
    pub bloat: Option<i32>,
    pub switches: Vec<(Switch, bool)>,
    pub configuration: Arc<Configuration>,
}

impl Variant {
    pub fn new(name: &str, original: SharedRule) -> Self {
        let mut spec = original.spec().clone();
        spec = spec.described(original.spec().description().to_owned());
        spec.name = name.to_owned().into();
        Self { spec, original, bloat: None, switches: Vec::new(), configuration: Arc::default() }
    }

    /// Replaces the operands for `kind`, or just the `nth` of them, by what `edit` makes of them.
    pub fn edit_operands(
        &mut self,
        kind: Kind,
        nth: Option<usize>,
        edit: impl Fn(Operand) -> Operand,
    ) {
        let mut met = 0;
        self.spec.operand.edit(kind, &mut |operand| {
            met += 1;
            if nth.is_none_or(|nth| nth == met) { edit(operand) } else { operand }
        });
    }

    fn with_options<T>(&self, graph: &mut Graph, work: impl FnOnce(&mut Graph) -> T) -> T {
        let usual = graph.settings().builder;
        let mut own = BuilderOptions { bloat: self.bloat.unwrap_or(usual.bloat), ..usual };
        self.switches.iter().for_each(|&(switch, on)| *switch(&mut own) = on);
        graph.set_builder_options(own);
        let result = work(graph);
        graph.set_builder_options(usual);
        result
    }
}

impl Rule for Variant {
    fn spec(&self) -> &RuleSpec {
        &self.spec
    }

    fn matches(&self, graph: &mut Graph, call: &mut Call) -> bool {
        self.with_options(graph, |graph| self.original.matches(graph, call))
    }

    fn apply(&self, graph: &mut Graph, call: &mut Call) {
        call.configuration = Some(self.configuration.clone());
        self.with_options(graph, |graph| self.original.apply(graph, call));
    }
}
