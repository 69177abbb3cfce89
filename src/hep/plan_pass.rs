//! Running a whole-plan pass as one firing, from root to root.

use std::sync::LazyLock;

use super::attempt::{Planner, check_signature};
use super::{Attempt, AttemptResult, Firing, HepPlanner, OneWay, Pass};
use crate::Result;
use crate::passes::{Interlude, PlanPass};
use crate::plan::{Graph, Rel};
use crate::program::{Program, ProgramReader};
use crate::rule::{Meaning, Operand, RuleSpec, SharedRule};

impl PlanPass {
    /// The rule that stands for the pass in firings. It runs the pass on the plan that it matches.
    pub fn rule(self) -> SharedRule {
        static RULES: LazyLock<[SharedRule; 3]> = LazyLock::new(|| {
            PlanPass::ALL.map(|pass| {
                RuleSpec::new(pass.name(), Operand::any()).with(move |graph, call| {
                    let plan = graph.snapshot(call[0]);
                    let result =
                        pass.run(graph, plan, run_interlude).map_err(|error| call.fail(error));
                    result.ok().filter(|&result| graph.snapshot(result) != plan)
                })
            })
        });
        RULES[self as usize].clone()
    }
}

fn run_interlude(graph: &mut Graph, interlude: Interlude, root: Rel) -> Result<Rel> {
    static PROGRAMS: LazyLock<[Program; 5]> = LazyLock::new(|| {
        let reader = Interlude::rules().into_iter().fold(ProgramReader::new(), ProgramReader::rule);
        Interlude::ALL.map(|it| reader.read(it.source()).expect("a built-in program is valid"))
    });
    let earlier = graph.take_corrections();
    let log = HepPlanner::new(&PROGRAMS[interlude as usize]).run_in(graph, root, &mut ())?;
    let made = log.departures.iter().map(|departure| departure.correction);
    earlier.into_iter().chain(made).for_each(|correction| graph.corrects(correction.fault));
    Ok(log.root)
}

impl Planner<'_, '_> {
    /// What `pass` makes of the plan under `root`. It counts as a firing if more than names change.
    pub(super) fn run_pass(&mut self, pass: PlanPass, root: Rel) -> Result<Rel> {
        let (run, rule) = (&mut *self.run, pass.rule());
        if run.firings.len() >= run.stop_after {
            return Ok(root);
        }
        let result = pass.run(run.graph, root, run_interlude)?;
        check_signature(run.graph, &rule, root, result)?;
        let [old, new] = [root, result].map(|rel| run.exact_id(rel));
        let fires = run.graph.normal(old) != run.graph.normal(new);
        run.note_departures(&rule, fires);
        let operators: Vec<_> = run.graph.operators([root]).into_iter().collect();
        let attempt = Attempt {
            rule: &rule,
            operators: &operators,
            root,
            instruction: self.instruction,
            result: if fires { AttemptResult::Replaced(result) } else { AttemptResult::NoOp },
            unmet: None,
        };
        run.observer.attempted(run.graph, &attempt)?;
        if fires {
            let [before, after] = [root, result].map(|rel| run.graph.signature(rel));
            // Left rows with equal values come to share the rows that a LIMIT picks.
            let narrows = pass != PlanPass::Trim && before.is_volatile();
            let meaning = if narrows { Meaning::Narrowing } else { Meaning::Equivalent };
            let firing = Firing {
                rule: rule.clone(),
                old,
                new,
                one_way: OneWay::between(before, after, meaning),
            };
            run.any_one_way |= firing.one_way.is_some();
            run.observer.fired(run.graph, &firing, result)?;
            run.firings.push(firing);
            run.ages.push(0);
        }
        let (instruction, firings) = (self.instruction, usize::from(fires));
        run.observer.0.ended(&Pass { rules: &[rule], instruction, firings, reached_limit: false });
        Ok(result)
    }
}
