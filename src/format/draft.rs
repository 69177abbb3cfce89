//! A plan being read: what text and JSON both leave for the reader to look up or work out.

use std::sync::Arc;

use itertools::Itertools;

use super::limits::{CombinedColumns, check_type, check_width};
use super::{Reader, undeclared};
use crate::plan::{
    AggCall, AggFunc, Class, Expr, Exprs, Field, Frame, FrameBound, Func, Graph, HyperEdge,
    HyperGraph, Is, JoinFactor, Kind, MultiJoin, Names, Plan, Rel, Row, Table, Type, TypeDetail,
    Types, Value, WindowGroup, typing, unify, uniquify,
};
use crate::util::{HashMap, IndexSet};
use crate::{Error, Result};

/// The kind of one of Calcite's logical classes.
pub(super) fn stock_kind(class: &str) -> Option<Kind> {
    match class {
        "LogicalAsofJoin" => Some(Kind::Join),
        "LogicalConditionalCorrelate" => Some(Kind::Correlate),
        _ => Kind::STOCK.iter().copied().find(|kind| kind.logical_class() == class),
    }
}

fn stock_aggregate(name: &str) -> Option<AggFunc> {
    AggFunc::from_name(name).filter(|func| func.stock_name() == Some(name))
}

pub(super) struct Draft<'r> {
    pub reader: &'r Reader,
    pub graph: Graph,
    pub warnings: IndexSet<String>,
    tables: HashMap<Vec<Arc<str>>, Arc<Table>>,
    joined: CombinedColumns,
}

impl<'r> Draft<'r> {
    pub fn new(reader: &'r Reader) -> Self {
        Self::with_graph(reader, reader.new_graph())
    }

    pub fn with_graph(reader: &'r Reader, graph: Graph) -> Self {
        let (warnings, tables, joined) = Default::default();
        Self { reader, graph, warnings, tables, joined }
    }

    pub fn finish(mut self, root: Rel) -> Plan {
        let root = undeclared::bind(&mut self.graph, root);
        let id = self.graph.id(root);
        if let Some((variable, _)) = self.graph.free_fields(id).first() {
            self.warnings.insert(format!("the plan reads `{variable}`, which nothing in it binds"));
        }
        Plan { warnings: self.warnings.into_iter().collect(), ..Plan::new(self.graph, root) }
    }

    /// The kind of the class called `name`, and the class unless it is a logical one.
    pub fn class(&mut self, name: &str) -> (Kind, Option<Class>) {
        if let Some(class) = self.reader.class(name) {
            return (class.kind(), Some(class.clone()));
        }
        if let Some(kind) = stock_kind(name) {
            return (kind, None);
        }
        self.warnings.insert(format!(
            "operator `{name}` is unknown, so no stock rule matches it; a program can say \
             `operator {name} is KIND`"
        ));
        (Kind::Other, Some(Class::new(name, Kind::Other)))
    }

    /// The columns that the scalars of an operator of this kind refer to.
    pub fn input_types(&mut self, kind: Kind, inputs: &[Rel]) -> Result<Types> {
        let joins = !matches!(kind, Kind::Union | Kind::Intersect | Kind::Minus | Kind::Other);
        if joins && inputs.len() > 1 {
            self.joined.add(inputs.iter().map(|&rel| self.graph.peek_types(rel).len()).sum())?;
        }
        Ok(self.graph.input_types(kind, inputs))
    }

    /// Refuses an operator that does not fit its inputs, or that is too wide.
    pub fn check(&self, rel: Rel) -> Result<()> {
        let types = self.graph.peek_types(rel);
        check_width(types.len())?;
        // Sub-queries and aggregates wrap types too.
        if matches!(
            self.graph.kind(rel),
            Kind::Project | Kind::Calc | Kind::Aggregate | Kind::Window
        ) {
            types.iter().try_for_each(|&ty| check_type(self.graph.type_table(), ty).map(drop))?;
        }
        self.graph.check(rel).map_err(Error::input)
    }

    /// The schema's table, under the name that the plan gives it.
    pub fn table(&mut self, name: Vec<Arc<str>>) -> Result<Arc<Table>> {
        if let Some(table) = self.tables.get(&name) {
            return Ok(table.clone());
        }
        let catalog = self.graph.catalog();
        let Some(declared) = catalog.table(&name) else {
            let error = Error::input(format!("unknown table `{}`", name.iter().format(".")));
            let names = catalog.tables.iter().filter_map(|table| Some(&**table.name.last()?));
            return Err(error.suggest(name.last().map_or("", |last| last), names));
        };
        let table = match declared.name == name {
            true => declared.clone(),
            false => Arc::new(Table { name: name.clone(), ..Table::clone(declared) }),
        };
        self.tables.insert(name, table.clone());
        Ok(table)
    }

