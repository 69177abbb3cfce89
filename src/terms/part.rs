//! The terms for each sort of attribute.

use std::ops::Bound;
use std::sync::Arc;

use egg::Id;
use itertools::Itertools;

use super::Head;
use super::codec::{Reader, Writer};
use crate::plan::{
    AggCall, AggFunc, Attribute, BigDecimal, Columns, Direction, Distribution, Exclusion, Field,
    Frame, FrameBound, HyperEdge, JoinFactor, JoinType, List, Name, Native, Nulls, Over, Row, Sarg,
    SetKind, SortKey, Table, Traits, Type, TypeDetail, TypeKind, UnknownAs, Value, Variable,
    WindowCall, WindowGroup, native,
};
use crate::util::deep;
use crate::{Error, Result};

/// No position, count or exponent is larger, so that a term cannot ask for all the memory.
const MAX_NUMBER: usize = 1 << 22;

/// A value that is written as one term.
pub(super) trait Part: Sized {
    /// Whether it is written at all. If not, its operator's word says it.
    const IS_SHOWN: bool = true;

    fn write(&self, to: &mut Writer<'_>) -> Id;

    fn read(from: &mut Reader<'_>, id: Id) -> Result<Self>;
}

/// Implements [`Part`] from its two bodies.
macro_rules! parts {
    ($($(<$item:ident>)? for $ty:ty: |$it:pat_param, $to:pat_param| $write:expr,
        |$from:pat_param, $id:pat_param| $read:expr;)*) => {$(
        impl$(<$item: Part + Clone>)? Part for $ty {
            fn write(&self, $to: &mut Writer<'_>) -> Id {
                let $it = self;
                $write
            }

            fn read($from: &mut Reader<'_>, $id: Id) -> Result<Self> {
                $read
            }
        }
    )*};
}

/// Each variant is its word over its fields.
macro_rules! choices {
    ($($(<$item:ident>)? for $ty:ty, $what:literal: $($word:literal $variant:ident $(($($field:ident),*))?),*;)*) => {
        parts! {$(
            $(<$item>)? for $ty: |it, to| match it {
                $(Self::$variant $(($($field),*))? => {
                    let fields = [$($(deep(|| $field.write(to))),*)?];
                    to.form($word, fields)
                })*
            },
            |from, id| match (&*from.node(id).to_string(), &*from.node(id).children) {
                $(($word, &[$($($field),*)?]) => {
                    Ok(Self::$variant $(($(deep(|| Part::read(from, $field))?),*))?)
                })*
                _ => Err(from.expected($what, id)),
            };
        )*}
    };
}

/// A struct is its word over the fields before the semicolon, and then those of the others that
/// are not at their defaults, each under its name.
macro_rules! records {
    ($($(<$item:ident>)? for $ty:ty: $word:literal $($field:ident)*; $($extra:ident)*,)*) => {
        parts! {$(
            $(<$item>)? for $ty: |it, to| {
                let fields = [$(Some(it.$field.write(to)),)* $(write_extra(to, stringify!($extra), &it.$extra),)*];
                to.form($word, fields.into_iter().flatten())
            },
            |from, id| {
                let [$($field,)* extras @ ..] = from.form($word, id)? else {
                    return Err(from.expected(concat!("(", $word, $(" ", stringify!($field),)* ")"), id));
                };
                check_extras(from, extras, &[$(stringify!($extra)),*])?;
                Ok(Self {
                    $($field: Part::read(from, *$field)?,)*
                    $($extra: read_extra(from, stringify!($extra), extras)?,)*
                })
            };
        )*}
    };
}

pub(super) fn write_extra<T: Part + Default + PartialEq>(
    to: &mut Writer<'_>,
    key: &str,
    value: &T,
) -> Option<Id> {
    let value = (*value != T::default()).then(|| value.write(to))?;
    Some(to.form(&format!(":{key}"), [value]))
}

/// The key and the value of `(:key value)`.
fn extra<'a>(from: &Reader<'a>, id: Id) -> Option<(&'a str, Id)> {
    let node = from.node(id);
    Some((node.word()?.strip_prefix(':')?, *node.children.iter().exactly_one().ok()?))
}

pub(super) fn read_extra<T: Part + Default>(
    from: &mut Reader<'_>,
    key: &str,
    extras: &[Id],
) -> Result<T> {
    let found = extras.iter().filter_map(|&id| extra(from, id)).find(|(own, _)| *own == key);
    found.map_or_else(|| Ok(T::default()), |(_, value)| T::read(from, value))
}

pub(super) fn check_extras(from: &Reader<'_>, extras: &[Id], keys: &[&str]) -> Result<()> {
    let is_stray = |&&id: &&Id| extra(from, id).is_none_or(|(key, _)| !keys.contains(&key));
    let Some(&stray) = extras.iter().find(is_stray) else { return Ok(()) };
    let keys = keys.iter().map(|key| format!("`(:{key} VALUE)` or ")).join("");
    Err(from.expected(&format!("{keys}nothing more"), stray))
}

fn write_list<'a, T: Part + 'a>(to: &mut Writer<'_>, items: impl Iterator<Item = &'a T>) -> Id {
    let items: Vec<_> = items.map(|item| item.write(to)).collect();
    to.form("list", items)
}

fn read_list<T: Part, C: FromIterator<T>>(from: &mut Reader<'_>, id: Id) -> Result<C> {
    from.form("list", id)?.iter().map(|&item| T::read(from, item)).collect()
}

fn write_number(to: &mut Writer<'_>, number: impl ToString) -> Id {
    to.add(Head::Number(number.to_string().into()), [])
}

fn parsed<T: std::str::FromStr>(from: &Reader<'_>, id: Id, what: &str) -> Result<T> {
    from.text(id)?.parse().map_err(|_| from.expected(what, id))
}

fn by_word<T>(
    from: &Reader<'_>,
    id: Id,
    what: &str,
    find: impl Fn(&str) -> Option<T>,
) -> Result<T> {
    from.node(id).word().and_then(find).ok_or_else(|| from.expected(what, id))
}

parts! {
    for Id: |&expr, to| to.scalar(expr), |from, id| from.scalar(id);
    for bool: |it, to| to.form(&it.to_string(), []),
        |from, id| by_word(from, id, "`true` or `false`", |word| word.parse().ok());
    for usize: |it, to| write_number(to, it), |from, id| match from.number(id)? {
        number @ ..MAX_NUMBER => Ok(number),
        _ => Err(from.expected("a smaller number", id)),
    };
    for i32: |it, to| write_number(to, it), |from, id| from.number(id);
    for i64: |it, to| write_number(to, it), |from, id| from.number(id);
    for BigDecimal: |it, to| match it.as_bigint_and_scale() {
        (digits, scale @ ..0) => write_number(to, format_args!("{digits}e{}", -scale)),
        _ => write_number(to, it.to_plain_string()),
    }, |from, id| {
        let number: Self = from.number(id)?;
        let fits = number.fractional_digit_count().unsigned_abs() < MAX_NUMBER as u64;
        fits.then_some(number).ok_or_else(|| from.expected("a smaller exponent", id))
    };
    for f64: |it, to| to.text(&format!("{it:?}")), |from, id| parsed(from, id, "a number");
    for jiff::civil::Date: |it, to| to.text(&it.to_string()), |from, id| parsed(from, id, "a date");
    for jiff::civil::Time: |it, to| to.text(&it.to_string()), |from, id| parsed(from, id, "a time");
    for jiff::civil::DateTime: |it, to| to.text(&it.to_string()),
        |from, id| parsed(from, id, "a timestamp");
    for u8: |it, to| write_number(to, it), |from, id| from.number(id);
    for Arc<str>: |it, to| to.text(it), |from, id| from.text(id).cloned();
    for String: |it, to| to.text(it), |from, id| Ok(from.text(id)?.to_string());
    for Name: |&it, to| to.add(Head::Text(to.graph.text(it).into()), []),
        |from, id| Ok(from.graph.name(from.text(id)?));
    for Variable: |it, to| to.form(&it.to_string(), []), |from, id| {
        let number = |word: &str| word.strip_prefix("$cor")?.parse::<i32>().ok();
        by_word(from, id, "a correlation variable", number).map(|it| Self(it.unsigned_abs()))
    };
    for JoinType: |it, to| to.form(it.name(), []),
        |from, id| by_word(from, id, "a join type", Self::from_name);

    <T> for Vec<T>: |it, to| write_list(to, it.iter()), |from, id| read_list(from, id);
    <T> for List<T>: |it, to| write_list(to, it.iter()), |from, id| read_list(from, id);
    <T> for Arc<[T]>: |it, to| write_list(to, it.iter()), |from, id| read_list(from, id);
    for Columns: |it, to| it.iter().collect_vec().write(to), |from, id| read_list(from, id);
    <T> for Option<T>: |it, to| match it {
        Some(it) => it.write(to),
        None => to.form("none", []),
    }, |from, id| (from.node(id).word() != Some("none")).then(|| T::read(from, id)).transpose();
    <T> for (T, T): |(a, b), to| write_list(to, [a, b].into_iter()), |from, id| {
        let pair = read_list::<T, Vec<_>>(from, id)?.into_iter().collect_tuple();
        pair.ok_or_else(|| from.expected("a list of two", id))
    };
    for Arc<Sarg>: |it, to| Sarg::write(it, to), |from, id| Sarg::read(from, id).map(Arc::new);

    for Native: |&it, to| {
        let text = native::text(to.graph, it).to_owned();
        let fields = [text.write(to), it.traits().bits().write(to)];
        to.form("native", fields)
    }, |from, id| {
        let &[text, traits] = from.form("native", id)? else {
            return Err(from.expected("(native text traits)", id));
        };
        let traits = Traits::from_bits_truncate(from.number(traits)?);
        Ok(native::new(from.graph, from.text(text)?, traits))
    };
    for AggFunc: |&it, to| match it {
        Self::Named(name) => name.write(to),
        Self::Native(native) => native.write(to),
        _ => to.form(&it.stock_name().unwrap_or_default().to_ascii_lowercase(), []),
    }, |from, id| match from.node(id) {
        node if matches!(node.head, Head::Text(_)) => Name::read(from, id).map(Self::Named),
        node if node.word() == Some("native") => Native::read(from, id).map(Self::Native),
        node => Self::from_name(&node.to_string()).ok_or_else(|| from.expected("an aggregate", id)),
    };
    for Type: |&it, to| write_type(to, it), |from, id| read_type(from, id);
    for Arc<Table>: |it, to| write_table(to, it), |from, id| read_table(from, id);
}

impl Part for SetKind {
    const IS_SHOWN: bool = false;

