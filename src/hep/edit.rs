//! Changing the dag: interning an expression, replacing one vertex by another, deleting garbage.

use smallvec::SmallVec;

use super::dag::{Dag, USUAL_VERTICES};
use super::sharing;
use super::vertex::{Link, NEVER, V};
use crate::plan::{Graph, Rel, tracking};
use crate::program::PlannerSetup;
use crate::util::{SmallMap, deep};
use crate::{Error, Result};

/// Deleted ones count too. With `no_dag`, a small shared plan can stand for a tree too large to build.
const MAX_VERTICES: usize = 4_000_000;
/// How many vertices a plan may have beyond its operators, once it is written out as a tree.
const MAX_COPIES: usize = 1_000_000;
/// Cut ones count too, unless they are retired.
const MAX_LINKS: usize = 10_000_000;
/// Flattening shared set operations doubles the inputs at each level.
const MAX_INPUTS: usize = 2_000_000;

/// The progress and findings of interning one expression.
pub(super) struct Interning {
    most_vertices: usize,
    /// Whether this is a whole new plan, in which no input is a vertex yet, opaque or not.
    is_root: bool,
    done: SmallMap<Rel, V>,
    /// How many of its operators the table has found.
    pub found: usize,
    /// Whether a vertex stood for a form that it no longer has.
    pub met_stale_answer: bool,
    /// Whether the expression holds a vertex that the table found rather than one it was given.
    pub shared_a_parent: bool,
}

impl Interning {
    #[inline]
    pub fn new(dag: &Dag, graph: &Graph) -> Self {
        let most_vertices = MAX_VERTICES.min(dag.len() + graph.handle_count() + MAX_COPIES);
        let (is_root, done, found, met_stale_answer, shared_a_parent) = Default::default();
        Self { most_vertices, is_root, done, found, met_stale_answer, shared_a_parent }
    }
}

impl Dag {
    /// Interns the plan under `root`, as Calcite's `setRoot`.
    pub fn new(graph: &mut Graph, root: Rel, setup: &PlannerSetup) -> Result<Self> {
        let mut dag = Self::empty(setup);
        let mut whole = Interning::new(&dag, graph);
        whole.is_root = true;
        graph.make_room(USUAL_VERTICES);
        dag.root = dag.intern(graph, root, &mut whole)?;
        Ok(dag)
    }

    /// The vertex for an expression: an opaque input is its vertex, and an operator is looked up
    /// once its inputs are, or else gets a new vertex.
    #[inline]
    pub fn intern(&mut self, graph: &mut Graph, rel: Rel, state: &mut Interning) -> Result<V> {
        match self.vertex_of(rel) {
            Some(v) if rel.is_opaque() && self[v].alive && !state.is_root => Ok(v),
            _ => deep(|| self.intern_operator(graph, rel, state)),
        }
    }

    fn intern_operator(&mut self, graph: &mut Graph, rel: Rel, state: &mut Interning) -> Result<V> {
        if let Some(v) = state.done.get(rel) {
            return Ok(v);
        }
        let (holder, mut inputs) = (self.vertex_of(rel), graph.peek_inputs(rel).clone());
        if inputs.len() > MAX_INPUTS {
            return Err(Error::input(format!("an operator has over {MAX_INPUTS} inputs")));
        }
        let mut has_own_inputs = inputs.is_empty() || !state.is_root;
        for position in 0..inputs.len() {
            let v = self.intern(graph, inputs[position], state)?;
            if inputs[position] != self[v].rel.opaque() {
                (inputs.make_mut()[position], has_own_inputs) = (self[v].rel.opaque(), false);
            }
        }
        let hash = sharing::hash(graph, rel, &inputs);
        let found = if self.no_dag { None } else { self.look_up(graph, hash, rel, &inputs) };
        let v = match found {
            Some(v) => {
                state.found += 1;
                state.met_stale_answer |= self[v].hash != hash;
                state.shared_a_parent |= !inputs.is_empty();
                v
            }
            None if self.len() >= state.most_vertices || self.link_count() >= MAX_LINKS => {
                return Err(self.too_large(state));
            }
            None => {
                let is_reusable = has_own_inputs && holder.is_none();
                let own =
                    if is_reusable { rel.stripped() } else { graph.with_inputs(rel, &inputs) };
                self.create(graph, own, hash, holder.filter(|_| has_own_inputs))
            }
        };
        if !self.no_dag && !inputs.is_empty() {
            state.done.insert(rel, v);
        }
        Ok(v)
    }

    #[cold]
    fn too_large(&self, state: &Interning) -> Error {
        let error = Error::input(match self.len() >= state.most_vertices {
            true => format!("the run needs over {} vertices", state.most_vertices),
            false => format!("the run needs over {MAX_LINKS} links to inputs"),
        });
        error.with_help(match self.no_dag {
            true => "without `option no_dag`, equal operators are shared",
            false => "lower the program's limits",
        })
    }

    /// Makes the vertex of an operator for which the table has no answer.
    #[inline]
    fn create(&mut self, graph: &mut Graph, rel: Rel, hash: u64, copy_of: Option<V>) -> V {
        let v = self.add(rel, graph.kind(rel), hash, copy_of);
        if !self.no_dag {
            self.table.insert(&self.vertices, v);
        }
        let (inputs, first_link) = (graph.peek_inputs(rel), self.link_count() as u32);
        if inputs.len() > 4 {
            self[v].down.reserve_exact(inputs.len());
        }
        for (position, &input) in inputs.iter().enumerate() {
            let child = self.vertex_of(input).expect("inputs are interned first");
            // If it is linked already, that was a moment ago.
            let newest = self[child].up.last().copied().filter(|&link| link >= first_link);
            self.attach((v, child), newest, position as u32);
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
            let positions = self.positions(link);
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
                let mut link = self.find_link(parent, new);
                for position in positions {
                    link = Some(self.attach((parent, new), link, position));
                }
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
            (self[v].alive, self[v].life.until) = (false, self.clock);
            self.live -= 1;
            let origin = self[v].origin;
            self[origin].deletions += 1;
            // The cache forgets the operator, so its other vertices may fire again.
            self.generation += u32::from(self.caches_firings && self[origin].copied);
            for rank in (0..self[v].down.len()).rev() {
                let link = self[v].down[rank];
                let Link { child, made, cut, .. } = *self.link(link);
                if cut == NEVER {
                    self.cut(link);
                    self.spent_links += usize::from(made == self[v].life.from);
                    candidates.push(child);
                }
            }
        }
    }

    #[inline]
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
