//! One SELECT: its list, its conditions and its order.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Expr, Ident, OrderBySort, SelectItem};

use super::query::Tail;
use super::scope::Aliases;
use super::{At, Known, Resolver, bare, parts};
use crate::format::limits::{MAX_STAR_COLUMNS, check_width};
use crate::format::sql::tree::{
    Aggregate, Body, Form, From, Has, Item, QueryId, Select, Term, Window,
};
use crate::plan::Dialect;
use crate::plan::{
    AggFunc, Direction, Field, Func, INTERVAL_UNITS, Nulls, SortKey, Type, same_name,
};
use crate::util::{HashMap, HashSet};
use crate::{Error, Result};

impl<'a> Resolver<'a> {
    pub(super) fn select(&mut self, source: &'a ast::Select, tail: Tail<'a>) -> Result<QueryId> {
        self.refuse_odd_clauses(source)?;
        let is_dual = self.dialect == crate::plan::Dialect::MySql
            && matches!(&*source.from, [only] if only.joins.is_empty()
                && matches!(&only.relation, ast::TableFactor::Table { name, alias: None, .. }
                    if name.to_string().eq_ignore_ascii_case("dual")));
        let (from, mut scope) = self.tables(if is_dual { &[] } else { &source.from })?;
        scope.windows = &source.named_window;
        self.enter(scope);
        let distinct = source.distinct == Some(ast::Distinct::Distinct);
        let mut select = Select { from, distinct, ..Select::default() };
        // What must be grouped if anything is, with its place.
        let mut results: Vec<(Term, At)> = Vec::new();
        let reuses_aliases = matches!(self.dialect, Dialect::DuckDb | Dialect::Sqlite);
        let aliases = |are_seen| if are_seen { Aliases::AfterColumns } else { Aliases::Never };
        self.scope_mut().aliases = aliases(self.dialect == Dialect::DuckDb);
        for item in &source.projection {
            self.add_item(item, select.from.is_some())?;
            let added = &self.scope().items[results.len()..];
            results.extend(added.iter().map(|added| (added.term, item as At)));
        }
        if source.projection.is_empty() {
            self.add_star(None)?;
        }
        self.scope_mut().aliases = aliases(reuses_aliases);
        if let Some(condition) = &source.selection {
            select.filter = Some(self.condition(condition, "WHERE", Has::AGGREGATE | Has::OVER)?);
        }
        self.scope_mut().aliases = Aliases::AfterColumns;
        select.grouping = self.grouping(&source.group_by)?;
        if let Some(condition) = &source.qualify {
            select.qualify = Some(self.condition(condition, "QUALIFY", Has::empty())?);
            results.extend(select.qualify.map(|term| (term, condition as At)));
        }
        if let Some(condition) = &source.having {
            if !matches!(self.dialect, Dialect::Postgres | Dialect::Sqlite) {
                self.scope_mut().aliases = Aliases::AfterKeys;
            }
            select.having = Some(self.condition(condition, "HAVING", Has::OVER)?);
            results.extend(select.having.map(|term| (term, condition as At)));
        }
        let order = self.order(tail.order, None)?;
        select.order = order.iter().map(|&(key, _)| key).collect();
        let sort_terms = order.iter().map(|&(key, at)| (key.key, at)).collect_vec();
        if distinct {
            self.check_sorts_by_results(&sort_terms)?;
        }
        results.extend(sort_terms);
        if let Some(ast::Distinct::On(keys)) = &source.distinct {
            let is_first = self.is_first_of_its_kind(keys, &select, source)?;
            results.push((is_first, source as At));
            select.qualify = Some(is_first);
        }
        self.check_grouping(&mut select, &results)?;
        if let Some(top) = &source.top {
            select.fetch = Some(self.top(top, source)?);
        }
        self.finish_select(select, tail)
    }

