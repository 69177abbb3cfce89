//! What shells, logs and other systems print around an operator: prefixes, borders, tree
//! drawings, ids and costs. It is skipped rather than removed, so that errors keep their places.

use super::word_length;
use crate::{Error, Result, Source};

/// Where an operator stands in its line.
#[derive(Clone, Copy)]
pub(super) struct Margin {
    /// The length of a log's prefix, which is no part of the indentation.
    pub prefix: usize,
    /// The width of the spaces and drawing after that.
    pub indent: usize,
    /// The offset of the operator's name.
    pub start: usize,
}

fn is_drawing(c: char) -> bool {
    c.is_whitespace()
        || matches!(c, ':' | '+' | '-' | '|' | '\\' | '\u{2500}'..='\u{257f}' | '\u{feff}')
}

fn margin(line: &str, start: usize) -> Margin {
    let before = &line[..start];
    // Calcite may put an id after the indentation: `12:LogicalFilter`.
    let without_id = (before.strip_suffix(':'))
        .map(|rest| (rest, rest.trim_end_matches(|c: char| c.is_ascii_digit())))
        .filter(|(with, without)| with != without && without.chars().last().is_none_or(is_drawing));
    let before = without_id.map_or(before, |(_, without)| without);
    let prefix = before.trim_end_matches(is_drawing).len();
    let advance = |width: usize, c| match c {
        '\t' => (width + 1).next_multiple_of(8),
        '\u{feff}' => width,
        _ => width + 1,
    };
    Margin { prefix, indent: before[prefix..].chars().fold(0, advance), start }
}

/// The margin of a line that holds `Name(attribute=[`.
pub(super) fn operator_with_attributes(line: &str) -> Option<Margin> {
    // A log's prefix may have an attribute or two of its own.
    line.match_indices("=[").take(4).find_map(|(end, _)| {
        let head = &line[..end];
        let mut openers = head.match_indices('(').map(|(open, _)| open).peekable();
        let first = openers.peek().and_then(|&open| name_start(&line[..open]));
        // After a prefix, brackets that close again belong to the log.
        first.map(|start| margin(line, start)).filter(|margin| margin.prefix == 0).or_else(|| {
            let closed = head.rfind(')');
            let mut unclosed = openers.filter(|&open| Some(open) > closed);
            let start = unclosed.find_map(|open| name_start(&line[..open]))?;
            // A planner's log has `rel#7:LogicalFilter(input=...`, which is no line of a plan.
            (!line[..start].contains("rel#")).then(|| margin(line, start))
        })
    })
}

/// The margin of a line that ends in a name, whatever stands before that.
pub(super) fn last_word(line: &str) -> Option<Margin> {
    name_start(line.trim_end()).map(|start| margin(line, start))
}

/// Whether a plan is pasted after the query that `text` starts with. One in a string or in a
/// comment is part of the query.
pub(in crate::format) fn follows_query(text: &str, is_class: impl Fn(&str) -> bool) -> bool {
    let (mut quotes, mut in_comment) = (0, false);
    text.contains("=[")
        && text.lines().filter(|line| !line.trim_start().starts_with("-- ")).any(|line| {
            let margin = operator_with_attributes(line);
            let (before, rest) = line.split_at(margin.map_or(line.len(), |margin| margin.start));
            quotes += before.matches('\'').count();
            let opens = |text: &str, was| match (text.rfind("/*"), text.rfind("*/")) {
                (None, None) => was,
                (open, close) => open > close,
            };
            let is_outside =
                quotes % 2 == 0 && !opens(before, in_comment) && !before.contains(" -- ");
            quotes += rest.matches('\'').count();
            in_comment = opens(line, in_comment);
            let class = &rest[..word_length(rest)];
            is_outside && (is_camel_case(class) || is_class(class))
        })
}

/// Whether a name is spelt as Java spells a class of several words.
fn is_camel_case(name: &str) -> bool {
    let mut letters = name.chars();
    letters.next().is_some_and(char::is_uppercase)
        && letters.any(char::is_lowercase)
        && letters.any(char::is_uppercase)
}

/// Whether a word that stands alone above an indented plan is its heading, and not its root.
pub(super) fn is_heading(word: &str) -> bool {
    let headings = ["plan", "explain", "before", "after", "expected", "actual", "output", "ok"];
    headings.iter().any(|heading| heading.eq_ignore_ascii_case(word))
}

/// The offset of the line from which to look for the plan. Calcite's CannotPlanException may
/// quote a part of the plan before the whole.
pub(super) fn search_start(text: &str) -> usize {
    let part = text.find("the relevant part of the original plan is as follows");
    let whole = part.and_then(|part| Some(part + text[part..].find("Original rel:")?));
    whole.and_then(|whole| text[..whole].rfind('\n')).map_or(0, |end| end + 1)
}

/// Whether a line that holds no operator has the attributes of one.
pub(super) fn is_damaged(line: &str) -> bool {
    line.rsplit_once("])").is_some_and(|(_, rest)| is_trailer(rest)) && !line.contains("rel#")
}

