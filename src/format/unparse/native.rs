//! An engine's own calls, written back as they came.

use super::fragment::{Level, Sql};
use super::{Dialect, Writer};
use crate::Result;
use crate::plan::{Expr, HOLE, Native, Traits, Type, TypeKind, native};

impl Writer<'_> {
    /// Whether the plan has the meaning of the engine that it is written for.
    pub(super) fn is_at_home(&self) -> bool {
        self.dialect.is_engine() && self.graph.dialect() == self.dialect
    }

    pub(super) fn native(
        &mut self,
        native: Native,
        exprs: &[Expr],
        ty: Type,
        columns: &[Sql],
    ) -> Result<Sql> {
        let args = self.scalars(exprs, columns)?;
        if self.graph.dialect() != self.dialect {
            return self.translated(native, exprs, &args, ty);
        }
        self.has_own_text |= native.has(Traits::QUERY);
        let typed =
            args.into_iter().zip(exprs).map(|(arg, &expr)| self.typed(arg, self.graph.ty(expr)));
        Ok(filled(&native::pattern(self.graph, native, exprs.len()), &typed.collect::<Vec<_>>()))
    }

    /// An argument of type `ty`. Where text has come to be a string, the engine must not take that
    /// for a value of whatever type suits the call.
    pub(super) fn typed(&self, arg: Sql, ty: Type) -> Sql {
        let is_open =
            arg.level == Level::String && ty.kind == TypeKind::Varchar && self.is_at_home();
        match self.dialect {
            Dialect::Postgres | Dialect::DuckDb if is_open => arg.cast("TEXT"),
            _ => arg,
        }
    }
}

/// `pattern`, with an argument in each hole.
pub(super) fn filled(pattern: &str, args: &[Sql]) -> Sql {
    if let ([only], 1) = (args, pattern.len()) {
        return only.clone();
    }
    let mut pieces = pattern.split(HOLE);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (arg, after) in args.iter().zip(pieces) {
        let is_enclosed = (text.ends_with(['(', '[']) || text.ends_with(", "))
            && (after.starts_with([')', ']', ',']) || after.starts_with(" AS "));
        text += &if is_enclosed { arg.clone() } else { arg.at_least(Level::Atom) }.text;
        text += after;
    }
    args.iter().fold(Sql::new(level(pattern), text), Sql::holding)
}

/// How tightly a pattern holds together: wholly if it has no space outside its brackets.
fn level(pattern: &str) -> Level {
    let mut depth = 0;
    let is_closed = pattern.chars().all(|c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        !matches!(c, '"' | '`' | '\'') && (c != ' ' || depth > 0)
    });
    match pattern {
        _ if is_closed || pattern.starts_with("CASE ") => Level::Atom,
        _ if pattern.contains(" XOR ") => Level::Or,
        _ => Level::Comparison,
    }
}
