//! What the layers above have worked out about a graph's terms and handles, and may ask again.

use std::any::Any;

use super::{Collation, Columns, Expr, Exprs, Graph, Join, List, Rel, UnknownAs};
use crate::util::HashMap;

/// Everything that is remembered with a graph. A clone starts empty.
#[derive(Default)]
pub(crate) struct Memos {
    /// Calcite's metadata, by the index of the handle.
    pub answers: Vec<Option<Box<Answers>>>,
    /// By the join, and the column types and predicates of its inputs. Most changes beneath a join
    /// leave all those as they were.
    pub inferences: HashMap<(Join, [u32; 2], [Exprs; 2]), Inference>,
    pub simplified: Simplified,
    /// A Calc's steps, each simplified once.
    pub simplified_steps: HashMap<Expr, Expr>,
    /// Whether some part of a scalar is not spelt as its normal form is.
    pub second_spellings: HashMap<Expr, bool>,
    pub pushed_into_cases: HashMap<Expr, Expr>,
    /// The faults of Calcite's that have been avoided since a planner last asked.
    pub corrections: Vec<&'static str>,
    /// What a search remembers, in types that this layer must not know.
    pub search: Option<Box<dyn Any + Send>>,
}

impl Clone for Memos {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Graph {
    #[inline]
    pub(crate) fn memos(&mut self) -> &mut Memos {
        &mut self.store_mut().memos
    }
}

/// The answers found so far for one version of one operator.
#[derive(Default)]
pub(crate) struct Answers {
    pub version: u32,
    pub expansion: Option<Option<Rel>>,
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

/// What a join makes of its inputs' predicates.
#[derive(Clone, Default)]
pub(crate) struct Inference {
    pub pulled_up: Exprs,
    /// New conditions that the left input and the right one may be filtered by.
    pub for_inputs: [Exprs; 2],
}

/// What the simplifier has found. Ids mean one term for ever, so nothing here goes stale.
#[derive(Default)]
pub(crate) struct Simplified {
    /// By the expression, and a number for its list of predicates and its other circumstances.
    pub results: HashMap<(Expr, u32), Expr>,
    /// What a test becomes that is alone on its subject when ranges are gathered, in an OR or an AND.
    pub lone_tests: HashMap<(Expr, bool, UnknownAs), Option<Expr>>,
    /// Numbers each list of predicates, by the list without its last and that last. Empty is 0.
    pub lists: HashMap<(u32, Expr), u32>,
    pub null: HashMap<Expr, bool>,
    pub safe: HashMap<Expr, bool>,
}
