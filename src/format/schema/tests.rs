//! Runs `tests/schemas/declarations.txt`. `RECORD=1` writes its expected parts anew.

use itertools::Itertools;

use super::{read_schema, read_schema_as};
use crate::plan::{Catalog, Graph, KeyTerm, Settings, Table, Type, TypeDetail};

fn type_text(graph: &Graph, ty: Type) -> String {
    let plain = graph.type_text(ty.with_nullable(true));
    match graph.type_table().detail(ty) {
        Some(TypeDetail::Collation(name)) => format!("{} COLLATE {name}", ty.kind.name()),
        Some(TypeDetail::Enumeration(name, labels)) => format!("ENUM {name}{labels:?}"),
        _ => plain,
    }
}

fn describe_table(graph: &Graph, table: &Table) -> Vec<String> {
    let names = |columns: &[usize]| columns.iter().map(|&at| &table.columns[at].name).join(", ");
    let columns = table.columns.iter().zip(&table.definition.columns).zip(0..);
    let mut columns = columns.map(|((column, definition), at)| {
        let ty = type_text(graph, *table.engine_types.get(at).unwrap_or(&column.ty));
        let formula = definition.formula.iter().map(|formula| format!(" AS {formula}")).join("");
        format!("{} {ty}{}{formula}", column.name, if column.ty.nullable { "" } else { "!" })
    });
    let mut lines = vec![format!("{}: {}", table.name.join("."), columns.join(", "))];
    lines
        .extend(table.keys.iter().map(|key| format!("  key {}", names(&key.iter().collect_vec()))));
    for unique in &table.definition.unique {
        let terms = unique.terms.iter().map(|term| match term {
            KeyTerm::Column(column, None) => names(&[*column]),
            KeyTerm::Column(column, Some(name)) => format!("{} COLLATE {name}", names(&[*column])),
            KeyTerm::Expression(text) => text.to_string(),
        });
        let filter = unique.filter.iter().map(|filter| format!(" WHERE {filter}"));
        let text = terms.collect_vec().join(", ") + &filter.collect::<String>();
        if !lines.contains(&format!("  key {text}")) {
            lines.push(format!("  only unique {text}"));
        }
    }
    for (noun, keys) in
        [("", &table.foreign_keys), ("loosely ", &table.definition.loose_references)]
    {
        lines.extend(keys.iter().map(|key| {
            format!(
                "  {} {noun}refers to {}{:?}",
                names(&key.columns),
                key.table.join("."),
                key.referenced
            )
        }));
    }
    lines.extend(table.definition.checks.iter().map(|check| format!("  check {check}")));
    lines.extend(table.definition.parents.iter().map(|it| format!("  shows in {}", it.join("."))));
    lines
}

fn describe(catalog: Catalog) -> String {
    let graph = Graph::new(catalog.clone(), Settings::default());
    let tables = catalog.tables.iter().flat_map(|table| describe_table(&graph, table));
    let views = catalog.views.iter().map(|view| {
        let noun = if view.is_sealed { "sealed view" } else { "view" };
        format!("{noun} {}{:?}: {}", view.name.join("."), view.columns, view.query)
    });
    let functions = catalog.functions.iter().map(|function| {
        let name = function.schema.iter().chain([&function.name]).join(".");
        let mut results = function
            .engine_result
            .iter()
            .map(|it| format!("{} {}", it.name, type_text(&graph, it.ty)));
        let volatile = if function.deterministic { "" } else { "volatile " };
        format!(
            "{volatile}{:?} {name}/{}: {}",
            function.kind,
            function.parameters.len(),
            results.join(", ")
        )
    });
    tables.chain(views).chain(functions).map(|line| line.trim_end().to_owned() + "\n").collect()
}

/// A case is `== DIALECT: title`, a schema, `=>` and what it means. The dialect `any` is not given.
#[test]
fn declarations_mean_what_their_engines_enforce() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/schemas/declarations.txt");
    let (text, mut recorded) = (std::fs::read_to_string(path).unwrap(), String::new());
    let is_recording = std::env::var_os("RECORD").is_some();
    for case in format!("\n{text}").split("\n== ").skip(1) {
        let (title, rest) = case.split_once('\n').unwrap();
        let (schema, expected) = rest.split_once("\n=>").unwrap();
        let actual = match title.split_once(':').unwrap().0 {
            "any" => {
                read_schema(schema).map(|it| format!("{}\n{}", it.dialect.name(), describe(it)))
            }
            dialect => read_schema_as(schema, dialect.parse().unwrap()).map(describe),
        };
        let actual = actual.unwrap_or_else(|error| format!("error {error}\n"));
        assert!(is_recording || actual.trim() == expected.trim(), "{title} gives\n{actual}");
        recorded += &format!("== {title}\n{schema}\n=>\n{actual}\n");
    }
    if is_recording {
        std::fs::write(path, recorded.trim_end().to_owned() + "\n").unwrap();
    }
}

#[test]
fn a_schema_that_lacks_a_word_or_its_end_is_read_or_refused() {
    let text = include_str!("../../../tests/schemas/declarations.txt");
    let mut refusals = 0;
    for case in format!("\n{text}").split("\n== ").skip(1) {
        let dialect = case.split_once(':').unwrap().0.parse().ok();
        let schema = case.split_once('\n').unwrap().1.split_once("\n=>").unwrap().0;
        let words = schema.split_inclusive([' ', '(', ')', ',']).collect_vec();
        for at in 0..words.len() {
            let (before, after) = (words[..at].concat(), words[at + 1..].concat());
            for text in [format!("{before}{after}"), before] {
                refusals += usize::from(super::read(&text.into(), dialect).is_err());
            }
        }
    }
    assert!(refusals > 1000, "{refusals}");
}
