//! An estimate of rows, with what it has assumed of their columns.
//!
//! It records which relations were joined on which columns, and what share of each is kept. All
//! else is a function of that, which is why the order of joins and filters does not matter.

use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

use super::spread::Spread;
use super::term::{Formula, Origin};
use crate::plan::Columns;

/// A join may show that at most this share of a key's range is in use; see [`Rows::focus`].
const NARROW: f64 = 0.5;

/// A table, or the result of an operator that makes new rows or columns.
pub(super) struct Relation {
    pub rows: f64,
    pub columns: Vec<Spread>,
    /// Its keys of several columns, each with the number of values that it may take.
    pub keys: Vec<(Columns, f64)>,
}

/// One use of a relation.
#[derive(Clone)]
pub(super) struct Source {
    pub relation: Arc<Relation>,
    /// The share of its rows that pass the terms that read it alone.
    pub kept: f64,
    /// The share of the estimate's rows in which an outer join has put NULL for it.
    pub padded: f64,
}

/// Columns that are all equal.
type Domain = SmallVec<[Origin; 4]>;

#[derive(Clone, Default)]
pub(super) struct Rows {
    /// Not rounded up to 1, as that would make it depend on the order of joins.
    pub count: f64,
    pub columns: Vec<Origin>,
    pub sources: Vec<Source>,
    domains: Vec<Domain>,
    /// The part of a column's values, in their order and from 0 to 1, that comparisons have left.
    pub bounds: Vec<(Origin, [f64; 2])>,
    /// The terms that have been counted, each with its share.
    pub terms: Vec<(Formula, f64)>,
    /// The columns that hold a condition.
    pub definitions: Vec<(Origin, Formula)>,
    /// The factor in `count` by which terms that depend on each other have been corrected.
    correction: f64,
}

impl Rows {
    pub fn of(relation: Relation) -> Self {
        let mut rows = Self { count: relation.rows, correction: 1.0, ..Self::default() };
        rows.columns = rows.add_source(relation).collect();
        rows
    }

    /// Rows of whose columns nothing is known.
    pub fn unknown(rows: f64, width: usize) -> Self {
        Self::of(Relation { rows, columns: vec![Spread::default(); width], keys: Vec::new() })
    }

    pub fn add_source(&mut self, relation: Relation) -> impl Iterator<Item = Origin> + use<> {
        let (source, width) = (self.sources.len() as u32, relation.columns.len() as u32);
        self.sources.push(Source { relation: relation.into(), kept: 1.0, padded: 0.0 });
        (0..width).map(move |column| Origin { source, column })
    }

    /// Every row of these beside every row of `right`.
    pub fn times(&self, right: &Self) -> Self {
        let offset = self.sources.len() as u32;
        let moved = |origin: &Origin| origin.shifted(offset);
        let terms = right.terms.iter().map(|(term, share)| (term.shifted(offset), *share));
        let definitions = right.definitions.iter().map(|(a, b)| (moved(a), b.shifted(offset)));
        let domains = right.domains.iter().map(|domain| domain.iter().map(moved).collect());
        let bounds = right.bounds.iter().map(|(origin, part)| (moved(origin), *part));
        Self {
            count: self.count * right.count,
            columns: self.columns.iter().copied().chain(right.columns.iter().map(moved)).collect(),
            sources: [&self.sources[..], &right.sources].concat(),
            domains: self.domains.iter().cloned().chain(domains).collect(),
            bounds: self.bounds.iter().copied().chain(bounds).collect(),
            terms: self.terms.iter().cloned().chain(terms).collect(),
            definitions: self.definitions.iter().cloned().chain(definitions).collect(),
            correction: self.correction * right.correction,
        }
    }

    pub fn source(&self, origin: Origin) -> &Source {
        &self.sources[origin.source as usize]
    }

    pub fn spread(&self, origin: Origin) -> &Spread {
        &self.source(origin).relation.columns[origin.column as usize]
    }

    fn domain(&self, origin: Origin) -> Option<usize> {
        self.domains.iter().position(|domain| domain.contains(&origin))
    }

    /// The rows of a column's source that are kept.
    fn rows_left(&self, origin: Origin) -> f64 {
        (self.source(origin).relation.rows * self.source(origin).kept).max(1.0)
    }

    /// The distinct values that a column still has.
    fn distinct(&self, origin: Origin) -> Option<f64> {
        let own = |&origin: &Origin| {
            let bounds = self.bounds.iter().find(|(bounded, _)| *bounded == origin);
            let part = bounds.map_or(1.0, |(_, [from, to])| to - from);
            Some((self.spread(origin).distinct? * part).min(self.rows_left(origin)).max(1.0))
        };
        let equal = self.domain(origin).map_or(&[][..], |domain| &self.domains[domain]);
        let named = self.terms.iter().filter_map(|(term, _)| Some(term.values_of(origin)? as f64));
        equal.iter().chain([&origin]).filter_map(own).chain(named).reduce(f64::min)
    }

