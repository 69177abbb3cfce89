//! The planner's vertices, and the ordered links that decide the order of visits.

use std::ops::{Index, IndexMut};

use egg::Id;
use smallvec::SmallVec;

use super::sharing::SharingTable;
use super::vertex::{Link, Links, Memo, NEVER, Time, V, Vertex};
use crate::plan::Rel;
use crate::program::{PlannerOption, PlannerSetup};
use crate::util::HashSet;

/// Room for an ordinary run from the start, since growing would copy and rehash several times.
pub(super) const USUAL_VERTICES: usize = 100;

pub(super) struct Dag {
    pub vertices: Vec<Vertex>,
    links: Vec<Link>,
    /// The vertex of each handle that is one.
    by_handle: Vec<Option<V>>,
    pub table: SharingTable,
    pub root: V,
    /// How many vertices are not deleted.
    pub live: usize,
    pub clock: Time,
    /// Memos hold only within one generation.
    pub generation: u32,
    /// The levels of the highest operand tree among the running rules.
    pub operand_height: usize,
    /// Kept while an agenda follows the dag.
    pub journal: Option<Journal>,
    pub no_dag: bool,
    pub caches_firings: bool,
    pub large_plan: bool,
    pub respellings: Vec<(Id, Id)>,
}

/// The changes that an agenda has yet to hear of, apart from new vertices and links.
#[derive(Default)]
pub(super) struct Journal {
    pub cut: Vec<u32>,
    pub woken: Vec<V>,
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
    pub fn empty(setup: &PlannerSetup) -> Self {
        Self {
            vertices: Vec::with_capacity(USUAL_VERTICES),
            links: Vec::with_capacity(USUAL_VERTICES),
            by_handle: Vec::with_capacity(4 * USUAL_VERTICES),
            table: SharingTable::with_capacity(USUAL_VERTICES),
            root: V(0),
            live: 0,
            clock: 0,
            generation: 1,
            operand_height: 0,
            journal: None,
            no_dag: setup.options.contains(&PlannerOption::NoDag),
            caches_firings: setup.options.contains(&PlannerOption::FiredRulesCache),
            large_plan: setup.options.contains(&PlannerOption::LargePlan),
            respellings: Vec::new(),
        }
    }

    /// How many vertices there have been.
    pub fn len(&self) -> usize {
        self.vertices.len()
    }

    /// The vertices from the one numbered `first` on, deleted ones too.
    pub fn since(&self, first: usize) -> impl DoubleEndedIterator<Item = V> + use<> {
        (first as u32..self.len() as u32).map(V)
    }

    /// How many links there have been.
    pub fn link_count(&self) -> usize {
        self.links.len()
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

    pub fn uncut<'a>(&'a self, links: &'a Links) -> impl Iterator<Item = (u32, &'a Link)> {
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

    /// Adds a vertex, with no links yet.
    pub fn add(&mut self, rel: Rel, hash: u64, copy_of: Option<V>) -> V {
        let v = V(self.len() as u32);
        let origin = copy_of.map_or(v, |original| self[original].origin);
        self.vertices.push(Vertex {
            rel,
            alive: true,
            down: Links::new(),
            up: Links::new(),
            parent_count: 0,
            child_count: 0,
            hash,
            origin,
            deletions: 0,
            copied: false,
            touched: self.clock,
            memo: Memo::default(),
        });
        self.live += 1;
        self[origin].copied |= origin != v;
        self.by_handle.resize(self.by_handle.len().max(rel.index() + 1), None);
        self.by_handle[rel.index()] = Some(v);
        v
    }

    pub fn find_link(&self, parent: V, child: V) -> Option<u32> {
        let (down, up) = (&self[parent].down, &self[child].up);
        (self.uncut(if down.len() < up.len() { down } else { up }))
            .find(|(_, link)| (link.parent, link.child) == (parent, child))
            .map(|(index, _)| index)
    }

    /// Links `parent` to `child` at the end of both lists, unless `existing` links them already.
    pub fn attach(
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
        self[parent].child_count += 1;
        self[child].up.push(index);
        self[child].parent_count += 1;
    }

    pub fn cut(&mut self, index: u32) {
        self.journal.iter_mut().for_each(|journal| journal.cut.push(index));
        let link = &mut self.links[index as usize];
        link.cut = self.clock;
        self.vertices[link.parent.0 as usize].child_count -= 1;
        let child = &mut self.vertices[link.child.0 as usize];
        child.parent_count -= 1;
        if child.up.len() > 2 * child.parent_count as usize + 4 {
            child.up.retain(|&mut index| self.links[index as usize].cut == NEVER);
        }
    }
}
