//! What the search for a join order knows of a MultiJoin's inputs, which it calls factors.

use std::ops::Range;

use itertools::Itertools;

use crate::metadata::{JoinKeys, Metadata};
use crate::plan::{Columns, Expr, Func, Graph, MultiJoin, Rel, Scan};
use crate::rule::toolkit::origin::{Origin, origin};
use crate::simplify;
use crate::util::HashMap;

pub(super) struct Factor {
    pub rel: Rel,
    /// Its place among the MultiJoin's columns.
    pub columns: Range<usize>,
    /// If it is padded with NULL, the condition of its outer join.
    pub outer: Option<Term>,
    /// Whether that outer join can be dropped.
    pub is_removable: bool,
    /// For each factor, how well a comparison joins the two: 3 for an equality down to 0 for none.
    pub weights: Vec<u8>,
    /// The factor that it is joined with on a unique key of the same table.
    pub twin: Option<Twin>,
}

pub(super) struct Twin {
    pub factor: usize,
    /// On the second of the two, those of its columns that the first has too, and where.
    pub copies: Option<HashMap<usize, usize>>,
}

/// A condition over the MultiJoin's columns.
#[derive(Clone)]
pub(super) struct Term {
    pub expr: Expr,
    pub columns: Columns,
    pub factors: Columns,
}

pub(super) struct Factors {
    pub all: Vec<Factor>,
    /// The terms of the inner joins' condition.
    pub terms: Vec<Term>,
    /// The factor of each column.
    owners: Vec<usize>,
}

impl Factors {
    pub fn of(graph: &mut Graph, rel: Rel, join: &MultiJoin) -> Self {
        let mut this = Self { all: Vec::new(), terms: Vec::new(), owners: Vec::new() };
        let inputs = graph.inputs(rel);
        for (index, &rel) in inputs.iter().enumerate() {
            let columns = this.owners.len()..this.owners.len() + graph.width(rel);
            this.owners.resize(columns.end, index);
            let weights = vec![0; inputs.len()];
            this.all.push(Factor {
                rel,
                columns,
                outer: None,
                is_removable: false,
                weights,
                twin: None,
            });
        }
        this.terms = this.terms_of(graph, join.join_filter);
        let mut every_term = this.terms.clone();
        for (index, factor) in join.factors.iter().enumerate().take(inputs.len()) {
            let Some(condition) = factor.outer_condition else { continue };
            this.all[index].outer = Some(this.term(graph, condition));
            every_term.extend(this.terms_of(graph, condition));
        }
        every_term.iter().for_each(|term| this.weigh(graph, term));
        while this.remove_an_outer_join(graph, join) {}
        if !join.full_outer {
            this.pair_twins(graph);
        }
        this
    }

    pub fn owner(&self, column: usize) -> usize {
        self.owners[column]
    }

    fn term(&self, graph: &Graph, expr: Expr) -> Term {
        let columns = graph.columns_used(&[expr]);
        Term { expr, factors: columns.iter().map(|column| self.owners[column]).collect(), columns }
    }

    pub fn terms_of(&self, graph: &Graph, condition: Expr) -> Vec<Term> {
        let terms = simplify::conjunctions(graph, condition).into_iter();
        terms.map(|expr| self.term(graph, expr)).collect()
    }

    fn weigh(&mut self, graph: &Graph, term: &Term) {
        let Some(func) = graph.func(term.expr).filter(|func| func.is_comparison()) else { return };
        let first = graph.args(term.expr).first().map(|&arg| self.term(graph, arg).factors.len());
        let weight = match (term.factors.len(), first) {
            (2, Some(1)) if func == Func::Eq => 3,
            (2, Some(1)) => 2,
            _ => 1,
        };
        for (a, b) in
            term.factors.iter().cartesian_product(term.factors.iter()).filter(|(a, b)| a != b)
        {
            self.all[a].weights[b] = self.all[a].weights[b].max(weight);
        }
    }

    /// Marks a padded factor that is unique on its join's keys and that nothing else reads.
    fn remove_an_outer_join(&mut self, graph: &mut Graph, join: &MultiJoin) -> bool {
        let found =
            self.all.iter().zip(&*join.factors).enumerate().position(|(index, (factor, notes))| {
                let Some(outer) = factor.outer.as_ref().filter(|_| !factor.is_removable) else {
                    return false;
                };
                let others =
                    self.all.iter().enumerate().filter(|(i, f)| *i != index && !f.is_removable);
                let mut readers =
                    others.filter_map(|(_, other)| other.outer.as_ref()).chain(&self.terms);
                let is_read = notes.projected.as_ref().is_none_or(|columns| !columns.is_empty())
                    || readers.any(|term| term.factors.contains(index));
                let keys = self.sole_keys(graph, outer.expr, &factor.columns).filter(|_| !is_read);
                keys.is_some_and(|keys| graph.columns_unique_ignoring_nulls(factor.rel, &keys))
            });
        found.map(|index| self.all[index].is_removable = true).is_some()
    }

