//! Rules that remove a projection, or substitute its expressions into the operator above it.

use itertools::Itertools;

use crate::builder::{Builder, Projection, compares_with_null, is_identity, merge_projections};
use crate::plan::{Columns, Filter, Graph, Kind, Project, Rel, Variables};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::fault;
use crate::stock::scope::is_correlated;

pub(super) fn rules() -> Vec<SharedRule> {
    let project = || Operand::kind(Kind::Project);
    let uncorrelated = |graph: &Graph, rel| {
        graph.get::<Filter>(rel).is_some_and(|filter| !is_correlated(graph, filter.condition))
    };
    vec![
        // Not in the rule language, since most programs try it on every Project.
        RuleSpec::new("PROJECT_REMOVE", project().over([Operand::any()]))
            .described("ProjectRemoveRule")
            .substituting()
            .pruning()
            .documented(
                "Removes a Project that passes on every column in order. Only names are lost, and \
                 a Project beneath takes them over. Each firing removes an operator.",
            )
            .with(project_remove),
        RuleSpec::new("PROJECT_MERGE", project().over([project()]))
            .described("ProjectMergeRule")
            .documented(
                "Makes one Project of two, or none if together they change nothing. It declines \
                 if either binds a correlation variable, if window functions would nest, if a call \
                 such as RAND would be evaluated twice, or if the expressions would grow by more \
                 than the bloat. Each firing removes an operator.",
            )
            .with(project_merge),
        RuleSpec::new(
            "FILTER_PROJECT_TRANSPOSE",
            Operand::kind(Kind::Filter).when(uncorrelated).over([project()]),
        )
        .described("FilterProjectTransposeRule")
        .documented(
            "Moves a Filter beneath a Project, rewriting its condition in terms of the Project's \
             input. The Project must have no window function, which would then see fewer rows, \
             and the condition must not read a column such as RAND(), which would be drawn again. \
             Filters only move down.",
        )
        .with(filter_project_transpose),
    ]
}

fn project_remove(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (Project { exprs, names, .. }, input) = (graph.get(call[0])?, call[1]);
    call.require(is_identity(graph, &exprs, input), "it passes on every column in order")?;
    let Some(lower) = graph.get::<Project>(input) else { return Some(input) };
    Some(graph.copy(input, Project { names, ..lower }, &[graph.input(input)]))
}

fn project_merge(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (top, bottom): (Project, Project) = (graph.get(call[0])?, graph.get(call[1])?);
    let same_convention = graph.convention(call[0]) == graph.convention(call[1]);
    call.require(same_convention, "both have one convention")?;
    let binds = !top.variables.is_empty() || !bottom.variables.is_empty();
    call.require(!binds, "neither binds a correlation variable")?;
    let input = graph.input(call[1]);
    if let Some(moves) = permutation_moves(graph, &top, graph.input(call[0])) {
        call.require(moves, "the upper one is not trivial, which is PROJECT_REMOVE's case")?;
        if let Some(moves) = permutation_moves(graph, &bottom, input) {
            call.require(moves, "the lower one is not trivial, which is PROJECT_REMOVE's case")?;
            let source = |&expr| graph.as_column(bottom.exprs[graph.as_column(expr)?]);
            let sources: Vec<_> = top.exprs.iter().map(source).collect::<Option<_>>()?;
            let exprs = sources.into_iter().map(|i| graph.column_of(input, i)).collect_vec();
            return Some(Builder::on(graph, input).project(exprs, &top.names).build());
        }
    }
    let force = call.setting("force", true);
    let is_left_alone = !force && is_identity(graph, &top.exprs, graph.input(call[0]));
    call.require(!is_left_alone, "the upper one does more than rename, or `force` is set")?;
    let merged =
        merge_projections(graph, &top.exprs, &bottom.exprs, graph.settings().builder.bloat);
    call.require(merged.is_some(), "merging neither bloats, nests windows nor repeats RAND")?;
    let merged = merged?;
    if is_identity(graph, &merged, input) && (force || *graph.names(input) == top.names) {
        return Some(input);
    }
    Some(Builder::on(graph, input).project(merged, &top.names).build())
}

/// If `project` gives each column of `input` once, whether any is in another place.
fn permutation_moves(graph: &Graph, project: &Project, input: Rel) -> Option<bool> {
    let columns = || project.exprs.iter().map(|&expr| graph.as_column(expr));
    let width = graph.width(input);
    let permutes =
        project.exprs.len() == width && columns().collect::<Option<Columns>>()?.len() == width;
    permutes.then(|| columns().enumerate().any(|(index, column)| column != Some(index)))
}

fn filter_project_transpose(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (filter, project): (Filter, Project) = (graph.get(call[0])?, graph.get(call[1])?);
    let has_over = project.exprs.iter().any(|&expr| graph.has_over(expr));
    call.require(!has_over, "the Project has no window function")?;
    let is_random = |column: usize| !graph.is_deterministic(project.exprs[column]);
    let reads_random = (0..project.exprs.len()).any(is_random)
        && graph.columns_used(&[filter.condition]).iter().any(is_random);
    call.insist(!reads_random, "the condition reads no column such as RAND()", fault::DRAWS_AGAIN)?;
    let bloat = graph.settings().builder.bloat;
    let pushed = merge_projections(graph, &[filter.condition], &project.exprs, bloat);
    call.require(pushed.is_some(), "the condition grows by no more than the bloat")?;
    let terms = simplify::conjunctions(graph, pushed?[0]);
    let condition = if terms.iter().any(|&term| compares_with_null(graph, term)) {
        graph.boolean(false)
    } else {
        simplify::and(graph, terms)
    };
    let copies = call.setting("copy_filter", true);
    let condition =
        if copies { simplify::remove_nullability_cast(graph, condition) } else { condition };
    // A sub-query that came from the Project still reads the Project's input row.
    let lent = graph.variables_read(&[condition], &project.variables);
    graph.corrects_if(!lent.is_empty(), fault::UNBINDS);
    let variables: Variables = filter.variables.iter().chain(&lent).copied().unique().collect();
    let input = graph.input(call[1]);
    let filter = match copies {
        true => graph.copy(call[0], Filter { variables, ..Filter::new(condition) }, &[input]),
        false => Builder::on(graph, input).filter_binding(&variables, [condition]).build(),
    };
    if call.setting("copy_project", true) {
        return Some(graph.with_inputs(call[1], &[filter]));
    }
    let projection = Projection::new(project.exprs).names(project.names.iter().copied());
    Some(Builder::on(graph, filter).project_with(projection.variables(project.variables)).build())
}
