//! Running the guards and results of a rule on one match.

use std::sync::Arc;

use smallvec::SmallVec;

use super::attribute::{Attribute, Record};
use super::body::{Body, Check, Guard, Outcome};
use super::datum::{Data, Datum, Sort, Sorted};
use super::pattern::Pattern;
use super::scope::Callee;
use super::template::{Construction, Loop, LoopKind, Start, Template};
use crate::builder::call_type;
use crate::eval::Choices;
use crate::plan::{
    AggCall, Calc, Columns, Exprs, Func, Graph, List, Names, Op, Over, Project, Rel, SubQueryKind,
    Type, typing, uniquify,
};
use crate::rule::Call;
use crate::{Error, ErrorKind};

/// How many ways to match, and items of lists, a program's own rule may go through for one match.
const MAX_STEPS: usize = 10_000_000;

/// One application of a rule.
pub(super) struct Evaluation<'r> {
    pub graph: &'r mut Graph,
    pub call: &'r mut Call,
    rule: &'r str,
    /// Whether its steps are counted, and each operator is checked as it is built, because helpers
    /// may be handed it next. The stock rules are spared that.
    checks: bool,
    pub slots: SmallVec<[Datum; 12]>,
    /// How many of the call's operators the pattern has been through.
    pub operands_taken: usize,
    /// Which of the ways to match is being tried.
    pub choices: Choices,
    steps: usize,
    /// The text of the innermost guard or pattern that has just failed.
    pub unmet: Option<&'r Arc<str>>,
}

impl<'r> Evaluation<'r> {
    pub fn new(graph: &'r mut Graph, call: &'r mut Call, rule: &'r str, checks: bool) -> Self {
        let (slots, choices) = Default::default();
        let (operands_taken, steps, unmet) = (0, 0, None);
        Self { graph, call, rule, checks, slots, operands_taken, choices, steps, unmet }
    }

    /// Offers the results of the first way of matching that has any.
    pub fn run(&mut self, pattern: &'r Pattern, body: &'r Body) {
        let root = self.call[0];
        self.bind(0, root.wrap());
        let mut nearest = None;
        let fires = self.in_any_way(|this| {
            this.operands_taken = 0;
            let fits = this.matches(pattern, root.wrap());
            if fits && body.guards.iter().all(|guard| this.passes(guard)) {
                for outcome in &body.outcomes {
                    for result in this.applicable(outcome) {
                        let plan = this.get::<Rel>(result);
                        this.call.results.extend(plan);
                    }
                    if !this.call.results.is_empty() {
                        return true;
                    }
                }
            }
            // A guard that fails says more than an order of terms that does not fit.
            if nearest.is_none_or(|(had_fitted, _): (bool, _)| fits && !had_fitted) {
                nearest = Some((fits, this.unmet));
            }
            false
        });
        self.call.failed_guard = nearest.filter(|_| !fires).and_then(|(_, unmet)| unmet.cloned());
    }

    /// Whether `attempt` succeeds for some way of making the choices in it.
    #[inline]
    pub fn in_any_way(&mut self, mut attempt: impl FnMut(&mut Self) -> bool) -> bool {
        let outer = std::mem::take(&mut self.choices);
        let succeeds = loop {
            self.unmet = None;
            if attempt(self) {
                break true;
            } else if !self.choices.advance() || self.spend(10).is_none() {
                break false;
            }
        };
        self.choices = outer;
        succeeds
    }

