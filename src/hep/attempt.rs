//! One rule on one vertex: the gates, the match, the rule's body, and applying its result.

use smallvec::SmallVec;

use super::dag::Dag;
use super::edit::Interning;
use super::growth::{Change, Room, largest};
use super::observer::Onlooker;
use super::vertex::{Sight, Time, V};
use super::{Attempt, AttemptResult, Departure, Firing, OneWay};
use crate::metadata::Metadata;
use crate::plan::{Contents, Convention, Graph, Kind, Rel, TypeKind, tracking};
use crate::program::{PlannerSetup, Version};
use crate::rule::{Call, Role, SharedRule};
use crate::util::{HashSet, SmallMap, deep};
use crate::{Error, ErrorKind, Place, Result};

/// What lasts for a whole run, across its stages.
pub(super) struct Run<'a> {
    pub graph: &'a mut Graph,
    pub observer: Onlooker<'a>,
    pub firings: Vec<Firing>,
    pub departures: Vec<Departure>,
    /// For each firing, how long the oldest of its operators had lain untouched.
    pub ages: Vec<Time>,
    pub change: Change,
    pub room: Room,
    pub respellings: Vec<(egg::Id, egg::Id)>,
    pub budget: Option<usize>,
    pub stop_after: usize,
    pub any_one_way: bool,
}

impl Run<'_> {
    /// Logs the corrections that `rule` has just made.
    #[inline]
    pub fn note_departures(&mut self, rule: &SharedRule, fired: bool) {
        if !self.graph.memos().corrections.is_empty() {
            self.log_departures(rule, fired);
        }
    }

    fn log_departures(&mut self, rule: &SharedRule, fired: bool) {
        for correction in self.graph.take_corrections() {
            let is_same = |it: &Departure| {
                it.correction == correction && it.rule.spec().name() == rule.spec().name()
            };
            if !self.departures.iter().any(is_same) {
                let (rule, firings_before) = (rule.clone(), self.firings.len());
                let departure = Departure { correction, rule, firings_before, fired };
                self.observer.0.departed(&departure);
                self.departures.push(departure);
            }
        }
    }

    /// The id of exactly the plan under `rel`, which closing will merge with the handle's own.
    pub fn exact_id(&mut self, rel: Rel) -> egg::Id {
        let snapshot = self.graph.snapshot(rel);
        if self.graph.signature(rel) == self.graph.signature(snapshot) {
            self.respellings.push((self.graph.id(rel), self.graph.id(snapshot)));
        }
        self.graph.id(snapshot)
    }

    fn new_dag(&mut self, root: Rel, setup: &PlannerSetup) -> Result<Dag> {
        let dag = Dag::new(self.graph, root, setup)?;
        let interned = dag[dag.root].rel;
        if self.graph.signature(root) == self.graph.signature(interned) {
            self.respellings.push((self.graph.id(root), self.graph.id(interned)));
        }
        Ok(dag)
    }
}

/// A rule's description, and the origin and deletion count of each matched vertex.
type CacheKey = (String, SmallVec<[(V, u32); 4]>);

/// One of Calcite's planners: a dag, and what is set for it.
pub(super) struct Planner<'r, 'a> {
    pub run: &'r mut Run<'a>,
    pub dag: Dag,
    pub setup: &'r PlannerSetup,
    pub version: Version,
    /// Where the running instruction is written.
    pub instruction: Option<&'r Place>,
    /// The plan as it was given or as a stage left it, until an instruction of this planner runs.
    pub handed_over: Option<Rel>,
    /// Whether a stage has run since the dag was made.
    pub dag_is_stale: bool,
    /// How far the attempts on the present vertex have looked.
    pub sight: Sight,
    fired_cache: Option<HashSet<CacheKey>>,
    has_unknown_widths: bool,
}

impl<'r, 'a> Planner<'r, 'a> {
    pub fn new(
        run: &'r mut Run<'a>,
        root: Rel,
        setup: &'r PlannerSetup,
        version: Version,
    ) -> Result<Self> {
        let dag = run.new_dag(root, setup)?;
        Ok(Self {
            has_unknown_widths: run.graph.has_unknown_widths(),
            fired_cache: dag.caches_firings.then(HashSet::default),
            version: setup.version.unwrap_or(version),
            instruction: None,
            handed_over: Some(root),
            dag_is_stale: false,
            sight: Sight::Near,
            run,
            dag,
            setup,
        })
    }

