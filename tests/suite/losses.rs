//! What a plan or a file could lose without a word: a binding, a NULL, a clause, its content.

use hepegg::format::{Reader, read_schema, read_statistics};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::validate::Checker;
use hepegg::{Plan, Result};
use serde_json::Value;

use crate::command::hepegg;

const SCHEMA: &str = "CREATE TABLE t (k INTEGER NOT NULL, v INTEGER, tag VARCHAR(9));";

fn read(text: &str) -> Result<Plan> {
    Reader::new().catalog(read_schema(SCHEMA)?).read(text)
}

fn optimized(program: &str, text: &str) -> Plan {
    HepPlanner::new(&Program::parse(program).unwrap()).run(read(text).unwrap()).unwrap().plan
}

#[test]
fn a_variable_that_is_not_declared_belongs_to_the_operator_around_it() {
    let exists = |column| {
        format!(
            "EXISTS({{\nLogicalFilter(condition=[=(${column}, $cor0.k)])\n  LogicalTableScan(table=[[t]])\n}})"
        )
    };
    let scan = "LogicalTableScan(table=[[t]])";
    let project = |column| format!("  LogicalProject(e=[{}])\n    {scan}\n", exists(column));
    let declaring = format!(
        "  LogicalProject(e=[true])\n    LogicalFilter(condition=[{}], variablesSet=[[$cor0]])\n      {scan}\n",
        exists(0)
    );
    let plans = [
        format!("LogicalUnion(all=[true])\n{}{}", project(0), project(1)),
        format!("LogicalUnion(all=[true])\n{declaring}{}", project(1)),
        format!("LogicalFilter(condition=[{}])\n  {scan}\n", exists(1)),
        format!("LogicalJoin(condition=[{}], joinType=[inner])\n  {scan}\n  {scan}\n", exists(1)),
    ];
    for text in plans {
        assert_eq!(read(&text).unwrap().to_text().unwrap(), text);
        let mut plan = optimized("include subquery", &text);
        let result = plan.to_text().unwrap();
        assert_eq!(result.matches("LogicalCorrelate").count(), text.matches("EXISTS").count());
        assert!(!plan.graph.signature(plan.root).is_correlated(), "{result}");
    }
    let loose = read(&format!("LogicalFilter(condition=[=($0, $cor0.k)])\n  {scan}")).unwrap();
    assert!(loose.warnings.iter().any(|it| it.contains("`$cor0`, which nothing in it binds")));
}

#[test]
fn an_expression_over_a_padded_column_may_be_null() {
    let program = "rewrite PULL: (as ?j (join left ?c ?l (project (list ?k ?e) ?r)))
          let ?joined (copy ?j ?l ?r)
          let ?pulled (retype (shift-past ?e ?l) ?joined)
          => (b.convert @ (b.project (list (columns ?l) (retype (shift-past ?k ?l) ?joined) ?pulled) ?joined))
        rules PULL PROJECT_MERGE FILTER_PROJECT_TRANSPOSE
        rule FILTER_REDUCE_EXPRESSIONS";
    for value in ["k + 1", "CAST(k AS BIGINT)", "ABS(k * 2)"] {
        let query = format!(
            "SELECT * FROM t LEFT JOIN (SELECT k, {value} AS n FROM t) u ON t.v = u.k WHERE n IS NULL"
        );
        let plan = optimized(program, &query);
        let text = plan.to_text().unwrap();
        assert!(text.contains("IS NULL(") && text.contains("$3"), "{text}");
        let checker = Checker::new().budget(50);
        assert!(checker.plans(&read(&query).unwrap(), &plan).witness().is_none(), "{text}");
    }
}

#[test]
fn a_pattern_that_can_match_nothing_is_refused() {
    for (pattern, result, cause) in [
        ("(= ?c)", "?c", "`=` takes 2 arguments, but has 1"),
        ("(not ?c ?d ...)", "?c", "`not` takes 1 argument, but has 2"),
        ("(and ?c)", "?c", "no plan has an `and` of one term"),
        ("(case ?c ?d)", "?c", "in pairs"),
        ("?c", "(< ?c)", "`<` takes 2 arguments, but has 1"),
    ] {
        let text = format!("rewrite R: (filter {pattern} ?x) => (filter {result} ?x)");
        let error = Program::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{pattern}: {error}");
    }
}

#[test]
fn rules_match_and_build_sub_queries() {
    let program = "rewrite SEMI: (filter (exists ?q) ?x) => (join semi true ?x ?q)
        rewrite LOOSE: (filter (in ?a ?q) ?x) => (filter (exists ?q) ?x)
        rules SEMI LOOSE";
    for test in ["EXISTS (SELECT v FROM t)", "k IN (SELECT v FROM t)"] {
        let text = optimized(program, &format!("SELECT k FROM t WHERE {test}")).to_text().unwrap();
        assert!(text.contains("joinType=[semi]"), "{text}");
    }
}

