//! Calls of aggregate and window functions.

use itertools::Itertools;
use sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, Ident,
    NullTreatment, Spanned, WindowFrameBound, WindowFrameUnits,
};

use super::json::is_json_aggregate;
use super::scope::Aliases;
use super::{At, Mark, Resolver};
use crate::Result;
use crate::format::sql::respell::{EXCLUDE, WITHIN_DISTINCT};
use crate::format::sql::tree::{Aggregate, Bound, Form, Has, Term, Window};
use crate::plan::{AggFunc, Exclusion, Func, SortKey, Type, TypeKind, Value, same_name, typing};

impl<'a> Resolver<'a> {
    /// The aggregate or window function that `name`, in capitals, stands for.
    pub(super) fn aggregate_named(&self, name: &str, call: &'a ast::Function) -> Option<AggFunc> {
        use AggFunc::*;
        let func = match name {
            "STRING_AGG" | "GROUP_CONCAT" => ListAgg,
            "COUNT_IF" => CountIf,
            "BITAND_AGG" => BitAnd,
            "BITOR_AGG" => BitOr,
            _ => self.json_aggregate_named(name, call).or_else(|| AggFunc::from_name(name))?,
        };
        let is_internal = matches!(func, Sum0 | LiteralAgg | MeasureToValue | MeasureToMeasure);
        (!is_internal && call.args != FunctionArguments::None).then_some(func)
    }

    pub(super) fn aggregate(&mut self, func: AggFunc, call: &'a ast::Function) -> Result<Term> {
        let (name, before) = (func.stock_name().unwrap_or_default(), self.mark());
        if let Some(over) = &call.over {
            let aggregate = self.aggregate_call(func, call)?;
            let aggregate = self.for_window(aggregate, call)?;
            let window = self.window(over, call)?;
            if window.groups {
                return Err(self.unsupported(call, "a frame of GROUPS"));
            } else if window.bounds.is_some() && !func.allows_frame() {
                return Err(self.error(call, format!("{name} cannot have a frame")));
            }
            let ty = typing::aggregate_type(
                self.graph,
                aggregate.func,
                &self.types(&aggregate.args),
                true,
            );
            let term = self.add_over(aggregate, window, ty, call)?;
            self.mentions.push((term, call.name.span()));
            return Ok(term);
        } else if func.requires_over() {
            return Err(self.error(call, format!("{name} needs an OVER clause")));
        }
        let aggregate =
            self.with_aliases(Aliases::AfterColumns, |this| this.aggregate_call(func, call))?;
        let mut typed = aggregate.args.clone();
        if matches!(func, AggFunc::PercentileCont | AggFunc::PercentileDisc) {
            let [key] = *aggregate.within_group else {
                return Err(self.error(call, format!("{name} needs WITHIN GROUP with one key")));
            };
            typed.push(key.key);
        }
        let ty = typing::aggregate_type(self.graph, aggregate.func, &self.types(&typed), true);
        self.add_aggregate(aggregate, ty, call, before)
    }

    pub(super) fn add_over(
        &mut self,
        call: Aggregate,
        window: Window,
        ty: Type,
        at: At,
    ) -> Result<Term> {
        let offsets = window.bounds.iter().flatten().filter_map(|bound| bound.offset());
        let keys = window.partition.iter().copied().chain(window.order.iter().map(|key| key.key));
        let args = call.args.iter().copied().chain(keys).chain(offsets).collect_vec();
        for &arg in &args {
            self.forbid(arg, Has::OVER, at, "another")?;
        }
        Ok(self.tree.add(Form::Over(call.into(), window.into()), ty, args))
    }

    /// The term for an aggregate whose arguments were read since `before`. If they read only the
    /// columns of enclosing queries, it belongs to the innermost of those.
    pub(super) fn add_aggregate(
        &mut self,
        aggregate: Aggregate,
        ty: Type,
        call: &ast::Function,
        before: Mark,
    ) -> Result<Term> {
        let keys = aggregate.within_group.iter().map(|key| key.key);
        let mut args = aggregate.args.iter().copied().chain(keys).collect_vec();
        args.extend(aggregate.filter.iter().chain(aggregate.within_distinct.iter().flatten()));
        let mut owners = Vec::new();
        for &arg in &args {
            self.forbid(arg, Has::AGGREGATE | Has::OVER, call, "an aggregate")?;
            self.tree.visit(arg, |part| {
                if let Form::SubQuery(_, query) = self.tree[part].form {
                    owners.extend(self.tree[query].outer_columns.iter().map(|&it| self.owner(it)));
                }
                owners.push(self.owner(part));
                true
            });
        }
        self.mentions.truncate(before.mentions);
        let mut term = self.tree.add(Form::Aggregate(aggregate.into()), ty, args);
        let depth = self.scopes.iter().rposition(|scope| owners.contains(&Some(scope.id)));
        if let Some(depth) = depth.filter(|depth| depth + 1 < self.scopes.len()) {
            let owner = self.scopes[depth].id;
            self.scopes[depth].lifted.push(term);
            term = self.tree.add(Form::Outer(owner, term), ty, Vec::new());
            let mut read = self.outer_columns.split_off(before.outer_columns);
            read.retain(|&column| self.owner(column) != Some(owner));
            self.outer_columns.extend(read.into_iter().chain([term]));
        }
        self.mentions.push((term, call.name.span()));
        Ok(term)
    }

