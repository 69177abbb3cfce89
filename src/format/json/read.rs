//! Reading operators from JSON. The list is flat, so a deep plan needs no recursion.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::document::{Document, Json};
use super::names::{DIRECTIONS, DISTRIBUTIONS, NULLS};
use super::omissions::{Omissions, check_whole};
use crate::format::Reader;
use crate::format::draft::Draft;
use crate::format::spelling::sample_rate;
use crate::plan::{
    AggCall, Aggregate, Calc, Class, Collation, Correlate, Distribution, Expr, FENCE, HyperEdge,
    HyperGraph, JoinFactor, JoinType, Kind, MultiJoin, Names, Op, Plan, Project, Rel, Sample, Scan,
    Slot, Sort, SortKey, TableFunction, Types, Unknown, Values, Variables, Window, WindowGroup,
    fence,
};
use crate::util::HashMap;
use crate::{Error, Result, Source};

pub(in crate::format) fn read(reader: &Reader, source: &Source) -> Result<Plan> {
    let document = Document::new(source)?;
    let mut reader = JsonReader {
        draft: Draft::with_graph(reader, super::engine::graph(reader, document.root())?),
        ids: HashMap::default(),
        previous: None,
        inputs: SmallVec::new(),
        types: Types::default(),
        steps: None,
        omissions: Omissions::default(),
    };
    let rels = document.root().get("rels")?;
    rels.items::<_, ()>(|json| reader.operator(json).map_err(|error| json.place(error)))?;
    let root = reader.previous.ok_or_else(|| rels.expected("at least one operator"))?;
    reader.draft.warnings.extend(reader.omissions.finish(source.text())?);
    super::engine::with_header(reader.draft.finish(root), document.root())
}

pub(super) struct JsonReader<'d> {
    pub draft: Draft<'d>,
    ids: HashMap<Cow<'d, str>, Rel>,
    previous: Option<Rel>,
    /// The inputs of the operator being read, and their columns side by side.
    pub inputs: SmallVec<[Rel; 2]>,
    pub types: Types,
    /// In a Calc, its steps so far.
    pub steps: Option<Vec<Expr>>,
    pub omissions: Omissions,
}

impl<'d> JsonReader<'d> {
    pub fn earlier(&self, id: Json) -> Result<Rel> {
        let rel = self.ids.get(&*id.string()?).copied();
        rel.ok_or_else(|| id.error(format!("no operator before this has the id {}", id.spelling())))
    }

    fn operator(&mut self, json: Json<'d>) -> Result<()> {
        let name = json.get("relOp")?.string()?;
        // Stock JSON gives a class from outside Calcite's core with its package.
        let name = name.rsplit('.').next().unwrap_or_default();
        self.inputs = match json.find("inputs") {
            Some(ids) => ids.items(|id| self.earlier(id))?,
            None => self.previous.into_iter().collect(),
        };
        if let (FENCE, &[input], true) = (name, &*self.inputs, self.is_engine()) {
            let fence = fence::over(&mut self.draft.graph, input);
            return self.record(fence, json);
        }
        let (kind, class) = self.draft.class(name);
        kind.check_inputs(name, class.as_ref(), self.inputs.len()).map_err(Error::input)?;
        self.types = self.draft.input_types(kind, &self.inputs)?;
        let op = match kind {
            Kind::Other if class.as_ref().and_then(Class::arity).is_some() => Op::Declared,
            Kind::Other if json.find("rowType").is_none() => {
                return Err(Error::input(format!("unknown operator `{name}`"))
                    .with_help(format!("a program can say `operator {name} is KIND`")));
            }
            _ => self.op(kind, json)?,
        };
        let extras =
            json.list("extras", |pair| match &*pair.items::<_, Vec<_>>(Json::string)? {
                [name, value] => Ok((name.to_string(), value.to_string())),
                _ => Err(pair.expected("a name and a value")),
            })?;
        let rel = self.draft.graph.add_as(class, extras, op, &self.inputs);
        self.draft.check(rel)?;
        self.record(rel, json)
    }

    fn record(&mut self, rel: Rel, json: Json<'d>) -> Result<()> {
        self.previous = Some(rel);
        let id = json.get("id")?;
        match self.ids.insert(id.string()?, rel) {
            Some(_) => Err(id.error("an earlier operator has the same id")),
            None => Ok(()),
        }
    }

