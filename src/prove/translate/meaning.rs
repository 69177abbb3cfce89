//! All that a proof assumes of scalar types and functions. Anything else is uninterpreted.

use itertools::Itertools;

use super::{Translated, Translator, Typed};
use crate::eval::{self, Datum};
use crate::plan::{Dialect, Expr, Func, Graph, Traits, Type, TypeDetail, TypeKind, native};
use crate::prove::algebra::{Domain, Nulls, Symbol, Term};

/// Stands for the scale of an engine's DECIMAL that keeps every digit.
const FREE_SCALE: i32 = i32::MAX / 4;

/// Whose meaning holds, and how closely it has to be followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Meaning {
    pub dialect: Dialect,
    /// Whether some call in the plans could tell equal numbers apart, such as 1.0 and 1.00, or 0
    /// and -0. If none can, equal numbers may as well be one.
    pub tells_numbers_apart: bool,
    /// Whether SQLite compares text with something else. It then converts a column, but not an
    /// expression with the same value.
    pub meets_affinity: bool,
}

impl Meaning {
    pub fn is_calcite(self) -> bool {
        !self.dialect.is_engine()
    }

    pub fn text_is_exact(self) -> bool {
        self.dialect.facts().is_none_or(|facts| facts.text_is_exact)
    }

    pub fn text_is_ordered(self) -> bool {
        self.dialect.facts().is_none_or(|facts| facts.text_is_ordered)
    }

    /// Whether two values of this type are identical if they are equal.
    pub fn is_exact(self, ty: Type) -> bool {
        match ty.kind {
            TypeKind::Null => true,
            TypeKind::TimeZone | TypeKind::TimestampZone | TypeKind::Any => false,
            kind if kind.is_unknown() => false,
            kind if kind.is_numeric() && !self.tells_numbers_apart => true,
            _ => self.dialect.equal_is_same(ty),
        }
    }

    /// The decimal places of a type whose values are rational numbers that add up exactly.
    pub fn scale(self, ty: Type) -> Option<i32> {
        match ty.kind {
            kind if kind.is_integer() => Some(0),
            TypeKind::Decimal if self.is_calcite() => Some(ty.scale().unwrap_or(0)),
            TypeKind::Decimal if self.dialect != Dialect::Sqlite && self.is_exact(ty) => {
                Some(ty.scale().unwrap_or(FREE_SCALE))
            }
            _ => None,
        }
    }

    /// What it takes for granted.
    pub fn assumption(self) -> String {
        match self.dialect {
            Dialect::Standard => {
                "types and functions are Calcite's; no float is NaN, and SUM adds floats exactly"
                    .into()
            }
            Dialect::Postgres => "the SQL is PostgreSQL's, and SUM meets no NaN or infinity".into(),
            Dialect::Sqlite => "the SQL is SQLite's, and each value has its column's type".into(),
            other => format!("the plans mean what {} does", other.title()),
        }
    }
}

/// A constant of the prover as a value of the evaluator.
fn retyped(graph: &Graph, datum: &Datum, ty: Type) -> Option<Datum> {
    let Datum::Decimal(_) = datum else { return Some(datum.clone()) };
    match ty.kind {
        TypeKind::Boolean => Some(Datum::Bool(datum.integer().ok()? == 1)),
        kind if kind.is_interval() => datum.integer().ok().map(Datum::Interval),
        kind if kind.is_numeric() => eval::cast(graph, datum, Type::UNKNOWN, ty).ok(),
        _ => None,
    }
}

impl Translator<'_, '_> {
    pub(super) fn type_name(&self, ty: Type) -> String {
        let name = self.graph.type_text(ty.with_nullable(true));
        match self.graph.type_table().detail(ty) {
            Some(
                TypeDetail::Spelling(more)
                | TypeDetail::Charset(more)
                | TypeDetail::Collation(more),
            ) => {
                format!("{name} {more:?}")
            }
            Some(TypeDetail::Enumeration(_, labels)) => format!("{name} {labels:?}"),
            _ => name,
        }
    }

