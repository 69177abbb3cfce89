//! What the names in one rule stand for.

use super::Helpers;
use super::datum::{Datum, Sort};
use super::lexer::{Form, Sexp};
use super::shape::Shape;
use crate::plan::{BigDecimal, Class, Expr, Func, Graph, JoinType, SubQueryKind, Value};
use crate::{Error, Result, Source, simplify};

/// The values of a rule's variables, by slot. `@` is in slot 0.
pub(super) type Slots = smallvec::SmallVec<[Datum; 8]>;

pub(super) struct Variable<'s> {
    pub name: &'s str,
    pub sort: Sort,
    /// What operator it is, if the pattern says.
    pub shape: Option<Shape>,
}

pub(super) struct Scope<'s> {
    pub source: &'s Source,
    pub helpers: &'s Helpers,
    pub classes: &'s [Class],
    /// In the order bound, which is that of their slots.
    pub variables: Vec<Variable<'s>>,
}

/// A value that is written out.
#[derive(Clone, Debug)]
pub(super) enum Constant {
    Plain(Datum),
    /// A scalar literal, which is made in each graph that needs it.
    Literal(Value),
}

impl Constant {
    pub fn value(&self, graph: &mut Graph) -> Datum {
        match self {
            Self::Plain(datum) => datum.clone(),
            Self::Literal(value) => Datum::Scalar(simplify::natural_literal(graph, value.clone())),
        }
    }

    /// A literal matches by value, whatever its type.
    pub fn matches(&self, graph: &Graph, datum: &Datum) -> bool {
        let has_value = |expr: Expr, wanted: &Value| {
            let equal =
                |found: &Value| found == wanted || found.compare(wanted).is_some_and(|o| o.is_eq());
            graph.as_literal(expr).is_some_and(equal)
        };
        match (self, datum) {
            (Self::Plain(own), _) => own == datum,
            (Self::Literal(value), &Datum::Scalar(expr)) => has_value(expr, value),
            _ => false,
        }
    }
}

impl<'s> Scope<'s> {
    pub fn error(&self, at: &Sexp, message: impl Into<String>) -> Error {
        self.source.error(at.span.clone(), message)
    }

    pub fn mismatch(&self, at: &Sexp, wanted: Sort, found: Sort) -> Error {
        self.error(at, format!("expected {wanted}, found {found}"))
    }

    /// The slot of a variable. `?xs...` is `?xs`.
    pub fn slot(&self, word: &str) -> Option<usize> {
        self.variables.iter().rposition(|variable| variable.name == word.trim_end_matches("..."))
    }

    /// Gives a slot to the variable at `sexp`, which must be new.
    pub fn declare(&mut self, sexp: &Sexp<'s>, sort: Sort, shape: Option<Shape>) -> Result<()> {
        match sexp.word().filter(|word| word.starts_with('?')) {
            None => Err(self.error(sexp, "expected a variable, such as `?x`")),
            Some(word) if self.slot(word).is_some() => {
                Err(self.error(sexp, format!("`{word}` is bound already")))
            }
            Some(word) => {
                self.variables.push(Variable { name: word.trim_end_matches("..."), sort, shape });
                Ok(())
            }
        }
    }

