//! Operators with one input, and set operations.

use super::fragment::{BREAK, Holds, Level, Sql, bracketed};
use super::select::{Select, Tables};
use super::{
    Binding, Dialect, MAX_OPERATORS, MAX_QUERY_DEPTH, MAX_SQL, Writer, too_deep, too_large,
};
use crate::Result;
use crate::plan::{
    Expr, Nulls, Op, Rel, SetKind, SetOp, Sort, SortKey, TypeKind, Variable, Window, fence,
};
use crate::util::deep;

/// The longest expression that is put inside another rather than given a name.
const MAX_INLINED: usize = 2_000;

impl Writer<'_> {
    pub(super) fn relation(&mut self, rel: Rel) -> Result<Select> {
        self.operators += 1;
        let select = deep(|| self.operator(rel))?;
        if select.from.text.len() > MAX_SQL || self.operators > MAX_OPERATORS {
            return Err(too_large());
        }
        // A set operation has the names of its first branch, which is already written.
        let names =
            if select.set_operator.is_some() { &select.names } else { self.graph.names(rel) };
        Ok(Select { names: names.clone(), ..select })
    }

    fn operator(&mut self, rel: Rel) -> Result<Select> {
        let graph = self.graph;
        let inputs = graph.inputs(rel);
        match graph.op(rel) {
            Op::Scan(scan) => self.scan(&scan.table),
            Op::Values(values) => self.values(&values),
            Op::Filter(filter) => {
                let input = self.relation(inputs[0])?;
                self.filter(input, filter.condition, &filter.variables)
            }
            Op::Project(project) => {
                let input = self.relation(inputs[0])?;
                self.project(input, &project.exprs, &project.variables)
            }
            Op::Calc(calc) if calc.condition.is_some_and(|it| graph.has_over(it)) => {
                // As QUALIFY, such a condition is tested once all window functions are computed.
                let input = self.relation(inputs[0])?;
                let computed = [&calc.exprs[..], calc.condition.as_slice()].concat();
                let select = self.project(input, &computed, &[])?;
                let mut select = self.wrap_in_order(select)?;
                select.filters.extend(select.columns.pop());
                Ok(select)
            }
            Op::Calc(calc) => {
                let mut input = self.relation(inputs[0])?;
                if let Some(condition) = calc.condition {
                    input = self.filter(input, condition, &[])?;
                }
                self.project(input, &calc.exprs, &[])
            }
            Op::Join(join) => self.join(&join, inputs[0], inputs[1]),
            Op::Correlate(correlate) => self.correlate(&correlate, inputs[0], inputs[1]),
            Op::MultiJoin(join) => self.multi_join(&join, inputs),
            Op::Aggregate(aggregate) => self.aggregate(&aggregate, rel),
            Op::SetOp(set) => self.set_operation(&set, rel),
            Op::Sort(sort) => self.sort(&sort, inputs[0]),
            Op::Window(window) => self.window(&window, inputs[0]),
            // Where rows are makes no difference to which they are.
            Op::Exchange(_) => self.relation(inputs[0]),
            Op::Custom(_) if fence::is_fence(graph, rel) => {
                Ok(Select { is_sealed: true, ..self.relation(inputs[0])? })
            }
            Op::Sample(sample) => self.sample(&sample, inputs[0]),
            Op::Uncollect(uncollect) => self.uncollect(&uncollect, rel),
            Op::TableFunction(function) if inputs.is_empty() => self.table_function(&function),
            _ => Err(self.cannot(format_args!("the operator `{}`", graph.class_name(rel)))),
        }
    }

    /// The variables that hold the input row: those declared, and any that nothing else binds.
    pub(super) fn variables(&self, declared: &[Variable], exprs: &[Expr]) -> Vec<Variable> {
        let with_queries = exprs.iter().filter(|&&expr| self.graph.has_sub_query(expr));
        let read = with_queries.flat_map(|&expr| self.graph.free_fields(expr)).map(|field| field.0);
        let is_free =
            |variable: &Variable| !self.bindings.iter().any(|b| b.variables.contains(variable));
        declared.iter().copied().chain(read.filter(is_free)).collect()
    }

    /// Writes something in whose scope `binding` is.
    pub(super) fn within<T>(
        &mut self,
        binding: Binding,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.bindings.push(binding);
        let written = write(self);
        self.bindings.pop();
        written
    }

    fn scalars_binding(
        &mut self,
        exprs: &[Expr],
        columns: &[Sql],
        variables: Vec<Variable>,
    ) -> Result<Vec<Sql>> {
        if variables.is_empty() {
            return self.scalars(exprs, columns);
        }
        let binding = Binding { variables, columns: columns.to_vec(), right: None };
        self.within(binding, |this| this.scalars(exprs, columns))
    }

    /// Whether a sub-query can read the columns of `select` from inside it.
    pub(super) fn is_readable(select: &Select) -> bool {
        select.is_plain() && select.columns.iter().all(Sql::is_cheap)
    }

    pub(super) fn filter(
        &mut self,
        mut input: Select,
        condition: Expr,
        declared: &[Variable],
    ) -> Result<Select> {
        let variables = self.variables(declared, &[condition]);
        let used = self.graph.columns_used(&[condition]);
        // MariaDB and DuckDB fail on some HAVING clauses that read an outer query.
        let must_stay_outside = matches!(self.dialect, Dialect::MySql | Dialect::DuckDb)
            && input.group.is_some()
            && !self.graph.free_fields(condition).is_empty();
        if !input.takes_filter()
            || must_stay_outside
            || !used.iter().all(|column| input.columns.get(column).is_some_and(Sql::is_cheap))
            || !variables.is_empty() && !Self::is_readable(&input)
        {
            input = self.wrap_in_order(input)?;
        }
        if self.graph.has_over(condition) {
            let value = self.scalars_binding(&[condition], &input.columns, variables)?;
            input.columns.extend(value);
            input = self.wrap_in_order(input)?;
            input.filters.extend(input.columns.pop());
            return Ok(input);
        }
        let terms =
            self.scalars_binding(&self.graph.conjuncts(condition), &input.columns, variables)?;
        if input.group.is_some() { &mut input.having } else { &mut input.filters }.extend(terms);
        Ok(input)
    }

    fn project(
        &mut self,
        mut input: Select,
        exprs: &[Expr],
        declared: &[Variable],
    ) -> Result<Select> {
        let variables = self.variables(declared, exprs);
        let mut uses = vec![0; input.columns.len()];
        for &expr in exprs {
            self.graph.visit(expr, |part| {
                let count = self.graph.as_column(part).and_then(|column| uses.get_mut(column));
                count.map(|count| *count += 1).is_none()
            });
        }
        let only_picks = exprs.iter().all(|&expr| self.graph.as_column(expr).is_some());
        let fits = |(column, &uses): (&Sql, &usize)| {
            let is_movable =
                column.text.len() <= MAX_INLINED && !column.holds.contains(Holds::VOLATILE);
            uses == 0 || column.is_cheap() || uses == 1 && (only_picks || is_movable)
        };
        let is_aggregate =
            |(column, &uses): (&Sql, &usize)| uses > 0 && column.holds.contains(Holds::AGGREGATE);
        let used = || input.columns.iter().zip(&uses);
        if input.set_operator.is_some()
            || input.is_sealed
            || !used().all(fits)
            || input.is_total() && !used().any(is_aggregate)
            // SQLite overlooks an aggregate that only a window has.
            || exprs.iter().any(|&expr| self.graph.has_over(expr))
                && (!input.takes_filter() || input.is_total() && self.dialect == Dialect::Sqlite)
            || !variables.is_empty() && !Self::is_readable(&input)
        {
            input = self.wrap_in_order(input)?;
        }
        input.columns = self.scalars_binding(exprs, &input.columns, variables)?;
        Ok(input)
    }

    fn window(&mut self, window: &Window, input: Rel) -> Result<Select> {
        let mut select = self.relation(input)?.unordered();
        if !select.takes_filter() || !select.columns.iter().all(Sql::is_cheap) {
            select = self.wrap(select)?;
        }
        let scope = [select.columns.clone(), self.scalars(&window.constants, &[])?].concat();
        for group in window.groups.iter() {
            let partition: Vec<_> = group.partition.iter().map(|key| scope[key].clone()).collect();
            let order: Vec<_> =
                group.order.iter().map(|key| key.with_key(scope[key.key].clone())).collect();
            let over = self.window_clause(&partition, &order);
            for call in &group.calls {
                select.columns.push(self.window_call(call, &over, &group.frame, &scope)?);
            }
        }
        Ok(select)
    }

    fn sort(&mut self, sort: &Sort, input: Rel) -> Result<Select> {
        let mut select = self.relation(input)?;
        let is_volatile = |key: usize| select.columns[key].holds.contains(Holds::VOLATILE);
        let is_set = select.set_operator.is_some();
        let needs_name =
            |key: &SortKey<usize>| is_volatile(key.key) || is_set && self.sorts_nulls_apart(key);
        if select.is_limited() || sort.collation.iter().any(needs_name) {
            select = self.wrap_in_order(select)?;
        }
        if !sort.collation.is_empty() {
            let types = self.graph.peek_types(input);
            // SQL would take a constant for a position.
            let keys = (sort.collation.iter()).filter(|key| {
                select.set_operator.is_some() || !select.columns[key.key].is_constant()
            });
            select.order = (keys.map(|&(mut key)| {
                key.nulls = if types[key.key].nullable { key.nulls } else { Nulls::Unspecified };
                key.with_key(select.columns[key.key].clone())
            }))
            .collect();
        }
        select.offset = sort.offset.map(|count| self.plain_scalar(count, &[])).transpose()?;
        select.fetch = sort.fetch.map(|count| self.plain_scalar(count, &[])).transpose()?;
        select.is_single_row |=
            select.fetch.as_ref().is_some_and(|count| matches!(&*count.text, "0" | "1"));
        Ok(select)
    }

    fn set_operation(&mut self, set: &SetOp, rel: Rel) -> Result<Select> {
        let operator = match (set.kind, set.all) {
            (SetKind::Union, true) => "UNION ALL",
            (SetKind::Union, false) => "UNION",
            (SetKind::Intersect, true) => "INTERSECT ALL",
            (SetKind::Intersect, false) => "INTERSECT",
            (SetKind::Minus, true) => "EXCEPT ALL",
            (SetKind::Minus, false) => "EXCEPT",
        };
        let graph = self.graph;
        let inputs = graph.inputs(rel);
        match *inputs {
            [only] if set.all => return self.relation(only),
            [only] => return self.set_of("UNION", [only, only], rel),
            _ if set.all && set.kind != SetKind::Union && self.dialect == Dialect::Sqlite => {
                return Err(self.cannot(operator));
            }
            _ => {}
        }
        self.set_of(operator, inputs.iter().copied(), rel)
    }

    fn set_of(
        &mut self,
        operator: &'static str,
        inputs: impl IntoIterator<Item = Rel>,
        rel: Rel,
    ) -> Result<Select> {
        let mut set = Select::default();
        for input in inputs {
            let mut branch = self.relation(input)?;
            if set.set_operator.is_none() && branch.set_operator.is_none() {
                branch.names = self.graph.names(rel).clone();
            }
            for (column, ty) in branch.columns.iter_mut().zip(self.graph.peek_types(rel)) {
                if ty.kind == TypeKind::Char && self.dialect != Dialect::Standard {
                    *column = column.unpadded();
                }
            }
            // Text that has come to be a string must not take its type from another branch.
            let types = self.graph.peek_types(input).iter().zip(self.graph.peek_types(rel));
            for (column, (&own, common)) in branch.columns.iter_mut().zip(types) {
                if common.kind.is_unknown() && own.precision().is_none() {
                    *column = self.typed(column.clone(), own);
                }
            }
            set = self.add_branch(set, operator, branch)?;
        }
        Ok(set)
    }

    /// Puts one more branch after those of `set`, which may have none yet.
    pub(super) fn add_branch(
        &mut self,
        mut set: Select,
        operator: &'static str,
        branch: Select,
    ) -> Result<Select> {
        let mut branch = branch.unordered();
        let is_first = set.set_operator.is_none();
        branch.is_sealed &= !branch.order.is_empty() || !is_first && branch.set_operator.is_some();
        // SQLite's set operators all bind alike.
        let is_chain = is_first && self.dialect == Dialect::Sqlite;
        let continues = branch.set_operator.is_none_or(|inner| {
            is_chain || inner == operator && (is_first || operator.starts_with("UNION"))
        });
        if is_first && branch.set_operator == Some(operator) && !branch.is_limited() {
            return Ok(branch);
        }
        let mut needs_brackets = !continues || branch.is_limited();
        if needs_brackets && self.dialect == Dialect::Sqlite {
            (branch, needs_brackets) = (self.wrap(branch)?, false);
        }
        if is_first {
            let position = |index| Sql::new(Level::Atom, format!("{index}"));
            set.columns = (1..=branch.columns.len()).map(position).collect();
            (set.names, set.set_operator) = (branch.names.clone(), Some(operator));
        } else {
            set.from.text += &format!("{BREAK}{operator}{BREAK}");
        }
        let text = self.render(&branch)?;
        let Tables { text: all, is_correlated, depth, .. } = &mut set.from;
        *all += &if needs_brackets { bracketed(&text) } else { text };
        *is_correlated |= branch.is_correlated();
        *depth = (branch.depth() + usize::from(needs_brackets)).max(*depth);
        match (all.len(), *depth) {
            (_, depth) if depth > MAX_QUERY_DEPTH => Err(too_deep("queries", MAX_QUERY_DEPTH)),
            (..=MAX_SQL, _) => Ok(set),
            _ => Err(too_large()),
        }
    }
}
