//! One SELECT: its filter, projection, DISTINCT and order.

use std::sync::Arc;

use itertools::Itertools;

use super::{Frame, Lowering};
use crate::builder::Projection;
use crate::format::sql::tree::{Form, Item, Query, Select, Term};
use crate::plan::{
    Collation, Columns, Expr, Exprs, Filter, Name, Names, Project, Rel, Sort, SortKey, Value,
};
use crate::util::{HashMap, HashSet, IndexSet};
use crate::{Result, simplify};

impl<'a> Lowering<'a> {
    pub(super) fn select(
        &mut self,
        select: &'a Select,
        query: &Query,
        outermost: bool,
    ) -> Result<Rel> {
        let input = if let Some(from) = &select.from { self.from(from)? } else { self.one_row() };
        let (names, types) = (&select.row.names[..], self.graph.types(input).clone());
        let frame = Frame { scope: select.row.scope, names, types, ..Frame::default() };
        self.within(frame, |this| this.select_from(input, select, query, outermost))
    }

    fn select_from(
        &mut self,
        mut rel: Rel,
        select: &Select,
        Query { columns, is_fenced, .. }: &Query,
        outermost: bool,
    ) -> Result<Rel> {
        if let Some(condition) = select.filter {
            let (condition, joined) = self.joining(Some(rel), |this| this.condition(condition))?;
            rel = joined.unwrap_or(rel);
            let mut condition = [self.predicate(condition)];
            if !simplify::is_always_true(self.graph, condition[0]) {
                let variables = self.bind(&mut condition);
                rel = self.graph.add(Filter { variables, ..Filter::new(condition[0]) }, &[rel]);
            }
        }
        let is_zero = |count: Term| self.tree[count].form == Form::Literal(Value::from(0));
        let limits = select.fetch.is_some() || select.offset.is_some_and(|offset| !is_zero(offset));
        let order = if limits || outermost || *is_fenced { &select.order[..] } else { &[] };
        let (mut items, collation) = self.with_sort_items(select, order);
        let name = Some("QualifyExpression".into());
        items.extend(select.qualify.map(|term| Item { term, name }));
        rel = match &select.grouping {
            Some(grouping) => self.aggregate(rel, grouping, select, &items, columns)?,
            None => self.project(rel, &items)?,
        };
        if select.qualify.is_some() {
            let (last, mut builder) = (items.len() - 1, self.builder(rel));
            let condition = builder.column(last);
            rel = builder.filter([condition]).select(0..last).build();
        }
        if select.distinct {
            rel = self.distinct(rel, columns.len());
        }
        if limits || !order.is_empty() {
            let [offset, fetch] =
                [select.offset, select.fetch].map(|n| n.map(|n| self.scalar(n)).transpose());
            rel = self.graph.add(Sort::new(collation, offset?, fetch?), &[rel]);
        }
        Ok(if outermost { rel } else { self.graph.first_columns(rel, columns.len()) })
    }

    /// The select list followed by the keys that are not in it, and the order in terms of those.
    fn with_sort_items(&self, select: &Select, order: &[SortKey<Term>]) -> (Vec<Item>, Collation) {
        let mut items = select.items.clone();
        let mut positions: HashMap<_, _> =
            items.iter().enumerate().rev().map(|(at, i)| (i.term, at)).collect();
        let keys = order.iter().unique_by(|key| key.key).map(|key| {
            key.with_key(*positions.entry(key.key).or_insert_with(|| {
                let name = match self.tree[key.key].form {
                    Form::Column(scope, at) if scope == select.row.scope => {
                        Some(select.row.names[at].clone())
                    }
                    _ => None,
                };
                items.push(Item { term: key.key, name });
                items.len() - 1
            }))
        });
        let collation = keys.collect();
        (items, collation)
    }

    fn project(&mut self, input: Rel, items: &[Item]) -> Result<Rel> {
        let terms = items.iter().map(|item| item.term).collect_vec();
        let (mut exprs, joined) = self.joining(Some(input), |this| this.scalars(&terms))?;
        let input = joined.unwrap_or(input);
        let names = items.iter().enumerate().map(|(position, item)| item_name(item, position));
        let names = numbered(numbered(names, str::to_string), str::to_lowercase);
        let names = names.map(|name| self.graph.name(&name)).collect_vec();
        let variables = self.bind(&mut exprs);
        let projection = Projection::new(exprs).names(names).force(true).variables(variables);
        Ok(self.builder(input).project_named(projection).build())
    }

    /// Drops duplicate rows. The columns from `width` on are only there to sort by.
    fn distinct(&mut self, rel: Rel, width: usize) -> Rel {
        let Some(project) = self.graph.get::<Project>(rel) else {
            let all = Columns::range(0..self.graph.width(rel));
            return self.builder(rel).aggregate_calls(all, &[]).build();
        };
        // A repeated expression is grouped by once, and `ORDER BY RAND()` not at all.
        let (mut keys, mut kept) = (IndexSet::default(), Vec::new());
        let places = project.exprs.iter().enumerate().map(|(position, &expr)| {
            let is_random = !self.graph.is_deterministic(expr) && self.graph.columns_end(expr) == 0;
            (position < width || !is_random).then(|| {
                let (place, is_new) = keys.insert_full(self.graph.normal(expr));
                kept.extend(is_new.then_some(position));
                place
            })
        });
        let (places, all) = (places.collect_vec(), Columns::range(0..kept.len()));
        if kept.len() == places.len() {
            return self.builder(rel).aggregate_calls(all, &[]).build();
        }
        let (exprs, names): (Vec<Expr>, Vec<Name>) =
            kept.iter().map(|&position| (project.exprs[position], project.names[position])).unzip();
        let narrow = Project { exprs: exprs.into(), names: names.into(), ..project.clone() };
        let narrow = self.graph.add(narrow, &[self.graph.input(rel)]);
        let grouped = self.builder(narrow).aggregate_calls(all, &[]).build();
        let restore = |(place, &expr): (Option<usize>, _)| {
            place.map_or(expr, |at| self.graph.column_of(grouped, at))
        };
        let exprs: Exprs = places.into_iter().zip(&project.exprs).map(restore).collect();
        self.graph.add(Project::new(exprs, Names::clone(&project.names)), &[grouped])
    }
}

pub(super) fn item_name(item: &Item, position: usize) -> Arc<str> {
    item.name.clone().unwrap_or_else(|| format!("EXPR${position}").into())
}

/// `names`, with a number after each whose `key` is that of an earlier one.
fn numbered(
    names: impl Iterator<Item = Arc<str>>,
    key: fn(&str) -> String,
) -> impl Iterator<Item = Arc<str>> {
    let (mut taken, mut numbers) = (HashSet::default(), HashMap::<Arc<str>, usize>::default());
    names.map(move |base| {
        let mut name = base.clone();
        while !taken.insert(key(&name)) {
            let number = numbers.entry(base.clone()).or_default();
            name = format!("{base}{number}").into();
            *number += 1;
        }
        name
    })
}