    fn aggregate_call(&mut self, func: AggFunc, call: &'a ast::Function) -> Result<Aggregate> {
        let FunctionArguments::List(list) = &call.args else {
            return Err(self.error(call, "a sub-query needs parentheses of its own"));
        };
        let mut aggregate = Aggregate {
            distinct: list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct),
            ignore_nulls: call.null_treatment == Some(NullTreatment::IgnoreNulls),
            within_group: self.sort_keys(&call.within_group)?,
            ..Aggregate::new(func, Vec::new())
        };
        let mut args = &list.args[..];
        if let Some((FunctionArg::Unnamed(FunctionArgExpr::Expr(last)), rest)) = args.split_last()
            && let Some(keys) = self.marked(last, WITHIN_DISTINCT)
        {
            let keys = keys.into_iter().map(|key| self.scalar(key));
            (aggregate.within_distinct, args) = (Some(keys.try_collect()?), rest);
        }
        if func == AggFunc::Count
            && matches!(args, [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)])
        {
            args = &[];
        }
        let (name, args) = (func.stock_name().unwrap_or_default(), self.expressions(args, call)?);
        aggregate.args = match is_json_aggregate(func) {
            true => self.json_aggregate_arguments(func, &args, call)?,
            false => self.fitted(name, func.parameters(), &args, call)?,
        };
        for (position, arg) in aggregate.args.iter_mut().enumerate() {
            if func.parameters().letter(position) == 'n' && self.ty(*arg).kind == TypeKind::Null {
                *arg = self.coerce(*arg, self.widest_decimal());
            }
        }
        if aggregate.distinct && args.is_empty() {
            return Err(self.error(call, "DISTINCT needs an argument"));
        }
        for clause in &list.clauses {
            match clause {
                FunctionArgumentClause::OrderBy(keys) => {
                    aggregate.within_group = self.sort_keys(keys)?
                }
                FunctionArgumentClause::Separator(text) => aggregate.args.push(self.value(text)?),
                FunctionArgumentClause::IgnoreOrRespectNulls(treatment) => {
                    aggregate.ignore_nulls = *treatment == NullTreatment::IgnoreNulls;
                }
                _ => return Err(self.unsupported(call, &format!("`{clause}` in a call"))),
            }
        }
        aggregate.filter =
            call.filter.as_ref().map(|test| self.typed(test, 'b', "FILTER")).transpose()?;
        self.adapt(&mut aggregate);
        Ok(aggregate)
    }

    /// Respells the aggregates that plans lack.
    fn adapt(&mut self, call: &mut Aggregate) {
        match (call.func, &mut *call.args) {
            (AggFunc::CountIf, &mut [test]) => {
                let filter =
                    call.filter.map_or(test, |filter| self.call(Func::And, [filter, test]));
                (call.func, call.args, call.filter) = (AggFunc::Count, Vec::new(), Some(filter));
            }
            (AggFunc::Lead | AggFunc::Lag, [value, _, default]) if self.is_untyped(*default) => {
                *default = self.coerce(*default, self.ty(*value));
            }
            _ => {}
        }
    }

    /// `call` without the clauses that a window function cannot have.
    pub(super) fn for_window(&mut self, mut call: Aggregate, at: At) -> Result<Aggregate> {
        if !call.within_group.is_empty()
            || call.within_distinct.is_some()
            || call.func.is_grouping()
        {
            return Err(
                self.unsupported(at, "OVER after GROUPING, WITHIN GROUP or WITHIN DISTINCT")
            );
        }
        if let Some(filter) = call.filter.take() {
            if !call.func.skips_null() {
                return Err(self.unsupported(at, "FILTER on this window function"));
            }
            // These skip NULL.
            let args =
                vec![filter, call.args.pop().unwrap_or_else(|| self.integer(1)), self.null()];
            let passed = match self.dialect.is_engine() {
                true => self.choice(&args[..1], &args[1..]),
                false => self.case(args, at)?,
            };
            call.args.push(passed);
        }
        Ok(call)
    }

    pub(super) fn sort_keys(&mut self, keys: &'a [ast::OrderByExpr]) -> Result<Vec<SortKey<Term>>> {
        let read = |key: &'a ast::OrderByExpr| {
            let ast::OrderByExpr { expr, options, with_fill: None } = key else {
                return Err(self.unsupported(&key.expr, "WITH FILL"));
            };
            let term = self.scalar(expr)?;
            self.sort_key(term, options, expr)
        };
        keys.iter().map(read).collect()
    }

    pub(super) fn window(&mut self, over: &'a ast::WindowType, at: At) -> Result<Window> {
        let (mut specs, mut next) = match over {
            ast::WindowType::WindowSpec(spec) => (vec![spec], spec.window_name.as_ref()),
            ast::WindowType::NamedWindow(name) => (Vec::new(), Some(name)),
        };
        let (mut exclude, mut steps) = (Exclusion::NoOthers, 0..=self.scope().windows.len());
        while let Some(written) = next.take() {
            let (name, excluded) =
                written.value.split_once(EXCLUDE).unwrap_or((&written.value, ""));
            exclude = match excluded {
                "CURRENT ROW" => Exclusion::CurrentRow,
                "TIES" => Exclusion::Ties,
                "GROUP" => Exclusion::Group,
                _ => exclude,
            };
            if name.is_empty() {
                break;
            }
            steps
                .next()
                .ok_or_else(|| self.error_at(written.span, "this window is based on itself"))?;
            next = match self.named_window(name, written)? {
                ast::NamedWindowExpr::NamedWindow(base) => Some(base),
                ast::NamedWindowExpr::WindowSpec(spec) => {
                    specs.push(spec);
                    spec.window_name.as_ref()
                }
            };
        }
        let mut window = Window { exclude, ..Window::new(Vec::new(), Vec::new()) };
        if let Some(spec) = specs.iter().find(|spec| !spec.partition_by.is_empty()) {
            window.partition =
                spec.partition_by.iter().map(|key| self.scalar(key)).try_collect()?;
        }
        if let Some(spec) = specs.iter().find(|spec| !spec.order_by.is_empty()) {
            window.order = self.sort_keys(&spec.order_by)?;
            let states_default = |key: &ast::OrderByExpr| {
                let is_descending = key.options.sort == Some(ast::OrderBySort::Desc);
                !self.dialect.is_engine() && key.options.nulls_first == Some(is_descending)
            };
            window.stated_nulls = spec.order_by.iter().positions(states_default).collect();
        }
        if let Some(frame) = specs.iter().find_map(|spec| spec.window_frame.as_ref()) {
            self.read_frame(&mut window, frame, at)?;
        }
        Ok(window)
    }

    fn named_window(&self, name: &str, written: &Ident) -> Result<&'a ast::NamedWindowExpr> {
        let windows = self.scope().windows;
        let found = windows.iter().find(|window| same_name(&window.0.value, name));
        found.map(|window| &window.1).ok_or_else(|| {
            let error = self.error_at(written.span, format!("unknown window `{name}`"));
            error.suggest(name, windows.iter().map(|window| window.0.value.as_str()))
        })
    }

    fn read_frame(
        &mut self,
        window: &mut Window,
        frame: &'a ast::WindowFrame,
        at: At,
    ) -> Result<()> {
        window.groups = frame.units == WindowFrameUnits::Groups;
        window.rows = frame.units == WindowFrameUnits::Rows;
        let lower = self.bound(&frame.start_bound, window)?;
        let upper = frame
            .end_bound
            .as_ref()
            .map_or(Ok(Bound::CurrentRow), |end| self.bound(end, window))?;
        let ends_early = matches!(
            (lower, upper),
            (Bound::Following(None), _)
                | (_, Bound::Preceding(None))
                | (Bound::CurrentRow, Bound::Preceding(_))
                | (Bound::Following(_), Bound::CurrentRow | Bound::Preceding(_))
        );
        if ends_early {
            return Err(self.error(at, "this frame ends before it starts"));
        }
        window.bounds = Some([lower, upper]);
        Ok(())
    }

    fn bound(&mut self, bound: &'a WindowFrameBound, window: &Window) -> Result<Bound> {
        let (side, offset): (fn(_) -> _, _) = match bound {
            WindowFrameBound::CurrentRow => return Ok(Bound::CurrentRow),
            WindowFrameBound::Preceding(offset) => (Bound::Preceding, offset),
            WindowFrameBound::Following(offset) => (Bound::Following, offset),
        };
        let Some(offset) = offset.as_deref() else { return Ok(side(None)) };
        let mut distance = self.scalar(offset)?;
        match *window.order {
            _ if self.dialect.is_engine() || window.groups => {}
            _ if window.rows => distance = self.argument(distance, 'i', offset, "ROWS")?,
            [key] => _ = self.arithmetic(Func::Add, key.key, distance, offset)?,
            _ => {
                return Err(self.error(offset, "RANGE with a distance needs ORDER BY with one key"));
            }
        }
        if matches!(&self.tree[distance].form, Form::Literal(Value::Exact(number)) if *number < 0) {
            return Err(self.error(offset, "a distance cannot be negative"));
        }
        Ok(side(Some(distance)))
    }
}
