//! Pushing a projection beneath a Window.

use crate::builder::is_identity;
use crate::plan::{Columns, Expr, Exprs, Graph, Names, Project, Rel, Window, WindowGroup};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::scope::lends_row;

/// The arguments and frame offsets of a group.
fn scalars_mut(group: &mut WindowGroup) -> impl Iterator<Item = &mut Expr> {
    let args = group.calls.iter_mut().flat_map(|call| call.args.make_mut());
    args.chain(group.frame.offsets_mut())
}

pub fn narrow_window_input(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, window): (Project, Window) = (graph.get(call[0])?, graph.get(call[1])?);
    call.insist(!lends_row(graph, call[0]), "no sub-query reads the input row", fault::UNBINDS)?;
    let input = graph.input(call[1]);
    call.require(!graph.has_unknown_width(input), "the input's columns are known")?;
    let (width, mut groups) = (graph.width(input), window.groups.to_vec());
    let mut read = graph.columns_used(&project.exprs);
    for group in &mut groups {
        read.extend(group.partition.iter().chain(group.order.iter().map(|key| key.key)));
        read.extend(
            graph.columns_used(&scalars_mut(group).map(|it| *it).collect::<Exprs>()).iter(),
        );
    }
    let read = read.intersection(&Columns::range(0..width));
    let dropped = width - read.len();
    call.require(dropped > 0, "some input column is not read")?;

    let moved = |column: usize| read.position(column).unwrap_or_else(|| column - dropped);
    for group in &mut groups {
        group.partition = group.partition.iter().map(moved).collect();
        group.order = group.order.iter().map(|key| key.with_key(moved(key.key))).collect();
        scalars_mut(group).for_each(|scalar| *scalar = graph.map_columns(*scalar, moved));
    }
    let kept: Exprs = read.iter().map(|column| graph.column_of(input, column)).collect();
    let kept_names: Names = read.iter().map(|column| graph.names(input)[column]).collect();
    let names: Names = kept_names.iter().chain(&window.names[width..]).copied().collect();
    let below = graph.add(Project::new(kept, kept_names), &[input]);
    let narrowed = graph.add(Window::new(groups, window.constants, names), &[below]);
    let exprs: Exprs = project.exprs.iter().map(|&expr| graph.map_columns(expr, moved)).collect();
    if is_identity(graph, &exprs, narrowed) {
        return Some(narrowed);
    }
    Some(graph.copy(call[0], Project { exprs, ..project }, &[narrowed]))
}
