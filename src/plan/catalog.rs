//! Tables and declared functions.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;

use super::{
    Collation, Columns, Definition, Dialect, Field, SearchPath, Type, TypeTable, Value,
    is_default_schema,
};

/// The tables and functions that plans may name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Catalog {
    /// The tables, in the order declared.
    pub tables: Vec<Arc<Table>>,
    /// The functions, in the order declared.
    pub functions: Vec<Function>,
    /// Whose SQL the schema was read as.
    pub dialect: Dialect,
    /// The views, in the order declared.
    pub views: Vec<View>,
    /// The names of the tables whose columns the schema does not list. They hide their namesakes.
    pub(crate) unlisted: Vec<Vec<Arc<str>>>,
    /// The engine's types for the domains and enumerations that a cast may name, by their last
    /// name in lower case.
    pub(crate) named_types: Vec<(Arc<str>, Type)>,
    /// The details of the compound types that they use.
    pub types: TypeTable,
    /// Notices from reading the schema, such as which statements were skipped.
    pub warnings: Vec<String>,
    /// The statements that it was read from, which another dialect may understand otherwise.
    pub(crate) source: Option<crate::Source>,
    /// What the statements before a query say of where its tables are.
    pub(crate) search_path: Option<SearchPath>,
}

impl Catalog {
    /// The table that a name, outermost part first, refers to.
    ///
    /// Either name may lack the outer parts of the other. Between tables that both match, letter
    /// case decides; then, one in `public`, `main` or `dbo`; then the first one declared.
    pub fn table<S: AsRef<str>>(&self, name: &[S]) -> Option<&Arc<Table>> {
        self.table_position(name).map(|position| &self.tables[position])
    }

    pub(crate) fn table_position<S: AsRef<str>>(&self, name: &[S]) -> Option<usize> {
        let matches = self.tables.iter().enumerate();
        let ranks = matches.filter_map(|(index, table)| Some((misfit(&table.name, name)?, index)));
        ranks.min().map(|best| best.1)
    }

    /// The table that a name in a query means, unless it means a view.
    pub(crate) fn table_on_path(&self, name: &[Arc<str>]) -> Option<&Arc<Table>> {
        self.tables.get(self.relation(name)?)
    }

    /// The view that a name in a query means, if it means a view and not a table.
    pub fn view<S: AsRef<str>>(&self, name: &[S]) -> Option<&View> {
        let name: Vec<Arc<str>> = name.iter().map(|part| part.as_ref().into()).collect();
        self.views.first()?;
        self.views.get(self.relation(&name)?.checked_sub(self.tables.len())?)
    }

    /// The position of what a name means among the tables, the views and the unlisted tables.
    fn relation(&self, name: &[Arc<str>]) -> Option<usize> {
        let tables = self.tables.iter().map(|table| &table.name);
        let all = tables.chain(self.views.iter().map(|view| &view.name)).chain(&self.unlisted);
        if let Some(path) = &self.search_path {
            let ranks = all.zip(0..).filter_map(|(own, at)| Some((path.misfit(own, name)?, at)));
            return ranks.min().map(|best| best.1);
        }
        let ranks = all.zip(0..).filter_map(|(own, at)| Some((misfit(own, name)?, at)));
        match *ranks.min_set_by_key(|&(rank, _)| rank) {
            // Which of these an engine takes depends on a search path that is not known.
            [_, _, ..] if self.dialect.is_engine() => None,
            ref best => best.first().map(|best| best.1),
        }
    }

    /// The catalog as its engine's queries see it: each column has the engine's type.
    pub(crate) fn with_engine_types(&self) -> Self {
        let mut catalog = self.clone();
        for table in catalog.tables.iter_mut().filter(|table| !table.engine_types.is_empty()) {
            let Table { columns, engine_types, .. } = Arc::make_mut(table);
            for (column, ty) in columns.iter_mut().zip(engine_types) {
                column.ty = ty.with_nullable(column.ty.nullable);
            }
        }
        catalog
    }

    /// A function declared as `name`, in any letter case and any schema. If any of that name is
    /// volatile, it is one of those.
    pub fn function(&self, name: &str) -> Option<&Function> {
        let named = self.functions.iter().filter(|it| it.name.eq_ignore_ascii_case(name));
        named.min_by_key(|function| function.deterministic)
    }

    /// The functions among which a call of `name`, outermost part first, chooses by its arguments.
    pub fn overloads<S: AsRef<str>>(&self, name: &[S]) -> Vec<&Function> {
        let ranks = self.functions.iter().filter_map(|function| {
            let own = [&function.schema[..], std::slice::from_ref(&function.name)].concat();
            let rank = misfit(&own, name)?;
            Some(((rank.differs_in_case, rank.is_elsewhere), function))
        });
        ranks.min_set_by_key(|&(rank, _)| rank).into_iter().map(|(_, function)| function).collect()
    }
}

