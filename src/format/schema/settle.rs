//! From the declarations as they stand at the end, to what plans may rely on and what rows must obey.

use std::sync::Arc;

use itertools::Itertools;

use super::Schema;
use super::column::Column;
use super::constraint::{Constraint, Force, KeyPart, Reference, Rule, Unique};
use super::declared::Declared;
use super::partition::Bound;
use super::relations::{Body, Relation};
use super::snippet::Snippet;
use super::table::Draft;
use super::tokens::Tokens;
use crate::Result;
use crate::plan::{
    Catalog, ColumnDefinition, Dialect, Field, Filling, ForeignKey, KeyTerm, SortKey, Table, Type,
    TypeKind, Uniqueness, View,
};
use crate::util::{HashMap, IndexSet, deep};

/// The default collations of the versions of MySQL and MariaDB.
const SERVER_COLLATIONS: [&str; 3] =
    ["utf8mb4_general_ci", "utf8mb4_0900_ai_ci", "utf8mb4_uca1400_ai_ci"];

/// The schema at its end, with what is worked out once for all tables.
struct Settlement<'s, 't> {
    schema: &'s mut Schema,
    tokens: &'s Tokens<'t>,
    /// By relation.
    names: Vec<Vec<Arc<str>>>,
    heirs: HashMap<usize, Vec<usize>>,
}

impl Schema {
    pub(super) fn finish(mut self, tokens: &Tokens) -> Result<Catalog> {
        let dialect = tokens.dialect;
        self.drop_hidden_columns(dialect);
        self.types.default_collation = self.server_collation();
        let mut heirs = HashMap::<_, Vec<_>>::default();
        for (heir, draft) in self.relations.tables() {
            draft.parents.iter().for_each(|&parent| heirs.entry(parent).or_default().push(heir));
        }
        let names = self.full_names();
        let mut settlement = Settlement { schema: &mut self, tokens, names, heirs };
        let mut catalog = Catalog { dialect, ..Catalog::default() };
        for index in 0..settlement.names.len() {
            let name = settlement.names[index].clone();
            match &settlement.schema.relations.all[index].body {
                Body::Table(_) => catalog.tables.push(Arc::new(settlement.table(index)?)),
                Body::View(view, _) => catalog.views.push(View { name, ..view.clone() }),
                Body::Unlisted => catalog.unlisted.push(name),
                Body::Dropped => {}
            }
        }
        if self.skipped > 0 && catalog.tables.is_empty() && self.routines.is_empty() {
            let error = tokens.source.error(0..0, "this schema declares no table");
            return Err(error.with_help("give CREATE TABLE statements that list their columns"));
        }
        for mut routine in std::mem::take(&mut self.routines) {
            let results = routine.results.iter().filter(|_| dialect.is_engine());
            let field = |(name, ty): &(Arc<str>, _)| {
                Field::new(name.clone(), self.types.engine_type(ty, dialect).with_nullable(true))
            };
            routine.function.engine_result = results.map(field).collect();
            catalog.functions.push(routine.function);
        }
        for index in (0..self.types.definitions.len()).filter(|_| dialect.is_engine()) {
            let definition = &self.types.definitions[index];
            let last = &definition.name[definition.name.len() - 1..];
            if self.types.find(last) == Some(index) {
                let name = last[0].text.to_lowercase().into();
                let ty = Declared { defined: Some((index, true)), ..definition.base.clone() };
                catalog.named_types.push((name, self.types.engine_type(&ty, dialect)));
            }
        }
        catalog.warnings.extend(self.notice(tokens));
        Ok(Catalog { types: self.types.table, ..catalog })
    }

    /// A plan's table has the columns of `*`, so one that is invisible to that is left out.
    fn drop_hidden_columns(&mut self, dialect: Dialect) {
        for index in 0..self.relations.all.len() {
            let Some(draft) = self.relations.table(index) else { continue };
            let hidden = draft.columns().iter().filter(|column| column.is_hidden);
            for name in hidden.map(|column| column.name.clone()).collect_vec() {
                self.relations.drop_references(index, &name);
                let draft = self.relations.table_mut(index).expect("it is a table");
                draft.retain_constraints(|constraint| !constraint.mentions(&name));
                draft.drop_column(&name, dialect);
                self.hidden.push(name.text);
            }
        }
    }

