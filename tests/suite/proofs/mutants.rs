//! No mutant of an equivalent pair is both refuted by the tester and proved.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Instant;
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
/// Attempts on a pair, times the square of its operators, since z3 is far slower on large pairs.
const EFFORT: usize = 2000;
const BATCH: u64 = 8;

#[derive(Default)]
struct Findings {
    /// The hash of each refuted mutant, and whether it needs a large table.
    refuted: HashMap<u64, bool>,
    false_proofs: Vec<String>,
}

impl Findings {
    fn merged(mut self, other: Self) -> Self {
        self.refuted.extend(other.refuted);
        self.false_proofs.extend(other.false_proofs);
        self
    }
}

fn setting(name: &str) -> Option<usize> {
    env::var(name).ok().map(|number| number.parse().unwrap())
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

fn try_mutants(prover: &Checker, pair: &[Plan; 2], seed: u64, earlier: &Findings) -> Findings {
    let tester = Checker::new().method(Method::Test).budget(40).seed(seed);
    let (mut rng, mut findings, mut seen) =
        (Rng::with_seed(seed), Findings::default(), HashSet::new());
    let texts = |pair: &[Plan; 2]| pair.each_ref().map(|plan| plan.to_text().unwrap_or_default());
    let operators = texts(pair).concat().lines().count().max(1);
    // The remainder is a chance, so that large pairs have their share.
    let attempts = (EFFORT + rng.usize(..operators.pow(2))) / operators.pow(2);
    if attempts == 0 || tester.plans(&pair[0], &pair[1]).verdict.name() != "tested" {
        return findings;
    }
    for _ in 0..attempts {
        let (mut mutant, side) = (pair.clone(), rng.usize(..2));
        let Plan { graph, root, .. } = &mut mutant[side];
        let Some(changed) = (Mutator { graph, rng: &mut rng }).plan(*root) else { continue };
        *root = changed;
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(texts(&mutant));
        if earlier.refuted.contains_key(&hash) || !seen.insert(hash) {
            continue;
        }
        let report = tester.plans(&mutant[0], &mutant[1]);
        let Some(witness) =
            report.witness().filter(|it| !matches!(it.kind, Difference::Error | Difference::Type))
        else {
            continue;
        };
        let rows = witness.inserts.lines().map(|line| line.split(' ').nth(2)).counts();
        findings.refuted.insert(hash, rows.into_values().any(|rows| rows > SMALL_TABLE));
        let start = Instant::now();
        if prover.plans(&mutant[0], &mutant[1]).proof().is_some() {
            findings.false_proofs.push(report.to_string());
        }
        if setting("PATIENCE").is_some_and(|most| start.elapsed().as_millis() > most as u128) {
            break;
        }
    }
    findings
}

/// Goes on until some mutant needs a large table.
/// `MUTANTS` sets how many refuted mutants are wanted, and `SEED` where the search starts.
/// With `PATIENCE`, a pair is left once one of its mutants has taken the prover so many milliseconds.
fn none_is_proved(prover: &Checker, default_count: usize) {
    let wanted = setting("MUTANTS").unwrap_or(default_count);
    let mut fixed = further_pairs();
    fixed.extend(read_pairs(PAIRS).into_iter().map(|pair| pair.plans));
    let (mut all, mut seed) = (Findings::default(), setting("SEED").unwrap_or(0) as u64);
    let mut on_large_tables = 0;
    while (all.refuted.len() < wanted || on_large_tables == 0) && all.false_proofs.is_empty() {
        let batch =
            (seed..seed + BATCH).map(|it| (it, fixed[it as usize * 7919 % fixed.len()].clone()));
        let batch = batch.collect_vec().into_par_iter().map(|(seed, fixed)| {
            let pairs = firings(seed).into_iter().chain([fixed]);
            pairs
                .map(|pair| try_mutants(prover, &pair, seed, &all))
                .fold(Findings::default(), Findings::merged)
        });
        let batch = batch.reduce(Findings::default, Findings::merged);
        all = all.merged(batch);
        seed += BATCH;
        on_large_tables = all.refuted.values().filter(|&&is_large| is_large).count();
        let refuted = all.refuted.len();
        println!("up to seed {seed}: {refuted} refuted mutants, {on_large_tables} on large tables");
    }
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
