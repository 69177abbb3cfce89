//! Writing operators as JSON.

use std::fmt::{Display, Write};

use super::names::{DIRECTIONS, DISTRIBUTIONS, NULLS, name_of};
use crate::plan::{
    AggCall, Aggregate, Calc, Collation, Columns, Expr, Graph, HyperGraph, MultiJoin, Op, Plan,
    Rel, Row, Slot, Types, Window, fence, print,
};
use crate::util::{HashMap, deep, fits};
use crate::{Error, Result};

/// The most bytes that are written. JSON shares operators, but not the parts of an expression.
const MAX_JSON: usize = 256 << 20;

/// The plan as JSON, one operator to a line. It keeps every type, and which operators are shared.
///
/// Fails on an operator of the user's own, and if the text would pass 256 MiB.
pub fn to_json(plan: &Plan) -> Result<String> {
    let mut writer = Writer {
        graph: &plan.graph,
        done: format!("{{{}\"rels\": [", super::engine::header(plan)?),
        ids: HashMap::default(),
        line: Line::default(),
    };
    writer.operator(plan.root)?;
    Ok(writer.done + "\n]}\n")
}

/// The operator being written. Its sub-queries must be finished before it.
#[derive(Default)]
pub(super) struct Line {
    text: String,
    /// The types that a reader will give to input references.
    pub types: Types,
    /// In a Calc, the number of each step, by normal form.
    pub steps: Option<HashMap<Expr, usize>>,
}

pub(super) struct Writer<'g> {
    pub graph: &'g Graph,
    done: String,
    ids: HashMap<Rel, usize>,
    pub line: Line,
}

