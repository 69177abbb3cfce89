//! What follows from an engine's facts for types: which meet in which, and how values compare.

use super::Dialect::{self, DuckDb, MySql, Postgres, Sqlite, Standard};
use crate::plan::{AggFunc, Func, Type, TypeKind};

/// A DECIMAL whose values each have a scale of their own. In SQLite, an integer or a real.
pub(crate) const NUMBER: Type = Type::new(TypeKind::Decimal);
/// Text of any length, in the default collation.
pub(crate) const TEXT: Type = Type::new(TypeKind::Varchar);
/// DuckDB's integer of 128 bits.
pub(crate) const HUGE_INTEGER: Type = Type::BIGINT.with_precision(38);

impl Type {
    /// Whether an engine's values of this type are modelled. Text with a collation is not.
    pub(crate) fn is_modelled(self) -> bool {
        use TypeKind::{Boolean, Char, Date, Timestamp, Varchar};
        let kind = self.kind;
        !self.has_detail()
            && (kind.is_numeric() || matches!(kind, Boolean | Char | Varchar | Date | Timestamp))
    }

    /// Whether it is a DECIMAL whose values each have a scale of their own.
    pub(crate) fn has_free_scale(self) -> bool {
        self.equals_sans_nullability(NUMBER)
    }

    /// Whether the two are one type to an engine. Nothing is known of two that lack even a name.
    pub(crate) fn is_alike(self, other: Self) -> bool {
        let sized =
            |ty: Self| if ty.kind == TypeKind::Varchar { ty.with_precision(-1) } else { ty };
        sized(self).equals_sans_nullability(sized(other))
            && !self.equals_sans_nullability(Self::UNKNOWN)
    }
}

impl Dialect {
    /// Whether nothing tells two equal values of `ty` apart, so that one may stand for the other.
    /// It is not so for `1.0` and `1.00`, for `0` and `-0`, or for `'a'` and `'A'` in MySQL.
    pub fn equal_is_same(self, ty: Type) -> bool {
        let Some(facts) = self.facts() else { return true };
        ty.is_modelled()
            && match ty.kind {
                TypeKind::Varchar => facts.text_is_exact,
                TypeKind::Decimal => !ty.has_free_scale(),
                kind => kind != TypeKind::Char && !kind.is_approximate(),
            }
    }

    /// Whether `a = b` makes values of these types interchangeable.
    pub(crate) fn can_substitute(self, a: Type, b: Type) -> bool {
        // These two engines compute with every integer in 64 bits.
        let are_alike_integers =
            matches!(self, MySql | Sqlite) && a.kind.is_integer() && b.kind.is_integer();
        self == Standard || self.equal_is_same(a) && (a.is_alike(b) || are_alike_integers)
    }

    /// Whether the comparison `func` of these types is that of their values, as literals have them.
    pub(crate) fn compares_by_value(self, func: Func, a: Type, b: Type) -> bool {
        let Some(facts) = self.facts() else { return true };
        let is_order = func.compares_order();
        match (a.kind, b.kind) {
            (TypeKind::Null, _) | (_, TypeKind::Null) => true,
            _ if a.has_detail() || b.has_detail() => false,
            (TypeKind::Varchar, TypeKind::Varchar) if is_order => facts.text_is_ordered,
            (TypeKind::Varchar, TypeKind::Varchar) => facts.text_is_exact,
            (x, y) if x.is_exact() && y.is_exact() => true,
            (x, y) => x == y && x != TypeKind::Char && (a.is_modelled() || x.is_interval()),
        }
    }

    /// Whether the comparison `func` can be built in. Between two values of one type it can even if
    /// it is not by value: it is then some equivalence or order, of which rules need know no more.
    pub(crate) fn can_compare(self, func: Func, a: Type, b: Type, has_literal: bool) -> bool {
        self.compares_by_value(func, a, b) || !has_literal && a.is_alike(b)
    }

