//! A catalog for an engine's queries, whichever dialect it was read in.

use std::sync::Arc;

use itertools::Itertools;

use crate::plan::{Catalog, Dialect, Table, same_name};
use crate::{Error, Result};

/// `catalog`, with what its declarations mean to the engine `dialect`. What a program has added to
/// it since it was read stays.
pub(in crate::format) fn for_engine(catalog: &Catalog, dialect: Dialect) -> Result<Catalog> {
    let Some(source) = catalog.source.as_ref().filter(|_| catalog.dialect != dialect) else {
        return Ok(catalog.with_engine_types());
    };
    let mut reread = super::read(source, Some(dialect))?.with_engine_types();
    let table = |own: &Arc<Table>| match reread.table(&own.name).filter(|it| is_namesake(it, own)) {
        Some(declared) => Ok(Arc::new(Table {
            row_count: own.row_count,
            column_statistics: own.column_statistics.clone(),
            max_row_count: own.max_row_count,
            collations: own.collations.clone(),
            filterable: own.filterable,
            projectable: own.projectable,
            ..Table::clone(declared)
        })),
        None if !own.columns.iter().any(|column| column.ty.has_detail()) => Ok(own.clone()),
        None => {
            let (name, title) = (own.name.iter().format("."), dialect.title());
            Err(Error::input(format!("the table `{name}` was not declared in {title}"))
                .with_help("read the schema with `read_schema_as`"))
        }
    };
    reread.tables = catalog.tables.iter().map(table).try_collect()?;
    let added = catalog.functions.iter().filter(|own| reread.function(&own.name).is_none());
    reread.functions.extend(added.cloned().collect_vec());
    Ok(reread)
}

fn is_namesake(a: &Table, b: &Table) -> bool {
    a.name.len() == b.name.len()
        && a.columns.len() == b.columns.len()
        && a.columns.iter().zip(&b.columns).all(|(a, b)| same_name(&a.name, &b.name))
}
