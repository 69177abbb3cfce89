//! An engine's averages, and its own aggregates.

use itertools::Itertools;

use super::super::row::arbitrary;
use super::super::run::{Guess, Run};
use super::super::{Datum, Failure, Outcome, Tuple};
use super::Engine;
use crate::plan::Dialect::{MySql, Postgres, Sqlite};
use crate::plan::{AggFunc, Native, Traits, Type, TypeKind, native};
use crate::util::java_hash;

/// The aggregates that join texts in the order of their rows.
const JOINING: [&str; 3] = ["string_agg", "group_concat", "listagg"];

impl Run<'_> {
    /// `sum / count`, as the engine's AVG computes it.
    pub(in super::super) fn engine_average(
        &mut self,
        sum: &Datum,
        count: usize,
        ty: Type,
    ) -> Outcome {
        if ty.kind.is_approximate() {
            return Ok(Datum::Double(sum.double()? / count as f64));
        }
        let engine = Engine::new(self.graph, ty);
        let average = engine.quotient(sum, &Datum::Int(count as i64));
        self.judged(&engine, Guess::Aggregate(AggFunc::Avg), average)?
            .ok_or_else(Failure::ill_typed)
    }

    pub(in super::super) fn joins_text(&self, native: Native) -> bool {
        JOINING.contains(&native::text(self.graph, native))
    }

    /// `rows` are the lists of arguments, which have `types`.
    pub(in super::super) fn native_aggregate(
        &mut self,
        native: Native,
        rows: Vec<Tuple>,
        types: &[Type],
        ty: Type,
    ) -> Outcome {
        let (graph, dialect) = (self.graph, self.graph.dialect());
        let name = native::text(graph, native);
        let all = |test: fn(TypeKind) -> bool| types.iter().all(|ty| test(ty.kind));
        let is_numeric = all(TypeKind::is_numeric);
        let (func, is_sure) = match name {
            _ if !graph.catalog().overloads(&[name]).is_empty() => (None, false),
            "bool_and" | "every" => (Some(AggFunc::Min), true),
            "bool_or" => (Some(AggFunc::Max), true),
            "min" | "max" => (AggFunc::from_name(name), dialect == Sqlite),
            "sum" | "avg" if dialect == Sqlite => (AggFunc::from_name(name), is_numeric),
            "total" if dialect == Sqlite => (Some(AggFunc::Sum0), is_numeric),
            "bit_and" | "bit_or" => (AggFunc::from_name(name), is_numeric && dialect != MySql),
            "count" | "regr_count" => (Some(AggFunc::Count), is_numeric),
            _ if self.joins_text(native) => {
                let texts =
                    rows.iter().flatten().all(|it| matches!(it, Datum::Text(_) | Datum::Null));
                let is_plain = ty.kind.is_character()
                    && types.len()
                        <= 2 - usize::from(dialect == MySql && !native.has(Traits::SEPARATOR));
                (texts.then_some(AggFunc::ListAgg), is_plain)
            }
            "variance" | "stddev" | "std" => {
                let func = match (name == "variance", dialect == MySql) {
                    (true, true) => AggFunc::VarPop,
                    (true, false) => AggFunc::VarSamp,
                    (false, true) => AggFunc::StddevPop,
                    (false, false) => AggFunc::StddevSamp,
                };
                (Some(func), is_numeric && ty.kind == TypeKind::Double)
            }
            "var_pop" | "var_samp" | "stddev_pop" | "stddev_samp" | "covar_pop" | "covar_samp" => {
                (AggFunc::from_name(name), is_numeric && ty.kind == TypeKind::Double)
            }
            _ => (None, false),
        };
        let shown = format!("{name}{:?}", rows.iter().sorted().collect_vec());
        let is_empty = rows.is_empty();
        // PostgreSQL's statistics of exact numbers have digits of their own.
        let computed =
            if dialect == Postgres && ty.has_free_scale() { Type::decimal(1000, 16) } else { ty };
        let known = func.map(|func| self.fold(func, false, rows, types, computed));
        let known = known.filter(|it| !matches!(it, Err(Failure::Unsupported(_))));
        let is_null = matches!(known, Some(Ok(Datum::Null))) && !name.starts_with("bit_");
        if known.is_none() || !is_sure && !is_null {
            self.guessed = Some(Guess::Aggregate(AggFunc::Native(native)));
        }
        match known {
            Some(result) => result,
            None if is_empty => Ok(Datum::Null),
            None => arbitrary(graph, (java_hash(&shown) % 5).into(), ty),
        }
    }
}
