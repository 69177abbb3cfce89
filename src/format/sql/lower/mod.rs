//! Builds the operators of a resolved query, in the shapes of Calcite's `SqlToRelConverter`.

mod aggregate;
mod from;
mod multiset;
mod scalar;
mod select;
mod variables;
mod window;

use std::sync::Arc;

use super::tree::{Body, QueryId, ScopeId, Term, Tree};
use crate::builder::{Builder, Draft};
use crate::plan::{BuilderOptions, Expr, Graph, Kind, Rel, SetKind, SetOp, Type, Types, fence};
use crate::util::{HashMap, deep};
use crate::{Error, Result};

/// The most terms and queries to build. Correlated ones are built anew at each use, so a short
/// query can stand for an exponential number.
const MAX_STEPS: usize = 5_000_000;

/// The plan of `query`. Columns that only ORDER BY needs stay, after the query's own.
pub(super) fn lower(graph: &mut Graph, tree: &Tree, query: QueryId) -> Result<Rel> {
    // SqlToRelConverter turns this one on, whatever builder it is given.
    let options = BuilderOptions { push_join_condition: true, ..graph.settings().builder };
    let mut lowering = Lowering {
        graph,
        tree,
        options,
        frames: Vec::new(),
        owners: Vec::new(),
        built: HashMap::default(),
        steps: 0,
    };
    let root = lowering.query(query, true)?;
    lowering.release_unused_variables(root);
    Ok(root)
}

struct Lowering<'a> {
    graph: &'a mut Graph,
    tree: &'a Tree,
    options: BuilderOptions,
    /// The rows that expressions can read, innermost last.
    frames: Vec<Frame<'a>>,
    /// The scope whose row each correlation variable holds.
    owners: Vec<ScopeId>,
    /// The queries that come out the same each time.
    built: HashMap<QueryId, Rel>,
    steps: usize,
}

/// The row of a scope.
#[derive(Default)]
struct Frame<'a> {
    scope: ScopeId,
    names: &'a [Arc<str>],
    types: Types,
    /// Once the rows are grouped: the Aggregate, and its column for each key and call.
    grouped: Option<(Rel, HashMap<Term, usize>)>,
    /// The type of a correlation variable that holds the row.
    row_type: Option<Type>,
    built: HashMap<Term, Expr>,
    /// Whether the clause at hand can have its multisets joined to the rows that it reads.
    takes_joins: bool,
    /// Those rows, with the multisets so far.
    joined: Option<Rel>,
}

impl<'a> Lowering<'a> {
    fn builder(&mut self, input: impl Into<Draft>) -> Builder<'_> {
        let mut builder = Builder::on(self.graph, input);
        builder.options(self.options);
        builder
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("expressions are built within a frame")
    }

    fn within<T>(&mut self, frame: Frame<'a>, build: impl FnOnce(&mut Self) -> T) -> T {
        self.frames.push(frame);
        let result = build(self);
        self.frames.pop();
        result
    }

    fn step(&mut self, cost: usize) -> Result<()> {
        self.steps += cost;
        if self.steps > MAX_STEPS {
            let message = format!("written out, this query has more than {MAX_STEPS} parts");
            return Err(Error::input(message));
        }
        Ok(())
    }

    /// Only the `outermost` query or a fenced one keeps an ORDER BY that has no OFFSET or FETCH.
    fn query(&mut self, query: QueryId, outermost: bool) -> Result<Rel> {
        if let Some(&rel) = self.built.get(&query) {
            return Ok(rel);
        }
        self.step(20)?;
        let (variables, source) = (self.owners.len(), &self.tree[query]);
        let rel = deep(|| match &source.body {
            Body::Select(select) => self.select(select, source, outermost),
            Body::Values(rows) => self.values(rows, &source.columns),
            &Body::SetOp { kind: SetKind::Union, all, .. } => self.union(query, all),
            &Body::SetOp { kind, all, inputs: [left, right] } => {
                let inputs = [self.query(left, false)?, self.query(right, false)?];
                Ok(self.graph.add(SetOp::new(kind, all), &inputs))
            }
        })?;
        let rel = if source.is_fenced && !outermost { fence::over(self.graph, rel) } else { rel };
        if self.owners.len() == variables {
            self.built.insert(query, rel);
        }
        Ok(rel)
    }

    /// A chain of unions, nested two by two.
    fn union(&mut self, mut query: QueryId, all: bool) -> Result<Rel> {
        let mut branches = Vec::new();
        while let Body::SetOp { kind: SetKind::Union, all: own, inputs } = self.tree[query].body
            && own == all
            && (branches.is_empty() || !self.tree[query].is_fenced)
        {
            branches.push(inputs[1]);
            query = inputs[0];
        }
        branches.push(query);
        let branches = branches.into_iter().rev().map(|branch| self.query(branch, false));
        let branches = branches.collect::<Result<Vec<_>>>()?;
        // Constant rows at the start become one Values, which pair by pair would be quadratic.
        let constant = branches.iter().take_while(|&&rel| self.graph.kind(rel) == Kind::Values);
        let count = if self.options.simplify_values { constant.count().max(1) } else { 1 };
        let mut unite =
            |inputs: &[Rel]| Builder::set_op(self.graph, SetKind::Union, all, inputs).build();
        let first = unite(&branches[..count]);
        Ok(branches[count..].iter().fold(first, |left, &right| unite(&[left, right])))
    }
}