    /// Gets ready to run rules, starting afresh if a stage has changed the plan.
    pub fn take_over(&mut self) -> Result<()> {
        if let Some(root) = self.handed_over.take()
            && std::mem::take(&mut self.dag_is_stale)
        {
            self.run.respellings.append(&mut self.dag.respellings);
            self.dag = self.run.new_dag(root, self.setup)?;
            self.fired_cache.iter_mut().for_each(HashSet::clear);
        }
        Ok(())
    }

    /// Tries `rule` on the live vertex `v`, and returns the new vertex if a firing counts.
    /// Optional converters fire only where they are wanted if `gate_optional` is set.
    pub fn attempt(&mut self, rule: &SharedRule, v: V, gate_optional: bool) -> Result<Option<V>> {
        let spec = rule.spec();
        let mut call = Call::default();
        if !spec.operand().bind(self.run.graph, self.dag[v].rel, &mut call.bound) {
            return Ok(None);
        }
        let mut wanted = None;
        match spec.role() {
            Role::Plain => {}
            Role::Converter { from, to, guaranteed } => {
                wanted = (*guaranteed || gate_optional).then_some(to);
                let convertible =
                    self.run.graph.convention(call[0]) == from && !self.is_converter(v);
                if !convertible {
                    return Ok(None);
                } else if wanted.is_some_and(|to| !self.is_wanted(v, to)) {
                    return self.refuse(rule, call, "a parent or the root asks for its convention");
                }
            }
            Role::CommonSubexpression => {
                call.parents = self.dag.uses(v).map(|parent| self.dag[parent].rel).collect();
                if call.parents.len() < 2 {
                    return self.refuse(rule, call, "the operator is used at least twice");
                }
            }
        }
        call.bound.iter().for_each(|&rel| tracking::set_fenced(self.run.graph, rel, false));
        let result = self.run_body(rule, &mut call);
        call.bound.iter().for_each(|&rel| tracking::set_fenced(self.run.graph, rel, true));
        call.fault.into_iter().for_each(|fault| self.run.graph.corrects(fault));
        self.run.note_departures(rule, !call.results.is_empty());
        match result? {
            AttemptResult::Replaced(result) => self.fire(rule, &call, v, result, wanted),
            declined => self.report(rule, &call, declined).map(|()| None),
        }
    }

    /// Declines on the rule's behalf, for want of `requirement`.
    fn refuse(
        &mut self,
        rule: &SharedRule,
        mut call: Call,
        requirement: &'static str,
    ) -> Result<Option<V>> {
        call.unmet = Some(requirement);
        self.report(rule, &call, AttemptResult::Declined).map(|()| None)
    }

    fn is_converter(&self, v: V) -> bool {
        self.run.graph.class(self.dag[v].rel).is_some_and(|class| class.is_converter())
    }

    fn wants(&self, parent: V, convention: &Convention) -> bool {
        self.run.graph.convention(self.dag[parent].rel) == convention && !self.is_converter(parent)
    }

    fn is_wanted(&self, v: V, convention: &Convention) -> bool {
        self.dag.parents(v).any(|parent| self.wants(parent, convention))
            || v == self.dag.root && self.setup.requested.as_ref() == Some(convention)
    }

    fn report(&mut self, rule: &SharedRule, call: &Call, result: AttemptResult) -> Result<()> {
        let (operators, unmet) = (&call.bound, call.failed_guard.as_deref().or(call.unmet));
        let (instruction, root) = (self.instruction, self.dag[self.dag.root].rel);
        if tracking::looked_far(self.run.graph) {
            self.sight = Sight::Far;
            // Metadata adds to the graph whether or not the rule fires.
            self.run.room.check_bytes(self.run.graph, rule)?;
        }
        let attempt = Attempt { rule, operators, root, instruction, result, unmet };
        self.run.observer.attempted(self.run.graph, &attempt)
    }

