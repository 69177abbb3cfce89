//! What one line asks for.

use clap::ValueEnum;
use hepegg::step::Path;
use serde_json::{Map, Value};

use crate::cost::Model;
use crate::input::MAX_BYTES;

/// The bytes of a line, unless there are too many.
pub type Line = Option<Vec<u8>>;

pub type Object = Map<String, Value>;

/// The object on a line, or else what is wrong with the line.
pub fn read_object(line: Line) -> Result<Object, String> {
    let line = line.ok_or_else(|| format!("is longer than {} MiB", MAX_BYTES >> 20))?;
    let text = str::from_utf8(&line).map_err(|_| "is not UTF-8; save it as UTF-8")?;
    // Files that were joined keep their byte-order marks.
    let text = text.trim_start_matches('\u{feff}').trim_end();
    serde_json::from_str(text).map_err(|error| {
        let cause = match text.trim_start() {
            _ if text.contains("}\r{") => "lines end in a bare carriage return; use LF or CRLF",
            _ if text.contains('\0') => {
                "it has NUL characters, as UTF-16 with no byte-order mark does"
            }
            text if text.ends_with("},") => "a comma follows the object",
            text if !text.starts_with('{') || error.is_eof() => {
                "each line must be one whole object"
            }
            _ => return format!("is not JSON: {error}").replace(" at line 1 ", " at "),
        };
        format!("is not JSON: {cause}")
    })
}

/// What successive lines mostly repeat.
#[derive(Clone, PartialEq)]
pub struct Setting {
    pub schema: String,
    pub statistics: Vec<String>,
    pub program: String,
    pub cardinalities: Option<String>,
    pub cost: Option<Model>,
}

pub struct Step {
    pub rule: String,
    pub path: Path,
    pub alternative: usize,
}

pub struct Case {
    pub setting: Setting,
    pub plan: Option<String>,
    pub steps: Option<Vec<Step>>,
    pub explains: bool,
}

impl Case {
    /// The case, or else what is wrong with it.
    pub fn of(object: &mut Object) -> Result<Self, String> {
        let statistics = match take(object, "stats")?.or(take(object, "statistics")?) {
            Some(Value::Array(files)) => files,
            file => Vec::from_iter(file),
        };
        let statistics = statistics.into_iter().map(|file| text("stats", file));
        let model = |name: String| {
            Model::from_str(&name, true).map_err(|_| "`cost` must be `calcite` or `statistics`")
        };
        let setting = Setting {
            schema: take_text(object, "schema")?.unwrap_or_default(),
            statistics: statistics.collect::<Result<_, _>>()?,
            program: take_text(object, "program")?.unwrap_or_else(|| "include standard".into()),
            cardinalities: take_text(object, "cardinalities")?,
            cost: take_text(object, "cost")?.map(model).transpose()?,
        };
        let numbered = |(step, number)| Step::of(step).map_err(|it| format!("step {number}: {it}"));
        let steps = match take(object, "steps")? {
            Some(Value::Array(steps)) => Some(steps.into_iter().zip(1..).map(numbered)),
            Some(_) => return Err("`steps` must be a list".into()),
            None => None,
        };
        let explains = take(object, "explain")?.map_or(Some(false), |it| it.as_bool());
        Ok(Self {
            setting,
            plan: take_text(object, "plan")?,
            steps: steps.map(Iterator::collect).transpose()?,
            explains: explains.ok_or("`explain` must be true or false")?,
        })
    }
}

impl Step {
    fn of(step: Value) -> Result<Self, String> {
        const SHAPE: &str = r#"it must be like {"rule": "FILTER_MERGE", "at": "root.0"}"#;
        let Value::Object(mut step) = step else { return Err(SHAPE.into()) };
        let alternative = take(&mut step, "alternative")?.map_or(Some(0), |it| it.as_u64());
        Ok(Self {
            rule: take_text(&mut step, "rule")?.ok_or(SHAPE)?,
            path: (take_text(&mut step, "at")?.ok_or(SHAPE)?.parse::<Path>())
                .map_err(|error| error.to_string())?,
            alternative: alternative.ok_or("`alternative` must be a number from 0 up")? as usize,
        })
    }
}

fn take(object: &mut Object, key: &str) -> Result<Option<Value>, String> {
    match object.remove(key) {
        Some(value) => Ok(Some(value).filter(|value| !value.is_null())),
        // Other keys are ignored, so this one would be too.
        None => match object.keys().find(|other| other.trim().eq_ignore_ascii_case(key)) {
            Some(other) => Err(format!("the key `{other}` must be spelt `{key}`")),
            None => Ok(None),
        },
    }
}

fn text(key: &str, value: Value) -> Result<String, String> {
    if let Value::String(text) = value {
        Ok(text)
    } else {
        Err(format!("`{key}` must be a string"))
    }
}

fn take_text(object: &mut Object, key: &str) -> Result<Option<String>, String> {
    take(object, key)?.map(|value| text(key, value)).transpose()
}
