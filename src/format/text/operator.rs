//! The attributes of each kind of operator in plan text.

use std::sync::Arc;

use super::Binder;
use super::attributes::{
    Attributes, boolean, direction, join_type, position, positions, variable, whole,
};
use super::cursor::Cursor;
use super::outline::Attribute;
use crate::format::spelling::sample_rate;
use crate::plan::{
    AggCall, Aggregate, Calc, Columns, Correlate, Direction, Distribution, Expr, HyperEdge,
    HyperGraph, JoinFactor, Kind, MultiJoin, Name, Op, Project, Rel, Sample, Slot, Sort, SortKey,
    TableFunction, Type, Variable, Variables, uniquify,
};
use crate::{Error, Result};

/// Whether the attribute can be a column. Hints and the like are lists.
fn is_scalar(attribute: &Attribute) -> bool {
    !attribute.value.rest().starts_with('[')
}

/// `0` or `0..3`, as a number of columns.
fn leading_count(text: &mut Cursor) -> Result<usize> {
    text.expect("0")?;
    Ok(if text.eat("..") { position(text)? + 1 } else { 1 })
}

pub(super) fn sample(attributes: &mut Attributes) -> Result<Sample> {
    let bernoulli = attributes.required("mode", |text| match () {
        () if text.eat("bernoulli") => Ok(true),
        () if text.eat("system") => Ok(false),
        () => Err(text.expected("`bernoulli` or `system`")),
    })?;
    let rate = attributes.required("rate", |text| {
        let here = *text;
        sample_rate(text.take(text.rest().len())).ok_or_else(|| here.expected("a rate from 0 to 1"))
    })?;
    let seed = attributes.required("repeatableSeed", |text| {
        let here = *text;
        match text.take(text.rest().len()) {
            "-" => Ok(None),
            seed => seed.parse::<i32>().map(Some).map_err(|_| here.expected("a seed or `-`")),
        }
    })?;
    Ok(Sample::new(bernoulli, rate, seed))
}

/// What a Correlate says before its right input can be read.
pub(super) fn correlation(attributes: &mut Attributes) -> Result<(Variable, Columns)> {
    let variable = attributes.required("correlation", variable)?;
    Ok((variable, attributes.required("requiredColumns", positions)?))
}

impl<'s> Binder<'s> {
    pub(super) fn project(
        &mut self,
        attributes: &mut Attributes<'s>,
        input: Rel,
    ) -> Result<Project> {
        let is_digest = |a: &Attribute| match a.name {
            "inputs" => whole(a.value, leading_count).is_ok(),
            name => name == "exprs" && !is_scalar(a),
        };
        if attributes.iter().any(is_digest)
            && attributes.iter().all(|a| is_digest(a) || !is_scalar(a))
        {
            return self.unnamed_project(attributes, input);
        }
        let (mut exprs, mut names) = (Vec::new(), Vec::new());
        self.named_scalars(attributes, &mut exprs, &mut names)?;
        Ok(Project::new(exprs, names))
    }

    fn named_scalars(
        &mut self,
        attributes: &mut Attributes<'s>,
        exprs: &mut Vec<Expr>,
        names: &mut Vec<Name>,
    ) -> Result<()> {
        while let Some(attribute) = attributes.next_if(is_scalar) {
            exprs.push(whole(attribute.value, |text| self.scalar(text))?);
            names.push(self.draft.graph.name(attribute.name));
        }
        Ok(())
    }

    /// A projection at Calcite's digest level: `inputs=[0..1], exprs=[[...]]`.
    fn unnamed_project(&mut self, attributes: &mut Attributes<'s>, input: Rel) -> Result<Project> {
        let count = attributes.optional("inputs", leading_count)?.unwrap_or(0);
        let mut exprs = self.leading_columns(count);
        let rest = attributes.optional("exprs", |text| text.bracketed(|text| self.scalar(text)))?;
        exprs.extend(rest.unwrap_or_default());
        let names =
            (exprs.iter().enumerate()).map(|(index, &expr)| self.default_name(expr, index, input));
        let names = uniquify(&self.draft.graph, names);
        Ok(Project::new(exprs, names))
    }

