//! Scans, filters, projections, joins and set operations.

use bigdecimal::{One, Zero};
use itertools::Itertools;

use super::bag::{self, Bag, Part};
use super::order::Demand;
use super::scalar::{Scope, Truth};
use super::{Translated, Translator};
use crate::plan::{
    Expr, Join, JoinType, Op, Project, Rel, Sample, Scan, SetKind, SetOp, Type, Uncollect, Values,
    Variable,
};
use crate::prove::algebra::{Constraint, Domain, Extreme, Nulls, Sort, Symbol, Term};
use crate::util::deep;

/// What pairs rows, apart from the rows.
struct Pairing<'a> {
    join_type: JoinType,
    condition: Option<Expr>,
    variables: &'a [Variable],
    right_width: usize,
}

impl Translator<'_, '_> {
    /// The rows of a plan, perhaps with a slice that is still to be applied.
    pub fn relation(&mut self, rel: Rel) -> Translated<Bag> {
        self.demanded(rel, None)
    }

    /// As [`Self::relation`], where a limit above needs only the first rows.
    pub(super) fn demanded(&mut self, rel: Rel, demand: Option<&Demand>) -> Translated<Bag> {
        self.within_budget(0)?;
        let mut rows = deep(|| self.operator(rel, demand))?;
        rows.parts.retain(|part| part.condition != Term::FALSE);
        self.within_budget(rows.parts.len())?;
        Ok(rows)
    }

    pub(super) fn sliced(&mut self, rel: Rel) -> Translated<Bag> {
        self.sliced_for(rel, None)
    }

    fn sliced_for(&mut self, rel: Rel, demand: Option<&Demand>) -> Translated<Bag> {
        let rows = self.demanded(rel, demand)?;
        Ok(self.apply_slice(rows))
    }

    fn operator(&mut self, rel: Rel, demand: Option<&Demand>) -> Translated<Bag> {
        let (inputs, types) = (self.graph.inputs(rel), self.graph.peek_types(rel));
        match self.graph.op(rel) {
            Op::Scan(scan) => Ok(self.scan(&scan)),
            Op::Values(values) => self.values(&values, types),
            Op::Filter(filter) => {
                let mut rows = self.sliced(inputs[0])?;
                for part in &mut rows.parts {
                    let [holds, _] = self.test(part, &filter.variables, filter.condition)?;
                    *part = part.given(self.terms, holds);
                }
                Ok(rows)
            }
            Op::Project(project) => self.project(&project, inputs[0], demand),
            Op::Join(join) => self.join(&join, inputs, demand),
            Op::Correlate(op) => {
                let right_width = self.graph.peek_types(inputs[1]).len();
                let (join_type, condition) = (op.join_type, op.condition);
                let how = Pairing { join_type, condition, variables: &[op.variable], right_width };
                if join_type.pads_left() {
                    return Err("a right correlate".into());
                }
                let mut parts = Vec::new();
                for left in self.sliced(inputs[0])?.parts {
                    let right =
                        self.for_row(&left.variables, how.variables, &left.row, |this| {
                            this.sliced(inputs[1])
                        })?;
                    self.pair(&how, &left, &right.parts, &mut parts)?;
                }
                Ok(Bag::of(parts))
            }
            Op::Aggregate(aggregate) => self.aggregate(&aggregate, inputs[0]),
            Op::SetOp(op) => self.set_op(&op, inputs, types, demand),
            Op::Sort(sort) => self.sort(&sort, inputs[0], demand),
            Op::Sample(sample) => self.sample(&sample, inputs[0]),
            Op::Uncollect(op) => self.uncollect(&op, inputs[0], types),
            _ => Err(format!("the operator {}", self.graph.class_name(rel))),
        }
    }

