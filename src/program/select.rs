//! Which rules an instruction runs, and in what order.

use std::borrow::Cow;
use std::sync::Arc;

use super::Selection;
use crate::plan::{Convention, Graph};
use crate::rule::{Call, Operand, Role, Rule, RuleSpec, SharedRule};
use crate::util::{java_bucket, java_hash};

impl Selection {
    /// The rules, in the order tried, under a planner that has these `registered`.
    pub(crate) fn rules(&self, registered: &[SharedRule]) -> Cow<'_, [SharedRule]> {
        let those = |chosen: &dyn Fn(&RuleSpec) -> bool| {
            registered.iter().filter(|rule| chosen(rule.spec())).cloned().collect()
        };
        match self {
            Self::Rules(rules) => rules.into(),
            Self::Class(class) => those(&|spec| spec.is_in_class(class)),
            Self::Lookup(description) => those(&|spec| spec.description() == description),
            Self::CommonSubexpressions => those(&|spec| *spec.role() == Role::CommonSubexpression),
            Self::Converters { guaranteed } => converters(registered, *guaranteed).into(),
            Self::Group(members) => {
                let mut pool: Vec<SharedRule> = Vec::new();
                for (member, _) in members {
                    for rule in member.rules(registered).iter() {
                        if !pool.iter().any(|other| other.spec().is_same_rule(rule.spec())) {
                            pool.push(rule.clone());
                        }
                    }
                }
                sort_as_java_hash_set(&mut pool);
                pool.into()
            }
        }
    }
}

/// Calcite pools a group in a `HashSet`.
fn sort_as_java_hash_set(rules: &mut [SharedRule]) {
    let mut buckets = 16;
    while rules.len() * 4 > buckets * 3 {
        buckets *= 2;
    }
    rules.sort_by_cached_key(|rule| java_bucket(java_hash(rule.spec().description()), buckets));
}

fn converters(registered: &[SharedRule], wanted: bool) -> Vec<SharedRule> {
    let mut rules = Vec::new();
    for rule in registered {
        if let Role::Converter { from, to, guaranteed } = rule.spec().role()
            && *guaranteed == wanted
        {
            rules.push(rule.clone());
            if !wanted {
                rules.push(Arc::new(TraitMatching::new(rule.clone(), from.clone(), to.clone())));
            }
        }
    }
    rules
}

/// An optional converter's companion. It converts an operator whose first input already has the
/// new convention, whether or not a parent wants that, and ignores the converter's predicate.
struct TraitMatching {
    spec: RuleSpec,
    converter: SharedRule,
    from: Convention,
    to: Convention,
}

impl TraitMatching {
    fn new(converter: SharedRule, from: Convention, to: Convention) -> Self {
        let name = format!("TraitMatchingRule: {}", converter.spec().description());
        let operand = converter.spec().operand().class_alone().over([Operand::any()]);
        let spec = RuleSpec::new(name, operand).with_meaning(converter.spec().meaning());
        Self { spec, converter, from, to }
    }
}

impl Rule for TraitMatching {
    fn spec(&self) -> &RuleSpec {
        &self.spec
    }

    fn apply(&self, graph: &mut Graph, call: &mut Call) {
        if *graph.convention(call[0]) == self.from && *graph.convention(call[1]) == self.to {
            self.converter.apply(graph, call);
        }
    }
}
