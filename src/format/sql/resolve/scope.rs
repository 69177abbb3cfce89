//! The columns in sight, and what a name refers to.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;
use sqlparser::ast::{self, Ident};

use super::{Known, Resolver};
use crate::format::sql::tree::{Form, Item, Row, ScopeId, Term};
use crate::plan::Dialect;
use crate::plan::{Field, Func, Table, same_name};
use crate::util::HashMap;
use crate::{Error, Result};

/// From this many columns on, a scope is worth an index.
const WIDE: usize = 512;

/// A table or sub-query in FROM.
pub(super) struct Relation {
    /// Its alias, or else a table's qualified name.
    pub name: Vec<Arc<str>>,
    pub columns: Range<usize>,
    /// The table, if it is one.
    pub table: Option<Arc<Table>>,
}

/// Whether a bare name may mean an item of the select list.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Aliases {
    #[default]
    Never,
    /// If no one column has the name.
    AfterColumns,
    /// Even if a column has the name, unless that is a grouping key.
    AfterKeys,
    First,
}

/// The columns of a FROM clause or of a part of one, and what else its SELECT defines.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub id: ScopeId,
    pub relations: Vec<Relation>,
    pub columns: Vec<Field>,
    /// For each column, the leftmost one that USING made it one with, or itself.
    pub leaders: Vec<usize>,
    /// The leaders, in the order of `*`.
    pub shown: Vec<usize>,
    /// Whether it has a RIGHT or FULL join.
    pub pads_left: bool,
    pub items: Vec<Item>,
    pub keys: Vec<Term>,
    /// The aggregates in its sub-queries that belong to it.
    pub lifted: Vec<Term>,
    pub aliases: Aliases,
    pub windows: &'a [ast::NamedWindowDefinition],
    index: OnceCell<HashMap<String, Vec<usize>>>,
}

impl Scope<'_> {
    /// The scope of one relation.
    pub fn of(name: Vec<Arc<str>>, columns: Vec<Field>) -> Self {
        let all = 0..columns.len();
        Self {
            relations: vec![Relation { name, columns: all.clone(), table: None }],
            leaders: all.clone().collect(),
            shown: all.collect(),
            columns,
            ..Self::default()
        }
    }

    pub fn append(&mut self, right: Self) {
        let offset = self.columns.len();
        self.relations.extend(right.relations.into_iter().map(|relation| {
            let Range { start, end } = relation.columns;
            Relation { columns: start + offset..end + offset, ..relation }
        }));
        self.columns.extend(right.columns);
        self.leaders.extend(right.leaders.iter().map(|leader| leader + offset));
        self.shown.extend(right.shown.iter().map(|leader| leader + offset));
        self.pads_left |= right.pads_left;
        self.index.take();
    }

    /// The same columns as the one relation of `whole`.
    pub fn with_names_of(self, whole: Self) -> Self {
        Self { leaders: self.leaders, shown: self.shown, pads_left: self.pads_left, ..whole }
    }

    /// Drops the columns from `width` on.
    pub fn truncate(&mut self, width: usize) {
        self.relations.retain(|relation| relation.columns.start < width);
        self.columns.truncate(width);
        self.leaders.truncate(width);
        self.shown.retain(|&column| column < width);
        self.index.take();
    }

    pub fn row(&self) -> Row {
        Row { scope: self.id, names: self.columns.iter().map(|c| c.name.clone()).collect() }
    }

    /// The columns among `range` that are called `name`.
    pub fn named(&self, name: &str, range: Range<usize>) -> SmallVec<[usize; 2]> {
        if range.len() < WIDE {
            return range.filter(|&at| same_name(&self.columns[at].name, name)).collect();
        }
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::default();
            for (position, column) in self.columns.iter().enumerate() {
                index.entry(column.name.to_lowercase()).or_default().push(position);
            }
            index
        });
        let found = index.get(&name.to_lowercase()).into_iter().flatten().copied();
        found.filter(|position| range.contains(position)).collect()
    }

    /// As [`Self::named`]. Letter case decides between the columns of one relation.
    fn best_named(&self, name: &str, range: Range<usize>) -> SmallVec<[usize; 2]> {
        let mut found = self.named(name, range);
        if found.len() > 1 && found.iter().map(|&at| self.relation_of(at).columns.start).all_equal()
        {
            let is_exact = |at: &usize| *self.columns[*at].name == *name;
            if found.iter().any(is_exact) {
                found.retain(|at| is_exact(at));
            }
        }
        found
    }

    pub fn relation_of(&self, column: usize) -> &Relation {
        &self.relations[self.relations.partition_point(|relation| relation.columns.end <= column)]
    }

    /// The relation that `name` means. As with tables, either name may lack the outer parts.
    pub fn relation(&self, name: &[&Ident]) -> Option<&Relation> {
        self.relations.iter().find(|relation| {
            let mut pairs = relation.name.iter().rev().zip(name.iter().rev());
            !relation.name.is_empty() && pairs.all(|(a, b)| same_name(a, &b.value))
        })
    }

    /// `t.a`
    pub fn qualified_name(&self, column: usize) -> String {
        let relation = self.relation_of(column).name.last();
        relation.into_iter().chain([&self.columns[column].name]).join(".")
    }
}

