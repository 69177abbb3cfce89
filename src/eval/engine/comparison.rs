//! Comparisons of values that an engine converts first.

use std::cmp::Ordering;

use itertools::Itertools;

use super::super::{Datum, Outcome};
use super::cast::{numeric_prefix, whole_number};
use super::{Collation, Engine, Operand, Use, unknown};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{Func, NUMBER, Scalar, TEXT, Type, TypeDetail, TypeKind};

pub(super) fn func(operator: &str) -> Option<Func> {
    match operator {
        "IS" | "<=>" => Some(Func::IsNotDistinctFrom),
        "IS NOT" => Some(Func::IsDistinctFrom),
        _ => Func::from_name(operator).filter(|func| func.reversed().is_some()),
    }
}

/// What SQLite converts the other side of a comparison to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Affinity {
    Number,
    Text,
    None,
}

impl<'a> Engine<'a> {
    /// `named` is a collation that the comparison names.
    pub(super) fn compare(
        &self,
        func: Func,
        a: &Operand,
        b: &Operand,
        named: Option<&str>,
    ) -> Outcome {
        let order = self.order(a, b, Use::of(func), named)?;
        if func.is_comparison() {
            return Ok(order.map(|order| func.accepts(order)).into());
        }
        let is_same = order.map_or(a.value.is_null() && b.value.is_null(), Ordering::is_eq);
        Ok(Datum::Bool(is_same == (func == Func::IsNotDistinctFrom)))
    }

    pub(super) fn between(&self, tested: &Operand, low: &Operand, high: &Operand) -> Outcome {
        self.meet([tested, low, high]);
        let above = self.compare(Func::Ge, tested, low, None)?;
        Ok(decided_by(false, &[above, self.compare(Func::Le, tested, high, None)?]))
    }

    pub(super) fn is_among(&self, tested: &Operand, items: &[Operand]) -> Outcome {
        self.meet(items.iter().chain([tested]));
        let truths = items.iter().map(|item| self.compare(Func::Eq, tested, item, None));
        Ok(decided_by(true, &truths.collect::<Outcome<Vec<_>>>()?))
    }

