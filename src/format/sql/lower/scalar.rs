//! Scalar expressions, with the rewrites of Calcite's convertlets.

use itertools::Itertools;

use super::{Lowering, MAX_STEPS};
use crate::Result;
use crate::builder::Builder;
use crate::format::sql::tree::{Form, Has, LONG_LIST, Node, QueryId, Term};
use crate::plan::{
    Expr, Func, Kind, Names, Rel, Row, Scalar, SetKind, Sort, SubQueryKind, Type, TypeKind, native,
    typing, unify,
};
use crate::simplify;
use crate::util::deep;

impl Lowering<'_> {
    /// The expressions of one clause.
    pub(super) fn scalars(&mut self, terms: &[Term]) -> Result<Vec<Expr>> {
        terms.iter().try_for_each(|&term| self.build_lists(term))?;
        self.each(terms)
    }

    /// Calcite builds the IN lists of a clause first, which shows in the numbers of variables.
    pub(super) fn build_lists(&mut self, term: Term) -> Result<()> {
        let (mut lists, grouped) =
            (Vec::new(), self.frames.last().and_then(|f| f.grouped.as_ref()));
        self.tree.visit(term, |part| {
            let is_given = grouped.is_some_and(|(_, columns)| columns.contains_key(&part));
            let is_list = !is_given && matches!(self.tree[part].form, Form::List { .. });
            lists.extend(is_list.then_some(part));
            !is_given && !is_list && self.tree.has(part, Has::LIST)
        });
        for list in lists {
            let expr = self.scalar(list)?;
            self.frame().built.insert(list, expr);
        }
        Ok(())
    }

    pub(super) fn each(&mut self, terms: &[Term]) -> Result<Vec<Expr>> {
        terms.iter().map(|&term| self.scalar(term)).collect()
    }

    pub(super) fn scalar(&mut self, term: Term) -> Result<Expr> {
        if let Some(&expr) = self.frame().built.get(&term) {
            return Ok(expr);
        }
        if let Some((rel, column)) = self.grouped_column(term) {
            return Ok(self.graph.column_of(rel, column));
        }
        self.step(1)?;
        let variables = self.owners.len();
        let expr = deep(|| self.build(term))?;
        // COALESCE and its kin repeat their arguments, and the simplifier walks each copy.
        if self.graph.size(expr) > MAX_STEPS {
            self.step(MAX_STEPS)?;
        }
        if self.owners.len() == variables
            && !self.tree[term].args.is_empty()
            && !self.tree.has(term, Has::MULTISET)
        {
            self.frame().built.insert(term, expr);
        }
        Ok(expr)
    }

    fn grouped_column(&self, term: Term) -> Option<(Rel, usize)> {
        let (rel, columns) = self.frames.last()?.grouped.as_ref()?;
        Some((*rel, *columns.get(&term)?))
    }

    fn build(&mut self, term: Term) -> Result<Expr> {
        let &Node { ref form, ty, ref args } = &self.tree[term];
        Ok(match *form {
            Form::Column(scope, position) if scope == self.frame().scope => {
                let ty = self.frame().types[position];
                self.graph.column(position, ty)
            }
            Form::Column(scope, position) => self.outer_column(term, scope, Some(position))?,
            Form::Outer(scope, aggregate) => self.outer_column(aggregate, scope, None)?,
            Form::Literal(ref value) => self.graph.literal(value.clone(), ty),
            Form::Parameter(index) => self.graph.parameter(index, ty),
            Form::LambdaParameter(index, name) => self.graph.lambda_parameter(index, name, ty),
            Form::Call(func @ (Func::And | Func::Or)) => {
                let operands = self.each(&self.operands(term, func))?;
                self.connect(func, operands)
            }
            Form::List { kind, width } => self.list(kind, &args[..width], &args[width..])?,
            Form::Multiset { width } => self.multiset(args, width)?,
            Form::SubQuery(kind, query) => self.sub_query(kind, query, args)?,
            Form::Over(ref call, ref window) => self.over(call, window, ty)?,
            Form::Aggregate(_) => unreachable!("an aggregate makes its query grouped"),
            _ => {
                let args = self.each(args)?;
                self.apply(form, ty, args)
            }
        })
    }

    fn apply(&mut self, form: &Form, ty: Type, args: Vec<Expr>) -> Expr {
        let graph = &mut *self.graph;
        let nullable = args.iter().any(|&arg| graph.ty(arg).nullable);
        match (form, &*args) {
            (&Form::Field(index), &[row]) => graph.field(row, index),
            (Form::Lambda, [parameters @ .., body]) => graph.lambda(parameters, *body),
            (Form::Between, &[tested, low, high]) => {
                let bounds =
                    [graph.call(Func::Ge, [tested, low]), graph.call(Func::Le, [tested, high])];
                graph.call(Func::And, bounds)
            }
            (Form::TypedCall(Func::Cast), &[value]) => self.cast(value, ty),
            (&Form::TypedCall(Func::Native(native)), _) => native::call(graph, native, ty, &args),
            (&Form::TypedCall(func @ (Func::SafeCast | Func::JsonValue | Func::JsonQuery)), _) => {
                graph.typed_call(func, ty, args)
            }
            (&Form::TypedCall(func), _) => graph.typed_call(func, ty.with_nullable(nullable), args),
            (Form::Call(Func::CastNotNull), &[value]) => {
                simplify::cast(graph, value, graph.ty(value).with_nullable(false))
            }
            (Form::Call(Func::Case), _) => self.case(args),
            (Form::Call(Func::Nvl), &[value, default]) => {
                let (ty, test) = (
                    typing::return_type(graph, Func::Nvl, &args),
                    graph.call(Func::IsNotNull, [value]),
                );
                let [value, default] = [value, default].map(|result| self.cast(result, ty));
                self.graph.typed_call(Func::Case, ty, [test, value, default])
            }
            (&Form::Call(func @ (Func::IsDistinctFrom | Func::IsNotDistinctFrom)), &[a, b])
                if !graph.dialect().is_engine() =>
            {
                let (outer, inner, test, verdict) = match func {
                    Func::IsDistinctFrom => (Func::And, Func::Or, Func::IsNotNull, Func::IsNotTrue),
                    _ => (Func::Or, Func::And, Func::IsNull, Func::IsTrue),
                };
                let (tests, equal) =
                    ([a, b].map(|side| graph.call(test, [side])), graph.call(Func::Eq, [a, b]));
                let parts = [graph.call(inner, tests), graph.call(verdict, [equal])];
                graph.call(outer, parts)
            }
            (&Form::Call(func), &[a, b]) if func.is_comparison() => self.compare(func, [a, b]),
            (&Form::Call(func), _) => graph.call(func, args),
            _ => unreachable!("`build` takes the other forms, and arguments were counted"),
        }
    }

    /// A comparison. A string that meets a VARCHAR of any length becomes one.
    fn compare(&mut self, func: Func, mut sides: [Expr; 2]) -> Expr {
        let (text, types) = (Type::new(TypeKind::Varchar), sides.map(|side| self.graph.ty(side)));
        if !self.graph.dialect().is_engine()
            && types.iter().all(|ty| ty.kind.is_character())
            && types.iter().any(|ty| ty.equals_sans_nullability(text))
        {
            sides = sides.map(|side| simplify::ensure_type(self.graph, side, text, true));
        }
        self.graph.call(func, sides)
    }

    /// `CAST(value AS ty)`, which is as nullable as `value`, in its parts too.
    pub(super) fn cast(&mut self, value: Expr, ty: Type) -> Expr {
        if ty == Type::UNKNOWN {
            return value;
        }
        let ty = unify::with_nullability_of(self.graph, ty, self.graph.ty(value));
        if self.graph.is_null(value) {
            self.graph.null(ty)
        } else {
            simplify::cast(self.graph, value, ty)
        }
    }

    /// CASE, with each result cast to the type of the whole.
    pub(super) fn case(&mut self, mut args: Vec<Expr>) -> Expr {
        let (ty, last) = (typing::return_type(self.graph, Func::Case, &args), args.len() - 1);
        for position in (1..last).step_by(2).chain([last]).filter(|_| !ty.kind.is_unknown()) {
            args[position] = simplify::ensure_type(self.graph, args[position], ty, false);
        }
        self.graph.typed_call(Func::Case, ty, args)
    }

    /// The operands of a chain of one connective, from left to right.
    fn operands(&self, term: Term, func: Func) -> Vec<Term> {
        let (mut operands, mut pending) = (Vec::new(), vec![term]);
        while let Some(part) = pending.pop() {
            let node = &self.tree[part];
            if node.form == Form::Call(func) && self.grouped_column(part).is_none() {
                pending.extend(node.args.iter().rev());
            } else {
                operands.push(part);
            }
        }
        operands
    }

    fn connect(&mut self, func: Func, operands: Vec<Expr>) -> Expr {
        let (mut flat, mut pending) = (Vec::new(), operands.into_iter().rev().collect_vec());
        while let Some(operand) = pending.pop() {
            if self.graph.func(operand) == Some(func) {
                pending.extend(self.graph.args(operand).iter().rev());
            } else {
                flat.push(operand);
            }
        }
        if let [only] = *flat { only } else { self.graph.call(func, flat) }
    }

    /// The condition of WHERE or HAVING, where NOT is pushed down to any IN beneath it.
    pub(super) fn condition(&mut self, term: Term) -> Result<Expr> {
        self.build_lists(term)?;
        self.push_not(term, false)
    }

    fn push_not(&mut self, term: Term, negated: bool) -> Result<Expr> {
        let node = &self.tree[term];
        let is_open = self.tree.has(term, Has::IN) && self.grouped_column(term).is_none();
        match node.form {
            Form::Call(Func::Not) if is_open => deep(|| self.push_not(node.args[0], !negated)),
            Form::Call(func @ (Func::And | Func::Or)) if is_open => {
                let operands = if negated { node.args.clone() } else { self.operands(term, func) };
                let operands =
                    deep(|| operands.iter().map(|&o| self.push_not(o, negated)).try_collect())?;
                Ok(self.connect(
                    if (func == Func::And) != negated { Func::And } else { Func::Or },
                    operands,
                ))
            }
            Form::Call(Func::Case) if is_open && negated => {
                let arg = |(position, &arg): (usize, &Term)| {
                    let is_result = position % 2 == 1 || position + 1 == node.args.len();
                    let is_null =
                        matches!(self.tree[arg].form, Form::Literal(crate::plan::Value::Null));
                    if is_result && !is_null {
                        deep(|| self.push_not(arg, true))
                    } else {
                        self.scalar(arg)
                    }
                };
                let args = node.args.iter().enumerate().map(arg).try_collect()?;
                Ok(self.case(args))
            }
            _ => {
                let expr = self.scalar(term)?;
                Ok(if negated { self.graph.call(Func::Not, [expr]) } else { expr })
            }
        }
    }

    /// All the simplifying that WHERE and ON get: repeated terms go, and `x = NULL` is FALSE.
    pub(super) fn predicate(&mut self, condition: Expr) -> Expr {
        let graph = &mut *self.graph;
        let mut terms =
            simplify::conjunctions(graph, simplify::remove_nullability_cast(graph, condition));
        for term in &mut terms {
            let is_plain = |side: Expr| {
                graph.func(side).is_none_or(|func| func == Func::Cast)
                    && !matches!(
                        graph.scalar(side),
                        Scalar::SubQuery(_) | Scalar::Over(_) | Scalar::Parameter(_)
                    )
            };
            if graph.func(*term).is_some_and(Func::is_comparison)
                && graph.args(*term).iter().any(|&side| graph.is_null(side))
                && graph.args(*term).iter().all(|&side| is_plain(side))
            {
                *term = graph.boolean(false);
            }
        }
        simplify::and(graph, terms)
    }

    fn sub_query(&mut self, kind: SubQueryKind, query: QueryId, keys: &[Term]) -> Result<Expr> {
        let keeps_order =
            matches!(kind, SubQueryKind::Array | SubQueryKind::Multiset | SubQueryKind::Map);
        let plan = self.query(query, keeps_order)?;
        let mut plan = self.graph.first_columns(plan, self.tree[query].columns.len());
        let (keys, scope) = (self.each(keys)?, self.frame().scope);
        self.bind_plan(scope, &mut plan);
        let is_idle = |this: &Self, rel| match this.graph.get::<Sort>(rel) {
            Some(sort) => sort.offset.is_none() && sort.fetch.is_none(),
            None => this.graph.kind(rel) == Kind::Project,
        };
        while kind == SubQueryKind::Exists && is_idle(self, plan) {
            plan = self.graph.input(plan);
        }
        Ok(self.quantify(kind, &keys, plan))
    }

    /// A sub-query as plans have it: `= SOME` is IN, and ALL is NOT SOME.
    fn quantify(&mut self, kind: SubQueryKind, keys: &[Expr], plan: Rel) -> Expr {
        match kind {
            SubQueryKind::Some(Func::Eq) => self.graph.sub_query(SubQueryKind::In, keys, plan),
            SubQueryKind::All(func) => {
                let opposite = match func {
                    Func::Eq => Func::Ne,
                    Func::Ne => Func::Eq,
                    Func::Lt => Func::Ge,
                    Func::Le => Func::Gt,
                    Func::Gt => Func::Le,
                    _ => Func::Lt,
                };
                let some = self.quantify(SubQueryKind::Some(opposite), keys, plan);
                self.graph.call(Func::Not, [some])
            }
            _ => self.graph.sub_query(kind, keys, plan),
        }
    }

    fn list(&mut self, kind: SubQueryKind, keys: &[Term], values: &[Term]) -> Result<Expr> {
        if values.len() >= LONG_LIST && self.graph.dialect().is_engine() {
            let (key, values) = (self.scalar(keys[0])?, self.each(values)?);
            return Ok(simplify::in_list(self.graph, key, &values));
        } else if values.len() >= LONG_LIST * keys.len()
            && values.iter().all(|&value| self.is_constant(value))
        {
            let plan = self.listed_rows(values, keys.len())?;
            let keys = self.each(keys)?;
            return Ok(self.quantify(kind, &keys, plan));
        }
        let func = if let SubQueryKind::Some(func) | SubQueryKind::All(func) = kind {
            func
        } else {
            Func::Eq
        };
        let (mut rows, mut nullable) = (Vec::new(), false);
        for row in values.chunks(keys.len()) {
            let mut comparisons = Vec::new();
            for (&key, &value) in keys.iter().zip(row) {
                let sides = [self.scalar(key)?, self.scalar(value)?];
                nullable |= sides.iter().any(|&side| self.graph.ty(side).nullable);
                comparisons.push(self.compare(func, sides));
            }
            rows.push(simplify::and(self.graph, comparisons));
        }
        let is_all = matches!(kind, SubQueryKind::All(_));
        let expr =
            if is_all { simplify::and(self.graph, rows) } else { simplify::or(self.graph, rows) };
        Ok(simplify::ensure_type(self.graph, expr, Type::BOOLEAN.with_nullable(nullable), false))
    }

    fn is_constant(&self, term: Term) -> bool {
        let mut is_constant = true;
        self.tree.visit(term, |part| {
            use Form::{Call, Literal, Parameter, TypedCall};
            is_constant &=
                matches!(self.tree[part].form, Literal(_) | Parameter(_) | Call(_) | TypedCall(_));
            is_constant
        });
        is_constant
    }

    /// A plan with the rows of a long list: first those that are computed, then the literal ones.
    pub(super) fn listed_rows(&mut self, values: &[Term], width: usize) -> Result<Rel> {
        let cells = self.each(values)?;
        let numbered: Names = (0..width).map(|at| self.graph.name(&format!("EXPR${at}"))).collect();
        let names =
            if width == 1 { [self.graph.name("ROW_VALUE")].into() } else { numbered.clone() };
        let row = Row { types: self.cell_types(&cells, width), names };
        let (mut branches, mut literals) = (Vec::new(), Vec::new());
        for (terms, cells) in values.chunks(width).zip(cells.chunks(width)) {
            let is_literal = |term: &Term| matches!(self.tree[*term].form, Form::Literal(_));
            if terms.iter().all(is_literal) && row.types.iter().all(|ty| ty.kind != TypeKind::Row) {
                literals.extend(cells);
            } else {
                let input = self.one_row();
                branches.push(self.builder(input).project(cells, &numbered).build());
            }
        }
        if !literals.is_empty() {
            branches.push(self.literal_rows(&literals, row));
        }
        Ok(Builder::set_op(self.graph, SetKind::Union, true, &branches).build())
    }
}
