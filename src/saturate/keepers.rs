//! Which class stands for each set of joined inputs.

use std::sync::Arc;

use smallvec::SmallVec;

use super::block::Block;
use super::members::{Inputs, M};
use super::order::Order;
use crate::util::{HashMap, IndexMap};

/// The keeper of a class that has its columns in another order.
#[derive(Clone)]
pub(super) struct Home {
    pub keeper: M,
    pub order: Order,
    pub link: Option<M>,
}

/// A block, the inputs of its topmost operator, and which of its leaves are in which.
pub(super) type Split = (usize, Inputs, SmallVec<[u8; 16]>);

#[derive(Default)]
pub(super) struct Keepers {
    /// By the standard key: the class, and where the standard columns are in it.
    pub by_key: IndexMap<Box<[u32]>, (M, Order)>,
    /// The member that makes each split, and its link.
    pub splits: HashMap<Split, (M, Option<M>)>,
    pub blocks: HashMap<M, Arc<Block>>,
    pub homes: HashMap<M, Home>,
}
