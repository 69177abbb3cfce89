//! What has to be shown of two plans.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

use super::algebra::{Constraint, Domain, Nulls, Schema, Symbol, Term, Terms};
use super::translate::{Bag, Meaning, Shared, Translated, Translator};
use super::{Proof, solve};
use crate::plan::{Graph, Rel};

/// That the second of two lowered plans gives only results that the first allows.
pub(crate) struct Claim<'g> {
    pub graphs: [&'g Graph; 2],
    pub roots: [Rel; 2],
    /// Whether the order that the original promises counts.
    pub ordered: bool,
    pub solver: Option<&'g Path>,
    /// Whether the claim is only that the second gives each row at least as often as the first.
    pub is_inclusion: bool,
}

/// Two bags whose equality would show the claim.
type Goal = [Bag; 2];

impl<'g> Claim<'g> {
    /// A proof, or why there is none.
    pub fn prove(&self) -> Result<Proof, String> {
        self.attempt(&BTreeSet::new(), false).map(|(proof, _)| proof)
    }

    /// As [`Self::prove`], with the normal forms, and with no constraint that can be done without.
    pub fn explain(&self) -> Result<Proof, String> {
        let (mut ignored, mut needed) = (BTreeSet::new(), BTreeSet::new());
        let (mut proof, mut used) = self.attempt(&ignored, true)?;
        while let Some(&next) = used.difference(&needed).next() {
            // Most proofs need few constraints, so try without all of a kind first.
            let is_alike =
                |it: &&Constraint| std::mem::discriminant(*it) == std::mem::discriminant(&next);
            let mut spared = used.difference(&needed).filter(is_alike).copied().collect_vec();
            loop {
                let fewer = ignored.iter().chain(&spared).copied().collect();
                match self.attempt(&fewer, true) {
                    Ok(found) => (ignored, (proof, used)) = (fewer, found),
                    Err(_) if spared.len() == 1 => _ = needed.insert(next),
                    Err(_) => {
                        spared.truncate(spared.len() / 2);
                        continue;
                    }
                }
                break;
            }
        }
        Ok(proof)
    }

    fn attempt(
        &self,
        ignored: &BTreeSet<Constraint>,
        explains: bool,
    ) -> Result<(Proof, BTreeSet<Constraint>), String> {
        let (mut shared, goals) =
            self.goals(ignored).map_err(|what| format!("no proof covers {what}"))?;
        let terms = &mut shared.terms;
        let forms = goals.iter().map(|goal| multiplicities(terms, goal)).collect_vec();
        let (forms, obligations) = match (forms.iter().find(|[a, b]| a == b), self.solver) {
            (Some([common, _]), _) => (vec![*common], Vec::new()),
            (None, None) => return Err("the normal forms differ, and there is no solver".into()),
            (None, Some(solver)) => {
                let mut found = Err("the rewritten plan does not keep the order".into());
                for &[a, b] in &forms {
                    let goal =
                        if self.is_inclusion { terms.less(b, a) } else { terms.differs(a, b) };
                    found = solve::refute(terms, goal, solver).map(|it| (vec![a, b], vec![it]));
                    if found.is_ok() {
                        break;
                    }
                }
                found?
            }
        };
        let used = terms.schema.used.clone();
        let constraints = used.iter().map(|&it| terms.schema.describe(it)).collect();
        let normal_forms = forms.iter().filter(|_| explains).map(|&it| terms.text(it)).collect();
        let assumptions = assumptions(&shared);
        Ok((
            Proof {
                claim: "no difference".into(),
                assumptions,
                constraints,
                normal_forms,
                obligations,
            },
            used,
        ))
    }

    fn goals(&self, ignored: &BTreeSet<Constraint>) -> Translated<(Shared<'g>, Vec<Goal>)> {
        let dialect = self.graphs[0].dialect();
        if dialect != self.graphs[1].dialect() {
            return Err("plans of two dialects".into());
        }
        let mut meaning = Meaning { dialect, tells_numbers_apart: false, meets_affinity: false };
        loop {
            let mut schema = Schema::default();
            (schema.ignored, schema.text_is_exact) = (ignored.clone(), meaning.text_is_exact());
            let terms = Terms::new(schema, meaning.text_is_ordered());
            let mut shared =
                Shared { terms, meaning, uninterpreted: BTreeSet::new(), chooses: false };
            let bags = self.results(&mut shared)?;
            if shared.meaning.meets_affinity {
                return Err("a comparison that depends on SQLite's affinities".into());
            }
            // A translation that learns which equal values can be told apart has to start over.
            if shared.meaning == meaning {
                let goals = self.ordered_goals(&mut shared.terms, bags);
                return Ok((shared, goals));
            }
            meaning = shared.meaning;
        }
    }

