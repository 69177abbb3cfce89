//! Reading schemas. The two dumps were made by `pg_dump` 15 and MariaDB's `mysqldump` 10.11.

use hepegg::format::{Dialect, Reader, read_schema, read_schema_as};
use hepegg::plan::{Catalog, Direction, Graph, Nulls, Settings};
use itertools::Itertools;

/// A table's columns, keys and foreign keys on one line.
fn describe(catalog: &Catalog, name: &str) -> String {
    let (graph, table) =
        (Graph::new(catalog.clone(), Settings::default()), catalog.table(&[name]).unwrap());
    let columns = table.columns.iter().map(|c| format!("{} {}", c.name, graph.type_text(c.ty)));
    let keys = table.keys.iter().map(|key| format!("key {key}"));
    let references = (table.foreign_keys.iter())
        .map(|key| format!("{:?} -> {}{:?}", key.columns, key.table.join("."), key.referenced));
    columns.chain(keys).chain(references).join(", ")
}

#[test]
fn a_pg_dump_gives_its_tables_and_keys() {
    let catalog = read_schema(include_str!("../sql/pg_dump.sql")).unwrap();
    // `nick` is unique but nullable, and an index on an expression or with WHERE is no key.
    assert_eq!(
        describe(&catalog, "customer"),
        "id INTEGER NOT NULL, email VARCHAR NOT NULL, nick VARCHAR, Full Name VARCHAR(80) NOT NULL, \
         mood VARCHAR, tags VARCHAR ARRAY, doc JSONB, uid UUID, born DATE, \
         seen TIMESTAMP_TZ(6) NOT NULL, at TIME(0), gap INTERVAL, key VARCHAR, check BOOLEAN, \
         p PAIR, key {1}, key {0}"
    );
    assert_eq!(
        describe(&catalog, "orders"),
        "id BIGINT NOT NULL, customer_id INTEGER NOT NULL, total DECIMAL(9, 2), \
         twice DECIMAL(38, 9), code CHAR(4) NOT NULL, f DOUBLE, bits BIT, \
         d INTERVAL DAY TO SECOND(2), key {0}, key {4}, [1] -> app.customer[0]"
    );
    // It inherits `a`, and its foreign key is NOT VALID.
    assert_eq!(describe(&catalog, "child"), "a INTEGER NOT NULL, b INTEGER");
    let functions = catalog.functions.iter().map(|f| (&*f.name, f.deterministic)).collect_vec();
    assert_eq!(
        functions,
        [("add", true), ("atomic", false), ("many", false), ("ret", false), ("mysum", true)]
    );
    assert_eq!((catalog.tables.len(), catalog.warnings.len()), (7, 1));
}

#[test]
fn a_mysqldump_gives_its_tables_and_keys() {
    let catalog = read_schema(include_str!("../sql/mysqldump.sql")).unwrap();
    assert_eq!(
        describe(&catalog, "customer"),
        "id BIGINT NOT NULL, email VARCHAR(120) NOT NULL, nick VARCHAR(20), kind VARCHAR NOT NULL, \
         flags VARCHAR, active TINYINT NOT NULL, bio VARCHAR, born SMALLINT, \
         seen TIMESTAMP(6) NOT NULL, doc VARCHAR, b BIT, key DOUBLE, f FLOAT, p POINT, \
         key {0}"
    );
    assert_eq!(
        describe(&catalog, "order line"),
        "id DECIMAL(20, 0) NOT NULL, n SMALLINT NOT NULL, customer_id BIGINT NOT NULL, \
         total DECIMAL(10, 2), twice DECIMAL(11, 2), key {0, 1}, [2] -> customer[0]"
    );
    // The table that a procedure creates is not among them.
    assert_eq!((catalog.tables.len(), catalog.warnings.len()), (3, 1));
}

#[test]
fn options_give_statistics() {
    let text = "CREATE TABLE t (a INT, b INT) WITH (row_count = 1e3, max_row_count = 2000, \
                collation = 'b DESC NULLS LAST, a', filterable = TRUE, projectable)";
    let catalog = read_schema(text).unwrap();
    let table = &catalog.tables[0];
    assert_eq!((table.row_count, table.max_row_count), (Some(1000.0), Some(2000.0)));
    let order = table.collations[0].iter().map(|k| (k.key, k.direction, k.nulls)).collect_vec();
    assert_eq!(
        order,
        [(1, Direction::Descending, Nulls::Last), (0, Direction::Ascending, Nulls::Last)]
    );
    assert!(table.filterable && table.projectable && catalog.warnings.is_empty());
}

