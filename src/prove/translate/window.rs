//! Window functions, as aggregates over the rows that each row sees.

use itertools::Itertools;

use super::aggregate::{Fold, ignores_order, is_volatile};
use super::bag::{self, Bag, Part};
use super::order::precedes;
use super::scalar::Scope;
use super::{Translated, Translator};
use crate::eval::{overs, tells_peers_apart};
use crate::plan::{AggFunc, Exclusion, Expr, FrameBound, Over, SortKey};
use crate::prove::algebra::Term;

/// The rows of a window. Each has the arguments, then the partition's keys, then its position.
struct Window<'a> {
    over: &'a Over,
    order: Vec<SortKey<()>>,
    rows: Vec<Part>,
}

impl Window<'_> {
    fn partition<'p>(&self, part: &'p Part) -> &'p [Term] {
        &part.row[self.over.call.args.len()..][..self.over.partition.len()]
    }
}

fn position(part: &Part) -> Term {
    part.row[part.row.len() - 1]
}

impl Translator<'_, '_> {
    /// For each part, the value of every window function in `exprs`.
    pub(super) fn windows(
        &mut self,
        exprs: &[Expr],
        parts: &[Part],
    ) -> Translated<Vec<Vec<(Expr, Term)>>> {
        let mut values = vec![Vec::new(); parts.len()];
        for (expr, over) in overs(self.graph, exprs) {
            if is_volatile(over.call.func) || self.has_volatile_argument(expr) {
                return Err("a window over a volatile expression".into());
            }
            let window = self.window(&over, parts)?;
            let others = window.rows.iter().map(|part| part.copy(self.terms)).collect_vec();
            for (own, values) in window.rows.iter().zip(&mut values) {
                let members = bag::matching(self.terms, &others, |terms, other| {
                    terms.all_same(window.partition(other), window.partition(own))
                });
                let value = self.for_row(&own.variables, &[], &[], |this| {
                    this.window_value(&window, own, members)
                });
                values.push((expr, value?));
                self.within_budget(0)?;
            }
        }
        Ok(values)
    }

    fn has_volatile_argument(&self, over: Expr) -> bool {
        self.graph.args(over).iter().any(|&arg| self.graph.is_volatile(arg))
    }

