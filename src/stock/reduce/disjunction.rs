//! Rules that add to a condition what its ORs imply of one table or one join input.

use itertools::Itertools;

use super::lineage::tables_of_columns;
use crate::plan::{Expr, Filter, Func, Graph, Join, JoinType, Op, Rel};
use crate::rule::Call;
use crate::rule::toolkit::scope::{Reads, reads};
use crate::simplify;
use crate::util::{deep, java_bucket, java_hash};

pub fn imply_per_table(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let tables = tables_of_columns(graph, call[0]);
    let place_of = |graph: &Graph, term| {
        let columns = graph.columns_used(&[term]);
        let mut sources = columns.iter().map(|column| tables.get(column).and_then(Option::as_ref));
        match sources.all_equal_value() {
            Ok(Some(table)) => Place::One(format!("{}.#{}", table.name, table.number)),
            _ => Place::Several,
        }
    };
    extend_condition(graph, call, &place_of, |terms| !terms.is_empty())
}

pub fn imply_per_input(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    use JoinType::*;
    let join = *call.operators().last()?;
    let takes_terms = match (graph.get::<Join>(join)?.join_type, join == call[0]) {
        (Inner, _) | (Semi, true) => [true, true],
        (Left | Semi | Anti | LeftMark, false) | (Right, true) => [true, false],
        (Right, false) | (Left, true) => [false, true],
        _ => [false, false],
    };
    let left = graph.width(graph.input(join));
    let place_of = |graph: &Graph, term| match (reads(graph, term, left), takes_terms) {
        (Reads::Left, [true, _]) => Place::One("left".into()),
        (Reads::Right, [_, true]) => Place::One("right".into()),
        (Reads::Both, _) => Place::Several,
        _ => Place::Nowhere,
    };
    extend_condition(graph, call, &place_of, |terms| {
        terms.sort();
        true
    })
}

/// `arrange` orders the implied terms, and says whether to rebuild the condition with them.
fn extend_condition(
    graph: &mut Graph,
    call: &mut Call,
    place_of: &dyn Fn(&Graph, Expr) -> Place,
    arrange: fn(&mut Terms) -> bool,
) -> Option<Rel> {
    let mut op = graph.op(call[0]);
    if let Op::Join(join) = &op {
        call.require(join.match_condition.is_none(), "it is not an ASOF join")?;
    }
    let (Op::Filter(Filter { condition, .. }) | Op::Join(Join { condition, .. })) = &mut op else {
        return None;
    };
    let bloat = graph.settings().builder.bloat;
    let room = if bloat > 0 { bloat as isize } else { isize::MAX / 2 };
    let mut terms = Implications { graph, place_of, room }.of(*condition).unwrap_or_default();
    call.require(arrange(&mut terms), "it implies something of one table")?;
    let added = terms.into_iter().map(|(_, term)| term);
    let extended = simplify::and(graph, [*condition].into_iter().chain(added));
    call.require(!graph.same(extended, *condition), "it implies something new, within the bloat")?;
    *condition = extended;
    let inputs = match *call.operators() {
        [_, join] => vec![join],
        _ => graph.inputs(call[0]).to_vec(),
    };
    let result = graph.copy(call[0], op, &inputs);
    let keeps_types = graph.peek_types(result) == graph.peek_types(call[0]);
    call.insist(
        keeps_types,
        "the mark of a mark join stays nullable",
        "makes a mark that can be UNKNOWN a NOT NULL one",
    )
    .map(|()| result)
}

/// Where a term could be evaluated.
enum Place {
    One(String),
    Several,
    Nowhere,
}

/// A condition for each of some places.
type Terms = Vec<(String, Expr)>;

struct Implications<'a> {
    graph: &'a mut Graph,
    place_of: &'a dyn Fn(&Graph, Expr) -> Place,
    /// How many more nodes may be added.
    room: isize,
}

impl Implications<'_> {
    /// What `condition` implies of each place, or `None` if that outgrows the room.
    fn of(&mut self, condition: Expr) -> Option<Terms> {
        if self.graph.columns_end(condition) == 0 {
            return Some(Terms::new());
        }
        match ((self.place_of)(self.graph, condition), self.graph.func(condition)) {
            (Place::One(place), _) if !self.graph.is_volatile(condition) => {
                self.grow(&[condition], &[])?;
                Some(vec![(place, condition)])
            }
            (Place::Nowhere, _) => Some(Terms::new()),
            (_, Some(Func::And)) => deep(|| self.of_all(condition)),
            (_, Some(Func::Or)) => deep(|| self.of_any(condition)),
            _ => Some(Terms::new()),
        }
    }

    fn of_all(&mut self, condition: Expr) -> Option<Terms> {
        let mut all = Terms::new();
        for part in self.distinct(simplify::conjunctions(self.graph, condition)) {
            for (place, term) in self.of(part)? {
                let Some((_, earlier)) = all.iter_mut().find(|(known, _)| *known == place) else {
                    all.push((place, simplify::and(self.graph, [term])));
                    continue;
                };
                let both = simplify::and(self.graph, [term, *earlier]);
                self.grow(&[both], &[term, std::mem::replace(earlier, both)])?;
            }
        }
        let capacity = (all.len() * 4).div_ceil(3).max(16);
        Some(in_java_order(all, capacity))
    }

    fn of_any(&mut self, condition: Expr) -> Option<Terms> {
        let mut parts = self.distinct(simplify::disjunctions(self.graph, condition)).into_iter();
        let first = self.of(parts.next()?)?;
        let capacity = first.len() * 4 / 3 + 1;
        let mut common = in_java_order(first, capacity);
        for part in parts {
            let terms = self.of(part)?;
            for (place, earlier) in std::mem::take(&mut common) {
                let Some(&(_, term)) = terms.iter().find(|(known, _)| *known == place) else {
                    self.grow(&[], &[earlier])?;
                    continue;
                };
                let either = simplify::or(self.graph, [earlier, term]);
                self.grow(&[either], &[earlier, term])?;
                common.push((place, either));
            }
            if common.is_empty() {
                break;
            }
        }
        Some(common)
    }

    fn distinct(&self, terms: Vec<Expr>) -> Vec<Expr> {
        terms.into_iter().unique_by(|&term| self.graph.normal(term)).collect()
    }

    fn grow(&mut self, added: &[Expr], removed: &[Expr]) -> Option<()> {
        let size = |exprs: &[Expr]| exprs.iter().map(|&it| self.graph.size(it)).sum::<usize>();
        self.room -= size(added) as isize - size(removed) as isize;
        (self.room >= 0).then_some(())
    }
}

/// Calcite adds the terms in the order of a Java `HashMap`, made to hold `capacity` entries.
fn in_java_order(mut terms: Terms, capacity: usize) -> Terms {
    terms.sort_by_key(|(place, _)| java_bucket(java_hash(place), capacity.next_power_of_two()));
    terms
}
