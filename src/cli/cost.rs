//! Choosing what plans cost.

use hepegg::plan::{Graph, Rel};
use hepegg::saturate::{CalciteCost, CostModel, StatisticsCost};

use crate::input::SchemaArgs;

#[derive(clap::Args)]
pub struct CostArgs {
    /// What plans cost [default: statistics with --stats, else calcite]
    #[arg(long, value_name = "MODEL")]
    cost: Option<Model>,
}

impl CostArgs {
    pub fn model(&self, schema: &SchemaArgs) -> Model {
        let usual = if schema.has_statistics() { Model::Statistics } else { Model::Calcite };
        self.cost.unwrap_or(usual)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Model {
    /// Calcite's default estimates and costs
    Calcite,
    /// Rows handled, estimated from statistics and keys
    Statistics,
}

impl Model {
    fn costs(self) -> &'static dyn CostModel {
        if self == Self::Calcite { &CalciteCost } else { &StatisticsCost }
    }
}

impl CostModel for Model {
    fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
        self.costs().own_cost(graph, rel)
    }

    fn input_runs(&self, graph: &mut Graph, rel: Rel, position: usize) -> f64 {
        self.costs().input_runs(graph, rel, position)
    }

    fn sub_query_runs(&self, graph: &mut Graph, rel: Rel, plan: Rel) -> f64 {
        self.costs().sub_query_runs(graph, rel, plan)
    }
}