    fn run_body(&mut self, rule: &SharedRule, call: &mut Call) -> Result<AttemptResult> {
        let graph = &mut *self.run.graph;
        let mut key = None;
        if let Some(cache) = &self.fired_cache {
            let origins = call.bound.iter().filter_map(|&rel| self.dag.vertex_of(rel));
            let origins = origins.map(|v| self.dag[v].origin).map(|v| (v, self.dag[v].deletions));
            let own = (rule.spec().description().to_owned(), origins.collect());
            if cache.contains(&own) {
                return Ok(AttemptResult::Cached);
            }
            key = Some(Box::new(own));
        }
        if self.has_unknown_widths {
            call.bound.iter().try_for_each(|&rel| require_input_widths(graph, rule, rel))?;
        }
        if rule.matches(graph, call) {
            rule.apply(graph, call);
            call.keep_typed_results(graph);
            if let (Some(key), Some(cache)) = (key, &mut self.fired_cache) {
                cache.insert(*key);
            }
        }
        if let Some(error) = call.error.take() {
            return Err(error);
        }
        for &result in &call.results {
            self.check_operators(rule, result, &mut SmallMap::default())?;
            check_signature(self.run.graph, rule, call[0], result)?;
        }
        let best = cheapest(self.run.graph, &call.results);
        Ok(best.map_or(AttemptResult::Declined, AttemptResult::Replaced))
    }

    /// Checks the operators that a rule built, so that later rules can rely on them.
    fn check_operators(
        &self,
        rule: &SharedRule,
        rel: Rel,
        seen: &mut SmallMap<Rel, ()>,
    ) -> Result<()> {
        let graph = &*self.run.graph;
        let (inputs, is_new) = (graph.peek_inputs(rel), |rel| self.dag.vertex_of(rel).is_none());
        if !is_new(rel) || inputs.len() > 1 && !seen.insert(rel, ()) {
            return Ok(());
        }
        let complain =
            |fault| broken(rule, &format!("built a bad {}: {fault}", graph.class_name(rel)));
        graph.check(rel).map_err(complain)?;
        if graph.own_contents(rel).contains(Contents::UNKNOWN_COLUMNS) {
            return Err(unknown_width(graph, rule, rel));
        }
        let mut new_inputs = inputs.iter().filter(|&&input| is_new(input));
        new_inputs.try_for_each(|&input| deep(|| self.check_operators(rule, input, seen)))
    }

    /// Puts `result` in the place of `v`, under the parents that have the `wanted` convention if any.
    #[inline(never)]
    fn fire(
        &mut self,
        rule: &SharedRule,
        call: &Call,
        v: V,
        result: Rel,
        wanted: Option<&Convention>,
    ) -> Result<Option<V>> {
        let mut parents = SmallVec::<[V; 4]>::new();
        for parent in self.dag.parents(v) {
            if wanted.is_none_or(|to| self.wants(parent, to)) {
                parents.push(parent);
            }
        }
        let (first_new, mut interning) =
            (self.dag.len(), Interning::new(&self.dag, self.run.graph));
        self.dag.clock += 1;
        let new = self.dag.intern(self.run.graph, result, &mut interning)?;
        if new == v {
            // Links are made only for a new vertex, so without one no time has passed.
            self.dag.clock -= u32::from(self.dag.len() == first_new);
            // Being a no-op rests on the vertices that the table found, which may lie deep.
            if interning.found > self.dag.operand_height || interning.met_stale_answer {
                self.sight = Sight::Far;
            }
            self.dag.sweep(self.run.graph, self.dag.since(first_new).collect());
            return self.report(rule, call, AttemptResult::NoOp).map(|()| None);
        }
        self.report(rule, call, AttemptResult::Replaced(result))?;

        let firing = self.log_entry(rule, v, new, interning.met_stale_answer);
        self.note_change(call, first_new);
        self.run.room.check(self.run.graph, &self.run.change, rule)?;
        let mut garbage = SmallVec::new();
        if !parents.contains(&new) {
            let may_hold_ancestor = interning.shared_a_parent || !call.parents.is_empty();
            if may_hold_ancestor && self.dag.reaches(new, &parents, &self.run.change.matched) {
                return Err(broken(
                    rule,
                    "made a cycle: its result holds an operator above its match",
                ));
            }
            self.dag.replace(
                self.run.graph,
                (v, new),
                &parents,
                firing.one_way.is_some(),
                &mut garbage,
            );
        }
        self.dag
            .since(first_new)
            .filter(|&v| self.dag[v].parent_count == 0)
            .for_each(|v| garbage.push(v));
        self.dag.sweep(self.run.graph, garbage);

        self.run.observer.fired(self.run.graph, &firing, self.dag[self.dag.root].rel)?;
        self.run.firings.push(firing);
        Ok(Some(new))
    }

