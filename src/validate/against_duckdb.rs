//! The evaluator against DuckDB, on generated queries and databases.
//!
//! `QUERIES` sets their number, and `PYTHON` an interpreter that has the `duckdb` package.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use itertools::Itertools;
use serde_json::{Value, json};

use super::data::{DataGenerator, Reach};
use super::pair::{Comparison, Pair, Side, Trace};
use super::script;
use super::survey::Survey;
use super::values::as_type;
use crate::eval::{Database, Datum};
use crate::format::{Dialect, read_schema, standalone_sql};
use crate::generate::{Generator, SCHEMA};
use crate::plan::{Graph, Plan, Rel, Row, Type, Values};

/// Of a few databases, the one on which the plan's operators do most.
fn busy_database(graph: &Graph, side: Side, seed: u64) -> Database {
    let pair = Pair::new([graph, graph], [side, side], false);
    let survey = Survey::of(&pair);
    let mut data = DataGenerator::new(graph, &survey, seed);
    let activity = |database: &Database| {
        let mut trace = Trace::default();
        let settled = matches!(pair.compare(database, &mut trace), Comparison::Same);
        (settled, trace.any_rows, trace.coverage.features.iter().unique().count())
    };
    [Reach::Plain, Reach::Plain, Reach::Odd]
        .map(|reach| data.fresh(reach))
        .into_iter()
        .max_by_key(activity)
        .unwrap()
}

/// DuckDB's answer as a plan, so that it is judged as any rewrite is.
fn as_values(graph: &mut Graph, like: Rel, rows: &[Value]) -> Rel {
    let row = graph.row(like);
    let texts = rows.iter().flat_map(|row| row.as_array().unwrap());
    let cell = |(text, &ty): (&Value, &Type)| {
        // No cast may round away a difference.
        let ty = if ty.kind.is_exact() { Type::decimal(38, 18) } else { ty };
        let value =
            text.as_str().map_or(Some(Datum::Null), |text| as_type(graph, &text.into(), ty));
        graph.literal(value.and_then(|value| value.to_literal()).unwrap(), ty)
    };
    let cells: Vec<_> = texts.zip(row.types.iter().cycle()).map(cell).collect();
    let types = row.types.iter().map(|_| Type::UNKNOWN).collect();
    graph.add(Values::new(Row { types, ..row }, rows.len(), cells), &[])
}

fn has_mean(sql: &str) -> bool {
    ["AVG(", "VAR_POP(", "STDDEV_SAMP("].iter().any(|call| sql.contains(call))
}

#[test]
#[ignore = "needs Python with the duckdb package"]
fn the_evaluator_agrees_with_duckdb() {
    let wanted = std::env::var("QUERIES").map_or(500, |count| count.parse().unwrap());
    let mut duckdb = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/databases/ask_duckdb.py"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut answers = BufReader::new(duckdb.stdout.take().unwrap()).lines();
    let mut generator = Generator::new(read_schema(SCHEMA).unwrap(), 1);
    let (mut agreed, mut with_rows, mut left_out, mut differed) = (0, 0, Vec::new(), 0);
    for seed in 0.. {
        if agreed + differed == wanted || left_out.len() > wanted {
            break;
        }
        let Plan { mut graph, root, .. } = generator.plan(1 + seed as usize % 4);
        let side = Side::new(&mut graph, root).unwrap();
        let database = busy_database(&graph, side, seed);
        let setup = {
            let constraints = &Default::default();
            script::Script {
                graph: &graph,
                database: &database,
                constraints,
                dialect: Dialect::DuckDb,
            }
            .setup()
        };
        let query = standalone_sql(&graph, root, Dialect::DuckDb);
        let answer = query.as_ref().map_or_else(
            |error| json!({"error": error.message()}),
            |query| {
                writeln!(
                    duckdb.stdin.as_ref().unwrap(),
                    "{}",
                    json!({"setup": setup, "query": query})
                )
                .unwrap();
                serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap()
            },
        );
        let Some(rows) = answer["rows"].as_array() else {
            left_out.push(answer["error"].as_str().unwrap().chars().take(70).collect());
            continue;
        };
        let values = as_values(&mut graph, root, rows);
        let sides = [side, Side::new(&mut graph, values).unwrap()];
        match Pair::new([&graph, &graph], sides, side.ordered)
            .compare(&database, &mut Trace::default())
        {
            Comparison::Same => {
                (agreed, with_rows) = (agreed + 1, with_rows + usize::from(!rows.is_empty()))
            }
            Comparison::Differs(_) if query.as_deref().is_ok_and(has_mean) => {
                left_out.push(
                    "DuckDB's AVG or variance keeps digits that Calcite's type drops".to_owned(),
                );
            }
            Comparison::Differs(mismatch) => {
                differed += 1;
                let expected: Vec<_> =
                    mismatch.expected.iter().map(|row| script::tuple(row)).collect();
                println!(
                    "== {seed}\n{setup}{};\n-- hepegg: {expected:?}\n-- DuckDB: {answer}",
                    query.unwrap()
                );
            }
            _ => left_out.push("the evaluator could not list every result".to_owned()),
        }
    }
    drop(duckdb.stdin.take());
    duckdb.wait().unwrap();
    left_out.sort();
    left_out.chunk_by(String::eq).for_each(|same| println!("left out {}: {}", same.len(), same[0]));
    println!("{agreed} agreed, {with_rows} of them with rows; {differed} differed");
    assert_eq!(agreed, wanted);
    assert!(left_out.len() * 20 < wanted, "too many queries were left out");
}