    fn leading_columns(&mut self, count: usize) -> Vec<Expr> {
        self.scope.usage.end = self.scope.usage.end.max(count);
        (0..count)
            .map(|index| self.draft.graph.column(index, self.scope.column_type(index)))
            .collect()
    }

    fn default_name(&self, expr: Expr, index: usize, input: Rel) -> Name {
        let graph = &self.draft.graph;
        let own = graph.as_column(expr).and_then(|column| graph.names(input).get(column));
        own.copied().unwrap_or_else(|| graph.name(&format!("$f{index}")))
    }

    pub(super) fn calc(&mut self, attributes: &mut Attributes<'s>, input: Rel) -> Result<Calc> {
        let (mut exprs, mut names) = (Vec::new(), Vec::new());
        while let Some(Attribute { name, value }) =
            attributes.next_if(|a| a.name.starts_with("expr#"))
        {
            let step = self.scope.steps.len();
            if step == 0 && value.rest() == "{inputs}" {
                let width = self.count_in_name(name, "expr#", value)?;
                let actual = self.scope.types.len();
                if self.is_strict
                    && width != actual.max(1)
                    && !self.draft.graph.has_unknown_width(input)
                {
                    return Err(Error::input(format!(
                        "`{name}` does not fit an input of {actual} columns"
                    )));
                }
                self.scope.steps = self.leading_columns(if actual == 0 { 0 } else { width });
                self.scope.usage.is_exact = true;
            } else if name["expr#".len()..].parse() == Ok(step) {
                let expr = whole(*value, |text| self.scalar(text))?;
                self.scope.steps.push(expr);
            } else {
                return Err(Error::input(format!("expected `expr#{step}`, found `{name}`")));
            }
        }
        while let Some(Attribute { name, value }) =
            attributes.next_if(|a| a.value.rest() == "{exprs}")
        {
            let leading = self.scope.steps.get(..self.count_in_name(name, "proj#", value)?);
            exprs = leading
                .ok_or_else(|| Error::input(format!("`{name}` is past the last step")))?
                .to_vec();
            names = exprs
                .iter()
                .enumerate()
                .map(|(i, &expr)| self.default_name(expr, i, input))
                .collect();
        }
        let condition = attributes.optional("$condition", |text| self.condition(text))?;
        self.named_scalars(attributes, &mut exprs, &mut names)?;
        Ok(Calc::new(exprs, names, condition))
    }

    /// The number of steps that a name such as `expr#0..3` stands for.
    fn count_in_name(&self, name: &str, prefix: &str, value: &Cursor) -> Result<usize> {
        let end = value.offset() - "=[".len();
        whole(Cursor::new(self.source, end - name.len()..end), |text| {
            text.expect(prefix)?;
            leading_count(text)
        })
    }

    pub(super) fn correlate(
        &mut self,
        attributes: &mut Attributes<'s>,
        (variable, required): (Variable, Columns),
        is_conditional: bool,
    ) -> Result<Correlate> {
        let condition = attributes.optional("condition", |text| self.condition(text))?;
        Ok(Correlate {
            condition: condition.or_else(|| is_conditional.then(|| self.draft.graph.boolean(true))),
            ..Correlate::new(attributes.required("joinType", join_type)?, variable, required)
        })
    }