    fn scan(&mut self, Scan { table, .. }: &Scan) -> Bag {
        let id = self.terms.schema.add(table);
        let is_empty = table.max_row_count.is_some_and(|most| most < 1.0)
            && self.terms.schema.uses(Constraint::NoRows(id));
        let row = self.terms.variable(Sort::Row(id));
        let columns = self.terms.columns(row, &(0..table.columns.len()).collect_vec());
        Bag::of(vec![Part::new(vec![row], Term::truth(!is_empty), columns)])
    }

    fn values(&mut self, values: &Values, types: &[Type]) -> Translated<Bag> {
        let mut parts = Vec::new();
        for cells in values.rows() {
            let cells = self.all_typed(cells, &mut Scope::new(&[]))?;
            let row = cells.into_iter().zip(types).map(|(cell, &ty)| self.convert(cell, ty, false));
            parts.push(Part::new(Vec::new(), Term::TRUE, row.collect()));
        }
        Ok(Bag::of(parts))
    }

    fn test(&mut self, part: &Part, bound: &[Variable], condition: Expr) -> Translated<Truth> {
        self.for_row(&part.variables, bound, &part.row, |this| {
            this.truth(condition, &mut Scope::new(&part.row))
        })
    }

    fn project(&mut self, op: &Project, input: Rel, demand: Option<&Demand>) -> Translated<Bag> {
        let graph = self.graph;
        let has_over = op.exprs.iter().any(|&expr| graph.has_over(expr));
        let below = |column: usize| graph.as_column(op.exprs[column]);
        let mut rows = match has_over {
            true => self.sliced(input)?,
            false => self.demanded(input, demand.and_then(|it| it.through(below)).as_ref())?,
        };
        let mut windows = self.windows(&op.exprs, &rows.parts)?.into_iter();
        for part in &mut rows.parts {
            let mut scope = Scope::new(&part.row);
            scope.values.extend(windows.next().into_iter().flatten());
            part.row = self.for_row(&part.variables, &op.variables, &part.row, |this| {
                op.exprs.iter().map(|&expr| this.value(expr, &mut scope)).try_collect()
            })?;
        }
        Ok(rows)
    }

    fn join(&mut self, op: &Join, inputs: &[Rel], demand: Option<&Demand>) -> Translated<Bag> {
        if op.match_condition.is_some() {
            return Err("an ASOF join".into());
        }
        let [left_width, right_width] = [0, 1].map(|it| self.graph.peek_types(inputs[it]).len());
        let (join_type, condition) = (op.join_type, Some(op.condition));
        let how = Pairing { join_type, condition, variables: &op.variables, right_width };
        // Each row of such an input gives some rows, or none does.
        let is_cross = join_type == JoinType::Inner
            && self.graph.as_bool(op.condition) == Some(true)
            && demand.is_some_and(Demand::is_unordered);
        let demands = [
            (demand.filter(|_| is_cross || join_type == JoinType::Left))
                .and_then(|it| it.through(|column| (column < left_width).then_some(column))),
            (demand.filter(|_| is_cross || join_type == JoinType::Right))
                .and_then(|it| it.through(|column| column.checked_sub(left_width))),
        ];
        let left = self.sliced_for(inputs[0], demands[0].as_ref())?.parts;
        let right = self.sliced_for(inputs[1], demands[1].as_ref())?.parts;
        self.within_budget(left.len() * right.len())?;
        let (mut parts, mut truths) = (Vec::new(), Vec::new());
        for part in &left {
            truths.push(match join_type {
                JoinType::Right => self.truths(&how, part, &right)?,
                _ => self.pair(&how, part, &right, &mut parts)?,
            });
        }
        for (index, part) in right.iter().enumerate().filter(|_| join_type.pads_left()) {
            let partners = left.iter().zip(&truths);
            let partners = partners.map(|(it, truths)| it.given(self.terms, truths[index][0]));
            let partners = partners.collect_vec();
            let mut rows = match join_type {
                JoinType::Right => self.outer_pairs(part, &partners, left_width),
                _ => vec![self.padded(part, &partners, left_width)],
            };
            rows.iter_mut().for_each(|part| part.row.rotate_left(right_width));
            parts.extend(rows);
        }
        Ok(Bag::of(parts))
    }

