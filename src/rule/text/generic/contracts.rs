//! What each built-in helper promises, in words and on a model.
//!
//! A test without a contract may give either answer or none, and teaches nothing. Any other helper
//! without one leaves the rule unproved.

use super::model::{Model, Modelled, Node, PlanId, Role, Scalar, Value, columns};
use super::result::known_scalars;
use crate::plan::{Func, SetKind};
use crate::rule::text::datum::Sort;
use crate::rule::text::helpers::Helper;

/// What a helper gives, or `None` if it declines.
pub(super) type Answer = Modelled<Option<Value>>;

const SAME_ROWS: &str = "gives the rows that the plain operator would";

#[rustfmt::skip]
const CONTRACTS: &[(&str, &str)] = &[
    ("inputs", "gives an operator's inputs"),
    ("flatten-first", "puts the first input's own inputs in its place"),
    ("flatten-second", "puts the second input's own inputs in its place"),
    ("opaque", "gives the same plan"),
    ("first", "gives the first of the plans"),
    ("only", "gives the one plan of a list of one"),
    ("is-none", "says whether a list is empty"),
    ("variables", "gives all that the operators bind"),
    ("same-class", "holds only of operators of one kind"),
    ("is-minus", "says whether it is an EXCEPT"),
    ("is-all", "says whether a set operation keeps duplicates"),
    ("is-empty-values", "says whether it is a Values without rows"),
    ("without-empty-values", "drops just the Values without rows"),
    ("has-no-rows", "holds only of a plan that has no rows"),
    ("has-grand-total", "holds of an aggregate that gives a row for no rows"),
    ("has-keys", "says whether there are any"),
    ("pads-left", "says so of the join type"),
    ("pads-right", "says so of the join type"),
    ("map-keys", "gives keys that order the input at least as finely as these order the output"),
    ("rename-project", "changes names alone"),
    ("columns", "gives each column in order"),
    ("nulls", "gives a NULL for each column"),
    ("conjuncts", "gives terms whose AND is the condition"),
    ("simplify", "gives an expression with the same value"),
    ("retype", "gives an expression with the same value"),
    ("substitute", "replaces each column by its expression"),
    ("shift-past", "moves each column past those of the plan"),
    ("shift-back", "moves each column back, if none is among those of the plan"),
    ("reads-only", "holds only if no other column is read"),
    ("is-identity", "holds only of the plan's columns in order"),
    ("is-absent", "says whether there is none"),
    ("has-over", "holds if a window function occurs"),
    ("has-sub-query", "holds if a sub-query occurs"),
    ("is-correlated", "holds if a correlation variable is read"),
    ("is-deterministic", "holds only if equal rows give equal values"),
    ("names", "gives a name for each column"),
    ("keeps-all-rows", "says whether it is a UNION ALL"),
    ("mirrored", "swaps left and right"),
    ("live-variables", "gives all that the operator binds, if any is read"),
    ("lends-row", "holds if a variable that one of the operators binds is read"),
    ("may-vary", "holds if two readings of a plan, or of a part of one with rows, may differ"),
    ("is-volatile", "holds if equal rows may give different values"),
    ("all-columns", "numbers the columns of a plan"),
    ("left-columns", "numbers those of a join's left input"),
    ("right-columns", "numbers those of a join's right input, which follow"),
    ("left-keys", "gives left columns that the condition equates with right ones"),
    ("right-keys", "gives right columns that the condition equates with left ones"),
    ("is-unique", "holds only if no two rows agree on the columns"),
    ("inverse", "gives the place of each column in a permutation"),
    ("renumber", "moves each column to its place in the list, if each has one"),
    ("reads-any", "holds if one of the columns is read"),
    ("rejects-nulls", "holds only if the condition is not TRUE when all the columns are NULL"),
    ("conjunction", "gives the AND of the terms"),
    ("simplify-steps", "gives an expression with the same value"),
    ("with-types-of", "gives an expression with the same value"),
    ("b.select", "gives those columns of each row"),
    ("b.filter-with", SAME_ROWS),
    ("b.cast", "gives the same values"),
    ("b.empty", "gives no rows"),
    ("b.distinct", "gives each row once"),
    ("b.filter", SAME_ROWS),
    ("b.filter-binding", SAME_ROWS),
    ("b.project", SAME_ROWS),
    ("b.join", SAME_ROWS),
    ("b.convert", "gives the same values"),
    ("b.union", "gives a lone input as it is, and else the rows of the plain operator"),
    ("b.intersect", "gives a lone input as it is, and else the rows of the plain operator"),
    ("b.minus", "gives a lone input as it is, and else the rows of the plain operator"),
];

