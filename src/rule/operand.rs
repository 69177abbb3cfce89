//! Operand trees, as Calcite's `RelOptRuleOperand`.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Place, Sketch};
use crate::plan::{Convention, Graph, Kind, Rel, Values};

type Predicate = Arc<dyn Fn(&Graph, Rel) -> bool + Send + Sync>;

/// What an operator and its inputs must be for a rule to match.
///
/// ```
/// # use hepegg::{plan::Kind, rule::Operand};
/// Operand::kind(Kind::Filter).over([Operand::logical(Kind::Project)]);
/// ```
#[derive(Clone)]
pub struct Operand {
    /// One bit for each kind that fits.
    kinds: u64,
    class: Option<Arc<str>>,
    /// One bit for each kind whose logical class fits.
    logical_kinds: u64,
    convention: Option<Convention>,
    /// Each with its text, if it is written in a pattern.
    predicates: Vec<(Predicate, Option<Arc<str>>)>,
    inputs: Vec<Operand>,
    unordered: bool,
    binds: bool,
    sketches: Vec<(Place, Sketch)>,
}

impl Operand {
    /// Any operator at all.
    pub fn any() -> Self {
        Self {
            kinds: u64::MAX,
            class: None,
            logical_kinds: u64::MAX,
            convention: None,
            predicates: Vec::new(),
            inputs: Vec::new(),
            unordered: false,
            binds: true,
            sketches: Vec::new(),
        }
    }

    /// Holds the place of an input that is not matched, and has no number in the [`Call`](super::Call).
    pub fn skipped() -> Self {
        Self { binds: false, ..Self::any() }
    }

    /// An operator of this kind, in any class: Calcite's `Filter.class`.
    pub fn kind(kind: Kind) -> Self {
        Self::kinds(&[kind])
    }

    /// An operator of any of these kinds.
    pub fn kinds(kinds: &[Kind]) -> Self {
        Self { kinds: kinds.iter().fold(0, |bits, &kind| bits | kind.bit()), ..Self::any() }
    }

    /// A union, intersect or minus.
    pub fn set_op() -> Self {
        Self::kinds(&[Kind::Union, Kind::Intersect, Kind::Minus])
    }

    /// An operator of this kind in its logical class: Calcite's `LogicalFilter.class`.
    pub fn logical(kind: Kind) -> Self {
        Self::kind(kind).of_class(kind.logical_class())
    }

    /// An operator of the class called `name`, or of a subclass.
    pub fn class(name: &str) -> Self {
        Self::any().of_class(name)
    }

    /// A Values with no rows.
    pub fn empty_values() -> Self {
        let is_empty = |values: Values| values.count == 0;
        Self::kind(Kind::Values).when(move |graph, rel| graph.get(rel).is_some_and(is_empty))
    }

    pub(crate) fn of_class(self, name: &str) -> Self {
        let named = Kind::STOCK.iter().filter(|kind| kind.logical_class() == name);
        let logical_kinds = named.fold(0, |bits, kind| bits | kind.bit());
        Self { class: Some(name.into()), logical_kinds, ..self }
    }

    /// The operand without its convention, predicate and inputs.
    pub(crate) fn class_alone(&self) -> Self {
        let Self { kinds, logical_kinds, .. } = *self;
        Self { kinds, class: self.class.clone(), logical_kinds, ..Self::any() }
    }

    /// Asks for a convention too.
    #[must_use]
    pub fn in_convention(self, convention: Convention) -> Self {
        Self { convention: Some(convention), ..self }
    }

    /// Asks for a predicate on the operator too.
    #[must_use]
    pub fn when(mut self, predicate: impl Fn(&Graph, Rel) -> bool + Send + Sync + 'static) -> Self {
        self.predicates.push((Arc::new(predicate), None));
        self
    }

    /// As [`Self::when`], for a predicate that a pattern has as `text`.
    pub(crate) fn requiring(
        mut self,
        text: Arc<str>,
        predicate: impl Fn(&Graph, Rel) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.predicates.push((Arc::new(predicate), Some(text)));
        self
    }

    /// The text of the first predicate that refuses the operator at `rel`, if that has one.
    pub(crate) fn unmet(&self, graph: &Graph, rel: Rel) -> Option<&str> {
        self.predicates.iter().find(|(holds, _)| !holds(graph, rel.stripped()))?.1.as_deref()
    }

    /// Matches the first inputs, by position. As in Calcite, further inputs are ignored, so a
    /// leaf operand needs no call of this.
    #[must_use]
    pub fn over(self, inputs: impl IntoIterator<Item = Operand>) -> Self {
        Self { inputs: inputs.into_iter().collect(), unordered: false, ..self }
    }

    /// Matches an input at any position. Hep binds the first that fits and tries no other.
    #[must_use]
    pub fn over_some(self, input: Operand) -> Self {
        Self { inputs: vec![input], unordered: true, ..self }
    }

    pub(crate) fn sketched(self, sketches: Vec<(Place, Sketch)>) -> Self {
        Self { sketches, ..self }
    }

    pub(crate) fn sketches(&self) -> &[(Place, Sketch)] {
        &self.sketches
    }

    /// The operands of its inputs.
    pub fn inputs(&self) -> &[Operand] {
        &self.inputs
    }

    /// Whether its input operand may match at any position.
    pub fn is_unordered(&self) -> bool {
        self.unordered
    }

