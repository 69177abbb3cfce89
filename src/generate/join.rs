//! Generating joins of every form.

use itertools::Itertools;

use super::Maker;
use super::operator::Below;
use crate::plan::{
    Aggregate, Columns, Correlate, Expr, Filter, Func, HyperEdge, HyperGraph, Join, JoinFactor,
    JoinType, Kind, MultiJoin, Rel, Row, Type,
};
use crate::rule::Operand;

impl Maker<'_> {
    pub(super) fn side_by_side(&self, inputs: &[Rel]) -> Vec<Type> {
        inputs.iter().flat_map(|&input| self.graph.types(input).to_vec()).collect()
    }

    pub(super) fn join_inputs(&mut self, below: Below<'_>) -> Vec<Rel> {
        let [left, mut right] = [0, 1].map(|position| self.input(below, position, None));
        if self.exotic && self.graph.kind(right) == Kind::Aggregate && self.chance(8) {
            right = self.graph.add(Aggregate::new(Columns::new(), []), &[self.graph.input(right)]);
        }
        vec![left, right]
    }

    pub(super) fn join(&mut self, inputs: &[Rel]) -> Join {
        use JoinType::*;
        let join_type =
            self.pick(&[Inner, Inner, Inner, Left, Left, Left, Right, Full, Semi, Anti]);
        let join_type = if self.exotic && self.chance(6) { LeftMark } else { join_type };
        let (columns, left) = (self.side_by_side(inputs), self.graph.width(inputs[0]));
        let outer = self.own_row.take();
        let count = self.pick(&[0, 1, 1, 1, 1, 1, 2, 2, 3]);
        let terms = (0..count).map(|_| self.join_term(&columns, left)).collect();
        self.own_row = outer;
        Join::new(join_type, self.connect(Func::And, terms))
    }

    fn join_term(&mut self, columns: &[Type], left: usize) -> Expr {
        let depth = self.style.scalar_depth;
        match if self.chance(self.style.equi_joins) { 0 } else { self.rng.u8(..8) } {
            0 | 1 => self.across(Func::Eq, columns, left),
            2 => {
                let func = self.pick(&[
                    Func::IsNotDistinctFrom,
                    Func::IsNotDistinctFrom,
                    Func::Lt,
                    Func::Ne,
                ]);
                self.across(func, columns, left)
            }
            3 => self.condition(&columns[..left], depth),
            4 => {
                let term = self.condition(&columns[left..], depth);
                self.graph.shift_columns(term, 0, left as isize)
            }
            5 => {
                let terms = (0..2).map(|_| self.join_term(columns, left)).collect();
                self.connect(Func::Or, terms)
            }
            6 => {
                let a = self.value(&columns[..left], Type::INTEGER, 1);
                let b = self.value(&columns[left..], Type::INTEGER, depth.min(1));
                let b = self.graph.shift_columns(b, 0, left as isize);
                self.graph.call(Func::Eq, [a, b])
            }
            _ => self.condition(columns, depth),
        }
    }

    /// A comparison of a column before `left` with a later one, or TRUE if no two have one type.
    fn across(&mut self, func: Func, columns: &[Type], left: usize) -> Expr {
        let pairs = (0..left).cartesian_product(left..columns.len());
        let mut pairs =
            pairs.filter(|&(a, b)| columns[a].equals_sans_nullability(columns[b])).collect_vec();
        self.rng.shuffle(&mut pairs);
        let firsts = [0, left].map(|first| self.chance(self.style.first_columns).then_some(first));
        let Some((a, b)) =
            pairs.into_iter().max_by_key(|&(a, b)| (firsts[1] == Some(b), firsts[0] == Some(a)))
        else {
            return self.graph.boolean(true);
        };
        let sides = if self.chance(85) { [a, b] } else { [b, a] };
        let args = sides.map(|column| self.graph.column(column, columns[column]));
        self.graph.call(func, args)
    }

    pub(super) fn correlated_inputs(&mut self, below: Below<'_>) -> Vec<Rel> {
        let unnests = matches!(below, Below::Operands(parent) if asks_for_uncollect(parent));
        let with_array = [Type::INTEGER, self.array_type()];
        let left = self.input(below, 0, unnests.then_some(&with_array));
        self.enter(left);
        let mut right = self.input(below, 1, None);
        let is_matched = matches!(below, Below::Operands(parent) if parent.inputs().get(1).is_some_and(|right| !right.admits(Kind::Other)));
        if !is_matched {
            right = self.correlated(right);
        }
        self.outer.pop();
        vec![left, right]
    }

    /// `rel`, under a filter that compares it with the innermost outer row.
    pub(super) fn correlated(&mut self, rel: Rel) -> Rel {
        let columns = self.graph.types(rel).to_vec();
        let column = self.any_column(&columns);
        let Some(mut field) = self.outer_field(self.graph.ty(column)) else { return rel };
        if self.graph.ty(field).kind.is_integer() && self.chance(self.style.computed / 2) {
            let one = self.graph.integer(1);
            field = self.graph.call(Func::Add, [field, one]);
        }
        let func = self.pick(&[Func::Eq, Func::Eq, Func::Eq, Func::Lt]);
        let condition = self.graph.call(func, [column, field]);
        self.graph.add(Filter::new(condition), &[rel])
    }

    pub(super) fn correlate(&mut self, inputs: &[Rel]) -> Correlate {
        use JoinType::*;
        // The variable is the one that the right input reads and that is not in scope.
        let in_scope =
            self.outer.iter().map(|&outer| self.graph.free_fields(outer)[0].0).collect_vec();
        let right = self.graph.id(inputs[1]);
        let own = self.graph.free_fields(right).iter().filter(|read| !in_scope.contains(&read.0));
        let (variables, fields): (Vec<_>, Vec<_>) = own.copied().unzip();
        let variable = variables.first().copied().unwrap_or_else(|| self.graph.fresh_variable());
        let required: Columns = fields.into_iter().flatten().map(|field| field as usize).collect();
        let join_type = self.pick(&[Inner, Inner, Left, Left, Semi, Anti]);
        let mut correlate = Correlate::new(join_type, variable, required);
        if self.exotic && self.chance(8) {
            let (columns, left) = (self.side_by_side(inputs), self.graph.width(inputs[0]));
            correlate.join_type = LeftMark;
            correlate.condition = Some(self.across(Func::Eq, &columns, left));
        }
        correlate
    }

    pub(super) fn multi_join(&mut self, inputs: &[Rel]) -> MultiJoin {
        let (mut columns, mut terms, mut factors) = (Vec::new(), Vec::new(), Vec::new());
        for (position, &input) in inputs.iter().enumerate() {
            let left = columns.len();
            let outer = position > 0 && position + 1 == inputs.len() && self.chance(25);
            columns.extend(
                self.graph.types(input).iter().map(|ty| ty.with_nullable(ty.nullable || outer)),
            );
            let term = (position > 0).then(|| self.across(Func::Eq, &columns, left));
            terms.extend(term.filter(|_| !outer));
            factors.push(JoinFactor {
                join_type: if outer { JoinType::Left } else { JoinType::Inner },
                outer_condition: term.filter(|_| outer),
                projected: None,
                reference_counts: vec![0; columns.len() - left],
            });
        }
        let conditions =
            terms.iter().copied().chain(factors.iter().filter_map(|f| f.outer_condition));
        let used = conditions
            .flat_map(|term| self.graph.columns_used(&[term]).iter().collect_vec())
            .collect_vec();
        for (column, count) in factors.iter_mut().flat_map(|f| &mut f.reference_counts).enumerate()
        {
            *count = used.iter().filter(|&&own| own == column).count();
        }
        let row = Row { names: self.names(columns.len()), types: columns.into() };
        MultiJoin::new(self.graph.and(terms), factors, row)
    }

    pub(super) fn hyper_graph(&mut self, inputs: &[Rel]) -> HyperGraph {
        let mut edges = Vec::new();
        for right in 1..inputs.len() {
            let left = self.rng.usize(..right);
            let (columns, width) =
                (self.side_by_side(&[inputs[left], inputs[right]]), self.graph.width(inputs[left]));
            let condition = self.across(Func::Eq, &columns, width);
            let condition = self.graph.replace_columns(condition, |graph, column, _| {
                let (input, field) =
                    if column < width { (left, column) } else { (right, column - width) };
                graph.input_field(input, field, columns[column])
            });
            edges.push(HyperEdge {
                left: [left].into(),
                right: [right].into(),
                join_type: JoinType::Inner,
                condition,
            });
        }
        let columns = self.side_by_side(inputs);
        HyperGraph::new(edges, Row { names: self.names(columns.len()), types: columns.into() })
    }
}

fn asks_for_uncollect(operand: &Operand) -> bool {
    operand.admits(Kind::Uncollect) && !operand.admits(Kind::Other)
        || operand.inputs().iter().any(asks_for_uncollect)
}
