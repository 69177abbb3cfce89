//! A rule under another name or other settings, as systems that embed Calcite make them.

use super::{Call, Rule, RuleSpec, SharedRule};
use crate::plan::{BuilderOptions, Graph};

pub(crate) struct Variant {
    pub spec: RuleSpec,
    original: SharedRule,
    pub bloat: Option<i32>,
    pub simplify: Option<bool>,
}

impl Variant {
    pub fn new(name: &str, original: SharedRule) -> Self {
        let mut spec = original.spec().clone();
        spec = spec.described(original.spec().description().to_owned());
        spec.name = name.to_owned().into();
        Self { spec, original, bloat: None, simplify: None }
    }

    /// Makes the operands for the kind of `class` ask for that class. Says whether there are any.
    pub fn match_class(&mut self, kind: crate::plan::Kind, class: &str) -> bool {
        self.spec.operand.set_class_of(kind, class)
    }

    fn with_options<T>(&self, graph: &mut Graph, work: impl FnOnce(&mut Graph) -> T) -> T {
        let usual = graph.settings().builder;
        let (bloat, simplify) =
            (self.bloat.unwrap_or(usual.bloat), self.simplify.unwrap_or(usual.simplify));
        graph.set_builder_options(BuilderOptions { bloat, simplify, ..usual });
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
