//! Taking window functions out of a projection.
//!
//! The projection's distinct parts, its *steps*, are spread over layers that take turns in
//! computing scalars and window functions. Each step goes in the lowest layer that suits it.

use itertools::Itertools;

use super::group::window_over;
use crate::builder::{Builder, is_identity};
use crate::plan::{Calc, Expr, Exprs, Graph, Name, Names, Rel, Scalar, print};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::scope::lends_row;
use crate::stock::calc::{may_filter_first, normalized, of_project, split};
use crate::util::HashMap;

pub fn project_to_window(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    call.insist(!lends_row(graph, call[0]), "no sub-query reads the input row", fault::UNBINDS)?;
    call.require(!graph.has_unknown_width(graph.input(call[0])), COLUMNS_KNOWN)?;
    let calc = of_project(graph, call[0])?;
    Some(stack_layers(graph, &calc, graph.input(call[0]), split))
}

pub fn calc_to_window(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (calc, input) = (graph.get(call[0])?, graph.input(call[0]));
    call.require(!graph.has_unknown_width(input), COLUMNS_KNOWN)?;
    Some(stack_layers(graph, &calc, input, |graph, calc, x| graph.add(calc, &[x])))
}

const COLUMNS_KNOWN: &str = "the input's columns are known";

/// An input column, or a distinct part of the projection.
struct Step {
    expr: Expr,
    operands: Vec<usize>,
    is_window: bool,
    /// The steps that share a cohort are computed together: the functions of one window.
    cohort: usize,
    /// The layer that computes it. Columns count as the first layer's.
    layer: usize,
    /// The highest layer that reads it.
    last_use: usize,
}

struct Layers {
    steps: Vec<Step>,
    numbers: HashMap<Expr, usize>,
    width: usize,
    starts_with_window: bool,
}

impl Layers {
    fn of(graph: &mut Graph, calc: &Calc, input: Rel) -> Self {
        let mut exprs = graph.columns_of(input);
        let width = exprs.len();
        let listed = print::calc_steps(graph, calc, width);
        exprs.extend(listed.exprs);
        let mut layers =
            Self { steps: Vec::new(), numbers: listed.numbers, width, starts_with_window: false };
        let (mut cohorts, mut nesting) = (HashMap::default(), Vec::<usize>::new());
        for (number, expr) in exprs.into_iter().enumerate() {
            let scalar = graph.scalar(expr);
            let args = if let Scalar::Lambda(..) = scalar { &[] } else { graph.args(expr) };
            let operands = args.iter().map(|&arg| layers.number(graph, arg)).collect_vec();
            let depth = operands.iter().map(|&operand| nesting[operand]).max().unwrap_or(0);
            let (is_window, cohort) = match scalar {
                Scalar::Over(over) => {
                    let window = (over.partition, over.order, over.frame, depth);
                    (true, *cohorts.entry(window).or_insert(number))
                }
                _ => (false, number),
            };
            nesting.push(depth + usize::from(is_window));
            layers.steps.push(Step { expr, operands, is_window, cohort, layer: 0, last_use: 0 });
        }
        // A window function sees only the rows that pass the condition.
        let filters_first = calc.condition.is_some_and(|condition| !graph.has_over(condition))
            && !may_filter_first(graph, calc);
        layers.starts_with_window = !filters_first && layers.first_is_window();
        layers.assign(&nesting);
        layers
    }

    fn number(&self, graph: &Graph, expr: Expr) -> usize {
        graph.as_column(expr).unwrap_or_else(|| self.numbers[&graph.normal(expr)])
    }

    /// Whether a window function is the first step to become ready as the columns arrive one by
    /// one. Calcite lets that step decide what the first layer computes.
    fn first_is_window(&self) -> bool {
        let last_operand = |step: &Step| step.operands.iter().copied().max();
        let mut awaited = vec![None; self.steps.len()];
        for step in &self.steps {
            awaited[step.cohort] = awaited[step.cohort].max(last_operand(step));
        }
        let deciding = self.steps[self.width..].iter();
        let deciding = deciding.filter(|step| last_operand(step) == awaited[step.cohort]);
        deciding.min_by_key(|step| last_operand(step)).is_some_and(|step| step.is_window)
    }

    fn is_window_layer(&self, layer: usize) -> bool {
        layer.is_multiple_of(2) == self.starts_with_window
    }

