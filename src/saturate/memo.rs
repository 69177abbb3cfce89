//! What searches and cost models remember with a graph.

use super::block::Terms;
use super::estimate::Estimates;
use super::identity::Descriptions;
use crate::plan::Graph;

#[derive(Default)]
pub(super) struct Memo {
    pub terms: Terms,
    pub estimates: Estimates,
    pub descriptions: Descriptions,
}

pub(super) fn memo(graph: &mut Graph) -> &mut Memo {
    let slot = graph.memos().search.get_or_insert_with(|| Box::<Memo>::default());
    slot.downcast_mut().expect("nothing else is put there")
}
