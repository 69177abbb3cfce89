use hepegg::diagnose::{Variation, vary};
use hepegg::hep::HepPlanner;
use hepegg::program::{MatchOrder, Program};
use hepegg::saturate::CalciteCost;

use crate::command::hepegg;
use crate::toys;

#[test]
fn the_pair_of_rules_that_makes_the_difference_is_named() {
    let rewrites = "rewrite X: (f ?x) => (g ?x)\nrewrite Y: (f ?x) => ?x\n\
                    rewrite P: b => c\nrewrite Q: (u ?x ?y ?z) => ?x\n";
    for instructions in ["rules X P Q Y", "rule X\nrule P\nrule Q\nrule Y"] {
        let (program, plan) = toys::read(&format!("{rewrites}{instructions}"), "j\n f\n  a\n b");
        let points = vary(&program, &plan, &CalciteCost, 0..16);
        let plans: Vec<_> = points.iter().map(|point| point.result.clone().unwrap().0).collect();
        assert_eq!(plans, ["j\n  g\n    a\n  c\n", "j\n  a\n  c\n"]);
        assert_eq!(format!("{:?}", points[1].pair), "Some([Y, X])");

        let text = points[1].variations[0].apply(&program).text().unwrap().to_owned();
        let outcome = HepPlanner::new(&Program::parse(text.as_str()).unwrap()).run(plan).unwrap();
        assert_eq!(outcome.plan.to_text().unwrap(), plans[1], "{text}");
    }
}

#[test]
fn a_match_order_can_make_the_difference() {
    let program = "rewrite X: (f a) => c\nrewrite Y: a => b\nrules X Y";
    let (program, plan) = toys::read(program, "f\n a");
    let points = vary(&program, &plan, &CalciteCost, 0..4);
    assert_eq!(points[1].variations, [Variation::Order(MatchOrder::BottomUp)]);
    assert!(points.len() == 2 && points[1].pair.is_none());
}

#[test]
fn a_folder_gets_a_line_for_each_query() {
    let files: [(&str, &[u8]); 3] = [
        ("q/one.sql", b"SELECT * FROM (SELECT id FROM orders) WHERE id > 1"),
        ("q/two.sql", b"TABLE orders"),
        ("my.hep", b"rules FILTER_TO_CALC FILTER_PROJECT_TRANSPOSE"),
    ];
    let ran = hepegg("vary q -s schema.sql -p my.hep", &files);
    assert!(ran.out.contains("1 of 2 queries have more than one result"), "{}", ran.out);
    assert!(ran.out.contains("FILTER_PROJECT_TRANSPOSE before FILTER_TO_CALC"), "{}", ran.out);
    assert_eq!(hepegg("vary q -s schema.sql -p my.hep --json", &files).out.lines().count(), 2);
}
