//! The planner's vertices, and the ordered links that decide the order of visits.

use std::ops::{Index, IndexMut};

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::sharing::{self, SharingTable};
use super::walk::Memo;
use crate::plan::{Graph, Rel};
use crate::program::{PlannerOption, PlannerSetup};
use crate::util::{HashMap, HashSet, deep};
use crate::{Error, Result};

/// Room for an ordinary run from the start, since growing would copy and rehash several times.
const USUAL_VERTICES: usize = 100;
/// With `no_dag`, a small shared plan can stand for a tree too large to build.
const MAX_VERTICES: usize = 4_000_000;
/// Flattening shared set operations doubles the inputs at each level.
const MAX_INPUTS: usize = 2_000_000;

/// A vertex's number. They are numbered in order of creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct V(pub u32);

/// The dag's clock, which ticks at each firing.
pub(super) type Time = u32;
pub(super) const NEVER: Time = Time::MAX;

/// A parent's use of a child, however many of its inputs that child is.
/// Cut links are kept, so that a walk can go on through the plan as it was when the walk began.
pub(super) struct Link {
    pub parent: V,
    pub child: V,
    pub made: Time,
    pub cut: Time,
    /// Its index in the parent's `down`.
    rank: u32,
    /// The inputs of the parent that are the child.
    positions: SmallVec<[u32; 2]>,
}

type Links = SmallVec<[u32; 4]>;

pub(super) struct Vertex {
    pub rel: Rel,
    pub alive: bool,
    /// Links to children, oldest first.
    pub down: Links,
    /// Links from parents, oldest first.
    up: Links,
    pub parent_count: u32,
    /// The hash of its operator and its current inputs.
    pub hash: u64,
    /// The first vertex that held this very operator; copying a matched operator keeps it.
    pub origin: V,
    /// How many vertices of this origin were deleted. The fired-rules cache forgets on each.
    pub deletions: u32,
    /// Whether other vertices have this one as their origin.
    copied: bool,
    pub memo: Memo,
}

pub(super) struct Dag {
    vertices: Vec<Vertex>,
    links: Vec<Link>,
    /// The vertex of each handle that is one.
    by_handle: Vec<Option<V>>,
    table: SharingTable,
    /// The vertices without inputs, oldest first; some may be deleted.
    pub leaves: Vec<V>,
    pub root: V,
    pub clock: Time,
    /// Memos hold only within one generation.
    pub generation: u32,
    no_dag: bool,
    pub caches_firings: bool,
    pub large_plan: bool,
    pub respellings: Vec<(Id, Id)>,
}

/// The progress and findings of interning one expression.
#[derive(Default)]
pub(super) struct Interning {
    /// Whether this is a whole new plan, in which no input is a vertex yet, opaque or not.
    is_root: bool,
    done: HashMap<Rel, V>,
    /// Whether a vertex stood for a form that it no longer has.
    pub met_stale_answer: bool,
    /// Whether the expression holds a vertex that the table found rather than one it was given.
    pub shared_a_parent: bool,
}

impl Index<V> for Dag {
    type Output = Vertex;

    #[inline]
    fn index(&self, v: V) -> &Vertex {
        &self.vertices[v.0 as usize]
    }
}

impl IndexMut<V> for Dag {
    #[inline]
    fn index_mut(&mut self, v: V) -> &mut Vertex {
        &mut self.vertices[v.0 as usize]
    }
}

impl Dag {
    /// Interns the plan under `root`, as Calcite's `setRoot`.
    pub fn new(graph: &mut Graph, root: Rel, setup: &PlannerSetup) -> Result<Self> {
        let mut dag = Self {
            vertices: Vec::with_capacity(USUAL_VERTICES),
            links: Vec::with_capacity(USUAL_VERTICES),
            by_handle: Vec::with_capacity(4 * USUAL_VERTICES),
            table: SharingTable::with_capacity(USUAL_VERTICES),
            leaves: Vec::new(),
            root: V(0),
            clock: 0,
            generation: 1,
            no_dag: setup.options.contains(&PlannerOption::NoDag),
            caches_firings: setup.options.contains(&PlannerOption::FiredRulesCache),
            large_plan: setup.options.contains(&PlannerOption::LargePlan),
            respellings: Vec::new(),
        };
        dag.root =
            dag.intern(graph, root, &mut Interning { is_root: true, ..Default::default() })?;
        Ok(dag)
    }

    /// How many vertices there have been.
    pub fn len(&self) -> usize {
        self.vertices.len()
    }

    /// The vertices from the one numbered `first` on, deleted ones too.
    pub fn since(&self, first: usize) -> impl DoubleEndedIterator<Item = V> + use<> {
        (first as u32..self.len() as u32).map(V)
    }

    #[inline]
    pub fn link(&self, index: u32) -> &Link {
        &self.links[index as usize]
    }

    /// The vertex that holds the operator at `rel`, if one does.
    #[inline]
    pub fn vertex_of(&self, rel: Rel) -> Option<V> {
        self.by_handle.get(rel.index()).copied().flatten()
    }

