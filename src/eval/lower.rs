//! Restating a plan in the operators that the evaluator and the solver know: Scan, Values, Filter,
//! Project, Join, Correlate, Aggregate, set operations, Sort, Sample and Uncollect.

use std::sync::Arc;

use itertools::Itertools;

use super::{Failure, Outcome};
use crate::plan::{
    Calc, Class, Columns, Expr, Filter, Func, Graph, HyperGraph, Join, JoinType, MultiJoin, Names,
    Op, Over, Project, Rel, Scalar, Scan, Window,
};
use crate::util::{HashMap, deep};

pub(crate) fn lower(graph: &mut Graph, rel: Rel) -> Outcome<Rel> {
    Lowering { done: HashMap::default() }.plan(graph, rel)
}

struct Lowering {
    done: HashMap<Rel, Rel>,
}

impl Lowering {
    fn plan(&mut self, graph: &mut Graph, rel: Rel) -> Outcome<Rel> {
        let rel = rel.stripped();
        if !self.done.contains_key(&rel) {
            let lowered = deep(|| self.operator(graph, rel))?;
            self.done.insert(rel, lowered);
        }
        Ok(self.done[&rel])
    }

    fn operator(&mut self, graph: &mut Graph, rel: Rel) -> Outcome<Rel> {
        let given = graph.inputs(rel).to_vec();
        let inputs: Vec<_> = given.iter().map(|&input| self.plan(graph, input)).try_collect()?;
        let mut failure = None;
        let op = graph.op(rel).map_scalars(|expr| self.scalar(graph, expr, &mut failure));
        failure.map_or(Ok(()), Err)?;
        let unknown =
            |graph: &Graph| Failure::unsupported(format!("the operator {}", graph.class_name(rel)));
        let is_plain = graph.class(rel).is_none() && graph.extras(rel).is_empty();
        Ok(match op {
            // A column that was declared has a type with a name, even if that is not modelled.
            Op::Scan(scan)
                if scan
                    .table
                    .columns
                    .iter()
                    .any(|it| it.ty.kind.is_unknown() && !it.ty.has_detail()) =>
            {
                let name = scan.table.name.iter().join(".");
                return Err(Failure::unsupported(format!("the table {name} without its schema")));
            }
            // An attribute that means nothing here may be a filter that a scan has taken.
            _ if let Some(name) = unknown_attribute(graph, rel) => {
                let class = graph.class_name(rel);
                return Err(Failure::unsupported(format!("the attribute `{name}` of {class}")));
            }
            _ if op.scalars().iter().any(|&expr| has_measure(graph, expr)) => {
                return Err(Failure::unsupported("a measure"));
            }
            // One table may be scanned by a longer name and by a shorter one.
            Op::Scan(Scan { table, .. })
                if let Some(declared) = graph.catalog().table(&table.name)
                    && !Arc::ptr_eq(declared, &table)
                    && declared.columns == table.columns =>
            {
                graph.add(Scan::new(declared.clone()), &[])
            }
            Op::Calc(op) => calc(graph, op, inputs[0]),
            Op::Window(op) => window(graph, &op, inputs[0]),
            Op::Exchange(_) => inputs[0],
            Op::Declared if graph.class(rel).is_some_and(Class::is_identity) => inputs[0],
            Op::MultiJoin(op) => multi_join(graph, &op, &inputs)?,
            Op::HyperGraph(op) => hyper_graph(graph, &op, &inputs)?,
            Op::Custom(op) => match op.definition.expand(graph, &op, &inputs) {
                Some(expansion) => self.plan(graph, expansion)?,
                None => return Err(unknown(graph)),
            },
            Op::TableFunction(_) | Op::Unknown(_) | Op::Declared => return Err(unknown(graph)),
            // A run's graph would otherwise gain a copy of the plan for each firing that is checked.
            op if is_plain && inputs == given && op == graph.op(rel) => rel,
            op => graph.add(op, &inputs),
        })
    }

