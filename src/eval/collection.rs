//! The functions of arrays, multisets and maps.

use super::call::{Call, Strict, exactly};
use super::compare::compare;
use super::datum::bounded_length;
use super::{Datum, Failure, Outcome};
use crate::plan::{Func, TypeKind};

pub(super) fn function(call: &Call<'_>) -> Option<Strict> {
    Some(match call.func {
        Func::Item => item,
        Func::Cardinality | Func::ArrayLength | Func::ArraySize => {
            |_, args| Ok(Datum::Int(exactly::<1>(args)?[0].list()?.len() as i64))
        }
        Func::ArrayConcat => concat,
        Func::ArrayReverse => {
            |_, args| Ok(exactly::<1>(args)?[0].list()?.iter().rev().cloned().collect())
        }
        Func::Element => |_, args| match exactly::<1>(args)?[0].list()? {
            [] => Ok(Datum::Null),
            [only] => Ok(only.clone()),
            _ => Err(Failure::Error("ELEMENT of more than one value")),
        },
        _ => return None,
    })
}

/// The map of alternating keys and values. A repeated key keeps its place and takes the last value.
pub(super) fn map(args: &[Datum]) -> Outcome {
    let mut entries = Vec::<[Datum; 2]>::new();
    let mut places = std::collections::BTreeMap::new();
    for entry in args.chunks(2) {
        let entry = exactly::<2>(entry)?;
        let place = *places.entry(&entry[0]).or_insert(entries.len());
        entries.resize(entries.len().max(place + 1), entry.clone());
        entries[place] = entry.clone();
    }
    Ok(entries.into_iter().map(Datum::from_iter).collect())
}

/// `value comparison SOME (items)`, or ALL.
pub(super) fn quantified(comparison: Func, all: bool, value: &Datum, items: &Datum) -> Outcome {
    if items.is_null() {
        return Ok(Datum::Null);
    }
    let mut verdict = Some(all);
    for item in items.list()? {
        match compare(comparison, value, item, true)? {
            Some(holds) if holds == all => {}
            Some(holds) => return Ok(Datum::Bool(holds)),
            None => verdict = None,
        }
    }
    Ok(verdict.into())
}

pub(super) fn repeat(value: &Datum, count: &Datum) -> Outcome {
    if count.is_null() {
        return Ok(Datum::Null);
    }
    Ok(std::iter::repeat_n(value.clone(), bounded_length(count.integer()?)?).collect())
}

pub(super) fn concat(call: &Call<'_>, args: &[Datum]) -> Outcome {
    let items = args.iter().map(Datum::list).collect::<Outcome<Vec<_>>>()?.concat();
    bounded_length(items.len() as i64)?;
    call.typed(Datum::List(items.into()))
}

fn item(call: &Call<'_>, args: &[Datum]) -> Outcome {
    let [items, key] = exactly(args)?;
    let (items, ty) = (items.list()?, call.arg_type(0));
    let found = match (ty.kind, key) {
        (TypeKind::Map, _) => items.iter().find_map(|entry| match entry.list() {
            Ok([own, value]) if own == key => Some(value),
            _ => None,
        }),
        (TypeKind::Row, Datum::Text(name)) => {
            let fields = call.graph.type_table().fields(ty).unwrap_or_default();
            fields.iter().zip(items).find(|(field, _)| field.name == *name).map(|(_, value)| value)
        }
        _ => usize::try_from(key.integer()?.saturating_sub(1)).ok().and_then(|at| items.get(at)),
    };
    Ok(found.cloned().unwrap_or(Datum::Null))
}
