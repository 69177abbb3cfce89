//! The shapes that the builder gives, where no stock rule's recorded case shows them.

use hepegg::Plan;
use hepegg::builder::{Aggregation, Builder, GroupKey};
use hepegg::plan::{
    AggFunc, Catalog, Columns, Direction, Field, Func, Graph, JoinType, Settings, SortKey, Table,
    Type,
};

fn table() -> Table {
    let nullable = Type::INTEGER.with_nullable(true);
    Table::new(["T"], vec![Field::new("A", Type::INTEGER), Field::new("B", nullable)])
}

/// Checks the operators that `steps` put on a scan of `T (A NOT NULL, B)`, topmost first.
#[track_caller]
fn check(steps: impl FnOnce(&mut Builder), expected: &[&str]) {
    let mut graph = Graph::new(Catalog::default(), Settings::default());
    let mut builder = Builder::scan(&mut graph, table());
    steps(&mut builder);
    let root = builder.build();
    let text = Plan::new(graph, root).to_text().unwrap().replace("Logical", "");
    let operators = text.lines().map(str::trim).filter(|line| !line.starts_with("TableScan"));
    assert_eq!(operators.collect::<Vec<_>>(), expected);
}

#[test]
fn a_renaming_without_a_project_names_the_next_one() {
    let steps = |b: &mut Builder| {
        let (columns, names) = (b.columns(), ["X", "Y"].map(|name| b.graph().name(name)));
        b.project(columns, &names).select([1, 1]);
    };
    check(steps, &["Project(Y=[$1], Y0=[$1])"]);
}

#[test]
fn a_joined_column_goes_by_its_name_in_the_input() {
    let steps = |b: &mut Builder| {
        let (right, always) = (b.build(), b.graph().boolean(true));
        b.join(right, JoinType::Inner, always).select([3]);
    };
    check(steps, &["Project(B=[$3])", "Join(condition=[true], joinType=[inner])"]);
}

#[test]
fn a_sort_on_an_expression_hides_it_again() {
    let steps = |b: &mut Builder| {
        let columns = b.columns();
        let sum = b.graph().call(Func::Add, columns);
        b.sort_limit([SortKey::new(sum, Direction::Descending)], None, None);
    };
    let hidden = "Project(A=[$0], B=[$1], $f2=[+($0, $1)])";
    check(steps, &["Project(A=[$0], B=[$1])", "Sort(sort0=[$2], dir0=[DESC])", hidden]);
}

#[test]
fn a_fetch_joins_an_offset_but_an_offset_does_not_join_a_fetch() {
    let steps = |b: &mut Builder| {
        let two = Some(b.graph().integer(2));
        b.limit(two, None).limit(None, two).limit(two, None);
    };
    check(steps, &["Sort(offset=[2])", "Sort(offset=[2], fetch=[2])"]);
}

#[test]
fn equal_aggregate_calls_are_computed_once() {
    let steps = |b: &mut Builder| {
        let counts = [vec![b.column(0)], vec![]].map(|args| Aggregation::new(AggFunc::Count, args));
        b.aggregate(Columns::from([1]), counts);
    };
    let aggregate = "Aggregate(group=[{1}], agg#0=[COUNT()])";
    check(steps, &["Project(B=[$0], $f1=[$1], $f10=[$1])", aggregate]);
}

#[test]
fn different_literals_are_different_calls() {
    let steps = |b: &mut Builder| {
        let calls = [1, 2].map(|number| Aggregation::literal(b.graph().integer(number)));
        b.aggregate(Columns::from([1]), calls);
    };
    check(steps, &["Aggregate(group=[{1}], agg#0=[LITERAL_AGG(1)], agg#1=[LITERAL_AGG(2)])"]);
}

#[test]
fn a_repeated_grouping_set_takes_a_second_aggregate() {
    let steps = |b: &mut Builder| {
        let key =
            GroupKey::from(Columns::from([1])).with_sets(vec![[].into(), [1].into(), [1].into()]);
        b.aggregate(key, [Aggregation::new(AggFunc::GroupId, [])]);
    };
    let expected = [
        "Union(all=[true])",
        "Project(B=[$0], $f1=[0:BIGINT])",
        "Aggregate(group=[{1}], groups=[[{1}, {}]])",
        "Project(B=[$0], $f1=[1:BIGINT])",
        "Aggregate(group=[{1}])",
    ];
    check(steps, &expected);
}

#[test]
fn rows_that_are_distinct_already_get_no_second_aggregate() {
    check(|b| _ = b.distinct().distinct(), &["Aggregate(group=[{0, 1}])"]);
}
