//! From text to sqlparser's syntax tree.
//!
//! sqlparser lacks a few of Calcite's clauses. Their tokens are respelt first, as calls of marker
//! functions whose names no user can type.

use std::any::TypeId;

use itertools::Itertools;
use sqlparser::ast::{DataType, Expr, Ident, ObjectName, Query};
use sqlparser::dialect::{Dialect, GenericDialect};
use sqlparser::keywords::{self, Keyword};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};

use super::InputDialect;
use crate::format::schema::{byte_range, tokenize};
use crate::{Error, Result, Source};

/// The last argument of an aggregate, around the keys of WITHIN DISTINCT.
pub(super) const WITHIN_DISTINCT: &str = "\0WITHIN DISTINCT";
/// Around the match condition of a LEFT ASOF JOIN.
pub(super) const LEFT_ASOF: &str = "\0LEFT ASOF";
/// Around the lower bound of BETWEEN SYMMETRIC.
pub(super) const SYMMETRIC: &str = "\0SYMMETRIC";
/// In the name of a window's base window, before what its frame excludes.
pub(super) const EXCLUDE: char = '\0';

/// How deep parentheses and sub-queries may nest, in sqlparser's levels.
const MAX_NESTING: usize = 1000;

/// The one query in `source`.
pub(super) fn query(source: &Source, dialect: InputDialect) -> Result<Box<Query>> {
    let syntax = Syntax(dialect);
    let tokens = respell(source, tokenize(source, &syntax)?)?;
    let last = tokens.last().map_or(Span::empty(), |token| token.span);
    let error = |span, message: String| source.error(byte_range(source, span), message);
    let mut parser =
        Parser::new(&syntax).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
    while parser.consume_token(&Token::SemiColon) {}
    // People paste what they gave their database to see its plan.
    if parser.parse_keyword(Keyword::EXPLAIN) {
        _ = parser.parse_keywords(&[Keyword::PLAN, Keyword::FOR]);
        _ = parser.parse_keyword(Keyword::ANALYZE);
    }
    let first = parser.peek_token();
    let statements = ["INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP"];
    if let Some(statement) = statements.iter().find(|word| is_word(&first, word)) {
        return Err(error(first.span, format!("{statement} is not supported: give a query")));
    }
    let query = parser.parse_query().map_err(|refusal| {
        syntax_error(source, &refusal, parser.peek_token_ref().span.start.line > 0, last)
    })?;
    let mut is_ended = false;
    while parser.consume_token(&Token::SemiColon) {
        is_ended = true;
    }
    match parser.peek_token() {
        next if next.token == Token::EOF => Ok(query),
        next if is_ended => Err(error(next.span, "a second statement starts here".into())
            .with_help("give one query at a time, or use `batch`")),
        next => Err(error(next.span, format!("unexpected `{:.40}`", next.token.to_string()))),
    }
}

fn syntax_error(source: &Source, refusal: &ParserError, is_midway: bool, last: Span) -> Error {
    let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = refusal else {
        return source.error(0..0, format!("the query nests more than {MAX_NESTING} levels deep"));
    };
    // sqlparser only gives the place as part of the message.
    let located = message.rsplit_once(" at Line: ").and_then(|(message, place)| {
        let (line, column) = place.split_once(", Column: ")?;
        let start = Location::new(line.parse().ok()?, column.parse().ok()?);
        Some((message, start.span_to(Location::new(start.line, start.column + 1))))
    });
    let elsewhere = if is_midway && !message.ends_with("EOF") { Span::empty() } else { last };
    let (message, span) = located.unwrap_or((message, elsewhere));
    let message = match message.strip_prefix("Expected: ").and_then(|m| m.rsplit_once(", found")) {
        Some((expected, found)) => match found.trim_start_matches(':').trim() {
            "EOF" => format!("expected {expected}, but the query ends here"),
            found => format!("expected {expected}, found `{found:.40}`"),
        },
        None => message.into(),
    };
    source.error(byte_range(source, span), message)
}

fn is_word(token: &TokenWithSpan, word: &str) -> bool {
    matches!(&token.token, Token::Word(found)
        if found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word))
}

/// Tokens, with the changes to make to them.
struct Respelling {
    tokens: Vec<TokenWithSpan>,
    /// For a parenthesis, where its partner is.
    partners: Vec<usize>,
    /// Tokens to put before the one at a position.
    inserted: Vec<(usize, Token)>,
    removed: Vec<bool>,
}

