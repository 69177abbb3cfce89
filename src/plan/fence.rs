//! The operator that keeps rules out of a part of an engine's query.

use std::sync::Arc;

use super::{Class, Custom, Graph, Kind, Op, Plan, Rel, Row, UserOperator};
use crate::util::{HashMap, deep};

/// The name of its class.
pub(crate) const FENCE: &str = "Fence";

/// It gives its input's rows, and no rule matches it. It stands above what an engine would notice
/// being merged with the rest: an ORDER BY in FROM, a volatile column, or a branch of a set
/// operation whose type only the engine knows.
#[derive(Debug)]
struct Fence;

impl UserOperator for Fence {
    fn class(&self) -> Class {
        Class::new(FENCE, Kind::Other)
    }

    fn row(&self, graph: &Graph, _: &Custom, inputs: &[Rel]) -> Row {
        Row { types: graph.peek_types(inputs[0]).clone(), names: graph.names(inputs[0]).clone() }
    }

    fn expand(&self, _: &mut Graph, _: &Custom, inputs: &[Rel]) -> Option<Rel> {
        Some(inputs[0])
    }

    fn cost(&self, _: &mut Graph, _: Rel) -> Option<f64> {
        Some(0.0)
    }
}

impl Plan {
    /// The plan with a fence over each input. Its SQL has a derived table for each operator, so an
    /// engine that does not optimize runs them as they stand.
    #[must_use]
    pub fn fenced(mut self) -> Self {
        Self { root: self::inputs(&mut self.graph, self.root, &mut HashMap::default()), ..self }
    }
}

fn inputs(graph: &mut Graph, rel: Rel, done: &mut HashMap<Rel, Rel>) -> Rel {
    if let Some(&fenced) = done.get(&rel) {
        return fenced;
    }
    let mut inputs = graph.inputs(rel).to_vec();
    for input in &mut inputs {
        // A table is read only for the columns that a Project directly over it uses.
        if (graph.kind(rel), graph.kind(*input)) != (Kind::Project, Kind::Scan) {
            let inner = deep(|| self::inputs(graph, *input, done));
            *input = self::over(graph, inner);
        }
    }
    *done.entry(rel).or_insert(graph.with_inputs(rel, &inputs))
}

pub(crate) fn over(graph: &mut Graph, input: Rel) -> Rel {
    graph.add(Custom::new(Arc::new(Fence), Vec::new()), &[input])
}

pub(crate) fn is_fence(graph: &Graph, rel: Rel) -> bool {
    matches!(graph.op(rel), Op::Custom(_)) && graph.class_name(rel) == FENCE
}
