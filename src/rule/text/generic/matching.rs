//! The most general plans that fit a pattern, and patterns that are tried on a model later.

use super::model::{Layout, Model, Modelled, Node, PlanId, Role, Scalar, Value, columns};
use crate::plan::{self, Func, JoinType, Kind, SetKind};
use crate::rule::text::attribute::Attribute;
use crate::rule::text::datum::{Datum, Sort};
use crate::rule::text::pattern::{Inputs, Items, Pattern, RecordPattern};
use crate::rule::text::scope::{Callee, Constant};
use crate::rule::text::shape::Family;

const SET_KINDS: [(Kind, SetKind); 3] = [
    (Kind::Union, SetKind::Union),
    (Kind::Intersect, SetKind::Intersect),
    (Kind::Minus, SetKind::Minus),
];

/// Where a scalar stands.
struct Place {
    row: Layout,
    owner: Option<PlanId>,
    may_have_over: bool,
}

impl Pattern {
    /// The first slot that it binds, if it binds any.
    fn first_slot(&self) -> Option<usize> {
        let in_items = |items: &Items| {
            items.first.iter().chain(items.rest.as_deref()).find_map(Self::first_slot)
        };
        match self {
            Self::Anything | Self::Same(_) | Self::Constant(_) | Self::OneOf(_) => None,
            Self::Bind(slot) | Self::As(slot, _) => Some(*slot),
            Self::Fallible(_, inner) | Self::Column(inner) => inner.first_slot(),
            Self::Call(_, items) | Self::AllOf(items) | Self::List(_, items) => in_items(items),
            Self::SubQuery(_, items, plan) => in_items(items).or_else(|| plan.first_slot()),
            Self::Record(record) => (record.attributes.iter().find_map(|it| it.1.first_slot()))
                .or_else(|| match &record.inputs {
                    Inputs::Listed(items) => in_items(items),
                    Inputs::Some(pattern) => pattern.first_slot(),
                    Inputs::Any => None,
                }),
        }
    }

    fn binds(&self) -> bool {
        self.first_slot().is_some()
    }
}

/// The attributes that make an operator's model, in the order that [`Model::node_of`] takes.
fn modelled(kind: Kind) -> &'static [Attribute] {
    use Attribute as A;
    match kind {
        Kind::Filter => &[A::Condition],
        Kind::Project => &[A::Exprs],
        Kind::Calc => &[A::Exprs, A::OptionalCondition],
        Kind::Join => &[A::JoinType, A::Condition],
        Kind::Correlate => &[A::JoinType],
        Kind::Union | Kind::Intersect | Kind::Minus => &[A::All],
        Kind::Sort => &[A::Keys, A::Offset, A::Fetch],
        _ => &[],
    }
}

impl Model {
    /// A plan for the whole pattern.
    pub fn plan_for(&mut self, pattern: &Pattern) -> Modelled<PlanId> {
        let root = self.input_for(pattern, None)?;
        self.bind(0, Value::Plan(root));
        Ok(root)
    }

    /// Handles the variables in a pattern. `make` gives a value for what is left: a pattern with
    /// a shape, or `None` for anything.
    fn bound(
        &mut self,
        pattern: &Pattern,
        make: impl FnOnce(&mut Self, Option<&Pattern>) -> Modelled<Value>,
    ) -> Modelled<Value> {
        let value = match pattern.bare() {
            Pattern::Anything | Pattern::Bind(_) => make(self, None)?,
            // An operator's inputs are made before its attributes, so the first may be unbound.
            Pattern::Same(earlier) => (self.slots.get(*earlier).cloned())
                .filter(|value| *value != Value::Other)
                .ok_or("a variable that an input shares with an attribute above it")?,
            Pattern::Constant(constant @ (Constant::Plain(_) | Constant::None(_))) => {
                Self::constant(constant)
            }
            shaped => make(self, Some(shaped))?,
        };
        self.name(pattern, &value);
        Ok(value)
    }

