//! Joins and correlates, by nested loops.

use itertools::Itertools;

use super::run::{Run, steps_for};
use super::{Datum, Failure, Outcome, Tuple};
use crate::plan::{Correlate, Expr, Func, Join, JoinType, Rel, Variable};

/// What pairs rows, apart from the rows.
struct Pairing<'a> {
    join_type: JoinType,
    condition: Option<Expr>,
    closest: Option<Expr>,
    variables: &'a [Variable],
    right_width: usize,
}

impl Run<'_> {
    pub(super) fn join(&mut self, join: &Join, inputs: &[Rel]) -> Outcome<Vec<Tuple>> {
        let [left_width, right_width] = [0, 1].map(|i| self.graph.peek_types(inputs[i]).len());
        let pairing = Pairing {
            join_type: join.join_type,
            condition: Some(join.condition),
            closest: join.match_condition,
            variables: &join.variables,
            right_width,
        };
        let (left, right) = (self.bag(inputs[0])?, self.bag(inputs[1])?);
        let (mut rows, mut paired) = (Vec::new(), vec![false; right.len()]);
        for row in &left {
            for partner in self.pair(&pairing, row, &right, &mut rows)? {
                paired[partner] = true;
            }
        }
        if join.join_type.pads_left() {
            let alone = right.into_iter().zip(paired).filter(|(_, paired)| !paired);
            rows.extend(alone.map(|(row, _)| [vec![Datum::Null; left_width], row].concat()));
        }
        Ok(rows)
    }

    pub(super) fn correlate(&mut self, op: &Correlate, inputs: &[Rel]) -> Outcome<Vec<Tuple>> {
        let pairing = Pairing {
            join_type: op.join_type,
            condition: op.condition,
            closest: None,
            variables: &[op.variable],
            right_width: self.graph.peek_types(inputs[1]).len(),
        };
        let mut rows = Vec::new();
        for row in self.bag(inputs[0])? {
            let right = self.binding(pairing.variables, &row, |run| run.bag(inputs[1]))?;
            self.pair(&pairing, &row, &right, &mut rows)?;
        }
        Ok(rows)
    }

    /// Adds to `rows` what becomes of one left row, and gives the positions of its partners.
    fn pair(
        &mut self,
        how: &Pairing<'_>,
        left: &Tuple,
        right: &[Tuple],
        rows: &mut Vec<Tuple>,
    ) -> Outcome<Vec<usize>> {
        self.spend(right.len() * steps_for(left.len() + how.right_width))?;
        let (mut partners, mut unknown, mut both) = (Vec::new(), false, left.clone());
        for (position, row) in right.iter().enumerate() {
            both.truncate(left.len());
            both.extend_from_slice(row);
            let truth = self.binding(how.variables, &both, |run| match how.condition {
                Some(condition) if how.join_type == JoinType::LeftMark => {
                    run.truth(condition, &both)
                }
                Some(condition) => run.holds(condition, &both).map(Some),
                None => Ok(Some(true)),
            })?;
            unknown |= truth.is_none();
            partners.extend((truth == Some(true)).then_some(position));
        }
        if let Some(comparison) = how.closest {
            partners = self.closest(comparison, left, right, partners)?.into_iter().collect();
        }
        let found = !partners.is_empty();
        match how.join_type {
            JoinType::Semi => rows.extend(found.then(|| left.clone())),
            JoinType::Anti => rows.extend((!found).then(|| left.clone())),
            JoinType::LeftMark => {
                rows.push([&left[..], &[(found || !unknown).then_some(found).into()]].concat())
            }
            _ if !found && how.join_type.pads_right() => {
                rows.push([left.clone(), vec![Datum::Null; how.right_width]].concat());
            }
            _ => rows.extend(partners.iter().map(|&partner| [&left[..], &right[partner]].concat())),
        }
        Ok(partners)
    }

    /// The partner in an ASOF join: of those that satisfy the comparison, one that only just does.
    fn closest(
        &mut self,
        comparison: Expr,
        left: &Tuple,
        right: &[Tuple],
        among: Vec<usize>,
    ) -> Outcome<Option<usize>> {
        let (Some(func), &[a, b]) = (self.graph.func(comparison), self.graph.args(comparison))
        else {
            return Err(Failure::ill_typed());
        };
        let right_is_second = self.graph.columns_end(b) > left.len();
        let mut candidates = Vec::new();
        for partner in among {
            let both = [&left[..], &right[partner]].concat();
            if self.holds(comparison, &both)? {
                candidates
                    .push((self.values(&[if right_is_second { b } else { a }], &both)?, partner));
            }
        }
        let best = match matches!(func, Func::Gt | Func::Ge) == right_is_second {
            true => candidates.iter().max_set_by_key(|(key, _)| key),
            false => candidates.iter().min_set_by_key(|(key, _)| key),
        };
        Ok(best.get(self.choices.pick(best.len())).map(|(_, partner)| *partner))
    }
}
