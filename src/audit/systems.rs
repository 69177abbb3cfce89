//! The operators of other systems, for reading their plans in order to check them.

use std::sync::LazyLock;

use crate::format::Reader;
use crate::plan::{Class, Kind, Settings};
use crate::program::Program;

/// Each system's declarations, after the words that its class names have.
static SYSTEMS: LazyLock<Vec<(&[&str], Program)>> = LazyLock::new(|| {
    let systems: [(&[&str], &str); 5] = [
        (&["Hive"], "include hive-operators"),
        // Rules must not see these as aggregates, but a check knows what each stage means.
        (
            &["Pinot"],
            "include pinot-operators\n\
                      operator PinotLogicalAggregate is aggregate ignoring aggType",
        ),
        (&["Flink", "WatermarkAssigner", "default_catalog"], "include flink-operators"),
        (&["Enumerable"], "include enumerable-operators"),
        (
            &["AbstractConverter", "BindableTableScan"],
            "operator AbstractConverter is identity ignoring convention sort dist\n\
          operator BindableTableScan is scan",
        ),
    ];
    systems.map(|(words, text)| (words, Program::parse(text).expect("it is valid"))).into()
});

/// `reader`, made fit to check `plans`: it knows the operators, the spellings and the type system
/// of Hive, Pinot, Flink and Calcite's Enumerable convention. What it was told itself prevails.
pub fn with_known_systems(reader: &Reader, plans: &[&str]) -> Reader {
    let mut reader = reader.clone().for_checking(true);
    // A query may have these words too.
    let plans = plans.iter().filter(|plan| plan.contains("=[") || plan.contains("\"relOp\""));
    for (words, system) in SYSTEMS.iter() {
        if words.iter().any(|word| plans.clone().any(|plan| plan.contains(word))) {
            // A declaration that only repeats the kind would lose the attributes to ignore.
            let is_new = |class: &&Class| {
                reader.class(class.name()).is_none_or(|own| own == *class && own.ignores_nothing())
            };
            let new = system.classes().iter().filter(is_new);
            let new: Vec<_> = new.cloned().collect();
            reader = reader.classes(new);
            if reader.current_settings().types == Settings::default().types {
                let types = system.settings().types.clone();
                let settings = Settings { types, ..reader.current_settings().clone() };
                reader = reader.settings(settings);
            }
        }
    }
    reader
}

/// For each kind: what the name of a class must hold, and what its line must, to be taken for it.
const SIGNS: [(Kind, &str, &[&str]); 11] = [
    (Kind::Join, "Join", &["condition=[", "joinType=["]),
    (Kind::Correlate, "Correlate", &["correlation=[$cor"]),
    (Kind::Filter, "Filter", &["condition=["]),
    (Kind::Calc, "Calc", &["expr#0"]),
    (Kind::Project, "Project", &["=[$"]),
    (Kind::Aggregate, "Aggregate", &["group=[{"]),
    (Kind::Union, "Union", &["all=["]),
    (Kind::Sort, "Sort", &["sort0=[$"]),
    (Kind::Sort, "Limit", &["fetch=["]),
    (Kind::Values, "Values", &["tuples=["]),
    (Kind::Scan, "Scan", &["table=[["]),
];

/// The undeclared classes in plan text whose names and attributes agree on a kind.
pub(super) fn likely_classes(reader: &Reader, plans: &[&str]) -> Vec<Class> {
    let mut classes: Vec<Class> = Vec::new();
    for line in plans.iter().flat_map(|plan| plan.lines()) {
        let Some((name, attributes)) = line.trim_start().split_once('(') else { continue };
        let is_new = !name.starts_with("Logical")
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
            && reader.class(name).is_none()
            && classes.iter().all(|class| class.name() != name);
        let fits = |(_, word, marks): &&(Kind, &str, &[&str])| {
            name.contains(word) && marks.iter().all(|mark| attributes.contains(mark))
        };
        classes.extend(SIGNS.iter().find(fits).filter(|_| is_new).map(|it| Class::new(name, it.0)));
    }
    classes
}
