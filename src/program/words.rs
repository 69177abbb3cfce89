//! The words that program text has for versions, options, orders and switches.

use super::{MatchOrder, PlannerOption, Version};
use crate::Result;
use crate::rule::text::lexer::{Lexer, Token};

pub(super) const VERSIONS: &[(&str, Version)] = &[
    ("1.42", Version::V1_42),
    ("1.42.0", Version::V1_42),
    ("1.35", Version::V1_35),
    ("1.35.0", Version::V1_35),
];

pub(super) const OPTIONS: &[(&str, PlannerOption)] = &[
    ("no_dag", PlannerOption::NoDag),
    ("large_plan", PlannerOption::LargePlan),
    ("fired_rules_cache", PlannerOption::FiredRulesCache),
];

pub(super) const ORDERS: &[(&str, MatchOrder)] = &[
    ("arbitrary", MatchOrder::Arbitrary),
    ("bottom_up", MatchOrder::BottomUp),
    ("top_down", MatchOrder::TopDown),
    ("depth_first", MatchOrder::DepthFirst),
];

/// The first word that stands for `value`.
pub(super) fn word_for<T: PartialEq>(value: &T, words: &[(&'static str, T)]) -> &'static str {
    words.iter().find(|(_, meaning)| meaning == value).map_or("", |(word, _)| word)
}

/// Writes the order as program text does.
impl std::fmt::Display for MatchOrder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(word_for(self, ORDERS))
    }
}

pub(super) const SWITCH: &[(&str, bool)] = &[("true", true), ("false", false)];

pub(super) fn at_end_of_item(lexer: &Lexer) -> Result<bool> {
    Ok(matches!(lexer.peek()?, Token::EndOfLine | Token::End | Token::Mark('}')))
}

pub(super) fn number<T: std::str::FromStr>(lexer: &mut Lexer, what: &str) -> Result<T> {
    let word = lexer.name(what)?;
    word.parse().map_err(|_| lexer.expected(what, Token::Word(word)))
}
