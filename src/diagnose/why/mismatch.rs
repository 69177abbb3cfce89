//! How near a rule's operands come to matching an operator.

use crate::plan::{Graph, Rel};
use crate::rule::Operand;

/// The operators that fitted, in pre-order, and what stopped the match if anything did.
#[derive(Default)]
pub(super) struct Comparison {
    pub fitted: Vec<Rel>,
    pub obstacle: Option<String>,
}

impl Comparison {
    pub fn new(graph: &Graph, operand: &Operand, rel: Rel) -> Self {
        let mut comparison = Self::default();
        comparison.obstacle = comparison.compare(graph, operand, rel, "the operator").err();
        comparison
    }

    fn compare(
        &mut self,
        graph: &Graph,
        operand: &Operand,
        rel: Rel,
        role: &str,
    ) -> Result<(), String> {
        let (class, inputs) = (graph.class_name(rel), graph.inputs(rel));
        let wanted = operand.class_alone();
        if operand.is_skipped() {
            return Ok(());
        } else if !wanted.fits(graph, rel) {
            return Err(format!("{role} is {class}, where the operand wants {wanted}"));
        }
        self.fitted.push(rel.stripped());
        if !operand.fits(graph, rel) {
            let refusal = format!("{role} is {class}, but the operand's own condition refuses it");
            let wanted = operand.unmet(graph, rel).map(|text| format!(": it asks for {text}"));
            return Err(refusal + &wanted.unwrap_or_default());
        } else if inputs.len() < operand.inputs().len() {
            let (has, wants) = (inputs.len(), operand.inputs().len());
            return Err(format!("{class} has {has} inputs, where the operand wants {wants}"));
        }
        if let (true, [part]) = (operand.is_unordered(), operand.inputs()) {
            let mut each = inputs.iter().map(|&input| Self::new(graph, part, input));
            let fitting = each.find(|comparison| comparison.obstacle.is_none());
            let fitting = fitting.ok_or_else(|| format!("no input of {class} fits {part}"))?;
            self.fitted.extend(fitting.fitted);
            return Ok(());
        }
        operand.inputs().iter().zip(inputs).enumerate().try_for_each(
            |(position, (part, &input))| {
                let role = match inputs.len() {
                    1 => format!("the input of {class}"),
                    _ => format!("input {position} of {class}"),
                };
                self.compare(graph, part, input, &role)
            },
        )
    }
}
