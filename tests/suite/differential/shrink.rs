//! Making a failing trial small.

use hepegg::Plan;
use hepegg::hep::{Firing, HepPlanner, Observer};
use hepegg::plan::{Filter, Graph, Join, Op, Rel};
use hepegg::program::Program;
use itertools::Itertools;

use super::Input;

/// The plan as it is after so many firings, with a program of one more firing of `rule`.
pub fn at_firing(input: &Input, firings: usize, rule: &str) -> Option<Input> {
    struct Last(Plan, usize);

    impl Observer for Last {
        fn fired(&mut self, graph: &mut Graph, _: &Firing, root: Rel) -> hepegg::Result<()> {
            if self.1 > 0 {
                let root = graph.snapshot(root);
                *self = Self(Plan::new(graph.clone(), root), self.1 - 1);
            }
            Ok(())
        }
    }

    let (program, mut last) =
        (Program::parse(&input.program).ok()?, Last(input.plan.clone(), firings));
    _ = HepPlanner::new(&program).with_budget(firings).run_observed(input.plan.clone(), &mut last);
    Input::new(&last.0, format!("limit 1\nrule {rule}\n"))
}

/// Takes any smaller input that still `fails`, until there is none.
pub fn shrink(mut input: Input, mut fails: impl FnMut(&Input) -> bool) -> Input {
    loop {
        let programs = smaller_programs(&input.program);
        let programs = programs.into_iter().map(|program| Input { program, ..input.clone() });
        let mut graph = input.plan.graph.clone();
        let mut roots = graph.inputs(input.plan.root).to_vec();
        roots.retain(|&root| !graph.signature(root).is_correlated());
        roots.extend(smaller_plans(&mut graph, input.plan.root));
        let plan = |root| Input::new(&Plan::new(graph.clone(), root), input.program.clone());
        match programs.chain(roots.into_iter().filter_map(plan)).find(&mut fails) {
            Some(smaller) => input = smaller,
            None => return input,
        }
    }
}

/// The program without one line, one pair of braces, or one rule of a list.
fn smaller_programs(program: &str) -> Vec<String> {
    let lines = program.lines().collect_vec();
    let without = |dropped: &[usize]| -> String {
        let kept = lines.iter().enumerate().filter(|(index, _)| !dropped.contains(index));
        kept.map(|(_, line)| format!("{line}\n")).collect()
    };
    let (mut programs, mut open) = (Vec::new(), Vec::new());
    for (index, line) in lines.iter().enumerate() {
        let words = line.split(' ').collect_vec();
        match words[..] {
            // The plan may use an operator, and Calcite may need a limit to answer at all.
            ["operator" | "limit", ..] => {}
            [.., "{"] => open.push(index),
            ["}"] => programs.extend(open.pop().map(|start| without(&[start, index]))),
            _ => programs.push(without(&[index])),
        }
        if matches!(words[..], ["rules" | "register", _, _, ..]) {
            programs.extend((1..words.len()).map(|dropped| {
                let shorter = [&words[..dropped], &words[dropped + 1..]].concat().join(" ");
                [&lines[..index], &[&shorter], &lines[index + 1..]].concat().join("\n") + "\n"
            }));
        }
    }
    programs
}

/// Plans with the types of the one at `rel`, and one operator or one term of a condition fewer.
fn smaller_plans(graph: &mut Graph, rel: Rel) -> Vec<Rel> {
    let (op, inputs) = (graph.op(rel), graph.inputs(rel).to_vec());
    let mut plans = inputs.clone();
    plans.retain(|&input| graph.types(input) == graph.types(rel) && op.variables().is_empty());
    if let Op::Filter(Filter { condition, .. }) | Op::Join(Join { condition, .. }) = op {
        let terms = graph.args(condition).iter().copied();
        for term in
            terms.filter(|&term| graph.ty(term).kind == graph.ty(condition).kind).collect_vec()
        {
            let simpler =
                op.clone().map_scalars(|scalar| if scalar == condition { term } else { scalar });
            plans.push(graph.copy(rel, simpler, &inputs));
        }
    }
    for (position, &input) in inputs.iter().enumerate() {
        for smaller in smaller_plans(graph, input) {
            let inputs = [&inputs[..position], &[smaller], &inputs[position + 1..]].concat();
            plans.push(graph.with_inputs(rel, &inputs));
        }
    }
    plans
}
