//! From text to sqlparser's syntax tree.

use std::any::TypeId;

use sqlparser::ast::{DataType, Expr, Ident, ObjectName, Query};
use sqlparser::dialect::{self as syntax, GenericDialect, Precedence};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};

use super::depth::{Depth, too_deep};
use super::names::join_names;
use super::respell::{is_word, respell, respell_mysql_operator};
use super::script::isolate_query;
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
    let mut tokens = respell(source, tokens)?;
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

/// What sqlparser is to accept: all that it can in which the dialects do not clash.
#[derive(Debug)]
struct Syntax(Dialect);

macro_rules! accept {
    ($($feature:ident)*) => {$(
        fn $feature(&self) -> bool {
            true
        }
    )*};
}

impl syntax::Dialect for Syntax {
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_' || c == '$'
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        match self.0 {
            Dialect::MySql => c == '`',
            Dialect::Sqlite => matches!(c, '"' | '`' | '['),
            _ => matches!(c, '"' | '`'),
        }
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        self.0 == Dialect::MySql
    }

    fn ignores_wildcard_escapes(&self) -> bool {
        self.0 == Dialect::MySql
    }

    fn supports_hash_comment(&self) -> bool {
        self.0 == Dialect::MySql
    }

    fn supports_table_hints(&self) -> bool {
        self.0 == Dialect::MySql
    }

    fn supports_projection_trailing_commas(&self) -> bool {
        self.0 == Dialect::DuckDb
    }

    fn supports_from_first_select(&self) -> bool {
        self.0 == Dialect::DuckDb
    }

    fn supports_order_by_all(&self) -> bool {
        self.0 == Dialect::DuckDb
    }

    accept! {
        allow_extract_custom allow_extract_single_quotes supports_array_typedef_with_brackets
        supports_comma_separated_trim supports_cte_materialization
        supports_filter_during_aggregation supports_group_by_expr supports_group_by_with_modifier
        supports_lambda_functions supports_limit_comma supports_match_recognize
        supports_notnull_operator supports_parens_around_table_factor
        supports_select_wildcard_except supports_select_wildcard_exclude
        supports_string_escape_constant
        supports_string_literal_concatenation_with_newline supports_subquery_as_function_arg
        supports_tilde_like_match_operator supports_unicode_string_literal
        supports_values_as_table_factor supports_window_clause_named_window_reference
        supports_window_function_null_treatment_arg
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        use Dialect::{DuckDb, MySql, Postgres};
        Some(Ok(match (&parser.peek_token_ref().token, self.0) {
            (Token::Caret, Postgres | DuckDb | MySql) => {
                self.prec_value(Precedence::MulDivModOp) + 1
            }
            (Token::StringConcat, Postgres | DuckDb) => self.prec_value(Precedence::PlusMinus) - 1,
            _ => return None,
        }))
    }

    /// `(VALUES ...)` as a value, which sqlparser would take for a call.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let [open, next] = parser.peek_tokens_ref();
        (open.token == Token::LParen && is_word(next, "VALUES")).then(|| {
            parser.advance_token();
            let query = parser.parse_query()?;
            parser.expect_token(&Token::RParen).map(|_| Expr::Subquery(query))
        })
    }

    /// Hands the type in `CAST(x AS type)` on as text, for the schema reader's wider grammar.
    fn parse_data_type(&self, parser: &mut Parser) -> Option<Result<DataType, ParserError>> {
        if !is_word(parser.get_current_token(), "AS") {
            return None;
        }
        let (mut words, mut span, mut depth) = (Vec::new(), Span::empty(), 0);
        loop {
            let next = parser.peek_token_ref();
            match next.token {
                Token::RParen if depth == 0 => break,
                Token::EOF => break,
                Token::LParen => depth += 1,
                Token::RParen => depth -= 1,
                _ => {}
            }
            words.push(next.token.to_string());
            span = span.union(&next.span);
            parser.advance_token();
        }
        let name = ObjectName::from(vec![Ident::with_span(span, words.join(" "))]);
        Some(Ok(DataType::Custom(name, Vec::new())))
    }
}
