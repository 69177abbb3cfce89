//! Types, as Calcite's `RelDataType` spells them.

use std::fmt::{self, Write};

use super::Printer;
use crate::plan::{Graph, Row, Type, TypeDetail, TypeKind};
use crate::util::deep;

/// The character set that Calcite leaves unsaid, whatever its type factory's default is.
const SILENT_CHARSET: &str = "ISO-8859-1";

/// The character set of a string type, if plan text shows it.
pub(crate) fn shown_charset(graph: &Graph, ty: Type) -> Option<&str> {
    let charset = match graph.type_table().detail(ty) {
        Some(TypeDetail::Charset(charset)) => charset,
        _ => &graph.settings().types.charset,
    };
    (ty.kind.is_character() && **charset != *SILENT_CHARSET).then_some(charset)
}

impl TypeKind {
    /// The first unit of an interval, and its last if that is another.
    pub(crate) fn interval_units(self) -> Option<(&'static str, Option<&'static str>)> {
        let units = self.name().strip_prefix("INTERVAL_")?;
        Some(units.split_once('_').map_or((units, None), |(start, end)| (start, Some(end))))
    }
}

impl Printer<'_> {
    pub(super) fn full_type(&mut self, ty: Type) -> fmt::Result {
        self.type_name(ty, true)?;
        self.write_str(if ty.nullable { "" } else { " NOT NULL" })
    }

    /// A row type without nullability or character sets.
    pub(super) fn row_type(&mut self, row: &Row) -> fmt::Result {
        let graph = self.graph;
        self.record(row.types.iter().zip(&row.names).map(|(&ty, &n)| (ty, graph.text(n))), false)
    }

    fn record<'a>(
        &mut self,
        fields: impl Iterator<Item = (Type, &'a str)>,
        full: bool,
    ) -> fmt::Result {
        self.write_str("RecordType(")?;
        self.each(fields, |this, (ty, name)| {
            this.part(ty, full)?;
            write!(this, " {name}")
        })?;
        self.write_str(")")
    }

    fn part(&mut self, ty: Type, full: bool) -> fmt::Result {
        deep(|| if full { self.full_type(ty) } else { self.type_name(ty, false) })
    }

    /// The type without its own nullability.
    pub(super) fn type_name(&mut self, ty: Type, full: bool) -> fmt::Result {
        match self.graph.type_table().detail(ty) {
            Some(TypeDetail::Spelling(spelling)) => return self.write_str(spelling),
            Some(TypeDetail::Fields(fields)) => {
                return self.record(fields.iter().map(|field| (field.ty, &*field.name)), full);
            }
            Some(&TypeDetail::Element(element)) if ty.kind == TypeKind::Measure => {
                self.write_str("MEASURE<")?;
                self.part(element, full)?;
                return self.write_str(">");
            }
            Some(&TypeDetail::Element(element)) => {
                self.part(element, full)?;
                return write!(self, " {}", ty.kind.name());
            }
            Some(&TypeDetail::Entry(key, value)) => {
                self.write_str("(")?;
                self.each([key, value], |this, ty| this.part(ty, full))?;
                return self.write_str(") MAP");
            }
            _ => {}
        }
        if let Some((start, end)) = ty.kind.interval_units() {
            return self.interval_type(ty, start, end);
        }
        self.write_str(ty.kind.name())?;
        self.parameters(ty.precision(), ty.scale())?;
        match shown_charset(self.graph, ty) {
            Some(charset) if full => write!(self, " CHARACTER SET \"{charset}\""),
            _ => Ok(()),
        }
    }

    /// An interval's precision is that of its first unit, and its scale that of its seconds.
    fn interval_type(&mut self, ty: Type, start: &str, end: Option<&str>) -> fmt::Result {
        write!(self, "INTERVAL {start}")?;
        let fraction = ty.scale().filter(|_| end.unwrap_or(start) == "SECOND");
        let Some(end) = end else {
            return self.parameters(ty.precision().or(fraction.map(|_| 2)), fraction);
        };
        self.parameters(ty.precision(), None)?;
        write!(self, " TO {end}")?;
        self.parameters(fraction, None)
    }

    fn parameters(&mut self, first: Option<i32>, second: Option<i32>) -> fmt::Result {
        match (first, second) {
            (Some(first), Some(second)) => write!(self, "({first}, {second})"),
            (Some(first), None) => write!(self, "({first})"),
            (None, _) => Ok(()),
        }
    }
}
