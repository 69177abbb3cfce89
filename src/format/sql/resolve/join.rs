//! The list in FROM, and its joins.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Expr, Ident, JoinConstraint, JoinOperator};

use super::from::{Part, Position};
use super::scope::Scope;
use super::{At, Resolver, parts};
use crate::Result;
use crate::format::sql::respell::LEFT_ASOF;
use crate::format::sql::tree::{Form, From, Has, Join, Term};
use crate::plan::{Dialect, Func, JoinType, same_name};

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
    pub(super) fn tables(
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
            // is not padded. SQLite does so always.
            let is_sqlite = self.dialect == Dialect::Sqlite;
            left = if next.joins.iter().any(pads_left) && !is_sqlite {
                self.join(left, |this| this.joined(next, position), CROSS, next)?
            } else {
                let start = if is_sqlite { 0 } else { left.1.columns.len() };
                let right = |this: &mut Self| this.factor(&next.relation, position);
                let left = self.join(left, right, CROSS, &next.relation)?;
                self.join_each(left, &next.joins, start, position)?
            };
        }
        Ok((Some(left.0), left.1))
    }

    pub(super) fn joined(
        &mut self,
        tables: &'a ast::TableWithJoins,
        position: Position,
    ) -> Result<Part<'a>> {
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
        let ast::Join { relation, join_operator, global: false } = join else {
            return Err(self.unsupported(&join.relation, "GLOBAL JOIN"));
        };
        let mut matching = None;
        let (join_type, constraint) = match join_operator {
            StraightJoin(_) => return Err(self.unsupported(relation, "STRAIGHT_JOIN")),
            Join(on) | Inner(on) | CrossJoin(on) => (JoinType::Inner, on),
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
        let counted = self.combined.add(scope.columns.len());
        counted.map_err(|error| self.error(at, error.message()))?;
        self.enter(scope);
        let forbidden = Has::AGGREGATE | Has::OVER;
        // The engines differ in which side's value such a join shows, and where.
        let merges = matches!(link.constraint, JoinConstraint::Natural | JoinConstraint::Using(_));
        let is_right = merges && link.join_type == JoinType::Right && self.dialect.is_engine();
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
        let columns = self.scope().columns.iter().zip(&self.scope().leaders).enumerate();
        let mut merged =
            columns.filter(|(at, (_, leader))| at != *leader).map(|(_, (it, _))| it.ty);
        if is_right
            && (self.dialect == Dialect::MySql || !merged.all(|ty| self.dialect.equal_is_same(ty)))
        {
            return Err(self.unsupported(at, "this RIGHT JOIN with USING"));
        }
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
        match self.dialect {
            // The merged columns stay where the left side has them.
            Dialect::DuckDb | Dialect::Sqlite => return Ok(condition),
            Dialect::MySql => {
                merged.sort_by_key(|kept| self.scope().shown.iter().position(|it| it == kept))
            }
            _ => {}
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
        let span = if name.span.start.line == 0 { self.span(at) } else { name.span };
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
}
