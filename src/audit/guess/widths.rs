//! How wide tables may be, if no schema says. Under a join, that decides what `$7` is.

use std::sync::Arc;

use itertools::Itertools;

use super::Learnt;
use crate::plan::{Graph, JoinType, Op, Rel, TypeKind};
use crate::util::{HashMap, deep};

/// The most combinations of widths that are tried one by one.
const MAX_COMBINATIONS: usize = 4096;
/// The most columns that all the tries together may lay out.
const MAX_WORK: usize = 8_000_000;
const MAX_WIDTH: usize = 1000;

/// For each column of an operator, the table and the column that it is, if it is one.
pub(super) type Row = Vec<Option<(usize, usize)>>;

/// Two plans, reduced to how their columns flow.
pub(in crate::audit) struct Layout {
    pub(super) tables: Vec<Vec<Arc<str>>>,
    /// The width of a table, where the plans tell it.
    known: Vec<Option<usize>>,
    /// Each comes after its inputs.
    pub(super) nodes: Vec<Node>,
    roots: [usize; 2],
}

pub(super) struct Node {
    pub rel: Rel,
    pub inputs: Vec<usize>,
    /// The input columns that it uses, other than by passing them on.
    reads: Vec<usize>,
    output: Output,
    side: usize,
}

enum Output {
    Table(usize),
    /// Each column is this one of the input, or a new one.
    Picked(Vec<Option<usize>>),
    /// The columns of so many inputs, and so many new ones.
    Passed(usize, usize),
    /// The columns that all inputs have.
    Merged,
    /// An empty Values, whose width nothing tells.
    Any(usize),
}

/// The widths that fit the plans, the likeliest first.
pub(in crate::audit) struct Widths {
    pub candidates: Vec<Vec<usize>>,
    /// Whether no other widths would make the plans mean something else.
    pub is_complete: bool,
    /// The tables that have one width alone under which the plans read and give the same columns.
    pub told: Vec<(Vec<Arc<str>>, usize)>,
}

/// How badly some widths fit. The fields are in order of weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Misfit {
    /// By how many columns references and rows miss.
    faults: usize,
    /// How many columns only one plan reads, or the plans give in different places.
    changes: usize,
    total: usize,
}

impl Layout {
    pub fn of(graph: &Graph, roots: [Rel; 2], learnt: &Learnt) -> Self {
        let (tables, known, nodes) = Default::default();
        let mut layout = Self { tables, known, nodes, roots: [0; 2] };
        layout.roots =
            [0, 1].map(|side| layout.add(graph, roots[side], side, &mut HashMap::default()));
        for (name, known) in layout.tables.iter().zip(&mut layout.known) {
            *known = known.or(learnt.width(name));
        }
        layout
    }

