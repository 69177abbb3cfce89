//! What other systems' spellings mean. Only a reader that is for checking restates them, since a
//! plan must otherwise print back as it came.

use itertools::Itertools;

use super::Binder;
use super::attributes::Attributes;
use crate::plan::{AggCall, AggFunc, Expr, Func};
use crate::{Error, Result};

/// The functions that mean the same in Hive's lower case. Its `avg` and `/` of integers do not.
const AGGREGATES: [&str; 7] = ["COUNT", "SUM", "MIN", "MAX", "ROW_NUMBER", "RANK", "DENSE_RANK"];
const SCALARS: [&str; 7] = ["ABS", "COALESCE", "NVL", "NULLIF", "IF", "UPPER", "LOWER"];

impl Binder<'_> {
    /// Calcite's name for a function that another system calls `name`.
    pub(super) fn stock_spelling<'n>(&self, name: &'n str) -> &'n str {
        let mut known = AGGREGATES.iter().chain(&SCALARS).filter(|_| self.restates(name));
        known.find(|stock| stock.eq_ignore_ascii_case(name)).map_or(name, |stock| stock)
    }

    fn restates(&self, name: &str) -> bool {
        self.draft.reader.is_for_checking() && self.draft.graph.catalog().function(name).is_none()
    }

    /// A call of IN or BETWEEN, which Calcite's own plans have as comparisons.
    pub(super) fn foreign_call(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        let positive = name.strip_prefix("NOT ").unwrap_or(name);
        if !matches!(positive, "IN" | "BETWEEN" | "BETWEEN ASYMMETRIC") || !self.restates(name) {
            return None;
        }
        let graph = &mut self.draft.graph;
        let (is_negated, args) = match (positive, args) {
            // Hive's first argument says whether it is NOT BETWEEN.
            ("BETWEEN", [flag, rest @ ..]) if rest.len() == 3 => (graph.as_bool(*flag)?, rest),
            _ => (positive != name, args),
        };
        let test = match (positive, args) {
            ("IN", [value, items @ ..]) if !items.is_empty() => {
                let fields = |expr| match graph.as_call(expr) {
                    Some((Func::Row, fields)) => fields.to_vec(),
                    _ => vec![expr],
                };
                let (own, rows) =
                    (fields(*value), items.iter().map(|&it| fields(it)).collect_vec());
                rows.iter().all(|row| row.len() == own.len()).then_some(())?;
                let mut equals = |row: &Vec<Expr>| {
                    let pairs = own.iter().zip(row).map(|(&a, &b)| graph.call(Func::Eq, [a, b]));
                    let pairs = pairs.collect_vec();
                    graph.and(pairs)
                };
                let terms = rows.iter().map(&mut equals).collect_vec();
                graph.or(terms)
            }
            (_, &[value, low, high]) => {
                let ends =
                    [graph.call(Func::Ge, [value, low]), graph.call(Func::Le, [value, high])];
                graph.and(ends)
            }
            _ => return None,
        };
        Some(if is_negated { graph.call(Func::Not, [test]) } else { test })
    }

    /// Pinot prints each stage of an aggregate as the whole. A later one merges partial results.
    pub(super) fn restate_stage(&self, call: &mut AggCall, attributes: &Attributes) -> Result<()> {
        let stage = attributes.iter().find(|it| it.name == "aggType").map(|it| it.value.rest());
        let Some(stage) = stage.filter(|_| self.draft.reader.is_for_checking()) else {
            return Ok(());
        };
        match (stage, call.func) {
            ("DIRECT", _) => {}
            ("FINAL" | "INTERMEDIATE", AggFunc::Count)
                if !call.distinct && call.args.len() == 1 =>
            {
                call.func = AggFunc::Sum0
            }
            ("LEAF", AggFunc::Count) if !call.distinct => {}
            (_, AggFunc::Sum | AggFunc::Sum0 | AggFunc::Min | AggFunc::Max) if !call.distinct => {}
            _ => {
                return Err(Error::input(format!(
                    "this call's {stage} stage has no known meaning"
                )));
            }
        }
        Ok(())
    }
}