    fn note_change(&mut self, call: &Call, first_new: usize) {
        let (now, mut oldest, graph) = (self.dag.clock, 0, &*self.run.graph);
        let change = &mut self.run.change;
        change.matched.clear();
        for &rel in &call.bound {
            let Some(v) = self.dag.vertex_of(rel) else { continue };
            change.matched.push(v);
            oldest = oldest.max(now - std::mem::replace(&mut self.dag[v].touched, now));
        }
        change.bulk_before = largest(graph, call.bound.iter().copied()).0;
        change.largest = largest(graph, self.dag.since(first_new).map(|v| self.dag[v].rel));
        self.run.ages.push(oldest);
    }

    fn log_entry(&mut self, rule: &SharedRule, old: V, new: V, met_stale_answer: bool) -> Firing {
        let (graph, old, new) = (&mut *self.run.graph, self.dag[old].rel, self.dag[new].rel);
        let one_way =
            OneWay::between(graph.signature(old), graph.signature(new), rule.spec().meaning())
                .or((met_stale_answer && self.run.any_one_way).then_some(OneWay::Sharing));
        self.run.any_one_way |= one_way.is_some();
        Firing { rule: rule.clone(), old: graph.id(old), new: graph.id(new), one_way }
    }
}

/// The result of lowest cumulative cost, the first on a tie. A single one is not costed.
fn cheapest(graph: &mut Graph, results: &[Rel]) -> Option<Rel> {
    if results.len() < 2 {
        return results.first().copied();
    }
    let costed = results.iter().map(|&result| (result, graph.cumulative_cost(result)));
    costed.reduce(|best, next| if next.1 < best.1 { next } else { best }).map(|(result, _)| result)
}

fn broken(rule: &SharedRule, how: &str) -> Error {
    Error::new(ErrorKind::Rule, format!("rule {} {how}", rule.spec().name()))
}

/// A result must keep the column types, and read no correlation field that the match did not.
pub(crate) fn check_signature(
    graph: &mut Graph,
    rule: &SharedRule,
    old: Rel,
    new: Rel,
) -> Result<()> {
    let (before, after) = (graph.types(old), graph.types(new));
    let fits_any = |kind: TypeKind| kind == TypeKind::Any || kind == TypeKind::Unknown;
    if graph.row_index(old) != graph.row_index(new) {
        if before.len() != after.len() {
            let (before, after) = (before.len(), after.len());
            return Err(broken(
                rule,
                &format!("changed the row type from {before} columns to {after}"),
            ));
        }
        let mut columns = before.iter().zip(after).enumerate();
        if let Some((column, (&a, &b))) =
            columns.find(|(_, (a, b))| a != b && !fits_any(a.kind) && !fits_any(b.kind))
        {
            let (a, b) = (graph.type_text(a), graph.type_text(b));
            return Err(broken(
                rule,
                &format!("changed the row type: ${column} was {a} and is {b}"),
            ));
        }
    }
    let (old, new) = (graph.id(old), graph.id(new));
    let was_read = |&(variable, field)| {
        graph
            .free_fields(old)
            .iter()
            .any(|&read| read == (variable, field) || read == (variable, None))
    };
    match graph.free_fields(new).iter().find(|read| !was_read(*read)) {
        Some((variable, _)) => Err(broken(rule, &format!("left {variable} unbound"))),
        None => Ok(()),
    }
}

/// Where an operator puts its inputs' columns side by side, their numbers depend on the widths.
pub(crate) fn require_input_widths(graph: &Graph, rule: &SharedRule, rel: Rel) -> Result<()> {
    let kind = graph.kind(rel);
    let needs_widths = kind == Kind::Window || kind != Kind::Other && graph.inputs(rel).len() > 1;
    if needs_widths && graph.inputs(rel).iter().any(|&input| graph.has_unknown_width(input)) {
        return Err(unknown_width(graph, rule, rel));
    }
    Ok(())
}

fn unknown_width(graph: &Graph, rule: &SharedRule, mut rel: Rel) -> Error {
    while let Some(&input) = graph.inputs(rel).iter().find(|&&input| graph.has_unknown_width(input))
        && (graph.kind(rel) != Kind::Other)
    {
        rel = input;
    }
    let (rule, class) = (rule.spec().name(), graph.class_name(rel));
    let error = Error::input(format!("rule {rule} needs to know the columns of a {class}"));
    match graph.kind(rel) {
        Kind::Other => error.with_help(format!(
            "supply a schema, and declare its kind in the program, as in `operator {class} is scan`"
        )),
        _ => error.with_help("supply a schema with its table"),
    }
}
