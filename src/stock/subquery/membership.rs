//! IN and SOME as joins and a CASE, with the right answer for NULL and for no rows.

use super::joiner::Joiner;
use super::logic::Logic;
use crate::builder::{Aggregation, Builder};
use crate::plan::{
    AggFunc, Columns, Direction, Expr, Func, Graph, JoinType, Rel, SortKey, SubQuery, Type,
};
use crate::simplify;

/// The branches of a Boolean CASE.
#[derive(Default)]
struct Cases(Vec<Expr>);

impl Cases {
    /// Adds `WHEN func(args) THEN truth`, where `None` is UNKNOWN.
    fn when(&mut self, graph: &mut Graph, func: Func, args: &[Expr], truth: Option<bool>) {
        let condition = graph.call(func, args);
        self.0.extend([condition, truth_value(graph, truth)]);
    }

    /// Adds a branch that gives UNKNOWN if any of `args` is NULL.
    fn unknown_for_null(&mut self, graph: &mut Graph, args: &[Expr]) {
        let tests = null_tests(graph, args);
        if !tests.is_empty() {
            self.0.extend([simplify::or(graph, tests), truth_value(graph, None)]);
        }
    }

    fn otherwise(mut self, graph: &mut Graph, value: Expr) -> Expr {
        self.0.push(value);
        graph.call(Func::Case, self.0)
    }
}

fn truth_value(graph: &mut Graph, truth: Option<bool>) -> Expr {
    match truth {
        Some(truth) => graph.boolean(truth),
        None => graph.null(Type::BOOLEAN),
    }
}

fn tests(graph: &mut Graph, test: Func, args: &[Expr]) -> Vec<Expr> {
    args.iter().map(|&arg| graph.call(test, [arg])).collect()
}

/// IS NULL of those of `args` that are nullable.
fn null_tests(graph: &mut Graph, args: &[Expr]) -> Vec<Expr> {
    let nullable: Vec<_> = args.iter().copied().filter(|&arg| graph.ty(arg).nullable).collect();
    tests(graph, Func::IsNull, &nullable)
}

fn count(args: impl IntoIterator<Item = Expr>) -> Aggregation {
    Aggregation::new(AggFunc::Count, args)
}

