//! The most general plans that fit a pattern. Variables are bound in the order of a real match.

use super::model::{Layout, Model, Modelled, Node, PlanId, Role, Scalar, Value, columns};
use crate::plan::{self, Func, JoinType, Kind, SetKind};
use crate::rule::text::datum::Datum;
use crate::rule::text::pattern::{Inputs, Items, Pattern};
use crate::rule::text::scope::Constant;
use crate::rule::text::shape::{Attribute, Family};

/// Where a scalar stands.
struct Place {
    row: Layout,
    owner: Option<PlanId>,
    may_have_over: bool,
}

impl Pattern {
    /// How many slots it binds.
    fn bindings(&self) -> usize {
        let of_items = |items: &Items| {
            items.first.iter().chain(items.rest.as_deref()).map(Self::bindings).sum()
        };
        match self {
            Self::Anything | Self::Same(_) | Self::Constant(_) => 0,
            Self::Bind => 1,
            Self::As(inner) => 1 + inner.bindings(),
            Self::Call(_, items) | Self::List(items) => of_items(items),
            Self::SubQuery(_, items, plan) => of_items(items) + plan.bindings(),
            Self::Operator { attributes, inputs, .. } => {
                let own: usize = attributes.iter().map(|(_, pattern)| pattern.bindings()).sum();
                own + match inputs {
                    Inputs::Listed(items) => of_items(items),
                    Inputs::Some(pattern) => pattern.bindings(),
                    Inputs::Any => 0,
                }
            }
        }
    }
}