    fn write(&self, to: &mut Writer<'_>) -> Id {
        to.form("none", [])
    }

    fn read(_: &mut Reader<'_>, _: Id) -> Result<Self> {
        Ok(Self::default())
    }
}

choices! {
    for Direction, "`asc` or `desc`": "asc" Ascending, "desc" Descending;
    for Nulls, "where NULL sorts": "first" First, "last" Last, "anywhere" Unspecified;
    for UnknownAs, "a truth value": "true" True, "false" False, "unknown" Unknown;
    for Exclusion, "what a frame leaves out":
        "no-others" NoOthers, "current-row" CurrentRow, "ties" Ties, "group" Group;
    for FrameBound, "an end of a frame":
        "first" UnboundedPreceding, "preceding" Preceding(by), "current-row" CurrentRow,
        "following" Following(by), "last" UnboundedFollowing;
    for Distribution, "a distribution":
        "single" Single, "hash" Hash(keys), "range" Range(keys), "at-random" Random,
        "round-robin" RoundRobin, "broadcast" Broadcast, "any" Any;
    <T> for Bound<T>, "an end of a range":
        "included" Included(end), "excluded" Excluded(end), "unbounded" Unbounded;
    for TypeDetail, "what a type holds":
        "of" Element(ty), "entry" Entry(key, value), "fields" Fields(fields),
        "charset" Charset(name), "spelt" Spelling(name), "collation" Collation(name),
        "enumeration" Enumeration(name, labels);
    for Attribute, "an attribute":
        "table" Table(it), "columns" Columns(it), "scalars" Scalars(it), "names" Names(it),
        "integer" Integer(it), "text" Text(it), "flag" Flag(it);
    for Value, "a value":
        "null" Null, "boolean" Bool(it), "exact" Exact(it), "double" Double(it),
        "string" String(it), "binary" Binary(it), "day" Date(it), "time" Time(it),
        "timestamp" Timestamp(it), "interval" Interval(it), "keyword" Symbol(it), "set" Sarg(it);
}

records! {
    <T> for SortKey<T>: "key" key direction nulls;,
    for Field: "column" name ty;,
    for Row: "columns" names types;,
    for Sarg: "ranges" ranges null_as;,
    for Frame: "frame" rows lower upper exclude;,
    for AggCall: "agg" func args ty name;
        distinct approximate ignore_nulls filter within_distinct within_group constants,
    for WindowCall: "agg" func args ty; distinct ignore_nulls,
    for WindowGroup: "group" partition order frame calls;,
    for Over: "over" call partition order frame; stated_nulls,
    for JoinFactor: "factor" join_type; outer_condition projected reference_counts,
    for HyperEdge: "edge" left right join_type condition;,
}

/// `INTEGER`, `VARCHAR:20` or `DECIMAL:7:2`, with `?` if it is nullable, over what it holds.
fn write_type(to: &mut Writer<'_>, ty: Type) -> Id {
    let name = if ty.kind == TypeKind::UnknownColumns { "COLUMNS" } else { ty.kind.name() };
    let digits = match (ty.precision(), ty.scale()) {
        (precision, Some(scale)) => format!(":{}:{scale}", precision.unwrap_or(-1)),
        (precision, None) => precision.map(|precision| format!(":{precision}")).unwrap_or_default(),
    };
    let detail = to.graph.type_table().detail(ty).cloned().map(|detail| detail.write(to));
    to.form(&format!("{name}{digits}{}", if ty.nullable { "?" } else { "" }), detail)
}

fn read_type(from: &mut Reader<'_>, id: Id) -> Result<Type> {
    let ty = by_word(from, id, "a type", |word| {
        let mut parts = word.trim_end_matches('?').split(':');
        let kind = match parts.next()? {
            "UNKNOWN" => TypeKind::Unknown,
            "COLUMNS" => TypeKind::UnknownColumns,
            name => TypeKind::from_name(name)?,
        };
        let ty = Type::new(kind).with_nullable(word.ends_with('?'));
        match *parts.map(str::parse).collect::<Result<Vec<i32>, _>>().ok()? {
            [] => Some(ty),
            [precision] => Some(ty.with_precision(precision)),
            [precision, scale] => Some(ty.with_precision(precision).with_scale(scale)),
            _ => None,
        }
    })?;
    let Some(&detail) = from.node(id).children.first() else { return Ok(ty) };
    let detail = TypeDetail::read(from, detail)?;
    Ok(from.graph.type_table_mut().with_detail(ty, detail))
}

/// Its name with dots. Of several tables with that name, the later ones are numbered.
fn write_table(to: &mut Writer<'_>, table: &Arc<Table>) -> Id {
    let (position, name) = (to.named.tables.insert_full(table.clone()).0, table.name.join("."));
    let namesakes = to.named.tables[..position].iter().filter(|it| it.name.join(".") == name);
    match (namesakes.count(), to.text(&name)) {
        (0, name) => name,
        (number, name) => {
            let number = number.write(to);
            to.form("namesake", [name, number])
        }
    }
}

fn read_table(from: &mut Reader<'_>, id: Id) -> Result<Arc<Table>> {
    let (name, number) = match from.form("namesake", id) {
        Ok(&[name, number]) => (from.text(name)?, from.number(number)?),
        _ => (from.text(id)?, 0),
    };
    let known = from.named.tables.iter().filter(|it| it.name.join(".") == **name).nth(number);
    let table = known.or_else(|| from.graph.catalog().table(&name.split('.').collect_vec()));
    table.cloned().ok_or_else(|| Error::input(format!("unknown table `{name}`")))
}
