//! The e-graph's analysis: the tables that nodes index, and what is derived for each new node.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use egg::{Analysis, DidMerge, Id};
use itertools::Itertools;
use symbol_table::SymbolTable;

use super::handle::Handles;
use super::memo::Memos;
use super::names::NumberedNames;
use super::{
    Behaviour, Catalog, Class, EGraph, Func, JoinType, Kind, Label, List, Names, Node, Op, Over,
    Rel, Settings, TypeKind, TypeTable, Types, Value, Variable,
};
use crate::util::{HashMap, IndexMap, IndexSet, deep};

/// What all the members of a class have in common. A step that changes it is never merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The index of an operator's column types.
    pub(super) row: u32,
    /// The index of the correlation fields that are read and not bound; 0 for none.
    pub(super) free: u32,
    ordered: bool,
    volatile: bool,
}

impl Signature {
    /// Whether the order of the rows is promised.
    pub fn is_ordered(self) -> bool {
        self.ordered
    }

    /// Whether two uses need not agree, as with LIMIT, sampling and RAND.
    pub fn is_volatile(self) -> bool {
        self.volatile
    }

    /// Whether it reads a correlation variable that it does not bind.
    pub fn is_correlated(self) -> bool {
        self.free != 0
    }

    /// Whether the two have the same column types.
    pub fn has_types_of(self, other: Self) -> bool {
        self.row == other.row
    }
}

bitflags::bitflags! {
    /// What occurs in a term. The plans of sub-queries count for `RESPELLABLE` only.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Contents: u8 {
        const SUB_QUERY = 1;
        const OVER = 1 << 1;
        const VARIABLE = 1 << 2;
        const PARAMETER = 1 << 3;
        const NON_DETERMINISTIC = 1 << 4;
        const UNKNOWN_COLUMNS = 1 << 5;
        /// Something that Calcite takes to equal another spelling, such as `a = b`.
        const RESPELLABLE = 1 << 6;
        /// IS NULL.
        const NULL_TEST = 1 << 7;
    }
}

/// What is known of the one term that an id was made for. For an operator, `contents`, `size`
/// and the columns speak of its own scalars.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub signature: Signature,
    pub contents: Contents,
    /// For a scalar, the first term that Calcite takes to be equal to it.
    pub normal: Id,
    /// The number of nodes as a tree, up to `u32::MAX`.
    pub size: u32,
    /// One more than the highest column that it refers to.
    pub columns_end: u32,
    /// The lowest column that it refers to, or `u32::MAX`.
    pub columns_start: u32,
}

/// An operator without its scalars, names and inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Head {
    pub op: Op,
    pub class: Option<Class>,
    pub extras: Option<Arc<[(String, String)]>>,
}

#[derive(Clone, Debug)]
pub(super) struct HeadFacts {
    /// How many of a node's children are scalars.
    pub scalar_count: usize,
    /// The head that stands for this one when operators are compared.
    pub normal: u32,
    /// For a scan, the names of its table's columns, which all scans of it share.
    pub columns: Names,
    pub kind: Kind,
    /// Whether its class is the logical one of its kind.
    pub is_logical: bool,
    /// Whether it promises an order, over an input that does not and over one that does.
    pub ordered: [bool; 2],
    pub chooses_rows: bool,
}

impl HeadFacts {
    pub fn new(head: &Head, scalar_count: usize, normal: u32, columns: Names) -> Self {
        let (op, kind) = (&head.op, head.op.kind());
        let (ordered, chooses_rows) = match op {
            Op::Sort(sort) => {
                ([!sort.collation.is_empty(), true], sort.fetch.is_some() || sort.offset.is_some())
            }
            _ => ([false, kind.has(Behaviour::KEEPS_ORDER)], kind.has(Behaviour::CHOOSES_ROWS)),
        };
        let is_logical = head.class.is_none()
            && kind != Kind::Other
            && op.logical_class() == kind.logical_class();
        Self { scalar_count, normal, columns, kind, is_logical, ordered, chooses_rows }
    }
}

/// A field of a correlation variable, or with `None` the whole of it.
pub(super) type FreeField = (Variable, Option<u32>);

/// The analysis of hepegg's e-graphs. It owns all that nodes and handles refer to.
#[derive(Clone)]
pub struct Store {
    pub(super) catalog: Arc<Catalog>,
    pub(super) settings: Settings,
    pub(super) symbols: Arc<SymbolTable<2>>,
    pub(super) numbered_names: RefCell<NumberedNames>,
    pub(super) types: TypeTable,
    pub(super) values: IndexSet<Arc<Value>>,
    pub(super) rows: IndexSet<Types>,
    /// The row of a join, by its type and the rows of its inputs.
    pub(super) joined_rows: HashMap<(JoinType, [u32; 2]), u32>,
    pub(super) heads: IndexMap<Head, HeadFacts>,
    /// For each kind, the head that was last asked for. Most Filters, Projects and Joins share one.
    pub(super) last_heads: [u32; Kind::STOCK.len() + 1],
    pub(super) overs: IndexSet<Over>,
    pub(super) free_sets: IndexSet<Vec<FreeField>>,
    pub(super) terms: Vec<Term>,
    /// For each position, the first few references to it, by type.
    pub(super) columns: Vec<arrayvec::ArrayVec<(super::Type, Id), 6>>,
    pub(super) handles: Handles,
    pub(super) next_variable: u32,
    pub(super) memos: Memos,
    normal_forms: HashMap<Node, Id>,
    normal_plans: HashMap<Id, Id>,
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("terms", &self.terms.len()).finish_non_exhaustive()
    }
}

