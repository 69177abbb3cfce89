//! What a proof rests on.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

/// A proof that holds on every database. It displays as `check --show-proof` prints it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Proof {
    /// What is proved, such as `no difference`.
    pub claim: String,
    /// What it takes for granted.
    pub assumptions: Vec<String>,
    /// The constraints of the schema that it may rest on. With
    /// [`Checker::explain`](crate::validate::Checker::explain), it is not found without any one.
    pub constraints: Vec<String>,
    /// How often the row `(out0, out1, …)` occurs: one term if the plans have a common normal form,
    /// and else one for each. Empty unless the proof is explained.
    pub normal_forms: Vec<String>,
    /// SMT-LIB scripts, each of which a solver found unsatisfiable.
    pub obligations: Vec<String>,
}

impl Proof {
    /// Whether it has its normal forms.
    pub fn is_explained(&self) -> bool {
        !self.normal_forms.is_empty()
    }

    /// Adds what another proof rests on.
    pub(crate) fn absorb(&mut self, other: Self) {
        let lists = [
            (&mut self.assumptions, other.assumptions),
            (&mut self.constraints, other.constraints),
        ];
        for (own, more) in lists {
            *own = own.drain(..).chain(more).unique().collect();
        }
        // Obligations are large, and are kept only for those who will look at them.
        self.obligations
            .extend(other.obligations.into_iter().filter(|_| !other.normal_forms.is_empty()));
        self.normal_forms.extend(other.normal_forms);
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let forms = match self.obligations.is_empty() {
            true => "The common normal form",
            false => "The normal forms",
        };
        let parts = [
            ("It assumes that", &self.assumptions),
            ("It uses these constraints", &self.constraints),
            (forms, &self.normal_forms),
            ("The obligations, each unsatisfiable", &self.obligations),
        ];
        for (title, items) in parts.into_iter().filter(|(_, items)| !items.is_empty()) {
            writeln!(f, "{title}:")?;
            items
                .iter()
                .flat_map(|item| item.lines())
                .try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}