    /// The condition that DISTINCT ON stands for.
    fn is_first_of_its_kind(&mut self, keys: &'a [Expr], select: &Select, at: At) -> Result<Term> {
        let partition: Vec<_> = keys.iter().map(|key| self.sort_term(key)).try_collect()?;
        let mut terms = partition.iter().chain(select.order.iter().map(|key| &key.key));
        if select.qualify.is_some()
            || terms.any(|&term| self.tree.has(term, Has::OVER | Has::VOLATILE))
        {
            return Err(self.unsupported(at, "DISTINCT ON with a window or a volatile key"));
        }
        let order = select.order.iter().filter(|key| !partition.contains(&key.key));
        let window = Window::new(partition.clone(), order.copied().collect());
        let call = Aggregate::new(AggFunc::RowNumber, Vec::new());
        let sides = [self.add_over(call, window, Type::BIGINT, at)?, self.integer(1)];
        Ok(self.call(Func::Eq, sides))
    }

    fn refuse_odd_clauses(&self, select: &ast::Select) -> Result<()> {
        // Those that are read, or say nothing of the result, are left out by name.
        let ast::Select {
            optimizer_hints,
            select_modifiers,
            exclude,
            into,
            lateral_views,
            prewhere,
            connect_by,
            cluster_by,
            distribute_by,
            sort_by,
            value_table_mode,
            select_token: _,
            distinct: _,
            top: _,
            top_before_distinct: _,
            projection: _,
            from: _,
            selection: _,
            group_by: _,
            having: _,
            named_window: _,
            qualify: _,
            window_before_qualify: _,
            flavor: _,
        } = select;
        let clauses = [
            (!optimizer_hints.is_empty(), "an optimizer hint"),
            (select_modifiers.is_some(), "a modifier of SELECT"),
            (exclude.is_some(), "EXCLUDE after the select list"),
            (into.is_some(), "SELECT INTO"),
            (!lateral_views.is_empty(), "LATERAL VIEW"),
            (prewhere.is_some(), "PREWHERE"),
            (!connect_by.is_empty(), "CONNECT BY"),
            (!cluster_by.is_empty(), "CLUSTER BY"),
            (!distribute_by.is_empty(), "DISTRIBUTE BY"),
            (!sort_by.is_empty(), "SORT BY"),
            (value_table_mode.is_some(), "SELECT AS"),
        ];
        match clauses.iter().find(|(is_there, _)| *is_there) {
            Some((_, name)) => Err(self.unsupported(&Known(select.select_token.0.span), name)),
            None => Ok(()),
        }
    }

    fn top(&mut self, top: &'a ast::Top, select: &ast::Select) -> Result<Term> {
        match top.quantity.as_ref().filter(|_| !top.percent && !top.with_ties) {
            Some(ast::TopQuantity::Expr(count)) => self.row_count(count),
            Some(&ast::TopQuantity::Constant(count)) => {
                Ok(self.integer(count.try_into().unwrap_or(i64::MAX)))
            }
            None => Err(self.unsupported(select, "TOP with PERCENT or WITH TIES")),
        }
    }

    /// Leaves the scope of `select`, and makes a query of the two.
    pub(super) fn finish_select(&mut self, mut select: Select, tail: Tail<'a>) -> Result<QueryId> {
        self.limit(&mut select, tail)?;
        let scope = self.leave();
        check_width(scope.items.len())?;
        if !matches!(select.from, Some(From::Join(_))) {
            self.combined.add(scope.columns.len())?;
        }
        (select.row, select.items) = (scope.row(), scope.items);
        // Calcite numbers a nameless column by the distinct names before it.
        let mut names = HashSet::default();
        let columns = select.items.iter().map(|item| {
            let name = item.name.clone().unwrap_or_else(|| format!("EXPR${}", names.len()).into());
            names.insert(name.to_lowercase());
            Field::new(name, self.ty(item.term))
        });
        let columns = columns.collect();
        Ok(self.add_query(Body::Select(Box::new(select)), columns))
    }

    /// The name that a column or field gives to an item that is nothing else.
    pub(super) fn implied_name(&self, expr: &Expr) -> Option<Arc<str>> {
        let name = match bare(expr) {
            Expr::Identifier(name) => name,
            Expr::CompoundIdentifier(parts) => parts.last()?,
            Expr::Function(call) if call.args == ast::FunctionArguments::None => {
                parts(&call.name).pop()?
            }
            _ => return None,
        };
        Some(self.name(name))
    }

