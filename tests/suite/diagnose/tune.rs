use hepegg::diagnose::{Tuner, Variation};
use hepegg::hep::HepPlanner;
use hepegg::program::{MatchOrder, Program};
use hepegg::saturate::CalciteCost;
use serde_json::Value;

use super::read;
use crate::case_file::all_cases;
use crate::command::{Ran, hepegg};

fn tune(options: &str) -> Ran {
    let query = |city| {
        format!("SELECT name FROM customers c, orders o WHERE c.id = customer AND city = '{city}'")
    };
    let [first, second] = ["Ghent", "Lyon"].map(query);
    let files = [
        ("q/a.sql", first.as_bytes()),
        ("q/b.sql", second.as_bytes()),
        ("my.hep", b"register FILTER_INTO_JOIN\nrule PROJECT_MERGE"),
    ];
    hepegg(&format!("tune q -s schema.sql -p my.hep {options}"), &files)
}

#[test]
fn a_rule_that_saturation_needs_is_added_and_pays_on_another_query() {
    let answer: Value = tune("--json").out.parse().unwrap();
    assert!(answer["held_out"]["ratio"].as_f64().unwrap() < 0.5, "{answer}");
    let program = Program::parse(answer["program"].as_str().unwrap()).unwrap();
    assert_eq!(program.to_java(), answer["java"]);
    assert!(program.to_java().contains(".addRuleInstance(CoreRules.FILTER_INTO_JOIN)"));
}

#[test]
#[ignore = "needs Java and the Calcite driver"]
fn calcite_confirms_the_plans_of_a_tuned_program() {
    let ran = tune(&format!("--confirm --driver {}", crate::command::driver_jar().display()));
    assert!(ran.status == 0 && ran.out.contains("Calcite gives the same plans"), "{}", ran.out);
}

#[test]
fn a_program_is_not_made_cheaper_by_leaving_a_sub_query_in() {
    let query = "SELECT ename FROM emp WHERE sal > (SELECT max(losal) FROM salgrade)";
    let (program, plan) = read("rule FILTER_SUB_QUERY_TO_CORRELATE", query);
    let tuned = Tuner::new(&program, CalciteCost).run(&[plan]).unwrap();
    assert!(tuned.edits.is_empty() && tuned.tried > 0, "{:?}", tuned.edits);
}

#[test]
fn a_program_that_is_written_out_reads_back_and_does_the_same() {
    for case in all_cases().iter().filter(|case| case.name.starts_with("generated")) {
        let changed = Variation::Order(MatchOrder::TopDown).apply(&case.program().unwrap());
        let again = Program::parse(changed.text().unwrap()).unwrap();
        let [first, second] = [&changed, &again].map(|program| {
            let outcome =
                HepPlanner::new(program).stop_after(50).run(case.plan("before", program)?)?;
            Ok::<_, hepegg::Error>(format!("{:?}", outcome.firings))
        });
        assert_eq!(first.ok(), second.ok(), "{}", case.name);
    }
}

#[test]
fn java_has_a_planner_for_each_stage() {
    let text = "limit 2\nrule FILTER_MERGE\nstage {\noption large_plan\nregister PROJECT_MERGE\n\
                class ProjectMergeRule\n}\nrules PruneEmptyRules.SORT_INSTANCE UNION_MERGE";
    assert_eq!(
        Program::parse(text).unwrap().to_java(),
        "\
HepProgram program = HepProgram.builder()
    .addMatchLimit(2)
    .addRuleInstance(CoreRules.FILTER_MERGE)
    .build();
HepPlanner planner = new HepPlanner(program);
planner.setRoot(rel);
rel = planner.findBestExp();

HepProgram program2 = HepProgram.builder()
    .addRuleClass(ProjectMergeRule.class)
    .build();
HepPlanner planner2 = new HepPlanner(program2);
planner2.setLargePlanMode(true);
planner2.addRule(CoreRules.PROJECT_MERGE);
planner2.setRoot(rel);
rel = planner2.findBestExp();

HepProgram program3 = HepProgram.builder()
    .addMatchLimit(2)
    .addRuleCollection(List.of(
        PruneEmptyRules.SORT_INSTANCE,
        CoreRules.UNION_MERGE))
    .build();
HepPlanner planner3 = new HepPlanner(program3);
planner3.setRoot(rel);
rel = planner3.findBestExp();
"
    );
}

#[test]
#[ignore = "needs Java and the Calcite driver"]
fn the_java_for_every_instruction_and_rule_compiles() {
    let names = hepegg::rules::all().iter().map(|rule| rule.spec().name());
    let names = itertools::join(names.filter(|name| !name.starts_with("ShardingSphere.")), " ");
    let text = format!(
        "option no_dag\noption large_plan\noption fired_rules_cache\nrequest ENUMERABLE\n\
         register FILTER_MERGE\nclass FilterMergeRule\nlookup FilterMergeRule\nlimit none\n\
         converters optional\ncommon_subexpressions\norder top_down\nrepeat {{\nrule UNION_MERGE\n}}\n\
         group {{\nrules {names}\n}}\ndecorrelate\ndecorrelate top_down\ntrim\nset simplify false\n\
         variant A of AGGREGATE_REDUCE_FUNCTIONS functions AVG if aggregate has_keys\n\
         variant B of FILTER_PROJECT_TRANSPOSE \"Mine\" bloat 5 copy_filter false \
         operand LogicalFilter if project not has_over if filter not correlated\n\
         variant C of PROJECT_JOIN_TRANSPOSE preserve_expressions false if join left\n\
         variant D of AGGREGATE_JOIN_TRANSPOSE allow_functions true\n\
         variant E of FILTER_REDUCE_EXPRESSIONS match_nullability false\nrules A B C D E"
    );
    let packages = "plan plan.hep rel rel.core rel.logical rel.rules adapter.enumerable interpreter rex sql sql2rel tools";
    let imports =
        packages.split(' ').map(|package| format!("import org.apache.calcite.{package}.*;"));
    let (imports, java) = (imports.collect::<String>(), Program::parse(&text).unwrap().to_java());
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("Tuned.java");
    let class = format!(
        "{imports} import java.util.List; class Tuned {{ void run(RelNode rel) {{\n{java}}} }}"
    );
    std::fs::write(&file, class).unwrap();
    let mut javac = std::process::Command::new("javac");
    let output = javac.arg("-cp").args([crate::command::driver_jar(), file]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
