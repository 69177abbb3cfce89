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

use std::sync::{Arc, LazyLock};

pub(super) use self::script::SESSION_WORDS;
use crate::plan::{Catalog, Dialect, Graph, Plan, Settings};
use crate::{Result, Source};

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
    dialect: Dialect,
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
    dialect: Dialect,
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
