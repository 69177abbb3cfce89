//! What Calcite's own JSON writer leaves out, and the traces that this leaves.
//!
//! It writes no FILTER, WITHIN GROUP, WITHIN DISTINCT or IGNORE NULLS of an aggregate call, no
//! literal of LITERAL_AGG, and no EXCLUDE of a frame.

use super::document::Json;
use crate::plan::{AggCall, AggFunc, Aggregate, Columns, Graph, Kind, Rel, Type};
use crate::util::IndexSet;
use crate::{Error, Result};

/// What would be wrong with a plan if that writer wrote it.
#[derive(Default)]
pub(super) struct Omissions {
    /// Whether a call was written as only that writer does, or else as only ours do.
    is_stock: Option<bool>,
    loss: Option<Error>,
    doubts: IndexSet<&'static str>,
}

fn lost(json: Json, what: &str, key: &str) -> Error {
    let help =
        format!("Calcite's JSON writer leaves it out; supply the plan as text, or add {key}");
    json.error(format!("this call seems to have lost its {what}")).with_help(help)
}

fn depends_on_order(func: AggFunc) -> bool {
    use AggFunc::{ArrayAgg, ArrayConcatAgg, Collect, ListAgg, Named};
    matches!(func, ListAgg | ArrayAgg | ArrayConcatAgg | Collect | Named(_))
}

/// Refuses a call that means nothing as it stands.
pub(super) fn check_whole(call: &AggCall, json: Json) -> Result<()> {
    match call.func {
        AggFunc::LiteralAgg if call.constants.is_empty() => Err(lost(json, "literal", "`exprs`")),
        AggFunc::PercentileCont | AggFunc::PercentileDisc if call.within_group.is_empty() => {
            Err(lost(json, "WITHIN GROUP", "`collation`"))
        }
        _ => Ok(()),
    }
}

impl Omissions {
    pub fn note_call(&mut self, json: Json, name: &str) {
        let is_always_typed = ["-", "CAST", "SAFE_CAST", "TRY_CAST"].contains(&name);
        if json.find("type").is_none() || json.find("pos").is_some() {
            self.is_stock = Some(true);
        } else if !is_always_typed && json.find("deterministic").is_none() {
            self.is_stock.get_or_insert(false);
        }
    }

    pub fn note_window(&mut self, json: Json, func: AggFunc, frame: Json) {
        use AggFunc::{FirstValue, Lag, LastValue, Lead, NthValue};
        let may_skip = matches!(func, FirstValue | LastValue | NthValue | Lead | Lag);
        if may_skip && json.find("ignoreNulls").is_none() {
            self.doubts.insert("IGNORE NULLS");
        }
        if func.allows_frame() && frame.find("exclude").is_none() {
            self.doubts.insert("EXCLUDE");
        }
    }

    /// A Project beneath an Aggregate has only the columns that it reads, unless something is lost.
    pub fn note_aggregate(&mut self, graph: &Graph, op: &Aggregate, input: Rel, calls: &[Json]) {
        let read: Columns =
            op.group.iter().chain(op.calls.iter().flat_map(AggCall::columns)).collect();
        let types = graph.peek_types(input).iter().enumerate();
        let unread: Vec<_> = types.filter(|&(at, _)| !read.contains(at)).map(|it| *it.1).collect();
        let is_projected = graph.kind(input) == Kind::Project;
        let has_condition = unread.contains(&Type::BOOLEAN.with_nullable(false));
        let groups_have_rows = op.grouping_sets().iter().all(|set| !set.is_empty());
        let has = |key| calls.iter().any(|json| json.find(key).is_some());
        for (call, &json) in op.calls.iter().zip(calls) {
            let is_given =
                |&arg: &usize| graph.peek_types(input).get(arg).is_some_and(|ty| !ty.nullable);
            let lacks_rows = matches!(call.func, AggFunc::Sum | AggFunc::Min | AggFunc::Max)
                && call.ty.nullable
                && groups_have_rows
                && call.args.iter().all(is_given);
            let may_be_ordered = depends_on_order(call.func) && json.find("collation").is_none();
            if has_condition && (is_projected || lacks_rows) && !has("filter") {
                let key = "`\"filter\": COLUMN`, which is -1 for none";
                self.loss.get_or_insert_with(|| lost(json, "FILTER, or another call has", key));
            } else if is_projected && !unread.is_empty() && may_be_ordered {
                self.loss.get_or_insert_with(|| lost(json, "WITHIN GROUP", "`collation`"));
            } else if may_be_ordered {
                self.doubts.insert("WITHIN GROUP");
            } else if is_projected && !unread.is_empty() && !has("distinctKeys") {
                self.doubts.insert("WITHIN DISTINCT");
            } else if graph.peek_types(input).contains(&Type::BOOLEAN.with_nullable(false))
                && !has("filter")
            {
                self.doubts.insert("FILTER");
            }
        }
    }

    /// The refusal or the warning that is due for the plan in `text`.
    pub fn finish(self, text: &str) -> Result<Option<String>> {
        let has_stock_layout = || {
            let mut lines = text.trim_start().lines().map(str::trim_end);
            lines.by_ref().take(3).eq(["{", "  \"rels\": [", "    {"])
        };
        if !self.is_stock.unwrap_or_else(has_stock_layout) {
            return Ok(None);
        }
        self.loss.map_or(Ok(()), Err)?;
        let clauses = itertools::join(&self.doubts, " or ");
        Ok((!clauses.is_empty()).then(|| {
            format!("Calcite's JSON writer leaves out {clauses}; if the query had any, supply the plan as text")
        }))
    }
}
