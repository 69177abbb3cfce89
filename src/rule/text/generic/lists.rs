//! Going through lists of unknown length: plans by induction, and terms by kind.

use super::model::{Function, Model, Modelled, Node, PlanId, Role, Scalar, Value};
use super::result::concatenate;
use crate::plan::Func;
use crate::rule::text::datum::Sort;
use crate::rule::text::template::{Loop, LoopKind};

/// The most ways in which a test of one term may go.
const MAX_KINDS: usize = 16;

impl Model {
    pub fn go_through(&mut self, each: &Loop) -> Modelled<Option<Value>> {
        match (&each.kind, &each.lists[..]) {
            (LoopKind::Until(_), _) => {
                Ok(self.pick(&[Some(true), Some(false), None]).map(Value::Truth))
            }
            (LoopKind::Keep, _) => Ok(self.partition(each)?.map(|[kept, _]| kept)),
            (LoopKind::For, [(slot, list)]) => {
                let plans = match self.value(list)? {
                    Some(Value::Plans(plans)) => plans,
                    Some(_) => return Err("`for` over other than plans".into()),
                    None => return Ok(None),
                };
                let images = plans.into_iter().map(|plan| self.mapped(plan, *slot, each));
                let images: Option<Vec<_>> = images.collect::<Modelled<_>>()?;
                images.map(|images| concatenate(each.sort, images)).transpose()
            }
            _ => Err("`fold`, `collect` or `zip`".into()),
        }
    }

    /// What `for` makes of one plan or, by induction on their number, of several.
    fn mapped(&mut self, plan: PlanId, slot: usize, each: &Loop) -> Modelled<Option<Value>> {
        let image_of = |this: &mut Self, item| {
            this.bind(slot, Value::Plan(item));
            this.value(&each.body)
        };
        let Node::Others(kind) = self.plan(plan).node else { return image_of(self, plan) };
        let (layout, chosen) = (self.layout(plan), self.chosen);
        let [a, b] = [0; 2].map(|_| self.unknown_plan(layout.clone()));
        let both = self.add(Node::SetOp(kind, true), &[a, b], layout.clone());
        let mut images = Vec::new();
        for item in [self.plan(plan).inputs[0], both, a, b] {
            let item = self.add(Node::Built, &[item], layout.clone());
            match image_of(self, item)? {
                Some(Value::Plan(image)) if self.chosen == chosen => images.push(image),
                _ => return Err("a `for` that may treat its plans differently".into()),
            }
        }
        let layout = self.layout(images[0]);
        let parts = self.add(Node::SetOp(kind, true), &images[2..], layout.clone());
        self.inductions.push([images[1], parts]);
        Ok(Some(Value::Plan(self.add(Node::Others(kind), &images[..1], layout))))
    }

    /// Sorts the terms of conditions. Each way in which the test can go gets a function of its own,
    /// which stands for the AND of all the terms that go that way, and is TRUE if there is none.
    pub fn partition(&mut self, keep: &Loop) -> Modelled<Option<[Value; 2]>> {
        let ([(slot, list)], Sort::Scalars) = (&keep.lists[..], keep.sort) else {
            return Err("sorting out other than the terms of a condition".into());
        };
        let Some(list) = self.value(list)? else { return Ok(None) };
        let (mut halves, mut may_fail) = ([Vec::new(), Vec::new()], false);
        for item in super::result::known_scalars(list)? {
            let (id, args) = match &item {
                Scalar::Conjuncts(inner) if let Scalar::Unknown(id, args) = &**inner => {
                    (*id, args.clone())
                }
                Scalar::Unknown(id, args) if self.functions[*id].role == Role::Terms(Func::And) => {
                    (*id, args.clone())
                }
                _ => return Err("sorting out other than the terms of a condition".into()),
            };
            for whole in self.leaves(id) {
                for (term, answer) in self.kinds_of_term(whole, &args, *slot, keep)? {
                    may_fail |= answer.is_none();
                    if let Some(passes) = answer {
                        self.functions[whole].terms.push(term);
                        halves[usize::from(!passes)].push(Scalar::Unknown(term, args.clone()));
                    }
                }
            }
        }
        Ok((!(may_fail && self.flip())).then(|| halves.map(Value::Scalars)))
    }

    fn leaves(&self, id: usize) -> Vec<usize> {
        match &self.functions[id].terms[..] {
            [] => vec![id],
            terms => terms.iter().flat_map(|&term| self.leaves(term)).collect(),
        }
    }

    /// A new function for each way that the test goes on a term of `whole`, with the answer there.
    fn kinds_of_term(
        &mut self,
        whole: usize,
        args: &[Scalar],
        slot: usize,
        keep: &Loop,
    ) -> Modelled<Vec<(usize, Option<bool>)>> {
        let (outer, mut kinds) = (std::mem::take(&mut self.choices), Vec::new());
        while kinds.is_empty() || self.choices.advance() {
            let known = |it: &Self| (it.plans.clone(), it.steady.clone(), it.unique.clone());
            let (before, functions, answers) =
                (known(self), self.functions.clone(), self.answers.clone());
            let (term, role) = (functions.len(), Role::Terms(Func::And));
            self.functions.push(Function { role, rejects: Vec::new(), ..functions[whole].clone() });
            self.bind(slot, Value::Scalar(Scalar::Unknown(term, args.to_vec())));
            kinds.push((term, self.test_of(&keep.body)?));
            // Only what holds of an AND of any number of such terms is kept.
            self.functions[term].rejects.clear();
            self.answers = answers;
            let is_plain =
                matches!(functions[whole].role, Role::Condition | Role::Terms(Func::And));
            let learns_more = before != known(self) || self.functions[..term] != functions;
            if !is_plain
                || learns_more
                || self.functions.len() > term + 1
                || kinds.len() > MAX_KINDS
            {
                return Err("this test of a condition's terms".into());
            }
        }
        self.choices = outer;
        Ok(kinds)
    }
}
