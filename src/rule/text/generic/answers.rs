//! The answers of the helpers that are tests, and what each teaches a model.

use super::model::{Block, Function, Model, Modelled, Node, PlanId, Scalar, Value, columns};
use crate::plan::{JoinType, Kind, SetKind};

impl Model {
    pub fn test(&mut self, name: &str, args: &[Value]) -> Modelled<Option<bool>> {
        let (scalars, blocks) =
            (args[0].clone().into_scalars(), args.get(1).and_then(|it| self.blocks(it)));
        let is_scalars = matches!(args[0], Value::Scalar(_) | Value::Scalars(_));
        let is_counted = |it| self.block_of(it) == Block::ONE_COLUMN && !self.is_terms(it);
        Ok(Some(match (name, args) {
            ("is-none", [Value::Plans(plans)]) => plans.is_empty(),
            ("has-keys" | "is-none", [Value::Keys(keys)]) => keys.is_empty() == (name == "is-none"),
            ("is-absent" | "is-none", _) if is_scalars && scalars.iter().all(is_counted) => {
                scalars.is_empty()
            }
            ("pads-left", [Value::JoinType(ty)]) => ty.pads_left(),
            ("pads-right", [Value::JoinType(ty)]) => ty.pads_right(),
            ("has-over", _) => self.may_have(&scalars, |it| it.has_over = false),
            ("has-sub-query" | "is-correlated", _) => self.may_have(&scalars, |it| it.owner = None),
            ("is-deterministic", _) => !self.may_have(&scalars, |it| it.is_volatile = false),
            ("is-volatile", _) => self.may_have(&scalars, |it| it.is_volatile = false),
            ("reads-only" | "reads-any", _) if is_scalars && let Some(blocks) = blocks => {
                let (inside, is_restricted) = (name == "reads-only", self.flip());
                is_restricted.then(|| self.restrict(&scalars, &blocks, inside)).transpose()?;
                is_restricted == inside
            }
            ("rejects-nulls", [condition, _]) => {
                let rejects = self.flip();
                blocks.filter(|_| rejects).inspect(|blocks| self.reject_nulls(condition, blocks));
                rejects
            }
            ("is-unique", &[Value::Plan(plan), Value::JoinKeys(join, side)]) => {
                let is_unique = self.pick(&[Some(true), Some(false), None]);
                if is_unique == Some(true) {
                    self.make_unique(plan, join, side);
                }
                return Ok(is_unique);
            }
            ("lends-row", [plans]) => {
                let lends = self.flip();
                let plans = plans.clone().into_plans().into_iter();
                plans.filter(|_| !lends).for_each(|plan| self.forget_variables(plan));
                lends
            }
            ("is-identity", _) if !std::mem::replace(&mut self.tries_identity, true) => false,
            // The other runs try the expressions as the columns of their own input.
            ("is-identity", &[_, Value::Plan(plan)])
                if self.maybe_identities.contains(&(scalars.clone(), self.layout(plan))) =>
            {
                scalars == columns(&self.layout(plan)) && self.flip()
            }
            ("same-class", &[Value::Plan(a), Value::Plan(b)]) => self.same_class(a, b),
            (_, &[Value::Plan(plan)]) => return Ok(self.test_plan(name, plan)),
            ("is-unique", _) => return Ok(self.pick(&[Some(true), Some(false), None])),
            _ => self.flip(),
        }))
    }

    /// Either answer. After "no", none of the functions has the property.
    fn may_have(&mut self, scalars: &[Scalar], rule_out: fn(&mut Function)) -> bool {
        let may_have = self.flip();
        if !may_have {
            self.rule_out(scalars, rule_out);
        }
        may_have
    }

    pub fn rule_out(&mut self, scalars: &[Scalar], rule_out: fn(&mut Function)) {
        // What an unknown function ignores need not occur in the real expression.
        let read = scalars.iter().flat_map(|it| self.surely_within(it)).collect::<Vec<_>>();
        read.into_iter().for_each(|id| self.change(id, &rule_out));
    }

    /// Takes a plan to give the same rows whenever it is read. Since that holds of any plan without
    /// rows, it says something of the inputs only where these then have none either.
    fn make_steady(&mut self, id: PlanId) {
        let plan = self.plan(id).clone();
        match plan.node {
            Node::Unknown { number, .. } => _ = self.steady.insert(number),
            Node::SetOp(SetKind::Union, _)
            | Node::Others(SetKind::Union)
            | Node::Join(JoinType::Full, _) => {
                self.rule_out(&plan.node.scalars(), |it| it.is_volatile = false);
                plan.inputs.into_iter().for_each(|input| self.make_steady(input));
            }
            _ => {}
        }
    }

    /// The unknown functions that are certainly part of the real expression.
    fn surely_within(&self, scalar: &Scalar) -> Vec<usize> {
        match scalar {
            Scalar::Unknown(id, _) => vec![*id],
            Scalar::Call(_, args) => args.iter().flat_map(|arg| self.surely_within(arg)).collect(),
            Scalar::Conjuncts(inner) => self.surely_within(inner),
            _ => Vec::new(),
        }
    }

    pub fn test_plan(&mut self, name: &str, id: PlanId) -> Option<bool> {
        let plan = self.plan(id).clone();
        let is_open = matches!(plan.node, Node::Unknown { is_lateral: false, .. });
        Some(match (name, plan.node) {
            ("is-minus", Node::SetOp(kind, _)) => kind == SetKind::Minus,
            ("is-all", Node::SetOp(_, all)) => all,
            ("keeps-all-rows", Node::SetOp(kind, all)) => all && kind == SetKind::Union,
            ("may-vary", _) => {
                let may_vary = self.flip();
                if !may_vary {
                    self.make_steady(id);
                }
                may_vary
            }
            ("is-empty-values", Node::Empty { is_values: true }) => true,
            (
                "is-empty-values",
                Node::SetOp(..) | Node::Filter(_) | Node::Project(_) | Node::Join(..),
            ) => false,
            ("is-empty-values" | "has-no-rows", _) if is_open => {
                let is_empty = self.flip();
                if is_empty {
                    self.plans[id.0].node = Node::Empty { is_values: name == "is-empty-values" };
                }
                is_empty
            }
            ("has-grand-total", Node::Opaque { number, .. })
                if plan.kind == Some(Kind::Aggregate) =>
            {
                let has_total = self.flip();
                self.plans[id.0].node = Node::Opaque { number, keeps_empty: !has_total };
                has_total
            }
            _ => return self.pick(&[Some(true), Some(false), None]),
        })
    }

    /// An unknown plan that has the class of a set operation is one.
    fn same_class(&mut self, a: PlanId, b: PlanId) -> bool {
        let is_same = self.flip();
        for (known, other) in [(a, b), (b, a)].into_iter().filter(|_| is_same) {
            if let (Node::SetOp(kind, _), Node::Unknown { is_lateral: false, .. }) =
                (self.plan(known).node.clone(), &self.plan(other).node)
                && self.plan(other).kind.is_none()
            {
                let inputs = self.more_inputs(kind, &self.layout(other), true);
                let node = Node::SetOp(kind, self.flip());
                (self.plans[other.0].node, self.plans[other.0].inputs) = (node, inputs);
            }
        }
        is_same
    }
}
