//! Looks names up, checks types and inserts casts, as Calcite's validator does. An engine's
//! expressions are read by `engine` instead.

mod aggregate;
mod coerce;
mod collection;
mod comparison;
mod datetime;
mod engine;
mod from;
mod function;
mod group;
mod join;
mod json;
mod literal;
mod period;
mod query;
mod scalar;
mod scope;
mod select;
mod title;
mod view;
mod with;

use std::cell::RefCell;
use std::sync::Arc;

use sqlparser::ast::{self, Ident, Spanned};
use sqlparser::tokenizer::Span;

use self::scope::Scope;
use self::with::WithQuery;
use super::depth::Depth;
use super::tree::{Form, QueryId, ScopeId, Term, Tree};
use crate::format::limits::CombinedColumns;
use crate::format::sql_tokens::byte_range;
use crate::plan::Dialect;
use crate::plan::{Func, Graph, Type, typing};
use crate::util::HashMap;
use crate::{Error, Result, Source};

/// Why a query was not resolved.
pub(super) struct Refusal {
    pub error: Error,
    /// What it has that may well be valid, but is not modelled.
    pub unmodelled: Option<String>,
}

/// Resolves a query in the dialect of `graph`, to which only types and names are added.
pub(super) fn resolve(
    source: &Source,
    graph: &mut Graph,
    query: &ast::Query,
    depth: Depth,
    positional_parameters: Vec<Span>,
) -> Result<(Tree, QueryId), Refusal> {
    let (dialect, definitions) = (graph.dialect(), typed_arena::Arena::new());
    let mut last_names = graph.catalog().tables.iter().filter_map(|table| table.name.last());
    let mut resolver = Resolver {
        capitalizes: !dialect.is_engine()
            && last_names.all(|name| !name.chars().any(char::is_lowercase)),
        source,
        graph,
        dialect,
        depth,
        combined: CombinedColumns::default(),
        star_columns: 0,
        tree: Tree::default(),
        scopes: Vec::new(),
        scope_count: 0,
        with_queries: Vec::new(),
        lambda_parameters: Vec::new(),
        sub_queries: HashMap::default(),
        mentions: Vec::new(),
        outer_columns: Vec::new(),
        in_count: 0,
        volatile_count: 0,
        limit_count: 0,
        sub_query_depth: 0,
        definitions: &definitions,
        views: HashMap::default(),
        positional_parameters,
        unmodelled: RefCell::default(),
    };
    match resolver.query(query) {
        Ok(query) => Ok((resolver.tree, query)),
        Err(error) => Err(Refusal {
            error: error.at(source.place(0..0)),
            unmodelled: resolver.unmodelled.take(),
        }),
    }
}

struct Resolver<'a> {
    source: &'a Source,
    graph: &'a mut Graph,
    dialect: Dialect,
    depth: Depth,
    combined: CombinedColumns,
    /// How many columns the stars so far stand for.
    star_columns: usize,
    /// Whether unquoted names are put in capitals, as they are if all the tables' names are.
    capitalizes: bool,
    tree: Tree,
    /// The rows in sight, innermost last.
    scopes: Vec<Scope<'a>>,
    scope_count: usize,
    /// The WITH queries in sight, innermost last.
    with_queries: Vec<WithQuery<'a>>,
    lambda_parameters: Vec<(Arc<str>, Term)>,
    /// Makes two spellings of one sub-query one term, so that it can be a grouping key.
    sub_queries: HashMap<(ScopeId, &'a ast::Expr), Term>,
    /// Where columns, aggregates and window functions were written, for errors that show later.
    mentions: Vec<(Term, Span)>,
    /// Every reference so far to a column of an enclosing query.
    outer_columns: Vec<Term>,
    /// How many times IN, SOME and ALL were met so far.
    in_count: usize,
    /// The same for volatile calls, and for LIMIT and OFFSET.
    volatile_count: usize,
    limit_count: usize,
    /// How many sub-queries in expressions are around what is being read.
    sub_query_depth: usize,
    definitions: &'a typed_arena::Arena<view::Definition>,
    /// The views that have been read, and as `None` those that are being read.
    views: HashMap<Vec<Arc<str>>, Option<QueryId>>,
    /// Where `?` stands.
    positional_parameters: Vec<Span>,
    /// The last thing that was refused as not supported.
    unmodelled: RefCell<Option<String>>,
}

