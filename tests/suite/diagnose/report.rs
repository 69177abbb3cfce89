use std::process::Command;

use crate::case_file::tests_dir;
use crate::command::hepegg;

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
