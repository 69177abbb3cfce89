//! SQL types. A [`Type`] is a small value; what a compound type holds is in a [`TypeTable`].

use std::sync::Arc;

use crate::util::IndexSet;

macro_rules! type_kinds {
    ($($kind:ident $name:literal $family:ident $(($($unit:literal),*))?,)*) => {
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
            const ALL: &[Self] = &[$(Self::$kind,)*];

            #[inline]
            fn family(self) -> Family {
                match self {
                    $(Self::$kind => Family::$family $(($($unit),*))?,)*
                    Self::Unknown | Self::UnknownColumns => Family::Unknown,
                }
            }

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Boolean,
    /// Of so many bytes.
    Integer(u8),
    Decimal,
    Approximate,
    Date,
    Time,
    Timestamp,
    /// From one of [`INTERVAL_UNITS`] to another.
    Interval(u8, u8),
    String,
    /// It stands for other types, or for a keyword.
    Marker,
    /// It holds other types.
    Compound,
    Unknown,
}

type_kinds! {
    Boolean "BOOLEAN" Boolean,
    TinyInt "TINYINT" Integer(1), SmallInt "SMALLINT" Integer(2),
    Integer "INTEGER" Integer(4), BigInt "BIGINT" Integer(8), Decimal "DECIMAL" Decimal,
    Float "FLOAT" Approximate, Real "REAL" Approximate, Double "DOUBLE" Approximate,
    Date "DATE" Date,
    Time "TIME" Time, TimeLocalZone "TIME_WITH_LOCAL_TIME_ZONE" Time, TimeZone "TIME_TZ" Time,
    Timestamp "TIMESTAMP" Timestamp, TimestampLocalZone "TIMESTAMP_WITH_LOCAL_TIME_ZONE" Timestamp,
    TimestampZone "TIMESTAMP_TZ" Timestamp,
    IntervalYear "INTERVAL_YEAR" Interval(0, 0),
    IntervalYearMonth "INTERVAL_YEAR_MONTH" Interval(0, 1),
    IntervalMonth "INTERVAL_MONTH" Interval(1, 1),
    IntervalDay "INTERVAL_DAY" Interval(2, 2),
    IntervalDayHour "INTERVAL_DAY_HOUR" Interval(2, 3),
    IntervalDayMinute "INTERVAL_DAY_MINUTE" Interval(2, 4),
    IntervalDaySecond "INTERVAL_DAY_SECOND" Interval(2, 5),
    IntervalHour "INTERVAL_HOUR" Interval(3, 3),
    IntervalHourMinute "INTERVAL_HOUR_MINUTE" Interval(3, 4),
    IntervalHourSecond "INTERVAL_HOUR_SECOND" Interval(3, 5),
    IntervalMinute "INTERVAL_MINUTE" Interval(4, 4),
    IntervalMinuteSecond "INTERVAL_MINUTE_SECOND" Interval(4, 5),
    IntervalSecond "INTERVAL_SECOND" Interval(5, 5),
    Char "CHAR" String, Varchar "VARCHAR" String,
    Binary "BINARY" String, Varbinary "VARBINARY" String,
    Null "NULL" Marker, Any "ANY" Marker, Symbol "SYMBOL" Marker,
    Multiset "MULTISET" Compound, Array "ARRAY" Compound, Map "MAP" Compound, Row "ROW" Compound,
    Measure "MEASURE" Compound, Function "FUNCTION" Compound,
}

/// The units of intervals, largest first.
pub(crate) const INTERVAL_UNITS: [&str; 6] = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"];

impl TypeKind {
    /// TINYINT to BIGINT.
    pub fn is_integer(self) -> bool {
        matches!(self.family(), Family::Integer(_))
    }

    /// An integer or DECIMAL.
    pub fn is_exact(self) -> bool {
        matches!(self.family(), Family::Integer(_) | Family::Decimal)
    }

    /// FLOAT, REAL or DOUBLE.
    pub fn is_approximate(self) -> bool {
        self.family() == Family::Approximate
    }

    /// An exact or approximate number.
    pub fn is_numeric(self) -> bool {
        self.is_exact() || self.is_approximate()
    }

    /// Whether this exact kind has room for every value of another, given enough digits.
    pub(crate) fn is_as_wide_as(self, other: Self) -> bool {
        match (self.family(), other.family()) {
            (Family::Integer(own), Family::Integer(other)) => own >= other,
            (own, _) => own == Family::Decimal && other.is_exact(),
        }
    }

    /// A date, time or timestamp.
    pub fn is_datetime(self) -> bool {
        matches!(self.family(), Family::Date | Family::Time | Family::Timestamp)
    }

    /// A time of day, with or without a zone.
    pub fn is_time(self) -> bool {
        self.family() == Family::Time
    }

    /// A timestamp, with or without a zone.
    pub fn is_timestamp(self) -> bool {
        self.family() == Family::Timestamp
    }

    /// The first and last unit of an interval, as positions in [`INTERVAL_UNITS`].
    pub(crate) fn units(self) -> Option<(usize, usize)> {
        let Family::Interval(first, last) = self.family() else { return None };
        Some((first.into(), last.into()))
    }

    /// The interval from one of [`INTERVAL_UNITS`] to another, if there is one.
    pub(crate) fn interval(first: usize, last: usize) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.units() == Some((first, last)))
    }

    /// Any interval.
    pub fn is_interval(self) -> bool {
        self.units().is_some()
    }

    /// An interval that is counted in months; the others are counted in milliseconds.
    pub fn is_month_interval(self) -> bool {
        matches!(self.family(), Family::Interval(_, ..=1))
    }

    /// An interval of years, months or days alone.
    pub(crate) fn is_whole_days(self) -> bool {
        matches!(self.family(), Family::Interval(_, ..=2))
    }

    /// An interval whose first unit is less than a day.
    pub(crate) fn is_within_day(self) -> bool {
        matches!(self.family(), Family::Interval(3.., _))
    }

    /// A boolean, number, datetime, interval or string.
    pub(crate) fn is_plain(self) -> bool {
        !matches!(self.family(), Family::Marker | Family::Compound | Family::Unknown)
    }

    /// Whether it holds other types.
    pub(crate) fn is_compound(self) -> bool {
        self.family() == Family::Compound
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
        self.family() == Family::Unknown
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

    /// Whether it is the type of what nobody declared, with no spelling, nullable or not.
    pub(crate) fn is_undeclared(self) -> bool {
        self.equals_sans_nullability(Self::UNKNOWN)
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