impl Store {
    pub(super) fn new(catalog: Arc<Catalog>, settings: Settings) -> Self {
        Self {
            types: catalog.types.clone(),
            catalog,
            settings,
            symbols: Arc::default(),
            numbered_names: RefCell::default(),
            values: IndexSet::default(),
            rows: [Types::default()].into_iter().collect(),
            joined_rows: HashMap::default(),
            heads: IndexMap::default(),
            last_heads: Default::default(),
            overs: IndexSet::default(),
            free_sets: [Vec::new()].into_iter().collect(),
            terms: Vec::new(),
            columns: Vec::new(),
            handles: Handles::default(),
            next_variable: 0,
            memos: Memos::default(),
            normal_forms: HashMap::default(),
            normal_plans: HashMap::default(),
        }
    }

    pub(super) fn make_room(&mut self, operators: usize) {
        self.handles.reserve(operators);
        self.terms.reserve(2 * operators);
        self.normal_forms.reserve(operators / 2);
        self.rows.reserve(operators / 2);
    }

    #[inline]
    pub(super) fn term(&self, id: Id) -> &Term {
        &self.terms[usize::from(id)]
    }

    #[inline]
    pub(super) fn head(&self, index: u32) -> (&Head, &HeadFacts) {
        self.heads.get_index(index as usize).expect("nodes only index stored heads")
    }

    /// How many of a node's children come before its plans.
    fn scalar_count(&self, node: &Node) -> usize {
        match node.label {
            Label::Operator { head, .. } => self.head(head).1.scalar_count,
            Label::SubQuery(..) => node.children.len() - 1,
            _ => node.children.len(),
        }
    }

    /// Everything about a new term but its normal form.
    #[inline]
    fn describe(&mut self, node: &Node, id: Id) -> Term {
        let mut term = Term {
            signature: Signature::default(),
            contents: Contents::empty(),
            normal: id,
            size: 1,
            columns_end: 0,
            columns_start: u32::MAX,
        };
        let (children, mut reads_variables) = (&*node.children, false);
        let mut scalars = children.len();
        match node.label {
            Label::Operator { head, row } => {
                let facts = self.head(head).1;
                scalars = facts.scalar_count;
                let is_over_order = children.get(scalars).is_some_and(|&it| self.is_ordered(it));
                let ordered = facts.ordered[usize::from(is_over_order)];
                term.signature = Signature { row, free: 0, ordered, volatile: facts.chooses_rows };
                let has_spellings = matches!(facts.kind, Kind::Project | Kind::Join);
                term.contents.set(Contents::RESPELLABLE, has_spellings);
            }
            Label::List => term.size = 0,
            Label::Column(index) => {
                (term.columns_start, term.columns_end) = (index, index.saturating_add(1));
                let is_marker = node.ty.kind == TypeKind::UnknownColumns;
                term.contents.set(Contents::UNKNOWN_COLUMNS, is_marker);
            }
            Label::Call(func) => {
                term.signature.volatile = self.is_volatile(func);
                term.contents.set(Contents::NON_DETERMINISTIC, term.signature.volatile);
                term.contents.set(Contents::NULL_TEST, func == Func::IsNull);
                term.contents.set(Contents::RESPELLABLE, scalars == 2 && mirror(func).is_some());
            }
            Label::SubQuery(..) => {
                (term.contents, scalars) =
                    (Contents::SUB_QUERY | Contents::RESPELLABLE, scalars - 1);
            }
            Label::Over(_) => term.contents = Contents::OVER,
            Label::Variable(_) => (term.contents, reads_variables) = (Contents::VARIABLE, true),
            Label::Parameter(_) => term.contents = Contents::PARAMETER,
            _ => {}
        }
        for (position, &child) in children.iter().enumerate() {
            let child = self.term(child);
            reads_variables |= child.signature.free != 0;
            term.signature.volatile |= child.signature.volatile;
            if position < scalars {
                term.contents |= child.contents;
                term.size = term.size.saturating_add(child.size);
                term.columns_start = term.columns_start.min(child.columns_start);
                term.columns_end = term.columns_end.max(child.columns_end);
            } else {
                term.contents |= child.contents & Contents::RESPELLABLE;
            }
        }
        if reads_variables {
            term.signature.free = self.free_fields(node);
        }
        term
    }

    fn is_ordered(&self, id: Id) -> bool {
        self.term(id).signature.ordered
    }

