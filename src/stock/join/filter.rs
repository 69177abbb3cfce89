//! Rules that move conditions into a join and its inputs.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::builder::{Builder, collapse_not_distinct};
use crate::plan::{Columns, Expr, Filter, Func, Graph, Join, JoinType, Rel, Variable};
use crate::rule::Call;
use crate::rule::toolkit::scope::{
    Reads, is_correlated, paired_types, reads, reads_any, rebase, sides,
};
use crate::simplify::{self, strong};
use crate::util::SmallMap;

/// Which inputs can take a condition on the join's result.
fn accepts_from_above(join_type: JoinType) -> [bool; 2] {
    use JoinType::{Anti, Inner, Left, LeftMark, Right, Semi};
    [matches!(join_type, Inner | Left | Semi | Anti | LeftMark), matches!(join_type, Inner | Right)]
}

/// Which inputs can take a term of the join's own condition.
fn accepts_from_within(join_type: JoinType) -> [bool; 2] {
    use JoinType::{Inner, Left, Right, Semi};
    [matches!(join_type, Inner | Right | Semi), matches!(join_type, Inner | Left | Semi)]
}

/// The terms that are on their way into the inputs of a join.
struct Sinking {
    inputs: [Rel; 2],
    left_width: usize,
    terms: [SmallVec<[Expr; 32]>; 2],
}

impl Sinking {
    fn new(graph: &Graph, join: Rel) -> Self {
        graph.read_row_type(join);
        let inputs = sides(graph, join);
        Self { inputs, left_width: graph.width(inputs[0]), terms: Default::default() }
    }

    /// Takes out of `terms` those that an open input can test, unless they read `bound`.
    fn take(&mut self, graph: &Graph, terms: &mut Vec<Expr>, open: [bool; 2], bound: &[Variable]) {
        terms.retain(|&term| {
            let side = match reads(graph, term, self.left_width) {
                _ if !bound.is_empty() && reads_any(graph, term, bound) => return true,
                Reads::Left | Reads::Neither if open[0] => 0,
                Reads::Right | Reads::Neither if open[1] => 1,
                _ => return true,
            };
            self.terms[side].push(term);
            false
        });
    }

    fn is_empty(&self) -> bool {
        self.terms.iter().all(SmallVec::is_empty)
    }

    fn filtered_inputs(&self, graph: &mut Graph) -> [Rel; 2] {
        [0, 1].map(|side| {
            let (input, offset) = (self.inputs[side], side * self.left_width);
            graph.read_row_type(input);
            if self.terms[side].is_empty() {
                return input;
            }
            let types = graph.types(input).clone();
            let terms = self.terms[side].iter().map(|&t| rebase(graph, t, &types, |i| i - offset));
            let terms = terms.collect_vec();
            Builder::on(graph, input).filter(terms).build()
        })
    }
}

pub fn filter_into_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (filter, mut join): (Filter, Join) = (graph.get(call[0])?, graph.get(call[1])?);
    let is_stable = [filter.condition, join.condition].map(|expr| graph.is_deterministic(expr));
    call.require(is_stable == [true; 2], "both conditions are deterministic")?;
    let mut above = simplify::conjunctions(graph, filter.condition);
    above.iter_mut().for_each(|term| *term = collapse_not_distinct(graph, *term));
    let mut sinking = Sinking::new(graph, call[1]);
    let old_type = join.join_type;
    if old_type.is_outer() && call.setting("smart", true) {
        let widths = (sinking.left_width, graph.width(call[1]));
        join.join_type = narrowed_type(graph, old_type, &above, widths);
    }

    let mut staying = match is_correlated(graph, filter.condition) {
        true => above.extract_if(.., |&mut term| is_correlated(graph, term)).collect_vec(),
        false => Vec::new(),
    };
    let mut moving = above;
    let mut within = simplify::conjunctions(graph, join.condition);
    sinking.take(graph, &mut moving, accepts_from_above(join.join_type), &[]);
    let joins = matches!(join.join_type, JoinType::Inner | JoinType::Semi) && !moving.is_empty();
    if joins {
        within.append(&mut moving);
    } else {
        staying.splice(..0, moving);
    }
    sink_condition(graph, &join, &mut within, &mut sinking);
    let changes = !within.is_empty() && (joins || join.join_type != old_type);
    call.require(changes || !sinking.is_empty(), "some term can move")?;

    let types = graph.types(call[1]).clone();
    let join = rebuild(graph, call[1], join, within, &sinking);
    let mut builder = Builder::on(graph, join);
    Some(builder.convert(&types, None).filter_binding(&filter.variables, staying).build())
}

