//! SQL types. A [`Type`] is a small value; what a compound type holds is in a [`TypeTable`].

use std::sync::Arc;

use crate::util::IndexSet;

macro_rules! type_kinds {
    ($($kind:ident $name:literal,)*) => {
        /// The name of a type, as Calcite's `SqlTypeName`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum TypeKind {
            $(#[doc = concat!("`", $name, "`")] $kind,)*
            /// A type that nobody declared, such as the result of an unknown function.
            Unknown,
            /// Stands last in a row whose width is unknown, for however many columns follow.
            UnknownColumns,
        }

        impl TypeKind {
            /// The name that Calcite gives it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                    Self::Unknown | Self::UnknownColumns => "UNKNOWN",
                }
            }

            /// The kind that Calcite calls `name`.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$kind),)*
                    _ => None,
                }
            }
        }
    };
}

type_kinds! {
    Boolean "BOOLEAN",
    TinyInt "TINYINT", SmallInt "SMALLINT", Integer "INTEGER", BigInt "BIGINT", Decimal "DECIMAL",
    Float "FLOAT", Real "REAL", Double "DOUBLE",
    Date "DATE", Time "TIME", TimeLocalZone "TIME_WITH_LOCAL_TIME_ZONE", TimeZone "TIME_TZ",
    Timestamp "TIMESTAMP", TimestampLocalZone "TIMESTAMP_WITH_LOCAL_TIME_ZONE",
    TimestampZone "TIMESTAMP_TZ",
    IntervalYear "INTERVAL_YEAR", IntervalYearMonth "INTERVAL_YEAR_MONTH",
    IntervalMonth "INTERVAL_MONTH",
    IntervalDay "INTERVAL_DAY", IntervalDayHour "INTERVAL_DAY_HOUR",
    IntervalDayMinute "INTERVAL_DAY_MINUTE", IntervalDaySecond "INTERVAL_DAY_SECOND",
    IntervalHour "INTERVAL_HOUR", IntervalHourMinute "INTERVAL_HOUR_MINUTE",
    IntervalHourSecond "INTERVAL_HOUR_SECOND", IntervalMinute "INTERVAL_MINUTE",
    IntervalMinuteSecond "INTERVAL_MINUTE_SECOND", IntervalSecond "INTERVAL_SECOND",
    Char "CHAR", Varchar "VARCHAR", Binary "BINARY", Varbinary "VARBINARY",
    Null "NULL", Any "ANY", Symbol "SYMBOL",
    Multiset "MULTISET", Array "ARRAY", Map "MAP", Row "ROW", Measure "MEASURE",
    Function "FUNCTION",
}

/// The units of intervals, largest first.
pub(crate) const INTERVAL_UNITS: [&str; 6] = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"];

const INTERVALS: [(TypeKind, (usize, usize)); 13] = {
    use TypeKind::*;
    [
        (IntervalYear, (0, 0)),
        (IntervalYearMonth, (0, 1)),
        (IntervalMonth, (1, 1)),
        (IntervalDay, (2, 2)),
        (IntervalDayHour, (2, 3)),
        (IntervalDayMinute, (2, 4)),
        (IntervalDaySecond, (2, 5)),
        (IntervalHour, (3, 3)),
        (IntervalHourMinute, (3, 4)),
        (IntervalHourSecond, (3, 5)),
        (IntervalMinute, (4, 4)),
        (IntervalMinuteSecond, (4, 5)),
        (IntervalSecond, (5, 5)),
    ]
};

impl TypeKind {
    /// TINYINT to BIGINT.
    pub fn is_integer(self) -> bool {
        (Self::TinyInt..=Self::BigInt).contains(&self)
    }

    /// An integer or DECIMAL.
    pub fn is_exact(self) -> bool {
        (Self::TinyInt..=Self::Decimal).contains(&self)
    }

    /// FLOAT, REAL or DOUBLE.
    pub fn is_approximate(self) -> bool {
        (Self::Float..=Self::Double).contains(&self)
    }

    /// An exact or approximate number.
    pub fn is_numeric(self) -> bool {
        (Self::TinyInt..=Self::Double).contains(&self)
    }

    /// A date, time or timestamp.
    pub fn is_datetime(self) -> bool {
        (Self::Date..=Self::TimestampZone).contains(&self)
    }

    /// A time of day, with or without a zone.
    pub fn is_time(self) -> bool {
        (Self::Time..=Self::TimeZone).contains(&self)
    }

    /// A timestamp, with or without a zone.
    pub fn is_timestamp(self) -> bool {
        (Self::Timestamp..=Self::TimestampZone).contains(&self)
    }

    /// The first and last unit of an interval, as positions in [`INTERVAL_UNITS`].
    pub(crate) fn units(self) -> Option<(usize, usize)> {
        INTERVALS.iter().find(|(kind, _)| *kind == self).map(|&(_, units)| units)
    }

