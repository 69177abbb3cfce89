//! The first step of reading plan text: its operators, their inputs, and where each attribute is.
//!
//! Text names an operator before its inputs, but its attributes can only be typed after them.

use std::ops::Range;

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::paste::{self, Margin};
use crate::format::Reader;
use crate::format::draft::stock_kind;
use crate::format::limits::{MAX_NESTING, MAX_TEXT_PARTS};
use crate::plan::Kind;
use crate::util::{HashMap, deep};
use crate::{Error, Result, Source};

/// `name=[value]`
pub(super) struct Attribute<'s> {
    pub name: &'s str,
    pub value: Cursor<'s>,
}

pub(super) struct Line<'s> {
    pub class: &'s str,
    /// Where the class name is.
    pub span: Range<usize>,
    pub attributes: Vec<Attribute<'s>>,
    pub inputs: SmallVec<[usize; 2]>,
}

#[derive(Default)]
pub(super) struct Outline<'s> {
    /// The root comes first, and every operator before its inputs.
    pub lines: Vec<Line<'s>>,
    /// By the offset of its `{`, each sub-query's root and the offset after its `}`.
    pub sub_queries: HashMap<usize, (usize, usize)>,
    /// Whether another plan follows in the text.
    pub has_more: bool,
}

impl<'s> Outline<'s> {
    pub fn of(reader: &Reader, source: &'s Source) -> Result<Self> {
        let is_part = |byte: &u8| matches!(byte, b'\n' | b'(' | b'[' | b',');
        if source.text().bytes().filter(is_part).count() > MAX_TEXT_PARTS {
            let message =
                format!("plan text can have {MAX_TEXT_PARTS} lines, brackets and commas at most");
            return Err(source.error(0..0, message));
        }
        let text = Cursor::new(source, paste::search_start(source.text())..source.text().len());
        let mut scanner = Scanner { reader, source, text, prefix: 0, outline: Self::default() };
        let root = scanner.find_root()?;
        scanner.plan(root, 0)?;
        scanner.finish(root)?;
        Ok(scanner.outline)
    }
}

struct Scanner<'s, 'r> {
    reader: &'r Reader,
    source: &'s Source,
    text: Cursor<'s>,
    /// The length of the log prefix on each line.
    prefix: usize,
    outline: Outline<'s>,
}