    /// Several operands may be brought to one type, which two of them alone would not be.
    fn meet<'o>(&self, operands: impl IntoIterator<Item = &'o Operand>) {
        let class = |it: &Operand| {
            let kind = it.ty.kind;
            (it.value.family(), kind.is_approximate().then_some(kind))
        };
        let typed =
            operands.into_iter().filter(|it| it.ty.kind != TypeKind::Null && !it.is_written);
        let (classes, details): (Vec<_>, Vec<_>) =
            typed.map(|it| (class(it), it.ty.has_detail().then_some(it.ty))).unzip();
        self.guess_if(!classes.iter().all_equal() || details.iter().flatten().count() > 1);
    }

    /// The order of two arguments of a function, to which SQLite applies no affinity.
    pub(super) fn order_of_arguments(
        &self,
        a: &Operand,
        b: &Operand,
        used: Use,
    ) -> Outcome<Option<Ordering>> {
        if a.value.is_null() || b.value.is_null() {
            return Ok(None);
        } else if self.dialect != Sqlite {
            return self.order(a, b, used, None);
        }
        Ok(Some(self.collated_order([&a.value, &b.value], self.collation(a, b), used)))
    }

    fn order(
        &self,
        a: &Operand,
        b: &Operand,
        used: Use,
        named: Option<&str>,
    ) -> Outcome<Option<Ordering>> {
        if a.value.is_null() || b.value.is_null() {
            return Ok(None);
        }
        let (x, y) = (self.beside(a, b)?, self.beside(b, a)?);
        let are_unlike = a.ty.kind.is_month_interval() != b.ty.kind.is_month_interval();
        if are_unlike || x.family() != y.family() && self.dialect != Sqlite {
            return unknown();
        }
        let named = named.map(|name| Collation::named(self.dialect, name));
        Ok(Some(self.collated_order([&x, &y], named.or_else(|| self.collation(a, b)), used)))
    }

    fn collated_order(
        &self,
        values: [&Datum; 2],
        collation: Option<Collation<'_>>,
        used: Use,
    ) -> Ordering {
        let (Some(collation), true) = (collation, values[0] != values[1]) else {
            return values[0].cmp(values[1]);
        };
        let [(x, is_x_sure), (y, is_y_sure)] = values.map(|value| collation.key(value, used));
        self.guess_if(!is_x_sure || !is_y_sure);
        x.cmp(&y)
    }

    /// The collation under which two operands meet.
    pub(super) fn collation(&self, a: &Operand, b: &Operand) -> Option<Collation<'a>> {
        let is_special = |it: &&Operand| {
            it.ty.kind.is_character() && it.ty.has_detail() || it.ty.kind == TypeKind::Char
        };
        let ty = [a, b].into_iter().find(is_special).map_or(TEXT, |it| it.ty);
        let is_overruled = |it: &Operand| {
            let is_text = matches!(it.value, Datum::Text(_));
            let is_plain_column = self.dialect == Sqlite && self.is_column(it) && !is_special(&it);
            let may_name_one = it.ty == Type::UNKNOWN && self.native_text(it).contains("COLLATE");
            is_text
                && (may_name_one
                    || !it.ty.is_alike(ty) && (is_special(&it) || is_plain_column && ty != TEXT))
                || ty.kind == TypeKind::Char && !it.is_written && it.ty.kind != TypeKind::Char
        };
        self.guess_if(is_overruled(a) || is_overruled(b));
        Collation::of(self.graph, ty)
    }

    fn is_column(&self, operand: &Operand) -> bool {
        matches!(self.graph.scalar(operand.expr), Scalar::Column(_) | Scalar::Field(..))
    }

    fn native_text(&self, operand: &Operand) -> &str {
        self.graph.func(operand.expr).map_or("", |func| self.graph.func_name(func))
    }

    /// What the engine makes of `own` to compare it with `other`.
    fn beside(&self, own: &Operand, other: &Operand) -> Outcome {
        let is_number = other.value.family() == Datum::Int(0).family();
        match (&own.value, self.dialect) {
            (_, Sqlite) => Ok(self.with_affinity(own, other)),
            (Datum::Text(text), MySql) if is_number => {
                Ok(Datum::Double(numeric_prefix(text).double()?))
            }
            (Datum::Text(_), _) if own.is_written && !matches!(other.value, Datum::Text(_)) => {
                let is_wide = self.dialect == MySql && other.ty.kind == TypeKind::Date;
                let ty = match other.ty.kind {
                    TypeKind::Decimal if self.dialect == Postgres => NUMBER,
                    kind if is_wide || kind == TypeKind::Timestamp => {
                        Type::new(TypeKind::Timestamp).with_precision(6)
                    }
                    _ => other.ty,
                };
                self.converted(own, ty)
            }
            (&Datum::Bool(truth), DuckDb) if is_number => Ok(Datum::Int(truth.into())),
            (Datum::Int(_) | Datum::Decimal(_), DuckDb) if other.ty.kind == TypeKind::Real => {
                self.converted(own, other.ty)
            }
            (value, _) => Ok(value.clone()),
        }
    }

    fn with_affinity(&self, own: &Operand, other: &Operand) -> Datum {
        let converted = match (&own.value, self.affinity(own), self.affinity(other)) {
            (Datum::Text(text), Affinity::Text | Affinity::None, Affinity::Number) => {
                whole_number(text)
            }
            (Datum::Int(_) | Datum::Double(_), Affinity::None, Affinity::Text) => {
                self.text_of(own).ok().map(Datum::from)
            }
            _ => None,
        };
        // A column that a sub-query computes has no affinity, and here it looks like any other.
        let is_mixed = converted.is_some() || own.value.family() != other.value.family();
        let looks_numeric =
            |it: &Operand| it.value.text().map_or(true, |text| whole_number(text).is_some());
        self.guess_if(
            is_mixed
                && looks_numeric(own)
                && looks_numeric(other)
                && (self.is_column(own) || self.is_column(other)),
        );
        converted.unwrap_or_else(|| own.value.clone())
    }

    fn affinity(&self, operand: &Operand) -> Affinity {
        let is_blob = matches!(self.graph.type_table().detail(operand.ty),
            Some(TypeDetail::Spelling(name)) if name.is_empty() || name.to_lowercase().contains("blob"));
        match operand.ty.kind {
            _ if !self.is_column(operand) && !self.native_text(operand).starts_with("CAST(") => {
                Affinity::None
            }
            _ if is_blob || operand.ty == Type::UNKNOWN => Affinity::None,
            kind if kind.is_character() => Affinity::Text,
            _ => Affinity::Number,
        }
    }
}

/// OR of the truths if `deciding` is true, and else AND.
fn decided_by(deciding: bool, truths: &[Datum]) -> Datum {
    let is_decided = truths.contains(&Datum::Bool(deciding));
    (is_decided || !truths.contains(&Datum::Null)).then_some(is_decided == deciding).into()
}
