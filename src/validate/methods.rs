//! The ways to check a pair of plans, and the order in which they are tried.

use std::str::FromStr;

use super::pair::Pair;
use super::{Checker, Difference, Report, Verdict, bounded, search};
use crate::plan::{AggFunc, Func, Graph, Is, Op, Rel, Scalar, SubQueryKind};
use crate::prove::{Claim, Proof};
use crate::util::HashSet;
use crate::{Error, Result};

/// So many databases are tried before a proof is, since most wrong rewrites fail on one of them.
const FIRST_DATABASES: usize = 30;
/// So many are tried in all on a pair that is proved and cannot fail, to see whether it overflows.
const DATABASES_AFTER_PROOF: usize = 201;

/// One way to check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Evaluate both plans on generated databases.
    Test,
    /// Ask the solver about every database of a few rows.
    Bound,
    /// Prove that they agree on every database.
    Proof,
}

/// How much a pair is worth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    OnePair,
    /// One search and one proof, and else a bound.
    Firing,
    /// The same without a bound, since a log has very many.
    Logged,
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "test" => Ok(Self::Test),
            "bound" => Ok(Self::Bound),
            "proof" => Ok(Self::Proof),
            _ => Err(Error::input(format!("unknown method `{name}`"))
                .with_help("choose test, bound or proof")),
        }
    }
}

impl Checker {
    /// The verdict on a pair, by the one method that was chosen or else by all.
    pub(super) fn judge(&self, pair: &Pair<'_>, seed: u64, budget: usize, care: Care) -> Report {
        match self.method {
            Some(Method::Test) => search::check(pair, seed, budget),
            Some(Method::Bound) => self.only_bound(pair, seed),
            Some(Method::Proof) => self.only_prove(pair, seed),
            None => self.by_all_methods(pair, seed, budget, care),
        }
    }

    fn prove(&self, pair: &Pair<'_>) -> Result<Proof, String> {
        let claim = Claim {
            graphs: pair.graphs,
            roots: pair.sides.map(|side| side.lowered),
            ordered: pair.ordered,
            solver: self.solver.as_ref().map(|(program, _)| &**program),
            is_inclusion: false,
        };
        self.establish(&claim)
    }

    pub(super) fn establish(&self, claim: &Claim<'_>) -> Result<Proof, String> {
        if self.explains { claim.explain() } else { claim.prove() }
    }

    /// Adds the solver's word, if there is a bound, to a report that found no difference.
    fn bound(&self, report: Report, pair: &Pair<'_>) -> Report {
        match &self.solver {
            Some((program, rows @ 1..)) => bounded::extend(report, pair, program, *rows),
            _ => report,
        }
    }

    fn only_bound(&self, pair: &Pair<'_>, seed: u64) -> Report {
        let mut report = search::check(pair, seed, 0);
        if report.witness().is_some() {
            return report;
        }
        report.verdict = Verdict::Unsupported("no bound was reached".into());
        self.bound(report, pair)
    }

    fn only_prove(&self, pair: &Pair<'_>, seed: u64) -> Report {
        // Without databases, the search only compares types.
        let types = search::check(pair, seed, 0);
        let verdict =
            match types.witness().map_or_else(|| self.prove(pair), |it| Err(it.summary.clone())) {
                Ok(proof) => Verdict::Proved(proof.into()),
                Err(reason) => Verdict::Unsupported(format!("not proved: {reason}")),
            };
        Report { verdict, ..types }
    }

    /// The verdict `proved`, if there is a proof and no database then shows an error.
    pub(super) fn prove_first(&self, pair: &Pair<'_>, seed: u64, budget: usize) -> Option<Report> {
        let proof = self.prove(pair).ok()?;
        let can_fail = may_fail(pair.graphs[1], pair.sides[1].lowered);
        let budget = if can_fail { budget } else { budget.min(FIRST_DATABASES) };
        let report = search::check(pair, seed, budget);
        let verdict = Verdict::Proved(proof.into());
        report.witness().is_none().then_some(Report { verdict, ..report })
    }

    /// A proof leaves errors out, so a refutation outranks it.
    fn by_all_methods(&self, pair: &Pair<'_>, seed: u64, budget: usize, care: Care) -> Report {
        let is_brief = care != Care::OnePair || budget <= FIRST_DATABASES;
        let first = search::check(pair, seed, if is_brief { budget } else { FIRST_DATABASES });
        let proof = match first.witness().map(|witness| witness.kind) {
            None | Some(Difference::Type | Difference::Error) => self.prove(pair),
            Some(_) => Err(String::new()),
        };
        let is_settled = proof.is_ok() && !may_fail(pair.graphs[1], pair.sides[1].lowered);
        let mut report = match is_brief {
            true => first,
            false if is_settled => search::check(pair, seed, budget.min(DATABASES_AFTER_PROOF)),
            false => search::check(pair, seed, budget),
        };
        match (&report.verdict, proof) {
            (Verdict::Refuted(_), Ok(_)) if !report.rows_differ() => {
                report.note("the rows are proved to agree wherever neither plan fails");
            }
            (Verdict::Refuted(_), _) => {}
            (_, Ok(proof)) => {
                // Only the solver finds some errors.
                if !is_settled && care == Care::OnePair {
                    let bounded = self.bound(report.clone(), pair);
                    if bounded.witness().is_some() {
                        return bounded;
                    }
                }
                report.verdict = Verdict::Proved(proof.into());
            }
            (verdict, Err(reason)) => {
                if (matches!(verdict, Verdict::Tested) || budget == 0) && care != Care::Logged {
                    report = self.bound(report, pair);
                }
                if report.witness().is_none() && care == Care::OnePair {
                    report.note(format!("not proved: {reason}"));
                }
            }
        }
        report
    }
}

/// Whether anything in a lowered plan can fail other than by an overflow.
fn may_fail(graph: &Graph, root: Rel) -> bool {
    let (mut pending, mut seen, mut fails) = (vec![root], HashSet::default(), false);
    while let Some(rel) = pending.pop().filter(|_| !fails) {
        pending.extend(graph.inputs(rel).iter().filter(|&&input| seen.insert(input)));
        let op = graph.op(rel);
        if let Op::Aggregate(aggregate) = &op {
            let mut calls = aggregate.calls.iter();
            fails |=
                calls.any(|it| it.func == AggFunc::SingleValue || it.within_distinct.is_some());
        }
        for expr in op.scalars() {
            graph.visit(expr, |part| {
                match graph.scalar(part) {
                    Scalar::SubQuery(query) => {
                        fails |= query.kind == SubQueryKind::Scalar;
                        pending.extend(seen.insert(query.plan).then_some(query.plan));
                    }
                    Scalar::Call(Func::Cast, args) => {
                        let (from, to) = (graph.ty(args[0]), graph.ty(part));
                        let is_harmless = from.equals_sans_nullability(to)
                            || to.kind.is_character()
                            || from.kind.is_exact() && to.kind.is_numeric();
                        fails |= graph.as_literal(args[0]).is_none() && !is_harmless;
                    }
                    Scalar::Call(func, _) => fails |= !func.is(Is::TOTAL),
                    _ => {}
                }
                !fails
            });
        }
    }
    fails
}
