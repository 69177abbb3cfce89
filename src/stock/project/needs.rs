//! What a projection needs from the inputs of the operator beneath it.

use std::ops::Range;

use smallvec::SmallVec;

use crate::builder::{Builder, Projection};
use crate::plan::{Columns, Dialect, Expr, Exprs, Graph, NameSet, Project, Rel, Scalar, Type};
use crate::rule::fault;
use crate::rule::toolkit::scope::{Reads, reads, rebase};
use crate::simplify::strong;
use crate::util::{IndexMap, deep};

/// The columns that some expressions read from one or two inputs, and the calls in them that an
/// input can compute by itself. A narrowed input has its columns, followed by its calls.
pub(super) struct Needs {
    columns: Columns,
    sides: [Side; 2],
    /// The columns that the operator may pad with NULL, as a call on them would be too.
    padded: Range<usize>,
    /// What is wrong with moving a call that Calcite would move.
    fault: Option<&'static str>,
}

struct Side {
    range: Range<usize>,
    /// How many of its columns are needed.
    count: usize,
    /// By normal form, in the order met.
    calls: IndexMap<Expr, Expr>,
}

/// Says whether a call may move to the input with the given number.
pub(super) type Movable<'a> = &'a dyn Fn(&Graph, Expr, usize) -> bool;

impl Needs {
    /// Nothing yet, of inputs with these widths, of which `padded` says which may become NULL.
    #[inline]
    pub fn new([left, right]: [usize; 2], padded: [bool; 2]) -> Self {
        let ranges = [0..left, left..left + right];
        let padded = if padded[0] { 0 } else { left }..if padded[1] { left + right } else { left };
        Self {
            columns: Columns::new(),
            fault: None,
            padded,
            sides: ranges.map(|range| Side { range, count: 0, calls: IndexMap::default() }),
        }
    }

    pub fn add_columns(&mut self, columns: impl IntoIterator<Item = usize>) {
        columns.into_iter().for_each(|column| self.add_column(column));
    }

    #[inline]
    fn add_column(&mut self, column: usize) {
        if !self.columns.contains(column) {
            self.sides[usize::from(column >= self.sides[0].range.end)].count += 1;
            self.columns.insert(column);
        }
    }

    /// Adds what `expr` needs. The largest calls that can move do.
    #[inline]
    pub fn add(&mut self, graph: &Graph, expr: Expr, movable: Movable) {
        match graph.as_column(expr) {
            Some(column) => self.add_column(column),
            None => self.add_parts(graph, expr, movable),
        }
    }

    fn add_parts(&mut self, graph: &Graph, expr: Expr, movable: Movable) {
        graph.visit(expr, |part| {
            if let Some(column) = graph.as_column(part) {
                self.add_column(column);
            } else if graph.columns_end(part) == 0 {
                return false;
            } else {
                return match (graph.func(part), reads(graph, part, self.sides[0].range.end)) {
                    (Some(_), Reads::Left) => !self.add_call(graph, part, 0, movable),
                    (Some(_), Reads::Right) => !self.add_call(graph, part, 1, movable),
                    (Some(_), _) => true,
                    (None, _) => !self.add_construct(graph, part, movable),
                };
            }
            false
        });
    }

    /// Adds what a window function or a lambda needs, and says whether `expr` is one.
    #[inline(never)]
    fn add_construct(&mut self, graph: &Graph, expr: Expr, movable: Movable) -> bool {
        match graph.scalar(expr) {
            // Calcite meets a window's order before its partition.
            Scalar::Over(over) => (over.call.args.iter().copied())
                .chain(over.order.iter().map(|key| key.key))
                .chain(graph.args(expr).iter().copied())
                .for_each(|arg| deep(|| self.add(graph, arg, movable))),
            Scalar::Lambda(..) => self.add_columns(graph.columns_used(&[expr]).iter()),
            _ => return false,
        }
        true
    }

    /// Has an input compute `call`, and says whether it can.
    #[inline(never)]
    fn add_call(&mut self, graph: &Graph, call: Expr, side: usize, movable: Movable) -> bool {
        let is_padded = self.padded.contains(&self.sides[side].range.start);
        // These two fail on a bad value, which may be in a row that the join drops.
        let may_fail = matches!(graph.dialect(), Dialect::Postgres | Dialect::DuckDb)
            && !crate::simplify::is_safe(graph, call);
        let moves = movable(graph, call, side)
            && !may_fail
            && (!is_padded || strong::is_null(graph, call, &Columns::range(self.padded.clone())));
        let fault = match () {
            () if !moves => return false,
            () if !graph.is_deterministic(call) => fault::MOVES_DRAW,
            () if graph.has_over(call) => fault::CHANGES_WINDOW,
            () => {
                self.sides[side].calls.entry(graph.normal(call)).or_insert(call);
                return true;
            }
        };
        self.fault = Some(fault);
        false
    }

