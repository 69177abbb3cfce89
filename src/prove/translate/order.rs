//! ORDER BY, OFFSET and FETCH. A row's position is the number of rows before it.

use itertools::Itertools;

use super::bag::{self, Bag, Part, Slice};
use super::scalar::Scope;
use super::{Translated, Translator};
use crate::plan::{BigDecimal, Direction, Nulls, Rel, Sort, SortKey, Type};
use crate::prove::algebra::{Domain, Extreme, Term, Terms};

/// With more keys, the first row is found by its position like any other.
const MAX_KEYS_OF_FIRST: usize = 2;

/// That only the first rows in an order can reach the result. A limit beneath that keeps at least
/// those, in the same order, changes nothing about which results are allowed.
pub(super) struct Demand {
    keys: Vec<SortKey>,
    rows: BigDecimal,
}

impl Demand {
    /// The same demand on an input, if it has the keys.
    pub fn through(&self, column: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        let keys = self.keys.iter().map(|key| Some(key.with_key(column(key.key)?)));
        Some(Self { keys: keys.collect::<Option<_>>()?, rows: self.rows.clone() })
    }

    pub fn is_unordered(&self) -> bool {
        self.keys.is_empty()
    }
}

/// Whether a row with the keys `a` comes strictly before one with the keys `b`.
pub(super) fn precedes(terms: &mut Terms, order: &[SortKey<()>], a: &[Term], b: &[Term]) -> Term {
    let mut result = Term::FALSE;
    for (key, (&a, &b)) in order.iter().zip(a.iter().zip(b)).rev() {
        let by_value =
            if key.direction == Direction::Ascending { terms.less(a, b) } else { terms.less(b, a) };
        let (null, other) = if key.nulls == Nulls::First { (a, b) } else { (b, a) };
        let by_null = [terms.is_null(null), terms.not_null(other)];
        let by_rest = [terms.same(a, b), result];
        let cases = [by_value, terms.and(by_null), terms.and(by_rest)];
        result = terms.or(cases);
    }
    result
}

impl Bag {
    /// For each part, how many rows come before one of its own by the first `keys` keys.
    pub fn ranks(&self, terms: &mut Terms, keys: usize) -> Vec<Term> {
        let others = self.parts.iter().map(|part| part.copy(terms)).collect_vec();
        let rank = |part: &Part| {
            let earlier = bag::matching(terms, &others, |terms, other| {
                precedes(terms, &self.order[..keys], &other.keys, &part.keys)
            });
            bag::count(terms, &earlier)
        };
        self.parts.iter().map(rank).collect()
    }
}

impl Translator<'_, '_> {
    /// A key with the place of NULL settled.
    pub(super) fn settled<K>(&self, key: &SortKey<K>) -> Translated<SortKey<()>> {
        match key.nulls {
            Nulls::Unspecified if self.meaning.is_calcite() => Ok(SortKey::new((), key.direction)),
            Nulls::Unspecified => Err("an order that does not place NULL".into()),
            _ => Ok(key.with_key(())),
        }
    }

    /// The same rows in this order. A slice is left alone.
    pub(super) fn ordered(
        &mut self,
        mut rows: Bag,
        keys: &[SortKey],
        types: &[Type],
    ) -> Translated<Bag> {
        rows.order = keys.iter().map(|key| self.settled(key)).try_collect()?;
        for part in &mut rows.parts {
            let value = |key: &SortKey| Some((*part.row.get(key.key)?, *types.get(key.key)?));
            let values: Vec<_> =
                keys.iter().map(value).collect::<Option<_>>().ok_or("this order")?;
            part.keys = values.into_iter().map(|value| self.class_of(value)).collect();
        }
        Ok(rows)
    }

    /// The rows, with one more key that puts ties in an order of the plan's choosing.
    pub(super) fn without_ties(&mut self, rows: &Bag, kind: &str) -> Bag {
        let (name, mut rows) = (self.choice(&format!("tie of {kind}")), rows.clone());
        rows.order.push(SortKey::new((), Direction::Ascending));
        for (index, part) in rows.parts.iter_mut().enumerate() {
            part.keys.push(self.draw(&format!("{name}.{index}"), Domain::Any, &part.variables));
        }
        rows
    }

    /// The rows, each followed by its position.
    pub(super) fn numbered(&mut self, rows: &Bag, kind: &str) -> Vec<Part> {
        let positions = self.without_ties(rows, kind).ranks(self.terms, rows.order.len() + 1);
        let mut parts = rows.parts.clone();
        parts.iter_mut().zip(positions).for_each(|(part, position)| part.row.push(position));
        parts
    }

    pub fn apply_slice(&mut self, mut rows: Bag) -> Bag {
        let Some(Slice { offset, fetch }) = rows.slice.take() else { return rows };
        if (offset, fetch) == (Term::ZERO, Some(Term::ONE)) && rows.order.len() <= MAX_KEYS_OF_FIRST
        {
            return self.first_row(&rows);
        }
        let is_known = self.bounds(Slice { offset, fetch }).is_some();
        let end = fetch.map(|fetch| self.terms.add([offset, fetch]));
        rows.parts = self.numbered(&rows, "limit");
        for part in &mut rows.parts {
            let position = part.row.pop().unwrap_or(Term::NULL);
            let is_kept = if is_known {
                let starts = if offset == Term::ZERO {
                    Term::TRUE
                } else {
                    self.terms.at_most(offset, position)
                };
                let ends = end.map_or(Term::TRUE, |end| self.terms.less(position, end));
                self.terms.and([starts, ends])
            } else {
                // Engines differ on a NULL or negative number of rows.
                let args = [position, offset].into_iter().chain(fetch).collect_vec();
                self.terms.predicate("within", &args)
            };
            *part = part.given(self.terms, is_kept);
        }
        rows
    }

