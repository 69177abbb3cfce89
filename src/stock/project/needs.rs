//! What a projection needs from the inputs of the operator beneath it.

use std::ops::Range;

use crate::builder::{Builder, Projection};
use crate::plan::{Columns, Dialect, Expr, Exprs, Graph, Project, Rel, Scalar, Type};
use crate::rule::fault;
use crate::rule::toolkit::scope::{Reads, reads, rebase};
use crate::simplify::strong;
use crate::util::{IndexMap, deep};

/// The columns that some expressions read from one or two inputs, and the calls in them that an
/// input can compute by itself. A narrowed input has its columns, followed by its calls.
pub(super) struct Needs {
    columns: Columns,
    /// How many of them are the left input's.
    left_count: usize,
    sides: [Side; 2],
    /// The columns that the operator may pad with NULL, as a call on them would be too.
    padded: Columns,
    /// What is wrong with moving a call that Calcite would move.
    fault: Option<&'static str>,
}

struct Side {
    range: Range<usize>,
    /// By normal form, in the order met.
    calls: IndexMap<Expr, Expr>,
}

/// Says whether a call may move to the input with the given number.
pub(super) type Movable<'a> = &'a dyn Fn(&Graph, Expr, usize) -> bool;

impl Needs {
    /// Nothing yet, of inputs with these widths, of which `padded` says which may become NULL.
    pub fn new([left, right]: [usize; 2], padded: [bool; 2]) -> Self {
        let ranges = [0..left, left..left + right];
        let padded = ranges.iter().zip(padded).filter(|(_, padded)| *padded);
        Self {
            columns: Columns::new(),
            left_count: 0,
            fault: None,
            padded: padded.flat_map(|(range, _)| range.clone()).collect(),
            sides: ranges.map(|range| Side { range, calls: IndexMap::default() }),
        }
    }

    pub fn add_columns(&mut self, columns: impl IntoIterator<Item = usize>) {
        for column in columns {
            let is_new = !self.columns.contains(column);
            self.left_count += usize::from(is_new && self.sides[0].range.contains(&column));
            self.columns.insert(column);
        }
    }

    /// Adds what `expr` needs. The largest calls that can move do.
    pub fn add(&mut self, graph: &Graph, expr: Expr, movable: Movable) {
        graph.visit(expr, |part| {
            if let Some(column) = graph.as_column(part) {
                self.add_columns([column]);
            } else if graph.columns_end(part) == 0 {
                return false;
            } else if graph.func(part).is_some() {
                let Some(side) = self.computing_side(graph, part, movable) else { return true };
                self.sides[side].calls.entry(graph.normal(part)).or_insert(part);
            } else {
                match graph.scalar(part) {
                    // Calcite meets a window's order before its partition.
                    Scalar::Over(over) => (over.call.args.iter().copied())
                        .chain(over.order.iter().map(|key| key.key))
                        .chain(graph.args(part).iter().copied())
                        .for_each(|arg| deep(|| self.add(graph, arg, movable))),
                    Scalar::Lambda(..) => self.add_columns(graph.columns_used(&[part]).iter()),
                    _ => return true,
                }
            }
            false
        });
    }

    fn computing_side(&mut self, graph: &Graph, call: Expr, movable: Movable) -> Option<usize> {
        let side = match reads(graph, call, self.sides[0].range.end) {
            Reads::Left => 0,
            Reads::Right => 1,
            Reads::Neither | Reads::Both => return None,
        };
        let is_padded = self.padded.contains(self.sides[side].range.start);
        // These two fail on a bad value, which may be in a row that the join drops.
        let may_fail = matches!(graph.dialect(), Dialect::Postgres | Dialect::DuckDb)
            && !crate::simplify::is_safe(graph, call);
        let moves = movable(graph, call, side)
            && !may_fail
            && (!is_padded || strong::is_null(graph, call, &self.padded));
        let fault = match () {
            () if !moves => return None,
            () if !graph.is_deterministic(call) => fault::MOVES_DRAW,
            () if graph.has_over(call) => fault::CHANGES_WINDOW,
            () => return Some(side),
        };
        self.fault = Some(fault);
        None
    }

