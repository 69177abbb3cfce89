//! `variant NAME of RULE`: a rule under another name, with other settings and operands.

use std::sync::Arc;

use itertools::Itertools;

use super::guard::{GUARDS, Guard, base_class};
use super::words::{SWITCH, at_end_of_item, number};
use crate::plan::{AggFunc, BuilderOptions, Class, Kind};
use crate::rule::text::lexer::{Lexer, Token};
use crate::rule::{Configuration, SharedRule, Variant};
use crate::{Result, stock};

/// A switch in the Config of one of Calcite's rule classes.
#[derive(Debug)]
pub(super) struct Setting {
    pub name: &'static str,
    /// The class that declares the Config.
    pub class: &'static str,
    /// The stock rules that differ only in having it off and on. If there are none, the rule's
    /// body asks for the setting.
    twins: &'static [[&'static str; 2]],
}

macro_rules! settings {
    ($($class:ident: $name:ident $([$($off:literal $on:literal),*])?;)*) => {
        &[$(Setting { name: stringify!($name), class: stringify!($class), twins: &[$($([$off, $on]),*)?] },)*]
    };
}

#[rustfmt::skip]
const SETTINGS: &[Setting] = settings! {
    AggregateExpandDistinctAggregatesRule: using_grouping_sets
        ["AGGREGATE_EXPAND_DISTINCT_AGGREGATES_TO_JOIN" "AGGREGATE_EXPAND_DISTINCT_AGGREGATES"];
    AggregateExpandWithinDistinctRule: throw_if_not_unique;
    AggregateJoinTransposeRule: allow_functions
        ["AGGREGATE_JOIN_TRANSPOSE" "AGGREGATE_JOIN_TRANSPOSE_EXTENDED"];
    CoerceInputsRule: coerce_names;
    FilterJoinRule: smart ["FILTER_INTO_JOIN_DUMB" "FILTER_INTO_JOIN"];
    FilterProjectTransposeRule: copy_filter;
    FilterProjectTransposeRule: copy_project;
    IntersectToDistinctRule: aggregate_pushdown
        ["INTERSECT_TO_DISTINCT_NO_AGGREGATE_PUSHDOWN" "INTERSECT_TO_DISTINCT"];
    JoinAssociateRule: allow_always_true_condition;
    JoinCommuteRule: allow_always_true_condition;
    JoinCommuteRule: right_to_left_only;
    JoinCommuteRule: swap_outer;
    JoinProjectTransposeRule: include_outer [
        "JOIN_PROJECT_BOTH_TRANSPOSE" "JOIN_PROJECT_BOTH_TRANSPOSE_INCLUDE_OUTER",
        "JOIN_PROJECT_LEFT_TRANSPOSE" "JOIN_PROJECT_LEFT_TRANSPOSE_INCLUDE_OUTER",
        "JOIN_PROJECT_RIGHT_TRANSPOSE" "JOIN_PROJECT_RIGHT_TRANSPOSE_INCLUDE_OUTER"
    ];
    JoinPushThroughJoinRule: right ["JoinPushThroughJoinRule.LEFT" "JoinPushThroughJoinRule.RIGHT"];
    ProjectCorrelateTransposeRule: preserve_expressions;
    ProjectFilterTransposeRule: preserve_expressions;
    ProjectFilterTransposeRule: whole_filter;
    ProjectFilterTransposeRule: whole_project;
    ProjectJoinTransposeRule: preserve_expressions;
    ProjectMergeRule: force;
    ProjectSetOpTransposeRule: preserve_expressions;
    ReduceExpressionsRule: match_nullability;
    ReduceExpressionsRule: treat_dynamic_calls_as_constant;
    SortUnionTransposeRule: match_null_fetch
        ["SORT_UNION_TRANSPOSE" "SORT_UNION_TRANSPOSE_MATCH_NULL_FETCH"];
};

