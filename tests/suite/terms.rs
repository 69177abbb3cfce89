//! Plans as terms for egg, and back.

use hepegg::Plan;
use hepegg::egg::{AstSize, Extractor, RecExpr, rewrite};
use hepegg::format::{Dialect, Reader, read_schema, to_json, to_sql};
use hepegg::generate::{Generator, SCHEMA};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::terms::{self, Runner, Term};

use crate::case_file::all_cases;

/// The plan after it has been a term, and that a string.
fn through_a_string(plan: &Plan) -> Plan {
    let (context, term) = terms::from_plan(plan);
    let parsed: RecExpr<Term> = term.to_string().parse().unwrap();
    context.to_plan(&parsed).unwrap_or_else(|error| panic!("{error}\n{}", term.pretty(100)))
}

/// JSON has every type, but also shows which operators are shared, so both sides are interned.
fn assert_same(name: &str, plan: &Plan) {
    let spelt = |plan: &Plan| {
        let mut plan = plan.clone();
        plan.root = plan.graph.snapshot(plan.root);
        (plan.to_text().unwrap(), to_json(&plan).ok())
    };
    assert_eq!(spelt(&through_a_string(plan)), spelt(plan), "{name}");
}

#[test]
fn the_plans_of_every_case_come_back_whole() {
    for case in all_cases() {
        let program = case.program().unwrap();
        let plan = case.plan("before", &program).unwrap();
        assert_same(&case.name, &plan);
        assert_same(&case.name, &HepPlanner::new(&program).run(plan).unwrap().plan);
    }
}

#[test]
fn generated_plans_come_back_whole() {
    let catalog = std::sync::Arc::new(read_schema(SCHEMA).unwrap());
    for seed in 0..300 {
        assert_same(&format!("seed {seed}"), &Generator::new(catalog.clone(), seed).plan(4));
    }
}

#[test]
fn an_engines_query_keeps_its_sql_and_its_text_stays_text() {
    let query = r#"SELECT ename AS "a ""b"" (c)", initcap(ename) || ' 100% \ (é) ;', '', sal::text
        FROM emp WHERE ename ILIKE 'x''y%' ORDER BY deptno"#;
    let plan = Reader::new().dialect(Dialect::Postgres).read(query).unwrap();
    let sql = |plan: &Plan| to_sql(plan, Dialect::Postgres).unwrap();
    assert_eq!(sql(&through_a_string(&plan)), sql(&plan));

    let (context, term) = terms::from_plan(&plan);
    let dot = Runner::new(context).with_expr(&term).egraph.dot().to_string();
    assert!(dot.contains("label = \"'a %22b%22 (c)'\"") && !dot.contains('\\'), "{dot}");
}

#[test]
fn stock_rules_reach_the_plan_that_hep_does() {
    let program = Program::parse("rules FILTER_INTO_JOIN FILTER_PROJECT_TRANSPOSE PROJECT_MERGE");
    let query =
        "SELECT e FROM (SELECT ename e, sal FROM emp JOIN dept USING (deptno)) WHERE sal > 9";
    let (program, plan) = (program.unwrap(), Reader::new().read(query).unwrap());
    let (context, start) = terms::from_plan(&plan);
    let (_, goal) = terms::from_plan(&HepPlanner::new(&program).run(plan).unwrap().plan);
    assert_ne!(start, goal);

    let runner = Runner::new(context).with_explanations_enabled().with_expr(&start);
    let mut runner = runner.run(&terms::rewrites(&program));
    let proof = runner.explain_equivalence(&start, &goal).get_flat_string();
    assert!(proof.contains("Rewrite=> FILTER_INTO_JOIN"), "{proof}");
}

#[test]
fn a_step_that_is_no_equality_merges_nothing() {
    let plan = Reader::new().read("SELECT COUNT(*) c FROM emp ORDER BY c").unwrap();
    let program = Program::parse("rule SORT_REMOVE_REDUNDANT").unwrap();
    let (context, start) = terms::from_plan(&plan);
    let firings = HepPlanner::new(&program).run(plan).unwrap().firings;
    assert!(firings[0].one_way.is_some());
    let runner = Runner::new(context).with_expr(&start).run(&terms::rewrites(&program));
    assert_eq!(runner.egraph[runner.roots[0]].len(), 1);
}

#[test]
fn a_closed_run_keeps_its_equalities_there_and_back() {
    let plan = Reader::new().read("SELECT ename FROM emp JOIN dept USING (deptno) WHERE sal > 9");
    let program = Program::built_in("standard").unwrap();
    let closed = HepPlanner::new(&program).run(plan.unwrap()).unwrap().close();
    let (egraph, classes) = terms::from_egraph(closed.egraph());
    let root = classes[&closed.input];
    assert!(closed.input != closed.result && root == classes[&closed.result]);
    let (_, best) = Extractor::new(&egraph, AstSize).find_best(root);
    assert!(egraph.analysis.to_plan(&best).unwrap().to_text().unwrap().contains("LogicalJoin"));

    let (back, ids) = terms::to_egraph(&egraph).unwrap();
    let (again, classes) = terms::from_egraph(&back);
    assert_eq!(again[classes[&ids[&root]]].len(), egraph[root].len());
    assert_eq!(again.number_of_classes(), egraph.number_of_classes());
}

#[test]
fn a_term_that_is_no_plan_is_an_error_that_says_why() {
    let (context, start) = terms::from_plan(&Reader::new().read("SELECT * FROM dept").unwrap());
    for (term, complaint) in [
        ("(filter (> $7 1) (scan 'dept'))", "column $7 is out of range"),
        ("(filter 5 (scan 'dept'))", "not BOOLEAN"),
        ("(filter true)", "takes 1 input"),
        ("(join inner)", "takes join_type, condition, and then its inputs"),
        ("(join sideways true (scan 'dept') (scan 'dept'))", "expected a join type"),
        ("(scan 'nowhere')", "unknown table `nowhere`"),
        ("(filter (search $0 1) (scan 'dept'))", "must be a `set`"),
        ("(filter (frobnicate $0) (scan 'dept'))", "expected a scalar, found `frobnicate`"),
        ("(filter* (list (:colour 1)) true (scan 'dept'))", "`(:variables VALUE)`"),
        ("(aggregate (list 99999999999) (list) (scan 'dept'))", "a smaller number"),
        ("(+ 1 2)", "expected an operator"),
    ] {
        let error = context.to_plan(&term.parse().unwrap()).unwrap_err().to_string();
        assert!(error.contains(complaint), "{term}: {error}");
    }

    // Stock rules pass over such terms.
    let mut rewrites = terms::rewrites(&Program::built_in("standard").unwrap());
    rewrites.push(rewrite!("break"; "(project ?exprs ?names ?x)" => "(filter ?names ?x)"));
    let runner = Runner::new(context).with_expr(&start).run(&rewrites);
    assert!(terms::to_egraph(&runner.egraph).is_err());
}