    fn is_volatile(&self, func: Func) -> bool {
        let Func::Named(name) = func else { return func.is_volatile() };
        let declared = self.catalog.function(self.symbols.resolve(name));
        declared.is_some_and(|function| !function.deterministic)
    }

    /// The index of the correlation fields that `node` reads and does not bind.
    #[cold]
    fn free_fields(&mut self, node: &Node) -> u32 {
        let sets = node.children.iter().map(|&child| self.term(child).signature.free);
        let mut fields: Vec<FreeField> = (sets.filter(|&set| set != 0))
            .flat_map(|set| self.free_sets[set as usize].iter().copied())
            .collect();
        match node.label {
            Label::Variable(variable) => fields.push((variable, None)),
            Label::Field(index) if self.term(node.children[0]).size == 1 => {
                fields.iter_mut().for_each(|(_, field)| *field = Some(index));
            }
            Label::Operator { head, .. } if !fields.is_empty() => {
                let bound = self.head(head).0.op.variables();
                fields.retain(|(variable, _)| !bound.contains(variable));
            }
            _ => {}
        }
        if fields.is_empty() {
            return 0;
        }
        self.free_sets.insert_full(fields.into_iter().sorted().dedup().collect()).0 as u32
    }
}

/// The function that Calcite takes to give an equal call when the two arguments are swapped.
fn mirror(func: Func) -> Option<Func> {
    match func {
        Func::And | Func::Or | Func::Add | Func::Multiply => Some(func),
        _ => func.reversed(),
    }
}

/// The first term that Calcite takes to equal `node`, whose id is `id`.
fn normal_term(egraph: &mut EGraph, node: &Node, id: Id, scalars: usize) -> Id {
    let normal = |egraph: &mut EGraph, (position, &child): (usize, &Id)| match position < scalars {
        true => egraph.analysis.term(child).normal,
        false => normal_plan(egraph, child),
    };
    let children = match *node.children {
        [a, b] if scalars == 2 => [a, b].map(|arg| egraph.analysis.term(arg).normal).into(),
        _ => node.children.iter().enumerate().map(|it| normal(egraph, it)).collect(),
    };
    let form = normal_form(egraph, node, children);
    *egraph.analysis.normal_forms.entry(form).or_insert(id)
}

/// As [`normal_term`], for an operator or a run of inputs. Only sub-queries need that.
fn normal_plan(egraph: &mut EGraph, id: Id) -> Id {
    if !egraph.analysis.term(id).contents.contains(Contents::RESPELLABLE) {
        return id;
    } else if let Some(&known) = egraph.analysis.normal_plans.get(&id) {
        return known;
    }
    let node = egraph.id_to_node(id).clone();
    let scalars = if node.label == Label::List { 0 } else { egraph.analysis.scalar_count(&node) };
    let normal = deep(|| normal_term(egraph, &node, id, scalars));
    egraph.analysis.normal_plans.insert(id, normal);
    normal
}

/// One spelling for all the nodes that Calcite takes to be equal, given their normal `children`.
fn normal_form(egraph: &EGraph, node: &Node, mut children: List<Id>) -> Node {
    let store = &egraph.analysis;
    let label = match (node.label, &*children) {
        (Label::Operator { head, row }, _) => {
            Label::Operator { head: store.head(head).1.normal, row }
        }
        (Label::SubQuery(kind, _), _) => Label::SubQuery(kind, Rel::NONE),
        (Label::Call(func), &[a, b]) => {
            let ty = |id| egraph.id_to_node(id).ty;
            let needs_equal_types = matches!(func, Func::Add | Func::Multiply);
            match mirror(func) {
                Some(_) if needs_equal_types && !ty(a).equals_sans_nullability(ty(b)) => node.label,
                Some(mirrored) if (mirrored, b) < (func, a) => {
                    children = [b, a].into();
                    Label::Call(mirrored)
                }
                _ => node.label,
            }
        }
        (label, _) => label,
    };
    Node { label, ty: node.ty, children }
}

impl Analysis<Node> for Store {
    type Data = Signature;

    fn make(egraph: &mut EGraph, node: &Node, id: Id) -> Signature {
        let mut term = egraph.analysis.describe(node, id);
        let is_scalar = !matches!(node.label, Label::Operator { .. });
        if is_scalar && term.contents.contains(Contents::RESPELLABLE) {
            term.normal = normal_term(egraph, node, id, egraph.analysis.scalar_count(node));
        }
        let terms = &mut egraph.analysis.terms;
        // With explanations on, egg also makes ids without calling this; they keep a filler.
        while terms.len() <= usize::from(id) {
            terms.push(term);
        }
        terms[usize::from(id)] = term;
        term.signature
    }

    // Only classes with one signature are merged, so nothing ever has to be derived again.
    fn remake(egraph: &mut EGraph, _: &Node, id: Id) -> Signature {
        egraph[id].data
    }

    fn merge(&mut self, kept: &mut Signature, other: Signature) -> DidMerge {
        debug_assert_eq!(*kept, other, "classes with different signatures were merged");
        DidMerge(false, false)
    }
}