pub fn join_condition_push(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join: Join = graph.get(call[0])?;
    call.require(graph.is_deterministic(join.condition), "the condition is deterministic")?;
    let mut within = simplify::conjunctions(graph, join.condition);
    call.require(!within.is_empty(), "there is a condition")?;
    let mut sinking = Sinking::new(graph, call[0]);
    sink_condition(graph, &join, &mut within, &mut sinking);
    call.require(!sinking.is_empty(), "some term can move")?;
    Some(rebuild(graph, call[0], join, within, &sinking))
}

fn sink_condition(graph: &mut Graph, join: &Join, terms: &mut Vec<Expr>, sinking: &mut Sinking) {
    if join.join_type != JoinType::Full {
        regroup_equalities(graph, terms, sinking.left_width);
    }
    sinking.take(graph, terms, accepts_from_within(join.join_type), &join.variables);
}

fn rebuild(graph: &mut Graph, old: Rel, join: Join, terms: Vec<Expr>, sinking: &Sinking) -> Rel {
    let inputs = sinking.filtered_inputs(graph);
    let types = paired_types(graph, inputs);
    let terms = terms.into_iter().map(|term| rebase(graph, term, &types, |i| i)).collect_vec();
    let condition = simplify::and(graph, terms);
    graph.copy(old, Join { condition, ..join }, &inputs)
}

/// The join type that pads no side whose padded rows one of `terms` would reject.
fn narrowed_type(graph: &Graph, ty: JoinType, terms: &[Expr], widths: (usize, usize)) -> JoinType {
    let survives = |side| {
        let side = Columns::range(side);
        !terms.iter().any(|&term| strong::is_not_true(graph, term, &side))
    };
    let (left, total) = widths;
    match (ty.pads_left() && survives(0..left), ty.pads_right() && survives(left..total)) {
        _ if ty == JoinType::LeftAsof => ty,
        (false, false) => JoinType::Inner,
        (false, true) => JoinType::Left,
        (true, false) => JoinType::Right,
        (true, true) => JoinType::Full,
    }
}

/// If some three columns are equal, restates all equalities of columns so that each set of equal
/// ones is compared across the join only once.
fn regroup_equalities(graph: &mut Graph, terms: &mut Vec<Expr>, left_width: usize) {
    let equated = |graph: &Graph, term| match *graph.args(term) {
        [a, b] if graph.func(term) == Some(Func::Eq) => {
            Some([(graph.as_column(a)?, a), (graph.as_column(b)?, b)])
        }
        _ => None,
    };
    if terms.iter().filter(|&&term| equated(graph, term).is_some()).count() < 2 {
        return;
    }
    // An equality joins the first set that has one of its columns. Sets are never merged.
    let mut sets: Vec<SmallVec<[(usize, Expr); 4]>> = Vec::new();
    let (mut first_set, mut members) = (SmallMap::default(), SmallMap::default());
    for pair in terms.iter().filter_map(|&term| equated(graph, term)) {
        let known = pair.iter().filter_map(|&(column, _)| first_set.get(column)).min();
        let set = known.unwrap_or_else(|| {
            sets.push(SmallVec::new());
            sets.len() - 1
        });
        for (column, expr) in pair {
            if members.insert((set, column), ()) {
                sets[set].push((column, expr));
            }
            first_set.insert(column, set);
        }
    }
    if sets.iter().all(|set| set.len() <= 2) {
        return;
    }
    terms.retain(|&term| equated(graph, term).is_none());
    for set in sets {
        let side = |is_left| {
            set.iter().filter(move |(c, _)| (*c < left_width) == is_left).map(|&(_, expr)| expr)
        };
        let [left, right] = [true, false].map(|is_left| side(is_left).next());
        let within = |is_left, first: Option<Expr>| {
            side(is_left).skip(1).filter_map(move |it| Some([first?, it]))
        };
        let across = left.zip(right).map(<[_; 2]>::from);
        // `x = x` says that x is not NULL.
        let alone = set.iter().exactly_one().ok().filter(|&&(_, x)| graph.ty(x).nullable);
        let pairs = within(true, left).chain(within(false, right)).chain(across);
        let pairs = pairs.chain(alone.map(|&(_, x)| [x, x]));
        terms.extend(pairs.map(|pair| graph.call(Func::Eq, pair)));
    }
}
