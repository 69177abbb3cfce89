//! Queries as reporting tools and object mappers write them, in any size.

use itertools::Itertools;

const CARRIER: &str = "
CREATE TABLE sender (id INTEGER PRIMARY KEY, title VARCHAR(40) NOT NULL, rating INTEGER);
CREATE TABLE parcel (id INTEGER PRIMARY KEY, sender INTEGER NOT NULL REFERENCES sender,
  zone INTEGER, grams INTEGER, label VARCHAR(20), fee DECIMAL(9, 2), posted DATE);";
const SENT: &str = "SELECT title, fee FROM parcel p JOIN sender s ON p.sender = s.id WHERE";

pub struct Shape {
    pub name: &'static str,
    /// A size that such tools do reach.
    pub usual: usize,
    /// The program of `compare`, `check` and `report`.
    pub program: &'static str,
    schema: fn(usize) -> String,
    query: fn(usize) -> String,
}

const fn shape(name: &'static str, usual: usize, query: fn(usize) -> String) -> Shape {
    Shape { name, usual, program: "standard", schema: |_| CARRIER.into(), query }
}

impl Shape {
    const fn over(self, schema: fn(usize) -> String) -> Self {
        Self { schema, ..self }
    }

    const fn with_sub_queries(self) -> Self {
        Self { program: "subquery", ..self }
    }
}

pub const SHAPES: [Shape; 25] = [
    shape("in-numbers", 1000, |n| format!("{SENT} p.sender IN ({})", list(n, "#7"))),
    shape("in-parameters", 1000, |n| format!("{SENT} label IN ({})", list(n, "?"))),
    shape("or-chain", 200, |n| format!("{SENT} {}", joined(n, "zone = #7 AND rating = #", " OR "))),
    shape("like-chain", 100, |n| format!("{SENT} {}", joined(n, "title LIKE '% #%'", " OR "))),
    shape("and-chain", 200, |n| format!("{SENT} {}", joined(n, "zone <> #7", " AND "))),
    shape("case", 200, |n| {
        let band = format!("CASE {} END", joined(n, "WHEN zone = #7 THEN 'band #'", " "));
        format!(
            "SELECT band, MAX(fee) FROM (SELECT {band} AS band, fee FROM parcel) b GROUP BY band"
        )
    }),
    shape("star-join", 20, |n| {
        let (notes, joins) =
            (list(n, "hop#.note AS note#"), "LEFT JOIN hop# ON route.via# = hop#.id");
        format!("SELECT {notes} FROM route {} WHERE route.via1 > 3", joined(n, joins, " "))
    })
    .over(|n| format!("CREATE TABLE route ({});\n{}", list(n, "via# INTEGER"), hops(n))),
    shape("chain-join", 15, |n| {
        let joins = joined(n, "JOIN hop# ON hop@.onward = hop#.id", " ");
        format!("SELECT {} FROM hop0 {joins} WHERE hop0.f1 = 4", list(n, "hop#.note AS note#"))
    })
    .over(hops),
    shape("comma-join", 15, |n| {
        let terms = joined(n, "hop@.onward = hop#.id AND hop#.f1 < #", " AND ");
        format!("SELECT hop0.note FROM hop0, {} WHERE {terms}", list(n, "hop#"))
    })
    .over(hops),
    shape("one-key-join", 10, |n| {
        let joins = joined(n, "JOIN hop# ON hop#.id = hop0.id", " ");
        format!("SELECT {} FROM hop0 {joins} WHERE hop0.id < 500", list(n, "hop#.note AS note#"))
    })
    .over(hops),
    shape("nested-selects", 20, |n| nested(n, "grams + 5", "zone <> #")),
    shape("nested-cases", 10, |n| {
        nested(n, "CASE WHEN grams < # THEN grams + 2 ELSE grams END", "grams < 900")
    }),
    shape("with-chain", 30, |n| {
        with(n, "SELECT id, zone, grams - # AS grams FROM w@ WHERE zone <> #")
    }),
    shape("with-diamonds", 4, |n| {
        with(n, "SELECT * FROM w@ WHERE zone < # UNION ALL SELECT * FROM w@ WHERE grams < #")
    }),
    shape("wide-join", 200, |_| {
        "SELECT * FROM scan x JOIN scan y ON y.id = x.m1 WHERE x.m2 < 8".into()
    })
    .over(scans),
    shape("wide-distinct", 200, |n| {
        let measures = list(n, "COALESCE(m#, 1) AS v#");
        format!("SELECT DISTINCT * FROM (SELECT {measures} FROM scan) s WHERE v2 < 8 ORDER BY v1")
    })
    .over(scans),
    shape("pivot", 100, |n| {
        let sums = list(n, "SUM(CASE WHEN zone = # THEN fee ELSE 0 END) AS zone#");
        format!("SELECT sender, {sums} FROM parcel GROUP BY sender")
    }),
    shape("aggregates", 100, |n| {
        format!("SELECT m1, {} FROM scan GROUP BY m1", list(n, "AVG(m#), SUM(m#)"))
    })
    .over(scans),
    shape("windows", 30, |n| {
        let sum = "SUM(fee) OVER (PARTITION BY sender ORDER BY posted ROWS # PRECEDING) AS last#";
        format!("SELECT id, {} FROM parcel", list(n, sum))
    }),
    shape("union-all", 100, |n| {
        let branch = "SELECT # AS band, fee FROM parcel WHERE zone = #";
        let branches = joined(n, branch, " UNION ALL ");
        format!("SELECT band, MAX(fee) FROM ({branches}) b WHERE fee < 90 GROUP BY band")
    }),
    shape("values", 1000, |n| {
        let rows = list(n, "(#, 'zone #')");
        format!("SELECT name, fee FROM parcel JOIN (VALUES {rows}) z (code, name) ON zone = code")
    }),
    shape("scalar-queries", 20, |n| {
        let least = "(SELECT MIN(fee) FROM parcel WHERE sender = s.id AND zone = #)";
        format!("SELECT title, {} FROM sender s", list(n, least))
    })
    .with_sub_queries(),
    shape("exists", 20, |n| {
        let test = "EXISTS (SELECT * FROM parcel q WHERE q.sender = s.id AND q.zone = #)";
        format!("{SENT} {}", joined(n, test, " AND "))
    })
    .with_sub_queries(),
    shape("not-in-queries", 10, |n| {
        let test = "rating NOT IN (SELECT q.grams FROM parcel q WHERE q.zone = #)";
        format!("{SENT} {}", joined(n, test, " AND "))
    })
    .with_sub_queries(),
    shape("schema", 500, |_| {
        "SELECT hop2.note FROM hop2 JOIN hop1 ON hop2.onward = hop1.id WHERE hop1.f1 = 4".into()
    })
    .over(|n| {
        let reference = "ALTER TABLE hop# ADD FOREIGN KEY (onward) REFERENCES hop@ (id);";
        hops(n) + &joined(n, reference, "\n")
    }),
];

