//! Statistics for a catalog's tables, from CSV.

mod value;

use std::sync::Arc;

use itertools::Itertools;

use crate::plan::{Catalog, ColumnStatistics, same_name};
use crate::util::{HashMap, IndexSet};
use crate::{Result, Source};
use value::read_value;

const FIELDS: [&str; 5] = ["table", "column", "rows", "distinct", "nulls"];
const VALUE_FIELDS: [&str; 5] = ["min", "max", "width", "value", "count"];
/// Each estimate goes through a column's common values.
const MOST_COMMON: usize = 1_000;

/// Reads row counts (`table,rows`), column statistics (`table,column,distinct,nulls,min,max,width`) or
/// common values (`table,column,value,count`) into `catalog`. One file may have all the fields.
///
/// The first line names the fields, in any order, and has commas, semicolons or tabs between them.
/// Other fields are ignored, and an empty number is unknown. A table or column that the catalog
/// lacks gives one of its warnings. A share such as 0.5, or two different counts of one thing, is
/// an error. A value that does not fit its column is left out, with a warning.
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
    let field = |name| headers.iter().position(|header| header.eq_ignore_ascii_case(name));
    let [table, column, rows, distinct, nulls] = FIELDS.map(field);
    let [min, max, width, value, times] = VALUE_FIELDS.map(field);
    let describes_columns =
        column.and(distinct.or(nulls).or(min).or(max).or(width).or(value.and(times))).is_some();
    let Some(table) = table.filter(|_| rows.is_some() || describes_columns) else {
        let error = complain(headers.position(), "these are not the fields of statistics".into());
        let help = "the first line must be `table,rows` or `table,column,distinct,nulls`";
        return Err(error.with_help(help));
    };
    let is_repeated =
        |name: &&str| headers.iter().filter(|it| it.eq_ignore_ascii_case(name)).count() > 1;
    if let Some(name) = FIELDS.into_iter().find(is_repeated) {
        return Err(complain(headers.position(), format!("two fields are called `{name}`")));
    }
    if records.peek().is_none() {
        catalog.warnings.push(format!("{} has no line after its first", source.name()));
    }

    let (mut missing, mut oddities) = (IndexSet::default(), IndexSet::default());
    // By the table, the column if any, and the field.
    let mut given = HashMap::<(usize, Option<usize>, &str), (f64, u64)>::default();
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
        let line = record.position().map_or(0, csv::Position::line);
        let mut give = |of: Option<usize>, field: &'static str, count: Option<f64>| {
            match count.and_then(|count| given.insert((position, of, field), (count, line))) {
                Some((before, line)) if Some(before) != count => {
                    let message =
                        format!("line {line} has already given {before} for these `{field}`");
                    Err(complain(record.position(), message).with_help("keep one of the two lines"))
                }
                // A table's size may well stand beside each of its columns.
                Some((_, before)) if of.is_some() || column.is_none() => {
                    oddities.insert(format!("line {line} repeats line {before}"));
                    Ok(())
                }
                _ => Ok(()),
            }
        };
        give(None, "rows", rows)?;
        let table = Arc::make_mut(&mut catalog.tables[position]);
        table.row_count = rows.or(table.row_count);
        let Some(column) = column.map(|i| &record[i]).filter(|name| !name.is_empty()) else {
            continue;
        };
        let names = || table.columns.iter().map(|field| &*field.name);
        let exact = names().position(|name| name == column);
        match exact.or_else(|| names().position(|name| same_name(name, column))) {
            Some(position) => {
                give(Some(position), "distinct", distinct)?;
                give(Some(position), "nulls", nulls)?;
                if nulls.zip(table.row_count).is_some_and(|(nulls, rows)| nulls > rows) {
                    oddities.insert(format!("{name}.{column} has more NULLs than rows"));
                } else if nulls > Some(0.0) && !table.columns[position].ty.nullable {
                    oddities.insert(format!("{name}.{column} has NULLs, but is NOT NULL"));
                }
                table.column_statistics.resize(table.columns.len(), ColumnStatistics::default());
                let known = &mut table.column_statistics[position];
                (known.distinct, known.nulls) =
                    (distinct.or(known.distinct), nulls.or(known.nulls));
                let text = |field: Option<usize>| Some(&record[field?]).filter(|it| !it.is_empty());
                let kind = table.columns[position].ty.kind;
                let [min, max, value] = [min, max, value].map(|field| {
                    let (text, value) = text(field).map(|it| (it, read_value(it, kind)))?;
                    let misfit = || format!("`{text}` in line {line} is no {}", kind.name());
                    oddities.extend(value.is_none().then(misfit));
                    value
                });
                (known.min, known.max) = (min.or(known.min.take()), max.or(known.max.take()));
                let ends = known.min.as_ref().zip(known.max.as_ref());
                if ends.is_some_and(|(min, max)| min.compare(max).is_some_and(|it| it.is_gt())) {
                    oddities.insert(format!("{name}.{column} has a `min` above its `max`"));
                }
                match text(width).map(|text| text.parse::<f64>()) {
                    Some(Ok(bytes @ 0.0..=f64::MAX)) => known.width = Some(bytes),
                    Some(_) => {
                        _ = oddities
                            .insert(format!("the `width` in line {line} is no number of bytes"))
                    }
                    None => {}
                }
                match (value, text(times).map(read_count)) {
                    (Some(value), Some(Ok(count))) => known.common.push((value, count)),
                    (Some(_), _) => {
                        _ = oddities
                            .insert(format!("line {line} has a value, but no count of rows"))
                    }
                    _ => {}
                }
            }
            None => _ = missing.insert(format!("{name}.{column}")),
        }
    }
    let is_listed = |column: &ColumnStatistics| !column.common.is_empty();
    for table in catalog.tables.iter_mut().filter(|it| it.column_statistics.iter().any(is_listed)) {
        for ColumnStatistics { common, .. } in &mut Arc::make_mut(table).column_statistics {
            let latest = common.drain(..).rev().unique_by(|(value, _)| value.clone());
            *common = latest.sorted_by(|a, b| b.1.total_cmp(&a.1)).take(MOST_COMMON).collect();
        }
    }
    for (what, list) in [("describes what the schema lacks", missing), ("looks wrong", oddities)] {
        let Some(first) = list.first() else { continue };
        let others =
            if list.len() > 1 { format!(" and {} more", list.len() - 1) } else { "".into() };
        catalog.warnings.push(format!("{} {what}: {first}{others}", source.name()));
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
        Ok(share) if 0.0 < share && share < 1.0 => Err("multiply a share by the table's rows"),
        _ if text.ends_with('%') => Err("multiply a share by the table's rows"),
        Ok(count) if count.is_finite() && count >= 0.0 && !may_be_grouped => Ok(count),
        _ if text.starts_with(|c: char| c.is_ascii_digit()) => {
            Err("write plain digits, with no unit and no marks between thousands")
        }
        _ => Err("write a number from 0 up, or leave it empty if it is unknown"),
    }
}
