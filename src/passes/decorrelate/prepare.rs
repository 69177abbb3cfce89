//! Rewrites that leave a right input comparing plain columns with plain fields of the left row.

use std::sync::Arc;

use itertools::Itertools;

use super::facts::may_fail;
use super::flat::as_key;
use super::scalar::lift_above_correlate;
use crate::builder::Builder;
use crate::plan::{
    Columns, Correlate, Expr, Exprs, Func, Graph, Kind, Project, Rel, Scalar, Variable,
};
use crate::rule::{Call, Rule, RuleSpec, SharedRule};
use crate::stock;
use crate::util::{HashMap, IndexMap, deep};

const FAILS_EARLY: &str =
    "computes a part of a sub-query's expression ahead of the rest, where it can fail";

pub(super) fn rules() -> Vec<SharedRule> {
    let transpose = stock::find("FILTER_PROJECT_TRANSPOSE").expect("it is a stock rule");
    let spec = RuleSpec::new("FILTER_PLAIN_PROJECT_TRANSPOSE", transpose.spec().operand().clone());
    vec![Arc::new(PastPlainProject { spec, transpose })]
}

/// FILTER_PROJECT_TRANSPOSE, but for a Project that defines a measure.
struct PastPlainProject {
    spec: RuleSpec,
    transpose: SharedRule,
}

impl Rule for PastPlainProject {
    fn spec(&self) -> &RuleSpec {
        &self.spec
    }

    fn apply(&self, graph: &mut Graph, call: &mut Call) {
        let mut has_measure = false;
        for expr in graph.op(call[1]).scalars() {
            graph.visit(expr, |part| {
                has_measure |= graph.func(part) == Some(Func::ValueToMeasure);
                !has_measure
            });
        }
        if !has_measure {
            self.transpose.apply(graph, call);
        }
    }
}

/// The plan with each operator, inputs first, replaced by what `change` makes of it.
fn map_plan(
    graph: &mut Graph,
    rel: Rel,
    done: &mut HashMap<Rel, Rel>,
    change: &mut impl FnMut(&mut Graph, Rel, &[Rel]) -> Option<Rel>,
) -> Rel {
    if let Some(&known) = done.get(&rel) {
        return known;
    }
    let old = graph.inputs(rel).to_vec();
    let new = deep(|| old.iter().map(|&input| map_plan(graph, input, done, change)).collect_vec());
    let changed = change(graph, rel, &new);
    let result =
        changed.unwrap_or_else(|| if new == old { rel } else { graph.with_inputs(rel, &new) });
    done.insert(rel, result);
    result
}

/// Puts a Project above each left correlate whose right input is one aggregate call, which gives 0
/// for a count that is missing. It is no rule, since the correlate would match again.
pub(super) fn expose_counts(graph: &mut Graph, root: Rel) -> Rel {
    map_plan(graph, root, &mut HashMap::default(), &mut |graph, rel, inputs| {
        let &[left, right] = inputs else { return None };
        (graph.kind(rel) == Kind::Correlate && graph.width(right) == 1).then_some(())?;
        let project = Project::new(graph.columns_of(right), graph.names(right).clone());
        lift_above_correlate(graph, rel, [left, right], &project)
    })
}

/// Has each left input compute the calls of its right input that read nothing but the left row.
pub(super) fn compute_on_left(graph: &mut Graph, root: Rel) -> Rel {
    map_plan(graph, root, &mut HashMap::default(), &mut |graph, rel, inputs| {
        let (correlate, &[left, right]) = (graph.get::<Correlate>(rel)?, inputs) else {
            return None;
        };
        let mut parts = IndexMap::default();
        collect_left_parts(graph, correlate.variable, right, &mut parts, &mut HashMap::default());
        if correlate.condition.is_some() || parts.values().all(|&part| graph.func(part).is_none()) {
            return None;
        }
        let width = graph.width(left);
        let as_column =
            |graph: &mut Graph, part| Some(graph.column_of(left, as_key(graph, part)?.1));
        let computed = parts.values().map(|&part| graph.rewrite(part, as_column)).collect_vec();
        let wider = Builder::on(graph, left).project_plus(computed).draft();
        let wider_rel = Builder::on(graph, wider.clone()).build();
        let row = graph.row_as_type(wider_rel);
        let row = graph.variable(correlate.variable, row);
        let as_field = |graph: &mut Graph, part| {
            let index = graph.func(part).and_then(|_| parts.get_index_of(&graph.normal(part)))?;
            Some(graph.field(row, width + index))
        };
        let right = map_plan(graph, right, &mut HashMap::default(), &mut |graph, rel, inputs| {
            let old = graph.op(rel);
            let new = old.clone().map_scalars(|scalar| graph.rewrite(scalar, as_field));
            (new != old).then(|| graph.copy(rel, new, inputs))
        });
        let added = Columns::range(width..width + parts.len());
        let required = added.iter().map(|column| graph.column_of(wider_rel, column)).collect_vec();
        let mut builder = Builder::on(graph, wider);
        builder.correlate(right, correlate.join_type, correlate.variable, required);
        Some(builder.select((0..builder.width()).filter(|&column| !added.contains(column))).build())
    })
}

/// Finds the largest parts of Filters and Projects that read `variable` alone, by normal form.
fn collect_left_parts(
    graph: &mut Graph,
    variable: Variable,
    rel: Rel,
    parts: &mut IndexMap<Expr, Expr>,
    known: &mut HashMap<Expr, Option<bool>>,
) {
    let mut seen = crate::util::HashSet::default();
    let (mut pending, mut may_fail_early) = (vec![rel], false);
    while let Some(rel) = pending.pop() {
        if !seen.insert(rel) {
            continue;
        }
        pending.extend(graph.inputs(rel).iter().rev());
        if !matches!(graph.kind(rel), Kind::Filter | Kind::Project) {
            continue;
        }
        for scalar in graph.op(rel).scalars() {
            graph.visit(scalar, |part| {
                let is_left = graph.has_variable(part)
                    && graph.is_deterministic(part)
                    && reads_only(graph, part, variable, known) == Some(true);
                if is_left && !may_fail(graph, part) {
                    parts.entry(graph.normal(part)).or_insert(part);
                    return false;
                }
                may_fail_early |= is_left;
                graph.has_variable(part)
            });
        }
    }
    if may_fail_early {
        graph.corrects(FAILS_EARLY);
    }
}

/// Whether `expr` reads `variable` and nothing else, or `None` for a literal or a parameter. As in
/// Calcite, a call on literals alone counts as something else.
fn reads_only(
    graph: &Graph,
    expr: Expr,
    variable: Variable,
    known: &mut HashMap<Expr, Option<bool>>,
) -> Option<bool> {
    if let Some(&answer) = known.get(&expr) {
        return answer;
    }
    let answer = match graph.scalar(expr) {
        Scalar::Literal(_) | Scalar::Parameter(_) => None,
        Scalar::Variable(other) => Some(other == variable),
        Scalar::Call(..) | Scalar::Field(..) => {
            let args = Exprs::from(graph.args(expr));
            let answers =
                args.iter().filter_map(|&arg| deep(|| reads_only(graph, arg, variable, known)));
            Some(answers.reduce(|a, b| a && b).unwrap_or(false))
        }
        _ => Some(false),
    };
    known.insert(expr, answer);
    answer
}
