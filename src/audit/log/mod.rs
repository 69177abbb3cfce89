//! Finding firings in a log, one line at a time.

mod calls;
mod layout;
mod message;
mod plan;

use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde_json::Value;

use self::calls::Calls;
use super::Firing;

/// The most of a line, or of a plan, that is kept.
const MAX_BYTES: usize = 16 << 20;

/// The firings in the DEBUG log of Calcite's planners, in whatever layout and among whatever else.
/// A line may also be a whole firing, as `{"rule", "before", "after"}`.
///
/// It keeps only the calls that are under way, so a log may be of any length.
#[derive(Debug)]
pub struct Log<R> {
    input: R,
    bytes: Vec<u8>,
    calls: Calls,
    has_ended: bool,
}

#[derive(Deserialize)]
struct Record {
    rule: String,
    before: Value,
    after: Value,
    #[serde(default)]
    run: u64,
    ids: Option<[u64; 2]>,
    /// Why its plans could not be written.
    error: Option<String>,
}

impl<R: BufRead> Log<R> {
    /// The firings in `input`.
    pub fn new(input: R) -> Self {
        Self { input, bytes: Vec::new(), calls: Calls::default(), has_ended: false }
    }

    fn read_line(&mut self) -> io::Result<()> {
        self.bytes.clear();
        let length =
            self.input.by_ref().take(MAX_BYTES as u64).read_until(b'\n', &mut self.bytes)?;
        if length == 0 {
            self.has_ended = true;
            self.calls.finish();
            return Ok(());
        } else if length == MAX_BYTES && !self.bytes.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
        }
        self.calls.line += 1;
        let line = String::from_utf8_lossy(&self.bytes);
        let line = line.trim_end_matches(['\n', '\r']);
        if let Some(firing) = record(line) {
            self.calls.ready.push_back(Firing { line: self.calls.line, ..firing });
        } else if self.calls.is_in_plan() || message::may_be_in(line) {
            let text = layout::plain(line);
            text.split('\n').for_each(|line| self.calls.read(line.trim_end_matches('\r')));
        }
        Ok(())
    }
}

fn record(line: &str) -> Option<Firing> {
    if !line.starts_with('{') || !line.contains("\"before\"") || !line.contains("\"rule\"") {
        return None;
    }
    let Ok(Record { rule, before, after, run, ids, error }) = serde_json::from_str(line) else {
        let lost = Some("its line is not whole JSON with `rule`, `before` and `after`".into());
        let rule = line.split_once("\"rule\"")?.1.split('"').nth(1)?;
        return Some(Firing { rule: rule.into(), lost, ..Firing::default() });
    };
    let text = |plan: Value| plan.as_str().map_or_else(|| plan.to_string(), String::from);
    Some(Firing { run, ids, lost: error, ..Firing::new(rule, text(before), text(after)) })
}

impl<R: BufRead> Iterator for Log<R> {
    type Item = io::Result<Firing>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.calls.ready.is_empty() && !self.has_ended {
            if let Err(error) = self.read_line() {
                self.has_ended = true;
                return Some(Err(error));
            }
        }
        self.calls.ready.pop_front().map(Ok)
    }
}
