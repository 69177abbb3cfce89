//! Findings for a CI job: a baseline of those that are known, and JUnit XML.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use hepegg::Result;

use crate::input::load;
use crate::output::{Status, save, warn};

#[derive(clap::Args)]
pub struct FindingArgs {
    /// A file of known findings, one a line, which then do not fail the command
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write this run's findings to the baseline file
    #[arg(long, requires = "baseline")]
    accept: bool,
    /// Write a report in JUnit's XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

/// One thing that was checked.
pub struct Case {
    pub name: String,
    /// Its verdict, in a word.
    pub word: &'static str,
    pub status: Status,
    pub detail: String,
}

impl Case {
    fn line(&self) -> String {
        format!("{} {}", self.word, self.name.replace(['\n', '\r'], " ").trim())
    }
}

/// The findings that do not count.
pub struct Baseline<'a> {
    args: &'a FindingArgs,
    known: BTreeSet<String>,
}

impl FindingArgs {
    pub fn load(&self) -> Result<Baseline<'_>> {
        let file = self.baseline.as_deref().filter(|_| !self.accept).map(load).transpose()?;
        let lines = file.iter().flat_map(|file| file.text().lines()).map(str::trim);
        let known = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        Ok(Baseline { args: self, known: known.map(String::from).collect() })
    }
}

impl Baseline<'_> {
    pub fn accepts(&self, case: &Case) -> bool {
        case.status != Status::Done && (self.args.accept || self.known.contains(&case.line()))
    }

    /// Writes the files that were asked for, and gives the command's status.
    pub fn finish(&self, suite: &str, cases: &[Case]) -> Result<Status> {
        let open = cases.iter().filter(|case| case.status != Status::Done);
        let found: BTreeSet<_> = open.clone().map(Case::line).collect();
        for line in self.known.difference(&found) {
            warn(format!("the baseline's `{line}` was not found, and can go"));
        }
        if let Some(path) = self.args.baseline.as_ref().filter(|_| self.args.accept) {
            save(path, &found.iter().map(|line| format!("{line}\n")).collect::<String>())?;
        }
        if let Some(path) = &self.args.junit {
            save(path, &self.junit(suite, cases))?;
        }
        let new = open.filter(|case| !self.accepts(case)).map(|case| case.status);
        Ok(new.fold(Status::Done, crate::verdict::worse))
    }

    fn junit(&self, suite: &str, cases: &[Case]) -> String {
        let (mut body, mut failures, mut skipped) = (String::new(), 0, 0);
        for case in cases {
            let (name, word, detail) = (xml(&case.name), case.word, xml(&case.detail));
            _ = write!(body, "  <testcase classname=\"hepegg.{suite}\" name=\"{name}\">");
            if case.status == Status::Finding && !self.accepts(case) {
                failures += 1;
                _ = write!(body, "<failure message=\"{word}\">{detail}</failure>");
            } else if case.status != Status::Done {
                skipped += 1;
                let known = if self.accepts(case) { ", as the baseline accepts" } else { "" };
                _ = write!(body, "<skipped message=\"{word}{known}\">{detail}</skipped>");
            }
            body += "</testcase>\n";
        }
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"hepegg {suite}\" \
             tests=\"{}\" failures=\"{failures}\" errors=\"0\" skipped=\"{skipped}\">\n{body}\
             </testsuite>\n",
            cases.len()
        )
    }
}

fn xml(text: &str) -> String {
    let escaped = |c: char| match c {
        '&' | '<' | '>' | '"' => format!("&#{};", u32::from(c)),
        '\n' | '\t' | ' '..='\u{fffd}' | '\u{10000}'.. => c.into(),
        // XML cannot hold these at all.
        _ => c.escape_unicode().to_string(),
    };
    text.chars().map(escaped).collect()
}
