//! A dot plot of how much cheaper each search's plan is than Hep's, on a logarithmic axis.

use itertools::Itertools;

use super::{Entry, Row};

const LEFT: f64 = 150.0;
const TOP: f64 = 76.0;
const WIDTH: f64 = 600.0;
const LINE: f64 = 14.0;
const MOST_TICKS: f64 = 10.0;
const LONGEST_NAME: usize = 22;

/// A colour that the colour-blind can tell from the others, and a radius that leaves them visible.
const MARKS: [(&str, f64); 3] = [("#0072b2", 5.5), ("#e69f00", 3.8), ("#009e73", 2.2)];

pub fn svg(rows: &[Row]) -> String {
    let rows = rows.iter().filter_map(|(name, entries)| Some((name, &entries.as_ref().ok()?[1..])));
    let rows = rows.sorted_by(|a, b| best(b.1).total_cmp(&best(a.1))).collect_vec();
    let decades = rows.first().map_or(1.0, |row| best(row.1).log10().ceil().max(1.0));
    let (x, bottom) =
        (|ratio: f64| LEFT + WIDTH * ratio.log10() / decades, TOP + LINE * rows.len() as f64);
    let (width, height) = (LEFT + WIDTH + 30.0, bottom + LINE);
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        format!(
            r#"<text x="{LEFT}" y="18" font-size="14">Cost of Hep's plan over that of each search</text>"#
        ),
    ];
    let dot = |x: f64, y: f64, (colour, radius): (&str, f64)| {
        format!(r#"<circle cx="{x:.1}" cy="{y}" r="{radius}" fill="{colour}"/>"#)
    };
    for (index, (entry, mark)) in rows.iter().take(1).flat_map(|row| row.1).zip(MARKS).enumerate() {
        let x = LEFT + 6.0 + 110.0 * index as f64;
        parts.push(dot(x, 36.0, mark));
        parts.push(format!(r#"<text x="{}" y="40">{}</text>"#, x + 10.0, entry.planner));
    }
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