    fn assign(&mut self, nesting: &[usize]) {
        // In this order, all operands of a cohort come before any of its members.
        let stage = |&number: &usize| (nesting[number], !self.steps[number].is_window);
        let order = (self.width..self.steps.len()).sorted_by_key(stage).collect_vec();
        let members = order.iter().copied().into_group_map_by(|&number| self.steps[number].cohort);
        for members in order.iter().filter_map(|number| members.get(number)) {
            let is_window = self.steps[members[0]].is_window;
            let operands = members.iter().flat_map(|&member| &self.steps[member].operands);
            let after = |step: &Step| step.layer + usize::from(is_window && step.is_window);
            let lowest = operands.map(|&operand| after(&self.steps[operand])).max().unwrap_or(0);
            let layer = lowest + usize::from(self.is_window_layer(lowest) != is_window);
            for &member in members {
                self.steps[member].layer = layer;
                for operand in self.steps[member].operands.clone() {
                    self.steps[operand].last_use = self.steps[operand].last_use.max(layer);
                }
            }
        }
    }

    /// The topmost layer, which computes scalars.
    fn top(&self) -> usize {
        let highest = self.steps.iter().map(|step| step.layer).max().unwrap_or(0);
        highest + usize::from(self.is_window_layer(highest))
    }

    /// The steps of `layer` and those in `carried`, over an input that has the latter as columns.
    /// Literals are never carried, but repeated.
    fn express(&self, graph: &mut Graph, layer: usize, carried: &[usize]) -> HashMap<usize, Expr> {
        let mut exprs = HashMap::default();
        for (column, &number) in carried.iter().enumerate() {
            exprs.insert(number, graph.column(column, graph.ty(self.steps[number].expr)));
        }
        for (number, step) in self.steps.iter().enumerate().skip(self.width) {
            if graph.as_literal(step.expr).is_some() || step.layer == layer {
                let args: Exprs = step.operands.iter().map(|operand| exprs[operand]).collect();
                let expr =
                    if args.is_empty() { step.expr } else { graph.with_args(step.expr, args) };
                exprs.insert(number, expr);
            }
        }
        exprs
    }
}

/// Does what `calc` does in layers over `input`. `scalar_layer` builds those without windows.
fn stack_layers(
    graph: &mut Graph,
    calc: &Calc,
    input: Rel,
    scalar_layer: impl Fn(&mut Graph, Calc, Rel) -> Rel,
) -> Rel {
    let mut layers = Layers::of(graph, calc, input);
    let top = layers.top();
    let outputs = calc.exprs.iter().map(|&expr| layers.number(graph, expr)).collect_vec();
    let mut condition = calc.condition.map(|condition| layers.number(graph, condition));
    outputs.iter().chain(&condition).for_each(|&number| layers.steps[number].last_use = top + 1);
    let mut known_names: HashMap<usize, Name> =
        outputs.iter().copied().zip(calc.names.iter().copied()).rev().collect();
    known_names.extend(graph.names(input).iter().copied().enumerate());

    let (mut rel, mut carried) = (input, (0..layers.width).collect_vec());
    for layer in 0..=top {
        let computed = layers.express(graph, layer, &carried);
        let names: Names = if layer == top {
            carried.clone_from(&outputs);
            calc.names.clone()
        } else {
            let goes_on = |step: &Step| {
                (step.layer..step.last_use).contains(&layer)
                    && graph.as_literal(step.expr).is_none()
            };
            carried = layers.steps.iter().positions(goes_on).collect();
            let name = |(column, number)| carried_name(graph, known_names.get(number), column);
            carried.iter().enumerate().map(name).collect()
        };
        let exprs: Exprs = carried.iter().map(|number| computed[number]).collect();
        if layers.is_window_layer(layer) {
            let (window, columns) = window_over(graph, rel, &exprs, &names);
            rel = Builder::on(graph, window).project(columns, &names).build();
            continue;
        }
        let may_test = |number: usize| layer == top || !graph.has_over(layers.steps[number].expr);
        let ready = condition.take_if(|number| computed.contains_key(number) && may_test(*number));
        let calc = normalized(graph, Calc::new(exprs, names, ready.map(|it| computed[&it])));
        if calc.condition.is_some() || !is_identity(graph, &calc.exprs, rel) {
            rel = scalar_layer(graph, calc, rel);
        }
    }
    rel
}

/// A step keeps the name that a user gave it. Any other is named by its position.
fn carried_name(graph: &Graph, known: Option<&Name>, column: usize) -> Name {
    let is_given = |name: &Name| {
        let text = graph.text(*name);
        !text.starts_with('$') || text.starts_with("$EXPR")
    };
    known.copied().filter(is_given).unwrap_or_else(|| graph.name(&format!("${column}")))
}
