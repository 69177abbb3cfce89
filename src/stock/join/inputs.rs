//! Rules that lift an operator from a Join's input to above it.

use itertools::Itertools;

use crate::builder::Builder;
use crate::plan::{Expr, Exprs, Graph, Join, JoinType, Kind, Op, Project, Rel, SetOp};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify::strong;
use crate::stock::fault;
use crate::stock::scope::{lends_row, rebase, sides};
use crate::stock::steps::{keep_spellings, simplify_steps};
use crate::stock::variation::may_vary;

pub(super) fn rules() -> Vec<SharedRule> {
    let project = || Operand::logical(Kind::Project);
    let mut rules = Vec::new();
    for (side, shape, inputs) in [
        ("BOTH", "Project-Project", vec![project(), project()]),
        ("LEFT", "Project-Other", vec![project()]),
        ("RIGHT", "Other-Project", vec![Operand::any(), project()]),
    ] {
        let spec = |suffix| {
            let operand = Operand::logical(Kind::Join).over(inputs.clone());
            RuleSpec::new(format!("JOIN_PROJECT_{side}_TRANSPOSE{suffix}"), operand)
                .in_class("JoinProjectTransposeRule")
        };
        rules.extend([
            spec("")
                .described(format!("JoinProjectTransposeRule({shape})"))
                .documented(
                    "Lifts the Project of a Join's input above it, unless that input is padded with \
                     NULL, or the Project has a window function or is not deterministic. The name \
                     says which inputs must be Projects. Projects only move up.",
                )
                .with(|graph, call| join_project_transpose(graph, call, false)),
            spec("_INCLUDE_OUTER")
                .described(format!("Join(IncludingOuter)ProjectTransposeRule({shape})"))
                .documented(
                    "Lifts the Project of a Join's input above it, also from an input that is padded \
                     with NULL if each of its expressions is NULL on such a row. It must have no \
                     window function and be deterministic. Projects only move up.",
                )
                .with(|graph, call| join_project_transpose(graph, call, true)),
        ]);
    }
    let union = || Operand::kind(Kind::Union);
    for (side, shape, inputs) in [
        ("LEFT", "Union-Other", [union(), Operand::any()]),
        ("RIGHT", "Other-Union", [Operand::any(), union()]),
    ] {
        let operand = Operand::kind(Kind::Join).over(inputs);
        let rule = RuleSpec::new(format!("JOIN_{side}_UNION_TRANSPOSE"), operand)
            .described(format!("JoinUnionTransposeRule({shape})"))
            .documented(
                "Joins each input of a UNION ALL by itself, and unites the results. Whether a row \
                 of the other input has a partner must not matter, and since that input is then read \
                 several times it must not be volatile. Unions only move up.",
            )
            .with(join_union_transpose);
        rules.push(rule);
    }
    rules
}

/// A Project on one side of a Join, and the input that takes its place.
pub(in crate::stock) struct Lifted {
    pub project: Rel,
    pub input: Rel,
}

fn join_project_transpose(graph: &mut Graph, call: &mut Call, from_padded: bool) -> Option<Rel> {
    // The left operand may be for any operator, and is lifted too if that is a Project.
    let lifted = [1, 2].map(|operand| {
        let project = *call.operators().get(operand)?;
        (graph.kind(project) == Kind::Project)
            .then(|| Lifted { project, input: graph.input(project) })
    });
    lift_projects(graph, call, lifted, from_padded)
}

/// Lifts those of the candidates that it can above the Join `call[0]`, whose left input is `call[1]`.
pub(in crate::stock) fn lift_projects(
    graph: &mut Graph,
    call: &mut Call,
    candidates: [Option<Lifted>; 2],
    from_padded: bool,
) -> Option<Rel> {
    let join: Join = graph.get(call[0])?;
    let join_type = join.join_type;
    call.require(join_type != JoinType::LeftMark, "it is not a mark join")?;
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    let mut inputs = [call[1], graph.inputs(call[0])[1]];
    let mut projects: [Option<Exprs>; 2] = [None, None];
    let padded = [join_type.pads_left(), join_type.pads_right()];
    for (side, candidate) in candidates.into_iter().enumerate() {
        let Some(Lifted { project, input }) = candidate else { continue };
        let exprs = graph.get::<Project>(project)?.exprs;
        if (padded[side] && !from_padded) || exprs.iter().any(|&expr| graph.has_over(expr)) {
            continue;
        }
        // Simplified before it is padded, `x < x` is FALSE if the column is NOT NULL.
        let stays_strong = |&expr: &Expr| {
            [expr, simplify_steps(graph, expr)].iter().all(|&it| strong::is_strong(graph, it))
        };
        let pads_alike = !padded[side] || exprs.iter().all(stays_strong);
        graph.corrects_if(
            !pads_alike && exprs.iter().all(|&expr| strong::is_strong(graph, expr)),
            "simplifies a column to a constant and then lifts it from a padded input",
        );
        call.require(pads_alike, "the Project gives NULL on a padded row")?;
        graph.corrects_if(
            exprs.iter().any(|&expr| !graph.is_deterministic(expr)),
            fault::DRAWS_AGAIN,
        );
        if exprs.iter().all(|&expr| graph.is_deterministic(expr)) && !lends_row(graph, project) {
            (inputs[side], projects[side]) = (input, Some(exprs));
        }
    }
    call.require(projects.iter().any(Option::is_some), "some Project can move")?;

    let [left, right] = [0, 1].map(|side| match &projects[side] {
        Some(exprs) => exprs.to_vec(),
        None => graph.columns_of(inputs[side]),
    });
    let offset = graph.width(inputs[0]) as isize;
    let right = right.into_iter().map(|expr| graph.shift_columns(expr, 0, offset)).collect_vec();
    let mut exprs =
        left.into_iter().chain(right).map(|expr| simplify_steps(graph, expr)).collect_vec();
    keep_spellings(graph, &[], &mut exprs);
    let below = Op::from(join).map_scalars(|condition| {
        let condition = graph.substitute(condition, &exprs);
        let mut condition = simplify_steps(graph, condition);
        keep_spellings(graph, &exprs, [&mut condition]);
        condition
    });
    let below = graph.copy(call[0], below, &inputs);
    let (row, types) = (graph.row(call[0]), graph.types(below).clone());
    let exprs = exprs[..row.types.len()].iter().map(|&expr| rebase(graph, expr, &types, |i| i));
    let exprs: Exprs = exprs.collect();
    Some(Builder::on(graph, below).project(exprs, &row.names).convert(&row.types, None).build())
}

fn join_union_transpose(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join: Join = graph.get(call[0])?;
    // Either rule takes the left input if that is a union.
    let side = usize::from(graph.kind(call[1]) != Kind::Union);
    let (union, other) = (call[1 + side], call[2 - side]);
    let set: SetOp = graph.get(union)?;
    call.require(set.all, "the union keeps duplicates")?;
    call.require(join.variables.is_empty(), "the join binds no variable")?;
    let distributes = match side {
        0 => !join.join_type.pads_left(),
        _ => matches!(join.join_type, JoinType::Inner | JoinType::Right),
    };
    call.require(distributes, "it does not matter whether the other input's rows have partners")?;
    call.insist(!may_vary(graph, other), "the other input is not volatile", fault::READS_TWICE)?;
    let mut inputs = sides(graph, call[0]);
    inputs[1 - side] = other;
    let mut branches = graph.inputs(union).to_vec();
    for branch in &mut branches {
        inputs[side] = *branch;
        *branch = graph.copy(call[0], join.clone(), &inputs);
    }
    Some(graph.copy(union, set, &branches))
}