    fn truths(&mut self, how: &Pairing, left: &Part, right: &[Part]) -> Translated<Vec<Truth>> {
        let truth = |part| match how.condition {
            Some(condition) => {
                let both = self.product(left, part);
                self.test(&both, how.variables, condition)
            }
            None => Ok([Term::TRUE, Term::FALSE]),
        };
        right.iter().map(truth).collect()
    }

    /// Adds to `parts` what becomes of one left part, and gives the condition on each right part.
    fn pair(
        &mut self,
        how: &Pairing,
        left: &Part,
        right: &[Part],
        parts: &mut Vec<Part>,
    ) -> Translated<Vec<Truth>> {
        let truths = self.truths(how, left, right)?;
        let partners = right.iter().zip(&truths).map(|(it, truth)| it.given(self.terms, truth[0]));
        let partners = partners.filter(|part| part.condition != Term::FALSE).collect_vec();
        match how.join_type {
            JoinType::Inner => parts.extend(partners.iter().map(|it| self.product(left, it))),
            JoinType::Left | JoinType::Full => {
                parts.extend(self.outer_pairs(left, &partners, how.right_width));
            }
            JoinType::Semi | JoinType::Anti => {
                let found = bag::any(self.terms, &partners);
                let truth = [found, self.terms.not(found)];
                parts.push(
                    left.given(self.terms, truth[usize::from(how.join_type == JoinType::Anti)]),
                );
            }
            JoinType::LeftMark => {
                let mut truths = truths.iter();
                let open = bag::matching(self.terms, right, |terms, _| {
                    truths.next().map_or(Term::TRUE, |truth| terms.not(truth[1]))
                });
                let (found, open) = (bag::any(self.terms, &partners), bag::any(self.terms, &open));
                let truth = [found, self.terms.not(open)];
                let row = [&left.row[..], &[self.value_of_truth(truth)]].concat();
                parts.push(Part { row, ..left.clone() });
            }
            other => return Err(format!("a join of type {}", other.name())),
        }
        self.within_budget(parts.len())?;
        Ok(truths)
    }

    fn product(&mut self, a: &Part, b: &Part) -> Part {
        let condition = self.terms.and([a.condition, b.condition]);
        let variables = [&a.variables[..], &b.variables].concat();
        Part::new(variables, condition, [&a.row[..], &b.row].concat())
    }

    /// The rows that have no partner, each followed by `width` NULLs.
    fn padded(&mut self, part: &Part, partners: &[Part], width: usize) -> Part {
        let found = bag::any(self.terms, partners);
        let alone = Part::new(Vec::new(), self.terms.not(found), vec![Term::NULL; width]);
        self.product(part, &alone)
    }

    /// Each row with each of its partners, or else padded.
    fn outer_pairs(&mut self, part: &Part, partners: &[Part], width: usize) -> Vec<Part> {
        if let [partner] = partners
            && let Some(only) = partner.looked_up(self.terms)
        {
            let row = only.row.iter().map(|&it| self.terms.choose(only.condition, it, Term::NULL));
            let optional = Part::new(Vec::new(), Term::TRUE, row.collect());
            return vec![self.product(part, &optional)];
        }
        let mut parts = partners.iter().map(|partner| self.product(part, partner)).collect_vec();
        parts.push(self.padded(part, partners, width));
        parts
    }

