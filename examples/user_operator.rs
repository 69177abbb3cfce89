//! An operator of the user's own: a scan that takes pushed-down projections and filters, as
//! ShardingSphere's does.
//!
//! What the scan has taken is part of its identity. In Calcite, a scan that leaves that out of its
//! digest is taken for the plain scan, and the planner hands back the old one.

use std::sync::Arc;

use hepegg::builder::Builder;
use hepegg::format::{Reader, read_schema};
use hepegg::hep::HepPlanner;
use hepegg::plan::{
    Attribute, Class, Custom, Expr, Filter, Graph, Kind, Op, Project, Rel, Row, Scan, Table,
    UserOperator,
};
use hepegg::program::Program;
use hepegg::rule::{Call, Operand, RuleSpec};

const CLASS: &str = "RemoteScan";

/// The rows of `table` that meet the `filters`, with just these `columns`.
struct RemoteScan {
    table: Arc<Table>,
    filters: Vec<Expr>,
    columns: Vec<usize>,
}

impl RemoteScan {
    fn read(instance: &Custom) -> Option<Self> {
        match &instance.attributes[..] {
            [
                (_, Attribute::Table(table)),
                (_, Attribute::Scalars(filters)),
                (_, Attribute::Columns(columns)),
            ] => Some(Self {
                table: table.clone(),
                filters: filters.clone(),
                columns: columns.clone(),
            }),
            _ => None,
        }
    }

    /// The scan at `rel`. A plain one has taken nothing yet.
    fn at(graph: &Graph, rel: Rel) -> Option<Self> {
        match graph.op(rel) {
            Op::Scan(Scan { table, .. }) => Some(Self {
                columns: (0..table.columns.len()).collect(),
                filters: Vec::new(),
                table,
            }),
            Op::Custom(instance) => Self::read(&instance),
            _ => None,
        }
    }

    fn add(self, graph: &mut Graph) -> Rel {
        let attributes = vec![
            ("table", Attribute::Table(self.table)),
            ("filters", Attribute::Scalars(self.filters)),
            ("columns", Attribute::Columns(self.columns)),
        ];
        graph.add(Custom::new(Arc::new(Definition), attributes), &[])
    }
}

#[derive(Debug)]
struct Definition;

impl UserOperator for Definition {
    fn class(&self) -> Class {
        Class::new(CLASS, Kind::Other)
    }

    fn row(&self, graph: &Graph, instance: &Custom, _: &[Rel]) -> Row {
        let Some(scan) = RemoteScan::read(instance) else { return Row::default() };
        let fields = scan.columns.iter().map(|&column| &scan.table.columns[column]);
        Row {
            types: fields.clone().map(|field| field.ty).collect(),
            names: fields.map(|field| graph.name(&field.name)).collect(),
        }
    }

    // This gives it keys, predicates and a row count, and lets rules on it be validated.
    fn expand(&self, graph: &mut Graph, instance: &Custom, _: &[Rel]) -> Option<Rel> {
        let scan = RemoteScan::read(instance)?;
        let table = graph.add(Scan::new(scan.table), &[]);
        Some(Builder::on(graph, table).filter(scan.filters).select(scan.columns).build())
    }
}

fn push_filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (filter, mut scan) = (graph.get::<Filter>(call[0])?, RemoteScan::at(graph, call[1])?);
    call.require(!graph.has_sub_query(filter.condition), "the condition has no sub-query")?;
    // The scan's filters refer to the table's columns, not to those that it gives.
    scan.filters.push(graph.map_columns(filter.condition, |column| scan.columns[column]));
    Some(scan.add(graph))
}

fn push_project(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, scan) = (graph.get::<Project>(call[0])?, RemoteScan::at(graph, call[1])?);
    let picked = project.exprs.iter().map(|&expr| Some(scan.columns[graph.as_column(expr)?]));
    Some(RemoteScan { columns: picked.collect::<Option<_>>()?, ..scan }.add(graph))
}

fn main() -> hepegg::Result<()> {
    let over_scan = |kind| {
        let is_scan =
            |graph: &Graph, rel| graph.kind(rel) == Kind::Scan || graph.class_name(rel) == CLASS;
        Operand::kind(kind).over([Operand::any().when(is_scan)])
    };
    let program = Program::builder()
        .add_rule_instance(hepegg::rules::find("FILTER_INTO_JOIN")?)
        .add_rule_instance(hepegg::rules::find("PROJECT_JOIN_TRANSPOSE")?)
        .add_rule_collection([
            RuleSpec::new("FILTER_INTO_SCAN", over_scan(Kind::Filter)).with(push_filter),
            RuleSpec::new("PROJECT_INTO_SCAN", over_scan(Kind::Project)).with(push_project),
        ])
        .build()?;
    let plan = Reader::new()
        .catalog(read_schema(include_str!("shop.sql"))?)
        .read(include_str!("plan.txt"))?;

    let text = HepPlanner::new(&program).run(plan)?.plan.to_text()?;
    assert!(text.contains("RemoteScan(table=[[orders]], filters=[[>($2, 10)]], columns=[[1, 2]])"));
    print!("{text}");
    Ok(())
}
