//! The few clauses of Calcite's that sqlparser lacks.
//!
//! Their tokens are respelt before parsing, mostly as calls of marker functions whose names no user
//! can type.

mod json;

use itertools::Itertools;
use sqlparser::keywords::{self, Keyword};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::format::sql_tokens::byte_range;
use crate::plan::Dialect;
use crate::{Result, Source};

/// The last argument of an aggregate, around the keys of WITHIN DISTINCT.
pub(super) const WITHIN_DISTINCT: &str = "\0WITHIN DISTINCT";
/// Around the match condition of a LEFT ASOF JOIN.
pub(super) const LEFT_ASOF: &str = "\0LEFT ASOF";
/// Around the lower bound of BETWEEN SYMMETRIC.
pub(super) const SYMMETRIC: &str = "\0SYMMETRIC";
/// Around the elements of `MULTISET[...]`.
pub(super) const MULTISET: &str = "\0MULTISET";
/// After the bracket that opens a query, where sqlparser would expect a value.
pub(super) const QUERY: &str = "\0QUERY";
/// In the name of an argument of a JSON function, before the words of the clause that it stands for.
pub(super) const CLAUSE: char = '\0';
/// In the name of a window's base window, before what its frame excludes.
pub(super) const EXCLUDE: char = '\0';

pub(super) fn is_word(token: &TokenWithSpan, word: &str) -> bool {
    matches!(&token.token, Token::Word(found)
        if found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word))
}

/// Puts the usual operator, which binds as MySQL's does, in the place of one of MySQL's own.
pub(super) fn respell_mysql_operator(token: &mut TokenWithSpan) {
    match token.token {
        Token::StringConcat => token.token = Token::make_keyword("OR"),
        Token::Overlap => token.token = Token::make_keyword("AND"),
        _ if is_word(token, "DIV") => token.token = Token::DuckIntDiv,
        _ => {}
    }
}

/// Tells PostgreSQL's `?`, `?|` and `?&` from the parameters of JDBC, which no value follows.
pub(super) fn respell_json_operators(tokens: &mut Vec<TokenWithSpan>) {
    let is_mark = |token: &Token| matches!(token, Token::Placeholder(text) if text == "?");
    let mut second_halves = Vec::new();
    for at in 1..tokens.len() {
        let touches = tokens[at - 1].span.end == tokens[at].span.start;
        let operator = match tokens[at].token {
            _ if !is_mark(&tokens[at - 1].token) => continue,
            Token::Pipe if touches => Token::QuestionPipe,
            Token::Ampersand if touches => Token::QuestionAnd,
            Token::SingleQuotedString(_) | Token::Placeholder(_) => Token::Question,
            _ => continue,
        };
        second_halves.extend((operator != Token::Question).then_some(tokens[at].span.start));
        tokens[at - 1].token = operator;
    }
    tokens.retain(|token| second_halves.binary_search(&token.span.start).is_err());
}

/// Tokens, with the changes to make to them.
struct Respelling {
    tokens: Vec<TokenWithSpan>,
    /// For a parenthesis, where its partner is.
    partners: Vec<usize>,
    /// Tokens to put before the one at a position.
    inserted: Vec<(usize, Token)>,
    removed: Vec<bool>,
    dialect: Dialect,
}

pub(super) fn respell(
    source: &Source,
    mut tokens: Vec<TokenWithSpan>,
    dialect: Dialect,
) -> Result<Vec<TokenWithSpan>> {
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
    let mut respelling = Respelling { tokens, partners, inserted: Vec::new(), removed, dialect };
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
        let phrases = ["GROUP BY DISTINCT", "FOR SYSTEM_TIME", "POSITIONAL JOIN"];
        match self.tokens[index].token {
            Token::Word(_) if self.has_words(index, "AS MEASURE") && self.is_name(index + 2) => {
                Some("AS MEASURE")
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
        let is_standard = self.dialect == Dialect::Standard;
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
                if comparisons.iter().any(follows) {
                    self.respell_quantified(at + 1);
                }
            }
            Keyword::GROUPING if self.opens_grouping_sets(at) => self.flatten_grouping_sets(at + 2),
            Keyword::PERIOD if is_standard && opens(at + 1) && self.is_period(at + 1) => {
                self.removed[at] = true;
            }
            Keyword::MULTISET
                if is_standard && self.is(at + 1, &Token::LBracket) && !follows(&Token::Period) =>
            {
                self.tokens[at].token = Token::make_word(MULTISET, Some('"'));
                self.round_brackets(at + 1);
            }
            Keyword::VALUES if !follows(&Token::Period) && !follows(&Token::Comma) => {
                self.parenthesize_rows(at + 1);
            }
            Keyword::ASOF if self.has_words(at + 1, "JOIN") => self.respell_asof_join(at),
            Keyword::MAP if self.is(at + 1, &Token::LBracket) && !follows(&Token::Period) => {
                self.round_brackets(at + 1);
            }
            Keyword::BETWEEN if self.has_words(at + 1, "SYMMETRIC") => {
                self.tokens[at + 1].token = Token::make_word(SYMMETRIC, Some('"'));
                self.parenthesize(at + 2, self.find(at + 2, |index| self.has_words(index, "AND")));
            }
            Keyword::EXCLUDE => self.respell_exclusion(at),
            _ if is_standard && opens(at + 1) => self.respell_json_call(at),
            _ => {}
        }
    }

    /// Puts parentheses in the place of the square brackets that open at `start`.
    fn round_brackets(&mut self, start: usize) {
        let end = self.closing_bracket(start);
        self.removed[start] = true;
        self.removed[end] = true;
        self.parenthesize(start, end);
    }

    /// What SOME or ALL has in the parentheses that open at `open`.
    fn respell_quantified(&mut self, open: usize) {
        let (first, end) = (open + 1, self.partners[open]);
        let clauses = ["UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "OFFSET", "FETCH"];
        let goes_on = |index| clauses.iter().any(|word| self.has_words(index, word));
        let is_query = self.has_words(first, "VALUES")
            || self.is(first, &Token::LParen) && goes_on(self.partners[first] + 1);
        let is_list = !["SELECT", "WITH"].iter().any(|word| self.has_words(first, word))
            && self.find(first, |index| self.is(index, &Token::Comma)) < end;
        if is_query || is_list {
            self.parenthesize(first, end);
        }
        self.inserted.extend(is_query.then(|| (first, Token::make_word(QUERY, Some('"')))));
    }

    fn opens_grouping_sets(&self, at: usize) -> bool {
        self.has_words(at, "GROUPING SETS") && self.is(at + 2, &Token::LParen)
    }

    /// GROUPING SETS within GROUPING SETS stands for its own sets.
    fn flatten_grouping_sets(&mut self, open: usize) {
        let mut at = self.find(open + 1, |index| self.opens_grouping_sets(index));
        while at < self.partners[open] && self.opens_grouping_sets(at) {
            let end = self.partners[at + 2];
            self.removed[at..at + 3].fill(true);
            self.removed[end] = true;
            at = self.find(end + 1, |index| self.opens_grouping_sets(index));
        }
    }

    /// Whether the parentheses at `open` stand beside an operator of periods.
    fn is_period(&self, open: usize) -> bool {
        let words = ["OVERLAPS", "CONTAINS", "EQUALS", "PRECEDES", "SUCCEEDS", "IMMEDIATELY"];
        let beside = [open.saturating_sub(2), self.partners[open] + 1];
        beside.into_iter().any(|index| words.iter().any(|word| self.has_words(index, word)))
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
        if self.inserted.is_empty() && !self.removed.contains(&true) {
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
