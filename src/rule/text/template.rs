//! Checking expressions: the guards and the right side of a rule.

use super::attribute::{Attribute, Record};
use super::body::Body;
use super::datum::{Datum, Sort, literal_of};
use super::helpers::{Helper, HelperFunction, Vocabulary};
use super::lexer::{Form, MAX_NESTING, Sexp};
use super::pattern::Pattern;
use super::scope::{Callee, Constant, Scope};
use super::shape::{Family, Shape};
use crate::plan::{Class, Func, Kind, SubQueryKind};
use crate::{Place, Result};

/// Definitions multiply, so a few lines could otherwise stand for an endless rule.
const MAX_STEPS: usize = 50_000;

pub(super) enum Template {
    Slot(usize),
    Constant(Constant),
    Helper(Helper, Vec<Template>),
    /// A call of a function on a list of scalars. Unless it is exact, an AND or OR is made flat.
    Call {
        callee: Callee,
        arguments: Box<Template>,
        is_exact: bool,
    },
    /// Its arguments, and its plan.
    SubQuery(SubQueryKind, Box<[Template; 2]>),
    Not(Box<Template>),
    /// `and` or `or` of truth values: the first that is `decisive` decides.
    Connective {
        decisive: bool,
        terms: Vec<Template>,
    },
    Same(Box<[Template; 2]>),
    Matches(Box<Template>, Pattern),
    If(Box<[Template; 3]>),
    /// The first that has an answer.
    OrElse(Vec<Template>),
    /// Each item of a list in turn, until the guards and a result go through.
    Choose(Box<Template>),
    /// A switch that a variant may set, and what it is otherwise.
    Setting(Box<str>, bool),
    List(Sort, Vec<Template>),
    Loop(Box<Loop>),
    /// A call of a definition: the arguments with their slots, and the body.
    Invocation(Vec<(usize, Template)>, Box<Body>),
    Record(Box<Construction>),
}

/// A form that goes through a list, or through several side by side.
pub(super) struct Loop {
    pub kind: LoopKind,
    /// Each with the slot of its item.
    pub lists: Vec<(usize, Template)>,
    pub body: Template,
    /// The sort of the whole.
    pub sort: Sort,
}

pub(super) enum LoopKind {
    For,
    Collect,
    Keep,
    /// `some` or `all`: the first answer that is this one decides.
    Until(bool),
    /// The slot of the value so far, and its first value.
    Fold(usize, Template),
}

pub(super) struct Construction {
    pub start: Start,
    /// The class that it is given, where `None` is the logical one. A copy may keep its own.
    pub class: Option<Option<Class>>,
    pub attributes: Vec<(Attribute, Template)>,
    /// A copy without any keeps its own.
    pub inputs: Option<Template>,
    pub place: Place,
}

pub(super) enum Start {
    Copy(Template),
    Blank(Record),
}

/// A template and its sort.
pub(super) type Checked = (Template, Sort);

/// The template as one of the sort `wanted`, if it passes for one.
pub(super) fn convert((template, found): Checked, wanted: Sort) -> Result<Template, Checked> {
    match (template, found, wanted) {
        (template, ..) if found == wanted => Ok(template),
        (template, Sort::Integer, Sort::Scalar) => {
            let helper = Helper { built_in: Some("literal"), ..literal_of.into_helper() };
            Ok(Template::Helper(helper, vec![template]))
        }
        (template, ..) if found.fits_in(wanted) => Ok(Template::List(wanted, vec![template])),
        (template, ..) => Err((template, found)),
    }
}

pub(super) fn passes_for(found: Sort, wanted: Sort) -> bool {
    convert((Template::Constant(Constant::Plain(Datum::Truth(true))), found), wanted).is_ok()
}

impl<'s> Scope<'s> {
    /// Checks an expression that must have the given sort. An item passes for a list of one.
    pub fn template(&mut self, sexp: &Sexp<'s>, wanted: Sort) -> Result<Template> {
        let checked = self.infer(sexp, Some(wanted))?;
        convert(checked, wanted).map_err(|(_, found)| self.mismatch(sexp, wanted, found))
    }