impl Model<'_> {
    /// A plan for the whole pattern.
    pub fn plan_for(&mut self, pattern: &Pattern, layout: Option<&Layout>) -> Modelled<PlanId> {
        self.slots.resize(1 + pattern.bindings(), Value::Other);
        let root = self.input_for(pattern, layout, &mut 1)?;
        self.matched = self.plans.len();
        Ok(root)
    }

    /// Handles the variables in a pattern, whose next slot is `slot`. `make` gives a value for
    /// what is left: a pattern with a shape, or `None` for anything.
    fn bound(
        &mut self,
        pattern: &Pattern,
        slot: &mut usize,
        make: impl FnOnce(&mut Self, Option<&Pattern>, &mut usize) -> Modelled<Value>,
    ) -> Modelled<Value> {
        let (first, mut inner) = (*slot, pattern);
        while let Pattern::As(next) = inner {
            (*slot, inner) = (*slot + 1, next);
        }
        *slot += usize::from(matches!(inner, Pattern::Bind));
        let last = *slot;
        let value = match inner {
            Pattern::Anything | Pattern::Bind => make(self, None, slot)?,
            // An operator's inputs are made before its attributes, so the first may be unbound.
            Pattern::Same(earlier) if self.slots[*earlier] == Value::Other => {
                return Err("a variable that an input shares with an attribute above it".into());
            }
            Pattern::Same(earlier) => self.slots[*earlier].clone(),
            Pattern::Constant(Constant::Plain(datum)) => Self::constant(datum),
            shaped => make(self, Some(shaped), slot)?,
        };
        self.slots[first..last].fill(value.clone());
        Ok(value)
    }

    pub fn constant(datum: &Datum) -> Value {
        match datum {
            Datum::Truth(truth) => Value::Truth(*truth),
            Datum::JoinType(ty) => Value::JoinType(*ty),
            Datum::Scalars(_) => Value::Scalars(Vec::new()),
            Datum::Keys(_) => Value::Keys(Vec::new()),
            Datum::Variables(_) => Value::Variables(Vec::new()),
            _ => Value::Other,
        }
    }

    fn input_for(
        &mut self,
        pattern: &Pattern,
        wanted: Option<&Layout>,
        slot: &mut usize,
    ) -> Modelled<PlanId> {
        let value = self.bound(pattern, slot, |this, pattern, slot| {
            let layout = wanted.cloned().unwrap_or_else(|| vec![this.block()]);
            Ok(Value::Plan(match pattern {
                Some(Pattern::Operator { family, attributes, inputs }) => {
                    this.operator(*family, attributes, inputs, (layout, wanted.is_some()), slot)?
                }
                _ => this.unknown_plan(layout),
            }))
        })?;
        let plan =
            value.into_plans().pop().filter(|&it| wanted.is_none_or(|own| *own == self.layout(it)));
        plan.ok_or("inputs of a set operation whose columns need not line up".into())
    }

    fn operator(
        &mut self,
        family: Family,
        attributes: &[(Attribute, Pattern)],
        inputs: &Inputs,
        (layout, is_wanted): (Layout, bool),
        slot: &mut usize,
    ) -> Modelled<PlanId> {
        let kind = match family {
            Family::Empty => return Ok(self.add(Node::Empty { is_values: true }, &[], layout)),
            Family::Any if matches!(inputs, Inputs::Any) => return Ok(self.unknown_plan(layout)),
            Family::Any | Family::Kind(Kind::Other) => {
                return Err("an operator without a meaning".into());
            }
            Family::SetOp => self.pick(&[Kind::Union, Kind::Intersect, Kind::Minus]),
            Family::Kind(kind) => kind,
        };
        let mut own_slot = *slot;
        *slot += attributes.iter().map(|(_, pattern)| pattern.bindings()).sum::<usize>();
        let set_kinds = [
            (Kind::Union, SetKind::Union),
            (Kind::Intersect, SetKind::Intersect),
            (Kind::Minus, SetKind::Minus),
        ];
        let set_kind = set_kinds.into_iter().find(|it| it.0 == kind).map(|it| it.1);
        let keeps_columns = is_wanted && matches!(kind, Kind::Filter | Kind::Sort);
        let inputs = match set_kind {
            Some(kind) => self.set_inputs(kind, inputs, &layout, slot)?,
            None => self.fixed_inputs(kind, inputs, keeps_columns.then_some(&layout), slot)?,
        };
        let id = self.add(Node::Built, &inputs, layout.clone());
        let place = Place {
            row: self.row_over(&inputs),
            owner: matches!(kind, Kind::Filter | Kind::Project | Kind::Join).then_some(id),
            may_have_over: matches!(kind, Kind::Project | Kind::Calc),
        };
        let mut values = Vec::new();
        for (attribute, pattern) in attributes {
            values.push(self.attribute(
                *attribute,
                pattern,
                &place,
                (&layout, kind),
                &mut own_slot,
            )?);
        }
        let node = self.node_of(kind, set_kind, &values, &inputs)?;
        if !matches!(node, Node::Unknown { .. } | Node::Opaque { .. }) {
            self.plans[id.0].layout = self.layout_of(&node, &inputs);
        }
        let plan = &mut self.plans[id.0];
        (plan.node, plan.variables, plan.kind) =
            (node, place.owner.into_iter().collect(), Some(kind));
        Ok(id)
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
        slot: &mut usize,
    ) -> Modelled<Vec<PlanId>> {
        let count = *kind.arity().start();
        match inputs {
            Inputs::Any => Ok(Vec::new()),
            Inputs::Listed(Items { first, rest: None }) if kind.arity() == (count..=count) => {
                first.iter().map(|pattern| self.input_for(pattern, wanted, slot)).collect()
            }
            _ => Err(format!("this pattern for the inputs of a {}", kind.word())),
        }
    }

    fn set_inputs(
        &mut self,
        kind: SetKind,
        inputs: &Inputs,
        layout: &Layout,
        slot: &mut usize,
    ) -> Modelled<Vec<PlanId>> {
        let mut all = Vec::new();
        match inputs {
            Inputs::Any => all = self.more_inputs(kind, layout, true),
            Inputs::Some(pattern) => {
                if self.flip() {
                    all = self.more_inputs(kind, layout, true);
                }
                all.push(self.input_for(pattern, Some(layout), slot)?);
                all.extend(self.more_inputs(kind, layout, false));
            }
            Inputs::Listed(Items { first, rest }) => {
                for pattern in first {
                    // The first input says what the columns are.
                    let wanted = all.first().map(|&it| self.layout(it));
                    let is_free = matches!(pattern, Pattern::Anything | Pattern::Bind);
                    all.push(self.input_for(
                        pattern,
                        wanted.as_ref().or(is_free.then_some(layout)),
                        slot,
                    )?);
                }
                let layout = all.first().map_or(layout.clone(), |&it| self.layout(it));
                if let Some(pattern) = rest {
                    let more = self.bound(pattern, slot, |this, _, _| {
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
        slot: &mut usize,
    ) -> Modelled<Value> {
        if attribute == Attribute::Condition {
            return self.scalar_for(pattern, Role::Condition, place, slot).map(Value::Scalar);
        }
        let value = self.bound(pattern, slot, |this, pattern, slot| {
            use JoinType::{Anti, Inner, Left, LeftMark, Semi};
            Ok(match (attribute, pattern) {
                (Attribute::JoinType, _) if kind == Kind::Join => {
                    Value::JoinType(this.pick(JoinType::ALL))
                }
                (Attribute::JoinType, _) => {
                    Value::JoinType(this.pick(&[Inner, Left, Semi, Anti, LeftMark]))
                }
                (Attribute::All, _) => Value::Truth(this.flip()),
                (Attribute::Keys, _) => Value::Keys(
                    this.flip()
                        .then(|| this.function(Role::Rank, &place.row, None))
                        .into_iter()
                        .collect(),
                ),
                (
                    Attribute::Group | Attribute::Calls | Attribute::Names | Attribute::Variables,
                    _,
                ) => Value::Other,
                (_, Some(Pattern::List(items))) => {
                    Value::Scalars(this.listed(attribute, items, place, slot)?)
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
        slot: &mut usize,
    ) -> Modelled<Vec<Scalar>> {
        let mut all = Vec::new();
        for pattern in &items.first {
            let value = match attribute {
                Attribute::Exprs => self.scalar_for(pattern, Role::Value, place, slot)?,
                Attribute::OptionalCondition => {
                    self.scalar_for(pattern, Role::Condition, place, slot)?
                }
                _ => {
                    let count = self.bound(pattern, slot, |this, pattern, _| match pattern {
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
            let rest = self.bound(pattern, slot, |this, _, _| match attribute {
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

    fn scalar_for(
        &mut self,
        pattern: &Pattern,
        role: Role,
        place: &Place,
        slot: &mut usize,
    ) -> Modelled<Scalar> {
        let value = self.bound(pattern, slot, |this, pattern, slot| {
            Ok(Value::Scalar(match pattern {
                None => this.unknown(role, place),
                Some(Pattern::Constant(Constant::Literal(
                    value @ (plan::Value::Null | plan::Value::Bool(_)),
                ))) => Scalar::Literal(value.clone()),
                // Its type is not known, and so nothing is.
                Some(Pattern::Constant(_)) => this.unknown(role, place),
                Some(Pattern::Call(func, items)) => {
                    this.call_for(*func, items, role, place, slot)?
                }
                Some(_) => return Err("a pattern for a sub-query".into()),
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
        slot: &mut usize,
    ) -> Modelled<Scalar> {
        use Func::*;
        let takes_conditions =
            matches!(func, And | Or | Not | IsTrue | IsNotTrue | IsFalse | IsNotFalse);
        let of_args = if takes_conditions { Role::Condition } else { Role::Value };
        let mut args = Vec::new();
        for pattern in &items.first {
            args.push(self.scalar_for(pattern, of_args, place, slot)?);
        }
        if let Some(pattern) = &items.rest {
            let rest = self.bound(pattern, slot, |this, _, _| match func {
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
