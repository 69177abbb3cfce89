//! Lists of any sort, and integers.

use std::sync::Arc;

use super::{G, Vocabulary};
use crate::plan::Name;
use crate::rule::text::datum::{Datum, Sort, Sorted};
use crate::rule::text::helpers::take;

pub(super) fn add_to(vocabulary: &mut Vocabulary) {
    use Sort::{Integer, Integers, Truth};
    let index = |g: G, it: &[Datum]| it[1].items().iter().position(|item| item.is_same(&it[0], g));
    // A set of columns comes first, so that a lone integer is not taken for a literal.
    for (list, item) in Sort::LISTS.into_iter().rev() {
        let part = move |g: G, it: &mut [Datum], half: usize| {
            let (items, count) = (it[0].items(), take::<usize>(&mut it[1])?);
            let (before, after) = items.split_at(count.min(items.len()));
            Datum::concatenate(g, list, [before, after][half])
        };
        vocabulary
            .add_untyped("is-none", (&[list], Truth), |_, it| Some((it[0].len() == 0).wrap()))
            .add_untyped("count-of", (&[list], Integer), |_, it| Some(it[0].len().wrap()))
            .add_untyped("first", (&[list], item), |_, it| it[0].item(0))
            .add_untyped("only", (&[list], item), |_, it| {
                it[0].item(0).filter(|_| it[0].len() == 1)
            })
            .add_untyped("nth", (&[list, Integer], item), |_, it| {
                take(&mut it[1]).and_then(|at| it[0].item(at))
            })
            .add_untyped("take", (&[list, Integer], list), move |g, it| part(g, it, 0))
            .add_untyped("drop", (&[list, Integer], list), move |g, it| part(g, it, 1))
            .add_untyped("indices", (&[list], Integers), |_, it| {
                Some(Vec::from_iter(0..it[0].len()).wrap())
            })
            .add_untyped("is-member", (&[item, list], Truth), move |g, it| match it {
                [column, Datum::Columns(set)] => {
                    Some(take(column).is_some_and(|column| set.contains(column)).wrap())
                }
                _ => Some(index(g, it).is_some().wrap()),
            });
    }
    vocabulary
        .add("+", |_: G, a: i128, b: i128| a.checked_add(b))
        .add("-", |_: G, a: i128, b: i128| a.checked_sub(b))
        .add("-", |_: G, a: i128| a.checked_neg())
        .add("*", |_: G, a: i128, b: i128| a.checked_mul(b))
        .add("=", |_: G, a: i128, b: i128| a == b)
        .add("<>", |_: G, a: i128, b: i128| a != b)
        .add("<", |_: G, a: i128, b: i128| a < b)
        .add("<=", |_: G, a: i128, b: i128| a <= b)
        .add(">", |_: G, a: i128, b: i128| a > b)
        .add(">=", |_: G, a: i128, b: i128| a >= b)
        .add("smallest", |_: G, all: Arc<[i128]>| all.iter().copied().min())
        .add("total", |_: G, all: Arc<[i128]>| {
            all.iter().try_fold(0, |sum, it| it.checked_add(sum))
        })
        .add("range", |_: G, start: usize, end: usize| Vec::from_iter(start..end))
        .add("numbered", |g: G, stem: Name, number: i128| {
            g.name(&format!("{}{number}", g.text(stem)))
        });
}
