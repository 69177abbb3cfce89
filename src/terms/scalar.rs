//! The terms for scalars. A term states its type only where that is not the one that follows from it.

use egg::Id;

use super::Head;
use super::codec::{Reader, Writer};
use super::language::{states_type, word_of};
use super::part::Part;
use crate::plan::{
    BigDecimal, Expr, Func, Graph, Name, Native, Over, Scalar, SubQuery, SubQueryKind, Type,
    TypeKind, Value, Variable, check_sub_query, typing,
};
use crate::simplify::natural_literal;
use crate::util::deep;
use crate::{Error, Result};

const SUB_QUERIES: [(&str, SubQueryKind); 7] = [
    ("exists-query", SubQueryKind::Exists),
    ("unique-query", SubQueryKind::Unique),
    ("scalar-query", SubQueryKind::Scalar),
    ("in-query", SubQueryKind::In),
    ("array-query", SubQueryKind::Array),
    ("multiset-query", SubQueryKind::Multiset),
    ("map-query", SubQueryKind::Map),
];

fn sub_query_word(kind: SubQueryKind) -> String {
    match kind {
        SubQueryKind::Some(comparison) => format!("{}some-query", word_of(comparison)),
        SubQueryKind::All(comparison) => format!("{}all-query", word_of(comparison)),
        _ => SUB_QUERIES.iter().filter(|it| it.1 == kind).map(|it| it.0).collect(),
    }
}

fn sub_query_kind(word: &str) -> Option<SubQueryKind> {
    let comparison = |end| Func::from_name(word.strip_suffix(end)?).filter(|it| it.is_comparison());
    (SUB_QUERIES.iter().find(|it| it.0 == word).map(|it| it.1))
        .or_else(|| comparison("some-query").map(SubQueryKind::Some))
        .or_else(|| comparison("all-query").map(SubQueryKind::All))
}

fn literal(graph: &mut Graph, value: Value) -> Expr {
    match value {
        Value::Bool(_) | Value::Exact(_) | Value::String(_) => natural_literal(graph, value),
        Value::Date(_) => graph.literal(value, Type::new(TypeKind::Date)),
        _ => graph.literal(value, Type::UNKNOWN),
    }
}

impl Writer<'_> {
    pub(super) fn scalar(&mut self, expr: Expr) -> Id {
        if let Some(&done) = self.scope.done.get(&expr) {
            return done;
        }
        let ((mut id, implied), ty) = (deep(|| self.untyped(expr)), self.graph.ty(expr));
        if implied != ty {
            let stated = ty.write(self);
            id = self.form("typed", [id, stated]);
        }
        self.scope.done.insert(expr, id);
        id
    }

    /// The term, and the type that a reader gives it.
    fn untyped(&mut self, expr: Expr) -> (Id, Type) {
        let ty = self.graph.ty(expr);
        let with = |this: &mut Self, word, fields: &[Id], args: &[Expr]| {
            let args: Vec<_> = args.iter().map(|&arg| this.scalar(arg)).collect();
            this.form(word, [fields, &args].concat())
        };
        match self.graph.scalar(expr) {
            Scalar::Column(position) => {
                let implied = self.scope.types.get(position).copied().unwrap_or(Type::UNKNOWN);
                (self.add(Head::Column(position), []), implied)
            }
            Scalar::Literal(value) => {
                let id = match &*value {
                    Value::Bool(it) => it.write(self),
                    Value::Exact(it) => it.write(self),
                    Value::String(it) => it.write(self),
                    other => other.write(self),
                };
                let implied = literal(self.graph, Value::clone(&value));
                (id, self.graph.ty(implied))
            }
            Scalar::Call(func, args) => {
                let implied = typing::return_type(self.graph, func, &args);
                let name = match func {
                    Func::Named(name) => name.write(self),
                    Func::Native(native) => native.write(self),
                    _ => {
                        let mut ids: Vec<_> = args.iter().map(|&arg| self.scalar(arg)).collect();
                        ids.extend(states_type(func).then(|| ty.write(self)));
                        let implied = if states_type(func) { ty } else { implied };
                        return (self.add(Head::Call(func), ids), implied);
                    }
                };
                (with(self, "call", &[name], &args), implied)
            }
            Scalar::Parameter(number) => {
                let fields = [number.write(self), ty.write(self)];
                (self.form("parameter", fields), ty)
            }
            Scalar::Variable(variable) => {
                let fields = [variable.write(self), ty.write(self)];
                (self.form("variable", fields), ty)
            }
            Scalar::Field(of, position) => {
                let (implied, number) = (self.graph.field(of, position), position.write(self));
                (with(self, "field", &[number], &[of]), self.graph.ty(implied))
            }
            Scalar::Over(over) => (over.write(self), over.call.ty),
            Scalar::SubQuery(SubQuery { kind, args, plan }) => {
                let (implied, plan) = (self.graph.sub_query(kind, &args, plan), self.plan(plan));
                (with(self, &sub_query_word(kind), &[plan], &args), self.graph.ty(implied))
            }
            Scalar::Lambda(parameters, body) => {
                let parameters = parameters.write(self);
                (with(self, "lambda", &[parameters], &[body]), self.graph.ty(body))
            }
            Scalar::LambdaParameter(position, name) => {
                let fields = [position.write(self), name.write(self), ty.write(self)];
                (self.form("lambda-parameter", fields), ty)
            }
            Scalar::InputField(input, field) => {
                let fields = [input.write(self), field.write(self), ty.write(self)];
                (self.form("input-field", fields), ty)
            }
        }
    }
}