    /// How many combinations of values `columns` may have. Those of one source have no more than
    /// it has rows.
    pub fn combinations(&self, columns: &Columns) -> Option<f64> {
        let origins = columns.iter().map(|column| self.columns[column]).sorted().dedup();
        let origins = origins.unique_by(|&it| self.domain(it).ok_or((it.source, it.column)));
        let of_source = |origins: Vec<Origin>| {
            let product: Option<f64> = origins.iter().map(|&it| self.distinct(it)).product();
            Some(product?.min(self.rows_left(origins[0])))
        };
        let by_source = origins.chunk_by(|origin| origin.source);
        by_source.into_iter().map(|(_, origins)| of_source(origins.collect())).product()
    }

    /// A column as that of a new relation of these rows.
    pub fn spread_now(&self, column: usize) -> Spread {
        let (origin, most) = (self.columns[column], self.count.max(1.0));
        let (spread, padded) = (self.spread(origin), self.source(origin).padded);
        Spread {
            distinct: self.distinct(origin).map(|distinct| distinct.min(most)),
            null_share: spread.null_share.map(|nulls| padded + (1.0 - padded) * nulls),
            ..spread.clone()
        }
    }

    /// The same rows as one relation, which forgets how they came about.
    pub fn sealed(&self) -> Self {
        let columns = (0..self.columns.len()).map(|column| self.spread_now(column)).collect();
        Self::of(Relation { rows: self.count, columns, keys: Vec::new() })
    }

    /// Keeps the rows in which two columns are equal.
    pub fn equate(&mut self, a: Origin, b: Origin) {
        if a == b || self.domain(a).is_some_and(|domain| self.domains[domain].contains(&b)) {
            return;
        }
        let [a, b] = [a, b].map(|origin| match self.domain(origin) {
            Some(index) => self.domains.swap_remove(index),
            None => smallvec::smallvec![origin],
        });
        let both: Domain = a.iter().chain(&b).copied().collect();
        let change = self.equal_share(&both) / self.equal_share(&a) / self.equal_share(&b);
        self.count *= if change.is_finite() { change } else { 1.0 };
        self.domains.push(both);
    }

    /// The share of all combinations of rows in which `columns` are equal. A column with no
    /// statistics refers to the largest known domain, or else to the smallest table.
    fn equal_share(&self, columns: &[Origin]) -> f64 {
        let known = || columns.iter().filter_map(|&it| Some(self.spread(it).distinct?.max(1.0)));
        let unknown = (columns.len() - known().count()) as i32;
        match known().minmax().into_option() {
            Some((least, most)) => least / known().product::<f64>() / most.powi(unknown),
            None => {
                let rows = columns.iter().map(|&it| self.source(it).relation.rows.max(1.0));
                rows.fold(f64::MAX, f64::min).powi(1 - unknown)
            }
        }
    }

    /// Brings the count up to date with the two cases in which terms are not independent.
    pub fn correct(&mut self) {
        let correction = self.focus() * self.for_long_keys();
        if correction.is_normal() && self.correction.is_normal() {
            self.count *= correction / std::mem::replace(&mut self.correction, correction);
        }
    }

    /// Sales use 5 years of a calendar of 200. A filter on the calendar that would fit into those 5
    /// is taken to lie in them, as queries ask for data that exists, so it keeps 40 times the share.
    fn focus(&self) -> f64 {
        let of_domain = |domain: &Domain| {
            let spans = domain.iter().filter_map(|&it| self.spread(it).span());
            let used = spans.filter(|&span| span > 0.0).reduce(f64::min)?;
            let factor = |&origin: &Origin| {
                let (source, spread) = (self.source(origin), self.spread(origin));
                let part = used / spread.span()?;
                let is_key = spread.distinct? >= source.relation.rows;
                (is_key && part < NARROW && source.kept <= part).then(|| 1.0 / part)
            };
            domain.iter().filter_map(factor).reduce(f64::max)
        };
        self.domains.iter().filter_map(of_domain).product()
    }

    /// Sources that are joined on a whole key of several columns match as they would on a key of
    /// one, and not as if each column were drawn on its own.
    fn for_long_keys(&self) -> f64 {
        let sources_in = |domain: &Domain| -> Columns {
            domain.iter().map(|origin| origin.source as usize).collect()
        };
        let mut groups: Vec<(Columns, f64)> = Vec::new();
        for (source, Source { relation, .. }) in (0..).zip(&self.sources) {
            for (key, size) in &relation.keys {
                let origins = key.iter().map(|column| Origin { source, column: column as u32 });
                let joined = origins.map(|it| Some(sources_in(&self.domains[self.domain(it)?])));
                let group = joined.reduce(|a, b| Some(a?.intersection(&b?))).flatten();
                let Some(group) = group.filter(|group| group.len() > 1) else { continue };
                match groups.iter_mut().find(|(known, _)| *known == group) {
                    Some((_, largest)) => *largest = size.max(*largest),
                    None => groups.push((group, *size)),
                }
            }
        }
        let factor = |(group, size): &(Columns, f64)| {
            let shared = self.domains.iter().filter(|domain| group.is_subset(&sources_in(domain)));
            let share = |domain: &Domain| {
                let within = domain.iter().filter(|origin| group.contains(origin.source as usize));
                self.equal_share(&within.copied().collect::<Domain>())
            };
            let independent: f64 = shared.map(share).product();
            (size.max(1.0).powi(1 - group.len() as i32) / independent).max(1.0)
        };
        groups.iter().map(factor).product()
    }
}