    /// Notes it if a call stays above that Calcite would move.
    pub fn note_corrections(&self, graph: &mut Graph) {
        self.fault.into_iter().for_each(|fault| graph.corrects(fault));
    }

    /// Takes an input's first column if nothing else is needed of it, to keep its rows.
    pub fn keep_rows_of(&mut self, side: usize) {
        let Side { range, calls } = &self.sides[side];
        if calls.is_empty() && !range.is_empty() && self.columns_of(side).next().is_none() {
            self.add_columns([range.start]);
        }
    }

    /// Whether narrowing would change neither input.
    pub fn is_everything(&self) -> bool {
        self.columns.len() == self.sides[1].range.end
            && self.sides.iter().all(|side| side.calls.is_empty())
    }

    fn columns_of(&self, side: usize) -> impl Iterator<Item = usize> {
        self.columns.iter().filter(move |column| self.sides[side].range.contains(column))
    }

    /// Where a needed column is once both inputs are narrowed.
    pub fn position(&self, column: usize) -> usize {
        let [left, _] = &self.sides;
        let calls_before = if left.range.contains(&column) { 0 } else { left.calls.len() };
        self.columns.position(column).unwrap_or(column) + calls_before
    }

    /// A Project on `input` of what is needed of it. A call has its name in `top`, if it has one.
    pub fn narrow(&self, graph: &mut Graph, side: usize, input: Rel, top: &Project) -> Rel {
        let Side { range, calls } = &self.sides[side];
        let row = graph.row(input);
        let most = self.columns.len() + calls.len();
        let (mut exprs, mut names) = (Vec::with_capacity(most), Vec::with_capacity(most));
        for column in self.columns_of(side).map(|column| column - range.start) {
            exprs.push(graph.column(column, row.types[column]));
            names.push(Some(row.names[column]));
        }
        let first_call = names.len();
        names.resize(first_call + calls.len(), None);
        for (&expr, &name) in top.exprs.iter().zip(&top.names).filter(|_| !calls.is_empty()) {
            if let Some(index) = calls.get_index_of(&graph.normal(expr)) {
                names[first_call + index].get_or_insert(name);
            }
        }
        for (index, &call) in calls.values().enumerate() {
            exprs.push(rebase(graph, call, &row.types, |column| column - range.start));
            names[first_call + index].get_or_insert_with(|| graph.name(&format!("EXPR${index}")));
        }
        let projection = Projection::new(exprs).names(names).force(true);
        Builder::on(graph, input).project_named(projection).build()
    }

    /// `expr` over the narrowed inputs, whose columns have `types`.
    pub fn translate(&self, graph: &mut Graph, expr: Expr, types: &[Type]) -> Expr {
        let [left, right] = &self.sides;
        graph.rewrite(expr, |graph, part| {
            let position = match graph.as_column(part) {
                Some(column) => self.position(column),
                None if graph.columns_end(part) == 0 => return Some(part),
                None => match left.calls.get_index_of(&graph.normal(part)) {
                    Some(index) => self.left_count + index,
                    None => {
                        let index = right.calls.get_index_of(&graph.normal(part))?;
                        self.columns.len() + left.calls.len() + index
                    }
                },
            };
            Some(graph.column(position, types.get(position).copied().unwrap_or(graph.ty(part))))
        })
    }

    /// What is left of `top`, on `input`, which has the narrowed inputs' columns.
    pub fn finish(&self, graph: &mut Graph, top: &Project, input: Rel) -> Rel {
        let types = graph.types(input).clone();
        let exprs: Exprs = top.exprs.iter().map(|&e| self.translate(graph, e, &types)).collect();
        Builder::on(graph, input).project(exprs, &top.names).build()
    }
}
