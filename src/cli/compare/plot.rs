//! How much cheaper each search's plan is than Hep's, on a logarithmic axis: by query or by budget.

use itertools::Itertools;

use super::{Args, Entry, Row, trials};

const LEFT: f64 = 150.0;
const TOP: f64 = 76.0;
const WIDTH: f64 = 600.0;
const LINE: f64 = 14.0;
const MOST_TICKS: f64 = 10.0;
const LONGEST_NAME: usize = 22;

/// A colour that the colour-blind can tell from the others, and a radius that leaves them visible.
const MARKS: [(&str, f64); 3] = [("#0072b2", 5.5), ("#e69f00", 3.8), ("#009e73", 2.2)];

pub fn svg(args: &Args, rows: &[Row]) -> String {
    if args.curve { curves(rows) } else { dots(rows) }
}

fn frame(width: f64, height: f64, title: &str) -> Vec<String> {
    vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        format!(r#"<text x="{LEFT}" y="18" font-size="14">{title}</text>"#),
    ]
}

fn dot(x: f64, y: f64, (colour, radius): (&str, f64)) -> String {
    format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{colour}"/>"#)
}

fn legend<'a>(searches: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    searches.zip(MARKS).enumerate().map(|(index, (search, mark))| {
        let x = LEFT + 6.0 + 110.0 * index as f64;
        format!(r#"{}<text x="{}" y="40">{search}</text>"#, dot(x, 36.0, mark), x + 10.0)
    })
}

/// A line for each search, through the geometric mean at each budget.
fn curves(rows: &[Row]) -> String {
    const HEIGHT: f64 = 280.0;
    let (curves, bottom) = (trials::curves(rows), TOP + HEIGHT);
    let all =
        curves.iter().flat_map(|curve| &curve.1).map(|point| trials::geometric_mean(&point.1));
    let most = all.fold(1.01, f64::max);
    let y = |ratio: f64| bottom - HEIGHT * ratio.ln() / most.ln();
    let title = "Cost of Hep's plan over the search's, against the budget of matches";
    let mut parts = frame(LEFT + WIDTH + 30.0, bottom + 2.0 * LINE, title);
    parts.extend(legend(curves.iter().map(|curve| curve.0)));
    for ratio in (0..=4).map(|quarter| most.powf(f64::from(quarter) / 4.0)) {
        let (y, x, label) = (y(ratio), LEFT - 10.0, crate::table::number(ratio));
        parts.push(format!(r##"<path d="M{LEFT} {y:.1}h{WIDTH}" stroke="#ccc"/>"##));
        parts
            .push(format!(r#"<text x="{x}" y="{:.1}" text-anchor="end">{label}×</text>"#, y + 4.0));
    }
    for (search, ((_, points), mark)) in curves.iter().zip(MARKS).enumerate() {
        let mut line = Vec::new();
        for (index, (matches, ratios)) in points.iter().enumerate() {
            let x = LEFT + WIDTH * index as f64 / (points.len() - 1).max(1) as f64;
            let (y, below) = (y(trials::geometric_mean(ratios)), bottom + 1.4 * LINE);
            let label =
                format!(r#"<text x="{x:.1}" y="{below}" text-anchor="middle">{matches}</text>"#);
            parts.extend([dot(x, y, mark)].into_iter().chain((search == 0).then_some(label)));
            line.push(format!("{x:.1},{y:.1}"));
        }
        let (line, colour) = (line.join(" "), mark.0);
        parts.push(format!(r#"<polyline points="{line}" fill="none" stroke="{colour}"/>"#));
    }
    parts.join("\n") + "\n</svg>\n"
}

fn dots(rows: &[Row]) -> String {
    let rows = rows.iter().filter_map(|(name, entries)| Some((name, &entries.as_ref().ok()?[1..])));
    let rows = rows.sorted_by(|a, b| best(b.1).total_cmp(&best(a.1))).collect_vec();
    let decades = rows.first().map_or(1.0, |row| best(row.1).log10().ceil().max(1.0));
    let (x, bottom) =
        (|ratio: f64| LEFT + WIDTH * ratio.log10() / decades, TOP + LINE * rows.len() as f64);
    let (width, height) = (LEFT + WIDTH + 30.0, bottom + LINE);
    let mut parts = frame(width, height, "Cost of Hep's plan over that of each search");
    parts.extend(legend(rows.iter().take(1).flat_map(|row| row.1).map(|entry| &*entry.planner)));
    for decade in (0..=decades as i32).step_by((decades / MOST_TICKS).ceil() as usize) {
        let (x, top) = (LEFT + WIDTH * f64::from(decade) / decades, TOP - LINE);
        let label = if decade < 4 { 10f64.powi(decade).to_string() } else { format!("1e{decade}") };
        parts.push(format!(r##"<path d="M{x:.1} {}V{bottom}" stroke="#ccc"/>"##, top + 4.0));
        parts.push(format!(r#"<text x="{x:.1}" y="{top}" text-anchor="middle">{label}×</text>"#));
    }
    for (line, (name, entries)) in rows.iter().enumerate() {
        let (y, name) = (TOP + LINE * line as f64, escaped(name));
        parts.push(format!(
            r#"<text x="{}" y="{}" text-anchor="end">{name}</text>"#,
            LEFT - 10.0,
            y + 4.0
        ));
        parts.push(format!(r##"<path d="M{LEFT} {y}H{:.1}" stroke="#ddd"/>"##, x(best(entries))));
        parts.extend(entries.iter().zip(MARKS).map(|(entry, mark)| dot(x(entry.ratio), y, mark)));
    }
    parts.join("\n") + "\n</svg>\n"
}

fn best(entries: &[Entry]) -> f64 {
    entries.iter().map(|entry| entry.ratio).fold(1.0, f64::max)
}

fn escaped(name: &str) -> String {
    let escape = |(count, character): (usize, char)| match character {
        _ if count == LONGEST_NAME => "…".into(),
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        _ if character.is_control() => " ".into(),
        _ => character.to_string(),
    };
    name.chars().enumerate().take(LONGEST_NAME + 1).map(escape).collect()
}