    /// `None` once the rule has taken too many steps, which ends the run.
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS && self.checks {
            let message = format!("rule {} takes over {MAX_STEPS} steps for one match", self.rule);
            let advice = "match fewer terms at once, or nest fewer loops";
            self.call.fail(Error::new(ErrorKind::Rule, message).with_help(advice));
            return None;
        }
        Some(())
    }

    fn list_of(&mut self, sort: Sort, parts: &[Datum]) -> Option<Datum> {
        if self.checks {
            self.spend(parts.iter().map(Datum::len).sum())?;
        }
        Datum::concatenate(self.graph, sort, parts)
    }

    /// Slots are a stack, so those past `slot` are no longer in use.
    #[inline(always)]
    pub fn bind(&mut self, slot: usize, datum: Datum) {
        if self.slots.len() != slot {
            self.keep_slots(slot);
        }
        self.slots.push(if let Datum::Built(built) = datum { built.rel.wrap() } else { datum });
    }

    #[inline(never)]
    fn keep_slots(&mut self, count: usize) {
        self.slots.resize(count, Datum::Truth(false));
    }

    fn passes(&mut self, guard: &'r Guard) -> bool {
        self.unmet = None;
        let passes = match &guard.check {
            Check::Test { condition, wanted } => {
                let answer = self.test(condition);
                // What failed inside is the reason only if this guard asked for just that.
                if answer.is_some() && !(*wanted && matches!(condition, Template::Invocation(..))) {
                    self.unmet = None;
                }
                answer == Some(*wanted) || self.call.waives(&guard.text)
            }
            Check::Let(pattern, value) => {
                self.value(value).is_some_and(|it| self.matches(pattern, it))
            }
            Check::Partition(slot, keep) => self.partition(*slot, keep).is_some(),
            Check::Note(condition) => {
                let applies = self.test(condition) == Some(true);
                guard.fault.filter(|_| applies).into_iter().for_each(|it| self.graph.corrects(it));
                true
            }
        };
        if passes {
            self.unmet = None;
        } else {
            self.unmet.get_or_insert(&guard.text);
            guard.fault.into_iter().for_each(|fault| self.graph.corrects(fault));
        }
        passes
    }

    /// The results of an outcome whose condition holds, and else none.
    fn applicable(&mut self, outcome: &'r Outcome) -> &'r [Template] {
        let earlier = self.unmet;
        let applies = outcome.condition.as_ref().is_none_or(|it| self.test(it) == Some(true));
        self.unmet = earlier;
        if applies { &outcome.results } else { &[] }
    }

    #[inline]
    fn test(&mut self, template: &'r Template) -> Option<bool> {
        self.get(template)
    }

    #[inline]
    fn get<T: Sorted>(&mut self, template: &'r Template) -> Option<T> {
        T::unwrap(self.value(template)?)
    }

    /// The value, or `None` if a helper or a guard in it declines.
    #[inline]
    fn value(&mut self, template: &'r Template) -> Option<Datum> {
        match template {
            Template::Slot(slot) => Some(self.slots[*slot].clone()),
            _ => self.compute(template),
        }
    }

    #[inline(always)]
    fn values(&mut self, templates: &'r [Template], values: &mut Data) -> Option<()> {
        for template in templates {
            values.push(self.value(template)?);
        }
        Some(())
    }

    fn compute(&mut self, template: &'r Template) -> Option<Datum> {
        let mut values = Data::new();
        match template {
            Template::Slot(_) => self.value(template),
            Template::Constant(constant) => constant.value(self.graph),
            Template::Helper(helper, arguments) => {
                self.values(arguments, &mut values)?;
                (helper.body)(self.graph, &mut values)
            }
            Template::Call { callee, arguments, is_exact } => {
                let arguments = self.get(arguments)?;
                self.call_of(callee, arguments, *is_exact)
            }
            Template::SubQuery(kind, parts) => {
                let (arguments, plan): (Exprs, Rel) = (self.get(&parts[0])?, self.get(&parts[1])?);
                let fits = match kind {
                    SubQueryKind::In => self.graph.width(plan) == arguments.len(),
                    SubQueryKind::Scalar => self.graph.width(plan) == 1,
                    _ => true,
                };
                fits.then(|| self.graph.sub_query(*kind, &arguments, plan).wrap())
            }
            Template::Not(term) => Some(Datum::Truth(!self.test(term)?)),
            Template::Connective { decisive, terms } => {
                let mut answers = terms.iter().map(|term| self.test(term));
                answers.find(|it| *it != Some(!decisive)).unwrap_or(Some(!decisive)).map(bool::wrap)
            }
            Template::Same(sides) => {
                self.values(&sides[..], &mut values)?;
                Some(Datum::Truth(values[0].is_same(&values[1], self.graph)))
            }
            Template::Matches(value, pattern) => {
                let value = self.value(value)?;
                let fits = self.in_any_way(|this| this.matches(pattern, value.clone()));
                self.unmet = None;
                Some(fits.wrap())
            }
            Template::If(parts) => {
                let holds = self.test(&parts[0])?;
                self.unmet = None;
                self.value(&parts[if holds { 1 } else { 2 }])
            }
            Template::OrElse(options) => options.iter().find_map(|it| self.value(it)),
            Template::Choose(list) => {
                let list = self.value(list)?;
                list.item(self.choices.pick(list.len()))
            }
            Template::Setting(name, usual) => Some(self.call.setting(name, *usual).wrap()),
            Template::List(sort, parts) => {
                self.values(parts, &mut values)?;
                self.list_of(*sort, &values)
            }
            Template::Loop(each) => self.go_through(each),
            Template::Invocation(arguments, body) => self.invoke(arguments, body),
            Template::Record(construction) => self.construct(construction),
        }
    }

    fn call_of(&mut self, callee: &Callee, arguments: Exprs, is_exact: bool) -> Option<Datum> {
        let graph = &mut *self.graph;
        Some(Datum::Scalar(match callee {
            Callee::BuiltIn(Func::And) if !is_exact => graph.and(arguments.iter().copied()),
            Callee::BuiltIn(Func::Or) if !is_exact => graph.or(arguments.iter().copied()),
            Callee::BuiltIn(func) => {
                func.takes(arguments.len()).then(|| graph.call(*func, arguments))?
            }
            Callee::Named(name) => {
                let catalog = graph.catalog().clone();
                let name = catalog.function(name).map_or(&**name, |declared| &declared.name);
                graph.call(Func::Named(graph.name(name)), arguments)
            }
        }))
    }

    fn invoke(&mut self, arguments: &'r [(usize, Template)], body: &'r Body) -> Option<Datum> {
        for (slot, argument) in arguments {
            let value = self.value(argument)?;
            self.bind(*slot, value);
        }
        let mut answer = None;
        self.in_any_way(|this| {
            if body.guards.iter().all(|guard| this.passes(guard)) {
                answer = (body.outcomes.iter())
                    .find_map(|it| this.applicable(it).iter().find_map(|it| this.value(it)));
            }
            answer.is_some()
        });
        answer.or(body.is_test.then_some(Datum::Truth(false)))
    }

    /// Calls `step` with each item bound, until it gives false. Lists side by side must be of one
    /// length.
    fn for_each(
        &mut self,
        each: &'r Loop,
        mut step: impl FnMut(&mut Self, &Datum) -> Option<bool>,
    ) -> Option<()> {
        let lists = each.lists.iter().map(|(_, list)| self.value(list).map(|it| it.items()));
        let lists: SmallVec<[Data; 1]> = lists.collect::<Option<_>>()?;
        lists.iter().all(|list| list.len() == lists[0].len()).then_some(())?;
        self.spend(lists[0].len())?;
        for (at, item) in lists[0].iter().enumerate() {
            for ((slot, _), list) in each.lists.iter().zip(&lists) {
                self.bind(*slot, list[at].clone());
            }
            if !step(self, item)? {
                break;
            }
        }
        self.unmet = None;
        Some(())
    }

    fn go_through(&mut self, each: &'r Loop) -> Option<Datum> {
        let (mut parts, body) = (Data::new(), &each.body);
        let mut whole = match &each.kind {
            LoopKind::Until(decisive) => Some(Datum::Truth(!decisive)),
            LoopKind::Fold(_, first) => Some(self.value(first)?),
            _ => None,
        };
        self.for_each(each, |this, item| {
            match &each.kind {
                LoopKind::For => parts.push(this.value(body)?),
                LoopKind::Collect => parts.extend(this.value(body)),
                LoopKind::Keep => parts.extend(this.test(body)?.then(|| item.clone())),
                LoopKind::Until(decisive) if this.test(body)? == *decisive => {
                    whole = Some(Datum::Truth(*decisive));
                    return Some(false);
                }
                LoopKind::Until(_) => {}
                LoopKind::Fold(slot, _) => {
                    this.bind(*slot, whole.take()?);
                    whole = Some(this.value(body)?);
                }
            }
            this.spend(parts.last().filter(|_| this.checks).map_or(0, Datum::len)).map(|()| true)
        })?;
        whole.or_else(|| self.list_of(each.sort, &parts))
    }

    fn partition(&mut self, first_slot: usize, keep: &'r Loop) -> Option<()> {
        let mut halves = [Data::new(), Data::new()];
        self.for_each(keep, |this, item| {
            halves[usize::from(!this.test(&keep.body)?)].push(item.clone());
            Some(true)
        })?;
        for (slot, half) in (first_slot..).zip(&halves) {
            let list = Datum::concatenate(self.graph, keep.sort, half)?;
            self.bind(slot, list);
        }
        Some(())
    }

    fn construct(&mut self, construction: &'r Construction) -> Option<Datum> {
        let Construction { start, class, attributes, inputs, .. } = construction;
        if let (Start::Copy(original), None, [], Some(inputs)) =
            (start, class, &attributes[..], inputs)
        {
            let (original, inputs): (Rel, List<Rel>) = (self.get(original)?, self.get(inputs)?);
            let copy = self.graph.with_inputs(original, &inputs);
            return self.checked(copy, construction);
        }
        let mut original = None;
        let mut record = match start {
            Start::Blank(blank) => blank.clone(),
            Start::Copy(copied) => match self.value(copied)? {
                Datum::Call(call) => Record::Call(Arc::unwrap_or_clone(call)),
                Datum::Window(window) => Record::Window(Arc::unwrap_or_clone(window)),
                Datum::Scalar(expr) => match self.graph.scalar(expr) {
                    crate::plan::Scalar::Over(over) => Record::Over(over),
                    _ => return None,
                },
                plan => Record::Op(self.graph.op(*original.insert(Rel::unwrap(plan)?))),
            },
        };
        for (attribute, value) in attributes {
            let value = self.value(value)?;
            attribute.set(self.graph, &mut record, value)?;
        }
        let changes_call = attributes.iter().any(|(attribute, _)| {
            matches!(
                attribute,
                Attribute::Function | Attribute::Arguments | Attribute::ArgumentColumns
            )
        });
        let mut op = match record {
            Record::Op(op) => op,
            Record::Call(call) => return self.finish_call(call, changes_call),
            Record::Over(over) => return self.finish_over(*over, changes_call),
            Record::Window(window) => return Some(Datum::Window(window.into())),
        };
        let inputs: List<Rel> = match (inputs, original) {
            (Some(inputs), _) => self.get(inputs)?,
            (None, original) => {
                original.map_or_else(List::default, |it| self.graph.inputs(it).into())
            }
        };
        if !attributes.is_empty() {
            finish_operator(self.graph, &mut op, inputs.first().copied());
        }
        let rel = match (original, class) {
            (Some(original), None) => self.graph.copy(original, op, &inputs),
            _ => self.graph.add_as(class.clone().flatten(), Vec::new(), op, &inputs),
        };
        self.checked(rel, construction)
    }

    fn checked(&mut self, rel: Rel, construction: &Construction) -> Option<Datum> {
        if let Some(Err(fault)) = self.checks.then(|| self.graph.check(rel)) {
            let message =
                format!("rule {} built a bad {}: {fault}", self.rule, self.graph.class_name(rel));
            self.call.fail(Error::new(ErrorKind::Rule, message).at(construction.place.clone()));
            return None;
        }
        Some(rel.wrap())
    }

    /// A call of another function, or on other columns, has its type inferred when it is put in an aggregate.
    fn finish_call(&self, call: AggCall, is_new: bool) -> Option<Datum> {
        let fits = !is_new || call.func.takes(call.args.len() + call.constants.len());
        let ty = if is_new { Type::UNKNOWN } else { call.ty };
        fits.then(|| Datum::Call(AggCall { ty, ..call }.into()))
    }

    fn finish_over(&mut self, mut over: Over, is_new: bool) -> Option<Datum> {
        if is_new {
            over.call.func.takes(over.call.args.len()).then_some(())?;
            let types: Vec<_> = over.call.args.iter().map(|&arg| self.graph.ty(arg)).collect();
            over.call.ty = typing::aggregate_type(self.graph, over.call.func, &types, true);
        }
        Some(self.graph.over(over).wrap())
    }
}

