//! Implicit casts: which types meet in which, as in Calcite's `TypeCoercion`.

use super::{At, Resolver};
use crate::Result;
use crate::format::sql::tree::{Body, Form, QueryId, Term};
use crate::plan::{Func, Type, TypeKind, Value, unify};
use crate::util::deep;

/// Types whose values can be compared without a cast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    Boolean,
    Number,
    Text,
    Binary,
    /// A date or a timestamp.
    Day,
    Time,
    Months,
    Seconds,
    Collection,
    Map,
    Row,
    /// NULL, or a type of which nothing is known. It goes with every other.
    Open,
}

impl Family {
    pub fn of(ty: Type) -> Self {
        match ty.kind {
            TypeKind::Boolean => Self::Boolean,
            TypeKind::Array | TypeKind::Multiset => Self::Collection,
            TypeKind::Map => Self::Map,
            TypeKind::Row => Self::Row,
            kind if kind.is_numeric() => Self::Number,
            kind if kind.is_character() => Self::Text,
            kind if kind.is_binary() => Self::Binary,
            kind if kind.is_time() => Self::Time,
            kind if kind.is_datetime() => Self::Day,
            kind if kind.is_month_interval() => Self::Months,
            kind if kind.is_interval() => Self::Seconds,
            _ => Self::Open,
        }
    }

    pub fn is_atomic(self) -> bool {
        use Family::*;
        matches!(self, Boolean | Number | Text | Binary | Day | Time)
    }

    pub fn goes_with(self, other: Self) -> bool {
        self == other || self == Self::Open || other == Self::Open
    }

    fn casts_to(self, to: Self) -> bool {
        use Family::*;
        self.goes_with(to)
            || matches!(
                (self, to),
                (Text, _)
                    | (_, Text)
                    | (Number, Boolean | Months | Seconds | Day)
                    | (Boolean | Months | Seconds | Day, Number)
                    | (Day, Time)
                    | (Time, Day)
            )
    }
}

pub(super) const VARCHAR: Type = Type::new(TypeKind::Varchar);

