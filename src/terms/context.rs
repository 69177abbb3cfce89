//! The analysis of an e-graph of terms, and the ways between terms and plans.

use std::cell::RefCell;

use egg::{Analysis, DidMerge, Id, Language, RecExpr};
use itertools::Itertools;

use super::codec::{Named, Nodes, Reader, Writer, add_all};
use super::{EGraph, Term};
use crate::metadata::Metadata;
use crate::plan::{self, Graph, Label, Names, Rel};
use crate::saturate::named;
use crate::util::{HashMap, HashSet};
use crate::{Error, Plan, Result};

/// The analysis of an e-graph of terms. It has the schema and the dialect of the plan that it came
/// with, and makes the plans that hepegg's rules are shown.
#[derive(Clone, Debug)]
pub struct Context {
    pub(super) workshop: RefCell<Workshop>,
    /// The first plan's titles and the like, with an empty graph.
    model: Plan,
    /// The names of its columns.
    names: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub(super) struct Workshop {
    pub graph: Graph,
    pub named: Named,
    /// A plan for each class that has been asked for.
    pub plans: HashMap<Id, Result<Rel>>,
    /// Each rule's name with the nodes that it has run on.
    pub fired: HashSet<(egg::Symbol, Vec<Term>)>,
}

/// The member of a class that starts its lowest term, which stands for the class where hepegg's
/// rules do not look inside.
#[derive(Clone, Debug)]
pub struct Smallest {
    height_and_size: (usize, usize),
    node: Term,
}

impl Analysis<Term> for Context {
    type Data = Smallest;

    fn make(egraph: &mut EGraph, node: &Term, _: Id) -> Smallest {
        let height_and_size = node.fold((1, 1), |(height, size): (usize, usize), child| {
            let (below, more) = egraph[child].data.height_and_size;
            (height.max(below + 1), size.saturating_add(more))
        });
        Smallest { height_and_size, node: node.clone() }
    }

    fn merge(&mut self, kept: &mut Smallest, other: Smallest) -> DidMerge {
        let order = other.height_and_size.cmp(&kept.height_and_size);
        if order.is_lt() {
            *kept = other;
        }
        DidMerge(order.is_lt(), order.is_gt())
    }
}

impl Nodes for EGraph {
    fn node(&self, id: Id) -> &Term {
        &self[id].data.node
    }
}

impl Workshop {
    pub fn reader<'a>(&'a mut self, nodes: &'a dyn Nodes) -> Reader<'a> {
        let Self { graph, named, plans, .. } = self;
        Reader { graph, named, nodes, plans, scope: Default::default() }
    }
}

impl Context {
    fn new(model: Plan, named: Named, names: Option<Vec<String>>) -> Self {
        let (graph, plans, fired) = (model.graph.clone(), HashMap::default(), HashSet::default());
        Self { workshop: Workshop { graph, named, plans, fired }.into(), model, names }
    }

