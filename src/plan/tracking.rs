//! What a planner needs to know of the handles whose inputs it replaces. No plan depends on it.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

use super::handle::Handles;
use super::{Graph, Rel};
use crate::util::{HashMap, deep};

/// An operator with more inputs than this is spared a pass over all of them when one changes.
const FEW_INPUTS: usize = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct Tracked {
    /// The inputs that its names come from, once they are [fixed](fix_names).
    name_sources: Cell<Option<[Rel; 2]>>,
    /// One bit for each kind that an input has or had, once someone has asked.
    input_kinds: Cell<u64>,
    pub version: u32,
    /// Whether someone relies on `version`. If so, the same holds for every handle beneath.
    watched: bool,
    /// Whether a one-way step beneath has parted its node from the plan. If so, the same holds above.
    pub outdated: bool,
    /// Whether reading its inputs counts as [looking far](looked_far).
    fenced: bool,
}

/// Who is reading the graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Reader {
    /// No planner runs, so no plan changes.
    #[default]
    Anyone,
    /// A planner and its rules, whose reads of a row type stand for Calcite's.
    Planner,
    /// Someone who watches a planner.
    Observer,
}

#[derive(Clone, Default)]
pub(super) struct Tracking {
    all: Vec<Tracked>,
    /// For a wide operator that has been watched, the inputs that may no longer be.
    changed_inputs: HashMap<Rel, Vec<Rel>>,
    looked_far: Cell<bool>,
    reader: Reader,
    /// The handles whose names were worked out for an observer, and may not last.
    named_for_observer: RefCell<Vec<Rel>>,
}

impl Tracking {
    pub fn reserve(&mut self, more: usize) {
        self.all.reserve(more);
    }

    #[inline]
    pub fn add(&mut self) {
        self.all.push(Tracked::default());
    }

    #[inline]
    pub fn of(&self, rel: Rel) -> &Tracked {
        &self.all[rel.index()]
    }

    #[inline]
    pub fn of_mut(&mut self, rel: Rel) -> &mut Tracked {
        &mut self.all[rel.index()]
    }

    #[inline]
    pub fn note_far_look(&self) {
        self.looked_far.set(true);
    }

    #[inline]
    pub fn note_look_beneath(&self, rel: Rel) {
        if self.of(rel).fenced {
            self.note_far_look();
        }
    }

    pub fn note_naming(&self, rel: Rel) {
        if self.reader == Reader::Observer {
            self.named_for_observer.borrow_mut().push(rel);
        }
    }
}

impl Graph {
    #[inline]
    pub(super) fn tracking(&self) -> &Tracking {
        &self.store().handles.tracking
    }

    #[inline]
    pub(super) fn tracking_mut(&mut self) -> &mut Tracking {
        &mut self.store_mut().handles.tracking
    }

    /// A number that changes when anything under `rel` does. Cache by handle and version.
    #[inline]
    pub(crate) fn version(&mut self, rel: Rel) -> u32 {
        self.tracking().note_far_look();
        if !self.tracking().of(rel).watched {
            watch(self, rel);
        }
        self.tracking().of(rel).version
    }

    /// The bits of at least the kinds of its inputs, so that a wide operator need not be searched.
    pub(crate) fn input_kinds(&self, rel: Rel) -> u64 {
        let known = &self.tracking().of(rel).input_kinds;
        if known.get() == 0 {
            let inputs = self.peek_inputs(rel).iter();
            known.set(inputs.fold(0, |bits, &input| bits | self.kind(input).bit()));
        }
        known.get()
    }

    /// The one step that models Calcite's lazy row type. When a planner or a rule first reads that of
    /// `rel`, the inputs that its names come from are fixed. For anyone else this does nothing.
    #[inline]
    pub(crate) fn read_row_type(&self, rel: Rel) {
        let tracking = self.tracking();
        if tracking.reader == Reader::Planner && tracking.of(rel).name_sources.get().is_none() {
            fix_names(self, rel);
        }
    }
}

