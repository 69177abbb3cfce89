//! Functional dependencies between columns.

use super::distinct::passed_on;
use super::memo::derive;
use super::sides;
use crate::plan::{Aggregate, Columns, Expr, Func, Graph, Join, JoinType, List, Op, Rel};
use crate::util::{HashMap, IndexMap};

/// Rows that agree on the first columns agree on the second.
type Dependency = (Columns, Columns);

/// Closing is quadratic, so no more than this many are kept for an operator.
const MAX_DEPENDENCIES: usize = 1000;

pub(super) fn of(graph: &mut Graph, rel: Rel) -> List<Dependency> {
    derive(graph, rel, |answers| &mut answers.dependencies, |graph, rel| merged(find(graph, rel)))
}

/// `columns`, and all that they determine.
pub(super) fn closure(dependencies: &[Dependency], columns: &Columns) -> Columns {
    let mut closure = columns.clone();
    let mut unused: Vec<_> = dependencies.iter().collect();
    loop {
        let before = unused.len();
        unused.retain(|(from, to)| {
            let applies = from.is_subset(&closure);
            if applies {
                closure = closure.union(to);
            }
            !applies
        });
        if unused.len() == before {
            return closure;
        }
    }
}

fn merged(dependencies: Vec<Dependency>) -> List<Dependency> {
    let mut by_source = IndexMap::<Columns, Columns>::default();
    for (from, to) in dependencies.into_iter().filter(|(from, to)| !to.is_subset(from)) {
        by_source.entry(from).or_default().extend(to.iter());
    }
    by_source.into_iter().take(MAX_DEPENDENCIES).collect()
}

