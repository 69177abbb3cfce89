//! The cheapest bushy tree of joins without cross products, by dynamic programming over the sets
//! of tables. It shares nothing with the searches but the cost model.

use std::collections::HashMap;

use hepegg::Plan;
use hepegg::plan::{Expr, Filter, Func, Graph, Join, JoinType, Kind, Project, Rel};
use hepegg::saturate::CostModel;

/// A table, and one of its columns.
type Column = (usize, usize);
/// One bit for each table.
type Tables = u32;

/// The inner joins and filters under a chain of other operators.
#[derive(Default)]
struct Query {
    scans: Vec<Rel>,
    /// Each conjunct, with what its input columns are.
    terms: Vec<(Expr, Vec<Column>)>,
    /// Sets of columns that are all equal.
    equal: Vec<Vec<Column>>,
    /// The columns that are read above the joins, if the others are to be dropped.
    wanted: Option<Vec<Column>>,
}

struct Tree {
    rel: Rel,
    tables: Tables,
    columns: Vec<Column>,
    cost: f64,
}

/// What the program finds for a plan.
pub struct Optimum {
    pub tables: usize,
    /// The cost of the whole plan with the best joins.
    pub cost: f64,
    /// The part of that which no order of joins can change: scans, their filters, and what is above.
    pub fixed: f64,
}

/// The optimum for a plan that is a chain of operators over inner joins and filters of scans.
/// There is none if it has another shape, or needs a cross product. If `narrows`, each input of a
/// join has only the columns that are still needed, and just one of those that are equal.
pub fn optimum(mut plan: Plan, model: &dyn CostModel, narrows: bool) -> Option<Optimum> {
    let graph = &mut plan.graph;
    let (mut top, mut above) = (plan.root, 0.0);
    let mut read = None;
    while !matches!(graph.kind(top), Kind::Filter | Kind::Join) {
        above += model.own_cost(graph, top);
        read = graph.get::<Project>(top).map(|project| graph.columns_used(&project.exprs));
        top = *graph.inputs(top).first()?;
    }
    let mut query = Query::default();
    let columns = query.read(graph, top)?;
    query.wanted = read.filter(|_| narrows).map(|read| read.iter().map(|c| columns[c]).collect());
    let tables = query.scans.len();

    let mut best: HashMap<Tables, Tree> = HashMap::new();
    for table in 0..tables {
        let scan = query.scans[table];
        let columns: Vec<Column> = (0..graph.width(scan)).map(|column| (table, column)).collect();
        let terms = query.terms_within(graph, &columns, |used| used == 1 << table);
        let condition = (!terms.is_empty()).then(|| hepegg::simplify::and(graph, terms));
        let rel = condition.map_or(scan, |condition| graph.add(Filter::new(condition), &[scan]));
        let tree = Tree { rel, tables: 1 << table, columns, cost: model.plan_cost(graph, rel) };
        best.insert(1 << table, query.narrowed(graph, tree));
    }
    let fixed = (0..tables).fold(above, |sum, table| sum + best[&(1 << table)].cost);
    let all: Tables = (1 << tables) - 1;
    let mut is_joined = vec![false; 1 << tables];
    for set in 1..=all {
        let lefts =
            std::iter::successors(Some(set), |left| Some((left - 1) & set).filter(|&l| l > 0));
        for left in
            lefts.skip(1).filter(|&l| is_joined[l as usize] && is_joined[(set ^ l) as usize])
        {
            let (a, b) = (&best[&left], &best[&(set ^ left)]);
            let known = best.get(&set).map_or(f64::INFINITY, |tree| tree.cost);
            if a.cost + b.cost >= known {
                continue;
            }
            let Some((rel, columns)) = query.join(graph, a, b) else { continue };
            let cost = a.cost + b.cost + model.own_cost(graph, rel);
            if cost < known {
                best.insert(set, query.narrowed(graph, Tree { rel, tables: set, columns, cost }));
            }
        }
        is_joined[set as usize] = best.contains_key(&set);
    }
    Some(Optimum { tables, cost: above + best.get(&all)?.cost, fixed })
}

fn tables_of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Tables {
    columns.into_iter().fold(0, |set, (table, _)| set | 1 << table)
}

