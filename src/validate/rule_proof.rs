//! Proving a rule for all its matches.

use super::{Checker, Method, Proof, Report, Verdict};
use crate::plan::Rel;
use crate::prove::Claim;
use crate::rule::text::Case;
use crate::rule::{Meaning, Rule};

impl Checker {
    /// Adds what a proof says to the report on a rule's generated firings. A refutation outranks
    /// it, since a proof leaves types and errors out.
    pub(super) fn with_rule_proof(&self, rule: &dyn Rule, mut report: Report) -> Report {
        let is_wanted = self.method.is_none_or(|method| method == Method::Proof);
        if !is_wanted
            || report.witness().is_some()
            || rule.spec().meaning() == Meaning::NoEquivalence
        {
            return report;
        }
        match (self.prove_rule(rule), self.method) {
            (Ok(proof), _) if report.fired != Some(0) => {
                report.verdict = Verdict::Proved(proof.into())
            }
            (Ok(_), _) => {}
            (Err(reason), None) => report.note(format!("not proved for all matches: {reason}")),
            (Err(reason), Some(_)) => {
                report.verdict =
                    Verdict::Unsupported(format!("not proved for all matches: {reason}"));
                report.note(format!("of its firings, {} are proved", report.tally.proved));
            }
        }
        report
    }

    /// Proves that a rule in the rule language keeps the rows of every match, or says why it cannot.
    /// No plan is generated, so unlike [`Self::rule`] this does not check types or errors.
    pub fn prove_rule(&self, rule: &dyn Rule) -> Result<Proof, String> {
        let matches = rule.generic_matches().ok_or("it is not written in the rule language")?;
        let matches = matches.map_err(|what| format!("no proof covers {what}"))?;
        if self.settings.dialect.is_engine() {
            return Err("rules are proved under Calcite's meaning only".into());
        }
        if matches.cases.is_empty() {
            return Err("no match gives a result".into());
        }
        let mut proof = Proof { claim: "no difference for any match".into(), ..Proof::default() };
        for case in &matches.cases {
            proof.absorb(self.prove_case(case).map_err(|reason| {
                let [before, after] = [case.original, case.rewritten]
                    .map(|root| case.graph.plan_text(root).unwrap_or_default());
                match self.explains {
                    true => {
                        format!("{reason}, where the match is\n{before}and the result is\n{after}")
                    }
                    false => reason,
                }
            })?);
        }
        // The tables and functions of the cases stand for any, and so assume nothing.
        proof.assumptions.truncate(2);
        proof.assumptions.extend(matches.assumptions);
        Ok(proof)
    }

    fn prove_case(&self, case: &Case) -> Result<Proof, String> {
        let establish = |roots: [Rel; 2], is_inclusion: bool| {
            let solver = self.solver.as_ref().map(|(program, _)| &**program);
            let graphs = [&case.graph; 2];
            self.establish(&Claim { graphs, roots, ordered: case.ordered, solver, is_inclusion })
        };
        establish([case.original, case.rewritten], false).or_else(|reason| {
            let [least, most] = case.bounds.ok_or(reason)?;
            let mut proof = establish([least, case.rewritten], true)?;
            proof.absorb(establish([case.rewritten, most], true)?);
            Ok(proof)
        })
    }
}
