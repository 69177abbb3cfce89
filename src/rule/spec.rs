//! The fixed facts about a rule.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Call, Operand, Rule, SharedRule};
use crate::plan::{Convention, Graph, Rel};

type Text = Cow<'static, str>;

/// How a rule's results stand to its matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Meaning {
    /// They allow the same results.
    #[default]
    Equivalent,
    /// They allow fewer, as when a choice that was free is fixed. Never merged.
    Narrowing,
    /// They may differ, as when a redundant semi-join is dropped on trust. Never merged.
    NoEquivalence,
}

/// How a planner treats a rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It is tried everywhere.
    #[default]
    Plain,
    /// It changes an operator's convention, where a parent wants that.
    Converter {
        /// The convention that it takes.
        from: Convention,
        /// The convention that it gives.
        to: Convention,
        /// Whether it can convert every operator that has `from`.
        guaranteed: bool,
    },
    /// It is tried only on operators that are used at least twice.
    CommonSubexpression,
}

/// A rule's names, operands and other fixed facts.
#[derive(Clone, Debug)]
pub struct RuleSpec {
    pub(super) name: Text,
    description: Option<Text>,
    classes: Vec<Text>,
    doc: Text,
    pub(super) operand: Operand,
    role: Role,
    meaning: Meaning,
    pub(super) substitutes: bool,
    pub(super) prunes: bool,
}

impl RuleSpec {
    /// A plain equivalence, which programs and messages call `name`.
    pub fn new(name: impl Into<Text>, operand: Operand) -> Self {
        Self {
            name: name.into(),
            description: None,
            classes: Vec::new(),
            doc: "".into(),
            operand,
            role: Role::default(),
            meaning: Meaning::default(),
            substitutes: false,
            prunes: false,
        }
    }

    /// Sets Calcite's description, which `lookup` goes by and which orders a group.
    #[must_use]
    pub fn described(self, description: impl Into<Text>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Adds a class that `class` selects it by: its own first, then each superclass. A rule with
    /// none has the class that its description starts with.
    #[must_use]
    pub fn in_class(mut self, class: impl Into<Text>) -> Self {
        self.classes.push(class.into());
        self
    }

    /// Says what the rule does, when that is valid, and why it stops.
    #[must_use]
    pub fn documented(self, doc: impl Into<Text>) -> Self {
        Self { doc: doc.into(), ..self }
    }

    /// Makes it a converter or a common sub-expression rule.
    #[must_use]
    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Marks it as something other than an equivalence.
    #[must_use]
    pub fn with_meaning(self, meaning: Meaning) -> Self {
        Self { meaning, ..self }
    }

    /// Makes it a `SubstitutionRule`, whose matches the Volcano search takes before all others.
    #[must_use]
    pub fn substituting(self) -> Self {
        Self { substitutes: true, ..self }
    }

    /// Has the Volcano search match an operator no more once this rule has a result for it.
    #[must_use]
    pub fn pruning(self) -> Self {
        Self { prunes: true, ..self }
    }

    /// The rule that offers what `rewrite` gives, if anything.
    pub fn with(
        self,
        rewrite: impl Fn(&mut Graph, &mut Call) -> Option<Rel> + Send + Sync + 'static,
    ) -> SharedRule {
        Arc::new(FunctionRule { spec: self, rewrite })
    }

    /// What programs and messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Calcite's description of it, or else its name.
    pub fn description(&self) -> &str {
        self.description.as_deref().unwrap_or(&self.name)
    }

    /// What it does, when that is valid, and why it stops.
    pub fn doc(&self) -> &str {
        &self.doc
    }

    /// What it matches.
    pub fn operand(&self) -> &Operand {
        &self.operand
    }

    /// How a planner treats it.
    pub fn role(&self) -> &Role {
        &self.role
    }

    /// How its results stand to its matches.
    pub fn meaning(&self) -> Meaning {
        self.meaning
    }

    /// Whether it is [substituting](Self::substituting).
    pub(crate) fn substitutes(&self) -> bool {
        self.substitutes
    }

    /// Whether it is [pruning](Self::pruning).
    pub(crate) fn prunes(&self) -> bool {
        self.prunes
    }

    /// Its own class.
    pub(crate) fn class(&self) -> &str {
        match self.classes.first() {
            Some(class) => class,
            None => self.description().split([':', '(']).next().unwrap_or_default(),
        }
    }

    /// Whether the instruction `class name` selects it.
    pub(crate) fn is_in_class(&self, name: &str) -> bool {
        let by_role = match self.role {
            Role::Plain => None,
            Role::Converter { .. } => Some("ConverterRule"),
            Role::CommonSubexpression => Some("CommonRelSubExprRule"),
        };
        let classes = self.classes.iter().map(|class| &**class);
        (classes.chain([self.class(), "RelOptRule", "RelRule"]).chain(by_role))
            .any(|class| class.eq_ignore_ascii_case(name))
    }

    /// Whether Calcite takes the two rules to be equal, whatever their settings.
    pub(crate) fn is_same_rule(&self, other: &Self) -> bool {
        self.description() == other.description()
            && self.class() == other.class()
            && self.operand.has_shape_of(&other.operand)
    }
}

struct FunctionRule<F> {
    spec: RuleSpec,
    rewrite: F,
}

impl<F: Fn(&mut Graph, &mut Call) -> Option<Rel> + Send + Sync> Rule for FunctionRule<F> {
    fn spec(&self) -> &RuleSpec {
        &self.spec
    }

    fn apply(&self, graph: &mut Graph, call: &mut Call) {
        if let Some(result) = (self.rewrite)(graph, call) {
            call.offer(result);
        }
    }
}