impl Model {
    pub fn helper(&mut self, helper: &Helper, args: &[Value]) -> Answer {
        let contract = CONTRACTS.iter().find(|contract| Some(contract.0) == helper.built_in);
        self.contracts.extend(contract);
        let name = helper.built_in.unwrap_or_default();
        if helper.result == Sort::Truth {
            // A helper gives one answer to one question.
            let question = format!("{name} {args:?}");
            let answer = match self.answers.get(&question) {
                _ if contract.is_none() => self.pick(&[Some(true), Some(false), None]),
                Some(&known) if args.iter().all(is_definite) => known,
                _ => self.test(name, args)?,
            };
            self.answers.insert(question, answer);
            return Ok(answer.map(Value::Truth));
        }
        match (contract, helper.result, args) {
            (None, ..) if name.is_empty() => {
                Err("a helper of your own, which has no contract".into())
            }
            (Some(_), Sort::Integers | Sort::Columns, _)
                if let Some(known) = self.numbers(name, args) =>
            {
                Ok(Some(known))
            }
            (Some(_), Sort::Names, _) => Ok(Some(Value::Other)),
            (_, Sort::Names | Sort::Name | Sort::Integer | Sort::Integers | Sort::Columns, _) => {
                Ok(self.flip().then_some(Value::Other))
            }
            (None, ..) => Err(format!("the helper `{name}`, which has no contract")),
            (_, _, [Value::JoinType(ty)]) => Ok(Some(Value::JoinType(ty.swapped()))),
            _ if name.starts_with("b.") => self.build(name, args),
            (_, Sort::Scalar | Sort::Scalars | Sort::Keys, _) => self.scalars(name, args),
            (_, _, [Value::Plan(_) | Value::Plans(_), ..]) => self.plans(name, args),
            _ => Err(format!("this call of `{name}`")),
        }
    }

    fn columns_of(&self, plan: PlanId, blocks: &Value) -> Modelled<Vec<Scalar>> {
        let Value::Columns(blocks) = blocks else {
            return Err("columns whose numbers are not known".into());
        };
        let columns: Vec<_> = blocks.iter().cloned().map(Scalar::Columns).collect();
        self.check_columns(&columns, &self.layout(plan)).map(|()| columns)
    }

