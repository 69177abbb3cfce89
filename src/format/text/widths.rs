//! Rows that plan text does not give: of a table without a schema, of an operator of unknown kind
//! and of an empty Values. A first reading notes what is used of them, and a second builds on it.

use std::sync::Arc;

use super::outline::Outline;
use crate::plan::{Kind, Variable};
use crate::util::{HashMap, IndexSet};

/// What an operator's own attributes tell about the width of its input.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// One more than the highest column that is referred to.
    pub end: usize,
    lowest: Option<usize>,
    /// Whether `end` is the width, as a Calc prints it.
    pub is_exact: bool,
}

impl Usage {
    pub fn add(&mut self, column: usize) {
        self.end = self.end.max(column + 1);
        self.lowest = Some(self.lowest.map_or(column, |lowest| lowest.min(column)));
    }
}

/// What is known of the width of an operator's output.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Width {
    pub is_exact: bool,
    pub columns: usize,
}

impl Width {
    fn at_least(columns: usize) -> Self {
        Self { is_exact: false, columns }
    }

    fn less(self, columns: usize) -> Self {
        Self { columns: self.columns.saturating_sub(columns), ..self }
    }
}

/// What the first reading found out about one operator.
#[derive(Clone, Copy)]
pub(super) struct Note {
    pub kind: Kind,
    pub usage: Usage,
    /// The width of its output, with one column for each row that is not known.
    pub width: usize,
    /// Whether its width depends on such a row.
    pub is_open: bool,
    /// Whether that is only ever the row of an empty Values, whose width is guessed outright.
    pub is_guessed: bool,
    /// Whether its output has the columns of its first input and no others.
    pub keeps_first: bool,
    /// How many columns its first input must have, apart from `usage`.
    pub first_end: usize,
}

/// What a second reading starts from.
#[derive(Default)]
pub(super) struct Guesses<'s> {
    /// For each operator in the outline.
    pub widths: Vec<Width>,
    /// For each table that is scanned, by its printed name.
    pub tables: HashMap<&'s str, Width>,
    /// For each correlation variable, with the operator that binds it if any does.
    pub reads: HashMap<(Option<usize>, Variable), Reads>,
}

/// The fields that are read of a correlation variable.
#[derive(Default)]
pub(super) struct Reads {
    pub names: IndexSet<Arc<str>>,
    /// Whether any is not among the names of the row that it holds.
    pub has_strangers: bool,
}

/// Passes what each operator uses down to the open rows beneath it.
pub(super) fn infer(outline: &Outline, notes: &[Option<Note>]) -> Vec<Width> {
    let mut widths = vec![Width::default(); notes.len()];
    // Upwards first, so that the branches of a set operation can agree.
    for (number, line) in outline.lines.iter().enumerate().rev() {
        let Some(note) = notes[number] else { continue };
        let inputs = line.inputs.iter().map(|&input| widths[input]);
        widths[number] = match note.kind {
            Kind::Union | Kind::Intersect | Kind::Minus => inputs.max().unwrap_or_default(),
            _ if !note.is_open => Width { is_exact: true, columns: note.width },
            Kind::Filter | Kind::Sort => inputs.fold(Width::at_least(note.usage.end), Width::max),
            _ => Width::default(),
        };
    }
    for (number, line) in outline.lines.iter().enumerate() {
        let Some(note) = notes[number] else { continue };
        let inputs = || line.inputs.iter().filter_map(|&input| Some((input, notes[input]?)));
        let Some((position, (first, open))) = inputs().enumerate().find(|(_, i)| i.1.is_open)
        else {
            continue;
        };
        let (above, used) =
            (widths[number], Width { is_exact: note.usage.is_exact, columns: note.usage.end });
        let wanted = match note.kind {
            Kind::Union | Kind::Intersect | Kind::Minus => {
                line.inputs.iter().for_each(|&input| widths[input] = above);
                continue;
            }
            Kind::Join | Kind::Correlate | Kind::MultiJoin | Kind::HyperGraph => {
                let closed = inputs().filter(|(_, input)| !input.is_open);
                let before: usize = inputs().take(position).map(|(_, input)| input.width).sum();
                let total = if note.keeps_first { used } else { used.max(above) };
                let own = match (position, note.keeps_first) {
                    (0, true) => above.max(Width::at_least(note.first_end)),
                    (0, false) => Width::at_least(note.first_end),
                    _ => Width::default(),
                };
                let is_alone = inputs().filter(|(_, input)| input.is_open).count() == 1;
                own.max(if open.is_guessed || is_alone && total.is_exact {
                    // A condition's lowest column is likely to be on the left.
                    let lowest =
                        note.usage.lowest.filter(|&low| position == 0 && low + 1 < used.columns);
                    let rest = total.less(closed.map(|(_, input)| input.width).sum());
                    rest.max(Width::at_least(lowest.map_or(0, |lowest| lowest + 1)))
                } else {
                    // Nothing says where its columns end, so none may get a later input's type.
                    Width::at_least(total.less(before).columns)
                })
            }
            Kind::Window if open.is_guessed => used.max(above.less(note.width - open.width)),
            Kind::Window => Width::at_least(used.max(above).columns),
            _ if note.keeps_first => used.max(above),
            _ => used,
        };
        widths[first] = widths[first].max(wanted);
    }
    widths
}