    /// Binds the variables that stand for the whole of what `pattern` matches.
    fn name(&mut self, pattern: &Pattern, value: &Value) {
        if let Pattern::Bind(slot) | Pattern::As(slot, _) = pattern {
            self.bind(*slot, value.clone());
        }
        if let Pattern::As(_, inner) | Pattern::Fallible(_, inner) = pattern {
            self.name(inner, value);
        }
    }

    pub fn constant(constant: &Constant) -> Value {
        match constant {
            Constant::Plain(Datum::Truth(truth)) => Value::Truth(*truth),
            Constant::Plain(Datum::JoinType(ty)) => Value::JoinType(*ty),
            Constant::None(Sort::Plans) => Value::Plans(Vec::new()),
            Constant::None(Sort::Scalars) => Value::Scalars(Vec::new()),
            Constant::None(Sort::Keys) => Value::Keys(Vec::new()),
            Constant::None(Sort::Variables) => Value::Variables(Vec::new()),
            Constant::Literal(value) => Value::Scalar(Scalar::Literal(value.clone())),
            _ => Value::Other,
        }
    }

    fn input_for(&mut self, pattern: &Pattern, wanted: Option<&Layout>) -> Modelled<PlanId> {
        let value = self.bound(pattern, |this, pattern| {
            let layout = wanted.cloned().unwrap_or_else(|| vec![this.block()]);
            let id = this.unknown_plan(layout);
            if let Some(Pattern::Record(record)) = pattern {
                this.operator(id, record, wanted.is_some())?;
            }
            Ok(Value::Plan(id))
        })?;
        let plan =
            value.into_plans().pop().filter(|&it| wanted.is_none_or(|own| *own == self.layout(it)));
        plan.ok_or("inputs of a set operation whose columns need not line up".into())
    }

    /// Makes the unknown plan `id` the most general one that fits.
    fn operator(
        &mut self,
        id: PlanId,
        pattern: &RecordPattern,
        keeps_layout: bool,
    ) -> Modelled<()> {
        let kind = match pattern.family {
            Family::Empty => {
                self.plans[id.0].node = Node::Empty { is_values: true };
                return Ok(());
            }
            Family::Any | Family::AnyScan if matches!(pattern.inputs, Inputs::Any) => return Ok(()),
            Family::SetOp => self.pick(&SET_KINDS).0,
            Family::Kind(kind) if kind != Kind::Other => kind,
            _ => return Err("an operator without a meaning".into()),
        };
        let (layout, set_kind) =
            (self.layout(id), SET_KINDS.iter().find(|it| it.0 == kind).map(|it| it.1));
        let keeps_columns = keeps_layout && matches!(kind, Kind::Filter | Kind::Sort);
        let inputs = match set_kind {
            Some(kind) => self.set_inputs(kind, &pattern.inputs, &layout)?,
            None => self.fixed_inputs(kind, &pattern.inputs, keeps_columns.then_some(&layout))?,
        };
        let place = Place {
            row: self.row_over(&inputs),
            owner: matches!(kind, Kind::Filter | Kind::Project | Kind::Join).then_some(id),
            may_have_over: matches!(kind, Kind::Project | Kind::Calc),
        };
        let mut values = Vec::new();
        for &attribute in modelled(kind) {
            let mut written =
                pattern.attributes.iter().filter(|it| it.0 == attribute).map(|it| &it.1);
            let first = written.next().unwrap_or(&Pattern::Anything);
            if written.next().is_some() {
                return Err("two patterns for one attribute".into());
            }
            values.push(self.attribute(attribute, first, &place, (&layout, kind))?);
        }
        let node = self.node_of(kind, set_kind, &values, &inputs)?;
        if !matches!(node, Node::Unknown { .. } | Node::Opaque { .. }) {
            self.plans[id.0].layout = self.layout_of(&node, &inputs);
        }
        let plan = &mut self.plans[id.0];
        (plan.node, plan.inputs, plan.kind) = (node, inputs, Some(kind));
        plan.variables = place.owner.into_iter().collect();
        for (attribute, pattern) in
            pattern.attributes.iter().filter(|it| !modelled(kind).contains(&it.0))
        {
            let value = self.attribute_of(id, *attribute);
            match pattern.bare() {
                Pattern::Constant(Constant::None(Sort::Variables)) => self.forget_variables(id),
                Pattern::Anything | Pattern::Bind(_) => {}
                shaped if shaped.binds() => {
                    return Err(format!("a pattern for `:{}`", attribute.keyword()));
                }
                _ => {}
            }
            self.name(pattern, &value);
        }
        self.learn(id, &pattern.tests);
        Ok(())
    }

