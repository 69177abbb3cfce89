//! Projections: merging, naming, renaming and casting.

use super::{Builder, Draft};
use crate::plan::{
    Aggregate, Expr, Exprs, Func, Graph, Kind, Label, Name, NameSet, Names, Project, Rel, Row,
    Type, TypeKind, Values, Variables,
};
use crate::simplify::{self, Simplifier};
use crate::util::{HashMap, deep};

/// All that can be said of a projection, for [`Builder::project_with`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Projection {
    exprs: Exprs,
    names: Vec<Option<Name>>,
    force: bool,
    variables: Variables,
}

impl Projection {
    /// One whose names are inferred.
    pub fn new(exprs: impl Into<Exprs>) -> Self {
        Self { exprs: exprs.into(), names: Vec::new(), force: false, variables: [].into() }
    }

    /// Names the first columns. A missing name, or `None`, is inferred.
    pub fn names(self, names: impl IntoIterator<Item = impl Into<Option<Name>>>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets whether a Project is made even if it would only pass its input on.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Sets the variables by which its sub-queries refer to the input row.
    pub fn variables(self, variables: impl Into<Variables>) -> Self {
        Self { variables: variables.into(), ..self }
    }
}

impl Builder<'_> {
    /// Computes `exprs` from each row. The names that `names` leaves out are inferred.
    pub fn project(&mut self, exprs: impl Into<Exprs>, names: &[Name]) -> &mut Self {
        self.project_as(Project::new(exprs, names), false)
    }

    /// As [`Self::project_with`]. Most of the projections that rules make have all their names, and
    /// nothing to merge with.
    pub(crate) fn project_as(&mut self, project: Project, force: bool) -> &mut Self {
        let (top, Project { exprs, names, .. }) = (self.top.rel, &project);
        let may_merge = !top.is_opaque() && self.graph.kind(top) == Kind::Project;
        if !may_merge && names.len() == exprs.len() && NameSet::are_distinct(names) {
            let exprs = self.simplified(project.exprs);
            return self.stack_project(Project { exprs, ..project }, force);
        }
        let projection = Projection::new(project.exprs).names(project.names.iter().copied());
        self.project_with(projection.variables(project.variables).force(force))
    }

    /// Keeps these columns, in this order.
    pub fn select(&mut self, columns: impl IntoIterator<Item = usize>) -> &mut Self {
        let exprs: Exprs = columns.into_iter().map(|index| self.column(index)).collect();
        self.project(exprs, &[])
    }

    /// Appends columns.
    pub fn project_plus(&mut self, exprs: impl IntoIterator<Item = Expr>) -> &mut Self {
        let all: Exprs = self.columns().into_iter().chain(exprs).collect();
        self.project(all, &[])
    }

    /// Projects, merging with the projections beneath unless that bloats the expressions.
    pub fn project_with(&mut self, mut projection: Projection) -> &mut Self {
        let is_plain = !projection.force && projection.names.is_empty();
        if is_plain && is_identity(self.graph, &projection.exprs, self.top.rel) {
            return self;
        }
        projection.names.resize(projection.exprs.len(), None);
        while self.absorb_top(&mut projection) {}
        let Projection { exprs, mut names, force, variables } = projection;
        let exprs = self.simplified(exprs);
        for (name, &expr) in names.iter_mut().zip(&exprs) {
            *name = name.or_else(|| self.inferred_name(expr));
        }
        let names = number_clashes(self.graph, &names, Numbering::FromZero);
        self.stack_project(Project { variables, ..Project::new(exprs, names) }, force)
    }

    #[inline]
    fn simplified(&mut self, mut exprs: Exprs) -> Exprs {
        let is_computed = |graph: &Graph, expr| graph.as_column(expr).is_none();
        if self.options.simplify && exprs.iter().any(|&expr| is_computed(self.graph, expr)) {
            let simplifier = Simplifier::new().predicates(&self.predicates);
            for expr in exprs.make_mut() {
                if is_computed(self.graph, *expr) {
                    *expr = simplifier.simplify_preserving_type(self.graph, *expr);
                }
            }
        }
        exprs
    }

    /// Adds `project`, unless it does nothing or its rows are evident.
    fn stack_project(&mut self, project: Project, force: bool) -> &mut Self {
        let input = self.top.rel;
        if !force && is_identity(self.graph, &project.exprs, input) {
            if project.names != *self.graph.names(input) {
                self.top = Draft::named(input, project.names);
            }
            return self;
        }
        let rel = match self.constant_row_count(&project.exprs) {
            Some(count) => {
                let Project { exprs, names, .. } = project;
                let row = Row { types: exprs.iter().map(|&e| self.graph.ty(e)).collect(), names };
                let cells: Exprs = (0..count).flat_map(|_| exprs.iter().copied()).collect();
                self.graph.add(Values::new(row, count, cells), &[])
            }
            None => self.graph.add(project, &[input]),
        };
        self.restart(rel)
    }

