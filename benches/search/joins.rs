//! Saturation on a workload of joins: its time and memory, and its distance from the optimum.

use std::path::Path;
use std::time::Instant;

use hepegg::Result;
use hepegg::format::{Reader, read_schema, read_statistics};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::rule::SharedRule;
use hepegg::saturate::{Budget, Found, Search, StatisticsCost, Stop};

use super::optimum::optimum;
use super::shared::Workload;
use super::spread;

pub struct Queries {
    workload: Workload,
    reader: Reader,
    program: Program,
}

impl Queries {
    pub fn read(folder: &Path, program: Program) -> Result<Self> {
        let workload = Workload::read(folder);
        let mut catalog = read_schema(&workload.schema)?;
        let row_counts = std::fs::read_to_string(folder.join("row_counts.csv"));
        read_statistics(row_counts.expect("a workload has `row_counts.csv`"), &mut catalog)?;
        Ok(Self { workload, reader: Reader::new().catalog(catalog), program })
    }

    fn search(&self, query: &str, budget: Budget) -> Result<Found> {
        let hep = HepPlanner::new(&self.program).run(self.reader.read(query)?)?;
        Ok(Search::new(&self.program).with_cost(StatisticsCost).with_budget(budget).run(hep))
    }

    /// From the SQL to the text of the plan and its steps, with the e-graph freed. Both runs count.
    pub fn time(&self, budget: Budget) -> Result<()> {
        println!("\n{} under {budget:?}", self.workload.name);
        println!("query   hep/found  steps  seconds  on a core  matches  stop");
        let [mut ratios, mut lengths, mut times, mut core_times] = [const { Vec::new() }; 4];
        let mut repeated = 0;
        for (name, query) in &self.workload.queries {
            let (mut seconds, mut on_core) = (0.0, f64::NAN);
            let mut run = || -> Result<_> {
                let (start, core_start) = (Instant::now(), core_seconds());
                let found = self.search(query, budget)?;
                let printed = (found.plan.to_text()?, found.steps());
                let figures = (found.hep_cost / found.cost, found.spent.matches, found.stop);
                drop(found);
                seconds = start.elapsed().as_secs_f64().max(seconds);
                on_core = (core_seconds() - core_start).max(on_core);
                Ok((printed, figures))
            };
            let (first, second) = (run()?, run()?);
            repeated += usize::from(first == second);
            let ((_, steps), (ratio, matches, stop)) = first;
            let steps = steps.len();
            println!(
                "{name:6} {ratio:10.3e} {steps:6} {seconds:8.3} {on_core:10.3} {matches:8}  {stop}"
            );
            ratios.push(ratio);
            lengths.push(steps as f64);
            times.push(seconds);
            core_times.push(on_core);
        }
        let (cheaper, costlier) = (count(&ratios, |r| r > 1.0), count(&ratios, |r| r < 1.0));
        println!("of {}, cheaper than Hep on {cheaper}, costlier on {costlier}", ratios.len());
        println!("two runs give the same plan and steps on {repeated}");
        println!("hep/found: {}", spread(ratios));
        println!("steps: {}", spread(lengths));
        println!("seconds: {}", spread(times));
        println!("seconds on a core: {}", spread(core_times));
        println!(
            "peak memory: {}",
            peak_megabytes().map_or("not known".into(), |mb| format!("{mb} MB"))
        );
        Ok(())
    }

    /// Each query that is one block of at most so many joined tables.
    pub fn against_optimum(&self, budget: Budget, most_tables: usize) -> Result<()> {
        println!("\n{} under {budget:?}", self.workload.name);
        println!("query  tables         optimum  found/optimum  joins alone  matches  stop");
        let moves_projections = |rule: &SharedRule| rule.spec().name() == "PROJECT_JOIN_TRANSPOSE";
        let narrows = self.program.rules().iter().any(moves_projections);
        let (mut excesses, mut join_excesses, mut saturated) = (Vec::new(), Vec::new(), 0);
        for (name, query) in &self.workload.queries {
            let plan = self.reader.read(query)?;
            if plan.to_text()?.matches("TableScan").count() > most_tables {
                continue;
            }
            let Some(best) = optimum(plan, &StatisticsCost, narrows) else { continue };
            let Found { cost, spent, stop, .. } = self.search(query, budget)?;
            let (excess, joins) =
                (cost / best.cost, (cost - best.fixed) / (best.cost - best.fixed));
            let (tables, best, matches) = (best.tables, best.cost, spent.matches);
            println!(
                "{name:6} {tables:6} {best:15.0} {excess:14.4} {joins:12.4} {matches:8}  {stop}"
            );
            saturated += usize::from(stop == Stop::Saturated);
            excesses.push(excess);
            join_excesses.push(joins);
        }
        println!("{} queries, of which {saturated} saturate", excesses.len());
        for (what, values) in [("found/optimum", excesses), ("joins alone", join_excesses)] {
            println!("{what}: within 1% on {}; {}", count(&values, |e| e <= 1.01), spread(values));
        }
        Ok(())
    }
}

fn count(values: &[f64], holds: fn(f64) -> bool) -> usize {
    values.iter().filter(|&&value| holds(value)).count()
}

/// The time that this thread has run, which other work on the machine hardly changes. Only Linux
/// tells it, or the peak memory.
fn core_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    stat.split(' ').next().and_then(|nanos| nanos.parse().ok()).unwrap_or(f64::NAN) / 1e9
}

fn peak_megabytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? / 1024)
}
