//! What plan JSON says of a plan that has an engine's meaning, written and read.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use super::document::Json;
use super::read::JsonReader;
use super::write::Writer;
use crate::format::Reader;
use crate::plan::{Dialect, Graph, HOLE, Native, Plan, Traits, Type, TypeDetail, TypeKind, native};
use crate::{Error, Result};

/// The entries that stand before `rels`.
pub(super) fn header(plan: &Plan) -> Result<String> {
    let dialect = plan.graph.dialect();
    if !dialect.is_engine() {
        return Ok(String::new());
    } else if plan.graph.catalog().search_path.is_some() {
        return Err(Error::input("plan JSON has no form for a search path"));
    }
    let entries = [
        ("dialect", json!(dialect.name())),
        ("titles", json!(plan.titles.iter().map(|title| &**title).collect_vec())),
        ("sortColumns", json!(plan.sort_columns)),
        ("parameterCount", json!(plan.parameter_count)),
    ];
    Ok(entries.iter().map(|(key, value)| format!("\"{key}\": {value}, ")).join(""))
}

/// An empty graph with the meaning that the document states.
pub(super) fn graph(reader: &Reader, document: Json) -> Result<Graph> {
    let Some(name) = document.find("dialect") else { return Ok(reader.new_graph()) };
    reader.graph_for(name.string()?.parse::<Dialect>().map_err(|error| name.place(error))?)
}

pub(super) fn with_header(mut plan: Plan, document: Json) -> Result<Plan> {
    if plan.graph.dialect().is_engine() {
        let count = |key| document.find(key).map_or(Ok(0), Json::position);
        plan.titles = document.list("titles", |title| Ok(Arc::from(title.string()?)))?;
        plan.sort_columns = count("sortColumns")?.min(plan.graph.width(plan.root));
        plan.parameter_count = count("parameterCount")?;
    }
    Ok(plan)
}

impl Writer<'_> {
    pub fn native(&mut self, native: Native) -> Result<()> {
        let pieces = native::text(self.graph, native).split(HOLE).collect_vec();
        self.object(|this| {
            this.key("name").string(&pieces.join("?"))?;
            if native.has(Traits::SYNTAX) {
                this.key("pieces").array(pieces, Self::string)?;
            }
            this.key("native")
                .array(native.traits().iter_names(), |this, (name, _)| this.string(name))
        })
    }

    pub fn engine_detail(&mut self, ty: Type) -> Result<()> {
        match self.graph.type_table().detail(ty) {
            Some(TypeDetail::Collation(name)) => self.key("collate").string(name),
            Some(TypeDetail::Enumeration(name, labels)) => {
                self.key("enumeration").string(name)?;
                self.key("labels").array(labels.iter(), |this, label| this.string(label))
            }
            Some(TypeDetail::Spelling(_)) => self.flag("opaque", self.graph.dialect().is_engine()),
            _ => Ok(()),
        }
    }
}

impl JsonReader<'_> {
    pub fn is_engine(&self) -> bool {
        self.draft.graph.dialect().is_engine()
    }

    /// The function `json`, if it is native. If it is SQL and not a name, it must have `holes`.
    pub fn native(&self, json: Json, holes: usize) -> Result<Option<Native>> {
        let Some(names) = json.find("native").filter(|_| self.is_engine()) else { return Ok(None) };
        let known =
            |name: Json| Traits::from_name(&name.string()?).ok_or_else(|| name.expected("a trait"));
        let traits: Traits = names.items(known)?;
        let pieces: Vec<_> = match traits.contains(Traits::SYNTAX) {
            true => json.get("pieces")?.items(Json::string)?,
            false => vec![json.get("name")?.string()?],
        };
        let has_holes =
            !traits.contains(Traits::SYNTAX) || pieces.len().checked_sub(1) == Some(holes);
        if !has_holes || pieces.iter().any(|piece| piece.contains(HOLE)) {
            return Err(json.error("these pieces do not fit around the operands"));
        }
        Ok(Some(native::new(&self.draft.graph, &pieces.join(&HOLE.to_string()), traits)))
    }

    /// The type `json`, if only an engine has it.
    pub fn engine_type(&mut self, json: Json) -> Result<Option<Type>> {
        let name = json.get("type")?.string()?;
        let text = |key| json.get(key)?.string().map(Arc::from);
        let detail = match () {
            _ if !self.is_engine() => return Ok(None),
            _ if json.flag("opaque")? => TypeDetail::Spelling(text("type")?),
            _ if json.find("collate").is_some() => TypeDetail::Collation(text("collate")?),
            _ if json.find("labels").is_some() => {
                let labels: Vec<_> = json.list("labels", |label| label.string().map(Arc::from))?;
                TypeDetail::Enumeration(text("enumeration")?, labels.into())
            }
            _ => return Ok(None),
        };
        let plain = match TypeKind::from_name(&name).filter(|kind| kind.is_character()) {
            Some(kind) if !json.flag("opaque")? => self.basic_type(kind, json)?,
            _ => Type::new(TypeKind::Unknown),
        };
        Ok(Some(self.draft.graph.type_table_mut().with_detail(plain, detail)))
    }
}
