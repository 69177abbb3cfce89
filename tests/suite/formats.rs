//! Plan text, plan JSON and SQL output, on the cases in `tests/formats/`.
//!
//! A case has a `plan`, which is read against `shop.sql` unless it has a `schema`, and with the
//! classes of its `program`. It must give its `error`, or else print as its `text`, which is by
//! default the plan itself. `warnings` are the starts of all its warnings, `types` the types of the
//! root's scalars' literals and then of its columns, and `json` and each dialect what is written.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use hepegg::format::{Dialect, Reader, read_schema, to_json, to_sql};
use hepegg::program::Program;
use hepegg::{Plan, Result, Source};
use itertools::Itertools;

use crate::case_file::{assert_none, tests_dir};

static FILES: LazyLock<[String; 5]> = LazyLock::new(|| {
    let read = |name| fs::read_to_string(tests_dir().join(format!("formats/{name}.txt"))).unwrap();
    ["text", "pasted", "json", "errors", "sql"].map(read)
});

const SHOP: &str = include_str!("../schemas/shop.sql");

struct Case {
    title: &'static str,
    sections: BTreeMap<&'static str, &'static str>,
}

fn cases() -> impl Iterator<Item = Case> {
    FILES.iter().flat_map(|file| file.split("\n=== ").skip(1)).map(|case| {
        let mut parts = case.split("\n-- ");
        let title = parts.next().unwrap();
        let section = |part: &'static str| part.split_once('\n').unwrap_or((part, ""));
        Case {
            title,
            sections: parts.map(section).map(|(name, text)| (name, text.trim_end())).collect(),
        }
    })
}

impl Case {
    fn get(&self, section: &str) -> Option<&'static str> {
        self.sections.get(section).copied()
    }

    fn read(&self, text: &str) -> Result<Plan> {
        let program = Program::parse(self.get("program").unwrap_or_default())?;
        (Reader::new().catalog(read_schema(self.get("schema").unwrap_or(SHOP))?))
            .classes(program.classes().iter().cloned())
            .read(Source::new("plan", text))
    }

    fn plan(&self) -> Result<Plan> {
        self.read(self.sections["plan"])
    }

    /// A complaint if `actual`, or its error, is not `expected`.
    fn compare(&self, what: &str, expected: &str, actual: Result<String>) -> Option<String> {
        let actual = actual.unwrap_or_else(|error| format!("error: {error}"));
        (actual.trim_end() != expected.trim_end())
            .then(|| format!("{}: {what} should be\n{expected}\nbut is\n{actual}\n", self.title))
    }

    fn text(&self) -> &'static str {
        self.get("text").unwrap_or(self.sections["plan"])
    }
}

fn readable_cases() -> impl Iterator<Item = Case> {
    cases().filter(|case| case.get("error").is_none())
}

fn types(Plan { graph, root, .. }: &Plan) -> String {
    let mut literals = Vec::new();
    for scalar in graph.op(*root).scalars() {
        graph.visit(scalar, |part| {
            literals.extend(graph.as_literal(part).map(|_| graph.type_text(graph.ty(part))));
            true
        });
    }
    let columns = graph.types(*root).iter().map(|&ty| graph.type_text(ty));
    format!("literals: {}\ncolumns: {}", literals.join("; "), columns.format("; "))
}

#[test]
fn plans_print_as_they_were_read() {
    assert_none(readable_cases().filter_map(|case| {
        case.compare("the text", case.text(), case.plan().and_then(|plan| plan.to_text()))
    }));
}

#[test]
fn plans_have_their_types_warnings_and_other_forms() {
    let complaints = |case: Case| {
        let plan = case.plan().unwrap_or_else(|error| panic!("{}: {error}", case.title));
        let warnings =
            plan.warnings.iter().map(|warning| warning.split([',', ';']).next().unwrap());
        let expected = case.get("warnings").unwrap_or_default();
        let mut complaints =
            vec![case.compare("the warnings", expected, Ok(warnings.collect_vec().join("\n")))];
        for (&section, expected) in &case.sections {
            let actual = match section {
                "plan" | "schema" | "program" | "text" | "warnings" => continue,
                "types" => Ok(types(&plan)),
                "json" => to_json(&plan),
                dialect => to_sql(&plan, dialect.parse().unwrap()),
            };
            complaints.push(case.compare(section, expected, actual));
        }
        complaints
    };
    assert_none(readable_cases().flat_map(complaints).flatten());
}

#[test]
fn json_loses_nothing() {
    assert_none(
        readable_cases()
            .flat_map(|case| {
                let plan = case.plan().unwrap();
                let json = to_json(&plan).unwrap();
                let again = || case.read(&json);
                [
                    case.compare(
                        "the text of its JSON",
                        case.text(),
                        again().and_then(|plan| plan.to_text()),
                    ),
                    case.compare(
                        "the JSON of its JSON",
                        &json,
                        again().and_then(|plan| to_json(&plan)),
                    ),
                ]
            })
            .flatten(),
    );
}

#[test]
fn bad_plans_are_refused_at_their_place() {
    assert_none(cases().filter_map(|case| {
        let expected = format!("error: {}", case.get("error")?);
        case.compare("the result", &expected, case.plan().and_then(|plan| plan.to_text()))
    }));
}

#[test]
fn the_way_a_file_is_saved_makes_no_difference() {
    let each_line = |text: &str, change: fn(&str) -> String| text.lines().map(change).join("\n");
    let tabs =
        |line: &str| "\t".repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start();
    let plain = readable_cases().filter(|case| case.get("text").is_none());
    assert_none(plain.flat_map(|case| {
        let text = case.text();
        let mut variants = vec![
            ("CRLF", text.replace('\n', "\r\n") + "\r\n"),
            ("a mark", format!("\u{feff}{text}")),
        ];
        // These would change a string of several lines, or what an unknown operator holds.
        if !case.title.contains("several lines") {
            variants.extend([
                ("tabs", each_line(text, tabs)),
                ("a margin", each_line(text, |line| format!("     {line}  "))),
                ("blank lines", each_line(text, |line| format!("\n{line}\n \t"))),
            ]);
        }
        let compare = |(name, variant): (&str, String)| {
            case.compare(name, text, case.read(&variant).and_then(|plan| plan.to_text()))
        };
        variants.into_iter().filter_map(compare).collect_vec()
    }));
}

/// Whatever is left of a damaged plan is read and written, or refused; nothing panics.
#[test]
fn damaged_plans_are_read_or_refused() {
    let mut refused = 0;
    for case in readable_cases().filter(|case| case.get("program").is_none()) {
        let reader =
            Reader::new().catalog(read_schema(case.get("schema").unwrap_or(SHOP)).unwrap());
        let text = case.sections["plan"];
        for (at, character) in text.char_indices().step_by(7) {
            let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
            for damaged in
                [before.to_owned(), format!("{before}{after}"), format!("{before}9{after}")]
            {
                match reader.read(&damaged) {
                    Ok(plan) => {
                        assert!(plan.to_text().is_ok() && to_json(&plan).is_ok(), "{damaged}");
                        _ = to_sql(&plan, Dialect::Sqlite);
                    }
                    Err(error) => {
                        assert!(error.place().is_some(), "{error} has no place in\n{damaged}");
                        refused += 1;
                    }
                }
            }
        }
    }
    assert!(refused > 1000, "only {refused} were refused");
}
