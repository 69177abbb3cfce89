//! SQL from a table's definition, as a query on one of its rows.

use std::sync::Arc;

use itertools::Itertools;

use super::reads::columns_read;
use crate::eval::{Choices, Database, Failure, Outcome, Run, Tuple, lower};
use crate::format::Reader;
use crate::plan::{Catalog, Graph, Rel, Table};

pub(in crate::validate) struct Formula {
    /// What the schema says, for messages.
    pub text: Arc<str>,
    /// The query, lowered, unless it cannot be read.
    pub plan: Option<(Graph, Rel)>,
    /// The columns that it reads; all of them, if that is not known.
    pub columns: Vec<usize>,
    table: Arc<Table>,
}

impl Formula {
    /// `SELECT items FROM table WHERE condition`, with the meaning of the schema's dialect.
    pub fn new(
        catalog: &Catalog,
        table: &Arc<Table>,
        text: Arc<str>,
        items: &str,
        condition: &str,
    ) -> Self {
        let dialect = catalog.dialect;
        // Keys would let the reader take for granted what the formula is there to find out.
        let alone = Table { keys: Vec::new(), foreign_keys: Vec::new(), ..Table::clone(table) };
        let catalog = Catalog {
            tables: vec![alone.into()],
            views: Vec::new(),
            unlisted: Vec::new(),
            search_path: None,
            ..catalog.clone()
        };
        let name = dialect.quoted(table.name.last().map_or("", |last| last));
        let query = format!("SELECT {items} FROM {name} WHERE {condition}");
        let plan = Reader::new().catalog(catalog).dialect(dialect).read(query).ok();
        let plan = plan.and_then(|mut plan| {
            let lowered = lower(&mut plan.graph, plan.root).ok()?;
            Some((plan.graph, lowered))
        });
        let columns = match &plan {
            Some((graph, root)) => {
                columns_read(graph, *root).into_iter().map(|it| it.1).sorted().collect()
            }
            None => (0..table.columns.len()).collect(),
        };
        Self { text, plan, columns, table: table.clone() }
    }

    /// The values of the items for `row`, if it meets the condition.
    pub fn apply(&self, row: &Tuple) -> Outcome<Option<Tuple>> {
        let unknown = || Failure::unsupported(&*self.text);
        let (graph, root) = self.plan.as_ref().ok_or_else(unknown)?;
        let database = Database {
            tables: vec![(self.table.clone(), vec![row.clone()])],
            ..Database::default()
        };
        let mut choices = Choices::default();
        let mut run = Run::new(graph, &database, &mut choices);
        let result = run.runs(*root);
        if run.guessed.is_some() || run.draws > 0 {
            return Err(unknown());
        }
        Ok(result?.into_iter().flatten().next())
    }

    /// Whether its outcome is known for each of `rows`.
    pub fn is_known(&self, rows: &[Tuple]) -> bool {
        self.plan.is_some()
            && !rows.iter().any(|row| matches!(self.apply(row), Err(Failure::Unsupported(_))))
    }
}
