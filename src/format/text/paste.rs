//! What shells, logs and other systems print around an operator: prefixes, borders, tree
//! drawings, ids and costs. It is skipped rather than removed, so that errors keep their places.

use super::word_length;
use crate::{Error, Result};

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
        .filter(|(with, without)| with != without && without.trim().is_empty());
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
    let head = &line[..line.find("=[")?];
    head.match_indices('(').find_map(|(open, _)| {
        let start = name_start(&line[..open])?;
        let margin = margin(line, start);
        // After a prefix, brackets that close again belong to the log.
        (margin.prefix == 0 || !head[open..].contains(')')).then_some(margin)
    })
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
    let rest = rest.trim_matches(|c: char| c.is_whitespace() || matches!(c, '|' | '│' | '"'));
    rest.is_empty()
        || rest.starts_with(", id = ")
        || rest.starts_with([':', '[']) && rest.contains(": rowcount = ")
}

fn name_start(before: &str) -> Option<usize> {
    let start =
        before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '$').len();
    before[start..].starts_with(|c: char| c.is_alphabetic() || c == '_').then_some(start)
}

/// Refuses an operator's line from a listing that cannot be read as a logical plan.
pub(super) fn refuse_physical(line: &str) -> Result<()> {
    let number = line.trim_start_matches(is_drawing).split(' ').next().unwrap_or_default();
    let is_pair = |part: &str| part.len() == 2 && part.bytes().all(|byte| byte.is_ascii_digit());
    if number.split_once('-').is_some_and(|(major, minor)| is_pair(major) && is_pair(minor)) {
        let message = "this is a numbered physical plan, whose scans and joins rearrange columns";
        return Err(Error::input(message)
            .with_help("supply the logical plan, from EXPLAIN PLAN WITHOUT IMPLEMENTATION FOR"));
    }
    Ok(())
}

/// What to say of a text in which no line holds an operator.
pub(super) fn no_plan(text: &str) -> (usize, Error) {
    let stand_in = ["HepRelVertex", "RelSubset"].iter().find_map(|&s| Some((text.find(s)?, s)));
    match stand_in {
        Some((offset, name)) => {
            let message = format!("this planner log gives inputs as {name} numbers, not as plans");
            let help = "supply the whole plan, as RelOptUtil.toString prints it";
            (offset, Error::input(message).with_help(help))
        }
        None if text.contains("\"rels\"") => {
            let error = Error::input("there is other text before this plan JSON");
            (0, error.with_help("leave only the JSON, from its `{` to its `}`"))
        }
        None => {
            let help = "supply Calcite's plan text, its plan JSON or a SQL query";
            (
                text.len() - text.trim_start().len(),
                Error::input("there is no plan here").with_help(help),
            )
        }
    }
}

/// What to say of an operator that names its columns, as Flink's optimized plans do.
pub(super) fn columns_by_name() -> Error {
    Error::input("this plan refers to columns by name, not by position").with_help(
        "supply a plan with columns such as `$0`, like the Abstract Syntax Tree of Flink's EXPLAIN",
    )
}
