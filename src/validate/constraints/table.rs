//! What the rows of one table must obey, beyond NOT NULL and foreign keys.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;

use super::column::{Blindness, Limits};
use super::formula::Formula;
use crate::eval::{Database, Datum, Failure, Tuple};
use crate::plan::{Filling, Graph, KeyTerm, Table, Uniqueness};
use crate::validate::values::{as_type, is_opaque, opaque_value};

pub(in crate::validate) struct Rules {
    table: Arc<Table>,
    limits: Vec<(usize, Limits)>,
    /// Each gives a row for one that breaks a CHECK.
    pub checks: Vec<Formula>,
    /// The same for those that older rows may break.
    loose_checks: Vec<Formula>,
    /// Each gives the value of a generated column.
    pub generated: Vec<(usize, Formula)>,
    pub unique: Vec<Key>,
    /// Each gives a row for one that belongs in the partition of that name.
    partitions: Vec<(Vec<Arc<str>>, Formula)>,
}

pub(in crate::validate) struct Key {
    pub declared: Uniqueness,
    /// Gives the terms, unless they are plain columns of all rows.
    pub formula: Option<Formula>,
    blindness: Vec<Blindness>,
}

impl Key {
    fn new(graph: &Graph, table: &Arc<Table>, declared: &Uniqueness) -> Self {
        let (catalog, dialect) = (graph.catalog(), graph.catalog().dialect);
        let blindness = declared.terms.iter().map(|term| match term {
            KeyTerm::Column(at, collation) => {
                Blindness::of(dialect, graph.type_table(), table, *at, collation.as_deref())
            }
            KeyTerm::Expression(text) => Blindness::of_expression(dialect, text),
        });
        let is_plain =
            declared.filter.is_none() && declared.columns().count() == declared.terms.len();
        let formula = (!is_plain).then(|| {
            let terms = declared.terms.iter().map(|term| match term {
                KeyTerm::Column(at, _) => dialect.quoted(&table.columns[*at].name),
                KeyTerm::Expression(text) => text.to_string(),
            });
            let (items, filter) = (terms.collect_vec().join(", "), declared.filter.as_deref());
            let text = format!(
                "UNIQUE ({items}){}",
                filter.map_or(String::new(), |it| format!(" WHERE {it}"))
            );
            Formula::new(catalog, table, text.into(), &items, filter.unwrap_or("1 = 1"))
        });
        Self { declared: declared.clone(), formula, blindness: blindness.collect() }
    }

    /// Whether `row` cannot be added to the `earlier` ones.
    fn refuses(&self, earlier: &[Tuple], row: &Tuple) -> bool {
        let clash = |pairs: &mut dyn Iterator<Item = (&Datum, &Datum)>| {
            pairs.zip(&self.blindness).all(|((a, b), blindness)| {
                blindness.may_equate(a, b) && (self.declared.nulls_are_equal || !a.is_null())
            })
        };
        match self.formula.as_ref().map(|formula| (formula, formula.apply(row))) {
            None => earlier
                .iter()
                .any(|other| clash(&mut self.declared.columns().map(|at| (&row[at], &other[at])))),
            Some((formula, Ok(Some(own)))) => {
                let mut others =
                    earlier.iter().filter_map(|other| formula.apply(other).ok().flatten());
                others.any(|other| clash(&mut own.iter().zip(&other)))
            }
            Some((_, outcome)) => !matches!(outcome, Ok(None) | Err(Failure::Unsupported(_))),
        }
    }
}

/// Whether a formula that looks for offending rows finds `row`, or fails on it.
fn finds(formula: &Formula, row: &Tuple) -> bool {
    !matches!(formula.apply(row), Ok(None) | Err(Failure::Unsupported(_)))
}

impl Rules {
    pub fn new(graph: &Graph, table: &Arc<Table>) -> Self {
        let (catalog, definition) = (graph.catalog(), &table.definition);
        let columns = || definition.columns.iter().zip(&table.columns).enumerate();
        let check = |text: &Arc<str>| {
            Formula::new(catalog, table, text.clone(), "1", &format!("NOT {text}"))
        };
        let partitions =
            catalog.tables.iter().filter(|_| definition.is_partitioned).filter_map(|other| {
                let bound = other
                    .definition
                    .bound
                    .as_ref()
                    .filter(|_| other.definition.parents.contains(&table.name))?;
                Some((other.name.clone(), Formula::new(catalog, table, bound.clone(), "1", bound)))
            });
        Self {
            table: table.clone(),
            limits: columns()
                .filter_map(|(at, (own, field))| {
                    Some((at, Limits::new(catalog.dialect, own, field.ty)?))
                })
                .collect(),
            checks: definition.checks.iter().map(check).collect(),
            loose_checks: definition.loose_checks.iter().map(check).collect(),
            generated: columns()
                .filter_map(|(at, (own, _))| {
                    let text = own.formula.as_ref()?;
                    Some((at, Formula::new(catalog, table, text.clone(), text, "1 = 1")))
                })
                .collect(),
            unique: definition.unique.iter().map(|it| Key::new(graph, table, it)).collect(),
            partitions: partitions.collect(),
        }
    }

