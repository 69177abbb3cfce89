//! The guards and the right side of a rule, on a model.

use super::model::{
    Block, Layout, Model, Modelled, Node, PlanId, Role, Scalar, Value, combination, is_closest,
};
use crate::plan::{Func, Kind, Op, SetKind};
use crate::rule::text::datum::Sort;
use crate::rule::text::scope::Constant;
use crate::rule::text::shape::Attribute;
use crate::rule::text::template::{Construction, Template};

/// Gives up the enclosing template if this one has no value.
macro_rules! given {
    ($value:expr) => {
        match $value? {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

impl Template {
    /// Whether a test calls the built-in helper `name`.
    pub(super) fn calls(&self, name: &str) -> bool {
        match self {
            Self::Helper(helper, _) => helper.built_in.as_deref() == Some(name),
            Self::Not(term) => term.calls(name),
            Self::Connective { terms, .. } => terms.iter().any(|term| term.calls(name)),
            _ => false,
        }
    }
}

impl Model<'_> {
    /// The value, or `None` if a helper declines.
    pub fn value(&mut self, template: &Template) -> Modelled<Option<Value>> {
        Ok(Some(match template {
            Template::Slot(slot) => self.slots[*slot].clone(),
            Template::Constant(Constant::Plain(datum)) => Self::constant(datum),
            Template::Constant(Constant::Literal(value)) => {
                Value::Scalar(Scalar::Literal(value.clone()))
            }
            Template::Helper(helper, arguments) => {
                let arguments = given!(self.values(arguments));
                given!(self.helper(helper, &arguments))
            }
            Template::Call(func, arguments) => {
                let arguments = given!(self.value(arguments)).into_scalars();
                self.check_arguments(*func, &arguments)?;
                if func.is_volatile()
                    || !matches!(func, Func::And | Func::Or) && !func.takes(arguments.len())
                {
                    return Err(format!("this call of {}", func.stock_name().unwrap_or_default()));
                }
                Value::Scalar(Scalar::Call(*func, arguments))
            }
            Template::SubQuery(..) => return Err("a sub-query that the rule makes".into()),
            Template::Not(term) => Value::Truth(given!(self.value(term)) != Value::Truth(true)),
            Template::Connective { decisive, terms } => {
                for term in terms {
                    if given!(self.value(term)) == Value::Truth(*decisive) {
                        return Ok(Some(Value::Truth(*decisive)));
                    }
                }
                Value::Truth(!decisive)
            }
            Template::Same(sides) => Value::Truth(match &given!(self.values(&sides[..]))[..] {
                [a @ (Value::Truth(_) | Value::JoinType(_)), b] => a == b,
                _ => self.flip(),
            }),
            Template::List(sort, parts) => concatenate(*sort, given!(self.values(parts))),
            Template::For { sort, items, body } => {
                let mut results = Vec::new();
                let Value::Plans(plans) = given!(self.value(items)) else {
                    return Err("`for` over scalars".into());
                };
                for plan in plans {
                    results.push(given!(self.mapped(plan, body)));
                }
                concatenate(*sort, results)
            }
            Template::Operator(construction) => Value::Plan(given!(self.construct(construction))),
        }))
    }

    fn values(&mut self, templates: &[Template]) -> Modelled<Option<Vec<Value>>> {
        templates.iter().map(|template| self.value(template)).collect()
    }

    fn with_item(&mut self, plan: PlanId, body: &Template) -> Modelled<Option<Value>> {
        self.slots.push(Value::Plan(plan));
        let result = self.value(body);
        self.slots.pop();
        result
    }

    /// What `for` makes of one plan or, by induction on their number, of several.
    fn mapped(&mut self, plan: PlanId, body: &Template) -> Modelled<Option<Value>> {
        let Node::Others(kind) = self.plan(plan).node else { return self.with_item(plan, body) };
        let (layout, chosen) = (self.layout(plan), self.chosen);
        let [a, b] = [0; 2].map(|_| self.unknown_plan(layout.clone()));
        let both = self.add(Node::SetOp(kind, true), &[a, b], layout.clone());
        let mut images = Vec::new();
        for item in [self.plan(plan).inputs[0], both, a, b] {
            let item = self.add(Node::Built, &[item], layout.clone());
            match self.with_item(item, body)? {
                Some(Value::Plan(image)) if self.chosen == chosen => images.push(image),
                _ => return Err("a `for` that may treat its plans differently".into()),
            }
        }
        let layout = self.layout(images[0]);
        let parts = self.add(Node::SetOp(kind, true), &images[2..], layout.clone());
        self.inductions.push([images[1], parts]);
        Ok(Some(Value::Plan(self.add(Node::Others(kind), &images[..1], layout))))
    }

    fn construct(&mut self, construction: &Construction) -> Modelled<Option<PlanId>> {
        let Construction { original, shape, attributes, inputs, .. } = construction;
        let original = match original {
            Some(original) => given!(self.value(original)).into_plans().pop(),
            None => None,
        };
        let (mut node, mut variables) = match original {
            Some(original) => {
                (self.plan(original).node.clone(), self.plan(original).variables.clone())
            }
            None => (blank(shape.as_ref().and_then(|shape| shape.blank.as_ref()))?, Vec::new()),
        };
        for (attribute, value) in attributes {
            match (attribute, given!(self.value(value))) {
                (Attribute::Names, _) => {}
                (Attribute::Variables, value) => variables = value.into_plans(),
                (attribute, value) => set(&mut node, *attribute, value)?,
            }
        }
        let inputs = match (inputs, original) {
            (Some(inputs), _) => given!(self.value(inputs)).into_plans(),
            (None, Some(original)) if attributes.is_empty() => return Ok(Some(original)),
            (None, original) => original.map_or(Vec::new(), |it| self.plan(it).inputs.clone()),
        };
        let Some(old) = original.map(|it| self.plan(it).clone()) else {
            return self.operator_over(node, &inputs, variables).map(Some);
        };
        let layouts =
            |inputs: &[PlanId]| inputs.iter().map(|&it| self.layout(it)).collect::<Vec<_>>();
        match node {
            Node::Opaque { .. } if layouts(&inputs) == layouts(&old.inputs) => {
                Ok(Some(self.add(node, &inputs, old.layout)))
            }
            Node::Correlate(..) if layouts(&inputs) != layouts(&old.inputs) => {
                Err("a correlate over other columns".into())
            }
            _ if is_closest(&old.node)
                && (&node, &inputs, &variables) != (&old.node, &old.inputs, &old.variables) =>
            {
                Err("a change to an ASOF join".into())
            }
            _ if is_closest(&old.node) => Ok(original),
            _ => self.operator_over(node, &inputs, variables).map(Some),
        }
    }

    /// An operator, if it is known to fit its inputs.
    pub fn operator_over(
        &mut self,
        node: Node,
        inputs: &[PlanId],
        variables: Vec<PlanId>,
    ) -> Modelled<PlanId> {
        let arity = match &node {
            Node::SetOp(kind, _) => self.check_set_inputs(*kind, inputs).map(|()| inputs.len())?,
            _ if is_closest(&node) => return Err("a new ASOF join".into()),
            Node::Join(..) | Node::Correlate(..) => 2,
            Node::Filter(_) | Node::Project(_) | Node::Calc { .. } | Node::Sort { .. } => 1,
            _ => return Err("a copy of an operator whose kind is not known".into()),
        };
        if inputs.len() != arity {
            return Err("an operator with the wrong number of inputs".into());
        }
        let (scalars, row) = (node.scalars(), self.row_over(inputs));
        self.check_columns(&scalars, &row)?;
        match &node {
            Node::Filter(terms) | Node::Calc { condition: terms, .. } => {
                self.check_arguments(Func::And, terms)?
            }
            Node::Sort { offset, fetch, .. } => {
                let is_count = |it: &Scalar| matches!(it, Scalar::Count(_) | Scalar::Literal(_));
                if [offset, fetch].iter().any(|it| it.len() > 1 || !it.iter().all(is_count)) {
                    return Err("a number of rows that the rule computes".into());
                }
            }
            _ => {}
        }
        if let Node::Project(exprs) | Node::Calc { exprs, .. } = &node
            && exprs.iter().any(|it| self.is_terms(it))
        {
            return Err("a projection of a condition's terms".into());
        }
        let layout = self.layout_of(&node, inputs);
        let plan = self.add(node, inputs, layout);
        self.plans[plan.0].variables = variables;
        Ok(plan)
    }

    pub fn check_set_inputs(&self, kind: SetKind, inputs: &[PlanId]) -> Modelled<()> {
        let fits = |(at, &input): (usize, &PlanId)| {
            self.layout(input) == self.layout(inputs[0])
                && match self.plan(input).node {
                    Node::Others(own) => {
                        own == combination(kind) && (at > 0 || kind != SetKind::Minus)
                    }
                    _ => true,
                }
        };
        match !inputs.is_empty() && inputs.iter().enumerate().all(fits) {
            true => Ok(()),
            false => Err("a set operation over these inputs".into()),
        }
    }

    /// Columns go by position, so they mean the same only in a row that begins alike.
    pub fn check_columns(&self, scalars: &[Scalar], row: &Layout) -> Modelled<()> {
        match scalars.iter().all(|scalar| self.fits(scalar, row)) {
            true => Ok(()),
            false => Err("an expression over columns that may be other than its own".into()),
        }
    }

    fn fits(&self, scalar: &Scalar, row: &Layout) -> bool {
        match scalar {
            Scalar::Columns(layout) => row.starts_with(layout),
            Scalar::Call(_, args) => args.iter().all(|arg| self.fits(arg, row)),
            Scalar::Conjuncts(inner) | Scalar::Simplified(inner) => self.fits(inner, row),
            Scalar::Unknown(id, args) => (args.iter().enumerate())
                .all(|(at, arg)| self.functions[*id].ignored.contains(&at) || self.fits(arg, row)),
            _ => true,
        }
    }

    pub fn is_terms(&self, scalar: &Scalar) -> bool {
        match scalar {
            Scalar::Unknown(id, _) => matches!(self.functions[*id].role, Role::Terms(_)),
            other => matches!(other, Scalar::Conjuncts(_)),
        }
    }

    /// Each argument must be one value, or terms of the same connective.
    fn check_arguments(&self, func: Func, args: &[Scalar]) -> Modelled<()> {
        let fits = |arg: &Scalar| match arg {
            Scalar::Unknown(id, _) if let Role::Terms(own) = self.functions[*id].role => {
                own == func
            }
            Scalar::Conjuncts(_) => func == Func::And,
            Scalar::Count(_) => false,
            _ => self.block_of(arg) == Block::ONE_COLUMN,
        };
        if args.iter().all(fits) {
            Ok(())
        } else {
            Err("a call on a list of unknown length".into())
        }
    }
}

fn concatenate(sort: Sort, parts: Vec<Value>) -> Value {
    match sort {
        Sort::Plans => Value::Plans(parts.into_iter().flat_map(Value::into_plans).collect()),
        _ => Value::Scalars(parts.into_iter().flat_map(Value::into_scalars).collect()),
    }
}

fn blank(op: Option<&Op>) -> Modelled<Node> {
    let none = Vec::new;
    Ok(match op {
        Some(Op::Filter(_)) => Node::Filter(none()),
        Some(Op::Project(_)) => Node::Project(none()),
        Some(Op::Calc(_)) => Node::Calc { exprs: none(), condition: none() },
        Some(Op::Join(join)) => Node::Join(join.join_type, Scalar::Call(Func::And, none())),
        Some(Op::SetOp(set)) => Node::SetOp(set.kind, set.all),
        Some(Op::Sort(_)) => Node::Sort { keys: none(), offset: none(), fetch: none() },
        other => return Err(format!("a new {}", other.map_or(Kind::Other, Op::kind).word())),
    })
}

fn set(node: &mut Node, attribute: Attribute, value: Value) -> Modelled<()> {
    match (attribute, node, value) {
        (Attribute::Condition, Node::Join(_, own), Value::Scalar(condition)) => *own = condition,
        (
            Attribute::JoinType,
            Node::Join(own, _) | Node::Correlate(own, _),
            Value::JoinType(ty),
        ) => *own = ty,
        (Attribute::All, Node::SetOp(_, own), Value::Truth(all)) => *own = all,
        // Several conditions where one fits make the result decline.
        (Attribute::OptionalCondition, _, Value::Scalars(list)) if list.len() > 1 => {
            return Err("several conditions for a Calc".into());
        }
        (Attribute::Condition, Node::Filter(own), value)
        | (Attribute::OptionalCondition, Node::Calc { condition: own, .. }, value)
        | (Attribute::Exprs, Node::Project(own) | Node::Calc { exprs: own, .. }, value)
        | (Attribute::Keys, Node::Sort { keys: own, .. }, value)
        | (Attribute::Offset, Node::Sort { offset: own, .. }, value)
        | (Attribute::Fetch, Node::Sort { fetch: own, .. }, value) => *own = value.into_scalars(),
        _ => return Err(format!("a change of `:{}` here", attribute.signature().0)),
    }
    Ok(())
}