/// Calcite's names for the kinds of call that AGGREGATE_REDUCE_FUNCTIONS can reduce.
const REDUCIBLE: [&str; 11] = [
    "AVG",
    "SUM",
    "STDDEV_POP",
    "STDDEV_SAMP",
    "VAR_POP",
    "VAR_SAMP",
    "COVAR_POP",
    "COVAR_SAMP",
    "REGR_SXX",
    "REGR_SYY",
    "REGR_COUNT",
];

/// How a variant differs from the rule that it is made of.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub(super) original: SharedRule,
    pub(super) description: Option<String>,
    pub(super) bloat: Option<i32>,
    /// By position in [`BuilderOptions::SWITCHES`].
    pub(super) builder: Vec<(usize, bool)>,
    pub(super) settings: Vec<(&'static Setting, bool)>,
    pub(super) functions: Option<Vec<AggFunc>>,
    pub(super) operands: Vec<OperandChange>,
}

/// A change to the operands for one kind of operator: to all, or to the `nth`, counted from 1.
#[derive(Clone, Debug)]
pub(super) struct OperandChange {
    pub kind: Kind,
    pub nth: Option<usize>,
    pub asks: Asks,
}

#[derive(Clone, Debug)]
pub(super) enum Asks {
    Class(String),
    /// That the guard gives this answer.
    Guard(Guard, bool),
}

#[derive(Clone, Copy)]
enum Part {
    Bloat,
    Operand,
    If,
    Functions,
    Builder(usize),
    Setting(&'static Setting),
}

impl Recipe {
    pub(super) fn of(original: SharedRule) -> Self {
        let (description, bloat, builder, settings, functions, operands) = Default::default();
        Self { original, description, bloat, builder, settings, functions, operands }
    }

    /// Reads what follows the original's name.
    pub(super) fn read(&mut self, lexer: &mut Lexer, classes: &[Class]) -> Result<()> {
        if let Token::Quoted(_) = lexer.peek()? {
            self.description = Some(lexer.name("a description")?.to_owned());
        }
        while !at_end_of_item(lexer)? {
            match lexer.choice("a setting of this rule", &self.parts())? {
                Part::Bloat => self.bloat = Some(number(lexer, "a whole number")?),
                Part::Builder(index) => {
                    self.builder.push((index, lexer.choice("a switch", SWITCH)?))
                }
                Part::Setting(setting) => {
                    let is_on = lexer.choice("a switch", SWITCH)?;
                    if is_on && setting.name == "treat_dynamic_calls_as_constant" {
                        let error = lexer.error("hepegg does not fold calls such as CURRENT_DATE");
                        return Err(error.with_help("the plan would depend on when it was made"));
                    }
                    self.settings.push((setting, is_on));
                }
                Part::Functions => self.functions = Some(functions(lexer)?),
                Part::Operand => self.change(class(lexer, classes)?, lexer)?,
                Part::If => self.change(guard(lexer)?, lexer)?,
            }
        }
        Ok(())
    }

    fn parts(&self) -> Vec<(&'static str, Part)> {
        let spec = self.original.spec();
        let is_stock = super::java_rule::is_stock(&self.original);
        let has_twin = |setting: &Setting| setting.twins.as_flattened().contains(&spec.name());
        let is_own = |it: &&Setting| {
            is_stock && spec.is_in_class(it.class) && it.twins.is_empty()
                || is_stock && has_twin(it)
        };
        let own = SETTINGS.iter().filter(is_own).map(|it| (it.name, Part::Setting(it)));
        let reduces = is_stock && spec.name() == "AGGREGATE_REDUCE_FUNCTIONS";
        let builder =
            BuilderOptions::SWITCHES.iter().enumerate().map(|(at, it)| (it.0, Part::Builder(at)));
        let common = [("bloat", Part::Bloat), ("operand", Part::Operand), ("if", Part::If)];
        own.chain(reduces.then_some(("functions", Part::Functions)))
            .chain(common)
            .chain(builder)
            .collect()
    }

