//! The state of writing terms and of reading them.

use std::sync::Arc;

use egg::{Id, Language, RecExpr};

use super::{Head, Term};
use crate::plan::{Class, Custom, Expr, Graph, Rel, Table, Types};
use crate::util::{HashMap, IndexSet};
use crate::{Error, Result};

/// What terms give by name, and no catalog has.
#[derive(Clone, Debug, Default)]
pub(super) struct Named {
    pub tables: IndexSet<Arc<Table>>,
    pub classes: IndexSet<Class>,
    /// An instance of each of the user's operators, by its class and the keys of its attributes.
    pub customs: HashMap<(String, Vec<String>), Custom>,
}

/// A part of what is written: a new node, or a class that an e-graph has already.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Node(Term),
    Class(Id),
}

/// The operator whose scalars are at hand: the columns that they refer to, and those that are done.
#[derive(Default)]
pub(super) struct Scope {
    pub types: Types,
    pub done: HashMap<Id, Id>,
}

pub(super) struct Writer<'a> {
    pub graph: &'a mut Graph,
    pub named: &'a mut Named,
    /// Children come before their parents.
    pub items: IndexSet<Item>,
    pub plans: HashMap<Rel, Id>,
    pub scope: Scope,
}

impl<'a> Writer<'a> {
    pub fn new(graph: &'a mut Graph, named: &'a mut Named) -> Self {
        let (items, plans, scope) = Default::default();
        Self { graph, named, items, plans, scope }
    }

    pub fn add(&mut self, head: Head, children: impl IntoIterator<Item = Id>) -> Id {
        self.items.insert_full(Item::Node(Term::new(head, children))).0.into()
    }

    pub fn form(&mut self, word: &str, children: impl IntoIterator<Item = Id>) -> Id {
        let children: Vec<_> = children.into_iter().collect();
        self.add(Head::of(word, children.len()), children)
    }

    pub fn text(&mut self, text: &str) -> Id {
        self.add(Head::Text(text.into()), [])
    }

    /// Has `class` written for the plan under `rel`.
    pub fn stand_for(&mut self, rel: Rel, class: Id) {
        self.plans.insert(rel.stripped(), self.items.insert_full(Item::Class(class)).0.into());
    }
}

/// Hands each node to `add`, and gives the id that each item then has.
pub(super) fn add_all(items: IndexSet<Item>, mut add: impl FnMut(Term) -> Id) -> Vec<Id> {
    let mut ids = Vec::<Id>::with_capacity(items.len());
    for item in items {
        ids.push(match item {
            Item::Node(term) => add(term.map_children(|child| ids[usize::from(child)])),
            Item::Class(class) => class,
        });
    }
    ids
}

/// Gives one node for each id, so that they form no cycle.
pub(super) trait Nodes {
    fn node(&self, id: Id) -> &Term;
}

impl Nodes for RecExpr<Term> {
    fn node(&self, id: Id) -> &Term {
        &self[id]
    }
}

pub(super) struct Reader<'a> {
    pub graph: &'a mut Graph,
    pub named: &'a Named,
    pub nodes: &'a dyn Nodes,
    pub plans: &'a mut HashMap<Id, Result<Rel>>,
    pub scope: Scope,
}

impl<'a> Reader<'a> {
    pub fn node(&self, id: Id) -> &'a Term {
        self.nodes.node(id)
    }

    pub fn expected(&self, what: &str, id: Id) -> Error {
        let node = self.node(id);
        Error::input(match node.children.len() {
            0 => format!("expected {what}, found `{node}`"),
            count => format!("expected {what}, found `{node}` over {count} terms"),
        })
    }

    /// The children of a node that is spelt `word`.
    pub fn form(&self, word: &str, id: Id) -> Result<&'a [Id]> {
        let node = self.node(id);
        let fits = node.word() == Some(word);
        fits.then_some(&*node.children).ok_or_else(|| self.expected(&format!("`{word}`"), id))
    }

    pub fn text(&self, id: Id) -> Result<&'a Arc<str>> {
        match &self.node(id).head {
            Head::Text(text) => Ok(text),
            _ => Err(self.expected("a text in single quotes", id)),
        }
    }

    pub fn number<T: std::str::FromStr>(&self, id: Id) -> Result<T> {
        let Head::Number(digits) = &self.node(id).head else {
            return Err(self.expected("a number", id));
        };
        digits.parse().map_err(|_| self.expected("a number that fits here", id))
    }

    pub fn scalars(&mut self, ids: &[Id]) -> Result<Vec<Expr>> {
        ids.iter().map(|&id| self.scalar(id)).collect()
    }
}
