//! Functions of which the prover knows only that equal arguments give equal results.

use std::rc::Rc;

use super::term::{Head, Term, Terms};
use crate::eval::Datum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(pub(in crate::prove) usize);

/// When a result is NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nulls {
    Never,
    /// Just where an argument is.
    IfAny,
    /// Just where the last argument is.
    IfLast,
    Unknown,
}

/// What a value is, unless it is NULL. FALSE and TRUE are 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Boolean,
    Integer,
    Any,
}

type Fold<'g> = Rc<dyn Fn(&[Datum]) -> Option<Datum> + 'g>;

#[derive(Clone)]
pub struct Symbol<'g> {
    pub nulls: Nulls,
    pub domain: Domain,
    /// Its result on constants, where that is known.
    pub fold: Option<Fold<'g>>,
    /// A function that undoes this one on the last argument, given the same other arguments.
    pub undone_by: Option<SymbolId>,
}

impl<'g> Symbol<'g> {
    pub fn new(nulls: Nulls, domain: Domain) -> Self {
        Self { nulls, domain, fold: None, undone_by: None }
    }

    pub fn folding(self, fold: impl Fn(&[Datum]) -> Option<Datum> + 'g) -> Self {
        Self { fold: Some(Rc::new(fold)), ..self }
    }
}

impl<'g> Terms<'g> {
    /// Functions are one just if their names, their numbers of arguments and their facts agree.
    pub fn declare(&mut self, name: &str, arity: usize, symbol: Symbol<'g>) -> SymbolId {
        let key = format!("{name}\n{arity} {:?} {:?}", symbol.nulls, symbol.domain);
        let entry = self.symbols.entry(key);
        let id = SymbolId(entry.index());
        entry.or_insert(symbol);
        id
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol<'g> {
        &self.symbols[id.0]
    }

    pub fn symbol_name(&self, id: SymbolId) -> &str {
        let key = self.symbols.get_index(id.0).map_or("", |(key, _)| key);
        key.rsplit_once('\n').map_or(key, |(name, _)| name)
    }

    pub fn apply(&mut self, name: &str, symbol: Symbol<'g>, args: &[Term]) -> Term {
        let id = self.declare(name, args.len(), symbol);
        self.call(id, args)
    }

    /// An uninterpreted formula.
    pub fn predicate(&mut self, name: &str, args: &[Term]) -> Term {
        let value = self.apply(name, Symbol::new(Nulls::Never, Domain::Boolean), args);
        self.same(value, Term::ONE)
    }

    /// The arguments that make a call NULL.
    pub fn strict_args<'a>(&self, id: SymbolId, args: &'a [Term]) -> &'a [Term] {
        match self.symbol(id).nulls {
            Nulls::IfAny => args,
            Nulls::IfLast => &args[args.len().saturating_sub(1)..],
            Nulls::Never | Nulls::Unknown => &[],
        }
    }

    pub(super) fn call(&mut self, id: SymbolId, args: &[Term]) -> Term {
        if self.strict_args(id, args).contains(&Term::NULL) {
            return Term::NULL;
        }
        if let Some((&last, others)) = args.split_last()
            && let Head::Call(inner) = self.head(last)
            && self.symbol(inner).undone_by == Some(id)
            && let Some((&value, inner_others)) = self.args(last).split_last()
            && inner_others == others
        {
            return value;
        }
        if let Some(fold) = &self.symbol(id).fold
            && let Some(data) = args.iter().map(|&arg| self.datum(arg)).collect::<Option<Vec<_>>>()
            && let Some(result) = fold(&data).and_then(|datum| self.constant(&datum))
        {
            return result;
        }
        self.lifted(Head::Call(id), args).unwrap_or_else(|| self.node(Head::Call(id), args))
    }
}
