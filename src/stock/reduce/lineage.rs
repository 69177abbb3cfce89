//! Which table each column of a plan is computed from.

use std::rc::Rc;

use itertools::Itertools;

use crate::plan::{Graph, JoinType, Op, Rel, SetKind};
use crate::util::{HashMap, deep};

/// One use of a table: its name, and how many uses of it lie further left.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct TableUse {
    pub name: Rc<str>,
    pub number: usize,
}

#[derive(Clone, PartialEq, Eq)]
enum Origin {
    Constant,
    One(TableUse),
    /// Several tables, or something that Calcite does not trace.
    Other,
}

impl Origin {
    fn combined(origins: impl IntoIterator<Item = Self>) -> Self {
        match origins.into_iter().filter(|it| *it != Self::Constant).dedup().at_most_one() {
            Ok(only) => only.unwrap_or(Self::Constant),
            Err(_) => Self::Other,
        }
    }
}

/// How often each table is used.
type Uses = HashMap<Rc<str>, usize>;

#[derive(Clone, Default)]
struct Lineage {
    /// `None` if not all rows come from tables.
    uses: Option<Uses>,
    /// Columns past the end are [`Origin::Other`].
    columns: Vec<Origin>,
}

impl Lineage {
    fn of(&self, column: usize) -> Origin {
        self.columns.get(column).cloned().unwrap_or(Origin::Other)
    }
}

/// The table that each column comes from, if there is just one. A join has the columns that its
/// condition sees.
pub(super) fn tables_of_columns(graph: &Graph, rel: Rel) -> Vec<Option<TableUse>> {
    let table =
        |origin: &Origin| if let Origin::One(it) = origin { Some(it.clone()) } else { None };
    trace(graph, rel, &mut HashMap::default()).columns.iter().map(table).collect()
}

fn trace(graph: &Graph, rel: Rel, traced: &mut HashMap<Rel, Rc<Lineage>>) -> Rc<Lineage> {
    if let Some(lineage) = traced.get(&rel) {
        return lineage.clone();
    }
    let inputs = graph.inputs(rel);
    let below: Vec<_> = inputs.iter().map(|&input| deep(|| trace(graph, input, traced))).collect();
    let over = |input: &Lineage, columns| Lineage { uses: input.uses.clone(), columns };
    let computed = |input: &Lineage, exprs: &[_]| {
        let origin =
            |&expr| Origin::combined(graph.columns_used(&[expr]).iter().map(|c| input.of(c)));
        over(input, exprs.iter().map(origin).collect())
    };
    let lineage = Rc::new(match (graph.op(rel), &*below) {
        (Op::Scan(scan), _) => {
            let name: Rc<str> = format!("[{}]", scan.table.name.iter().format(", ")).into();
            let origin = Origin::One(TableUse { name: name.clone(), number: 0 });
            let columns = vec![origin; scan.table.columns.len()];
            Lineage { uses: Some([(name, 1)].into_iter().collect()), columns }
        }
        (Op::Filter(_) | Op::Sort(_) | Op::Exchange(_) | Op::Sample(_), [input]) => {
            (**input).clone()
        }
        (Op::Project(project), [input]) => computed(input, &project.exprs),
        (Op::Calc(calc), [input]) => computed(input, &calc.exprs),
        (Op::Aggregate(op), [input]) => over(input, op.group.iter().map(|c| input.of(c)).collect()),
        (Op::Window(_), [input]) => over(input, Vec::new()),
        (Op::Join(join), _) => {
            side_by_side(&below).map_or_else(Lineage::default, |(uses, sides)| {
                let padded = [join.join_type.pads_left(), join.join_type.pads_right()];
                let is_traced = !matches!(join.join_type, JoinType::Full | JoinType::LeftAsof);
                let mut columns = Vec::new();
                for ((side, &input), padded) in sides.iter().zip(inputs).zip(padded) {
                    let origin =
                        |column| if is_traced && !padded { side.of(column) } else { Origin::Other };
                    columns.extend((0..graph.peek_types(input).len()).map(origin));
                }
                Lineage { uses: Some(uses), columns }
            })
        }
        (Op::SetOp(set), _) => side_by_side(&below).map_or_else(Lineage::default, |(uses, all)| {
            let width = if set.kind == SetKind::Union { graph.peek_types(rel).len() } else { 0 };
            let origin = |column| Origin::combined(all.iter().map(|input| input.of(column)));
            Lineage { uses: Some(uses), columns: (0..width).map(origin).collect() }
        }),
        _ => Lineage::default(),
    });
    traced.insert(rel, lineage.clone());
    lineage
}

/// The uses of all `inputs`, and their columns with the uses numbered through.
fn side_by_side(inputs: &[Rc<Lineage>]) -> Option<(Uses, Vec<Lineage>)> {
    let (mut uses, mut renumbered) = (Uses::default(), Vec::new());
    for input in inputs {
        let mut columns = input.columns.clone();
        for origin in &mut columns {
            if let Origin::One(table) = origin {
                table.number = table.number.saturating_add(*uses.get(&table.name).unwrap_or(&0));
            }
        }
        for (name, &count) in input.uses.as_ref()? {
            let total = uses.entry(name.clone()).or_default();
            *total = total.saturating_add(count);
        }
        renumbered.push(Lineage { uses: None, columns });
    }
    Some((uses, renumbered))
}
