//! What differs between the systems that embed Calcite.

use std::sync::Arc;

use super::Dialect;

/// The type system and the builder's options.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Limits and defaults of types.
    pub types: TypeSystem,
    /// How the builder shapes plans.
    pub builder: BuilderOptions,
    /// Whose meaning plans have. A reader sets it: a query has that of its dialect, and a plan
    /// that Calcite printed has Calcite's.
    pub dialect: Dialect,
}

/// As Calcite's `RelDataTypeSystem`. The default is Calcite's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeSystem {
    /// The most digits of a DECIMAL.
    pub max_decimal_precision: i32,
    /// The most digits after a DECIMAL's point.
    pub max_decimal_scale: i32,
    /// The character set of strings that name none.
    pub charset: Arc<str>,
}

impl Default for TypeSystem {
    fn default() -> Self {
        Self { max_decimal_precision: 19, max_decimal_scale: 19, charset: "ISO-8859-1".into() }
    }
}

/// As Calcite's `RelBuilder.Config`. The default is Calcite's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuilderOptions {
    /// Whether expressions are simplified.
    pub simplify: bool,
    /// By how many nodes merging two projections may grow them; negative never merges.
    pub bloat: i32,
    /// Whether LIMIT 0 gives an empty Values.
    pub simplify_limit: bool,
    /// Whether literals over a known number of rows, and a union of Values, become one Values.
    pub simplify_values: bool,
    /// Whether a Project under an Aggregate is narrowed to the columns that it reads.
    pub prune_aggregate_input: bool,
    /// Whether equal aggregate calls are computed once.
    pub share_aggregate_calls: bool,
    /// Whether an Aggregate is made even if its input is unique on the group.
    pub aggregate_unique: bool,
    /// Whether an aggregate call loses DISTINCT where its arguments are unique in each group.
    pub remove_redundant_distinct: bool,
    /// Whether a join's inputs compute what its equalities compare.
    pub push_join_condition: bool,
}

/// Reaches one of the builder's options that are on or off.
pub(crate) type Switch = fn(&mut BuilderOptions) -> &mut bool;

impl BuilderOptions {
    /// The options that are on or off, by the names that programs use.
    pub(crate) const SWITCHES: [(&str, Switch); 8] = [
        ("simplify", |it| &mut it.simplify),
        ("simplify_limit", |it| &mut it.simplify_limit),
        ("simplify_values", |it| &mut it.simplify_values),
        ("prune_aggregate_input", |it| &mut it.prune_aggregate_input),
        ("share_aggregate_calls", |it| &mut it.share_aggregate_calls),
        ("aggregate_unique", |it| &mut it.aggregate_unique),
        ("remove_redundant_distinct", |it| &mut it.remove_redundant_distinct),
        ("push_join_condition", |it| &mut it.push_join_condition),
    ];
}

impl Default for BuilderOptions {
    fn default() -> Self {
        Self {
            simplify: true,
            bloat: 100,
            simplify_limit: true,
            simplify_values: true,
            prune_aggregate_input: true,
            share_aggregate_calls: true,
            aggregate_unique: false,
            remove_redundant_distinct: false,
            push_join_condition: false,
        }
    }
}
