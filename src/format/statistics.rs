//! Statistics for a catalog's tables, from CSV.

use std::sync::Arc;

use crate::plan::{Catalog, ColumnStatistics, same_name};
use crate::{Result, Source};

const HEADERS: &str = "the first line must be `table,rows` or `table,column,distinct,nulls`";

/// Reads row counts (`table,rows`) or column statistics (`table,column,distinct,nulls`) into
/// `catalog`. The first line names the fields, in any order; others are ignored, and an empty
/// number is unknown. A table or column that the catalog lacks gives one of its warnings.
pub fn read_statistics(source: impl Into<Source>, catalog: &mut Catalog) -> Result<()> {
    let source = source.into();
    let text = source.text();
    let complain = |position: Option<&csv::Position>, message: String| {
        let start = position.map_or(0, |position| position.byte() as usize);
        let line = text[start..].trim_start_matches(['\r', '\n']);
        let start = text.len() - line.len();
        source.error(start..start + line.lines().next().map_or(0, str::len), message)
    };
    let mut reader =
        csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_reader(text.as_bytes());
    let headers = reader.headers().map_err(|e| complain(e.position(), e.to_string()))?.clone();
    let field = |name| headers.iter().position(|header| header.eq_ignore_ascii_case(name));
    let [table, column, rows, distinct, nulls] =
        ["table", "column", "rows", "distinct", "nulls"].map(field);
    let describes_columns = column.is_some() && distinct.or(nulls).is_some();
    let Some(table) = table.filter(|_| rows.is_some() || describes_columns) else {
        return Err(
            complain(None, "these are not the fields of statistics".into()).with_help(HEADERS)
        );
    };

    let mut missing = crate::util::IndexSet::default();
    for record in reader.records() {
        let record = record.map_err(|e| complain(e.position(), e.to_string()))?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        if record.len() != headers.len() {
            let (found, wanted) = (record.len(), headers.len());
            let message = format!("this line has {found} fields, and the first has {wanted}");
            return Err(complain(record.position(), message));
        }
        let count = |field: Option<usize>| {
            let Some(text) = field.map(|i| &record[i]).filter(|text| !text.is_empty()) else {
                return Ok(None);
            };
            let count = text.parse().ok().filter(|n: &f64| n.is_finite() && *n >= 0.0);
            let error = || complain(record.position(), format!("`{text}` is not a count"));
            count.map(Some).ok_or_else(error)
        };
        let (rows, distinct, nulls) = (count(rows)?, count(distinct)?, count(nulls)?);
        let name = &record[table];
        let qualified = || catalog.table_position(&name.split('.').collect::<Vec<_>>());
        let Some(position) = catalog.table_position(&[name]).or_else(qualified) else {
            missing.insert(name.to_owned());
            continue;
        };
        let table = Arc::make_mut(&mut catalog.tables[position]);
        table.row_count = rows.or(table.row_count);
        let Some(column) = column.map(|i| &record[i]).filter(|name| !name.is_empty()) else {
            continue;
        };
        let names = || table.columns.iter().map(|field| &*field.name);
        let exact = names().position(|name| name == column);
        match exact.or_else(|| names().position(|name| same_name(name, column))) {
            Some(position) => {
                table.column_statistics.resize(table.columns.len(), ColumnStatistics::default());
                let known = &mut table.column_statistics[position];
                (known.distinct, known.nulls) =
                    (distinct.or(known.distinct), nulls.or(known.nulls));
            }
            None => _ = missing.insert(format!("{name}.{column}")),
        }
    }
    if let Some(first) = missing.first() {
        let others =
            if missing.len() > 1 { format!(" and {} more", missing.len() - 1) } else { "".into() };
        let name = source.name();
        catalog.warnings.push(format!("{name} describes what the schema lacks: {first}{others}"));
    }
    Ok(())
}