impl Writer<'_> {
    /// Writes a number, a flag or ready JSON.
    pub fn raw(&mut self, value: impl Display) -> Result<()> {
        _ = write!(self.line.text, "{value}");
        self.ensure_room(0)
    }

    pub fn ensure_room(&mut self, bytes: usize) -> Result<()> {
        let each_fits = fits(&mut self.done, MAX_JSON) && fits(&mut self.line.text, MAX_JSON);
        match self.done.len() + self.line.text.len() + bytes {
            ..=MAX_JSON if each_fits => Ok(()),
            _ => Err(Error::input(format!(
                "the plan's JSON would be over {} MiB long",
                MAX_JSON >> 20
            ))),
        }
    }

    pub fn string(&mut self, text: &str) -> Result<()> {
        self.raw(serde_json::Value::from(text))
    }

    /// Begins an entry of the object being written.
    pub fn key(&mut self, key: &str) -> &mut Self {
        let text = &mut self.line.text;
        text.extend([if text.ends_with('{') { "\"" } else { ", \"" }, key, "\": "]);
        self
    }

    pub fn flag(&mut self, key: &str, set: bool) -> Result<()> {
        if set { self.key(key).raw(true) } else { Ok(()) }
    }

    pub fn object(&mut self, entries: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.line.text.push('{');
        entries(self)?;
        self.raw('}')
    }

    pub fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.line.text.push('[');
        for (index, item) in items.into_iter().enumerate() {
            self.line.text.push_str(if index == 0 { "" } else { ", " });
            write(self, item)?;
        }
        self.raw(']')
    }

    fn columns(&mut self, columns: &Columns) -> Result<()> {
        self.array(columns.iter(), Self::raw)
    }

    fn optional_scalar(&mut self, key: &str, expr: Option<Expr>) -> Result<()> {
        expr.map_or(Ok(()), |expr| self.key(key).scalar(expr))
    }

    /// Writes the operator after all that it refers to, unless it is written, and returns its id.
    pub fn operator(&mut self, rel: Rel) -> Result<usize> {
        match self.ids.get(&rel.stripped()) {
            Some(&id) => Ok(id),
            None => deep(|| self.new_operator(rel.stripped())),
        }
    }

    fn new_operator(&mut self, rel: Rel) -> Result<usize> {
        let graph = self.graph;
        let inputs = graph.inputs(rel);
        let ids = inputs.iter().map(|&input| self.operator(input)).collect::<Result<Vec<_>>>()?;
        let op = graph.op(rel);
        let types = graph.input_types(op.kind(), inputs);
        let outer = std::mem::replace(&mut self.line, Line { types, ..Line::default() });
        self.key("relOp").string(graph.class_name(rel))?;
        self.attributes(rel, op)?;
        if !graph.extras(rel).is_empty() {
            self.key("extras").array(graph.extras(rel), |this, (name, value)| {
                this.array([name, value], |this, text| this.string(text))
            })?;
        }
        let id = self.ids.len();
        if !matches!(*ids, [only] if only + 1 == id) {
            self.key("inputs").array(ids, |this, id| this.raw(format_args!("\"{id}\"")))?;
        }
        let line = std::mem::replace(&mut self.line, outer);
        let separator = if id == 0 { "" } else { "," };
        _ = write!(self.done, "{separator}\n  {{\"id\": \"{id}\"{}}}", line.text);
        self.ids.insert(rel, id);
        Ok(id)
    }

    fn attributes(&mut self, rel: Rel, op: Op) -> Result<()> {
        let graph = self.graph;
        if !op.stated_variables().is_empty() {
            self.key("variablesSet").array(op.stated_variables().iter().map(|v| v.0), Self::raw)?;
        }
        match op {
            Op::Scan(scan) => {
                self.key("table").array(&scan.table.name, |this, part| this.string(part))?;
                match graph.catalog().table(&scan.table.name) {
                    Some(declared) if declared.columns == scan.table.columns => Ok(()),
                    _ => self.key("rowType").row_type(&graph.row(rel)),
                }
            }
            Op::Values(values) => {
                self.key("type").fields(&values.row)?;
                self.key("tuples").array(values.rows(), Self::scalars)
            }
            Op::Project(project) => {
                self.key("fields")
                    .array(&project.names, |this, &name| this.string(graph.text(name)))?;
                self.key("exprs").scalars(&project.exprs)
            }
            Op::Calc(calc) => self.calc(&calc, rel),
            Op::Correlate(correlate) => {
                self.key("correlation").raw(correlate.variable.0)?;
                self.key("joinType").string(correlate.join_type.name())?;
                self.key("requiredColumns").columns(&correlate.required)?;
                self.optional_scalar("condition", correlate.condition)
            }
            Op::Aggregate(aggregate) => self.aggregate(&aggregate),
            Op::Sort(sort) => {
                self.key("collation").collation(&sort.collation)?;
                self.optional_scalar("offset", sort.offset)?;
                self.optional_scalar("fetch", sort.fetch)
            }
            Op::Window(window) => self.window(&window, rel),
            Op::Sample(sample) => {
                self.key("mode").string(if sample.bernoulli { "bernoulli" } else { "system" })?;
                self.key("rate").decimal(&sample.rate)?;
                match sample.seed {
                    Some(seed) => self.key("repeatableSeed").raw(seed),
                    None => self.key("repeatableSeed").string("-"),
                }
            }
            Op::TableFunction(function) => {
                self.key("invocation").scalar(function.call)?;
                self.key("rowType").row_type(&function.row)
            }
            Op::MultiJoin(join) => self.multi_join(&join),
            Op::HyperGraph(hyper) => self.hyper_graph(&hyper),
            Op::Unknown(unknown) => self.key("rowType").row_type(&unknown.row),
            Op::Custom(_) if fence::is_fence(graph, rel) => Ok(()),
            Op::Custom(_) => {
                Err(Error::input(format!("plan JSON has no form for `{}`", graph.class_name(rel))))
            }
            mut op => op.attributes().into_iter().try_for_each(|it| self.slot(it)),
        }
    }

    fn slot(&mut self, (key, slot): (&str, Slot<'_>)) -> Result<()> {
        let graph = self.graph;
        match slot {
            Slot::Condition(it) => self.key(key).scalar(*it),
            Slot::OptionalCondition(it) => self.optional_scalar(key, *it),
            Slot::Flag(it) => self.flag(key, *it),
            Slot::Switch(it) => self.key(key).raw(it),
            Slot::JoinType(it) => self.key(key).string(it.name()),
            Slot::Distribution(it) => self.key(key).object(|this| {
                let (name, keys) = it.parts();
                this.key("type").string(name_of(name, DISTRIBUTIONS))?;
                if keys.is_empty() { Ok(()) } else { this.key("keys").array(keys, Self::raw) }
            }),
            Slot::Collation(Some(it)) => self.key(key).collation(it),
            Slot::UnprintedNames(it) if !it.is_empty() => {
                self.key(key).array(it.iter().map(|&name| graph.text(name)), Self::string)
            }
            Slot::Variables(_) | Slot::Collation(None) | Slot::UnprintedNames(_) => Ok(()),
        }
    }

    fn calc(&mut self, calc: &Calc, rel: Rel) -> Result<()> {
        let input = self.graph.row(self.graph.input(rel));
        let steps = print::calc_steps(self.graph, calc, input.types.len());
        self.line.steps = Some(steps.numbers);
        let (columns, exprs) = ((0..input.types.len()).map(Err), steps.exprs.into_iter().map(Ok));
        self.key("exprs").array(columns.chain(exprs), |this, step| {
            this.object(|this| match step {
                Ok(expr) => this.entries(expr),
                Err(column) => this.input(column, ""),
            })
        })?;
        self.key("projects").scalars(&calc.exprs)?;
        self.key("condition").scalar_or_null(calc.condition)?;
        self.key("inputRowType").row_type(&input)?;
        let row = self.graph.row(rel);
        self.key("outputRowType").row_type(&row)
    }

    fn scalar_or_null(&mut self, expr: Option<Expr>) -> Result<()> {
        match expr {
            Some(expr) => self.scalar(expr),
            None => self.raw("null"),
        }
    }

    fn collation(&mut self, collation: &Collation) -> Result<()> {
        self.array(collation, |this, key| {
            this.object(|this| {
                this.key("field").raw(key.key)?;
                this.key("direction").string(name_of(key.direction, DIRECTIONS))?;
                this.key("nulls").string(name_of(key.nulls, NULLS))
            })
        })
    }

    fn aggregate(&mut self, aggregate: &Aggregate) -> Result<()> {
        self.key("group").columns(&aggregate.group)?;
        if let Some(sets) = &aggregate.sets {
            self.key("groups").array(sets.iter(), Self::columns)?;
        }
        self.key("aggs").array(aggregate.calls.iter(), |this, call| {
            this.object(|this| this.aggregate_call(call))
        })
    }

    fn aggregate_call(&mut self, call: &AggCall) -> Result<()> {
        let graph = self.graph;
        self.key("agg").aggregate_function(call.func)?;
        self.key("type").ty(call.ty)?;
        self.key("distinct").raw(call.distinct)?;
        self.key("operands").array(&call.args, Self::raw)?;
        self.key("name").raw(serde_json::Value::from(call.name.map(|name| graph.text(name))))?;
        call.filter.map_or(Ok(()), |column| self.key("filter").raw(column))?;
        self.flag("approximate", call.approximate)?;
        self.flag("ignoreNulls", call.ignore_nulls)?;
        if let Some(columns) = &call.within_distinct {
            self.key("distinctKeys").columns(columns)?;
        }
        if !call.within_group.is_empty() {
            self.key("collation").collation(&call.within_group)?;
        }
        if call.constants.is_empty() { Ok(()) } else { self.key("exprs").scalars(&call.constants) }
    }

    fn window(&mut self, window: &Window, rel: Rel) -> Result<()> {
        self.key("constants").scalars(&window.constants)?;
        let constants = window.constants.iter().map(|&constant| self.graph.ty(constant));
        self.line.types = self.line.types.iter().copied().chain(constants).collect();
        self.key("windows").array(window.groups.iter(), |this, group| {
            this.object(|this| {
                this.key("partition").columns(&group.partition)?;
                this.key("order").collation(&group.order)?;
                this.frame(&group.frame)?;
                this.key("aggs")
                    .array(&group.calls, |this, call| this.object(|this| this.window_call(call)))
            })
        })?;
        let row = self.graph.row(rel);
        self.key("rowType").row_type(&row)
    }

    fn multi_join(&mut self, join: &MultiJoin) -> Result<()> {
        let factors = || join.factors.iter();
        self.key("joinFilter").scalar(join.join_filter)?;
        self.optional_scalar("postJoinFilter", join.post_filter)?;
        self.key("isFullOuterJoin").raw(join.full_outer)?;
        self.key("joinTypes")
            .array(factors(), |this, f| this.string(&f.join_type.name().to_uppercase()))?;
        self.key("outerJoinConditions")
            .array(factors(), |this, f| this.scalar_or_null(f.outer_condition))?;
        self.key("projFields").array(factors(), |this, factor| match &factor.projected {
            Some(columns) => this.columns(columns),
            None => this.raw("null"),
        })?;
        self.key("joinFieldRefCounts")
            .array(factors(), |this, f| this.array(&f.reference_counts, Self::raw))?;
        self.key("rowType").row_type(&join.row)
    }

    fn hyper_graph(&mut self, hyper: &HyperGraph) -> Result<()> {
        let hidden = hyper.edges.iter().filter(|edge| !edge.join_type.projects_right());
        self.key("notProjectInputs")
            .columns(&hidden.flat_map(|edge| edge.right.iter()).collect())?;
        self.key("edges").array(hyper.edges.iter(), |this, edge| {
            this.object(|this| {
                this.key("joinType").string(edge.join_type.name())?;
                this.key("condition").scalar(edge.condition)?;
                this.key("conflictRules").raw("[]")?;
                for key in ["leftSet", "leftNodeUsedInPredicate", "initialLeftNodeBits"] {
                    this.key(key).columns(&edge.left)?;
                }
                for key in ["rightSet", "rightNodeUsedInPredicate", "initialRightNodeBits"] {
                    this.key(key).columns(&edge.right)?;
                }
                Ok(())
            })
        })?;
        self.key("rowType").row_type(&hyper.row)
    }

    fn row_type(&mut self, row: &Row) -> Result<()> {
        self.object(|this| {
            this.key("fields").fields(row)?;
            this.key("nullable").raw(false)
        })
    }

    fn fields(&mut self, row: &Row) -> Result<()> {
        let graph = self.graph;
        self.array(row.names.iter().zip(&row.types), |this, (&name, &ty)| {
            this.field(graph.text(name), ty)
        })
    }
}
