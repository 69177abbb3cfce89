//! FROM: tables, sub-queries, UNNEST and joins.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Expr, Ident, JoinConstraint, JoinOperator, TableAlias, TableFactor};

use super::scope::Scope;
use super::{At, Resolver, parts};
use crate::format::sql::parse::LEFT_ASOF;
use crate::format::sql::tree::{Body, Form, From, Has, Item, Join, Term};
use crate::plan::{BigDecimal, Field, Func, JoinType, Type, TypeDetail, Value, same_name};
use crate::util::deep;
use crate::{Error, Result};

/// A part of FROM, with its columns.
type Part<'a> = (From, Scope<'a>);

/// Where a part of FROM stands.
#[derive(Clone, Copy)]
struct Position {
    /// How many scopes are outside this FROM. Only LATERAL sees those after them.
    outside: usize,
    /// Whether it is on the right of APPLY, and so lateral without saying.
    applied: bool,
}

/// How the right input is joined.
struct Link<'a> {
    join_type: JoinType,
    constraint: &'a JoinConstraint,
    match_condition: Option<&'a Expr>,
    /// The first left column that USING and NATURAL look at.
    start: usize,
}

const CROSS: Link = Link {
    join_type: JoinType::Inner,
    constraint: &JoinConstraint::None,
    match_condition: None,
    start: 0,
};

impl<'a> Resolver<'a> {
    pub(super) fn from_clause(
        &mut self,
        list: &'a [ast::TableWithJoins],
    ) -> Result<(Option<From>, Scope<'a>)> {
        let Some((first, rest)) = list.split_first() else { return Ok((None, Scope::default())) };
        let position = Position { outside: self.scopes.len(), applied: false };
        let mut left = self.joined(first, position)?;
        for next in rest {
            let pads_left = |join: &ast::Join| {
                use JoinOperator::{FullOuter, Right, RightOuter};
                matches!(join.join_operator, Right(_) | RightOuter(_) | FullOuter(_))
            };
            // Calcite reads `a, b JOIN c` as `(a, b) JOIN c`, which is only the same if the left
            // is not padded.
            left = if next.joins.iter().any(pads_left) {
                self.join(left, |this| this.joined(next, position), CROSS, next)?
            } else {
                let start = left.1.columns.len();
                let right = |this: &mut Self| this.factor(&next.relation, position);
                let left = self.join(left, right, CROSS, &next.relation)?;
                self.join_each(left, &next.joins, start, position)?
            };
        }
        Ok((Some(left.0), left.1))
    }

    fn joined(&mut self, tables: &'a ast::TableWithJoins, position: Position) -> Result<Part<'a>> {
        let first = self.factor(&tables.relation, position)?;
        self.join_each(first, &tables.joins, 0, position)
    }

    fn join_each(
        &mut self,
        mut left: Part<'a>,
        joins: &'a [ast::Join],
        start: usize,
        position: Position,
    ) -> Result<Part<'a>> {
        for join in joins {
            let link = Link { start, ..self.link(join)? };
            let applied =
                matches!(join.join_operator, JoinOperator::CrossApply | JoinOperator::OuterApply);
            let right =
                |this: &mut Self| this.factor(&join.relation, Position { applied, ..position });
            left = self.join(left, right, link, &join.relation)?;
        }
        Ok(left)
    }

