//! Scans that take over the filters and projections above them.

use std::sync::Arc;

use itertools::Itertools;

use crate::builder::{Builder, is_identity, merge_projections};
use crate::metadata::Metadata;
use crate::plan::{
    Attribute, Class, Convention, Custom, Expr, Filter, Func, Graph, Kind, Names, Op, Project, Rel,
    Row, Scalar, Scan, Table, UserOperator,
};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::scope::{is_correlated, lends_row};
use crate::util::IndexSet;

/// ShardingSphere answers queries on these schemas itself.
const SYSTEM_SCHEMAS: [&str; 6] =
    ["information_schema", "performance_schema", "mysql", "sys", "shardingsphere", "pg_catalog"];

fn scans(graph: &Graph, rel: Rel, style: Style, holds: fn(&Table) -> bool) -> bool {
    style.table(graph, rel).is_some_and(|table| holds(&table))
}

pub fn takes_filters(graph: &Graph, rel: Rel) -> bool {
    scans(graph, rel, Style::Bindable, |table| table.filterable || table.projectable)
}

pub fn takes_projections(graph: &Graph, rel: Rel) -> bool {
    scans(graph, rel, Style::Bindable, |table| table.projectable)
}

pub fn is_sharded(graph: &Graph, rel: Rel) -> bool {
    scans(graph, rel, Style::Sharding, |table| {
        let is_system = |part: &str| SYSTEM_SCHEMAS.iter().any(|it| it.eq_ignore_ascii_case(part));
        !table.name.iter().any(|part| is_system(part))
    })
}

pub fn filter_into_bindable_scan(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    take_filter(graph, call, Style::Bindable)
}

pub fn filter_into_sharded_scan(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    take_filter(graph, call, Style::Sharding)
}

/// Whose scan it is.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    /// Calcite's `BindableTableScan`, whose projection only picks columns.
    Bindable,
    /// ShardingSphere's `LogicalScan`.
    Sharding,
}

impl Style {
    /// The table, if `rel` is a plain scan or one of this style.
    fn table(self, graph: &Graph, rel: Rel) -> Option<Arc<Table>> {
        match graph.op(rel) {
            Op::Scan(scan) => Some(scan.table),
            Op::Custom(custom) if graph.class_name(rel) == self.class_name() => table_of(&custom),
            _ => None,
        }
    }

    fn class_name(self) -> &'static str {
        match self {
            Self::Bindable => "BindableTableScan",
            Self::Sharding => "LogicalScan",
        }
    }
}

fn table_of(custom: &Custom) -> Option<Arc<Table>> {
    let Attribute::Table(table) = custom.attribute("table")? else { return None };
    Some(table.clone())
}

/// What a scan does: it filters the table's rows, and then projects them.
struct Taken {
    table: Arc<Table>,
    filters: Vec<Expr>,
    project: Project,
}

impl Taken {
    fn plain(graph: &mut Graph, table: Arc<Table>) -> Self {
        let scan = graph.add(Scan::new(table.clone()), &[]);
        let project = Project::new(graph.columns_of(scan), graph.names(scan).clone());
        Self { table, filters: Vec::new(), project }
    }

    fn of(graph: &mut Graph, op: &Op) -> Option<Self> {
        let custom = match op {
            Op::Scan(scan) => return Some(Self::plain(graph, scan.table.clone())),
            Op::Custom(custom) => custom,
            _ => return None,
        };
        let mut taken = Self::plain(graph, table_of(custom)?);
        for attribute in &custom.attributes {
            match attribute {
                ("filters", Attribute::Scalars(filters)) => taken.filters.clone_from(filters),
                (_, Attribute::Scalars(exprs)) => taken.project.exprs = exprs[..].into(),
                (_, Attribute::Columns(columns)) => taken.pick(columns),
                (_, Attribute::Names(names)) => taken.project.names = names.clone(),
                _ => {}
            }
        }
        Some(taken)
    }

    fn pick(&mut self, columns: &[usize]) {
        let Project { exprs, names, .. } = &mut self.project;
        *exprs = columns.iter().map(|&column| exprs[column]).collect();
        *names = columns.iter().map(|&column| names[column]).collect();
    }

    fn add(self, graph: &mut Graph, style: Style) -> Rel {
        let is_whole = self.project == Self::plain(graph, self.table.clone()).project;
        let mut attributes = vec![("table", Attribute::Table(self.table))];
        if !self.filters.is_empty() {
            attributes.push(("filters", Attribute::Scalars(self.filters)));
        }
        let Project { exprs, names, .. } = self.project;
        match style {
            _ if is_whole => {}
            Style::Bindable => {
                let columns = exprs.iter().filter_map(|&expr| graph.as_column(expr));
                attributes.push(("projects", Attribute::Columns(columns.collect())));
            }
            Style::Sharding => attributes.extend([
                ("projects", Attribute::Scalars(exprs.to_vec())),
                ("names", Attribute::Names(names)),
            ]),
        }
        graph.add(Custom::new(Arc::new(style), attributes), &[])
    }
}

