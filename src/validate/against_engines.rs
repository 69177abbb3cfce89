//! The evaluator against each engine, on queries that are generated in that engine's own SQL.
//!
//! `QUERIES` sets their number, and `PYTHON` an interpreter that has the engines' packages.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use itertools::Itertools;
use serde_json::Value;

use crate::eval::{Choices, Database, Datum, Run, Tuple, lower};
use crate::format::{Reader, read_schema_as};
use crate::plan::{BigDecimal, Catalog, Dialect, Plan, TypeKind};

/// How many of the results that a query allows are looked at.
const MOST_RESULTS: usize = 300;

fn datum(value: &Value) -> Datum {
    match value {
        Value::Bool(truth) => Datum::Bool(*truth),
        Value::Number(whole) => whole
            .to_string()
            .parse::<BigDecimal>()
            .map(|exact| whole.as_i64().map_or(exact.into(), Datum::Int))
            .unwrap(),
        Value::String(text) => text.as_str().into(),
        Value::Object(tagged) => {
            let (tag, text) = tagged.iter().exactly_one().ok().unwrap();
            let text = text.as_str().unwrap();
            match &**tag {
                "exact" if let Ok(exact) = text.parse::<BigDecimal>() => exact.into(),
                "exact" | "float" => Datum::Double(text.parse().unwrap()),
                "date" => Datum::Date(text.parse().unwrap()),
                "timestamp" => Datum::Timestamp(text.parse().unwrap()),
                _ => text.into(),
            }
        }
        _ => Datum::Null,
    }
}

fn rows(value: &Value) -> Vec<Tuple> {
    let row = |row: &Value| row.as_array().unwrap().iter().map(datum).collect();
    value.as_array().unwrap().iter().map(row).collect()
}

fn database(catalog: &Catalog, tables: &Value) -> Database {
    let filled = catalog.tables.iter().zip(tables.as_array().unwrap()).map(|(table, held)| {
        let mut rows = rows(held);
        for (value, column) in
            rows.iter_mut().flat_map(|row| row.iter_mut().zip(&table.engine_types))
        {
            if let (Datum::Double(real), TypeKind::Real) = (&mut *value, column.kind) {
                *real = f64::from(*real as f32);
            }
        }
        (table.clone(), rows)
    });
    Database { tables: filled.collect(), ..Database::default() }
}

/// A driver gives some truth values as numbers, pads some text, and rounds floats.
fn is_close(own: &Datum, given: &Datum, kind: TypeKind) -> bool {
    match (own, given) {
        (&Datum::Bool(truth), &Datum::Int(whole)) => i64::from(truth) == whole,
        // Python has no interval of months.
        (Datum::Interval(_), Datum::Text(_)) => true,
        (Datum::Text(own), Datum::Text(given)) if kind == TypeKind::Char => {
            own.trim_end() == given.trim_end()
        }
        (Datum::Double(_), _) | (_, Datum::Double(_))
            if let (Ok(a), Ok(b)) = (own.double(), given.double()) =>
        {
            let tolerance = if kind == TypeKind::Real { 1e-5 } else { 1e-9 };
            own == given || a.is_finite() && (a - b).abs() <= tolerance * a.abs().max(1.0)
        }
        _ => own == given,
    }
}

fn is_same_bag(own: &[Tuple], mut given: Vec<Tuple>, kinds: &[TypeKind]) -> bool {
    own.len() == given.len()
        && own.iter().all(|row| {
            let is_match = |other: &Tuple| {
                itertools::izip!(row, other, kinds).all(|(a, b, &kind)| is_close(a, b, kind))
            };
            given.iter().position(is_match).map(|at| given.swap_remove(at)).is_some()
        })
}

/// How the evaluator's results stand to `given`, or the first of them if none is that.
fn judge(plan: Plan, database: &Database, given: &[Tuple]) -> Result<&'static str, String> {
    let Plan { mut graph, root, .. } = plan;
    let Ok(lowered) = lower(&mut graph, root) else { return Ok("are not evaluated") };
    let kinds = graph.peek_types(lowered).iter().map(|ty| ty.kind).collect_vec();
    let (mut choices, mut first) = (Choices::default(), None);
    for _ in 0..MOST_RESULTS {
        let mut run = Run::new(&graph, database, &mut choices);
        let result = run.runs(lowered).map(|runs| runs.concat());
        match result {
            _ if run.guessed.is_some() => return Ok("need a guess"),
            Ok(own) if is_same_bag(&own, given.to_vec(), &kinds) => return Ok("agree"),
            Ok(own) => _ = first.get_or_insert(own),
            // An engine may skip what fails, and has wider numbers.
            Err(_) => return Ok("fail or overflow"),
        }
        if !choices.advance() {
            return Err(format!("{first:?}"));
        }
    }
    Ok("allow too many results")
}

fn compare_with(dialect: Dialect) {
    let count = std::env::var("QUERIES").unwrap_or("300".into());
    let listed = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/databases/list_results.py"))
        .args([dialect.name(), "--count", &count])
        .args(["--seed", &std::env::var("SEED").unwrap_or("0".into())])
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(listed.status.success());
    let (mut setting, mut counts) = (None, BTreeMap::<_, usize>::new());
    for line in String::from_utf8(listed.stdout).unwrap().lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        if let Some(schema) = line["schema"].as_str() {
            let catalog = read_schema_as(schema, dialect).unwrap();
            setting = Some((database(&catalog, &line["tables"]), Reader::new().catalog(catalog)));
            continue;
        }
        let ((database, reader), query) =
            (setting.as_ref().unwrap(), line["query"].as_str().unwrap());
        let given = rows(&line["rows"]);
        let outcome =
            reader.read(query).map_or(Ok("are refused"), |plan| judge(plan, database, &given));
        let outcome = outcome.unwrap_or_else(|own| {
            println!("{query}\n  the evaluator: {own}\n  the engine: {given:?}");
            "differ"
        });
        *counts.entry(outcome).or_default() += 1;
    }
    let figures = counts.iter().map(|(outcome, count)| format!("{count} {outcome}")).join(", ");
    println!("{}: of {count}, {figures}", dialect.name());
    assert!(!counts.contains_key("differ") && counts["agree"] * 3 > count.parse().unwrap());
}

#[test]
#[ignore = "needs Python and PostgreSQL"]
fn the_evaluator_follows_postgres() {
    compare_with(Dialect::Postgres);
}

#[test]
#[ignore = "needs Python with the duckdb package"]
fn the_evaluator_follows_duckdb() {
    compare_with(Dialect::DuckDb);
}

#[test]
#[ignore = "needs Python"]
fn the_evaluator_follows_sqlite() {
    compare_with(Dialect::Sqlite);
}

#[test]
#[ignore = "needs Python and MariaDB"]
fn the_evaluator_follows_mysql() {
    compare_with(Dialect::MySql);
}
