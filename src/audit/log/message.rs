//! The messages of Calcite's planners that tell of firings.

use crate::util::hash_of;

const CALL: &str = "call#";
const ENDS_OF_RUNS: [&str; 2] = ["For final plan, using ", "Cheapest plan:"];

pub(super) enum Message<'l> {
    /// A rule is tried, with this operator as its topmost operand.
    Apply {
        call: u64,
        rule: &'l str,
        rel: u64,
    },
    /// The plan of an operand follows.
    Input {
        call: u64,
        rel: u64,
    },
    Produced {
        call: u64,
        rule: &'l str,
        rel: u64,
    },
    /// The plan of the result follows.
    Result {
        call: u64,
        rel: u64,
    },
    EndOfRun,
}

pub(super) fn may_be_in(line: &str) -> bool {
    line.contains(CALL) || ENDS_OF_RUNS.iter().any(|end| line.contains(end))
}

/// The message on a line, and a number for the thread that its prefix names.
pub(super) fn read(line: &str) -> Option<(Message<'_>, u64)> {
    let of_call = |(at, _)| Some((of_call(&line[at + CALL.len()..])?, at));
    let end = || Some((Message::EndOfRun, ENDS_OF_RUNS.iter().find_map(|end| line.find(end))?));
    let (message, start) = line.match_indices(CALL).find_map(of_call).or_else(end)?;
    Some((message, thread(&line[..start])))
}

fn of_call(text: &str) -> Option<Message<'_>> {
    let (call, text) = text.split_once(": ")?;
    let call = call.parse().ok()?;
    Some(if let Some(rest) = text.strip_prefix("Apply rule [") {
        let (rule, rest) = rest.split_once("] to [")?;
        Message::Apply { call, rule, rel: rel(rest)? }
    } else if let Some(rest) = text.strip_prefix("Rule [") {
        let (rule, rest) = rest.split_once("] produced [")?;
        Message::Produced { call, rule, rel: rel(rest)? }
    } else if let Some(rest) = text.strip_prefix("Full plan for rule input [") {
        Message::Input { call, rel: rel(rest)? }
    } else {
        Message::Result { call, rel: rel(text.strip_prefix("Full plan for [")?)? }
    })
}

fn rel(text: &str) -> Option<u64> {
    text.strip_prefix("rel#")?.split_once(':')?.0.parse().ok()
}

/// Threads are told apart by words such as `pool-1-thread-2`. Times and sources are no such words.
fn thread(prefix: &str) -> u64 {
    let words = prefix.split(|c: char| c.is_whitespace() || "[]()|,=\"".contains(c));
    let is_name = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && word.contains(|c: char| c.is_ascii_digit())
            && !word.contains(':')
    };
    words.filter(is_name).fold(0, |hash, word| hash_of((hash, word)))
}
