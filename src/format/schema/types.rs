//! Type names, as Calcite, PostgreSQL, MySQL and DuckDB spell them.

use sqlparser::tokenizer::Token;

use super::declared::Definition;
use super::tokens::{Tokens, Word};
use crate::Result;
use crate::format::limits::{MAX_TYPE_NESTING, check_type};
use crate::plan::{Field, INTERVAL_UNITS, Type, TypeDetail, TypeKind, TypeTable};
use crate::util::{HashMap, IndexSet, closest};

/// Each kind, with its names.
const NAMES: &[(TypeKind, &str)] = &[
    (TypeKind::Integer, "INTEGER INT INT4 MEDIUMINT SERIAL SERIAL4 SIGNED"),
    (TypeKind::Varchar, "VARCHAR TEXT STRING NVARCHAR VARCHAR2 NVARCHAR2 CLOB CITEXT"),
    (TypeKind::Decimal, "DECIMAL NUMERIC DEC NUMBER"),
    (TypeKind::Char, "CHAR CHARACTER NCHAR BPCHAR"),
    (TypeKind::BigInt, "BIGINT INT8 INT64 LONG BIGSERIAL SERIAL8 UNSIGNED"),
    (TypeKind::SmallInt, "SMALLINT INT2 SMALLSERIAL SERIAL2 YEAR"),
    (TypeKind::TinyInt, "TINYINT INT1"),
    (TypeKind::Boolean, "BOOLEAN BOOL"),
    (TypeKind::Date, "DATE"),
    (TypeKind::Timestamp, "TIMESTAMP DATETIME DATETIME2"),
    (TypeKind::TimestampZone, "TIMESTAMPTZ TIMESTAMP_TZ"),
    (TypeKind::TimestampLocalZone, "TIMESTAMP_LTZ TIMESTAMP_WITH_LOCAL_TIME_ZONE"),
    (TypeKind::Time, "TIME"),
    (TypeKind::TimeZone, "TIMETZ TIME_TZ"),
    (TypeKind::Double, "DOUBLE FLOAT8 FLOAT64"),
    (TypeKind::Float, "FLOAT"),
    (TypeKind::Real, "REAL FLOAT4"),
    (TypeKind::Varchar, "TINYTEXT MEDIUMTEXT LONGTEXT ENUM SET"),
    (TypeKind::Binary, "BINARY"),
    (TypeKind::Varbinary, "VARBINARY BYTEA BYTES BLOB TINYBLOB MEDIUMBLOB LONGBLOB"),
    (TypeKind::Any, "ANY"),
    (TypeKind::Unknown, "UUID JSON JSONB XML BIT VARBIT MONEY INET CIDR OID NAME POINT LINE"),
    (
        TypeKind::Unknown,
        "UTINYINT USMALLINT UINTEGER UBIGINT TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS",
    ),
    (TypeKind::Unknown, "INT16 INT32 INT128 UINT8 FLOAT32 DATE32 NTEXT NCLOB BOX RAW VARIANT"),
];

/// Reads types, and remembers those that a schema defines.
#[derive(Default)]
pub(super) struct Types {
    pub table: TypeTable,
    pub definitions: Vec<Definition>,
    /// The definitions that have, or once had, each last name in lower case.
    pub by_name: HashMap<String, Vec<usize>>,
    /// The statements that make each collation and extension.
    pub creations: HashMap<String, Vec<String>>,
    /// The collation that is taken to be that of MySQL's server.
    pub default_collation: Option<String>,
    /// The names of the types that mean nothing here.
    pub opaque: IndexSet<String>,
    /// Whether a bare NUMERIC has any scale, rather than none.
    pub is_postgres_dump: bool,
    depth: usize,
}

impl Types {
    pub fn new(table: TypeTable) -> Self {
        Self { table, ..Self::default() }
    }

    /// Reads a type, which is nullable unless `NOT NULL` follows.
    pub fn read_nullable(&mut self, tokens: &mut Tokens) -> Result<Type> {
        let ty = self.read(tokens)?;
        if tokens.take("NOT NULL") {
            return Ok(ty);
        }
        tokens.take("NULL");
        Ok(self.table.padded(ty))
    }

    /// Reads a type and gives it as NOT NULL.
    pub fn read(&mut self, tokens: &mut Tokens) -> Result<Type> {
        let outer = self.depth;
        self.nest(tokens)?;
        let mut ty = self.read_element(tokens)?;
        loop {
            ty = if *tokens.peek(0) == Token::LBracket {
                tokens.skip();
                let element = self.table.padded(ty);
                self.table.collection(TypeKind::Array, element)
            } else if tokens.take("ARRAY") {
                self.table.collection(TypeKind::Array, ty)
            } else if tokens.take("MULTISET") {
                self.table.collection(TypeKind::Multiset, ty)
            } else {
                self.depth = outer;
                let checked = check_type(&self.table, ty);
                return checked.map_err(|error| tokens.error(&tokens.span(), error.message()));
            };
            self.nest(tokens)?;
        }
    }