    /// A name that tells a function from its overloads.
    pub(super) fn overload(&mut self, name: &str, args: &[Type], result: Type) -> String {
        self.uninterpreted.insert(name.into());
        let is_exposed =
            |ty: &Type| ty.kind.is_numeric() && !self.meaning.dialect.equal_is_same(*ty);
        self.meaning.meets_affinity |= self.meaning.dialect == Dialect::Sqlite
            && result.kind == TypeKind::Boolean
            && args.len() > 1
            && !args.iter().all(|ty| ty.kind.is_numeric())
            && !args.iter().all(|ty| ty.kind.is_character());
        self.meaning.tells_numbers_apart |= args.iter().any(is_exposed);
        let args = args.iter().map(|&ty| self.type_name(ty)).join(", ");
        format!("{name}<{args} → {}>", self.type_name(result))
    }

    /// What stands for all the values that equal this one.
    pub(super) fn class_of(&mut self, (value, ty): Typed) -> Term {
        if self.meaning.is_exact(ty) {
            return value;
        }
        let name = format!("class<{}>", self.type_name(any_length(ty)));
        self.terms.apply(&name, Symbol::new(Nulls::IfAny, Domain::Any), &[value])
    }

    /// A CHAR as a comparison sees it, which may or may not be without its padding.
    fn unpadded(&mut self, (value, ty): Typed) -> Term {
        let plain =
            |args: &[Datum]| (!args[0].text().ok()?.ends_with(' ')).then(|| args[0].clone());
        match ty.kind {
            TypeKind::Char => {
                let symbol = Symbol::new(Nulls::IfAny, Domain::Any).folding(plain);
                self.terms.apply("unpadded", symbol, &[value])
            }
            _ => value,
        }
    }

    /// Two values in a form in which `=` is identity and `<` is the prover's order.
    fn comparable(&mut self, a: Typed, b: Typed) -> Option<[Term; 2]> {
        let both = |test: &dyn Fn(TypeKind) -> bool| test(a.1.kind) && test(b.1.kind);
        let are_exact = self.meaning.is_exact(a.1) && self.meaning.is_exact(b.1);
        let is_calcite = self.meaning.is_calcite();
        let is_same_type = any_length(a.1).equals_sans_nullability(any_length(b.1));
        Some(match () {
            _ if a.0 == Term::NULL || b.0 == Term::NULL => [a.0, b.0],
            _ if both(&|kind| kind.is_compound()) => return None,
            _ if is_same_type && !is_nameless(a.1) => [self.class_of(a), self.class_of(b)],
            _ if !are_exact => return None,
            _ if both(&TypeKind::is_character) => [self.unpadded(a), self.unpadded(b)],
            _ if both(&TypeKind::is_exact) => [a.0, b.0],
            _ if a.1.kind == b.1.kind && (is_calcite || a.1.kind == TypeKind::Timestamp) => {
                [a.0, b.0]
            }
            _ if both(&TypeKind::is_numeric) && is_calcite => {
                [self.convert(a, Type::DOUBLE, false), self.convert(b, Type::DOUBLE, false)]
            }
            _ if both(&TypeKind::is_month_interval) => [a.0, b.0],
            _ => return None,
        })
    }

