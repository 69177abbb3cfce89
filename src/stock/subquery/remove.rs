//! Rules that turn the sub-queries of a Project, Filter or Join into joins and correlates.

use super::joiner::{Joiner, variables_read};
use super::logic::Logic;

use crate::builder::{Builder, Draft, correlation_columns};
use crate::plan::{
    Expr, Exprs, Field, Filter, Func, Graph, Join, JoinType, Op, Project, Rel, Scalar,
    SubQueryKind, Variable, uniquify,
};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::scope::{Rebinding, reads_any, sides};

/// Whether an engine converts the rows of an IN, SOME or ALL of `rel` before it compares them.
/// Their own DISTINCT, MIN and MAX would then be other ones.
pub fn converts_rows(graph: &Graph, rel: Rel) -> bool {
    let (dialect, mut converts) = (graph.dialect(), false);
    for scalar in dialect.is_engine().then(|| graph.op(rel).scalars()).into_iter().flatten() {
        graph.visit(scalar, |part| {
            if let Scalar::SubQuery(query) = graph.scalar(part) {
                let mut pairs = query.args.iter().zip(graph.peek_types(query.plan));
                converts |= pairs
                    .any(|(&arg, &ty)| !dialect.can_compare(Func::Eq, graph.ty(arg), ty, false));
            }
            graph.has_sub_query(part)
        });
    }
    converts
}

/// The first sub-query in `exprs`. One whose arguments read a `bound` variable waits for them.
fn first_sub_query(graph: &Graph, exprs: &[Expr], bound: &[Variable]) -> Option<Expr> {
    let mut expr = *exprs.iter().find(|&&expr| graph.has_sub_query(expr))?;
    loop {
        let is_query =
            graph.func(expr).is_none() && matches!(graph.scalar(expr), Scalar::SubQuery(_));
        let goes_first =
            |&&arg: &&Expr| graph.has_sub_query(arg) && (!is_query || reads_any(graph, arg, bound));
        match graph.args(expr).iter().find(goes_first) {
            Some(&inner) => expr = inner,
            None => return Some(expr),
        }
    }
}

fn replace(graph: &mut Graph, expr: Expr, query: Expr, value: Expr) -> Expr {
    graph.rewrite(expr, |graph, part| match graph.has_sub_query(part) {
        true => graph.same(part, query).then_some(value),
        false => Some(part),
    })
}

/// The new Project or Join `rel`, binding those of `bound` that it still reads, if there are any.
fn binding(graph: &mut Graph, rel: Rel, bound: &[Variable]) -> Option<Rel> {
    let mut op = graph.get::<Op>(rel)?;
    let read = graph.variables_read(&op.scalars(), bound);
    match &mut op {
        Op::Project(Project { variables, .. }) | Op::Join(Join { variables, .. })
            if !read.is_empty() =>
        {
            *variables = read
        }
        _ => return None,
    }
    graph.corrects(fault::UNBINDS);
    let inputs = graph.inputs(rel).to_vec();
    Some(graph.copy(rel, op, &inputs))
}

/// Absorbs the first sub-query of `exprs`, of which `logic` is needed, and replaces it there.
fn remove_first(
    joiner: &mut Joiner,
    call: &mut Call,
    exprs: &mut [Expr],
    bound: &[Variable],
    logic: Option<Logic>,
) -> Option<()> {
    let query = first_sub_query(joiner.graph, exprs, bound)?;
    let logic = logic.map(|logic| logic.at(joiner.graph, exprs, query));
    let value = absorb(joiner, call, query, bound, logic)?;
    exprs.iter_mut().for_each(|expr| *expr = replace(joiner.graph, *expr, query, value));
    Some(())
}

fn absorb(
    joiner: &mut Joiner,
    call: &mut Call,
    query: Expr,
    bound: &[Variable],
    logic: Option<Logic>,
) -> Option<Expr> {
    let value = joiner.absorb(query, bound, logic);
    call.require(value.is_some(), "SOME and ALL compare single values, or rows for equality")?;
    value
}

pub fn remove_from_filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let marks = call.setting("marks", false);
    let Filter { condition, variables, .. } = graph.get(call[0])?;
    let (input, width) = (graph.input(call[0]), graph.width(call[0]));
    let (mut joiner, mut condition) = (Joiner::new(graph, input), [condition]);
    while joiner.graph.has_sub_query(condition[0]) {
        let logic = (!marks).then_some(Logic::MustBeTrue);
        remove_first(&mut joiner, call, &mut condition, &variables, logic)?;
    }
    Some(joiner.builder().filter(condition).select(0..width).build())
}

pub fn remove_from_project(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let marks = call.setting("marks", false);
    let Project { exprs: old, names, variables: bound, .. } = graph.get(call[0])?;
    let input = graph.input(call[0]);
    let (mut joiner, mut exprs) = (Joiner::new(graph, input), old.to_vec());
    remove_first(&mut joiner, call, &mut exprs, &bound, (!marks).then_some(Logic::ThreeValued))?;
    while marks && exprs.iter().any(|&expr| joiner.graph.has_sub_query(expr)) {
        remove_first(&mut joiner, call, &mut exprs, &bound, None)?;
    }
    let graph = &mut *joiner.graph;
    let with_old_type = |(&new, &old)| match graph.ty(old) {
        ty if ty == graph.ty(new) || ty.kind.is_unknown() => new,
        ty => graph.typed_call(Func::Cast, ty, [new]),
    };
    let exprs: Exprs = exprs.iter().zip(&old).map(with_old_type).collect();
    let project = joiner.builder().project(exprs, &names).build();
    let graph = joiner.graph;
    Some(binding(graph, project, &bound).unwrap_or(project))
}