    fn uncut<'a>(&'a self, links: &'a Links) -> impl Iterator<Item = (u32, &'a Link)> {
        links.iter().map(|&index| (index, self.link(index))).filter(|(_, link)| link.cut == NEVER)
    }

    pub fn children(&self, v: V) -> impl Iterator<Item = V> {
        self.uncut(&self[v].down).map(|(_, link)| link.child)
    }

    pub fn parents(&self, v: V) -> impl Iterator<Item = V> {
        self.uncut(&self[v].up).map(|(_, link)| link.parent)
    }

    /// The parents, once for each input that is `v`.
    pub fn uses(&self, v: V) -> impl Iterator<Item = V> {
        self.uncut(&self[v].up).flat_map(|(_, link)| link.positions.iter().map(|_| link.parent))
    }

    /// The vertex for an expression: an opaque input is its vertex, and an operator is looked up
    /// once its inputs are, or else gets a new vertex.
    pub fn intern(&mut self, graph: &mut Graph, rel: Rel, state: &mut Interning) -> Result<V> {
        let holder = self.vertex_of(rel);
        if let Some(v) = holder.filter(|&v| rel.is_opaque() && self[v].alive && !state.is_root) {
            return Ok(v);
        }
        if let Some(&v) = state.done.get(&rel) {
            return Ok(v);
        }
        let mut inputs: SmallVec<[Rel; 2]> = graph.inputs(rel).into();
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
                let error = Error::input(format!("the plan needs over {MAX_VERTICES} vertices"));
                return Err(error.with_help("without `option no_dag`, equal operators are shared"));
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
        let v = V(self.len() as u32);
        self.vertices.push(Vertex {
            rel,
            alive: true,
            down: Links::new(),
            up: Links::new(),
            parent_count: 0,
            hash,
            origin: copy_of.map_or(v, |original| self[original].origin),
            deletions: 0,
            copied: false,
            memo: Memo::default(),
        });
        let origin = self[v].origin;
        self[origin].copied |= origin != v;
        self.by_handle.resize(self.by_handle.len().max(rel.index() + 1), None);
        self.by_handle[rel.index()] = Some(v);
        self.register(graph, v);
        for (position, &input) in graph.inputs(rel).iter().enumerate() {
            let child = self.vertex_of(input).expect("inputs are interned first");
            // If it is linked already, that was a moment ago.
            let newest = self[child].up.last().copied().filter(|&link| self.link(link).parent == v);
            self.attach(v, child, newest, smallvec![position as u32]);
        }
        if graph.inputs(rel).is_empty() {
            self.leaves.push(v);
        }
        v
    }

    fn find_link(&self, parent: V, child: V) -> Option<u32> {
        let (down, up) = (&self[parent].down, &self[child].up);
        (self.uncut(if down.len() < up.len() { down } else { up }))
            .find(|(_, link)| (link.parent, link.child) == (parent, child))
            .map(|(index, _)| index)
    }

    /// Links `parent` to `child` at the end of both lists, unless `existing` links them already.
    fn attach(
        &mut self,
        parent: V,
        child: V,
        existing: Option<u32>,
        positions: SmallVec<[u32; 2]>,
    ) {
        if let Some(link) = existing {
            self.links[link as usize].positions.extend(positions);
            return;
        }
        let (index, rank) = (self.links.len() as u32, self[parent].down.len() as u32);
        self.links.push(Link { parent, child, made: self.clock, cut: NEVER, rank, positions });
        self[parent].down.push(index);
        self[child].up.push(index);
        self[child].parent_count += 1;
    }

    fn cut(&mut self, index: u32) {
        let link = &mut self.links[index as usize];
        link.cut = self.clock;
        let child = &mut self.vertices[link.child.0 as usize];
        child.parent_count -= 1;
        if child.up.len() > 2 * child.parent_count as usize + 4 {
            child.up.retain(|&mut index| self.links[index as usize].cut == NEVER);
        }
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
                graph.set_input(self[parent].rel, position, new_rel);
                self[parent].hash = sharing::rehash(self[parent].hash, position, old_rel, new_rel);
            }
            self.cut(link);
            if graph.report_change(self[parent].rel, new_rel, one_way) {
                self.report_above(graph, parent, one_way);
            }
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

    /// Tells the ancestors of `v` that it changed.
    fn report_above(&mut self, graph: &mut Graph, v: V, one_way: bool) {
        let mut pending: SmallVec<[V; 8]> = smallvec![v];
        while let Some(child) = pending.pop() {
            for position in 0..self[child].up.len() {
                let &Link { parent, cut, rank, .. } = self.link(self[child].up[position]);
                if cut == NEVER {
                    self[parent].memo.revisit_from(rank);
                    if graph.report_change(self[parent].rel, self[child].rel, one_way) {
                        pending.push(parent);
                    }
                }
            }
        }
    }

    /// Whether any of `targets` is `from` or beneath it.
    pub fn reaches(&self, from: V, targets: &[V]) -> bool {
        let targets: HashSet<_> = targets.iter().collect();
        let (mut pending, mut seen) = (vec![from], HashSet::default());
        while let Some(v) = pending.pop() {
            if targets.contains(&v) {
                return true;
            }
            pending.extend(self.children(v).filter(|&child| seen.insert(child)));
        }
        false
    }

    /// Deletes those of `candidates` that nothing uses, and then likewise their children.
    pub fn sweep(&mut self, graph: &mut Graph, mut candidates: SmallVec<[V; 4]>) {
        candidates.reverse();
        while let Some(v) = candidates.pop() {
            if !self[v].alive || self[v].parent_count > 0 || v == self.root {
                continue;
            }
            if self.large_plan {
                let forgotten = self.table.remove(&self.vertices, graph, v);
                self.lose_answer(graph, forgotten.filter(|&answer| answer != v));
            }
            self[v].alive = false;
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
        if !self.no_dag {
            let displaced = self.table.register(&self.vertices, graph, v);
            self.lose_answer(graph, displaced);
        }
    }

    /// The table no longer answers with `v`, so a rule that was a no-op on it may now count.
    fn lose_answer(&mut self, graph: &mut Graph, v: Option<V>) {
        if let Some(v) = v
            && graph.report_change(self[v].rel, self[v].rel, false)
        {
            self.report_above(graph, v, false);
        }
    }
}
