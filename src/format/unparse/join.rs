//! Joins of every type. A chain of them becomes one FROM clause.

use itertools::Itertools;

use super::fragment::{BREAK, Holds, Level, Sql, indented, sql};
use super::select::{Select, Tables};
use super::{Binding, Dialect, MAX_QUERY_DEPTH, Writer, too_deep};
use crate::Result;
use crate::plan::{
    Columns, Correlate, Expr, Func, Join, JoinType, MultiJoin, Rel, Variable, native,
};
use crate::util::HashSet;

/// Where the columns of a MultiJoin are among those that have been joined so far.
type Places<'a> = Option<&'a [usize]>;

impl Writer<'_> {
    pub(super) fn join(&mut self, join: &Join, left: Rel, right: Rel) -> Result<Select> {
        if self.graph.has_over(join.condition) {
            return Err(self.cannot("a window function in a join's condition"));
        }
        let is_lateral = !join.variables.is_empty() && self.reads(right, &join.variables);
        let conditions: Vec<_> = [join.condition].into_iter().chain(join.match_condition).collect();
        let variables = self.variables(&join.variables, &conditions);
        let left = self.relation(left)?;
        if is_lateral {
            return self.lateral(join.join_type, left, right, &conditions, variables);
        }
        let right = self.relation(right)?;
        self.join_selects(join.join_type, [left, right], &conditions, variables, None)
    }

    /// Whether a scalar in the plan under `rel` reads one of the variables.
    fn reads(&self, rel: Rel, variables: &[Variable]) -> bool {
        let (mut pending, mut seen) = (vec![rel], HashSet::default());
        while let Some(rel) = pending.pop() {
            let scalars = self.graph.op(rel).scalars();
            if scalars
                .iter()
                .flat_map(|&s| self.graph.free_fields(s))
                .any(|f| variables.contains(&f.0))
            {
                return true;
            }
            pending.extend(
                self.graph.inputs(rel).iter().filter(|input| seen.insert(input.stripped())),
            );
        }
        false
    }

    pub(super) fn correlate(
        &mut self,
        correlate: &Correlate,
        left: Rel,
        right: Rel,
    ) -> Result<Select> {
        let left = self.relation(left)?;
        self.lateral(
            correlate.join_type,
            left,
            right,
            correlate.condition.as_slice(),
            vec![correlate.variable],
        )
    }

    /// Joins `left` with an input that reads its row.
    fn lateral(
        &mut self,
        join_type: JoinType,
        left: Select,
        right: Rel,
        conditions: &[Expr],
        variables: Vec<Variable>,
    ) -> Result<Select> {
        let left = self.side(left, &Columns::new(), true, false, false)?;
        let binding =
            Binding { variables: variables.clone(), columns: left.columns.clone(), right: None };
        let right = self.within(binding, |this| this.relation(right))?.unordered();
        if !join_type.projects_right() {
            return self.join_selects(join_type, [left, right], conditions, variables, None);
        } else if join_type.pads_left() {
            return Err(self.cannot("a right or full join whose right input reads the left"));
        }
        // If only its WHERE reads the left row, that can be the condition of an ordinary join.
        let mut right = self.side(right, &Columns::new(), true, join_type.pads_right(), false)?;
        if right.from.is_correlated && !right.from.is_function {
            if !right.filters.is_empty() || right.from.is_join || !right.from.text.starts_with('(')
            {
                right = self.wrap(right)?;
            }
            if self.dialect == Dialect::Sqlite {
                return self.single_row_lateral(join_type, left, right, conditions);
            }
            right.from.text.insert_str(0, "LATERAL ");
        }
        // The left row is about to be a part of the same SELECT.
        for column in right.columns.iter_mut().filter(|c| c.holds.contains(Holds::OUTER_COLUMN)) {
            column.holds |= Holds::COLUMN;
        }
        self.join_selects(join_type, [left, right], conditions, variables, None)
    }

    /// SQLite has no LATERAL, but a sub-query for each column will do if there is one row at most.
    fn single_row_lateral(
        &mut self,
        join_type: JoinType,
        mut left: Select,
        right: Select,
        conditions: &[Expr],
    ) -> Result<Select> {
        if !right.is_single_row || conditions.iter().any(|&c| self.graph.as_bool(c) != Some(true)) {
            return Err(self.cannot("a lateral join with a sub-query of several rows"));
        }
        for column in &right.columns {
            left.columns
                .push(self.nested(&Select { columns: vec![column.clone()], ..right.clone() })?);
        }
        if !join_type.pads_right() {
            left.filters.push(self.exists(right)?);
        }
        Ok(left)
    }

    /// Makes one input of a join into tables, conditions, and columns that stay right when joined.
    fn side(
        &mut self,
        select: Select,
        used: &Columns,
        is_read_whole: bool,
        is_padded: bool,
        is_full: bool,
    ) -> Result<Select> {
        let select = select.unordered();
        let fits = |(index, column): (usize, &Sql)| match is_padded {
            // Anything but a column might not become NULL with it.
            true => column.level == Level::Column && !column.holds.contains(Holds::OUTER_COLUMN),
            false if is_read_whole || used.contains(index) => column.is_cheap(),
            false => !column.holds.contains(Holds::VOLATILE),
        };
        let moves = |filter: &Sql| {
            let holds = |what| filter.holds.contains(what);
            !(is_full || holds(Holds::VOLATILE) || is_padded && holds(Holds::SUB_QUERY))
        };
        let is_ready = select.is_plain()
            && !select.from.text.is_empty()
            && select.columns.iter().enumerate().all(fits)
            && select.filters.iter().all(moves);
        if is_ready { Ok(select) } else { self.wrap(select) }
    }

    fn join_selects(
        &mut self,
        join_type: JoinType,
        [mut left, mut right]: [Select; 2],
        conditions: &[Expr],
        variables: Vec<Variable>,
        places: Places,
    ) -> Result<Select> {
        let place = |column| places.map_or(column, |places| places[column]);
        let used: Columns = self.graph.columns_used(conditions).iter().map(place).collect();
        let is_asof = matches!(join_type, JoinType::Asof | JoinType::LeftAsof);
        let (binds, is_full) = (!variables.is_empty(), join_type == JoinType::Full || is_asof);
        let right_used = used.shift(-(left.columns.len() as isize));
        let terms: Vec<_> = conditions.iter().flat_map(|&c| self.graph.conjuncts(c)).collect();
        let width = left.columns.len();
        // PostgreSQL only runs a FULL JOIN that has an equality. One of two constants will do.
        let needs_equality = join_type == JoinType::Full
            && self.dialect == Dialect::Postgres
            && !terms.is_empty()
            && !terms.iter().any(|&term| self.equates_sides(term, |column| place(column) < width));
        for side in [&mut left, &mut right].into_iter().filter(|_| needs_equality) {
            if !side.is_plain() {
                *side = self.wrap(std::mem::take(side))?;
            }
            side.columns.push(Sql::atom(1));
        }
        let mut left = self.side(left, &used, binds, join_type.pads_left(), is_full)?;
        let mut right = self.side(right, &right_used, binds, join_type.pads_right(), is_full)?;
        let constants =
            (left.columns.drain(width..).next()).and_then(|own| Some((own, right.columns.pop()?)));

        left.columns.extend_from_slice(&right.columns);
        let is_never_null = terms.iter().all(|&term| !self.graph.ty(term).nullable);
        let mut on = self.join_terms(&terms, &left, &right, variables, places)?;
        on.extend(constants.map(|(a, b)| sql!(Comparison, [a, b], "{a} = {b}")));
        if !join_type.projects_right() {
            left.columns.truncate(width);
            return self.test_partners(join_type, left, right, on, is_never_null);
        }
        let (on_side, where_side) = match join_type {
            JoinType::Right => (&mut left.filters, &mut right.filters),
            _ => (&mut right.filters, &mut left.filters),
        };
        let reads_left = |filter: &Sql| filter.holds.contains(Holds::OUTER_COLUMN);
        let (joining, kept) = on_side.drain(..).partition(|f| {
            join_type.is_outer() || reads_left(f) && !f.holds.contains(Holds::SUB_QUERY)
        });
        on.extend::<Vec<_>>(joining);
        let mut filters = std::mem::take(where_side);
        filters.extend::<Vec<_>>(kept);
        // Not every database takes a sub-query in ON.
        if join_type == JoinType::Inner {
            filters.extend(on.extract_if(.., |term| term.holds.contains(Holds::SUB_QUERY)));
        }
        let from = self.joined_tables(join_type, left.from, right.from, &on)?;
        Ok(Select { columns: left.columns, from, filters, ..Select::default() })
    }

    /// Whether `term` is `a = b`, where one reads only the left input and the other the right.
    fn equates_sides(&self, term: Expr, is_left: impl Fn(usize) -> bool) -> bool {
        let graph = self.graph;
        let is_equality = match graph.func(term) {
            Some(Func::Native(native)) => native::infix(graph, native) == Some("="),
            func => func == Some(Func::Eq),
        };
        let side =
            |&arg: &Expr| graph.columns_used(&[arg]).iter().map(&is_left).all_equal_value().ok();
        let sides = graph.args(term).iter().map(side).collect_vec();
        is_equality && matches!(*sides, [Some(a), Some(b)] if a != b)
    }

    /// The terms of a join's condition, over the columns that `both` has.
    fn join_terms(
        &mut self,
        terms: &[Expr],
        both: &Select,
        right: &Select,
        variables: Vec<Variable>,
        places: Places,
    ) -> Result<Vec<Sql>> {
        let at =
            |&place: &usize| both.columns.get(place).cloned().unwrap_or_else(|| Sql::atom("NULL"));
        let placed: Option<Vec<_>> = places.map(|places| places.iter().map(at).collect());
        let columns = placed.as_deref().unwrap_or(&both.columns);
        if variables.is_empty() {
            return self.scalars(terms, columns);
        }
        let right = (right.names != both.names).then(|| right.names.clone());
        let binding = Binding { variables, columns: columns.to_vec(), right };
        self.within(binding, |this| this.scalars(terms, columns))
    }

    fn joined_tables(
        &self,
        join_type: JoinType,
        mut left: Tables,
        right: Tables,
        on: &[Sql],
    ) -> Result<Tables> {
        let keyword = match join_type {
            JoinType::Left => "LEFT JOIN",
            JoinType::Right => "RIGHT JOIN",
            JoinType::Full if self.dialect == Dialect::MySql => {
                return Err(self.cannot("a FULL JOIN"));
            }
            JoinType::Full => "FULL JOIN",
            JoinType::Asof if self.dialect == Dialect::DuckDb => "ASOF JOIN",
            JoinType::LeftAsof if self.dialect == Dialect::DuckDb => "ASOF LEFT JOIN",
            JoinType::Asof | JoinType::LeftAsof => return Err(self.cannot("an ASOF join")),
            // To SQLite, that would fix the order of the joins.
            _ if on.is_empty() && self.dialect != Dialect::Sqlite => "CROSS JOIN",
            _ => "JOIN",
        };
        let table = if right.is_join { format!("({})", indented(&right.text)) } else { right.text };
        let condition =
            if on.is_empty() { Sql::atom("TRUE") } else { Sql::chain(Level::And, "AND", on) };
        left.text += &format!("{BREAK}{keyword} {table}");
        if !on.is_empty() || !matches!(keyword, "CROSS JOIN" | "JOIN") {
            left.text += &format!(" ON {}", indented(&condition.text));
        }
        (left.is_join, left.is_function) = (true, false);
        left.is_correlated |= right.is_correlated || condition.holds.contains(Holds::OUTER_COLUMN);
        left.depth = left.depth.max(right.depth + usize::from(right.is_join)).max(condition.depth);
        if left.depth > MAX_QUERY_DEPTH {
            Err(too_deep("joins", MAX_QUERY_DEPTH))
        } else {
            Ok(left)
        }
    }

    /// A semi, anti or mark join: each left row asks whether it has a partner.
    fn test_partners(
        &mut self,
        join_type: JoinType,
        mut left: Select,
        right: Select,
        terms: Vec<Sql>,
        is_never_null: bool,
    ) -> Result<Select> {
        let terms = terms.into_iter().map(|term| term.with(Holds::OUTER_COLUMN)).collect();
        if join_type == JoinType::LeftMark {
            left.columns.push(self.any_row(right, terms, is_never_null)?);
            return Ok(left);
        }
        let found = self.any_row(right, terms, true)?;
        left.filters.push(if join_type == JoinType::Anti { found.not() } else { found });
        Ok(left)
    }

    /// Whether the terms hold for some row of a plain SELECT, in three-valued logic.
    pub(super) fn any_row(
        &self,
        rows: Select,
        terms: Vec<Sql>,
        is_never_null: bool,
    ) -> Result<Sql> {
        let meeting = |terms: &[Sql]| {
            self.exists(Select { filters: [&rows.filters, terms].concat(), ..rows.clone() })
        };
        let found = meeting(&terms)?;
        if is_never_null {
            return Ok(found);
        }
        let maybe = meeting(&[Sql::chain(Level::And, "AND", &terms).postfix("IS NULL")])?;
        Ok(sql!(
            Atom,
            [found, maybe],
            "CASE WHEN {found} THEN TRUE WHEN {maybe} THEN NULL ELSE FALSE END"
        ))
    }

    /// The inner inputs are joined first, then each outer one once its condition can be written.
    pub(super) fn multi_join(&mut self, join: &MultiJoin, inputs: &[Rel]) -> Result<Select> {
        let graph = self.graph;
        let mut starts = vec![0];
        inputs.iter().for_each(|&input| {
            starts.push(starts[starts.len() - 1] + graph.peek_types(input).len())
        });
        let mut places = vec![usize::MAX; starts[inputs.len()]];
        let mut waiting: Vec<_> = (0..inputs.len()).collect();
        waiting.sort_by_key(|&index| join.factors[index].join_type.is_outer());
        let mut inner_terms = graph.conjuncts(join.join_filter);
        let mut joined: Option<Select> = None;
        while !waiting.is_empty() {
            let is_ready = |index: usize, term: Expr| {
                let own = starts[index]..starts[index + 1];
                graph
                    .columns_used(&[term])
                    .iter()
                    .all(|c| own.contains(&c) || places[c] != usize::MAX)
            };
            let next = waiting
                .iter()
                .position(|&i| join.factors[i].outer_condition.is_none_or(|c| is_ready(i, c)));
            let index = waiting
                .remove(next.ok_or_else(|| self.cannot("outer joins that depend on each other"))?);
            let (join_type, conditions) = match join.factors[index].outer_condition {
                _ if joined.is_none() => (JoinType::Inner, Vec::new()),
                _ if join.full_outer => (JoinType::Full, std::mem::take(&mut inner_terms)),
                Some(condition) => (JoinType::Left, vec![condition]),
                None => (
                    JoinType::Inner,
                    inner_terms.extract_if(.., |&mut term| is_ready(index, term)).collect(),
                ),
            };
            let width = joined.as_ref().map_or(0, |joined| joined.columns.len());
            places[starts[index]..starts[index + 1]]
                .iter_mut()
                .zip(width..)
                .for_each(|(place, at)| *place = at);
            let input = self.relation(inputs[index])?;
            let variables = self.variables(&[], &conditions);
            joined = Some(match joined {
                Some(left) => self.join_selects(
                    join_type,
                    [left, input],
                    &conditions,
                    variables,
                    Some(&places),
                )?,
                None => input,
            });
        }
        let mut select = joined.unwrap_or_default();
        select.columns = places.iter().map(|&place| select.columns[place].clone()).collect();
        select.names = join.row.names.clone();
        for condition in inner_terms.into_iter().chain(join.post_filter) {
            select = self.filter(select, condition, &[])?;
        }
        Ok(select)
    }
}