    /// Learns from the tests that a matched operator has passed.
    fn learn(&mut self, id: PlanId, tests: &[(&str, bool)]) {
        for test in tests {
            match test {
                ("has-sub-query" | "is-correlated" | "binds-variables", false) => {
                    self.forget_variables(id)
                }
                ("has-over", false) => {
                    self.rule_out(&self.plan(id).node.scalars(), |it| it.has_over = false)
                }
                _ => {}
            }
        }
    }

    fn attribute_of(&mut self, id: PlanId, attribute: Attribute) -> Value {
        use Attribute as A;
        let plan = self.plan(id).clone();
        match (attribute, plan.node) {
            (A::Condition, Node::Filter(terms)) if terms.len() == 1 => {
                Value::Scalar(terms[0].clone())
            }
            (A::Condition, Node::Join(_, condition)) => Value::Scalar(condition),
            (A::JoinType, Node::Join(ty, _) | Node::Correlate(ty, _)) => Value::JoinType(ty),
            (A::All, Node::SetOp(_, all)) => Value::Truth(all),
            (A::Keys, Node::Sort { keys, .. }) => Value::Keys(keys),
            (A::Exprs, Node::Project(list) | Node::Calc { exprs: list, .. })
            | (A::OptionalCondition, Node::Calc { condition: list, .. })
            | (A::Offset, Node::Sort { offset: list, .. })
            | (A::Fetch, Node::Sort { fetch: list, .. }) => Value::Scalars(list),
            (A::Variables, _) => Value::Variables(plan.variables),
            _ if attribute.sort() == Sort::Truth => Value::Truth(self.flip()),
            _ => Value::Other,
        }
    }

    /// Whether a value that is there already fits. What is not known may go either way.
    pub fn fits_pattern(&mut self, pattern: &Pattern, value: &Value) -> Modelled<bool> {
        // What an earlier variable left in a slot must not pass for that of a repeated one.
        self.slots.truncate(pattern.first_slot().unwrap_or(usize::MAX));
        self.name(pattern, value);
        Ok(match (pattern.bare(), value) {
            (Pattern::Anything | Pattern::Bind(_), _) => true,
            (Pattern::Same(slot), _) => self.same(&self.slots[*slot].clone(), value),
            (bare, Value::JoinType(ty)) if let Some(types) = bare.join_types() => {
                types.contains(ty)
            }
            (Pattern::Constant(constant), Value::Truth(_)) => Self::constant(constant) == *value,
            (Pattern::Constant(Constant::None(_)), Value::Variables(owners)) => {
                let binds_none = self.flip();
                owners.iter().filter(|_| binds_none).for_each(|&it| self.forget_variables(it));
                binds_none
            }
            (Pattern::Record(record), &Value::Plan(id))
                if let Some(fits) = self.operator_fits(record, id)? =>
            {
                fits
            }
            (shaped, _) if shaped.binds() => return Err("this pattern after the rule's own".into()),
            _ => self.flip(),
        })
    }

