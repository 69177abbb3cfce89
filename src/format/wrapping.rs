//! What a plan or a query comes wrapped in: a Markdown fence, or a server's answer in JSON.

use serde_json::value::RawValue;

use super::text::follows_query;
use crate::Source;
use crate::util::IndexMap;

/// The most bytes of an answer, whose tree takes many times that.
const MAX_ANSWER: usize = 16 << 20;
/// How deep in an answer a plan is looked for.
const MAX_WRAPPERS: usize = 32;

/// The first fenced block of a Markdown text, on the lines that it has there, and whether more
/// follow. In a text that starts as SQL, a fence within a string or a comment is none.
pub(super) fn fenced(source: &Source, starts_as_sql: bool) -> Option<(Source, bool)> {
    let is_fence = |line: &&str| {
        let line = line.trim();
        let language = line.trim_start_matches(['`', '~']);
        (line.starts_with("```") || line.starts_with("~~~"))
            && language.chars().all(|c| c.is_alphanumeric() || " -_".contains(c))
    };
    let text = source.text();
    if !text.contains("```") && !text.contains("~~~") {
        return None;
    }
    let before = text.lines().position(|line| is_fence(&line))? + 1;
    let above: String = text.split_inclusive('\n').take(before).collect();
    let is_quoted = above.matches('\'').count() % 2 == 1 && !above.starts_with('#');
    if starts_as_sql && (is_quoted || above.rfind("/*") > above.rfind("*/")) {
        return None;
    }
    let block = text.split_inclusive('\n').skip(before).take_while(|line| !is_fence(line));
    let block: String = block.collect();
    let has_more = text.lines().filter(is_fence).count() > 2;
    let in_place = || Source::new(source.name(), "\n".repeat(before) + &block);
    (!block.trim().is_empty()).then(|| (in_place(), has_more))
}

/// The plan in the JSON that a server or a client gives for an EXPLAIN: in one string, in one
/// string for each line, or as an object with `rels`.
pub(super) fn answered(source: &Source) -> Option<Source> {
    let text = source.text().trim_start();
    // A plan of its own is not parsed twice.
    let first_key = text.strip_prefix('{').map(str::trim_start);
    let is_plan = first_key.is_some_and(|key| key.starts_with("\"rels\""));
    if !text.starts_with(['{', '[', '"']) || is_plan || text.len() > MAX_ANSWER {
        return None;
    }
    let documents = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let documents: Vec<_> = documents.collect::<Result<_, _>>().ok()?;
    if members(documents.first()?).is_some_and(|members| members.contains_key("rels")) {
        return None;
    }
    let mut strings = Vec::new();
    documents.iter().for_each(|document| gather("", document, MAX_WRAPPERS, &mut strings));
    let is_json = |text: &str| text.trim_start().starts_with('{') && text.contains("\"rels\"");
    let is_operator = |text: &str| follows_query(text, |_| true);
    let first = strings.iter().position(|(_, text)| is_json(text) || is_operator(text))?;
    let (key, text) = &strings[first];
    let plan = if is_json(text) || text.trim().contains('\n') {
        text.clone()
    } else {
        let lines = strings.iter().filter(|(other, _)| other == key);
        lines.map(|(_, line)| line.trim_end_matches('\n').to_owned() + "\n").collect()
    };
    Some(Source::new(format!("the plan in {}", source.name()), plan))
}

/// Lists the strings and the plans in `value`, each with the key that it is under.
/// They are taken as text, so that a plan's numbers keep their digits.
fn gather(key: &str, value: &RawValue, depth: usize, strings: &mut Vec<(String, String)>) {
    let (text, Some(depth)) = (value.get(), depth.checked_sub(1)) else { return };
    match members(value) {
        Some(members) if members.contains_key("rels") => strings.push((key.into(), text.into())),
        Some(members) => members.iter().for_each(|(key, it)| gather(key, it, depth, strings)),
        None if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) => {
            items.iter().for_each(|item| gather(key, item, depth, strings));
        }
        None => strings.extend(serde_json::from_str(text).map(|text| (key.into(), text))),
    }
}

fn members(value: &RawValue) -> Option<IndexMap<String, &RawValue>> {
    serde_json::from_str(value.get()).ok()
}
