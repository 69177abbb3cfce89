//! What each built-in helper promises, in words and on a model.
//!
//! A test without a contract may give either answer or none, and teaches nothing. Any other helper
//! without one leaves the rule unproved.

use super::model::{
    Block, Function, Layout, Model, Modelled, Node, PlanId, Role, Scalar, Value, columns,
};
use crate::plan::{Kind, SetKind};
use crate::rule::text::datum::Sort;
use crate::rule::text::helpers::Helper;

/// What a helper gives, or `None` if it declines.
type Answer = Modelled<Option<Value>>;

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
    ("reads-only", "holds only if each column is among those of the plan"),
    ("is-identity", "holds only of the plan's columns in order"),
    ("is-absent", "says whether there is none"),
    ("has-over", "holds if a window function occurs"),
    ("has-sub-query", "holds if a sub-query occurs"),
    ("is-correlated", "holds if a correlation variable is read"),
    ("is-deterministic", "holds only if equal rows give equal values"),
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

impl Model<'_> {
    pub fn helper(&mut self, helper: &Helper, args: &[Value]) -> Answer {
        let name = helper.built_in.as_deref();
        let contract = CONTRACTS.iter().find(|contract| Some(contract.0) == name);
        self.contracts.extend(contract);
        let name = name.unwrap_or_default();
        // A helper gives one answer to one question.
        let question = format!("{name} {args:?}");
        if helper.result == Sort::Truth {
            let answer = match self.answers.get(&question) {
                Some(&known) if contract.is_some() => known,
                _ if contract.is_some() => self.test(name, args)?,
                _ => self.pick(&[Some(true), Some(false), None]),
            };
            self.answers.insert(question, answer);
            return Ok(answer.map(Value::Truth));
        }
        match (contract, helper.result) {
            (None, Sort::Names | Sort::Columns) if !name.is_empty() => Ok(Some(Value::Other)),
            (None, _) if name.is_empty() => {
                Err("a helper of your own, which has no contract".into())
            }
            (None, _) => Err(format!("the helper `{name}`, which has no contract")),
            _ if name.starts_with("b.") => self.build(name, args),
            (_, Sort::Scalar | Sort::Scalars | Sort::Keys) => self.scalars(name, args),
            _ => self.plans(name, args),
        }
    }

    fn test(&mut self, name: &str, args: &[Value]) -> Modelled<Option<bool>> {
        let scalars = args[0].clone().into_scalars();
        Ok(Some(match (name, args) {
            ("is-none", [Value::Plans(plans)]) => plans.is_empty(),
            ("has-keys", _) => !scalars.is_empty(),
            ("is-absent", _)
                if scalars
                    .iter()
                    .all(|it| self.block_of(it) == Block::ONE_COLUMN && !self.is_terms(it)) =>
            {
                scalars.is_empty()
            }
            ("pads-left", [Value::JoinType(ty)]) => ty.pads_left(),
            ("pads-right", [Value::JoinType(ty)]) => ty.pads_right(),
            ("has-over", _) => self.may_have(&scalars, |it| it.has_over = false),
            ("has-sub-query" | "is-correlated", _) => self.may_have(&scalars, |it| it.owner = None),
            ("is-deterministic", _) => !self.may_have(&scalars, |it| it.is_volatile = false),
            ("reads-only", &[_, Value::Plan(left)]) => {
                self.flip() && self.restrict(&scalars, left, true)?
            }
            // The other runs try the expressions as the columns of their own input.
            ("is-identity", &[_, Value::Plan(plan)])
                if self.maybe_identities.contains(&(scalars.clone(), self.layout(plan))) =>
            {
                scalars == columns(&self.layout(plan)) && self.flip()
            }
            ("same-class", &[Value::Plan(a), Value::Plan(b)]) => self.same_class(a, b),
            (_, &[Value::Plan(plan)]) => return Ok(self.test_plan(name, plan)),
            _ => self.flip(),
        }))
    }

    /// Either answer. After "no", none of the functions has the property.
    fn may_have(&mut self, scalars: &[Scalar], rule_out: fn(&mut Function)) -> bool {
        let may_have = self.flip();
        if !may_have {
            // What an unknown function ignores need not occur in the real expression.
            let read = scalars.iter().flat_map(|it| self.surely_within(it)).collect::<Vec<_>>();
            read.into_iter().for_each(|id| rule_out(&mut self.functions[id]));
        }
        may_have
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

    fn test_plan(&mut self, name: &str, id: PlanId) -> Option<bool> {
        let plan = self.plan(id).clone();
        let is_open = matches!(plan.node, Node::Unknown { is_lateral: false, .. });
        Some(match (name, plan.node) {
            ("is-minus", Node::SetOp(kind, _)) => kind == SetKind::Minus,
            ("is-all", Node::SetOp(_, all)) => all,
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
            {
                let inputs = self.more_inputs(kind, &self.layout(other), true);
                let node = Node::SetOp(kind, self.flip());
                (self.plans[other.0].node, self.plans[other.0].inputs) = (node, inputs);
            }
        }
        is_same
    }

    /// Takes `scalars` to read only the columns of `left`, or none of them, if they can.
    fn restrict(&mut self, scalars: &[Scalar], left: PlanId, inside: bool) -> Modelled<bool> {
        let left_row = self.layout(left);
        let is_allowed = |layout: &Layout| match () {
            _ if left_row.starts_with(layout) => Ok(inside),
            _ if layout.starts_with(&left_row) => Ok(!inside),
            _ => Err("a test of columns against a plan that they are not over".to_owned()),
        };
        for scalar in scalars {
            match scalar {
                // A block may have no columns at all.
                Scalar::Columns(layout) if !is_allowed(layout)? => {
                    return Err("a test of bare columns".into());
                }
                Scalar::Conjuncts(_) | Scalar::Simplified(_) => {
                    return Err("a test of the columns of a helper's result".into());
                }
                Scalar::Call(_, args) => _ = self.restrict(args, left, inside)?,
                Scalar::Unknown(id, args) => {
                    self.functions[*id].is_moved = true;
                    for (at, arg) in args.iter().enumerate() {
                        match arg {
                            Scalar::Columns(layout) if is_allowed(layout)? => {}
                            Scalar::Columns(_) => _ = self.functions[*id].ignored.insert(at),
                            _ => return Err("a test of the columns of a nested expression".into()),
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(true)
    }

    fn scalars(&mut self, name: &str, args: &[Value]) -> Answer {
        let scalars = args[0].clone().into_scalars();
        let moved = |this: &mut Self, to: &dyn Fn(&Layout) -> Modelled<Scalar>| {
            this.for_functions(&scalars, |it| it.is_moved = true);
            scalars.iter().map(|it| it.map_columns(&to)).collect::<Modelled<Vec<_>>>()
        };
        let mut result = match (name, args) {
            ("columns", &[Value::Plan(plan)]) => {
                return Ok(Some(Value::Scalars(columns(&self.layout(plan)))));
            }
            ("nulls", &[Value::Plan(plan)]) => {
                return Ok(Some(Value::Scalars(
                    self.layout(plan).into_iter().map(Scalar::Nulls).collect(),
                )));
            }
            ("conjuncts", _) => {
                return Ok(Some(Value::Scalars(vec![Scalar::Conjuncts(
                    scalars[0].clone().into(),
                )])));
            }
            ("simplify", _) => vec![Scalar::Simplified(scalars[0].clone().into())],
            ("retype", &[_, Value::Plan(plan)]) => {
                self.check_columns(&scalars, &self.layout(plan)).map(|()| scalars)?
            }
            ("shift-past", &[_, Value::Plan(left)]) => {
                let left = self.layout(left);
                moved(self, &|layout| Ok(Scalar::Columns([&left[..], layout].concat())))?
            }
            ("shift-back", &[_, Value::Plan(left)]) => {
                if !self.flip() || !self.restrict(&scalars, left, false)? {
                    return Ok(None);
                }
                let left = self.layout(left);
                moved(self, &|layout| {
                    Ok(match layout.strip_prefix(&left[..]) {
                        Some(rest @ [_, ..]) => Scalar::Columns(rest.to_vec()),
                        _ => Scalar::Nulls(layout[layout.len() - 1]),
                    })
                })?
            }
            ("map-keys", _) if self.flip() => return Ok(None),
            ("map-keys", [_, Value::Scalars(exprs)]) => {
                return self.keys_beneath(&scalars, exprs).map(|keys| Some(Value::Keys(keys)));
            }
            ("substitute", [_, Value::Scalars(exprs)]) => {
                if self.may(exprs, |it| it.is_volatile) || exprs.iter().any(|it| self.is_terms(it))
                {
                    return Err("a substitution of expressions that may be volatile".into());
                }
                self.check_columns(&scalars, &exprs.iter().map(|it| self.block_of(it)).collect())?;
                // Only a column that is ignored can be past the end.
                let past_the_end = Scalar::Nulls(Block::ONE_COLUMN);
                moved(self, &|layout| {
                    Ok(exprs.get(layout.len() - 1).unwrap_or(&past_the_end).clone())
                })?
            }
            _ => return Err(format!("this call of `{name}`")),
        };
        Ok(result.pop().map(Value::Scalar))
    }

    /// The rank that `keys` give the output, as a function of the input; then any further order.
    fn keys_beneath(&mut self, keys: &[Scalar], exprs: &[Scalar]) -> Modelled<Vec<Scalar>> {
        let projection = Node::Project(exprs.to_vec());
        let project = self.plans[..self.matched].iter().find(|plan| plan.node == projection);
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
            "rename-project" if matches!(self.plan(plans[0]).node, Node::Project(_)) => {
                return Ok(self.flip().then_some(Value::Plan(plans[0])));
            }
            "inputs" => Value::Plans(self.inputs_of(plans[0])?),
            "first" => {
                return plans.first().map(|&it| self.single(it).map(Value::Plan)).transpose();
            }
            "only" => return Ok(self.only(&plans).map(Value::Plan)),
            "variables" => Value::Variables(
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
        let scalars = |at: usize| args[at].clone().into_scalars();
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
            ("b.convert", &[Value::Plan(like), _])
                if self.layout(like) == self.layout(plans[0]) =>
            {
                plans[0]
            }
            ("b.filter", _) => self.operator_over(Node::Filter(scalars(0)), &plans, Vec::new())?,
            ("b.filter-binding", _) => {
                self.operator_over(Node::Filter(scalars(1)), &plans, args[0].clone().into_plans())?
            }
            ("b.project", _) => {
                self.operator_over(Node::Project(scalars(0)), &plans, Vec::new())?
            }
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
