//! The searches, the extractor and `compare`.

mod chains;
mod command;
mod estimates;
mod joins;
mod large;
mod optimum;
mod searches;
mod soundness;

use hepegg::Plan;
use hepegg::format::{Reader, read_schema};
use hepegg::hep::{HepPlanner, Outcome};
use hepegg::program::Program;
use hepegg::saturate::{Budget, Found, Search, Strategy};

const SHOP: &str = include_str!("../../schemas/shop.sql");
const STRATEGIES: [Strategy; 3] = [Strategy::Saturation, Strategy::Staged, Strategy::Volcano];

/// A program and a plan for it.
struct Case {
    program: Program,
    input: Plan,
}

impl Case {
    fn new(schema: &str, program: &str, plan: &str) -> Self {
        let program = Program::parse(program).unwrap();
        let reader = Reader::new().catalog(read_schema(schema).unwrap());
        let input = reader.classes(program.classes().iter().cloned()).read(plan).unwrap();
        Self { program, input }
    }

    fn hep(&self) -> Outcome {
        HepPlanner::new(&self.program).run(self.input.clone()).unwrap()
    }

    fn search(&self, configure: impl FnOnce(Search<'_>) -> Search<'_>) -> Found {
        configure(Search::new(&self.program)).run(self.hep())
    }
}

fn at_most(matches: usize) -> Budget {
    Budget::default().with_matches(matches)
}

fn text(found: &Found) -> String {
    found.plan.to_text().unwrap()
}

fn steps(found: &Found) -> Vec<String> {
    found.steps().iter().map(ToString::to_string).collect()
}