fn respell(source: &Source, mut tokens: Vec<TokenWithSpan>) -> Result<Vec<TokenWithSpan>> {
    let (mut partners, mut open, mut parameters) = (vec![0; tokens.len()], Vec::new(), 0);
    let error = |span, message: &str| source.error(byte_range(source, span), message);
    for (index, TokenWithSpan { token, span }) in tokens.iter_mut().enumerate() {
        match token {
            Token::LParen => open.push((index, *span)),
            Token::RParen => {
                let (start, _) =
                    open.pop().ok_or_else(|| error(*span, "nothing opens this `)`"))?;
                (partners[start], partners[index]) = (index, start);
            }
            Token::Placeholder(text) if text == "?" => {
                parameters += 1;
                *text = format!("${parameters}");
            }
            Token::Char('‘' | '’' | '“' | '”') => {
                let error = error(*span, "this is a typographic quote");
                return Err(error.with_help("write ' around strings and \" around names"));
            }
            _ => {}
        }
    }
    if let Some((_, span)) = open.pop() {
        return Err(error(span, "nothing closes this `(`"));
    }
    let removed = vec![false; tokens.len()];
    let mut respelling = Respelling { tokens, partners, inserted: Vec::new(), removed };
    for index in 0..respelling.tokens.len() {
        if let Some(feature) = respelling.lacking_feature(index) {
            return Err(error(
                respelling.tokens[index].span,
                &format!("{feature} is not supported"),
            ));
        }
        respelling.respell_at(index);
    }
    Ok(respelling.finish())
}

impl Respelling {
    fn is(&self, index: usize, token: &Token) -> bool {
        self.tokens.get(index).is_some_and(|found| found.token == *token)
    }

    fn has_words(&self, index: usize, phrase: &str) -> bool {
        let mut words = phrase.split(' ').enumerate();
        words.all(|(at, word)| self.tokens.get(index + at).is_some_and(|t| is_word(t, word)))
    }

    fn is_name(&self, index: usize) -> bool {
        matches!(self.tokens.get(index), Some(TokenWithSpan { token: Token::Word(word), .. })
            if !keywords::RESERVED_FOR_TABLE_ALIAS.contains(&word.keyword))
    }

