//! SQL queries, made into the plans that Calcite's `SqlToRelConverter` makes of them.
//!
//! `parse` gives sqlparser's syntax tree. `resolve` does the work of Calcite's validator: it looks
//! names up, checks types and inserts casts, which gives a `tree`. `lower` builds the operators.
//! The two are apart because a set operation or an IN puts casts inside a query that was already
//! read, and because a WITH query is built anew for each use.

mod depth;
mod lower;
mod names;
mod parse;
mod resolve;
mod respell;
mod script;
mod tree;

use std::str::FromStr;
use std::sync::{Arc, LazyLock};

pub(super) use self::script::SESSION_WORDS;
use crate::plan::{Catalog, Graph, Plan, Settings};
use crate::{Error, Result, Source};

/// Whose SQL a query is written in. Every dialect accepts the others' syntax where it can; the
/// choice settles what they disagree on, such as `/` on integers and where NULL sorts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputDialect {
    /// Standard SQL as Calcite understands it.
    #[default]
    Standard,
    /// PostgreSQL's.
    Postgres,
    /// DuckDB's.
    DuckDb,
    /// MySQL's.
    MySql,
    /// SQLite's.
    Sqlite,
}

impl FromStr for InputDialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "standard" | "calcite" => Self::Standard,
            "postgres" | "postgresql" => Self::Postgres,
            "duckdb" => Self::DuckDb,
            "mysql" => Self::MySql,
            "sqlite" => Self::Sqlite,
            _ => {
                return Err(Error::input(format!("unknown dialect `{name}`"))
                    .with_help("choose standard, postgres, duckdb, mysql or sqlite"));
            }
        })
    }
}

/// A small schema to try queries on: `emp`, `dept` and `salgrade`.
pub const SAMPLE_SCHEMA: &str = include_str!("sample.sql");

static SAMPLE: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
    let source = Source::new("the sample schema", SAMPLE_SCHEMA);
    Arc::new(super::read_schema(source).expect("the sample schema is valid"))
});

/// Reads one query over `catalog` or, if that is empty, over the sample schema.
pub(super) fn read(
    source: &Source,
    catalog: Arc<Catalog>,
    settings: Settings,
    dialect: InputDialect,
) -> Result<Plan> {
    if !catalog.tables.is_empty() || !catalog.functions.is_empty() {
        return read_over(catalog, settings, source, dialect);
    }
    read_over(SAMPLE.clone(), settings, source, dialect).map_err(|error| {
        let help = "without a schema there are only the sample tables emp, dept and salgrade; \
                    give CREATE TABLE statements with --schema";
        if error.message().starts_with("unknown table") { error.with_help(help) } else { error }
    })
}

fn read_over(
    mut catalog: Arc<Catalog>,
    settings: Settings,
    source: &Source,
    dialect: InputDialect,
) -> Result<Plan> {
    let (tokens, depth, search_path) = parse::tokens(source, dialect)?;
    if search_path.is_some() {
        Arc::make_mut(&mut catalog).search_path = search_path;
    }
    let mut graph = Graph::new(catalog, settings);
    depth.own(|| {
        let syntax = parse::query(source, dialect, tokens)?;
        let (tree, query) = resolve::resolve(source, &mut graph, dialect, &syntax, depth)?;
        drop(syntax);
        let root = lower::lower(&mut graph, &tree, query).map_err(|e| e.at(source.place(0..0)))?;
        let (width, mut plan) = (tree[query].columns.len(), Plan::new(graph, root));
        plan.sort_columns = plan.graph.width(root) - width;
        Ok(plan)
    })
}
