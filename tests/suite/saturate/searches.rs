//! What each search does, mostly on declared operators, each of which costs 1.

use hepegg::egg::SimpleScheduler;
use hepegg::metadata::Metadata;
use hepegg::plan::{Graph, Kind, Rel};
use hepegg::saturate::{Budget, CostModel, Search, Start, StatisticsCost, Stop, Strategy};

use super::{Case, SHOP, STRATEGIES, at_most, steps, text};

const OPERATORS: &str = "operator a 0\noperator b 0\noperator f 1\noperator g 1\noperator j 2\n";

fn declared(program: &str, plan: &str) -> Case {
    Case::new("", &format!("{OPERATORS}{program}"), plan)
}

fn plans(case: &Case) -> [String; 3] {
    STRATEGIES
        .map(|strategy| text(&case.search(|s| s.with_strategy(strategy).with_start(Start::Input))))
}

#[test]
fn staging_finds_what_hep_discarded_and_saturation_what_staging_missed() {
    let rewrites = "rewrite GROW: (f ?x) => (g (g ?x))\nrewrite DROP: (f (f ?x)) => ?x
                    rewrite BACK: (g (g (g (g ?x)))) => ?x\n";
    let discarding = declared(&format!("{rewrites}rule GROW\nrule DROP"), "f\n  f\n    a\n");
    assert_eq!(plans(&discarding), ["a\n"; 3]);
    let too_early = declared(&format!("{rewrites}rule BACK\nrule GROW"), "f\n  f\n    a\n");
    assert_eq!(plans(&too_early), ["a\n", "f\n  f\n    a\n", "a\n"]);
    let from_hep = too_early.search(|search| search.with_strategy(Strategy::Staged));
    assert_eq!(text(&from_hep), "a\n");
    assert_eq!(steps(&too_early.search(|search| search)), ["GROW", "GROW", "BACK"]);
    let repeated = format!("{rewrites}repeat {{\nrule BACK\nrule GROW\n}}");
    let found = declared(&repeated, "f\n  f\n    a\n")
        .search(|search| search.with_strategy(Strategy::Staged).with_start(Start::Input));
    assert_eq!((found.stop, found.egraph().number_of_classes()), (Stop::Saturated, 4));
}

#[test]
fn a_stage_keeps_its_match_limit_and_order() {
    for (order, fired) in [("top_down", "OUTER"), ("bottom_up", "INNER")] {
        let program = format!(
            "rewrite OUTER: (f ?x) => (g ?x)\nrewrite INNER: a => b
             order {order}\nlimit 1\nrules OUTER INNER"
        );
        let found = declared(&program, "f\n  a\n")
            .search(|search| search.with_strategy(Strategy::Staged).with_start(Start::Input));
        let has = |operator| found.to_dot().contains(&format!("label=\"{operator}\""));
        assert_eq!((has("g"), has("b")), (fired == "OUTER", fired == "INNER"), "{order}");
    }
}

#[test]
fn a_repeated_variable_matches_once_its_classes_merge() {
    let program = "rewrite SAME: (j ?x ?x) => ?x\nrewrite AB: a => b\nregister SAME AB";
    assert_eq!(plans(&declared(program, "j\n  a\n  b\n"))[0], "a\n");
}

#[test]
fn volcano_matches_upward_from_a_new_operator() {
    let program =
        "rewrite TOP: (f (g ?x)) => ?x\nrewrite LOW: (j ?x ?y) => (g ?x)\nregister TOP LOW";
    let found = declared(program, "f\n  j\n    a\n    b\n")
        .search(|search| search.with_strategy(Strategy::Volcano));
    assert_eq!((&*text(&found), found.spent.matches), ("a\n", 2));
    assert_eq!(steps(&found), ["LOW", "TOP"]);
}

