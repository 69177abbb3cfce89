//! The guards and the right side of a rule, on a model.

use super::model::{
    Block, Layout, Model, Modelled, Node, PlanId, Role, Scalar, Value, combination, is_closest,
};
use crate::plan::{Func, Op, SetKind};
use crate::rule::text::attribute::{Attribute, Record};
use crate::rule::text::body::{Body, Check};
use crate::rule::text::datum::Sort;
use crate::rule::text::scope::Callee;
use crate::rule::text::template::{Construction, Start, Template};

/// Gives up the enclosing template if this one has no value.
macro_rules! given {
    ($value:expr) => {
        match $value? {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

impl Model {
    /// What the first outcome that gives anything gives, if the guards pass.
    pub fn results(&mut self, body: &Body) -> Modelled<Vec<Value>> {
        for guard in &body.guards {
            let passes = match &guard.check {
                Check::Test { condition, wanted } => self.test_of(condition)? == Some(*wanted),
                Check::Let(pattern, value) => match self.value(value)? {
                    Some(value) => self.fits_pattern(pattern, &value)?,
                    None => false,
                },
                Check::Partition(slot, keep) => self.partition(keep)?.is_some_and(|halves| {
                    (*slot..).zip(halves).for_each(|(slot, half)| self.bind(slot, half));
                    true
                }),
                Check::Note(_) => true,
            };
            if !passes {
                return Ok(Vec::new());
            }
        }
        for outcome in &body.outcomes {
            let mut values = Vec::new();
            if outcome.condition.as_ref().map_or(Ok(Some(true)), |it| self.test_of(it))?
                == Some(true)
            {
                for result in &outcome.results {
                    values.extend(self.value(result)?);
                }
            }
            if !values.is_empty() {
                return Ok(values);
            }
        }
        Ok(Vec::new())
    }

    pub fn test_of(&mut self, template: &Template) -> Modelled<Option<bool>> {
        Ok(self.value(template)?.map(|value| match value {
            Value::Truth(truth) => truth,
            _ => self.flip(),
        }))
    }

    /// The value, or `None` if a helper declines.
    pub fn value(&mut self, template: &Template) -> Modelled<Option<Value>> {
        Ok(Some(match template {
            Template::Slot(slot) => self.slots[*slot].clone(),
            Template::Constant(constant) => Self::constant(constant),
            Template::Helper(helper, arguments) => {
                let arguments = given!(self.values(arguments));
                given!(self.helper(helper, &arguments))
            }
            Template::Call { callee: Callee::BuiltIn(func), arguments, is_exact } => {
                let arguments = known_scalars(given!(self.value(arguments)))?;
                self.check_arguments(*func, &arguments)?;
                let is_flat = matches!(func, Func::And | Func::Or) && !is_exact;
                let has_terms = arguments.iter().any(|it| self.is_terms(it));
                if func.is_volatile() || !is_flat && (has_terms || !func.takes(arguments.len())) {
                    return Err(format!("this call of {}", func.stock_name().unwrap_or_default()));
                }
                Value::Scalar(Scalar::Call(*func, arguments))
            }
            Template::Call { .. } => return Err("a call of a declared function".into()),
            Template::SubQuery(..) => return Err("a sub-query that the rule makes".into()),
            Template::Not(term) => Value::Truth(!given!(self.test_of(term))),
            Template::Connective { decisive, terms } => {
                for term in terms {
                    if given!(self.test_of(term)) == *decisive {
                        return Ok(Some(Value::Truth(*decisive)));
                    }
                }
                Value::Truth(!decisive)
            }
            Template::Same(sides) => {
                let sides = given!(self.values(&sides[..]));
                Value::Truth(self.same(&sides[0], &sides[1]))
            }
            Template::Matches(value, pattern) => {
                let value = given!(self.value(value));
                Value::Truth(self.fits_pattern(pattern, &value)?)
            }
            Template::If(parts) => {
                let holds = given!(self.test_of(&parts[0]));
                given!(self.value(&parts[if holds { 1 } else { 2 }]))
            }
            Template::OrElse(options) => {
                return options.iter().find_map(|it| self.value(it).transpose()).transpose();
            }
            Template::Choose(_) => return Err("`choose`".into()),
            Template::Setting(..) => Value::Truth(self.flip()),
            Template::List(sort, parts) => concatenate(*sort, given!(self.values(parts)))?,
            Template::Loop(each) => given!(self.go_through(each)),
            Template::Invocation(arguments, body) => {
                for (slot, argument) in arguments {
                    let value = given!(self.value(argument));
                    self.bind(*slot, value);
                }
                let first = self.results(body)?.into_iter().next();
                return Ok(first.or(body.is_test.then_some(Value::Truth(false))));
            }
            Template::Record(construction) => Value::Plan(given!(self.construct(construction))),
        }))
    }

    fn values(&mut self, templates: &[Template]) -> Modelled<Option<Vec<Value>>> {
        templates.iter().map(|template| self.value(template)).collect()
    }

    fn construct(&mut self, construction: &Construction) -> Modelled<Option<PlanId>> {
        let Construction { start, attributes, inputs, .. } = construction;
        let (original, mut node, mut variables) = match start {
            Start::Copy(original) => {
                let Value::Plan(id) = given!(self.value(original)) else {
                    return Err("a copy of what is no operator".into());
                };
                (Some(id), self.plan(id).node.clone(), self.plan(id).variables.clone())
            }
            Start::Blank(Record::Op(op)) => (None, blank(op)?, Vec::new()),
            Start::Blank(_) => return Err("a new aggregate call or window function".into()),
        };
        for (attribute, value) in attributes {
            match (attribute, given!(self.value(value))) {
                (Attribute::Names | Attribute::SemiJoinDone, _) => {}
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
            // Each left row finds its closest partner by itself, so the left input alone may change.
            _ if is_closest(&old.node) => {
                let is_kept = (&node, inputs.get(1..), &variables)
                    == (&old.node, old.inputs.get(1..), &old.variables);
                if !is_kept || layouts(&inputs) != layouts(&old.inputs) {
                    return Err("a change to an ASOF join".into());
                }
                let copy = self.add(node, &inputs, old.layout);
                self.plans[copy.0].variables = variables;
                Ok(Some(copy))
            }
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
            Scalar::Simplified(inner) => self.is_terms(inner),
            other => matches!(other, Scalar::Conjuncts(_)),
        }
    }

    /// Each argument must be one value, or terms of the same connective.
    pub fn check_arguments(&self, func: Func, args: &[Scalar]) -> Modelled<()> {
        let fits = |arg: &Scalar| match arg.plain() {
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

/// The scalars in a value, unless nothing is known of it.
pub(super) fn known_scalars(value: Value) -> Modelled<Vec<Scalar>> {
    match value {
        Value::Scalar(_) | Value::Scalars(_) | Value::Keys(_) => Ok(value.into_scalars()),
        _ => Err("scalars or keys of which nothing is known".into()),
    }
}

pub(super) fn concatenate(sort: Sort, parts: Vec<Value>) -> Modelled<Value> {
    let plans = || parts.iter().cloned().flat_map(Value::into_plans).collect();
    let scalars = || parts.iter().cloned().map(known_scalars).collect::<Modelled<Vec<_>>>();
    Ok(match (sort, &parts[..]) {
        (Sort::Plans, _) => Value::Plans(plans()),
        // Variables of which nothing is known bind none that is needed.
        (Sort::Variables, _) => Value::Variables(plans()),
        (Sort::Scalars, _) => Value::Scalars(scalars()?.concat()),
        (Sort::Keys, _) => Value::Keys(scalars()?.concat()),
        (Sort::Columns, [keys @ Value::JoinKeys(..)]) => keys.clone(),
        (Sort::Columns | Sort::Integers, _) => super::columns::concatenate(sort, parts),
        _ => Value::Other,
    })
}

fn blank(op: &Op) -> Modelled<Node> {
    let none = Vec::new;
    Ok(match op {
        Op::Filter(_) => Node::Filter(none()),
        Op::Project(_) => Node::Project(none()),
        Op::Calc(_) => Node::Calc { exprs: none(), condition: none() },
        Op::Join(join) => Node::Join(join.join_type, Scalar::Call(Func::And, none())),
        Op::SetOp(set) => Node::SetOp(set.kind, set.all),
        Op::Sort(_) => Node::Sort { keys: none(), offset: none(), fetch: none() },
        other => return Err(format!("a new {}", other.kind().word())),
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
        | (Attribute::Fetch, Node::Sort { fetch: own, .. }, value) => *own = known_scalars(value)?,
        _ => return Err(format!("a change of `:{}` here", attribute.keyword())),
    }
    Ok(())
}
