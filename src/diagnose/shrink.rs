//! Making a plan as small as it can be while it still shows something.

use itertools::Itertools;

use crate::plan::{Filter, Graph, Join, Op, Project, Rel, Values};
use crate::util::{HashMap, deep};

/// A smaller plan than that under `root` on which `shows` holds, as it does on that one.
/// When `shows` gives `None`, its patience is at an end and the best so far is taken.
pub(super) fn shrink(
    graph: &mut Graph,
    mut root: Rel,
    mut shows: impl FnMut(&mut Graph, Rel) -> Option<bool>,
) -> Rel {
    while let Some(smaller) = first_smaller(graph, root, &mut shows) {
        root = smaller;
    }
    root
}

fn first_smaller(
    graph: &mut Graph,
    root: Rel,
    shows: &mut impl FnMut(&mut Graph, Rel) -> Option<bool>,
) -> Option<Rel> {
    let reads_outer_row = graph.signature(root).is_correlated();
    let mut accepts = |graph: &mut Graph, plan: Rel| {
        let is_whole = reads_outer_row || !graph.signature(plan).is_correlated();
        if is_whole { shows(graph, plan) } else { Some(false) }
    };
    let all = graph.operators([root]);
    // The lowest come first, so that the first to be accepted is a small one.
    let parts = all[1..].iter().rev().copied();
    for plan in parts.chain(narrower(graph, root)) {
        if accepts(graph, plan)? {
            return Some(plan);
        }
    }
    for &old in &all {
        for new in stand_ins(graph, old) {
            let plan = replace(graph, root, &mut HashMap::from_iter([(old, new)]));
            if accepts(graph, plan)? {
                return Some(plan);
            }
        }
    }
    None
}

/// A topmost Project with half of its columns, or one fewer.
fn narrower(graph: &mut Graph, root: Rel) -> Vec<Rel> {
    let Op::Project(project) = graph.op(root) else { return Vec::new() };
    let (width, input) = (project.exprs.len(), graph.input(root));
    let single = (0..width).map(|column| column..column + 1).take(64);
    let dropped = [width / 2..width, 0..width / 2].into_iter().chain(single).unique();
    let without = |dropped: std::ops::Range<usize>| {
        let exprs = [&project.exprs[..dropped.start], &project.exprs[dropped.end..]].concat();
        let names = [&project.names[..dropped.start], &project.names[dropped.end..]].concat();
        let project = Project { exprs: exprs.into(), names: names.into(), ..project.clone() };
        graph.copy(root, project, &[input])
    };
    dropped.filter(|dropped| (1..width).contains(&dropped.len())).map(without).collect()
}

/// Simpler plans with the column types of the one at `rel`, the simplest first.
fn stand_ins(graph: &mut Graph, rel: Rel) -> Vec<Rel> {
    let (op, inputs) = (graph.op(rel), graph.inputs(rel).to_vec());
    let beneath = graph.operators(inputs.iter().copied());
    let fits = |&part: &Rel| graph.row_index(part) == graph.row_index(rel);
    let mut plans = beneath.into_iter().rev().filter(fits).collect_vec();
    if !inputs.is_empty() && !graph.has_unknown_width(rel) && op.kind() != crate::plan::Kind::Other
    {
        let no_rows = Values::new(graph.row(rel), 0usize, Vec::new());
        plans.push(graph.add(no_rows, &[]));
    }
    if let Op::SetOp(_) = op
        && inputs.len() > 2
    {
        let half = inputs.len().div_ceil(2);
        let halves = [&inputs[..half], &inputs[inputs.len() - half..]];
        plans.extend(halves.map(|half| graph.with_inputs(rel, half)));
        plans.retain(|&plan| graph.row_index(plan) == graph.row_index(rel));
    }
    if let Op::Filter(Filter { condition, .. }) | Op::Join(Join { condition, .. }) = op {
        let mut terms = graph.args(condition).to_vec();
        terms.retain(|&term| graph.ty(term).kind == graph.ty(condition).kind);
        if matches!(op, Op::Join(_)) && graph.as_bool(condition).is_none() {
            terms.insert(0, graph.boolean(true));
        }
        for term in terms {
            let simpler = op.clone().map_scalars(|old| if old == condition { term } else { old });
            plans.push(graph.copy(rel, simpler, &inputs));
        }
        plans.retain(|&plan| graph.row_index(plan) == graph.row_index(rel));
    }
    plans
}

fn replace(graph: &mut Graph, rel: Rel, replaced: &mut HashMap<Rel, Rel>) -> Rel {
    if let Some(&new) = replaced.get(&rel) {
        return new;
    }
    let old = graph.inputs(rel).iter().map(|input| input.stripped()).collect_vec();
    let inputs = old.iter().map(|&input| deep(|| replace(graph, input, replaced))).collect_vec();
    let new = if inputs == old { rel } else { graph.with_inputs(rel, &inputs) };
    replaced.insert(rel, new);
    new
}