    fn change(&mut self, change: OperandChange, lexer: &Lexer) -> Result<()> {
        let (count, word) =
            (self.original.spec().operand().count_of(change.kind), change.kind.word());
        match change.nth {
            _ if count == 0 => Err(lexer.error(format!("the rule has no operand for a {word}"))),
            Some(nth) if !(1..=count).contains(&nth) => {
                Err(lexer
                    .error(format!("the rule's operands for a {word} are numbered 1 to {count}")))
            }
            _ => {
                self.operands.push(change);
                Ok(())
            }
        }
    }

    /// The rule that it describes.
    pub(super) fn rule(&self, name: &str) -> Result<SharedRule> {
        let (mut body, mut switches) = (self.original.clone(), Vec::new());
        for &(setting, is_on) in &self.settings {
            match setting.twins.iter().find(|twins| twins.contains(&body.spec().name())) {
                Some(twins) => body = stock::find(twins[usize::from(is_on)])?,
                None => switches.push((setting.name, is_on)),
            }
        }
        let mut variant = Variant::new(name, body);
        let description = self.description.as_deref().unwrap_or(self.original.spec().description());
        variant.spec = variant.spec.described(description.to_owned());
        variant.bloat = self.bloat;
        variant.switches =
            self.builder.iter().map(|&(at, on)| (BuilderOptions::SWITCHES[at].1, on)).collect();
        variant.configuration =
            Arc::new(Configuration { switches, functions: self.functions.clone() });
        for OperandChange { kind, nth, asks } in &self.operands {
            variant.edit_operands(*kind, *nth, |operand| match *asks {
                Asks::Class(ref class) if class == base_class(*kind) => operand.of_any_class(),
                Asks::Class(ref class) => operand.of_class(class),
                Asks::Guard(guard, wanted) => {
                    operand.when(move |graph, rel| (guard.holds)(graph, rel) == wanted)
                }
            });
        }
        Ok(Arc::new(variant))
    }
}

fn functions(lexer: &mut Lexer) -> Result<Vec<AggFunc>> {
    let known =
        REDUCIBLE.iter().filter_map(|&name| Some((name, AggFunc::from_name(name)?))).collect_vec();
    let mut functions = vec![lexer.choice("a function that the rule reduces", &known)?];
    while let Ok(function) = lexer.clone().choice("", &known) {
        lexer.take()?;
        functions.push(function);
    }
    Ok(functions)
}

/// Reads an operand's number, if there is one.
fn nth(lexer: &mut Lexer) -> Result<Option<usize>> {
    let is_there = matches!(lexer.peek()?, Token::Word(word) if word.starts_with(|c: char| c.is_ascii_digit()));
    is_there.then(|| number(lexer, "the number of an operand")).transpose()
}

/// `HiveProject`, `LogicalProject 2`, or `Project` for every class of the kind.
fn class(lexer: &mut Lexer, classes: &[Class]) -> Result<OperandChange> {
    let declared = classes.iter().map(|class| (class.name(), class.kind()));
    let stock = Kind::STOCK
        .iter()
        .flat_map(|&kind| [(kind.logical_class(), kind), (base_class(kind), kind)]);
    let classes = declared.chain(stock).map(|class| (class.0, class)).collect_vec();
    let (class, kind) = lexer.choice("an operator class", &classes)?;
    Ok(OperandChange { kind, nth: nth(lexer)?, asks: Asks::Class(class.to_owned()) })
}

/// `join inner`, or `project 2 not has_over`.
fn guard(lexer: &mut Lexer) -> Result<OperandChange> {
    let kinds =
        GUARDS.iter().flat_map(|guard| guard.kinds).unique().map(|&kind| (kind.word(), kind));
    let kind = lexer.choice("a kind of operator", &kinds.collect_vec())?;
    let (nth, wanted) = (nth(lexer)?, !lexer.eat("not"));
    let guards = GUARDS.iter().filter(|guard| guard.kinds.contains(&kind)).map(|&it| (it.name, it));
    let guard = lexer.choice(&format!("a test of a {}", kind.word()), &guards.collect_vec())?;
    Ok(OperandChange { kind, nth, asks: Asks::Guard(guard, wanted) })
}
