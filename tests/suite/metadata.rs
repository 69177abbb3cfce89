//! Metadata: Calcite's recorded answers, and the facts that are withheld because they are false.

use hepegg::Plan;
use hepegg::format::{Reader, read_schema};
use hepegg::metadata::Metadata;
use hepegg::plan::{Columns, Direction, Filter, Func, SetKind, SetOp, SortKey};
use itertools::Itertools;

use crate::case_file::assert_none;

fn read(text: &str) -> Plan {
    let catalog = read_schema(include_str!("../schemas/shop.sql")).unwrap();
    Reader::new().catalog(catalog).read(text).unwrap()
}

/// The answers for the root, as the Calcite driver lists them.
fn listing(Plan { graph, root, .. }: &mut Plan) -> Vec<String> {
    let root = *root;
    let number = |value: Option<f64>| match value {
        None => "unknown".to_string(),
        Some(f64::INFINITY) => "Infinity".to_string(),
        // Java rounds halves up.
        Some(value) => format!("{:.3}", value * (1.0 + 1e-13)),
    };
    let mut unique = (0..graph.width(root)).filter(|&at| graph.columns_unique(root, &[at].into()));
    let unique = unique.join(", ");
    let key = |key: &SortKey| match key.direction {
        Direction::Ascending => key.key.to_string(),
        _ => format!("{} DESC", key.key),
    };
    let collations = graph.collations(root);
    let mut collations =
        collations.iter().map(|keys| format!("[{}]", keys.iter().map(key).join(", ")));
    let predicates = graph.predicates(root);
    let predicates = predicates.iter().map(|&it| graph.scalar_text(it)).sorted().join(", ");
    vec![
        format!("rows {}", number(Some(graph.row_count(root)))),
        format!("least {}", number(graph.min_row_count(root))),
        format!("most {}", number(graph.max_row_count(root))),
        format!("distinct {}", number(graph.distinct_row_count(root, &[0].into(), None))),
        format!("cost {}", number(Some(graph.cumulative_cost(root)))),
        format!("unique columns [{unique}]"),
        format!("unique rows {}", graph.rows_unique(root)),
        format!("collations [{}]", collations.join(", ")),
        format!("predicates [{predicates}]"),
    ]
}

#[test]
fn answers_are_those_recorded_from_calcite() {
    let cases = include_str!("../metadata.txt").split("\n== ").skip(1);
    assert_none(cases.filter_map(|case| {
        let (title, rest) = case.split_once('\n').unwrap();
        let (plan, expected) = rest.split_once("--\n").unwrap();
        let found = listing(&mut read(plan)).join("\n");
        (found != expected.trim_end()).then(|| format!("== {title}\n{expected}-- found\n{found}"))
    }));
}

const ONE_ROW: &str = "LogicalValues(tuples=[[{ 1 }]])";
const NO_ROWS: &str = "LogicalTableScan(table=[[refunds]])";

#[test]
fn bounds_count_the_rows_that_have_no_partner_or_no_source() {
    let join = |kind, right| {
        format!("LogicalJoin(condition=[false], joinType=[{kind}])\n  {ONE_ROW}\n  {right}")
    };
    let rollup = format!("LogicalAggregate(group=[{{0}}], groups=[[{{0}}, {{}}]])\n  {NO_ROWS}");
    for (text, most) in [(join("full", ONE_ROW), 2.0), (join("anti", NO_ROWS), 1.0), (rollup, 1.0)]
    {
        let Plan { mut graph, root, .. } = read(&text);
        assert_eq!(graph.max_row_count(root), Some(most), "{text}");
    }
    let Plan { mut graph, root, .. } = read(&format!("LogicalSort(fetch=[?0])\n  {ONE_ROW}"));
    assert!(!graph.is_non_empty(root));
}

#[test]
fn only_a_side_that_needs_a_partner_takes_inferred_predicates() {
    for (kind, expected) in [("inner", [">($2, 5)", ">($0, 5)"]), ("anti", ["", ">($0, 5)"])] {
        let Plan { mut graph, root, .. } = read(&format!(
            "LogicalJoin(condition=[AND(=($0, $3), =($2, $3))], joinType=[{kind}])
  LogicalFilter(condition=[>($0, 5)])
    LogicalTableScan(table=[[visits]])
  LogicalTableScan(table=[[visits]])"
        ));
        let inferred = graph.inferred_predicates(root);
        assert_eq!(
            inferred.map(|side| side.iter().map(|&it| graph.scalar_text(it)).join(", ")),
            expected
        );
    }
}

#[test]
fn keys_pass_through_a_join_on_a_key_and_a_projection() {
    let Plan { mut graph, root, .. } = read(
        "LogicalProject(name=[$8], id=[$0], again=[$0], customer=[$7])
  LogicalJoin(condition=[=($1, $7)], joinType=[inner])
    LogicalTableScan(table=[[orders]])
    LogicalTableScan(table=[[customers]])",
    );
    assert_eq!(*graph.unique_keys(root), [Columns::from([1]), [2].into()]);
    assert!(graph.determines(root, &[3].into(), 0) && !graph.determines(root, &[3].into(), 1));
}

#[test]
fn a_deep_plan_with_exponentially_many_paths_is_answered() {
    let Plan { mut graph, mut root, .. } = read("LogicalTableScan(table=[[products]])");
    for level in 0..2_000 {
        let operands = [graph.column_of(root, 0), graph.integer(level)];
        let condition = graph.call(Func::Gt, operands);
        let filtered = graph.add(Filter::new(condition), &[root]);
        root = graph.add(SetOp::new(SetKind::Intersect, true), &[root, filtered]);
    }
    assert!(graph.columns_unique(root, &[0].into()));
    assert_eq!(graph.row_count(root), 200.0);
    assert_eq!(graph.cumulative_cost(root), f64::INFINITY);
}

#[test]
fn an_estimate_does_not_restate_a_condition_through_every_projection() {
    let wrap = |inner, level| {
        format!("SELECT CASE WHEN id > {level} THEN id - 1 ELSE id END AS id FROM ({inner})")
    };
    let nested = (0..100).fold("SELECT id FROM products".into(), wrap);
    let Plan { mut graph, root, .. } = read(&format!("SELECT * FROM ({nested}) WHERE id > 0"));
    let nodes = graph.egraph().nodes().len();
    assert_eq!(graph.row_count(root), 100.0);
    assert!(graph.egraph().nodes().len() < nodes + 500);
}

#[test]
fn joins_on_one_key_pass_a_bound_on_without_listing_every_pair_of_tables() {
    let joins = (1..120).map(|n| format!("JOIN products p{n} ON p{n}.id = p0.id")).join(" ");
    let query = format!("SELECT * FROM (SELECT * FROM products WHERE id < 9) p0 {joins}");
    let Plan { mut graph, root, .. } = read(&query);
    let predicates = graph.predicates(root);
    let bounds = predicates.iter().filter(|&&it| graph.func(it) == Some(Func::Lt)).count();
    assert_eq!(bounds, 120);
    assert!(predicates.len() < 2_500, "{}", predicates.len());
}