    fn op(&mut self, kind: Kind, json: Json) -> Result<Op> {
        let variables = json.list("variablesSet", Json::variable)?;
        Ok(match kind {
            Kind::Scan => self.scan(json)?.into(),
            Kind::Values => self.values(json)?.into(),
            Kind::Project => {
                let names = self.names(json.get("fields")?)?;
                Project { variables, ..Project::new(self.scalars(json, "exprs")?, names) }.into()
            }
            Kind::Calc => self.calc(json)?.into(),
            Kind::Correlate => {
                let variable = json.get("correlation")?.variable()?;
                let required = json.get("requiredColumns")?.columns()?;
                let correlate =
                    Correlate::new(join_type(json.get("joinType")?)?, variable, required);
                Correlate { condition: self.optional_scalar(json, "condition")?, ..correlate }
                    .into()
            }
            Kind::Aggregate => {
                let written: Vec<_> = json.list("aggs", Ok)?;
                let calls = written.iter().map(|&call| self.aggregate_call(call));
                let calls = calls.collect::<Result<Vec<_>>>()?;
                let aggregate = Aggregate::new(json.get("group")?.columns()?, calls);
                let aggregate = aggregate.with_sets(json.list("groups", Json::columns)?);
                if !self.is_engine() {
                    let (graph, input) = (&self.draft.graph, self.inputs[0]);
                    self.omissions.note_aggregate(graph, &aggregate, input, &written);
                }
                aggregate.into()
            }
            Kind::Sort => {
                let offset = self.optional_scalar(json, "offset")?;
                Sort::new(
                    collation(json, "collation")?,
                    offset,
                    self.optional_scalar(json, "fetch")?,
                )
                .into()
            }
            Kind::Window => self.window(json)?.into(),
            Kind::Sample => sample(json)?.into(),
            Kind::TableFunction => {
                let call = self.scalar(json.get("invocation")?)?;
                TableFunction::new(call, self.row_type(json.get("rowType")?)?).into()
            }
            Kind::MultiJoin => self.multi_join(json)?.into(),
            Kind::HyperGraph => self.hyper_graph(json)?.into(),
            Kind::Other => Unknown::new(self.row_type(json.get("rowType")?)?).into(),
            _ => self.by_table(kind, json, variables)?,
        })
    }

    /// An operator whose attributes the table of operators lists.
    fn by_table(&mut self, kind: Kind, json: Json, variables: Variables) -> Result<Op> {
        let mut op = Op::blank(kind);
        for (key, slot) in op.attributes() {
            match slot {
                Slot::Condition(it) => *it = self.scalar(json.get(key)?)?,
                Slot::OptionalCondition(it) => *it = self.optional_scalar(json, key)?,
                Slot::Flag(it) | Slot::Switch(it) => *it = json.flag(key)?,
                Slot::JoinType(it) => *it = join_type(json.get(key)?)?,
                Slot::Variables(it) => *it = variables.clone(),
                Slot::Distribution(it) => *it = distribution(json.get(key)?)?,
                Slot::Collation(Some(it)) => *it = collation(json, key)?,
                Slot::UnprintedNames(it) if let Some(names) = json.find(key) => {
                    *it = self.names(names)?;
                }
                Slot::Collation(None) | Slot::UnprintedNames(_) => {}
            }
        }
        Ok(op)
    }

    fn names(&self, json: Json) -> Result<Names> {
        json.items(|name| Ok(self.draft.graph.name(&name.string()?)))
    }

    fn scan(&mut self, json: Json) -> Result<Scan> {
        let table = json.get("table")?;
        let name: Vec<_> = table.items(|part| Ok(Arc::from(part.string()?)))?;
        match json.find("rowType") {
            Some(row) => {
                let row = self.row_type(row)?;
                Ok(Scan::new(self.draft.table_with_row(name, &row)))
            }
            None if self.draft.reader.has_schema() => {
                self.draft.table(name).map(Scan::new).map_err(|error| table.place(error))
            }
            None => Err(table
                .error("plan JSON does not give a table's columns")
                .with_help("supply a schema")),
        }
    }

    fn values(&mut self, json: Json) -> Result<Values> {
        let row = self.row_type(json.get("type")?)?;
        let tuples: Vec<Vec<_>> = json.get("tuples")?.items(|tuple| {
            let cells: Vec<_> = tuple.items(|cell| {
                self.literal(cell, cell.entry("literal").ok_or_else(|| cell.expected("a literal"))?)
            })?;
            let width = row.types.len();
            if cells.len() == width {
                Ok(cells)
            } else {
                Err(tuple.expected(&format!("{width} values")))
            }
        })?;
        Ok(Values::new(row, tuples.len(), tuples.concat()))
    }

    fn calc(&mut self, json: Json) -> Result<Calc> {
        self.steps = Some(Vec::new());
        json.get("exprs")?.items::<_, ()>(|step| {
            let step = self.scalar(step)?;
            self.steps.get_or_insert_default().push(step);
            Ok(())
        })?;
        let exprs = self.scalars(json, "projects")?;
        let condition = self.optional_scalar(json, "condition")?;
        self.steps = None;
        Ok(Calc::new(exprs, self.row_type(json.get("outputRowType")?)?.names, condition))
    }