    /// Whether it was made by [`Operand::skipped`].
    pub fn is_skipped(&self) -> bool {
        !self.binds
    }

    /// The bits of the kinds that an operator, and its first input if it has one, must be among.
    pub(crate) fn first_kinds(&self) -> [u64; 2] {
        let first = self.inputs.first().filter(|_| !self.unordered);
        [self.kinds, first.map_or(u64::MAX, |input| input.kinds)]
    }

    /// How many levels of operators it binds.
    pub(crate) fn height(&self) -> usize {
        usize::from(self.binds) + self.inputs.iter().map(Self::height).max().unwrap_or(0)
    }

    /// Whether every operator fits, over any inputs.
    pub(crate) fn asks_nothing(&self) -> bool {
        let asks = self.class.is_some() || self.convention.is_some() || !self.predicates.is_empty();
        self.kinds == u64::MAX && self.inputs.is_empty() && !asks
    }

    /// Whether an operator of this kind can fit.
    #[inline]
    pub fn admits(&self, kind: Kind) -> bool {
        self.kinds & kind.bit() != 0
    }

    /// The name of the class that it asks for, if any.
    pub fn class_name(&self) -> Option<&str> {
        self.class.as_deref()
    }

    /// Whether the operator at `rel` fits, whatever its inputs are.
    #[inline]
    pub fn fits(&self, graph: &Graph, rel: Rel) -> bool {
        let kind = graph.kind(rel);
        let is_of_class = |name: &str| match graph.class(rel) {
            Some(class) => class.is_a(name),
            None => graph.class_name(rel) == name,
        };
        self.admits(kind)
            && match graph.is_logical(rel) {
                true => self.logical_kinds & kind.bit() != 0,
                false => self.class.as_deref().is_none_or(is_of_class),
            }
            && self.convention.as_ref().is_none_or(|wanted| wanted == graph.convention(rel))
            && self.predicates.iter().all(|(holds, _)| holds(graph, rel.stripped()))
    }

    /// Matches the plan under `rel`, appending the operators bound, in pre-order.
    #[inline]
    pub(crate) fn bind(&self, graph: &Graph, rel: Rel, bound: &mut SmallVec<[Rel; 4]>) -> bool {
        !self.binds || self.bind_operator(graph, rel, bound)
    }

    fn bind_operator(&self, graph: &Graph, rel: Rel, bound: &mut SmallVec<[Rel; 4]>) -> bool {
        let inputs = &**graph.peek_inputs(rel);
        if inputs.len() < self.inputs.len() || !self.fits(graph, rel) {
            return false;
        }
        bound.push(rel.stripped());
        match self.unordered {
            false => {
                self.inputs.iter().zip(inputs).all(|(it, &input)| it.bind(graph, input, bound))
            }
            true => self.bind_some_input(graph, rel, bound),
        }
    }

    #[inline(never)]
    fn bind_some_input(&self, graph: &Graph, rel: Rel, bound: &mut SmallVec<[Rel; 4]>) -> bool {
        let inputs = graph.peek_inputs(rel);
        let before = bound.len();
        graph.input_kinds(rel) & self.inputs[0].kinds != 0
            && inputs.iter().any(|&input| {
                bound.truncate(before);
                self.inputs[0].bind(graph, input, bound)
            })
    }

    /// Whether Calcite takes the two to be equal. It does not compare predicates.
    pub(crate) fn has_shape_of(&self, other: &Self) -> bool {
        (self.kinds, &self.class, &self.convention)
            == (other.kinds, &other.class, &other.convention)
            && self.inputs.len() == other.inputs.len()
            && self.inputs.iter().zip(&other.inputs).all(|(a, b)| a.has_shape_of(b))
    }

    /// How many of the operands are for `kind` alone.
    pub(crate) fn count_of(&self, kind: Kind) -> usize {
        let beneath: usize = self.inputs.iter().map(|input| input.count_of(kind)).sum();
        beneath + usize::from(self.kinds == kind.bit())
    }

    /// Replaces each of those, in pre-order.
    pub(crate) fn edit(&mut self, kind: Kind, edit: &mut impl FnMut(Self) -> Self) {
        if self.kinds == kind.bit() {
            *self = edit(std::mem::replace(self, Self::any()));
        }
        self.inputs.iter_mut().for_each(|input| input.edit(kind, edit));
    }

    pub(crate) fn of_any_class(self) -> Self {
        Self { class: None, logical_kinds: u64::MAX, ..self }
    }
}

/// Writes the tree as `Filter(LogicalProject)`; `?` marks a predicate.
impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use itertools::Itertools;
        match &self.class {
            Some(class) => f.write_str(class)?,
            None if !self.binds => f.write_str("_")?,
            None if self.kinds == u64::MAX => f.write_str("any")?,
            None => {
                let kinds = Kind::STOCK.iter().filter(|&&kind| self.admits(kind));
                write!(f, "{:?}", kinds.format("|"))?;
            }
        }
        if !self.predicates.is_empty() {
            f.write_str("?")?;
        }
        match (self.inputs.as_slice(), self.unordered) {
            ([], _) => Ok(()),
            (inputs, false) => write!(f, "({})", inputs.iter().format(", ")),
            (inputs, true) => write!(f, "(.., {}, ..)", inputs[0]),
        }
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
