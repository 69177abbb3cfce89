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

impl Graph {
    pub(crate) fn native(&self, text: &str, traits: Traits) -> Native {
        Native { text: self.name(text), traits }
    }

    /// `a operator b`
    pub(crate) fn native_operator(&self, operator: &str, traits: Traits) -> Func {
        Func::Native(self.native(&format!("{HOLE} {operator} {HOLE}"), traits | Traits::SYNTAX))
    }

    /// `func`, or its native form if it is a comparison that rules would misjudge. Every call is
    /// made through this, so a built-in comparison with a literal is always one of plain values.
    pub(super) fn engine_func(&self, func: Func, args: &[Expr]) -> Func {
        let (Some(_), &[a, b]) = (func.reversed(), args) else { return func };
        let is_literal = |arg| self.as_literal(arg).is_some_and(|value| *value != Value::Null);
        let is_constant = |arg| match (self.func(arg), self.args(arg)) {
            (Some(Func::Cast), &[inner]) => is_literal(inner),
            _ => is_literal(arg),
        };
        let has_literal = is_constant(a) || is_constant(b);
        if !func.is_comparison()
            || self.dialect().can_compare(func, self.ty(a), self.ty(b), has_literal)
        {
            return func;
        }
        self.native_operator(self.func_name(func), Traits::STRICT)
    }

    pub(crate) fn native_text(&self, native: Native) -> &str {
        self.text(native.text)
    }

    /// The SQL of a call with `count` arguments, with a hole for each.
    pub(crate) fn native_pattern(&self, native: Native, count: usize) -> String {
        let text = self.native_text(native);
        if native.has(Traits::SYNTAX) {
            return text.into();
        }
        format!("{text}({})", std::iter::repeat_n(HOLE, count).format(", "))
    }

    /// The call of `native`, into whose text go the arguments that no rule may part from it.
    pub(crate) fn native_call(&mut self, native: Native, ty: Type, args: &[Expr]) -> Expr {
        let clinging = |arg: Expr| match self.func(arg)? {
            Func::Native(inner) if inner.traits.intersects(Traits::CLINGS | Traits::COLLATES) => {
                Some(inner)
            }
            _ => None,
        };
        if !args.iter().any(|&arg| clinging(arg).is_some()) {
            return self.typed_call(Func::Native(native), ty, args);
        }
        let (own, mut traits) = (self.native_pattern(native, args.len()), native.traits);
        let (mut pieces, mut flat) = (own.split(HOLE), Vec::new());
        let mut pattern = pieces.next().unwrap_or_default().to_owned();
        for (&arg, after) in args.iter().zip(pieces) {
            match clinging(arg) {
                Some(inner) => {
                    let part = self.native_pattern(inner, self.args(arg).len());
                    pattern += &if inner.has(Traits::CLINGS) { part } else { format!("({part})") };
                    flat.extend(self.args(arg));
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
        traits.set(
            Traits::COLLATES,
            traits.contains(Traits::COLLATES) && ty.kind != TypeKind::Boolean,
        );
        let whole = self.native(&pattern, traits | Traits::SYNTAX);
        self.typed_call(Func::Native(whole), ty, flat)
    }

    /// Whether `ty` is an engine's, and no cast can give a value that type.
    pub(crate) fn is_nameless(&self, ty: Type) -> bool {
        match self.type_table().detail(ty) {
            Some(TypeDetail::Collation(_)) => true,
            Some(TypeDetail::Enumeration(name, _)) => name.is_empty(),
            _ => self.dialect().is_engine() && ty.is_undeclared(),
        }
    }

    /// The call that is a query's own text, if that is all of the plan under `root`.
    pub(crate) fn whole_query(&self, root: Rel) -> Option<Expr> {
        let function = self.get::<TableFunction>(root)?;
        let is_native = matches!(self.func(function.call), Some(Func::Native(_)));
        (is_native && *function.row.types == [Type::UNKNOWN_COLUMNS]).then_some(function.call)
    }

    /// The operator, if the call is `a operator b`.
    pub(crate) fn native_infix(&self, native: Native) -> Option<&str> {
        let between = self.native_text(native).strip_prefix(HOLE)?.strip_suffix(HOLE)?;
        (!between.contains(HOLE)).then(|| between.trim())
    }
}