    fn aggregate_call(&mut self, json: Json) -> Result<AggCall> {
        let args: Vec<_> = json.list("operands", Json::position)?;
        let constants = self.scalars(json, "exprs")?;
        let func = self.aggregate_function(json.get("agg")?, args.len() + constants.len(), None)?;
        let name = json.find("name").map(Json::string).transpose()?;
        let call = AggCall {
            func,
            args: args.into(),
            ty: self.ty(json.get("type")?)?,
            name: name.map(|name| self.draft.graph.name(&name)),
            distinct: json.flag("distinct")?,
            approximate: json.flag("approximate")?,
            ignore_nulls: json.flag("ignoreNulls")?,
            filter: json
                .find("filter")
                .filter(|f| f.spelling() != "-1")
                .map(Json::position)
                .transpose()?,
            within_distinct: json.find("distinctKeys").map(Json::columns).transpose()?,
            within_group: collation(json, "collation")?,
            constants,
        };
        check_whole(&call, json).map(|()| call)
    }

    fn window(&mut self, json: Json) -> Result<Window> {
        let constants = self.scalars(json, "constants")?;
        let types = constants.iter().map(|&constant| self.draft.graph.ty(constant));
        self.types = self.types.iter().copied().chain(types).collect();
        let groups: Vec<_> = json.get("windows")?.items(|window| {
            Ok(WindowGroup {
                partition: window.list("partition", Json::position)?,
                order: collation(window, "order")?,
                frame: self.frame(window)?,
                calls: window.list("aggs", |call| self.window_call(call))?,
            })
        })?;
        Ok(Window::new(groups, constants, self.row_type(json.get("rowType")?)?.names))
    }

    fn multi_join(&mut self, json: Json) -> Result<MultiJoin> {
        let count = self.inputs.len();
        let for_each_input = |key| {
            let (array, what) = (json.get(key)?, "one item for each input");
            array.items(Ok).and_then(|items: Vec<_>| {
                if items.len() == count { Ok(items) } else { Err(array.expected(what)) }
            })
        };
        let lists = itertools::izip!(
            for_each_input("joinTypes")?,
            for_each_input("outerJoinConditions")?,
            for_each_input("projFields")?,
            for_each_input("joinFieldRefCounts")?,
        );
        let factors = lists.map(|(ty, condition, projected, counts)| {
            Ok(JoinFactor {
                join_type: join_type(ty)?,
                outer_condition: condition.unless_null().map(|c| self.scalar(c)).transpose()?,
                projected: projected.unless_null().map(Json::columns).transpose()?,
                reference_counts: counts.items(Json::position)?,
            })
        });
        let factors = factors.collect::<Result<Vec<_>>>()?;
        let (filter, row) =
            (self.scalar(json.get("joinFilter")?)?, self.row_type(json.get("rowType")?)?);
        Ok(MultiJoin {
            full_outer: json.flag("isFullOuterJoin")?,
            post_filter: self.optional_scalar(json, "postJoinFilter")?,
            ..MultiJoin::new(filter, factors, row)
        })
    }

    fn hyper_graph(&mut self, json: Json) -> Result<HyperGraph> {
        let edges: Vec<_> = json.list("edges", |edge| {
            Ok(HyperEdge {
                left: edge.get("leftSet")?.columns()?,
                right: edge.get("rightSet")?.columns()?,
                join_type: join_type(edge.get("joinType")?)?,
                condition: self.scalar(edge.get("condition")?)?,
            })
        })?;
        Ok(HyperGraph::new(edges, self.row_type(json.get("rowType")?)?))
    }
}

fn join_type(json: Json) -> Result<JoinType> {
    JoinType::from_name(&json.string()?).ok_or_else(|| json.expected("a join type"))
}

fn collation(json: Json, key: &str) -> Result<Collation> {
    json.list(key, |key| {
        let direction = key.get("direction")?.constant(DIRECTIONS)?;
        let nulls = key.get("nulls")?.constant(NULLS)?;
        Ok(SortKey { key: key.get("field")?.position()?, direction, nulls })
    })
}

fn distribution(json: Json) -> Result<Distribution> {
    let keys: Vec<_> = json.list("keys", Json::position)?;
    let distribution = Distribution::from_parts(json.get("type")?.constant(DISTRIBUTIONS)?, &keys);
    distribution.ok_or_else(|| json.error("this distribution cannot have keys"))
}

fn sample(json: Json) -> Result<Sample> {
    let bernoulli = json.get("mode")?.constant(&[(true, "bernoulli"), (false, "system")])?;
    let rate = json.get("rate")?;
    let rate = sample_rate(rate.spelling()).ok_or_else(|| rate.expected("a rate from 0 to 1"))?;
    let seed = json.find("repeatableSeed").filter(|seed| !seed.is_string());
    Ok(Sample::new(bernoulli, rate, seed.map(Json::integer::<i32>).transpose()?))
}