    /// A collation that may be the server's default counts as that, if it has no rival.
    fn server_collation(&self) -> Option<String> {
        let columns = self.relations.tables().flat_map(|(_, draft)| draft.columns());
        let named = columns.filter_map(|column| column.ty.collation.as_deref());
        let usual = named.filter(|name| SERVER_COLLATIONS.contains(name));
        usual.unique().exactly_one().ok().map(String::from)
    }

    /// Where a script moves between schemas, names have to say which one they were declared in.
    fn full_names(&self) -> Vec<Vec<Arc<str>>> {
        let all = &self.relations.all;
        let alive = all.iter().filter(|relation| !matches!(relation.body, Body::Dropped));
        let moves = !alive.map(Relation::schema).all_equal();
        let full_name = |relation: &Relation| {
            let home = relation.home.iter().filter(|_| moves && relation.name.len() == 1);
            home.chain(relation.name.iter().map(|part| &part.text))
                .map(|it| it.as_str().into())
                .collect()
        };
        all.iter().map(full_name).collect()
    }
}

impl Settlement<'_, '_> {
    fn draft(&self, index: usize) -> &Draft {
        self.schema.relations.table(index).expect("it is a table")
    }

    /// The tables that inherit from the one at `index`, at any depth.
    fn descendants(&self, index: usize) -> Vec<usize> {
        self.reachable(index, |it| self.heirs.get(&it).map_or(&[][..], |heirs| heirs))
    }

    fn ancestors(&self, index: usize) -> Vec<usize> {
        self.reachable(index, |it| &self.draft(it).parents)
    }