    pub(super) fn aggregate(&mut self, attributes: &mut Attributes<'s>) -> Result<Aggregate> {
        let group = attributes.required("group", |text| self.columns(text))?;
        let mut aggregate = Aggregate::new(group, []);
        while let Some(sets) = attributes.next_if(|a| a.name == "groups" && !is_scalar(a)) {
            let sets = whole(sets.value, |text| text.bracketed(|text| self.columns(text)))?;
            aggregate = aggregate.with_sets(sets);
        }
        let has_empty_set = aggregate.grouping_sets().iter().any(Columns::is_empty);
        let is_call = |a: &Attribute| {
            let mut text = a.value;
            !text.word().is_empty() && text.eat("(")
        };
        let mut calls = Vec::new();
        while let Some(Attribute { name, value }) = attributes.next_if(is_call) {
            let mut call = whole(*value, |text| self.aggregate_call(text))?;
            self.restate_stage(&mut call, attributes)?;
            let is_unnamed =
                name.strip_prefix("agg#").is_some_and(|n| n.parse() == Ok(calls.len()));
            call.name = (!is_unnamed).then(|| self.draft.graph.name(name));
            call.ty = self.draft.aggregate_type(&call, &self.scope.types, has_empty_set);
            calls.push(call);
        }
        Ok(Aggregate { calls: calls.into(), ..aggregate })
    }

    fn aggregate_call(&mut self, text: &mut Cursor<'s>) -> Result<AggCall> {
        let name = self.stock_spelling(text.word());
        text.expect("(")?;
        let (approximate, distinct) = (text.eat("APPROXIMATE "), text.eat_word("DISTINCT"));
        let operands: Vec<_> = text.list(")", |text| self.scalar(text))?;
        let graph = &self.draft.graph;
        let split = operands.iter().take_while(|&&operand| graph.columns_end(operand) == 0).count();
        let args: Option<Vec<_>> =
            operands[split..].iter().map(|&arg| graph.as_column(arg)).collect();
        let args =
            args.ok_or_else(|| Error::input(format!("the arguments of `{name}` must be columns")))?;
        let func = self.draft.aggregate(name, operands.len());
        let constants = operands[..split].into();
        let mut call =
            AggCall { approximate, distinct, constants, ..AggCall::new(func, args, Type::UNKNOWN) };
        if text.eat(" WITHIN DISTINCT (") {
            call.within_distinct = Some(text.list(")", |text| self.column(text))?);
        }
        if text.eat(" WITHIN GROUP (") {
            call.within_group = self.collation(text)?;
            text.expect(")")?;
        }
        if text.eat(" FILTER ") {
            call.filter = Some(self.column(text)?);
        }
        Ok(call)
    }

    pub(super) fn sort(&mut self, attributes: &mut Attributes<'s>) -> Result<Sort> {
        let numbered = |a: &Attribute, prefix| a.name.strip_prefix(prefix)?.parse::<usize>().ok();
        let mut keys = Vec::new();
        while let Some(key) = attributes.next_if(|a| numbered(a, "sort") == Some(keys.len())) {
            keys.push(SortKey::new(
                whole(key.value, |text| self.column(text))?,
                Direction::Ascending,
            ));
        }
        for (index, key) in keys.iter_mut().enumerate() {
            let attribute = attributes.next_if(|a| numbered(a, "dir") == Some(index));
            let attribute =
                attribute.ok_or_else(|| Error::input(format!("`dir{index}=[...]` is missing")))?;
            *key = whole(attribute.value, |text| direction(key.key, text))?;
        }
        let offset = attributes.optional("offset", |text| self.scalar_as(text, Type::INTEGER))?;
        let fetch = attributes.optional("fetch", |text| self.scalar_as(text, Type::INTEGER))?;
        Ok(Sort::new(keys, offset, fetch))
    }