    fn window<'o>(&mut self, over: &'o Over, parts: &[Part]) -> Translated<Window<'o>> {
        let order: Vec<_> = over.order.iter().map(|key| self.settled(key)).try_collect()?;
        let mut rows = Vec::new();
        for part in parts {
            let compared = over.partition.iter().copied().chain(over.order.iter().map(|it| it.key));
            let exprs = over.call.args.iter().copied().chain(compared).collect_vec();
            let values = self.for_row(&part.variables, &[], &[], |this| {
                this.all_typed(&exprs, &mut Scope::new(&part.row))
            })?;
            let (args, compared) = values.split_at(over.call.args.len());
            let mut row = args.iter().map(|arg| arg.0).collect_vec();
            row.extend(compared.iter().map(|&value| self.class_of(value)));
            let keys = row.split_off(args.len() + over.partition.len());
            rows.push(Part { row, keys, ..part.clone() });
        }
        let mut window = Window { over, order, rows };
        let needs_positions = tells_peers_apart(over)
            || !ignores_order(over.call.func) && over.call.func.allows_frame();
        let mut positions = vec![Term::NULL; parts.len()];
        if needs_positions {
            let rows = Bag { parts: window.rows.clone(), order: window.order.clone(), slice: None };
            let Bag { parts, order, .. } = self.without_ties(&rows, "window");
            let others = parts.iter().map(|part| part.copy(self.terms)).collect_vec();
            for (own, position) in parts.iter().zip(&mut positions) {
                let earlier = bag::matching(self.terms, &others, |terms, other| {
                    let is_member = terms.all_same(window.partition(other), window.partition(own));
                    let is_earlier = precedes(terms, &order, &other.keys, &own.keys);
                    terms.and([is_member, is_earlier])
                });
                *position = bag::count(self.terms, &earlier);
            }
        }
        window.rows.iter_mut().zip(positions).for_each(|(part, position)| part.row.push(position));
        Ok(window)
    }

    fn window_value(
        &mut self,
        window: &Window,
        own: &Part,
        members: Vec<Part>,
    ) -> Translated<Term> {
        let call = &window.over.call;
        let mut types = call.args.iter().map(|&arg| self.graph.ty(arg)).collect_vec();
        let mut func = call.func;
        if func == AggFunc::NthValue && own.row.get(1) == Some(&Term::ONE) && types.len() == 2 {
            (func, _) = (AggFunc::FirstValue, types.pop());
        }
        let (distinct, ignore_nulls) = (call.distinct, call.ignore_nulls);
        let fold = Fold { func, distinct, ignore_nulls, args: &types, ty: call.ty };
        let args = |part: &Part| Part { row: part.row[..types.len()].to_vec(), ..part.clone() };
        let earlier = bag::matching(self.terms, &members, |terms, other| {
            precedes(terms, &window.order, &other.keys, &own.keys)
        });
        let before = match func {
            AggFunc::RowNumber => position(own),
            AggFunc::Rank => bag::count(self.terms, &earlier),
            AggFunc::DenseRank => {
                let keys = earlier.iter().map(|it| Part { row: it.keys.clone(), ..it.clone() });
                let keys = bag::distinct(self.terms, &keys.collect_vec(), window.order.len());
                bag::count(self.terms, &[keys])
            }
            AggFunc::PercentRank | AggFunc::CumeDist => {
                let later = bag::matching(self.terms, &members, |terms, other| {
                    precedes(terms, &window.order, &own.keys, &other.keys)
                });
                let counts = [earlier, later, members].map(|rows| bag::count(self.terms, &rows));
                let name = self.fold_name(&fold);
                return Ok(self.opaque_aggregate(&name, &[], &counts, call.ty));
            }
            _ => {
                let seen =
                    if func.allows_frame() { self.frame(window, own, &members)? } else { members };
                if ignores_order(func) {
                    return self.fold(&fold, seen.iter().map(args).collect());
                }
                let numbered = |part: &Part| {
                    let mut row = args(part);
                    row.row.push(position(part));
                    row
                };
                let (name, seen) = (self.fold_name(&fold), seen.iter().map(numbered).collect_vec());
                return Ok(self.opaque_aggregate(&name, &seen, &numbered(own).row, call.ty));
            }
        };
        Ok(self.terms.add([before, Term::ONE]))
    }

    /// Those of `members` that are in the frame of the row `own`.
    fn frame(&mut self, window: &Window, own: &Part, members: &[Part]) -> Translated<Vec<Part>> {
        let frame = window.over.frame;
        if frame.exclude != Exclusion::NoOthers {
            return Err("a frame with EXCLUDE".into());
        }
        let mut seen = Vec::new();
        for other in members {
            let starts = self.is_inside(window, frame.lower, true, own, other)?;
            let ends = self.is_inside(window, frame.upper, false, own, other)?;
            let is_inside = self.terms.and([starts, ends]);
            seen.push(other.given(self.terms, is_inside));
        }
        Ok(seen)
    }

    /// Whether `other` is on the inner side of one end of the frame of `own`.
    fn is_inside(
        &mut self,
        window: &Window,
        bound: FrameBound,
        is_lower: bool,
        own: &Part,
        other: &Part,
    ) -> Translated<Term> {
        let (a, b) = if is_lower { (other, own) } else { (own, other) };
        let is_outside = match bound {
            FrameBound::UnboundedPreceding | FrameBound::UnboundedFollowing => Term::FALSE,
            FrameBound::CurrentRow if window.over.frame.rows => {
                self.terms.less(position(a), position(b))
            }
            FrameBound::CurrentRow => precedes(self.terms, &window.order, &a.keys, &b.keys),
            FrameBound::Preceding(offset) | FrameBound::Following(offset) => {
                if self.graph.columns_end(offset) > 0 {
                    return Err("a frame whose size depends on the row".into());
                }
                let (distance, ty) = self.typed(offset, &mut Scope::new(&[]))?;
                let side = (matches!(bound, FrameBound::Preceding(_)), is_lower);
                let (name, args) = match window.over.frame.rows {
                    true => (format!("beyond rows {side:?}"), vec![position(own), position(other)]),
                    false => {
                        let keys = window.over.order.iter().map(|key| self.graph.ty(key.key));
                        let name = self.overload("beyond range", &keys.collect_vec(), ty);
                        (
                            format!("{name} {side:?} {:?}", window.order),
                            [&own.keys[..], &other.keys].concat(),
                        )
                    }
                };
                self.terms.predicate(&name, &[args, vec![distance]].concat())
            }
        };
        Ok(self.terms.not(is_outside))
    }
}
