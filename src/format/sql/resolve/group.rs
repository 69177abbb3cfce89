//! GROUP BY: its keys and sets, and the check that all else is aggregated.

use itertools::Itertools;
use sqlparser::ast::{self, Expr, GroupByExpr, GroupByWithModifier};

use super::{At, Resolver, bare, parts};
use crate::Result;
use crate::format::sql::tree::{Form, Grouping, Has, Select, Term};
use crate::plan::{Columns, Dialect, TypeDetail};
use crate::util::{HashSet, IndexSet};

/// The most grouping sets of one query. `CUBE` of twelve columns has this many.
const MAX_SETS: usize = 4096;

impl<'a> Resolver<'a> {
    pub(super) fn grouping(&mut self, clause: &'a GroupByExpr) -> Result<Option<Grouping>> {
        let mut keys = IndexSet::default();
        let sets = match clause {
            GroupByExpr::Expressions(items, modifiers) => match **modifiers {
                [] if items.is_empty() => return Ok(None),
                [] => self.product(items, &mut keys)?,
                // MySQL's gives no total of no rows.
                [_] if self.dialect.is_engine() => {
                    return Err(self.unsupported(clause, "WITH ROLLUP"));
                }
                [GroupByWithModifier::Rollup] => {
                    let tuples = self.tuples(items.chunks(1), &mut keys)?;
                    self.rollup(&tuples)
                }
                [GroupByWithModifier::Cube] => {
                    let tuples = self.tuples(items.chunks(1), &mut keys)?;
                    self.cube(&tuples, clause)?
                }
                _ => return Err(self.unsupported(clause, "this form of GROUP BY")),
            },
            GroupByExpr::All(_) => {
                let items = self.scope().items.iter().map(|item| item.term);
                let is_key = |&term: &Term| {
                    !self.tree.has(term, Has::AGGREGATE | Has::OVER)
                        && self.stray(term, &HashSet::default(), true).is_some()
                };
                keys.extend(items.filter(is_key));
                vec![Columns::range(0..keys.len())]
            }
        };
        if self.dialect.is_engine() && !sets.iter().all_unique() {
            return Err(self.unsupported(clause, "a repeated grouping set"));
        }
        let keys = keys.into_iter().collect_vec();
        self.scope_mut().keys = keys.clone();
        Ok(Some(Grouping { keys, sets }))
    }

    fn product(&mut self, items: &'a [Expr], keys: &mut IndexSet<Term>) -> Result<Vec<Columns>> {
        let mut product = vec![Columns::new()];
        for item in items {
            let sets = self.sets(item, keys)?;
            self.check_count(product.len() * sets.len(), item)?;
            product = product.iter().cartesian_product(&sets).map(|(a, b)| a.union(b)).collect();
        }
        Ok(product)
    }

    fn check_count(&self, count: usize, at: At) -> Result<()> {
        if count > MAX_SETS {
            return Err(
                self.error(at, format!("a query may have at most {MAX_SETS} grouping sets"))
            );
        }
        Ok(())
    }

    fn sets(&mut self, item: &'a Expr, keys: &mut IndexSet<Term>) -> Result<Vec<Columns>> {
        let (is_cube, tuples) = match item {
            Expr::GroupingSets(listed) => {
                let mut sets = Vec::new();
                for set in listed {
                    sets.extend(self.product(set, keys)?);
                    self.check_count(sets.len(), item)?;
                }
                return Ok(sets);
            }
            Expr::Rollup(tuples) | Expr::Cube(tuples) => (
                matches!(item, Expr::Cube(_)),
                self.tuples(tuples.iter().map(Vec::as_slice), keys)?,
            ),
            // Within GROUPING SETS, sqlparser takes the two for functions.
            Expr::Function(call) if is_called(call, "ROLLUP") || is_called(call, "CUBE") => {
                let tuples = self.arguments(call)?.into_iter().map(std::slice::from_ref);
                (is_called(call, "CUBE"), self.tuples(tuples, keys)?)
            }
            _ => return Ok(vec![self.tuple(std::slice::from_ref(item), keys)?]),
        };
        if is_cube { self.cube(&tuples, item) } else { Ok(self.rollup(&tuples)) }
    }

    fn cube(&self, tuples: &[Columns], at: At) -> Result<Vec<Columns>> {
        self.check_count(1 << tuples.len().min(20), at)?;
        let union = |parts: Vec<&Columns>| parts.into_iter().flat_map(Columns::iter).collect();
        Ok(self.counted(tuples.iter().powerset().map(union)))
    }

    fn rollup(&self, tuples: &[Columns]) -> Vec<Columns> {
        let prefix = |length| tuples[..length].iter().flat_map(Columns::iter).collect();
        self.counted((0..=tuples.len()).map(prefix))
    }

    /// The sets of a ROLLUP or CUBE that give rows. Calcite drops those that are repeated.
    fn counted(&self, sets: impl Iterator<Item = Columns>) -> Vec<Columns> {
        if self.dialect.is_engine() { sets.collect() } else { sets.unique().collect() }
    }

    fn tuples(
        &mut self,
        tuples: impl Iterator<Item = &'a [Expr]>,
        keys: &mut IndexSet<Term>,
    ) -> Result<Vec<Columns>> {
        tuples.map(|tuple| self.tuple(tuple, keys)).collect()
    }

