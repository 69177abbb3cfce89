//! The statements and client commands that people copy along with a query.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::respell::is_word;
use crate::format::spelling::SESSION_WORDS;
use crate::format::sql_tokens::byte_range;
use crate::plan::SearchPath;
use crate::{Result, Source};

/// Settings that change what a query means, each with the values that do; none stands for any.
const MEANINGS: [(&str, &[&str]); 15] = [
    ("ansi_nulls", &["off"]),
    ("backslash_quote", &["off"]),
    ("case_sensitive_like", &["1", "on", "true"]),
    ("concat_null_yields_null", &["off"]),
    ("datefirst", &[]),
    ("default_collation", &[]),
    ("default_null_order", &[]),
    ("default_order", &["desc", "descending"]),
    ("integer_division", &["1", "on", "true"]),
    ("quoted_identifier", &["off"]),
    ("rowcount", &[]),
    (
        "sql_mode",
        &["ansi", "ansi_quotes", "pipes_as_concat", "no_backslash_escapes", "high_not_precedence"],
    ),
    ("sql_select_limit", &[]),
    ("standard_conforming_strings", &["off"]),
    ("transform_null_equals", &["1", "on", "true"]),
];

/// Leaves only the query in `tokens`, and returns where its tables are to be looked up.
pub(super) fn isolate_query(
    source: &Source,
    tokens: &mut Vec<TokenWithSpan>,
) -> Result<Option<SearchPath>> {
    end_statements_at_client_commands(tokens);
    let (mut start, mut path) = (0, None);
    while let Some(length) = session_statement(&tokens[start..]) {
        let statement = &tokens[start..start + length];
        refuse_change_of_meaning(source, statement)?;
        follow_search_path(statement, &mut path);
        start += length;
    }
    if start == tokens.len() && start > 0 {
        let end = source.text().trim_end().len();
        return Err(source.error(end..end, "no query follows these statements"));
    }
    start += explain_length(&tokens[start..]);
    if let Some(length) = tokens[start..].iter().position(|it| it.token == Token::SemiColon) {
        let mut next = start + length;
        while let Some(length) = session_statement(&tokens[next..]) {
            next += length;
        }
        tokens.drain(start + length + 1..next);
    }
    tokens.drain(..start);
    Ok(path)
}

fn is_any(token: &TokenWithSpan, words: &[&str]) -> bool {
    words.iter().any(|word| is_word(token, word))
}

fn starts_line(tokens: &[TokenWithSpan], at: usize) -> bool {
    at == 0 || at >= tokens.len() || tokens[at - 1].span.end.line < tokens[at].span.start.line
}

fn starts_statement(token: &TokenWithSpan) -> bool {
    is_any(token, &SESSION_WORDS) || is_any(token, &["SELECT", "WITH", "EXPLAIN", "ALTER"])
}

/// Puts semicolons for `GO` and `/` on a line of their own, and for commands such as `\g`.
fn end_statements_at_client_commands(tokens: &mut [TokenWithSpan]) {
    for at in 0..tokens.len() {
        let is_go = is_word(&tokens[at], "GO");
        if !is_go && !matches!(tokens[at].token, Token::Div | Token::Backslash) {
            continue;
        }
        let before = at.checked_sub(1).map(|before| &tokens[before]);
        let is_after_end = before.is_none_or(|before| before.token == Token::SemiColon);
        let end = if tokens[at].token == Token::Backslash {
            let sends = tokens.get(at + 1).is_some_and(|it| is_any(it, &["g", "gx"]));
            let line_end = || (at + 1..).find(|&next| starts_line(tokens, next));
            (is_after_end || sends).then(line_end).flatten()
        } else {
            let is_count = |next: &TokenWithSpan| matches!(next.token, Token::Number(..));
            let end = at + 1 + usize::from(is_go && tokens.get(at + 1).is_some_and(is_count));
            // A column or a table may be called `go`.
            let wants_name = before.is_some_and(|before| match before.token {
                Token::Word(_) => {
                    is_any(before, &["BY", "AS", "FROM", "JOIN", "WHERE", "AND", "OR"])
                }
                Token::Comma | Token::Period | Token::Eq | Token::Plus | Token::Minus => true,
                _ => false,
            });
            let is_last =
                |next: &TokenWithSpan| starts_statement(next) && !is_any(next, &["END", "GO"]);
            let is_alone = (is_after_end || starts_line(tokens, at)) && starts_line(tokens, end);
            (is_alone && !wants_name && tokens.get(end).is_none_or(is_last)).then_some(end)
        };
        tokens[at..end.unwrap_or(at)].iter_mut().for_each(|it| it.token = Token::SemiColon);
    }
}

