//! Aggregate and window functions, as an engine has them.

use itertools::Itertools;
use sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, NullTreatment, Spanned,
};

use super::super::Resolver;
use super::super::scope::Aliases;
use super::call::Callee;
use super::holes;
use crate::Result;
use crate::format::sql::tree::{Aggregate, Form, Has, Term, Window};
use crate::plan::Dialect::{DuckDb, Postgres, Sqlite};
use crate::plan::{AggFunc, HOLE, NUMBER, Role, Traits, Type, TypeKind, native, typing};

impl<'a> Resolver<'a> {
    pub(super) fn engine_aggregate(
        &mut self,
        callee: &Callee,
        call: &'a ast::Function,
        list: &'a ast::FunctionArgumentList,
    ) -> Result<Term> {
        let read = |this: &mut Self| this.engine_aggregate_call(callee, call, list);
        let Some(over) = &call.over else {
            let before = self.mark();
            let (mut aggregate, ty) = self.with_aliases(Aliases::AfterColumns, read)?;
            if let AggFunc::Native(_) = aggregate.func {
                // A separator or a fraction must stay a literal, wherever rules move the call.
                let is_literal = |arg: &&Term| matches!(self.tree[**arg].form, Form::Literal(_));
                let count = aggregate.args.iter().rev().take_while(is_literal).count();
                let first =
                    usize::from(aggregate.within_group.is_empty() || call.within_group.is_empty());
                let kept = (aggregate.args.len() - count).max(first).min(aggregate.args.len());
                aggregate.constants = aggregate.args.split_off(kept);
            }
            return self.add_aggregate(aggregate, ty, call, before);
        };
        let (mut aggregate, ty) = read(self)?;
        let mut window = self.window(over, call)?;
        if !aggregate.within_group.is_empty() {
            return Err(self.unsupported(call, "ORDER BY inside a window function"));
        } else if window.groups || aggregate.filter.is_some() && !aggregate.func.skips_null() {
            self.spell_out_window(callee, &mut aggregate, &mut window, call)?;
        }
        let aggregate = self.for_window(aggregate, call)?;
        let term = self.add_over(aggregate, window, ty, call)?;
        self.mentions.push((term, call.name.span()));
        Ok(term)
    }

    fn engine_aggregate_call(
        &mut self,
        callee: &Callee,
        call: &'a ast::Function,
        list: &'a ast::FunctionArgumentList,
    ) -> Result<(Aggregate, Type)> {
        let ast::FunctionArgumentList { duplicate_treatment, args, clauses } = list;
        let is_star = matches!(**args, [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]);
        let counts_rows = callee.name == "count" && is_star;
        let (pattern, args) = self.engine_arguments("", if counts_rows { &[] } else { args })?;
        if pattern.is_some() {
            return Err(self.unsupported(call, "a named argument of an aggregate"));
        }
        let mut aggregate = Aggregate {
            distinct: *duplicate_treatment == Some(ast::DuplicateTreatment::Distinct),
            ignore_nulls: call.null_treatment == Some(NullTreatment::IgnoreNulls),
            within_group: self.sort_keys(&call.within_group)?,
            filter: call.filter.as_ref().map(|test| self.typed(test, 'b', "FILTER")).transpose()?,
            ..Aggregate::new(AggFunc::Count, args)
        };
        let mut traits = Traits::empty();
        traits.set(Traits::WITHIN_GROUP, !call.within_group.is_empty());
        for clause in clauses {
            match clause {
                FunctionArgumentClause::OrderBy(keys) => {
                    let is_number = |value: &ast::Value| matches!(value, ast::Value::Number(..));
                    if keys
                        .iter()
                        .any(|key| matches!(&key.expr, ast::Expr::Value(it) if is_number(it)))
                    {
                        return Err(self.unsupported(call, "ORDER BY a position in a call"));
                    }
                    aggregate.within_group = self.sort_keys(keys)?;
                }
                FunctionArgumentClause::Separator(text) => {
                    aggregate.args.push(self.engine_value(text)?);
                    traits |= Traits::SEPARATOR;
                }
                FunctionArgumentClause::IgnoreOrRespectNulls(treatment) => {
                    aggregate.ignore_nulls = *treatment == NullTreatment::IgnoreNulls;
                }
                _ => return Err(self.unsupported(call, &format!("`{clause}` in a call"))),
            }
        }
        let is_own = callee.declared.is_empty() && traits.is_empty();
        let stock = AggFunc::from_name(&callee.name)
            .filter(|_| is_own && aggregate.within_group.is_empty());
        if let Some(func) = stock.and_then(|func| self.built_in(func, &mut aggregate.args, call)) {
            let ty = typing::aggregate_type(self.graph, func, &self.types(&aggregate.args), true);
            return Ok((Aggregate { func, ..aggregate }, ty));
        }
        let ty = match (callee.role, &*callee.declared) {
            _ if self.dialect == Sqlite && callee.name == "sum" => NUMBER,
            (Some(Role::Aggregate(gives)), _) => {
                self.result_type(gives, &callee.name, &aggregate.args)
            }
            (_, [only]) => only.ty,
            _ => Type::UNKNOWN,
        };
        aggregate.func = AggFunc::Native(native::new(self.graph, &callee.written, traits));
        for arg in &mut aggregate.args {
            if self.tree[*arg].form != Form::Call(crate::plan::Func::Row) {
                *arg = self.as_written(*arg);
            }
        }
        Ok((aggregate, ty.with_nullable(true)))
    }

