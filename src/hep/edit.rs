//! Changing the dag: interning an expression, replacing one vertex by another, deleting garbage.

use smallvec::{SmallVec, smallvec};

use super::dag::{Dag, USUAL_VERTICES};
use super::sharing;
use super::vertex::{NEVER, V};
use crate::plan::{Graph, Rel, tracking};
use crate::program::PlannerSetup;
use crate::util::{SmallMap, deep};
use crate::{Error, Result};

/// Deleted ones count too. With `no_dag`, a small shared plan can stand for a tree too large to build.
const MAX_VERTICES: usize = 4_000_000;
/// Deleted ones count too. Merging a chain of set operations makes one of each width.
const MAX_LINKS: usize = 10_000_000;
/// Flattening shared set operations doubles the inputs at each level.
const MAX_INPUTS: usize = 2_000_000;

/// The progress and findings of interning one expression.
#[derive(Default)]
pub(super) struct Interning {
    /// Whether this is a whole new plan, in which no input is a vertex yet, opaque or not.
    is_root: bool,
    done: SmallMap<Rel, V>,
    /// Whether a vertex stood for a form that it no longer has.
    pub met_stale_answer: bool,
    /// Whether the expression holds a vertex that the table found rather than one it was given.
    pub shared_a_parent: bool,
}

impl Dag {
    /// Interns the plan under `root`, as Calcite's `setRoot`.
    pub fn new(graph: &mut Graph, root: Rel, setup: &PlannerSetup) -> Result<Self> {
        let (mut dag, mut whole) = (Self::empty(setup), Interning::default());
        whole.is_root = true;
        graph.make_room(USUAL_VERTICES);
        dag.root = dag.intern(graph, root, &mut whole)?;
        Ok(dag)
    }

    /// The vertex for an expression: an opaque input is its vertex, and an operator is looked up
    /// once its inputs are, or else gets a new vertex.
    pub fn intern(&mut self, graph: &mut Graph, rel: Rel, state: &mut Interning) -> Result<V> {
        let holder = self.vertex_of(rel);
        if let Some(v) = holder.filter(|&v| rel.is_opaque() && self[v].alive && !state.is_root) {
            return Ok(v);
        }
        if let Some(v) = state.done.get(rel) {
            return Ok(v);
        }
        let mut inputs = SmallVec::<[Rel; 2]>::from_slice(graph.inputs(rel));
        if inputs.len() > MAX_INPUTS {
            return Err(Error::input(format!("an operator has over {MAX_INPUTS} inputs")));
        }
        for input in &mut inputs {
            let v = deep(|| self.intern(graph, *input, state))?;
            *input = self[v].rel.opaque();
        }
        let hash = sharing::hash(graph, rel, &inputs);
        let found = if self.no_dag { None } else { self.look_up(graph, hash, rel, &inputs) };
        let v = match found {
            Some(v) => {
                state.met_stale_answer |= self[v].hash != hash;
                state.shared_a_parent |= !inputs.is_empty();
                v
            }
            None if self.len() >= MAX_VERTICES => {
                let error = Error::input(format!("the run needs over {MAX_VERTICES} vertices"));
                return Err(error.with_help(match self.no_dag {
                    true => "without `option no_dag`, equal operators are shared",
                    false => "lower the program's limits",
                }));
            }
            None if self.link_count() >= MAX_LINKS => {
                let error = Error::input(format!("the run needs over {MAX_LINKS} links to inputs"));
                return Err(error.with_help(
                    "merging a chain of set operations takes quadratic space; give it as one",
                ));
            }
            None => {
                let same_operator =
                    inputs.is_empty() || !state.is_root && *inputs == *graph.inputs(rel);
                let reusable = same_operator && holder.is_none();
                let own = if reusable { rel.stripped() } else { graph.with_inputs(rel, &inputs) };
                self.create(graph, own, hash, holder.filter(|_| same_operator))
            }
        };
        if !self.no_dag && !inputs.is_empty() {
            state.done.insert(rel, v);
        }
        Ok(v)
    }