    /// The rows of both plans. A last slice that they have in common is left to be applied.
    fn results(&self, shared: &mut Shared<'g>) -> Translated<[Bag; 2]> {
        let types = [0, 1].map(|side| self.graphs[side].peek_types(self.roots[side]));
        let mut forms = Vec::new();
        for side in [0, 1] {
            let mut translator = Translator::new(self.graphs[side], shared);
            let mut rows = translator.relation(self.roots[side])?;
            for part in &mut rows.parts {
                if types[0].len() != types[1].len() || part.row.len() != types[0].len() {
                    return Err("plans of unlike or unknown widths".into());
                }
                for (column, value) in part.row.iter_mut().enumerate() {
                    *value = translator.visible(*value, types.map(|types| types[column]));
                }
            }
            forms.push((rows, translator.suspend()));
        }
        let is_common = forms[0].0.slice == forms[1].0.slice && !self.is_inclusion;
        let bags =
            forms.into_iter().zip(self.graphs).map(|((rows, choices), graph)| match is_common {
                true => rows,
                false => Translator::resume(graph, shared, choices).apply_slice(rows),
            });
        bags.collect_array().ok_or_else(String::new)
    }

    /// Where order counts, each row gets its keys as further columns, or else its rank. The
    /// rewritten plan may have more keys.
    fn ordered_goals(&self, terms: &mut Terms, [before, after]: [Bag; 2]) -> Vec<Goal> {
        let keys = before.order.len();
        if keys == 0 || !self.ordered && before.slice.is_none() {
            return vec![[before, after]];
        }
        let with_keys = |rows: &Bag| {
            let mut rows = rows.clone();
            rows.parts.iter_mut().for_each(|part| part.row.extend(&part.keys[..keys]));
            rows
        };
        let mut with_ranks = |rows: &Bag, keys: usize| {
            let (ranks, mut rows) = (rows.ranks(terms, keys), rows.clone());
            rows.parts.iter_mut().zip(ranks).for_each(|(part, rank)| part.row.push(rank));
            rows
        };
        if after.order.starts_with(&before.order) {
            let same_keys = [with_keys(&before), with_keys(&after)];
            let is_small = before.parts.len() * after.parts.len() <= 16;
            let same_ranks =
                is_small.then(|| [with_ranks(&before, keys), with_ranks(&after, keys)]);
            return [same_keys].into_iter().chain(same_ranks).collect();
        }
        let ranked = with_ranks(&before, keys);
        let prefixes = (0..=after.order.len().min(keys)).rev().take(3);
        prefixes.map(|prefix| [ranked.clone(), with_ranks(&after, prefix)]).collect()
    }
}

/// How often one arbitrary row occurs in each bag.
fn multiplicities(terms: &mut Terms, goal: &Goal) -> [Term; 2] {
    let width = goal.iter().flat_map(|bag| &bag.parts).map(|part| part.row.len()).max();
    let unknown = |column| {
        terms.apply(&format!("out{column}"), Symbol::new(Nulls::Unknown, Domain::Any), &[])
    };
    let row = (0..width.unwrap_or(0)).map(unknown).collect_vec();
    goal.each_ref().map(|bag| bag.multiplicity(terms, &row))
}

fn assumptions(shared: &Shared) -> Vec<String> {
    let mut all =
        vec!["neither plan fails, and no number overflows".into(), shared.meaning.assumption()];
    if !shared.uninterpreted.is_empty() {
        let names = shared.uninterpreted.iter().join(", ");
        all.push(format!("these give equal results for equal arguments: {names}"));
    }
    if shared.chooses {
        all.push(
            "the original may break ties and draw random numbers as the rewritten plan does".into(),
        );
    }
    all
}