#[test]
fn volcano_fires_substitutions_first_and_honours_pruning() {
    let matches = |marks: &str| {
        let program = format!(
            "rewrite GROW: (f ?x) => (g ?x)\nrewrite CUT {marks}: (f ?x) => ?x\nregister GROW CUT"
        );
        declared(&program, "f\n  a\n").search(|s| s.with_strategy(Strategy::Volcano)).spent.matches
    };
    assert_eq!(matches("substituting"), 2);
    assert_eq!(matches("pruning"), 2);
    assert_eq!(matches("substituting pruning"), 1);
}

#[test]
fn each_budget_ends_rules_that_grow_forever() {
    let rewrite = "rewrite GROW: (f ?x) => (f (g ?x))\nregister GROW\nlimit 1000000\nclass none";
    let case = declared(rewrite, "f\n  a\n");
    for (budget, stop) in [
        (Budget::default().with_nodes(50), Stop::NodeLimit),
        (at_most(30), Stop::MatchLimit),
        (Budget::default().with_iterations(5), Stop::IterationLimit),
    ] {
        for strategy in [Strategy::Saturation, Strategy::Volcano] {
            let found = case.search(|search| search.with_strategy(strategy).with_budget(budget));
            assert_eq!((found.stop, &*text(&found)), (stop, "f\n  a\n"), "{strategy:?}");
            assert!(found.spent.matches <= budget.matches && found.spent.nodes <= budget.nodes + 2);
            assert!(found.spent.iterations <= budget.iterations);
        }
    }
}

#[test]
fn the_extractor_handles_cycles_and_depth() {
    let mut case = declared("rewrite CUT: (g ?x) => ?x\nregister CUT", "g\n  f\n    a\n");
    let Case { input, .. } = &mut case;
    let like = input.graph.input(input.root);
    for _ in 0..20_000 {
        input.root = input.graph.with_inputs(like, &[input.root]);
    }
    let found = case.search(|search| search);
    assert_eq!((found.hep_cost, found.cost, found.stop), (20_003.0, 20_002.0, Stop::Saturated));
    assert_eq!(steps(&found), ["CUT"]);
}

#[test]
fn the_root_keeps_the_convention_that_is_asked_for() {
    let program = "operator A 0 convention P\noperator F 1 convention P\noperator G 1 convention P
        converter CA guaranteed NONE P: a => A
        converter CF guaranteed NONE P: (f ?x) => (F ?x)
        converter CG guaranteed NONE P: (g ?x) => (G ?x)
        rewrite SHRINK: (f (f ?x)) => (g ?x)
        rewrite VANISH: (g ?x) => b
        register CA CF CG SHRINK VANISH\nrequest P\nconverters guaranteed";
    let found = declared(program, "f\n  f\n    a\n").search(|search| search);
    assert_eq!(text(&found), "G\n  A\n");
}

#[test]
fn the_root_keeps_its_names() {
    let query =
        "SELECT id AS x, amount AS y FROM (SELECT * FROM refunds WHERE id > 1) WHERE id < 9";
    let program = "register PROJECT_REMOVE FILTER_MERGE FILTER_PROJECT_TRANSPOSE";
    let found = Case::new(SHOP, program, query).search(|search| search);
    assert!(found.beats_hep());
    assert!(text(&found).starts_with("LogicalProject(x=[$0], y=[$1])"), "{}", text(&found));
}

#[test]
fn names_go_to_the_operators_that_make_the_columns() {
    let plan = "\
LogicalProject(twice=[$0], times=[$1])
  LogicalAggregate(group=[{0}], n=[COUNT()])
    LogicalFilter(condition=[>($0, 1)])
      LogicalProject(x=[*($0, 2)])
        LogicalTableScan(table=[[refunds]])
";
    let renamed = "\
LogicalAggregate(group=[{0}], times=[COUNT()])
  LogicalFilter(condition=[>($0, 1)])
    LogicalProject(twice=[*($0, 2)])
      LogicalTableScan(table=[[refunds]])
";
    assert_eq!(text(&Case::new(SHOP, "register PROJECT_REMOVE", plan).search(|s| s)), renamed);
}

