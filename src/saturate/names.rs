//! Giving an extracted plan the column names that its user needs.
//!
//! Names play no part in a class, so its cheapest member may have others than the input had.

use crate::plan::{
    AggCall, Convention, Graph, Kind, Label, Name, Names, Op, Project, Rel, Variable,
};
use crate::util::{HashMap, deep};

/// The names by which each correlation variable's fields are read.
pub(super) fn of_variables(graph: &Graph) -> HashMap<Variable, Names> {
    let mut names = HashMap::default();
    for (id, node) in graph.egraph.nodes().iter().enumerate() {
        if let Label::Variable(variable) = node.label()
            && let Some(fields) = graph.type_table().fields(graph.ty(id.into()))
        {
            let own = || fields.iter().map(|field| graph.name(&field.name)).collect();
            names.entry(variable).or_insert_with(own);
        }
    }
    names
}

/// The plan under `rel` with these column names, by a new Project if no operator can take them.
pub(super) fn named(graph: &mut Graph, rel: Rel, names: &Names) -> Rel {
    if graph.width(rel) != names.len() || graph.has_unknown_width(rel) {
        return rel;
    }
    if let Some(renamed) = renamed(graph, rel, names) {
        return renamed;
    }
    // A logical Project would take the plan out of its convention, or mean nothing in it.
    if *graph.convention(rel) != Convention::NONE || graph.kind(rel) == Kind::Other {
        return rel;
    }
    let columns = graph.columns_of(rel);
    graph.add(Project::new(columns, names.clone()), &[rel])
}

/// The same operators, if those that make the columns can give them these names.
fn renamed(graph: &mut Graph, rel: Rel, names: &[Name]) -> Option<Rel> {
    let present = graph.names(rel).clone();
    if *present == *names {
        return Some(rel);
    }
    let (mut op, mut inputs) = (graph.op(rel), graph.inputs(rel).to_vec());
    // Plan text reads the row of an operator that binds variables by its names.
    let names_are_read = !op.variables().is_empty();
    // For each of the first columns, which column of the inputs it takes its name from.
    let passed_on: Vec<usize> = match &mut op {
        Op::Project(Project { names: own, .. }) => {
            *own = names.iter().copied().collect();
            Vec::new()
        }
        Op::Calc(op) => {
            op.names = names.iter().copied().collect();
            Vec::new()
        }
        Op::Values(op) => {
            op.row.names = names.iter().copied().collect();
            Vec::new()
        }
        Op::Aggregate(op) => {
            let calls = op.calls.iter().zip(&names[op.group.len()..]);
            op.calls =
                calls.map(|(call, &name)| AggCall { name: Some(name), ..call.clone() }).collect();
            op.group.iter().collect()
        }
        Op::Filter(_) | Op::Sort(_) | Op::Exchange(_) | Op::Sample(_) | Op::SetOp(_) => {
            (0..names.len()).collect()
        }
        Op::Join(_) | Op::Correlate(_) => (0..names.len()).collect(),
        _ => return None,
    };
    let mut start = 0;
    for (position, input) in inputs.iter_mut().enumerate().take(2) {
        let mut wanted = graph.names(*input).to_vec();
        let columns = start..start + wanted.len();
        start = columns.end;
        for (column, source) in passed_on.iter().enumerate() {
            if columns.contains(source) && present[column] != names[column] {
                wanted[source - columns.start] = names[column];
            }
        }
        if *wanted != **graph.names(*input) {
            if names_are_read && (position == 0 || graph.kind(rel) == Kind::Join) {
                return None;
            }
            *input = deep(|| renamed(graph, *input, &wanted))?;
        }
    }
    let rel = graph.copy(rel, op, &inputs);
    (**graph.names(rel) == *names).then_some(rel)
}
