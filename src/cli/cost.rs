//! Choosing what plans cost.

use std::path::PathBuf;
use std::sync::Arc;

use hepegg::format::Reader;
use hepegg::saturate::{CalciteCost, Cardinalities, CostModel, StatisticsCost};
use hepegg::{Result, Source};

use crate::input::{SchemaArgs, bad_input, load_or_warn};

#[derive(clap::Args)]
pub struct CostArgs {
    /// What plans cost [default: statistics with --stats or --cardinalities, else calcite]
    #[arg(long, value_name = "MODEL")]
    cost: Option<Model>,
    /// True row counts of sub-plans: JSON lines of {"plan", "rows"}
    #[arg(long, value_name = "FILE")]
    cardinalities: Option<PathBuf>,
}

impl CostArgs {
    /// `reader` reads the plans whose cardinalities are given.
    pub fn load(&self, schema: &SchemaArgs, reader: &Reader) -> Result<Costs> {
        let cardinalities = self.cardinalities.as_deref().map(load_or_warn).transpose()?;
        Costs::new(self.cost, schema.has_statistics(), cardinalities, reader)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Model {
    /// Calcite's default estimates and costs
    Calcite,
    /// Values read and rows handled, estimated from statistics and keys
    Statistics,
}

pub struct Costs {
    pub name: &'static str,
    pub model: Arc<dyn CostModel>,
}

impl Costs {
    pub fn new(
        model: Option<Model>,
        has_statistics: bool,
        cardinalities: Option<Source>,
        reader: &Reader,
    ) -> Result<Self> {
        let statistics = |model| Self { name: "statistics", model };
        Ok(match (model, cardinalities) {
            (Some(Model::Calcite), Some(_)) => {
                return Err(bad_input("Calcite's costs rest on Calcite's own estimates")
                    .with_help("cardinalities go with the cost `statistics`"));
            }
            (_, Some(source)) => {
                let known = Cardinalities::read(source, reader)?;
                statistics(Arc::new(StatisticsCost.with_cardinality(known)))
            }
            (Some(Model::Statistics), _) => statistics(Arc::new(StatisticsCost)),
            (None, _) if has_statistics => statistics(Arc::new(StatisticsCost)),
            _ => Self { name: "calcite", model: Arc::new(CalciteCost) },
        })
    }
}
