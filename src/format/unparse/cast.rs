//! Types and casts.

use super::fragment::{Level, Sql, sql};
use super::{Dialect, Writer};
use crate::Result;
use crate::plan::{HUGE_INTEGER, Type, TypeDetail, TypeKind};
use crate::util::deep;

impl Writer<'_> {
    pub(super) fn type_name(&self, ty: Type) -> Result<String> {
        use Dialect::{DuckDb, MySql, Postgres, Standard};
        use TypeKind::*;
        let sized = |name: &str| {
            ty.precision().map_or_else(|| name.to_owned(), |size| format!("{name}({size})"))
        };
        let detail = self.graph.type_table().detail(ty);
        let spelling = || self.graph.type_text(ty.with_nullable(true));
        Ok(match (ty.kind, self.dialect, detail) {
            (Unknown, _, Some(TypeDetail::Spelling(name))) if self.is_at_home() => name.to_string(),
            (Varchar, _, Some(TypeDetail::Enumeration(name, _)))
                if self.is_at_home() && !name.is_empty() =>
            {
                name.to_string()
            }
            (Varchar, Postgres, Some(TypeDetail::Collation(name))) if &**name == "citext" => {
                name.to_string()
            }
            (kind, MySql, _) if kind.is_integer() || kind == Boolean => "SIGNED".into(),
            (Float | Double, MySql, _) => "DOUBLE".into(),
            (Real, MySql, _) => "FLOAT".into(),
            (Char | Varchar, MySql, _) => "CHAR".into(),
            (Binary | Varbinary, MySql, _) => "BINARY".into(),
            (Timestamp, MySql, _) => sized("DATETIME"),
            (Decimal, MySql, _) if ty.has_free_scale() => "DECIMAL(65, 30)".into(),
            (Decimal, MySql, _) if ty.digits().1 <= 30 => {
                format!("DECIMAL({}, {})", ty.digits().0.min(65), ty.digits().1)
            }
            (kind, MySql, _) if !matches!(kind, Date | Time) => {
                return Err(self.cannot(format_args!("the type {}", spelling())));
            }
            (BigInt, DuckDb, _) if ty.equals_sans_nullability(HUGE_INTEGER) => "HUGEINT".into(),
            (Decimal, Postgres, _) if ty.has_free_scale() => "NUMERIC".into(),
            (Varchar, Postgres, _) if self.is_at_home() => "TEXT".into(),
            (Char, Postgres, _) if self.is_at_home() && ty.precision().is_none() => "BPCHAR".into(),
            (TinyInt, Postgres, _) => "SMALLINT".into(),
            (Boolean | TinyInt | SmallInt | Integer | BigInt | Real | Date, ..) => {
                ty.kind.name().into()
            }
            (Float | Double, DuckDb, _) => "DOUBLE".into(),
            (Float | Double, ..) => "DOUBLE PRECISION".into(),
            (Decimal, dialect, _)
                if dialect != DuckDb || ty.digits().0 <= 38 && ty.digits().1 >= 0 =>
            {
                format!("DECIMAL({}, {})", ty.digits().0, ty.digits().1)
            }
            (Char | Varchar, DuckDb, _) => "VARCHAR".into(),
            (Char | Varchar, ..)
                if ty.precision().is_some_and(|size| size == 0 || size > Type::MAX_LENGTH) =>
            {
                "VARCHAR".into()
            }
            (Binary | Varbinary, DuckDb, _) => "BLOB".into(),
            (Binary | Varbinary, Postgres, _) => "BYTEA".into(),
            (Time | Timestamp, DuckDb, _) => ty.kind.name().into(),
            (Char | Varchar | Binary | Varbinary | Time | Timestamp, ..) => sized(ty.kind.name()),
            (TimestampLocalZone, Standard, _) => sized("TIMESTAMP") + " WITH LOCAL TIME ZONE",
            (TimestampLocalZone | TimestampZone, ..) => "TIMESTAMP WITH TIME ZONE".into(),
            (kind, Standard, _) if kind.is_interval() => spelling(),
            (kind, ..) if kind.is_interval() => "INTERVAL".into(),
            (Array | Multiset, _, Some(&TypeDetail::Element(element))) => {
                let element = deep(|| self.type_name(element))?;
                if self.dialect == Standard {
                    format!("{element} {}", ty.kind.name())
                } else {
                    element + "[]"
                }
            }
            (Row, Standard | DuckDb, Some(TypeDetail::Fields(fields))) => {
                let fields = fields.iter().map(|field| {
                    Ok(format!(
                        "{} {}",
                        self.identifier(&field.name)?,
                        deep(|| self.type_name(field.ty))?
                    ))
                });
                format!("ROW({})", fields.collect::<Result<Vec<_>>>()?.join(", "))
            }
            _ => return Err(self.cannot(format_args!("the type {}", spelling()))),
        })
    }

    pub(super) fn cast(&self, value: Sql, from: Type, to: Type) -> Result<Sql> {
        let (is_standard, is_sqlite) =
            (self.dialect == Dialect::Standard, self.dialect == Dialect::Sqlite);
        let holds_all =
            to.precision().is_none_or(|size| from.precision().is_some_and(|own| own <= size));
        if from.equals_sans_nullability(to) {
            return Ok(value);
        } else if self.graph.dialect().is_engine() {
            return self.engine_cast(value, from, to);
        } else if from.kind.is_character() && to.kind.is_character() && !is_standard {
            // These dialects either pad no strings, or ignore padding wherever it would count.
            return Ok(match to.precision() {
                Some(size) if !holds_all => {
                    Sql::call("SUBSTR", &[value, Sql::atom(1), Sql::atom(size)])
                }
                _ => value,
            });
        } else if from.kind.is_interval() != to.kind.is_interval()
            && !is_standard
            && from.kind != TypeKind::Null
        {
            return Err(self.cannot("a cast to or from an interval"));
        }
        // MySQL has no truth values either.
        let is_about_truth = to.kind == TypeKind::Boolean
            || from.kind == TypeKind::Boolean && to.kind.is_character();
        if is_sqlite || self.dialect == Dialect::MySql && is_about_truth {
            return self.sqlite_cast(value, from, to);
        }
        let loses_fraction =
            from.kind.is_approximate() || from.kind.is_exact() && from.digits().1 > to.digits().1;
        // Calcite cuts a fraction off where these dialects round it.
        let value = if to.kind.is_exact() && loses_fraction && !is_standard {
            self.cut(value, from, to.digits().1)
        } else {
            value
        };
        let written = value.cast(&self.type_name(to)?);
        let is_upper_case =
            from.kind == TypeKind::Boolean && to.kind.is_character() && !is_standard;
        Ok(if is_upper_case { Sql::call("UPPER", &[written]) } else { written })
    }

    /// A number of type `from`, without the digits after the first `scale` behind its point.
    pub(super) fn cut(&self, value: Sql, from: Type, scale: i32) -> Sql {
        match self.dialect {
            Dialect::MySql => Sql::call("TRUNCATE", &[value, Sql::atom(scale)]),
            _ if scale == 0 => Sql::call("TRUNC", &[value]),
            Dialect::Postgres if from.kind.is_approximate() => {
                Sql::call("TRUNC", &[value.cast("NUMERIC"), Sql::atom(scale)])
            }
            _ => Sql::call("TRUNC", &[value, Sql::atom(scale)]),
        }
    }

    /// A built-in cast of a plan with an engine's meaning. It keeps every value, so it is left out
    /// where the engine would not tell the two types apart.
    fn engine_cast(&self, value: Sql, from: Type, to: Type) -> Result<Sql> {
        let (own, kind) = (from.kind, to.kind);
        let keeps_scale = own == TypeKind::Decimal && kind == own && from.scale() == to.scale();
        let is_idle = match self.dialect {
            _ if kind.is_character() && own.is_character() || to == Type::UNKNOWN => true,
            _ if own == TypeKind::Timestamp && kind == own => true,
            Dialect::Postgres => own == TypeKind::Decimal && to.has_free_scale() || keeps_scale,
            _ if to.has_free_scale() => true,
            Dialect::Sqlite => own.is_numeric() && kind.is_exact() && !to.kind.is_integer(),
            Dialect::MySql => own.is_integer() && kind.is_integer() || keeps_scale,
            _ => false,
        };
        match self.dialect {
            _ if is_idle => Ok(value),
            Dialect::Sqlite => self.sqlite_cast(value, from, to),
            _ => Ok(value.cast(&self.type_name(to)?)),
        }
    }

    /// SQLite's casts only choose among integers, floats, text and blobs.
    fn sqlite_cast(&self, value: Sql, from: Type, to: Type) -> Result<Sql> {
        let kind = to.kind;
        Ok(match (from.kind, kind) {
            (TypeKind::Null, _) => value,
            (own, _) if own.is_integer() && kind.is_integer() || own.is_interval() => value,
            (own, TypeKind::Decimal) if own.is_exact() && from.digits().1 <= to.digits().1 => value,
            // A real such as 0.29 is a little less than its digits say.
            (_, TypeKind::Decimal) => {
                let scale = to.digits().1;
                sql!(
                    Atom,
                    [value],
                    "(TRUNC(ROUND({} * 1E{scale}, 6)) / 1E{scale})",
                    value.at_least(Level::Atom)
                )
            }
            (_, _) if kind.is_integer() => value.cast("INTEGER"),
            (_, _) if kind.is_approximate() => value.cast("REAL"),
            (TypeKind::Boolean, _) if kind.is_character() => {
                sql!(
                    Atom,
                    [value],
                    "CASE {value} WHEN TRUE THEN 'TRUE' WHEN FALSE THEN 'FALSE' END"
                )
            }
            (_, _) if kind.is_character() => value.cast("TEXT"),
            (_, _) if kind.is_binary() => value.cast("BLOB"),
            (own, TypeKind::Boolean) if own.is_numeric() => value.postfix("<> 0"),
            (_, TypeKind::Boolean) => {
                sql!(
                    Atom,
                    [value],
                    "CASE UPPER(TRIM({value})) WHEN 'TRUE' THEN TRUE WHEN 'FALSE' THEN FALSE END"
                )
            }
            (_, TypeKind::Date) => Sql::call("DATE", &[value]),
            (_, TypeKind::Time) => Sql::call("TIME", &[value]),
            (TypeKind::Timestamp, TypeKind::Timestamp) if to.precision() > from.precision() => {
                value
            }
            (_, TypeKind::Timestamp) => Sql::call("DATETIME", &[value]),
            _ => return Err(self.cannot(format_args!("a cast to {}", kind.name()))),
        })
    }
}
