//! Reading types and literals from JSON.

use std::ops::Bound;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bigdecimal::ToPrimitive;
use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::document::{Document, Json};
use super::names::{NULL_AS, RANGES};
use super::read::JsonReader;
use crate::format::limits::{MAX_SCALE, check_type};
use crate::format::spelling::{bytes_from_hex, exact_number};
use crate::format::text;
use crate::plan::{Expr, Field, Row, Sarg, Type, TypeKind, Value, ValueRange};
use crate::util::deep;
use crate::{Result, Source};

pub(super) const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

impl JsonReader<'_> {
    pub fn ty(&mut self, json: Json) -> Result<Type> {
        let ty = deep(|| self.type_of_any_size(json))?;
        check_type(self.draft.graph.type_table(), ty).map_err(|error| json.place(error))
    }

    fn type_of_any_size(&mut self, json: Json) -> Result<Type> {
        if json.is_string() {
            return self.named_type(json, json);
        } else if json.is_array() {
            let fields: Vec<_> =
                json.items(|field| Ok(Field::new(field.get("name")?.string()?, self.ty(field)?)))?;
            return Ok(self.draft.graph.type_table_mut().row(fields));
        }
        let ty = match json.find("fields") {
            Some(fields) => self.ty(fields)?,
            None if let Some(ty) = self.engine_type(json)? => ty,
            None => self.named_type(json.get("type")?, json)?,
        };
        Ok(ty.with_nullable(json.get("nullable")?.boolean()?))
    }

    fn named_type(&mut self, name: Json, json: Json) -> Result<Type> {
        let name = name.string()?;
        let mut part = |key| self.ty(json.get(key)?);
        match TypeKind::from_name(&name) {
            Some(kind @ (TypeKind::Array | TypeKind::Multiset | TypeKind::Measure)) => {
                let element = part("component")?;
                Ok(self.draft.graph.type_table_mut().collection(kind, element))
            }
            Some(TypeKind::Map) => {
                let (key, value) = (part("key")?, part("value")?);
                Ok(self.draft.graph.type_table_mut().map(key, value))
            }
            Some(TypeKind::Row) => Err(json.expected("an object with `fields`")),
            Some(kind) => self.basic_type(kind, json),
            None if json.flag("moreColumns")? => Ok(Type::UNKNOWN_COLUMNS),
            None if name == "UNKNOWN" => Ok(Type::UNKNOWN.with_nullable(false)),
            None => Ok(self.draft.unknown_type(&name)),
        }
    }

    pub fn basic_type(&mut self, kind: TypeKind, json: Json) -> Result<Type> {
        if let Some(qualifier) = json.find("qualifier") {
            let ty = text::interval_qualifier(&mut self.draft, &qualifier.string()?);
            return ty.ok_or_else(|| qualifier.expected("an interval's units"));
        }
        // An interval's usual precision and scale are not part of its spelling.
        let is_given = |value: &Json, usual| !kind.is_interval() || value.spelling() != usual;
        let mut ty = if self.is_engine() { Type::new(kind) } else { Type::standard(kind) };
        if let Some(precision) = json.find("precision").filter(|p| is_given(p, "2")) {
            ty = match precision.integer()? {
                ..0 => ty,
                precision => ty.with_precision(precision),
            };
        }
        if let Some(scale) = json.find("scale").filter(|scale| is_given(scale, "6")) {
            ty = match scale.integer::<i32>()? {
                i32::MIN => ty,
                digits if digits.abs() <= MAX_SCALE => ty.with_scale(digits),
                _ => return Err(scale.expected(&format!("a scale of {MAX_SCALE} at most"))),
            };
        }
        match json.find("charset") {
            Some(charset) => Ok(self.draft.with_charset(ty, &charset.string()?)),
            None => Ok(ty),
        }
    }

    pub fn row_type(&mut self, json: Json) -> Result<Row> {
        let ty = self.ty(json)?;
        self.draft.row(ty).ok_or_else(|| json.expected("a row type"))
    }

    /// The literal that is the object `json` with the given value.
    pub fn literal(&mut self, json: Json, literal: Json) -> Result<Expr> {
        let ty = self.ty(json.get("type")?)?;
        let Some(literal) = literal.unless_null() else { return Ok(self.draft.graph.null(ty)) };
        let kind = match json.find("valueType") {
            Some(name) => self.ty(name)?.kind,
            None if json.flag("exact")? => TypeKind::Decimal,
            None => ty.kind,
        };
        let value = match literal.find("rangeSet") {
            Some(ranges) => {
                let null_as = literal.get("nullAs")?.constant(NULL_AS)?;
                let sarg = Sarg::checked(ranges.items(|json| range(json, kind))?, null_as);
                Value::Sarg(Arc::new(sarg.map_err(|message| ranges.error(message))?))
            }
            None if kind == TypeKind::Symbol
                && let Some(class) = json.find("class") =>
            {
                let (class, name) = (class.string()?, literal.string()?);
                let is_meant =
                    |[_, constant, own]: &&[&str; 3]| **constant == *name && class.ends_with(own);
                Value::Symbol(
                    super::names::FLAGS
                        .iter()
                        .find(is_meant)
                        .map_or(&*name, |[text, ..]| text)
                        .into(),
                )
            }
            None => value(literal, kind)?,
        };
        Ok(self.draft.graph.literal(value, ty.with_nullable(false)))
    }
}

