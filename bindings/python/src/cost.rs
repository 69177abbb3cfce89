//! Cost models, and the Python functions that they may call.

use std::sync::{Arc, Mutex, Weak};

use hepegg::Plan;
use hepegg::plan::{Graph, Op, Rel};
use hepegg::saturate::{
    CalciteCost, Cardinalities, Cardinality, CardinalityCost, CostModel, StatisticsCost,
};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::error::Result;
use crate::plan::{Catalog, lock, to_sql};
use crate::program::Program;
use crate::{Named, source};

/// The operator that a cost or cardinality function is asked about.
#[pyclass(frozen, module = "hepegg")]
pub struct SubPlan {
    /// The graph, which is lent for the time of the call.
    plan: Arc<Mutex<Option<Plan>>>,
    #[pyo3(get)]
    kind: String,
    #[pyo3(get)]
    rows: f64,
    #[pyo3(get)]
    input_rows: Vec<f64>,
    #[pyo3(get)]
    own_cost: Option<f64>,
}

impl SubPlan {
    fn read<T>(&self, read: impl FnOnce(&Plan) -> Result<T>) -> Result<T> {
        let expired = || PyRuntimeError::new_err("a SubPlan lasts only for the call that got it");
        read(lock(&self.plan).as_ref().ok_or_else(expired)?)
    }
}

#[pymethods]
impl SubPlan {
    #[getter]
    fn text(&self) -> Result<String> {
        self.read(|plan| Ok(plan.graph.operator_text(plan.root)))
    }

    #[getter]
    fn types(&self) -> Result<Vec<String>> {
        self.read(|Plan { graph, root, .. }| {
            Ok(graph.types(*root).iter().map(|&ty| graph.type_text(ty)).collect())
        })
    }

    #[getter]
    fn tables(&self) -> Result<Vec<String>> {
        self.read(|Plan { graph, root, .. }| {
            let (mut tables, mut pending) = (Vec::new(), vec![*root]);
            while let Some(rel) = pending.pop() {
                if let Op::Scan(scan) = graph.op(rel) {
                    tables.push(scan.table.name.join("."));
                }
                pending.extend(graph.inputs(rel).iter().rev());
            }
            Ok(tables)
        })
    }

    fn to_text(&self) -> Result<String> {
        self.read(|plan| Ok(plan.to_text()?))
    }

    #[pyo3(signature = (dialect = None))]
    fn to_sql(&self, dialect: Option<&str>) -> Result<String> {
        self.read(|plan| to_sql(plan, dialect))
    }

    fn __repr__(&self) -> String {
        format!("<SubPlan {} of {} rows>", self.kind, self.rows)
    }
}

/// The first exception that a function raised. No function is called after it.
#[derive(Clone, Default)]
pub struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    pub fn check(&self) -> PyResult<()> {
        lock(&self.0).take().map_or(Ok(()), Err)
    }
}

struct Function {
    function: Arc<Py<PyAny>>,
    raised: Raised,
}

impl Function {
    fn call(
        &self,
        model: &dyn CostModel,
        (graph, rel): (&mut Graph, Rel),
        rows: f64,
        own_cost: Option<f64>,
    ) -> Option<f64> {
        let inputs = graph.inputs(rel).to_vec();
        let input_rows = inputs.into_iter().map(|input| model.rows(graph, input)).collect();
        if lock(&self.raised.0).is_some() {
            return None;
        }
        let kind = graph.class_name(rel).to_owned();
        let empty = Graph::new(hepegg::plan::Catalog::default(), Default::default());
        let lent = Plan::new(std::mem::replace(graph, empty), rel.stripped());
        let lent = Arc::new(Mutex::new(Some(lent)));
        let asked = SubPlan { plan: lent.clone(), kind, rows, input_rows, own_cost };
        let answer = Python::attach(|py| {
            match self.function.call1(py, (asked,))?.extract::<Option<f64>>(py)? {
                Some(number) if number.is_nan() || number < 0.0 => Err(PyValueError::new_err(
                    format!("a cost or cardinality function gave {number}; it must be 0 or more"),
                )),
                answer => Ok(answer),
            }
        });
        *graph = lock(&lent).take().expect("only this takes it").graph;
        answer.map_err(|error| *lock(&self.raised.0) = Some(error)).ok().flatten()
    }
}

struct OwnCost {
    function: Function,
    base: Arc<dyn CostModel>,
}

impl CostModel for OwnCost {
    fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
        let (rows, usual) = (self.base.rows(graph, rel), self.base.own_cost(graph, rel));
        self.function.call(&*self.base, (graph, rel), rows, Some(usual)).unwrap_or(usual)
    }

    fn rows(&self, graph: &mut Graph, rel: Rel) -> f64 {
        self.base.rows(graph, rel)
    }

    fn input_runs(&self, graph: &mut Graph, rel: Rel, position: usize) -> f64 {
        self.base.input_runs(graph, rel, position)
    }

    fn sub_query_runs(&self, graph: &mut Graph, rel: Rel, plan: Rel) -> f64 {
        self.base.sub_query_runs(graph, rel, plan)
    }
}

/// What a cost model is made of.
#[pyclass(frozen, module = "hepegg._native")]
pub struct Cost {
    is_calcites: bool,
    known: Option<Arc<Cardinalities>>,
    cardinality: Option<Arc<Py<PyAny>>>,
    own_cost: Option<Arc<Py<PyAny>>>,
}

#[pymethods]
impl Cost {
    #[new]
    fn new(
        py: Python<'_>,
        is_calcites: bool,
        own_cost: Option<Py<PyAny>>,
        cardinality: Option<Py<PyAny>>,
        known: Option<Named>,
        catalog: &Catalog,
        programs: Vec<Py<Program>>,
    ) -> Result<Self> {
        let read = |text| Cardinalities::read(source(text), &catalog.reader(&programs));
        let known = py.detach(|| known.map(read)).transpose()?.map(Arc::new);
        let [own_cost, cardinality] = [own_cost, cardinality].map(|it| it.map(Arc::new));
        Ok(Self { is_calcites, known, cardinality, own_cost })
    }
}

impl Cost {
    /// A model that has given no answer yet.
    pub fn model(&self) -> (Arc<dyn CostModel>, Raised) {
        let raised = Raised::default();
        let function =
            |it: &Arc<Py<PyAny>>| Function { function: it.clone(), raised: raised.clone() };
        let base: Arc<dyn CostModel> = match (self.known.clone(), &self.cardinality) {
            _ if self.is_calcites => Arc::new(CalciteCost),
            (Some(known), _) => {
                let look_up = move |graph: &mut Graph, rel, rows| known.rows(graph, rel, rows);
                Arc::new(StatisticsCost.with_cardinality(look_up))
            }
            (_, Some(cardinality)) => {
                Arc::<CardinalityCost>::new_cyclic(|model: &Weak<CardinalityCost>| {
                    let (model, function) = (model.clone(), function(cardinality));
                    StatisticsCost.with_cardinality(
                        move |graph: &mut Graph, rel: Rel, rows: f64| {
                            function.call(&*model.upgrade()?, (graph, rel), rows, None)
                        },
                    )
                })
            }
            _ => Arc::new(StatisticsCost),
        };
        match self.own_cost.as_ref().map(function) {
            Some(function) => (Arc::new(OwnCost { function, base }), raised),
            None => (base, raised),
        }
    }
}