    /// Fills in the generated columns that can be evaluated, and says whether the engine could.
    pub fn generate(&self, graph: &Graph, row: &mut Tuple) -> bool {
        self.generated.iter().all(|(at, formula)| match formula.apply(row) {
            Ok(Some(values)) => {
                // Engines differ in how they round what does not fit.
                let ty = self.table.columns[*at].ty;
                let stored = if ty.kind.is_unknown() {
                    Some(values[0].clone())
                } else {
                    as_type(graph, &values[0], ty)
                };
                stored
                    .filter(|stored| *stored == values[0])
                    .map(|stored| row[*at] = stored)
                    .is_some()
            }
            outcome => matches!(outcome, Err(Failure::Unsupported(_))),
        })
    }

    /// The columns of which one has to change if `row` is to be allowed; none if it is.
    pub fn culprits(&self, row: &Tuple) -> Option<&[usize]> {
        let beyond = self.limits.iter().find(|(at, limits)| !limits.allow(&row[*at]));
        let broken = || self.checks.iter().find(|check| finds(check, row));
        beyond
            .map(|(at, _)| std::slice::from_ref(at))
            .or_else(|| broken().map(|it| &it.columns[..]))
    }

    /// A value for a column whose declaration allows few of its type's.
    pub fn sample(&self, column: usize, rng: &mut Rng) -> Option<Datum> {
        self.limits.iter().find(|(at, _)| *at == column)?.1.sample(rng)
    }

    /// Whether `row` may follow the `earlier` rows of the table in `database`.
    pub fn admits(&self, database: &Database, earlier: &[Tuple], row: &Tuple) -> bool {
        // A partition that is in the database holds its rows itself.
        let takes =
            |(name, bound): &(Vec<_>, _)| database.rows(name).is_some() && finds(bound, row);
        self.culprits(row).is_none()
            && !self.unique.iter().any(|key| key.refuses(earlier, row))
            && !self.partitions.iter().any(takes)
    }

    /// What has to be assumed of `rows`, of which there are some, for an engine to take them.
    pub fn doubt(
        &self,
        graph: &Graph,
        database: &Database,
        rows: &[Tuple],
        is_read: impl Fn(usize) -> bool,
    ) -> Option<String> {
        let (table, name) = (&self.table, self.table.name.join("."));
        let keys =
            self.unique.iter().filter_map(|key| key.formula.as_ref()).filter(|_| rows.len() > 1);
        let bounds = self.partitions.iter().filter(|(name, _)| database.rows(name).is_some());
        let mut formulas =
            self.checks.iter().chain(&self.loose_checks).chain(keys).chain(bounds.map(|it| &it.1));
        if let Some(formula) = formulas.find(|formula| !formula.is_known(rows)) {
            return Some(format!(
                "the rows of {name} meet `{}`, which cannot be evaluated",
                formula.text
            ));
        } else if let Some(check) =
            self.loose_checks.iter().find(|it| rows.iter().any(|row| finds(it, row)))
        {
            return Some(format!(
                "a row of {name} breaks `{}`, which only new rows must meet",
                check.text
            ));
        } else if table.definition.has_exclusion && rows.len() > 1 {
            return Some(format!(
                "the rows of {name} meet its EXCLUDE constraint, which cannot be evaluated"
            ));
        }
        table.definition.columns.iter().zip(&table.columns).enumerate().find_map(
            |(at, (own, field))| {
                let lacks_values =
                    is_opaque(graph, field.ty) && opaque_value(graph, field.ty, 0).is_none();
                let formula = self.generated.iter().find(|(own, _)| *own == at);
                let is_unknown = match own.filling {
                    Filling::Computed => {
                        formula.is_none_or(|(_, it)| !it.is_known(rows))
                            && (is_read(at) || self.constrains(at))
                    }
                    _ => lacks_values && rows.iter().any(|row| !row[at].is_null()),
                };
                is_unknown.then(|| {
                    format!(
                        "{name}.{} can have the values that were tried, which is not known",
                        field.name
                    )
                })
            },
        )
    }

    /// Whether a constraint other than NOT NULL looks at a column.
    fn constrains(&self, column: usize) -> bool {
        let in_key = |key: &Key| key.declared.columns().contains(&column);
        let formulas =
            self.unique.iter().filter_map(|key| key.formula.as_ref()).chain(&self.checks);
        self.unique.iter().any(in_key)
            || self.table.references().any(|key| key.columns.contains(&column))
            || formulas.into_iter().any(|formula| formula.columns.contains(&column))
    }
}