    fn scalars(&mut self, name: &str, args: &[Value]) -> Answer {
        let scalars = || known_scalars(args[0].clone());
        let mut each = match (name, args) {
            ("columns", &[Value::Plan(plan)]) => columns(&self.layout(plan)),
            ("columns", [Value::Plan(plan), blocks]) => self.columns_of(*plan, blocks)?,
            ("nulls", &[Value::Plan(plan)]) => {
                self.layout(plan).into_iter().map(Scalar::Nulls).collect()
            }
            ("conjuncts", _) => {
                self.check_arguments(Func::And, &scalars()?)?;
                scalars()?.into_iter().map(|it| Scalar::Conjuncts(it.into())).collect()
            }
            ("conjunction", _) => {
                self.check_arguments(Func::And, &scalars()?)?;
                let all = Scalar::Call(Func::And, scalars()?);
                return Ok(Some(Value::Scalar(Scalar::Simplified(all.into()))));
            }
            ("simplify" | "simplify-steps", _) => {
                scalars()?.into_iter().map(|it| Scalar::Simplified(it.into())).collect()
            }
            ("retype" | "with-types-of", [_, plans]) => {
                let row = self.row_over(&plans.clone().into_plans());
                self.check_columns(&scalars()?, &row).and_then(|()| scalars())?
            }
            ("map-keys", _) if self.flip() => return Ok(None),
            ("map-keys", [_, Value::Scalars(exprs)]) => {
                return self.keys_beneath(&scalars()?, exprs).map(|keys| Some(Value::Keys(keys)));
            }
            (_, [_, _]) => return self.moved(name, args),
            _ => return Err(format!("this call of `{name}`")),
        };
        Ok(if let Value::Scalar(_) = args[0] {
            each.pop().map(Value::Scalar)
        } else {
            Some(Value::Scalars(each))
        })
    }

    /// The rank that `keys` give the output, as a function of the input; then any further order.
    fn keys_beneath(&mut self, keys: &[Scalar], exprs: &[Scalar]) -> Modelled<Vec<Scalar>> {
        let projection = Node::Project(exprs.to_vec());
        let project = self.matched().find(|plan| plan.node == projection);
        let (rank, row) = match (keys, project) {
            ([], _) => return Ok(Vec::new()),
            ([Scalar::Unknown(rank, args)], Some(project)) if *args == columns(&project.layout) => {
                (*rank, self.row_over(&project.inputs))
            }
            _ => return Err("`map-keys` on other than the keys over a matched projection".into()),
        };
        let [same, finer] = [0; 2].map(|_| self.function(Role::Rank, &row, None));
        self.functions[rank].beneath = Some((exprs.to_vec(), same.clone()));
        Ok(vec![same, finer])
    }

    fn inputs_of(&self, plan: PlanId) -> Modelled<Vec<PlanId>> {
        match self.plan(plan).node {
            Node::Unknown { .. } | Node::Empty { .. } | Node::Built | Node::Others(_) => {
                Err("the inputs of an operator whose kind is not known".into())
            }
            _ => Ok(self.plan(plan).inputs.clone()),
        }
    }

    /// The first of some plans, where that is known to be one plan.
    fn single(&self, plan: PlanId) -> Modelled<PlanId> {
        match self.plan(plan).node {
            Node::Others(_) => Err("the first of a list of unknown length".into()),
            _ => Ok(plan),
        }
    }

    /// The one plan of a list that has one.
    fn only(&mut self, plans: &[PlanId]) -> Option<PlanId> {
        let &[only] = plans else { return None };
        match self.plan(only).node {
            Node::Others(_) => {
                let question = format!("is one {only:?}");
                let is_one =
                    self.answers.get(&question).copied().flatten().unwrap_or_else(|| self.flip());
                self.answers.insert(question, Some(is_one));
                is_one.then(|| self.built(self.plan(only).inputs[0]))
            }
            _ => Some(only),
        }
    }

    fn plans(&mut self, name: &str, args: &[Value]) -> Answer {
        let plans = args[0].clone().into_plans();
        Ok(Some(match name {
            "opaque" => Value::Plan(plans[0]),
            "rename-project" => {
                return Ok(self.flip().then_some(Value::Plan(plans[0])));
            }
            "inputs" => Value::Plans(self.inputs_of(plans[0])?),
            "first" => {
                return plans.first().map(|&it| self.single(it).map(Value::Plan)).transpose();
            }
            "only" => return Ok(self.only(&plans).map(Value::Plan)),
            "variables" | "live-variables" => Value::Variables(
                plans.iter().flat_map(|&it| self.plan(it).variables.clone()).collect(),
            ),
            "flatten-first" | "flatten-second" => {
                let (mut inputs, at) =
                    (self.inputs_of(plans[0])?, usize::from(name == "flatten-second"));
                let Some(&nested) = inputs.get(at) else { return Ok(None) };
                inputs.iter().take(at).try_for_each(|&it| self.single(it).map(drop))?;
                inputs.splice(at..=at, self.inputs_of(nested)?);
                Value::Plans(inputs)
            }
            "without-empty-values" => {
                let mut kept = Vec::new();
                for plan in plans {
                    kept.extend((!self.is_dropped(plan)?).then_some(plan));
                }
                Value::Plans(kept)
            }
            _ => return Err(format!("this call of `{name}`")),
        }))
    }

