//! Correlation variables.
//!
//! As in Calcite, each reference to an outer column takes a new variable, and the operator that
//! binds them keeps the first one that it meets. That is why their numbers have gaps.

use super::Lowering;
use crate::format::sql::tree::{ScopeId, Term};
use crate::plan::{Contents, Expr, Field, Rel, Scalar, Variable, Variables, uniquify};
use crate::util::{HashMap, HashSet, IndexSet, deep};
use crate::{Error, Result};

/// Variables, in the order met.
#[derive(Default)]
struct Uses {
    variables: IndexSet<Variable>,
    seen: HashSet<Rel>,
}

impl Lowering<'_> {
    /// A reference to `column`, which is at `position` in the row of an enclosing `scope`, or else
    /// is one of its aggregates.
    pub(super) fn outer_column(
        &mut self,
        column: Term,
        scope: ScopeId,
        position: Option<usize>,
    ) -> Result<Expr> {
        let frame = self.frames.iter_mut().rfind(|frame| frame.scope == scope);
        let frame = frame.expect("names only resolve to the scopes around them");
        let found = match &frame.grouped {
            Some((_, columns)) => columns.get(&column).copied(),
            None => position,
        };
        let position = found.ok_or_else(|| {
            Error::input(match position {
                Some(position) => format!("column `{}` is not in GROUP BY", frame.names[position]),
                None => "an aggregate of an enclosing query's columns cannot stand here".into(),
            })
        })?;
        let graph = &mut *self.graph;
        let row = *frame.row_type.get_or_insert_with(|| match frame.grouped {
            Some((aggregate, _)) => graph.row_as_type(aggregate),
            None => {
                let names = uniquify(graph, frame.names.iter().map(|name| graph.name(name)));
                let fields =
                    names.iter().zip(&frame.types).map(|(&n, &ty)| Field::new(graph.text(n), ty));
                let fields: Vec<_> = fields.collect();
                graph.type_table_mut().row(fields)
            }
        });
        let variable = graph.variable(Variable(self.owners.len() as u32), row);
        self.owners.push(scope);
        Ok(graph.field(variable, position))
    }

    /// Makes the variables by which `exprs` read the current row one, and gives it.
    pub(super) fn bind(&mut self, exprs: &mut [Expr]) -> Variables {
        let mut uses = Uses::default();
        exprs.iter().for_each(|&expr| self.scalar_uses(expr, &mut uses));
        let scope = self.frame().scope;
        let Some(renaming) = self.renaming(scope, uses) else { return Variables::default() };
        if !renaming.others.is_empty() {
            let mut done = HashMap::default();
            exprs
                .iter_mut()
                .for_each(|expr| *expr = self.rename_scalar(*expr, &renaming, &mut done));
        }
        [renaming.kept].into()
    }

    /// Makes the variables by which `plan` reads the row of `scope` one, and gives it.
    pub(super) fn bind_plan(&mut self, scope: ScopeId, plan: &mut Rel) -> Option<Variable> {
        let mut uses = Uses::default();
        self.plan_uses(*plan, &mut uses);
        let renaming = self.renaming(scope, uses)?;
        if !renaming.others.is_empty() {
            *plan = self.rename_plan(*plan, &renaming, &mut HashMap::default());
        }
        Some(renaming.kept)
    }

    fn renaming(&mut self, scope: ScopeId, uses: Uses) -> Option<Renaming> {
        let mut own = uses.variables.into_iter().filter(|v| self.owners[v.0 as usize] == scope);
        Some(Renaming { kept: own.next()?, others: own.collect() })
    }

    fn scalar_uses(&mut self, expr: Expr, uses: &mut Uses) {
        let mut parts = Vec::new();
        self.graph.visit(expr, |part| {
            let is_correlated = !self.graph.free_fields(part).is_empty();
            parts.extend(is_correlated.then(|| self.graph.scalar(part)));
            is_correlated
        });
        for part in parts {
            match part {
                Scalar::Variable(variable) => _ = uses.variables.insert(variable),
                Scalar::SubQuery(query) => self.plan_uses(query.plan, uses),
                _ => {}
            }
        }
    }

    fn plan_uses(&mut self, rel: Rel, uses: &mut Uses) {
        if self.graph.signature(rel).is_correlated() && uses.seen.insert(rel) {
            deep(|| {
                self.graph.op(rel).scalars().into_iter().for_each(|e| self.scalar_uses(e, uses));
                self.graph.inputs(rel).to_vec().into_iter().for_each(|i| self.plan_uses(i, uses));
            });
        }
    }

    fn rename_scalar(
        &mut self,
        expr: Expr,
        renaming: &Renaming,
        done: &mut HashMap<Expr, Expr>,
    ) -> Expr {
        if !self.graph.free_fields(expr).iter().any(|(used, _)| renaming.others.contains(used)) {
            return expr;
        }
        if let Some(&renamed) = done.get(&expr) {
            return renamed;
        }
        let (ty, mut args) = (self.graph.ty(expr), self.graph.args(expr).to_vec());
        deep(|| args.iter_mut().for_each(|arg| *arg = self.rename_scalar(*arg, renaming, done)));
        let renamed = match self.graph.scalar(expr) {
            Scalar::Variable(_) => self.graph.variable(renaming.kept, ty),
            Scalar::SubQuery(query) => {
                let plan = deep(|| self.rename_plan(query.plan, renaming, done));
                self.graph.typed_sub_query(query.kind, ty, &args, plan)
            }
            _ => self.graph.with_args(expr, args),
        };
        done.insert(expr, renamed);
        renamed
    }

    fn rename_plan(
        &mut self,
        rel: Rel,
        renaming: &Renaming,
        done: &mut HashMap<Expr, Expr>,
    ) -> Rel {
        if !self.graph.signature(rel).is_correlated() {
            return rel;
        }
        let mut inputs = self.graph.inputs(rel).to_vec();
        deep(|| {
            inputs.iter_mut().for_each(|input| *input = self.rename_plan(*input, renaming, done))
        });
        let op = self.graph.op(rel).map_scalars(|expr| self.rename_scalar(expr, renaming, done));
        self.graph.copy(rel, op, &inputs)
    }

    /// Lets rules go on numbering from the highest variable in the plan, as after reading its text.
    pub(super) fn release_unused_variables(&mut self, root: Rel) {
        if self.owners.is_empty() {
            return;
        }
        let (mut pending, mut seen, mut next) = (vec![root], HashSet::default(), 0);
        while let Some(rel) = pending.pop() {
            if !seen.insert(rel) {
                continue;
            }
            let op = self.graph.op(rel);
            next = op.variables().iter().fold(next, |next, variable| next.max(variable.0 + 1));
            pending.extend(self.graph.inputs(rel));
            for scalar in op.scalars() {
                self.graph.visit(scalar, |part| {
                    let has_query = self.graph.contents(part).contains(Contents::SUB_QUERY);
                    if has_query && let Scalar::SubQuery(query) = self.graph.scalar(part) {
                        pending.push(query.plan);
                    }
                    has_query
                });
            }
        }
        self.graph.number_variables_from(next);
    }
}

struct Renaming {
    kept: Variable,
    others: HashSet<Variable>,
}
