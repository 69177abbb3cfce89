//! What sqlparser is to accept in each dialect, and how tightly its operators bind.

use std::any::TypeId;

use sqlparser::ast::{BinaryOperator, CastKind, DataType, Expr, Ident, ObjectName, UnaryOperator};
use sqlparser::dialect::{self, GenericDialect, Precedence};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Span, Token};

use super::operators;
use super::respell::{QUERY, is_word};
use crate::plan::Dialect::{self, DuckDb, MySql, Postgres, Sqlite, Standard};

/// Each dialect takes the others' syntax too, where they do not clash.
#[derive(Debug)]
pub(super) struct Syntax(pub Dialect);

/// A name as it was written. sqlparser's own display does not always double a quote inside it.
pub(super) fn spelling(name: &Ident) -> String {
    match name.quote_style {
        None => name.value.clone(),
        Some('[') => format!("[{}]", name.value),
        Some(quote) => {
            format!("{quote}{}{quote}", name.value.replace(quote, &format!("{quote}{quote}")))
        }
    }
}

macro_rules! accept {
    ($($dialects:pat => $($feature:ident)*;)*) => {$($(
        fn $feature(&self) -> bool {
            matches!(self.0, $dialects)
        }
    )*)*};
}

impl Syntax {
    /// How tightly the engine binds the operator `name` of its facts. All are below `::`.
    fn level(&self, name: &str) -> Option<u8> {
        let mut levels = self.0.facts()?.precedence.iter();
        let position = levels.position(|level| level.split(' ').any(|listed| listed == name))?;
        Some(5 + 2 * position as u8)
    }

    /// The level of the infix or postfix operator that comes next, if the engine's facts give it.
    fn next_level(&self, parser: &Parser) -> Option<u8> {
        let [first, second] = parser.peek_tokens_ref();
        let word = |token: &Token| match token {
            Token::Word(word) if word.quote_style.is_none() => Some(word.value.to_lowercase()),
            _ => None,
        };
        let name = match (&first.token, word(&first.token).as_deref()) {
            (_, Some("not")) if is_word(second, "NULL") => "is".into(),
            (_, Some("not")) => word(&second.token).filter(|next| next != "not")?,
            (_, Some("at")) if !is_word(second, "TIME") => return Some(0),
            (_, Some("operator")) if second.token == Token::LParen => "other".into(),
            (_, Some("overlaps")) => "between".into(),
            (_, Some("other" | "sign")) | (Token::Word(_), None) => return None,
            (_, Some(word)) => return self.level(word),
            (Token::Mul, _) if second.token == Token::Mul && self.0 == DuckDb => "**".into(),
            (Token::DoubleEq, _) => "=".into(),
            (Token::Neq, _) => "<>".into(),
            (symbol, _) if is_operator(symbol) => {
                return self.level(&symbol.to_string()).or_else(|| self.level("other"));
            }
            _ => return None,
        };
        self.level(&name)
    }

    /// The operators that sqlparser only knows under its own dialects, or not at all.
    fn own_infix(&self, parser: &mut Parser) -> Option<&'static str> {
        let [first, second] = parser.peek_tokens_ref();
        let (name, length) = match first.token {
            Token::Mul if second.token == Token::Mul && self.0 == DuckDb => ("**", 2),
            Token::Sharp => ("#", 1),
            _ if is_word(first, "MOD") => ("%", 1),
            _ if is_word(first, "GLOB") => ("GLOB", 1),
            _ if is_word(first, "MATCH") => ("MATCH", 1),
            _ if is_word(first, "NOT") && is_word(second, "GLOB") => ("NOT GLOB", 2),
            _ => return None,
        };
        (0..length).for_each(|_| parser.advance_token());
        Some(name)
    }
}

fn is_operator(token: &Token) -> bool {
    let is_mark = |c| "+-*/<>=~!@#%^&|?".contains(c);
    !matches!(token, Token::Word(_) | Token::Placeholder(_) | Token::RArrow | Token::EOF)
        && token.to_string().chars().all(is_mark)
}