    /// Notes it if a call stays above that Calcite would move.
    pub fn note_corrections(&self, graph: &mut Graph) {
        self.fault.into_iter().for_each(|fault| graph.corrects(fault));
    }

    /// Takes an input's first column if nothing else is needed of it, to keep its rows.
    pub fn keep_rows_of(&mut self, side: usize) {
        let Side { range, count, calls } = &self.sides[side];
        if *count == 0 && calls.is_empty() && !range.is_empty() {
            self.add_column(range.start);
        }
    }

    /// Whether narrowing would change neither input.
    pub fn is_everything(&self) -> bool {
        self.column_count() == self.sides[1].range.end
            && self.sides.iter().all(|side| side.calls.is_empty())
    }

    fn column_count(&self) -> usize {
        self.sides[0].count + self.sides[1].count
    }

    /// Where a needed column is once both inputs are narrowed.
    #[inline]
    pub fn position(&self, column: usize) -> usize {
        let [left, _] = &self.sides;
        let calls_before = if left.range.contains(&column) { 0 } else { left.calls.len() };
        self.columns.position(column).unwrap_or(column) + calls_before
    }

    /// A Project on `input` of what is needed of it. A call has its name in `top`, if it has one.
    pub fn narrow(&self, graph: &mut Graph, side: usize, input: Rel, top: &Project) -> Rel {
        let Side { range, calls, .. } = &self.sides[side];
        let (mut exprs, mut names) = (SmallVec::<[_; 32]>::new(), SmallVec::<[_; 32]>::new());
        let columns =
            || self.columns.iter().filter(|it| range.contains(it)).map(|it| it - range.start);
        let all_names = graph.names(input);
        columns().for_each(|column| names.push(all_names[column]));
        for column in columns() {
            exprs.push(graph.column(column, graph.peek_types(input)[column]));
        }
        if calls.is_empty() && NameSet::are_distinct(&names) {
            let project = Project::new(&exprs[..], &names[..]);
            return Builder::on(graph, input).project_as(project, true).build();
        }
        let (first_call, types) = (names.len(), graph.peek_types(input).clone());
        let mut names: Vec<_> = names.into_iter().map(Some).collect();
        names.resize(first_call + calls.len(), None);
        for (&expr, &name) in top.exprs.iter().zip(&top.names) {
            if let Some(index) = calls.get_index_of(&graph.normal(expr)) {
                names[first_call + index].get_or_insert(name);
            }
        }
        for (index, &call) in calls.values().enumerate() {
            exprs.push(rebase(graph, call, &types, |column| column - range.start));
            names[first_call + index].get_or_insert_with(|| graph.name(&format!("EXPR${index}")));
        }
        let projection = Projection::new(&exprs[..]).names(names).force(true);
        Builder::on(graph, input).project_named(projection).build()
    }

    /// `expr` over the narrowed inputs, whose columns have `types`.
    pub fn translate(&self, graph: &mut Graph, expr: Expr, types: &[Type]) -> Expr {
        let [left, right] = &self.sides;
        let at = |graph: &mut Graph, position: usize, old: Expr| {
            graph.column(position, types.get(position).copied().unwrap_or_else(|| graph.ty(old)))
        };
        if left.calls.is_empty() && right.calls.is_empty() {
            return graph
                .replace_columns(expr, |graph, column, old| at(graph, self.position(column), old));
        }
        graph.rewrite(expr, |graph, part| {
            let position = match graph.as_column(part) {
                Some(column) => self.position(column),
                None if graph.columns_end(part) == 0 => return Some(part),
                None => match left.calls.get_index_of(&graph.normal(part)) {
                    Some(index) => left.count + index,
                    None => {
                        let index = right.calls.get_index_of(&graph.normal(part))?;
                        self.column_count() + left.calls.len() + index
                    }
                },
            };
            Some(at(graph, position, part))
        })
    }

    /// What is left of `top`, on `input`, which has the narrowed inputs' columns.
    pub fn finish(&self, graph: &mut Graph, top: &Project, input: Rel) -> Rel {
        let types = graph.types(input).clone();
        let exprs: Exprs = top.exprs.iter().map(|&e| self.translate(graph, e, &types)).collect();
        Builder::on(graph, input).project_as(Project::new(exprs, top.names.clone()), false).build()
    }
}