    /// A table that is not the schema's.
    pub fn table_with_row(&self, name: Vec<Arc<str>>, row: &Row) -> Arc<Table> {
        let column = |(&name, &ty)| Field::new(self.graph.text(name), ty);
        Arc::new(Table::new(name, row.names.iter().zip(&row.types).map(column).collect()))
    }

    /// The fields of a ROW type, as the row of an operator.
    pub fn row(&self, ty: Type) -> Option<Row> {
        let fields = self.graph.type_table().fields(ty)?;
        let names = fields.iter().map(|field| self.graph.name(&field.name)).collect();
        Some(Row { types: fields.iter().map(|field| field.ty).collect(), names })
    }

    /// A call of the type that is `stated`, or else of the one that Calcite infers.
    pub fn call(&mut self, name: &str, args: Exprs, stated: Option<Type>) -> Result<Expr> {
        let func = self.function(name, &args)?;
        let graph = &mut self.graph;
        let ty = match (func, stated) {
            (Func::Search, _) if !matches!(graph.as_literal(args[1]), Some(Value::Sarg(_))) => {
                return Err(Error::input("the second argument of SEARCH must be a Sarg"));
            }
            (_, Some(ty)) => ty,
            (Func::Cast, None) => return Err(Error::input("this CAST has no type")),
            (Func::SafeCast, None) => Type::UNKNOWN,
            // A measure calls aggregates as scalars.
            (Func::Named(_), None) if let Some(aggregate) = stock_aggregate(name) => {
                let types: Vec<_> = args.iter().map(|&arg| graph.ty(arg)).collect();
                typing::aggregate_type(graph, aggregate, &types, true)
            }
            _ => typing::return_type(graph, func, &args),
        };
        check_type(graph.type_table(), ty)?;
        Ok(graph.typed_call(func, ty, args))
    }

    /// The function that is spelt exactly `name` and takes these arguments. Other systems give
    /// stock names to functions of their own, which must print back as they were.
    fn function(&mut self, name: &str, args: &[Expr]) -> Result<Func> {
        let func = typing::function(&self.graph, name, args);
        let count = args.len();
        let compares = func.is(Is::PREDICATE) && !func.is(Is::TRUTH_TEST);
        if compares && args.iter().any(|&arg| self.is_collated(self.graph.ty(arg))) {
            return Ok(Func::Named(self.graph.name(name)));
        }
        if func.stock_name() == Some(name) {
            let is_syntax = (func.is(Is::PREDICATE) && func.is(Is::TOTAL))
                || matches!(func, Func::Case | Func::Cast)
                || !name.starts_with(char::is_alphabetic);
            if func.takes(count) && (func != Func::Case || count % 2 == 1) {
                return Ok(func);
            } else if is_syntax {
                return Err(Error::input(format!("`{name}` cannot take {count} arguments")));
            }
        }
        // A leading dot reads a field of an unknown row.
        if !name.starts_with('.') && stock_aggregate(name).is_none() {
            self.note_function(name);
        }
        Ok(Func::Named(self.graph.name(name)))
    }

    /// Whether `ty` is text under a collation of Calcite's, by which no rule can compare.
    fn is_collated(&self, ty: Type) -> bool {
        let detail = self.graph.type_table().detail(ty);
        matches!(detail, Some(TypeDetail::Spelling(spelling)) if spelling.contains(" COLLATE \""))
    }

    /// As [`Self::function`], for an aggregate or window function.
    pub fn aggregate(&mut self, name: &str, count: usize) -> AggFunc {
        match stock_aggregate(name).filter(|func| func.takes(count)) {
            Some(func) if self.graph.catalog().function(name).is_none() => func,
            _ => {
                self.note_function(name);
                AggFunc::Named(self.graph.name(name))
            }
        }
    }

    fn note_function(&mut self, name: &str) {
        if self.graph.catalog().function(name).is_none() {
            self.warnings.insert(format!(
                "function `{name}` is unknown, so it counts as deterministic and is never folded; \
                 a schema can declare it with CREATE FUNCTION"
            ));
        }
    }

    /// A NOT NULL type that means nothing here and prints as `spelling`.
    pub fn unknown_type(&mut self, spelling: &str) -> Type {
        self.warnings.insert(format!("type `{spelling}` is unknown, so nothing of it is folded"));
        let detail = TypeDetail::Spelling(spelling.into());
        self.graph.type_table_mut().with_detail(Type::UNKNOWN.with_nullable(false), detail)
    }

    /// A string type in the given character set.
    pub fn with_charset(&mut self, ty: Type, charset: &str) -> Type {
        if *self.graph.settings().types.charset == *charset {
            return ty;
        }
        self.graph.type_table_mut().with_detail(ty, TypeDetail::Charset(charset.into()))
    }

