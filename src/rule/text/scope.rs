//! What the names in one rule stand for.

use std::sync::Arc;

use super::body::{Definition, Library};
use super::datum::{Datum, Sort};
use super::helpers::Vocabulary;
use super::lexer::{Form, Sexp, Span};
use super::shape::{Shape, frame_named};
use super::{Helpers, forms};
use crate::plan::{AggFunc, BigDecimal, Class, Func, Graph, JoinType, SubQueryKind, Value};
use crate::{Error, Result, Source, simplify};

/// What a text has been given, and what it has declared so far.
#[derive(Clone, Copy)]
pub(crate) struct Context<'s> {
    pub helpers: Option<&'s Helpers>,
    pub classes: &'s [Class],
    pub definitions: &'s [Definition],
    /// Inside a definition: itself and those after it, which it cannot call.
    pub later: &'s [Definition],
    pub library: &'static Library,
}

pub(super) struct Variable<'s> {
    pub name: &'s str,
    pub slot: usize,
    pub sort: Sort,
    /// What operator it is, if the pattern says.
    pub shape: Option<Shape>,
}

pub(super) struct Scope<'s> {
    pub source: &'s Source,
    pub context: Context<'s>,
    pub variables: Vec<Variable<'s>>,
    /// How many slots are in use. `@` is in slot 0.
    pub depth: usize,
    /// The definitions that have been called, once for each call.
    pub called: Vec<&'s Definition>,
    /// How many expressions are being checked, one inside the other.
    pub nesting: usize,
    /// How many have been checked in all.
    pub steps: usize,
}

/// A value that is written out.
#[derive(Clone, Debug)]
pub(super) enum Constant {
    Plain(Datum),
    /// An empty list.
    None(Sort),
    /// A scalar literal, which like a name is made in each graph that needs it.
    Literal(Value),
    Name(Arc<str>),
}

impl Constant {
    pub fn value(&self, graph: &mut Graph) -> Option<Datum> {
        Some(match self {
            Self::Plain(datum) => datum.clone(),
            Self::None(sort) => Datum::concatenate(graph, *sort, &[])?,
            Self::Literal(value) => Datum::Scalar(simplify::natural_literal(graph, value.clone())),
            Self::Name(name) => Datum::Name(graph.name(name)),
        })
    }

    /// A literal matches by value, whatever its type.
    pub fn matches(&self, graph: &Graph, datum: &Datum) -> bool {
        match (self, datum) {
            (Self::Plain(own), _) => own == datum,
            (Self::None(_), list) => list.len() == 0,
            (Self::Literal(wanted), &Datum::Scalar(expr)) => graph
                .as_literal(expr)
                .is_some_and(|it| it == wanted || it.compare(wanted).is_some_and(|o| o.is_eq())),
            (Self::Name(wanted), &Datum::Name(name)) => graph.text(name) == &**wanted,
            _ => false,
        }
    }
}

/// The function of a call.
#[derive(Clone, Debug)]
pub(super) enum Callee {
    BuiltIn(Func),
    /// One that a schema declares, or that only the engine knows.
    Named(Arc<str>),
}

impl<'s> Scope<'s> {
    pub fn new(source: &'s Source, context: Context<'s>) -> Self {
        let (variables, called) = Default::default();
        Self { source, context, variables, depth: 0, called, nesting: 0, steps: 0 }
    }

    pub fn error(&self, at: &Sexp, message: impl Into<String>) -> Error {
        self.source.error(at.span.clone(), message)
    }

    pub fn misused(&self, at: &Sexp, usage: &str) -> Error {
        self.error(at, format!("write this as `{usage}`"))
    }

    /// The text at `span`, on one line.
    pub fn text(&self, span: Span) -> Arc<str> {
        match &self.source.text()[span] {
            text if !text.contains('\n') => text.into(),
            text => itertools::join(text.split_whitespace(), " ").into(),
        }
    }

