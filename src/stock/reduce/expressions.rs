//! Rules that fold and simplify the expressions of one operator.

use super::folding::{Reducer, Replacements, verdict};
use crate::builder::{Builder, Projection};
use crate::metadata::Metadata;
use crate::plan::{
    Calc, Expr, Exprs, Filter, Graph, Join, JoinType, Project, Rel, UnknownAs, Window, print,
};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::scope::{input_predicates, live_variables, sides};
use crate::rule::toolkit::steps::{respell, simplify_steps};
use crate::simplify;
use crate::stock::calc::may_filter_first;
use crate::util::HashMap;

/// Reducing each step of a Calc apart would be quadratic without a bound.
const LARGEST_RESPELT_STEP: usize = 256;

const SOMETHING_REDUCES: &str = "some expression can be folded or simplified";

fn configured<'a>(call: &Call, predicates: &'a [Expr]) -> Reducer<'a> {
    Reducer {
        match_nullability: call.setting("match_nullability", true),
        ..Reducer::new(predicates)
    }
}

pub fn reduce_filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let filter: Filter = graph.get(call[0])?;
    let input = graph.input(call[0]);
    let predicates = graph.predicates(input);
    let mut condition = [filter.condition];
    let reducer = Reducer { unknown_as: UnknownAs::False, ..configured(call, &predicates) };
    let reduced = reducer.reduce(graph, &mut condition);
    Some(match verdict(graph, condition[0]) {
        Some(true) => input,
        Some(false) => Builder::on(graph, call[0]).empty().build(),
        None => {
            call.require(reduced, SOMETHING_REDUCES)?;
            let variables = live_variables(graph, call[0]);
            Builder::on(graph, input).filter_binding(&variables, condition).build()
        }
    })
}

pub fn reduce_project(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let Project { mut exprs, names, .. } = graph.get(call[0])?;
    let input = graph.input(call[0]);
    let predicates = graph.predicates(input);
    let reducer = Reducer { casts_constants: true, ..configured(call, &predicates) };
    call.require(reducer.reduce(graph, exprs.make_mut()), SOMETHING_REDUCES)?;
    let variables = live_variables(graph, call[0]);
    let projection = Projection::new(exprs).names(names.iter().copied()).variables(variables);
    let types = graph.peek_types(call[0]).clone();
    let mut builder = Builder::on(graph, input);
    builder.project_with(projection);
    // Where nullability is not matched, Calcite changes the row type or throws.
    if !reducer.match_nullability {
        return Some(builder.convert(&types, None).build());
    }
    // Over an input that can have no row, a NOT NULL column may seem to be the constant NULL.
    let result = builder.build();
    let mut columns = graph.peek_types(result).iter().zip(&types);
    let gains_null =
        columns.any(|(new, old)| new.nullable && !old.nullable && !old.kind.is_unknown());
    (!gains_null).then_some(result)
}

pub fn reduce_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join: Join = graph.get(call[0])?;
    call.require(join.match_condition.is_none(), "it is not an ASOF join")?;
    let inputs = sides(graph, call[0]);
    let predicates = input_predicates(graph, inputs);
    // A mark tells UNKNOWN from FALSE.
    let marks = join.join_type == JoinType::LeftMark;
    let unknown_as = if marks { UnknownAs::Unknown } else { UnknownAs::False };
    let reducer = Reducer {
        unknown_as,
        match_nullability: marks || call.setting("match_nullability", false),
        ..Reducer::new(&predicates)
    };
    let mut condition = [join.condition];
    call.require(reducer.reduce(graph, &mut condition), SOMETHING_REDUCES)?;
    Some(graph.copy(call[0], Join { condition: condition[0], ..join }, &inputs))
}

pub fn reduce_calc(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let calc: Calc = graph.get(call[0])?;
    let input = graph.input(call[0]);
    // Calcite reduces every step, and spells equal results as the first, even if that is unused.
    let mut steps = print::calc_steps(graph, &calc, graph.width(input)).exprs;
    steps.retain(|&step| graph.size(step) <= LARGEST_RESPELT_STEP);
    let count = steps.len();
    steps.extend(calc.exprs.iter().chain(&calc.condition));
    let reduces = configured(call, &[]).reduce(graph, &mut steps);
    call.require(reduces, SOMETHING_REDUCES)?;
    let mut spellings = HashMap::default();
    steps.iter_mut().for_each(|step| *step = respell(graph, *step, &mut spellings));
    let mut exprs = steps.split_off(count);
    let condition = calc.condition.and_then(|_| exprs.pop());
    let condition = match condition.and_then(|condition| verdict(graph, condition)) {
        Some(false) => return Some(Builder::on(graph, call[0]).empty().build()),
        Some(true) => None,
        None => condition.map(|condition| simplify_steps(graph, condition)),
    };
    let exprs: Exprs = exprs.into_iter().map(|expr| simplify_steps(graph, expr)).collect();
    let reduced = Calc { exprs, condition, ..calc.clone() };
    let tests_window = |calc: &Calc| calc.condition.is_some_and(|it| graph.has_over(it));
    call.insist(
        tests_window(&calc) == tests_window(&reduced) || may_filter_first(graph, &reduced),
        "no condition would move beneath a window function",
        fault::CHANGES_WINDOW,
    )?;
    Some(graph.copy(call[0], reduced, &[input]))
}

pub fn reduce_window(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let window: Window = graph.get(call[0])?;
    let input = graph.input(call[0]);
    let predicates = graph.predicates(input);
    let fixed = simplify::constants(graph, &predicates);
    let fixed = Replacements::new(graph, fixed);
    let varies = |column| fixed.of_column(column).is_none();
    let mut groups = window.groups.to_vec();
    for group in &mut groups {
        for function in &mut group.calls {
            Reducer::new(&predicates).reduce(graph, function.args.make_mut());
        }
        group.partition = group.partition.iter().filter(|&column| varies(column)).collect();
        if group.frame.rows || group.frame.offsets_mut().next().is_none() {
            group.order = group.order.iter().filter(|key| varies(key.key)).copied().collect();
        }
    }
    call.require(*groups != *window.groups, "the input fixes some argument or key")?;
    Some(graph.add(Window { groups: groups.into(), ..window }, &[input]))
}
