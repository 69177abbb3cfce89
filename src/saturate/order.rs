//! Orders of columns.

use std::sync::Arc;

use crate::plan::{Columns, Expr, Exprs, Graph, Kind, Names, Project, Rel};

/// For each column of a row, the column of another row that it is. `None` changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Order(Option<Arc<[u32]>>);

impl FromIterator<usize> for Order {
    fn from_iter<I: IntoIterator<Item = usize>>(sources: I) -> Self {
        let sources: Vec<u32> = sources.into_iter().map(|source| source as u32).collect();
        let moves = (0..).zip(&sources).any(|(column, &source)| column != source);
        Self(moves.then(|| sources.into()))
    }
}

impl Order {
    /// What a logical Project does, if it gives each column of its input once.
    pub fn of_project(graph: &Graph, rel: Rel) -> Option<Self> {
        if graph.kind(rel) != Kind::Project || !is_plain(graph, rel) {
            return None;
        }
        let (exprs, input) = (graph.get::<Project>(rel.stripped())?.exprs, graph.input(rel));
        let types = graph.peek_types(input);
        if exprs.len() != types.len() || graph.has_unknown_width(input) {
            return None;
        }
        let mut seen = Columns::new();
        let source = |&expr| {
            let column = graph.as_column(expr).filter(|&column| !seen.contains(column))?;
            seen.insert(column);
            (types.get(column) == Some(&graph.ty(expr))).then_some(column)
        };
        exprs.iter().map(source).collect()
    }

    /// The order of several rows side by side, given each one's order and width.
    pub fn side_by_side(rows: &[(Self, usize)]) -> Self {
        if rows.iter().all(|(order, _)| order.is_identity()) {
            return Self::default();
        }
        let mut sources = Vec::new();
        for (order, width) in rows {
            let offset = sources.len();
            sources.extend((0..*width).map(|column| offset + order.source(column)));
        }
        sources.into_iter().collect()
    }

    pub fn is_identity(&self) -> bool {
        self.0.is_none()
    }

    pub fn source(&self, column: usize) -> usize {
        self.0.as_ref().map_or(column, |sources| sources[column] as usize)
    }

    /// This order, with `upper` applied to what it gives.
    pub fn then(&self, upper: &Self) -> Self {
        match &upper.0 {
            None => self.clone(),
            Some(_) if self.is_identity() => upper.clone(),
            Some(sources) => sources.iter().map(|&column| self.source(column as usize)).collect(),
        }
    }

    pub fn inverse(&self) -> Self {
        Self(self.0.as_ref().map(|sources| {
            let mut targets = vec![0; sources.len()];
            (0..).zip(&**sources).for_each(|(column, &source)| targets[source as usize] = column);
            targets.into()
        }))
    }

    /// `expr`, which reads the row in this order, reading the other row instead.
    pub fn apply(&self, graph: &mut Graph, expr: Expr) -> Expr {
        if self.is_identity() { expr } else { graph.map_columns(expr, |c| self.source(c)) }
    }

    /// A Project that puts the columns of `input` in this order.
    pub fn project(&self, graph: &mut Graph, input: Rel) -> Rel {
        let (types, names) = (graph.types(input).clone(), graph.names(input).clone());
        let sources = || (0..types.len()).map(|column| self.source(column));
        let exprs: Exprs = sources().map(|source| graph.column(source, types[source])).collect();
        let names: Names = sources().map(|source| names[source]).collect();
        graph.add(Project::new(exprs, names), &[input])
    }
}

/// Whether an operator is of its logical class, with no attribute that means nothing here.
pub(super) fn is_plain(graph: &Graph, rel: Rel) -> bool {
    graph.class(rel).is_none() && graph.extras(rel).is_empty()
}
