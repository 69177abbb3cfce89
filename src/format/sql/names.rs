//! Names that the tokenizer takes for something else: Calcite's `$f1`, and SQL Server's `[a b]`.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::respell::is_word;
use crate::plan::Dialect;

/// Words after which a value or a name starts.
const OPENERS: [&str; 22] = [
    "SELECT", "DISTINCT", "ALL", "WHERE", "ON", "BY", "HAVING", "AND", "OR", "NOT", "CASE", "WHEN",
    "THEN", "ELSE", "BETWEEN", "LIKE", "IN", "WITH", "USE", "TABLE", "QUALIFY", "OVER",
];

/// How sure it is that a pair of square brackets holds a name.
#[derive(Clone, Copy, PartialEq)]
enum Brackets {
    /// Nothing else can stand there.
    Name,
    /// A value starts there, so that DuckDB would read a list.
    NameOrList,
    /// A value and a space stand before it.
    AliasOrSubscript,
}

/// Makes each such name one word.
pub(super) fn join_names(tokens: &mut Vec<TokenWithSpan>, dialect: Dialect) {
    for TokenWithSpan { token, .. } in tokens.iter_mut() {
        let is_letter = |c: char| c.is_alphabetic() || c == '_';
        if let Token::Placeholder(text) = token
            && text.strip_prefix('$').is_some_and(|name| name.starts_with(is_letter))
        {
            // Calcite's own names keep their case where others are put in capitals.
            *token = Token::make_word(text, Some('"'));
        }
    }
    let pairs = bracket_pairs(tokens);
    let has_names = pairs.iter().any(|pair| pair.2 == Brackets::Name);
    let mut is_removed = vec![false; tokens.len()];
    for (open, close, brackets) in pairs {
        let is_name = match brackets {
            Brackets::Name => true,
            Brackets::NameOrList => has_names || dialect != Dialect::DuckDb,
            Brackets::AliasOrSubscript => has_names,
        };
        if is_name {
            let name = Token::make_word(&spelling(&tokens[open..=close]), Some('"'));
            tokens[open] = TokenWithSpan::new(name, tokens[open].span.union(&tokens[close].span));
            is_removed[open + 1..=close].fill(true);
        }
    }
    let mut is_removed = is_removed.into_iter();
    tokens.retain(|_| is_removed.next() == Some(false));
}

/// The positions of the outermost pairs of square brackets that may hold a name.
fn bracket_pairs(tokens: &[TokenWithSpan]) -> Vec<(usize, usize, Brackets)> {
    let (mut pairs, mut depth, mut open) = (Vec::new(), 0usize, None);
    for (at, next) in tokens.iter().enumerate() {
        match next.token {
            Token::LBracket => (open, depth) = ((depth == 0).then_some(at), depth + 1),
            Token::RBracket => {
                depth = depth.saturating_sub(1);
                let classified = |open| Some((open, at, classify(tokens, open, at)?));
                pairs.extend(open.take().and_then(classified));
            }
            _ => {}
        }
    }
    pairs
}

fn classify(tokens: &[TokenWithSpan], open: usize, close: usize) -> Option<Brackets> {
    let (before, inside) = (&tokens[open.checked_sub(1)?], &tokens[open + 1..close]);
    let follows = |words: &[&str]| words.iter().any(|word| is_word(before, word));
    if inside.is_empty() || tokens[open].span.start.line != tokens[close].span.start.line {
        return None;
    } else if before.token == Token::Period || follows(&["FROM", "JOIN", "AS", "USE"]) {
        return Some(Brackets::Name);
    }
    let is_of_value = |it: &TokenWithSpan| {
        matches!(it.token, Token::Comma | Token::SingleQuotedString(_) | Token::Colon)
    };
    let has_word = inside.iter().any(|it| matches!(it.token, Token::Word(_)));
    if !has_word || inside.iter().any(is_of_value) || follows(&["ARRAY", "MAP", "MULTISET"]) {
        return None;
    }
    let ends_value = match before.token {
        Token::Word(_) => !follows(&OPENERS),
        Token::RParen | Token::RBracket | Token::Placeholder(_) => true,
        Token::Number(..) | Token::SingleQuotedString(_) => true,
        _ => false,
    };
    let qualifies = tokens.get(close + 1).is_some_and(|next| next.token == Token::Period);
    match (ends_value, qualifies) {
        (true, _) if before.span.end == tokens[open].span.start => None,
        (true, _) => Some(Brackets::AliasOrSubscript),
        (false, true) => Some(Brackets::Name),
        (false, false) => Some(Brackets::NameOrList),
    }
}

/// The text between the first and the last of `tokens`, which are on one line.
fn spelling(tokens: &[TokenWithSpan]) -> String {
    let mut text = String::new();
    for pair in tokens.windows(2) {
        let gap = pair[1].span.start.column.saturating_sub(pair[0].span.end.column);
        text += &" ".repeat(gap as usize);
        match &pair[1].token {
            Token::Word(word) => text += &word.value,
            Token::RBracket => {}
            other => text += &other.to_string(),
        }
    }
    text
}
