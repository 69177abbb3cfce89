//! What stands in FROM: tables, sub-queries, UNNEST and table functions.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Expr, Ident, TableAlias, TableFactor};

use super::scope::Scope;
use super::{At, Resolver, parts};
use crate::format::sql::tree::{Body, Form, From, Has, Item};
use crate::plan::{BigDecimal, Field, Type, TypeDetail, Value, same_name};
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
            TableFactor::Table { name, alias, args: Some(args), with_ordinality, .. } => {
                let args = self.expressions(&args.args, factor)?;
                self.table_function(name, args, *with_ordinality, alias.as_ref())
            }
            TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                let args = self.expressions(args, factor)?;
                self.table_function(name, args, *with_ordinality, alias.as_ref())
            }
            TableFactor::TableFunction { expr, alias } => self.table_call(expr, alias.as_ref()),
            TableFactor::Table { name, alias, sample, version: None, .. } => {
                let part = self.table(&parts(name), alias.as_ref())?;
                self.sampled(part, sample.as_ref(), factor)
            }
            TableFactor::Derived { lateral, subquery, alias, sample } => {
                let in_sight =
                    if *lateral || position.applied { usize::MAX } else { position.outside };
                let hidden = self.scopes.split_off(in_sight.min(self.scopes.len()));
                let query = self.query(subquery)?;
                self.scopes.extend(hidden);
                let mut columns = self.tree[query].columns.clone();
                if matches!(self.tree[query].body, Body::Values(_)) {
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
                alias, array_exprs, with_offset: false, with_ordinality, ..
            } => self.unnest(array_exprs.iter().collect(), *with_ordinality, alias.as_ref()),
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
        let is_meant = |other: &str| matches!(name, [only] if same_name(&only.value, other));
        if let Some(with) = self.with_queries.iter().rev().find(|with| is_meant(&with.name)) {
            let recursive = || self.error_at(name[0].span, "WITH RECURSIVE is not supported");
            let query = with.query.ok_or_else(recursive)?;
            let scope = self.relation(vec![with.name.clone()], with.columns.clone(), alias)?;
            self.outer_columns.extend(&self.tree[query].outer_columns);
            return Ok((From::Query(query), scope));
        }
        let spelling = name.iter().map(|part| self.name(part)).collect_vec();
        let table = self
            .graph
            .catalog()
            .table_on_path(&spelling)
            .ok_or_else(|| self.unknown_table(name))?;
        Ok((
            From::Table(table.clone()),
            self.relation(table.name.clone(), table.columns.clone(), alias)?,
        ))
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
        let names = names.chain(self.with_queries.iter().map(|with| &with.name));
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
        if let Some(extra) = names.get(columns.len()) {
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
        let quantity =
            sample.quantity.as_ref().filter(|q| q.unit != Some(ast::TableSampleUnit::Rows));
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
        let seed = sample.seed.as_ref().map(|seed| {
            let number = seed.value.to_string().parse();
            number.map_err(|_| self.error_at(seed.value.span, "a seed must be an INTEGER"))
        });
        let (seed, bernoulli) = (seed.transpose()?, matches!(sample.name, Some(Bernoulli | Row)));
        Ok((From::Sample { input: Box::new(from), bernoulli, rate, seed }, scope))
    }
}

fn renamed(from: From, scope: &Scope, alias: Option<&TableAlias>) -> From {
    match alias.filter(|alias| !alias.columns.is_empty()) {
        Some(_) => From::Renamed(Box::new(from), scope.row().names),
        None => from,
    }
}
