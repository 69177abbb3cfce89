//! Folding constant expressions, as Calcite's `RexExecutorImpl`.

use super::cast::{Arithmetic, cast, conform, part_types};
use super::scalar::Scope;
use super::{Datum, Failure, Outcome};
use crate::plan::{Expr, Func, Graph, Type, TypeDetail, TypeKind};
use crate::util::{HashMap, deep};

/// What Calcite's executor makes of a constant expression, or `None` if it cannot or would throw.
///
/// The result has the type of `expr`. So, as in Calcite, a value of a nullable type is a cast of a
/// literal, and an ARRAY, MAP or ROW is a call of its constructor.
///
/// ```
/// use hepegg::{eval, plan::{Catalog, Func, Graph, Settings}};
///
/// let mut graph = Graph::new(Catalog::default(), Settings::default());
/// let [seven, two, zero] = [7, 2, 0].map(|number| graph.integer(number));
/// let [half, fails] = [two, zero].map(|divisor| graph.call(Func::Divide, [seven, divisor]));
/// assert_eq!(eval::constant(&mut graph, half), Some(graph.integer(3)));
/// assert_eq!(eval::constant(&mut graph, fails), None);
/// ```
pub fn constant(graph: &mut Graph, expr: Expr) -> Option<Expr> {
    let value = match graph.dialect().is_engine() {
        true if !is_foldable(graph, expr) => return None,
        true => Executor::<true> { graph, known: HashMap::default() }.value(expr),
        false => Executor::<false> { graph, known: HashMap::default() }.value(expr),
    };
    literal(graph, &value.ok()?, graph.ty(expr))
}

/// Whether an expression with an engine's meaning has only parts whose values are beyond doubt.
fn is_foldable(graph: &Graph, expr: Expr) -> bool {
    let mut is_foldable = true;
    graph.visit(expr, |part| {
        let (args, ty) = (graph.args(part), graph.ty(part));
        is_foldable &= match (graph.func(part), args) {
            (Some(Func::Native(_)), _) => false,
            (Some(func), &[a, b]) if func.reversed().is_some() || func == Func::NullIf => {
                graph.dialect().compares_by_value(func, graph.ty(a), graph.ty(b))
            }
            // Engines differ in how they round to a float.
            (Some(Func::Cast), &[arg]) if ty.kind.is_approximate() => {
                graph.ty(arg).kind == ty.kind || graph.ty(arg).kind.is_integer()
            }
            _ => true,
        };
        is_foldable
    });
    is_foldable
}

struct Executor<'g, const IS_ENGINE: bool> {
    graph: &'g Graph,
    /// The values of large parts, which may be shared many times over.
    known: HashMap<Expr, Outcome>,
}

impl<'g, const IS_ENGINE: bool> Scope<'g> for Executor<'g, IS_ENGINE> {
    const ARITHMETIC: Arithmetic = if IS_ENGINE { Arithmetic::Sql } else { Arithmetic::Java };

    fn graph(&self) -> &'g Graph {
        self.graph
    }

    fn reference(&mut self, _: Expr) -> Outcome {
        Err(Failure::Error("not a constant"))
    }

    fn opaque_call(&mut self, expr: Expr, _: Func, _: &[Datum]) -> Outcome {
        self.reference(expr)
    }

    fn large_call(&mut self, expr: Expr, func: Func) -> Outcome {
        if !self.known.contains_key(&expr) {
            let value = self.call(expr, func);
            self.known.insert(expr, value);
        }
        self.known[&expr].clone()
    }
}

/// As `RexBuilder.makeLiteral` where casts are allowed.
fn literal(graph: &mut Graph, value: &Datum, ty: Type) -> Option<Expr> {
    if value.is_null() {
        return Some(graph.null(ty));
    }
    if ty.nullable {
        let literal = literal(graph, value, ty.with_nullable(false))?;
        return Some(graph.typed_call(Func::Cast, ty, [literal]));
    }
    let value = match (value, ty.kind) {
        (Datum::List(items), _) => return deep(|| constructor(graph, items, ty)),
        (Datum::Text(text), TypeKind::Char | TypeKind::Varchar) => {
            let length = text.chars().count() as i32;
            if ty.precision().is_some_and(|precision| precision < length) {
                let whole = Type::new(TypeKind::Char).with_precision(length);
                let whole = graph.literal(value.to_literal()?, whole);
                let fixed = ty.kind == TypeKind::Char;
                return Some(if fixed { whole } else { graph.typed_call(Func::Cast, ty, [whole]) });
            }
            conform(graph, value.clone(), ty, Arithmetic::Sql)
        }
        (_, TypeKind::Time | TypeKind::Timestamp) => cast(graph, value, Type::UNKNOWN, ty),
        (_, kind) if !kind.is_plain() => return None,
        _ => conform(graph, value.clone(), ty, Arithmetic::Sql),
    };
    Some(graph.literal(value.ok()?.to_literal()?, ty))
}

fn constructor(graph: &mut Graph, items: &[Datum], ty: Type) -> Option<Expr> {
    let mut args = Vec::new();
    if let Some(&TypeDetail::Entry(key, value)) = graph.type_table().detail(ty) {
        for entry in items {
            for (part, ty) in entry.list().ok()?.iter().zip([key, value]) {
                args.push(literal(graph, part, ty)?);
            }
        }
    } else {
        for (item, ty) in items.iter().zip(part_types(graph, ty, items.len())) {
            args.push(literal(graph, item, ty)?);
        }
    }
    let func = match ty.kind {
        // Calcite cannot infer the type of an empty collection.
        _ if args.is_empty() => return None,
        TypeKind::Row => Func::Row,
        TypeKind::Array => Func::Array,
        TypeKind::Map => Func::Map,
        _ => return None,
    };
    Some(graph.typed_call(func, ty, args))
}
