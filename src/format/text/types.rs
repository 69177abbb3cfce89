//! Types in plan text.

use super::Binder;
use super::cursor::Cursor;
use crate::Result;
use crate::format::draft::Draft;
use crate::format::limits::{MAX_SCALE, check_type};
use crate::plan::{Field, Row, Type, TypeDetail, TypeKind};
use crate::util::deep;

impl<'s> Binder<'s> {
    /// A type, which is nullable unless it says otherwise.
    pub(super) fn ty(&mut self, text: &mut Cursor<'s>) -> Result<Type> {
        let (start, mut ty) = (text.offset(), deep(|| self.simple_type(text))?);
        loop {
            check_type(self.draft.graph.type_table(), ty)
                .map_err(|e| text.place_since(start, e))?;
            ty = ty.with_nullable(!text.eat_word(" NOT NULL"));
            let kind = match () {
                () if text.eat_word(" ARRAY") => TypeKind::Array,
                () if text.eat_word(" MULTISET") => TypeKind::Multiset,
                () => return Ok(ty),
            };
            ty = self.draft.graph.type_table_mut().collection(kind, ty);
        }
    }

    /// A `RecordType` as the row of an operator.
    pub(super) fn row_type(&mut self, text: &mut Cursor<'s>) -> Result<Row> {
        let start = text.offset();
        let ty = self.ty(text)?;
        self.draft.row(ty).ok_or_else(|| text.error_since(start, "expected a RecordType"))
    }

    fn simple_type(&mut self, text: &mut Cursor<'s>) -> Result<Type> {
        let start = text.offset();
        if text.eat("(") {
            let key = self.ty(text)?;
            text.expect(", ")?;
            let value = self.ty(text)?;
            text.expect(") MAP")?;
            return Ok(self.draft.graph.type_table_mut().map(key, value));
        }
        match text.word() {
            "" => Err(text.expected("a type")),
            "UNKNOWN" => Ok(Type::UNKNOWN),
            "INTERVAL" if text.eat(" ") => interval_type(&mut self.draft, text),
            "RecordType" => self.record_type(text),
            "MEASURE" if text.eat("<") => {
                let element = self.ty(text)?;
                text.expect(">")?;
                Ok(self.draft.graph.type_table_mut().collection(TypeKind::Measure, element))
            }
            name => match TypeKind::from_name(name).filter(|_| !text.eat_word(" UNSIGNED")) {
                Some(kind) if !kind.is_compound() => self.basic_type(kind, text, start),
                _ => {
                    if text.eat("(") {
                        text.until(|c| c == ')');
                        text.expect(")")?;
                    }
                    Ok(self.draft.unknown_type(text.since(start)))
                }
            },
        }
    }

    fn basic_type(&mut self, kind: TypeKind, text: &mut Cursor<'s>, start: usize) -> Result<Type> {
        let mut ty = with_parameters(Type::standard(kind), text)?;
        if text.eat(" CHARACTER SET \"") {
            ty = self.draft.with_charset(ty, text.until(|c| c == '"'));
            text.expect("\"")?;
        }
        // Calcite prints a collation only where it is not the default, and none other is modelled.
        if text.eat(" COLLATE \"") {
            text.until(|c| c == '"');
            text.expect("\"")?;
            return Ok(self.draft.unknown_type(text.since(start)));
        }
        Ok(ty)
    }

    fn record_type(&mut self, text: &mut Cursor<'s>) -> Result<Type> {
        // How SQL finds the fields, as in `RecordType:peek`, means nothing in a plan.
        if text.eat(":") {
            text.word();
        }
        text.expect("(")?;
        let fields: Vec<_> = text.list(")", |text| {
            let ty = self.ty(text)?;
            text.expect(" ")?;
            Ok(Field::new(text.until(|c| c == ',' || c == ')'), ty))
        })?;
        Ok(self.draft.graph.type_table_mut().row(fields))
    }
}

/// Reads `(precision)` or `(precision, scale)`, if it is there.
fn with_parameters(mut ty: Type, text: &mut Cursor) -> Result<Type> {
    if text.eat("(") {
        ty = ty.with_precision(text.number()?);
        if text.comma() {
            ty = ty.with_scale(scale(text)?);
        }
        text.expect(")")?;
    }
    Ok(ty)
}

fn scale(text: &mut Cursor) -> Result<i32> {
    let start = text.offset();
    let sign = if text.eat("-") { -1 } else { 1 };
    match text.number::<i32>()? {
        scale @ ..=MAX_SCALE => Ok(sign * scale),
        _ => Err(text.error_since(start, format!("a scale can be {MAX_SCALE} at most"))),
    }
}

/// The interval type that is spelt `INTERVAL qualifier`.
pub(in crate::format) fn interval_qualifier(draft: &mut Draft, qualifier: &str) -> Option<Type> {
    interval_type(draft, &mut Cursor::new(&qualifier.into(), 0..qualifier.len())).ok()
}

fn interval_type(draft: &mut Draft, text: &mut Cursor) -> Result<Type> {
    let start = text.offset();
    for (unit, kind) in [("WEEK", TypeKind::IntervalHour), ("QUARTER", TypeKind::IntervalMonth)] {
        if text.eat_word(unit) {
            let spelling = TypeDetail::Spelling(format!("INTERVAL {unit}").into());
            return Ok(draft.graph.type_table_mut().with_detail(Type::new(kind), spelling));
        }
    }
    let mut name = format!("INTERVAL_{}", text.word());
    let mut ty = with_parameters(Type::new(TypeKind::IntervalDay), text)?;
    if text.eat(" TO ") {
        name = format!("{name}_{}", text.word());
        if text.eat("(") {
            ty = ty.with_scale(scale(text)?);
            text.expect(")")?;
        }
    }
    ty.kind = TypeKind::from_name(&name)
        .ok_or_else(|| text.error_since(start, "no interval has these units"))?;
    Ok(ty)
}