    /// `None` if the plan's form is not known, and cannot be chosen.
    fn operator_fits(&mut self, pattern: &RecordPattern, id: PlanId) -> Modelled<Option<bool>> {
        let plan = self.plan(id).clone();
        let kind = match (plan.kind, &plan.node, pattern.family) {
            (
                None,
                Node::Unknown { number, is_lateral: false },
                Family::Kind(_) | Family::SetOp,
            ) => {
                // What is known of its rows would be lost, and so would another handle for it.
                let twins = self.plans.iter().filter(|it| it.node == plan.node).count();
                if twins > 1 || self.steady.contains(number) || !self.unique.is_empty() {
                    return Ok(None);
                } else if !self.flip() {
                    return Ok(Some(false));
                }
                self.operator(id, pattern, true)?;
                let keeps_layout = self.layout(id) == plan.layout;
                return keeps_layout
                    .then_some(Some(true))
                    .ok_or("a pattern for an input's columns".into());
            }
            (Some(kind), _, Family::Kind(wanted)) if kind != wanted => return Ok(Some(false)),
            (Some(kind), _, Family::Kind(_)) => kind,
            _ => return Ok(None),
        };
        let asks_class = pattern.own_operand.iter().any(|it| it.class_name().is_some());
        if (asks_class || !pattern.tests.is_empty()) && !self.flip() {
            return Ok(Some(false));
        }
        self.learn(id, &pattern.tests);
        for (attribute, pattern) in &pattern.attributes {
            let value = self.attribute_of(id, *attribute);
            if !self.fits_pattern(pattern, &value)? {
                return Ok(Some(false));
            }
        }
        match &pattern.inputs {
            Inputs::Any => Ok(Some(true)),
            Inputs::Listed(Items { first, rest: None })
                if kind.arity() == (first.len()..=first.len()) =>
            {
                for (pattern, &input) in first.iter().zip(&plan.inputs) {
                    if !self.fits_pattern(pattern, &Value::Plan(input))? {
                        return Ok(Some(false));
                    }
                }
                Ok(Some(true))
            }
            _ => Ok(None),
        }
    }