    /// Checks an expression and gives its sort. `wanted` settles what reads two ways, as `true`.
    pub fn infer(&mut self, sexp: &Sexp<'s>, wanted: Option<Sort>) -> Result<Checked> {
        if let Some(word) = sexp.word().filter(|word| word.starts_with(['?', '@'])) {
            let variable = self.variable(word).ok_or_else(|| {
                let known = self.variables.iter().map(|it| it.name).filter(|&it| it != "@");
                let error = self.error(sexp, format!("`{word}` is not bound"));
                match word {
                    "@" => error.with_help("a definition sees only its parameters; pass it `@`"),
                    _ => error.suggest(word, known),
                }
            })?;
            return Ok((Template::Slot(variable.slot), variable.sort));
        }
        if let Some((constant, sort)) = self.constant(sexp, wanted) {
            return Ok((Template::Constant(constant), sort));
        }
        let (name, arguments) =
            sexp.as_call().ok_or_else(|| self.error(sexp, "expected a value"))?;
        if self.nesting > MAX_NESTING {
            return Err(self.error(sexp, format!("calls nest more than {MAX_NESTING} deep")));
        } else if self.steps > MAX_STEPS {
            return Err(
                self.error(sexp, "this rule is too large once its definitions are written out")
            );
        }
        (self.nesting, self.steps) = (self.nesting + 1, self.steps + 1);
        let checked = crate::util::deep(|| self.named(sexp, name, arguments, wanted));
        self.nesting -= 1;
        checked
    }

