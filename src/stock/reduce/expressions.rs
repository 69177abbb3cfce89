//! Rules that fold and simplify the expressions of one operator.

use super::folding::{Reducer, Replacements, verdict};
use crate::builder::{Builder, Projection};
use crate::metadata::Metadata;
use crate::plan::{
    Calc, Expr, Exprs, Filter, Graph, Join, JoinType, Kind, Project, Rel, UnknownAs, Window,
};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::calc::may_filter_first;
use crate::stock::fault;
use crate::stock::scope::{input_predicates, live_variables, sides};
use crate::stock::steps::simplify_steps;
use crate::util::{HashMap, deep};

/// Reducing each step of a Calc apart would be quadratic without a bound.
const LARGEST_RESPELT_STEP: usize = 256;

const SOMETHING_REDUCES: &str = "some expression can be folded or simplified";

pub(super) fn rules() -> Vec<SharedRule> {
    let spec = |name, operator: &str, operand| {
        RuleSpec::new(name, operand)
            .described(format!("ReduceExpressionsRule({operator})"))
            .in_class(format!("{operator}ReduceExpressionsRule"))
            .in_class("ReduceExpressionsRule")
            .substituting()
            .pruning()
    };
    vec![
        spec("FILTER_REDUCE_EXPRESSIONS", "Filter", Operand::logical(Kind::Filter))
            .documented(
                "Folds the constant parts of a Filter's condition and simplifies it, given what is \
                 known of the input. A Filter that passes every row goes, and one that passes none \
                 becomes an empty Values. Calls such as RAND and CURRENT_DATE are not folded, and \
                 nothing is if some constant part fails. It stops when nothing is left to reduce.",
            )
            .with(filter),
        spec("PROJECT_REDUCE_EXPRESSIONS", "Project", Operand::logical(Kind::Project))
            .documented(
                "As FILTER_REDUCE_EXPRESSIONS, for a Project. A column that the input fixes becomes \
                 its constant. Casts keep each expression's type.",
            )
            .with(project),
        spec("JOIN_REDUCE_EXPRESSIONS", "Join", Operand::kind(Kind::Join))
            .documented(
                "As FILTER_REDUCE_EXPRESSIONS, for a Join's condition, given what is known of both \
                 inputs. The Join stays whatever the condition becomes. ASOF joins are left alone.",
            )
            .with(join),
        spec("CALC_REDUCE_EXPRESSIONS", "Calc", Operand::logical(Kind::Calc))
            .documented(
                "As FILTER_REDUCE_EXPRESSIONS, for all of a Calc's expressions, but knowing nothing \
                 of the input.",
            )
            .with(calc),
        spec("WINDOW_REDUCE_EXPRESSIONS", "Window", Operand::logical(Kind::Window))
            .documented(
                "Puts constants for the arguments of a Window that its input fixes, and drops such \
                 columns from PARTITION BY and ORDER BY, unless a RANGE frame measures along them. \
                 It stops when none is left.",
            )
            .with(window),
    ]
}

fn configured<'a>(call: &Call, predicates: &'a [Expr]) -> Reducer<'a> {
    Reducer {
        match_nullability: call.setting("match_nullability", true),
        ..Reducer::new(predicates)
    }
}

fn filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

fn project(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

fn join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

fn calc(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let calc: Calc = graph.get(call[0])?;
    let input = graph.input(call[0]);
    // Calcite reduces every step, and spells equal results as the first, even if that is unused.
    let mut steps = graph.calc_steps(&calc, graph.width(input)).exprs;
    steps.retain(|&step| graph.size(step) <= LARGEST_RESPELT_STEP);
    let count = steps.len();
    steps.extend(calc.exprs.iter().chain(&calc.condition));
    let reduces = configured(call, &[]).reduce(graph, &mut steps);
    call.require(reduces, SOMETHING_REDUCES)?;
    let mut spellings = HashMap::default();
    steps.iter_mut().for_each(|step| *step = spell_as_first(graph, *step, &mut spellings));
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

fn spell_as_first(graph: &mut Graph, expr: Expr, spellings: &mut HashMap<Expr, Expr>) -> Expr {
    if let Some(&first) = spellings.get(&graph.normal(expr)) {
        return first;
    }
    let args = Exprs::from(graph.args(expr));
    let args: Exprs = deep(|| args.iter().map(|&a| spell_as_first(graph, a, spellings)).collect());
    let first = graph.with_args(expr, args);
    spellings.insert(graph.normal(expr), first);
    first
}

fn window(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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
