//! `hepegg compare` and `--stats`.

use std::fs;

use serde_json::Value;

use super::joins::JOIN_ORDER;
use crate::command::{Ran, hepegg};

const QUERY: &[u8] = b"SELECT MIN(c.name) FROM customers c, products p, orders o
    WHERE o.customer = c.id AND o.product = p.id AND p.title = '<\"Kite\" & co>'";

fn compare(args: &str, stats: &str) -> Ran {
    let files: [(&str, &[u8]); 6] = [
        ("shop.sql", super::SHOP.as_bytes()),
        ("p.hep", JOIN_ORDER.as_bytes()),
        ("stats.csv", stats.as_bytes()),
        ("q/=a&b.sql", QUERY),
        ("q/bad.sql", b"SELECT nothing FROM orders"),
        ("q/scan.sql", b"SELECT id FROM orders WHERE quantity = 1"),
    ];
    hepegg(&format!("compare {args} -s shop.sql -p p.hep --stats stats.csv"), &files)
}

const ROWS: &str = "table,rows\norders,8000\n";

#[test]
fn json_has_each_planner_and_repeats_exactly() {
    let ran = compare("q/=a&b.sql --json --search all", ROWS);
    assert_eq!((ran.status, &*ran.err), (0, ""));
    assert_eq!(ran.out, compare("q/=a&b.sql --json --search all", ROWS).out);
    let json: Value = serde_json::from_str(&ran.out).unwrap();
    let cost = |planner: &str| json[planner]["cost"].as_f64().unwrap();
    assert!(cost("saturation") < cost("hep") && cost("staged") <= cost("hep"));
    assert_eq!(json["saturation"]["stop"], "saturated");
    assert!(json["saturation"]["nodes"].is_u64() && json["volcano"]["plan"].is_string());
    assert_eq!(json["saturation"]["plan"], compare("q/=a&b.sql --best", ROWS).out);
}

#[test]
fn text_says_why_it_stopped_and_by_which_steps() {
    let ran = compare("q/=a&b.sql --max-matches 40", ROWS);
    assert!(ran.out.contains("match limit") && ran.out.contains("FILTER_INTO_JOIN"), "{}", ran.out);
}

#[test]
fn sql_leaves_out_a_column_that_only_orders() {
    let query = b"SELECT c.name FROM customers c, products p, orders o
                  WHERE o.customer = c.id AND o.product = p.id ORDER BY p.price";
    let files: [(&str, &[u8]); 3] =
        [("shop.sql", super::SHOP.as_bytes()), ("p.hep", JOIN_ORDER.as_bytes()), ("q.sql", query)];
    let ran =
        hepegg("compare q.sql -s shop.sql -p p.hep --cost statistics --json --to sql", &files);
    let json: Value = serde_json::from_str(&ran.out).unwrap();
    assert!(json["saturation"]["ratio"].as_f64().unwrap() > 1.0);
    for planner in ["hep", "saturation"] {
        let sql = json[planner]["plan"].as_str().unwrap();
        let columns = sql.split_once("FROM").unwrap().0;
        assert!(columns.contains("name") && !columns.contains("price"), "{sql}");
    }
}

#[test]
fn a_bad_query_fails_alone_in_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let plot = folder.path().join("plot.svg");
    let ran = compare(&format!("q --csv --svg {}", plot.display()), ROWS);
    assert_eq!(ran.status, 1);
    let starts: Vec<_> =
        ran.out.lines().map(|line| line.split(',').take(2).collect::<Vec<_>>().join(" ")).collect();
    let expected =
        ["query planner", "'=a&b hep", "'=a&b saturation", "bad ", "scan hep", "scan saturation"];
    assert_eq!(starts, expected);
    assert!(fs::read_to_string(plot).unwrap().contains(">=a&amp;b<"));
    assert!(compare("q", ROWS).out.contains("1 of 2"));
    assert_eq!(compare("q --json", ROWS).out.lines().count(), 3);
}

