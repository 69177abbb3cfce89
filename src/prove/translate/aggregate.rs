//! Grouping, and the aggregate functions.

use itertools::Itertools;

use super::bag::{self, Bag, Part};
use super::{Translated, Translator};
use crate::eval::grouping;
use crate::plan::{AggCall, AggFunc, Aggregate, Rel, Traits, Type, TypeKind};
use crate::prove::algebra::{Domain, Extreme, Nulls, Symbol, Term};

/// An aggregate function with what does not depend on the rows.
pub(super) struct Fold<'a> {
    pub func: AggFunc,
    pub distinct: bool,
    pub ignore_nulls: bool,
    pub args: &'a [Type],
    pub ty: Type,
}

/// Whether the result depends on the bag of arguments alone.
pub(super) fn ignores_order(func: AggFunc) -> bool {
    use AggFunc::*;
    matches!(
        func.kind(),
        Count
            | Sum
            | Sum0
            | Min
            | Max
            | Avg
            | StddevPop
            | StddevSamp
            | VarPop
            | VarSamp
            | CovarPop
            | CovarSamp
            | RegrSxx
            | RegrSyy
            | RegrCount
            | CountIf
            | AnyValue
            | SingleValue
            | BitAnd
            | BitOr
            | BitXor
            | Collect
    )
}

pub(super) fn is_volatile(func: AggFunc) -> bool {
    matches!(func, AggFunc::Native(native) if native.has(Traits::VOLATILE))
}

fn with_columns(parts: &[Part], columns: &[usize]) -> Vec<Part> {
    let project = |part: &Part| Part {
        row: columns.iter().map(|&column| part.row[column]).collect(),
        ..part.clone()
    };
    parts.iter().map(project).collect()
}

impl Translator<'_, '_> {
    /// A row of these columns for each group, and the rows of that group.
    pub(super) fn groups(
        &mut self,
        parts: &[Part],
        columns: &[usize],
        types: &[Type],
    ) -> (Part, Vec<Part>) {
        let key_types = columns.iter().map(|&column| types[column]).collect_vec();
        let keys = self.classes_of(&with_columns(parts, columns), &key_types);
        let mut group = bag::distinct(self.terms, &keys, columns.len());
        let mut keys = keys.iter();
        let mut members = bag::matching(self.terms, parts, |terms, _| {
            keys.next().map_or(Term::FALSE, |key| terms.all_same(&key.row, &group.row))
        });
        for (at, &column) in columns.iter().enumerate() {
            if self.meaning.is_exact(types[column]) {
                members.iter_mut().for_each(|member| member.row[column] = group.row[at]);
            } else {
                // Any of the equal values may stand for the group.
                let values = with_columns(&members, &[column]);
                group.row[at] =
                    self.for_row(&group.variables, &[], &[], |it| it.any_value(&values));
            }
        }
        (group, members)
    }

    fn any_value(&mut self, parts: &[Part]) -> Term {
        let (name, context) = (self.choice("preference"), self.identity(&[]));
        bag::pick(self.terms, &name, &context, parts)
    }

    pub(super) fn aggregate(&mut self, op: &Aggregate, input: Rel) -> Translated<Bag> {
        let (rows, types) = (self.sliced(input)?.parts, self.graph.peek_types(input));
        if rows.iter().any(|part| part.row.len() != types.len()) {
            return Err("a row of unknown width".into());
        }
        let sets = op.grouping_sets();
        let mut parts = Vec::new();
        for (index, set) in sets.iter().enumerate() {
            let (mut group, members) = match set.is_empty() {
                true => (Part::new(Vec::new(), Term::TRUE, Vec::new()), rows.clone()),
                false if rows.is_empty() => continue,
                false => self.groups(&rows, &set.iter().collect_vec(), types),
            };
            let key = |column| set.position(column).map_or(Term::NULL, |at| group.row[at]);
            let mut row = op.group.iter().map(key).collect_vec();
            for call in op.calls.iter() {
                row.push(match call.func.kind() {
                    AggFunc::Grouping if call.args.len() < 63 => {
                        self.terms.constant(&grouping(&call.args, set)).unwrap_or(Term::NULL)
                    }
                    AggFunc::GroupId => self
                        .terms
                        .number(sets[..index].iter().filter(|&it| it == set).count() as i64),
                    _ => self.for_row(&group.variables, &[], &[], |this| {
                        this.aggregate_call(call, &members, types)
                    })?,
                });
                self.within_budget(parts.len())?;
            }
            group.row = row;
            parts.push(group);
        }
        Ok(Bag::of(parts))
    }

