//! Calls that mean what their engine says, and are written back as they came.

use itertools::Itertools;

use super::{Expr, Func, Graph, Name, Rel, TableFunction, Type, TypeDetail, TypeKind, Value};

/// Stands for an argument in a native call's SQL. No SQL can hold it.
pub(crate) const HOLE: char = '\0';

/// A function, operator, cast or whole query of an engine's own, which no rule looks into. Its
/// result may be NULL.
///
/// Its text is either a function's name as it was written, or SQL with a hole for each argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C, packed(1))]
pub struct Native {
    text: Name,
    traits: Traits,
}

bitflags::bitflags! {
    /// What is known of a native call.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub(crate) struct Traits: u8 {
        /// Two calls with equal arguments may differ, for all that is known.
        const VOLATILE = 1;
        /// It is NULL if any argument is.
        const STRICT = 1 << 1;
        /// Its text is SQL with holes, and not a name.
        const SYNTAX = 1 << 2;
        /// It is an aggregate whose order stands in WITHIN GROUP.
        const WITHIN_GROUP = 1 << 3;
        /// It is an aggregate whose last argument stands after SEPARATOR.
        const SEPARATOR = 1 << 4;
        /// It is a whole query.
        const QUERY = 1 << 5;
        /// It has no meaning apart from a native call that it is an argument of.
        const CLINGS = 1 << 6;
        /// It has an explicit collation, which a column would not pass on.
        const COLLATES = 1 << 7;
    }
}

impl Native {
    pub(crate) fn has(self, traits: Traits) -> bool {
        self.traits.contains(traits)
    }

    pub(crate) fn traits(self) -> Traits {
        self.traits
    }
}

pub(crate) fn new(graph: &Graph, text: &str, traits: Traits) -> Native {
    Native { text: graph.name(text), traits }
}

/// `a operator b`
pub(crate) fn operator(graph: &Graph, operator: &str, traits: Traits) -> Func {
    Func::Native(self::new(graph, &format!("{HOLE} {operator} {HOLE}"), traits | Traits::SYNTAX))
}

/// `func`, or its native form if it is a comparison that rules would misjudge. Every call is
/// made through this, so a built-in comparison with a literal is always one of plain values.
pub(super) fn engine_func(graph: &Graph, func: Func, args: &[Expr]) -> Func {
    let (Some(_), &[a, b]) = (func.reversed(), args) else { return func };
    let is_literal = |arg| graph.as_literal(arg).is_some_and(|value| *value != Value::Null);
    let is_constant = |arg| match (graph.func(arg), graph.args(arg)) {
        (Some(Func::Cast), &[inner]) => is_literal(inner),
        _ => is_literal(arg),
    };
    let has_literal = is_constant(a) || is_constant(b);
    if !func.is_comparison()
        || graph.dialect().can_compare(func, graph.ty(a), graph.ty(b), has_literal)
    {
        return func;
    }
    self::operator(graph, graph.func_name(func), Traits::STRICT)
}

pub(crate) fn text(graph: &Graph, native: Native) -> &str {
    graph.text(native.text)
}

/// The SQL of a call with `count` arguments, with a hole for each.
pub(crate) fn pattern(graph: &Graph, native: Native, count: usize) -> String {
    let text = self::text(graph, native);
    if native.has(Traits::SYNTAX) {
        return text.into();
    }
    format!("{text}({})", std::iter::repeat_n(HOLE, count).format(", "))
}

/// The call of `native`, into whose text go the arguments that no rule may part from it.
pub(crate) fn call(graph: &mut Graph, native: Native, ty: Type, args: &[Expr]) -> Expr {
    let clinging = |arg: Expr| match graph.func(arg)? {
        Func::Native(inner) if inner.traits.intersects(Traits::CLINGS | Traits::COLLATES) => {
            Some(inner)
        }
        _ => None,
    };
    if !args.iter().any(|&arg| clinging(arg).is_some()) {
        return graph.typed_call(Func::Native(native), ty, args);
    }
    let (own, mut traits) = (self::pattern(graph, native, args.len()), native.traits);
    let (mut pieces, mut flat) = (own.split(HOLE), Vec::new());
    let mut pattern = pieces.next().unwrap_or_default().to_owned();
    for (&arg, after) in args.iter().zip(pieces) {
        match clinging(arg) {
            Some(inner) => {
                let part = self::pattern(graph, inner, graph.args(arg).len());
                pattern += &if inner.has(Traits::CLINGS) { part } else { format!("({part})") };
                flat.extend(graph.args(arg));
                traits |= inner.traits & (Traits::VOLATILE | Traits::COLLATES);
                traits &= inner.traits | !Traits::STRICT;
            }
            None => {
                pattern.push(HOLE);
                flat.push(arg);
            }
        }
        pattern += after;
    }
    traits.set(Traits::COLLATES, traits.contains(Traits::COLLATES) && ty.kind != TypeKind::Boolean);
    let whole = self::new(graph, &pattern, traits | Traits::SYNTAX);
    graph.typed_call(Func::Native(whole), ty, flat)
}

/// Whether `ty` is an engine's, and no cast can give a value that type.
pub(crate) fn is_nameless(graph: &Graph, ty: Type) -> bool {
    match graph.type_table().detail(ty) {
        Some(TypeDetail::Collation(_)) => true,
        Some(TypeDetail::Enumeration(name, _)) => name.is_empty(),
        _ => graph.dialect().is_engine() && ty.is_undeclared(),
    }
}

/// The call that is a query's own text, if that is all of the plan under `root`.
pub(crate) fn whole_query(graph: &Graph, root: Rel) -> Option<Expr> {
    let function = graph.get::<TableFunction>(root)?;
    let is_native = matches!(graph.func(function.call), Some(Func::Native(_)));
    (is_native && *function.row.types == [Type::UNKNOWN_COLUMNS]).then_some(function.call)
}

/// The operator, if the call is `a operator b`.
pub(crate) fn infix(graph: &Graph, native: Native) -> Option<&str> {
    let between = self::text(graph, native).strip_prefix(HOLE)?.strip_suffix(HOLE)?;
    (!between.contains(HOLE)).then(|| between.trim())
}