    fn create(&mut self, graph: &mut Graph, rel: Rel, hash: u64, copy_of: Option<V>) -> V {
        let v = self.add(rel, hash, copy_of);
        self.register(graph, v);
        for (position, &input) in graph.inputs(rel).iter().enumerate() {
            let child = self.vertex_of(input).expect("inputs are interned first");
            // If it is linked already, that was a moment ago.
            let newest = self[child].up.last().copied().filter(|&link| self.link(link).parent == v);
            self.attach(v, child, newest, smallvec![position as u32]);
        }
        tracking::set_fenced(graph, rel, true);
        v
    }

    /// Puts `new` in the place of `old` under each of `parents`, and at the root.
    /// Adds the replaced vertices to `replaced`, for [`Dag::sweep`].
    pub fn replace(
        &mut self,
        graph: &mut Graph,
        (old, new): (V, V),
        parents: &[V],
        one_way: bool,
        replaced: &mut SmallVec<[V; 4]>,
    ) {
        self.register(graph, new);
        let (old_rel, new_rel) = (self[old].rel, self[new].rel.opaque());
        for &parent in parents {
            // A parent may be gone already, if merging twins reached it by another path.
            let Some(link) = self.find_link(parent, old) else { continue };
            let positions = self.link(link).positions.clone();
            for position in positions.iter().map(|&position| position as usize) {
                tracking::set_input(graph, self[parent].rel, position, new_rel);
                self[parent].hash = sharing::rehash(self[parent].hash, position, old_rel, new_rel);
            }
            self.cut(link);
            self.report_input(graph, parent, new_rel, one_way);
            if let Some(twin) = self.twin_to_merge_with(graph, parent) {
                let grandparents: Vec<_> = self.parents(parent).collect();
                let ids = (graph.id(self[parent].rel), graph.id(self[twin].rel));
                let equal = graph.signature(self[parent].rel) == graph.signature(self[twin].rel)
                    && self[parent].hash == self[twin].hash;
                self.respellings.extend(equal.then_some(ids));
                let one_way = one_way || !equal;
                deep(|| self.replace(graph, (parent, twin), &grandparents, one_way, replaced));
            } else {
                self.attach(parent, new, self.find_link(parent, new), positions);
                self.register(graph, parent);
            }
        }
        if self.root == old {
            self.root = new;
        }
        replaced.push(old);
    }

    fn twin_to_merge_with(&mut self, graph: &Graph, v: V) -> Option<V> {
        let (rel, hash) = (self[v].rel, self[v].hash);
        let merges = self.large_plan && !self.no_dag;
        merges.then(|| self.look_up(graph, hash, rel, graph.inputs(rel)))?.filter(|&twin| twin != v)
    }

    /// Deletes those of `candidates` that nothing uses, and then likewise their children.
    pub fn sweep(&mut self, graph: &mut Graph, mut candidates: SmallVec<[V; 4]>) {
        candidates.reverse();
        while let Some(v) = candidates.pop() {
            if !self[v].alive || self[v].parent_count > 0 || v == self.root {
                continue;
            }
            if self.large_plan
                && let Some(answer) = self.table.remove(&self.vertices, graph, v)
                && answer != v
            {
                self.report_lost_answer(graph, answer);
            }
            self[v].alive = false;
            self.live -= 1;
            let origin = self[v].origin;
            self[origin].deletions += 1;
            // The cache forgets the operator, so its other vertices may fire again.
            self.generation += u32::from(self.caches_firings && self[origin].copied);
            for rank in (0..self[v].down.len()).rev() {
                let link = self[v].down[rank];
                if self.link(link).cut == NEVER {
                    self.cut(link);
                    candidates.push(self.link(link).child);
                }
            }
        }
    }

    fn look_up(&mut self, graph: &Graph, hash: u64, rel: Rel, inputs: &[Rel]) -> Option<V> {
        self.table.look_up(&self.vertices, graph, hash, rel, inputs)
    }

    fn register(&mut self, graph: &mut Graph, v: V) {
        if !self.no_dag
            && let Some(displaced) = self.table.register(&self.vertices, graph, v)
        {
            self.report_lost_answer(graph, displaced);
        }
    }
}
