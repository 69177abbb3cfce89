//! The guards and the right side of a rule.

use super::datum::{Datum, Sort, Sorted};
use super::helpers::{Arguments, Helper};
use super::lexer::{Form, Sexp};
use super::scope::{Constant, Scope, Slots, same};
use super::shape::{Attribute, Shape};
use crate::plan::{Calc, Exprs, Func, Graph, Names, Op, Project, Rel, SubQueryKind, uniquify};
use crate::{Error, ErrorKind, Place, Result};

pub(super) enum Template {
    Slot(usize),
    Constant(Constant),
    Helper(Helper, Vec<Template>),
    Call(Func, Box<Template>),
    /// Its arguments, and its plan.
    SubQuery(SubQueryKind, Box<[Template; 2]>),
    Not(Box<Template>),
    /// `and` or `or` of truth values: the first that is `decisive` decides.
    Connective {
        decisive: bool,
        terms: Vec<Template>,
    },
    Same(Box<[Template; 2]>),
    List(Sort, Vec<Template>),
    For {
        sort: Sort,
        items: Box<Template>,
        body: Box<Template>,
    },
    Operator(Box<Construction>),
}

pub(super) struct Construction {
    /// The operator to copy; without one, the shape's blank operator is filled in.
    pub original: Option<Template>,
    pub shape: Option<Shape>,
    pub attributes: Vec<(Attribute, Template)>,
    /// A copy without any keeps its own.
    pub inputs: Option<Template>,
    place: Place,
}

/// A template and its sort.
type Checked = (Template, Sort);

impl<'s> Scope<'s> {
    /// Checks an expression that must have the given sort. An item passes for a list of one.
    pub fn template(&mut self, sexp: &Sexp<'s>, wanted: Sort) -> Result<Template> {
        match self.infer(sexp, Some(wanted))? {
            (template, sort) if sort == wanted => Ok(template),
            (template, sort) if wanted.item() == Some(sort) => {
                Ok(Template::List(wanted, vec![template]))
            }
            (_, sort) => Err(self.mismatch(sexp, wanted, sort)),
        }
    }

    /// Checks an expression and gives its sort. `wanted` settles what reads two ways, as `true`.
    pub fn infer(&mut self, sexp: &Sexp<'s>, wanted: Option<Sort>) -> Result<Checked> {
        if let Some(word) = sexp.word().filter(|word| word.starts_with(['?', '@'])) {
            let slot = self.slot(word).ok_or_else(|| {
                let error = self.error(sexp, format!("`{word}` is not bound"));
                error.suggest(word, self.variables.iter().skip(1).map(|variable| variable.name))
            })?;
            return Ok((Template::Slot(slot), self.variables[slot].sort));
        }
        if let Some((constant, sort)) = self.constant(sexp, wanted) {
            return Ok((Template::Constant(constant), sort));
        }
        let (name, arguments) =
            sexp.as_call().ok_or_else(|| self.error(sexp, "expected a value"))?;
        if let Some(shape) = Shape::named(name, self.classes) {
            return self.bare_operator(sexp, name, shape, arguments);
        }
        let lower = name.to_lowercase();
        if let Some(special) = self.special_form(sexp, &lower, arguments, wanted)? {
            return Ok(special);
        }
        if let Some(helper) = self.helpers.0.get(&lower) {
            if helper.parameters.len() != arguments.len() {
                let parameters = itertools::join(&helper.parameters, " and ");
                return Err(self.error(sexp, format!("`{name}` takes {parameters}")));
            }
            let arguments = arguments.iter().zip(&helper.parameters);
            let arguments = arguments.map(|(sexp, &sort)| self.template(sexp, sort));
            return Ok((
                Template::Helper(helper.clone(), arguments.collect::<Result<_>>()?),
                helper.result,
            ));
        }
        if let (Some(kind), [arguments @ .., plan]) =
            (Self::sub_query(name, arguments.len()), arguments)
        {
            let parts = [self.list(arguments, Sort::Scalars)?, self.template(plan, Sort::Plan)?];
            return Ok((Template::SubQuery(kind, parts.into()), Sort::Scalar));
        }
        match Self::function(name, arguments.len()) {
            Some(Func::Cast) => {
                Err(self.error(sexp, "a cast needs a type").with_help("use `cast-like`"))
            }
            Some(func) => {
                let (list, single) = self.counted_list(arguments, Sort::Scalars)?;
                self.check_arity(sexp, func, single, single < arguments.len())?;
                Ok((Template::Call(func, list.into()), Sort::Scalar))
            }
            None => Err(self.unknown(sexp, "operator or helper", name)),
        }
    }