/// How far reading had come at some point.
#[derive(Clone, Copy)]
struct Mark {
    outer_columns: usize,
    mentions: usize,
    /// The number of the next scope.
    scope: usize,
}

/// A place in the query. Finding that of an expression walks it, so it is left until an error.
type At<'a> = &'a dyn Spanned;

impl Resolver<'_> {
    fn error(&self, at: At, message: impl Into<String>) -> Error {
        self.error_at(self.span(at), message)
    }

    fn span(&self, at: At) -> Span {
        self.depth.walk(|| at.span())
    }

    fn error_at(&self, span: Span, message: impl Into<String>) -> Error {
        self.source.error(byte_range(self.source, span), message)
    }

    fn unsupported(&self, at: At, feature: &str) -> Error {
        self.unmodelled.replace(Some(feature.into()));
        self.error(at, format!("{feature} is not supported"))
    }

    fn mark(&self) -> Mark {
        let (outer_columns, mentions) = (self.outer_columns.len(), self.mentions.len());
        Mark { outer_columns, mentions, scope: self.scope_count + 1 }
    }

    /// The scope whose row or group `term` is a value of.
    fn owner(&self, term: Term) -> Option<ScopeId> {
        match self.tree[term].form {
            Form::Column(scope, _) | Form::Outer(scope, _) => Some(scope),
            _ => None,
        }
    }

    /// Whether what was read since `mark` refers to a scope from before it.
    fn reads_outside(&self, mark: Mark) -> bool {
        let mut owners = self.outer_columns[mark.outer_columns..].iter().map(|&it| self.owner(it));
        owners.any(|owner| owner < Some(ScopeId(mark.scope)))
    }

    /// Where `term` was written within `at`, or else `at`.
    fn mention(&self, term: Term, at: At) -> Span {
        let whole = self.span(at);
        let is_within = |span: &Span| whole.start <= span.start && span.start <= whole.end;
        let spans = self.mentions.iter().filter(|mention| mention.0 == term);
        spans.map(|mention| mention.1).find(is_within).unwrap_or(whole)
    }

    fn name(&self, name: &Ident) -> Arc<str> {
        match name.quote_style {
            None if self.capitalizes => name.value.to_uppercase().into(),
            _ => name.value.as_str().into(),
        }
    }

    fn ty(&self, term: Term) -> Type {
        self.tree[term].ty
    }

    fn types(&self, terms: &[Term]) -> Vec<Type> {
        terms.iter().map(|&term| self.ty(term)).collect()
    }

    fn type_name(&self, ty: Type) -> String {
        let text = self.graph.type_text(ty);
        text.strip_suffix(" NOT NULL").unwrap_or(&text).into()
    }

    /// A call of arguments that are known to fit.
    fn call(&mut self, func: Func, args: impl Into<Vec<Term>>) -> Term {
        let args = args.into();
        let ty = typing::call_type(self.graph, func, &self.types(&args));
        self.tree.add(Form::Call(func), ty, args)
    }

    fn negated(&mut self, term: Term, negated: bool) -> Term {
        if negated { self.call(Func::Not, [term]) } else { term }
    }
}

/// The parts of a name such as `a.b.c`.
fn parts(name: &ast::ObjectName) -> Vec<&Ident> {
    name.0.iter().filter_map(ast::ObjectNamePart::as_ident).collect()
}

/// An expression without the parentheses around it.
fn bare(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// sqlparser's [`Spanned`] for a place that is already known.
struct Known(Span);

impl Spanned for Known {
    fn span(&self) -> Span {
        self.0
    }
}
