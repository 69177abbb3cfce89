//! What stands in FROM: tables, sub-queries, UNNEST and table functions.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Expr, Ident, TableAlias, TableFactor};

use super::scope::Scope;
use super::{At, Known, Resolver, parts};
use crate::format::sql::tree::{Body, Form, From, Has, Item};
use crate::plan::{BigDecimal, Dialect, Field, Type, TypeDetail, Value};
use crate::util::deep;
use crate::{Error, Result};

/// A part of FROM, with its columns.
pub(super) type Part<'a> = (From, Scope<'a>);

/// Where a part of FROM stands.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// How many scopes are outside this FROM. Only LATERAL sees those after them.
    pub outside: usize,
    /// Whether it is on the right of APPLY, and so lateral without saying.
    pub applied: bool,
}

impl<'a> Resolver<'a> {
    pub(super) fn factor(
        &mut self,
        factor: &'a TableFactor,
        position: Position,
    ) -> Result<Part<'a>> {
        match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_directives,
                inheritance,
            } => {
                let clauses = [
                    (!with_hints.is_empty() || !index_directives.is_empty(), "a table's hint"),
                    (version.is_some(), "a table's version"),
                    (!partitions.is_empty(), "PARTITION"),
                    (json_path.is_some(), "a path into a table"),
                    (inheritance.is_some(), "ONLY"),
                    (args.as_ref().is_some_and(|args| args.settings.is_some()), "SETTINGS"),
                    (args.is_none() && *with_ordinality, "WITH ORDINALITY of a table"),
                ];
                if let Some((_, clause)) = clauses.iter().find(|(is_there, _)| *is_there) {
                    return Err(self.unsupported(factor, clause));
                }
                let part = match args {
                    Some(args) => {
                        let args = self.expressions(&args.args, factor)?;
                        self.table_function(name, args, *with_ordinality, alias.as_ref())?
                    }
                    None => self.table(&parts(name), alias.as_ref())?,
                };
                self.sampled(part, sample.as_ref(), factor)
            }
            TableFactor::Function { name, args, with_ordinality, alias, lateral: _ } => {
                let args = self.expressions(args, factor)?;
                self.table_function(name, args, *with_ordinality, alias.as_ref())
            }
            TableFactor::TableFunction { expr, alias } => self.table_call(expr, alias.as_ref()),
            TableFactor::Derived { lateral, subquery, alias, sample } => {
                let in_sight =
                    if *lateral || position.applied { usize::MAX } else { position.outside };
                let hidden = self.scopes.split_off(in_sight.min(self.scopes.len()));
                let query = self.query(subquery)?;
                self.scopes.extend(hidden);
                let query = self.as_table(query);
                let mut columns = self.tree[query].columns.clone();
                if matches!(self.tree[query].body, Body::Values(_)) && !self.dialect.is_engine() {
                    self.name_lone_column(&mut columns, alias.as_ref());
                }
                let scope = self.relation(Vec::new(), columns, alias.as_ref())?;
                let from = match self.tree[query].body {
                    Body::Values(_) => renamed(From::Query(query), &scope, alias.as_ref()),
                    _ => From::Query(query),
                };
                self.sampled((from, scope), sample.as_ref(), factor)
            }
            TableFactor::UNNEST {
                alias,
                array_exprs,
                with_offset: false,
                with_ordinality,
                with_offset_alias: None,
            } => {
                let name =
                    ast::ObjectName::from(vec![Ident::with_span(self.span(factor), "unnest")]);
                self.table_function(
                    &name,
                    array_exprs.iter().collect(),
                    *with_ordinality,
                    alias.as_ref(),
                )
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let (from, scope) = deep(|| self.joined(table_with_joins, position))?;
                if alias.is_none() {
                    return Ok((from, scope));
                }
                let whole = self.relation(Vec::new(), scope.columns.clone(), alias.as_ref())?;
                Ok((from, scope.with_names_of(whole)))
            }
            TableFactor::Pivot { .. } => Err(self.unsupported(factor, "PIVOT")),
            TableFactor::Unpivot { .. } => Err(self.unsupported(factor, "UNPIVOT")),
            TableFactor::MatchRecognize { .. } => Err(self.unsupported(factor, "MATCH_RECOGNIZE")),
            TableFactor::JsonTable { .. } => Err(self.unsupported(factor, "JSON_TABLE")),
            TableFactor::UNNEST { .. } => Err(self.unsupported(factor, "WITH OFFSET")),
            _ => Err(self.unsupported(factor, "this kind of table")),
        }
    }

    /// A WITH query or a table.
    pub(super) fn table(
        &mut self,
        name: &[&Ident],
        alias: Option<&TableAlias>,
    ) -> Result<Part<'a>> {
        if let [only] = name
            && let Some((from, columns)) = self.with_query(only)?
        {
            return Ok((from, self.relation(vec![self.name(only)], columns, alias)?));
        }
        let spelling = name.iter().map(|part| self.name(part)).collect_vec();
        let catalog = self.graph.catalog().clone();
        if let Some(view) = catalog.view(&spelling) {
            let (from, columns) = self.view(view).inspect_err(|_| {
                let cause = format!("the view `{}`", view.name.join("."));
                _ = self.unmodelled.borrow_mut().get_or_insert(cause);
            })?;
            return Ok((from, self.relation(view.name.clone(), columns, alias)?));
        }
        let Some(table) = catalog.table_on_path(&spelling) else {
            return Err(self.unknown_table(name));
        };
        let mut scope = self.relation(table.name.clone(), table.columns.clone(), alias)?;
        scope.relations[0].table = Some(table.clone());
        Ok((From::Table(table.clone()), scope))
    }

    fn unknown_table(&self, name: &[&Ident]) -> Error {
        let Some(last) = name.last() else { return Error::input("a table needs a name") };
        let whole = name.iter().map(|part| &part.value).join(".");
        let error =
            self.error_at(name[0].span.union(&last.span), format!("unknown table `{whole}`"));
        let tables = &self.graph.catalog().tables;
        if let Some(namesake) = self.graph.catalog().table(&[&last.value]) {
            return error.with_help(format!("did you mean `{}`?", namesake.name.join(".")));
        }
        let names = tables.iter().filter_map(|table| table.name.last());
        let more = if tables.len() > 8 { ", ..." } else { "" };
        let help = match tables.len() {
            0 => "declare it in a schema".into(),
            _ => format!("the schema has {}{more}", names.clone().take(8).join(", ")),
        };
        let names = names.chain(self.with_names());
        error.with_help(help).suggest(&last.value, names.map(|name| &**name))
    }

    fn relation(
        &self,
        name: Vec<Arc<str>>,
        columns: Vec<Field>,
        alias: Option<&TableAlias>,
    ) -> Result<Scope<'a>> {
        let name = alias.map_or(name, |alias| vec![self.name(&alias.name)]);
        Ok(Scope::of(name, self.aliased(columns, alias)?))
    }

    /// `columns`, with the names that `alias` lists.
    pub(super) fn aliased(
        &self,
        mut columns: Vec<Field>,
        alias: Option<&TableAlias>,
    ) -> Result<Vec<Field>> {
        let names = alias.map_or(&[][..], |alias| &alias.columns);
        if let Some(alias) = alias
            .filter(|alias| alias.at.is_some() || names.iter().any(|it| it.data_type.is_some()))
        {
            return Err(self.unsupported(&Known(alias.name.span), "an alias with types"));
        } else if let Some(extra) = names.get(columns.len()) {
            let message = format!("there are {} names for {} columns", names.len(), columns.len());
            return Err(self.error_at(extra.name.span, message));
        }
        columns.iter_mut().zip(names).for_each(|(column, new)| column.name = self.name(&new.name));
        Ok(columns)
    }

    fn table_function(
        &mut self,
        name: &ast::ObjectName,
        args: Vec<&'a Expr>,
        with_ordinality: bool,
        alias: Option<&TableAlias>,
    ) -> Result<Part<'a>> {
        if self.dialect.is_engine() {
            return self.engine_table_function(name, &args, with_ordinality, alias);
        }
        let text = parts(name).last().map_or(String::new(), |last| last.value.to_uppercase());
        match (text.as_str(), &*args) {
            ("UNNEST", [_, ..]) => return self.unnest(args, with_ordinality, alias),
            ("TABLE", [call]) => return self.table_call(call, alias),
            _ if with_ordinality => {
                return Err(self.unsupported(name, "WITH ORDINALITY of a function"));
            }
            _ => {}
        }
        let declared = self.graph.catalog().function(&text).cloned();
        let types = self.graph.type_table();
        let columns = declared.as_ref().and_then(|f| types.fields(types.element(f.returns)?));
        let Some((declared, columns)) = declared.zip(columns) else {
            let error = self.error(name, format!("unknown table function `{name}`"));
            return Err(error.with_help("declare it with CREATE FUNCTION ... RETURNS TABLE (...)"));
        };
        self.enter(Scope::default());
        let call = self.declared_call(&declared, &args, name)?;
        self.leave();
        let call = self.forbid(call, Has::AGGREGATE | Has::OVER, name, "FROM")?;
        let scope = self.relation(vec![declared.name], columns.to_vec(), alias)?;
        Ok((From::Function(call, columns.to_vec()), scope))
    }

    fn engine_table_function(
        &mut self,
        name: &ast::ObjectName,
        args: &[&'a Expr],
        with_ordinality: bool,
        alias: Option<&TableAlias>,
    ) -> Result<Part<'a>> {
        self.enter(Scope::default());
        let (call, columns) = self.set_call(name, args, with_ordinality)?;
        self.leave();
        let call = self.forbid(call, Has::AGGREGATE | Has::OVER, name, "FROM")?;
        let own: Arc<str> = parts(name).last().map_or("", |last| &last.value).into();
        let is_lone = columns.len() - usize::from(with_ordinality) == 1;
        let label = alias
            .filter(|_| is_lone && self.dialect == Dialect::Postgres)
            .map(|alias| self.name(&alias.name));
        let field = |Field { name, ty }| {
            let name = if name.is_empty() { label.clone().unwrap_or(own.clone()) } else { name };
            Field::new(name, ty.with_nullable(true))
        };
        let columns = columns.into_iter().map(field).collect_vec();
        let scope = self.relation(vec![own.clone()], columns.clone(), alias)?;
        Ok((From::Function(call, columns), scope))
    }

    /// `TABLE(call)`
    fn table_call(&mut self, call: &'a Expr, alias: Option<&TableAlias>) -> Result<Part<'a>> {
        let Expr::Function(call) = call else { return Err(self.error(call, "expected a call")) };
        let args = self.arguments(call)?;
        self.table_function(&call.name, args, false, alias)
    }

    fn unnest(
        &mut self,
        args: Vec<&'a Expr>,
        with_ordinality: bool,
        alias: Option<&TableAlias>,
    ) -> Result<Part<'a>> {
        let (mut items, mut columns) = (Vec::new(), Vec::new());
        self.enter(Scope::default());
        for (position, &arg) in args.iter().enumerate() {
            let term = self.plain_scalar(arg, "UNNEST")?;
            let name = self.implied_name(arg).unwrap_or_else(|| format!("EXPR${position}").into());
            let types = self.graph.type_table();
            match types.detail(self.ty(term)) {
                Some(&TypeDetail::Element(element)) => match types.fields(element) {
                    Some(fields) => columns.extend(fields.iter().cloned()),
                    None => columns.push(Field::new(name.clone(), element)),
                },
                Some(&TypeDetail::Entry(key, value)) => {
                    columns.extend([Field::new("KEY", key), Field::new("VALUE", value)]);
                }
                _ => {
                    let ty = self.type_name(self.ty(term));
                    return Err(self.error(arg, format!("UNNEST needs a collection, not {ty}")));
                }
            }
            items.push(Item { term, name: Some(name) });
        }
        self.leave();
        columns.extend(with_ordinality.then(|| Field::new("ORDINALITY", Type::INTEGER)));
        if items[0].name.as_ref() == columns.first().map(|column| &column.name) {
            self.name_lone_column(&mut columns, alias);
        }
        let scope = self.relation(Vec::new(), columns, alias)?;
        Ok((renamed(From::Unnest { items, with_ordinality }, &scope, alias), scope))
    }

    /// The alias of VALUES or UNNEST with one column names the column too.
    fn name_lone_column(&self, columns: &mut [Field], alias: Option<&TableAlias>) {
        if let (Some(alias), [only]) = (alias, columns) {
            only.name = self.name(&alias.name);
        }
    }

    fn sampled(
        &mut self,
        (from, scope): Part<'a>,
        sample: Option<&'a ast::TableSampleKind>,
        at: At,
    ) -> Result<Part<'a>> {
        use ast::TableSampleKind::{AfterTableAlias, BeforeTableAlias};
        use ast::TableSampleMethod::{Bernoulli, Row};
        let Some(BeforeTableAlias(sample) | AfterTableAlias(sample)) = sample else {
            return Ok((from, scope));
        };
        let ast::TableSample { name, quantity, seed, bucket: None, offset: None, modifier: _ } =
            &**sample
        else {
            return Err(self.unsupported(at, "a sample by buckets, or with an offset,"));
        };
        if self.dialect.is_engine() {
            return Err(self.unsupported(at, "a sample"));
        }
        let quantity = quantity.as_ref().filter(|q| q.unit != Some(ast::TableSampleUnit::Rows));
        let quantity =
            &quantity.ok_or_else(|| self.unsupported(at, "a sample by rows or buckets"))?.value;
        self.enter(Scope::default());
        let percentage = self.scalar(quantity)?;
        self.leave();
        let rate = match &self.tree[percentage].form {
            Form::Literal(Value::Exact(number)) if *number >= 0 && *number <= 100 => {
                (number / BigDecimal::from(100)).normalized()
            }
            _ => return Err(self.error(quantity, "a sample takes a percentage from 0 to 100")),
        };
        let seed = seed.as_ref().map(|seed| {
            let number = seed.value.to_string().parse();
            number.map_err(|_| self.error_at(seed.value.span, "a seed must be an INTEGER"))
        });
        let (seed, bernoulli) = (seed.transpose()?, matches!(name, Some(Bernoulli | Row)));
        Ok((From::Sample { input: Box::new(from), bernoulli, rate, seed }, scope))
    }
}

fn renamed(from: From, scope: &Scope, alias: Option<&TableAlias>) -> From {
    match alias.filter(|alias| !alias.columns.is_empty()) {
        Some(_) => From::Renamed(Box::new(from), scope.row().names),
        None => from,
    }
}
