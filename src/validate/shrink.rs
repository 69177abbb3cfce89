//! Making a counterexample small and plain.

use std::collections::BTreeSet;

use super::pair::{Comparison, Mismatch, Pair, Trace};
use super::values::{is_opaque, nth_value};
use crate::eval::{Database, Datum};
use crate::plan::TypeKind;

/// The most steps of the evaluator that shrinking may take.
const MAX_STEPS: usize = 3_000_000;

struct Shrinker<'p, 'a> {
    pair: &'p Pair<'a>,
    database: Database,
    mismatch: Mismatch,
    steps: usize,
}

pub(super) fn shrink(
    pair: &Pair<'_>,
    database: Database,
    mismatch: Mismatch,
) -> (Database, Mismatch) {
    let mut shrinker = Shrinker { pair, database, mismatch, steps: 0 };
    shrinker.drop_rows();
    shrinker.simplify_values();
    if shrinker.drop_rows() {
        shrinker.simplify_values();
    }
    (shrinker.database, shrinker.mismatch)
}

impl Shrinker<'_, '_> {
    /// Keeps a change if the plans still differ in the same way.
    fn attempt(&mut self, change: impl FnOnce(&mut Database)) -> bool {
        if self.steps > MAX_STEPS {
            return false;
        }
        let (mut database, mut trace) = (self.database.clone(), Trace::default());
        change(&mut database);
        let is_fit = self.pair.settle(&mut database)
            && (!database.is_tangled() || self.database.is_tangled());
        let comparison = is_fit.then(|| self.pair.compare(&database, &mut trace));
        self.steps += trace.steps
            + database.tables.iter().map(|(_, rows)| rows.len().pow(2) / 8).sum::<usize>();
        match comparison {
            Some(Comparison::Differs(mismatch))
                if mismatch.kind == self.mismatch.kind
                    && mismatch.forced >= self.mismatch.forced =>
            {
                (self.database, self.mismatch) = (database, mismatch);
                true
            }
            _ => false,
        }
    }

    /// Says whether any row went. Tables that refer to others come last, so they go first.
    fn drop_rows(&mut self) -> bool {
        let mut any = false;
        loop {
            let mut dropped = false;
            for table in (0..self.database.tables.len()).rev() {
                let count = self.database.tables[table].1.len();
                for length in std::iter::successors(Some(count), |length| Some(length / 2))
                    .take_while(|&length| length > 0)
                {
                    for end in (length..=self.database.tables[table].1.len()).rev().step_by(length)
                    {
                        dropped |= self.attempt(|database| {
                            _ = database.tables[table].1.drain(end - length..end)
                        });
                    }
                }
            }
            if !dropped {
                return any;
            }
            any = true;
        }
    }

    /// Tries plain values everywhere that a value occurs, which keeps joins, and then cell by cell.
    fn simplify_values(&mut self) {
        let graph = self.pair.graphs[0];
        let mut cells = Vec::new();
        for (index, (table, rows)) in self.database.tables.iter().enumerate() {
            let columns = || table.columns.iter().enumerate();
            cells.extend((0..rows.len()).flat_map(|row| {
                columns().map(move |(column, field)| (index, row, column, field.ty))
            }));
        }
        let mut tried = BTreeSet::new();
        for everywhere in [true, false] {
            for &(table, row, column, ty) in &cells {
                let old = self.database.tables[table].1[row][column].clone();
                if matches!(old, Datum::List(_))
                    || graph.type_table().element(ty).is_some()
                    || ty.kind == TypeKind::Row
                    || ty.kind == TypeKind::Map
                    || everywhere && (old.is_null() || !tried.insert(old.clone()))
                {
                    continue;
                }
                // No value of a type that is not modelled is as sure to load as NULL.
                let null = (ty.nullable && is_opaque(graph, ty)).then_some(Datum::Null);
                let values = (0..4).map(|number| nth_value(graph, ty, number));
                let mut plainer = null.into_iter().chain(values).take_while(|new| *new != old);
                plainer.any(|new| {
                    self.attempt(|database| {
                        for &(t, r, c, own) in &cells {
                            let cell = &mut database.tables[t].1[r][c];
                            if (t, r, c) == (table, row, column)
                                || everywhere && *cell == old && own.equals_sans_nullability(ty)
                            {
                                *cell = new.clone();
                            }
                        }
                    })
                });
            }
        }
    }
}
