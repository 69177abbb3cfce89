//! Rules that make a union of several joins from one.

use itertools::Itertools;

use super::of_type;
use super::order::swap_condition;
use crate::builder::Builder;
use crate::plan::{Columns, Expr, Exprs, Func, Graph, Join, JoinType, Kind, Rel, SetKind, Type};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify::{self, strong};
use crate::stock::fault;
use crate::stock::scope::{input_predicates, is_correlated, lends_row, sides};
use crate::stock::variation::may_vary;
use crate::util::deep;

pub(super) fn rules() -> Vec<SharedRule> {
    vec![
        RuleSpec::new("JOIN_EXPAND_OR_TO_UNION_RULE", Operand::kind(Kind::Join))
            .described("JoinExpandOrToUnionRule")
            .documented(
                "Makes a join on `a OR b` a UNION ALL of inner joins on `a` and on `b AND a IS NOT \
                 TRUE`, where these equate columns and so suit a hash join. Rows without a partner \
                 come from a chain of anti joins. The inputs are read several times, so nothing may \
                 be volatile. The new joins have fewer alternatives.",
            )
            .with(expand_or),
        RuleSpec::new(
            "FULL_TO_LEFT_AND_RIGHT_JOIN",
            Operand::kind(Kind::Join).when(of_type(&[JoinType::Full])),
        )
        .described("FullToLeftAndRightJoinRule")
        .documented(
            "Makes a full join a UNION ALL of the left join and those rows of the right join for \
             which the condition is not TRUE. It must not be TRUE when the left columns are NULL, \
             and nothing may be volatile. Each firing removes a full join.",
        )
        .with(full_to_left_and_right),
    ]
}

/// The matched join, if its condition and inputs can be evaluated more than once.
fn repeatable_join(graph: &mut Graph, call: &mut Call) -> Option<Join> {
    call.insist(!may_vary(graph, call[0]), "nothing in the join is volatile", fault::READS_TWICE)?;
    call.insist(
        !lends_row(graph, call[0]),
        "no sub-query reads the row by position",
        fault::UNBINDS,
    )?;
    graph.get(call[0])
}

fn expand_or(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    use JoinType::{Anti, Full, Inner, Left, Right};
    let terms = simplify::disjunctions(graph, graph.get::<Join>(call[0])?.condition);
    call.require(terms.len() > 1, "the condition is an OR")?;
    let join = repeatable_join(graph, call)?;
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

fn full_to_left_and_right(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join = repeatable_join(graph, call)?;
    let [left, right] = sides(graph, call[0]);
    let condition = with_column_types(graph, join.condition, &graph.types(call[0]).clone());
    let rejects_padding =
        strong::is_not_true(graph, condition, &Columns::range(0..graph.width(left)));
    call.insist(
        rejects_padding,
        "the condition is not TRUE when the left columns are NULL",
        "loses a right row without a partner for which the condition is TRUE once it is padded",
    )?;
    graph.corrects_if(
        graph.ty(condition).nullable && !graph.ty(join.condition).nullable,
        "takes NOT NULL columns to stay so when they are padded",
    );
    let is_padded = graph.call(Func::IsNotTrue, [condition]);
    let kept = Builder::on(graph, left).join(right, JoinType::Left, join.condition).build();
    let rest = Builder::on(graph, left)
        .join(right, JoinType::Right, join.condition)
        .filter([is_padded])
        .build();
    Some(Builder::set_op(graph, SetKind::Union, true, &[kept, rest]).build())
}

/// `expr` on columns that may have become nullable, as then may the calls on them.
fn with_column_types(graph: &mut Graph, expr: Expr, types: &[Type]) -> Expr {
    graph.rewrite(expr, |graph, part| {
        if let Some(index) = graph.as_column(part) {
            return Some(graph.column(index, *types.get(index)?));
        }
        let (func, old) = graph.as_call(part)?;
        let args: Exprs =
            deep(|| old.iter().map(|&a| with_column_types(graph, a, types)).collect());
        let nullable = match func {
            _ if args == old => false,
            Func::Cast => args.iter().any(|&arg| graph.ty(arg).nullable),
            _ => graph.return_type(func, &args).nullable,
        };
        let ty = graph.ty(part);
        Some(graph.typed_call(func, ty.with_nullable(ty.nullable || nullable), args))
    })
}
