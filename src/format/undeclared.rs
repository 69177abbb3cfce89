//! Correlation variables that a plan reads and does not declare.
//!
//! Calcite lets a Filter, Project or Join leave out the variables by which its sub-queries read its
//! input. Whose they are shows only from above, where a rule cannot look, so it is settled here.

use itertools::Itertools;

use crate::plan::{Expr, Field, Filter, Graph, Join, Op, Project, Rel, Scalar, Variable};
use crate::util::{HashMap, HashSet, deep};

/// The plan with each such variable bound by the outermost operator whose input row it fits.
pub(super) fn bind(graph: &mut Graph, root: Rel) -> Rel {
    Binder { graph, done: HashMap::default() }.plan(root, &[])
}

struct Binder<'g> {
    graph: &'g mut Graph,
    /// By the operator and those of its variables that nothing above binds.
    done: HashMap<(Rel, Vec<Variable>), Rel>,
}

impl Binder<'_> {
    fn unbound(&self, id: egg::Id, bound: &[Variable]) -> Vec<Variable> {
        let read = self.graph.free_fields(id).iter().map(|&(variable, _)| variable).dedup();
        read.filter(|variable| !bound.contains(variable)).collect()
    }

    fn plan(&mut self, rel: Rel, bound: &[Variable]) -> Rel {
        let id = self.graph.id(rel);
        let key = (rel, self.unbound(id, bound));
        if key.1.is_empty() {
            return rel;
        } else if let Some(&done) = self.done.get(&key) {
            return done;
        }
        let (mut op, mut inputs) = (self.graph.op(rel), self.graph.inputs(rel).to_vec());
        let stated = [bound, op.variables()].concat();
        let own = self.fitting(rel, &stated);
        if let Op::Filter(Filter { variables, are_variables_implied, .. })
        | Op::Project(Project { variables, are_variables_implied, .. })
        | Op::Join(Join { variables, are_variables_implied, .. }) = &mut op
            && !own.is_empty()
        {
            *are_variables_implied = variables.is_empty();
            *variables = variables.iter().copied().chain(own).collect();
        }
        let within = [bound, op.variables()].concat();
        inputs.iter_mut().for_each(|input| *input = deep(|| self.plan(*input, &stated)));
        let op = op.map_scalars(|scalar| self.scalar(scalar, &within));
        let result = self.graph.copy(rel, op, &inputs);
        self.done.insert(key, result);
        result
    }

    fn scalar(&mut self, expr: Expr, bound: &[Variable]) -> Expr {
        if !self.graph.has_sub_query(expr) || self.unbound(expr, bound).is_empty() {
            return expr;
        }
        let mut args = self.graph.args(expr).to_vec();
        args.iter_mut().for_each(|arg| *arg = deep(|| self.scalar(*arg, bound)));
        let Scalar::SubQuery(query) = self.graph.scalar(expr) else {
            return self.graph.with_args(expr, args);
        };
        let plan = deep(|| self.plan(query.plan, bound));
        self.graph.typed_sub_query(query.kind, self.graph.ty(expr), &args, plan)
    }

    /// The unbound variables in the sub-queries of `rel` whose fields are its input's columns.
    fn fitting(&mut self, rel: Rel, bound: &[Variable]) -> Vec<Variable> {
        let graph = &mut *self.graph;
        let mut plans = graph.sub_queries(rel).into_values().collect_vec();
        let ids = plans.iter().map(|&plan| graph.id(plan)).collect_vec();
        let unbound = ids.into_iter().flat_map(|id| self.unbound(id, bound)).collect_vec();
        let (graph, mut found, mut seen) = (&*self.graph, Vec::new(), HashSet::default());
        while let Some(plan) = plans.pop() {
            if unbound.is_empty() || !seen.insert(plan) {
                continue;
            }
            for scalar in graph.op(plan).scalars() {
                graph.visit(scalar, |part| {
                    match graph.scalar(part) {
                        Scalar::SubQuery(query) => plans.push(query.plan),
                        Scalar::Variable(variable) => found.push((variable, graph.ty(part))),
                        _ => {}
                    }
                    !graph.free_fields(part).is_empty()
                });
            }
            plans.extend(graph.inputs(plan));
        }
        let columns = graph.input_types(graph.kind(rel), graph.inputs(rel));
        let fits = |fields: &[Field]| {
            fields.len() <= columns.len() && fields.iter().zip(&columns).all(|(a, &b)| a.ty == b)
        };
        let is_own = |variable: &Variable| {
            let mut rows = found.iter().filter(|read| read.0 == *variable);
            rows.any(|&(_, row)| graph.type_table().fields(row).is_none_or(|it| fits(&it)))
        };
        unbound.into_iter().unique().filter(is_own).collect()
    }
}
