//! Java expressions for rules: Calcite's constants, and Configs made of them.

use itertools::Itertools;

use super::Program;
use super::guard::base_class;
use super::variant::{Asks, OperandChange, Recipe};
use crate::plan::{AggFunc, BuilderOptions};
use crate::rule::SharedRule;
use crate::stock;

/// A local class with which a variant changes its operands, which a Config does not give out.
pub(super) const OPERANDS: &str = include_str!("Operands.java");

/// The methods of `RelBuilder.Config`, in the order of [`BuilderOptions::SWITCHES`].
const BUILDER_METHODS: [&str; BuilderOptions::SWITCHES.len()] = [
    "withSimplify",
    "withSimplifyLimit",
    "withSimplifyValues",
    "withPruneInputOfAggregate",
    "withDedupAggregateCalls",
    "withAggregateUnique",
    "withRemoveRedundantDistinct",
    "withPushJoinCondition",
];

pub(super) fn is_stock(rule: &SharedRule) -> bool {
    stock::find(rule.spec().name()).is_ok_and(|stock| std::sync::Arc::ptr_eq(&stock, rule))
}

impl Program {
    /// Whether its Java needs [`OPERANDS`].
    pub(super) fn changes_operands(&self) -> bool {
        self.recipes.values().any(|recipe| !recipe.operands.is_empty())
    }

    /// A rule that is not made of one of Calcite's stands by its name.
    pub(super) fn java_rule(&self, rule: &SharedRule) -> String {
        let own = self.recipes.get(rule.spec().name()).filter(|_| !is_stock(rule));
        let mut recipe = own.cloned().unwrap_or_else(|| Recipe::of(rule.clone()));
        if !is_stock(&recipe.original) {
            return rule.spec().name().into();
        }
        // A converter has no builder.
        if !recipe.original.spec().is_in_class("ConverterRule") {
            let (mut set, mut usual) = (self.settings.builder, BuilderOptions::default());
            let switches =
                BuilderOptions::SWITCHES.iter().map(|(_, it)| (*it(&mut set), *it(&mut usual)));
            let changed = switches.enumerate().filter(|(_, (set, usual))| set != usual);
            recipe.builder.splice(..0, changed.map(|(index, (set, _))| (index, set)).collect_vec());
            recipe.bloat = recipe.bloat.or((set.bloat != usual.bloat).then_some(set.bloat));
        }
        let (constant, calls) = (constant(&recipe.original), config_calls(&recipe));
        if calls.is_empty() && recipe.operands.is_empty() {
            return constant;
        }
        let config = match constant.strip_suffix(".toRule()") {
            Some(config) => config.to_owned(),
            None => format!("((RelRule<?>) {constant}).config"),
        };
        recipe.operands.iter().fold(config + &calls.concat(), narrowed) + ".toRule()"
    }
}

fn constant(rule: &SharedRule) -> String {
    let name = rule.spec().name();
    match name.split_once('.') {
        None => format!("CoreRules.{name}"),
        Some((class, "DEFAULT")) => format!("{class}.Config.DEFAULT.toRule()"),
        // Calcite has no constants for these.
        Some((class @ "CoerceInputsRule", _)) => {
            let operand = rule.spec().operand().class_alone();
            format!("{class}.Config.DEFAULT.withOperandFor({operand}.class).toRule()")
        }
        _ => name.into(),
    }
}

fn config_calls(recipe: &Recipe) -> Vec<String> {
    let of = |class: &str, call: String| format!(".as({class}.Config.class).{call}");
    let mut calls = Vec::new();
    for &(setting, is_on) in &recipe.settings {
        let call = match setting.name {
            "preserve_expressions" if is_on => {
                "withPreserveExprCondition(e -> !(e instanceof RexOver))".into()
            }
            "preserve_expressions" => "withPreserveExprCondition(e -> false)".into(),
            // The operand has its own copy of this one.
            "allow_functions" => {
                format!("withOperandFor(LogicalAggregate.class, LogicalJoin.class, {is_on})")
            }
            name => {
                let words = name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]);
                format!("with{}({is_on})", words.format(""))
            }
        };
        calls.push(of(setting.class, call));
    }
    if let Some(functions) = &recipe.functions {
        let kinds = functions
            .iter()
            .copied()
            .filter_map(AggFunc::stock_name)
            .map(|it| format!("SqlKind.{it}"));
        calls.push(of(
            "AggregateReduceFunctionsRule",
            format!("withFunctionsToReduce(List.of({}))", kinds.format(", ")),
        ));
    }
    let switches =
        recipe.builder.iter().map(|&(index, on)| format!(".{}({on})", BUILDER_METHODS[index]));
    let options: String =
        switches.chain(recipe.bloat.map(|bloat| format!(".withBloat({bloat})"))).collect();
    let classes = ["ProjectMergeRule", "FilterProjectTransposeRule"];
    let with_own_bloat =
        classes.into_iter().find(|class| recipe.original.spec().is_in_class(class));
    calls.extend(
        with_own_bloat
            .zip(recipe.bloat)
            .map(|(class, bloat)| of(class, format!("withBloat({bloat})"))),
    );
    calls.extend((!options.is_empty()).then(|| {
        format!(".withRelBuilderFactory(RelBuilder.proto(RelBuilder.Config.DEFAULT{options}))")
    }));
    calls.extend(recipe.description.iter().map(|it| format!(".withDescription({it:?})")));
    calls
}

fn narrowed(config: String, OperandChange { kind, nth, asks }: &OperandChange) -> String {
    let (class, test) = match asks {
        Asks::Class(class) => (format!("{class}.class"), "true".into()),
        Asks::Guard(guard, true) => ("null".into(), guard.java(*kind)),
        Asks::Guard(guard, false) => ("null".into(), format!("!({})", guard.java(*kind))),
    };
    let (kind, nth) = (base_class(*kind), nth.unwrap_or(0));
    format!("new Operands({kind}.class, {nth}, {class}, it -> {test}).in({config})")
}