fn find(graph: &mut Graph, rel: Rel) -> Vec<Dependency> {
    let first = |graph: &mut Graph| of(graph, graph.input(rel)).to_vec();
    match graph.op(rel) {
        Op::Scan(scan) => {
            let all = Columns::range(0..scan.table.columns.len());
            scan.table.keys.iter().map(|key| (key.clone(), all.difference(key))).collect()
        }
        Op::Sort(_) | Op::Exchange(_) | Op::Sample(_) | Op::Window(_) => first(graph),
        Op::Filter(filter) => [first(graph), equalities(graph, filter.condition)].concat(),
        Op::Project(project) => projected(&first(graph), graph, &project.exprs),
        Op::Calc(calc) => projected(&first(graph), graph, &calc.exprs),
        Op::Aggregate(op) if op.is_simple() => aggregated(&first(graph), &op),
        Op::Join(join) => match join.join_type {
            JoinType::Semi | JoinType::Anti => first(graph),
            JoinType::Inner | JoinType::Left | JoinType::Right => joined(graph, rel, &join),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn equalities(graph: &Graph, condition: Expr) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    for term in graph.conjuncts(condition) {
        if let (Some(Func::Eq | Func::IsNotDistinctFrom), &[a, b]) =
            (graph.func(term), graph.args(term))
            && let Some((a, b)) = graph.as_column(a).zip(graph.as_column(b))
        {
            dependencies.extend([([a].into(), [b].into()), ([b].into(), [a].into())]);
        }
    }
    dependencies
}

fn projected(inherited: &[Dependency], graph: &Graph, exprs: &[Expr]) -> Vec<Dependency> {
    let exprs = &exprs[..exprs.len().min(MAX_DEPENDENCIES)];
    let copies: HashMap<usize, usize> = (exprs.iter().enumerate())
        .filter_map(|(index, &expr)| Some((passed_on(graph, expr)?, index)))
        .collect();
    let copy = |column| copies.get(&column).copied();
    let mut dependencies: Vec<Dependency> = (inherited.iter())
        .filter_map(|(from, to)| {
            Some((
                from.iter().map(copy).collect::<Option<_>>()?,
                to.iter().flat_map(copy).collect(),
            ))
        })
        .collect();

    // The outputs that are functions of the input row, with the columns that they read.
    let mut functions = Vec::new();
    let mut first_uses = HashMap::default();
    for (index, &expr) in exprs.iter().enumerate() {
        if graph.is_deterministic(expr) && !graph.has_over(expr) && !graph.has_sub_query(expr) {
            let twin = *first_uses.entry(graph.normal(expr)).or_insert(index);
            dependencies.extend([([twin].into(), [index].into()), ([index].into(), [twin].into())]);
            functions.push((index, graph.columns_used(&[expr])));
        }
    }
    let literals: Columns =
        (0..exprs.len()).filter(|&index| graph.as_literal(exprs[index]).is_some()).collect();
    for &(index, _) in functions.iter().filter(|(index, _)| !literals.contains(*index)) {
        dependencies.push(([index].into(), literals.clone()));
        if let Some(column) = graph.as_column(exprs[index]) {
            let known = closure(inherited, &[column].into());
            let determined = functions.iter().filter(|(_, reads)| reads.is_subset(&known));
            dependencies.push(([index].into(), determined.map(|&(index, _)| index).collect()));
        }
    }
    dependencies
}

/// Calcite takes input positions for output ones. Of what it finds so, only the true is kept.
fn aggregated(inherited: &[Dependency], op: &Aggregate) -> Vec<Dependency> {
    let keys: Vec<_> = op.group.iter().collect();
    let outputs = Columns::range(0..keys.len() + op.calls.len());
    let mut claims: Vec<Dependency> = (inherited.iter())
        .filter(|(from, to)| from.is_subset(&op.group) && to.is_subset(&op.group))
        .cloned()
        .collect();
    for &key in keys.iter().take(MAX_DEPENDENCIES) {
        claims.push(([key].into(), closure(inherited, &[key].into()).intersection(&op.group)));
    }
    if !keys.is_empty() {
        claims.push((op.group.clone(), outputs.difference(&Columns::range(0..keys.len()))));
    }
    let checked = |(from, to): Dependency| {
        let sources = from.iter().filter_map(|column| keys.get(column).copied()).collect();
        let known = closure(inherited, &sources);
        let determined = match op.group.is_subset(&known) {
            true => outputs.clone(),
            false => known.iter().filter_map(|column| op.group.position(column)).collect(),
        };
        (from, to.intersection(&determined))
    };
    claims.into_iter().map(checked).collect()
}

fn joined(graph: &mut Graph, rel: Rel, join: &Join) -> Vec<Dependency> {
    let (left, right, left_width) = sides(graph, rel);
    let mut dependencies = Vec::new();
    let mut padded_columns = Columns::new();
    for (input, offset, padded) in
        [(left, 0, join.join_type.pads_left()), (right, left_width, join.join_type.pads_right())]
    {
        let inherited = of(graph, input);
        let types = graph.peek_types(input);
        // Padding is told from a real row only by a column that is never NULL.
        let survives = |from: &Columns| {
            !padded || from.iter().any(|column| types.get(column).is_some_and(|ty| !ty.nullable))
        };
        let kept = inherited.iter().filter(|(from, _)| survives(from));
        let shift = |columns: &Columns| columns.shift(offset as isize);
        dependencies.extend(kept.map(|(from, to)| (shift(from), shift(to))));
        padded_columns.extend((offset..offset + types.len()).filter(|_| padded));
    }
    let equalities = equalities(graph, join.condition);
    if !join.join_type.is_outer() {
        dependencies.extend(equalities);
    } else if graph.is_deterministic(join.condition) && !graph.has_sub_query(join.condition) {
        // Whether a row is padded depends on all that the condition reads of it.
        let deciding = graph.columns_used(&[join.condition]).difference(&padded_columns);
        for (from, to) in equalities.into_iter().filter(|(_, to)| to.is_subset(&padded_columns)) {
            dependencies.push((
                if from.is_subset(&padded_columns) {
                    from.union(&deciding)
                } else {
                    deciding.clone()
                },
                to,
            ));
        }
    }
    dependencies
}
