//! The tokens of a query or a schema, and their places.

use std::ops::Range;

use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};

use super::limits::MAX_SQL_TOKENS;
use crate::{Result, Source};

/// sqlparser makes a large token even of each space, and cannot be stopped. So a long text is
/// given to it in pieces of this many bytes, or more if there is no place to cut.
const PIECE: usize = 1 << 16;

/// The bytes of `source` that sqlparser's lines and columns stand for.
pub(super) fn byte_range(source: &Source, span: Span) -> Range<usize> {
    offset(source.text(), span.start)..offset(source.text(), span.end)
}

fn offset(text: &str, Location { line, column }: Location) -> usize {
    let lines = text.split_inclusive('\n').take((line as usize).saturating_sub(1));
    let start: usize = lines.map(str::len).sum();
    let within = text[start..].char_indices().nth((column as usize).saturating_sub(1));
    within.map_or(text.len(), |(index, _)| start + index)
}

/// The tokens of `source`, without spaces and comments.
pub(super) fn tokenize(source: &Source, dialect: &dyn Dialect) -> Result<Vec<TokenWithSpan>> {
    tokenize_in_pieces(source, dialect, PIECE)
}

fn tokenize_in_pieces(
    source: &Source,
    dialect: &dyn Dialect,
    least: usize,
) -> Result<Vec<TokenWithSpan>> {
    // Growing would take three times the space of what may only be refused.
    let expected = (source.text().len() / 4).min(MAX_SQL_TOKENS);
    let (mut tokens, mut found) = (Vec::with_capacity(expected), Vec::new());
    let (mut rest, mut origin, mut length) = (source.text(), Location::new(1, 1), least);
    loop {
        let piece = &rest[..rest.floor_char_boundary(length)];
        let read = Tokenizer::new(dialect, piece).tokenize_with_location_into_buf(&mut found);
        let cut = (piece.len() < rest.len()).then(|| last_cut(&found, dialect));
        let moved = |Location { line, column }| match line {
            1 => Location::new(origin.line, origin.column + column - 1),
            _ => Location::new(origin.line + line - 1, column),
        };
        let next = cut.flatten().map(|cut| found[cut].span.start);
        if tokens.len() + found.len() > MAX_SQL_TOKENS {
            let message = format!("SQL can have {MAX_SQL_TOKENS} words and marks at most");
            return Err(source.error(byte_range(source, origin.span_to(origin)), message));
        }
        found.truncate(cut.map_or(usize::MAX, Option::unwrap_or_default));
        let kept = (found.drain(..))
            .filter(|it| !matches!(it.token, Token::Whitespace(_) | Token::Char('\u{feff}')))
            .map(|it| TokenWithSpan::at(it.token, moved(it.span.start), moved(it.span.end)));
        tokens.extend(kept);
        match (cut, next) {
            (None, _) => {
                return read.map(|()| tokens).map_err(|error| {
                    let at = moved(error.location);
                    source.error(byte_range(source, at.span_to(at)), error.message.to_lowercase())
                });
            }
            (_, Some(next)) => {
                (rest, origin, length) = (&rest[offset(piece, next)..], moved(next), least)
            }
            (_, None) => length *= 2,
        }
    }
}

/// The last token, other than the first, from which reading can start afresh.
fn last_cut(found: &[TokenWithSpan], dialect: &dyn Dialect) -> Option<usize> {
    let last_line = found.last()?.span.start.line;
    let can_start = |pair: &[TokenWithSpan]| match (&pair[0].token, &pair[1].token) {
        // The data of a COPY starts on the line after its statement's semicolon.
        (Token::CopyData { .. }, _) => false,
        (_, next) if dialect.supports_copy_from_stdin_data() => {
            *next == Token::SemiColon && pair[1].span.start.line < last_line
        }
        // What a point starts depends on the word before it, even across spaces.
        (Token::Whitespace(_), Token::Word(_)) => true,
        (_, next) => matches!(next, Token::Comma | Token::LParen | Token::RParen),
    };
    found.windows(2).rposition(can_start).map(|before| before + 1)
}

#[cfg(test)]
mod tests {
    use sqlparser::dialect::{GenericDialect, MySqlDialect, PostgreSqlDialect};

    use super::*;

    #[test]
    fn pieces_of_any_length_give_the_tokens_of_the_whole() {
        let text = "SELECT 'a, (é''\r\n b', 1e+5+.5, t ._x, \"x y\" -- it's, (\n/* a;\n b */ <= $$ ;, $$;\n\
                    COPY t (a, b) FROM stdin;\n1\tit's; (\n\\.\nVALUES (1 , 2);";
        let dialects: [&dyn Dialect; 3] =
            [&GenericDialect, &PostgreSqlDialect {}, &MySqlDialect {}];
        for (text, dialect) in itertools::iproduct!([text, &text[..90], &text[..58]], dialects) {
            let read = |length| {
                tokenize_in_pieces(&text.into(), dialect, length).map_err(|error| error.to_string())
            };
            (1..text.len()).for_each(|length| assert_eq!(read(length), read(PIECE), "{length}"));
        }
    }
}
