//! What stands in FROM: tables, VALUES, UNNEST and table functions.

use std::sync::Arc;

use itertools::Itertools;

use super::fragment::{BREAK, Holds, Level, Sql, bracketed, sql};
use super::select::{Select, Tables};
use super::{Dialect, Writer};
use crate::plan::{
    Expr, Func, Kind, Names, Rel, Row, Sample, Table, TableFunction, Traits, TypeKind, Uncollect,
    Value, Values, native,
};
use crate::{Error, Result};

fn reading(text: String, alias: &str, names: &[String]) -> Select {
    Select {
        columns: names.iter().map(|name| Sql::column(alias, name)).collect(),
        from: Tables { text, ..Tables::default() },
        ..Select::default()
    }
}

impl Writer<'_> {
    pub(super) fn scan(&mut self, table: &Table) -> Result<Select> {
        let declared = self.graph.catalog().table(&table.name).filter(|_| !table.is_view);
        if declared.is_none()
            && !table.is_view
            && table.columns.iter().all(|column| column.ty.kind.is_unknown())
        {
            let message =
                format!("SQL needs the names of the columns of `{}`", table.name.join("."));
            return Err(Error::input(message).with_help("supply a schema"));
        }
        // The database knows the table by the name in the schema.
        let name = declared.map_or(&table.name, |declared| &declared.name);
        let path = self.graph.catalog().search_path.as_ref().filter(|_| name.len() == 1);
        let name = [path.map_or(&[][..], |path| path.home()), name].concat();
        let name = &name[if self.names_schemas { 0 } else { name.len().saturating_sub(1) }..];
        let parts: Vec<_> = name.iter().map(|part| self.identifier(part)).try_collect()?;
        let alias = self.alias(name.last().map_or("t", |last| last))?;
        let text = match &*parts {
            [only] if *only == alias => alias.clone(),
            _ => format!("{} AS {alias}", parts.join(".")),
        };
        let names: Vec<_> =
            table.columns.iter().map(|column| self.identifier(&column.name)).try_collect()?;
        Ok(reading(text, &alias, &names))
    }

    /// The statement that restores a search path of several schemas, if a table may be in any.
    pub(super) fn search_path(&self) -> Result<String> {
        let catalog = self.graph.catalog();
        let schemas = catalog.search_path.as_ref().map_or(&[][..], |path| &path.schemas);
        let is_needed = schemas.len() > 1 && catalog.tables.iter().any(|it| it.name.len() == 1);
        if !is_needed || !self.names_schemas {
            return Ok(String::new());
        }
        let parts =
            |name: &Vec<_>| name.iter().map(|part: &Arc<str>| self.identifier(part)).collect();
        let schemas: Vec<Vec<_>> = schemas.iter().map(parts).collect::<Result<_>>()?;
        let list = schemas.iter().map(|parts| parts.join(".")).join(",");
        Ok(match self.dialect {
            Dialect::DuckDb => format!("SET search_path = '{}';\n", list.replace('\'', "''")),
            _ => format!("SET search_path TO {list};\n"),
        })
    }

    pub(super) fn values(&mut self, values: &Values) -> Result<Select> {
        let types = &values.row.types;
        if values.count <= 1 {
            let (columns, filters) = match values.count {
                0 => (
                    types.iter().map(|&ty| self.literal(&Value::Null, ty)).try_collect()?,
                    vec![Sql::atom("FALSE")],
                ),
                _ => (self.scalars(&values.cells, &[])?, Vec::new()),
            };
            return Ok(Select { columns, filters, is_single_row: true, ..Select::default() });
        }
        if self.dialect == Dialect::MySql {
            return values.rows().try_fold(Select::default(), |union, row| {
                let (columns, names) = (self.cells(row)?, values.row.names.clone());
                self.add_branch(union, "UNION ALL", Select { columns, names, ..Select::default() })
            });
        }
        let mut rows = Vec::new();
        for row in values.rows() {
            let mut cells = self.cells(row)?;
            cells.extend(row.is_empty().then(|| Sql::atom(0)));
            rows.push(format!("({})", Sql::list(&cells)));
        }
        let list = match &rows.join(", ") {
            line if line.len() <= 60 => format!("(VALUES {line})"),
            _ => bracketed(&format!("VALUES{BREAK}{}", rows.join(&format!(",{BREAK}")))),
        };
        if self.dialect == Dialect::Sqlite {
            let alias = self.alias("t")?;
            let names: Vec<_> =
                (1..=types.len()).map(|number| format!("\"column{number}\"")).collect();
            return Ok(reading(format!("{list} AS {alias}"), &alias, &names));
        }
        let mut select = self.named(&list, &values.row.names, types.len().max(1))?;
        select.columns.truncate(types.len());
        Ok(select)
    }

    fn cells(&mut self, row: &[Expr]) -> Result<Vec<Sql>> {
        if self.graph.dialect().is_engine() {
            self.scalars(row, &[])
        } else {
            self.alternatives(row, &[])
        }
    }

    /// `source AS t (a, b)`
    fn named(&mut self, source: &str, names: &Names, count: usize) -> Result<Select> {
        let (alias, names) = (self.alias("t")?, self.column_names(names, count)?);
        Ok(reading(format!("{source} AS {alias} ({})", names.join(", ")), &alias, &names))
    }

    pub(super) fn table_function(&mut self, function: &TableFunction) -> Result<Select> {
        let call = self.scalar(function.call, &[])?;
        let native = match self.graph.func(function.call) {
            Some(Func::Native(native)) => Some(native),
            _ => None,
        };
        let is_query = native.is_some_and(|native| native.has(Traits::QUERY));
        let (Row { names, types }, takes_names) =
            (&function.row, !matches!(self.dialect, Dialect::Sqlite | Dialect::MySql));
        let source = match self.dialect {
            _ if is_query => bracketed(&call.text),
            Dialect::Standard => format!("TABLE({call})"),
            _ if takes_names || native.is_some() => call.to_string(),
            _ => return Err(self.cannot("a table function")),
        };
        let mut select = if takes_names {
            self.named(&source, names, types.len())?
        } else {
            let names: Vec<_> =
                names.iter().map(|&name| self.identifier(self.graph.text(name))).try_collect()?;
            let alias = self.alias("t")?;
            reading(format!("{source} AS {alias}"), &alias, &names)
        };
        select.from.is_function = native.is_some() && !is_query;
        select.from.is_correlated = call.holds.contains(Holds::OUTER_COLUMN);
        Ok(select)
    }

    /// The text of a query that was kept whole, if that is the plan under `root`.
    pub(super) fn whole_query(&mut self, root: Rel) -> Result<Option<String>> {
        native::whole_query(self.graph, root)
            .map(|call| Ok(self.scalar(call, &[])?.to_string()))
            .transpose()
    }

    pub(super) fn uncollect(&mut self, uncollect: &Uncollect, rel: Rel) -> Result<Select> {
        let (graph, input) = (self.graph, self.graph.input(rel));
        let is_list = |ty| graph.type_table().element(ty).is_some();
        let has_fields =
            |ty| graph.type_table().element(ty).is_some_and(|e| e.kind == TypeKind::Row);
        let types = graph.peek_types(input);
        let is_possible = match self.dialect {
            Dialect::Standard => true,
            Dialect::Postgres => types.iter().all(|&ty| is_list(ty)),
            Dialect::DuckDb => matches!(**types, [only] if is_list(only) && !has_fields(only)),
            Dialect::Sqlite | Dialect::MySql => false,
        };
        if !is_possible || !uncollect.aliases.is_empty() && types.iter().any(|&ty| has_fields(ty)) {
            return Err(self.cannot("this UNNEST"));
        }
        let mut rows = self.relation(input)?.unordered();
        if !Self::is_readable(&rows) {
            rows = self.wrap(rows)?;
        }
        let call = Sql::call("UNNEST", &rows.columns);
        let ordinality = if uncollect.with_ordinality { " WITH ORDINALITY" } else { "" };
        let elements =
            self.named(&format!("{call}{ordinality}"), graph.names(rel), graph.width(rel))?;
        let Tables { text, is_join, is_correlated, .. } = &mut rows.from;
        *is_join = !text.is_empty();
        *text += &if *is_join { format!("{BREAK}CROSS JOIN ") } else { String::new() };
        *text += &elements.from.text;
        *is_correlated |= call.holds.contains(Holds::OUTER_COLUMN);
        Ok(Select { columns: elements.columns, is_single_row: false, ..rows })
    }

    pub(super) fn sample(&mut self, sample: &Sample, input: Rel) -> Result<Select> {
        let mut select = self.relation(input)?.unordered();
        if self.graph.kind(input) == Kind::Scan
            && !matches!(self.dialect, Dialect::Sqlite | Dialect::MySql)
        {
            let method = if sample.bernoulli { "BERNOULLI" } else { "SYSTEM" };
            let percent = (&sample.rate * 100u8).normalized().to_plain_string();
            let unit = if self.dialect == Dialect::DuckDb { " PERCENT" } else { "" };
            select.from.text += &format!(" TABLESAMPLE {method}({percent}{unit})");
            select.from.text.extend(sample.seed.map(|seed| format!(" REPEATABLE({seed})")));
            return Ok(select);
        } else if sample.seed.is_some() {
            return Err(self.cannot("this repeatable sample"));
        }
        if !select.is_plain() || select.from.is_join {
            select = self.wrap(select)?;
        }
        let random = self.random(Func::Rand, &[])?;
        select.filters.push(sql!(
            Comparison,
            [random],
            "{random} < {}",
            sample.rate.to_plain_string()
        ));
        Ok(select)
    }
}