    pub fn mismatch(&self, at: &Sexp, wanted: Sort, found: Sort) -> Error {
        let error = self.error(at, format!("expected {wanted}, found {found}"));
        let advice = match (wanted, found) {
            (Sort::Truth, Sort::Scalar) => {
                "a guard cannot see rows; ask what the scalar looks like, with `matches` or a helper"
            }
            (Sort::Scalar, Sort::Scalars) => {
                "take one with `only`, or their AND with `conjunction`"
            }
            (Sort::Scalar | Sort::Scalars, Sort::Columns) => {
                "refer to them with `(columns PLAN SET)`"
            }
            (Sort::Columns | Sort::Integers, Sort::Scalar | Sort::Scalars) => {
                "`columns-used` gives the columns that a scalar reads"
            }
            (Sort::Columns | Sort::Integers, Sort::Plan) => "`all-columns` gives a plan's columns",
            (Sort::Integer, Sort::Scalar) => {
                "`integer-of` gives a literal's value, and the pattern `(column ?i)` a column's number"
            }
            _ if found.item() == Some(wanted) => {
                "take one with `only` or `first`, or each with `for`"
            }
            _ => return error,
        };
        error.with_help(advice)
    }

    /// The variable that `word` names. `?xs...` is `?xs`.
    pub fn variable(&self, word: &str) -> Option<&Variable<'s>> {
        let name = word.strip_suffix("...").unwrap_or(word);
        self.variables.iter().rfind(|variable| variable.name == name)
    }

    pub fn new_slot(&mut self) -> usize {
        self.depth += 1;
        self.depth - 1
    }

    /// Gives a slot to the variable at `sexp`, which must be new.
    pub fn declare(&mut self, sexp: &Sexp<'s>, sort: Sort, shape: Option<Shape>) -> Result<usize> {
        let slot = self.new_slot();
        self.name_slot(sexp, slot, sort, shape).map(|()| slot)
    }

    pub fn name_slot(
        &mut self,
        sexp: &Sexp<'s>,
        slot: usize,
        sort: Sort,
        shape: Option<Shape>,
    ) -> Result<()> {
        match sexp.word() {
            Some("_") => Ok(()),
            Some(word) if self.variable(word).is_some() => {
                Err(self.error(sexp, format!("`{word}` is bound already")))
            }
            Some(word) if word.starts_with('?') => {
                let name = word.strip_suffix("...").unwrap_or(word);
                self.variables.push(Variable { name, slot, sort, shape });
                Ok(())
            }
            _ => Err(self.error(sexp, "expected a variable, such as `?x`")),
        }
    }

    /// Forgets the variables that `check` declares.
    pub fn locally<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let (count, depth) = (self.variables.len(), self.depth);
        let checked = check(self);
        self.variables.truncate(count);
        self.depth = depth;
        checked
    }

    pub fn class(&self, name: &str) -> Option<&'s Class> {
        let stock = || (self.context.library.classes)().iter().find(|it| it.name() == name);
        let is_stock_name = name.starts_with(|c: char| c.is_ascii_uppercase());
        let own = self.context.classes.iter().find(|class| class.name() == name);
        own.or_else(|| is_stock_name.then(stock).flatten())
    }

    pub fn shape(&self, name: &str) -> Option<Shape> {
        let stock = || match name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            true => Shape::named(&name.to_ascii_lowercase()),
            false => Shape::named(name),
        };
        self.class(name).map(Shape::of_class).or_else(stock)
    }

    /// The constant that `sexp` is, with its sort. `wanted` settles what reads in several ways.
    pub fn constant(&self, sexp: &Sexp, wanted: Option<Sort>) -> Option<(Constant, Sort)> {
        let literal = |value| Some((Constant::Literal(value), Sort::Scalar));
        let wanted_list = wanted.and_then(Sort::list);
        let word = match sexp.form {
            Form::String(text) if wanted_list == Some(Sort::Names) => {
                return Some((Constant::Name(text.into()), Sort::Name));
            }
            Form::String(text) => return literal(Value::String(text.into())),
            Form::Word(word) if self.class(word).is_none() => word.to_ascii_lowercase(),
            _ => return None,
        };
        let plain = |datum, sort| Some((Constant::Plain(datum), sort));
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
        match (word.as_str(), word.parse::<bool>(), wanted) {
            (_, Ok(truth), Some(Sort::Scalar | Sort::Scalars)) => literal(Value::Bool(truth)),
            (_, Ok(truth), _) => plain(Datum::Truth(truth), Sort::Truth),
            ("null", ..) => literal(Value::Null),
            ("none", ..) => {
                let sort = wanted.filter(|it| it.item().is_some()).or(wanted_list);
                Some((Constant::None(sort.unwrap_or(Sort::Scalars)), sort.unwrap_or(Sort::Scalars)))
            }
            (_, _, Some(Sort::Function)) => {
                let named = AggFunc::from_name(&word.replace('-', "_"));
                let func = named.or_else(|| AggFunc::from_name(&format!("${word}")))?;
                plain(Datum::Function(func), Sort::Function)
            }
            (_, _, Some(Sort::Frame)) => plain(Datum::Frame(frame_named(&word)?), Sort::Frame),
            _ if wanted_list == Some(Sort::Integers)
                && let Ok(number) = word.parse() =>
            {
                plain(Datum::Integer(number), Sort::Integer)
            }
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

    /// The function in `(call NAME arguments...)`.
    pub fn callee(&self, name: &Sexp, arguments: usize) -> Result<Callee> {
        match name.form {
            Form::Word(word) if !word.starts_with('?') => Ok(Self::function(word, arguments)
                .map_or_else(|| Callee::Named(word.into()), Callee::BuiltIn)),
            Form::String(text) => Ok(Callee::Named(text.into())),
            _ => Err(self.error(name, "expected the name of a function")),
        }
    }

    /// The sub-query that `name` is with so many arguments, of which the last is its plan.
    pub fn sub_query(name: &str, arguments: usize) -> Option<SubQueryKind> {
        match (name, arguments) {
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
        let Context { helpers, classes, definitions, library, .. } = self.context;
        let mut built_in: Vec<_> = Vocabulary::built_in().0.keys().copied().collect();
        built_in.sort_unstable();
        let known = (classes.iter().map(Class::name))
            .chain(
                Shape::stock_names().chain(built_in).chain(forms::names()).map(|it| -> &str { it }),
            )
            .chain(helpers.into_iter().flat_map(|it| it.0.keys().map(String::as_str)))
            .chain(definitions.iter().chain((library.definitions)()).map(Definition::name));
        let error = self.error(at, format!("unknown {what} `{name}`"));
        if self.context.later.iter().any(|it| it.name().eq_ignore_ascii_case(name)) {
            return error.with_help("a definition can call only those that come before it");
        }
        let declared = format!("write a function that the schema declares as `(call {name} ...)`");
        match what {
            "operator" => error.with_help("declare it with `operator`, or match any with `(any)`"),
            _ => error.with_help(declared),
        }
        .suggest(name, known)
    }

    /// The error for a keyword that a shape does not have.
    pub fn unknown_keyword(&self, at: &Sexp, keyword: &str, shape: Option<&Shape>) -> Error {
        let all = shape.iter().flat_map(|shape| shape.attributes()).flatten();
        let known: Vec<_> = all.map(|attribute| attribute.keyword()).collect();
        let error = self.error(at, format!("this operator is not known to have `:{keyword}`"));
        match shape {
            None => error.with_help("say what it is, as in `(as ?p (project _ _))`"),
            Some(_) if known.is_empty() => error,
            Some(_) => error.with_help(format!("it has `:{}`", known.join("`, `:"))),
        }
        .suggest(keyword, known)
    }
}