    /// The type that an engine gives a value that is one of two, if that is known for sure.
    pub(crate) fn common_type(self, a: Type, b: Type) -> Option<Type> {
        use TypeKind::{Date, Double, Timestamp};
        let (x, y) = (a.kind, b.kind);
        Some(match self {
            _ if a.equals_sans_nullability(b) && a.is_alike(b) => a,
            _ if a.is_alike(b) => a.with_precision(-1),
            _ if !a.is_modelled() || !b.is_modelled() => return None,
            _ if x.is_integer() && y.is_integer() => std::cmp::max_by_key(a, b, |ty| ty.digits()),
            Sqlite if x.is_numeric() && y.is_numeric() => NUMBER,
            Postgres if x.is_exact() && y.is_exact() => {
                if a.has_free_scale() || b.has_free_scale() || a.digits().1 != b.digits().1 {
                    NUMBER
                } else {
                    self.decimal_for(a, b, 0)?
                }
            }
            DuckDb | MySql if x.is_exact() && y.is_exact() => {
                // Where both cannot fit, DuckDB gives up digits after the point.
                let whole = |ty: Type| ty.digits().0 - ty.digits().1;
                let holds = |ty: &Type| self == MySql || whole(*ty) >= whole(a).max(whole(b));
                self.decimal_for(a, b, 0).filter(holds)?
            }
            Postgres | DuckDb if x.is_numeric() && y.is_numeric() && x.max(y) == Double => {
                Type::DOUBLE
            }
            Postgres | DuckDb if matches!((x, y), (Date | Timestamp, Date | Timestamp)) => {
                Type::new(Timestamp).with_precision(6)
            }
            _ => return None,
        })
    }

    /// The DECIMAL that holds both exact types and has `extra` more digits, if the engine has one.
    fn decimal_for(self, a: Type, b: Type, extra: i32) -> Option<Type> {
        let ((p1, s1), (p2, s2)) = (a.digits(), b.digits());
        self.decimal((p1 - s1).max(p2 - s2) + s1.max(s2) + extra, s1.max(s2))
    }

    /// A result that would need too many digits has the most that there are.
    fn decimal(self, precision: i32, scale: i32) -> Option<Type> {
        let (most, most_scale) = self.facts()?.decimal_digits;
        (scale <= most_scale).then(|| Type::decimal(precision.min(most), scale))
    }

    /// The type of `a func b`, if the engine's operator is the built-in one: exact on exact
    /// numbers, or IEEE's on two DOUBLEs.
    pub(crate) fn arithmetic_type(self, func: Func, a: Type, b: Type) -> Option<Type> {
        let (x, y) = (a.kind, b.kind);
        let are_integers = x.is_integer() && y.is_integer();
        let are_doubles = x == TypeKind::Double && y == TypeKind::Double;
        match func {
            Func::Add | Func::Subtract | Func::Multiply => {}
            // The others give NULL or infinity for a divisor of zero.
            Func::Divide | Func::Mod if self == Postgres && are_integers => {}
            Func::Divide if self == Postgres && are_doubles => {}
            _ => return None,
        }
        match self {
            _ if are_doubles => Some(Type::DOUBLE),
            _ if !x.is_exact() || !y.is_exact() => None,
            MySql | Sqlite if are_integers => Some(Type::BIGINT),
            _ if are_integers => self.common_type(a, b),
            // Reals round, which arithmetic on exact literals would not.
            Sqlite => None,
            _ if a.has_free_scale() || b.has_free_scale() => Some(NUMBER),
            _ if func != Func::Multiply => self.decimal_for(a, b, 1),
            _ => {
                let ((p1, s1), (p2, s2)) = (a.digits(), b.digits());
                self.decimal(p1 + p2, s1 + s2)
            }
        }
    }

    /// The type of an aggregate that an engine types in its own way, apart from its nullability.
    pub(crate) fn aggregate_type(self, func: AggFunc, args: &[Type]) -> Option<Type> {
        let facts = self.facts()?;
        match (func, args) {
            (AggFunc::Sum | AggFunc::Sum0, &[arg]) if arg.kind.is_numeric() => (facts.sum)(arg),
            (AggFunc::Avg, &[arg]) if arg.kind.is_numeric() => Some((facts.average)(arg)),
            (AggFunc::Ntile | AggFunc::Grouping, _) if self == Postgres => Some(Type::INTEGER),
            _ => None,
        }
    }
}
