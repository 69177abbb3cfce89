//! The clauses of the JSON functions, which become arguments.

use sqlparser::tokenizer::Token;

use super::{CLAUSE, Respelling};

/// The clauses that follow a value. The last two end a DEFAULT.
const CLAUSES: &[&str] = &[
    "FORMAT JSON",
    "WITHOUT WRAPPER",
    "WITHOUT ARRAY WRAPPER",
    "WITH WRAPPER",
    "WITH ARRAY WRAPPER",
    "WITH UNCONDITIONAL WRAPPER",
    "WITH UNCONDITIONAL ARRAY WRAPPER",
    "WITH CONDITIONAL WRAPPER",
    "WITH CONDITIONAL ARRAY WRAPPER",
    "NULL ON EMPTY",
    "ERROR ON EMPTY",
    "EMPTY ARRAY ON EMPTY",
    "EMPTY OBJECT ON EMPTY",
    "NULL ON ERROR",
    "ERROR ON ERROR",
    "EMPTY ARRAY ON ERROR",
    "EMPTY OBJECT ON ERROR",
    "TRUE ON ERROR",
    "FALSE ON ERROR",
    "UNKNOWN ON ERROR",
    "ON EMPTY",
    "ON ERROR",
];

fn marker(clause: &str) -> Token {
    Token::make_word(&format!("{CLAUSE}{clause}"), Some('"'))
}

impl Respelling {
    /// Respells the call whose name is at `name`, if it is of a JSON function.
    pub(super) fn respell_json_call(&mut self, name: usize) {
        let Token::Word(word) = &self.tokens[name].token else { return };
        if !word.value.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("JSON_")) {
            return;
        }
        let (first, end) = (name + 2, self.partners[name + 1]);
        let (mut at, mut follows_value) = (first, false);
        while at < end {
            let one_of = |phrases: &[&'static str]| {
                phrases.iter().copied().find(|phrase| self.has_words(at, phrase))
            };
            let mut next = at + 1;
            if let Some(clause) = one_of(&["NULL ON NULL", "ABSENT ON NULL"]) {
                // It goes first, since ORDER BY may stand before it.
                next = at + 3;
                self.removed[at..next].fill(true);
                self.inserted.push((first, marker(clause)));
                self.inserted.extend((at > first).then_some((first, Token::Comma)));
            } else if let Some(clause) = one_of(CLAUSES).filter(|_| follows_value) {
                next = at + clause.split(' ').count();
                self.removed[at..next].fill(true);
                self.inserted.extend([(at, Token::Comma), (at, marker(clause))]);
            } else if follows_value && self.has_words(at, "RETURNING") {
                next = self.respell_returning(at);
            } else if follows_value
                && (one_of(&["VALUE", "DEFAULT"]).is_some() || self.is(at, &Token::Colon))
            {
                self.tokens[at].token = Token::Comma;
                follows_value = false;
            } else if !follows_value && self.has_words(at, "KEY") && self.starts_value(next) {
                self.removed[at] = true;
            } else {
                next = if self.is(at, &Token::LParen) { self.partners[at] + 1 } else { next };
                follows_value = !matches!(self.tokens[at].token, Token::Comma | Token::Period);
            }
            at = next;
        }
    }

    fn starts_value(&self, at: usize) -> bool {
        let words = ["VALUE", "FORMAT JSON", "ORDER BY", "NULL ON", "ABSENT ON", "IS"];
        matches!(
            self.tokens[at].token,
            Token::Word(_) | Token::SingleQuotedString(_) | Token::LParen
        ) && !words.iter().any(|word| self.has_words(at, word))
    }

    /// Makes the type after RETURNING that of a NULL, and gives the position after it.
    fn respell_returning(&mut self, at: usize) -> usize {
        let words = ["DEFAULT", "WITH", "WITHOUT", "NULL", "ERROR", "EMPTY"];
        let end = self.find(at + 1, |index| words.iter().any(|word| self.has_words(index, word)));
        let [cast, null, to] = ["CAST", "NULL", "AS"].map(Token::make_keyword);
        self.removed[at] = true;
        self.inserted
            .extend([Token::Comma, cast, Token::LParen, null, to].map(|token| (at, token)));
        self.inserted
            .extend([Token::RParen, Token::Comma, marker("RETURNING")].map(|token| (end, token)));
        end
    }
}
