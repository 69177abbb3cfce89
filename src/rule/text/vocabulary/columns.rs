//! Which columns something reads, and moving them.

use std::cell::Cell;
use std::sync::Arc;

use super::{G, Vocabulary};
use crate::builder::compare_sets;
use crate::plan::{AggCall, Columns, Expr, Exprs, Graph, Rel, SortKey};
use crate::rule::text::datum::{Datum, Sort, Sorted};
use crate::rule::text::helpers::take;
use crate::rule::toolkit::scope::columns_read;

pub(super) fn add_to(vocabulary: &mut Vocabulary) {
    use Sort::*;
    let set = |it: &mut Datum| take::<crate::plan::Columns>(it);
    for reader in [Columns, Scalars, Keys, Calls] {
        vocabulary
            .add_untyped("columns-used", (&[reader], Columns), |g, it| Some(used(g, &it[0]).wrap()))
            .add_untyped("reads-any", (&[reader, Columns], Truth), move |g, it| {
                Some(used(g, &it[0]).intersects(&set(&mut it[1])?).wrap())
            })
            .add_untyped("reads-only", (&[reader, Columns], Truth), move |g, it| {
                Some(used(g, &it[0]).is_subset(&set(&mut it[1])?).wrap())
            });
    }
    let numbered = [Integer, Integers, Columns, Sets, Key, Keys, Call, Calls];
    for sort in numbered.into_iter().chain([Scalar, Scalars]) {
        vocabulary
            .add_untyped("renumber", (&[sort, Integers], sort), |g, it| {
                let order: Vec<usize> = take(&mut it[1])?;
                let mut places = vec![None; order.iter().max().map_or(0, |last| last + 1)];
                order.iter().enumerate().rev().for_each(|(at, &column)| places[column] = Some(at));
                moved(g, &it[0], &|column| *places.get(column)?)
            })
            .add_untyped("renumber", (&[sort, Columns], sort), move |g, it| {
                let order = set(&mut it[1])?;
                moved(g, &it[0], &|column| order.position(column))
            })
            .add_untyped("map-columns", (&[sort, Integers], sort), |g, it| {
                let targets: Vec<usize> = take(&mut it[1])?;
                moved(g, &it[0], &|column| targets.get(column).copied())
            })
            .add_untyped("shift", (&[sort, Integer, Integer], sort), |g, it| {
                let (start, offset): (usize, i128) = (take(&mut it[1])?, take(&mut it[2])?);
                moved(g, &it[0], &|column| shifted(column, if column < start { 0 } else { offset }))
            })
            .add_untyped("shift", (&[sort, Integer], sort), |g, it| {
                let offset: i128 = take(&mut it[1])?;
                moved(g, &it[0], &|column| shifted(column, offset))
            });
    }
    for sort in numbered {
        vocabulary.add_untyped("substitute", (&[sort, Scalars], sort), |g, it| {
            let exprs: Exprs = take(&mut it[1])?;
            let sources: Vec<_> = exprs.iter().map(|&expr| g.as_column(expr)).collect();
            moved(g, &it[0], &|column| *sources.get(column)?)
        });
    }
    add_sets(vocabulary);
}

fn add_sets(vocabulary: &mut Vocabulary) {
    let side_widths = |g: &Graph, join: Rel| match *g.inputs(join) {
        [left, right] => Some([g.width(left), g.width(right)]),
        _ => None,
    };
    vocabulary
        .add("columns-used", |g: G, plan: Rel| columns_read(g, &g.op(plan)))
        .add("reads-only", |g: G, exprs: Exprs, left: Rel| {
            let width = g.width(left);
            exprs.iter().all(|&expr| g.columns_end(expr) <= width)
        })
        .add("width", |g: G, plan: Rel| g.width(plan))
        .add("all-columns", |g: G, plan: Rel| Columns::range(0..g.width(plan)))
        .add("left-columns", move |g: G, join: Rel| {
            side_widths(g, join).map(|[left, _]| Columns::range(0..left))
        })
        .add("right-columns", move |g: G, join: Rel| {
            side_widths(g, join).map(|[left, right]| Columns::range(left..left + right))
        })
        .add("set-of", |_: G, columns: Columns| columns)
        .add("is-subset", |_: G, part: Columns, whole: Columns| part.is_subset(&whole))
        .add("intersection", |_: G, a: Columns, b: Columns| a.intersection(&b))
        .add("difference", |_: G, a: Columns, b: Columns| a.difference(&b))
        .add("inverse", |_: G, order: Vec<usize>| {
            let mut places = vec![None; order.len()];
            for (at, &column) in order.iter().enumerate() {
                *places.get_mut(column)? = Some(at);
            }
            places.into_iter().collect::<Option<Vec<_>>>()
        });
}

fn shifted(column: usize, offset: i128) -> Option<usize> {
    usize::unwrap(offset.checked_add(column as i128)?.wrap())
}

fn used(graph: &Graph, reader: &Datum) -> Columns {
    match reader {
        Datum::Scalars(exprs) => graph.columns_used(exprs),
        Datum::Keys(keys) => keys.iter().map(|key| key.key).collect(),
        Datum::Calls(calls) => calls.iter().flat_map(AggCall::columns).collect(),
        Datum::Columns(columns) => columns.clone(),
        _ => Columns::new(),
    }
}

/// The same on the columns that `to` gives, if it has one for each that is read.
fn moved(graph: &mut Graph, reader: &Datum, to: &dyn Fn(usize) -> Option<usize>) -> Option<Datum> {
    let is_lost = Cell::new(false);
    let to = |column| to(column).unwrap_or_else(|| usize::from(is_lost.replace(true)));
    let number = |&it: &i128| usize::try_from(it).ok().map(|column| to(column) as i128);
    let set = |set: &Columns| set.iter().map(to).collect::<Columns>();
    let key = |key: &SortKey| key.with_key(to(key.key));
    let mut scalar = |&expr: &Expr| graph.map_columns(expr, to);
    let result = match reader {
        Datum::Integer(column) => Datum::Integer(number(column)?),
        Datum::Integers(all) => Datum::Integers(all.iter().map(number).collect::<Option<_>>()?),
        Datum::Columns(columns) => Datum::Columns(set(columns)),
        Datum::Sets(sets) => {
            let mut sets: Vec<_> = sets.iter().map(set).collect();
            sets.sort_by(compare_sets);
            Datum::Sets(sets.into())
        }
        Datum::Key(own) => Datum::Key(key(own)),
        Datum::Keys(keys) => Datum::Keys(keys.iter().map(key).collect()),
        Datum::Call(call) => Datum::Call(Arc::new(call.map_columns(to))),
        Datum::Calls(calls) => Datum::Calls(calls.iter().map(|it| it.map_columns(to)).collect()),
        Datum::Scalar(expr) => Datum::Scalar(scalar(expr)),
        Datum::Scalars(exprs) => Datum::Scalars(exprs.iter().map(scalar).collect()),
        _ => return None,
    };
    (!is_lost.get()).then_some(result)
}
