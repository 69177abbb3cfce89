//! Files as people save them give the clean file's result, or a message that names the cause.

use hepegg::format::{read_schema, read_statistics};
use serde_json::json;

use crate::case_file::assert_none;
use crate::command::hepegg;

const SCHEMA: &str = "-- Café\nCREATE TABLE t ( -- two columns\n a INTEGER,\n b VARCHAR(9)\n);\n";
const QUERY: &str =
    "-- Café\nSELECT * -- all\nFROM (SELECT * FROM t WHERE b = 'é')\nWHERE a > 1;\n";
const PROGRAM: &str = "# Café\nrule PROJECT_REMOVE # first\ngroup {\n rule FILTER_MERGE\n}\n";
const MERGED: &str =
    "LogicalFilter(condition=[AND(=($1, 'é'), >($0, 1))])\n  LogicalTableScan(table=[[t]])\n";

fn ways_to_save(text: &str) -> [(&'static str, Vec<u8>); 8] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        ("as it is", text.into()),
        ("CR", text.replace('\n', "\r").into()),
        ("tabs", text.replace("  ", "\t").into()),
        ("a margin and blank lines", format!("\n   {}", text.replace('\n', " \n\n   ")).into()),
        ("no final line break", text.trim_end().into()),
        ("UTF-16LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("CRLF and a mark", marked.into()),
    ]
}

#[test]
fn a_plan_its_schema_and_its_program_may_be_saved_in_any_way() {
    let clean = [("plan", QUERY.as_bytes()), ("schema", SCHEMA.as_bytes())];
    for form in ["text", "json", "sql"] {
        let plan = hepegg(&format!("convert plan -s schema --to {form}"), &clean).out;
        let plan = if form == "sql" { QUERY } else { &plan };
        let [plans, schemas, programs] = [plan, SCHEMA, PROGRAM].map(ways_to_save);
        for ((way, plan), (_, schema), (_, program)) in itertools::izip!(plans, schemas, programs) {
            let files = [("plan", &*plan), ("schema", &schema), ("program", &program)];
            let ran = hepegg("optimize plan -s schema -p program", &files);
            assert_eq!((&*ran.out, &*ran.err), (MERGED, ""), "{form} with {way}");
        }
    }
}

#[test]
fn a_batch_may_be_saved_in_any_way_but_one() {
    let case = json!({"name": "é", "schema": SCHEMA, "plan": QUERY, "program": PROGRAM});
    let firings = ["PROJECT_REMOVE", "PROJECT_REMOVE", "FILTER_MERGE"];
    let answer = json!({"name": "é", "plan": MERGED, "firings": firings});
    for (way, cases) in ways_to_save(&format!("{case}\n{case}\n")) {
        let out = hepegg("batch cases", &[("cases", &cases)]).out;
        match way {
            "CR" => assert!(out.contains("bare carriage return"), "{out}"),
            _ => assert_eq!(out, format!("{answer}\n{answer}\n"), "{way}"),
        }
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    #[rustfmt::skip]
    let cases: &[(&str, &[u8], &str)] = &[
        ("convert f", b"\x1b[32mSELECT 1\x1b[0m", "colour codes"),
        ("convert f", b"S\0E\0L\0E\0C\0T\0", "UTF-16 with no byte-order mark"),
        ("convert f", "SELECT\u{200b} 1".as_bytes(), "invisible character"),
        ("convert f", b"{\"rels\": [1,]}", "a comma stands before"),
        ("convert f", "LogicalValues(tuples=[[{ ‘a’ }]])".as_bytes(), "typographic quotes"),
        ("optimize plan.txt -p f", b"\x1b[1mrule FILTER_MERGE", "colour codes"),
        ("optimize plan.txt -p f", "lookup “FilterMergeRule”".as_bytes(), "typographic quotes"),
        ("optimize plan.txt -p f", b"", "f is empty"),
        ("batch f", b"{\"plan\": \"caf\xe9\"}", "line 1 is not UTF-8"),
        ("batch f", b"[\n{\"plan\": \"TABLE emp\"},\n", "one whole object"),
        ("batch f", b"[\n{\"plan\": \"TABLE emp\"},\n", "line 2 is not JSON: a comma follows"),
        ("batch f", b"{\"plan\": \"TABLE emp\", \"Program\": \"\"}", "`Program` must be spelt `program`"),
        ("batch f", b"{\"plan\": {\"rels\": []}}", "`plan` must be a string"),
    ];
    assert_none(cases.iter().filter_map(|&(args, bytes, cause)| {
        let ran = hepegg(args, &[("f", bytes)]);
        let said = ran.out + &ran.err;
        (!said.contains(cause)).then(|| format!("{args} should say `{cause}`, but says\n{said}"))
    }));
}

#[test]
fn statistics_are_read_as_spreadsheets_write_them_or_refused() {
    let rows = |text: &str| {
        let mut catalog = read_schema(SCHEMA).unwrap();
        read_statistics(text, &mut catalog).map(|()| catalog.tables[0].row_count)
    };
    for text in [
        "table;rows\r\nt;1500\r\n",
        "\u{feff}\"Table\"\t\"Rows\"\rT\t1.5E3",
        "\n,\n rows , table \n\n1500.0, t\n,\n",
        "table;rows;note\nt;1500;a, b\n",
    ] {
        assert_eq!(rows(text).unwrap(), Some(1500.0), "{text}");
    }
    for (text, cause) in [
        ("table;rows\nt;1.500", "no marks between thousands"),
        ("table;rows\nt;1,500", "no marks between thousands"),
        ("table,rows\nt,N/A", "leave it empty"),
        ("table,rows\n,15", "names no table"),
        ("table,column,distinct\nt,,15", "names no column"),
        ("Sizes\ntable,rows\nt,15", "the first line must be"),
    ] {
        assert!(rows(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}
