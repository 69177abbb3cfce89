//! Generating operators: to fit an operand, or freely.

use itertools::Itertools;

use super::Maker;
use super::scalar::PLAIN_TYPES;
use crate::plan::{
    Aggregate, BigDecimal, Calc, Class, Collation, Columns, Direction, Distribution, Exchange,
    Expr, Field, Filter, Func, Kind, Names, Nulls, Op, Project, Rel, Row, Sample, Scan, SetKind,
    SetOp, Sort, SortKey, TableFunction, Type, TypeKind, Uncollect, Values, Variables,
};
use crate::rule::Operand;

/// The column types that a plan must have, nullability aside.
pub(super) type Wanted<'a> = Option<&'a [Type]>;

/// Where an operator's inputs come from.
#[derive(Clone, Copy)]
pub(super) enum Below<'a> {
    Operands(&'a Operand),
    /// Any plans up to this deep.
    Free(usize),
}

/// The kinds that SQL gives, as often as they should come.
const COMMON: &[Kind] = {
    use Kind::*;
    &[
        Filter, Filter, Filter, Project, Project, Project, Join, Join, Join, Aggregate, Aggregate,
        Sort, Sort, Union, Intersect, Minus, Correlate, Values,
    ]
};

/// Patterns may be deeper than this, but a plan for one would take too long to evaluate.
const MAX_PARTS: usize = 200;