    fn scalar(&mut self, graph: &mut Graph, expr: Expr, failure: &mut Option<Failure>) -> Expr {
        graph.rewrite(expr, |graph, part| match graph.scalar(part) {
            _ if !graph.has_sub_query(part) => Some(part),
            Scalar::SubQuery(query) => {
                let args =
                    query.args.iter().map(|&arg| self.scalar(graph, arg, failure)).collect_vec();
                let plan = self.plan(graph, query.plan).map_err(|error| *failure = Some(error));
                let plan = plan.unwrap_or(query.plan);
                Some(graph.typed_sub_query(query.kind, graph.ty(part), &args, plan))
            }
            _ => None,
        })
    }
}

fn unknown_attribute(graph: &Graph, rel: Rel) -> Option<&str> {
    let is_ignored = |name| name == "hints" || graph.class(rel).is_some_and(|it| it.ignores(name));
    graph.extras(rel).iter().map(|(name, _)| name.as_str()).find(|name| !is_ignored(name))
}

fn has_measure(graph: &Graph, expr: Expr) -> bool {
    let mut found = false;
    graph.visit(expr, |part| {
        found |= graph.func(part) == Some(Func::ValueToMeasure);
        !found
    });
    found
}

fn filter(graph: &mut Graph, input: Rel, condition: Option<Expr>) -> Rel {
    condition.map_or(input, |condition| graph.add(Filter::new(condition), &[input]))
}

/// A Calc computes each of its different calls once for a row, so its volatile calls come first.
fn calc(graph: &mut Graph, mut op: Calc, mut input: Rel) -> Rel {
    let mut columns = graph.columns_of(input);
    let width = columns.len();
    for expr in op.exprs.make_mut().iter_mut().chain(&mut op.condition) {
        *expr = graph.rewrite(*expr, |graph, part| match graph.is_deterministic(part) {
            true => Some(part),
            false if graph.args(part).iter().any(|&arg| !graph.is_deterministic(arg)) => None,
            false => {
                let index =
                    columns.iter().position(|&known| known == part).unwrap_or(columns.len());
                columns.extend((index == columns.len()).then_some(part));
                Some(graph.column(index, graph.ty(part)))
            }
        });
    }
    if columns.len() > width {
        let names: Names =
            (0..columns.len()).map(|index| graph.name(&format!("$t{index}"))).collect();
        input = graph.add(Project::new(columns, names), &[input]);
    }
    if let Some(condition) = op.condition.filter(|&condition| graph.has_over(condition)) {
        // As QUALIFY, such a condition is tested once all window functions are computed.
        let names = [&op.names[..], &[graph.name("$condition")]].concat();
        input = graph.add(Project::new([&op.exprs[..], &[condition]].concat(), names), &[input]);
        let mut columns = graph.columns_of(input);
        (op.condition, op.exprs) = (columns.pop(), columns.into());
    }
    let input = filter(graph, input, op.condition);
    graph.add(Project::new(op.exprs, op.names), &[input])
}

fn window(graph: &mut Graph, op: &Window, input: Rel) -> Rel {
    let mut exprs = graph.columns_of(input);
    let operands = [&exprs[..], &op.constants].concat();
    for group in op.groups.iter() {
        for call in &group.calls {
            let partition = group.partition.iter().map(|column| exprs[column]).collect();
            let order = group.order.iter().map(|key| key.with_key(exprs[key.key])).collect();
            let over = graph.over(Over::new(call.clone(), partition, order, group.frame));
            exprs.push(graph.substitute(over, &operands));
        }
    }
    graph.add(Project::new(exprs, op.names.clone()), &[input])
}