/// How a declared name differs from one that may refer to it, with what matters most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Misfit {
    is_shorter: bool,
    differs_in_case: bool,
    /// One of the two names a schema that the other lacks, and it is not the default one.
    is_elsewhere: bool,
    is_longer: bool,
}

fn misfit<S: AsRef<str>>(declared: &[Arc<str>], name: &[S]) -> Option<Misfit> {
    let pairs = || declared.iter().rev().zip(name.iter().rev().map(S::as_ref));
    (!name.is_empty() && pairs().all(|(a, b)| same_name(a, b))).then(|| Misfit {
        is_elsewhere: match (declared, name) {
            ([.., schema, _], [_]) => !is_default_schema(schema),
            ([_], [.., schema, _]) => !is_default_schema(schema.as_ref()),
            _ => false,
        },
        is_shorter: declared.len() < name.len(),
        differs_in_case: pairs().any(|(a, b)| **a != *b),
        is_longer: declared.len() > name.len(),
    })
}

/// Whether two names differ in letter case at most.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && a.to_lowercase() == b.to_lowercase()
}

/// A table. Two are equal if their names and columns are.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Table {
    /// The qualified name, outermost part first.
    pub name: Vec<Arc<str>>,
    /// The columns.
    pub columns: Vec<Field>,
    /// In an engine's schema, the engine's type for each column. Those in `columns` are Calcite's,
    /// which plans that Calcite printed use, and say which are nullable.
    pub(crate) engine_types: Vec<Type>,
    /// Whether it stands for a view, whose rows follow from those of other tables.
    pub(crate) is_view: bool,
    /// Sets of columns in which no two rows agree, where NULL agrees with NULL.
    pub keys: Vec<Columns>,
    /// References to other tables.
    pub foreign_keys: Vec<ForeignKey>,
    /// What else its rows must obey.
    pub(crate) definition: Definition,
    /// An estimate of its size.
    pub row_count: Option<f64>,
    /// By column, as far as any are known.
    pub column_statistics: Vec<ColumnStatistics>,
    /// A bound on its size.
    pub max_row_count: Option<f64>,
    /// The orders in which it is stored.
    pub collations: Vec<Collation>,
    /// Whether a scan of it can take a filter, as Calcite's `FilterableTable`.
    pub filterable: bool,
    /// Whether a scan of it can take a projection too, as `ProjectableFilterableTable`.
    pub projectable: bool,
}

impl Table {
    /// A table with no keys or statistics.
    pub fn new<S: Into<Arc<str>>>(name: impl IntoIterator<Item = S>, columns: Vec<Field>) -> Self {
        Self { name: name.into_iter().map(Into::into).collect(), columns, ..Self::default() }
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.columns == other.columns
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// A query with a name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct View {
    /// The qualified name, outermost part first.
    pub name: Vec<Arc<str>>,
    /// The names that it gives its first columns, if it lists any.
    pub columns: Vec<Arc<str>>,
    /// The query's text, in the schema's dialect.
    pub query: Arc<str>,
    /// Whether its query may not stand in for it: it is materialized, or a security barrier.
    pub is_sealed: bool,
}

/// Estimates about the values of one column.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ColumnStatistics {
    /// How many distinct values it has.
    pub distinct: Option<f64>,
    /// How many rows have NULL in it.
    pub nulls: Option<f64>,
    /// The average bytes of its values.
    pub width: Option<f64>,
    /// Its least value.
    pub min: Option<Value>,
    /// Its greatest value.
    pub max: Option<Value>,
    /// Its most common values, each with the rows that have it.
    pub common: Vec<(Value, f64)>,
}

/// Columns whose values occur in a key of another table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ForeignKey {
    /// The referring columns.
    pub columns: Vec<usize>,
    /// The other table's qualified name.
    pub table: Vec<Arc<str>>,
    /// The other table's columns, in the same order.
    pub referenced: Vec<usize>,
}

/// A function from `CREATE FUNCTION`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// Its name.
    pub name: Arc<str>,
    /// The outer parts of its name, if it was declared with any.
    pub schema: Vec<Arc<str>>,
    /// The types of its parameters.
    pub parameters: Vec<Type>,
    /// The type of its result.
    pub returns: Type,
    /// Whether equal arguments always give equal results.
    pub deterministic: bool,
    /// What it is called on, and gives.
    pub kind: FunctionKind,
    /// In an engine's schema, the engine's type for its result, or for each column of its rows.
    pub(crate) engine_result: Vec<Field>,
}

/// What a declared function is called on, and gives. Overloads are declared one by one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FunctionKind {
    /// One value for one row.
    #[default]
    Scalar,
    /// One value for a group of rows.
    Aggregate,
    /// Any number of rows.
    Set,
}