impl UserOperator for Style {
    fn class(&self) -> Class {
        let convention = if *self == Self::Bindable { "BINDABLE" } else { "NONE" };
        Class::new(self.class_name(), Kind::Other).with_convention(Convention::named(convention))
    }

    fn row(&self, graph: &Graph, instance: &Custom, _: &[Rel]) -> Row {
        let table = table_of(instance).unwrap_or_default();
        let columns = match (instance.attribute("projects"), instance.attribute("names")) {
            (Some(Attribute::Scalars(exprs)), Some(Attribute::Names(names))) => {
                let types = exprs.iter().map(|&expr| graph.ty(expr)).collect();
                return Row { types, names: names.clone() };
            }
            (Some(Attribute::Columns(picked)), _) => {
                picked.iter().map(|&column| &table.columns[column]).collect_vec()
            }
            _ => table.columns.iter().collect(),
        };
        let names: Names = columns.iter().map(|column| graph.name(&column.name)).collect();
        Row { types: columns.iter().map(|column| column.ty).collect(), names }
    }

    fn expand(&self, graph: &mut Graph, instance: &Custom, _: &[Rel]) -> Option<Rel> {
        let Taken { table, filters, project } = Taken::of(graph, &instance.clone().into())?;
        let scan = graph.add(Scan::new(table), &[]);
        let filter = |rel, condition| graph.add(Filter::new(condition), &[rel]);
        let filtered = filters.into_iter().fold(scan, filter);
        Some(graph.add(project, &[filtered]))
    }

    /// Calcite guesses that a BindableTableScan's filters keep half of the rows.
    fn row_count(&self, graph: &mut Graph, rel: Rel) -> Option<f64> {
        let taken = Taken::of(graph, &graph.op(rel)).filter(|_| *self == Self::Bindable)?;
        let scan = graph.add(Scan::new(taken.table), &[]);
        Some(graph.row_count(scan) * if taken.filters.is_empty() { 1.0 } else { 0.5 })
    }
}

fn is_self_contained(graph: &Graph, expr: Expr) -> bool {
    !graph.has_sub_query(expr) && !is_correlated(graph, expr)
}

fn take_filter(graph: &mut Graph, call: &mut Call, style: Style) -> Option<Rel> {
    let (filter, mut taken): (Filter, _) =
        (graph.get(call[0])?, Taken::of(graph, &graph.op(call[1]))?);
    let may_go = match style {
        Style::Bindable => !lends_row(graph, call[0]),
        Style::Sharding => is_self_contained(graph, filter.condition),
    };
    call.require(may_go, "the scan can evaluate the condition by itself")?;
    let is_stable = |&expr: &Expr| !graph.has_over(expr) && graph.is_deterministic(expr);
    let exprs = &taken.project.exprs;
    call.require(exprs.iter().all(is_stable), "the scan computes no window or random function")?;
    taken.filters.push(graph.substitute(filter.condition, exprs));
    Some(taken.add(graph, style))
}

/// Adds the columns of `expr` in Calcite's order, which has a window's ORDER BY before its partition.
fn note_columns(graph: &Graph, expr: Expr, read: &mut IndexSet<usize>) {
    graph.visit(expr, |part| {
        read.extend(graph.as_column(part));
        if let Scalar::Over(over) = graph.scalar(part) {
            let order = over.order.iter().map(|key| &key.key);
            over.call.args.iter().chain(order).for_each(|&it| note_columns(graph, it, read));
        }
        true
    });
}

pub fn take_columns(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, mut taken): (Project, _) =
        (graph.get(call[0])?, Taken::of(graph, &graph.op(call[1]))?);
    call.insist(!lends_row(graph, call[0]), "no sub-query reads the input row", fault::UNBINDS)?;
    let mut read = IndexSet::default();
    project.exprs.iter().for_each(|&expr| note_columns(graph, expr, &mut read));
    let renumber =
        |&expr: &Expr| graph.map_columns(expr, |old| read.get_index_of(&old).unwrap_or(old));
    let exprs = project.exprs.iter().map(renumber).collect_vec();
    taken.pick(&read.into_iter().collect_vec());
    let scan = taken.add(graph, Style::Bindable);
    if is_identity(graph, &exprs, scan) {
        return Some(scan);
    }
    Some(Builder::on(graph, scan).project(exprs, &[]).build())
}

pub fn take_project(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, mut taken): (Project, _) =
        (graph.get(call[0])?, Taken::of(graph, &graph.op(call[1]))?);
    let may_go = |&it: &Expr| is_self_contained(graph, it) && graph.func(it) != Some(Func::Cast);
    call.require(
        project.exprs.iter().all(may_go),
        "no column is a CAST, a sub-query or correlated",
    )?;
    let bloat = graph.settings().builder.bloat;
    let merged = merge_projections(graph, &project.exprs, &taken.project.exprs, bloat);
    call.require(merged.is_some(), "the projection merges with the scan's own")?;
    taken.project = Project::new(merged?, project.names);
    Some(taken.add(graph, Style::Sharding))
}
