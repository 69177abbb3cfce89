//! Row counts that are known for some plans.

use serde::Deserialize;

use super::estimate::Cardinality;
use super::identity::identity;
use crate::format::Reader;
use crate::plan::{Aggregate, Graph, Kind, Rel};
use crate::util::HashMap;
use crate::{Result, Source};

/// The true rows of sub-plans. A count holds for every plan with the same tables and conditions,
/// in any order of joins and filters and with any projections.
///
/// ```
/// use hepegg::format::Reader;
/// use hepegg::saturate::{Cardinalities, CostModel, StatisticsCost};
///
/// let line = r#"{"plan": "SELECT * FROM dept d, emp e WHERE d.deptno = e.deptno", "rows": 9}"#;
/// let model = StatisticsCost.with_cardinality(Cardinalities::read(line, &Reader::new())?);
/// let mut plan = Reader::new().read("SELECT ename FROM emp JOIN dept USING (deptno)")?;
/// assert_eq!(model.rows(&mut plan.graph, plan.root), 9.0);
/// # Ok::<(), hepegg::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cardinalities(HashMap<u64, f64>);

#[derive(Deserialize)]
struct Line {
    #[serde(alias = "query", alias = "sql")]
    plan: String,
    rows: serde_json::Number,
}

impl Cardinalities {
    /// Reads JSON lines of `{"plan", "rows"}`, in which a plan is SQL, plan text or plan JSON.
    /// For an aggregate of all rows, such as `SELECT COUNT(*)`, the count is that of its input.
    pub fn read(source: impl Into<Source>, reader: &Reader) -> Result<Self> {
        let (source, mut known, mut end) = (source.into(), Self::default(), 0);
        for text in source.text().split_inclusive('\n') {
            let span = end..end + text.trim_end().len();
            end += text.len();
            if span.is_empty() {
                continue;
            }
            let complain = |message: String| source.error(span.clone(), message);
            let line: Line = serde_json::from_str(text.trim_end()).map_err(|error| {
                let help = r#"each line must be like {"plan": "SELECT ...", "rows": 12}"#;
                complain(error.to_string().replace(" at line 1 ", " at ")).with_help(help)
            })?;
            let rows = line.rows.as_f64().filter(|rows| *rows >= 0.0);
            let rows = rows.ok_or_else(|| complain(format!("{} is not a count", line.rows)))?;
            let plan = reader.read(Source::new("plan", line.plan));
            let mut plan = plan.map_err(|error| complain(error.to_string()))?;
            let rel = counted(&plan.graph, plan.root);
            if let Some(before) = known.insert(&mut plan.graph, rel, rows).filter(|&it| it != rows)
            {
                let message = format!("an earlier line has given {before} for the same rows");
                return Err(complain(message).with_help("keep one of the two lines"));
            }
        }
        Ok(known)
    }

    /// Notes the rows of the plan under `rel`, and gives the count that they had before.
    pub fn insert(&mut self, graph: &mut Graph, rel: Rel, rows: f64) -> Option<f64> {
        self.0.insert(identity(graph, rel), rows)
    }
}

/// The input of an aggregate of all rows at the top of a plan, or else the plan.
fn counted(graph: &Graph, root: Rel) -> Rel {
    let top = if graph.kind(root) == Kind::Project { graph.input(root) } else { root };
    let is_total = graph.get::<Aggregate>(top).is_some_and(|op| op.group.is_empty());
    if is_total { graph.input(top) } else { root }
}

impl Cardinality for Cardinalities {
    fn rows(&self, graph: &mut Graph, rel: Rel, _: f64) -> Option<f64> {
        self.0.get(&identity(graph, rel)).copied()
    }
}
