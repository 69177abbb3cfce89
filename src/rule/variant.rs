//! A rule under another name or other settings, as systems that embed Calcite make them.

use super::{Call, Rule, RuleSpec, SharedRule};
use crate::plan::{BuilderOptions, Graph, Switch};

pub(crate) struct Variant {
    pub spec: RuleSpec,
    original: SharedRule,
    pub bloat: Option<i32>,
    pub switches: Vec<(Switch, bool)>,
}

impl Variant {
    pub fn new(name: &str, original: SharedRule) -> Self {
        let mut spec = original.spec().clone();
        spec = spec.described(original.spec().description().to_owned());
        spec.name = name.to_owned().into();
        Self { spec, original, bloat: None, switches: Vec::new() }
    }

    /// Makes the operands for the kind of `class` ask for that class. Says whether there are any.
    pub fn match_class(&mut self, kind: crate::plan::Kind, class: &str) -> bool {
        self.spec.operand.set_class_of(kind, class)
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
        self.with_options(graph, |graph| self.original.apply(graph, call));
    }
}
