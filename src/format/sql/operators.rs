//! The operators of periods and multisets, which sqlparser lacks.

use sqlparser::ast::{BinaryOperator, Expr, Ident};
use sqlparser::dialect::Precedence;
use sqlparser::keywords::RESERVED_FOR_COLUMN_ALIAS;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::respell::is_word;
use crate::plan::Func;

pub(super) const PERIODS: &[&str] =
    &["CONTAINS", "EQUALS", "PRECEDES", "SUCCEEDS", "IMMEDIATELY PRECEDES", "IMMEDIATELY SUCCEEDS"];
const MEMBERSHIP: &[&str] = &["MEMBER OF", "SUBMULTISET OF", "NOT SUBMULTISET OF"];
const TESTS: &[&str] = &["IS A SET", "IS NOT A SET", "IS EMPTY", "IS NOT EMPTY"];
const SUMS: &[&str] = &[
    "MULTISET UNION ALL",
    "MULTISET UNION DISTINCT",
    "MULTISET UNION",
    "MULTISET EXCEPT ALL",
    "MULTISET EXCEPT DISTINCT",
    "MULTISET EXCEPT",
];
const PRODUCTS: &[&str] =
    &["MULTISET INTERSECT ALL", "MULTISET INTERSECT DISTINCT", "MULTISET INTERSECT"];

/// The function for one of the operators of multisets.
pub(super) fn function(name: &str) -> Option<Func> {
    let is_known = [MEMBERSHIP, TESTS, SUMS, PRODUCTS].iter().any(|names| names.contains(&name));
    Func::from_name(name).or_else(|| Func::from_name(&format!("{name} ALL"))).filter(|_| is_known)
}

/// The operator that comes next, and how tightly it binds.
pub(super) fn next(parser: &Parser) -> Option<(&'static str, Precedence)> {
    let Token::Word(_) = parser.peek_token_ref().token else { return None };
    let find = |phrases: &[&'static str], precedence| {
        let is_next = |phrase: &&str| {
            phrase
                .split(' ')
                .enumerate()
                .all(|(at, word)| is_word(parser.peek_nth_token_ref(at), word))
        };
        Some((phrases.iter().copied().find(is_next)?, precedence))
    };
    // Without a period before it and a value after it, such a word is an alias.
    let is_between_values = || {
        parser.get_current_token().token == Token::RParen
            && match &parser.peek_nth_token_ref(1).token {
                Token::Word(word) => !RESERVED_FOR_COLUMN_ALIAS.contains(&word.keyword),
                next => {
                    !matches!(next, Token::Comma | Token::RParen | Token::SemiColon | Token::EOF)
                }
            }
    };
    (find(PERIODS, Precedence::Between).filter(|_| is_between_values()))
        .or_else(|| find(MEMBERSHIP, Precedence::Between))
        .or_else(|| find(TESTS, Precedence::Is))
        .or_else(|| find(SUMS, Precedence::PlusMinus))
        .or_else(|| find(PRODUCTS, Precedence::MulDivModOp))
}

/// Reads the operator `name` and what follows it. One that follows its only operand gets an empty
/// name for a second.
pub(super) fn parse(
    parser: &mut Parser,
    name: &str,
    left: &Expr,
    precedence: u8,
) -> Result<Expr, ParserError> {
    name.split(' ').for_each(|_| parser.advance_token());
    let right = match TESTS.contains(&name) {
        true => Expr::Identifier(Ident::new("")),
        false => parser.parse_subexpr(precedence)?,
    };
    let op = BinaryOperator::Custom(name.into());
    Ok(Expr::BinaryOp { left: left.clone().into(), op, right: right.into() })
}