    /// Names what starts at `index`, if it would otherwise be misread or taken for a slip.
    fn lacking_feature(&self, index: usize) -> Option<&'static str> {
        let phrases = ["GROUP BY DISTINCT", "FOR SYSTEM_TIME", "MULTISET UNION"];
        match self.tokens[index].token {
            Token::Word(_) if self.has_words(index, "AS MEASURE") && self.is_name(index + 2) => {
                Some("AS MEASURE")
            }
            Token::LBracket if index > 0 && self.has_words(index - 1, "MULTISET") => {
                Some("MULTISET[...]")
            }
            Token::Word(_) => phrases.into_iter().find(|p| self.has_words(index, p)),
            _ => None,
        }
    }

    /// The position of the first token from `start` on, at its depth, that `stops` or closes it.
    fn find(&self, start: usize, stops: impl Fn(usize) -> bool) -> usize {
        let (mut index, mut brackets) = (start, 0);
        while let Some(next) = self.tokens.get(index) {
            match next.token {
                Token::RParen | Token::SemiColon => break,
                Token::LParen => index = self.partners[index],
                Token::LBracket => brackets += 1,
                Token::RBracket => brackets -= 1,
                _ if brackets == 0 && stops(index) => break,
                _ => {}
            }
            index += 1;
        }
        index
    }

    /// The position of the `]` for the `[` at `start`, or `start` if there is none.
    fn closing_bracket(&self, start: usize) -> usize {
        let mut depth = 0;
        let closes = |next: &TokenWithSpan| {
            depth +=
                i32::from(next.token == Token::LBracket) - i32::from(next.token == Token::RBracket);
            depth == 0
        };
        start + self.tokens[start..].iter().position(closes).unwrap_or(0)
    }

    fn parenthesize(&mut self, start: usize, end: usize) {
        self.inserted.extend([(start, Token::LParen), (end, Token::RParen)]);
    }

    fn respell_at(&mut self, at: usize) {
        let Token::Word(word) = &self.tokens[at].token else { return };
        let opens = |index| self.is(index, &Token::LParen);
        let follows = |token| at > 0 && self.is(at - 1, token);
        match word.keyword {
            Keyword::UNIQUE if opens(at + 1) => {
                self.tokens[at].token = Token::make_word("UNIQUE", Some('"'));
            }
            Keyword::WITHIN
                if follows(&Token::RParen)
                    && self.has_words(at + 1, "DISTINCT")
                    && opens(at + 2) =>
            {
                self.tokens[at - 1].token = Token::Comma;
                self.tokens[at].token = Token::make_word(WITHIN_DISTINCT, Some('"'));
                self.removed[at + 1] = true;
                self.inserted.push((self.partners[at + 2], Token::RParen));
            }
            // `x > SOME (1, 2)`
            Keyword::ANY | Keyword::SOME | Keyword::ALL if opens(at + 1) => {
                let comparisons =
                    [Token::Eq, Token::Neq, Token::Lt, Token::LtEq, Token::Gt, Token::GtEq];
                let is_query =
                    ["SELECT", "WITH", "VALUES"].iter().any(|w| self.has_words(at + 2, w));
                let item_end = self.find(at + 2, |index| self.is(index, &Token::Comma));
                if comparisons.iter().any(follows) && !is_query && self.is(item_end, &Token::Comma)
                {
                    self.parenthesize(at + 2, self.partners[at + 1]);
                }
            }
            Keyword::VALUES if !follows(&Token::Period) && !follows(&Token::Comma) => {
                self.parenthesize_rows(at + 1);
            }
            Keyword::ASOF if self.has_words(at + 1, "JOIN") => self.respell_asof_join(at),
            Keyword::MAP if self.is(at + 1, &Token::LBracket) && !follows(&Token::Period) => {
                let end = self.closing_bracket(at + 1);
                self.removed[at + 1] = true;
                self.removed[end] = true;
                self.parenthesize(at + 1, end);
            }
            Keyword::BETWEEN if self.has_words(at + 1, "SYMMETRIC") => {
                self.tokens[at + 1].token = Token::make_word(SYMMETRIC, Some('"'));
                self.parenthesize(at + 2, self.find(at + 2, |index| self.has_words(index, "AND")));
            }
            Keyword::EXCLUDE => self.respell_exclusion(at),
            _ => {}
        }
    }

    /// `VALUES 1, 2`
    fn parenthesize_rows(&mut self, mut start: usize) {
        let clauses = ["UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "OFFSET", "FETCH"];
        while !self.is(start, &Token::LParen) && !self.has_words(start, "ROW") {
            let end = self.find(start, |index| {
                self.is(index, &Token::Comma) || clauses.iter().any(|w| self.has_words(index, w))
            });
            if end == start || self.has_words(start, "FROM") {
                return;
            }
            self.parenthesize(start, end);
            if !self.is(end, &Token::Comma) {
                return;
            }
            start = end + 1;
        }
    }

    /// `[LEFT] ASOF JOIN t MATCH_CONDITION a < b ON`
    fn respell_asof_join(&mut self, at: usize) {
        let start = self.find(at, |index| self.has_words(index, "MATCH_CONDITION")) + 1;
        let end = self.find(start, |index| self.has_words(index, "ON"));
        if !self.has_words(end, "ON") {
            return;
        }
        self.parenthesize(start, end);
        if at > 0 && self.has_words(at - 1, "LEFT") {
            self.removed[at - 1] = true;
            self.inserted.push((start, Token::make_word(LEFT_ASOF, Some('"'))));
            self.parenthesize(start, end);
        }
    }

    /// `OVER (... EXCLUDE TIES)`
    fn respell_exclusion(&mut self, at: usize) {
        let mut exclusions = ["CURRENT ROW", "TIES", "GROUP", "NO OTHERS"].into_iter();
        let Some(what) = exclusions.find(|what| self.has_words(at + 1, what)) else { return };
        let end = at + 1 + what.split(' ').count();
        if !self.is(end, &Token::RParen) {
            return;
        }
        let first = self.partners[end] + 1;
        let clauses = ["PARTITION", "ORDER", "ROWS", "RANGE", "GROUPS", "EXCLUDE"];
        let is_based = !clauses.iter().any(|clause| self.has_words(first, clause));
        let base = match &self.tokens[first].token {
            Token::Word(base) if is_based => base.value.as_str(),
            _ => "",
        };
        self.inserted.push((first, Token::make_word(&format!("{base}{EXCLUDE}{what}"), Some('"'))));
        self.removed[first] = is_based;
        self.removed[at..end].fill(true);
    }

    fn finish(mut self) -> Vec<TokenWithSpan> {
        if self.inserted.is_empty() {
            return self.tokens;
        }
        self.inserted.sort_by_key(|&(position, _)| position);
        let last = self.tokens.len() - 1;
        let inserted = self.inserted.into_iter().map(|(position, token)| {
            (position, TokenWithSpan::new(token, self.tokens[position.min(last)].span))
        });
        let inserted = inserted.collect_vec();
        let kept = self.tokens.into_iter().enumerate().filter(|&(at, _)| !self.removed[at]);
        inserted.into_iter().merge_by(kept, |a, b| a.0 <= b.0).map(|(_, token)| token).collect()
    }
}

/// What sqlparser is to accept: all that it can in which the dialects do not clash.
#[derive(Debug)]
struct Syntax(InputDialect);

macro_rules! accept {
    ($($feature:ident)*) => {$(
        fn $feature(&self) -> bool {
            true
        }
    )*};
}

impl Dialect for Syntax {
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
            InputDialect::MySql => c == '`',
            InputDialect::Sqlite => matches!(c, '"' | '`' | '['),
            _ => matches!(c, '"' | '`'),
        }
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        self.0 == InputDialect::MySql
    }

    fn ignores_wildcard_escapes(&self) -> bool {
        self.0 == InputDialect::MySql
    }

    fn supports_hash_comment(&self) -> bool {
        self.0 == InputDialect::MySql
    }

    fn supports_table_hints(&self) -> bool {
        self.0 == InputDialect::MySql
    }

    fn supports_projection_trailing_commas(&self) -> bool {
        self.0 == InputDialect::DuckDb
    }

    fn supports_from_first_select(&self) -> bool {
        self.0 == InputDialect::DuckDb
    }

    fn supports_order_by_all(&self) -> bool {
        self.0 == InputDialect::DuckDb
    }

    accept! {
        allow_extract_custom allow_extract_single_quotes supports_array_typedef_with_brackets
        supports_comma_separated_trim supports_cte_materialization supports_double_ampersand_operator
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