    /// The interval from one of [`INTERVAL_UNITS`] to another, if there is one.
    pub(crate) fn interval(first: usize, last: usize) -> Option<Self> {
        INTERVALS.iter().find(|(_, units)| *units == (first, last)).map(|&(kind, _)| kind)
    }

    /// Any interval.
    pub fn is_interval(self) -> bool {
        (Self::IntervalYear..=Self::IntervalSecond).contains(&self)
    }

    /// An interval that is counted in months; the others are counted in milliseconds.
    pub fn is_month_interval(self) -> bool {
        (Self::IntervalYear..=Self::IntervalMonth).contains(&self)
    }

    /// CHAR or VARCHAR.
    pub fn is_character(self) -> bool {
        matches!(self, Self::Char | Self::Varchar)
    }

    /// BINARY or VARBINARY.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Binary | Self::Varbinary)
    }

    /// Whether nothing is known of the type.
    pub fn is_unknown(self) -> bool {
        self >= Self::Unknown
    }
}

/// A SQL type with its nullability.
#[derive(Clone, Copy, Debug, Eq, PartialOrd, Ord)]
#[repr(C)]
pub struct Type {
    /// Which type it is.
    pub kind: TypeKind,
    /// Whether NULL is among its values.
    pub nullable: bool,
    scale: i16,
    precision: i32,
    /// One more than the index of its [`TypeDetail`], or 0.
    detail: u32,
}

// Whole rows of types are hashed and compared for each new operator, so both go by words.
impl std::hash::Hash for Type {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let word = self.first_word();
        state.write_u64(word ^ word >> 24 ^ u64::from(self.detail) << 16);
    }
}

impl PartialEq for Type {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.first_word() == other.first_word() && self.detail == other.detail
    }
}

impl Type {
    /// All but the detail, in the order of memory, so that it compiles to one load.
    #[inline]
    fn first_word(self) -> u64 {
        let ([s0, s1], [p0, p1, p2, p3]) = (self.scale.to_le_bytes(), self.precision.to_le_bytes());
        u64::from_le_bytes([self.kind as u8, self.nullable.into(), s0, s1, p0, p1, p2, p3])
    }

    /// `BOOLEAN NOT NULL`
    pub const BOOLEAN: Self = Self::new(TypeKind::Boolean);
    /// `INTEGER NOT NULL`
    pub const INTEGER: Self = Self::new(TypeKind::Integer);
    /// `BIGINT NOT NULL`
    pub const BIGINT: Self = Self::new(TypeKind::BigInt);
    /// `DOUBLE NOT NULL`
    pub const DOUBLE: Self = Self::new(TypeKind::Double);
    /// The type of what nobody declared. It is nullable.
    pub const UNKNOWN: Self = Self::new(TypeKind::Unknown).with_nullable(true);
    /// See [`TypeKind::UnknownColumns`].
    pub const UNKNOWN_COLUMNS: Self = Self::new(TypeKind::UnknownColumns).with_nullable(true);

    /// A NOT NULL type with no precision or scale.
    pub const fn new(kind: TypeKind) -> Self {
        Self { kind, nullable: false, scale: i16::MIN, precision: -1, detail: 0 }
    }

    /// The longest that a string type can be declared.
    pub(crate) const MAX_LENGTH: i32 = 65_536;

    /// What the bare name means in Calcite: `CHAR` is `CHAR(1)`, `TIMESTAMP` is `TIMESTAMP(0)` and
    /// `DECIMAL` is `DECIMAL(19, 0)`. It is NOT NULL.
    pub fn standard(kind: TypeKind) -> Self {
        match kind {
            TypeKind::Char | TypeKind::Binary => Self::new(kind).with_precision(1),
            TypeKind::Decimal => Self::decimal(19, 0),
            _ if kind.is_time() || kind.is_timestamp() => Self::new(kind).with_precision(0),
            _ => Self::new(kind),
        }
    }

    /// `DECIMAL(precision, scale) NOT NULL`
    pub const fn decimal(precision: i32, scale: i32) -> Self {
        Self::new(TypeKind::Decimal).with_precision(precision).with_scale(scale)
    }

    /// The same type, nullable or not.
    #[must_use]
    pub const fn with_nullable(self, nullable: bool) -> Self {
        Self { nullable, ..self }
    }

    /// The same type with a precision or length; a negative one means none.
    #[must_use]
    pub const fn with_precision(self, precision: i32) -> Self {
        Self { precision: if precision < 0 { -1 } else { precision }, ..self }
    }

    /// The same type with a scale.
    #[must_use]
    pub const fn with_scale(self, scale: i32) -> Self {
        Self { scale: scale as i16, ..self }
    }

    /// The precision or length, if one was given.
    pub fn precision(self) -> Option<i32> {
        (self.precision >= 0).then_some(self.precision)
    }

    /// The scale, if one was given.
    pub fn scale(self) -> Option<i32> {
        (self.scale != i16::MIN).then_some(self.scale.into())
    }