    /// As [`Self::project_with`], but a missing name is `$f3` and never inferred, and a projection
    /// that passes its input on renames the Project or Values beneath.
    pub fn project_named(&mut self, mut projection: Projection) -> &mut Self {
        let is_named = !projection.names.is_empty();
        projection.names.resize(projection.exprs.len(), None);
        let names = distinct_names(self.graph, &projection.names);
        let top = self.top.rel;
        if projection.force || !is_identity(self.graph, &projection.exprs, top) {
            let Projection { exprs, variables, force, .. } = projection;
            return self.project_as(Project { variables, ..Project::new(exprs, names) }, force);
        }
        if is_named && let Some(project) = self.graph.get::<Project>(top) {
            let input = self.graph.input(top);
            self.top.rel = self.graph.copy(top, Project { names, ..project }, &[input]);
        } else if is_named && let Some(values) = self.graph.get::<Values>(top) {
            self.top.rel = self.graph.add(renamed(values, names), &[]);
        }
        self
    }

    /// Gives the first columns new names, by a Project if need be. `None` keeps a name.
    pub fn rename(
        &mut self,
        names: impl IntoIterator<Item = impl Into<Option<Name>>>,
    ) -> &mut Self {
        let old = self.graph.names(self.top.rel);
        let mut wanted = names.into_iter();
        let new: Names =
            old.iter().map(|&name| wanted.next().and_then(Into::into).unwrap_or(name)).collect();
        if new == *old {
            return self;
        }
        if let Some(values) = self.graph.get::<Values>(self.top.rel) {
            let values = self.graph.add(renamed(values, new), &[]);
            return self.restart(values);
        }
        let projection = Projection::new(self.columns()).names(new.iter().copied());
        self.project_with(projection.force(true))
    }

    /// Casts the columns to `types`, and renames them if `names` are given. Nothing is simplified.
    pub fn convert(&mut self, types: &[Type], names: Option<&[Name]>) -> &mut Self {
        let top = self.top.rel;
        let own = self.graph.types(top);
        let fits = match names {
            Some(names) => **own == *types && **self.graph.names(top) == *names,
            None if std::ptr::eq(&**own, types) => true,
            None => own.len() == types.len() && own.iter().zip(types).all(|(&a, &b)| alike(a, b)),
        };
        if fits {
            return self.restart(top);
        }
        let names = names.unwrap_or_else(|| self.graph.names(top));
        let names =
            distinct_names(self.graph, &names.iter().copied().map(Some).collect::<Vec<_>>());
        let (mut project, input) = match self.graph.get::<Project>(top) {
            Some(project) => (Project { names, ..project }, self.graph.input(top)),
            None => (Project::new(self.columns(), names), top),
        };
        for (expr, &ty) in project.exprs.make_mut().iter_mut().zip(types) {
            if self.graph.ty(*expr) != ty {
                *expr = simplify::cast_exactly(self.graph, *expr, ty);
            }
        }
        let project = self.graph.add(project, &[input]);
        self.restart(project)
    }

    /// If the top operator is a Project that can be merged, moves it into `upper`.
    fn absorb_top(&mut self, upper: &mut Projection) -> bool {
        let top = self.top.rel;
        if self.graph.kind(top) != Kind::Project || self.options.bloat < 0 {
            return false;
        }
        let Some(lower) = self.graph.get::<Project>(top).filter(|_| upper.variables.is_empty())
        else {
            return false;
        };
        for (name, &expr) in upper.names.iter_mut().zip(&upper.exprs) {
            *name = name.or_else(|| lower.names.get(self.graph.as_column(expr)?).copied());
        }
        let bloat = self.options.bloat;
        let Some(merged) = merge_projections(self.graph, &upper.exprs, &lower.exprs, bloat) else {
            return false;
        };
        (upper.exprs, upper.variables) = (merged, lower.variables);
        self.restart(self.graph.input(top));
        true
    }

    /// A column keeps its name, through casts too.
    fn inferred_name(&self, mut expr: Expr) -> Option<Name> {
        while self.graph.func(expr) == Some(Func::Cast) {
            expr = *self.graph.args(expr).first()?;
        }
        self.top.alias(self.graph, self.graph.as_column(expr)?)
    }

    /// The number of rows, if it is evident and `exprs` are all literals.
    fn constant_row_count(&self, exprs: &[Expr]) -> Option<usize> {
        let (graph, top) = (&*self.graph, self.top.rel);
        if !self.options.simplify_values || exprs.iter().any(|&e| graph.as_literal(e).is_none()) {
            return None;
        }
        let total = graph.get::<Aggregate>(top).filter(|op| op.group.is_empty() && op.is_simple());
        total.map(|_| 1).or_else(|| Some(graph.get::<Values>(top)?.count))
    }
}

