//! Queries with the text that people copy along with them.

use hepegg::format::{Dialect, InputDialect, Reader, read_schema, to_sql};
use hepegg::{Plan, Result};

use crate::case_file::assert_none;

const SCHEMA: &str = r#"
    CREATE TABLE t (a INTEGER, go INTEGER, "unit price" INTEGER, xs INTEGER ARRAY);
    CREATE TABLE old.item (a INTEGER);
    CREATE TABLE shop.item (a INTEGER);
    CREATE TABLE public.page (a INTEGER);"#;

fn read(query: &str) -> Result<Plan> {
    Reader::new().catalog(read_schema(SCHEMA)?).read(query)
}

fn shown(result: Result<String>) -> String {
    result.unwrap_or_else(|error| error.to_string())
}

#[test]
fn a_pasted_query_gives_the_plan_of_the_clean_one() {
    let plain = "SELECT a FROM t";
    let pairs = [
        ("USE shop;\nSELECT a FROM t;", plain),
        ("SET NAMES utf8; SET @x = 1;\nSET TIME ZONE 'UTC';\nSELECT a FROM t", plain),
        (
            "USE [shop]\nGO\nSET ANSI_NULLS ON\nSET ROWCOUNT 0\nSELECT [a] FROM [dbo].[t]\nGO\n",
            plain,
        ),
        ("SELECT a FROM t\ngo 2\n", plain),
        ("BEGIN;\nEXPLAIN (ANALYZE, FORMAT JSON) SELECT a FROM t;\nROLLBACK;", plain),
        ("EXPLAIN QUERY PLAN (SELECT a FROM t)", plain),
        ("EXPLAIN PLAN WITH TYPE FOR SELECT a FROM t", plain),
        ("\\timing on\nSELECT a FROM t \\g\n", plain),
        ("SELECT a FROM t\\G", plain),
        ("ALTER SESSION SET NLS_LANGUAGE = 'x';\nSELECT a FROM t\n/\n", plain),
        (";WITH w AS (SELECT a FROM t) SELECT * FROM w", "WITH w AS (SELECT a FROM t) TABLE w"),
        ("```sql\nSELECT a FROM t\n```", plain),
        ("# It's slow\n\nHere's why:\n\n~~~\nSELECT a\nFROM t;\n~~~\nThanks!", plain),
        ("/*\n```\nSELECT 1\n```\n*/ SELECT a FROM t", plain),
        ("SELECT a FROM t ORDER BY\ngo\n", "SELECT a FROM t ORDER BY go"),
        ("SELECT a\n/\ngo FROM t", "SELECT a / go FROM t"),
        (
            "SELECT [x].[unit price] AS [a-b], xs[a], [a] [c] FROM t [x] WHERE [go] > 1",
            r#"SELECT x."unit price" AS "a-b", xs[a], a c FROM t x WHERE go > 1"#,
        ),
        ("SELECT ARRAY[a], xs[go] FROM [t]", "SELECT ARRAY[a], xs[go] FROM t"),
        (
            "SELECT $cor0.$f1 FROM (SELECT a AS $f1 FROM t) AS $cor0 WHERE $f1 = $1",
            r#"SELECT c."$f1" FROM (SELECT a AS "$f1" FROM t) AS c WHERE "$f1" = ?"#,
        ),
        ("USE shop; SELECT a FROM item", "SELECT a FROM shop.item"),
        ("USE shop; SELECT a FROM old.item", "SELECT a FROM old.item"),
        ("USE shop; SELECT a FROM page", "SELECT a FROM public.page"),
        ("SET search_path TO \"$user\", Shop, old; TABLE item", "TABLE shop.item"),
        ("SET search_path = 'public,shop'; TABLE item", "TABLE shop.item"),
        ("ALTER SESSION SET CURRENT_SCHEMA = shop; TABLE item", "TABLE shop.item"),
    ];
    assert_none(pairs.into_iter().filter_map(|(pasted, clean)| {
        let found = shown(read(pasted).and_then(|plan| plan.to_text()));
        (found != read(clean).unwrap().to_text().unwrap()).then(|| format!("{pasted}\n{found}"))
    }));
}

#[test]
fn what_would_change_the_meaning_is_refused() {
    let cases = [
        ("SET search_path = public; TABLE item", "1:33: unknown table `item`"),
        ("USE shop; TABLE old.t", "unknown table `old.t`"),
        ("SET ANSI_NULLS OFF\nSELECT a FROM t", "`ansi_nulls` changes what the query means"),
        ("SET sql_mode = 'STRICT,ANSI_QUOTES'; TABLE t", "`sql_mode`"),
        ("SET ROWCOUNT 5; TABLE t", "`rowcount`"),
        ("USE shop;", "no query follows"),
        ("SELECT 1\nGO\nSELECT 2", "3:1: a second statement"),
        ("Look:\n```\nSELECT b FROM t\n```", "3:8: unknown column `b`"),
    ];
    assert_none(cases.into_iter().filter_map(|(query, cause)| {
        let found = shown(read(query).and_then(|plan| plan.to_text()));
        (!found.contains(cause)).then(|| format!("{query}\n{found}"))
    }));
}

#[test]
fn sql_output_means_the_same_tables_without_the_statements_before_the_query() {
    let sql = |query| to_sql(&read(query).unwrap(), Dialect::Postgres).unwrap();
    assert!(sql("USE shop; SELECT a FROM t").ends_with("FROM \"shop\".\"t\" AS \"t\"\n"));
    assert!(sql("USE shop; SELECT a FROM item").contains("FROM \"shop\".\"item\""));
    let either = sql("SET search_path TO shop, old; SELECT a FROM t");
    assert!(either.starts_with("SET search_path TO \"shop\",\"old\";\nSELECT"), "{either}");
}

#[test]
fn duckdb_keeps_its_lists() {
    let reader = Reader::new().catalog(read_schema(SCHEMA).unwrap()).dialect(InputDialect::DuckDb);
    let text = reader.read("SELECT [a] FROM t").unwrap().to_text().unwrap();
    assert!(text.contains("[$0]"), "{text}");
}
