//! The column names of an extracted plan.
//!
//! Names play no part in a class, so its cheapest member may have others than the input had. They
//! matter at the root, and where plan text reads a correlation variable's fields by name.

use crate::plan::{AggCall, Convention, Graph, Kind, Name, Names, Op, Project, Rel};
use crate::rule::toolkit::scope::Rebinding;
use crate::util::deep;

/// The operator `op` in the place of `like`. Its variables' fields are named as its first input's
/// columns are.
pub(crate) fn copy(graph: &mut Graph, like: Rel, mut op: Op, mut inputs: Vec<Rel>) -> Rel {
    let Some(&first) = inputs.first().filter(|&&first| !graph.has_unknown_width(first)) else {
        return graph.copy(like, op, &inputs);
    };
    for variable in op.variables().to_vec() {
        // A join's condition can also read the right input through it.
        let mut read = op.scalars().into_iter().flat_map(|scalar| graph.free_fields(scalar));
        let is_in_first = |field: u32| (field as usize) < graph.width(first);
        if read.any(|&(v, field)| v == variable && !field.is_some_and(is_in_first)) {
            continue;
        }
        let row = graph.row_as_type(first);
        let mut rebinding = Rebinding::new(variable, graph.variable(variable, row), |field| field);
        op = op.map_scalars(|scalar| rebinding.scalar(graph, scalar));
        inputs[1..].iter_mut().for_each(|input| *input = rebinding.plan(graph, *input));
    }
    graph.copy(like, op, &inputs)
}

/// The plan under `rel` with these column names, by a new Project if no operator can take them.
pub(crate) fn named(graph: &mut Graph, rel: Rel, names: &Names) -> Rel {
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
    // For each of the first columns, which column of the inputs it takes its name from.
    let mut sources = Vec::new();
    match &mut op {
        Op::Project(op) => op.names = names.iter().copied().collect(),
        Op::Calc(op) => op.names = names.iter().copied().collect(),
        Op::Values(op) => op.row.names = names.iter().copied().collect(),
        Op::Aggregate(op) => {
            let calls = op.calls.iter().zip(&names[op.group.len()..]);
            op.calls =
                calls.map(|(call, &name)| AggCall { name: Some(name), ..call.clone() }).collect();
            sources.extend(op.group.iter());
        }
        Op::Filter(_) | Op::Sort(_) | Op::Exchange(_) | Op::Sample(_) => {
            sources.extend(0..names.len())
        }
        Op::SetOp(_) | Op::Join(_) | Op::Correlate(_) => sources.extend(0..names.len()),
        _ => return None,
    }
    let mut start = 0;
    for input in inputs.iter_mut().take(2) {
        let mut wanted = graph.names(*input).to_vec();
        let columns = start..start + wanted.len();
        start = columns.end;
        for (column, source) in sources.iter().enumerate() {
            if columns.contains(source) && present[column] != names[column] {
                wanted[source - columns.start] = names[column];
            }
        }
        *input = deep(|| renamed(graph, *input, &wanted))?;
    }
    let rel = copy(graph, rel, op, inputs);
    (**graph.names(rel) == *names).then_some(rel)
}