#[test]
fn types_nest() {
    let catalog =
        read_schema("CREATE TABLE t (r ROW(a INT NOT NULL, b CHAR ARRAY) MULTISET)").unwrap();
    let row = catalog.types.element(catalog.tables[0].columns[0].ty).unwrap();
    let fields = catalog.types.fields(row).unwrap();
    assert_eq!(
        fields.iter().map(|f| (&*f.name, f.ty.nullable)).collect_vec(),
        [("a", false), ("b", true)]
    );
    assert_eq!(catalog.types.element(fields[1].ty).unwrap().precision(), Some(1));
}

#[test]
fn either_name_may_lack_outer_parts() {
    let catalog =
        read_schema("CREATE TABLE a.t (x INT); CREATE TABLE b.T (x INT) CREATE TABLE u (x INT)")
            .unwrap();
    let found = |name: &[&str]| catalog.table(name).map(|table| table.name.join("."));
    assert_eq!(found(&["t"]).unwrap(), "a.t");
    assert_eq!(found(&["T"]).unwrap(), "b.T");
    assert_eq!(found(&["B", "t"]).unwrap(), "b.T");
    assert_eq!(found(&["hive", "default", "U"]).unwrap(), "u");
    assert_eq!(found(&["c", "t"]), None);
}

#[test]
fn an_unqualified_name_means_what_is_in_the_default_schema() {
    let schema = "CREATE TABLE old.t (a INT); CREATE TABLE public.t (b INT);
        CREATE TABLE old.v (c INT); CREATE VIEW public.v AS SELECT c AS d FROM old.v;
        CREATE TABLE old.made (e INT); CREATE TABLE public.made AS SELECT 1 AS e;
        CREATE TABLE old.twice (f INT); CREATE TABLE older.twice (f INT); CREATE TABLE old.once (g INT);";
    let reader = Reader::new().catalog(read_schema_as(schema, Dialect::Postgres).unwrap());
    let first_column = |table: &str| {
        let plan = reader.read(format!("SELECT * FROM {table}")).ok()?;
        Some(plan.graph.text(plan.graph.names(plan.root)[0]).to_owned())
    };
    let found = ["t", "old.t", "v", "old.v", "made", "twice", "once"].map(first_column);
    let expected = [Some("b"), Some("a"), Some("d"), Some("c"), None, None, Some("g")];
    assert_eq!(found.each_ref().map(Option::as_deref), expected);
}

#[test]
fn mistakes_are_pointed_at() {
    let mistakes = [
        ("CREATE TABLE t (a INTEGR)", "1:19: unknown type `INTEGR`; did you mean `INTEGER`?"),
        (
            "CREATE TABLE t (a INT b INT)",
            "1:23: expected a column constraint, `,` or `)`, found `b`",
        ),
        ("CREATE TABLE t (a INT, a INT)", "1:24: column `a` is declared twice"),
        (
            "CREATE TABLE t (id INT,\nPRIMARY KEY (di))",
            "2:14: table `t` has no column `di`; did you mean `id`?",
        ),
        ("CREATE TABLE t (a INT REFERENCES other)", "1:34: unknown table `other`"),
        ("CREATE TABLE t (a INT", "1:19: expected `,` or `)`, found the end of the text"),
        ("CREATE TABEL t (a INT)", "1:8: expected TABLE, found `TABEL`"),
        (
            "CREATE TABLE t (a INT) WITH (rowcount = 1)",
            "1:30: unknown option `rowcount`; did you mean `row_count`?",
        ),
        ("id,name", "1:1: expected a statement such as CREATE TABLE, found `id`"),
    ];
    for (text, message) in mistakes {
        assert_eq!(read_schema(text).unwrap_err().to_string(), format!("<text>:{message}"));
    }
}

#[test]
#[ignore = "needs Python, DuckDB, PostgreSQL and MariaDB"]
fn witnesses_load_on_each_engine_and_show_the_difference() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/databases/try_witnesses.py");
    for engine in ["duckdb", "mysql", "postgres", "sqlite"] {
        let mut python = std::process::Command::new("python3");
        let status = python.args([script, engine, "--bin", env!("CARGO_BIN_EXE_hepegg")]).status();
        assert!(status.unwrap().success(), "{engine}");
    }
}
