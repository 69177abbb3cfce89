//! Reading a plan from whichever form it is in.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::spelling::SESSION_WORDS;
use super::{Dialect, json, text, wrapping};
use crate::plan::{Catalog, Class, Field, Graph, Plan, Settings, Variable};
use crate::util::IndexMap;
use crate::{Result, Source};

/// Reads plan text, plan JSON or a SQL query; the content tells which.
///
/// ```
/// let plan = hepegg::format::Reader::new().read("LogicalValues(tuples=[[{ 1, 'a' }]])")?;
/// assert_eq!(plan.graph.width(plan.root), 2);
/// # Ok::<(), hepegg::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reader {
    catalog: Arc<Catalog>,
    settings: Settings,
    classes: IndexMap<String, Class>,
    dialect: Option<Dialect>,
    /// The catalog as each dialect's queries see it, once one has been read.
    engine_catalogs: [OnceLock<Arc<Catalog>>; 5],
    is_for_checking: bool,
    base: Option<Arc<Mutex<Graph>>>,
    outer_rows: IndexMap<Variable, Vec<Field>>,
}

impl Reader {
    /// A reader with no schema, Calcite's default settings and only its logical classes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the schema. Without one, plan text is read with columns of unknown type, and SQL over
    /// the [sample schema](super::SAMPLE_SCHEMA).
    #[must_use]
    pub fn catalog(self, catalog: impl Into<Arc<Catalog>>) -> Self {
        Self { catalog: catalog.into(), engine_catalogs: Default::default(), ..self }
    }

    /// Sets the type system and the builder's options.
    #[must_use]
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Sets whose SQL a query is written in, and so whose meaning it has. By default it is the
    /// schema's dialect.
    #[must_use]
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect: Some(dialect), ..self }
    }

    /// Adds operator classes. A name that is neither one of these nor one of Calcite's logical
    /// classes is read as an operator of unknown kind.
    #[must_use]
    pub fn classes(mut self, classes: impl IntoIterator<Item = Class>) -> Self {
        self.classes.extend(classes.into_iter().map(|class| (class.name().to_owned(), class)));
        self
    }

    /// Restates other systems' spellings in Calcite's, so that plan text can be evaluated.
    pub(crate) fn for_checking(self, is_for_checking: bool) -> Self {
        Self { is_for_checking, ..self }
    }

    /// Reads plan text and plan JSON into a copy of `graph`, in which its handles stay valid.
    pub(crate) fn onto(self, graph: Graph) -> Self {
        Self { base: Some(Arc::new(graph.into())), ..self }
    }

    /// Gives the rows of correlation variables that are bound above the plan.
    pub(crate) fn outer_rows(self, outer_rows: IndexMap<Variable, Vec<Field>>) -> Self {
        Self { outer_rows, ..self }
    }

    /// Reads one plan into a graph of its own.
    pub fn read(&self, source: impl Into<Source>) -> Result<Plan> {
        let source = source.into();
        let content = source.text().trim_start();
        // Plan text is found among prose and fences, and outranks its query.
        let is_needed = |(block, _): &(Source, bool)| {
            wrapping::answered(block).is_some()
                || !text::follows_query(content, |name| self.class(name).is_some())
        };
        let block = wrapping::fenced(&source, self.is_sql(content)).filter(is_needed);
        let Some((block, has_more)) = block else { return self.read_bare(&source) };
        let mut plan = self.read_bare(&block)?;
        let notice = || "the text holds several fenced blocks; the first is taken".into();
        plan.warnings.extend(has_more.then(notice));
        Ok(plan)
    }

    fn read_bare(&self, source: &Source) -> Result<Plan> {
        let source = wrapping::answered(source).unwrap_or_else(|| source.clone());
        let content = source.text().trim_start();
        if content.starts_with('{') {
            json::read(self, &source)
        } else if self.is_sql(content)
            && !text::follows_query(content, |name| self.class(name).is_some())
        {
            self.read_sql(&source)
        } else {
            text::read(self, &source)
        }
    }

    #[cfg(feature = "sql")]
    fn read_sql(&self, source: &Source) -> Result<Plan> {
        let dialect = self.dialect.unwrap_or(self.catalog.dialect);
        super::sql::read(source, self.catalog_for(dialect)?, self.settings.clone(), dialect)
    }

    #[cfg(not(feature = "sql"))]
    fn read_sql(&self, source: &Source) -> Result<Plan> {
        Err(source.error(0..0, "this is SQL, which hepegg reads only with its feature `sql`"))
    }

    /// The catalog as a plan with the meaning of `dialect` sees it.
    pub(super) fn catalog_for(&self, dialect: Dialect) -> Result<Arc<Catalog>> {
        if !dialect.is_engine() {
            return Ok(self.catalog.clone());
        }
        let made = &self.engine_catalogs[dialect as usize];
        if let Some(catalog) = made.get() {
            return Ok(catalog.clone());
        }
        #[cfg(feature = "sql")]
        let catalog = super::schema::for_engine(&self.catalog, dialect)?;
        #[cfg(not(feature = "sql"))]
        let catalog = self.catalog.with_engine_types();
        Ok(made.get_or_init(|| catalog.into()).clone())
    }

    /// An empty graph for plans with the meaning of `dialect`.
    pub(super) fn graph_for(&self, dialect: Dialect) -> Result<Graph> {
        Ok(Graph::new(self.catalog_for(dialect)?, Settings { dialect, ..self.settings.clone() }))
    }

    fn is_sql(&self, content: &str) -> bool {
        const VERBS: [&str; 11] = [
            "SELECT", "WITH", "VALUES", "TABLE", "FROM", "INSERT", "UPDATE", "DELETE", "MERGE",
            "CREATE", "ALTER",
        ];
        let (word, rest) = content.split_at(text::word_length(content));
        if word.is_empty() {
            let is_rule = content.starts_with("---") && content.contains("=[");
            return !is_rule
                && ["(", "--", "/*", "#", ";", "\\"].iter().any(|start| rest.starts_with(start));
        }
        let has_attributes = (rest.strip_prefix('('))
            .is_some_and(|rest| rest[text::word_length(rest)..].starts_with("=["));
        let is_explained = word.eq_ignore_ascii_case("EXPLAIN") && !content.contains("=[");
        let mut verbs = VERBS.iter().chain(&SESSION_WORDS);
        (is_explained || verbs.any(|verb| verb.eq_ignore_ascii_case(word)))
            && !has_attributes
            && self.class(word).is_none()
    }

    pub(super) fn new_graph(&self) -> Graph {
        match &self.base {
            Some(base) => base.lock().unwrap_or_else(PoisonError::into_inner).clone(),
            None => Graph::new(
                self.catalog.clone(),
                Settings { dialect: Dialect::Standard, ..self.settings.clone() },
            ),
        }
    }

    pub(super) fn is_for_checking(&self) -> bool {
        self.is_for_checking
    }

    pub(super) fn outer_row(&self, variable: Variable) -> Option<&Vec<Field>> {
        self.outer_rows.get(&variable)
    }

    pub(crate) fn current_settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn class(&self, name: &str) -> Option<&Class> {
        self.classes.get(name)
    }

    pub(crate) fn has_schema(&self) -> bool {
        !self.catalog.tables.is_empty()
    }
}
