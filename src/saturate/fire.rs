//! Running a rule on a match, and adding its results to the match's class.

use egg::Id;
use smallvec::SmallVec;

use super::block;
use super::log::Entry;
use super::members::M;
use super::order::Order;
use super::pattern::{Bound, IN_BLOCK, Match};
use super::space::{Leap, Space, may_leap};
use crate::hep::{check_signature, require_input_widths};
use crate::plan::{Contents, Expr, Func, Graph, Kind, Rel};
use crate::rule::{Call, Meaning, SharedRule};
use crate::util::{HashMap, HashSet};
use crate::{Error, ErrorKind, Result};

/// What came of a match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// The rule did not run, or offered nothing.
    Declined,
    /// Its results were known.
    Known,
    Changed,
}

/// A match as a rule is shown it.
struct Shown {
    operators: SmallVec<[Rel; 4]>,
    /// Which column of the matched member each column of the topmost operator is.
    order: Order,
    /// In the log: the whole match, and then the other operators that were asked for.
    terms: SmallVec<[Id; 4]>,
}

impl Space {
    /// Runs the rule of a match, if the budget allows and it has not run yet.
    pub fn fire(&mut self, graph: &mut Graph, found: &Match) -> Effect {
        if !self.admit(graph, found) {
            return Effect::Declined;
        }
        let shown = self.show(graph, found);
        let (rule, members) = (&self.patterns[found.rule].rule, &self.members);
        let results = run_rule(graph, rule, &shown.operators, |it| members.at_handle(it).is_some());
        self.tallies[found.rule].fired += 1;
        let results = results.unwrap_or_else(|error| {
            self.complaints.entry(found.rule).or_insert_with(|| error.message().into());
            SmallVec::new()
        });
        if results.is_empty() {
            return Effect::Declined;
        }
        let (known, mut changed) = (self.members.len(), false);
        for result in results {
            changed |= self.add_result(graph, found, &shown, result);
        }
        if changed || self.members.len() > known { Effect::Changed } else { Effect::Known }
    }

    /// Makes handles in which each bound member is the input of the one above, as under Hep.
    fn show(&mut self, graph: &mut Graph, found: &Match) -> Shown {
        let mut operators: SmallVec<[Rel; 4]> = SmallVec::new();
        let mut terms: SmallVec<[Id; 4]> = SmallVec::new();
        for bound in &found.bound {
            operators.push(self.members[bound.member].rel);
            terms.push(self.members[bound.member].term);
        }
        let (mut order, mut asked_for) = (Order::default(), SmallVec::new());
        for (index, bound) in found.bound.iter().enumerate().rev() {
            let (members, slots) = (&self.members, &self.patterns[found.rule].slots);
            if slots[index].takes_any {
                continue;
            }
            let member = &members[bound.member];
            let classes = || member.inputs.iter().map(|&input| members.class(input));
            let mut inputs: SmallVec<[Rel; 2]> = classes().map(|m| members.as_input(m)).collect();
            let mut below: SmallVec<[Id; 2]> = classes().map(|m| members[m].term).collect();
            let mut reordered: SmallVec<[(usize, M); 2]> = SmallVec::new();
            let mut is_over_join = false;
            for child in (index + 1..slots.len()).filter(|&child| slots[child].parent == index) {
                let Bound { member: beneath, via } = found.bound[child];
                let class = members.class(via.unwrap_or(beneath));
                let anywhere = || classes().position(|input| input == class);
                let Some(at) = slots[child].position.or_else(anywhere) else { continue };
                (inputs[at], below[at]) = (operators[child].opaque(), terms[child]);
                reordered.extend(via.map(|via| (at, via)));
                is_over_join |= !slots[child].takes_any && self.is_block_join(graph, beneath);
            }
            let mut rows: SmallVec<[(Order, usize); 2]> = SmallVec::new();
            if !reordered.is_empty() {
                rows.extend(inputs.iter().map(|&r| (Order::default(), graph.peek_types(r).len())));
            }
            for (at, via) in reordered {
                rows[at].0 = self.members[via].reorders.clone().unwrap_or_default();
                below[at] = self.term(via, [below[at]]);
                asked_for.push(below[at]);
            }
            terms[index] = self.term(bound.member, below);
            asked_for.push(terms[index]);

            let (rel, moves) = (operators[index], Order::side_by_side(&rows));
            let closes = index == 0 && is_over_join && self.is_block_join(graph, bound.member);
            if closes || !moves.is_identity() {
                let op = graph.op(rel).map_scalars(|condition| {
                    let closed = closes.then(|| self.closed_condition(graph, bound.member));
                    moves.apply(graph, closed.flatten().unwrap_or(condition))
                });
                (operators[index], order) = (graph.copy(rel, op, &inputs), moves.inverse());
            } else if graph.inputs(rel) != &inputs[..] {
                operators[index] = graph.with_inputs(rel, &inputs);
            }
        }
        asked_for.reverse();
        Shown { operators, order, terms: asked_for }
    }