/// The margin of a line that holds only a name, or a name and a bracket, after a prefix of the
/// given length.
pub(super) fn bare_operator(line: &str, prefix: usize) -> Option<Margin> {
    let name = content(line, prefix)?;
    let name = match name.split_once(':') {
        Some((id, name)) if id.parse::<u32>().is_ok() => name,
        _ => name,
    };
    let (word, rest) = name.split_at(word_length(name));
    let is_name = word.starts_with(|c: char| c.is_alphabetic() || c == '_');
    (is_name && (rest.starts_with('(') || is_trailer(rest)))
        .then(|| margin(line, line.len() - name.len()))
}

/// The line after its prefix and any drawing.
pub(super) fn content(line: &str, prefix: usize) -> Option<&str> {
    Some(line.get(prefix..)?.trim_start_matches(is_drawing))
}

/// Whether the line has nothing but a prefix and drawing.
pub(super) fn is_blank(line: &str, prefix: usize) -> bool {
    line.trim().is_empty() || content(line, prefix) == Some("")
}

/// Whether the rest of an operator's line says nothing about the plan.
pub(super) fn is_trailer(rest: &str) -> bool {
    // A border, psql's mark of a line break, the end of a cell, a string or a code block.
    let is_mark = |c: char| c.is_whitespace() || "|│+\"';`".contains(c);
    let rest = rest.trim_matches(is_mark);
    let is_note =
        ["<-", "<=", "<<", "←", "-- ", "// ", "# ", "/*"].iter().any(|it| rest.starts_with(it));
    is_note
        || matches!(rest, "" | "\\n" | "]]>" | "\u{1b}[0m" | "\u{1b}[m")
        || rest.starts_with(", id = ")
        || rest.starts_with([':', '[']) && rest.contains(": rowcount = ")
}

/// What to do about text that follows an operator on its line, if that can be told.
pub(super) fn trailer_help(rest: &str) -> Option<&'static str> {
    if rest.starts_with("\\n") {
        Some("this plan is inside a quoted string; make each `\\n` a line break")
    } else {
        let help = "the line breaks are lost; give each operator a line, indented under its parent";
        operator_with_attributes(rest).map(|_| help)
    }
}

fn name_start(before: &str) -> Option<usize> {
    let start =
        before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '$').len();
    before[start..].starts_with(|c: char| c.is_alphabetic() || c == '_').then_some(start)
}

/// Refuses an operator's line from a listing that cannot be read as a logical plan.
pub(super) fn refuse_physical(line: &str, margin: Margin) -> Result<()> {
    let number = line[..margin.prefix].rsplit([' ', '|', '\'', '"']).next().unwrap_or_default();
    let is_pair = |part: &str| part.len() == 2 && part.bytes().all(|byte| byte.is_ascii_digit());
    if number.split_once('-').is_some_and(|(major, minor)| is_pair(major) && is_pair(minor)) {
        let message = "this is a numbered physical plan, whose scans and joins rearrange columns";
        return Err(Error::input(message)
            .with_help("supply the logical plan, from EXPLAIN PLAN WITHOUT IMPLEMENTATION FOR"));
    }
    Ok(())
}

/// What to say of a text in which no line holds an operator.
pub(super) fn no_plan(source: &Source) -> Error {
    let text = source.text();
    let stand_in = ["HepRelVertex", "RelSubset"].iter().find_map(|&s| Some((text.find(s)?, s)));
    if let Some((offset, name)) = stand_in {
        let message = format!("this planner log gives inputs as {name} numbers, not as plans");
        let help = "supply the whole plan, as RelOptUtil.toString prints it";
        return source.error(offset..offset + name.len(), message).with_help(help);
    } else if text.contains("\"rels\"") {
        let error = source.error(0..0, "there is other text before this plan JSON");
        return error.with_help("leave only the JSON, from its `{` to its `}`");
    }
    let start = text.len() - text.trim_start().len();
    match source.error(start..start + word_length(&text[start..]), "there is no plan here") {
        error if error.help().is_some() => error,
        error => error.with_help("supply Calcite's plan text, its plan JSON or a SQL query"),
    }
}

/// Whether an attribute is one of those in which Flink's optimized plans name columns.
pub(super) fn names_columns(attribute: &str, value: &str) -> bool {
    let is_position = |word: &str| {
        let number = word.strip_prefix("$t").or(word.strip_prefix('$'));
        number.is_some_and(|number| number.parse::<usize>().is_ok())
    };
    let mut words = value.split(|c: char| !c.is_alphanumeric() && c != '$' && c != '_');
    matches!(attribute, "select" | "where" | "groupBy" | "orderBy")
        && (value.contains(" AS ") || !words.any(is_position))
}

/// What to say of an operator that names its columns, as Flink's optimized plans do.
pub(super) fn columns_by_name() -> Error {
    Error::input("this plan refers to columns by name, not by position").with_help(
        "supply a plan with columns such as `$0`, like the Abstract Syntax Tree of Flink's EXPLAIN",
    )
}