    fn add(
        &mut self,
        graph: &Graph,
        rel: Rel,
        side: usize,
        done: &mut HashMap<Rel, usize>,
    ) -> usize {
        if let Some(&node) = done.get(&rel) {
            return node;
        }
        let mut add = |plan| deep(|| self.add(graph, plan, side, done));
        let inputs = graph.inputs(rel).iter().map(|&input| add(input)).collect_vec();
        graph.sub_queries(rel).into_values().for_each(|plan| _ = add(plan));
        let (op, types) = (graph.op(rel), graph.peek_types(rel));
        let is_projection = matches!(op, Op::Project(_) | Op::Calc(_));
        let mut used = op.scalars();
        used.retain(|&expr| !is_projection || graph.as_column(expr).is_none());
        let mut reads = graph.columns_used(&used).iter().collect_vec();
        let joined = |join_type: JoinType| {
            let marks = usize::from(join_type == JoinType::LeftMark);
            Output::Passed(1 + usize::from(join_type.projects_right()), marks)
        };
        let picked =
            |exprs: &[_]| Output::Picked(exprs.iter().map(|&it| graph.as_column(it)).collect());
        let output = match &op {
            Op::Scan(scan) => {
                let is_known = types.iter().all(|ty| ty.kind != TypeKind::UnknownColumns);
                Output::Table(self.table(&scan.table.name, is_known.then_some(types.len())))
            }
            Op::Values(values) if values.count == 0 => Output::Any(types.len()),
            Op::Project(project) => picked(&project.exprs),
            Op::Calc(calc) => picked(&calc.exprs),
            Op::Join(join) => joined(join.join_type),
            Op::Correlate(op) => {
                reads.extend(op.required.iter());
                joined(op.join_type)
            }
            Op::Aggregate(op) => {
                reads.extend(op.calls.iter().flat_map(|call| call.columns()));
                Output::Picked(
                    op.group.iter().map(Some).chain(op.calls.iter().map(|_| None)).collect(),
                )
            }
            Op::Sort(sort) => {
                reads.extend(sort.collation.iter().map(|key| key.key));
                Output::Passed(1, 0)
            }
            Op::Window(op) => Output::Passed(1, op.groups.iter().map(|it| it.calls.len()).sum()),
            Op::SetOp(_) => Output::Merged,
            Op::Filter(_) | Op::Exchange(_) | Op::Sample(_) | Op::Declared | Op::MultiJoin(_) => {
                Output::Passed(inputs.len(), 0)
            }
            _ => Output::Picked(vec![None; types.len()]),
        };
        self.nodes.push(Node { rel, inputs, reads, output, side });
        done.insert(rel, self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    fn table(&mut self, name: &[Arc<str>], width: Option<usize>) -> usize {
        let index = self.tables.iter().position(|own| own == name).unwrap_or_else(|| {
            self.tables.push(name.to_vec());
            self.known.push(None);
            self.tables.len() - 1
        });
        self.known[index] = self.known[index].or(width);
        index
    }

    /// For each node, the columns of its inputs side by side, and its own.
    pub(super) fn rows(&self, widths: &[usize]) -> Vec<[Row; 2]> {
        let mut rows: Vec<[Row; 2]> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let first = |count| {
                node.inputs.iter().take(count).flat_map(|&it| &rows[it][1]).copied().collect_vec()
            };
            let input = first(usize::MAX);
            let output = match &node.output {
                &Output::Table(table) => (0..widths[table]).map(|it| Some((table, it))).collect(),
                Output::Picked(picks) => picks.iter().map(|&it| *input.get(it?)?).collect(),
                &Output::Passed(count, new) => [first(count), vec![None; new]].concat(),
                Output::Merged => first(1),
                &Output::Any(width) => vec![None; width],
            };
            rows.push([input, output]);
        }
        rows
    }

    /// How the widths fit, and what each reference then means.
    fn misfit(&self, widths: &[usize]) -> (Misfit, Row) {
        let rows = self.rows(widths);
        let spread = |nodes: &[usize]| {
            let stated =
                nodes.iter().filter(|&&it| !matches!(self.nodes[it].output, Output::Any(_)));
            let ends = stated.map(|&node| rows[node][1].len()).minmax().into_option();
            ends.map_or(0, |(least, most)| most - least)
        };
        let (mut faults, mut meaning) = (spread(&self.roots), Row::new());
        let mut read = [Row::new(), Row::new()];
        for (node, [input, _]) in self.nodes.iter().zip(&rows) {
            let columns = || node.references();
            faults += columns().max().map_or(0, |last| (last + 1).saturating_sub(input.len()));
            faults += if matches!(node.output, Output::Merged) { spread(&node.inputs) } else { 0 };
            meaning.extend(columns().map(|column| input.get(column).copied().flatten()));
            read[node.side].extend(node.reads.iter().filter_map(|&it| input.get(it).copied()));
        }
        let [before, after] =
            read.map(|row| row.into_iter().flatten().sorted().dedup().collect_vec());
        let unpaired = itertools::merge_join_by(before, after, Ord::cmp).filter(|it| !it.is_both());
        let [before, after] = self.roots.map(|root| &rows[root][1]);
        let moved = before.iter().zip(after).filter(|(a, b)| a.is_some() && b.is_some() && a != b);
        let changes = unpaired.count() + moved.count();
        (Misfit { faults, changes, total: widths.iter().sum() }, meaning)
    }

    pub fn has_unknown_widths(&self) -> bool {
        self.known.contains(&None)
    }

    pub fn widths(&self) -> Widths {
        let references = self.nodes.iter().flat_map(Node::references);
        let most = references.max().map_or(1, |last| last + 1).min(MAX_WIDTH);
        let tries = MAX_WORK / (self.nodes.len() * most * self.tables.len().max(1));
        let (least, is_open) = self.least_widths(most);
        let range = |table: usize| least[table]..=if is_open[table] { most } else { least[table] };
        let ranges = (0..least.len()).map(range).collect_vec();
        let count = ranges.iter().try_fold(1usize, |all, it| all.checked_mul(it.clone().count()));
        let is_complete = count.is_some_and(|count| count <= MAX_COMBINATIONS.min(tries).max(1));
        let all = match is_complete {
            true => ranges.into_iter().multi_cartesian_product().collect(),
            false => vec![self.descend(least.clone(), &ranges, tries)],
        };
        let fitting = all.into_iter().map(|widths| (self.misfit(&widths), widths));
        let fitting = fitting.filter(|it| it.0.0.faults == 0).sorted_by_key(|it| it.0.0);
        let fitting = fitting.collect_vec();
        let unchanged = || fitting.iter().filter(|it| is_complete && it.0.0.changes == 0);
        let told = (0..least.len()).filter(|&table| is_open[table]).filter_map(|table| {
            let width = unchanged().map(|it| it.1[table]).all_equal_value().ok()?;
            (width < most).then(|| (self.tables[table].clone(), width))
        });
        let told = told.collect();
        let candidates =
            fitting.into_iter().unique_by(|it| it.0.1.clone()).map(|it| it.1).collect();
        Widths { candidates, is_complete, told }
    }

    /// The least width of each table, and whether a greater one could matter.
    fn least_widths(&self, most: usize) -> (Vec<usize>, Vec<bool>) {
        let mut least = self.known.iter().map(|width| width.unwrap_or(1)).collect_vec();
        let mut is_open = vec![false; least.len()];
        let rows = self.rows(&self.known.iter().map(|it| it.unwrap_or(most + 1)).collect_vec());
        // The column past all that are referred to marks a row that ends in a whole table.
        let open_in =
            |row: &Row| row.iter().flatten().filter(|it| it.1 == most).map(|it| it.0).collect_vec();
        for (node, [input, _]) in self.nodes.iter().zip(&rows) {
            let tables = open_in(input);
            if node.inputs.len() > 1 {
                tables.iter().for_each(|&table| is_open[table] = true);
            } else if let [table] = tables[..]
                && input.len() == most + 1
            {
                let end = node.references().max().map_or(0, |last| last + 1);
                least[table] = least[table].max(end).min(most);
            }
        }
        if let [Some(table), None] | [None, Some(table)] =
            self.roots.map(|it| open_in(&rows[it][1]).pop())
        {
            is_open[table] = true;
        }
        let is_open = is_open.iter().zip(&self.known).map(|(&open, known)| open && known.is_none());
        (least, is_open.collect())
    }

    /// Changes one width at a time, or moves columns between two tables, while that fits better.
    fn descend(
        &self,
        mut best: Vec<usize>,
        ranges: &[std::ops::RangeInclusive<usize>],
        mut tries: usize,
    ) -> Vec<usize> {
        let mut misfit = self.misfit(&best).0;
        loop {
            let start = misfit;
            for (table, other) in
                (0..best.len()).cartesian_product(0..best.len()).sorted_by_key(|it| it.0 != it.1)
            {
                for width in ranges[table].clone() {
                    let mut widths = best.clone();
                    widths[other] = (widths[other] + widths[table]).saturating_sub(width);
                    widths[table] = width;
                    if tries == 0 || misfit.faults + misfit.changes == 0 {
                        return best;
                    } else if ranges[other].contains(&widths[other]) {
                        tries -= 1;
                        (misfit, best) = (misfit, best).min((self.misfit(&widths).0, widths));
                    }
                }
            }
            if misfit == start {
                return best;
            }
        }
    }
}

impl Node {
    fn references(&self) -> impl Iterator<Item = usize> {
        let picks = if let Output::Picked(picks) = &self.output { &picks[..] } else { &[] };
        self.reads.iter().chain(picks.iter().flatten()).copied()
    }
}