#[test]
fn the_exports_hold_the_same_operators() {
    let folder = tempfile::tempdir().unwrap();
    let [dot, json] = ["g.dot", "g.json"].map(|name| folder.path().join(name));
    compare(&format!("q/=a&b.sql --dot {} --egraph {}", dot.display(), json.display()), ROWS);
    let dot = fs::read_to_string(dot).unwrap();
    let egraph: serde_json::Value = fs::read_to_string(json).unwrap().parse().unwrap();
    let nodes = egraph["nodes"].as_object().unwrap();
    let classes: std::collections::HashSet<_> =
        nodes.values().map(|node| node["eclass"].as_str().unwrap()).collect();
    assert_eq!(dot.matches("subgraph").count(), classes.len());
    assert_eq!(dot.matches("[label=\"").count(), nodes.len());
    let mut children = nodes.values().flat_map(|node| node["children"].as_array().unwrap());
    assert!(children.all(|id| nodes.contains_key(id.as_str().unwrap())));
    assert!(classes.contains(egraph["root_eclasses"][0].as_str().unwrap()));
    assert!(dot.contains(r#"'<\"Kite\" &amp; co>'"#));
}

#[test]
fn statistics_change_the_estimates_and_bad_ones_are_placed() {
    // Each row is scanned, has its seven columns read, and is compared.
    let cost = |stats| {
        let json: Value = serde_json::from_str(&compare("q/scan.sql --json", stats).out).unwrap();
        json["hep"]["cost"].as_f64().unwrap()
    };
    assert_eq!(cost(ROWS), 8000.0 * (1.0 + 7.0 + 1.0));
    assert_eq!(cost("\u{feff}Table, Rows\r\nORDERS, 4\r\n\r\n"), 36.0);
    let ran = compare("q/scan.sql --json", "table;column;distinct\norders;quantity;4");
    assert_eq!((ran.status, &*ran.err), (0, ""));
    for (stats, status, message) in [
        ("table,rows\norders,many\n", 2, "stats.csv:2:1"),
        ("table,rows\norders,1,000\n", 2, "this line has 3 fields, and the first has 2"),
        ("table|rows\norders|1\n", 2, "the first line must be `table,rows`"),
        ("table,rows\nordres,1\n", 0, "describes what the schema lacks: ordres"),
    ] {
        let ran = compare("q/scan.sql", stats);
        assert!(ran.status == status && ran.err.contains(message), "{}", ran.err);
    }
}

#[test]
fn a_baseline_is_what_hep_runs() {
    let json = |args| serde_json::from_str::<Value>(&compare(args, ROWS).out).unwrap();
    let (own, other) =
        (json("q/=a&b.sql --json"), json("q/=a&b.sql --json --baseline heuristic-join-order"));
    assert!(other["hep"]["steps"].as_array().unwrap().contains(&"MULTI_JOIN_OPTIMIZE".into()));
    let cost = |json: &Value, planner: &str| json[planner]["cost"].as_f64().unwrap();
    assert!(cost(&other, "hep") < cost(&own, "hep"));
    assert!(cost(&other, "saturation") <= cost(&own, "saturation") * 1.000_001);
}

#[test]
fn ablation_and_the_curve_agree_with_single_searches() {
    let search = |args: &str| {
        let ran = compare(&format!("q/=a&b.sql --json {args}"), ROWS);
        serde_json::from_str::<Value>(&ran.out).unwrap()["saturation"].take()
    };
    let all = search("--ablate --curve --max-matches 80");
    let without = all["without"].as_array().unwrap();
    let without = |rule| &without.iter().find(|it| it["rule"] == rule).unwrap()["cost"];
    assert_eq!(
        without("JOIN_ASSOCIATE"),
        &search("--max-matches 80 --without JOIN_ASSOCIATE")["cost"]
    );
    assert!(without("JOIN_ASSOCIATE").as_f64() > all["cost"].as_f64());
    for (point, matches) in all["curve"].as_array().unwrap().iter().zip([0, 20, 40, 80]) {
        assert_eq!(point["matches"], matches);
        assert_eq!(point["cost"], search(&format!("--max-matches {matches}"))["cost"]);
    }

    let folder = tempfile::tempdir().unwrap();
    let plot = folder.path().join("curve.svg");
    let ran = compare(&format!("q --curve --max-matches 40 --csv --svg {}", plot.display()), ROWS);
    assert!(
        ran.out.contains("\n'=a&b,saturation,20,") && ran.out.contains("\nbad,,"),
        "{}",
        ran.out
    );
    assert_eq!(fs::read_to_string(plot).unwrap().matches("<circle").count(), 4);
    assert_eq!(compare("q --without SORT_REMOVE", ROWS).status, 2);
}
