//! Queries with each dialect's own meaning. `tests/sql/dialects.txt` has the cases and their form.

use hepegg::format::{Dialect, Reader, read_schema, read_schema_as, to_json, to_sql};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::validate::Checker;
use hepegg::{Plan, Result};
use itertools::Itertools;

use crate::case_file::{assert_none, tests_dir};

#[derive(Clone, Default)]
struct Setting<'a> {
    dialect: Dialect,
    schema: &'a str,
    program: &'a str,
    query: &'a str,
}

impl Setting<'_> {
    fn reader(&self) -> Reader {
        Reader::new().catalog(read_schema_as(self.schema, self.dialect).unwrap())
    }

    /// The optimized plan's SQL on one line, without the quotes around names, or else the error.
    fn sql(&self, plan: Result<Plan>) -> String {
        let program = Program::parse(self.program.replace("; ", "\n")).unwrap();
        let outcome = plan.and_then(|plan| HepPlanner::new(&program).run(plan));
        match outcome.and_then(|outcome| to_sql(&outcome.plan, self.dialect)) {
            Ok(sql) => sql.replace(['"', '`'], "").split_whitespace().join(" "),
            Err(error) => error.message().into(),
        }
    }

    fn is_refuted(&self, other: &str) -> Result<bool, String> {
        let [a, b] = [self.query, other].map(|query| self.reader().read(query).unwrap());
        let report = Checker::new().dialect(self.dialect).budget(1500).plans(&a, &b);
        match report.verdict.name() {
            "unsupported" => Err(report.to_string()),
            name => Ok(name == "refuted"),
        }
    }
}

/// Each line that states a result, with the setting that the lines before it give.
fn claims(text: &str) -> Vec<(Setting<'_>, &str, &str)> {
    let (mut setting, mut claims) = (Setting::default(), Vec::new());
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.split_once(' ').unwrap() {
            ("dialect", name) => setting.dialect = name.parse().unwrap(),
            ("schema", schema) => setting.schema = schema,
            ("program", program) => setting.program = program,
            ("query", query) => setting.query = query,
            (word, rest) => claims.push((setting.clone(), word, rest.trim_start())),
        }
    }
    claims
}

const CASES: &str = include_str!("../sql/dialects.txt");

/// With `RECORD=1` in the environment, this writes what it finds into the file.
#[test]
fn each_query_gives_the_recorded_sql() {
    let cases = claims(CASES).into_iter().filter(|(_, word, _)| *word == "gives").collect_vec();
    let found = cases.iter().map(|(it, ..)| it.sql(it.reader().read(it.query))).collect_vec();
    if std::env::var_os("RECORD").is_some() {
        let mut found = found.iter();
        let line = |line: &str| match line.starts_with("gives ") {
            true => format!("gives {}\n", found.next().unwrap()),
            false => format!("{line}\n"),
        };
        let text: String = CASES.lines().map(line).collect();
        return std::fs::write(tests_dir().join("sql/dialects.txt"), text).unwrap();
    }
    let wrong = cases.iter().zip(found).filter(|((.., sql), found)| sql != found);
    assert_none(wrong.map(|((setting, ..), found)| format!("{}\n{found}", setting.query)));
}

#[test]
fn plan_json_and_a_schema_that_was_read_as_standard_give_the_same_sql() {
    let cases = claims(CASES)
        .into_iter()
        .filter(|(it, word, _)| *word == "gives" && it.dialect.is_engine());
    assert_none(cases.flat_map(|(setting, _, sql)| {
        let json = setting.reader().read(setting.query).and_then(|plan| to_json(&plan));
        let through_json = setting.sql(json.and_then(|json| setting.reader().read(json)));
        let other = Reader::new().catalog(read_schema(setting.schema).unwrap());
        let through_standard = setting.sql(other.dialect(setting.dialect).read(setting.query));
        let wrong = [through_json, through_standard].into_iter().filter(move |found| found != sql);
        wrong.map(move |found| format!("{sql}\n{found}"))
    }));
}

#[test]
fn check_follows_the_dialect() {
    let pairs = claims(CASES).into_iter().filter(|(_, word, _)| *word != "gives");
    assert_none(pairs.filter_map(|(setting, word, other)| {
        let expected = ["equals", "differs"].iter().position(|known| *known == word).unwrap() == 1;
        let found = setting.is_refuted(other);
        (found != Ok(expected)).then(|| format!("{}\n{word} {other}\n{found:?}", setting.query))
    }));
}