    /// `func`, if the engine's function of that name means the same on these arguments.
    fn built_in(
        &mut self,
        func: AggFunc,
        args: &mut [Term],
        call: &ast::Function,
    ) -> Option<AggFunc> {
        use AggFunc::*;
        if !func.takes(args.len()) || func.requires_over() && call.over.is_none() {
            return None;
        }
        // Other engines keep a type and a collation where these pass a value on.
        let passes_on = |this: &Self, arg: Term| {
            let has_type = this.ty(arg).has_detail() && matches!(this.dialect, Postgres | DuckDb);
            (this.ty(arg).is_modelled() || has_type) && !this.tree.has(arg, Has::COLLATE)
        };
        let is_built_in = match (func, &mut *args) {
            (Count, []) | (Count, [_, _, ..]) => true,
            (Count, [arg]) => self.ty(*arg).kind != TypeKind::Row,
            (Sum | Avg, [arg]) => {
                *arg = self.as_number(*arg);
                let ty = self.dialect.aggregate_type(func, &[self.ty(*arg)]);
                ty.is_some_and(Type::is_modelled)
            }
            (Min | Max, [arg]) => passes_on(self, *arg),
            (FirstValue | LastValue | NthValue | Lead | Lag, [arg] | [arg, _]) => {
                passes_on(self, *arg) && call.over.is_some()
            }
            (Lead | Lag, [arg, _, default]) => {
                let ty = self.ty(*arg);
                let holds = self.dialect.common_type(ty, self.ty(*default));
                let fits = passes_on(self, *arg) && holds.is_some_and(|common| common.is_alike(ty));
                *default = if fits { self.widened(*default, ty) } else { *default };
                fits
            }
            (RowNumber | Rank | DenseRank | PercentRank | CumeDist | Ntile | Grouping, _) => true,
            // SQLite has none of these, so they mean what they do in the standard.
            (func, [arg]) if func.is_variance() && self.dialect == Sqlite => {
                *arg = self.cast(*arg, Type::DOUBLE);
                true
            }
            _ => false,
        };
        is_built_in.then_some(func)
    }

    /// Makes a window function native, with the clauses that plans have no place for. The last hole
    /// is for the window's keys.
    fn spell_out_window(
        &mut self,
        callee: &Callee,
        aggregate: &mut Aggregate,
        window: &mut Window,
        call: &'a ast::Function,
    ) -> Result<()> {
        if aggregate.distinct || aggregate.ignore_nulls {
            return Err(self.unsupported(call, "this window function"));
        }
        let inside = if aggregate.args.is_empty() && callee.name == "count" {
            "*".into()
        } else {
            holes(aggregate.args.len())
        };
        let mut pattern = format!("{}({inside})", callee.written);
        if let Some(filter) = aggregate.filter.take() {
            pattern += &format!(" FILTER (WHERE {HOLE})");
            aggregate.args.push(filter);
        }
        pattern += &format!(" OVER ({HOLE}");
        if let Some(bounds) = window.bounds.filter(|_| window.groups) {
            let [lower, upper] = bounds.map(|bound| {
                aggregate.args.extend(bound.offset());
                bound
                    .offset()
                    .map(|_| HOLE.to_string())
                    .into_iter()
                    .chain([bound.words().into()])
                    .join(" ")
            });
            pattern += &format!(" GROUPS BETWEEN {lower} AND {upper} {}", window.exclude.clause());
            *window = Window::new(window.partition.clone(), window.order.clone());
        }
        aggregate.func = AggFunc::Native(native::new(self.graph, &(pattern + ")"), Traits::SYNTAX));
        Ok(())
    }
}
