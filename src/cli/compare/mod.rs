//! `hepegg compare`

mod folder;
mod plot;
mod report;
mod trials;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use hepegg::diagnose::Extent;
use hepegg::format::Reader;
use hepegg::hep::Outcome;
use hepegg::plan::Catalog;
use hepegg::program::Program;
use hepegg::saturate::{Ablation, Budget, CurvePoint, Found, Search, Start, Stop, Strategy};
use hepegg::{Plan, Result};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use crate::cost::{CostArgs, Costs};
use crate::input::{BudgetArgs, PlanArgs, ProgramArgs, bad_input, load_program, reader};
use crate::output::Done;
use crate::output::{FormArgs, Status, print, warn};

const EXAMPLES: &str = "Examples:
  hepegg compare query.sql --schema schema.sql --stats rows.csv --program my.hep
  hepegg compare queries/ --schema schema.sql --search all --csv --svg plot.svg
  hepegg compare queries/ --schema schema.sql --baseline heuristic-join-order --program my.hep --ablate --curve";

/// Search for a cheaper plan than Hep's with the same rules; PLAN may be a folder of queries
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    program: ProgramArgs,
    /// Have Hep run this program instead; the search still uses the rules of --program
    #[arg(long, value_name = "PROGRAM")]
    baseline: Option<PathBuf>,
    /// Leave a rule out of --program; may repeat
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    without: Vec<String>,
    /// Also search without each rule in turn, and show what that costs
    #[arg(long, conflicts_with = "best")]
    ablate: bool,
    /// Also search under smaller budgets of matches, and show cost against budget; --svg plots that
    #[arg(long, conflicts_with = "best")]
    curve: bool,
    #[command(flatten)]
    budget: BudgetArgs,
    /// The searches to run, with commas between them
    #[arg(long, value_delimiter = ',', default_value = "saturation")]
    search: Vec<Kind>,
    /// What each search starts with
    #[arg(long, default_value = "hep")]
    from: Origin,
    #[command(flatten)]
    cost: CostArgs,
    /// Let a search drop the result's column names, as Hep may; keeping them can take a Project
    #[arg(long)]
    any_names: bool,
    /// Stop a search at this many e-nodes
    #[arg(long, value_name = "COUNT", default_value_t = Budget::default().nodes)]
    max_nodes: usize,
    /// Stop a search after this many matches
    #[arg(long, value_name = "COUNT", default_value_t = Budget::default().matches)]
    max_matches: usize,
    /// Stop a search after this many iterations
    #[arg(long, value_name = "COUNT", default_value_t = Budget::default().iterations)]
    max_iterations: usize,
    /// Print JSON: one object, or for a folder one line for each query
    #[arg(long, group = "format")]
    json: bool,
    /// Print CSV, with a line for each query and search
    #[arg(long, group = "format")]
    csv: bool,
    /// Print only the cheapest plan
    #[arg(long, group = "format")]
    best: bool,
    #[command(flatten)]
    form: FormArgs,
    /// Add times to JSON and CSV, which then differ from run to run
    #[arg(long)]
    timings: bool,
    /// Plot how much cheaper each search's plans are
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write the first search's e-graph for Graphviz
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    /// Write the first search's e-graph as egraph-serialize's JSON
    #[arg(long, value_name = "FILE")]
    egraph: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// All the rules at once
    Saturation,
    /// The program's instructions in turn, but nothing is replaced
    Staged,
    /// VolcanoPlanner's rule queue
    Volcano,
    /// All three
    All,
}

#[derive(Clone, Copy, ValueEnum)]
enum Origin {
    /// Every plan that Hep passed through
    Hep,
    /// The input alone
    Input,
}

/// A query's name, and Hep's entry followed by the searches', or else what went wrong.
type Row = (String, Result<Vec<Entry>, String>);