/// Fills in what follows from the attributes that a rule has set.
fn finish_operator(graph: &mut Graph, op: &mut Op, input: Option<Rel>) {
    let Some(input) = input else { return };
    if let Op::Calc(_) = op {
        // A Calc's program has its input's row type, and so fixes the names of that.
        graph.read_row_type(input);
    }
    match op {
        Op::Project(Project { exprs, names, .. }) | Op::Calc(Calc { exprs, names, .. })
            if names.len() != exprs.len() =>
        {
            *names = default_names(graph, exprs, input);
        }
        Op::Aggregate(aggregate) => {
            let sets = aggregate.sets.iter().flat_map(|sets| sets.iter().cloned()).collect();
            *aggregate = aggregate.clone().with_sets(sets);
            let may_be_empty = aggregate.grouping_sets().iter().any(Columns::is_empty);
            if aggregate.calls.iter().any(|call| call.ty == Type::UNKNOWN) {
                let calls = Arc::make_mut(&mut aggregate.calls).iter_mut();
                for call in calls.filter(|call| call.ty == Type::UNKNOWN) {
                    call.ty = call_type(graph, call, input, may_be_empty);
                }
            }
        }
        _ => {}
    }
}

/// A column keeps its name, and anything else is called `$f3`.
fn default_names(graph: &Graph, exprs: &Exprs, input: Rel) -> Names {
    let names = exprs.iter().enumerate().map(|(index, &expr)| {
        let own = graph.as_column(expr).and_then(|column| graph.names(input).get(column).copied());
        own.unwrap_or_else(|| graph.name(&format!("$f{index}")))
    });
    uniquify(graph, names)
}
