//! Rules that push a projection beneath another operator, so that it handles narrower rows.

use super::needs::Needs;
use crate::builder::{Builder, collapse_not_distinct};
use crate::plan::{
    Columns, Correlate, Expr, Exprs, Filter, Func, Graph, Join, JoinType, Kind, Project, Rel,
    SetKind, SetOp,
};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::scope::{Rebinding, lends_row, paired_types, reads_any, sides};
use crate::util::IndexMap;

/// The matched Project, if neither it nor the operator beneath pins the layout of a row.
#[inline]
fn movable_project(graph: &mut Graph, call: &mut Call) -> Option<Project> {
    let below = graph.kind(call[1]) != Kind::Correlate && lends_row(graph, call[1]);
    call.insist(
        !below && !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    graph.get(call[0])
}

fn has_over(graph: &Graph, project: &Project) -> bool {
    project.exprs.iter().any(|&expr| graph.has_over(expr))
}

/// The mark that ends a row of unknown width. The columns to keep cannot be named without a schema,
/// and projecting the mark makes the planner ask for one.
fn unknown_rest(graph: &Graph, input: Rel) -> Option<usize> {
    graph.has_unknown_width(input).then(|| graph.width(input) - 1)
}

pub fn project_filter_transpose(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let whole = [call.setting("whole_project", false), call.setting("whole_filter", false)];
    if whole.contains(&true) {
        return push_whole_expressions(graph, call, whole);
    }
    let (project, filter): (_, Filter) = (movable_project(graph, call)?, graph.get(call[1])?);
    call.require(!has_over(graph, &project), "the Project has no window function")?;
    let input = graph.input(call[1]);
    let mut needs = Needs::new([graph.width(input), 0], [false; 2]);
    let preserves = call.setting("preserve_expressions", false);
    for &expr in project.exprs.iter().chain([&filter.condition]) {
        needs.add(graph, expr, &|_, _, _| preserves);
    }
    needs.add_columns(unknown_rest(graph, input));
    needs.keep_rows_of(0);
    let may_narrow = !needs.is_everything() || graph.has_unknown_width(input);
    call.require(may_narrow, "some column is not in use")?;
    let narrow = needs.narrow(graph, 0, input, &project);
    let condition = needs.translate(graph, filter.condition, &graph.types(narrow).clone());
    let filtered = Builder::on(graph, narrow).filter([condition]).build();
    Some(needs.finish(graph, &project, filtered))
}

fn push_whole_expressions(
    graph: &mut Graph,
    call: &mut Call,
    [whole_project, whole_filter]: [bool; 2],
) -> Option<Rel> {
    let (project, filter): (_, Filter) = (movable_project(graph, call)?, graph.get(call[1])?);
    call.require(!has_over(graph, &project), "the Project has no window function")?;
    let condition = [filter.condition];
    let (whole, by_column) = condition.split_at(whole_filter.into());
    let (own, own_by_column) =
        project.exprs.split_at(if whole_project { project.exprs.len() } else { 0 });
    let whole = || whole.iter().chain(own).copied();
    call.insist(
        whole().all(|expr| graph.is_deterministic(expr)),
        "what moves is deterministic",
        fault::MOVES_DRAW,
    )?;
    let tested = graph.columns_used(&condition);
    let is_guarded = own.iter().any(|&expr| divides_by_any(graph, expr, &tested));
    call.require(!is_guarded, "no expression divides by a column that the Filter tests")?;
    let input = graph.input(call[1]);
    let mut columns = graph.columns_used(&[by_column, own_by_column].concat());
    columns.extend(whole().filter_map(|expr| graph.as_column(expr)));
    columns.extend(unknown_rest(graph, input));
    let columns: Vec<_> = columns.iter().map(|column| graph.column_of(input, column)).collect();
    let mut moved = IndexMap::default();
    for expr in columns.into_iter().chain(whole()) {
        moved.entry(graph.normal(expr)).or_insert(expr);
    }
    let mut builder = Builder::on(graph, input);
    let results = builder.project(moved.values().copied().collect::<Exprs>(), &[]).columns();
    let mut translate = |expr| {
        let result =
            |graph: &mut Graph, part| Some(results[moved.get_index_of(&graph.normal(part))?]);
        builder.graph().rewrite(expr, result)
    };
    let condition = translate(filter.condition);
    let exprs: Exprs = project.exprs.iter().copied().map(translate).collect();
    Some(builder.filter([condition]).project(exprs, &project.names).build())
}

pub fn project_join_transpose(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, mut join): (_, Join) = (movable_project(graph, call)?, graph.get(call[1])?);
    let inputs = sides(graph, call[1]);
    let padded = match join.join_type {
        JoinType::Inner | JoinType::Left | JoinType::Right => {
            [join.join_type.pads_left(), join.join_type.pads_right()]
        }
        _ => [true; 2],
    };
    // Above a mark join, the first right column's number stands for the mark.
    let marks = join.join_type == JoinType::LeftMark;
    let preserves = call.setting("preserve_expressions", true);
    let movable =
        |graph: &Graph, call, side| preserves && !(denies_null(graph, call) || marks && side == 1);
    let mut needs = Needs::new(inputs.map(|input| graph.width(input)), padded);
    join.condition = collapse_not_distinct(graph, join.condition);
    project.exprs.iter().for_each(|&expr| needs.add(graph, expr, &movable));
    for &expr in [&join.condition].into_iter().chain(&join.match_condition) {
        needs.add(graph, expr, &|graph, call, _| preserves && !denies_null(graph, call));
    }
    (0..2).for_each(|side| needs.keep_rows_of(side));
    needs.note_corrections(graph);
    call.require(!needs.is_everything(), "some column is not in use, or some call can move")?;
    let inputs = [0, 1].map(|side| needs.narrow(graph, side, inputs[side], &project));
    let types = paired_types(graph, inputs);
    for condition in [&mut join.condition].into_iter().chain(&mut join.match_condition) {
        *condition = needs.translate(graph, *condition, &types);
    }
    let join = graph.copy(call[1], join, &inputs);
    Some(needs.finish(graph, &project, join))
}