    /// The type that Calcite infers for `call` over an input with these columns.
    pub fn aggregate_type(&mut self, call: &AggCall, input: &[Type], has_empty_set: bool) -> Type {
        let is_percentile = matches!(call.func, AggFunc::PercentileCont | AggFunc::PercentileDisc);
        let keys = call.within_group.iter().map(|key| &key.key).filter(|_| is_percentile);
        let columns = call.args.iter().chain(keys);
        let types: Vec<_> = (call.constants.iter().map(|&constant| self.graph.ty(constant)))
            .chain(columns.map(|&column| input.get(column).copied().unwrap_or(Type::UNKNOWN)))
            .collect();
        typing::aggregate_type(
            &mut self.graph,
            call.func,
            &types,
            has_empty_set || call.filter.is_some(),
        )
    }

    /// The type that Calcite infers for a window function.
    pub fn window_type(&mut self, func: AggFunc, args: &[Expr], frame: Frame) -> Type {
        use FrameBound::{CurrentRow, UnboundedFollowing, UnboundedPreceding};
        let never_empty = matches!(frame.lower, UnboundedPreceding | CurrentRow)
            && matches!(frame.upper, CurrentRow | UnboundedFollowing);
        let types: Vec<_> = args.iter().map(|&arg| self.graph.ty(arg)).collect();
        typing::aggregate_type(&mut self.graph, func, &types, !never_empty)
    }

    /// The names that Calcite gives the columns of a Window.
    pub fn window_names(&self, input: Rel, groups: &[WindowGroup]) -> Names {
        let calls = groups.iter().enumerate().flat_map(|(window, group)| {
            (0..group.calls.len()).map(move |call| self.graph.name(&format!("w{window}$o{call}")))
        });
        self.graph.names(input).iter().copied().chain(calls).collect()
    }

    /// The inputs' columns side by side. `padded` says which inputs may be padded with NULL.
    pub fn joined_row(&mut self, inputs: &[Rel], padded: impl Fn(usize) -> bool) -> Row {
        let mut types = Vec::new();
        for (index, &input) in inputs.iter().enumerate() {
            let (columns, pad) = (self.graph.peek_types(input).clone(), padded(index));
            types.extend(
                columns.iter().map(|&ty| if pad { unify::padded(&mut self.graph, ty) } else { ty }),
            );
        }
        let names = inputs.iter().flat_map(|&input| self.graph.names(input).iter().copied());
        Row { types: types.into(), names: uniquify(&self.graph, names) }
    }

    /// A MultiJoin whose row type and reference counts are those that Calcite's rules give it.
    pub fn multi_join(
        &mut self,
        join_filter: Expr,
        mut factors: Vec<JoinFactor>,
        full_outer: bool,
        inputs: &[Rel],
    ) -> MultiJoin {
        let row = self.joined_row(inputs, |index| {
            full_outer || factors.get(index).is_some_and(|factor| factor.join_type.is_outer())
        });
        let mut counts = vec![0; row.types.len()];
        for condition in factors.iter().filter_map(|f| f.outer_condition).chain([join_filter]) {
            self.graph.visit(condition, |part| {
                let count = self.graph.as_column(part).and_then(|column| counts.get_mut(column));
                count.map(|count| *count += 1).is_none()
            });
        }
        let mut counts = counts.into_iter();
        for (factor, &input) in factors.iter_mut().zip(inputs) {
            let width = self.graph.peek_types(input).len();
            factor.reference_counts = counts.by_ref().take(width).collect();
        }
        MultiJoin { full_outer, ..MultiJoin::new(join_filter, factors, row) }
    }

    /// The row type of a HyperGraph, as far as its edges tell.
    pub fn hyper_graph_row(&mut self, edges: &[HyperEdge], inputs: &[Rel]) -> Row {
        // A join hides or pads all the inputs under it, not only those that its edge names.
        let mut edges = edges.to_vec();
        let sides = HyperGraph::sides(&edges, inputs.len()).unwrap_or_default();
        for (edge, [left, right]) in edges.iter_mut().zip(sides) {
            (edge.left, edge.right) = (left, right);
        }
        let hides =
            |edge: &HyperEdge, i| !edge.join_type.projects_right() && edge.right.contains(i);
        let pads = |edge: &HyperEdge, i| {
            edge.join_type.pads_left() && edge.left.contains(i)
                || edge.join_type.pads_right() && edge.right.contains(i)
        };
        let shown: Vec<_> =
            (0..inputs.len()).filter(|&i| !edges.iter().any(|edge| hides(edge, i))).collect();
        let rels: Vec<_> = shown.iter().map(|&index| inputs[index]).collect();
        self.joined_row(&rels, |at| edges.iter().any(|edge| pads(edge, shown[at])))
    }
}