    /// Where a comparison is TRUE, and where it is FALSE.
    pub(super) fn compare(&mut self, func: Func, a: Typed, b: Typed) -> [Term; 2] {
        let Some([x, y]) = self.comparable(a, b) else {
            let name = self.overload(self.graph.func_name(func), &[a.1, b.1], Type::BOOLEAN);
            let symbol = Symbol::new(Nulls::Unknown, Domain::Boolean);
            let value = self.terms.apply(&name, symbol, &[a.0, b.0]);
            return [Term::ONE, Term::ZERO].map(|truth| self.terms.same(value, truth));
        };
        let holds = match func {
            Func::Eq => self.terms.same(x, y),
            Func::Ne => self.terms.differs(x, y),
            Func::Lt => self.terms.less(x, y),
            Func::Gt => self.terms.less(y, x),
            Func::Le => self.terms.at_most(x, y),
            _ => self.terms.at_most(y, x),
        };
        let (known, fails) = (self.terms.none_null(&[x, y]), self.terms.not(holds));
        [holds, fails].map(|case| self.terms.and([known, case]))
    }

    /// IS NOT DISTINCT FROM.
    pub(super) fn not_distinct(&mut self, a: Typed, b: Typed) -> Term {
        match self.comparable(a, b) {
            Some([x, y]) => self.terms.same(x, y),
            None => {
                let name = self.overload("IS NOT DISTINCT FROM", &[a.1, b.1], Type::BOOLEAN);
                self.terms.predicate(&name, &[a.0, b.0])
            }
        }
    }

    /// Whether a conversion gives each value back, unless it is out of range, which is an error.
    fn keeps_values(&self, from: Type, to: Type, is_cast: bool) -> bool {
        let is_calcite = self.meaning.is_calcite();
        let is_longer = |own: i32| from.precision().is_some_and(|length| length <= own);
        match (self.meaning.scale(from), self.meaning.scale(to)) {
            _ if from.kind == TypeKind::Null => true,
            _ if from.equals_sans_nullability(to) => {
                is_calcite || !is_cast || from.kind.is_integer()
            }
            // Some engines cut a number to fit.
            (Some(a), Some(b)) if !is_calcite && is_cast => {
                a <= b
                    && from.digits().0 - a <= to.digits().0 - b
                    && to.kind.is_as_wide_as(from.kind)
            }
            (Some(a), Some(b)) => a <= b,
            _ if !is_calcite => {
                !is_cast && any_length(from).equals_sans_nullability(any_length(to))
            }
            (Some(0), None) if to.kind.is_approximate() && to.kind != TypeKind::Real => {
                from.digits().0 <= 15
            }
            _ if from.kind.is_approximate() && to.kind.is_approximate() => {
                to.kind != TypeKind::Real
            }
            _ if from.kind.is_character() && to.kind == TypeKind::Varchar => {
                !is_cast || to.precision().is_none_or(is_longer)
            }
            _ if from.kind == to.kind && from.kind.is_datetime() => {
                from.precision().unwrap_or(0) <= to.precision().unwrap_or(0)
            }
            _ => false,
        }
    }

    /// A cast, or the conversion that a CASE, a set operation or VALUES makes without one.
    pub(super) fn convert(&mut self, (value, from): Typed, to: Type, is_cast: bool) -> Term {
        if value == Term::NULL || self.keeps_values(from, to, is_cast) {
            return value;
        }
        let (graph, is_calcite) = (self.graph, self.meaning.is_calcite());
        if let (true, Some(_), Some(scale)) =
            (is_calcite, self.meaning.scale(from), self.meaning.scale(to))
        {
            return self.terms.truncate(value, scale);
        }
        // Without a cast, a string is never cut, and nothing changes family.
        let pads = to.kind == TypeKind::Char && from.kind.is_character();
        let is_cast = is_cast || from.kind.is_numeric() && to.kind.is_numeric() && is_calcite;
        let fold = move |args: &[Datum]| {
            let result = eval::cast(graph, &retyped(graph, &args[0], from)?, from, to).ok()?;
            let is_kept = || Some(result.text().ok()?.starts_with(args[0].text().ok()?));
            (is_calcite && (is_cast || pads && is_kept()?)).then_some(result)
        };
        let nulls = if is_calcite || !is_cast { Nulls::IfAny } else { Nulls::Unknown };
        let symbol = Symbol::new(nulls, Domain::of(to.kind)).folding(fold);
        let known = self.uninterpreted.clone();
        let name = self.overload(if is_cast { "CAST" } else { "conversion" }, &[from], to);
        let result = self.terms.apply(&name, symbol, &[value]);
        if self.terms.is_constant(result) {
            *self.uninterpreted = known;
        }
        result
    }

