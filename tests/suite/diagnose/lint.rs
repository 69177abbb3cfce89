use hepegg::diagnose::{Lint, lint};
use hepegg::program::Program;

use crate::command::hepegg;

#[test]
fn each_mistake_is_found_on_its_line_with_what_to_write() {
    let cases = [
        (
            "rule FILTER_MERGE\norder top_down",
            Lint::DeadSetting,
            2,
            "before the instruction on line 1",
        ),
        ("limit 3\nlimit 4\nrule FILTER_MERGE", Lint::DeadSetting, 1, "remove it"),
        (
            "order top_down\nsubprogram {\nrule FILTER_MERGE\n}",
            Lint::DeadSetting,
            1,
            "inside the block",
        ),
        (
            "group {\nrules FILTER_MERGE PROJECT_MERGE UNION_MERGE CALC_MERGE\n}",
            Lint::GroupOrder,
            1,
            "`rules FILTER_MERGE PROJECT_MERGE UNION_MERGE CALC_MERGE`",
        ),
        ("limit 0\nrule FILTER_MERGE", Lint::ZeroLimit, 1, "`limit 1`"),
        (
            "\nsubprogram {\nrule FILTER_MERGE\nrule PROJECT_MERGE\n}",
            Lint::SubprogramRunsOnce,
            2,
            "`repeat {`",
        ),
        ("class FilterMergeRule", Lint::SelectsNothing, 1, "`register FILTER_MERGE`"),
        (
            "group {\nrule FILTER_MERGE\nlookup \"FilterMergRule\"\n}",
            Lint::SelectsNothing,
            3,
            "`FilterMergeRule`",
        ),
        ("limit 1\nrule JOIN_COMMUTE\nlimit none\nrule JOIN_COMMUTE", Lint::Loop, 4, "`limit 1`"),
        (
            "rules PROJECT_FILTER_TRANSPOSE FILTER_PROJECT_TRANSPOSE",
            Lint::Loop,
            1,
            "separate instructions",
        ),
        ("repeat {\nlimit 1\nrule JOIN_COMMUTE\n}", Lint::Loop, 1, "`repeat 3 {`"),
        (
            "operator f 1\noperator g 1\nrewrite F: (f ?x) => (g ?x)\nrewrite G: (g ?x) => (f ?x)\nrules F G",
            Lint::Loop,
            5,
            "separate",
        ),
    ];
    for (text, kind, line, help) in cases {
        let findings = lint(&Program::parse(text).unwrap(), 0).unwrap();
        let found: Vec<_> =
            findings.iter().map(|f| (f.kind, f.place.as_ref().unwrap().line())).collect();
        assert_eq!(found, [(kind, line)], "{text}");
        assert!(findings[0].help.contains(help), "{text}: {}", findings[0].help);
        assert_eq!(findings[0].example.is_some(), kind == Lint::Loop);
    }
}

#[test]
fn a_sound_program_has_no_finding() {
    let programs = [
        "order top_down\nextern Theirs\nlimit 2\nrule JOIN_COMMUTE",
        "repeat 1 {\nrule FILTER_MERGE\nrule PROJECT_MERGE\n}",
        "subprogram {\norder top_down\nrule FILTER_MERGE\n}",
        "class FilterMergeRule\nregister FILTER_MERGE",
        "rule PROJECT_FILTER_TRANSPOSE\nrule FILTER_PROJECT_TRANSPOSE",
    ];
    for text in programs {
        assert!(lint(&Program::parse(text).unwrap(), 0).unwrap().is_empty(), "{text}");
    }
}

#[test]
fn the_command_prints_a_line_for_each_finding() {
    let files: [(&str, &[u8]); 2] =
        [("bad.hep", b"rule FILTER_MERGE\nlimit 0"), ("good.hep", b"rule FILTER_MERGE")];
    let ran = hepegg("lint bad.hep --json", &files);
    let lines: Vec<serde_json::Value> = ran.out.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((ran.status, lines.len()), (1, 2));
    assert!(lines.iter().all(|line| line["line"] == 2 && line["message"].is_string()));
    let ran = hepegg("lint good.hep", &files);
    assert_eq!((ran.status, &*ran.out), (0, ""));
}