    fn named(
        &mut self,
        sexp: &Sexp<'s>,
        name: &str,
        arguments: &[Sexp<'s>],
        wanted: Option<Sort>,
    ) -> Result<Checked> {
        let lower = name.to_lowercase();
        let own_helper = self.context.helpers.and_then(|helpers| helpers.0.get(&lower));
        if self.class(name).is_none() {
            if let Some(checked) = self.own_definition(sexp, &lower, arguments, wanted) {
                return checked;
            } else if let Some(helper) = own_helper {
                return self.helper(sexp, name, std::slice::from_ref(helper), arguments);
            }
        }
        if let Some(shape) = self.shape(name) {
            return self.bare_record(sexp, name, &shape, arguments);
        } else if let Some(special) = self.special_form(sexp, &lower, arguments, wanted)? {
            return Ok(special);
        } else if let Some(helpers) = Vocabulary::built_in().0.get(&*lower) {
            let is_symbol = !name.starts_with(char::is_alphabetic);
            if !is_symbol || self.is_arithmetic(arguments, wanted)? {
                return self.helper(sexp, name, helpers, arguments);
            }
        } else if let Some(checked) = self.stock_definition(sexp, &lower, arguments, wanted) {
            return checked;
        }
        if let (Some(kind), [arguments @ .., plan]) =
            (Self::sub_query(&lower, arguments.len()), arguments)
        {
            let parts = [self.list(arguments, Sort::Scalars)?.0, self.template(plan, Sort::Plan)?];
            return Ok((Template::SubQuery(kind, parts.into()), Sort::Scalar));
        }
        let func = Self::function(name, arguments.len());
        let func = func.ok_or_else(|| self.unknown(sexp, "operator or helper", name))?;
        self.call(sexp, Callee::BuiltIn(func), arguments, false)
    }

    /// Whether `+`, `<` or one of their kin is worked out by the rule, rather than put in the plan.
    fn is_arithmetic(&mut self, arguments: &[Sexp<'s>], wanted: Option<Sort>) -> Result<bool> {
        let telling = arguments.iter().find(|it| self.constant(it, None).is_none());
        Ok(match (wanted, telling) {
            (Some(Sort::Scalar | Sort::Scalars), _) => false,
            (None | Some(Sort::Truth), Some(first)) => self.sort_of(first)? == Sort::Integer,
            (wanted, _) => wanted.is_some(),
        })
    }

    /// The sort of an expression that is checked for good later.
    pub fn sort_of(&mut self, sexp: &Sexp<'s>) -> Result<Sort> {
        self.infer(sexp, None).map(|(_, sort)| sort)
    }

    pub fn call(
        &mut self,
        sexp: &Sexp,
        callee: Callee,
        arguments: &[Sexp<'s>],
        is_exact: bool,
    ) -> Result<Checked> {
        let (list, single) = self.list(arguments, Sort::Scalars)?;
        match callee {
            Callee::BuiltIn(Func::Cast) => {
                return Err(self.error(sexp, "a cast needs a type").with_help("use `cast-like`"));
            }
            Callee::BuiltIn(func) => {
                self.check_arity(sexp, func, single, single < arguments.len())?
            }
            Callee::Named(_) => {}
        }
        Ok((Template::Call { callee, arguments: list.into(), is_exact }, Sort::Scalar))
    }

    /// Calls the one of `helpers` that takes such arguments.
    fn helper(
        &mut self,
        sexp: &Sexp,
        name: &str,
        helpers: &[Helper],
        arguments: &[Sexp<'s>],
    ) -> Result<Checked> {
        let misused = |scope: &Self| {
            let takes = |it: &Helper| match &*it.parameters {
                [] => "nothing".into(),
                sorts => itertools::join(sorts, " and "),
            };
            let mut ways: Vec<_> = helpers.iter().map(takes).collect();
            if ways.len() > 3 {
                ways.splice(2.., ["the like".into()]);
            }
            scope.error(sexp, format!("`{name}` takes {}", ways.join(", or ")))
        };
        let mut fitting: Vec<_> =
            helpers.iter().filter(|it| it.parameters.len() == arguments.len()).collect();
        let mut templates = Vec::new();
        for (at, argument) in arguments.iter().enumerate() {
            let first = fitting.first().ok_or_else(|| misused(self))?.parameters[at];
            if fitting.iter().all(|it| it.parameters[at] == first) {
                templates.push(self.template(argument, first)?);
                continue;
            }
            let sorts = || fitting.iter().map(|it| it.parameters[at]);
            let reads_as = |&sort: &Sort| {
                self.constant(argument, Some(sort)).is_some_and(|it| passes_for(it.1, sort))
            };
            let checked = self.infer(argument, sorts().find(reads_as))?;
            let exact = sorts().find(|&sort| sort == checked.1);
            let sort = exact.or_else(|| sorts().find(|&sort| passes_for(checked.1, sort)));
            let sort = sort
                .ok_or_else(|| misused(self).with_help(format!("this is given {}", checked.1)))?;
            templates.extend(convert(checked, sort).ok());
            fitting.retain(|it| it.parameters[at] == sort);
        }
        let helper = *fitting.first().ok_or_else(|| misused(self))?;
        Ok((Template::Helper(helper.clone(), templates), helper.result))
    }

    /// A list, and the number of its parts that are no lists themselves.
    pub fn list(&mut self, parts: &[Sexp<'s>], sort: Sort) -> Result<(Template, usize)> {
        let (mut single, mut is_whole) = (0, false);
        let parts = parts.iter().map(|part| match self.infer(part, Some(sort))? {
            (template, found) if found.fits_in(sort) => {
                single += usize::from(found.item().is_none());
                is_whole = found == sort;
                Ok(template)
            }
            (_, found) => Err(self.mismatch(part, sort.item().unwrap_or(sort), found)),
        });
        let mut parts: Vec<_> = parts.collect::<Result<_>>()?;
        let whole = (is_whole && parts.len() == 1).then(|| parts.remove(0));
        Ok((whole.unwrap_or(Template::List(sort, parts)), single))
    }

    fn bare_record(
        &mut self,
        sexp: &Sexp<'s>,
        name: &str,
        shape: &Shape,
        arguments: &[Sexp<'s>],
    ) -> Result<Checked> {
        let Some(blank) = shape.blank() else {
            let error = self.error(sexp, format!("`{name}` can be matched, but not built"));
            return Err(error.with_help("copy the matched one, as in `(copy @ ?x)`"));
        };
        let positional = shape.attributes()[0];
        let Some((values, rest)) = arguments.split_at_checked(positional.len()) else {
            return Err(self.misused(sexp, &shape.usage(name)));
        };
        let attributes = (positional.iter().zip(values))
            .map(|(&attribute, value)| Ok((attribute, self.template(value, attribute.sort())?)))
            .collect::<Result<_>>()?;
        let (start, class) = (Start::Blank(blank), Some(shape.class.clone()));
        let place = self.source.place(sexp.span.clone());
        let mut construction = Construction { start, class, attributes, inputs: None, place };
        let inputs = self.complete(&mut construction, Some(shape), rest)?;
        // The number of inputs is known now unless a list is among them.
        if inputs.zip(shape.arity()).is_some_and(|(given, needed)| given != needed) {
            return Err(self.misused(sexp, &shape.usage(name)));
        }
        let has_variable = construction.attributes.iter().any(|it| it.0 == Attribute::Variable);
        if shape.family == Family::Kind(Kind::Correlate) && !has_variable {
            let error = self.error(sexp, "a new correlate needs `:variable`");
            return Err(
                error.with_help("make one with `(fresh-variable)`, or copy the matched one")
            );
        }
        Ok((Template::Record(construction.into()), shape.sort()))
    }

    /// `(copy original :attribute value inputs...)`
    pub fn copy(&mut self, sexp: &Sexp, original: &Sexp<'s>, rest: &[Sexp<'s>]) -> Result<Checked> {
        let (template, sort) = self.infer(original, None)?;
        let shape = match sort {
            Sort::Plan => original.word().and_then(|word| self.variable(word)?.shape.clone()),
            Sort::Call => Shape::named("agg"),
            Sort::Scalar => Shape::named("over"),
            Sort::Window => Shape::named("window-group"),
            _ => return Err(self.mismatch(original, Sort::Plan, sort)),
        };
        let (start, place) = (Start::Copy(template), self.source.place(sexp.span.clone()));
        let mut construction =
            Construction { start, class: None, attributes: Vec::new(), inputs: None, place };
        if self.complete(&mut construction, shape.as_ref(), rest)? != Some(0) && sort != Sort::Plan
        {
            return Err(self.mismatch(original, Sort::Plan, sort));
        }
        Ok((Template::Record(construction.into()), sort))
    }

    /// Checks keyword attributes and inputs. Gives the number of inputs, if it is known.
    fn complete(
        &mut self,
        construction: &mut Construction,
        shape: Option<&Shape>,
        mut rest: &[Sexp<'s>],
    ) -> Result<Option<usize>> {
        while let [key @ Sexp { form: Form::Keyword(keyword), .. }, value, tail @ ..] = rest {
            if *keyword == "class" {
                construction.class = Some(self.new_class(value, shape)?);
            } else {
                let attribute = shape.and_then(|shape| shape.attribute(keyword));
                let attribute =
                    attribute.ok_or_else(|| self.unknown_keyword(key, keyword, shape))?;
                construction.attributes.push((attribute, self.template(value, attribute.sort())?));
            }
            rest = tail;
        }
        if rest.is_empty() {
            return Ok(Some(0));
        }
        let (inputs, single) = self.list(rest, Sort::Plans)?;
        construction.inputs = Some(inputs);
        Ok((single == rest.len()).then_some(single))
    }

    /// The value of `:class`, which must be of the operator's own kind.
    fn new_class(&self, name: &Sexp, shape: Option<&Shape>) -> Result<Option<Class>> {
        let word = name.word().unwrap_or_default();
        match self.class(word) {
            None if word == "logical" => Ok(None),
            Some(class) if shape.is_some_and(|it| it.family == Family::Kind(class.kind())) => {
                Ok(Some(class.clone()))
            }
            _ => Err(self
                .error(name, "expected `logical`, or a class of this operator's kind")
                .with_help("declare one as in `operator HiveFilter is filter`")),
        }
    }
}
