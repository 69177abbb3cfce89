//! Window functions.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::aggregate::is_order_sensitive;
use super::engine::Use;
use super::run::{Run, Runs, order};
use super::{Datum, Failure, Outcome, Tuple, calendar};
use crate::plan::{
    AggFunc, Direction, Exclusion, Expr, FrameBound, Graph, Over, Scalar, SortKey, Type,
};

/// One row of a partition.
struct Member<'a> {
    /// Its position in the input.
    index: usize,
    row: &'a Tuple,
    keys: Tuple,
    args: Tuple,
}

/// A partition, in order.
struct Partition<'a> {
    over: &'a Over,
    keys: &'a [SortKey],
    members: Vec<Member<'a>>,
}

impl Run<'_> {
    /// For each row, the value of every window function in `exprs`. Empty if there are none.
    pub(super) fn windows(
        &mut self,
        exprs: &[Expr],
        runs: &Runs,
    ) -> Outcome<Vec<Vec<(Expr, Datum)>>> {
        let mut values = Vec::new();
        for (expr, over) in overs(self.graph, exprs) {
            let rows = runs.iter().flatten().collect_vec();
            values.resize(rows.len(), Vec::new());
            let keys =
                over.order.iter().enumerate().map(|(at, key)| key.with_key(at)).collect_vec();
            for partition in self.partitions(&over, &keys, &rows)? {
                self.spend(partition.members.len().pow(2))?;
                for (at, member) in partition.members.iter().enumerate() {
                    values[member.index].push((expr, self.window_value(&partition, at)?));
                }
            }
        }
        values.iter_mut().for_each(|row| row.sort_unstable_by_key(|(expr, _)| *expr));
        Ok(values)
    }

    fn partitions<'p>(
        &mut self,
        over: &'p Over,
        keys: &'p [SortKey],
        rows: &[&'p Tuple],
    ) -> Outcome<Vec<Partition<'p>>> {
        let key_exprs = over.order.iter().map(|key| key.key).collect_vec();
        let mut partitions = BTreeMap::<Tuple, Vec<Member<'_>>>::new();
        for (index, &row) in rows.iter().enumerate() {
            let member = Member {
                index,
                row,
                keys: self.keys_of(&key_exprs, row, Use::Order)?,
                args: self.values(&over.call.args, row)?,
            };
            let key = self.keys_of(&over.partition, row, Use::Equality)?;
            partitions.entry(key).or_default().push(member);
        }
        for members in partitions.values_mut() {
            members.sort_by(|a, b| order(keys, &a.keys, &b.keys));
            if tells_peers_apart(over) {
                for peers in members.chunk_by_mut(|a, b| a.keys == b.keys) {
                    self.choices.permute(peers, |member| member.row);
                }
            }
        }
        Ok(partitions.into_values().map(|members| Partition { over, keys, members }).collect())
    }

    fn keys_of(&mut self, exprs: &[Expr], row: &[Datum], used: Use) -> Outcome<Tuple> {
        let (values, types) = (self.values(exprs, row)?, self.types_of(exprs));
        Ok(self.keys(&values, &types, used))
    }

    pub(super) fn types_of(&self, exprs: &[Expr]) -> Vec<Type> {
        exprs.iter().map(|&expr| self.graph.ty(expr)).collect()
    }

    fn window_value(&mut self, partition: &Partition<'_>, at: usize) -> Outcome {
        let (call, members) = (&partition.over.call, &partition.members);
        let (own, count) = (&members[at], members.len());
        if !call.func.takes(own.args.len()) {
            return Err(Failure::ill_typed());
        }
        let before = members.iter().take_while(|member| member.keys != own.keys).count();
        let peers = members.iter().filter(|member| member.keys == own.keys).count();
        let number = |number: usize| Ok(Datum::Int(number as i64));
        let usable = |member: &&Member<'_>| !call.ignore_nulls || !member.args[0].is_null();
        let amount = |position: usize| match own.args.get(position) {
            Some(Datum::Int(amount @ 0..)) => Ok(*amount as usize),
            None => Ok(1),
            _ => Err(Failure::unsupported("a window function's count that is NULL or negative")),
        };
        match call.func {
            AggFunc::RowNumber => number(at + 1),
            AggFunc::Rank => number(before + 1),
            AggFunc::DenseRank => {
                number(members[..=at].iter().map(|member| &member.keys).dedup().count())
            }
            AggFunc::PercentRank => Ok(Datum::Double(before as f64 / (count - 1).max(1) as f64)),
            AggFunc::CumeDist => Ok(Datum::Double((before + peers) as f64 / count as f64)),
            AggFunc::Ntile => {
                let tiles = amount(0)?.clamp(1, count);
                let sizes =
                    (0..tiles).map(|tile| count / tiles + usize::from(tile < count % tiles));
                number(
                    sizes
                        .zip(1..)
                        .flat_map(|(size, tile)| vec![tile; size])
                        .nth(at)
                        .unwrap_or(tiles),
                )
            }
            AggFunc::Lead | AggFunc::Lag => {
                let other = match amount(1)?.checked_sub(1) {
                    None => Some(own),
                    Some(skip) if call.func == AggFunc::Lead => {
                        members[at + 1..].iter().filter(usable).nth(skip)
                    }
                    Some(skip) => members[..at].iter().rev().filter(usable).nth(skip),
                };
                let value = other.map(|member| &member.args[0]).or(own.args.get(2));
                self.typed(value.cloned().unwrap_or(Datum::Null), call.ty)
            }
            AggFunc::NthValue => {
                let nth = self
                    .frame(partition, at)?
                    .into_iter()
                    .filter(usable)
                    .nth(amount(1)?.wrapping_sub(1));
                Ok(nth.map_or(Datum::Null, |member| member.args[0].clone()))
            }
            func => {
                let args =
                    self.frame(partition, at)?.iter().map(|member| member.args.clone()).collect();
                let types = self.types_of(&call.args);
                let args = if call.distinct { self.distinct(args, &types) } else { args };
                self.fold(func, call.ignore_nulls, args, &types, call.ty)
            }
        }
    }

    fn frame<'p>(
        &mut self,
        partition: &'p Partition<'p>,
        at: usize,
    ) -> Outcome<Vec<&'p Member<'p>>> {
        let (frame, members) = (partition.over.frame, &partition.members);
        let (lower, upper) =
            (self.bound(partition, at, frame.lower)?, self.bound(partition, at, frame.upper)?);
        let inside = |&(position, member): &(usize, &Member<'_>)| {
            let side = |bound: &Tuple| match frame.rows {
                true => Datum::Int(position as i64).cmp(&bound[0]),
                false => order(partition.keys, &member.keys, bound),
            };
            let excluded = match frame.exclude {
                Exclusion::NoOthers => false,
                Exclusion::CurrentRow => position == at,
                Exclusion::Ties => position != at && member.keys == members[at].keys,
                Exclusion::Group => member.keys == members[at].keys,
            };
            !excluded
                && lower.iter().all(|b| side(b).is_ge())
                && upper.iter().all(|b| side(b).is_le())
        };
        Ok(members.iter().enumerate().filter(inside).map(|(_, member)| member).collect())
    }

    /// One end of a frame: a position under ROWS, and keys under RANGE.
    fn bound(
        &mut self,
        partition: &Partition<'_>,
        at: usize,
        bound: FrameBound,
    ) -> Outcome<Option<Tuple>> {
        let (own, rows) = (&partition.members[at], partition.over.frame.rows);
        let here = if rows { vec![Datum::Int(at as i64)] } else { own.keys.clone() };
        let (expr, sign) = match bound {
            FrameBound::UnboundedPreceding | FrameBound::UnboundedFollowing => return Ok(None),
            FrameBound::CurrentRow => return Ok(Some(here)),
            FrameBound::Preceding(offset) => (offset, -1),
            FrameBound::Following(offset) => (offset, 1),
        };
        let descending =
            !rows && partition.keys.iter().any(|key| key.direction == Direction::Descending);
        let sign: i64 = if descending { -sign } else { sign };
        Ok(Some(vec![match (&here[..], &self.values(&[expr], own.row)?[0]) {
            ([Datum::Null], _) => Datum::Null,
            ([key], Datum::Interval(length)) => {
                let kinds =
                    [expr, partition.over.order[0].key].map(|expr| self.graph.ty(expr).kind);
                calendar::shift(key, length.saturating_mul(sign), kinds[0], kinds[1])?
            }
            (&[Datum::Int(key)], &Datum::Int(offset))
                if let Some(end) = offset.checked_mul(sign).and_then(|it| key.checked_add(it)) =>
            {
                Datum::Int(end)
            }
            ([key], offset) => (&*key.exact()? + &*offset.exact()? * sign).into(),
            _ => return Err(Failure::ill_typed()),
        }]))
    }
}

/// The different window functions in `exprs`.
pub(crate) fn overs(graph: &Graph, exprs: &[Expr]) -> Vec<(Expr, Box<Over>)> {
    let mut overs = Vec::new();
    for &expr in exprs.iter().filter(|&&expr| graph.has_over(expr)) {
        graph.visit(expr, |part| {
            if let Scalar::Over(over) = graph.scalar(part) {
                overs.push((part, over));
            }
            graph.has_over(part)
        });
    }
    overs.into_iter().unique_by(|&(expr, _)| expr).collect()
}

/// Whether the order of rows with equal keys can show in the result.
pub(crate) fn tells_peers_apart(over: &Over) -> bool {
    use AggFunc::*;
    let whole = (over.frame.lower, over.frame.upper)
        == (FrameBound::UnboundedPreceding, FrameBound::UnboundedFollowing);
    match over.call.func {
        Rank | DenseRank | PercentRank | CumeDist => false,
        RowNumber | Ntile | Lead | Lag | NthValue => true,
        func => is_order_sensitive(func) || (over.frame.rows && !whole),
    }
}