impl Query {
    /// Takes in the plan under `rel`, and gives its columns.
    fn read(&mut self, graph: &Graph, rel: Rel) -> Option<Vec<Column>> {
        if graph.kind(rel) == Kind::Scan {
            self.scans.push(rel);
            return Some((0..graph.width(rel)).map(|c| (self.scans.len() - 1, c)).collect());
        }
        let join = graph.get::<Join>(rel).filter(|join| join.join_type == JoinType::Inner);
        let condition = join.map(|j| j.condition).or(graph.get::<Filter>(rel).map(|f| f.condition));
        let condition = condition.filter(|&condition| !graph.has_sub_query(condition))?;
        let inputs = graph.inputs(rel).iter().map(|&input| self.read(graph, input));
        let columns = inputs.collect::<Option<Vec<_>>>()?.concat();
        for term in hepegg::simplify::conjunctions(graph, condition) {
            let args = graph.args(term).iter().map(|&arg| Some(columns[graph.as_column(arg)?]));
            match args.collect::<Option<Vec<_>>>() {
                Some(pair) if graph.func(term) == Some(Func::Eq) && pair[0].0 != pair[1].0 => {
                    let touches = |set: &mut Vec<Column>| pair.iter().any(|c| set.contains(c));
                    let touched: Vec<_> = self.equal.extract_if(.., touches).flatten().collect();
                    self.equal.push([touched, pair].concat());
                }
                _ => self.terms.push((term, columns.clone())),
            }
        }
        Some(columns)
    }

    /// The conjuncts whose tables are `wanted`, as they read a row of `columns`.
    fn terms_within(
        &self,
        graph: &mut Graph,
        columns: &[Column],
        wanted: impl Fn(Tables) -> bool,
    ) -> Vec<Expr> {
        let mut terms = Vec::new();
        for (term, read) in &self.terms {
            if wanted(tables_of(graph.columns_used(&[*term]).iter().map(|c| &read[c]))) {
                let position = |c: usize| columns.iter().position(|&own| own == read[c]).unwrap();
                terms.push(graph.map_columns(*term, position));
            }
        }
        terms
    }

    fn narrowed(&self, graph: &mut Graph, tree: Tree) -> Tree {
        let Some(wanted) = &self.wanted else { return tree };
        let mut needed = wanted.clone();
        let is_open = |columns: &[Column]| tables_of(columns) & !tree.tables != 0;
        for (term, read) in &self.terms {
            let used: Vec<_> = graph.columns_used(&[*term]).iter().map(|c| read[c]).collect();
            needed.extend(is_open(&used).then_some(used).into_iter().flatten());
        }
        for set in self.equal.iter().filter(|set| is_open(set)) {
            let mut present = tree.columns.iter().filter(|column| set.contains(column));
            if !present.clone().any(|column| needed.contains(column)) {
                needed.extend(present.next());
            }
        }
        let kept = (0..tree.columns.len()).filter(|&c| needed.contains(&tree.columns[c]));
        let exprs: Vec<_> = kept.clone().map(|c| graph.column_of(tree.rel, c)).collect();
        let names: Vec<_> = kept.clone().map(|c| graph.names(tree.rel)[c]).collect();
        let rel = graph.add(Project::new(exprs, names), &[tree.rel]);
        Tree { rel, columns: kept.map(|c| tree.columns[c]).collect(), ..tree }
    }

    /// The join of two trees on all that applies to them, unless that is nothing.
    fn join(&self, graph: &mut Graph, left: &Tree, right: &Tree) -> Option<(Rel, Vec<Column>)> {
        let columns = [&left.columns[..], &right.columns].concat();
        let [a, b] = [left.tables, right.tables];
        let spans = |used| used & a != 0 && used & b != 0 && used & !(a | b) == 0;
        let mut terms = self.terms_within(graph, &columns, spans);
        for set in &self.equal {
            let mut find = |tree: &Tree, offset| {
                let position = tree.columns.iter().position(|column| set.contains(column))?;
                Some(graph.column(offset + position, graph.types(tree.rel)[position]))
            };
            if let Some(pair) = find(left, 0).zip(find(right, left.columns.len())) {
                terms.push(graph.call(Func::Eq, <[Expr; 2]>::from(pair)));
            }
        }
        let condition = (!terms.is_empty()).then(|| hepegg::simplify::and(graph, terms))?;
        Some((graph.add(Join::new(JoinType::Inner, condition), &[left.rel, right.rel]), columns))
    }
}