impl<'s> Scanner<'s, '_> {
    fn is_class(&self, name: &str) -> bool {
        self.reader.class(name).is_some() || stock_kind(name).is_some()
    }

    fn margin(&self, line: &str) -> Option<Margin> {
        paste::operator_with_attributes(line).or_else(|| paste::bare_operator(line, self.prefix))
    }

    /// Skips blank lines, and returns the next line unless the text ends.
    fn next_line(&mut self) -> Option<&'s str> {
        while !self.text.rest().is_empty() {
            let line = self.text.line();
            if !paste::is_blank(line, self.prefix) {
                return Some(line);
            }
            self.text.skip_line();
        }
        None
    }

    fn line_error(&self, error: Error) -> Error {
        let (start, line) = (self.text.offset(), self.text.line().trim_end());
        error
            .at(self.source.place(start + line.len() - line.trim_start().len()..start + line.len()))
    }

    /// Skips headings, and stops at the start of the root's line.
    fn find_root(&mut self) -> Result<Margin> {
        let mut lines = self.text.rest().lines().filter(|line| !line.trim().is_empty());
        let first = lines.find_map(paste::operator_with_attributes);
        self.prefix = first.map_or(0, |margin| margin.prefix);
        // Some logs put their prefix only before the first line of a message.
        let unprefixed = |line| {
            paste::content(line, 0).is_some_and(|content| content.starts_with("Logical"))
                || paste::operator_with_attributes(line).is_some_and(|next| next.prefix == 0)
        };
        if lines.next().is_some_and(unprefixed) {
            self.prefix = 0;
        }
        let mut above = None;
        while let Some(line) = self.next_line() {
            if let Some(margin) = self.root_margin(line) {
                paste::refuse_physical(line, margin).map_err(|error| self.line_error(error))?;
                if let Some(damaged) = above {
                    self.text = damaged;
                    return Err(self.damaged_line());
                }
                // A prefix, or the border of a cell that holds the whole plan, is no indentation.
                let opens_cell = line.starts_with('|') && !line.trim_end().ends_with('|');
                let stands_alone = opens_cell || margin.prefix > 0 && self.prefix == 0;
                return Ok(Margin {
                    indent: if stands_alone { 0 } else { margin.indent },
                    ..margin
                });
            }
            above = (line.contains("=[") && paste::is_damaged(line)).then_some(self.text);
            self.text.skip_line();
        }
        Err(paste::no_plan(self.source))
    }

    /// The margin of the line that comes next, if the plan starts on it.
    fn root_margin(&mut self, line: &str) -> Option<Margin> {
        if let Some(margin) = paste::operator_with_attributes(line) {
            return Some(margin);
        }
        let bare = paste::bare_operator(line, self.prefix);
        let margin = bare.or_else(|| paste::last_word(line))?;
        let name = &line[margin.start..][..super::word_length(&line[margin.start..])];
        let start = self.text;
        self.text.skip_line();
        let next = self.next_line().and_then(|line| self.margin(line));
        self.text = start;
        let is_above = |indent| next.is_some_and(|next| next.indent > indent);
        let is_calcites = ["Enumerable", "Logical"].iter().any(|start| name.starts_with(start));
        let is_root = bare.is_some() && self.is_class(name)
            || bare.is_some() && is_above(margin.indent) && !paste::is_heading(name)
            || (is_calcites || self.is_class(name)) && is_above(0) && self.prefix == 0;
        is_root.then_some(margin)
    }

    fn damaged_line(&self) -> Error {
        self.line_error(Error::input("expected an operator on this line"))
    }

    /// Reads the operator on this line and those indented under it. Returns the root's number.
    fn plan(&mut self, root: Margin, nesting: usize) -> Result<usize> {
        let first = self.operator(root, nesting)?;
        let mut ancestors = vec![(root.indent, first)];
        while let Some(margin) = self.next_line().and_then(|line| self.margin(line))
            && margin.indent > root.indent
            // Where only a message's first line has a prefix, another one starts another message.
            && (margin.prefix == 0 || self.prefix > 0)
        {
            let depth = ancestors.partition_point(|&(indent, _)| indent < margin.indent);
            if ancestors.get(depth).is_some_and(|&(indent, _)| indent != margin.indent) {
                let message = "this operator is indented unlike any operator above it";
                return Err(self.line_error(Error::input(message)));
            }
            ancestors.truncate(depth);
            let line = self.operator(margin, nesting)?;
            self.outline.lines[ancestors[depth - 1].1].inputs.push(line);
            ancestors.push((margin.indent, line));
        }
        Ok(first)
    }

    /// Makes sure that what follows the plan is no lost part of it.
    fn finish(&mut self, root: Margin) -> Result<()> {
        let Some(line) = self.next_line() else { return self.refuse_cut_name() };
        let (first, damaged) = (&self.outline.lines[0], self.damaged_line());
        let is_leaf = |a: &Attribute| matches!(a.name, "table" | "tuples" | "invocation");
        if first.inputs.is_empty()
            && !first.attributes.iter().any(is_leaf)
            && paste::operator_with_attributes(line).is_some()
        {
            let error = Error::input("this operator is not indented under the one above it");
            return Err(self.line_error(error.with_help("supply the plan with its indentation")));
        }
        let content = paste::content(line, self.prefix).unwrap_or(line);
        if line.len() - content.len() > self.prefix + root.indent && paste::is_damaged(line) {
            return Err(damaged);
        }
        let next = self.text.rest().lines().find_map(paste::operator_with_attributes);
        match next {
            Some(next) if next.indent > root.indent && next.prefix == self.prefix => Err(damaged),
            _ => {
                self.outline.has_more = next.is_some() || self.is_class(content.trim_end());
                Ok(())
            }
        }
    }

    /// A text that ends within a class name would otherwise end in an unknown operator.
    fn refuse_cut_name(&self) -> Result<()> {
        let is_cut = |line: &&Line| {
            let starts = |kind: &Kind| kind.logical_class().starts_with(line.class);
            line.attributes.is_empty()
                && !self.is_class(line.class)
                && Kind::STOCK.iter().any(starts)
        };
        match self.outline.lines.last().filter(is_cut) {
            Some(line) => Err(self.source.error(line.span.clone(), "the plan is cut off here")),
            None => Ok(()),
        }
    }

    fn operator(&mut self, margin: Margin, nesting: usize) -> Result<usize> {
        self.text.take(margin.start);
        let (start, class) = (self.text.offset(), self.text.word());
        let (number, span) = (self.outline.lines.len(), start..self.text.offset());
        let line = Line { class, span, attributes: Vec::new(), inputs: SmallVec::new() };
        self.outline.lines.push(line);
        if self.text.eat("(") && !self.text.eat(")") {
            self.outline.lines[number].attributes = self.attributes(nesting)?;
        }
        if !paste::is_trailer(self.text.line()) {
            self.text.skip_spaces();
            let error = self.text.expected("the end of the line");
            return Err(paste::trailer_help(self.text.line())
                .into_iter()
                .fold(error, Error::with_help));
        }
        self.text.skip_line();
        Ok(number)
    }

    fn attributes(&mut self, nesting: usize) -> Result<Vec<Attribute<'s>>> {
        let mut attributes = Vec::new();
        loop {
            let (rest, start) = (self.text.rest(), self.text.offset());
            let stops = |&(at, stop): &(usize, &str)| stop == "\n" || rest[at..].starts_with("=[");
            let length = rest.match_indices(['=', '\n']).find(stops).map_or(rest.len(), |s| s.0);
            let name = self.text.take(length);
            if !self.text.eat("=[") {
                return Err(self.unfinished(start, "expected `name=[value]`"));
            }
            let value = self.value(nesting)?;
            if name != "subset" || !value.rest().starts_with("rel#") {
                attributes.push(Attribute { name, value });
            }
            if self.text.eat(")") {
                return Ok(attributes);
            } else if !self.text.comma() {
                return Err(self.unfinished(self.text.offset(), "expected `,` or `)`"));
            }
        }
    }

    /// Passes a value and its closing bracket. Round and square brackets count alike, because a
    /// range opens with one and closes with the other.
    fn value(&mut self, nesting: usize) -> Result<Cursor<'s>> {
        let (start, mut depth) = (self.text.offset(), 0);
        loop {
            let passed =
                self.text.until(|c| matches!(c, '(' | '[' | ')' | ']' | '\'' | '{' | '\n'));
            let at = self.text.offset();
            match self.text.rest().as_bytes().first() {
                Some(b']') if depth == 0 => {
                    self.text.take(1);
                    return Ok(Cursor::new(self.source, start..at));
                }
                Some(b')') if depth == 0 => return Err(self.text.expected("`]`")),
                None | Some(b'\n') => {
                    return Err(
                        self.unfinished(start - 1, "this bracket is not closed on its line")
                    );
                }
                Some(_) if nesting + depth > MAX_NESTING => {
                    let message = format!("brackets are nested over {MAX_NESTING} deep");
                    return Err(self.source.error(at..at + 1, message));
                }
                Some(_) => {}
            }
            match self.text.take(1) {
                "(" | "[" => depth += 1,
                ")" | "]" => depth -= 1,
                "'" if opens_string(passed) => {
                    self.text.until(|c| c == '\'');
                    if !self.text.eat("'") {
                        return Err(self.unfinished(at, "this string is not closed"));
                    }
                }
                "{" if self.at_line_end() => deep(|| self.sub_query(at, nesting + depth + 8))?,
                _ => {}
            }
        }
    }

    fn at_line_end(&self) -> bool {
        self.text.rest().trim_start_matches([' ', '\t', '\r', '|', '│', '+']).starts_with('\n')
    }

    fn sub_query(&mut self, open: usize, nesting: usize) -> Result<()> {
        self.text.skip_line();
        let Some(margin) = self.next_line().and_then(|line| self.margin(line)) else {
            return Err(self.unfinished(open, "expected a plan after this brace"));
        };
        let root = self.plan(margin, nesting)?;
        let line = self.text.line();
        match paste::content(line, self.prefix).filter(|content| content.starts_with('}')) {
            Some(content) => self.text.take(line.len() - content.len() + 1),
            None => return Err(self.unfinished(open, "this sub-query does not end in `}`")),
        };
        self.outline.sub_queries.insert(open, (root, self.text.offset()));
        Ok(())
    }

    /// The error for something that does not end as it should, which may be because the text does.
    fn unfinished(&self, start: usize, message: &str) -> Error {
        if self.text.rest().trim().is_empty() {
            let end = self.source.text().trim_end().len();
            return self.source.error(end..end, "the plan is cut off here");
        }
        self.source.error(start..start + 1, message)
    }
}

/// Whether a quote after `before` opens a string, rather than being an apostrophe in a name.
fn opens_string(before: &str) -> bool {
    let word = before.rsplit([' ', ',', '=', '.']).next().unwrap_or_default();
    word.is_empty() || word == "X" || word.starts_with('_')
}
