//! Storing operators in the e-graph and reading them back.

use std::sync::Arc;

use egg::Id;
use smallvec::SmallVec;

use super::analysis::{Contents, Head, HeadFacts};
use super::operator::{Slots, Stored};
use super::{
    Behaviour, Catalog, Class, Convention, Dialect, Exprs, Filter, Join, Kind, Label, List, Name,
    Names, Node, Op, Project, Rel, Settings, Signature, Store, Type, TypeTable, Variable,
};

/// egg's e-graph over hepegg's language and analysis.
pub type EGraph = egg::EGraph<Node, Store>;

/// Rebuilding is quadratic in a node's width, so longer lists of inputs are stored as trees.
const MAX_FAN_OUT: usize = 64;

type Ids = SmallVec<[Id; 4]>;

/// The store of operators and scalars: an e-graph, with methods that speak of plans.
///
/// Adding never fails and never simplifies. The builder shapes plans as Calcite's does, and
/// [`Graph::check`] finds an operator that does not fit its inputs.
#[derive(Clone, Debug)]
pub struct Graph {
    pub(crate) egraph: EGraph,
}

impl Graph {
    /// An empty graph for plans over `catalog`.
    pub fn new(catalog: impl Into<Arc<Catalog>>, settings: Settings) -> Self {
        Self { egraph: EGraph::new(Store::new(catalog.into(), settings)) }
    }

    /// The e-graph itself.
    pub fn egraph(&self) -> &EGraph {
        &self.egraph
    }

    #[inline]
    pub(super) fn store(&self) -> &Store {
        &self.egraph.analysis
    }

    #[inline]
    pub(super) fn store_mut(&mut self) -> &mut Store {
        &mut self.egraph.analysis
    }

    #[inline]
    pub(super) fn node(&self, id: Id) -> &Node {
        self.egraph.id_to_node(id)
    }