    /// Arithmetic, where it is that of the rational numbers.
    fn arithmetic(&mut self, func: Func, args: &[Typed], ty: Type) -> Option<Term> {
        let scale = self.meaning.scale(ty)?;
        let scales: Vec<_> =
            args.iter().map(|arg| self.meaning.scale(arg.1)).collect::<Option<_>>()?;
        // PostgreSQL's NUMERIC has NaN, of which few laws hold.
        let may_be_nan =
            |&(value, ty): &Typed| ty.kind == TypeKind::Decimal && !self.terms.is_constant(value);
        if self.meaning.dialect == Dialect::Postgres && args.iter().any(may_be_nan) {
            return None;
        }
        let (result, needed) = match (func, args) {
            (Func::UnaryPlus, [(a, _)]) => (*a, scales[0]),
            (Func::Negate, [(a, _)]) => (self.terms.subtract(Term::ZERO, *a), scales[0]),
            (Func::Add, [(a, _), (b, _)]) => (self.terms.add([*a, *b]), scales[0].max(scales[1])),
            (Func::Subtract, [(a, _), (b, _)]) => {
                (self.terms.subtract(*a, *b), scales[0].max(scales[1]))
            }
            (Func::Multiply, [(a, _), (b, _)]) => {
                (self.terms.multiply([*a, *b]), scales[0] + scales[1])
            }
            (Func::Divide | Func::IntegerDivide, [(a, _), (b, _)]) => {
                (self.terms.quotient(*a, *b), i32::MAX)
            }
            _ => return None,
        };
        match self.meaning.is_calcite() {
            _ if needed <= scale => Some(result),
            true => Some(self.terms.truncate(result, scale)),
            false => (scale == FREE_SCALE && func == Func::Multiply).then_some(result),
        }
    }

    /// AVG, from a sum and a count that is not 0.
    pub(super) fn average(&mut self, (sum, from): Typed, count: Term, ty: Type) -> Term {
        match (self.meaning.scale(from), self.meaning.scale(ty)) {
            (Some(_), Some(scale)) if self.meaning.is_calcite() => {
                let quotient = self.terms.quotient(sum, count);
                self.terms.truncate(quotient, scale)
            }
            _ => {
                let name = self.overload("AVG", &[from], ty);
                self.terms.apply(&name, Symbol::new(Nulls::IfAny, Domain::Any), &[sum, count])
            }
        }
    }

    /// Whether SUM adds values of this type as numbers, in any order.
    pub(super) fn adds_up(&self, from: Type, to: Type) -> bool {
        match (self.meaning.scale(from), self.meaning.scale(to)) {
            (Some(from), Some(to)) => from <= to,
            _ => {
                self.meaning.is_calcite() && from.kind.is_approximate() && from.kind == to.kind
                    || from.kind == TypeKind::Null
            }
        }
    }

