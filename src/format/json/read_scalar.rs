//! Reading scalar expressions from JSON.

use super::document::Json;
use super::names::{DIRECTIONS, EXCLUSIONS, NULLS};
use super::read::JsonReader;
use crate::plan::{
    AggFunc, Exclusion, Expr, Exprs, Frame, FrameBound, Func, Over, SortKey, SubQueryKind,
    WindowCall, check_sub_query,
};
use crate::util::deep;
use crate::{Error, Result};

impl JsonReader<'_> {
    pub fn scalars(&mut self, json: Json, key: &str) -> Result<Exprs> {
        json.list(key, |item| self.scalar(item))
    }

    pub fn optional_scalar(&mut self, json: Json, key: &str) -> Result<Option<Expr>> {
        json.find(key).map(|item| self.scalar(item)).transpose()
    }

    pub fn scalar(&mut self, json: Json) -> Result<Expr> {
        if let Some(op) = json.find("op") {
            return deep(|| self.call(json, op)).map_err(|error| json.place(error));
        } else if let Some(literal) = json.entry("literal").or_else(|| json.entry("sargLiteral")) {
            return self.literal(json, literal);
        } else if let Some(input) = json.find("input") {
            return self.reference(json, input);
        } else if let Some(name) = json.find("field") {
            let of = deep(|| self.scalar(json.get("expr")?))?;
            let (text, graph) = (name.string()?, &mut self.draft.graph);
            let fields = graph.type_table().fields(graph.ty(of)).unwrap_or_default();
            let index = fields.iter().position(|field| *field.name == text);
            let index = index.ok_or_else(|| name.error(format!("there is no field `{text}`")))?;
            return Ok(graph.field(of, index));
        }
        let unknown = || json.expected("an expression");
        let ty = self.ty(json.find("type").ok_or_else(unknown)?)?;
        let graph = &mut self.draft.graph;
        if let Some(name) = json.find("correl") {
            Ok(graph.variable(name.variable()?, ty))
        } else if let Some(index) = json.find("dynamicParam") {
            Ok(graph.parameter(index.integer::<u32>()? as usize, ty))
        } else if let Some(node) = json.find("node") {
            let (input, field) = (node.position()?, json.get("index")?.position()?);
            match self.inputs.get(input) {
                Some(&rel)
                    if field < graph.peek_types(rel).len() || graph.has_unknown_width(rel) =>
                {
                    Ok(graph.input_field(input, field, ty))
                }
                _ => Err(json.error("there is no such input or field")),
            }
        } else {
            let index = json.find("index").ok_or_else(unknown)?.position()?;
            let name = graph.name(&json.get("name")?.string()?);
            Ok(graph.lambda_parameter(index, name, ty))
        }
    }

    /// An input's column, or a step of a Calc.
    fn reference(&mut self, json: Json, input: Json) -> Result<Expr> {
        let index = input.position()?;
        if let (Some(steps), Some(_)) = (&self.steps, json.find("type")) {
            let step = steps.get(index).copied();
            return step
                .ok_or_else(|| input.error(format!("there is no step $t{index} before this")));
        }
        let ty = match (json.find("refType"), self.types.get(index)) {
            (Some(ty), _) => self.ty(ty)?,
            (None, Some(&ty)) => ty,
            (None, None) => {
                let width = self.types.len();
                return Err(
                    input.error(format!("column ${index} is out of range: the input has {width}"))
                );
            }
        };
        Ok(self.draft.graph.column(index, ty))
    }

    fn call(&mut self, json: Json, op: Json) -> Result<Expr> {
        if op.spelling() == "\"lambda\"" {
            let parameters = self.scalars(json, "parameters")?;
            let body = self.scalar(json.get("expression")?)?;
            return Ok(self.draft.graph.lambda(&parameters, body));
        } else if let Some(window) = json.find("window") {
            return self.over(json, window);
        }
        let (name, args) = (op.get("name")?.string()?, self.scalars(json, "operands")?);
        if name.is_empty() {
            return Err(op.expected("an operator with a name"));
        }
        if let Some(native) = self.native(op, args.len())? {
            let ty = self.ty(json.get("type")?)?;
            return Ok(self.draft.graph.typed_call(Func::Native(native), ty, args));
        }
        let stated = json.find("type").map(|ty| self.ty(ty)).transpose()?;
        self.omissions.note_call(json, &name);
        if name == "Reinterpret" && stated.is_none() {
            let error = Error::input("this `Reinterpret` has no `type`, which only it can tell");
            return Err(error.with_help("supply the plan as text"));
        }
        if let Some(id) = json.find("rel") {
            let kind = SubQueryKind::from_name(&name);
            let kind = kind.ok_or_else(|| op.error(format!("`{name}` cannot take a sub-query")))?;
            let plan = self.earlier(id)?;
            check_sub_query(&self.draft.graph, kind, &args, plan)?;
            return Ok(match stated {
                Some(ty) => self.draft.graph.typed_sub_query(kind, ty, &args, plan),
                None => self.draft.graph.sub_query(kind, &args, plan),
            });
        }
        // Calcite's own writer leaves out a sub-query's plan.
        let lacks_plan = match SubQueryKind::from_name(&name) {
            Some(SubQueryKind::Array | SubQueryKind::Map | SubQueryKind::Multiset) => {
                op.find("kind").is_some_and(|kind| kind.spelling().contains("_QUERY_"))
            }
            Some(SubQueryKind::In) => args.len() < 2,
            Some(SubQueryKind::Exists) => args.is_empty(),
            kind => kind.is_some(),
        };
        if lacks_plan {
            let message = format!("this `{name}` has no `rel`: its sub-query was not written");
            return Err(Error::input(message).with_help("supply the plan as text"));
        }
        let is_volatile = json.find("deterministic").is_some_and(|flag| flag.spelling() == "false");
        if is_volatile && self.draft.graph.catalog().function(&name).is_none_or(|f| f.deterministic)
        {
            let help = format!(
                "declare it with `CREATE FUNCTION {name}(...) RETURNS ... NOT DETERMINISTIC`"
            );
            return Err(Error::input(format!("`{name}` is not deterministic")).with_help(help));
        }
        self.draft.call(&name, args, stated)
    }

    fn over(&mut self, json: Json, window: Json) -> Result<Expr> {
        let call = self.window_call(json)?;
        self.omissions.note_window(json, call.func, window);
        let partition = self.scalars(window, "partition")?;
        let order = window.list("order", |key| {
            let direction = key.get("direction")?.constant(DIRECTIONS)?;
            let nulls = key.get("null-direction")?.constant(NULLS)?;
            Ok(SortKey { key: self.scalar(key.get("expr")?)?, direction, nulls })
        })?;
        let frame = self.frame(window)?;
        let mut over = Over::new(call, partition, order, frame);
        let is_stated =
            |key: Json| Ok(key.find("implicitNulls").is_some_and(|it| it.spelling() == "false"));
        let stated: Vec<_> = window.list("order", is_stated)?;
        over.stated_nulls = (0..stated.len()).filter(|&index| stated[index]).collect();
        Ok(self.draft.graph.over(over))
    }

    /// The function of a call with `count` arguments. A native one may spell out a window, and then
    /// has `holes`.
    pub fn aggregate_function(
        &mut self,
        json: Json,
        count: usize,
        holes: Option<usize>,
    ) -> Result<AggFunc> {
        Ok(match self.native(json, holes.unwrap_or(usize::MAX))? {
            Some(native) => AggFunc::Native(native),
            None => self.draft.aggregate(&json.get("name")?.string()?, count),
        })
    }

    pub fn window_call(&mut self, json: Json) -> Result<WindowCall> {
        let args = self.scalars(json, "operands")?;
        let func = self.aggregate_function(json.get("op")?, args.len(), Some(args.len() + 1))?;
        let (distinct, ignore_nulls) = (json.flag("distinct")?, json.flag("ignoreNulls")?);
        Ok(WindowCall {
            distinct,
            ignore_nulls,
            ..WindowCall::new(func, args, self.ty(json.get("type")?)?)
        })
    }

    pub fn frame(&mut self, window: Json) -> Result<Frame> {
        let rows = window.find("rows-lower").is_some();
        let [lower, upper] =
            if rows { ["rows-lower", "rows-upper"] } else { ["range-lower", "range-upper"] };
        let lower = self.bound(window.get(lower)?)?;
        let upper = window.find(upper).map_or(Ok(FrameBound::CurrentRow), |it| self.bound(it))?;
        let exclude = match window.find("exclude") {
            Some(exclude) => exclude.get("type")?.constant(EXCLUSIONS)?,
            None => Exclusion::NoOthers,
        };
        Ok(Frame { exclude, ..Frame::new(rows, lower, upper) })
    }

    fn bound(&mut self, json: Json) -> Result<FrameBound> {
        Ok(match &*json.get("type")?.string()? {
            "UNBOUNDED_PRECEDING" => FrameBound::UnboundedPreceding,
            "PRECEDING" => FrameBound::Preceding(self.scalar(json.get("offset")?)?),
            "CURRENT_ROW" => FrameBound::CurrentRow,
            "FOLLOWING" => FrameBound::Following(self.scalar(json.get("offset")?)?),
            "UNBOUNDED_FOLLOWING" => FrameBound::UnboundedFollowing,
            _ => return Err(json.expected("the bound of a frame")),
        })
    }
}