impl Reader<'_> {
    pub(super) fn scalar(&mut self, id: Id) -> Result<Expr> {
        if let Some(&done) = self.scope.done.get(&id) {
            return Ok(done);
        }
        let expr = deep(|| self.new_scalar(id))?;
        self.scope.done.insert(id, expr);
        Ok(expr)
    }

    fn new_scalar(&mut self, id: Id) -> Result<Expr> {
        let node = self.node(id);
        let value = match (&node.head, &*node.children) {
            (&Head::Column(position), []) if u32::try_from(position).is_ok() => {
                let ty = self.scope.types.get(position).copied().unwrap_or(Type::UNKNOWN);
                return Ok(self.graph.column(position, ty));
            }
            (&Head::Call(func), [args @ .., ty]) if states_type(func) => {
                let (args, ty) = (self.scalars(args)?, Type::read(self, *ty)?);
                return self.call(func, args, Some(ty));
            }
            (&Head::Call(func), args) => {
                return self.scalars(args).and_then(|args| self.call(func, args, None));
            }
            (Head::Number(_), []) => Value::Exact(BigDecimal::read(self, id)?),
            (Head::Text(text), []) => Value::String(text.clone()),
            (Head::Word(word), []) if let Ok(truth) = word.parse() => Value::Bool(truth),
            (Head::Word(word), children)
                if let Some(expr) = self.special(id, word, children)? =>
            {
                return Ok(expr);
            }
            _ => Value::read(self, id).map_err(|_| self.expected("a scalar", id))?,
        };
        Ok(literal(self.graph, value))
    }

    fn call(&mut self, func: Func, args: Vec<Expr>, stated: Option<Type>) -> Result<Expr> {
        let is_sarg = |&arg: &Expr| matches!(self.graph.as_literal(arg), Some(Value::Sarg(_)));
        if !func.takes(args.len()) || func == Func::Case && args.len().is_multiple_of(2) {
            let (word, count) = (word_of(func), args.len());
            return Err(Error::input(format!("`{word}` cannot take {count} arguments")));
        } else if func == Func::Search && !args.last().is_some_and(is_sarg) {
            return Err(Error::input("the second argument of `search` must be a `set`"));
        }
        let ty = stated.unwrap_or_else(|| typing::return_type(self.graph, func, &args));
        Ok(self.graph.typed_call(func, ty, args))
    }

    /// The scalar that `word` makes of its children, unless it is no word for one.
    fn special(&mut self, id: Id, word: &str, children: &[Id]) -> Result<Option<Expr>> {
        Ok(Some(match (word, children) {
            ("typed", &[inner, ty]) => {
                let (inner, ty) = (self.scalar(inner)?, Type::read(self, ty)?);
                self.graph.with_type(inner, ty)
            }
            ("call", &[name, ref args @ ..]) => {
                let func = match self.text(name) {
                    Ok(name) => Func::Named(self.graph.name(name)),
                    Err(_) => Func::Native(Native::read(self, name)?),
                };
                self.scalars(args).and_then(|args| self.call(func, args, None))?
            }
            ("parameter", &[number, ty]) => {
                let (number, ty) = (usize::read(self, number)?, Type::read(self, ty)?);
                self.graph.parameter(number, ty)
            }
            ("variable", &[variable, ty]) => {
                let (variable, ty) = (Variable::read(self, variable)?, Type::read(self, ty)?);
                self.graph.variable(variable, ty)
            }
            ("field", &[position, of]) => {
                let (position, of) = (usize::read(self, position)?, self.scalar(of)?);
                self.graph.field(of, position)
            }
            ("over", _) => Over::read(self, id).map(|over| self.graph.over(over))?,
            ("lambda", &[parameters, body]) => {
                let (parameters, body) = (Vec::read(self, parameters)?, self.scalar(body)?);
                self.graph.lambda(&parameters, body)
            }
            ("lambda-parameter", &[position, name, ty]) => {
                let (position, name) = (usize::read(self, position)?, Name::read(self, name)?);
                Type::read(self, ty).map(|ty| self.graph.lambda_parameter(position, name, ty))?
            }
            ("input-field", &[input, field, ty]) => {
                let (input, field) = (usize::read(self, input)?, usize::read(self, field)?);
                Type::read(self, ty).map(|ty| self.graph.input_field(input, field, ty))?
            }
            (_, &[plan, ref args @ ..]) if let Some(kind) = sub_query_kind(word) => {
                let (plan, args) = (self.plan(plan)?, self.scalars(args)?);
                check_sub_query(self.graph, kind, &args, plan)?;
                self.graph.sub_query(kind, &args, plan)
            }
            _ => return Ok(None),
        }))
    }
}
