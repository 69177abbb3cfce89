//! What the dump programs add to plain SQL: a header, versioned comments and `DELIMITER`.

use std::ops::Range;

use crate::plan::Dialect;

/// The engine whose own tools wrote `text`, if there is a sure sign of that.
pub(super) fn origin(text: &str) -> Option<Dialect> {
    const STARTS: [(&str, Dialect); 10] = [
        ("-- PostgreSQL database dump", Dialect::Postgres),
        ("-- PostgreSQL database cluster dump", Dialect::Postgres),
        ("SELECT pg_catalog.set_config(", Dialect::Postgres),
        ("-- MySQL dump", Dialect::MySql),
        ("-- MariaDB dump", Dialect::MySql),
        ("/*M!999999", Dialect::MySql),
        (") ENGINE=InnoDB", Dialect::MySql),
        (") ENGINE=MyISAM", Dialect::MySql),
        ("PRAGMA foreign_keys=OFF;", Dialect::Sqlite),
        ("CREATE TABLE sqlite_", Dialect::Sqlite),
    ];
    text.lines().find_map(|line| {
        let sign = STARTS.iter().find(|(start, _)| starts_with(line.trim_start(), start));
        sign.map(|&(_, dialect)| dialect)
    })
}

fn starts_with(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
}

/// `text` with one semicolon after each statement that a `DELIMITER` line ends otherwise, and none
/// within it. Every byte keeps its place.
pub(super) fn without_delimiters(text: &str) -> String {
    let (mut plain, mut delimiter) = (String::with_capacity(text.len()), ";");
    for line in text.split_inclusive('\n') {
        let mut words = line.split_whitespace();
        let is_switch = words.next().is_some_and(|word| word.eq_ignore_ascii_case("DELIMITER"));
        let is_mark = |word: &&str| word.bytes().all(|byte| byte.is_ascii_punctuation());
        match words.next().filter(is_mark).filter(|mark| is_switch && !mark.contains(['\'', ','])) {
            Some(mark) => {
                delimiter = mark;
                plain.extend(line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            }
            None if delimiter == ";" => plain += line,
            None => {
                let body = line.trim_end();
                let ended = body.strip_suffix(delimiter);
                plain += &ended.unwrap_or(body).replace(';', " ");
                plain.extend(ended.map(|_| format!("{:<1$}", ";", delimiter.len())));
                plain += &line[body.len()..];
            }
        }
    }
    plain
}

/// Blanks the marks of each `/*!50001 ... */` in `gap`, which holds only spaces and comments, so
/// that what is within them counts. Says whether there was one.
pub(super) fn open_versioned_comments(text: &mut String, gap: Range<usize>) -> bool {
    let (mut at, mut any) = (gap.start, false);
    while let Some(skipped) = text[at..gap.end].find(['-', '#', '/']) {
        let (start, rest) = (at + skipped, &text[at + skipped..gap.end]);
        let closer = if rest.starts_with("/*") { "*/" } else { "\n" };
        let Some(length) = rest.get(1..).and_then(|rest| rest.find(closer)) else { break };
        at = start + 1 + length + closer.len();
        let code = rest.strip_prefix("/*!").or(rest.strip_prefix("/*M!"));
        // No server has this version: it marks a line for the client.
        if let Some(code) = code.filter(|code| !code.starts_with("999999")) {
            let mark = rest.len() - code.trim_start_matches(|c: char| c.is_ascii_digit()).len();
            text.replace_range(start..start + mark, &" ".repeat(mark));
            text.replace_range(at - 2..at, "  ");
            any = true;
        }
    }
    any
}
