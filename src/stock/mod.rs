//! Calcite's stock rules.
//!
//! Each is declared in `rulesets/rules/`. Those that are algorithms end in one of the functions
//! here, which `ALGORITHMS` lists. A rule is read when it is first asked for.
//!
//! A rule takes its bloat and its other builder options from the graph's settings, which a
//! program's `variant` changes for the length of a call.

mod aggregate;
mod calc;
mod enumerable;
mod hypergraph;
mod index;
mod join;
mod measure;
mod multi_join;
mod project;
mod reduce;
mod scan;
mod set;
mod subquery;
mod window;

use std::sync::LazyLock;

use crate::rule::SharedRule;
use crate::rule::text::{Algorithm, Library, OperatorTest};
use crate::{Error, Result};

/// What the stock rules add to the rule language.
pub(crate) static LIBRARY: Library = Library {
    definitions: index::definitions,
    classes: enumerable::classes,
    algorithms: ALGORITHMS,
    tests: TESTS,
};

macro_rules! by_name {
    ($($module:ident $(. $file:ident)?: $function:ident,)*) => {
        &[$((stringify!($function), $module$(::$file)?::$function),)*]
    };
}

#[rustfmt::skip]
const ALGORITHMS: &[Algorithm] = by_name![
    aggregate.distinct: expand_distinct_by_sets,
    aggregate.distinct: expand_distinct_by_joins,
    aggregate.filter: cases_to_clauses,
    aggregate.filter: clauses_to_cases,
    aggregate.filter: filter_to_clauses,
    aggregate.join: push_into_join,
    aggregate.keys: remove_dependent_keys,
    aggregate.keys: reduce_on_keys,
    aggregate.project: trim_calls,
    aggregate.project: join_constants,
    aggregate.reduce: reduce_functions,
    aggregate.union: sets_to_union,
    aggregate.values: aggregate_values,
    aggregate.within_distinct: expand_within_distinct,
    calc: merge_calcs,
    calc: merge_into_calc,
    calc: split_calc,
    enumerable: interpret,
    hypergraph.gather: gather_hyper_graph,
    hypergraph.search: optimize_hyper_graph,
    join.expand: expand_or,
    join.filter: filter_into_join,
    join.filter: join_condition_push,
    join.form: join_push_expressions,
    measure: evaluate_by_partition,
    measure: inline_measures,
    measure: evaluate_by_sub_query,
    measure: evaluate_before_sorting,
    multi_join.bushy: optimize_bushy,
    multi_join.gather: join_to_multi_join,
    multi_join.gather: project_multi_join_merge,
    multi_join.heuristic: order_heuristically,
    project.push: project_filter_transpose,
    project.push: project_join_transpose,
    project.push: project_correlate_transpose,
    project.push: project_set_op_transpose,
    reduce.decimals: reduce_decimals,
    reduce.derive: push_transitive_predicates,
    reduce.disjunction: imply_per_table,
    reduce.disjunction: imply_per_input,
    reduce.expressions: reduce_filter,
    reduce.expressions: reduce_project,
    reduce.expressions: reduce_join,
    reduce.expressions: reduce_calc,
    reduce.expressions: reduce_window,
    reduce.not_distinct: spell_out_in_filter,
    reduce.not_distinct: spell_out_in_join,
    reduce.values: merge_into_values,
    scan: filter_into_bindable_scan,
    scan: filter_into_sharded_scan,
    scan: take_columns,
    scan: take_project,
    set.filters: merge_filters,
    set.inputs: smallest_first,
    set.inputs: union_to_values,
    subquery.correlation: flatten_condition,
    subquery.correlation: decorrelate_unnest,
    subquery.remove: remove_from_filter,
    subquery.remove: remove_from_project,
    subquery.remove: remove_from_join,
    window.extract: project_to_window,
    window.extract: calc_to_window,
    window.sum: replace_sums,
    window.transpose: narrow_window_input,
];

const TESTS: &[OperatorTest] = &[
    ("can-cross-join", aggregate::join::can_cross_join),
    ("has-reducible-call", aggregate::reduce::has_reducible_call),
    ("has-within-distinct", aggregate::within_distinct::has_within_distinct),
    ("takes-filters", scan::takes_filters),
    ("takes-projections", scan::takes_projections),
    ("is-sharded", scan::is_sharded),
    ("converts-rows", subquery::remove::converts_rows),
];

/// The `CoreRules` constants that are not here, each with what it works on.
const LEFT_OUT: [(&str, &str); 5] = {
    const LATTICE: &str = "a lattice's star table, which a schema cannot declare";
    const INTERPRETER: &str = "an EnumerableInterpreter, which only the cost-based planner adds";
    [
        ("MATCH", "MATCH_RECOGNIZE, for which there is no operator"),
        ("AGGREGATE_STAR_TABLE", LATTICE),
        ("AGGREGATE_PROJECT_STAR_TABLE", LATTICE),
        ("FILTER_INTERPRETER_SCAN", INTERPRETER),
        ("PROJECT_INTERPRETER_TABLE_SCAN", INTERPRETER),
    ]
};

/// Every stock rule, by name.
pub fn all() -> &'static [SharedRule] {
    static ALL: LazyLock<Vec<SharedRule>> = LazyLock::new(|| {
        let mut rules: Vec<_> = index::entries().iter().map(index::Entry::rule).collect();
        rules.sort_by(|a, b| a.spec().name().cmp(b.spec().name()));
        rules
    });
    &ALL
}

/// The stock rule that a program would call `name`, in any letter case: a `CoreRules` constant,
/// `Holder.CONSTANT`, or where that is unambiguous a description or a constant without its holder.
pub fn find(name: &str) -> Result<SharedRule> {
    let upper = name.to_uppercase();
    let constant = upper.strip_prefix("CORERULES.").unwrap_or(&upper);
    if let Some(entry) = index::entries().iter().find(|it| it.name.eq_ignore_ascii_case(constant)) {
        return Ok(entry.rule());
    }
    if let Some((constant, needs)) = LEFT_OUT.iter().find(|(left_out, _)| *left_out == constant) {
        return Err(Error::input(format!("hepegg does not have {constant}: it needs {needs}"))
            .with_help(format!("write `extern {constant}` to skip it")));
    }
    let goes_by = |rule: &&SharedRule| {
        let constant = rule.spec().name().rsplit('.').next().unwrap_or_default();
        [constant, rule.spec().description()].iter().any(|alias| alias.eq_ignore_ascii_case(name))
    };
    match all().iter().filter(goes_by).collect::<Vec<_>>()[..] {
        [rule] => Ok(rule.clone()),
        [] => {
            let names = all().iter().flat_map(|r| [r.spec().name(), r.spec().description()]);
            Err(Error::input(format!("unknown rule `{name}`")).suggest(name, names))
        }
        ref several => Err(Error::input(format!("`{name}` names more than one rule"))
            .with_help(format!("write one of {several:?}"))),
    }
}