pub fn remove_from_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join: Join = graph.get(call[0])?;
    call.require(join.match_condition.is_none(), "it is not an ASOF join")?;
    let expr = first_sub_query(graph, &[join.condition], &join.variables)?;
    let Scalar::SubQuery(query) = graph.scalar(expr) else { return None };
    let mut own = variables_read(graph, query.plan);
    own.retain(|variable| join.variables.contains(variable));
    let mut read = graph.columns_used(&query.args);
    own.iter().for_each(|&it| read.extend(correlation_columns(graph, it, query.plan).iter()));
    let inputs = sides(graph, call[0]);
    let left_width = graph.width(inputs[0]);
    let removal = JoinRemoval { join, inputs, expr, width: graph.width(call[0]), left_width };
    match (read.iter().any(|column| column < left_width), read.end() > left_width) {
        (true, true) => removal.above(graph, call),
        (true, false) => removal.on_left(graph, call),
        (false, _) => removal.on_right(graph, call, &own),
    }
}

/// The removal of one sub-query from a join's condition.
struct JoinRemoval {
    join: Join,
    inputs: [Rel; 2],
    expr: Expr,
    width: usize,
    left_width: usize,
}

impl JoinRemoval {
    fn above(&self, graph: &mut Graph, call: &mut Call) -> Option<Rel> {
        let Join { join_type, condition, ref variables, .. } = self.join;
        call.require(
            join_type == JoinType::Inner,
            "a sub-query on both inputs is in an inner join",
        )?;
        let ([left, right], always) = (self.inputs, graph.boolean(true));
        let product = Builder::on(graph, left).join(right, join_type, always).draft();
        let (mut joiner, mut condition) = (Joiner::new(graph, product), [condition]);
        remove_first(&mut joiner, call, &mut condition, variables, Some(Logic::MustBeTrue))?;
        let variables = joiner.graph.variables_read(&condition, variables);
        Some(joiner.builder().filter_binding(&variables, condition).select(0..self.width).build())
    }

    fn on_left(&self, graph: &mut Graph, call: &mut Call) -> Option<Rel> {
        let Join { join_type, condition, ref variables, .. } = self.join;
        let logic = self
            .logic(graph, !matches!(join_type, JoinType::Inner | JoinType::Right | JoinType::Semi));
        let mut joiner = Joiner::new(graph, self.inputs[0]);
        let value = absorb(&mut joiner, call, self.expr, variables, Some(logic))?;
        let (left, added) = (joiner.builder().draft(), joiner.width() - self.left_width);
        let wider = joiner.builder().build();
        let to = |column| if column < self.left_width { column } else { column + added };
        let mut condition = graph.rewrite(condition, |graph, part| match graph.as_column(part) {
            Some(column) => Some(graph.column(to(column), graph.ty(part))),
            None => graph.same(part, self.expr).then_some(value),
        });
        for &variable in &graph.variables_read(&[condition], variables) {
            let row = joined_row(graph, variable, [wider, self.inputs[1]]);
            condition = Rebinding::new(variable, row, to).scalar(graph, condition);
        }
        Some(
            self.rejoin(graph, [left, self.inputs[1].into()], condition)
                .select((0..self.width).map(to))
                .build(),
        )
    }

    fn on_right(&self, graph: &mut Graph, call: &mut Call, own: &[Variable]) -> Option<Rel> {
        let Join { join_type, condition, .. } = self.join;
        let logic = self.logic(graph, join_type.pads_left());
        let (right, offset) = (self.inputs[1], self.left_width as isize);
        let mut query = graph.shift_columns(self.expr, 0, -offset);
        // UNIQUE leaves a sub-query in the condition, which goes on reading the joined row.
        if !matches!(graph.scalar(query), Scalar::SubQuery(it) if it.kind == SubQueryKind::Unique) {
            for &variable in own {
                let row = joined_row(graph, variable, [right]);
                let to = |field: usize| field.saturating_sub(self.left_width);
                query = Rebinding::new(variable, row, to).scalar(graph, query);
            }
        }
        let mut joiner = Joiner::new(graph, right);
        let value = absorb(&mut joiner, call, query, own, Some(logic))?;
        let right = joiner.builder().build();
        let value = graph.shift_columns(value, 0, offset);
        let condition = replace(graph, condition, self.expr, value);
        let inputs = [self.inputs[0].into(), right.into()];
        Some(self.rejoin(graph, inputs, condition).select(0..self.width).build())
    }

    /// `keeps_rows` says that rows of the input count even if the condition holds for none.
    fn logic(&self, graph: &Graph, keeps_rows: bool) -> Logic {
        let marks = self.join.join_type == JoinType::LeftMark;
        let logic = if keeps_rows || marks { Logic::ThreeValued } else { Logic::MustBeTrue };
        logic.at(graph, &[self.join.condition], self.expr)
    }

    fn rejoin<'g>(&self, graph: &'g mut Graph, [left, right]: [Draft; 2], on: Expr) -> Builder<'g> {
        let mut builder = Builder::on(graph, left);
        let join = builder.join(right, self.join.join_type, on).build();
        let draft = builder.draft();
        let draft = binding(graph, join, &self.join.variables).map_or(draft, Draft::from);
        Builder::on(graph, draft)
    }
}

/// `variable`, standing for the columns of `inputs` side by side.
fn joined_row<const N: usize>(graph: &mut Graph, variable: Variable, inputs: [Rel; N]) -> Expr {
    let names = inputs.iter().flat_map(|&input| graph.names(input)).copied();
    let types = inputs.iter().flat_map(|&input| graph.types(input));
    let names = uniquify(graph, names);
    let fields: Vec<_> =
        names.iter().zip(types).map(|(&it, &ty)| Field::new(graph.text(it), ty)).collect();
    let row = graph.type_table_mut().row(fields);
    graph.variable(variable, row)
}
