//! Grouping sets: their order, and the UNION ALL that stands for repeated ones.

use std::cmp::Ordering;

use itertools::Itertools;

use super::Builder;
use crate::plan::{AggCall, AggFunc, Aggregate, Columns, Expr, Func, Name, SetKind, Type, Value};

/// The order in which an Aggregate lists its sets: a set comes before its subsets, and others go
/// by their first difference.
pub(crate) fn compare_sets(a: &Columns, b: &Columns) -> Ordering {
    match (b.is_subset(a), a.is_subset(b)) {
        (true, true) => Ordering::Equal,
        (true, false) => Ordering::Less,
        (false, true) => Ordering::Greater,
        (false, false) => a.cmp(b),
    }
}

/// Whether one Aggregate cannot do, since it has each set once and knows no GROUP_ID.
pub(super) fn needs_union(sets: &[Columns], calls: &[AggCall]) -> bool {
    (sets.len() > 1 && !sets.iter().all_unique())
        || (!sets.is_empty() && calls.iter().any(|call| call.func == AggFunc::GroupId))
}

impl Builder<'_> {
    /// One Aggregate for the first occurrences of the sets, one for the second, and so on.
    pub(super) fn union_of_groupings(
        &mut self,
        group: Columns,
        mut sets: Vec<Columns>,
        calls: Vec<AggCall>,
    ) -> &mut Self {
        let input = self.draft();
        let whole = self.graph.add(Aggregate::new(group.clone(), calls.clone()), &[input.rel]);
        let names = self.graph.names(whole).clone();
        sets.sort_by(compare_sets);
        let counted = sets.into_iter().dedup_with_count().collect_vec();
        let rounds = counted.iter().map(|&(count, _)| count).max().unwrap_or(0);
        let branches = (0..rounds).map(|round| {
            let sets = counted.iter().filter(|&&(count, _)| count > round);
            let sets = sets.map(|(_, set)| set.clone()).collect();
            self.branch(input.clone()).grouping_round(round, &group, sets, &calls, &names).build()
        });
        let branches = branches.collect_vec();
        let union = Builder::set_op(self.graph, SetKind::Union, true, &branches).build();
        self.restart(union)
    }

    /// Aggregates by `sets`, and projects the row that grouping by all of `group` would have.
    fn grouping_round(
        &mut self,
        round: usize,
        group: &Columns,
        sets: Vec<Columns>,
        calls: &[AggCall],
        names: &[Name],
    ) -> &mut Self {
        let present: Columns = sets.iter().flat_map(Columns::iter).collect();
        let input = self.top.rel;
        let is_split = |call: &AggCall| {
            matches!(call.func, AggFunc::Grouping | AggFunc::GroupingId)
                && !call.args.iter().all(|&arg| present.contains(arg))
        };
        let mut kept = Vec::new();
        for call in calls.iter().filter(|call| call.func != AggFunc::GroupId) {
            if is_split(call) {
                let args = call.args.iter().filter(|&&arg| present.contains(arg));
                kept.extend(args.map(|&arg| AggCall::new(AggFunc::Grouping, [arg], Type::BIGINT)));
            } else {
                kept.push(call.clone());
            }
        }
        self.typed_aggregate(present.clone(), sets, kept);

        let mut exprs: Vec<Expr> = Vec::new();
        for key in group.iter() {
            exprs.push(match present.position(key) {
                Some(position) => self.column(position),
                None => {
                    let column = self.graph.column_of(input, key);
                    self.graph.null(self.graph.ty(column))
                }
            });
        }
        let mut results = self.columns().into_iter().skip(present.len());
        for call in calls {
            exprs.extend(match call.func {
                AggFunc::GroupId => {
                    Some(self.graph.literal(Value::from(round as i64), Type::BIGINT))
                }
                _ if is_split(call) => self.grouping_bits(&call.args, &present, &mut results),
                _ => results.next(),
            });
        }
        self.project(exprs, names)
    }

    /// GROUPING of several columns, from the GROUPING of each one that is `present`.
    fn grouping_bits(
        &mut self,
        args: &[usize],
        present: &Columns,
        results: &mut impl Iterator<Item = Expr>,
    ) -> Option<Expr> {
        let mut sum = None;
        for (index, &arg) in args.iter().enumerate() {
            let mut term = self.graph.integer(1 << (args.len() - 1 - index).min(62));
            if present.contains(arg) {
                term = self.graph.call(Func::Multiply, [term, results.next()?]);
            }
            sum = Some(sum.map_or(term, |sum| self.graph.call(Func::Add, [sum, term])));
        }
        sum
    }
}
