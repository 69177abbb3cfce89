//! An aggregate query: a projection of keys and arguments, the Aggregate, HAVING and the results.

use itertools::Itertools;

use super::Lowering;
use super::select::item_name;
use crate::Result;
use crate::builder::{GroupKey, Projection};
use crate::format::sql::tree::{Aggregate, Form, Grouping, Has, Item, Select, Term};
use crate::plan::{AggCall, AggFunc, Columns, Expr, Field, Func, Name, Rel};
use crate::util::{HashMap, HashSet, IndexMap, IndexSet};

/// The columns that an Aggregate reads.
struct Arguments {
    input: Rel,
    exprs: Vec<Expr>,
    names: Vec<Option<Name>>,
    positions: HashMap<Expr, usize>,
    taken: HashSet<Name>,
}

impl Lowering<'_> {
    /// The first `items` give `columns`, and the others are there to sort or to QUALIFY by.
    pub(super) fn aggregate(
        &mut self,
        input: Rel,
        grouping: &Grouping,
        &Select { having, ref lifted, .. }: &Select,
        items: &[Item],
        columns: &[Field],
    ) -> Result<Rel> {
        let terms = items.iter().map(|item| item.term).collect_vec();
        let names =
            items.iter().enumerate().map(|(at, item)| self.graph.name(&item_name(item, at)));
        let mut names = names.collect_vec();
        // A key or a call is named after the last item that is just it.
        let aliases =
            terms.iter().copied().zip(names.iter().copied()).take(columns.len()).collect();
        let results =
            terms.iter().copied().chain(having).chain(lifted.iter().copied()).collect_vec();
        let grouped = self.group(input, grouping, &results, &aliases)?;

        let ((mut condition, mut exprs), joined) = self.joining(Some(grouped), |this| {
            let condition = having.map(|having| this.condition(having)).transpose()?;
            Ok((Vec::from_iter(condition), this.scalars(&terms)?))
        })?;
        names[..columns.len()].copy_from_slice(&self.names(columns));
        let (filtering, projecting) = (self.bind(&mut condition), self.bind(&mut exprs));
        let projection = Projection::new(exprs).names(names.iter().copied());
        let projection = projection.force(!projecting.is_empty()).variables(projecting.clone());
        let mut builder = self.builder(joined.unwrap_or(grouped));
        builder.filter_binding(&filtering, condition).project_with(projection);
        Ok(if projecting.is_empty() { builder.rename(names).build() } else { builder.build() })
    }

    /// Builds the Aggregate with the calls in `results`, and makes it the current row.
    fn group(
        &mut self,
        input: Rel,
        Grouping { keys, sets }: &Grouping,
        results: &[Term],
        aliases: &HashMap<Term, Name>,
    ) -> Result<Rel> {
        let mut aggregates = IndexMap::default();
        for &term in results {
            self.tree.visit(term, |part| {
                if let Form::Aggregate(call) = &self.tree[part].form {
                    aggregates.insert(part, call);
                }
                self.tree.has(part, Has::AGGREGATE)
            });
        }
        self.allow_joins(Some(input));
        aggregates.keys().chain(keys).try_for_each(|&term| self.build_lists(term))?;
        let (positions, taken) = Default::default();
        let mut arguments = Arguments { input, exprs: vec![], names: vec![], positions, taken };
        let mut columns = HashMap::default();
        for (position, &key) in keys.iter().enumerate() {
            let expr = self.scalar(key)?;
            self.add_argument(&mut arguments, expr, aliases.get(&key).copied());
            columns.insert(key, position);
        }
        let (mut calls, mut distinct_calls) = (Vec::new(), IndexSet::default());
        for (term, aggregate) in aggregates {
            let mut call = self.aggregate_call(aggregate, self.tree[term].ty, &mut arguments)?;
            let (position, is_new) = distinct_calls.insert_full(call.clone());
            call.name = aliases.get(&term).copied();
            calls.extend(is_new.then_some(call));
            columns.insert(term, keys.len() + position);
        }
        if arguments.exprs.is_empty() {
            arguments.exprs.push(self.graph.integer(0));
            arguments.names.push(None);
        }
        let input = self.take_joined().unwrap_or(input);
        let variables = self.bind(&mut arguments.exprs);
        let projection = Projection::new(arguments.exprs).names(arguments.names);
        let projection = projection.force(!variables.is_empty()).variables(variables);
        let projected = self.builder(input).project_named(projection).build();
        let key = GroupKey::from(Columns::range(0..keys.len())).with_sets(sets.clone());
        let rel = self.builder(projected).aggregate_calls(key, &calls).build();
        let frame = self.frame();
        (frame.grouped, frame.row_type) = (Some((rel, columns)), None);
        frame.built.clear();
        Ok(rel)
    }

    fn add_argument(&self, arguments: &mut Arguments, expr: Expr, name: Option<Name>) -> usize {
        let name = name.or_else(|| {
            self.graph.names(arguments.input).get(self.graph.as_column(expr)?).copied()
        });
        arguments.positions.entry(self.graph.normal(expr)).or_insert(arguments.exprs.len());
        arguments.names.push(name.filter(|&name| arguments.taken.insert(name)));
        arguments.exprs.push(expr);
        arguments.exprs.len() - 1
    }

    fn position(&self, arguments: &mut Arguments, expr: Expr) -> usize {
        let known = arguments.positions.get(&self.graph.normal(expr)).copied();
        known.unwrap_or_else(|| self.add_argument(arguments, expr, None))
    }

    fn positions(&mut self, arguments: &mut Arguments, terms: &[Term]) -> Result<Vec<usize>> {
        terms
            .iter()
            .map(|&term| self.scalar(term).map(|expr| self.position(arguments, expr)))
            .collect()
    }

    fn aggregate_call(
        &mut self,
        source: &Aggregate,
        ty: crate::plan::Type,
        arguments: &mut Arguments,
    ) -> Result<AggCall> {
        let mut args = self.positions(arguments, &source.args)?;
        let approximate = source.func == AggFunc::ApproxCountDistinct;
        let (func, distinct) =
            if approximate { (AggFunc::Count, true) } else { (source.func, source.distinct) };
        if matches!(func, AggFunc::Count | AggFunc::RegrCount) && !distinct {
            args.retain(|&arg| self.graph.ty(arguments.exprs[arg]).nullable);
        }
        let ignore_nulls = source.ignore_nulls;
        let mut call =
            AggCall { distinct, approximate, ignore_nulls, ..AggCall::new(func, args, ty) };
        call.constants = self.each(&source.constants)?.into();
        if let Some(filter) = source.filter {
            let mut filter = self.scalar(filter)?;
            if self.graph.ty(filter).nullable {
                filter = self.graph.call(Func::IsTrue, [filter]);
            }
            call.filter = Some(self.position(arguments, filter));
        }
        if let Some(keys) = &source.within_distinct {
            call.within_distinct = Some(self.positions(arguments, keys)?.into_iter().collect());
        }
        let keys =
            self.positions(arguments, &source.within_group.iter().map(|k| k.key).collect_vec())?;
        let order = source.within_group.iter().zip(keys).map(|(key, column)| key.with_key(column));
        call.within_group = order.unique_by(|key| key.key).collect();
        Ok(call)
    }
}