    /// The precision and scale, with Calcite's defaults: those of INTEGER are 10 and 0.
    pub fn digits(self) -> (i32, i32) {
        let default = match self.kind {
            TypeKind::TinyInt => 3,
            TypeKind::SmallInt => 5,
            TypeKind::Integer => 10,
            TypeKind::BigInt | TypeKind::Decimal => 19,
            TypeKind::Real => 7,
            TypeKind::Float | TypeKind::Double => 15,
            _ => 0,
        };
        // The bound keeps sums of precisions from overflowing.
        (self.precision().unwrap_or(default).min(1 << 24), self.scale().unwrap_or(0))
    }

    /// The same type, with VARCHAR for CHAR and VARBINARY for BINARY.
    #[must_use]
    pub fn varying(self) -> Self {
        match self.kind {
            TypeKind::Char => Self { kind: TypeKind::Varchar, ..self },
            TypeKind::Binary => Self { kind: TypeKind::Varbinary, ..self },
            _ => self,
        }
    }

    /// Whether it has a [`TypeDetail`].
    pub(crate) fn has_detail(self) -> bool {
        self.detail != 0
    }

    /// Whether the two differ in nullability at most.
    pub fn equals_sans_nullability(self, other: Self) -> bool {
        self.with_nullable(other.nullable) == other
    }
}

/// A named part of a ROW type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: Arc<str>,
    /// Its type.
    pub ty: Type,
}

impl Field {
    /// A field called `name`.
    pub fn new(name: impl Into<Arc<str>>, ty: Type) -> Self {
        Self { name: name.into(), ty }
    }
}

/// What a type holds beyond its kind, precision and scale.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeDetail {
    /// The element of an ARRAY, MULTISET or MEASURE.
    Element(Type),
    /// The key and value of a MAP.
    Entry(Type, Type),
    /// The fields of a ROW.
    Fields(Arc<[Field]>),
    /// The character set of a string type, where it is not the default one.
    Charset(Arc<str>),
    /// How an unknown type was spelt.
    Spelling(Arc<str>),
    /// The collation of an engine's text, where it is not the engine's default: its name as SQL
    /// spells it. PostgreSQL's `citext` is text with a collation of that name.
    Collation(Arc<str>),
    /// An engine's enumeration, which is a VARCHAR: its name as a cast spells it, or the empty
    /// string, and its labels in their order.
    Enumeration(Arc<str>, Arc<[Arc<str>]>),
}

/// The details of compound types. A graph's table starts as a copy of its catalog's.
#[derive(Clone, Debug, Default)]
pub struct TypeTable {
    details: IndexSet<TypeDetail>,
}

impl TypeTable {
    /// `ty` with the given detail.
    pub(crate) fn with_detail(&mut self, ty: Type, detail: TypeDetail) -> Type {
        Type { detail: self.details.insert_full(detail).0 as u32 + 1, ..ty }
    }

    /// `ROW(fields) NOT NULL`
    pub fn row(&mut self, fields: impl IntoIterator<Item = Field>) -> Type {
        self.with_detail(Type::new(TypeKind::Row), TypeDetail::Fields(fields.into_iter().collect()))
    }

    /// A NOT NULL ARRAY, MULTISET or MEASURE of `element`.
    pub fn collection(&mut self, kind: TypeKind, element: Type) -> Type {
        self.with_detail(Type::new(kind), TypeDetail::Element(element))
    }

    /// A NOT NULL MAP from `key` to `value`.
    pub fn map(&mut self, key: Type, value: Type) -> Type {
        self.with_detail(Type::new(TypeKind::Map), TypeDetail::Entry(key, value))
    }

    /// The nullable form of `ty`. As in Calcite, a ROW that becomes nullable passes that on to its
    /// fields.
    pub fn padded(&mut self, ty: Type) -> Type {
        let Some(fields) = self.fields(ty).filter(|_| !ty.nullable) else {
            return ty.with_nullable(true);
        };
        let pad = |field: &Field| Field::new(field.name.clone(), self.padded(field.ty));
        let fields: Vec<_> = crate::util::deep(|| fields.iter().map(pad).collect());
        self.row(fields).with_nullable(true)
    }

    /// What `ty` holds.
    pub fn detail(&self, ty: Type) -> Option<&TypeDetail> {
        self.details.get_index(ty.detail.checked_sub(1)? as usize)
    }

    /// The fields of a ROW type.
    pub fn fields(&self, ty: Type) -> Option<Arc<[Field]>> {
        match self.detail(ty)? {
            TypeDetail::Fields(fields) => Some(fields.clone()),
            _ => None,
        }
    }

    /// The element of an ARRAY, MULTISET or MEASURE type.
    pub fn element(&self, ty: Type) -> Option<Type> {
        match self.detail(ty)? {
            TypeDetail::Element(element) => Some(*element),
            _ => None,
        }
    }
}