    fn link(&self, join: &'a ast::Join) -> Result<Link<'a>> {
        use JoinOperator::*;
        let mut matching = None;
        let (join_type, constraint) = match &join.join_operator {
            Join(on) | Inner(on) | CrossJoin(on) | StraightJoin(on) => (JoinType::Inner, on),
            Left(on) | LeftOuter(on) => (JoinType::Left, on),
            Right(on) | RightOuter(on) => (JoinType::Right, on),
            FullOuter(on) => (JoinType::Full, on),
            Semi(on) | LeftSemi(on) => (JoinType::Semi, on),
            Anti(on) | LeftAnti(on) => (JoinType::Anti, on),
            CrossApply => return Ok(CROSS),
            OuterApply => return Ok(Link { join_type: JoinType::Left, ..CROSS }),
            AsOf { match_condition, constraint } => {
                let marked =
                    self.marked(match_condition, LEFT_ASOF).and_then(|mut args| args.pop());
                matching = marked.or(Some(match_condition));
                (if marked.is_some() { JoinType::LeftAsof } else { JoinType::Asof }, constraint)
            }
            _ => return Err(self.unsupported(&join.relation, "this kind of join")),
        };
        if join_type != JoinType::Inner && *constraint == JoinConstraint::None {
            return Err(self.error(&join.relation, "this join needs ON or USING"));
        }
        Ok(Link { join_type, constraint, match_condition: matching, start: 0 })
    }

    fn join(
        &mut self,
        (left, scope): Part<'a>,
        right: impl FnOnce(&mut Self) -> Result<Part<'a>>,
        link: Link<'a>,
        at: At,
    ) -> Result<Part<'a>> {
        let (left_scope, outer_start) = (self.enter(scope), self.outer_columns.len());
        let (right, right_scope) = right(self)?;
        let mut scope = self.leave();
        let reads_left =
            |&term: &Term| matches!(self.tree[term].form, Form::Column(id, _) if id == left_scope);
        if (link.join_type.pads_left() || link.match_condition.is_some())
            && self.outer_columns[outer_start..].iter().any(reads_left)
        {
            return Err(
                self.error(at, "in a RIGHT, FULL or ASOF join this cannot read the left side")
            );
        }
        for name in right_scope.relations.iter().map(|relation| &relation.name) {
            let is_same = |other: &[Arc<str>]| {
                other.len() == name.len() && other.iter().zip(name).all(|(a, b)| same_name(a, b))
            };
            if let Some(last) = name.last()
                && scope.relations.iter().any(|other| is_same(&other.name))
            {
                let error = self.error(at, format!("two tables in FROM are called `{last}`"));
                return Err(error.with_help("give one of them an alias"));
            }
        }
        let width = scope.columns.len();
        scope.append(right_scope);
        self.enter(scope);
        let forbidden = Has::AGGREGATE | Has::OVER;
        let condition = match link.constraint {
            JoinConstraint::None => None,
            JoinConstraint::On(condition) => Some(self.condition(condition, "ON", forbidden)?),
            JoinConstraint::Natural => {
                self.using(&self.common_names(link.start..width), link.start..width, at)?
            }
            JoinConstraint::Using(names) => {
                let names =
                    names.iter().filter_map(|name| parts(name).pop().cloned()).collect_vec();
                self.using(&names, link.start..width, at)?
            }
            JoinConstraint::UsingAlias(..) => return Err(self.unsupported(at, "USING ... AS")),
        };
        let matching =
            link.match_condition.map(|e| self.condition(e, "MATCH_CONDITION", forbidden));
        let (match_condition, mut scope) = (matching.transpose()?, self.leave());
        let Link { join_type, .. } = link;
        let (inputs, row) = ([left, right], scope.row());
        scope.pads_left |= join_type.pads_left();
        if !join_type.projects_right() {
            scope.truncate(width);
        }
        let join = Join { join_type, inputs, left_scope, row, condition, match_condition };
        Ok((From::Join(Box::new(join)), scope))
    }

    /// The names that the `left` columns share with those after them.
    fn common_names(&self, left: Range<usize>) -> Vec<Ident> {
        let scope = self.scope();
        let names =
            scope.shown.iter().filter(|at| left.contains(at)).map(|&at| &scope.columns[at].name);
        let shared =
            names.filter(|name| !scope.named(name, left.end..scope.columns.len()).is_empty());
        shared.map(|name| Ident::new(&**name)).collect()
    }

    /// Equates the columns called `names` on both sides, and makes each pair one column.
    fn using(&mut self, names: &[Ident], left: Range<usize>, at: At) -> Result<Option<Term>> {
        let (depth, right) = (self.scopes.len() - 1, left.end..self.scope().columns.len());
        let (mut condition, mut merged) = (None, Vec::new());
        for name in names {
            let kept = self.using_column(name, left.clone(), at)?;
            let dropped = self.using_column(name, right.clone(), at)?;
            if merged.contains(&kept) || dropped < left.end {
                return Err(self.error(at, format!("USING names `{}` twice", name.value)));
            }
            let sides = [kept, dropped].map(|leader| self.using_side(depth, leader));
            let equal = self.compare(Func::Eq, sides[0], sides[1], at)?;
            condition =
                Some(condition.map_or(equal, |before| self.call(Func::And, [before, equal])));
            let scope = self.scope_mut();
            scope.leaders.iter_mut().filter(|leader| **leader == dropped).for_each(|l| *l = kept);
            scope.shown.retain(|&column| column != dropped);
            merged.push(kept);
        }
        let shown = &mut self.scope_mut().shown;
        shown.retain(|column| !merged.contains(column));
        let first = shown.iter().take_while(|&&column| column < left.start).count();
        shown.splice(first..first, merged);
        Ok(condition)
    }

    /// Calcite compares the leftmost of merged columns, which is wrong once that may be padded.
    fn using_side(&mut self, depth: usize, leader: usize) -> Term {
        if self.scopes[depth].pads_left {
            self.merged_column(depth, leader)
        } else {
            self.column(depth, leader)
        }
    }

    fn using_column(&self, name: &Ident, side: Range<usize>, at: At) -> Result<usize> {
        let scope = self.scope();
        let columns = scope.named(&name.value, side.clone());
        let leaders = columns.iter().map(|&column| scope.leaders[column]).unique().collect_vec();
        let span = if name.span.start.line == 0 { at.span() } else { name.span };
        match *leaders {
            [only] => Ok(only),
            [] => {
                let message = format!("`{}` is not a column of both sides of the join", name.value);
                let names = scope.columns[side].iter().map(|column| &*column.name);
                Err(self.error_at(span, message).suggest(&name.value, names))
            }
            _ => Err(self.error_at(span, format!("one side has several columns `{}`", name.value))),
        }
    }

    fn factor(&mut self, factor: &'a TableFactor, position: Position) -> Result<Part<'a>> {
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
        let table =
            self.graph.catalog().table(&spelling).ok_or_else(|| self.unknown_table(name))?;
        let columns = table.columns.iter();
        let columns = columns.map(|c| Field::new(c.name.clone(), self.graph.within_limits(c.ty)));
        Ok((
            From::Table(table.clone()),
            self.relation(table.name.clone(), columns.collect(), alias)?,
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