impl Maker<'_> {
    pub(super) fn matching(&mut self, operand: &Operand, wanted: Wanted<'_>) -> Rel {
        self.next_part();
        let class = operand
            .class_name()
            .and_then(|name| self.generator.classes.iter().find(|class| class.is_a(name)).cloned());
        let fits = |kind: &Kind| {
            operand.admits(*kind) && class.as_ref().is_none_or(|class| class.kind() == *kind)
        };
        let mut kinds = Kind::STOCK.iter().copied().filter(fits).collect_vec();
        let unconstrained = kinds.len() == Kind::STOCK.len();
        if kinds.is_empty()
            || (unconstrained && operand.inputs().is_empty())
            || self.part > MAX_PARTS
        {
            let rel = self.free(self.style.input_depth, wanted, false);
            let measured = wanted.is_none() && self.chance(self.style.measures);
            return if measured { self.with_measure(rel) } else { rel };
        }
        if unconstrained {
            kinds = COMMON.to_vec();
        }
        let kind = self.pick(&kinds);
        let class = class.or_else(|| {
            let name = operand.class_name().filter(|name| !name.starts_with("Logical"))?;
            (name != kind.logical_class()).then(|| Class::new(name, kind))
        });
        let inputs = self.inputs(kind, Below::Operands(operand), wanted);
        self.next_part();
        let mut attempts = 0;
        loop {
            self.chooses = true;
            let mut op = self.operator(kind, &inputs, wanted);
            self.fill_in(&mut op, operand, &inputs);
            let rel = self.graph.add_as(class.clone(), Vec::new(), op, &inputs);
            attempts += 1;
            if attempts == 12 || operand.fits(&self.graph, rel) {
                return self.adapted(rel, wanted);
            }
        }
    }

    pub(super) fn free(&mut self, depth: usize, wanted: Wanted<'_>, chooses: bool) -> Rel {
        if !chooses && !self.shared.is_empty() && self.chance(self.style.shared) {
            let rel = self.shared[self.rng.usize(..self.shared.len())];
            return self.adapted(rel, wanted);
        }
        let kind = match depth {
            0 if self.chance(8) => Kind::Values,
            0 => Kind::Scan,
            _ => self.pick(COMMON),
        };
        let inputs = self.inputs(kind, Below::Free(depth.saturating_sub(1)), wanted);
        let outer = std::mem::replace(&mut self.chooses, chooses);
        let op = self.operator(kind, &inputs, wanted);
        let rel = self.graph.add(op, &inputs);
        self.chooses = false;
        if !self.graph.signature(rel).is_correlated() {
            self.shared.push(rel);
        }
        let rel = self.adapted(rel, wanted);
        self.chooses = outer;
        rel
    }

    /// The input at `position`.
    pub(super) fn input(&mut self, below: Below<'_>, position: usize, wanted: Wanted<'_>) -> Rel {
        match below {
            Below::Operands(parent) => {
                self.matching(parent.inputs().get(position).unwrap_or(&Operand::any()), wanted)
            }
            Below::Free(depth) => {
                let depth = if position == 0 { depth } else { self.rng.usize(..=depth) };
                self.free(depth, wanted, false)
            }
        }
    }

    fn inputs(&mut self, kind: Kind, below: Below<'_>, wanted: Wanted<'_>) -> Vec<Rel> {
        match kind {
            Kind::Scan | Kind::Values => Vec::new(),
            Kind::Union | Kind::Intersect | Kind::Minus => self.set_inputs(kind, below, wanted),
            Kind::Join => self.join_inputs(below),
            Kind::MultiJoin | Kind::HyperGraph => (0..self.rng.usize(2..=4))
                .map(|position| self.input(below, position, None))
                .collect(),
            Kind::Correlate => self.correlated_inputs(below),
            Kind::Project | Kind::Calc | Kind::Window => vec![self.input(below, 0, None)],
            Kind::Uncollect => {
                let array = self.array_type();
                vec![self.input(below, 0, Some(&[array]))]
            }
            _ => vec![self.input(below, 0, wanted)],
        }
    }

    fn set_inputs(&mut self, kind: Kind, below: Below<'_>, wanted: Wanted<'_>) -> Vec<Rel> {
        let operands = if let Below::Operands(parent) = below { parent.inputs() } else { &[] };
        let matched = matches!(below, Below::Operands(_));
        let count = if matched && self.chance(6) { 1 } else { 2 + usize::from(self.chance(20)) };
        // The most demanding operand goes first, and the others take their types from it.
        let is_demanding =
            |operand: &Operand| !operand.admits(Kind::Other) && !operand.admits(Kind::Values);
        let first = operands.iter().position(is_demanding).unwrap_or(0);
        let model = match below {
            // Rules on set operations often look into inputs that they do not match.
            Below::Operands(_) if operands.is_empty() && self.chance(50) => {
                let kind =
                    self.pick(&[Kind::Filter, Kind::Filter, Kind::Values, Kind::Project, kind]);
                self.input(Below::Operands(&Operand::any().over([Operand::kind(kind)])), 0, wanted)
            }
            _ => self.input(below, first, wanted),
        };
        let types = self.graph.types(model).to_vec();
        let mut inputs = Vec::new();
        for position in 0..count.max(operands.len()) {
            let alike =
                operands.get(position).is_none_or(|operand| operand.fits(&self.graph, model));
            inputs.push(match position {
                _ if position == first => model,
                _ if alike && self.chance(40) => self.sibling(model),
                _ if wanted.is_none() && self.chance(self.style.mixed_types) => {
                    self.input(below, position, Some(&types.iter().map(kindred).collect_vec()))
                }
                _ => self.input(below, position, Some(&types)),
            });
        }
        if matches!(below, Below::Operands(parent) if parent.is_unordered()) {
            self.rng.shuffle(&mut inputs);
        }
        inputs
    }

    /// A plan like `model`, with other conditions and rows.
    fn sibling(&mut self, model: Rel) -> Rel {
        let (kind, types) = (self.graph.kind(model), self.graph.types(model).to_vec());
        let mut inputs = self.graph.inputs(model).to_vec();
        self.chooses = false;
        match kind {
            Kind::Filter | Kind::Values => {
                let op = self.operator(kind, &inputs, Some(&types));
                self.graph.add(op, &inputs)
            }
            Kind::Scan => {
                let same = |columns: &[Field]| columns.iter().map(|c| &c.ty).eq(&types);
                let tables =
                    self.graph.catalog().tables.iter().filter(|table| same(&table.columns));
                let table = self.rng.choice(tables.cloned().collect_vec());
                table.map_or(model, |table| self.graph.add(Scan::new(table), &[]))
            }
            _ => {
                let other = self.sibling(inputs[0]);
                if self.graph.types(other) == self.graph.types(inputs[0]) {
                    inputs[0] = other;
                }
                self.graph.with_inputs(model, &inputs)
            }
        }
    }

    /// `rel`, under a projection if it does not have the wanted types.
    fn adapted(&mut self, rel: Rel, wanted: Wanted<'_>) -> Rel {
        let Some(types) = wanted else { return rel };
        let own = self.graph.types(rel);
        if own.len() == types.len()
            && own.iter().zip(types).all(|(a, b)| a.equals_sans_nullability(*b))
        {
            return rel;
        }
        let project = self.project(rel, wanted);
        self.graph.add(project, &[rel])
    }

    fn operator(&mut self, kind: Kind, inputs: &[Rel], wanted: Wanted<'_>) -> Op {
        let columns = inputs.first().map_or(Vec::new(), |&input| self.plain_columns(input));
        match kind {
            Kind::Scan => match self.table(self.chooses) {
                Some(table) => Scan::new(table).into(),
                None => self.values(wanted).into(),
            },
            Kind::Filter => self.filter(inputs[0]).into(),
            Kind::Project => self.project(inputs[0], wanted).into(),
            Kind::Calc => {
                let style = self.style;
                self.style.sub_queries = 0;
                let Project { exprs, names, .. } = self.project(inputs[0], wanted);
                let condition = self.chance(70).then(|| self.conjunction(&columns));
                self.style = style;
                Calc::new(exprs, names, condition).into()
            }
            Kind::Join => self.join(inputs).into(),
            Kind::Correlate => self.correlate(inputs).into(),
            Kind::MultiJoin => self.multi_join(inputs).into(),
            Kind::HyperGraph => self.hyper_graph(inputs).into(),
            Kind::Aggregate if wanted.is_some() => {
                Aggregate::new(Columns::range(0..columns.len()), []).into()
            }
            Kind::Aggregate => {
                self.measuring(inputs[0]).unwrap_or_else(|| self.aggregate(&columns)).into()
            }
            Kind::Union => SetOp::new(SetKind::Union, self.chance(60)).into(),
            Kind::Intersect => SetOp::new(SetKind::Intersect, self.chance(40)).into(),
            Kind::Minus => SetOp::new(SetKind::Minus, self.chance(40)).into(),
            Kind::Sort => self.sort(columns.len()).into(),
            Kind::Window => self.window(inputs[0]).into(),
            Kind::Exchange | Kind::SortExchange => {
                let keys = self.some_of(columns.len(), 2);
                let distribution = self.pick(&[Distribution::Hash(keys), Distribution::Single]);
                let collation = (kind == Kind::SortExchange).then(|| self.collation(columns.len()));
                Exchange::new(distribution, collation).into()
            }
            Kind::Sample => Sample::new(self.chance(80), BigDecimal::new(5.into(), 1), None).into(),
            Kind::Uncollect => Uncollect::new(self.chance(20)).into(),
            Kind::TableFunction => self.table_function(inputs[0]).into(),
            _ => self.values(wanted).into(),
        }
    }

    fn table_function(&mut self, input: Rel) -> TableFunction {
        let call = self.graph.call(Func::Named(self.graph.name("DEDUP")), []);
        let mut function = TableFunction::new(call, self.graph.row(input));
        function.passes_columns = self.chance(70);
        function
    }

    pub(super) fn names(&self, count: usize) -> Names {
        (0..count).map(|column| self.graph.name(&format!("C{column}"))).collect()
    }

    fn values(&mut self, wanted: Wanted<'_>) -> Values {
        let own = (0..self.rng.usize(1..=3)).map(|_| self.pick(PLAIN_TYPES)).collect_vec();
        let types =
            wanted.unwrap_or(&own).iter().map(|ty| ty.with_nullable(self.chance(40))).collect_vec();
        let empty =
            self.chance(self.style.empty_values) || types.iter().any(|&ty| !self.has_literals(ty));
        let count = if empty { 0 } else { self.pick(&[1, 1, 2, 3]) };
        let cell = |&ty: &Type| {
            if ty.nullable && self.chance(30) { self.graph.null(ty) } else { self.literal(ty) }
        };
        let cells = types.iter().cycle().take(count * types.len()).map(cell).collect_vec();
        Values::new(Row { names: self.names(types.len()), types: types.into() }, count, cells)
    }

    /// Makes scalars whose sub-queries may refer to the row of `input`, and says if they do.
    fn binding(
        &mut self,
        input: Rel,
        make: impl FnOnce(&mut Self) -> Vec<Expr>,
    ) -> (Vec<Expr>, Variables) {
        let make = |maker: &mut Self| {
            maker.divisors = maker.divisors_of(input);
            let exprs = make(maker);
            maker.divisors.clear();
            exprs
        };
        if self.style.sub_queries == 0 {
            return (make(self), Variables::default());
        }
        let (variable, reference) = self.variable_for(input);
        let outer = self.own_row.replace(reference);
        let exprs = make(self);
        self.own_row = outer;
        let reads =
            |&expr: &Expr| self.graph.free_fields(expr).iter().any(|read| read.0 == variable);
        let variables = exprs.iter().any(reads).then_some(variable).into_iter().collect();
        (exprs, variables)
    }

    fn filter(&mut self, input: Rel) -> Filter {
        let columns = self.plain_columns(input);
        let (condition, variables) = self.binding(input, |maker| vec![maker.conjunction(&columns)]);
        let mut filter = Filter::new(condition[0]);
        filter.variables = variables;
        filter
    }

    fn conjunction(&mut self, columns: &[Type]) -> Expr {
        let count = self.pick(&[1, 1, 1, 2, 2, 3]);
        let guards = self.divisors.is_empty() && self.risks(self.style.divisions);
        let mut terms = if guards { self.guarding_terms(columns) } else { Vec::new() };
        let more = count - usize::from(!terms.is_empty());
        terms.extend((0..more).map(|_| self.condition(columns, self.style.scalar_depth)));
        self.connect(Func::And, terms)
    }

    fn project(&mut self, input: Rel, wanted: Wanted<'_>) -> Project {
        let columns = self.plain_columns(input);
        let (mut exprs, variables) = self.binding(input, |maker| match wanted {
            Some(types) => types.iter().map(|&ty| maker.output(&columns, Some(ty))).collect(),
            None if maker.chance(12) => maker.graph.columns_of(input),
            None => (0..maker.rng.usize(1..=4)).map(|_| maker.output(&columns, None)).collect(),
        });
        if wanted.is_none() && self.chooses && self.chance(self.style.measures) {
            exprs.push(self.measure_value(input, &exprs));
        }
        let keeps_names = exprs == self.graph.columns_of(input) && self.chance(70);
        let names =
            if keeps_names { self.graph.names(input).clone() } else { self.names(exprs.len()) };
        let mut project = Project::new(exprs, names);
        project.variables = variables;
        project
    }

    pub(super) fn sort_key<K>(&mut self, key: K) -> SortKey<K> {
        let mut key = SortKey::new(
            key,
            if self.chance(30) { Direction::Descending } else { Direction::Ascending },
        );
        if self.chance(20) {
            key.nulls = self.pick(&[Nulls::First, Nulls::Last]);
        }
        key
    }

    /// An order on a few columns, or on all if ties must not matter.
    pub(super) fn collation(&mut self, width: usize) -> Collation {
        let mut columns = self.some_of(width, 3);
        if self.chance(self.style.first_columns) {
            columns.sort_unstable();
        }
        if !self.chooses {
            columns = columns.into_iter().chain(0..width).unique().collect();
        }
        columns.into_iter().map(|column| self.sort_key(column)).collect()
    }

    fn sort(&mut self, width: usize) -> Sort {
        let unordered = self.chooses && self.chance(25);
        let mut count = |percent, counts: &[i64]| {
            let count = self.pick(counts);
            self.chance(percent).then(|| match self.exotic && self.chance(5) {
                true => self.graph.parameter(count as usize, Type::INTEGER),
                false => self.graph.integer(count),
            })
        };
        let fetch = count(if unordered { 90 } else { 55 }, &[0, 1, 1, 1, 2, 2, 3]);
        let offset = count(25, &[0, 1, 1, 2]);
        let outer = self.chooses;
        self.chooses |= fetch.is_none() && offset.is_none();
        let collation = if unordered { Collation::default() } else { self.collation(width) };
        self.chooses = outer;
        Sort::new(collation, offset, fetch)
    }
}

/// Another type of the same family, if there is one.
fn kindred(&ty: &Type) -> Type {
    match ty.kind {
        TypeKind::Integer => Type::BIGINT,
        kind if kind.is_exact() => Type::INTEGER,
        TypeKind::Varchar => ty.with_precision(9),
        _ => ty,
    }
}
