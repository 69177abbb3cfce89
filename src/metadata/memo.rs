//! Keeping answers until something under their operator changes.

pub(super) use crate::plan::memo::Answers;
use crate::plan::{Graph, Kind, Op, Rel};
use crate::util::deep;

pub(super) fn answers(graph: &mut Graph, rel: Rel) -> &mut Answers {
    let version = graph.version(rel);
    let all = &mut graph.memos().answers;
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