impl Resolver<'_> {
    pub(super) fn family(&self, term: Term) -> Family {
        Family::of(self.ty(term))
    }

    /// The DECIMAL that a string is read as where no precision is in sight.
    pub(super) fn widest_decimal(&self) -> Type {
        let system = &self.graph.settings().types;
        let precision = system.max_decimal_precision;
        Type::decimal(precision, system.max_decimal_scale.min(precision / 2))
    }

    /// `term` as a value of `ty`, by a cast if it needs one.
    pub(super) fn coerce(&mut self, term: Term, ty: Type) -> Term {
        if self.dialect.is_engine() {
            return self.widened(term, ty);
        }
        let own = self.ty(term);
        let is_idle = own.equals_sans_nullability(ty)
            || Family::of(ty) == Family::Open
            || own.kind.is_character() && ty.kind.is_character() && ty.precision().is_none()
            || Family::of(own) == Family::Open
                && own.kind != TypeKind::Null
                && !self.is_untyped(term);
        if is_idle { term } else { self.cast(term, ty) }
    }

    /// `CAST(term AS ty)`
    pub(super) fn cast(&mut self, term: Term, ty: Type) -> Term {
        if self.is_untyped(term) {
            return self.tree.add(self.tree[term].form.clone(), ty.with_nullable(true), Vec::new());
        }
        let ty = ty.with_nullable(self.ty(term).nullable);
        self.tree.add(Form::TypedCall(Func::Cast), ty, vec![term])
    }

    pub(super) fn checked_cast(&mut self, term: Term, ty: Type, at: At) -> Result<Term> {
        let width = |ty| self.graph.type_table().fields(ty).map(|fields| fields.len());
        let widths = width(self.ty(term)).zip(width(ty));
        if !self.family(term).casts_to(Family::of(ty)) || widths.is_some_and(|(a, b)| a != b) {
            let (from, to) = (self.type_name(self.ty(term)), self.type_name(ty));
            return Err(self.error(at, format!("{from} cannot be cast to {to}")));
        }
        // A parameter takes the type and keeps the cast.
        let is_parameter = matches!(self.tree[term].form, Form::Parameter(_));
        let term = if is_parameter && self.is_untyped(term) { self.cast(term, ty) } else { term };
        Ok(self.cast(term, ty))
    }

    /// Whether `term` is a NULL or a parameter that waits for a type.
    pub(super) fn is_untyped(&self, term: Term) -> bool {
        matches!(self.tree[term].form, Form::Parameter(_) | Form::Literal(Value::Null))
            && self.family(term) == Family::Open
            && !(self.dialect.is_engine() && self.ty(term).has_detail())
    }

    /// Gives those of `terms` that wait for a type the type of the first that has one.
    pub(super) fn share_type(&mut self, terms: &mut [Term]) {
        let Some(&typed) = terms.iter().find(|&&term| !self.is_untyped(term)) else { return };
        for term in terms {
            if self.is_untyped(*term) {
                *term = self.coerce(*term, self.ty(typed));
            }
        }
    }

    /// Casts a result column of `query`, within each of its SELECTs.
    pub(super) fn coerce_column(&mut self, query: QueryId, position: usize, ty: Type) {
        if self.tree[query].columns[position].ty.equals_sans_nullability(ty) {
            return;
        }
        let mut body = std::mem::replace(&mut self.tree[query].body, Body::Values(Vec::new()));
        let types = match &mut body {
            Body::Select(select) => {
                let item = &mut select.items[position];
                item.term = self.coerce(item.term, ty);
                vec![self.ty(item.term)]
            }
            Body::SetOp { inputs, .. } => {
                deep(|| inputs.iter().for_each(|&input| self.coerce_column(input, position, ty)));
                inputs.iter().map(|&input| self.tree[input].columns[position].ty).collect()
            }
            Body::Values(rows) => {
                rows.iter_mut().for_each(|row| row[position] = self.coerce(row[position], ty));
                rows.iter().map(|row| self.ty(row[position])).collect()
            }
        };
        let common = if self.dialect.is_engine() { None } else { self.common_type(&types) };
        self.tree[query].columns[position].ty = common.unwrap_or(ty);
        self.tree[query].body = body;
    }

    /// The least restrictive type of values that are of one family.
    pub(super) fn common_type(&mut self, types: &[Type]) -> Option<Type> {
        let first = types.iter().map(|&ty| Family::of(ty)).find(|&family| family != Family::Open);
        let are_kin =
            types.iter().all(|&ty| first.is_none_or(|first| first.goes_with(Family::of(ty))));
        are_kin.then(|| unify::least_restrictive(self.graph, types))?
    }

    /// The type that the branches of a set operation or CASE are cast to. If they are of different
    /// families and one is a string, it is VARCHAR.
    pub(super) fn wider_type(&mut self, types: &[Type]) -> Option<Type> {
        let (strings, others): (Vec<Type>, Vec<Type>) =
            types.iter().partition(|ty| ty.kind.is_character());
        strings.into_iter().chain(others).try_fold(types[0], |wide, ty| {
            match (Family::of(ty), Family::of(wide)) {
                _ if ty.equals_sans_nullability(wide) || ty.kind == TypeKind::Null => Some(wide),
                _ if wide.kind == TypeKind::Null => Some(ty),
                (Family::Day, Family::Day) if ty.kind == TypeKind::Date => Some(wide),
                (Family::Day, Family::Day) if wide.kind == TypeKind::Date => Some(ty),
                (a @ (Family::Number | Family::Text | Family::Binary), b) if a == b => {
                    unify::least_restrictive(self.graph, &[ty, wide])
                }
                (Family::Text, other) | (other, Family::Text) if other.is_atomic() => Some(VARCHAR),
                _ => None,
            }
        })
    }

    /// The type that the two sides of a comparison are cast to, if they are cast.
    pub(super) fn comparison_type(&mut self, a: Type, b: Type) -> Option<Type> {
        let wider = if a.digits().0 > b.digits().0 { a } else { b };
        Some(match (Family::of(a), Family::of(b)) {
            (Family::Row, _) | (_, Family::Row) => return None,
            _ if a.kind == b.kind => unify::least_restrictive(self.graph, &[a, b])?,
            _ if a.kind == TypeKind::Null => b,
            _ if b.kind == TypeKind::Null => a,
            (Family::Text, Family::Text) | (Family::Binary, Family::Binary) => {
                unify::least_restrictive(self.graph, &[a, b])?
            }
            (Family::Text, other) | (other, Family::Text) if other.is_atomic() => {
                let other = if a.kind.is_character() { b } else { a };
                if other.kind == TypeKind::Decimal { self.widest_decimal() } else { other }
            }
            (Family::Day, Family::Day) if a.kind == TypeKind::Date => b,
            (Family::Day, Family::Day) if b.kind == TypeKind::Date => a,
            (Family::Number, Family::Number) => match (a.kind.is_exact(), b.kind.is_exact()) {
                (true, false) => b,
                (false, true) => a,
                _ if a.kind != TypeKind::Decimal && b.kind != TypeKind::Decimal => wider,
                _ => {
                    let ((p1, s1), (p2, s2)) = (a.digits(), b.digits());
                    let scale = s1.max(s2);
                    unify::derived_decimal(
                        self.graph,
                        (p1 - s1).max(p2 - s2) + scale,
                        scale,
                        &[a, b],
                    )
                }
            },
            _ => return None,
        })
    }

    /// `terms`, cast to the type that they are compared in.
    pub(super) fn with_comparison_type(&mut self, mut terms: Vec<Term>) -> Vec<Term> {
        self.share_type(&mut terms);
        let types = self.types(&terms);
        match types[1..].iter().try_fold(types[0], |a, &b| self.comparison_type(a, b)) {
            Some(common) => terms.into_iter().map(|term| self.coerce(term, common)).collect(),
            None => terms,
        }
    }

    pub(super) fn check_comparable(&self, a: Type, b: Type, at: At) -> Result<()> {
        let fields = |ty| self.graph.type_table().fields(ty);
        match (fields(a), fields(b)) {
            (Some(x), Some(y)) if x.len() == y.len() => {
                x.iter().zip(y.iter()).try_for_each(|(x, y)| self.check_comparable(x.ty, y.ty, at))
            }
            (None, _) | (_, None) if Family::of(a).goes_with(Family::of(b)) => Ok(()),
            _ => {
                let (a, b) = (self.type_name(a), self.type_name(b));
                Err(self.error(at, format!("{a} cannot be compared with {b}")))
            }
        }
    }

    /// `term` as a condition.
    pub(super) fn boolean(&mut self, term: Term, at: At, user: &str) -> Result<Term> {
        let condition = match self.family(term) {
            _ if self.dialect.is_engine() => self.engine_condition(term),
            Family::Boolean | Family::Open => Some(self.coerce(term, Type::BOOLEAN)),
            _ => None,
        };
        condition.ok_or_else(|| {
            let ty = self.type_name(self.ty(term));
            self.error(at, format!("{user} needs a BOOLEAN, and this is {ty}"))
        })
    }
}