    /// An operator whose attributes the table of operators lists.
    pub(super) fn by_table(
        &mut self,
        kind: Kind,
        attributes: &mut Attributes<'s>,
        variables: Variables,
    ) -> Result<Op> {
        let mut op = Op::blank(kind);
        for (key, slot) in op.attributes() {
            match slot {
                Slot::Condition(it) => {
                    *it = attributes.required(key, |text| self.condition(text))?
                }
                Slot::OptionalCondition(it) => {
                    *it = attributes.optional(key, |text| self.condition(text))?;
                }
                Slot::Flag(it) => *it = attributes.flag(key)?,
                Slot::Switch(it) => *it = attributes.required(key, boolean)?,
                Slot::JoinType(it) => *it = attributes.required(key, join_type)?,
                Slot::Variables(it) => *it = variables.clone(),
                Slot::Distribution(it) => {
                    *it = attributes.required(key, |text| self.distribution(text))?;
                }
                Slot::Collation(Some(it)) => {
                    *it = attributes.required(key, |text| self.collation(text))?;
                }
                Slot::Collation(None) | Slot::UnprintedNames(_) => {}
            }
        }
        Ok(op)
    }

    fn distribution(&mut self, text: &mut Cursor<'s>) -> Result<Distribution> {
        let (here, name) = (*text, text.word());
        let has_keys = text.rest().starts_with('[');
        let keys =
            if has_keys { text.bracketed(|text| self.column_index(text))? } else { Vec::new() };
        Distribution::from_parts(name, &keys).ok_or_else(|| here.expected("a distribution"))
    }

    pub(super) fn table_function(
        &mut self,
        attributes: &mut Attributes<'s>,
    ) -> Result<TableFunction> {
        // A windowing function's arguments refer to columns in ways of their own.
        let was_strict = std::mem::replace(&mut self.is_strict, false);
        let call = attributes.required("invocation", |text| self.scalar(text));
        self.is_strict = was_strict;
        Ok(TableFunction::new(call?, attributes.required("rowType", |text| self.row_type(text))?))
    }

    pub(super) fn multi_join(
        &mut self,
        attributes: &mut Attributes<'s>,
        inputs: &[Rel],
    ) -> Result<MultiJoin> {
        let join_filter = attributes.required("joinFilter", |text| self.condition(text))?;
        let full_outer = attributes.required("isFullOuterJoin", boolean)?;
        let types = attributes.required("joinTypes", |text| text.bracketed(join_type))?;
        let conditions = attributes.required("outerJoinConditions", |text| {
            text.bracketed(|text| {
                (!text.eat_word("NULL")).then(|| self.condition(text)).transpose()
            })
        })?;
        let projected = attributes.required("projFields", |text| {
            text.bracketed(|text| (!text.eat_word("ALL")).then(|| positions(text)).transpose())
        })?;
        if [types.len(), conditions.len(), projected.len()] != [inputs.len(); 3] {
            return Err(Error::input(format!(
                "each list must have one item for each of the {} inputs",
                inputs.len()
            )));
        }
        let factors = itertools::izip!(types, conditions, projected).map(
            |(join_type, outer_condition, projected)| JoinFactor {
                join_type,
                outer_condition,
                projected,
                reference_counts: Vec::new(),
            },
        );
        let mut join = self.draft.multi_join(join_filter, factors.collect(), full_outer, inputs);
        self.scope.types = join.row.types.clone();
        join.post_filter = attributes.optional("postJoinFilter", |text| self.condition(text))?;
        Ok(join)
    }

    pub(super) fn hyper_graph(
        &mut self,
        attributes: &mut Attributes<'s>,
        inputs: &[Rel],
    ) -> Result<HyperGraph> {
        let edges: Vec<_> = attributes.required("edges", |text| match text.rest() {
            "" => Ok(Vec::new()),
            _ => text.separated(|text| self.edge(text)),
        })?;
        let row = self.draft.hyper_graph_row(&edges, inputs);
        Ok(HyperGraph::new(Arc::from(edges), row))
    }

    fn edge(&mut self, text: &mut Cursor<'s>) -> Result<HyperEdge> {
        let left = positions(text)?;
        text.expect("——[")?;
        let join_type = join_type(text)?;
        text.expect(", ")?;
        let condition = self.condition(text)?;
        text.expect("]——")?;
        Ok(HyperEdge { left, right: positions(text)?, join_type, condition })
    }
}