    /// A call whose arguments are all evaluated.
    pub(super) fn function(&mut self, expr: Expr, func: Func, args: &[Typed]) -> Translated<Term> {
        let (graph, ty, is_calcite) = (self.graph, self.graph.ty(expr), self.meaning.is_calcite());
        let (values, types): (Vec<_>, Vec<_>) = args.iter().copied().unzip();
        let literals =
            graph.args(expr).iter().map(|&arg| Datum::of_literal(graph.as_literal(arg)?).ok());
        let folded = literals.collect::<Option<Vec<_>>>().filter(|_| is_calcite);
        let folded = folded.and_then(|literals| eval::apply(graph, expr, &literals).ok()?);
        match (func, args) {
            _ if let Some(known) = folded.and_then(|datum| self.terms.constant(&datum)) => {
                return Ok(known);
            }
            (Func::Cast, &[arg]) => return Ok(self.convert(arg, ty, true)),
            (Func::CastNotNull, &[(value, _)]) => return Ok(value),
            (Func::ThrowUnless, _) => return Ok(Term::ONE),
            (Func::Rand | Func::Random, []) | (Func::RandInteger, [_]) => {
                let known = values.iter().all(|&value| self.terms.is_constant(value));
                let bounds = values.iter().map(|&value| self.terms.text(value)).join("");
                let name = self.choice(&format!("{}{bounds}", graph.func_name(func)));
                if known && !values.contains(&Term::NULL) {
                    return Ok(self.draw(&name, Domain::of(ty.kind), &[]));
                }
            }
            _ if let Some(result) = self.arithmetic(func, args, ty) => return Ok(result),
            _ => {}
        }
        if is_volatile_call(graph, expr, func) {
            return Err(format!("the volatile function {}", graph.func_name(func)));
        }
        let nulls = match func {
            Func::Row | Func::Array | Func::Map => Nulls::Never,
            _ if func.is_dynamic() && !ty.nullable => Nulls::Never,
            Func::Like if is_calcite => Nulls::IfAny,
            Func::Add | Func::Subtract | Func::Multiply
                if self.meaning.dialect != Dialect::Sqlite =>
            {
                Nulls::IfAny
            }
            _ if is_calcite && eval::is_strict(graph, expr) => Nulls::IfAny,
            _ => Nulls::Unknown,
        };
        // The name of a stock function does not tell `-a` from `a - b`, nor from a user's `-`.
        let name = match func {
            Func::Named(_) => format!("\"{}\"", graph.func_name(func)),
            Func::Native(native) => {
                format!("`{}`", native::pattern(graph, native, args.len()).escape_debug())
            }
            _ => graph.func_name(func).into(),
        };
        let name = self.overload(&name, &types, ty);
        let fold = move |args: &[Datum]| {
            let args = args.iter().zip(&types).map(|(datum, &ty)| retyped(graph, datum, ty));
            let args: Vec<_> = args.collect::<Option<_>>().filter(|_| is_calcite)?;
            eval::apply(graph, expr, &args).ok()?
        };
        let symbol = Symbol::new(nulls, Domain::of(ty.kind)).folding(fold);
        let result = self.terms.apply(&name, symbol, &values);
        let is_strict = matches!(func, Func::Native(native) if native.has(Traits::STRICT));
        let whole = if is_strict { self.terms.none_null(&values) } else { Term::TRUE };
        Ok(self.terms.choose(whole, result, Term::NULL))
    }

    /// A column of the result as two plans must agree on it: the padding of CHAR does not count.
    pub fn visible(&mut self, value: Term, types: [Type; 2]) -> Term {
        if !self.meaning.is_calcite() || types.iter().all(|ty| ty.kind != TypeKind::Char) {
            return value;
        }
        let trimmed = |args: &[Datum]| Some(args[0].text().ok()?.trim_end_matches(' ').into());
        self.terms.apply(
            "trimmed",
            Symbol::new(Nulls::IfAny, Domain::Any).folding(trimmed),
            &[value],
        )
    }
}

fn any_length(ty: Type) -> Type {
    if ty.kind == TypeKind::Varchar { ty.with_precision(-1) } else { ty }
}

/// Whether not even the name of a type is known, so that its comparisons may be UNKNOWN.
fn is_nameless(ty: Type) -> bool {
    ty.kind == TypeKind::Any || ty.kind.is_unknown() && !ty.has_detail()
}

/// Whether the call itself, whatever its arguments, may give two results.
fn is_volatile_call(graph: &Graph, expr: Expr, func: Func) -> bool {
    func.is_volatile() || matches!(func, Func::Named(_)) && !graph.is_deterministic(expr)
}