fn value(json: Json, kind: TypeKind) -> Result<Value> {
    let number = || exact_number(json.spelling());
    let after_epoch = |unit: i64| {
        let nanoseconds = (number()? * unit).to_i128()?;
        let seconds = i64::try_from(nanoseconds / 1_000_000_000).ok()?;
        EPOCH.checked_add(SignedDuration::new(seconds, (nanoseconds % 1_000_000_000) as i32)).ok()
    };
    let value = match kind {
        TypeKind::Boolean => Some(Value::Bool(json.boolean()?)),
        TypeKind::Decimal => number().map(Value::Exact),
        _ if kind.is_integer() => number().filter(|n| n.is_integer()).map(Value::Exact),
        _ if kind.is_approximate() => {
            json.spelling().trim_matches('"').parse().ok().map(Value::Double)
        }
        _ if kind.is_interval() => number().map(Value::Interval),
        _ if kind.is_character() => Some(Value::String(json.string()?.into())),
        _ if kind.is_binary() => bytes_from_hex(&json.string()?).map(Value::Binary),
        TypeKind::Symbol => Some(Value::Symbol(json.string()?.into())),
        TypeKind::Date => after_epoch(86_400_000_000_000).map(|moment| Value::Date(moment.date())),
        TypeKind::Time | TypeKind::TimeLocalZone => after_epoch(1_000_000)
            .filter(|m| m.date() == EPOCH.date())
            .map(|m| Value::Time(m.time())),
        TypeKind::Timestamp | TypeKind::TimestampLocalZone => {
            after_epoch(1_000_000).map(Value::Timestamp)
        }
        _ => return Err(json.error(format!("a literal of type {} is not supported", kind.name()))),
    };
    value.ok_or_else(|| json.expected(&format!("a value of type {}", kind.name())))
}

fn range(json: Json, kind: TypeKind) -> Result<ValueRange> {
    let parts: Vec<_> = json.items(Ok)?;
    let [name, ends @ ..] = &*parts else { return Err(json.expected("a range")) };
    let (lower, upper) = name.constant(RANGES)?;
    let bound = |is_included, end: Option<&Json>| match (is_included, end) {
        (None, _) => Ok(Bound::Unbounded),
        (Some(true), Some(&end)) => endpoint(end, kind).map(Bound::Included),
        (Some(false), Some(&end)) => endpoint(end, kind).map(Bound::Excluded),
        (Some(_), None) => Err(json.expected("a range with its bounds")),
    };
    Ok((bound(lower, ends.first())?, bound(upper, ends.last())?))
}

/// The end of a range is a string that holds JSON.
fn endpoint(json: Json, kind: TypeKind) -> Result<Value> {
    let source = Source::new("", json.string()?);
    let read = |document: Document| {
        let inner = document.root();
        if kind.is_binary() {
            return BASE64_STANDARD
                .decode(&*inner.string().ok()?)
                .ok()
                .map(|b| Value::Binary(b.into()));
        }
        let keys = ["value", "daysSinceEpoch", "millisOfDay", "millisSinceEpoch"];
        value(keys.iter().find_map(|key| inner.find(key)).unwrap_or(inner), kind).ok()
    };
    let value = Document::new(&source).ok().and_then(read);
    value.ok_or_else(|| json.expected(&format!("a bound of type {}", kind.name())))
}