    /// The tables and functions that its plans may name.
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.store().catalog
    }

    /// The type system and the builder's options.
    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.store().settings
    }

    /// Whose meaning its plans have.
    #[inline]
    pub fn dialect(&self) -> Dialect {
        self.settings().dialect
    }

    pub(crate) fn set_builder_options(&mut self, options: super::BuilderOptions) {
        self.store_mut().settings.builder = options;
    }

    /// Makes room for about so many more operators, which spares copying the tables as they grow.
    pub(crate) fn make_room(&mut self, operators: usize) {
        self.store_mut().make_room(operators);
    }

    /// The details of compound types.
    pub fn type_table(&self) -> &TypeTable {
        &self.store().types
    }

    /// The details of compound types, for making new ones.
    pub fn type_table_mut(&mut self) -> &mut TypeTable {
        &mut self.store_mut().types
    }

    /// Interns a name.
    pub fn name(&self, text: &str) -> Name {
        self.store().symbols.intern(text)
    }

    /// The text of a name.
    pub fn text(&self, name: Name) -> &str {
        self.store().symbols.resolve(name)
    }

    /// A correlation variable that the graph has not seen yet.
    pub fn fresh_variable(&mut self) -> Variable {
        let variable = Variable(self.store().next_variable);
        self.reserve(variable);
        variable
    }

    /// The number that the next fresh variable will have.
    pub(crate) fn next_variable(&self) -> u32 {
        self.store().next_variable
    }

    /// Frees the variables from `next` on, which no plan that is still wanted may use.
    pub(crate) fn number_variables_from(&mut self, next: u32) {
        self.store_mut().next_variable = next;
    }

    /// `rel`, under a Project of its first `count` columns if it has more.
    pub(crate) fn first_columns(&mut self, rel: Rel, count: usize) -> Rel {
        if self.width(rel) <= count {
            return rel;
        }
        let (columns, names) = (self.columns_of(rel), self.names(rel).clone());
        self.add(Project::new(&columns[..count], &names[..count]), &[rel])
    }

    pub(super) fn reserve(&mut self, variable: Variable) {
        let next = &mut self.store_mut().next_variable;
        *next = variable.0.saturating_add(1).max(*next);
    }

    /// Adds exactly this operator, in its logical class.
    pub fn add(&mut self, op: impl Into<Op>, inputs: &[Rel]) -> Rel {
        let op = op.into();
        let class =
            if let Op::Custom(custom) = &op { Some(custom.definition.class()) } else { None };
        self.add_head(&mut Head { op, class, extras: None }, inputs)
    }

    /// Adds an operator of any class (`None` is the logical one), with `extras`: attributes that
    /// mean nothing here and are printed after the others.
    pub fn add_as(
        &mut self,
        class: Option<Class>,
        extras: Vec<(String, String)>,
        op: impl Into<Op>,
        inputs: &[Rel],
    ) -> Rel {
        let extras = (!extras.is_empty()).then(|| extras.into());
        self.add_head(&mut Head { op: op.into(), class, extras }, inputs)
    }

    /// Adds `op`, which is of the same kind as `like`, with the class and extras of `like`.
    pub fn copy(&mut self, like: Rel, op: impl Into<Op>, inputs: &[Rel]) -> Rel {
        let Head { class, extras, .. } = self.head(like);
        let (class, extras) = (class.clone(), extras.clone());
        self.add_head(&mut Head { op: op.into(), class, extras }, inputs)
    }

    /// The same operator over other inputs.
    pub fn with_inputs(&mut self, rel: Rel, inputs: &[Rel]) -> Rel {
        let old = self.inputs(rel);
        let same_types = |(&a, &b)| self.row_index(a) == self.row_index(b);
        if old.len() != inputs.len() || !old.iter().zip(inputs).all(same_types) {
            return self.copy(rel, self.op(rel), inputs);
        }
        let node = self.node_over(rel, inputs);
        self.add_handle(node, inputs.into(), self.own_names(rel).cloned())
    }

    fn add_head(&mut self, head: &mut Head, inputs: &[Rel]) -> Rel {
        let row = self.derive_row(&head.op, inputs);
        head.op.variables().iter().for_each(|&variable| self.reserve(variable));
        let mut scalars = Ids::new();
        let Slots { list, names } = head.op.slots(|scalar| scalars.push(std::mem::take(scalar)));
        if let Some(list) = list {
            scalars.push(self.list(std::mem::take(list)));
        }
        let names = names.map(std::mem::take);
        let label = Label::Operator { head: self.intern_head(head, scalars.len()), row };
        let children = self.children(&scalars, inputs);
        let node = self.add_operator(label, children);
        self.add_handle(node, inputs.into(), names)
    }

    #[inline]
    fn intern_head(&mut self, head: &Head, scalar_count: usize) -> u32 {
        let kind = head.op.kind() as usize;
        let last = self.store().last_heads[kind];
        if self.store().heads.get_index(last as usize).is_some_and(|(known, _)| known == head) {
            return last;
        }
        let index = match self.store().heads.get_index_of(head) {
            Some(index) => index as u32,
            None => self.new_head(head, scalar_count),
        };
        self.store_mut().last_heads[kind] = index;
        index
    }

    fn new_head(&mut self, head: &Head, scalar_count: usize) -> u32 {
        // Calcite compares a Filter's variables, but not a Project's or a Join's.
        let mut normal = head.clone();
        match &mut normal.op {
            Op::Project(Project { variables, are_variables_implied, .. })
            | Op::Join(Join { variables, are_variables_implied, .. })
            | Op::Filter(Filter {
                variables,
                are_variables_implied: are_variables_implied @ true,
                ..
            }) => {
                (*variables, *are_variables_implied) = Default::default();
            }
            _ => {}
        }
        let normal = (normal != *head).then(|| self.intern_head(&normal, scalar_count));
        let columns = match &head.op {
            Op::Scan(scan) => scan.table.columns.iter().map(|c| self.name(&c.name)).collect(),
            _ => Names::default(),
        };
        let heads = &mut self.store_mut().heads;
        let index = heads.len() as u32;
        heads.insert(
            head.clone(),
            HeadFacts::new(head, scalar_count, normal.unwrap_or(index), columns),
        );
        index
    }

    fn list(&mut self, children: List<Id>) -> Id {
        self.egraph.add_uncanonical(Node { label: Label::List, ty: Type::UNKNOWN, children })
    }

    fn add_operator(&mut self, label: Label, children: List<Id>) -> Id {
        self.egraph.add_uncanonical(Node { label, ty: Type::UNKNOWN, children })
    }

    /// The children of an operator's node.
    #[inline]
    fn children(&mut self, scalars: &[Id], inputs: &[Rel]) -> List<Id> {
        match (scalars, inputs) {
            (&[scalar], &[input]) => [scalar, self.id(input)].into(),
            (&[scalar], &[left, right]) => [scalar, self.id(left), self.id(right)].into(),
            _ => self.any_children(scalars, inputs),
        }
    }

    fn any_children(&mut self, scalars: &[Id], inputs: &[Rel]) -> List<Id> {
        let mut ids: Ids = inputs.iter().map(|&input| self.id(input)).collect();
        while ids.len() > MAX_FAN_OUT {
            // Merging nested set operations adds inputs at the front, and then shares the other runs.
            ids = ids.rchunks(MAX_FAN_OUT).rev().map(|run| self.list(run.into())).collect();
        }
        ids.insert_from_slice(0, scalars);
        ids[..].into()
    }

    /// The id of `rel`'s operator over `inputs`, which have the types of its own.
    pub(super) fn node_over(&mut self, rel: Rel, inputs: &[Rel]) -> Id {
        let (id, scalars) = (self.handle(rel).node, List::from(self.scalar_children(rel)));
        let children = self.children(&scalars, inputs);
        let node = self.node(id);
        if children == node.children { id } else { self.add_operator(node.label, children) }
    }

    #[inline]
    pub(super) fn head(&self, rel: Rel) -> &Head {
        self.store().head(self.handle(rel).head).0
    }

    /// A number that two operators share if they have the same column types.
    #[inline]
    pub(crate) fn row_index(&self, rel: Rel) -> u32 {
        self.handle(rel).row
    }

    #[inline]
    pub(super) fn scalar_children(&self, rel: Rel) -> &[Id] {
        let handle = self.handle(rel);
        &self.node(handle.node).children[..self.store().head(handle.head).1.scalar_count]
    }

    /// The names that the operator was given, if it is one that keeps them on its handle.
    #[inline]
    pub(super) fn own_names(&self, rel: Rel) -> Option<&Names> {
        self.handle(rel).names.get().filter(|_| self.keeps_names(rel))
    }

    #[inline]
    pub(super) fn keeps_names(&self, rel: Rel) -> bool {
        self.kind(rel).has(Behaviour::OWN_NAMES)
    }

    /// The inputs of the operator whose node is `id`.
    pub(super) fn input_ids(&self, id: Id) -> Vec<Id> {
        let Node { label: Label::Operator { head, .. }, children, .. } = self.node(id) else {
            return Vec::new();
        };
        let mut ids = children[self.store().head(*head).1.scalar_count..].to_vec();
        while ids.first().is_some_and(|&id| self.node(id).label == Label::List) {
            ids = ids.iter().flat_map(|&run| self.node(run).children.iter().copied()).collect();
        }
        ids
    }

    /// The operator, read from its node. This sees through an opaque handle.
    pub fn op(&self, rel: Rel) -> Op {
        self.decode(rel, &self.head(rel).op)
    }

    /// The operator as a `T`, such as a [`Filter`](super::Filter), if it is one and is not opaque.
    #[inline]
    pub fn get<T: Stored>(&self, rel: Rel) -> Option<T> {
        let blank = T::within(&self.head(rel).op).filter(|_| !rel.is_opaque())?;
        Some(self.decode(rel, blank))
    }

    #[inline]
    fn decode<T: Stored>(&self, rel: Rel, blank: &T) -> T {
        let (mut op, handle) = (blank.clone(), self.handle(rel));
        let mut children = self.node(handle.node).children.iter();
        let Slots { list, names } = op.slots(|slot| *slot = *children.next().unwrap_or(slot));
        if let (Some(slot), Some(&list)) = (list, children.next()) {
            *slot = self.node(list).children.clone();
        }
        if let (Some(slot), Some(names)) = (names, handle.names.get()) {
            *slot = names.clone();
        }
        op
    }

    /// The expressions of a Project. This sees through an opaque handle.
    #[inline]
    pub(crate) fn projected(&self, rel: Rel) -> Option<&Exprs> {
        let is_project = self.kind(rel) == Kind::Project;
        is_project.then(|| &self.node(self.node(self.handle(rel).node).children[0]).children)
    }

    /// Whether the operator's class is the logical one of its kind.
    #[inline]
    pub(crate) fn is_logical(&self, rel: Rel) -> bool {
        self.handle(rel).is_logical
    }

    /// What the operator means. This sees through an opaque handle.
    #[inline]
    pub fn kind(&self, rel: Rel) -> Kind {
        self.handle(rel).kind
    }

    /// The correlation variables that the operator binds.
    #[inline]
    pub(crate) fn variables(&self, rel: Rel) -> &[Variable] {
        self.head(rel).op.variables()
    }

    /// The operator's class, or `None` for Calcite's logical one.
    #[inline]
    pub fn class(&self, rel: Rel) -> Option<&Class> {
        self.head(rel).class.as_ref()
    }

    /// The name that plan text prints for the operator.
    pub fn class_name(&self, rel: Rel) -> &str {
        let head = self.head(rel);
        head.class.as_ref().map_or_else(|| head.op.logical_class(), Class::name)
    }

    /// The operator's convention.
    pub fn convention(&self, rel: Rel) -> &Convention {
        static NONE: Convention = Convention::NONE;
        self.class(rel).map_or(&NONE, Class::convention)
    }

    /// The attributes that mean nothing here, as names and printed values.
    pub fn extras(&self, rel: Rel) -> &[(String, String)] {
        self.head(rel).extras.as_deref().unwrap_or_default()
    }

    /// What the plan under `rel` has in common with every plan of its class.
    #[inline]
    pub fn signature(&mut self, rel: Rel) -> Signature {
        let id = self.id(rel);
        self.store().term(id).signature
    }

    /// The correlation variables that a term reads and does not bind, ascending, each with the
    /// field that is read, or `None` where the variable is used whole.
    #[inline]
    pub fn free_fields(&self, id: Id) -> &[(Variable, Option<u32>)] {
        &self.store().free_sets[self.store().term(id).signature.free as usize]
    }

    /// Those of `variables` that one of the terms `ids` reads.
    pub(crate) fn variables_read(&self, ids: &[Id], variables: &[Variable]) -> List<Variable> {
        let read = || ids.iter().flat_map(|&id| self.free_fields(id));
        variables.iter().copied().filter(|&it| read().any(|field| field.0 == it)).collect()
    }

    /// What occurs in the operator's own scalars.
    #[inline]
    pub(crate) fn own_contents(&self, rel: Rel) -> Contents {
        self.contents(self.handle(rel).node)
    }

    /// What Calcite compares two operators by, apart from their inputs.
    #[inline]
    pub(crate) fn digest(&self, rel: Rel) -> impl Iterator<Item = u32> + '_ {
        let (head, row) = (self.handle(rel).head, self.row_index(rel));
        let scalars = self.scalar_children(rel).iter();
        let normal = |&id| usize::from(self.normal(id)) as u32;
        [self.store().head(head).1.normal, row].into_iter().chain(scalars.map(normal))
    }
}
