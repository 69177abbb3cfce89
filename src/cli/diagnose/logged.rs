//! The firings of a log, for `trace` and `report`.

use hepegg::audit::{Auditor, Firing, Summary};
use hepegg::{Error, ErrorKind, Result};

use super::run::RunArgs;
use crate::input::reader;
use crate::log;

pub struct Logged {
    pub auditor: Auditor,
    firings: Box<dyn Iterator<Item = Result<Firing>>>,
    only: Vec<String>,
    without: Vec<String>,
    left: usize,
    watch: Summary,
}

#[derive(clap::Args)]
pub struct LogArgs {
    /// PLAN is a log of Calcite's planners, as for `audit`; only standard input needs this said
    #[arg(long)]
    log: bool,
    /// Of a log, show only the firings of this rule; may repeat
    #[arg(long, value_name = "RULE")]
    only: Vec<String>,
}

impl LogArgs {
    /// The firings, if the plan is a log. The program then only declares operators.
    pub fn open(&self, run: &RunArgs) -> Result<Option<Logged>> {
        let path = &run.plan.plan;
        if !self.log && self.only.is_empty() && !log::is_log(path) {
            return Ok(None);
        }
        let reader = reader(run.plan.schema.load()?, &run.program.load()?);
        let mut firings = log::firings(path)?
            .filter(|it| !it.as_ref().is_ok_and(|it| it.lost.is_some()))
            .peekable();
        firings.peek().ok_or_else(|| log::without_plans(path))?;
        Ok(Some(Logged {
            auditor: Auditor::new(reader),
            firings: Box::new(firings),
            only: self.only.clone(),
            without: run.without.clone(),
            left: run.stop_after.unwrap_or(usize::MAX),
            watch: Summary::default(),
        }))
    }
}

impl Logged {
    /// The next firing to show. There is none after a loop has been noticed.
    pub fn next(&mut self) -> Result<Option<Firing>> {
        while self.left > 0
            && self.watch.loops().is_empty()
            && let Some(firing) = self.firings.next().transpose()?
        {
            self.watch.watch_for_loop(&firing);
            let is_asked = self.only.is_empty() || self.only.contains(&firing.rule);
            if is_asked && !self.without.contains(&firing.rule) {
                self.left -= 1;
                return Ok(Some(firing));
            }
        }
        Ok(None)
    }

    /// The loop that ended the firings, if one did.
    pub fn error(&self) -> Option<Error> {
        Some(Error::new(ErrorKind::Endless, log::loop_heading(self.watch.loops().first()?)))
    }
}
