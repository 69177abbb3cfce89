//! SQL queries, made into the plans that Calcite's `SqlToRelConverter` makes of them.
//!
//! `parse` gives sqlparser's syntax tree. `resolve` does the work of Calcite's validator: it looks
//! names up, checks types and inserts casts, which gives a `tree`. `lower` builds the operators.
//! The two are apart because a set operation or an IN puts casts inside a query that was already
//! read, and because a WITH query is built anew for each use.

mod depth;
mod lower;
mod names;
mod operators;
mod parse;
mod resolve;
mod respell;
mod script;
mod syntax;
mod tree;

use std::sync::{Arc, OnceLock};

use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use self::resolve::Refusal;
use super::sql_tokens::byte_range;
use crate::plan::{
    Catalog, Dialect, Graph, HOLE, Plan, Row, Settings, TableFunction, Traits, Type, native,
};
use crate::{Result, Source};

/// A small schema to try queries on: `emp`, `dept` and `salgrade`.
pub const SAMPLE_SCHEMA: &str = include_str!("sample.sql");

/// The sample schema, as each dialect reads it.
fn sample(dialect: Dialect) -> Arc<Catalog> {
    static SAMPLES: [OnceLock<Arc<Catalog>>; 5] = [const { OnceLock::new() }; 5];
    let read = || {
        let source = Source::new("the sample schema", SAMPLE_SCHEMA);
        let catalog = super::read_schema_as(source, dialect).expect("the sample schema is valid");
        Arc::new(catalog.with_engine_types())
    };
    SAMPLES[dialect as usize].get_or_init(read).clone()
}

/// Reads one query over `catalog` or, if that is empty, over the sample schema.
pub(super) fn read(
    source: &Source,
    catalog: Arc<Catalog>,
    settings: Settings,
    dialect: Dialect,
) -> Result<Plan> {
    if !catalog.tables.is_empty() || !catalog.functions.is_empty() || !catalog.views.is_empty() {
        return read_over(catalog, settings, source, dialect);
    }
    read_over(sample(dialect), settings, source, dialect).map_err(|error| {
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
    let mut graph = Graph::new(catalog, Settings { dialect, ..settings });
    let mut words = tokens.iter().filter(|it| it.token != Token::SemiColon).map(|it| it.span);
    let span = words
        .next()
        .map_or(Span::empty(), |first| first.union(&words.next_back().unwrap_or(first)));
    let is_positional = |it: &&TokenWithSpan| {
        matches!(it.token, Token::Placeholder(_)) && it.span.end.column == it.span.start.column + 1
    };
    let positional = tokens.iter().filter(is_positional).map(|it| it.span).collect();
    depth.own(|| {
        let syntax = parse::query(source, dialect, tokens)?;
        let (tree, query) = match resolve::resolve(source, &mut graph, &syntax, depth, positional) {
            Ok(resolved) => resolved,
            Err(Refusal { error, unmodelled }) => {
                let text = &source.text()[byte_range(source, span)];
                let stands_alone = graph.catalog().search_path.is_none() && !text.contains(HOLE);
                let feature = unmodelled.filter(|_| dialect.is_engine() && stands_alone);
                return Ok(as_written(graph, text, &feature.ok_or(error)?));
            }
        };
        drop(syntax);
        let root = lower::lower(&mut graph, &tree, query).map_err(|e| e.at(source.place(0..0)))?;
        let (columns, mut plan) = (&tree[query].columns, Plan::new(graph, root));
        plan.sort_columns = plan.graph.width(root) - columns.len();
        plan.titles
            .extend(columns.iter().filter(|_| dialect.is_engine()).map(|it| it.name.clone()));
        plan.parameter_count = if dialect.is_engine() { tree.parameter_count() } else { 0 };
        Ok(plan)
    })
}

/// The plan that is a query's own text, since it has a `feature` that plans have no place for.
fn as_written(mut graph: Graph, text: &str, feature: &str) -> Plan {
    let query = native::new(&graph, text, Traits::SYNTAX | Traits::QUERY);
    let call = native::call(&mut graph, query, Type::UNKNOWN, &[]);
    let row = Row { types: [Type::UNKNOWN_COLUMNS].into(), names: [graph.name("*")].into() };
    let root = graph.add(TableFunction::new(call, row), &[]);
    let mut plan = Plan::new(graph, root);
    plan.warnings.push(format!("the query is left as it is, since {feature} is not modelled"));
    plan
}
