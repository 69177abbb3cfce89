//! As much of Calcite's Enumerable and Bindable conventions as its Hep programs use.
//!
//! `rulesets/programs/enumerable-operators.hep` declares the same classes, for reading plans.

use std::sync::{Arc, LazyLock};

use crate::plan::{Class, Convention, Custom, Graph, Kind, Rel, Row, UserOperator};
use crate::rule::Call;

pub fn interpret(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    Some(graph.add(Custom::new(Arc::new(Interpreter), Vec::new()), &[call[0]]))
}

/// The classes that the stock rules give operators.
pub fn classes() -> &'static [Class] {
    static CLASSES: LazyLock<[Class; 5]> = LazyLock::new(|| {
        [Kind::Scan, Kind::Values, Kind::Filter, Kind::Project, Kind::Calc].map(|kind| {
            let name = kind.logical_class().replace("Logical", "Enumerable");
            Class::new(&name, kind).with_convention(Convention::named("ENUMERABLE"))
        })
    });
    &*CLASSES
}

/// Calcite's `InterpretableConverter`, which gives the rows of its input.
#[derive(Debug)]
struct Interpreter;

impl UserOperator for Interpreter {
    fn class(&self) -> Class {
        let class = Class::declared("InterpretableConverter", 1);
        class.with_convention(Convention::named("BINDABLE")).converter()
    }

    fn row(&self, graph: &Graph, _: &Custom, inputs: &[Rel]) -> Row {
        graph.row(inputs[0])
    }

    fn expand(&self, _: &mut Graph, _: &Custom, inputs: &[Rel]) -> Option<Rel> {
        inputs.first().copied()
    }
}