    fn tuple(&mut self, exprs: &'a [Expr], keys: &mut IndexSet<Term>) -> Result<Columns> {
        let mut set = Columns::new();
        for expr in exprs {
            if let Expr::Tuple(inner) = bare(expr) {
                set = set.union(&self.tuple(inner, keys)?);
                continue;
            }
            let key = self.item_at(expr, "GROUP BY")?.map_or_else(|| self.scalar(expr), Ok)?;
            let key = self.forbid(key, Has::AGGREGATE | Has::OVER, expr, "GROUP BY")?;
            set.insert(keys.insert_full(key).0);
        }
        Ok(set)
    }

    /// Makes `select` an aggregate query if anything in it says so, and checks its `results`.
    pub(super) fn check_grouping(&self, select: &mut Select, results: &[(Term, At)]) -> Result<()> {
        let aggregates = results.iter().any(|&(term, _)| self.tree.has(term, Has::AGGREGATE));
        select.lifted = self.scope().lifted.clone();
        if select.grouping.is_none() && !aggregates && select.lifted.is_empty() {
            match results.last().filter(|_| select.having.is_some()) {
                None => return Ok(()),
                Some(&(_, at)) if self.dialect == Dialect::MySql => {
                    return Err(self.unsupported(at, "HAVING without groups"));
                }
                Some(_) => {}
            }
        }
        let total = || Grouping { keys: Vec::new(), sets: vec![Columns::new()] };
        let grouping = select.grouping.get_or_insert_with(total);
        let mut keys = grouping.keys.iter().copied().collect();
        for &(term, at) in results {
            let mut stray = self.stray(term, &keys, true);
            while let (Some(column), [set]) = (stray, &mut *grouping.sets)
                && self.depends_on(column, &keys)
            {
                set.insert(grouping.keys.len());
                grouping.keys.push(column);
                keys.insert(column);
                stray = self.stray(term, &keys, true);
            }
            let Some(stray) = stray else { continue };
            // These two take the value of some row, and a function may be the user's aggregate.
            let may_be_valid = matches!(self.dialect, Dialect::MySql | Dialect::Sqlite)
                || self.dialect.is_engine()
                    && (self.tree.has(term, Has::VOLATILE) || !self.ty(stray).is_modelled());
            if may_be_valid {
                return Err(self.unsupported(at, "a column that is neither grouped nor aggregated"));
            }
            let span = self.mention(stray, at);
            let Form::Column(_, column) = self.tree[stray].form else {
                return Err(self.error_at(span, "the arguments of GROUPING must be in GROUP BY"));
            };
            let message =
                format!("column `{}` is not in GROUP BY", self.scope().qualified_name(column));
            let help = "group by it, or use it in an aggregate such as MIN or ANY_VALUE";
            return Err(self.error_at(span, message).with_help(help));
        }
        Ok(())
    }

    /// Whether `column` can join `keys` without changing the groups, as they hold a key of its table.
    fn depends_on(&self, column: Term, keys: &HashSet<Term>) -> bool {
        let Form::Column(scope, position) = self.tree[column].form else { return false };
        let relation = self.scope().relation_of(position);
        let is_grouped = |at| {
            let form = Form::Column(scope, relation.columns.start + at);
            keys.iter().any(|&key| self.tree[key].form == form)
        };
        // Not every type can be grouped by.
        let has_equality = match self.graph.type_table().detail(self.ty(column)) {
            Some(TypeDetail::Spelling(name)) => {
                let name = name.to_lowercase();
                ["jsonb", "uuid", "time", "date", "text", "int"]
                    .iter()
                    .any(|it| name.starts_with(it))
            }
            _ => true,
        };
        let mut own_keys = relation.table.iter().flat_map(|table| &table.keys);
        has_equality && own_keys.any(|key| key.iter().all(is_grouped))
    }

    /// The first part of `term` that reads this scope other than through `keys` or, if that is
    /// allowed, an aggregate.
    pub(super) fn stray(
        &self,
        term: Term,
        keys: &HashSet<Term>,
        may_aggregate: bool,
    ) -> Option<Term> {
        let is_stray = |term: &Term| {
            matches!(self.tree[*term].form, Form::Column(scope, _) if scope == self.scope().id)
                && !keys.contains(term)
        };
        let mut found = None;
        self.tree.visit(term, |part| {
            if found.is_some() || keys.contains(&part) {
                return false;
            }
            found = match &self.tree[part].form {
                Form::Aggregate(call) if may_aggregate => {
                    let misfits =
                        call.func.is_grouping() && !call.args.iter().all(|a| keys.contains(a));
                    misfits.then_some(part)
                }
                Form::Aggregate(_) => Some(part),
                Form::SubQuery(_, query) => {
                    self.tree[*query].outer_columns.iter().copied().find(is_stray)
                }
                _ => Some(part).filter(is_stray),
            };
            !matches!(self.tree[part].form, Form::Aggregate(_))
        });
        found
    }
}

fn is_called(call: &ast::Function, name: &str) -> bool {
    matches!(*parts(&call.name), [only] if only.value.eq_ignore_ascii_case(name))
}
