//! As much of Calcite's Enumerable and Bindable conventions as its Hep programs use.
//!
//! `rulesets/programs/enumerable-operators.hep` declares the same classes, for reading plans.

use std::sync::Arc;

use super::calc::{evaluates_measure, of_filter, of_project};
use super::scope::lends_row;
use crate::plan::{Class, Contents, Convention, Custom, Graph, Kind, Op, Rel, Row, UserOperator};
use crate::rule::{Operand, Role, RuleSpec, SharedRule};
use crate::stock::fault;

const ENUMERABLE: &str = "ENUMERABLE";
const BINDABLE: &str = "BINDABLE";

pub(super) fn rules() -> Vec<SharedRule> {
    let lacks = |graph: &Graph, rel, contents| !graph.own_contents(rel).intersects(contents);
    let is_plain = move |graph: &Graph, rel| {
        let op = graph.op(rel);
        lacks(graph, rel, Contents::OVER | Contents::SUB_QUERY)
            && (op.kind() == Kind::Filter
                || op.variables().is_empty() && !evaluates_measure(graph, &op.scalars()))
    };
    let to_calc = |name: &str, kind| {
        let description = format!("Enumerable{kind:?}ToCalcRule");
        let name = format!("EnumerableRules.ENUMERABLE_{name}_TO_CALC_RULE");
        RuleSpec::new(name, Operand::kind(kind).of_class(class(kind).name()))
            .described(description)
            .documented(format!(
                "Turns an Enumerable{kind:?} into the EnumerableCalc that does the same, for which \
                 Calcite can generate code. Each firing removes an Enumerable{kind:?}."
            ))
            .with(move |graph, call| {
                let lends = lends_row(graph, call[0]);
                call.insist(
                    !lends,
                    "no sub-query reads its row, which a Calc cannot bind",
                    fault::UNBINDS,
                )?;
                let calc = of_filter(graph, call[0]).or_else(|| of_project(graph, call[0]))?;
                let input = graph.input(call[0]);
                Some(graph.add_as(Some(class(Kind::Calc)), Vec::new(), calc, &[input]))
            })
    };
    vec![
        converter("CALC", Kind::Calc, " without window functions", move |graph, rel| {
            lacks(graph, rel, Contents::OVER)
        }),
        converter("FILTER", Kind::Filter, " without sub-queries", is_plain),
        converter("PROJECT", Kind::Project, " without windows, sub-queries or measures", is_plain),
        converter("TABLE_SCAN", Kind::Scan, "", |_, _| true),
        converter("VALUES", Kind::Values, "", |_, _| true),
        to_calc("FILTER", Kind::Filter),
        to_calc("PROJECT", Kind::Project),
        converting(
            "Bindables.FROM_NONE_RULE",
            "NoneToBindableConverterRule",
            Operand::any(),
            BINDABLE,
        )
        .documented(
            "Puts an interpreter over a logical plan whose parent is BINDABLE. The interpreter \
                 asks for no conversion of its input, so it stops.",
        )
        .with(|graph, call| {
            Some(graph.add(Custom::new(Arc::new(Interpreter), Vec::new()), &[call[0]]))
        }),
    ]
}

fn class(kind: Kind) -> Class {
    let name = kind.logical_class().replace("Logical", "Enumerable");
    Class::new(&name, kind).with_convention(Convention::named(ENUMERABLE))
}

fn converting(name: &str, rule_class: &str, operand: Operand, to: &str) -> RuleSpec {
    // Calcite does not mark the interpreter as guaranteed, and so stacks it up without end.
    let (from, guaranteed) = (Convention::NONE, to == BINDABLE);
    RuleSpec::new(name.to_owned(), operand.in_convention(from.clone()))
        .described(format!("{rule_class}(in:NONE,out:{to})"))
        .with_role(Role::Converter { from, to: Convention::named(to), guaranteed })
}

/// The rule that gives an operator of this kind its Enumerable class.
fn converter(
    name: &str,
    kind: Kind,
    provided: &str,
    can_implement: impl Fn(&Graph, Rel) -> bool + Send + Sync + 'static,
) -> SharedRule {
    let (name, class) = (format!("EnumerableRules.ENUMERABLE_{name}_RULE"), class(kind));
    let (from, to) = (kind.logical_class(), class.name());
    converting(&name, &format!("{to}Rule"), Operand::logical(kind).when(can_implement), ENUMERABLE)
        .documented(format!(
            "Turns a {from}{provided} into an {to}. Under `converters optional` it does so only \
             next to an ENUMERABLE operator, or for a root that is requested so. Each firing \
             converts an operator."
        ))
        .with(move |graph, call| {
            let (op, inputs): (Op, _) = (graph.op(call[0]), graph.inputs(call[0]).to_vec());
            Some(graph.add_as(Some(class.clone()), Vec::new(), op, &inputs))
        })
}

/// Calcite's `InterpretableConverter`, which gives the rows of its input.
#[derive(Debug)]
struct Interpreter;

impl UserOperator for Interpreter {
    fn class(&self) -> Class {
        let class = Class::declared("InterpretableConverter", 1);
        class.with_convention(Convention::named(BINDABLE)).converter()
    }

    fn row(&self, graph: &Graph, _: &Custom, inputs: &[Rel]) -> Row {
        graph.row(inputs[0])
    }

    fn expand(&self, _: &mut Graph, _: &Custom, inputs: &[Rel]) -> Option<Rel> {
        inputs.first().copied()
    }
}