/// The inner factors are crossed, then each outer one is joined once all that it refers to is there.
fn multi_join(graph: &mut Graph, op: &MultiJoin, inputs: &[Rel]) -> Outcome<Rel> {
    if let (true, [_, _]) = (op.full_outer, inputs) {
        let join = graph.add(Join::new(JoinType::Full, op.join_filter), inputs);
        return Ok(filter(graph, join, op.post_filter));
    }
    let unknown = || Failure::unsupported("this form of MultiJoin");
    let starts = starts(graph, inputs);
    let columns_of = |factor: usize| starts[factor]..starts[factor + 1];
    let always = graph.boolean(true);
    let mut pending = op.factors.iter().take(inputs.len()).enumerate().collect_vec();
    pending.sort_by_key(|(_, factor)| factor.join_type != JoinType::Inner);
    // The columns of the MultiJoin, in the order that `joined` has them.
    let (mut joined, mut placed) = (None, Vec::new());
    while !pending.is_empty() {
        let ready = pending.iter().position(|&(index, factor)| {
            let there: Columns = placed.iter().copied().chain(columns_of(index)).collect();
            graph.columns_used(factor.outer_condition.as_slice()).is_subset(&there)
        });
        let (index, factor) = pending.remove(ready.ok_or_else(unknown)?);
        placed.extend(columns_of(index));
        let join_type = match factor.join_type {
            JoinType::Inner => JoinType::Inner,
            JoinType::Left | JoinType::Right if joined.is_some() => JoinType::Left,
            _ => return Err(unknown()),
        };
        let place = |column| placed.iter().position(|&own| own == column).unwrap_or(column);
        let condition = graph.map_columns(factor.outer_condition.unwrap_or(always), place);
        let join = |left| graph.add(Join::new(join_type, condition), &[left, inputs[index]]);
        joined = Some(joined.map_or(inputs[index], join));
    }
    let joined = joined.filter(|_| placed.len() == op.row.names.len()).ok_or_else(unknown)?;
    let places = (0..placed.len()).sorted_by_key(|&place| placed[place]);
    let exprs = places.map(|place| graph.column_of(joined, place)).collect_vec();
    let restored = graph.add(Project::new(exprs, op.row.names.clone()), &[joined]);
    let filtered = filter(graph, restored, Some(op.join_filter));
    Ok(filter(graph, filtered, op.post_filter))
}

/// A join of some of a HyperGraph's inputs, and the input and field that each of its columns is.
struct Joined {
    inputs: Columns,
    rel: Rel,
    fields: Vec<(usize, usize)>,
}

/// The tree of joins that the edges came from.
fn hyper_graph(graph: &mut Graph, op: &HyperGraph, inputs: &[Rel]) -> Outcome<Rel> {
    let unknown = || Failure::unsupported("a HyperGraph that is no tree of joins");
    let leaf = |(input, &rel): (usize, &Rel)| {
        let fields = (0..graph.width(rel)).map(|field| (input, field)).collect();
        Joined { inputs: [input].into(), rel, fields }
    };
    let mut trees = inputs.iter().enumerate().map(leaf).collect_vec();
    let sides = HyperGraph::sides(&op.edges, inputs.len()).ok_or_else(unknown)?;
    let joins = op.edges.iter().zip(sides).rev().chunk_by(|(_, sides)| sides.clone());
    for (sides, edges) in &joins {
        let edges = edges.map(|(edge, _)| edge).collect_vec();
        let [left, right] = sides.map(|side| trees.extract_if(.., |it| it.inputs == side).next());
        let (left, right) = left.zip(right).ok_or_else(unknown)?;
        let mut fields = [left.fields, right.fields].concat();
        let condition = graph.and(edges.iter().map(|edge| edge.condition));
        let condition = graph.rewrite(condition, |graph, part| match graph.scalar(part) {
            Scalar::InputField(input, field) => {
                let column = fields.iter().position(|&own| own == (input, field))?;
                Some(graph.column(column, graph.ty(part)))
            }
            _ => None,
        });
        let rel = graph.add(Join::new(edges[0].join_type, condition), &[left.rel, right.rel]);
        fields.truncate(graph.width(rel));
        trees.push(Joined { inputs: left.inputs.union(&right.inputs), rel, fields });
    }
    let Joined { rel, fields, .. } = &trees[0];
    let columns = (0..fields.len()).sorted_by_key(|&column| fields[column]);
    let exprs = columns.map(|column| graph.column_of(*rel, column)).collect_vec();
    let fits = exprs.len() == op.row.names.len();
    fits.then(|| graph.add(Project::new(exprs, op.row.names.clone()), &[*rel])).ok_or_else(unknown)
}

/// Where the columns of each input start when they are side by side, and where the last end.
fn starts(graph: &Graph, inputs: &[Rel]) -> Vec<usize> {
    let mut starts = vec![0];
    for &input in inputs {
        starts.push(starts[starts.len() - 1] + graph.width(input));
    }
    starts
}