    fn set_op(
        &mut self,
        op: &SetOp,
        inputs: &[Rel],
        types: &[Type],
        demand: Option<&Demand>,
    ) -> Translated<Bag> {
        let mut operands = Vec::new();
        for &input in inputs {
            let own = self.graph.peek_types(input);
            let keeps = |column: usize| {
                own.get(column)?.equals_sans_nullability(types[column]).then_some(column)
            };
            let demand = demand.filter(|_| op.kind == SetKind::Union && op.all);
            let mut parts =
                self.sliced_for(input, demand.and_then(|it| it.through(keeps)).as_ref())?.parts;
            for part in &mut parts {
                if part.row.len() != types.len() {
                    return Err("a set operation on rows of unlike widths".into());
                }
                for (value, (&from, &to)) in part.row.iter_mut().zip(own.iter().zip(types)) {
                    *value = self.convert((*value, from), to, false);
                }
            }
            operands.push(parts);
        }
        if op.kind == SetKind::Union {
            let all = operands.concat();
            let columns = (0..types.len()).collect_vec();
            return Ok(Bag::of(if op.all {
                all
            } else {
                vec![self.groups(&all, &columns, types).0]
            }));
        }
        if operands.iter().any(|it| !it.is_empty())
            && !types.iter().all(|&ty| self.meaning.is_exact(ty))
        {
            return Err("INTERSECT or EXCEPT on a type whose equal values can differ".into());
        }
        let mut rows = bag::distinct(self.terms, &operands[0], types.len());
        for parts in &mut operands {
            *parts =
                bag::matching(self.terms, parts, |terms, it| terms.all_same(&it.row, &rows.row));
        }
        if !op.all {
            let found = operands[1..].iter().map(|it| bag::any(self.terms, it)).collect_vec();
            for found in found {
                let test = if op.kind == SetKind::Minus { self.terms.not(found) } else { found };
                rows = rows.given(self.terms, test);
            }
            return Ok(Bag::of(vec![rows]));
        }
        let counts = operands.iter().map(|parts| bag::count(self.terms, parts)).collect_vec();
        let copies = match op.kind {
            SetKind::Minus => {
                let removed = self.terms.add(counts[1..].iter().copied());
                self.terms.subtract(counts[0], removed)
            }
            _ => self.terms.extreme(Extreme::Least, counts),
        };
        Ok(Bag::of(vec![self.repeated(&rows, copies).0]))
    }

    /// Each row so many times, and the variable that numbers the copies.
    fn repeated(&mut self, part: &Part, copies: Term) -> (Part, Term) {
        let index = self.terms.variable(Sort::Value);
        let indexes = Part::new(vec![index], self.terms.counts(index, copies), Vec::new());
        (self.product(part, &indexes), index)
    }

    fn sample(&mut self, op: &Sample, input: Rel) -> Translated<Bag> {
        let mut parts = self.sliced(input)?.parts;
        if op.rate.is_zero() || op.rate.is_one() {
            return Ok(Bag::of(if op.rate.is_one() { parts } else { Vec::new() }));
        }
        if op.seed.is_some() || !op.bernoulli {
            return Err("a sample that is repeatable or drawn in blocks".into());
        }
        for part in &mut parts {
            let name = self.choice(&format!("sample {}", op.rate));
            let draw = self.draw(&name, Domain::Boolean, &part.variables);
            let is_kept = self.terms.same(draw, Term::ONE);
            *part = part.given(self.terms, is_kept);
        }
        Ok(Bag::of(parts))
    }

    fn uncollect(&mut self, op: &Uncollect, input: Rel, types: &[Type]) -> Translated<Bag> {
        let own = self.graph.peek_types(input);
        let mut parts = Vec::new();
        for part in self.sliced(input)?.parts {
            let name = self.overload("UNNEST", own, Type::BIGINT);
            let size =
                self.terms.apply(&name, Symbol::new(Nulls::Never, Domain::Integer), &part.row);
            let (rows, index) = self.repeated(&part, size);
            let args = [&part.row[..], &[index]].concat();
            let row = types.iter().enumerate().map(|(column, &ty)| {
                if op.with_ordinality && column + 1 == types.len() {
                    return self.terms.add([index, Term::ONE]);
                }
                let name = self.overload(&format!("UNNEST.{column}"), own, ty);
                self.terms.apply(&name, Symbol::new(Nulls::Unknown, Domain::of(ty.kind)), &args)
            });
            parts.push(Part { row: row.collect(), ..rows });
        }
        Ok(Bag::of(parts))
    }
}
