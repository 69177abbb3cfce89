//! Calcite's stock rules.
//!
//! Those that read well as text are in `rulesets/`; the others are here, filed by family. Each
//! module has a `rules()` that lists its own:
//!
//! ```text
//! RuleSpec::new("FILTER_INTO_JOIN", Operand::kind(Kind::Filter).over([Operand::kind(Kind::Join)]))
//!     .described("FilterIntoJoinRule")
//!     .in_class("FilterIntoJoinRule")
//!     .in_class("FilterJoinRule")
//!     .documented("What it does, when that is valid, and why it stops.")
//!     .with(filter_into_join)
//! ```
//!
//! A rule takes its bloat and its other builder options from the graph's settings, which a
//! program's `variant` changes for the length of a call.

mod aggregate;
mod calc;
mod constant;
mod enumerable;
mod exchange;
pub(crate) mod fault;
mod hypergraph;
mod join;
mod measure;
mod multi_join;
mod project;
mod reduce;
mod sample;
mod scan;
mod scope;
mod set;
mod sort;
mod steps;
mod subquery;
mod table_function;
mod text;
mod variation;
mod window;

use std::sync::LazyLock;

use crate::rule::SharedRule;
use crate::util::HashMap;
use crate::{Error, Result};
pub(crate) use scope::{Rebinding, lends_row};
pub(crate) use variation::may_vary;

#[rustfmt::skip]
const FAMILIES: &[fn() -> Vec<SharedRule>] = &[
    aggregate::rules,
    calc::rules,
    enumerable::rules,
    exchange::rules,
    hypergraph::rules,
    join::rules,
    measure::rules,
    multi_join::rules,
    project::rules,
    reduce::rules,
    sample::rules,
    scan::rules,
    set::rules,
    sort::rules,
    subquery::rules,
    table_function::rules,
    text::rules,
    window::rules,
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

static STOCK: LazyLock<Vec<SharedRule>> = LazyLock::new(|| {
    let mut rules: Vec<_> = FAMILIES.iter().flat_map(|family| family()).collect();
    rules.sort_by(|a, b| a.spec().name().cmp(b.spec().name()));
    rules
});

/// Every stock rule, by name.
pub fn all() -> &'static [SharedRule] {
    &STOCK
}

/// The stock rule that a program would call `name`, in any letter case: a `CoreRules` constant,
/// `Holder.CONSTANT`, or where that is unambiguous a description or a constant without its holder.
pub fn find(name: &str) -> Result<SharedRule> {
    static BY_NAME: LazyLock<HashMap<String, &SharedRule>> =
        LazyLock::new(|| all().iter().map(|r| (r.spec().name().to_uppercase(), r)).collect());

    let upper = name.to_uppercase();
    let constant = upper.strip_prefix("CORERULES.").unwrap_or(&upper);
    if let Some(&rule) = BY_NAME.get(constant) {
        return Ok(rule.clone());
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