    fn special_form(
        &mut self,
        sexp: &Sexp<'s>,
        name: &str,
        arguments: &[Sexp<'s>],
        wanted: Option<Sort>,
    ) -> Result<Option<Checked>> {
        let misused =
            |scope: &Self, usage| Err(scope.error(sexp, format!("write this as `{usage}`")));
        // What the first argument is, where the place does not say what is wanted.
        let expected = |scope: &mut Self| match (wanted, arguments.first()) {
            (None, Some(first)) => scope.infer(first, None).map(|(_, sort)| sort),
            _ => Ok(wanted.unwrap_or(Sort::Scalars)),
        };
        Ok(Some(match (name, arguments) {
            ("not", [term]) if expected(self)? == Sort::Truth => {
                (Template::Not(self.template(term, Sort::Truth)?.into()), Sort::Truth)
            }
            ("and" | "or", _) if expected(self)? == Sort::Truth => {
                let terms = arguments.iter().map(|term| self.template(term, Sort::Truth));
                let terms = terms.collect::<Result<_>>()?;
                (Template::Connective { decisive: name == "or", terms }, Sort::Truth)
            }
            ("same", [a, b]) => {
                let (a, sort) = self.infer(a, None)?;
                (Template::Same([a, self.template(b, sort)?].into()), Sort::Truth)
            }
            ("same", _) => return misused(self, "(same a b)"),
            ("list", _) => {
                let list = expected(self)?.list();
                let list = list.ok_or_else(|| self.error(sexp, "a list holds plans or scalars"))?;
                (self.list(arguments, list)?, list)
            }
            ("for", [variable, items, body]) => self.for_each(variable, items, body, wanted)?,
            ("for", _) => return misused(self, "(for ?item list result)"),
            ("copy", [original, rest @ ..]) => {
                let shape =
                    original.word().and_then(|word| self.variables[self.slot(word)?].shape.clone());
                let original = Some(self.template(original, Sort::Plan)?);
                self.construction(sexp, original, shape, Vec::new(), rest)?.0
            }
            ("copy", _) => return misused(self, "(copy operator :attribute value inputs...)"),
            _ => return Ok(None),
        }))
    }

    fn list(&mut self, parts: &[Sexp<'s>], sort: Sort) -> Result<Template> {
        self.counted_list(parts, sort).map(|(list, _)| list)
    }

    /// Also gives the number of parts that are no lists themselves.
    fn counted_list(&mut self, parts: &[Sexp<'s>], sort: Sort) -> Result<(Template, usize)> {
        let mut single = 0;
        let parts = parts.iter().map(|part| match self.infer(part, Some(sort))? {
            (template, found) if found.list() == Some(sort) => {
                single += usize::from(found != sort);
                Ok(template)
            }
            (_, found) => Err(self.mismatch(part, sort.item().unwrap_or(sort), found)),
        });
        Ok((Template::List(sort, parts.collect::<Result<_>>()?), single))
    }

    fn for_each(
        &mut self,
        variable: &Sexp<'s>,
        items: &Sexp<'s>,
        body: &Sexp<'s>,
        wanted: Option<Sort>,
    ) -> Result<Checked> {
        let (list, list_sort) = self.infer(items, None)?;
        let not_a_list =
            || self.error(items, format!("expected plans or scalars, found {list_sort}"));
        self.declare(variable, list_sort.item().ok_or_else(not_a_list)?, None)?;
        let (result, sort) = self.infer(body, wanted)?;
        self.variables.pop();
        let sort = sort.list().ok_or_else(|| self.error(body, "a list holds plans or scalars"))?;
        Ok((Template::For { sort, items: list.into(), body: result.into() }, sort))
    }

    fn bare_operator(
        &mut self,
        sexp: &Sexp<'s>,
        name: &str,
        shape: Shape,
        arguments: &[Sexp<'s>],
    ) -> Result<Checked> {
        if shape.blank.is_none() {
            let error = self.error(sexp, format!("`{name}` can be matched, but not built"));
            return Err(error.with_help("copy the matched one, as in `(copy @ ?x)`"));
        }
        let misused = self.error(sexp, format!("write this as `{}`", shape.usage(name)));
        let Some((values, rest)) = arguments.split_at_checked(shape.positional.len()) else {
            return Err(misused);
        };
        let attributes = (shape.positional.iter().zip(values))
            .map(|(&attribute, value)| {
                Ok((attribute, self.template(value, attribute.signature().1)?))
            })
            .collect::<Result<_>>()?;
        let arity = shape.arity;
        let (construction, inputs) =
            self.construction(sexp, None, Some(shape), attributes, rest)?;
        // The number of inputs is known now unless a list is among them.
        if inputs.zip(arity).is_some_and(|(given, needed)| given != needed) {
            return Err(misused);
        }
        Ok(construction)
    }

    /// Checks keyword attributes and inputs. Also gives the number of inputs, if it is known.
    fn construction(
        &mut self,
        sexp: &Sexp<'s>,
        original: Option<Template>,
        shape: Option<Shape>,
        mut attributes: Vec<(Attribute, Template)>,
        mut rest: &[Sexp<'s>],
    ) -> Result<(Checked, Option<usize>)> {
        while let [key @ Sexp { form: Form::Keyword(keyword), .. }, value, tail @ ..] = rest {
            let attribute =
                shape.as_ref().and_then(|shape| shape.attribute(keyword)).ok_or_else(|| {
                    let known =
                        shape.iter().flat_map(Shape::attributes).map(|known| known.signature().0);
                    self.error(key, format!("this operator is not known to have `:{keyword}`"))
                        .suggest(keyword, known)
                })?;
            attributes.push((attribute, self.template(value, attribute.signature().1)?));
            rest = tail;
        }
        let (mut inputs, mut count) = (Vec::new(), Some(0));
        for input in rest {
            let (template, sort) = self.infer(input, Some(Sort::Plans))?;
            if sort.list() != Some(Sort::Plans) {
                return Err(self.mismatch(input, Sort::Plan, sort));
            }
            count = count.filter(|_| sort == Sort::Plan).map(|count| count + 1);
            inputs.push(template);
        }
        let inputs = (!inputs.is_empty()).then(|| Template::List(Sort::Plans, inputs));
        let place = self.source.place(sexp.span.clone());
        let construction = Construction { original, shape, attributes, inputs, place };
        Ok(((Template::Operator(construction.into()), Sort::Plan), count))
    }
}

/// One application of a rule.
pub(super) struct Evaluation<'a> {
    pub graph: &'a mut Graph,
    pub slots: Slots,
    pub rule: &'a str,
    /// Set when the rule builds an operator that does not fit its inputs.
    pub error: Option<Error>,
}

impl Evaluation<'_> {
    /// The value, or `None` if a helper declines.
    pub fn value(&mut self, template: &Template) -> Option<Datum> {
        Some(match template {
            Template::Slot(slot) => self.slots[*slot].clone(),
            Template::Constant(constant) => constant.value(self.graph),
            Template::Helper(helper, arguments) => {
                let mut values = Arguments::new();
                for argument in arguments {
                    values.push(self.value(argument)?);
                }
                (helper.body)(self.graph, values)?
            }
            Template::Call(func, arguments) => {
                let arguments: Exprs = self.get(arguments)?;
                Datum::Scalar(match func {
                    Func::And => self.graph.and(arguments.iter().copied()),
                    Func::Or => self.graph.or(arguments.iter().copied()),
                    _ => func.takes(arguments.len()).then(|| self.graph.call(*func, arguments))?,
                })
            }
            Template::SubQuery(kind, parts) => {
                let (arguments, plan): (Exprs, Rel) = (self.get(&parts[0])?, self.get(&parts[1])?);
                let width = match kind {
                    SubQueryKind::In => Some(arguments.len()),
                    SubQueryKind::Scalar => Some(1),
                    _ => None,
                };
                let fits = width.is_none_or(|width| width == self.graph.width(plan));
                Datum::Scalar(fits.then(|| self.graph.sub_query(*kind, &arguments, plan))?)
            }
            Template::Not(term) => Datum::Truth(!self.get::<bool>(term)?),
            Template::Connective { decisive, terms } => {
                let mut values = terms.iter().map(|term| self.get::<bool>(term));
                Datum::Truth(
                    values.find(|value| *value != Some(!decisive)).unwrap_or(Some(!decisive))?,
                )
            }
            Template::Same(sides) => {
                let (a, b) = (self.value(&sides[0])?, self.value(&sides[1])?);
                Datum::Truth(same(self.graph, &a, &b))
            }
            Template::List(sort, parts) => {
                let parts = parts.iter().map(|part| self.value(part)).collect::<Option<Slots>>()?;
                Datum::concatenate(*sort, parts)
            }
            Template::For { sort, items, body } => {
                let results = self.value(items)?.into_items().into_iter().map(|item| {
                    self.slots.push(item);
                    let result = self.value(body);
                    self.slots.pop();
                    result
                });
                Datum::concatenate(*sort, results.collect::<Option<Vec<_>>>()?)
            }
            Template::Operator(construction) => Datum::Plan(self.construct(construction)?),
        })
    }

    pub fn get<T: Sorted>(&mut self, template: &Template) -> Option<T> {
        self.value(template).map(T::unwrap)
    }

    fn construct(&mut self, construction: &Construction) -> Option<Rel> {
        let Construction { original, shape, attributes, inputs, place } = construction;
        let original = if let Some(original) = original { Some(self.get(original)?) } else { None };
        let mut op = match original {
            Some(original) => self.graph.op(original),
            None => shape.as_ref()?.blank.clone()?,
        };
        for (attribute, value) in attributes {
            attribute.set(&mut op, self.value(value)?)?;
        }
        let inputs: Vec<Rel> = match inputs {
            Some(inputs) => self.get(inputs)?,
            None => original.map_or(Vec::new(), |original| self.graph.inputs(original).to_vec()),
        };
        if let Op::Project(Project { exprs, names, .. }) | Op::Calc(Calc { exprs, names, .. }) =
            &mut op
            && names.len() != exprs.len()
        {
            *names = default_names(self.graph, exprs, inputs.first());
        }
        let rel = match original {
            Some(original) => self.graph.copy(original, op, &inputs),
            None => self.graph.add_as(shape.as_ref()?.class.clone(), Vec::new(), op, &inputs),
        };
        // Helpers may be handed the operator next, and they rely on it.
        if let Err(fault) = self.graph.check(rel) {
            let message =
                format!("rule {} built a bad {}: {fault}", self.rule, self.graph.class_name(rel));
            self.error.get_or_insert(Error::new(ErrorKind::Rule, message).at(place.clone()));
            return None;
        }
        Some(rel)
    }
}

/// A column keeps its name, and anything else is called `$f3`.
fn default_names(graph: &Graph, exprs: &Exprs, input: Option<&Rel>) -> Names {
    let names = exprs.iter().enumerate().map(|(index, &expr)| {
        let own =
            graph.as_column(expr).and_then(|column| graph.names(*input?).get(column).copied());
        own.unwrap_or_else(|| graph.name(&format!("$f{index}")))
    });
    uniquify(graph, names)
}
