//! Gathering window functions into the groups of one Window operator.

use itertools::Itertools;

use crate::plan::{
    Collation, Columns, Expr, Exprs, Frame, Graph, Name, Rel, Scalar, Window, WindowCall,
    WindowGroup,
};
use crate::util::{IndexMap, IndexSet};

/// A Window over `input` for the window functions among `exprs`, whose arguments are columns and
/// literals, and each of `exprs` as a column of that Window. The other `exprs` are columns.
pub(super) fn window_over(
    graph: &mut Graph,
    input: Rel,
    exprs: &[Expr],
    names: &[Name],
) -> (Rel, Exprs) {
    let width = graph.width(input);
    let mut constants = IndexSet::default();
    let mut windows = IndexMap::<(Columns, Collation, Frame), Vec<(usize, WindowCall)>>::default();
    let mut wanted_names = Vec::new();
    for (position, &expr) in exprs.iter().enumerate() {
        let Scalar::Over(mut over) = graph.scalar(expr) else { continue };
        let slots = (over.call.args.make_mut().iter_mut())
            .chain(over.order.make_mut().iter_mut().map(|key| &mut key.key))
            .chain(over.partition.make_mut())
            .chain(over.frame.offsets_mut());
        for slot in slots {
            if graph.as_literal(*slot).is_some() {
                *slot = graph.column(width + constants.insert_full(*slot).0, graph.ty(*slot));
            }
        }
        // A constant key tells no rows apart.
        let column = |expr| graph.as_column(expr).filter(|&column| column < width);
        let partition = over.partition.iter().filter_map(|&key| column(key)).collect();
        let order = over.order.iter().filter_map(|key| Some(key.with_key(column(key.key)?)));
        let window = (partition, order.unique_by(|key| key.key).collect(), over.frame);
        windows.entry(window).or_default().push((position, over.call));
        wanted_names.push(names[position]);
    }

    let (mut columns, mut all_names) = (exprs.to_vec(), graph.names(input).to_vec());
    let mut groups = Vec::new();
    for ((partition, order, frame), calls) in windows {
        for (number, (position, call)) in calls.iter().enumerate() {
            columns[*position] = graph.column(all_names.len(), call.ty);
            // As in Calcite, names go out in the order written, even where grouping changed it.
            let wanted = wanted_names[all_names.len() - width];
            all_names.push(match graph.text(wanted).starts_with('$') {
                true => graph.name(&format!("w{}$o{number}", groups.len())),
                false => wanted,
            });
        }
        let calls = calls.into_iter().map(|(_, call)| call).collect();
        groups.push(WindowGroup { partition, order, frame, calls });
    }
    let window = Window::new(groups, constants.into_iter().collect::<Exprs>(), all_names);
    (graph.add(window, &[input]), columns.into())
}