    /// Whether a plan, or each of several, is a Values without rows. Dropping only some of several
    /// leaves their union as it is.
    fn is_dropped(&mut self, plan: PlanId) -> Modelled<bool> {
        let plan = match self.plan(plan).node {
            Node::Others(SetKind::Union) => self.plan(plan).inputs[0],
            Node::Others(_) => return Err("dropping inputs of an intersection".into()),
            _ => plan,
        };
        let question = format!("is-empty-values {:?}", [Value::Plan(plan)]);
        let known = self.answers.get(&question).copied();
        let answer = known.unwrap_or_else(|| self.test_plan("is-empty-values", plan));
        self.answers.insert(question, answer);
        Ok(answer == Some(true))
    }

    fn built(&mut self, plan: PlanId) -> PlanId {
        self.add(Node::Built, &[plan], self.layout(plan))
    }

    fn build(&mut self, name: &str, args: &[Value]) -> Answer {
        let plans = args[args.len() - 1].clone().into_plans();
        let scalars = |at: usize| known_scalars(args[at].clone());
        let set_kind = match name {
            "b.intersect" => SetKind::Intersect,
            "b.minus" => SetKind::Minus,
            _ => SetKind::Union,
        };
        let plan = match (name, args) {
            ("b.empty", _) => {
                self.add(Node::Empty { is_values: false }, &[], self.layout(plans[0]))
            }
            ("b.distinct", _) => {
                self.operator_over(Node::SetOp(SetKind::Union, false), &plans, Vec::new())?
            }
            ("b.convert" | "b.cast", &[Value::Plan(like), _])
                if self.layout(like) == self.layout(plans[0]) =>
            {
                plans[0]
            }
            ("b.filter", _) => self.operator_over(Node::Filter(scalars(0)?), &plans, Vec::new())?,
            ("b.filter-binding" | "b.filter-with", _) => {
                self.operator_over(Node::Filter(scalars(1)?), &plans, args[0].clone().into_plans())?
            }
            ("b.project", _) => {
                self.operator_over(Node::Project(scalars(0)?), &plans, Vec::new())?
            }
            ("b.select", [blocks, _]) => self.operator_over(
                Node::Project(self.columns_of(plans[0], blocks)?),
                &plans,
                Vec::new(),
            )?,
            ("b.join", [Value::JoinType(ty), Value::Scalar(condition), Value::Plan(left), _]) => {
                self.operator_over(
                    Node::Join(*ty, condition.clone()),
                    &[*left, plans[0]],
                    Vec::new(),
                )?
            }
            (_, [Value::Truth(_), _]) if plans.is_empty() => return Ok(None),
            (_, &[Value::Truth(all), _]) => match self.only(&plans) {
                Some(only) => only,
                None => self.operator_over(Node::SetOp(set_kind, all), &plans, Vec::new())?,
            },
            _ => return Err(format!("`{name}` on rows that may differ in width")),
        };
        Ok(Some(Value::Plan(self.built(plan))))
    }
}

/// Whether a value stands for one thing throughout a run.
fn is_definite(value: &Value) -> bool {
    let is_plain = |it: &Scalar| {
        it.parts().len() == 1 && it.plain() == it || matches!(it, Scalar::Unknown(..))
    };
    *value != Value::Other && value.clone().into_scalars().iter().all(is_plain)
}
