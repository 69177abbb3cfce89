//! Pushing projections and filters beneath a Window.

use crate::builder::{Builder, is_identity};
use crate::plan::{
    Columns, Expr, Exprs, Filter, Graph, Kind, Names, Project, Rel, Window, WindowGroup,
};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::fault;
use crate::stock::scope::{lends_row, live_variables, reads_any};

pub(super) fn rules() -> Vec<SharedRule> {
    let project = Operand::logical(Kind::Project).over([Operand::logical(Kind::Window)]);
    let filter = Operand::kind(Kind::Filter).over([Operand::kind(Kind::Window)]);
    vec![
        RuleSpec::new("PROJECT_WINDOW_TRANSPOSE", project)
            .described("ProjectWindowTransposeRule")
            .documented(
                "Drops beneath a Window the columns that neither it nor the Project above reads. \
                 It stops when every column is read.",
            )
            .with(narrow_input),
        RuleSpec::new("FILTER_WINDOW_TRANSPOSE", filter)
            .described("FilterWindowTransposeRule")
            .documented(
                "Pushes beneath a Window with one window the conditions that read only its \
                 partition keys. Those keep or drop whole partitions, unless they are random. \
                 Filters only move down.",
            )
            .with(filter_partitions),
    ]
}

/// The arguments and frame offsets of a group.
fn scalars_mut(group: &mut WindowGroup) -> impl Iterator<Item = &mut Expr> {
    let args = group.calls.iter_mut().flat_map(|call| call.args.make_mut());
    args.chain(group.frame.offsets_mut())
}

fn narrow_input(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

fn filter_partitions(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (filter, window): (Filter, Window) = (graph.get(call[0])?, graph.get(call[1])?);
    call.require(window.groups.len() == 1, "there is one window")?;
    let (variables, input) = (live_variables(graph, call[0]), graph.input(call[1]));
    let (pushed, kept): (Vec<_>, Vec<_>) =
        simplify::conjunctions(graph, filter.condition).into_iter().partition(|&term| {
            graph.columns_used(&[term]).is_subset(&window.groups[0].partition)
                && !graph.is_volatile(term)
                && simplify::judges_equals_alike(graph, term)
                && !reads_any(graph, term, &variables)
        });
    let is_on_keys = |term| graph.columns_used(&[term]).is_subset(&window.groups[0].partition);
    let holds_back = kept.iter().any(|&term| graph.is_volatile(term) && is_on_keys(term));
    graph.corrects_if(holds_back, fault::CHANGES_WINDOW);
    let filtered = Builder::on(graph, input).filter(pushed).build();
    call.require(filtered != input, "a condition reads only partition keys")?;
    let window = graph.with_inputs(call[1], &[filtered]);
    Some(Builder::on(graph, window).filter_binding(&variables, kept).build())
}
