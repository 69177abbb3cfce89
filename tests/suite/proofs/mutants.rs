//! No mutant of an equivalent pair is both refuted by the tester and proved.

use std::collections::HashSet;
use std::{env, fs};

use fastrand::Rng;
use hepegg::format::{Reader, read_schema};
use hepegg::generate::{Generator, SCHEMA};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::validate::{Checker, Difference, Method};
use hepegg::{Plan, rules};
use itertools::Itertools;
use rayon::prelude::*;

use super::mutation::Mutator;
use super::{PAIRS, read_pairs};
use crate::case_file::assert_none;
use crate::validation::NEVER_FIRE;

/// The tester's ordinary tables have up to so many rows.
const SMALL_TABLE: usize = 6;
const ATTEMPTS_PER_PAIR: usize = 24;

#[derive(Default)]
struct Findings {
    refuted: usize,
    on_large_tables: usize,
    false_proofs: Vec<String>,
}

impl Findings {
    fn merged(self, other: Self) -> Self {
        Self {
            refuted: self.refuted + other.refuted,
            on_large_tables: self.on_large_tables + other.on_large_tables,
            false_proofs: [self.false_proofs, other.false_proofs].concat(),
        }
    }
}

/// The firings of a stock rule on generated plans.
fn firings(seed: u64) -> Vec<[Plan; 2]> {
    let rule = &rules::all()[seed as usize * 37 % rules::all().len()];
    if NEVER_FIRE.contains(&rule.spec().name()) {
        return Vec::new();
    }
    let program = Program::parse(format!("limit 1\nrule {}", rule.spec().name())).unwrap();
    let examples = Generator::new(read_schema(SCHEMA).unwrap(), seed).examples(&**rule);
    let pair = |plan: Plan| Some([plan.clone(), HepPlanner::new(&program).run(plan).ok()?.plan]);
    examples.take(2).filter_map(pair).collect()
}

/// The pairs of the file that `PAIRS` names, in the form of `check --pairs`.
fn further_pairs() -> Vec<[Plan; 2]> {
    let text = env::var("PAIRS").map(|path| fs::read_to_string(path).unwrap()).unwrap_or_default();
    let pair = |line: &str| {
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        let reader = Reader::new().catalog(read_schema(line["schema"].as_str()?).ok()?);
        let [a, b] = ["original", "rewritten"].map(|key| reader.read(line[key].as_str()?).ok());
        Some([a?, b?].map(Plan::without_sort_columns))
    };
    text.lines().filter_map(pair).collect()
}

fn try_mutants(prover: &Checker, pair: &[Plan; 2], seed: u64) -> Findings {
    let tester = Checker::new().method(Method::Test).budget(40).seed(seed);
    let (mut rng, mut findings, mut seen) =
        (Rng::with_seed(seed), Findings::default(), HashSet::new());
    if tester.plans(&pair[0], &pair[1]).verdict.name() != "tested" {
        return findings;
    }
    for attempt in 0..ATTEMPTS_PER_PAIR {
        let (mut mutant, side) = (pair.clone(), attempt % 2);
        let Plan { graph, root, .. } = &mut mutant[side];
        let Some(changed) = (Mutator { graph, rng: &mut rng }).plan(*root) else { continue };
        *root = changed;
        if !seen.insert((side, mutant[side].to_text().ok())) {
            continue;
        }
        let report = tester.plans(&mutant[0], &mutant[1]);
        let Some(witness) =
            report.witness().filter(|it| !matches!(it.kind, Difference::Error | Difference::Type))
        else {
            continue;
        };
        let rows = witness.inserts.lines().map(|line| line.split(' ').nth(2)).counts();
        findings.refuted += 1;
        findings.on_large_tables += usize::from(rows.into_values().any(|rows| rows > SMALL_TABLE));
        if prover.plans(&mutant[0], &mutant[1]).proof().is_some() {
            findings.false_proofs.push(report.to_string());
        }
    }
    findings
}

/// Goes on until some mutant needs a large table.
/// `MUTANTS` sets how many refuted mutants are wanted, and `SEED` where the search starts.
fn none_is_proved(prover: &Checker, default_count: usize) {
    let setting = |name| env::var(name).ok().map(|number| number.parse::<usize>().unwrap());
    let wanted = setting("MUTANTS").unwrap_or(default_count);
    let mut fixed = further_pairs();
    fixed.extend(read_pairs(PAIRS).into_iter().map(|pair| pair.plans));
    let (mut all, mut seed) = (Findings::default(), setting("SEED").unwrap_or(0) as u64);
    while (all.refuted < wanted || all.on_large_tables == 0) && all.false_proofs.is_empty() {
        let batch =
            (seed..seed + 8).map(|it| (it, fixed[it as usize * 7919 % fixed.len()].clone()));
        let batch = batch.collect_vec().into_par_iter().map(|(seed, fixed)| {
            let pairs = firings(seed).into_iter().chain([fixed]);
            pairs
                .map(|pair| try_mutants(prover, &pair, seed))
                .fold(Findings::default(), Findings::merged)
        });
        all = all.merged(batch.reduce(Findings::default, Findings::merged));
        seed += 8;
    }
    println!("{} refuted mutants, {} of them on large tables", all.refuted, all.on_large_tables);
    assert_none(all.false_proofs);
}

#[test]
fn no_refuted_mutant_has_the_normal_form_of_its_original() {
    none_is_proved(&Checker::new().method(Method::Proof), 100);
}

#[test]
#[ignore = "needs the z3 program"]
fn no_refuted_mutant_is_proved() {
    none_is_proved(&super::prover(), 60);
}