impl<'a> Resolver<'a> {
    /// Puts the columns of `scope` in sight, as a row of their own.
    pub(super) fn enter(&mut self, mut scope: Scope<'a>) -> ScopeId {
        self.scope_count += 1;
        scope.id = ScopeId(self.scope_count);
        self.scopes.push(scope);
        ScopeId(self.scope_count)
    }

    pub(super) fn leave(&mut self) -> Scope<'a> {
        self.scopes.pop().expect("a scope was entered")
    }

    pub(super) fn scope(&self) -> &Scope<'a> {
        self.scopes.last().expect("expressions are read within a scope")
    }

    pub(super) fn scope_mut(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("expressions are read within a scope")
    }

    pub(super) fn with_aliases<T>(
        &mut self,
        aliases: Aliases,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (depth, before) = (self.scopes.len() - 1, self.scope().aliases);
        self.scopes[depth].aliases = aliases;
        let result = read(self);
        // An error leaves the scopes in any state.
        if let Some(scope) = self.scopes.get_mut(depth) {
            scope.aliases = before;
        }
        result
    }

    /// A column of the scope at `depth`.
    pub(super) fn column(&mut self, depth: usize, position: usize) -> Term {
        let scope = &self.scopes[depth];
        let term =
            self.tree.add(Form::Column(scope.id, position), scope.columns[position].ty, vec![]);
        if depth + 1 < self.scopes.len() {
            self.outer_columns.push(term);
        }
        term
    }

    /// The value of a column and of those that USING made one with it.
    pub(super) fn merged_column(&mut self, depth: usize, leader: usize) -> Term {
        let scope = &self.scopes[depth];
        if scope.shown.len() == scope.columns.len() {
            return self.column(depth, leader);
        }
        let pads_left = scope.pads_left;
        let parts = scope.leaders.iter().positions(|&other| other == leader).collect_vec();
        let mut merged = self.column(depth, leader);
        for &part in &parts[1..] {
            let pair = vec![merged, self.column(depth, part)];
            merged = match self.dialect {
                Dialect::Standard => {
                    let pair = self.with_comparison_type(pair);
                    self.call(Func::Coalesce, pair)
                }
                _ if pads_left => self.one_of("coalesce", &pair),
                Dialect::Postgres => self.alike(&pair).map_or(merged, |(_, pair)| pair[0]),
                _ => merged,
            };
        }
        merged
    }

    /// What `a`, `t.a` or `t.a.field` means.
    pub(super) fn reference(&mut self, name: &[&Ident]) -> Result<Term> {
        let (term, used) = match self.find(name)? {
            Some(found) => found,
            None => (self.other_than_column(name)?, 1),
        };
        self.mentions.push((term, name[0].span.union(&name[used - 1].span)));
        name[used..].iter().try_fold(term, |term, field| self.field(term, field))
    }

    /// The term that the first parts of `name` mean, and how many parts that takes.
    pub(super) fn find(&mut self, name: &[&Ident]) -> Result<Option<(Term, usize)>> {
        let mut parameters = self.lambda_parameters.iter().rev();
        if let Some(&(_, term)) = parameters.find(|(p, _)| same_name(p, &name[0].value)) {
            return Ok(Some((term, 1)));
        }
        for depth in (0..self.scopes.len()).rev() {
            for length in 1..name.len().min(4) {
                let scope = &self.scopes[depth];
                let Some(relation) = scope.relation(&name[..length]) else { continue };
                match *scope.best_named(&name[length].value, relation.columns.clone()) {
                    [] => {}
                    [only] => return Ok(Some((self.column(depth, only), length + 1))),
                    ref all => return Err(self.ambiguous(name[length], depth, all)),
                }
            }
            // To an engine, an outer table comes before an inner column that might have fields.
            let names_table = |scope: &Scope| scope.relation(&name[..1]).is_some();
            if name.len() > 1
                && self.dialect.is_engine()
                && self.scopes[..depth].iter().any(names_table)
            {
                continue;
            } else if let Some(term) = self.find_bare(name[0], depth, name.len() == 1)? {
                return Ok(Some((term, 1)));
            }
        }
        Ok(None)
    }

    fn find_bare(&mut self, name: &Ident, depth: usize, is_alone: bool) -> Result<Option<Term>> {
        let scope = &self.scopes[depth];
        // PostgreSQL has put unquoted names in lower case, and tells all others apart.
        let is_meant = |other: &str| match self.dialect {
            Dialect::Postgres => other == name.value,
            _ => same_name(other, &name.value),
        };
        let mut columns = scope.best_named(&name.value, 0..scope.columns.len());
        columns.retain(|at| is_meant(&scope.columns[*at].name));
        let leader = columns.iter().map(|&column| scope.leaders[column]).all_equal_value().ok();
        let is_key = |key: &Term| matches!(self.tree[*key].form, Form::Column(id, at) if id == scope.id && columns.contains(&at));
        let tries_alias = is_alone
            && depth + 1 == self.scopes.len()
            && match scope.aliases {
                Aliases::Never => false,
                Aliases::AfterColumns => leader.is_none(),
                Aliases::AfterKeys => leader.is_none() || !scope.keys.iter().any(is_key),
                Aliases::First => true,
            };
        if tries_alias {
            let is_called = |item: &&Item| item.name.as_deref().is_some_and(is_meant);
            match *scope.items.iter().filter(is_called).map(|item| item.term).dedup().collect_vec()
            {
                [] => {}
                [only] => return Ok(Some(only)),
                _ => {
                    let message =
                        format!("`{}` is ambiguous: several results have that name", name.value);
                    return Err(self.error_at(name.span, message));
                }
            }
        }
        match leader {
            Some(leader) => Ok(Some(self.merged_column(depth, leader))),
            None if columns.is_empty() => Ok(None),
            None => Err(self.ambiguous(name, depth, &columns)),
        }
    }

    /// What a name that is no column's means: `CURRENT_ROLE` or its kin or, to SQLite, a string.
    fn other_than_column(&mut self, name: &[&Ident]) -> Result<Term> {
        const HIDDEN: [&str; 7] = ["rowid", "_rowid_", "oid", "ctid", "tableoid", "xmin", "xmax"];
        let last = name[name.len() - 1];
        let func = Func::from_name(&last.value).filter(|func| func.is_bare());
        let is_row = self.scopes.iter().any(|scope| scope.relation(name).is_some());
        match (func, name.len(), last.quote_style) {
            (Some(func), 1, None) if !self.dialect.is_engine() => Ok(self.call(func, [])),
            (Some(func), 1, None) if func != Func::Pi => Ok(self.keyword_value(&last.value)),
            _ if !self.dialect.is_engine() => Err(self.unknown_column(name)),
            _ if is_row || HIDDEN.iter().any(|hidden| same_name(hidden, &last.value)) => {
                Err(self.unsupported(&Known(last.span), "a whole row or a hidden column"))
            }
            (_, 1, Some('"')) if self.dialect == Dialect::Sqlite => Ok(self.string(&last.value)),
            _ => Err(self.unknown_column(name)),
        }
    }

    /// Whether `term` is a column of a table, and not of a sub-query.
    pub(super) fn is_stored_column(&self, term: Term) -> bool {
        let Form::Column(id, position) = self.tree[term].form else { return false };
        let scope = self.scopes.iter().find(|scope| scope.id == id);
        scope.is_some_and(|scope| scope.relation_of(position).table.is_some())
    }

    pub(super) fn field(&mut self, of: Term, name: &Ident) -> Result<Term> {
        let Some(fields) = self.graph.type_table().fields(self.ty(of)) else {
            if self.dialect.is_engine() && self.ty(of).kind.is_unknown() {
                return Ok(self.engine_field(of, name));
            }
            let ty = self.type_name(self.ty(of));
            return Err(self.error_at(name.span, format!("{ty} has no field `{}`", name.value)));
        };
        let Some(at) = fields.iter().position(|field| same_name(&field.name, &name.value)) else {
            let error = self.error_at(name.span, format!("unknown field `{}`", name.value));
            return Err(error.suggest(&name.value, fields.iter().map(|field| &*field.name)));
        };
        Ok(self.tree.add(Form::Field(at), fields[at].ty, vec![of]))
    }

    fn ambiguous(&self, name: &Ident, depth: usize, columns: &[usize]) -> Error {
        let choices = columns.iter().map(|&column| self.scopes[depth].qualified_name(column));
        let choices = choices.unique().take(5).map(|choice| format!("`{choice}`")).collect_vec();
        let error = self.error_at(name.span, format!("column `{}` is ambiguous", name.value));
        error.with_help(match choices.len() {
            1 => "give the columns of the sub-query different names".into(),
            _ => format!("write {}", choices.join(" or ")),
        })
    }

    pub(super) fn unknown_relation(&self, name: &Ident) -> Error {
        let relations = self.scopes.iter().flat_map(|scope| &scope.relations);
        let names = relations.filter_map(|relation| relation.name.last()).map(|name| &**name);
        let error =
            self.error_at(name.span, format!("no table in FROM is called `{}`", name.value));
        let help = format!("in sight here: {}", names.clone().unique().take(12).join(", "));
        let error = if names.clone().next().is_some() { error.with_help(help) } else { error };
        error.suggest(&name.value, names)
    }

    fn unknown_column(&self, name: &[&Ident]) -> Error {
        let (column, prefix) = name.split_last().expect("a name has a part");
        if let Some(last) = prefix.last() {
            let mut scopes = self.scopes.iter().rev();
            let found = scopes.find_map(|scope| Some((scope, scope.relation(prefix)?)));
            let Some((scope, relation)) = found else { return self.unknown_relation(last) };
            let names = scope.columns[relation.columns.clone()].iter().map(|c| &*c.name);
            let message = format!("`{}` has no column `{}`", last.value, column.value);
            return self.error_at(column.span, message).suggest(&column.value, names);
        }
        let error = self.error_at(column.span, format!("unknown column `{}`", column.value));
        let mut aliases = self.scope().items.iter().filter_map(|item| item.name.as_ref());
        let error = if aliases.any(|alias| same_name(alias, &column.value)) {
            error
                .with_help("a name from the select list cannot be used here; repeat its expression")
        } else if column.quote_style == Some('"') && self.dialect != Dialect::MySql {
            error.with_help("a string takes single quotes, unless the dialect is mysql")
        } else {
            error
        };
        let columns = self.scopes.iter().flat_map(|scope| &scope.columns);
        error.suggest(&column.value, columns.map(|column| &*column.name))
    }
}
