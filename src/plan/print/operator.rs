//! Operators and their attributes.

use std::fmt::{self, Display, Write};

use super::Printer;

use crate::plan::{
    AggCall, Aggregate, Attribute, Collation, Custom, Direction, Distribution, Exclusion, Expr,
    HyperEdge, MultiJoin, Nulls, Op, Rel, Sample, Slot, Sort, SortKey, Window, WindowGroup,
};

impl Distribution {
    /// Its name in plan text, and its keys.
    pub(crate) fn parts(&self) -> (&'static str, &[usize]) {
        match self {
            Self::Single => ("single", &[]),
            Self::Hash(keys) => ("hash", keys),
            Self::Range(keys) => ("range", keys),
            Self::Random => ("random", &[]),
            Self::RoundRobin => ("rr", &[]),
            Self::Broadcast => ("broadcast", &[]),
            Self::Any => ("any", &[]),
        }
    }

    /// The distribution with these [parts](Self::parts), if there is one.
    pub(crate) fn from_parts(name: &str, keys: &[usize]) -> Option<Self> {
        let (hash, range) = (Self::Hash(keys.into()), Self::Range(keys.into()));
        let all =
            [hash, range, Self::Single, Self::Random, Self::RoundRobin, Self::Broadcast, Self::Any];
        all.into_iter().find(|distribution| distribution.parts() == (name, keys))
    }
}