/// The plan of `query` without what Calcite's own JSON writer leaves out.
fn stock_json(query: &str) -> String {
    fn strip(value: &mut Value) {
        if let Some(members) = value.as_object_mut() {
            let is_plain_call = members.contains_key("op") && !members.contains_key("window");
            let lost: &[&str] = match members.contains_key("agg") {
                true => &["filter", "collation", "distinctKeys", "exprs"],
                false if is_plain_call => &["type"],
                false => &["ignoreNulls"],
            };
            members.retain(|key, _| !lost.contains(&key.as_str()));
            members.values_mut().for_each(strip);
        }
        value.as_array_mut().into_iter().flatten().for_each(strip);
    }
    let text = hepegg::format::to_json(&optimized("include subquery", query)).unwrap();
    let mut plan = serde_json::from_str(&text).unwrap();
    strip(&mut plan);
    format!("{plan:#}")
}

#[test]
fn what_calcites_json_leaves_out_is_not_guessed() {
    for (query, cause) in [
        ("SELECT k IN (SELECT v FROM t) FROM t", "lost its literal"),
        ("SELECT SUM(v) FILTER (WHERE k > 1) FROM t", "lost its FILTER"),
        ("SELECT LISTAGG(tag) WITHIN GROUP (ORDER BY k) FROM t", "lost its WITHIN GROUP"),
        ("SELECT PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY k) FROM t", "lost its WITHIN GROUP"),
    ] {
        let error = read(&stock_json(query)).expect_err(query).to_string();
        assert!(error.contains(cause), "{query}: {error}");
    }
    for (query, doubt) in [
        ("SELECT LAG(v) IGNORE NULLS OVER (ORDER BY k) FROM t", Some("IGNORE NULLS")),
        ("SELECT LISTAGG(tag) WITHIN GROUP (ORDER BY tag) FROM t", Some("WITHIN GROUP")),
        ("SELECT k, SUM(v + 1) FROM t GROUP BY k", None),
    ] {
        let warnings = read(&stock_json(query)).unwrap().warnings;
        assert_eq!(warnings.len(), usize::from(doubt.is_some()), "{query}");
        assert!(warnings.iter().zip(doubt).all(|(it, doubt)| it.contains(doubt)), "{warnings:?}");
    }
}

#[test]
fn no_output_replaces_an_input() {
    let files: [(&str, &[u8]); 3] = [
        ("q/a.sql", b"SELECT name FROM customers"),
        ("p.hep", b"include more.hep"),
        ("more.hep", b"rule FILTER_MERGE"),
    ];
    for args in [
        "report q/a.sql -o q/a.sql",
        "report q/a.sql -o q/../schema.sql",
        "report q/a.sql -p p.hep -o more.hep",
        "compare q/a.sql --dot ./q/a.sql",
        "compare q --svg q/a.sql",
        "compare q/a.sql --svg out --dot out",
        "tune q -p p.hep --hold-out 0 -o p.hep",
    ] {
        let ran = hepegg(&format!("{args} -s schema.sql"), &files);
        assert_eq!(ran.status, 2, "{args}");
        assert!(ran.err.contains("is an input or another output"), "{args}: {}", ran.err);
    }
}

#[test]
fn statistics_that_cannot_be_right_are_named() {
    let said = |text: &str| {
        let mut catalog = read_schema(SCHEMA).unwrap();
        let read = read_statistics(text, &mut catalog);
        read.map_or_else(|error| format!("error: {error}"), |()| catalog.warnings.concat())
    };
    for (text, cause) in [
        ("table,column,nulls\nt,v,0.5", "error: <text>:2:1: `0.5` is not a count; multiply"),
        ("table,column,distinct\nt,v,20%", "multiply a share"),
        ("table,rows\nt,5\nT,50", "error: <text>:3:1: line 2 has already given 5"),
        ("table,column,nulls\nt,v,5\nt,V,6", "line 2 has already given 5"),
        ("table,rows,rows\nt,5,6", "two fields are called `rows`"),
        ("table,rows\nt,5\nt,5", "looks wrong: line 3 repeats line 2"),
        ("table,column,rows,nulls\nt,v,5,6", "more NULLs than rows"),
        ("table,column,nulls\nt,k,6", "is NOT NULL"),
    ] {
        assert!(said(text).contains(cause), "{text}: {}", said(text));
    }
    assert_eq!(said("table,column,rows,nulls\nt,k,5,0\nt,v,5,2"), "");
}

#[test]
fn text_under_a_collation_keeps_it_and_is_not_compared_by_its_bytes() {
    let ty = r#"VARCHAR(2) COLLATE "ISO-8859-1$en_US$secondary""#;
    for condition in [
        format!("=('a':{ty}, 'A':{ty})"),
        format!("=(CAST('a'):{ty} NOT NULL, 'A')"),
        format!("AND(=(CAST($0):{ty} NOT NULL, 'a'), =(CAST($0):{ty} NOT NULL, 'A'))"),
    ] {
        let text = format!(
            "LogicalFilter(condition=[{condition}])\n  LogicalValues(tuples=[[{{ 'a' }}, {{ 'b' }}]])\n"
        );
        let program = hepegg::program::Program::parse("rule FILTER_REDUCE_EXPRESSIONS").unwrap();
        let plan = hepegg::format::Reader::new().read(text.as_str()).unwrap();
        let outcome = hepegg::hep::HepPlanner::new(&program).run(plan).unwrap();
        assert_eq!(outcome.plan.to_text().unwrap(), text);
    }
}
