//! From text to sqlparser's syntax tree.

use sqlparser::ast::Query;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};

use super::depth::{Depth, too_deep};
use super::names::join_names;
use super::respell::{is_word, respell, respell_json_operators, respell_mysql_operator};
use super::script::isolate_query;
use super::syntax::Syntax;
use crate::format::limits::MAX_SQL_NESTING;
use crate::format::sql_tokens::{byte_range, tokenize};
use crate::plan::Dialect;
use crate::plan::SearchPath;
use crate::{Error, Result, Source};

/// The tokens of a query, as sqlparser is to see them, how deep they make its trees, and where
/// the statements before it have its tables looked up.
pub(super) fn tokens(
    source: &Source,
    dialect: Dialect,
) -> Result<(Vec<TokenWithSpan>, Depth, Option<SearchPath>)> {
    let mut tokens = tokenize(source, &Syntax(dialect))?;
    join_names(&mut tokens, dialect);
    let search_path = isolate_query(source, &mut tokens)?;
    let depth = Depth::of(source, &tokens)?;
    if dialect == Dialect::Postgres {
        respell_json_operators(&mut tokens);
        for token in &mut tokens {
            match &mut token.token {
                Token::Word(word) if word.quote_style.is_none() => {
                    word.value.make_ascii_lowercase()
                }
                _ => {}
            }
        }
    }
    let mut tokens = respell(source, tokens, dialect)?;
    if dialect == Dialect::MySql {
        tokens.iter_mut().for_each(respell_mysql_operator);
    }
    Ok((tokens, depth, search_path))
}

/// The one query that `tokens` spell.
pub(super) fn query(
    source: &Source,
    dialect: Dialect,
    tokens: Vec<TokenWithSpan>,
) -> Result<Box<Query>> {
    let syntax = Syntax(dialect);
    let last = tokens.last().map_or(Span::empty(), |token| token.span);
    let error = |span, message: String| source.error(byte_range(source, span), message);
    // sqlparser counts a sub-query as several levels.
    let mut parser = Parser::new(&syntax)
        .with_recursion_limit(5 * MAX_SQL_NESTING)
        .with_tokens_with_locations(tokens);
    let first = parser.peek_token();
    let statements = ["INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP"];
    if let Some(statement) = statements.iter().find(|word| is_word(&first, word)) {
        return Err(error(first.span, format!("{statement} is not supported: give a query")));
    }
    let query = parser.parse_query().map_err(|refusal| {
        let next = parser.peek_token_ref();
        let is_cut_off = next.token == Token::EOF || refusal.to_string().ends_with("EOF");
        syntax_error(source, &refusal, if is_cut_off { last } else { next.span })
    })?;
    let mut is_ended = false;
    while parser.consume_token(&Token::SemiColon) {
        is_ended = true;
    }
    match parser.peek_token() {
        next if next.token == Token::EOF => Ok(query),
        next if is_ended => Err(error(next.span, "a second statement starts here".into())
            .with_help("give one query at a time, or use `batch`")),
        next => {
            // A misspelt keyword often passes for an alias, so that the word after it is refused.
            let clauses = ["FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "JOIN", "UNION"];
            let [before, word] = [parser.get_current_token(), &next].map(|t| t.token.to_string());
            let error = error(next.span, format!("unexpected `{word:.40}`"));
            let slips = [word, before].into_iter();
            let slips = slips.filter(|slip| !clauses.iter().any(|c| c.eq_ignore_ascii_case(slip)));
            Err(slips.fold(error, |error, slip| error.suggest(&slip, clauses)))
        }
    }
}

fn syntax_error(source: &Source, refusal: &ParserError, stop: Span) -> Error {
    let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = refusal else {
        return source.error(0..0, too_deep());
    };
    // sqlparser only gives the place as part of the message.
    let located = message.rsplit_once(" at Line: ").and_then(|(message, place)| {
        let (line, column) = place.split_once(", Column: ")?;
        let start = Location::new(line.parse().ok()?, column.parse().ok()?);
        Some((message, start.span_to(Location::new(start.line, start.column + 1))))
    });
    let (message, span) = located.unwrap_or((message, stop));
    let expectation =
        message.strip_prefix("Expected").map(|rest| rest.trim_start_matches([':', ' ']));
    let message = match expectation.and_then(|rest| rest.rsplit_once(", found")) {
        Some((expected, found)) => match found.trim_start_matches(':').trim() {
            "EOF" => format!("expected {expected}, but the query ends here"),
            found => format!("expected {expected}, found `{found:.40}`"),
        },
        None => message.into(),
    };
    source.error(byte_range(source, span), message)
}
