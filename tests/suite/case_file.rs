//! The files in `tests/cases/`: a query, a program, and what live Calcite made of them.
//!
//! ```text
//! == two filters become one
//! -- program
//! rule FILTER_MERGE
//! -- query
//! SELECT * FROM (SELECT * FROM orders WHERE id > 1) WHERE quantity > 2
//! ```
//!
//! Recording adds `-- before`, `-- after` and `-- firings`. A case without a query has a `before`
//! written by hand. `-- schema` names a file in `tests/schemas/` other than `shop`, or is
//! `generated` for the plan generator's. `-- differs`
//! says why `after` and `firings`, which are then written by hand, are not Calcite's.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use hepegg::format::{Reader, read_schema};
use hepegg::program::Program;
use hepegg::{Plan, Result, Source};

const SECTIONS: [&str; 7] = ["schema", "program", "query", "differs", "before", "after", "firings"];

pub struct CaseFile {
    pub path: PathBuf,
    preamble: String,
    pub cases: Vec<Case>,
}

pub struct Case {
    /// The file's stem and the case's title.
    pub name: String,
    title: String,
    sections: [Option<String>; SECTIONS.len()],
}

pub fn tests_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

/// Every case file, or those whose names contain the environment's `CASES`.
pub fn case_files() -> Vec<CaseFile> {
    let wanted = std::env::var("CASES").unwrap_or_default();
    let entries = fs::read_dir(tests_dir().join("cases")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.file_name().unwrap().to_string_lossy().contains(&wanted));
    paths.sort();
    assert!(!paths.is_empty(), "no case file's name contains `{wanted}`");
    paths.into_iter().map(CaseFile::read).collect()
}

pub fn all_cases() -> Vec<Case> {
    case_files().into_iter().flat_map(|file| file.cases).collect()
}

impl CaseFile {
    pub fn read(path: PathBuf) -> Self {
        let stem = path.file_stem().unwrap().to_string_lossy().into_owned();
        let (mut preamble, mut cases, mut section) = (String::new(), Vec::<Case>::new(), None);
        for line in fs::read_to_string(&path).unwrap().lines() {
            let heading = SECTIONS.iter().position(|name| line.strip_prefix("-- ") == Some(name));
            match (line.strip_prefix("== "), cases.last_mut()) {
                (Some(title), _) => {
                    let (name, title) = (format!("{stem}: {title}"), title.to_owned());
                    cases.push(Case { name, title, sections: Default::default() });
                    section = None;
                }
                (None, None) => preamble += &format!("{line}\n"),
                (None, Some(case)) if heading.is_some() => {
                    section = heading;
                    case.sections[heading.unwrap()] = Some(String::new());
                }
                (None, Some(case)) => {
                    let index = section
                        .unwrap_or_else(|| panic!("{}: a line outside any section", case.name));
                    *case.sections[index].as_mut().unwrap() += &format!("{line}\n");
                }
            }
        }
        for text in cases.iter_mut().flat_map(|case| case.sections.iter_mut().flatten()) {
            *text = text.trim_end().lines().map(|line| format!("{line}\n")).collect();
        }
        Self { path, preamble, cases }
    }
}

impl fmt::Display for CaseFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.preamble)?;
        for (index, case) in self.cases.iter().enumerate() {
            writeln!(f, "{}== {}", if index == 0 { "" } else { "\n" }, case.title)?;
            for (name, text) in SECTIONS.iter().zip(&case.sections) {
                text.iter().try_for_each(|text| write!(f, "-- {name}\n{text}"))?;
            }
        }
        Ok(())
    }
}

impl Case {
    fn index(section: &str) -> usize {
        SECTIONS.iter().position(|name| *name == section).unwrap()
    }

    pub fn get(&self, section: &str) -> Option<&str> {
        self.sections[Self::index(section)].as_deref()
    }

    pub fn text(&self, section: &str) -> &str {
        self.get(section).unwrap_or_else(|| panic!("{}: no `{section}`; record it", self.name))
    }

    pub fn set(&mut self, section: &str, text: &str) {
        self.sections[Self::index(section)] = Some(text.to_owned());
    }

    pub fn schema(&self) -> String {
        match self.get("schema").unwrap_or("shop").trim() {
            "generated" => hepegg::generate::SCHEMA.into(),
            name => fs::read_to_string(tests_dir().join(format!("schemas/{name}.sql"))).unwrap(),
        }
    }

    pub fn program(&self) -> Result<Program> {
        Program::parse(Source::new("program", self.text("program")))
    }

    /// The plan in `section`, read for `program`.
    pub fn plan(&self, section: &str, program: &Program) -> Result<Plan> {
        (Reader::new().catalog(read_schema(self.schema())?))
            .settings(program.settings().clone())
            .classes(program.classes().iter().cloned())
            .read(Source::new(section, self.text(section)))
    }
}

/// Firings as a case file has them: a line for each, with a count where a rule repeats.
pub fn firings_text<'a>(rules: impl IntoIterator<Item = &'a str>) -> String {
    use itertools::Itertools;
    let line =
        |(count, rule)| if count == 1 { format!("{rule}\n") } else { format!("{rule} x{count}\n") };
    rules.into_iter().dedup_with_count().map(line).collect()
}

/// Fails with every complaint, so that one run shows them all.
pub fn assert_none(complaints: impl IntoIterator<Item = String>) {
    let complaints: Vec<_> = complaints.into_iter().collect();
    assert!(complaints.is_empty(), "{} failed:\n\n{}", complaints.len(), complaints.join("\n"));
}
