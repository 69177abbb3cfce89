//! Undoing what a logging layout does to a message.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::message;

/// The lines that one line of the log stands for.
pub(super) fn plain(line: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*m").expect("it is valid"));
    let line = if line.contains('\x1b') { COLOUR.replace_all(line, "") } else { line.into() };
    from_json(&line).or_else(|| unescaped(&line)).map_or(line, Cow::Owned)
}

/// The message of a JSON event, after the name of its thread.
fn from_json(line: &str) -> Option<String> {
    let event: Value = serde_json::from_str(&line[line.find("{\"")?..]).ok()?;
    // A container's runtime wraps each line of output, which may itself be an event.
    if let Some(inner) = event["log"].as_str() {
        return Some(plain(inner.trim_end_matches(['\n', '\r'])).into_owned());
    }
    let thread = string_where(&event, "", &|key, _| key.to_lowercase().contains("thread"));
    let text = string_where(&event, "", &|_, text| message::may_be_in(text))?;
    Some(format!("{} {text}", thread.unwrap_or_default()))
}

fn string_where<'v>(
    value: &'v Value,
    key: &str,
    wanted: &dyn Fn(&str, &str) -> bool,
) -> Option<&'v str> {
    match value {
        Value::String(text) => wanted(key, text).then_some(text),
        Value::Object(fields) => {
            fields.iter().find_map(|(key, value)| string_where(value, key, wanted))
        }
        _ => None,
    }
}

/// A message that a layout has kept on one line, as logfmt and syslog do.
fn unescaped(line: &str) -> Option<String> {
    let after_heading = line.split_once("Full plan for ")?.1.split_once("]:")?.1.trim_start();
    let breaks = ["\\r\\n", "\\n", "#015#012", "#012"];
    let line_break = breaks.into_iter().find(|&mark| after_heading.starts_with(mark))?;
    let (whole, _suffix) = line.rsplit_once(line_break)?;
    Some(whole.replace(line_break, "\n").replace("\\\"", "\"") + "\n")
}