impl Printer<'_> {
    pub(super) fn operator(&mut self, rel: Rel) -> fmt::Result {
        let graph = self.graph;
        self.write_str(graph.class_name(rel))?;
        let name_end = self.text.len();
        self.write_str("(")?;
        self.attributes(rel)?;
        for (name, value) in graph.extras(rel) {
            self.plain(name, value)?;
        }
        // Every attribute ends in a separator, and an operator without any has no parentheses.
        if self.text.len() == name_end + 1 {
            self.text.truncate(name_end);
            return Ok(());
        }
        self.text.truncate(self.text.len() - ", ".len());
        self.write_str(")")
    }

    pub(super) fn attribute(
        &mut self,
        name: impl Display,
        value: impl FnOnce(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        write!(self, "{name}=[")?;
        value(self)?;
        self.write_str("], ")
    }

    fn plain(&mut self, name: impl Display, value: impl Display) -> fmt::Result {
        self.attribute(name, |this| this.show(value))
    }

    pub(super) fn scalar_attribute(&mut self, name: &str, expr: Option<Expr>) -> fmt::Result {
        expr.map_or(Ok(()), |expr| self.attribute(name, |this| this.scalar(expr)))
    }

    fn variables(&mut self, rel: Rel) -> fmt::Result {
        let graph = self.graph;
        let variables = graph.head(rel).op.stated_variables();
        if variables.is_empty() {
            return Ok(());
        }
        self.attribute("variablesSet", |this| this.list(variables, Self::show))
    }

    fn attributes(&mut self, rel: Rel) -> fmt::Result {
        let graph = self.graph;
        match graph.op(rel) {
            Op::Scan(scan) => {
                self.attribute("table", |this| this.list(&scan.table.name, Self::show))
            }
            Op::Values(values) => self.attribute("tuples", |this| {
                this.list(values.rows(), |this, row| {
                    this.write_str("{ ")?;
                    this.each(row, |this, &cell| match graph.as_literal(cell) {
                        Some(value) => this.value(value, graph.ty(cell)),
                        None => this.scalar(cell),
                    })?;
                    this.write_str(" }")
                })
            }),
            Op::Project(project) => {
                self.variables(rel)?;
                (project.exprs.iter().zip(&project.names)).try_for_each(|(&expr, &name)| {
                    self.scalar_attribute(graph.text(name), Some(expr))
                })
            }
            Op::Calc(calc) => {
                let width = graph.inputs(rel).first().map(|&input| graph.peek_types(input).len());
                self.calc(&calc, width.unwrap_or(0))
            }
            Op::Correlate(correlate) => {
                self.plain("correlation", correlate.variable)?;
                self.plain("joinType", correlate.join_type.name())?;
                self.plain("requiredColumns", &correlate.required)?;
                let condition = correlate.condition.filter(|&c| graph.as_bool(c) != Some(true));
                self.scalar_attribute("condition", condition)
            }
            Op::Aggregate(aggregate) => self.aggregate(&aggregate),
            Op::Sort(sort) => self.sort(&sort),
            Op::Window(window) => self.window(&window),
            Op::Sample(sample) => self.sample(&sample),
            Op::TableFunction(function) => {
                self.scalar_attribute("invocation", Some(function.call))?;
                self.attribute("rowType", |this| this.row_type(&function.row))
            }
            Op::MultiJoin(join) => self.multi_join(&join),
            Op::HyperGraph(hyper) => self.attribute("edges", |this| this.edges(&hyper.edges)),
            Op::Custom(custom) => self.custom(&custom),
            mut op => op.attributes().into_iter().try_for_each(|it| self.slot(rel, it)),
        }
    }

    fn slot(&mut self, rel: Rel, (key, slot): (&str, Slot<'_>)) -> fmt::Result {
        match slot {
            Slot::Condition(it) => self.scalar_attribute(key, Some(*it)),
            Slot::OptionalCondition(it) => self.scalar_attribute(key, *it),
            Slot::Flag(false) | Slot::Collation(None) | Slot::UnprintedNames(_) => Ok(()),
            Slot::Flag(it) | Slot::Switch(it) => self.plain(key, it),
            Slot::JoinType(it) => self.plain(key, it.name()),
            Slot::Variables(_) => self.variables(rel),
            Slot::Distribution(it) => self.attribute(key, |this| this.distribution(it)),
            Slot::Collation(Some(it)) => self.attribute(key, |this| this.collation(it)),
        }
    }

    fn aggregate(&mut self, aggregate: &Aggregate) -> fmt::Result {
        self.plain("group", &aggregate.group)?;
        if let Some(sets) = &aggregate.sets {
            self.attribute("groups", |this| this.list(sets.iter(), Self::show))?;
        }
        let graph = self.graph;
        aggregate.calls.iter().enumerate().try_for_each(|(index, call)| match call.name {
            Some(name) => self.attribute(graph.text(name), |this| this.aggregate_call(call)),
            None => self.attribute(format_args!("agg#{index}"), |this| this.aggregate_call(call)),
        })
    }

    fn aggregate_call(&mut self, call: &AggCall) -> fmt::Result {
        self.aggregate_name(call.func)?;
        self.write_str("(")?;
        self.write_str(if call.approximate { "APPROXIMATE " } else { "" })?;
        if call.distinct {
            self.write_str(if call.args.is_empty() { "DISTINCT" } else { "DISTINCT " })?;
        }
        self.each(call.constants.iter().copied(), Self::scalar)?;
        self.write_str(if call.constants.is_empty() || call.args.is_empty() { "" } else { ", " })?;
        self.each(&call.args, |this, column| write!(this, "${column}"))?;
        self.write_str(")")?;
        if let Some(columns) = &call.within_distinct {
            self.write_str(" WITHIN DISTINCT (")?;
            self.each(columns.iter(), |this, column| write!(this, "${column}"))?;
            self.write_str(")")?;
        }
        if !call.within_group.is_empty() {
            self.write_str(" WITHIN GROUP (")?;
            self.collation(&call.within_group)?;
            self.write_str(")")?;
        }
        call.filter.map_or(Ok(()), |column| write!(self, " FILTER ${column}"))
    }

    fn sort(&mut self, sort: &Sort) -> fmt::Result {
        for (index, key) in sort.collation.iter().enumerate() {
            self.plain(format_args!("sort{index}"), format_args!("${}", key.key))?;
        }
        for (index, key) in sort.collation.iter().enumerate() {
            self.attribute(format_args!("dir{index}"), |this| this.direction(key))?;
        }
        self.scalar_attribute("offset", sort.offset)?;
        self.scalar_attribute("fetch", sort.fetch)
    }

    fn direction(&mut self, key: &SortKey) -> fmt::Result {
        self.write_str(if key.direction == Direction::Descending { "DESC" } else { "ASC" })?;
        self.write_str(match key.nulls {
            nulls if nulls == key.direction.default_nulls() => "",
            Nulls::First => "-nulls-first",
            Nulls::Last => "-nulls-last",
            Nulls::Unspecified => "",
        })
    }

    fn collation(&mut self, collation: &Collation) -> fmt::Result {
        self.list(collation, |this, key| {
            this.show(key.key)?;
            if *key == SortKey::new(key.key, Direction::Ascending) {
                return Ok(());
            }
            this.write_str(" ")?;
            this.direction(key)
        })
    }

    fn window(&mut self, window: &Window) -> fmt::Result {
        for (index, group) in window.groups.iter().enumerate() {
            self.attribute(format_args!("window#{index}"), |this| this.window_group(group))?;
        }
        if window.constants.is_empty() {
            return Ok(());
        }
        self.attribute("constants", |this| {
            this.list(window.constants.iter().copied(), Self::scalar)
        })
    }

    fn window_group(&mut self, group: &WindowGroup) -> fmt::Result {
        let WindowGroup { partition, order, frame, calls } = group;
        self.write_str("window(")?;
        let start = self.text.len();
        if !partition.is_empty() {
            write!(self, "partition {partition}")?;
        }
        if !order.is_empty() {
            self.clause(start, "order by ")?;
            self.collation(order)?;
        }
        if !frame.is_default(!order.is_empty()) {
            self.clause(start, if frame.rows { "rows between " } else { "range between " })?;
            self.bound(frame.lower)?;
            self.write_str(" and ")?;
            self.bound(frame.upper)?;
            if frame.exclude != Exclusion::NoOthers {
                self.clause(start, frame.exclude.clause())?;
            }
        }
        if !calls.is_empty() {
            self.clause(start, "aggs ")?;
            self.list(calls, |this, call| {
                this.aggregate_name(call.func)?;
                this.write_str("(")?;
                this.each(call.args.iter().copied(), Self::scalar)?;
                this.write_str(")")
            })?;
        }
        self.write_str(")")
    }

    fn distribution(&mut self, distribution: &Distribution) -> fmt::Result {
        let (name, keys) = distribution.parts();
        self.write_str(name)?;
        if keys.is_empty() { Ok(()) } else { self.list(keys, Self::show) }
    }

    fn sample(&mut self, sample: &Sample) -> fmt::Result {
        self.plain("mode", if sample.bernoulli { "bernoulli" } else { "system" })?;
        self.attribute("rate", |this| this.decimal(&sample.rate))?;
        match sample.seed {
            Some(seed) => self.plain("repeatableSeed", seed),
            None => self.plain("repeatableSeed", "-"),
        }
    }

    fn multi_join(&mut self, join: &MultiJoin) -> fmt::Result {
        self.scalar_attribute("joinFilter", Some(join.join_filter))?;
        self.plain("isFullOuterJoin", join.full_outer)?;
        self.attribute("joinTypes", |this| {
            this.list(join.factors.iter().map(|f| f.join_type.name().to_uppercase()), Self::show)
        })?;
        self.attribute("outerJoinConditions", |this| {
            this.list(join.factors.iter(), |this, factor| match factor.outer_condition {
                Some(condition) => this.scalar(condition),
                None => this.write_str("NULL"),
            })
        })?;
        self.attribute("projFields", |this| {
            this.list(join.factors.iter(), |this, factor| match &factor.projected {
                Some(columns) => this.show(columns),
                None => this.write_str("ALL"),
            })
        })?;
        self.scalar_attribute("postJoinFilter", join.post_filter)
    }

    fn edges(&mut self, edges: &[HyperEdge]) -> fmt::Result {
        for (index, edge) in edges.iter().enumerate() {
            let separator = if index == 0 { "" } else { "," };
            write!(self, "{separator}{}——[{}, ", edge.left, edge.join_type.name().to_uppercase())?;
            self.scalar(edge.condition)?;
            write!(self, "]——{}", edge.right)?;
        }
        Ok(())
    }

    fn custom(&mut self, custom: &Custom) -> fmt::Result {
        custom.attributes.iter().try_for_each(|(name, value)| {
            self.attribute(name, |this| match value {
                Attribute::Table(table) => this.list(&table.name, Self::show),
                Attribute::Columns(columns) => this.list(columns, Self::show),
                Attribute::Scalars(scalars) => this.list(scalars.iter().copied(), Self::scalar),
                Attribute::Names(names) => {
                    let graph = this.graph;
                    this.list(names.iter().map(|&name| graph.text(name)), Self::show)
                }
                Attribute::Integer(number) => this.show(number),
                Attribute::Text(text) => this.write_str(text),
                Attribute::Flag(flag) => this.show(flag),
            })
        })
    }
}