    fn nest(&mut self, tokens: &Tokens) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_TYPE_NESTING {
            let message = format!("types may be nested at most {MAX_TYPE_NESTING} deep");
            return Err(tokens.error(&tokens.span(), message));
        }
        Ok(())
    }

    /// `(name type, name type)`, or in angle brackets.
    fn read_row(&mut self, tokens: &mut Tokens) -> Result<Type> {
        let mut field = |tokens: &mut Tokens| {
            let name = tokens.name()?.text;
            tokens.take_token(&Token::Colon);
            let field = Field::new(name, self.read_nullable(tokens)?);
            // Its description.
            tokens.take("COMMENT");
            if matches!(tokens.peek(0), Token::SingleQuotedString(_)) {
                tokens.advance();
            }
            Ok(field)
        };
        let mut fields = Vec::new();
        if tokens.take_token(&Token::Lt) {
            while fields.is_empty() || tokens.take_token(&Token::Comma) {
                fields.push(field(tokens)?);
            }
            tokens.expect(&Token::Gt)?;
        } else {
            fields = tokens.list(field)?;
        }
        Ok(self.table.row(fields))
    }

    fn read_element(&mut self, tokens: &mut Tokens) -> Result<Type> {
        if !matches!(tokens.peek(0), Token::Word(_) | Token::LBracket) {
            return Err(tokens.expected("a type"));
        }
        if tokens.take_any(&["ROW", "STRUCT"]) {
            self.read_row(tokens)
        } else if tokens.take("MAP") {
            let angled = tokens.take_token(&Token::Lt);
            if !angled {
                tokens.expect(&Token::LParen)?;
            }
            let key = self.read(tokens)?;
            tokens.expect(&Token::Comma)?;
            let value = self.read_nullable(tokens)?;
            tokens.expect(if angled { &Token::Gt } else { &Token::RParen })?;
            Ok(self.table.map(key, value))
        } else if tokens.at_any(&["ARRAY", "MULTISET"]) {
            let kind = if tokens.at("ARRAY") { TypeKind::Array } else { TypeKind::Multiset };
            tokens.advance();
            let angled = !tokens.take_token(&Token::LParen);
            if angled {
                tokens.expect(&Token::Lt)?;
            }
            let element = self.read_nullable(tokens)?;
            tokens.expect(if angled { &Token::Gt } else { &Token::RParen })?;
            Ok(self.table.collection(kind, element))
        } else if tokens.take("INTERVAL") {
            self.read_interval(tokens)
        } else {
            self.read_scalar(tokens)
        }
    }

    fn read_interval(&mut self, tokens: &mut Tokens) -> Result<Type> {
        let unit = |tokens: &mut Tokens| INTERVAL_UNITS.iter().position(|unit| tokens.take(unit));
        let span = tokens.span();
        let first = unit(tokens);
        let leading = sizes(tokens)?.0;
        // PostgreSQL's bare INTERVAL mixes months and seconds, which no type of Calcite's does.
        let Some(first) = first else { return Ok(self.opaque("interval".into())) };
        let last = if tokens.take("TO") { unit(tokens) } else { Some(first) };
        let kind = last.and_then(|last| TypeKind::interval(first, last));
        let kind = kind.ok_or_else(|| tokens.error(&span, "no interval has these units"))?;
        let ty = Type::new(kind).with_precision(leading.unwrap_or(-1));
        Ok(sizes(tokens)?.0.map_or(ty, |fraction| ty.with_scale(fraction.min(9))))
    }

    fn read_scalar(&mut self, tokens: &mut Tokens) -> Result<Type> {
        use TypeKind::*;
        tokens.take("NATIONAL");
        let mut name = tokens.qualified_name()?;
        if let Some(defined) = self.find(&name) {
            return Ok(self.definitions[defined].base.calcite);
        }
        let last = name.pop().expect("a name has a part");
        let is_called = |names: &str| names.split(' ').any(|n| n.eq_ignore_ascii_case(&last.text));
        let known = NAMES.iter().find(|(_, names)| is_called(names)).map(|&(kind, _)| kind);
        let varying = tokens.take("VARYING");
        tokens.take_any(&["PRECISION", "INTEGER"]);
        let Some(kind) = known.filter(|&kind| kind != Unknown && !is_called("ENUM SET")) else {
            if *tokens.peek(0) == Token::LParen {
                tokens.skip();
            }
            return match known {
                Some(Varchar) => Ok(Type::new(Varchar)),
                // An engine has types of which nothing is known here.
                _ if tokens.dialect.is_engine() => self.named(tokens, last, true),
                _ => self.named(tokens, last, known.is_some() || !name.is_empty()),
            };
        };
        let (precision, scale) = sizes(tokens)?;
        tokens.take("SIGNED");
        let unsigned = tokens.take("UNSIGNED") | tokens.take("ZEROFILL");
        let zone = ["WITH LOCAL TIME ZONE", "WITH TIME ZONE", "WITHOUT TIME ZONE"];
        let kind = match (kind, zone.iter().position(|phrase| tokens.take(phrase))) {
            (Time, Some(0)) => TimeLocalZone,
            (Time, Some(1)) => TimeZone,
            (Timestamp, Some(0)) => TimestampLocalZone,
            (Timestamp, Some(1)) => TimestampZone,
            (TinyInt, _) if unsigned => SmallInt,
            (SmallInt, _) if unsigned => Integer,
            (Integer, _) if unsigned => BigInt,
            (BigInt, _) if unsigned => return Ok(Type::decimal(20, 0)),
            (Char, _) if varying || precision.is_none() && is_called("BPCHAR") => Varchar,
            (Binary, _) if varying => Varbinary,
            _ => kind,
        };
        let ty = Type::standard(kind);
        Ok(match (precision, scale.unwrap_or(0)) {
            (Some(precision), scale) if kind == Decimal => {
                if precision == 0 || precision > 1000 || scale.abs() > 1000 {
                    let message = "a DECIMAL has 1 to 1000 digits, and a scale of at most 1000";
                    return Err(tokens.error(&last.span, message));
                }
                Type::decimal(precision, scale)
            }
            (None, 0) if kind == Decimal && (self.is_postgres_dump || is_called("NUMBER")) => {
                Type::decimal(38, 9)
            }
            (Some(length), _) if kind.is_character() || kind.is_binary() => {
                ty.with_precision(length)
            }
            (Some(digits), _) if kind.is_time() || kind.is_timestamp() => {
                ty.with_precision(digits.min(9))
            }
            // What is left is a display width, as in MySQL's `int(11)`.
            _ => ty,
        })
    }

    /// Whether `name` is neither built in nor defined as a type.
    pub fn is_unknown_name(&self, name: &[Word]) -> bool {
        let is_built_in = |last: &Word| {
            NAMES
                .iter()
                .any(|(_, names)| names.split(' ').any(|n| n.eq_ignore_ascii_case(&last.text)))
        };
        self.find(name).is_none() && !matches!(name, [only] if is_built_in(only))
    }

    /// A type that another system defines.
    fn named(&mut self, tokens: &Tokens, name: Word, is_deliberate: bool) -> Result<Type> {
        let standard = NAMES.iter().filter_map(|(_, names)| names.split(' ').next());
        let meant = closest(&name.text, standard.chain(["INT", "TEXT", "NUMERIC"]));
        let is_constraint = ["NOT", "NULL", "PRIMARY", "UNIQUE", "DEFAULT", "REFERENCES"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(&name.text));
        if is_constraint {
            return Err(tokens.error(&name.span, format!("expected a type, found `{}`", name.text)));
        }
        match meant.filter(|_| !is_deliberate) {
            Some(meant) => Err(tokens
                .error(&name.span, format!("unknown type `{}`", name.text))
                .with_help(format!("did you mean `{meant}`?"))),
            None => Ok(self.opaque(name.text)),
        }
    }

    pub fn opaque(&mut self, name: String) -> Type {
        let spelling = TypeDetail::Spelling(name.to_uppercase().into());
        self.opaque.insert(name);
        self.table.with_detail(Type::new(TypeKind::Unknown), spelling)
    }
}

/// `(precision, scale)`, `(precision)` or nothing.
fn sizes(tokens: &mut Tokens) -> Result<(Option<i32>, Option<i32>)> {
    if !tokens.take_token(&Token::LParen) {
        return Ok((None, None));
    }
    let precision = match () {
        () if tokens.take("MAX") => None,
        // Oracle's most digits.
        () if tokens.take_token(&Token::Mul) => Some(38),
        () => Some(tokens.number()?),
    };
    let signed = |tokens: &mut Tokens| {
        let sign = if tokens.take_token(&Token::Minus) { -1 } else { 1 };
        tokens.number().map(|digits: i32| sign * digits)
    };
    let scale = tokens.take_token(&Token::Comma).then(|| signed(tokens)).transpose()?;
    tokens.take_any(&["CHAR", "BYTE"]);
    tokens.expect(&Token::RParen)?;
    Ok((precision, scale))
}