/// The schema and the query of the shape called `name`, if there is one.
pub fn texts(name: &str, size: usize) -> Option<[String; 2]> {
    let shape = SHAPES.iter().find(|shape| shape.name == name)?;
    Some([(shape.schema)(size), (shape.query)(size)])
}

/// `pattern` with `number` for `#`, and the one before for `@`.
fn numbered(pattern: &str, number: usize) -> String {
    pattern.replace('#', &number.to_string()).replace('@', &number.saturating_sub(1).to_string())
}

fn joined(count: usize, pattern: &str, separator: &str) -> String {
    (1..=count).map(|number| numbered(pattern, number)).join(separator)
}

fn list(count: usize, pattern: &str) -> String {
    joined(count, pattern, ", ")
}

/// Tables of ten columns, from `hop0` on.
fn hops(last: usize) -> String {
    let columns = format!(
        "id INTEGER PRIMARY KEY, onward INTEGER, note VARCHAR(30), {}",
        list(7, "f# INTEGER")
    );
    (0..=last).map(|number| format!("CREATE TABLE hop{number} ({columns});\n")).collect()
}

fn scans(measures: usize) -> String {
    format!("CREATE TABLE scan (id INTEGER PRIMARY KEY, {});", list(measures, "m# INTEGER"))
}

/// Queries of which each filters the one inside it, and computes its weight anew.
fn nested(depth: usize, grams: &str, condition: &str) -> String {
    let opening = joined(depth, &format!("SELECT id, zone, {grams} AS grams FROM ("), "");
    let closing = joined(depth, &format!(") n# WHERE {condition}"), "");
    format!("{opening}SELECT id, zone, grams FROM parcel{closing}")
}

fn with(length: usize, step: &str) -> String {
    let steps = list(length, &format!("w# AS ({step})"));
    format!("WITH w0 AS (SELECT id, zone, grams FROM parcel), {steps} SELECT * FROM w{length}")
}