#[test]
fn a_scan_needs_a_project_for_its_names_unless_any_will_do() {
    let case = Case::new(SHOP, "register PROJECT_REMOVE", "SELECT id AS x, amount FROM coupons");
    assert!(!case.search(|search| search).beats_hep());
    let found = case.search(|search| search.with_any_names());
    assert_eq!(text(&found), "LogicalTableScan(table=[[coupons]])\n");
}

#[test]
fn a_variable_takes_the_names_of_its_new_input() {
    let plan = "\
LogicalAggregate(group=[{}], n=[COUNT()])
  LogicalCorrelate(correlation=[$cor0], joinType=[inner], requiredColumns=[{0}])
    LogicalProject(amount=[$0], id=[$1])
      LogicalTableScan(table=[[coupons]])
    LogicalFilter(condition=[=($0, $cor0.amount)])
      LogicalTableScan(table=[[orders]])
";
    let found = Case::new(SHOP, "register PROJECT_REMOVE", plan).search(|search| search);
    let expected = plan.replace("LogicalProject(amount=[$0], id=[$1])\n      ", "");
    assert_eq!(text(&found), expected.replace("$cor0.amount", "$cor0.id"));
}

#[test]
fn a_member_that_makes_its_parent_cheaper_is_kept() {
    struct GNeedsF;
    impl CostModel for GNeedsF {
        fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
            let is = |rel, operator| graph.operator_text(rel) == operator;
            if is(rel, "g") && !is(graph.input(rel), "f") { 10.0 } else { 1.0 }
        }
    }
    let plan = "j\n  g\n    f\n      a\n  f\n    b\n";
    let found = declared("rewrite B: (f a) => b\nrewrite A: (f b) => a\nregister A B", plan)
        .search(|search| search.with_cost(GNeedsF));
    assert_eq!(text(&found), "j\n  g\n    f\n      a\n  a\n");
}

#[test]
fn a_search_rewrites_inside_sub_queries() {
    let query = "SELECT name FROM customers c WHERE EXISTS (SELECT 1 FROM orders o, products p
                 WHERE o.product = p.id AND p.title = 'Kite' AND o.customer = c.id)";
    let found =
        Case::new(SHOP, "rule FILTER_INTO_JOIN", query).search(|s| s.with_cost(StatisticsCost));
    assert_eq!(steps(&found), ["FILTER_INTO_JOIN"]);
    assert!(!text(&found).contains("condition=[true]"), "{}", text(&found));
}

#[test]
fn a_rule_that_makes_variables_still_saturates() {
    let query = "SELECT c.name FROM customers c JOIN orders o ON o.customer = c.id";
    let found = Case::new(SHOP, "register JOIN_TO_CORRELATE JOIN_COMMUTE", query).search(|s| s);
    assert_eq!(found.stop, Stop::Saturated);
    assert_eq!(found.to_dot().matches("LogicalCorrelate").count(), 2);
}

#[test]
fn calcite_cost_is_the_cumulative_cost() {
    let query =
        "SELECT name, (SELECT MAX(quantity) FROM orders WHERE customer = c.id) FROM customers c";
    for program in ["", "rule PROJECT_SUB_QUERY_TO_CORRELATE"] {
        let case = Case::new(SHOP, program, query);
        let mut plan = case.hep().plan;
        let ratio = case.search(|search| search).hep_cost / plan.graph.cumulative_cost(plan.root);
        assert!((ratio - 1.0).abs() < 1e-12, "{program}: {ratio}");
    }
}

#[test]
fn a_scheduler_and_a_cost_of_ones_own_plug_in() {
    struct DearFilters;
    impl CostModel for DearFilters {
        fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
            if graph.kind(rel) == Kind::Filter { 10.0 } else { 1.0 }
        }
    }
    let case = Case::new(SHOP, "register FILTER_TO_CALC", "SELECT id FROM orders WHERE id > 1");
    let (runner, rewrites) = Search::new(&case.program).with_cost(DearFilters).prepare(case.hep());
    let runner = runner.with_scheduler(SimpleScheduler).run(&rewrites);
    let found = rewrites.finish(runner);
    assert_eq!((found.hep_cost, found.cost, found.stop), (12.0, 3.0, Stop::Saturated));
}
