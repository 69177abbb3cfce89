use std::process::Command;

use hepegg::Plan;
use hepegg::diagnose::{Report, Trace};
use hepegg::format::Reader;
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::saturate::{CalciteCost, CostModel};
use itertools::Itertools;
use serde::Deserialize;

use crate::case_file::{all_cases, tests_dir};
use crate::command::hepegg;

/// The data of a page.
#[derive(Deserialize)]
struct Page {
    pieces: Vec<String>,
    texts: Vec<Vec<usize>>,
    operators: Vec<(usize, Vec<usize>)>,
    steps: Vec<Step>,
    costs: Vec<Option<f64>>,
}

#[derive(Deserialize)]
struct Step {
    before: usize,
    after: usize,
    moves: Vec<[usize; 4]>,
}

impl Page {
    fn of(report: &Report) -> Self {
        let html = report.to_html();
        let (_, data) = html.split_once("type=\"application/json\">").unwrap();
        serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
    }

    fn plan_text(&self, operator: usize, depth: usize) -> String {
        let (text, inputs) = &self.operators[operator];
        let own = self.texts[*text].iter().map(|&piece| &self.pieces[piece]).join("");
        let inputs = inputs.iter().map(|&input| self.plan_text(input, depth + 1)).join("");
        format!("{}{own}\n{inputs}", "  ".repeat(depth))
    }
}

fn record(program: &Program, plan: &Plan) -> Report {
    Report::record("a plan", &HepPlanner::new(program), plan, &CalciteCost)
}

#[test]
fn a_page_replays_to_the_plans_and_costs_of_a_trace() {
    for case in all_cases().iter().step_by(2) {
        let program = case.program().unwrap();
        let plan = case.plan("before", &program).unwrap();
        let mut trace = Trace::record(&HepPlanner::new(&program), plan.clone());
        for report in [record(&program, &plan), Report::new("a plan", &mut trace, &CalciteCost)] {
            let mut page = Page::of(&report);
            let steps = std::mem::take(&mut page.steps);
            assert_eq!(steps.len(), trace.steps.len(), "{}", case.name);
            for (index, (step, traced)) in steps.iter().zip(&trace.steps).enumerate() {
                let before = page.plan_text(step.before, 0);
                for &[operator, position, old, new] in &step.moves {
                    assert_eq!(
                        std::mem::replace(&mut page.operators[operator].1[position], new),
                        old
                    );
                }
                let expected =
                    [traced.before, traced.after].map(|it| trace.graph.plan_text(it).unwrap());
                assert_eq!([before, page.plan_text(step.after, 0)], expected, "{}", case.name);
                let cost = CalciteCost.plan_cost(&mut trace.graph, traced.after);
                let error = (page.costs[index + 1].unwrap() - cost).abs();
                assert!(error <= cost * 1e-12, "{}", case.name);
            }
        }
    }
}

#[test]
fn a_page_grows_as_the_firings_do_and_not_as_the_plan_above_them() {
    let program = Program::parse("rule FILTER_TO_CALC").unwrap();
    let [short, long] = [60, 600].map(|count| {
        let branch = |number| format!("SELECT * FROM emp WHERE sal > {number}");
        let plan = Reader::new().read((0..count).map(branch).join(" UNION ALL ")).unwrap();
        let page = Page::of(&record(&program, &plan));
        // A branch has a union, a projection and a filter, in the input and in the run, and a Calc.
        assert!(page.steps.len() == count && page.operators.len() <= 8 * count);
        page.costs
    });
    assert!(short.iter().all(Option::is_some));
    assert!((100..500).contains(&long.iter().flatten().count()) && long[600].is_some());
    assert!(long.windows(20).all(|costs| costs.iter().any(Option::is_some)));
}

#[test]
fn a_page_does_not_repeat_the_items_that_a_firing_leaves_in_a_long_list() {
    let item = |number| format!("(SELECT MAX(losal) FROM salgrade WHERE grade = {number})");
    let plan =
        Reader::new().read(format!("SELECT {} FROM emp", (0..100).map(item).join(", "))).unwrap();
    let page = Page::of(&record(&Program::built_in("subquery").unwrap(), &plan));
    let bytes = page.pieces.iter().map(String::len).sum::<usize>();
    assert_eq!(page.steps.len(), 100);
    assert!(bytes < 15 * plan.to_text().unwrap().len(), "{bytes}");
}

#[test]
fn a_report_needs_no_other_file_and_keeps_users_text_out_of_its_markup() {
    let query = b"SELECT id + 1 AS \"</script><b>\" FROM orders WHERE id > 1";
    let page = hepegg("report q.sql -s schema.sql", &[("q.sql", query)]).out;
    assert!(page.contains("\\u003c/script>\\u003cb>") && !page.contains("<b>"));
    assert!(!page.contains(" src=") && !page.contains(" href=") && !page.contains("url("));
}

#[test]
#[ignore = "needs Node and Chromium"]
fn a_report_works_in_a_browser() {
    let mut node = Command::new("node");
    node.args(["--test", "report.test.js"]).current_dir(tests_dir().join("browser"));
    let output = node.env("HEPEGG", env!("CARGO_BIN_EXE_hepegg")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn a_report_says_where_the_run_departs_from_calcite() {
    let query = b"SELECT m FROM customers c,
        LATERAL (SELECT MAX(total) m FROM (SELECT quantity total FROM orders WHERE customer = c.id)) t";
    let page = hepegg("report q.sql -s schema.sql -p calcite-standard", &[("q.sql", query)]).out;
    assert!(page.contains("decorrelate departs from Calcite"));
}