    fn is_block_join(&self, graph: &Graph, member: M) -> bool {
        let member = &self.members[member];
        self.keeps_one_order
            && member.fits.contains(IN_BLOCK)
            && graph.kind(member.rel) == Kind::Join
    }

    /// A join's condition, with every equality between its inputs that follows from it and from
    /// them. A rule that regroups joins can then give each new one all that applies to it, whichever
    /// of the equalities happen to be written.
    fn closed_condition(&mut self, graph: &mut Graph, join: M) -> Option<Expr> {
        if let Some(&closed) = self.closed_conditions.get(&join) {
            return Some(closed);
        }
        let (rel, inputs) = (self.members[join].rel, self.members[join].inputs.clone());
        let condition = block::condition(graph, rel)?;
        let (block, _) = self.block(graph, &inputs, condition)?;
        let mut terms = vec![condition];
        for pair in block.equalities_across(graph.peek_types(graph.input(rel)).len()) {
            let pair = pair.map(|column| graph.column_of(rel, column));
            terms.push(graph.call(Func::Eq, pair));
        }
        let closed = graph.and(terms);
        self.closed_conditions.insert(join, closed);
        Some(closed)
    }

    /// Says whether two classes were merged, or a one-way step was found.
    fn add_result(&mut self, graph: &mut Graph, found: &Match, shown: &Shown, result: Rel) -> bool {
        let (matched, rule) = (shown.operators[0], self.rule_names[found.rule]);
        let is_equal = graph.signature(matched) == graph.signature(result)
            && self.patterns[found.rule].rule.spec().meaning() == Meaning::Equivalent;
        if !is_equal && !may_leap(graph, [matched, result]) {
            return false;
        }
        let old = self.view(found.root(), shown.terms[0]).reordered(&shown.order);
        let new = self.place(graph, result, is_equal.then_some(&old), &mut HashMap::default());
        let is_same_class = self.members.class(new.class) == self.members.class(old.class);
        self.tallies[found.rule].reordered += usize::from(new.is_known_block && is_same_class);
        let is_kept_apart = new.order.is_identity() && !is_same_class;
        let (from, to) = match old.exact {
            // Whatever else has a join's own order goes with it, so that its link serves both.
            Some(exact) if is_kept_apart => (exact, (new.class, new.term)),
            _ => ((old.class, old.term), self.in_order_of(graph, &new, &old)),
        };
        let entry =
            Entry { old: from.1, new: to.1, rule: Some(rule), bound: Some(shown.terms.clone()) };
        if is_equal {
            self.log.equalities.push(entry);
            return self.members.merge(graph, from.0, to.0);
        }
        let (from, to) = (self.members.class(from.0), self.members.class(to.0));
        from != to && self.leaps.insert((from, to), Leap { from, to, entry }).is_none()
    }
}

/// Runs a rule on the operators that it matched, and checks those in its results that are not known.
pub(crate) fn run_rule(
    graph: &mut Graph,
    rule: &SharedRule,
    operators: &[Rel],
    is_known: impl Fn(Rel) -> bool,
) -> Result<SmallVec<[Rel; 2]>> {
    operators.iter().try_for_each(|&rel| require_input_widths(graph, rule, rel))?;
    let mut call = Call { bound: operators.into(), ..Call::default() };
    if rule.matches(graph, &mut call) {
        rule.apply(graph, &mut call);
        call.keep_typed_results(graph);
    }
    if let Some(error) = call.error {
        return Err(error);
    }
    let (mut pending, mut seen) = (call.results.to_vec(), HashSet::default());
    while let Some(rel) = pending.pop() {
        if is_known(rel) || !seen.insert(rel) {
            continue;
        }
        let lacks_schema = graph.own_contents(rel).contains(Contents::UNKNOWN_COLUMNS);
        let fault = graph.check(rel).err().or(lacks_schema.then(|| "it needs a schema".into()));
        if let Some(fault) = fault {
            let (rule, class) = (rule.spec().name(), graph.class_name(rel));
            let message = format!("rule {rule} built a bad {class}: {fault}");
            return Err(Error::new(ErrorKind::Rule, message));
        }
        pending.extend(graph.inputs(rel));
    }
    call.results.iter().try_for_each(|&new| check_signature(graph, rule, call.bound[0], new))?;
    Ok(call.results)
}