#[inline(never)]
fn fix_names(graph: &Graph, rel: Rel) {
    graph.tracking().of(rel).name_sources.set(Some(name_sources(graph, rel)));
    let handle = graph.handle(rel);
    if handle.names.get().is_none() {
        for &input in &handle.inputs {
            if graph.tracking().of(input).name_sources.get().is_none() {
                deep(|| fix_names(graph, input));
            }
        }
    }
}

/// The first two inputs as the names of `rel` see them, with `rel` itself for a missing one.
pub(super) fn name_sources(graph: &Graph, rel: Rel) -> [Rel; 2] {
    let fixed = graph.tracking().of(rel).name_sources.get();
    fixed.unwrap_or_else(|| match **graph.peek_inputs(rel) {
        [] => [rel.stripped(); 2],
        [only] => [only, rel.stripped()],
        [first, second, ..] => [first, second],
    })
}

#[inline(never)]
fn watch(graph: &mut Graph, rel: Rel) {
    let Handles { all, tracking, .. } = &mut graph.store_mut().handles;
    let mut pending: SmallVec<[Rel; 16]> = SmallVec::new();
    let mut next = Some(rel);
    tracking.of_mut(rel).watched = true;
    while let Some(rel) = next {
        let inputs = &*all[rel.index()].inputs;
        let changed = (inputs.len() > FEW_INPUTS)
            .then(|| tracking.changed_inputs.insert(rel.stripped(), Vec::new()))
            .flatten();
        for &input in changed.as_deref().unwrap_or(inputs) {
            if !std::mem::replace(&mut tracking.of_mut(input).watched, true) {
                pending.push(input);
            }
        }
        next = pending.pop();
    }
}

/// Runs `work` on behalf of `reader`.
#[inline]
pub(crate) fn read_as<T>(
    graph: &mut Graph,
    reader: Reader,
    work: impl FnOnce(&mut Graph) -> T,
) -> T {
    let outer = std::mem::replace(&mut graph.tracking_mut().reader, reader);
    let result = work(graph);
    graph.tracking_mut().reader = outer;
    while let Some(rel) = graph.tracking_mut().named_for_observer.get_mut().pop() {
        graph.handle_mut(rel).names.take();
    }
    result
}

/// A planner fences the operators that it holds, apart from those that a rule has matched.
#[inline]
pub(crate) fn set_fenced(graph: &mut Graph, rel: Rel, fenced: bool) {
    graph.tracking_mut().of_mut(rel).fenced = fenced;
}

/// Whether, since this was last asked, anything has looked beneath a fenced operator or relied on
/// a [version](Graph::version). If not, a rule's answer outlasts changes far beneath its match.
#[inline]
pub(crate) fn looked_far(graph: &Graph) -> bool {
    graph.tracking().looked_far.take()
}

/// Points one input elsewhere. The caller reports the change to `rel` and its ancestors.
pub(crate) fn set_input(graph: &mut Graph, rel: Rel, position: usize, input: Rel) {
    graph.handle_mut(rel).inputs.make_mut()[position] = input;
    let kinds = &graph.tracking().of(rel).input_kinds;
    if kinds.get() != 0 {
        kinds.set(kinds.get() | graph.kind(input).bit());
    }
}

/// Makes the inputs of `rel` visible, once no planner holds it.
pub(crate) fn strip_inputs(graph: &mut Graph, rel: Rel) {
    graph.handle_mut(rel).inputs.make_mut().iter_mut().for_each(|it| *it = it.stripped());
}

/// Notes that `input` of `rel` is new or has changed, and says whether the parents of `rel` must be
/// told too.
#[inline]
pub(crate) fn report_change(graph: &mut Graph, rel: Rel, input: Rel, one_way: bool) -> bool {
    if graph.peek_inputs(rel).len() > FEW_INPUTS
        && let Some(changed) = graph.tracking_mut().changed_inputs.get_mut(&rel.stripped())
    {
        changed.push(input);
    }
    let tracked = graph.tracking_mut().of_mut(rel);
    let news = tracked.watched || (one_way && !tracked.outdated);
    tracked.version += u32::from(tracked.watched);
    tracked.watched = false;
    tracked.outdated |= one_way;
    news
}