    /// The plan that a term is, such as one that an `Extractor` gives. Its columns have the names of
    /// the plan that this came with.
    ///
    /// Fails if a rewrite has made a term that is no plan.
    pub fn to_plan(&self, term: &RecExpr<Term>) -> Result<Plan> {
        if term.is_empty() || !term.is_dag() {
            return Err(Error::input("the term is empty or holds itself"));
        }
        let (mut plan, workshop) = (self.model.clone(), self.workshop.borrow());
        let (graph, plans, scope) = (&mut plan.graph, &mut HashMap::default(), Default::default());
        let mut reader = Reader { graph, named: &workshop.named, nodes: term, plans, scope };
        plan.root = reader.plan(term.root())?;
        if let Some(names) = &self.names {
            let names: Names = names.iter().map(|name| plan.graph.name(name)).collect();
            plan.root = named(&mut plan.graph, plan.root, &names);
        }
        Ok(plan)
    }
}

/// A graph without plans, in which the types and tables of `graph` keep their meaning.
fn empty_like(graph: &Graph) -> Graph {
    let mut empty = Graph::new(graph.catalog().clone(), graph.settings().clone());
    *empty.type_table_mut() = graph.type_table().clone();
    empty.number_variables_from(graph.next_variable());
    empty
}

/// The analysis for an e-graph that is to hold `plan`, and the plan as a term.
/// [`Context::to_plan`] gives it back whole.
pub fn from_plan(plan: &Plan) -> (Context, RecExpr<Term>) {
    let (mut model, mut named, mut term) = (plan.clone(), Named::default(), RecExpr::default());
    let mut writer = Writer::new(&mut model.graph, &mut named);
    writer.plan(plan.root);
    add_all(writer.items, |node| term.add(node));
    model.graph = empty_like(&plan.graph);
    let names = plan.graph.names(plan.root).iter().map(|&name| plan.graph.text(name).to_owned());
    (Context::new(model, named, Some(names.collect())), term)
}

/// Every operator and equality of one of hepegg's own e-graphs, such as a closed run's or a
/// search's, as terms. The map gives the class of each of its operators' ids.
pub fn from_egraph(source: &plan::EGraph) -> (EGraph, std::collections::BTreeMap<Id, Id>) {
    let (mut graph, mut named) = (Graph { egraph: source.clone() }, Named::default());
    let is_operator = |&id: &Id| matches!(source.id_to_node(id).label(), Label::Operator { .. });
    let ids = (0..source.nodes().len()).map(Id::from).filter(is_operator).collect_vec();
    let plans = graph.plans_of(ids.iter().copied());
    let model = Plan::new(empty_like(&graph), plans.last().copied().unwrap_or(Rel::NONE));
    let mut writer = Writer::new(&mut graph, &mut named);
    let written = plans.into_iter().map(|plan| writer.plan(plan)).collect_vec();
    let items = writer.items;

    let mut egraph = EGraph::new(Context::new(model, named, None));
    let added = add_all(items, |node| egraph.add(node));
    let classes = || ids.iter().zip(&written).map(|(&id, &item)| (id, added[usize::from(item)]));
    let mut first = HashMap::default();
    for (id, class) in classes() {
        egraph.union(*first.entry(source.find(id)).or_insert(class), class);
    }
    egraph.rebuild();
    let classes = classes().map(|(id, class)| (id, egraph.find(class))).collect();
    (egraph, classes)
}

/// The operators of an e-graph of terms and their equalities, as one of hepegg's own e-graphs. The
/// map gives an id there for each class of operators.
///
/// hepegg never equates scalars, so each class of them gives its smallest term. It also keeps apart
/// plans whose [signatures](plan::Signature) differ.
pub fn to_egraph(source: &EGraph) -> Result<(plan::EGraph, std::collections::BTreeMap<Id, Id>)> {
    let (mut workshop, mut equal) = (source.analysis.workshop.borrow().clone(), Vec::new());
    let mut reader = workshop.reader(source);
    for class in source.classes().sorted_by_key(|class| class.id) {
        for node in class.iter().filter(|node| node.kind().is_some()) {
            let inputs: Vec<_> = node.inputs().iter().map(|&it| reader.plan(it)).try_collect()?;
            let pair = [reader.plan(class.id)?, reader.operator(node, &inputs)?];
            let is_equal = reader.graph.signature(pair[0]) == reader.graph.signature(pair[1]);
            equal.extend(is_equal.then(|| (class.id, pair.map(|rel| reader.graph.id(rel)))));
        }
    }
    let mut egraph = workshop.graph.egraph;
    equal.iter().for_each(|&(_, [first, other])| _ = egraph.union(first, other));
    egraph.rebuild();
    let ids = equal.into_iter().map(|(class, [first, _])| (class, egraph.find(first))).collect();
    Ok((egraph, ids))
}

/// Calcite's estimate of the rows of a class of operators, for cost functions.
pub fn row_count(egraph: &EGraph, class: Id) -> Option<f64> {
    let mut workshop = egraph.analysis.workshop.borrow_mut();
    let plan = workshop.reader(egraph).plan(egraph.find(class)).ok()?;
    Some(workshop.graph.row_count(plan))
}