/// One planner's result for one query.
struct Entry {
    planner: String,
    cost: f64,
    /// Hep's cost over this one.
    ratio: f64,
    plan: Printed,
    time: Duration,
    /// For a search: why it stopped, and what it spent.
    ending: Option<(Stop, Budget)>,
    /// The rules from the input to the plan, if they are wanted.
    steps: Option<Vec<String>>,
    /// For a search, with `--curve`.
    curve: Vec<CurvePoint>,
    /// For a search, with `--ablate`.
    ablations: Vec<Ablation>,
}

/// The programs that are compared.
struct Programs {
    searched: Program,
    baseline: Option<Program>,
}

impl Programs {
    fn load(args: &Args) -> Result<Self> {
        let mut searched = args.program.load()?;
        for name in &args.without {
            let rule = searched.find_rule(name)?;
            if !searched.rules().iter().any(|it| it.spec().name() == rule.spec().name()) {
                return Err(bad_input(format!("the program has no {name} to leave out")));
            }
            searched = searched.without(&rule);
        }
        let baseline = args.baseline.as_deref().map(load_program).transpose()?;
        if let Some(externs @ [_, ..]) = baseline.as_ref().map(Program::externs).as_deref() {
            warn(format!(
                "the baseline is inexact: these exist only in Java: {}",
                externs.join(", ")
            ));
        }
        Ok(Self { searched, baseline })
    }

    fn for_hep(&self) -> &Program {
        self.baseline.as_ref().unwrap_or(&self.searched)
    }

    /// Plans have Hep's settings, and may hold the operators that either program declares.
    fn reader(&self, catalog: Arc<Catalog>) -> Reader {
        reader(catalog, self.for_hep()).classes(self.searched.classes().iter().cloned())
    }
}

struct Printed {
    /// In the form that `--to` gives.
    text: String,
    operators: usize,
    has_sub_queries: bool,
}

impl Args {
    fn printed(&self, plan: &Plan) -> Result<Printed> {
        let Extent { operators, has_sub_queries, .. } = Extent::of(plan);
        let text = self.form.render(plan, self.plan.schema.dialects)?;
        Ok(Printed { text, operators, has_sub_queries })
    }

    fn searches(&self) -> Vec<Strategy> {
        let strategies = |kind: &Kind| match kind {
            Kind::Saturation => &[Strategy::Saturation][..],
            Kind::Staged => &[Strategy::Staged],
            Kind::Volcano => &[Strategy::Volcano],
            Kind::All => &[Strategy::Saturation, Strategy::Staged, Strategy::Volcano],
        };
        self.search.iter().flat_map(strategies).copied().unique().collect()
    }

    fn search<'p>(&self, program: &'p Program, costs: &Costs) -> Search<'p> {
        let budget = Budget::default().with_nodes(self.max_nodes).with_matches(self.max_matches);
        let budget = budget.with_iterations(self.max_iterations);
        let search = Search::new(program).with_budget(budget).with_start(match self.from {
            Origin::Hep => Start::Hep,
            Origin::Input => Start::Input,
        });
        let search = search.with_cost(costs.model.clone());
        if self.any_names { search.with_any_names() } else { search }
    }

    /// Runs Hep and then each search, which `finish` may add to or keep.
    fn compare(
        &self,
        programs: &Programs,
        costs: &Costs,
        plan: Plan,
        bar: &ProgressBar,
        mut finish: impl FnMut(&mut Entry, Found),
    ) -> Result<Vec<Entry>> {
        let (input, start) = (self.ablate.then(|| plan.clone()), Instant::now());
        let hep = self.budget.planner(programs.for_hep()).run(plan)?;
        let mut entries = vec![Entry {
            planner: "hep".into(),
            time: start.elapsed(),
            cost: 0.0,
            ratio: 1.0,
            plan: self.printed(&hep.plan)?,
            ending: None,
            steps: Some(
                hep.firings.iter().map(|firing| firing.rule.spec().name().into()).collect(),
            ),
            curve: Vec::new(),
            ablations: Vec::new(),
        }];
        // The last search gets the run itself, and not a copy.
        let strategies = self.searches();
        for (hep, strategy) in std::iter::repeat_n(hep, strategies.len()).zip(strategies) {
            let bar = bar.clone();
            bar.set_prefix(strategy.to_string());
            let search = self.search(&programs.searched, costs).with_strategy(strategy);
            let search = search.with_progress(move |spent| {
                bar.set_position(spent.matches as u64);
                bar.set_message(format!("{} nodes", spent.nodes));
            });
            let run_hep = |program: &Program| -> Result<Outcome> {
                match (&programs.baseline, &input) {
                    (None, Some(input)) => self.budget.planner(program).run(input.clone()),
                    _ => Ok(hep.clone()),
                }
            };
            let curve = if self.curve { search.curve(&hep) } else { Vec::new() };
            let ablations = if self.ablate { search.ablations(run_hep)? } else { Vec::new() };
            let start = Instant::now();
            let found = search.run(hep);
            entries[0].cost = found.hep_cost;
            let ratio = (found.hep_cost / found.cost).min(f64::MAX);
            let mut entry = Entry {
                planner: strategy.to_string(),
                time: start.elapsed(),
                cost: found.cost,
                ratio: if found.beats_hep() { ratio } else { 1.0 },
                plan: self.printed(&found.plan)?,
                ending: Some((found.stop, found.spent)),
                steps: None,
                curve,
                ablations,
            };
            finish(&mut entry, found);
            entries.push(entry);
        }
        Ok(entries)
    }
}

