//! Reading one plan, or every query in a folder.

use std::path::Path;

use hepegg::format::Reader;
use hepegg::program::Program;
use hepegg::{Plan, Result};
use itertools::Itertools;

use crate::input::{PlanArgs, files_in, load};
use crate::output::warn;

pub struct Workload {
    /// The schema's text.
    pub schema: String,
    pub names: Vec<String>,
    pub plans: Vec<Plan>,
}

impl Workload {
    /// A reader of further plans on the same tables.
    pub fn reader(&self, program: &Program) -> Reader {
        let catalog = self.plans.first().map(|plan| plan.graph.catalog().clone());
        crate::input::reader(catalog.unwrap_or_default(), program)
    }

    pub fn load(args: &PlanArgs, program: &Program) -> Result<Self> {
        let name =
            |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if !args.plan.is_dir() {
            let (schema, plan) = args.load_with_schema(program)?;
            return Ok(Self { schema, names: vec![name(&args.plan)], plans: vec![plan] });
        }
        let (files, (schema, catalog)) = (files_in(&args.plan)?, args.schema.load_with_text()?);
        let reader = crate::input::reader(catalog, program);
        let plans: Vec<Plan> = files.iter().map(|path| reader.read(load(path)?)).try_collect()?;
        plans.iter().flat_map(|plan| &plan.warnings).unique().for_each(warn);
        let names = files.iter().map(|path| name(path)).collect();
        let schema =
            if schema.text().is_empty() { hepegg::format::SAMPLE_SCHEMA } else { schema.text() };
        Ok(Self { schema: schema.into(), names, plans })
    }
}