impl Joiner<'_> {
    pub(super) fn is_in(&mut self, query: &SubQuery, ty: Type, logic: Logic) -> Expr {
        let graph = &*self.graph;
        let literal = |&arg: &Expr| match (graph.func(arg), graph.args(arg)) {
            (Some(Func::Cast), &[inner]) => graph.as_literal(inner),
            _ => graph.as_literal(arg),
        };
        let of_literals = query.args.iter().all(|arg| literal(arg).is_some());
        let has_null =
            query.args.iter().any(|&arg| graph.is_null(simplify::remove_cast(graph, arg)));
        let needs_unknown =
            ty.nullable && matches!(logic, Logic::ThreeValued | Logic::UnknownAsTrue);
        // Calcite's joins take (1, NULL) for a possible match of (2, 3), and miss that a correlated
        // plan has no row to compare NULL with.
        if needs_unknown
            && (query.args.len() > 1 || (of_literals && has_null && self.is_correlated()))
        {
            self.graph.corrects(match query.args.len() {
                1 => "answers `NULL IN` a correlated sub-query without rows with UNKNOWN",
                _ => "answers IN of several columns with UNKNOWN for any NULL",
            });
            return self.mark(query, Func::Eq);
        }
        let cases = match logic {
            // Calcite's search for a match or a NULL would report either as a match.
            Logic::UnknownAsFalse if of_literals && ty.nullable => {
                self.graph.corrects("takes a NULL for a match of a literal");
                self.literals_in(query, Logic::TwoValued)
            }
            _ if of_literals => self.literals_in(query, logic),
            _ => self.values_in(query, logic, needs_unknown),
        };
        let Some(cases) = cases else { return self.graph.boolean(true) };
        let no = self.graph.boolean(false);
        let result = cases.otherwise(self.graph, no);
        if ty.nullable && !self.graph.ty(result).nullable {
            return simplify::cast(self.graph, result, ty);
        }
        result
    }

    /// The plan is searched once, for a match or else a NULL. `None` if rows without a match go.
    fn literals_in(&mut self, query: &SubQuery, logic: Logic) -> Option<Cases> {
        let (is_correlated, count_rows) = (self.is_correlated(), self.named("c", count([])));
        let graph = &mut *self.graph;
        let (columns, name) = (graph.columns_of(query.plan), graph.name("cs"));
        let pairs = query.args.iter().zip(&columns);
        let equalities: Vec<_> = pairs.map(|(&a, &b)| graph.call(Func::Eq, [a, b])).collect();
        let found = if matches!(logic, Logic::MustBeTrue | Logic::TwoValued) {
            let yes = graph.boolean(true);
            Builder::on(graph, query.plan)
                .filter(equalities)
                .project([yes], &[name])
                .distinct()
                .draft()
        } else {
            let mut candidates = vec![simplify::and(graph, equalities)];
            candidates.extend(tests(graph, Func::IsNull, &columns));
            candidates.extend(null_tests(graph, &query.args));
            let not_null = tests(graph, Func::IsNotNull, &columns);
            let (is_candidate, is_match) =
                (simplify::or(graph, candidates), simplify::and(graph, not_null));
            let one = graph.integer(1);
            let mut builder = Builder::on(graph, query.plan);
            builder.filter([is_candidate]).project([is_match], &[name]);
            builder.aggregate(Columns::from([0]), (!is_correlated).then_some(count_rows));
            let matches_first = SortKey::new(builder.column(0), Direction::Descending);
            builder.sort_limit([matches_first], None, Some(one)).draft()
        };
        if logic == Logic::MustBeTrue {
            self.join(found, JoinType::Inner, None);
            return None;
        }
        let found = self.join(found, JoinType::Left, None);
        let (graph, mut cases) = (&mut *self.graph, Cases::default());
        if let Logic::ThreeValued | Logic::UnknownAsTrue = logic {
            if let Some(&count) = found.get(1) {
                cases.when(graph, Func::IsNull, &[count], Some(false));
            }
            let no = graph.boolean(false);
            cases.when(
                graph,
                Func::Eq,
                &[found[0], no],
                (logic == Logic::UnknownAsTrue).then_some(true),
            );
        }
        cases.unknown_for_null(graph, &query.args);
        cases.when(graph, Func::IsNotNull, &found[..1], Some(true));
        Some(cases)
    }

    /// The plan's distinct rows are joined on the values. `None` if rows without a match go.
    fn values_in(&mut self, query: &SubQuery, logic: Logic, needs_unknown: bool) -> Option<Cases> {
        let columns = self.graph.columns_of(query.plan);
        let counts = needs_unknown.then(|| {
            let calls = vec![self.named("c", count([])), self.named("ck", count(columns.clone()))];
            let counts = self.totals(query.plan, calls);
            let join_type = if self.is_correlated() { JoinType::Left } else { JoinType::Inner };
            self.join(counts, join_type, None)
        });
        let yes = self.graph.boolean(true);
        let witness =
            (logic != Logic::MustBeTrue).then(|| self.named("i", Aggregation::literal(yes)));
        let mut builder = Builder::on(self.graph, query.plan);
        builder.aggregate(Columns::range(0..columns.len()), witness);
        let (distinct, rel) = (builder.draft(), builder.build());
        let condition = self.matching(&query.args, Func::Eq, rel);
        if logic == Logic::MustBeTrue {
            self.join(distinct, JoinType::Inner, Some(condition));
            return None;
        }
        let witness = self.join(distinct, JoinType::Left, Some(condition))[columns.len()];
        let (graph, mut cases) = (&mut *self.graph, Cases::default());
        if let Some(counts) = &counts {
            let zero = graph.integer(0);
            cases.when(graph, Func::Eq, &[counts[0], zero], Some(false));
        }
        cases.unknown_for_null(graph, &query.args);
        cases.when(graph, Func::IsNotNull, &[witness], Some(true));
        if let Some(counts) = counts {
            let truth = (logic == Logic::UnknownAsTrue).then_some(true);
            cases.when(graph, Func::Lt, &[counts[1], counts[0]], truth);
        }
        Some(cases)
    }

    /// `arg < SOME (plan)` and its kin: the extreme value and some counts decide.
    pub(super) fn holds_for_some(
        &mut self,
        arg: Expr,
        comparison: Func,
        plan: Rel,
        ty: Type,
    ) -> Expr {
        let is_correlated = self.is_correlated();
        let (value, yes) = (self.graph.column_of(plan, 0), self.graph.boolean(true));
        let extreme =
            if matches!(comparison, Func::Gt | Func::Ge) { AggFunc::Min } else { AggFunc::Max };
        let mut calls = vec![("c", count([])), ("d", count([value]))];
        let mut source = Builder::on(self.graph, plan);
        if comparison != Func::Ne {
            calls.insert(0, ("m", Aggregation::new(extreme, [value])));
        } else {
            if is_correlated {
                calls.push(("dd", count([value]).distinct(true)));
            } else {
                source.distinct();
            }
            calls.push(("m", Aggregation::new(extreme, [value])));
        }
        let source = source.draft();
        calls.extend(is_correlated.then(|| ("trueLiteral", Aggregation::literal(yes))));
        let names: Vec<_> = calls.iter().map(|&(name, _)| name).collect();
        let calls = calls.into_iter().map(|(name, call)| self.named(name, call)).collect();
        let totals = self.totals(source, calls);
        let totals =
            self.join(totals, if is_correlated { JoinType::Left } else { JoinType::Inner }, None);
        let total = |name| names.iter().position(|&it| it == name).map(|index| totals[index]);
        let [rows, values, extreme] =
            ["c", "d", "m"].map(|it| total(it).expect("it is always there"));

        let (graph, mut cases) = (&mut *self.graph, Cases::default());
        let [zero, one] = [0, 1].map(|number| graph.integer(number));
        let holds = graph.call(comparison, [arg, extreme]);
        if let Some(witness) = total("trueLiteral") {
            cases.when(graph, Func::IsNull, &[witness], Some(false));
        }
        cases.when(graph, Func::Eq, &[rows, zero], Some(false));
        let result = if comparison == Func::Ne {
            let distinct = total("dd").unwrap_or(values);
            cases.when(graph, Func::IsNull, &[arg], None);
            let few = [graph.call(Func::Ne, [values, rows]), graph.call(Func::Le, [distinct, one])];
            let unknown = truth_value(graph, None);
            cases.0.extend([simplify::and(graph, few), simplify::or(graph, [holds, unknown])]);
            cases.0.extend([graph.call(Func::Eq, [distinct, one]), holds]);
            cases.otherwise(graph, yes)
        } else {
            cases.when(graph, Func::IsTrue, &[holds], Some(true));
            cases.when(graph, Func::Gt, &[rows, values], None);
            cases.otherwise(graph, holds)
        };
        if ty.nullable { result } else { simplify::cast(graph, result, Type::BOOLEAN) }
    }
}