/// Whether `expr` is a cast to NOT NULL, which may hold only of the rows that the join keeps.
fn denies_null(graph: &Graph, expr: Expr) -> bool {
    let to = graph.ty(expr);
    let from = graph.args(expr).first().map(|&arg| graph.ty(arg));
    graph.func(expr) == Some(Func::Cast)
        && from.is_some_and(|from| from.kind == to.kind && from.nullable && !to.nullable)
}

pub fn project_correlate_transpose(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, correlate): (_, Correlate) = (movable_project(graph, call)?, graph.get(call[1])?);
    let padded = match correlate.join_type {
        JoinType::Inner => [false, false],
        JoinType::Left => [false, true],
        JoinType::Semi | JoinType::Anti => [true, false],
        _ => return call.require(false, "it is an inner, left, semi or anti correlate").and(None),
    };
    let [left, right] = sides(graph, call[1]);
    let left_width = graph.width(left);
    let mut needs = Needs::new([left_width, graph.width(call[1]) - left_width], padded);
    let right_id = graph.id(right);
    let read = graph.free_fields(right_id).iter().filter(|(v, _)| *v == correlate.variable);
    let read: Option<Columns> = read.map(|&(_, field)| Some(field? as usize)).collect();
    call.require(read.is_some(), "the right input reads the left row field by field")?;
    let required = correlate.required.union(&read?);
    needs.add_columns(required.iter());
    let preserves = call.setting("preserve_expressions", true);
    project.exprs.iter().for_each(|&expr| needs.add(graph, expr, &|_, _, _| preserves));
    needs.note_corrections(graph);
    call.require(!needs.is_everything(), "some column is not in use, or some call can move")?;

    let left = needs.narrow(graph, 0, left, &project);
    let right = needs.narrow(graph, 1, right, &project);
    let (variable, row) = (graph.fresh_variable(), graph.row_as_type(left));
    let row = graph.variable(variable, row);
    graph.corrects_if(
        graph
            .operators([right])
            .iter()
            .flat_map(|&it| graph.sub_queries(it))
            .any(|(query, _)| reads_any(graph, query, &[correlate.variable])),
        fault::UNBINDS,
    );
    let right = Rebinding::new(correlate.variable, row, |i| needs.position(i)).plan(graph, right);
    let required = required.iter().map(|column| needs.position(column)).collect();
    let narrow = graph.copy(call[1], Correlate { variable, required, ..correlate }, &[left, right]);
    Some(needs.finish(graph, &project, narrow))
}

pub fn project_set_op_transpose(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let set: SetOp = graph.get(call[1])?;
    call.require(set.all, "the set operation keeps duplicates")?;
    let project = movable_project(graph, call)?;
    let width = graph.width(call[1]);
    if set.kind != SetKind::Union {
        let kept: Columns = project.exprs.iter().filter_map(|&e| graph.as_column(e)).collect();
        let is_stable = project.exprs.iter().all(|&expr| graph.is_deterministic(expr));
        call.insist(
            kept.len() == width && is_stable,
            "rows are equal after it iff before it",
            "compares only the projected columns under INTERSECT ALL and EXCEPT ALL",
        )?;
    }
    let mut needs = Needs::new([width, 0], [false; 2]);
    let preserves = call.setting("preserve_expressions", true);
    project.exprs.iter().for_each(|&expr| needs.add(graph, expr, &|_, _, _| preserves));
    needs.keep_rows_of(0);
    needs.note_corrections(graph);
    let stays_above = has_over(graph, &project);
    let mut inputs = graph.inputs(call[1]).to_vec();
    for input in &mut inputs {
        let narrow = needs.narrow(graph, 0, *input, &project);
        if stays_above {
            call.require(graph.row(narrow) != graph.row(*input), "the inputs can be narrowed")?;
        }
        *input = if stays_above { narrow } else { needs.finish(graph, &project, narrow) };
    }
    let set = graph.copy(call[1], set, &inputs);
    Some(if stays_above { needs.finish(graph, &project, set) } else { set })
}

fn divides_by_any(graph: &Graph, expr: Expr, columns: &Columns) -> bool {
    let mut divides = false;
    graph.visit(expr, |part| {
        if let (Some(Func::Divide | Func::IntegerDivide | Func::Mod), &[_, divisor]) =
            (graph.func(part), graph.args(part))
        {
            divides |= graph.columns_used(&[divisor]).iter().any(|it| columns.contains(it));
        }
        !divides
    });
    divides
}
