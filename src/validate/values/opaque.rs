//! Values of types that are not modelled. Each is the literal that an engine reads it from, and
//! those of one type are equal, and ordered, as their literals are.

use crate::eval::{DAY, Datum, from_millis};
use crate::plan::{Dialect, Graph, Type, TypeDetail, TypeKind};

pub(in crate::validate) fn is_opaque(graph: &Graph, ty: Type) -> bool {
    matches!(graph.type_table().detail(ty), Some(TypeDetail::Spelling(_)))
}

/// One of the values of an opaque type, if any are known.
pub(in crate::validate) fn opaque_value(graph: &Graph, ty: Type, number: i64) -> Option<Datum> {
    let Some(TypeDetail::Spelling(name)) = graph.type_table().detail(ty) else { return None };
    sample(graph.catalog().dialect, &name.to_lowercase(), number.rem_euclid(60))
}

fn sample(dialect: Dialect, written: &str, number: i64) -> Option<Datum> {
    let (is_mysql, is_sqlite) = (dialect == Dialect::MySql, dialect == Dialect::Sqlite);
    if let Some(element) = written.strip_suffix("[]").or(written.strip_suffix(" array")) {
        let item = sample(dialect, element, number).or_else(|| {
            let is_plain = ["int", "text", "char", "numeric", "decimal", "double", "real", "float"];
            is_plain.iter().any(|part| element.contains(part)).then_some(Datum::Int(number % 10))
        });
        let item = match item {
            Some(Datum::Int(_)) if !element.contains('[') => (number % 10).to_string(),
            _ => String::new(),
        };
        return Some(
            if dialect == Dialect::DuckDb { format!("[{item}]") } else { format!("{{{item}}}") }
                .into(),
        );
    }
    let (name, size) = written.split_once('(').unwrap_or((written, ""));
    let name = name.rsplit('.').next()?.split(' ').next()?;
    let size = size.split([')', ',']).next().and_then(|size| size.trim().parse::<usize>().ok());
    let day = || {
        from_millis((18_262 + number) * DAY, TypeKind::Date).ok().and_then(|day| match day {
            Datum::Date(day) => Some(day),
            _ => None,
        })
    };
    let has_zone = name.ends_with("tz") || written.contains("with time zone");
    let (zone, three_digits) = (if has_zone && !is_sqlite { "+00" } else { "" }, 100 + number);
    let text = match name {
        "date" => day()?.to_string(),
        _ if name.starts_with("timestamp") || name == "datetime" => {
            format!("{} 00:00:00{zone}", day()?)
        }
        "time" | "timetz" => format!("00:{number:02}:00{zone}"),
        "uuid" => format!("00000000-0000-4000-8000-{number:012}"),
        "bytea" | "blob" | "tinyblob" | "mediumblob" | "longblob" | "varbinary" | "binary" => {
            let length = if name == "binary" && is_mysql { size.unwrap_or(1) } else { 1 };
            return Some(Datum::Bytes(vec![b'A' + number as u8 % 26; length].into()));
        }
        // Any column of SQLite takes a number.
        _ if is_sqlite => return Some(Datum::Int(number)),
        "json" | "jsonb" | "money" | "tsvector" | "tsquery" | "ltree" | "name" | "oid" => {
            three_digits.to_string()
        }
        "xml" => format!("<a>{three_digits}</a>"),
        "hstore" => format!("\"a\"=>\"{three_digits}\""),
        "interval" if written.contains("year") || written.contains("month") => {
            format!("{three_digits} years")
        }
        "interval" => format!("{three_digits} days"),
        "inet" | "cidr" | "inet4" => format!("10.0.0.{three_digits}"),
        "inet6" => format!("1::{three_digits}"),
        "macaddr" => format!("00:00:00:00:00:{number:02}"),
        "point" if !is_mysql => format!("({three_digits},0)"),
        "int4range" | "int8range" | "numrange" => format!("[{three_digits},200)"),
        _ if name.ends_with("multirange") => "{}".into(),
        _ if name.ends_with("range") => "empty".into(),
        "bit" if is_mysql => return Some(Datum::Int(number % 2)),
        "bit" | "varbit" | "bitstring" => format!("{:01$}", number % 2, size.unwrap_or(1)),
        "vector" => {
            format!("[{}]", vec![three_digits.to_string(); size.unwrap_or(1).min(20_000)].join(","))
        }
        "set" => String::new(),
        "nchar" | "nvarchar" | "national" | "\"char\"" => {
            char::from(b'a' + number as u8 % 26).into()
        }
        "year" => return Some(Datum::Int(2000 + number)),
        "utinyint" | "usmallint" | "uinteger" | "ubigint" | "uhugeint" | "varint" | "bignum" => {
            return Some(Datum::Int(number));
        }
        // Those with digits or ZEROFILL.
        "float" | "double" | "real" | "decimal" | "numeric" | "int" | "tinyint" | "smallint"
        | "mediumint" | "bigint"
            if is_mysql =>
        {
            return Some(Datum::Int(number % 10));
        }
        _ => return None,
    };
    Some(text.into())
}
