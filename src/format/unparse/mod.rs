//! Plans as SQL queries.
//!
//! Each operator is merged into the SELECT of its input where the order of SQL's clauses allows,
//! and otherwise that SELECT becomes a derived table.

mod aggregate;
mod cast;
mod datetime;
mod fragment;
mod function;
mod join;
mod literal;
mod native;
mod parameter;
mod relation;
mod scalar;
mod select;
mod table;
mod translate;

use itertools::Itertools;

use self::fragment::{BREAK, Sql};
use crate::plan::{Dialect, Graph, Names, Plan, Rel, Type, Variable};
use crate::util::{HashMap, HashSet};
use crate::{Error, Result};

/// The most bytes of SQL, which repeats the parts that a plan shares.
const MAX_SQL: usize = 32 << 20;

/// The most operators, counting a shared one each time. More would hardly fit.
const MAX_OPERATORS: usize = MAX_SQL / 16;

/// The most levels of sub-queries and derived tables. Databases take fewer.
const MAX_QUERY_DEPTH: usize = 250;

/// The most levels of one expression.
const MAX_SCALAR_DEPTH: usize = 5_000;

/// The plan as one query, with the plan's meaning where dialects differ.
///
/// Fails, naming the cause, on what the dialect cannot express.
///
/// ```
/// use hepegg::format::{Dialect, Reader, read_schema, to_sql};
///
/// let plan = Reader::new().catalog(read_schema("CREATE TABLE t (x INTEGER)")?).read(
///     "LogicalProject(half=[/($0, 2)])
///        LogicalTableScan(table=[[t]])",
/// )?;
/// assert_eq!(to_sql(&plan, Dialect::DuckDb)?, "SELECT \"t\".\"x\" // 2 AS \"half\"\nFROM \"t\"\n");
/// # Ok::<(), hepegg::Error>(())
/// ```
pub fn to_sql(plan: &Plan, dialect: Dialect) -> Result<String> {
    if plan.graph.printed_operators(plan.root) > MAX_OPERATORS {
        return Err(too_large());
    }
    let mut writer = Writer::new(&plan.graph, dialect);
    if let Some(query) = writer.whole_query(plan.root)? {
        return Ok(query + "\n");
    }
    let mut select = writer.relation(plan.root)?;
    let has_titles = || {
        select
            .names
            .iter()
            .map(|&name| plan.graph.text(name))
            .eq(plan.titles.iter().map(|it| &**it))
    };
    let is_misnamed = select.set_operator.is_some()
        && !plan.titles.is_empty()
        && !(has_titles() && plan.titles.iter().all_unique());
    if is_misnamed || plan.sort_columns > 0 && (select.set_operator.is_some() || select.is_total())
    {
        select = writer.wrap_in_order(select)?;
    }
    select.columns.truncate(select.columns.len().saturating_sub(plan.sort_columns));
    let text = match plan.titles.len() == select.columns.len()
        && !plan.titles.iter().any(|it| it.is_empty())
    {
        true => writer.render_as(
            &select,
            plan.titles.iter().map(|it| writer.identifier(it)).try_collect()?,
        )?,
        false => writer.render(&select)?,
    };
    Ok(writer.search_path()? + &writer.finish(&text, plan.parameter_count)?)
}

/// The plan under `root` as a query on tables that are in no schema.
pub(crate) fn standalone_sql(graph: &Graph, root: Rel, dialect: Dialect) -> Result<String> {
    let mut writer = Writer { names_schemas: false, ..Writer::new(graph, dialect) };
    let select = writer.relation(root)?;
    writer.finish(&writer.render(&select)?, 0)
}

/// The dialect's name for a type, or Calcite's if it has none.
pub(crate) fn type_sql(graph: &Graph, ty: Type, dialect: Dialect) -> String {
    let name = Writer::new(graph, dialect).type_name(ty);
    name.unwrap_or_else(|_| graph.type_text(ty.with_nullable(true)))
}

struct Writer<'g> {
    graph: &'g Graph,
    dialect: Dialect,
    /// Whether tables go by their qualified names. SQLite has no schemas.
    names_schemas: bool,
    /// The table aliases in use, in lower case. No two are alike, so none hides another.
    aliases: HashSet<String>,
    /// For each stem of an alias, the last number that was put after it.
    alias_numbers: HashMap<String, usize>,
    /// The correlation variables in scope, innermost last.
    bindings: Vec<Binding>,
    /// How many operators have been written, counting a shared one each time.
    operators: usize,
    scalar_depth: usize,
    /// Whether a query has been copied as it was written.
    has_own_text: bool,
}

/// The row that correlation variables hold.
struct Binding {
    variables: Vec<Variable>,
    columns: Vec<Sql>,
    /// The names of the last columns, if they are a join's right input: a variable that the plan
    /// does not declare may hold those alone.
    right: Option<Names>,
}

impl<'g> Writer<'g> {
    fn new(graph: &'g Graph, dialect: Dialect) -> Self {
        Self {
            graph,
            dialect,
            names_schemas: dialect != Dialect::Sqlite,
            aliases: HashSet::default(),
            alias_numbers: HashMap::default(),
            bindings: Vec::new(),
            operators: 0,
            scalar_depth: 0,
            has_own_text: false,
        }
    }

    fn finish(&self, text: &str, parameter_count: usize) -> Result<String> {
        Ok(self.with_parameters(text, parameter_count)?.replace(BREAK, "\n") + "\n")
    }

    fn identifier(&self, name: &str) -> Result<String> {
        fragment::quoted(name, if self.dialect == Dialect::MySql { "`" } else { "\"" })
    }

    fn cannot(&self, what: impl std::fmt::Display) -> Error {
        Error::input(format!("{} cannot express {what}", self.dialect.title()))
    }
}

fn too_large() -> Error {
    Error::input(format!("the SQL would be over {} MiB long", MAX_SQL >> 20))
        .with_help("ask for JSON, which does not repeat shared operators")
}

fn too_deep(what: &str, limit: usize) -> Error {
    Error::input(format!("the SQL would nest {what} over {limit} deep"))
}