    /// The first row has the best first key, and of those that do, the best second, and so on.
    fn first_row(&mut self, rows: &Bag) -> Bag {
        let Bag { mut parts, order, .. } = self.without_ties(rows, "first");
        let terms = &mut *self.terms;
        let alone = |parts: &[Part], value: &dyn Fn(&Part) -> Term| {
            parts.iter().map(|part| Part { row: vec![value(part)], ..part.clone() }).collect_vec()
        };
        let width = parts.first().map_or(0, |part| part.row.len());
        let is_fixed =
            |part: &Part, column: usize| !terms.mentions(part.row[column], &part.variables);
        let fixed = |column: usize| {
            let values =
                parts.iter().map(|part| is_fixed(part, column).then_some(part.row[column]));
            values.into_iter().all_equal_value().ok()?
        };
        let mut row = (0..width).map(fixed).collect_vec();
        let any = bag::any(terms, &parts);
        for (at, key) in order.iter().enumerate() {
            let extreme = if key.direction == Direction::Ascending {
                Extreme::Least
            } else {
                Extreme::Greatest
            };
            let mut best = bag::extreme(terms, extreme, &alone(&parts, &|part| part.keys[at]));
            if key.nulls == Nulls::First {
                let nulls =
                    bag::matching(terms, &parts, |terms, part| terms.is_null(part.keys[at]));
                let any_null = bag::any(terms, &nulls);
                best = terms.choose(any_null, Term::NULL, best);
            }
            for (column, value) in row.iter_mut().enumerate() {
                if parts.iter().all(|part| part.row[column] == part.keys[at]) {
                    value.get_or_insert(best);
                }
            }
            parts = bag::matching(terms, &parts, |terms, part| terms.same(part.keys[at], best));
        }
        let row = row.into_iter().enumerate().map(|(column, known)| {
            known.unwrap_or_else(|| {
                bag::extreme(terms, Extreme::Least, &alone(&parts, &|part| part.row[column]))
            })
        });
        Bag::of(vec![Part::new(Vec::new(), any, row.collect())])
    }

    /// The start and length of a slice, if they are whole numbers that are not negative.
    fn bounds(&self, slice: Slice) -> Option<(BigDecimal, Option<BigDecimal>)> {
        let count =
            |term| self.terms.as_number(term).filter(|it| it.is_integer() && **it >= 0).cloned();
        Some((count(slice.offset)?, slice.fetch.map(count).map_or(Some(None), |it| it.map(Some))?))
    }

    /// Rows that are some just if the plan gives some.
    pub(super) fn unless_empty(&mut self, rel: Rel) -> Translated<Bag> {
        let mut rows = self.relation(rel)?;
        rows.slice.take_if(|slice| slice.offset == Term::ZERO && self.bounds(*slice).is_some());
        Ok(self.apply_slice(rows))
    }

    pub(super) fn sort(
        &mut self,
        op: &Sort,
        input: Rel,
        demand: Option<&Demand>,
    ) -> Translated<Bag> {
        let mut count = |expr| self.value(expr, &mut Scope::new(&[]));
        let offset = op.offset.map(&mut count).transpose()?.unwrap_or(Term::ZERO);
        let slice = Slice { offset, fetch: op.fetch.map(count).transpose()? };
        if slice.fetch == Some(Term::ZERO) {
            return Ok(Bag::default());
        }
        let end = self.bounds(slice).and_then(|(start, length)| Some(start + length?));
        let own = end.clone().map(|rows| Demand { keys: op.collation.to_vec(), rows });
        let mut rows = self.demanded(input, own.as_ref())?;
        if !op.collation.is_empty() {
            let types = self.graph.peek_types(input);
            let sorted = self.ordered(rows.clone(), &op.collation, types)?;
            let has_same_keys = rows.parts.iter().zip(&sorted.parts).all(|(a, b)| a.keys == b.keys);
            if sorted.order != rows.order || !has_same_keys {
                rows = self.apply_slice(rows);
                rows = self.ordered(rows, &op.collation, types)?;
            }
        }
        let is_implied = demand.zip(end).is_some_and(|(demand, end)| {
            offset == Term::ZERO
                && demand.rows <= end
                && demand.keys[..] == op.collation[..]
                && rows.order.len() == op.collation.len()
        });
        if is_implied || (offset, slice.fetch) == (Term::ZERO, None) {
            return Ok(rows);
        }
        let merged = rows.slice.and_then(|inner| self.merged(inner, slice));
        if merged.is_none() {
            rows = self.apply_slice(rows);
        }
        rows.slice = merged.or(Some(slice));
        Ok(if merged.is_some_and(|it| it.fetch == Some(Term::ZERO)) {
            Bag::default()
        } else {
            rows
        })
    }

    /// One slice for a slice of a slice.
    fn merged(&mut self, inner: Slice, outer: Slice) -> Option<Slice> {
        let ((first, length), (second, fetch)) = (self.bounds(inner)?, self.bounds(outer)?);
        let left = length.map(|length| (length - &second).max(0.into()));
        let fetch = left.into_iter().chain(fetch).min().map(|fetch| self.terms.number(fetch));
        Some(Slice { offset: self.terms.number(first + second), fetch })
    }
}
