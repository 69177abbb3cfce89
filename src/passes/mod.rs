//! Passes over a whole plan, which stand between the stages of a program.
//!
//! They are no rules: each carries a mapping of columns up the plan. They give the plans of
//! Calcite's RelDecorrelator, TopDownGeneralDecorrelator and RelFieldTrimmer where those are right.

mod decorrelate;
mod trim;

use std::fmt;

use crate::plan::{BuilderOptions, Graph, Rel, native};
use crate::rule::{SharedRule, has_untyped_value};
use crate::util::HashSet;
use crate::{Error, Result, Source};

/// A pass over a whole plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanPass {
    /// Turns correlates into joins, as `RelDecorrelator.decorrelateQuery`.
    Decorrelate,
    /// Turns correlates into joins, as `TopDownGeneralDecorrelator.decorrelateQuery`.
    DecorrelateTopDown,
    /// Drops the columns that nothing reads, as `RelFieldTrimmer.trim`.
    Trim,
}

/// A small Hep program that a pass runs on its way.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Interlude {
    ScalarSubQueries,
    BeforeBottomUp,
    AfterBottomUp,
    BeforeTopDown,
    AfterTopDown,
}

/// Runs an [`Interlude`] on a plan. The planner supplies it, since programs hold passes.
pub(crate) type RunInterlude = fn(&mut Graph, Interlude, Rel) -> Result<Rel>;

impl PlanPass {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Decorrelate, Self::DecorrelateTopDown, Self::Trim];

    /// Its instruction in program text, which also names its firing.
    pub fn name(self) -> &'static str {
        match self {
            Self::Decorrelate => "decorrelate",
            Self::DecorrelateTopDown => "decorrelate top_down",
            Self::Trim => "trim",
        }
    }

    /// What it makes of the plan under `root`, none of whose handles may be opaque.
    pub(crate) fn run(self, graph: &mut Graph, root: Rel, hep: RunInterlude) -> Result<Rel> {
        if native::whole_query(graph, root).is_some() {
            return Ok(root);
        }
        let reads_columns = self == Self::Trim || decorrelate::has_correlate(graph, root);
        if reads_columns
            && graph.has_unknown_widths()
            && let Some(&rel) =
                graph.operators([root]).iter().rfind(|&&it| graph.has_unknown_width(it))
        {
            let class = graph.class_name(rel);
            let error = Error::input(format!("`{self}` needs to know the columns of a {class}"));
            return Err(error.with_help("supply a schema with its table"));
        }
        let usual = graph.settings().builder;
        graph.set_builder_options(BuilderOptions::default());
        let result = match self {
            Self::Decorrelate => decorrelate::bottom_up(graph, root, hep),
            Self::DecorrelateTopDown => decorrelate::top_down(graph, root, hep),
            Self::Trim => Ok(trim::trim(graph, root)),
        };
        graph.set_builder_options(usual);
        let loses_type =
            |new| graph.dialect().is_engine() && has_untyped_value(graph, new, &HashSet::default());
        result.map(|new| if loses_type(new) { root } else { new })
    }
}

impl fmt::Display for PlanPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Interlude {
    pub const ALL: [Self; 5] = [
        Self::ScalarSubQueries,
        Self::BeforeBottomUp,
        Self::AfterBottomUp,
        Self::BeforeTopDown,
        Self::AfterTopDown,
    ];

    /// Its text, which may name the [`rules`](Self::rules).
    pub fn source(self) -> Source {
        macro_rules! file {
            ($path:literal) => {
                Source::new($path, include_str!(concat!("../../", $path)))
            };
        }
        match self {
            Self::ScalarSubQueries => file!("rulesets/passes/scalar-sub-queries.hep"),
            Self::BeforeBottomUp => file!("rulesets/passes/before-bottom-up.hep"),
            Self::AfterBottomUp => file!("rulesets/passes/after-bottom-up.hep"),
            Self::BeforeTopDown => file!("rulesets/passes/before-top-down.hep"),
            Self::AfterTopDown => file!("rulesets/passes/after-top-down.hep"),
        }
    }

    /// The rules that only these programs have.
    pub fn rules() -> Vec<SharedRule> {
        decorrelate::rules()
    }
}