    fn aggregate_call(
        &mut self,
        call: &AggCall,
        rows: &[Part],
        types: &[Type],
    ) -> Translated<Term> {
        let name = self.graph.agg_func_name(call.func);
        if let (AggFunc::LiteralAgg, &[constant]) = (call.func, &call.constants[..]) {
            return self.value(constant, &mut super::scalar::Scope::new(&[]));
        }
        if call.approximate || call.func == AggFunc::ApproxCountDistinct {
            return Err("an approximate aggregate".into());
        }
        if !call.constants.is_empty() || call.func.is_grouping() || is_volatile(call.func) {
            return Err(format!("this call of {name}"));
        }
        let mut rows = rows.to_vec();
        for (part, column) in rows.iter_mut().filter_map(|part| Some((part, call.filter?))) {
            let [holds, _] = self.truth_of_value((part.row[column], types[column]));
            *part = part.given(self.terms, holds);
        }
        let mut values = Bag::of(with_columns(&rows, &call.args));
        if let Some(keys) = &call.within_distinct {
            // Two values under one key are an error, so any of them will do.
            let (mut group, members) = self.groups(&rows, &keys.iter().collect_vec(), types);
            let least =
                |&arg| bag::extreme(self.terms, Extreme::Least, &with_columns(&members, &[arg]));
            group.row = call.args.iter().map(least).collect();
            values = Bag::of(vec![group]);
        }
        let args = call.args.iter().map(|&column| types[column]).collect_vec();
        let (func, ty) = (call.func, call.ty);
        let fold = Fold {
            func,
            distinct: call.distinct,
            ignore_nulls: call.ignore_nulls,
            args: &args,
            ty,
        };
        if ignores_order(func) {
            return self.fold(&fold, values.parts);
        }
        if call.within_distinct.is_some() {
            return Err(format!("{name} WITHIN DISTINCT"));
        }
        // A percentile reads the keys of its order too.
        let keys = call.within_group.iter().map(|key| key.key);
        let columns = call.args.iter().copied().chain(keys).collect_vec();
        let args = columns.iter().map(|&column| types[column]).collect_vec();
        let mut ordered = self.ordered(Bag::of(rows), &call.within_group, types)?;
        ordered.parts = with_columns(&ordered.parts, &columns);
        let first = ordered.parts.iter().map(|part| part.row.first().copied()).all_equal_value();
        if let (AggFunc::FirstValue | AggFunc::LastValue, Ok(Some(value))) = (func, first)
            && ordered.parts.iter().all(|part| !self.terms.mentions(value, &part.variables))
        {
            return Ok(bag::extreme(self.terms, Extreme::Least, &ordered.parts));
        }
        let name = self.fold_name(&Fold { args: &args, ..fold });
        let numbered = self.numbered(&ordered, &name);
        Ok(self.opaque_aggregate(&name, &numbered, &[], ty))
    }

    pub(super) fn fold_name(&mut self, fold: &Fold) -> String {
        let name = self.graph.agg_func_name(fold.func).escape_debug();
        let quote = if fold.func.stock_name().is_none() { "\"" } else { "" };
        let distinct = if fold.distinct { " DISTINCT" } else { "" };
        let ignoring = if fold.ignore_nulls { " IGNORE NULLS" } else { "" };
        self.overload(&format!("{quote}{name}{quote}{distinct}{ignoring}"), fold.args, fold.ty)
    }

