//! The e-graph for other tools. A node is an operator with its scalars as text, and its children
//! are its inputs and then the plans of its sub-queries.

use itertools::Itertools;
use serde_json::{Map, json};

use super::members::M;
use super::space::Space;
use crate::plan::Graph;

/// Graphviz refuses a much longer string, and nobody could read one.
const MAX_LABEL: usize = 1000;

fn classes(space: &Space) -> impl Iterator<Item = M> {
    (0..space.members.len() as u32).map(M).filter(|&member| space.members.class(member) == member)
}

/// A member of the class of `member`. Both formats point at a class through one of its nodes.
fn anchor(space: &Space, member: M) -> u32 {
    space.members.in_class(member).next().unwrap_or(member).0
}

pub(super) fn serialized(graph: &Graph, space: &Space) -> String {
    let class = |member: M| format!("c{}", space.members.class(member).0);
    let node = |member: M| {
        let children = space.members[member].children();
        let node = json!({
            "op": graph.operator_text(space.members[member].rel),
            "children": children.map(|child| format!("n{}", anchor(space, child))).collect_vec(),
            "eclass": class(member),
            "cost": space.prices[member.index()].own,
            "subsumed": false,
        });
        (format!("n{}", member.0), node)
    };
    let nodes: Map<_, _> = space.members.iter().map(node).collect();
    let roots = space.roots.iter().map(|root| class(root.class)).dedup().collect_vec();
    format!("{:#}\n", json!({"nodes": nodes, "root_eclasses": roots, "class_data": {}}))
}

pub(super) fn dot(graph: &Graph, space: &Space) -> String {
    let mut lines = vec!["digraph egraph {\n  compound=true\n  node [shape=box]".to_owned()];
    for class in classes(space) {
        let is_root = space.roots.iter().any(|root| space.members.class(root.class) == class);
        let style = if is_root { "bold" } else { "dotted" };
        lines.push(format!("  subgraph cluster_{} {{\n    style={style}", class.0));
        for member in space.members.in_class(class) {
            let label = escaped(&graph.operator_text(space.members[member].rel));
            lines.push(format!("    n{} [label=\"{label}\"]", member.0));
        }
        lines.push("  }".into());
    }
    let edge = |from: M, to: M, attributes: String| {
        // Graphviz cannot end an edge at the cluster that it starts in.
        let class = space.members.class(to);
        let head =
            (class != space.members.class(from)).then(|| format!(" lhead=cluster_{}", class.0));
        format!(
            "  n{} -> n{} [{attributes}{}]",
            from.0,
            anchor(space, to),
            head.unwrap_or_default()
        )
    };
    for member in space.members.iter() {
        let children = space.members[member].children().enumerate();
        lines.extend(
            children.map(|(position, child)| edge(member, child, format!("label={position}"))),
        );
    }
    for leap in space.leaps.values() {
        let rule = leap.entry.rule.map_or("", |rule| rule.as_str());
        let attributes = format!("style=dashed label=\"{}\"", escaped(rule));
        lines.push(edge(M(anchor(space, leap.from)), leap.to, attributes));
    }
    lines.join("\n") + "\n}\n"
}

fn escaped(text: &str) -> String {
    let mut label = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == MAX_LABEL => return label + "…",
            '"' | '\\' => label.extend(['\\', character]),
            '&' => label += "&amp;",
            '\n' => label += "\\l",
            _ if character.is_control() => label.push(' '),
            _ => label.push(character),
        }
    }
    label
}
