//! Statistics for a catalog's tables, from CSV.

use std::sync::Arc;

use itertools::Itertools;

use crate::plan::{Catalog, ColumnStatistics, same_name};
use crate::{Result, Source};

const FIELDS: [&str; 5] = ["table", "column", "rows", "distinct", "nulls"];

/// Reads row counts (`table,rows`) or column statistics (`table,column,distinct,nulls`) into
/// `catalog`.
///
/// The first line names the fields, in any order, and has commas, semicolons or tabs between them.
/// Other fields are ignored, and an empty number is unknown. A table or column that the catalog
/// lacks gives one of its warnings.
///
/// ```
/// use hepegg::format::{read_schema, read_statistics};
///
/// let mut catalog = read_schema("CREATE TABLE t (a INTEGER)")?;
/// read_statistics("table,rows\nt,5000", &mut catalog)?;
/// assert_eq!(catalog.tables[0].row_count, Some(5000.0));
/// # Ok::<(), hepegg::Error>(())
/// ```
pub fn read_statistics(source: impl Into<Source>, catalog: &mut Catalog) -> Result<()> {
    let source = source.into();
    let text = source.text();
    let complain = |position: Option<&csv::Position>, message: String| {
        let start = position.map_or(0, |position| position.byte() as usize);
        let line = text[start..].trim_start_matches(['\r', '\n']);
        let start = text.len() - line.len();
        source.error(start..start + line.lines().next().map_or(0, str::len), message)
    };
    let delimiter = text.trim_start().bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader = (csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false))
        .trim(csv::Trim::All)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut records = (reader.records())
        .map(|record| record.map_err(|e| complain(e.position(), e.to_string())))
        .filter_ok(|record| !record.iter().all(str::is_empty))
        .peekable();
    let headers = records.next().transpose()?.unwrap_or_default();
    let [table, column, rows, distinct, nulls] =
        FIELDS.map(|name| headers.iter().position(|header| header.eq_ignore_ascii_case(name)));
    let describes_columns = column.is_some() && distinct.or(nulls).is_some();
    let Some(table) = table.filter(|_| rows.is_some() || describes_columns) else {
        let error = complain(headers.position(), "these are not the fields of statistics".into());
        let help = "the first line must be `table,rows` or `table,column,distinct,nulls`";
        return Err(error.with_help(help));
    };
    if records.peek().is_none() {
        catalog.warnings.push(format!("{} has no line after its first", source.name()));
    }

    let mut missing = crate::util::IndexSet::default();
    for record in records {
        let record = record?;
        if record.len() != headers.len() {
            let (found, wanted) = (record.len(), headers.len());
            let message = format!("this line has {found} fields, and the first has {wanted}");
            return Err(complain(record.position(), message));
        }
        let count = |field: Option<usize>| {
            let Some(text) = field.map(|i| &record[i]).filter(|text| !text.is_empty()) else {
                return Ok(None);
            };
            let error = |help| {
                complain(record.position(), format!("`{text}` is not a count")).with_help(help)
            };
            read_count(text).map(Some).map_err(error)
        };
        let (rows, distinct, nulls) = (count(rows)?, count(distinct)?, count(nulls)?);
        let name = &record[table];
        if name.is_empty()
            || rows.is_none()
                && column.is_some_and(|i| record[i].is_empty())
                && distinct.or(nulls).is_some()
        {
            let what = if name.is_empty() { "table" } else { "column" };
            return Err(complain(record.position(), format!("this line names no {what}")));
        }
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

/// A count, or else advice on how to write it.
fn read_count(text: &str) -> Result<f64, &'static str> {
    // `1.500` is one and a half to some, and fifteen hundred to others.
    let may_be_grouped = text.split_once('.').is_some_and(|(whole, fraction)| {
        (1..=3).contains(&whole.len())
            && whole != "0"
            && fraction.len() == 3
            && fraction.parse::<u16>().is_ok()
    });
    match text.parse::<f64>() {
        Ok(count) if count.is_finite() && count >= 0.0 && !may_be_grouped => Ok(count),
        _ if text.starts_with(|c: char| c.is_ascii_digit()) => {
            Err("write plain digits, with no unit and no marks between thousands")
        }
        _ => Err("write a number from 0 up, or leave it empty if it is unknown"),
    }
}
