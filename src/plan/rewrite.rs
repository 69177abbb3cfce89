//! Walking and rearranging scalars. Nothing here enters the plan of a sub-query.

use super::{Columns, Contents, Expr, Exprs, Func, Graph, Rel, Scalar};
use crate::util::{HashMap, HashSet, IndexMap, IndexSet, deep};

/// Sharing can make an expression exponentially smaller than its tree. Above this many nodes,
/// walks remember what they have seen.
const LARGE: usize = 64;

impl Graph {
    /// Calls `visit` on `expr` and, where it returns true, on the scalars inside, in pre-order.
    /// A large part that occurs twice is visited once.
    #[inline]
    pub fn visit(&self, expr: Expr, mut visit: impl FnMut(Expr) -> bool) {
        match self.size(expr) <= LARGE {
            true => self.visit_small(expr, &mut visit),
            false => self.visit_large(expr, &mut visit),
        }
    }

    fn visit_large(&self, expr: Expr, mut visit: &mut dyn FnMut(Expr) -> bool) {
        let (mut pending, mut seen) = (vec![expr], HashSet::default());
        while let Some(expr) = pending.pop() {
            if self.size(expr) <= LARGE {
                self.visit_small(expr, &mut visit);
            } else if seen.insert(expr) && visit(expr) {
                pending.extend(self.args(expr).iter().rev());
            }
        }
    }

    fn visit_small(&self, expr: Expr, visit: &mut impl FnMut(Expr) -> bool) {
        if visit(expr) {
            self.args(expr).iter().for_each(|&arg| self.visit_small(arg, visit));
        }
    }

    /// The sub-queries in an operator's own scalars, with their plans.
    pub(crate) fn sub_queries(&self, rel: Rel) -> IndexMap<Expr, Rel> {
        let mut found = IndexMap::default();
        if self.own_contents(rel).contains(Contents::SUB_QUERY) {
            for scalar in self.op(rel).scalars() {
                self.visit(scalar, |part| {
                    let holds_one = self.has_sub_query(part);
                    if holds_one && let Scalar::SubQuery(query) = self.scalar(part) {
                        found.insert(part, query.plan);
                    }
                    holds_one
                });
            }
        }
        found
    }

    /// The operators under `roots`, those of sub-queries too.
    pub(crate) fn all_operators(&self, roots: &[Rel]) -> Vec<Rel> {
        let (mut all, mut level) = (IndexSet::default(), roots.to_vec());
        while !level.is_empty() {
            let new: Vec<_> =
                self.operators(level).into_iter().filter(|&it| all.insert(it)).collect();
            level = new.into_iter().flat_map(|rel| self.sub_queries(rel).into_values()).collect();
        }
        all.into_iter().collect()
    }

    /// The input columns that `exprs` refer to.
    pub fn columns_used(&self, exprs: &[Expr]) -> Columns {
        let mut columns = Columns::new();
        for &expr in exprs {
            if let Some(column) = self.as_column(expr) {
                columns.insert(column);
                continue;
            }
            self.visit(expr, |part| {
                columns.extend(self.as_column(part));
                self.columns_end(part) > 0
            });
        }
        columns
    }

    /// Replaces the outermost parts of `expr` for which `replace` gives something.
    /// The calls around them keep their types, as under Calcite's `RexShuttle`.
    pub fn rewrite(
        &mut self,
        expr: Expr,
        mut replace: impl FnMut(&mut Self, Expr) -> Option<Expr>,
    ) -> Expr {
        match self.size(expr) <= LARGE {
            true => self.rewrite_small(expr, &mut replace),
            false => self.rewrite_once(expr, &mut replace, &mut HashMap::default()),
        }
    }

    fn rewrite_once(
        &mut self,
        expr: Expr,
        mut replace: &mut dyn FnMut(&mut Self, Expr) -> Option<Expr>,
        done: &mut HashMap<Expr, Expr>,
    ) -> Expr {
        if self.size(expr) <= LARGE {
            return self.rewrite_small(expr, &mut replace);
        } else if let Some(&result) = done.get(&expr) {
            return result;
        }
        let result = replace(self, expr).unwrap_or_else(|| {
            deep(|| self.map_args(expr, |graph, arg| graph.rewrite_once(arg, replace, done)))
        });
        done.insert(expr, result);
        result
    }