    /// A function that [ignores order](ignores_order), over rows of its arguments.
    pub(super) fn fold(&mut self, fold: &Fold, mut rows: Vec<Part>) -> Translated<Term> {
        use AggFunc::*;
        let (func, ty) = (fold.func.kind(), fold.ty);
        if !func.takes(fold.args.len()) {
            return Err(format!("this call of {}", self.graph.agg_func_name(func)));
        }
        if func != Collect {
            rows = bag::matching(self.terms, &rows, |terms, part| terms.none_null(&part.row));
        }
        let is_exact = fold.args.iter().all(|&ty| self.meaning.is_exact(ty));
        if fold.distinct && !func.ignores_duplicates() || matches!(func, BitAnd | BitOr) {
            let columns = (0..fold.args.len()).collect_vec();
            rows = vec![match func {
                Count => {
                    let classes = self.classes_of(&rows, fold.args);
                    bag::distinct(self.terms, &classes, columns.len())
                }
                _ => self.groups(&rows, &columns, fold.args).0,
            }];
        }
        let value = match (func, fold.args) {
            (Count | RegrCount, _) => return Ok(bag::count(self.terms, &rows)),
            (CountIf, &[Type { kind: TypeKind::Boolean, .. }]) if self.meaning.is_calcite() => {
                return Ok(bag::total(self.terms, &rows));
            }
            (Sum0, &[from]) if self.adds_up(from, ty) => return Ok(bag::total(self.terms, &rows)),
            (Sum | Avg, &[from]) if self.adds_up(from, if func == Sum { ty } else { from }) => {
                let mut value = bag::total(self.terms, &rows);
                if func == Avg {
                    let count = bag::count(self.terms, &rows);
                    value = self.average((value, from), count, ty);
                }
                let any = bag::any(self.terms, &rows);
                return Ok(self.terms.choose(any, value, Term::NULL));
            }
            (Min, _) if is_exact => bag::extreme(self.terms, Extreme::Least, &rows),
            (Max, _) if is_exact => bag::extreme(self.terms, Extreme::Greatest, &rows),
            (SingleValue, _) => bag::pick(self.terms, "single", &[], &rows),
            (AnyValue, _) => self.any_value(&rows),
            _ => {
                let name = self.fold_name(&Fold { func, distinct: false, ..*fold });
                // Which of several equal values is least may depend on the order of the rows.
                let rows = if is_exact { rows } else { self.numbered(&Bag::of(rows), &name) };
                let value = self.opaque_aggregate(&name, &rows, &[], ty);
                let any = bag::any(self.terms, &rows);
                let is_null_if_empty = !matches!(func, Sum0 | CountIf | Collect)
                    && (self.meaning.is_calcite() || matches!(func, Sum | Avg | Min | Max));
                return Ok(if is_null_if_empty {
                    self.terms.choose(any, value, Term::NULL)
                } else {
                    value
                });
            }
        };
        Ok(self.convert((value, fold.args[0]), ty, false))
    }

    /// Any function of a bag is a function of the sum of some weights of its rows, since there are
    /// weights under which no two of the finitely many bags in question have one sum.
    pub(super) fn opaque_aggregate(
        &mut self,
        name: &str,
        rows: &[Part],
        further: &[Term],
        ty: Type,
    ) -> Term {
        let weighed = rows.iter().map(|part| {
            let weight =
                self.terms.apply("weight", Symbol::new(Nulls::Never, Domain::Any), &part.row);
            Part { row: vec![weight], ..part.clone() }
        });
        let weighed = weighed.collect_vec();
        let args = [&[bag::total(self.terms, &weighed)], further].concat();
        self.terms.apply(name, Symbol::new(Nulls::Unknown, Domain::of(ty.kind)), &args)
    }
}