impl dialect::Dialect for Syntax {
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
            MySql => c == '`',
            Sqlite => matches!(c, '"' | '`' | '['),
            _ => matches!(c, '"' | '`'),
        }
    }

    accept! {
        _ => allow_extract_custom allow_extract_single_quotes supports_array_typedef_with_brackets
            supports_comma_separated_trim supports_cte_materialization
            supports_filter_during_aggregation supports_group_by_expr
            supports_group_by_with_modifier supports_limit_comma supports_match_recognize
            supports_notnull_operator supports_parens_around_table_factor
            supports_select_wildcard_except supports_select_wildcard_exclude
            supports_string_escape_constant supports_string_literal_concatenation_with_newline
            supports_subquery_as_function_arg supports_tilde_like_match_operator
            supports_unicode_string_literal supports_values_as_table_factor
            supports_window_clause_named_window_reference
            supports_window_function_null_treatment_arg;
        // To an engine, `->` reads JSON.
        Standard => supports_lambda_functions;
        Postgres | DuckDb | Sqlite | MySql => supports_bitwise_shift_operators
            supports_non_decimal_integer_literals;
        Postgres | DuckDb | Sqlite => supports_numeric_literal_underscores;
        Postgres | DuckDb => supports_nested_comments supports_named_fn_args_with_assignment_operator;
        Postgres => supports_table_inheritance_markers supports_order_by_using_operator;
        DuckDb => supports_projection_trailing_commas supports_from_first_select
            supports_order_by_all supports_dictionary_syntax support_map_literal_syntax
            supports_lambda_keyword_syntax supports_select_wildcard_replace
            supports_select_wildcard_rename;
        Sqlite => supports_is_operator supports_indexed_by supports_in_empty_list
            supports_cross_join_constraint;
        MySql => supports_string_literal_backslash_escape ignores_wildcard_escapes
            supports_hash_comment supports_table_hints supports_string_literal_concatenation
            requires_single_line_comment_whitespace supports_multiline_comment_hints
            require_interval_qualifier
            supports_select_modifiers supports_match_against supports_table_partitions;
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        let name = match precedence {
            Precedence::Or => "or",
            Precedence::And => "and",
            Precedence::UnaryNot => "not",
            Precedence::Is => "is",
            Precedence::Eq => "=",
            Precedence::Between => "between",
            Precedence::Like => "like",
            // sqlparser reads what follows a sign at the first of these, and `~` at the second.
            Precedence::MulDivModOp => "sign",
            Precedence::PlusMinus if matches!(self.0, Postgres | DuckDb) => "other",
            Precedence::PlusMinus => "sign",
            _ => "",
        };
        self.level(name).unwrap_or_else(|| GenericDialect.prec_value(precedence))
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        if is_word(parser.peek_token_ref(), "ISNULL") {
            return Some(Ok(self.level("isnull").unwrap_or(self.prec_value(Precedence::Is))));
        }
        if self.0 == Standard {
            return Some(Ok(self.prec_value(operators::next(parser)?.1)));
        }
        self.next_level(parser).map(Ok)
    }

    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        if self.0 == Standard
            && let Some((name, _)) = operators::next(parser)
        {
            return Some(operators::parse(parser, name, left, precedence));
        }
        let left = || Box::new(left.clone());
        if is_word(parser.peek_token_ref(), "ISNULL") {
            parser.advance_token();
            return Some(Ok(Expr::IsNull(left())));
        }
        let op = BinaryOperator::Custom(self.own_infix(parser)?.into());
        let right = parser.parse_subexpr(precedence);
        Some(right.map(|right| Expr::BinaryOp { left: left(), op, right: Box::new(right) }))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let [open, next] = parser.peek_tokens_ref();
        let is_bang = open.token == Token::ExclamationMark;
        if self.0 == MySql && (is_bang || is_word(open, "BINARY")) {
            parser.advance_token();
            let operand = parser.parse_subexpr(self.level("sign")?).map(Box::new);
            return Some(operand.map(|expr| match is_bang {
                true => Expr::UnaryOp { op: UnaryOperator::Not, expr },
                false => {
                    let (kind, data_type) = (CastKind::Cast, DataType::Binary(None));
                    Expr::Cast { kind, expr, data_type, format: None }
                }
            }));
        }
        // sqlparser would bind this NOT more tightly than any other.
        if is_word(open, "NOT") && is_word(next, "EXISTS") {
            parser.advance_token();
            let operand = parser.parse_subexpr(self.prec_value(Precedence::UnaryNot));
            return Some(
                operand.map(|it| Expr::UnaryOp { op: UnaryOperator::Not, expr: it.into() }),
            );
        }
        // sqlparser would take `(VALUES ...)` for a call.
        let is_marked = matches!(&next.token, Token::Word(word) if word.value == QUERY);
        (open.token == Token::LParen && (is_marked || is_word(next, "VALUES"))).then(|| {
            (0..=usize::from(is_marked)).for_each(|_| parser.advance_token());
            let query = parser.parse_query()?;
            parser.expect_token(&Token::RParen).map(|_| Expr::Subquery(query))
        })
    }

    /// Hands the type in `CAST(x AS type)` on as text, for the schema reader's wider grammar.
    fn parse_data_type(&self, parser: &mut Parser) -> Option<Result<DataType, ParserError>> {
        if !is_word(parser.get_current_token(), "AS") {
            return None;
        }
        let (mut text, mut span, mut depth) = (String::new(), Span::empty(), 0);
        loop {
            let next = parser.peek_token_ref();
            match next.token {
                Token::RParen if depth == 0 => break,
                Token::EOF => break,
                Token::LParen => depth += 1,
                Token::RParen => depth -= 1,
                _ => {}
            }
            let is_tight = text.is_empty()
                || text.ends_with(['(', '[', '.'])
                || [Token::LParen, Token::RParen, Token::Comma, Token::Period]
                    .contains(&next.token)
                || matches!(next.token, Token::LBracket | Token::RBracket);
            text.extend((!is_tight).then_some(' '));
            text += &match &next.token {
                Token::Word(word) => spelling(&word.to_ident(next.span)),
                Token::SingleQuotedString(label) => spelling(&Ident::with_quote('\'', label)),
                other => other.to_string(),
            };
            span = span.union(&next.span);
            parser.advance_token();
        }
        Some(Ok(DataType::Custom(ObjectName::from(vec![Ident::with_span(span, text)]), Vec::new())))
    }
}