fn renamed(mut values: Values, names: Names) -> Values {
    values.row.names = names;
    values
}

fn alike(a: Type, b: Type) -> bool {
    a == b || a.kind == TypeKind::Any || b.kind == TypeKind::Any
}

/// Whether `exprs` are the columns of `input`, in order and with their types.
#[inline]
pub(crate) fn is_identity(graph: &Graph, exprs: &[Expr], input: Rel) -> bool {
    let types = graph.types(input);
    let passes =
        |(index, (&expr, &ty))| graph.as_column(expr) == Some(index) && alike(graph.ty(expr), ty);
    exprs.len() == types.len() && exprs.iter().zip(types).enumerate().all(passes)
}

/// `upper` in terms of the input of `lower`, unless that nests window functions, evaluates a
/// call such as RAND twice, or adds more than `bloat` nodes.
pub(crate) fn merge_projections(
    graph: &mut Graph,
    upper: &[Expr],
    lower: &[Expr],
    bloat: i32,
) -> Option<Exprs> {
    let bloat = usize::try_from(bloat).ok()?;
    let has_over = |exprs: &[Expr]| exprs.iter().any(|&expr| graph.has_over(expr));
    if has_over(upper) && has_over(lower) {
        return None;
    } else if repeats_random_call(graph, upper, lower) {
        graph.corrects("draws a random column once for each use");
        return None;
    }
    let merged: Exprs = upper.iter().map(|&expr| graph.substitute(expr, lower)).collect();
    let only_picks = || merged.iter().all(|&expr| graph.size(expr) == 1);
    let count = |exprs: &[Expr]| exprs.iter().map(|&expr| node_count(graph, expr)).sum::<usize>();
    (only_picks() || count(&merged) <= count(lower) + count(upper) + bloat).then_some(merged)
}

/// Whether merging `upper` into `lower` would make a call such as RAND more than once.
pub(crate) fn repeats_random_call(graph: &Graph, upper: &[Expr], lower: &[Expr]) -> bool {
    let mut seen = HashMap::default();
    lower.iter().any(|&expr| !graph.is_deterministic(expr))
        && upper.iter().any(|&expr| reads_random(graph, expr, lower, &mut seen).is_none())
}

/// Whether `expr` reads a random one of `lower`, or `None` if a part that does is met again.
fn reads_random(
    graph: &Graph,
    expr: Expr,
    lower: &[Expr],
    seen: &mut HashMap<Expr, bool>,
) -> Option<bool> {
    if let Some(&reads) = seen.get(&expr) {
        return (!reads).then_some(false);
    }
    let source = graph.as_column(expr).and_then(|column| lower.get(column));
    let mut reads = source.is_some_and(|&source| !graph.is_deterministic(source));
    for &arg in graph.args(expr) {
        reads |= deep(|| reads_random(graph, arg, lower, seen))?;
    }
    seen.insert(expr, reads);
    Some(reads)
}

/// The size as Calcite counts it: a field access or lambda is one node, a window's bounds two.
fn node_count(graph: &Graph, expr: Expr) -> usize {
    let mut count = graph.size(expr);
    graph.visit(expr, |part| {
        match graph.label(part) {
            Label::Over(_) => count += 2,
            Label::Field(_) | Label::Lambda => {
                count = count.saturating_sub(graph.size(part) - 1);
                return false;
            }
            _ => {}
        }
        true
    });
    count
}

/// The names that a Project gets when it is made without a builder: a missing or repeated name
/// ends in its position, as in `$f3` and `DEPTNO3`.
fn distinct_names(graph: &Graph, names: &[Option<Name>]) -> Names {
    number_clashes(graph, names, Numbering::ByPosition)
}

#[derive(Clone, Copy, PartialEq)]
enum Numbering {
    /// Counts up from the position if there is no name, else from 0.
    FromZero,
    ByPosition,
}

fn number_clashes(graph: &Graph, names: &[Option<Name>], numbering: Numbering) -> Names {
    let mut taken = NameSet::default();
    // Where to go on counting for each name, so that many equal names do not take quadratic time.
    let mut next = HashMap::<Name, usize>::default();
    let distinct = |(position, &wanted): (usize, &Option<Name>)| {
        if let Some(name) = wanted.filter(|&name| taken.insert(name)) {
            return name;
        }
        let base = wanted.map_or("$f", |name| graph.text(name));
        let mut from_position = position;
        let number = match wanted {
            Some(name) if numbering == Numbering::FromZero => next.entry(name).or_default(),
            _ => &mut from_position,
        };
        loop {
            let name = graph.name(&format!("{base}{number}"));
            *number += 1;
            if taken.insert(name) {
                return name;
            }
        }
    };
    names.iter().enumerate().map(distinct).collect()
}