    /// The columns in `own`, from 0, that `condition` equates with others, if it reads no more.
    fn sole_keys(&self, graph: &Graph, condition: Expr, own: &Range<usize>) -> Option<Columns> {
        let mut keys = Columns::new();
        for term in self.terms_of(graph, condition) {
            let mut read = term.columns.iter().filter(|column| own.contains(column));
            let Some(key) = read.next() else { continue };
            let is_key = graph.func(term.expr) == Some(Func::Eq)
                && graph.args(term.expr).iter().all(|&arg| graph.as_column(arg).is_some())
                && term.factors.len() == 2;
            if !is_key || keys.contains(key - own.start) {
                return None;
            }
            keys.insert(key - own.start);
        }
        (!keys.is_empty()).then_some(keys)
    }

    /// Pairs the first two factors on each table, if they are joined on a unique key.
    fn pair_twins(&mut self, graph: &mut Graph) {
        let table = |factor: &Factor| {
            let scan = origin(graph, factor.rel, 0).filter(|_| factor.outer.is_none())?.scan;
            Some(graph.get::<Scan>(scan)?.table.name.clone())
        };
        let tables = self.all.iter().map(table).collect_vec();
        for name in tables.iter().flatten().unique() {
            let Some([a, b]) = tables.iter().positions(|t| t.as_ref() == Some(name)).next_array()
            else {
                continue;
            };
            let wider = self.all[a].columns.len() > self.all[b].columns.len();
            let (first, second) = if wider { (a, b) } else { (b, a) };
            let Some(keys) = self.unique_key_pairs(graph, a, b) else { continue };
            let keys = keys.into_iter().map(|(a, b)| if wider { (b, a) } else { (a, b) }).collect();
            let copies = copied_columns(graph, [first, second].map(|i| self.all[i].rel), keys);
            self.all[first].twin = Some(Twin { factor: second, copies: None });
            self.all[second].twin = Some(Twin { factor: first, copies: Some(copies) });
        }
    }

    /// The equated columns of factors `a < b`, if they are the same of their table, and a key of `a`.
    fn unique_key_pairs(
        &self,
        graph: &mut Graph,
        a: usize,
        b: usize,
    ) -> Option<Vec<(usize, usize)>> {
        let between = self.terms.iter().filter(|term| term.factors == [a, b].into());
        let between = between.map(|term| term.expr).collect_vec();
        between.first()?;
        let (a, b, condition) = (&self.all[a], &self.all[b], simplify::and(graph, between));
        let keys = JoinKeys::of(graph, condition, b.columns.start);
        let pairs = keys.left.iter().map(|key| key - a.columns.start).zip(keys.right).collect_vec();
        let ordinal = |rel, key| origin(graph, rel, key).filter(|o| o.is_copy).map(|o| o.column);
        let alike = |&(x, y): &_| ordinal(a.rel, x).is_some_and(|o| ordinal(b.rel, y) == Some(o));
        let left = pairs.iter().map(|&(key, _)| key).collect();
        let is_unique = pairs.iter().all(alike)
            && if keys.null_safe.contains(&true) {
                graph.columns_unique(a.rel, &left)
            } else {
                graph.columns_unique_ignoring_nulls(a.rel, &left)
            };
        is_unique.then_some(pairs)
    }
}

/// For columns of the second twin, an equal column of the first. `keys` are those that the join
/// equates; there are more if both twins pass on one and the same row of their table.
fn copied_columns(
    graph: &mut Graph,
    twins: [Rel; 2],
    keys: HashMap<usize, usize>,
) -> HashMap<usize, usize> {
    let [first, second] = twins.map(|rel| {
        let copy = |column| origin(graph, rel, column).filter(|o| o.is_copy && o.is_only_source);
        (0..graph.width(rel)).map(copy).collect_vec()
    });
    let origins: Option<Vec<_>> = keys.iter().map(|(&s, &f)| first[f].and(second[s])).collect();
    let Some(origins) = origins.filter(|origins| !origins.is_empty()) else { return keys };
    let table_key = origins.iter().map(|origin| origin.column).collect();
    if !graph.columns_unique_ignoring_nulls(origins[0].scan, &table_key) {
        return keys;
    }
    let copy_in_first =
        |origin: Origin| first.iter().rposition(|o| o.is_some_and(|o| o.column == origin.column));
    second
        .iter()
        .enumerate()
        .filter_map(|(own, &origin)| Some((own, copy_in_first(origin?)?)))
        .collect()
}
