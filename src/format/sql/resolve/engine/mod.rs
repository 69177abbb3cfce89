//! Expressions with an engine's meaning.
//!
//! A term is built in only where the engine's facts say that it means what Calcite's does. All else
//! is a native call, which is written back as it came.

mod aggregate;
mod branch;
mod call;
mod cast;
mod comparison;
mod expression;
mod literal;
mod operator;
mod set;

use itertools::Itertools;

use super::Resolver;
use crate::format::sql::tree::{Form, Has, Term};
use crate::plan::{Facts, Func, Gives, HOLE, TEXT, Traits, Type, TypeKind, Value, native};

/// `count` holes with commas between them.
fn holes(count: usize) -> String {
    std::iter::repeat_n(HOLE, count).join(", ")
}

impl Resolver<'_> {
    fn facts(&self) -> &'static Facts {
        self.dialect.facts().expect("only an engine's queries are read here")
    }

    /// The call of the native function `name`.
    fn native_call(&mut self, name: &str, traits: Traits, ty: Type, args: &[Term]) -> Term {
        let args = args.iter().map(|&arg| self.as_written(arg)).collect();
        let func = Func::Native(native::new(self.graph, name, traits));
        self.volatile_count += usize::from(traits.contains(Traits::VOLATILE));
        self.tree.add(Form::TypedCall(func), ty.with_nullable(true), args)
    }

    /// The native call that `pattern` spells, with a hole for each argument.
    fn native(&mut self, pattern: &str, traits: Traits, ty: Type, args: &[Term]) -> Term {
        self.native_call(pattern, traits | Traits::SYNTAX, ty, args)
    }

    /// The same value, known to be of type `ty`.
    fn viewed_as(&mut self, term: Term, ty: Type) -> Term {
        self.native(&HOLE.to_string(), Traits::STRICT, ty, &[term])
    }

    /// The text of a string literal that has no type but what its place gives it.
    fn written_string(&self, term: Term) -> Option<&str> {
        match &self.tree[term].form {
            Form::Literal(Value::String(text)) if self.ty(term).precision().is_some() => Some(text),
            _ => None,
        }
    }

    /// An argument of a native call, for which the engine is left to type a string, and to which
    /// a row constructor belongs.
    fn as_written(&mut self, term: Term) -> Term {
        if let Some(text) = self.written_string(term) {
            let text = Value::String(text.into());
            return self.literal(text, Type::UNKNOWN.with_nullable(false));
        } else if self.tree[term].form == Form::Call(Func::Row) {
            let parts = self.tree[term].args.clone();
            let keyword = if parts.len() == 1 { "ROW" } else { "" };
            let pattern = format!("{keyword}({})", holes(parts.len()));
            return self.native(&pattern, Traits::CLINGS, Type::UNKNOWN, &parts);
        }
        term
    }

    /// Whether all that is to know of `term`'s values follows from its type.
    fn is_plain(&self, term: Term) -> bool {
        let ty = self.ty(term);
        (ty.is_modelled() || ty.kind == TypeKind::Null || ty.kind.is_interval())
            && !self.tree.has(term, Has::COLLATE)
    }

    /// The type of a result, given what the facts say of the function `name`.
    fn result_type(&mut self, gives: Gives, name: &str, args: &[Term]) -> Type {
        let are_plain = args.iter().all(|&arg| self.is_plain(arg));
        // A collation passes from an argument to the result, in SQLite only if it is explicit.
        let keeps_collation = |&arg: &Term| {
            let is_collated = self.ty(arg).kind.is_character() && self.ty(arg).has_detail();
            self.tree.has(arg, Has::COLLATE)
                || is_collated && self.dialect != crate::plan::Dialect::Sqlite
        };
        match gives {
            Gives::Kind(TypeKind::Varchar) if args.iter().any(keeps_collation) => Type::UNKNOWN,
            Gives::Kind(TypeKind::Timestamp) => Type::new(TypeKind::Timestamp).with_precision(6),
            Gives::Kind(kind) => Type::new(kind),
            Gives::Text if are_plain => TEXT,
            Gives::Opaque(name) => self.dialect.declared_type(name, self.graph.type_table_mut()),
            Gives::ByArguments if are_plain => {
                (self.facts().overloaded)(name, &self.types(args)).unwrap_or(Type::UNKNOWN)
            }
            _ => Type::UNKNOWN,
        }
    }
}
