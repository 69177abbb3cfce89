//! The planner's vertices, and the ordered links that decide the order of visits.

use std::ops::{Index, IndexMut};

use egg::Id;
use smallvec::SmallVec;

use super::sharing::SharingTable;
use super::vertex::{Link, Links, Memo, NEVER, Period, Time, V, Vertex};
use crate::plan::{Kind, Rel};
use crate::program::{PlannerOption, PlannerSetup};
use crate::util::{HashMap, HashSet};

/// Room for an ordinary run from the start, since growing would copy and rehash several times.
pub(super) const USUAL_VERTICES: usize = 100;

pub(super) struct Dag {
    pub vertices: Vec<Vertex>,
    pub links: Vec<Link>,
    /// For a link that stands for several inputs, the positions of all but the first.
    pub more_positions: HashMap<u32, Vec<u32>>,
    /// How many of the links could be retired.
    pub spent_links: usize,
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
    /// The bits of the kinds that the running rules can match.
    pub top_kinds: u64,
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
            more_positions: HashMap::default(),
            spent_links: 0,
            by_handle: Vec::with_capacity(4 * USUAL_VERTICES),
            table: SharingTable::with_capacity(USUAL_VERTICES),
            root: V(0),
            live: 0,
            clock: 0,
            generation: 1,
            operand_height: 0,
            top_kinds: 0,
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

    /// How many links there are, cut ones too.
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

    #[inline]
    pub fn uncut<'a>(&'a self, links: &'a Links) -> impl Iterator<Item = (u32, &'a Link)> {
        let links =
            links.iter().filter_map(|&index| Some((index, self.links.get(index as usize)?)));
        links.filter(|(_, link)| link.cut == NEVER)
    }

    pub fn children(&self, v: V) -> impl Iterator<Item = V> {
        self.uncut(&self[v].down).map(|(_, link)| link.child)
    }

    pub fn parents(&self, v: V) -> impl Iterator<Item = V> {
        self.uncut(&self[v].up).map(|(_, link)| link.parent)
    }

    /// The parents, once for each input that is `v`.
    pub fn uses(&self, v: V) -> impl Iterator<Item = V> {
        self.uncut(&self[v].up).flat_map(|(_, link)| (0..link.uses).map(|_| link.parent))
    }

    /// The inputs of the link's parent that are its child.
    pub fn positions(&self, index: u32) -> SmallVec<[u32; 2]> {
        let (link, mut positions) = (self.link(index), SmallVec::new());
        positions.push(link.position);
        if link.uses > 1 {
            positions.extend_from_slice(&self.more_positions[&index]);
        }
        positions
    }

    /// Whether any of `targets` is `from` or beneath it. None is beneath one of `lower`, so the
    /// search ends at their children.
    pub fn reaches(&self, from: V, targets: &[V], lower: &[V]) -> bool {
        let targets: HashSet<_> = targets.iter().collect();
        let mut seen: HashSet<_> = lower.iter().flat_map(|&v| self.children(v)).collect();
        let mut pending = Vec::from_iter(seen.insert(from).then_some(from));
        while let Some(v) = pending.pop() {
            if targets.contains(&v) {
                return true;
            }
            pending.extend(self.children(v).filter(|&child| seen.insert(child)));
        }
        false
    }

    /// Adds a vertex, with no links yet.
    #[inline]
    pub fn add(&mut self, rel: Rel, kind: Kind, hash: u64, copy_of: Option<V>) -> V {
        let v = V(self.len() as u32);
        let origin = copy_of.map_or(v, |original| self[original].origin);
        self.vertices.push(Vertex {
            rel,
            kind,
            alive: true,
            life: Period { from: self.clock, until: NEVER },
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
        if origin != v {
            self[origin].copied = true;
        }
        if self.by_handle.len() <= rel.index() {
            self.by_handle.resize(rel.index() + USUAL_VERTICES, None);
        }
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
    #[inline]
    pub fn attach(&mut self, (parent, child): (V, V), existing: Option<u32>, position: u32) -> u32 {
        if let Some(index) = existing {
            self.links[index as usize].uses += 1;
            self.more_positions.entry(index).or_default().push(position);
            return index;
        }
        let (index, made) = (self.links.len() as u32, self.clock);
        let Vertex { down, child_count, .. } = &mut self[parent];
        let rank = down.len() as u32;
        down.push(index);
        *child_count += 1;
        let Vertex { up, parent_count, .. } = &mut self[child];
        up.push(index);
        *parent_count += 1;
        self.links.push(Link { parent, child, made, cut: NEVER, rank, position, uses: 1 });
        index
    }

    #[inline]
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
