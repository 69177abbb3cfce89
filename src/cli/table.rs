//! Figures in columns.

use itertools::Itertools;

/// A cost or ratio, short enough for a table.
pub fn number(value: f64) -> String {
    match value {
        ..1e3 => format!("{value:.2}"),
        ..1e10 => format!("{value:.0}"),
        _ => format!("{value:.2e}"),
    }
}

/// Columns with the first aligned to the left, and the others to the right.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows = rows.into_iter().collect_vec();
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|c: &String| c.chars().count()).max()
    };
    let widths = (0..).map_while(width).collect_vec();
    let cell = |(column, (cell, &width)): (usize, (&String, &usize))| {
        if column == 0 { format!("{cell:width$}") } else { format!("{cell:>width$}") }
    };
    rows.iter().map(|row| row.iter().zip(&widths).enumerate().map(cell).join("  ") + "\n").collect()
}

/// A row of these words.
pub fn header<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(Into::into).into()
}
