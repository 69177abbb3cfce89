//! Making a union of several joins from one.

use itertools::Itertools;

use crate::builder::Builder;
use crate::plan::{Expr, Func, Graph, Join, JoinType, Rel, SetKind};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::scope::{
    input_predicates, is_correlated, lends_row, sides, swap_condition,
};
use crate::rule::toolkit::variation::may_vary;
use crate::simplify::{self, strong};

pub fn expand_or(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    use JoinType::{Anti, Full, Inner, Left, Right};
    let terms = simplify::disjunctions(graph, graph.get::<Join>(call[0])?.condition);
    call.require(terms.len() > 1, "the condition is an OR")?;
    call.insist(!may_vary(graph, call[0]), "nothing in the join is volatile", fault::READS_TWICE)?;
    let lends = lends_row(graph, call[0]);
    call.insist(!lends, "no sub-query reads the row by position", fault::UNBINDS)?;
    let join: Join = graph.get(call[0])?;
    let expands = matches!(join.join_type, Inner | Left | Right | Full | Anti);
    call.require(expands, "it is an inner, outer or anti join")?;
    let inputs = sides(graph, call[0]);
    let alternatives = alternatives(graph, terms, graph.width(inputs[0]));
    let mut branches = Vec::new();
    if join.join_type == Anti {
        branches.push(unmatched(graph, inputs, &alternatives));
    } else {
        let mut known = input_predicates(graph, inputs);
        for (index, &alternative) in alternatives.iter().enumerate() {
            known.push(alternative);
            let earlier = alternatives[..index].iter().map(|&it| strong::fails(graph, it, &known));
            let terms = [alternative].into_iter().chain(earlier).collect_vec();
            let condition = simplify::and(graph, terms);
            branches.push(Builder::on(graph, inputs[0]).join(inputs[1], Inner, condition).build());
            known.pop();
        }
    }
    if join.join_type.pads_left() {
        let swapped = alternatives.iter().map(|&a| swap_condition(graph, a, inputs)).collect_vec();
        let rows = unmatched(graph, [inputs[1], inputs[0]], &swapped);
        let exprs = [nulls(graph, inputs[0]), graph.columns_of(rows)].concat();
        branches.push(Builder::on(graph, rows).project(exprs, &[]).build());
    }
    if join.join_type.pads_right() {
        let (rows, nulls) = (unmatched(graph, inputs, &alternatives), nulls(graph, inputs[1]));
        branches.push(Builder::on(graph, rows).project_plus(nulls).build());
    }
    let result = Builder::set_op(graph, SetKind::Union, true, &branches).build();
    let same =
        graph.get::<Join>(result).is_some_and(|new| graph.same(new.condition, join.condition));
    call.require(!same, "some alternative equates columns")?;
    Some(result)
}

/// The terms of an OR, with each run of those that suit no hash join made one again.
fn alternatives(graph: &mut Graph, terms: Vec<Expr>, left_width: usize) -> Vec<Expr> {
    let is_key = |term| match *graph.args(term) {
        [a, b] if matches!(graph.func(term), Some(Func::Eq | Func::IsNotDistinctFrom)) => {
            let columns = graph.as_column(a).zip(graph.as_column(b));
            columns.is_some_and(|(a, b)| (a < left_width) != (b < left_width))
        }
        _ => false,
    };
    let hashes = |term| {
        !graph.has_sub_query(term)
            && !is_correlated(graph, term)
            && simplify::conjunctions(graph, term).into_iter().any(is_key)
    };
    let runs = terms.chunk_by(|&a, &b| !hashes(a) && !hashes(b)).collect_vec();
    runs.into_iter().map(|run| simplify::or(graph, run.iter().copied())).collect()
}

/// The rows of the first input that have no partner under any of the conditions.
fn unmatched(graph: &mut Graph, [rows, others]: [Rel; 2], conditions: &[Expr]) -> Rel {
    let anti =
        |rows, &condition| Builder::on(graph, rows).join(others, JoinType::Anti, condition).build();
    conditions.iter().fold(rows, anti)
}

fn nulls(graph: &mut Graph, input: Rel) -> Vec<Expr> {
    graph.types(input).clone().iter().map(|&ty| graph.null(ty)).collect()
}
