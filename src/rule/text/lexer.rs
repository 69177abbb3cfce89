//! The tokens and s-expressions of programs and rules.

use std::ops::Range;

use crate::{Error, Result, Source};

/// Far beyond any rule or program, and shallow enough for plain recursion.
pub(crate) const MAX_NESTING: usize = 100;

pub(crate) type Span = Range<usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'s> {
    Word(&'s str),
    /// The text between two double quotes.
    Quoted(&'s str),
    /// The text between two single quotes.
    String(&'s str),
    /// One of `( ) { } :`.
    Mark(char),
    EndOfLine,
    End,
}

/// An s-expression, with its place.
#[derive(Debug)]
pub(super) struct Sexp<'s> {
    pub form: Form<'s>,
    pub span: Span,
}

#[derive(Debug)]
pub(super) enum Form<'s> {
    Word(&'s str),
    String(&'s str),
    /// `:keys`
    Keyword(&'s str),
    List(Vec<Sexp<'s>>),
}

impl<'s> Sexp<'s> {
    pub fn word(&self) -> Option<&'s str> {
        if let Form::Word(word) = self.form { Some(word) } else { None }
    }

    pub fn is_keyword(&self) -> bool {
        matches!(self.form, Form::Keyword(_))
    }

    /// The name and arguments of `(name arguments...)` or of a bare `name`.
    pub fn as_call(&self) -> Option<(&'s str, &[Sexp<'s>])> {
        match &self.form {
            Form::Word(word) => Some((word, &[])),
            Form::List(items) => Some((items.first()?.word()?, &items[1..])),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Lexer<'s> {
    pub source: &'s Source,
    position: usize,
    /// The place of the token last taken.
    pub span: Span,
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s Source) -> Self {
        Self::at(source, 0)
    }

    pub fn at(source: &'s Source, position: usize) -> Self {
        Self { source, position, span: position..position }
    }

    /// Goes on from where `other`, which reads the same text, has come to.
    pub fn go_to(&mut self, other: &Lexer) {
        (self.position, self.span) = (other.position, other.span.clone());
    }

    /// An error about the token last taken.
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.source.error(self.span.clone(), message)
    }

    /// The error for finding `token`, which was just taken, where `wanted` should be.
    pub fn expected(&self, wanted: &str, token: Token) -> Error {
        let found = match token {
            Token::EndOfLine => "the end of the line".into(),
            Token::End => "the end of the text".into(),
            _ => format!("`{}`", &self.source.text()[self.span.clone()]),
        };
        self.error(format!("expected {wanted}, found {found}"))
    }

    pub fn take(&mut self) -> Result<Token<'s>> {
        let text = self.source.text();
        let is_blank = |c: char| c != '\n' && (c.is_whitespace() || c == ',' || c == '\u{feff}');
        let mut rest = text[self.position..].trim_start_matches(is_blank);
        if rest.starts_with('#') {
            rest = rest.trim_start_matches(|c| c != '\n');
        }
        let start = text.len() - rest.len();
        let (token, length) = match rest.chars().next() {
            None => (Token::End, 0),
            Some('\n') => (Token::EndOfLine, 1),
            Some(mark @ ('(' | ')' | '{' | '}' | ':')) => (Token::Mark(mark), 1),
            Some(quote @ ('"' | '\'')) => {
                let closed = rest[1..].split_once([quote, '\n']).map(|(inside, _)| inside);
                let Some(inside) =
                    closed.filter(|inside| rest[1 + inside.len()..].starts_with(quote))
                else {
                    return Err(self.source.error(start..start + 1, "this quote is never closed"));
                };
                (
                    if quote == '"' { Token::Quoted(inside) } else { Token::String(inside) },
                    inside.len() + 2,
                )
            }
            Some('‘' | '“') => {
                return Err(self.source.error(start..start + 1, "unexpected character"));
            }
            Some(_) if rest.starts_with("=>") => (Token::Word("=>"), 2),
            Some(_) => {
                let ends_word = |c| {
                    is_blank(c)
                        || matches!(c, '\n' | '(' | ')' | '{' | '}' | ':' | '#' | '"' | '\'')
                };
                let word = rest.split(ends_word).next().unwrap_or(rest);
                let arrow = word.as_bytes().windows(2).position(|pair| pair == b"=>");
                let word = &word[..arrow.unwrap_or(word.len())];
                (Token::Word(word), word.len())
            }
        };
        self.position = start + length;
        self.span = start..self.position;
        Ok(token)
    }

    /// The next token that does not end a line.
    pub fn take_across_lines(&mut self) -> Result<Token<'s>> {
        loop {
            match self.take()? {
                Token::EndOfLine => {}
                token => return Ok(token),
            }
        }
    }

    pub fn peek(&self) -> Result<Token<'s>> {
        self.clone().take()
    }

    /// Takes the next word, on this line or a later one, if it is `keyword` in any letter case.
    pub fn eat(&mut self, keyword: &str) -> bool {
        self.eat_one_of(&[keyword]).is_some()
    }

    pub fn eat_one_of<'k>(&mut self, keywords: &[&'k str]) -> Option<&'k str> {
        let mut ahead = self.clone();
        let Ok(Token::Word(word)) = ahead.take_across_lines() else { return None };
        let keyword = keywords.iter().find(|keyword| word.eq_ignore_ascii_case(keyword))?;
        *self = ahead;
        Some(keyword)
    }

    pub(super) fn skip_line_ends(&mut self) {
        while matches!(self.peek(), Ok(Token::EndOfLine)) {
            _ = self.take();
        }
    }

    /// A word or a quoted text on this line.
    pub fn name(&mut self, what: &str) -> Result<&'s str> {
        match self.take()? {
            Token::Word(name) | Token::Quoted(name) => Ok(name),
            other => Err(self.expected(what, other)),
        }
    }

    /// What the next word stands for among `choices`, which are read in any letter case.
    pub fn choice<T: Copy>(&mut self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        let word = self.name(what)?;
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            let error = self.expected(what, Token::Word(word));
            error.with_help(format!("write one of: {}", names.join(", "))).suggest(word, names)
        })
    }

    pub fn mark(&mut self, mark: char) -> Result<()> {
        match self.take_across_lines()? {
            token if token == Token::Mark(mark) => Ok(()),
            other => Err(self.expected(&format!("`{mark}`"), other)),
        }
    }

    /// The comment lines just above the line of the token last taken.
    pub(super) fn comment_above(&self) -> String {
        let above = self.source.text()[..self.span.start].rsplit('\n').skip(1);
        let mut lines: Vec<_> = above.map_while(|line| line.trim().strip_prefix('#')).collect();
        lines.reverse();
        itertools::join(lines.iter().map(|line| line.trim()), " ")
    }

    /// Where those lines start, or else that token.
    pub(super) fn start_of_comment(&self) -> usize {
        let above = self.source.text()[..self.span.start].split_inclusive('\n').rev();
        self.span.start
            - above.take_while(|line| line.starts_with('#')).map(str::len).sum::<usize>()
    }

    pub(super) fn sexp(&mut self) -> Result<Sexp<'s>> {
        let token = self.take_across_lines()?;
        self.sexp_from(token, 0)
    }

    fn sexp_from(&mut self, token: Token<'s>, depth: usize) -> Result<Sexp<'s>> {
        let start = self.span.start;
        let form = match token {
            Token::Word(word) if word != "=>" => Form::Word(word),
            Token::String(text) => Form::String(text),
            Token::Mark(':') => Form::Keyword(self.name("the name of an attribute")?),
            Token::Mark('(') if depth >= MAX_NESTING => {
                return Err(self.error(format!("parentheses nest more than {MAX_NESTING} deep")));
            }
            Token::Mark('(') => {
                let mut items = Vec::new();
                loop {
                    match self.take_across_lines()? {
                        Token::Mark(')') => break Form::List(items),
                        Token::End | Token::Word("=>") => {
                            return Err(self
                                .source
                                .error(start..start + 1, "this `(` is never closed"));
                        }
                        token => items.push(self.sexp_from(token, depth + 1)?),
                    }
                }
            }
            other => return Err(self.expected("a name, a variable or `(`", other)),
        };
        Ok(Sexp { form, span: start..self.span.end })
    }
}