    fn reachable<'a>(&self, start: usize, next: impl Fn(usize) -> &'a [usize]) -> Vec<usize> {
        let mut found: IndexSet<usize> = [start].into_iter().collect();
        let mut done = 0;
        while let Some(&from) = found.get_index(done) {
            found
                .extend(next(from).iter().filter(|&&it| self.schema.relations.table(it).is_some()));
            done += 1;
        }
        found.into_iter().skip(1).collect()
    }

    fn table(&mut self, index: usize) -> Result<Table> {
        let (draft, dialect) = (self.draft(index).clone(), self.tokens.dialect);
        let mut table = Table { name: self.names[index].clone(), ..draft.options.clone() };
        let descendants = self.descendants(index);
        for column in draft.columns() {
            // An heir may allow NULL again, and its rows show in the parent.
            let holds = |&heir: &usize| {
                let heir = self.draft(heir);
                heir.find(&column.name).is_none_or(|at| heir.columns()[at].not_null)
            };
            let not_null = column.not_null && descendants.iter().all(holds);
            self.add_column(&mut table, column, not_null);
        }
        for order in &draft.orders {
            let key = |key: &SortKey<_>| {
                let column = draft.position(self.tokens, &key.key)?;
                Ok(SortKey { key: column, direction: key.direction, nulls: key.nulls })
            };
            table.collations.push(order.iter().map(key).collect::<Result<_>>()?);
        }
        // A partitioned table's constraints cover its partitions; a parent's do not cover its heirs.
        let is_whole = descendants.is_empty() || draft.partition_key.is_some();
        for constraint in self.constraints(index) {
            let holds = is_whole && constraint.force == Force::All;
            match &constraint.rule {
                Rule::Unique(unique) => self.add_key(&mut table, &draft, unique, holds)?,
                Rule::Reference(key) => self.add_reference(&mut table, &draft, key, holds)?,
                Rule::Check { condition, .. } => {
                    let text = condition.to_string();
                    match json_column(&draft, condition) {
                        Some(column) => table.definition.columns[column].is_json = true,
                        None if constraint.force == Force::New => {
                            table.definition.loose_checks.push(text.into())
                        }
                        None => table.definition.checks.push(text.into()),
                    }
                }
                Rule::Exclusion(_) => table.definition.has_exclusion = true,
                Rule::Index => {}
            }
        }
        for column in draft.columns().iter().filter(|it| it.filling == Filling::CountedForZero) {
            let name = dialect.quoted(&column.name.text);
            table.definition.checks.push(format!("({name} IS NOT NULL AND {name} <> 0)").into());
        }
        table.definition.has_heirs = !is_whole;
        table.definition.is_partitioned = draft.partition_key.is_some();
        table.definition.parents =
            self.ancestors(index).iter().map(|&it| self.names[it].clone()).collect();
        table.definition.bound = draft.bound.as_ref().map(|_| self.bound(index).into());
        let bounds = self.ancestors(index).into_iter().chain([index]);
        let bounds = bounds.filter(|&it| self.draft(it).bound.is_some()).map(|it| self.bound(it));
        table.definition.checks.extend(bounds.chain(self.coverage(index)).map(Arc::from));
        Ok(table)
    }

    fn add_column(&mut self, table: &mut Table, column: &Column, not_null: bool) {
        let (types, dialect) = (&mut self.schema.types, self.tokens.dialect);
        let ty = if not_null { column.ty.calcite } else { types.table.padded(column.ty.calcite) };
        table.columns.push(Field::new(column.name.text.as_str(), ty));
        if dialect.is_engine() {
            table.engine_types.push(types.engine_type(&column.ty, dialect));
        }
        let flat = types.flattened(&column.ty, dialect);
        table
            .definition
            .prerequisites
            .extend(types.prerequisites(&column.ty, dialect).into_iter().map(Arc::from));
        table.definition.columns.push(ColumnDefinition {
            written: flat.written.into(),
            collation: flat.collation.filter(|name| !name.is_empty()).map(Arc::from),
            labels: flat.labels.into_iter().flatten().map(Arc::from).collect(),
            filling: column.filling,
            formula: column.formula.as_ref().map(|formula| formula.to_string().into()),
            is_json: false,
        });
    }

    /// Those of the table, of its columns' domains and of its ancestors that new rows must obey.
    fn constraints(&self, index: usize) -> Vec<Constraint> {
        let (draft, types) = (self.draft(index), &self.schema.types);
        let mut all = draft.constraints.clone();
        for column in draft.columns() {
            let domains = types.domains(&column.ty);
            all.extend(domains.flat_map(|it| it.constraints(&column.name, self.tokens.dialect)));
        }
        for ancestor in self.ancestors(index) {
            let passes = |constraint: &&Constraint| match constraint.rule {
                Rule::Check { is_inherited, .. } => is_inherited,
                _ => draft.bound.is_some(),
            };
            all.extend(self.draft(ancestor).constraints.iter().filter(passes).cloned());
        }
        all.retain(|constraint| constraint.force > Force::None && !draft.is_foreign);
        all
    }

    fn add_key(
        &self,
        table: &mut Table,
        draft: &Draft,
        unique: &Unique,
        holds: bool,
    ) -> Result<()> {
        let mut is_key = holds && unique.filter.is_none();
        let (mut terms, mut exempts_null) = (Vec::new(), false);
        for part in &unique.parts {
            terms.push(match part {
                KeyPart::Column { name, collation, has_operator_class } => {
                    let column = draft.position(self.tokens, name)?;
                    let own = table.definition.columns[column].collation.as_deref();
                    let other = collation.as_deref().filter(|&it| it != own.unwrap_or("binary"));
                    let has_own_equality =
                        table.engine_types.get(column).is_some_and(|it| it.has_detail());
                    // DuckDB's indexes compare bytes, whatever the column's collation.
                    let is_bytewise = self.tokens.dialect == Dialect::DuckDb
                        && own.is_some_and(|it| it != "binary");
                    let other = if is_bytewise { Some("binary") } else { other };
                    is_key &= other.is_none() && !(*has_operator_class && has_own_equality);
                    exempts_null |= !unique.nulls_are_equal && table.columns[column].ty.nullable;
                    KeyTerm::Column(column, other.map(Arc::from))
                }
                KeyPart::Expression(expression) => {
                    is_key = false;
                    KeyTerm::Expression(expression.to_string().into())
                }
            });
        }
        let key = draft.positions(self.tokens, unique.columns())?.into_iter().collect();
        if is_key && !exempts_null && !table.keys.contains(&key) {
            table.keys.push(key);
        }
        let uniqueness = Uniqueness {
            terms,
            filter: unique.filter.as_ref().map(|filter| filter.to_string().into()),
            nulls_are_equal: unique.nulls_are_equal,
            is_key_but_for_null: is_key && exempts_null,
        };
        if !table.definition.unique.contains(&uniqueness) {
            table.definition.unique.push(uniqueness);
        }
        Ok(())
    }

    fn add_reference(
        &mut self,
        table: &mut Table,
        draft: &Draft,
        key: &Reference,
        holds: bool,
    ) -> Result<()> {
        let (tokens, Schema { relations, types, skipped, .. }) = (self.tokens, &mut *self.schema);
        let columns = draft.positions(tokens, &key.columns)?;
        let found = relations.target(key).and_then(|it| Some((it, relations.table(it)?)));
        let Some((index, target)) = found else {
            // A dump of some tables refers to the others.
            let may_lack =
                *skipped > 0 || tokens.dialect == Dialect::Sqlite || relations.has_dropped();
            return if may_lack { Ok(()) } else { Err(relations.unknown(tokens, &key.table)) };
        };
        let referenced = match &*key.referenced {
            [] => target
                .positions(tokens, target.primary_key().into_iter().flat_map(Unique::columns))?,
            listed => target.positions(tokens, listed)?,
        };
        if referenced.len() != columns.len() {
            let (own, other) = (columns.len(), referenced.len());
            let message = format!("this foreign key has {own} columns, and its target {other}");
            return Err(tokens.error(&key.table[0].span, message));
        }
        // The engine compares as the target does, and a join may not.
        let compares_alike = |(&own, &other): (&usize, &usize)| {
            let own = table.engine_types.get(own).copied();
            own.is_none_or(|own| {
                are_alike(own, types.engine_type(&target.columns()[other].ty, tokens.dialect))
            })
        };
        let holds =
            holds && !target.hides_rows && columns.iter().zip(&referenced).all(compares_alike);
        let key = ForeignKey { columns, table: self.names[index].clone(), referenced };
        let list =
            if holds { &mut table.foreign_keys } else { &mut table.definition.loose_references };
        if !list.contains(&key) {
            list.push(key);
        }
        Ok(())
    }

    /// The condition on the rows of the partition at `index`.
    fn bound(&self, index: usize) -> String {
        let draft = self.draft(index);
        let parent =
            draft.parents.first().copied().filter(|&it| self.schema.relations.table(it).is_some());
        let condition = |heir: &usize| {
            let key = self.draft(parent?).partition_key.as_ref()?;
            key.condition(self.draft(*heir).bound.as_ref()?)
        };
        match (&draft.bound, parent) {
            (Some(Bound::Default), Some(parent)) => {
                let others = self.heirs[&parent].iter().filter_map(condition);
                format!("(NOT ({}))", others.chain(["FALSE".into()]).join(" OR "))
            }
            // PostgreSQL's own spelling of it, which nothing here can evaluate.
            _ => condition(&index).unwrap_or_else(|| "satisfies_hash_partition()".into()),
        }
    }

    /// The condition that some partition of the table at `index` takes a row, unless one always does.
    fn coverage(&self, index: usize) -> Option<String> {
        self.draft(index).partition_key.as_ref()?;
        let is_own = |&heir: &usize| self.draft(heir).parents.first() == Some(&index);
        let heirs = self.heirs.get(&index)?.iter().copied().filter(is_own).collect_vec();
        let is_open =
            |&heir: &usize| matches!(self.draft(heir).bound, Some(Bound::Hash | Bound::Default));
        let takes = |&heir: &usize| {
            let deeper = deep(|| self.coverage(heir));
            [self.bound(heir)].into_iter().chain(deeper).join(" AND ")
        };
        (!heirs.is_empty() && !heirs.iter().any(is_open))
            .then(|| format!("({})", heirs.iter().map(takes).join(" OR ")))
    }
}

fn are_alike(a: Type, b: Type) -> bool {
    let both = |test: fn(TypeKind) -> bool| test(a.kind) && test(b.kind);
    both(TypeKind::is_exact) || a.with_precision(-1).equals_sans_nullability(b.with_precision(-1))
}

/// The column of `CHECK (json_valid(column))`, which is how MariaDB and SQLite declare JSON.
fn json_column(draft: &Draft, condition: &Snippet) -> Option<usize> {
    let (function, column) = condition.names().collect_tuple()?;
    let text = condition.to_string();
    let is_bare = text.ends_with("))") && text.matches('(').count() == 2 && !text.contains(',');
    let position = draft.columns().iter().position(|own| own.name.is(column));
    position.filter(|_| is_bare && function.eq_ignore_ascii_case("json_valid"))
}
