//! Generating aggregates and windows.

use itertools::Itertools;

use super::Maker;
use crate::builder::compare_sets;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Expr, Frame, FrameBound, Over, Rel, Type, TypeKind,
    Window, WindowCall, WindowGroup, typing, uniquify,
};

impl Maker<'_> {
    pub(super) fn aggregate(&mut self, columns: &[Type]) -> Aggregate {
        let mut group: Columns = match self.rng.u8(..10) {
            0..=2 => Columns::new(),
            3 if columns.len() <= 4 => Columns::range(0..columns.len()),
            _ => self.some_of(columns.len(), 3).into_iter().collect(),
        };
        if !group.is_empty() && self.chance(self.style.first_columns) {
            group = Columns::range(0..group.len());
        }
        let mut sets = vec![group.clone()];
        if !group.is_empty() && self.chance(self.style.grouping_sets) {
            let subsets =
                group.iter().powerset().map(Columns::from_iter).filter(|set| *set != group);
            let subsets = subsets.collect_vec();
            sets.extend(self.some_of(subsets.len(), 2).into_iter().map(|at| subsets[at].clone()));
            if sets.len() > 2 && sets[1].union(&sets[2]) == group && self.chance(50) {
                sets.remove(0);
            }
            sets.sort_by(compare_sets);
        }
        let count = self.pick(&[0, 0, 1, 1, 1, 2, 2, 3]).max(usize::from(group.is_empty()));
        let calls = (0..count).map(|_| self.aggregate_call(columns, &group, &sets)).collect_vec();
        Aggregate::new(group, calls).with_sets(sets)
    }

    pub(super) fn aggregate_call(
        &mut self,
        columns: &[Type],
        group: &Columns,
        sets: &[Columns],
    ) -> AggCall {
        if sets.len() > 1 && self.chance(20) {
            return AggCall::new(
                AggFunc::Grouping,
                [self.pick(&group.iter().collect_vec())],
                Type::BIGINT,
            );
        }
        let (func, args) = self.function_of(columns);
        let flags = (0..columns.len()).filter(|&column| columns[column] == Type::BOOLEAN);
        let flags = flags.collect_vec();
        let filter = (!flags.is_empty() && self.chance(self.style.filtered_calls * 2))
            .then(|| self.pick(&flags));
        let types = args.iter().map(|&arg| columns[arg]).collect_vec();
        let may_be_empty = filter.is_some() || sets.iter().any(Columns::is_empty);
        let mut call = AggCall::new(
            func,
            args,
            typing::aggregate_type(&mut self.graph, func, &types, may_be_empty),
        );
        call.filter = filter;
        call.distinct =
            !types.is_empty() && !func.ignores_duplicates() && self.chance(self.style.distinct);
        if self.exotic
            && self.chooses
            && !call.distinct
            && !types.is_empty()
            && self.chance(self.style.distinct / 4)
        {
            // The argument is among the keys, so that it has one value for each.
            call.within_distinct = Some([call.args[0], self.rng.usize(..columns.len())].into());
        }
        call
    }

    /// An aggregate function, and the columns that it takes.
    fn function_of(&mut self, columns: &[Type]) -> (AggFunc, Vec<usize>) {
        use AggFunc::*;
        let column = self.rng.usize(..columns.len());
        let func = match columns[column].kind {
            _ if self.chance(15) => return (Count, Vec::new()),
            _ if self.chooses && self.chance(3) => AnyValue,
            TypeKind::Integer if self.chooses && self.chance(6) => {
                self.pick(&[VarPop, StddevSamp, BitOr, BitXor])
            }
            kind if kind.is_numeric() => {
                self.pick(&[Count, Count, Sum, Sum, Sum, Sum0, Min, Min, Max, Max, Avg])
            }
            _ => self.pick(&[Count, Min, Max]),
        };
        (func, vec![column])
    }

    /// A window with one function, and its frame's offsets as literals.
    fn window_group(&mut self, columns: &[Type]) -> WindowGroup {
        use FrameBound::*;
        let partition = if self.chance(60) { self.some_of(columns.len(), 2) } else { Vec::new() };
        let one = self.graph.integer(1);
        let (mut func, mut args) = self.function_of(columns);
        if !matches!(func, AggFunc::Count | AggFunc::Sum | AggFunc::Min | AggFunc::Max)
            || self.chance(25)
        {
            func = self.pick(&[
                AggFunc::Rank,
                AggFunc::DenseRank,
                AggFunc::RowNumber,
                AggFunc::Lag,
                AggFunc::FirstValue,
            ]);
            args = if func.takes(0) { Vec::new() } else { vec![self.rng.usize(..columns.len())] };
        }
        let frame = match self.rng.u8(..8) {
            _ if func.requires_over() => {
                Frame::new(func == AggFunc::RowNumber, UnboundedPreceding, CurrentRow)
            }
            0..=2 => Frame::new(false, UnboundedPreceding, UnboundedFollowing),
            3..=5 => Frame::new(false, UnboundedPreceding, CurrentRow),
            6 => Frame::new(true, Preceding(one), CurrentRow),
            _ => Frame::new(true, CurrentRow, Following(one)),
        };
        // Ties are left only where they cannot show, since their orders soon grow past counting.
        let ties_show = frame.rows || matches!(func, AggFunc::Lag | AggFunc::FirstValue);
        let outer = std::mem::replace(&mut self.chooses, !ties_show);
        let order = if frame.upper == UnboundedFollowing {
            [].into()
        } else {
            self.collation(columns.len())
        };
        self.chooses = outer;
        let types = args.iter().map(|&arg| columns[arg]).collect_vec();
        let args = args.into_iter().map(|arg| self.graph.column(arg, columns[arg])).collect_vec();
        let call = WindowCall::new(
            func,
            args,
            typing::aggregate_type(&mut self.graph, func, &types, false),
        );
        WindowGroup { partition: partition.into_iter().collect(), order, frame, calls: vec![call] }
    }

    pub(super) fn over(&mut self, columns: &[Type]) -> Expr {
        let WindowGroup { partition, order, frame, mut calls } = self.window_group(columns);
        let mut column = |index: usize| self.graph.column(index, columns[index]);
        let partition = partition.iter().map(&mut column).collect();
        let order = order.iter().map(|key| key.with_key(column(key.key))).collect();
        self.graph.over(Over::new(calls.remove(0), partition, order, frame))
    }

    pub(super) fn window(&mut self, input: Rel) -> Window {
        let columns = self.graph.types(input).to_vec();
        let mut groups =
            (0..self.pick(&[1, 1, 2])).map(|_| self.window_group(&columns)).collect_vec();
        let mut constants = Vec::new();
        for offset in groups.iter_mut().flat_map(|group| group.frame.offsets_mut()) {
            constants =
                vec![std::mem::replace(offset, self.graph.column(columns.len(), Type::INTEGER))];
        }
        let added = (0..groups.len()).map(|group| self.graph.name(&format!("w{group}$o0")));
        let names = self.graph.names(input).iter().copied().chain(added);
        Window::new(groups, constants, uniquify(&self.graph, names))
    }
}