/// The length of the statement that `tokens` start with, unless it may be the query.
fn session_statement(tokens: &[TokenWithSpan]) -> Option<usize> {
    match tokens {
        [first, ..] if first.token == Token::SemiColon => return Some(1),
        [first, ..] if is_any(first, &SESSION_WORDS) => {}
        [first, second, ..] if is_word(first, "ALTER") && is_word(second, "SESSION") => {}
        _ => return None,
    }
    let mut depth = 0;
    let is_end = |&at: &usize| {
        let token = &tokens[at].token;
        depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
        // SQL Server needs no semicolon.
        *token == Token::SemiColon
            || depth == 0 && starts_line(tokens, at) && starts_statement(&tokens[at])
    };
    Some((1..tokens.len()).find(is_end).unwrap_or(tokens.len()))
}

/// The length of the `EXPLAIN` and its options that `tokens` start with.
fn explain_length(tokens: &[TokenWithSpan]) -> usize {
    let starts_query = |at: usize| {
        let words = ["SELECT", "WITH", "VALUES", "TABLE", "FROM", "INSERT", "UPDATE", "DELETE"];
        // Calcite's options include `WITH TYPE` and `WITH IMPLEMENTATION`.
        let is_option =
            tokens.get(at + 1).is_some_and(|it| is_any(it, &["TYPE", "IMPLEMENTATION"]));
        is_any(&tokens[at], &words) && !(is_option && is_word(&tokens[at], "WITH"))
    };
    if !tokens.first().is_some_and(|first| is_word(first, "EXPLAIN")) {
        return 0;
    }
    let start = (1..tokens.len()).find(|&at| starts_query(at)).unwrap_or(1);
    start - tokens[..start].iter().rev().take_while(|it| it.token == Token::LParen).count()
}

/// A statement's words in lower case, with those in its strings.
fn words(statement: &[TokenWithSpan]) -> Vec<String> {
    let text = statement.iter().map(|it| it.token.to_string()).join(" ").to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).map(Into::into).collect()
}

fn refuse_change_of_meaning(source: &Source, statement: &[TokenWithSpan]) -> Result<()> {
    if !is_any(&statement[0], &["SET", "PRAGMA"]) {
        return Ok(());
    }
    let words = words(statement);
    let changes = |&(name, values): &(&str, &[&str])| {
        let mut rest = words.iter().skip_while(|word| *word != name).skip(1);
        rest.any(|word| match values {
            [] => !["to", "0", "default"].contains(&word.as_str()),
            _ => values.contains(&word.as_str()),
        })
    };
    let Some((name, _)) = MEANINGS.into_iter().find(changes) else { return Ok(()) };
    let span = statement[0].span.union(&statement[statement.len() - 1].span);
    let message = format!("this value of `{name}` changes what the query means");
    Err(source
        .error(byte_range(source, span), message)
        .with_help("write the query for the default value, and leave this statement out"))
}

fn follow_search_path(statement: &[TokenWithSpan], path: &mut Option<SearchPath>) {
    let (verb, mut rest) = (&statement[0], &statement[1..]);
    let mut take = |words: &[&str]| {
        let is_next = rest.len() > 1 && is_any(&rest[0], words);
        rest = &rest[usize::from(is_next)..];
        is_next
    };
    if is_word(verb, "RESET") {
        if statement.iter().any(|it| is_any(it, &["search_path", "ALL"])) {
            *path = None;
        }
    } else if is_word(verb, "USE") {
        // Snowflake and Flink have more to use than a schema.
        if !take(&["WAREHOUSE", "ROLE", "SECONDARY", "MODULES"]) {
            take(&["DATABASE", "SCHEMA", "CATALOG"]);
            *path = Some(SearchPath { schemas: schemas(rest, false), is_database: true });
        }
    } else {
        while take(&["SESSION", "LOCAL", "SET", "CURRENT"]) {}
        if take(&["search_path", "SCHEMA", "CURRENT_SCHEMA"]) {
            take(&["TO"]);
            let is_default = rest.iter().any(|it| is_word(it, "DEFAULT"));
            let schemas = schemas(rest, !is_word(verb, "ALTER"));
            *path = (!is_default).then_some(SearchPath { schemas, is_database: false });
        }
    }
}

/// The names in a list such as `a.b, "C", 'd, e'`.
fn schemas(list: &[TokenWithSpan], folds_case: bool) -> Vec<Vec<Arc<str>>> {
    let mut schemas = vec![Vec::new()];
    for item in list {
        let parts = schemas.len() - 1;
        match &item.token {
            Token::Comma => schemas.push(Vec::new()),
            Token::Word(word) if folds_case && word.quote_style.is_none() => {
                schemas[parts].push(word.value.to_lowercase().into());
            }
            Token::Word(word) => schemas[parts].push(word.value.as_str().into()),
            Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) => {
                let parts = |name: &str| {
                    let parts = name.split('.').map(|part| part.trim_matches([' ', '"']));
                    parts.filter(|part| !part.is_empty()).map(Into::into).collect()
                };
                schemas.extend(text.split(',').map(parts));
            }
            _ => {}
        }
    }
    let holds_no_table = |name: &Arc<str>| ["$user", "pg_catalog", "pg_temp"].contains(&&**name);
    schemas.retain(|parts| !parts.iter().all(holds_no_table));
    schemas
}