    pub fn same(&mut self, a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Truth(_), Value::Truth(_)) | (Value::JoinType(_), Value::JoinType(_)) => a == b,
            _ => self.flip(),
        }
    }

    fn node_of(
        &mut self,
        kind: Kind,
        set_kind: Option<SetKind>,
        values: &[Value],
        inputs: &[PlanId],
    ) -> Modelled<Node> {
        let scalars = |at: usize| values[at].clone().into_scalars();
        Ok(match (kind, values) {
            (_, &[Value::Truth(all)]) if let Some(kind) = set_kind => Node::SetOp(kind, all),
            (Kind::Filter, _) => Node::Filter(scalars(0)),
            (Kind::Project, _) => Node::Project(scalars(0)),
            (Kind::Calc, _) => Node::Calc { exprs: scalars(0), condition: scalars(1) },
            (Kind::Sort, _) => {
                Node::Sort { keys: scalars(0), offset: scalars(1), fetch: scalars(2) }
            }
            (Kind::Join, [Value::JoinType(ty), Value::Scalar(condition)]) => {
                Node::Join(*ty, condition.clone())
            }
            (Kind::Correlate, &[Value::JoinType(ty)]) => {
                match &mut self.plans[inputs[1].0].node {
                    Node::Unknown { is_lateral, .. } if inputs[0] != inputs[1] => {
                        *is_lateral = true
                    }
                    Node::Empty { .. } => {}
                    _ => return Err("a pattern for the right input of a correlate".into()),
                }
                Node::Correlate(ty, self.function(Role::Condition, &self.row_over(inputs), None))
            }
            _ if inputs.is_empty() => Node::Unknown { number: self.number(), is_lateral: false },
            _ => Node::Opaque { number: self.number(), keeps_empty: kind == Kind::Window },
        })
    }

    fn fixed_inputs(
        &mut self,
        kind: Kind,
        inputs: &Inputs,
        wanted: Option<&Layout>,
    ) -> Modelled<Vec<PlanId>> {
        let count = *kind.arity().start();
        match inputs {
            Inputs::Any if kind.arity() == (count..=count) => {
                (0..count).map(|_| self.input_for(&Pattern::Anything, wanted)).collect()
            }
            Inputs::Any => Ok(Vec::new()),
            Inputs::Listed(Items { first, rest: None }) if kind.arity() == (count..=count) => {
                first.iter().map(|pattern| self.input_for(pattern, wanted)).collect()
            }
            _ => Err(format!("this pattern for the inputs of a {}", kind.word())),
        }
    }

    fn set_inputs(
        &mut self,
        kind: SetKind,
        inputs: &Inputs,
        layout: &Layout,
    ) -> Modelled<Vec<PlanId>> {
        let mut all = Vec::new();
        match inputs {
            Inputs::Any => all = self.more_inputs(kind, layout, true),
            Inputs::Some(pattern) => {
                if self.flip() {
                    all = self.more_inputs(kind, layout, true);
                }
                all.push(self.input_for(pattern, Some(layout))?);
                all.extend(self.more_inputs(kind, layout, false));
            }
            Inputs::Listed(Items { first, rest }) => {
                for pattern in first {
                    // The first input says what the columns are.
                    let wanted = all.first().map(|&it| self.layout(it));
                    let is_free = matches!(pattern, Pattern::Anything | Pattern::Bind(_));
                    all.push(
                        self.input_for(pattern, wanted.as_ref().or(is_free.then_some(layout)))?,
                    );
                }
                let layout = all.first().map_or(layout.clone(), |&it| self.layout(it));
                if let Some(pattern) = rest {
                    let more = self.bound(pattern, |this, _| {
                        Ok(Value::Plans(this.more_inputs(kind, &layout, first.is_empty())))
                    })?;
                    all.extend(more.into_plans());
                }
            }
        }
        self.check_set_inputs(kind, &all)?;
        Ok(all)
    }

    /// Any number of inputs, of which there is at least one if they come first.
    pub fn more_inputs(&mut self, kind: SetKind, layout: &Layout, come_first: bool) -> Vec<PlanId> {
        let first = come_first.then(|| self.unknown_plan(layout.clone()));
        first.into_iter().chain(self.flip().then(|| self.others(kind, layout))).collect()
    }

    fn attribute(
        &mut self,
        attribute: Attribute,
        pattern: &Pattern,
        place: &Place,
        (layout, kind): (&Layout, Kind),
    ) -> Modelled<Value> {
        if attribute == Attribute::Condition {
            return self.scalar_for(pattern, Role::Condition, place).map(Value::Scalar);
        }
        let value = self.bound(pattern, |this, pattern| {
            use JoinType::{Anti, Inner, Left, LeftMark, Semi};
            Ok(match (attribute, pattern) {
                (_, Some(pattern))
                    if let Some(types) = pattern.join_types().filter(|it| !it.is_empty()) =>
                {
                    Value::JoinType(this.pick(&types))
                }
                (Attribute::JoinType, _) if kind == Kind::Join => {
                    Value::JoinType(this.pick(JoinType::ALL))
                }
                (Attribute::JoinType, _) => {
                    Value::JoinType(this.pick(&[Inner, Left, Semi, Anti, LeftMark]))
                }
                (Attribute::All, _) => Value::Truth(this.flip()),
                (Attribute::Keys, Some(_)) => return Err("a pattern for sort keys".into()),
                (Attribute::Keys, _) => Value::Keys(
                    this.flip()
                        .then(|| this.function(Role::Rank, &place.row, None))
                        .into_iter()
                        .collect(),
                ),
                (_, Some(Pattern::List(_, items))) => {
                    Value::Scalars(this.listed(attribute, items, place)?)
                }
                (Attribute::Exprs, _) => {
                    let exprs = match this.tries_identity && this.flip() {
                        true => columns(&place.row),
                        false => {
                            layout.iter().map(|&it| this.unknown(Role::Values(it), place)).collect()
                        }
                    };
                    this.maybe_identities
                        .extend(this.tries_identity.then(|| (exprs.clone(), place.row.clone())));
                    Value::Scalars(exprs)
                }
                (_, _) if !this.flip() => Value::Scalars(Vec::new()),
                (Attribute::OptionalCondition, _) => {
                    Value::Scalars(vec![this.unknown(Role::Condition, place)])
                }
                _ => Value::Scalars(vec![Scalar::Count(this.number())]),
            })
        })?;
        self.check_columns(&value.clone().into_scalars(), &place.row)?;
        Ok(value)
    }

    fn unknown(&mut self, role: Role, place: &Place) -> Scalar {
        let scalar = self.function(role, &place.row, place.owner);
        self.for_functions(std::slice::from_ref(&scalar), |it| it.has_over = place.may_have_over);
        scalar
    }

    /// The items of a list attribute whose pattern spells them out.
    fn listed(
        &mut self,
        attribute: Attribute,
        items: &Items,
        place: &Place,
    ) -> Modelled<Vec<Scalar>> {
        let mut all = Vec::new();
        for pattern in &items.first {
            let value = match attribute {
                Attribute::Exprs => self.scalar_for(pattern, Role::Value, place)?,
                Attribute::OptionalCondition => self.scalar_for(pattern, Role::Condition, place)?,
                _ => {
                    let count = self.bound(pattern, |this, pattern| match pattern {
                        Some(Pattern::Constant(Constant::Literal(value))) => {
                            Ok(Value::Scalar(Scalar::Literal(value.clone())))
                        }
                        None => Ok(Value::Scalar(Scalar::Count(this.number()))),
                        Some(_) => Err("a pattern for a number of rows".into()),
                    });
                    count?.into_scalars().pop().ok_or("this number of rows")?
                }
            };
            all.push(value);
        }
        if let Some(pattern) = &items.rest {
            let rest = self.bound(pattern, |this, _| match attribute {
                Attribute::Exprs => {
                    let block = this.block();
                    Ok(Value::Scalars(vec![this.unknown(Role::Values(block), place)]))
                }
                _ => Err("a pattern for the rest of an optional scalar".into()),
            });
            all.extend(rest?.into_scalars());
        }
        Ok(all)
    }

    fn scalar_for(&mut self, pattern: &Pattern, role: Role, place: &Place) -> Modelled<Scalar> {
        let value = self.bound(pattern, |this, pattern| {
            Ok(Value::Scalar(match pattern {
                None => this.unknown(role, place),
                Some(Pattern::Constant(Constant::Literal(
                    value @ (plan::Value::Null | plan::Value::Bool(_)),
                ))) => Scalar::Literal(value.clone()),
                // Its type is not known, and so nothing is.
                Some(Pattern::Constant(_)) => this.unknown(role, place),
                Some(Pattern::Call(Callee::BuiltIn(func), items)) => {
                    this.call_for(*func, items, role, place)?
                }
                Some(Pattern::SubQuery(..)) => return Err("a pattern for a sub-query".into()),
                Some(Pattern::AllOf(items)) => this.call_for(Func::And, items, role, place)?,
                Some(shaped) if !shaped.binds() => this.unknown(role, place),
                Some(_) => return Err("this pattern for a scalar".into()),
            }))
        })?;
        let scalars = value.into_scalars();
        self.check_columns(&scalars, &place.row)?;
        scalars.into_iter().next().ok_or("this pattern for a scalar".into())
    }

    fn call_for(
        &mut self,
        func: Func,
        items: &Items,
        role: Role,
        place: &Place,
    ) -> Modelled<Scalar> {
        use Func::*;
        let takes_conditions =
            matches!(func, And | Or | Not | IsTrue | IsNotTrue | IsFalse | IsNotFalse);
        let of_args = if takes_conditions { Role::Condition } else { Role::Value };
        let mut args = Vec::new();
        for pattern in &items.first {
            args.push(self.scalar_for(pattern, of_args, place)?);
        }
        if let Some(pattern) = &items.rest {
            let rest = self.bound(pattern, |this, _| match func {
                And | Or => {
                    let terms = (args.is_empty() || this.flip())
                        .then(|| this.unknown(Role::Terms(func), place));
                    Ok(Value::Scalars(terms.into_iter().collect()))
                }
                _ => Err("a pattern for the rest of a call's arguments".into()),
            });
            args.extend(rest?.into_scalars());
        }
        if takes_conditions || func.is_comparison() || matches!(func, IsNull | IsNotNull) {
            return Ok(Scalar::Call(func, args));
        }
        // The call has a type of its own, which a call that the rule makes need not have.
        Ok(self.unknown(role, place))
    }
}