    fn rewrite_small(
        &mut self,
        expr: Expr,
        replace: &mut impl FnMut(&mut Self, Expr) -> Option<Expr>,
    ) -> Expr {
        replace(self, expr)
            .unwrap_or_else(|| self.map_args(expr, |graph, arg| graph.rewrite_small(arg, replace)))
    }

    /// `expr` over what `map` makes of its arguments, which are only copied if one changes.
    #[inline]
    fn map_args(&mut self, expr: Expr, mut map: impl FnMut(&mut Self, Expr) -> Expr) -> Expr {
        if let [left, right] = *self.args(expr) {
            let args = [map(self, left), map(self, right)];
            return if args == [left, right] { expr } else { self.with_args(expr, args) };
        }
        let mut changed: Option<Exprs> = None;
        for index in 0..self.args(expr).len() {
            let old = self.args(expr)[index];
            let new = map(self, old);
            if new != old {
                changed.get_or_insert_with(|| self.args(expr).into()).make_mut()[index] = new;
            }
        }
        changed.map_or(expr, |args| self.with_args(expr, args))
    }

    /// Replaces each column reference by what `replace` makes of its position and itself.
    #[inline]
    pub fn replace_columns(
        &mut self,
        expr: Expr,
        mut replace: impl FnMut(&mut Self, usize, Expr) -> Expr,
    ) -> Expr {
        if let Some(index) = self.as_column(expr) {
            return replace(self, index, expr);
        }
        self.rewrite(expr, |graph, part| match graph.as_column(part) {
            Some(index) => Some(replace(graph, index, part)),
            None => (graph.columns_end(part) == 0).then_some(part),
        })
    }

    /// Replaces each `$i` by `exprs[i]`: what `expr` is when pushed beneath a projection.
    pub fn substitute(&mut self, expr: Expr, exprs: &[Expr]) -> Expr {
        self.replace_columns(expr, |_, index, column| exprs.get(index).copied().unwrap_or(column))
    }

    /// Moves each `$i` to `to(i)`, keeping its type.
    pub fn map_columns(&mut self, expr: Expr, to: impl Fn(usize) -> usize) -> Expr {
        self.replace_columns(expr, |graph, index, column| graph.column(to(index), graph.ty(column)))
    }

    /// Moves the columns from `start` on by `offset`.
    pub fn shift_columns(&mut self, expr: Expr, start: usize, offset: isize) -> Expr {
        if offset == 0 {
            return expr;
        }
        self.map_columns(expr, |i| if i < start { i } else { i.saturating_add_signed(offset) })
    }

    /// The terms of nested ANDs, without TRUE.
    pub(crate) fn conjuncts(&self, expr: Expr) -> Vec<Expr> {
        self.terms_of([expr], Func::And, true)
    }

    fn terms_of(
        &self,
        exprs: impl IntoIterator<Item = Expr>,
        connective: Func,
        neutral: bool,
    ) -> Vec<Expr> {
        let exprs = exprs.into_iter();
        let mut terms = Vec::with_capacity(exprs.size_hint().0);
        for expr in exprs {
            self.visit(expr, |part| {
                let nested = self.func(part) == Some(connective);
                if !nested && self.as_bool(part) != Some(neutral) {
                    terms.push(part);
                }
                nested
            });
        }
        terms
    }

    /// The flat AND of the distinct terms. Unlike `simplify::and`, it drops only a literal TRUE.
    pub(crate) fn and(&mut self, terms: impl IntoIterator<Item = Expr>) -> Expr {
        self.compose(terms, Func::And, true)
    }

    /// The flat OR of the distinct terms. Unlike `simplify::or`, it drops only a literal FALSE.
    pub(crate) fn or(&mut self, terms: impl IntoIterator<Item = Expr>) -> Expr {
        self.compose(terms, Func::Or, false)
    }

    fn compose(
        &mut self,
        terms: impl IntoIterator<Item = Expr>,
        func: Func,
        neutral: bool,
    ) -> Expr {
        let mut terms = self.terms_of(terms, func, neutral);
        if terms.len() > 1 {
            let mut seen = HashSet::with_capacity_and_hasher(terms.len(), Default::default());
            terms.retain(|&term| seen.insert(self.normal(term)));
        }
        match *terms {
            [] => self.boolean(neutral),
            [only] => only,
            _ if neutral && terms.iter().any(|&term| self.as_bool(term) == Some(false)) => {
                self.boolean(false)
            }
            _ => self.call(func, terms),
        }
    }
}
