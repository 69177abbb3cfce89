//! Seeded plans of declared operators, which have no meaning for the generator to go by.

use fastrand::Rng;
use itertools::Itertools;

use crate::Plan;
use crate::plan::{Catalog, Class, Graph, Op, Rel, Settings};
use crate::rule::Operand;

/// How many levels of any operators stand beneath those that an operand asks for.
const FREE_LEVELS: usize = 2;
/// Operators with more inputs are used only where they are asked for.
const MOST_INPUTS: usize = 4;

pub(super) struct Toys {
    classes: Vec<Class>,
    rng: Rng,
}

impl Toys {
    pub fn new(classes: &[Class], seed: u64) -> Self {
        let mut classes =
            classes.iter().filter(|class| class.arity().is_some()).cloned().collect_vec();
        if classes.iter().all(|class| class.arity() != Some(0)) {
            classes.push(Class::declared("leaf", 0));
        }
        Self { classes, rng: Rng::with_seed(seed) }
    }

    /// A plan with the shape of `operand`, if that asks for a declared operator.
    pub fn around(&mut self, operand: &Operand) -> Option<Plan> {
        self.class_for(operand)?;
        let mut graph = Graph::new(Catalog::default(), Settings::default());
        let levels = self.rng.usize(..=FREE_LEVELS);
        let root = self.add(&mut graph, operand, levels)?;
        Some(Plan::new(graph, root))
    }

    fn class_for(&self, operand: &Operand) -> Option<Class> {
        self.classes.iter().find(|class| Some(class.name()) == operand.class_name()).cloned()
    }

    fn add(&mut self, graph: &mut Graph, operand: &Operand, levels: usize) -> Option<Rel> {
        let (class, levels) = match self.class_for(operand) {
            Some(class) => (class, levels),
            None => {
                let most = Some(if levels == 0 { 0 } else { MOST_INPUTS });
                let fitting = self.classes.iter().filter(|class| class.arity() <= most);
                (self.rng.choice(fitting.collect_vec())?.clone(), levels.saturating_sub(1))
            }
        };
        let free = Operand::any();
        let parts = operand.inputs().iter().chain(std::iter::repeat(&free));
        let parts = parts.take(class.arity().filter(|&arity| arity <= 64)?);
        let inputs = parts.map(|part| self.add(graph, part, levels)).collect::<Option<Vec<_>>>()?;
        Some(graph.add_as(Some(class), Vec::new(), Op::Declared, &inputs))
    }
}