pub fn run(args: &Args) -> Done {
    let programs = Programs::load(args)?;
    if args.csv && args.curve && args.ablate {
        let error = bad_input("--curve and --ablate give different tables");
        return Err(error.with_help("ask for one at a time, or for --json").into());
    }
    let reader = programs.reader(args.plan.schema.load()?);
    let costs = args.cost.load(&args.plan.schema, &reader)?;
    if args.plan.plan.is_dir() {
        return folder::run(args, &programs, &reader, &costs);
    }
    let bar = progress_bar(args.max_matches, "{prefix}: {pos}/{len} matches, {msg}, {elapsed}");
    let (mut exported, mut warnings) = (None, Vec::new());
    let entries =
        args.compare(&programs, &costs, args.plan.read(&reader)?, &bar, |entry, found| {
            let is_wanted = !args.best && !args.csv;
            entry.steps =
                is_wanted.then(|| found.steps().iter().map(ToString::to_string).collect());
            warnings.extend(found.plan.warnings.iter().cloned());
            if exported.is_none() && (args.dot.is_some() || args.egraph.is_some()) {
                exported = Some(found);
            }
        })?;
    bar.finish_and_clear();
    warnings.iter().unique().for_each(warn);

    let name = args.plan.plan.file_stem().filter(|&stem| stem != "-");
    let name = name.map_or("query".into(), |stem| stem.to_string_lossy().into_owned());
    let rows = [(name, Ok(entries))];
    let entries = rows[0].1.as_deref().unwrap_or_default();
    match entries.iter().min_by(|a, b| a.cost.total_cmp(&b.cost)) {
        Some(best) if args.best => print(&best.plan.text)?,
        _ if args.json => print(&format!("{}\n", report::json(args, &costs, entries)))?,
        _ if args.csv => print(&folder::csv(args, &rows))?,
        _ => print(&(report::text(&costs, entries) + &trials::text(&rows)))?,
    }
    save(args.svg.as_deref(), || plot::svg(args, &rows))?;
    if let Some(found) = exported {
        save(args.dot.as_deref(), || found.to_dot())?;
        save(args.egraph.as_deref(), || found.to_serialized())?;
    }
    Ok(Status::Done)
}

/// A line on standard error, if that is a terminal.
fn progress_bar(length: usize, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is fixed");
    ProgressBar::new(length as u64)
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear)
}

fn save(path: Option<&Path>, text: impl FnOnce() -> String) -> Result<()> {
    path.map_or(Ok(()), |path| crate::output::save(path, &text()))
}
