//! Keeping answers until something under their operator changes.

use crate::plan::{Collation, Columns, Exprs, Graph, Kind, List, Op, Rel};
use crate::util::{HashMap, deep};

/// The answers found so far for one version of one operator.
#[derive(Default)]
pub(super) struct Answers {
    version: u32,
    expansion: Option<Option<Rel>>,
    pub rows: Option<f64>,
    pub least: Option<Option<f64>>,
    pub most: Option<Option<f64>>,
    pub cost: Option<f64>,
    pub partner_share: Option<f64>,
    pub original_share: Option<Option<f64>>,
    pub predicates: Option<Exprs>,
    pub constant_columns: Option<Columns>,
    pub keys: Option<List<Columns>>,
    pub dependencies: Option<List<(Columns, Columns)>>,
    pub collations: Option<List<Collation>>,
    /// By the columns, and whether NULL is ignored.
    pub unique: HashMap<(Columns, bool), Option<bool>>,
}

/// By the index of the handle.
#[derive(Default)]
struct Cache(Vec<Option<Box<Answers>>>);

pub(super) fn answers(graph: &mut Graph, rel: Rel) -> &mut Answers {
    let version = graph.version(rel);
    let Cache(all) = graph.cache();
    if all.len() <= rel.index() {
        all.resize_with(rel.index() + 1, || None);
    }
    let answers = all[rel.index()].get_or_insert_default();
    if answers.version != version {
        **answers = Answers { version, ..Answers::default() };
    }
    answers
}

/// The answer kept in `slot`, which `compute` gives if there is none yet.
pub(super) fn remember<T: Clone>(
    graph: &mut Graph,
    rel: Rel,
    slot: impl Fn(&mut Answers) -> &mut Option<T>,
    compute: impl FnOnce(&mut Graph) -> T,
) -> T {
    if let Some(answer) = slot(answers(graph, rel)) {
        return answer.clone();
    }
    let answer = deep(|| compute(graph));
    *slot(answers(graph, rel)) = Some(answer.clone());
    answer
}

/// As [`remember`], where a user's operator answers as its expansion does.
pub(super) fn derive<T: Clone>(
    graph: &mut Graph,
    rel: Rel,
    slot: impl Fn(&mut Answers) -> &mut Option<T>,
    compute: impl FnOnce(&mut Graph, Rel) -> T,
) -> T {
    remember(graph, rel, slot, |graph| {
        let rel = expanded(graph, rel);
        compute(graph, rel)
    })
}

/// The expansion of a user's operator that has one, or else `rel`.
pub(super) fn expanded(graph: &mut Graph, rel: Rel) -> Rel {
    if graph.kind(rel) != Kind::Other {
        return rel;
    }
    let expand = |graph: &mut Graph| {
        let Op::Custom(custom) = graph.op(rel) else { return None };
        let inputs = graph.inputs(rel).to_vec();
        let expansion = custom.definition.expand(graph, &custom, &inputs)?;
        Some(expanded(graph, expansion))
    };
    remember(graph, rel, |answers| &mut answers.expansion, expand).unwrap_or(rel)
}
