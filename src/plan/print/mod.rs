//! Plan text, byte for byte as Calcite's `RelOptUtil.toString`.

mod calc;
mod literal;
mod operator;
mod scalar;
mod types;

pub(crate) use calc::calc_steps;
pub(crate) use literal::{shows_type, value_text};
pub(crate) use types::shown_charset;

use std::fmt::{self, Write};

use super::{Expr, Graph, Kind, Plan, Rel, Type};
use crate::util::{HashMap, deep, fits};
use crate::{Error, Result};

/// The most bytes that are printed. Text repeats shared parts and indents every level, so a small
/// plan can have more.
const MAX_TEXT: usize = 256 << 20;

impl Plan {
    /// The plan as Calcite prints it. Fails if the text would pass 256 MiB.
    pub fn to_text(&self) -> Result<String> {
        self.graph.plan_text(self.root)
    }
}

impl Graph {
    /// The plan under `rel` as Calcite prints it. Fails if the text would pass 256 MiB.
    pub fn plan_text(&self, rel: Rel) -> Result<String> {
        let mut printer = Printer::new(self);
        if self.extent(rel, &mut HashMap::default()).bytes > MAX_TEXT || printer.plan(rel).is_err()
        {
            let message = format!("the plan's text would be over {} MiB long", MAX_TEXT >> 20);
            return Err(Error::input(message)
                .with_help("ask for JSON, which neither indents nor repeats shared operators"));
        }
        Ok(printer.text)
    }

    /// One operator's line of plan text, without its inputs.
    pub fn operator_text(&self, rel: Rel) -> String {
        Printer::new(self).print(|printer| printer.operator(rel))
    }

    /// A scalar as Calcite prints it. It is cut off at 256 MiB.
    pub fn scalar_text(&self, expr: Expr) -> String {
        Printer::new(self).print(|printer| printer.scalar(expr))
    }

    /// A type as Calcite prints it in full, such as `VARCHAR(20) NOT NULL`.
    pub fn type_text(&self, ty: Type) -> String {
        Printer::new(self).print(|printer| printer.full_type(ty))
    }

    /// How many operators are printed for the plan under `rel`, at least.
    pub(crate) fn printed_operators(&self, rel: Rel) -> usize {
        self.extent(rel, &mut HashMap::default()).operators
    }

    /// A lower bound on the text of the plan under `rel`, found without expanding what is shared.
    fn extent(&self, rel: Rel, known: &mut HashMap<Rel, Extent>) -> Extent {
        if let Some(&extent) = known.get(&rel.stripped()) {
            return extent;
        }
        let mut extent = Extent { operators: 1, lines: 1, bytes: self.class_name(rel).len() + 1 };
        for &input in self.inputs(rel) {
            extent.add(deep(|| self.extent(input, known)));
        }
        // A Calc prints equal sub-queries once, so they are left out.
        if self.kind(rel) != Kind::Calc {
            for plan in self.sub_queries(rel).into_values() {
                extent.add(Extent { lines: 0, ..deep(|| self.extent(plan, known)) });
            }
        }
        if extent.operators > 1 {
            known.insert(rel.stripped(), extent);
        }
        extent
    }
}

#[derive(Clone, Copy)]
struct Extent {
    operators: usize,
    /// The lines that a parent indents, which those of sub-queries are not.
    lines: usize,
    bytes: usize,
}

impl Extent {
    fn add(&mut self, Self { operators, lines, bytes }: Self) {
        self.operators = self.operators.saturating_add(operators);
        self.lines = self.lines.saturating_add(lines);
        self.bytes = self.bytes.saturating_add(bytes).saturating_add(lines.saturating_mul(2));
    }
}

/// Text under construction. Writing fails only when it gets too long.
struct Printer<'g> {
    graph: &'g Graph,
    text: String,
    /// While a Calc is printed, the number of each step, by normal form.
    steps: Option<HashMap<Expr, usize>>,
}

impl Write for Printer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        if fits(&mut self.text, MAX_TEXT) { Ok(()) } else { Err(fmt::Error) }
    }
}

impl<'g> Printer<'g> {
    fn new(graph: &'g Graph) -> Self {
        Self { graph, text: String::new(), steps: None }
    }

    fn print(mut self, print: impl FnOnce(&mut Self) -> fmt::Result) -> String {
        if print(&mut self).is_err() {
            self.text.push('…');
        }
        self.text
    }

    fn plan(&mut self, root: Rel) -> fmt::Result {
        let mut pending = vec![(root, 0)];
        while let Some((rel, indent)) = pending.pop() {
            self.text.extend(std::iter::repeat_n("  ", indent));
            self.operator(rel)?;
            self.write_str("\n")?;
            pending.extend(self.graph.inputs(rel).iter().rev().map(|&input| (input, indent + 1)));
        }
        Ok(())
    }

    /// Prints the items with commas between them.
    fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        let mut separator = "";
        items.into_iter().try_for_each(|item| {
            self.write_str(std::mem::replace(&mut separator, ", "))?;
            print(self, item)
        })
    }

    /// Prints the items as Java prints a list: `[a, b]`.
    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        print: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        self.write_str("[")?;
        self.each(items, print)?;
        self.write_str("]")
    }

    fn show(&mut self, value: impl fmt::Display) -> fmt::Result {
        write!(self, "{value}")
    }
}
