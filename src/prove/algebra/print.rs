//! Terms as text. `notes/proofs.md` explains the notation.

use itertools::Itertools;

use super::term::{Binder, Extreme, Head, Sort, Term, Terms};
use crate::eval::Datum;
use crate::util::deep;

/// Shared parts are written out each time, so the text is cut at this many bytes.
const MAX_LENGTH: usize = 100_000;

impl Terms<'_> {
    pub fn text(&self, term: Term) -> String {
        let mut text = String::new();
        self.write(term, &mut text);
        if text.len() > MAX_LENGTH { text + " …" } else { text }
    }

    fn write_list(&self, around: [&str; 3], args: &[Term], out: &mut String) {
        *out += around[0];
        for (index, &arg) in args.iter().enumerate() {
            *out += if index == 0 { "" } else { around[1] };
            self.write(arg, out);
        }
        *out += around[2];
    }

    fn write(&self, term: Term, out: &mut String) {
        if out.len() <= MAX_LENGTH {
            deep(|| self.write_parts(term, out));
        }
    }

    fn write_parts(&self, term: Term, out: &mut String) {
        let args = self.args(term);
        let call = |name: &str, out: &mut String| {
            *out += name;
            if !args.is_empty() {
                self.write_list(["(", ", ", ")"], &args, out);
            }
        };
        let infix = |sign: &str, out: &mut String| self.write_list(["(", sign, ")"], &args, out);
        match self.head(term) {
            Head::True => *out += "true",
            Head::False => *out += "false",
            Head::Null => *out += "NULL",
            Head::Not => self.write_list(["¬", "", ""], &args, out),
            Head::And => infix(" ∧ ", out),
            Head::Or => infix(" ∨ ", out),
            Head::Same => infix(" ≡ ", out),
            Head::Less => infix(" < ", out),
            Head::Add => infix(" + ", out),
            Head::Multiply => infix(" × ", out),
            Head::Quotient => infix(" / ", out),
            Head::IsNull => call("null", out),
            Head::Counts => call("counts", out),
            Head::Present => call("present", out),
            Head::If => call("if", out),
            Head::Truncate(scale) => call(&format!("truncate_{scale}"), out),
            Head::Extreme(Extreme::Least) => call("least", out),
            Head::Extreme(Extreme::Greatest) => call("greatest", out),
            Head::Call(id) => call(self.symbol_name(id), out),
            Head::Number(_) => out.extend(self.as_number(term).map(|it| it.to_plain_string())),
            Head::Constant(index) => *out += &constant_text(&self.constants[index as usize]),
            Head::Column(column) => {
                self.write_list(["", "", "."], &args, out);
                let table = self.table_of(args[0]).map(|table| self.schema.table(table));
                out.extend(table.map(|table| &*table.columns[column].name));
            }
            Head::Lookup(table, key) => {
                let own = self.schema.table(table);
                let columns = self.schema.key(table, key).columns.iter();
                let names = columns.map(|&column| &own.columns[column].name).join(", ");
                self.write_list(
                    [&format!("{}[{names}: ", own.name.join(".")), ", ", "]"],
                    &args,
                    out,
                );
            }
            Head::Bound(height, position, _) => *out += &format!("x{height}_{position}"),
            Head::Free(number, _) | Head::Witness(number, _) => *out += &format!("w{number}"),
            Head::Binder(binder) => self.write_binder(binder, &args, out),
        }
    }

    fn write_binder(&self, binder: Binder, args: &[Term], out: &mut String) {
        *out += match binder {
            Binder::Exists => "∃{",
            Binder::Sum => "Σ{",
            Binder::Extreme(Extreme::Least) => "min{",
            Binder::Extreme(Extreme::Greatest) => "max{",
        };
        let variables = args[2..].iter().map(|&variable| match self.sort(variable) {
            Sort::Row(table) => {
                format!("{} ∈ {}", self.text(variable), self.schema.table(table).name.join("."))
            }
            _ => self.text(variable),
        });
        *out += &variables.collect_vec().join(", ");
        let shown = if args[1] == Term::ONE { 1 } else { 2 };
        self.write_list([" | ", " : ", "}"], &args[..shown], out);
    }
}

fn constant_text(datum: &Datum) -> String {
    match datum {
        Datum::Text(text) => format!("'{}'", text.replace('\'', "''")),
        Datum::Date(date) => date.to_string(),
        Datum::Time(time) => time.to_string(),
        Datum::Timestamp(timestamp) => timestamp.to_string(),
        other => format!("{other:?}"),
    }
}