    /// The constant that `sexp` is, with its sort. `true` is a truth value unless a scalar is wanted.
    pub fn constant(&self, sexp: &Sexp, wanted: Option<Sort>) -> Option<(Constant, Sort)> {
        let literal = |value| Some((Constant::Literal(value), Sort::Scalar));
        let word = match sexp.form {
            Form::String(text) => return literal(Value::String(text.into())),
            Form::Word(word) if Shape::named(word, self.classes).is_none() => {
                word.to_ascii_lowercase()
            }
            _ => return None,
        };
        let plain = |datum, sort| Some((Constant::Plain(datum), sort));
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
        match (word.as_str(), word.parse::<bool>(), wanted) {
            (_, Ok(truth), Some(Sort::Scalar | Sort::Scalars)) => literal(Value::Bool(truth)),
            (_, Ok(truth), _) => plain(Datum::Truth(truth), Sort::Truth),
            ("null", ..) => literal(Value::Null),
            ("none", _, Some(Sort::Keys)) => plain(Datum::Keys([].into()), Sort::Keys),
            ("none", _, Some(Sort::Columns)) => plain(Datum::Columns([].into()), Sort::Columns),
            ("none", _, Some(Sort::Calls)) => plain(Datum::Calls([].into()), Sort::Calls),
            ("none", _, Some(Sort::Variables)) => {
                plain(Datum::Variables([].into()), Sort::Variables)
            }
            ("none", ..) => plain(Datum::Scalars([].into()), Sort::Scalars),
            _ if is_number => literal(Value::Exact(word.parse::<BigDecimal>().ok()?)),
            _ => plain(Datum::JoinType(JoinType::from_name(&word)?), Sort::JoinType),
        }
    }

    /// The scalar function that `name` is with so many arguments: `=`, `and`, `is-not-null`.
    pub fn function(name: &str, arguments: usize) -> Option<Func> {
        match (name, arguments) {
            ("-", 1) => Some(Func::Negate),
            ("+", 1) => Some(Func::UnaryPlus),
            _ => Func::from_name(name).or_else(|| Func::from_name(&name.replace('-', " "))),
        }
    }

    /// The sub-query that `name` is with so many arguments, of which the last is its plan.
    pub fn sub_query(name: &str, arguments: usize) -> Option<SubQueryKind> {
        match (name.to_ascii_lowercase().as_str(), arguments) {
            ("exists", 1) => Some(SubQueryKind::Exists),
            ("unique", 1) => Some(SubQueryKind::Unique),
            ("scalar-query" | "$scalar_query", 1) => Some(SubQueryKind::Scalar),
            ("in", 2..) => Some(SubQueryKind::In),
            _ => None,
        }
    }

    /// Refuses a call that no plan can hold. If `is_open`, it may have more than `count` arguments.
    pub fn check_arity(&self, at: &Sexp, func: Func, count: usize, is_open: bool) -> Result<()> {
        let (least, most) = (func.parameters().min(), func.parameters().max());
        let fits = count <= most && (is_open || count >= least);
        let wanted = match func {
            Func::Case if !is_open && (count < 3 || count.is_multiple_of(2)) => {
                "conditions and results in pairs, and one more result".into()
            }
            _ if fits => return Ok(()),
            _ if (least, most) == (1, 1) => "1 argument".into(),
            _ if least == most => format!("{least} arguments"),
            _ if most == usize::MAX => format!("{least} or more arguments"),
            _ => format!("{least} to {most} arguments"),
        };
        let name = func.stock_name().unwrap_or_default().to_lowercase().replace(' ', "-");
        Err(self.error(at, format!("`{name}` takes {wanted}, but has {count}")))
    }

    /// The error for a name that means nothing where it stands.
    pub fn unknown(&self, at: &Sexp, what: &str, name: &str) -> Error {
        let known = (self.classes.iter().map(Class::name))
            .chain(Shape::stock_names().map(|name| -> &str { name }))
            .chain(self.helpers.0.keys().map(String::as_str));
        self.error(at, format!("unknown {what} `{name}`")).suggest(name, known)
    }
}

/// Whether two values of one sort are the same: one vertex, or scalars that Calcite equates.
pub(super) fn same(graph: &Graph, a: &Datum, b: &Datum) -> bool {
    match (a, b) {
        (Datum::Plan(a), Datum::Plan(b)) => a.stripped() == b.stripped(),
        (Datum::Scalar(a), Datum::Scalar(b)) => graph.same(*a, *b),
        (Datum::Plans(_) | Datum::Scalars(_), _) => {
            let (a, b) = (a.clone().into_items(), b.clone().into_items());
            a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| same(graph, a, b))
        }
        _ => a == b,
    }
}
