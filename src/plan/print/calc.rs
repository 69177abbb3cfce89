//! A Calc's expressions as Calcite's normalised program: each distinct part is one numbered step.

use std::fmt::{self, Write};

use super::Printer;
use crate::plan::{Calc, Expr, Graph, Scalar};
use crate::util::{HashMap, deep};

/// The steps of a Calc. The input's columns are the first, and are not listed.
pub(crate) struct Steps {
    /// The parts of the projections and then of the condition, each after its operands.
    pub exprs: Vec<Expr>,
    /// The number of each listed step, by normal form.
    pub numbers: HashMap<Expr, usize>,
}

/// The steps of `calc` over an input of `width` columns.
pub(crate) fn calc_steps(graph: &Graph, calc: &Calc, width: usize) -> Steps {
    let mut steps = Steps { exprs: Vec::new(), numbers: HashMap::default() };
    for &expr in calc.exprs.iter().chain(&calc.condition) {
        add_step(graph, expr, width, &mut steps);
    }
    steps
}

fn add_step(graph: &Graph, expr: Expr, width: usize, steps: &mut Steps) {
    if graph.as_column(expr).is_some() || steps.numbers.contains_key(&graph.normal(expr)) {
        return;
    }
    let operands = match graph.scalar(expr) {
        Scalar::Lambda(..) => Vec::new(),
        // Calcite visits a window's order before its partition.
        Scalar::Over(over) => (over.call.args.iter().copied())
            .chain(over.order.iter().map(|key| key.key))
            .chain(graph.args(expr).iter().copied())
            .collect(),
        _ => graph.args(expr).to_vec(),
    };
    deep(|| operands.into_iter().for_each(|operand| add_step(graph, operand, width, steps)));
    steps.numbers.insert(graph.normal(expr), width + steps.exprs.len());
    steps.exprs.push(expr);
}

impl Printer<'_> {
    pub(super) fn calc(&mut self, calc: &Calc, width: usize) -> fmt::Result {
        let graph = self.graph;
        let Steps { exprs, numbers } = calc_steps(graph, calc, width);
        self.steps = Some(numbers);
        match width {
            0 | 1 => self.write_str("expr#0=[{inputs}], ")?,
            _ => write!(self, "expr#0..{}=[{{inputs}}], ", width - 1)?,
        }
        for (number, expr) in (width..).zip(exprs) {
            self.attribute(format_args!("expr#{number}"), |this| this.spell_out(expr))?;
        }
        let in_place = |&(index, &expr): &(usize, &Expr)| self.step_of(expr) == Some(index);
        let leading = match calc.exprs.iter().enumerate().take_while(in_place).count() {
            0 | 1 => 0,
            count => count,
        };
        if leading > 0 {
            write!(self, "proj#0..{}=[{{exprs}}], ", leading - 1)?;
        }
        for (&expr, &name) in calc.exprs.iter().zip(&calc.names).skip(leading) {
            self.scalar_attribute(graph.text(name), Some(expr))?;
        }
        self.scalar_attribute("$condition", calc.condition)?;
        self.steps = None;
        Ok(())
    }

    pub(super) fn step_of(&self, expr: Expr) -> Option<usize> {
        let steps = self.steps.as_ref()?;
        self.graph.as_column(expr).or_else(|| steps.get(&self.graph.normal(expr)).copied())
    }

    /// Prints something that has a scope of its own.
    pub(super) fn without_steps(
        &mut self,
        print: impl FnOnce(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        let steps = self.steps.take();
        print(self)?;
        self.steps = steps;
        Ok(())
    }
}