    fn add_item(&mut self, item: &'a SelectItem, has_from: bool) -> Result<()> {
        let (expr, alias) = match item {
            SelectItem::UnnamedExpr(expr) => (expr, None),
            SelectItem::ExprWithAlias { expr, alias } => (expr, Some(self.name(alias))),
            SelectItem::Wildcard(_) if !has_from => {
                return Err(self.error(item, "SELECT * needs a FROM clause"));
            }
            SelectItem::Wildcard(options) => return self.add_star(Some(options)),
            SelectItem::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) => return self.add_qualified_star(&parts(name), options),
            _ => return Err(self.unsupported(item, "this kind of select item")),
        };
        let term = self.scalar(expr)?;
        let names_unit = |alias: &str| INTERVAL_UNITS.iter().any(|unit| same_name(unit, alias));
        if matches!(expr, Expr::Nested(_))
            && !self.dialect.is_engine()
            && self.is_datetime_difference(term)
            && alias.as_deref().is_some_and(names_unit)
        {
            let error = self.unsupported(item, "a unit after the difference of two datetimes");
            return Err(error.with_help("use TIMESTAMPDIFF, or another alias"));
        }
        let name = alias.or_else(|| match self.dialect {
            Dialect::Standard => self.implied_name(expr),
            _ => Some(self.title(expr, term)),
        });
        self.scope_mut().items.push(Item { term, name });
        Ok(())
    }

    pub(super) fn add_star(
        &mut self,
        options: Option<&ast::WildcardAdditionalOptions>,
    ) -> Result<()> {
        let (depth, mut columns) = (self.scopes.len() - 1, Vec::new());
        for leader in self.scope().shown.clone() {
            let name = self.scope().columns[leader].name.clone();
            columns.push((name, self.merged_column(depth, leader)));
        }
        self.add_columns(columns, options)
    }

    fn add_qualified_star(
        &mut self,
        name: &[&Ident],
        options: &ast::WildcardAdditionalOptions,
    ) -> Result<()> {
        let mut scopes = self.scopes.iter().enumerate().rev();
        let found = scopes.find_map(|(depth, s)| Some((depth, s.relation(name)?.columns.clone())));
        let columns = if let Some((depth, range)) = found {
            let column =
                |at: usize| (self.scopes[depth].columns[at].name.clone(), self.column(depth, at));
            range.map(column).collect()
        } else {
            let unknown = self.unknown_relation(name[name.len() - 1]);
            let row = self.reference(name).ok();
            let fields = row.and_then(|row| self.graph.type_table().fields(self.ty(row)));
            let (row, fields) = row.zip(fields).ok_or(unknown)?;
            let field = |(at, field): (_, &Field)| {
                (field.name.clone(), self.tree.add(Form::Field(at), field.ty, vec![row]))
            };
            fields.iter().enumerate().map(field).collect()
        };
        self.add_columns(columns, Some(options))
    }

    /// Adds what a star stands for, numbering the names that are taken.
    fn add_columns(
        &mut self,
        mut columns: Vec<(Arc<str>, Term)>,
        options: Option<&ast::WildcardAdditionalOptions>,
    ) -> Result<()> {
        let is_qualified = |name: &ast::ObjectName| name.0.len() > 1;
        if let Some(options) = options {
            let ast::WildcardAdditionalOptions {
                opt_ilike,
                opt_replace,
                opt_rename,
                opt_alias,
                wildcard_token,
                opt_exclude: _,
                opt_except: _,
            } = options;
            let is_odd = opt_ilike.is_some()
                || opt_replace.is_some()
                || opt_rename.is_some()
                || opt_alias.is_some();
            if is_odd || listed_exclusions(options).iter().any(is_qualified) {
                let what = "`*` with REPLACE, RENAME or a qualified EXCLUDE";
                return Err(self.unsupported(&Known(wildcard_token.0.span), what));
            }
        }
        for name in options.into_iter().flat_map(excluded) {
            let error = self.error_at(name.span, format!("`*` has no column `{}`", name.value));
            if !columns.iter().any(|(column, _)| same_name(column, &name.value)) {
                return Err(error.suggest(&name.value, columns.iter().map(|(name, _)| &**name)));
            }
            columns.retain(|(column, _)| !same_name(column, &name.value));
            if columns.is_empty() {
                return Err(self.error_at(name.span, "this leaves `*` no column"));
            }
        }
        // Each star also goes through the names before it.
        self.star_columns += columns.len() + self.scope().items.len();
        if self.star_columns > MAX_STAR_COLUMNS {
            let message =
                format!("the stars of a query can stand for {MAX_STAR_COLUMNS} columns at most");
            return Err(Error::input(message));
        }
        let keeps_names = self.dialect.is_engine();
        let items = &mut self.scope_mut().items;
        let names = items.iter().filter_map(|item| item.name.as_ref());
        let mut taken: HashSet<_> = names.map(|name| name.to_lowercase()).collect();
        let mut numbers = HashMap::<Arc<str>, usize>::default();
        for (base, term) in columns {
            let mut name = base.clone();
            while !keeps_names && !taken.insert(name.to_lowercase()) {
                let number = numbers.entry(base.clone()).or_default();
                name = format!("{base}{number}").into();
                *number += 1;
            }
            items.push(Item { term, name: Some(name) });
        }
        Ok(())
    }

    /// The item that `expr` means if it is a position in the select list.
    pub(super) fn item_at(&self, expr: &Expr, clause: &str) -> Result<Option<Term>> {
        let expr = if self.dialect.is_engine() { bare(expr) } else { expr };
        let Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) = expr
        else {
            return Ok(None);
        };
        let items = &self.scope().items;
        let item = digits.parse::<usize>().ok().and_then(|n| items.get(n.checked_sub(1)?));
        item.map(|item| Some(item.term)).ok_or_else(|| {
            let error = self.error(expr, format!("{clause} {digits} is out of range"));
            error.with_help(format!("a number here is a position from 1 to {}", items.len()))
        })
    }

    /// The keys of ORDER BY. That of a set operation may repeat the items of its `first` SELECT.
    pub(super) fn order(
        &mut self,
        order: Option<&'a ast::OrderBy>,
        first: Option<&ast::Select>,
    ) -> Result<Vec<(SortKey<Term>, At<'a>)>> {
        let Some(order) = order else { return Ok(Vec::new()) };
        let ast::OrderBy { kind, interpolate: None } = order else {
            return Err(self.unsupported(order, "INTERPOLATE"));
        };
        let keys = match kind {
            ast::OrderByKind::Expressions(keys) => keys,
            ast::OrderByKind::All(options) => {
                let key =
                    |item: &Item| Ok((self.sort_key(item.term, options, order)?, order as At));
                return self.scope().items.iter().map(key).collect();
            }
        };
        let items = first.map_or(&[][..], |select| &select.projection);
        let items = if items.len() == self.scope().items.len() { items } else { &[] };
        let read = |key: &'a ast::OrderByExpr| {
            let repeated = items.iter().position(|item| {
                matches!(item, SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }
                    if self.depth.walk(|| *expr == key.expr))
            });
            let term = match (self.sort_term(&key.expr), repeated) {
                (Err(_), Some(position)) if !matches!(key.expr, Expr::Value(_)) => {
                    self.scope().items[position].term
                }
                (term, _) => term?,
            };
            Ok((self.sort_key(term, &key.options, &key.expr)?, &key.expr as At))
        };
        keys.iter().map(read).collect()
    }

    /// A key of ORDER BY or DISTINCT ON, which may be a result's position or name.
    fn sort_term(&mut self, expr: &'a Expr) -> Result<Term> {
        let aliases = match bare(expr) {
            Expr::Identifier(_) => Aliases::First,
            Expr::Collate { expr, .. }
                if self.dialect == Dialect::Sqlite && matches!(**expr, Expr::Identifier(_)) =>
            {
                Aliases::First
            }
            _ if self.dialect.is_engine() => Aliases::AfterColumns,
            _ => Aliases::First,
        };
        match self.item_at(expr, "ORDER BY")? {
            Some(term) => Ok(term),
            None => self.with_aliases(aliases, |this| this.scalar(expr)),
        }
    }

    pub(super) fn sort_key(
        &self,
        key: Term,
        options: &ast::OrderByOptions,
        at: At,
    ) -> Result<SortKey<Term>> {
        let direction = match options.sort {
            None | Some(OrderBySort::Asc) => Direction::Ascending,
            Some(OrderBySort::Desc) => Direction::Descending,
            Some(OrderBySort::Using(_)) => return Err(self.unsupported(at, "ORDER BY ... USING")),
        };
        let nulls_first = options.nulls_first.unwrap_or(match self.dialect {
            Dialect::Standard | Dialect::Postgres => direction == Direction::Descending,
            Dialect::MySql | Dialect::Sqlite => direction == Direction::Ascending,
            Dialect::DuckDb => false,
        });
        Ok(SortKey { key, direction, nulls: if nulls_first { Nulls::First } else { Nulls::Last } })
    }

    fn check_sorts_by_results(&self, keys: &[(Term, At)]) -> Result<()> {
        let results: HashSet<_> = self.scope().items.iter().map(|item| item.term).collect();
        for &(key, at) in keys {
            if let Some(stray) = self.stray(key, &results, false) {
                if self.dialect.is_engine() && self.dialect != Dialect::Postgres {
                    return Err(self.unsupported(at, "DISTINCT in the order of another column"));
                }
                let message = "with SELECT DISTINCT, ORDER BY can only use what is selected";
                return Err(self.error_at(self.mention(stray, at), message));
            }
        }
        Ok(())
    }

    /// Reads an expression in which aggregates and window functions cannot stand.
    pub(super) fn plain_scalar(&mut self, expr: &'a Expr, clause: &str) -> Result<Term> {
        let term = self.scalar(expr)?;
        self.forbid(term, Has::AGGREGATE | Has::OVER, expr, clause)
    }

    pub(super) fn condition(
        &mut self,
        expr: &'a Expr,
        clause: &str,
        forbidden: Has,
    ) -> Result<Term> {
        let term = self.scalar(expr)?;
        let term = self.boolean(term, expr, clause)?;
        self.forbid(term, forbidden, expr, clause)
    }

    pub(super) fn forbid(&self, term: Term, forbidden: Has, at: At, clause: &str) -> Result<Term> {
        if !self.tree.has(term, forbidden) {
            return Ok(term);
        }
        let mut culprit = (term, "");
        self.tree.visit(term, |part| {
            match self.tree[part].form {
                _ if !culprit.1.is_empty() => {}
                Form::Aggregate(_) if forbidden.contains(Has::AGGREGATE) => {
                    culprit = (part, "an aggregate");
                }
                Form::Over(..) if forbidden.contains(Has::OVER) => {
                    culprit = (part, "a window function")
                }
                _ => {}
            }
            true
        });
        let message = format!("{} cannot stand in {clause}", culprit.1);
        let error = self.error_at(self.mention(culprit.0, at), message);
        Err(match (clause, &self.tree[culprit.0].form) {
            ("WHERE", Form::Aggregate(_)) => error.with_help("use HAVING"),
            ("WHERE" | "HAVING", _) => error.with_help("use QUALIFY, or a sub-query"),
            _ => error,
        })
    }
}

/// The columns of `* EXCLUDE (...)` or `* EXCEPT (...)`.
fn excluded(options: &ast::WildcardAdditionalOptions) -> Vec<&Ident> {
    let excepted = options.opt_except.iter();
    let excepted = excepted
        .flat_map(|list| [&list.first_element].into_iter().chain(&list.additional_elements));
    let names = listed_exclusions(options).iter();
    names.filter_map(|name| parts(name).pop()).chain(excepted).collect()
}

fn listed_exclusions(options: &ast::WildcardAdditionalOptions) -> &[ast::ObjectName] {
    match &options.opt_exclude {
        Some(ast::ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ast::ExcludeSelectItem::Multiple(names)) => names,
        None => &[],
    }
}
