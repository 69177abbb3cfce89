//! The types and names that columns seem to have, from what they are compared with and called.

use std::sync::Arc;

use super::widths::{Layout, Row};
use crate::plan::{Expr, Func, Graph, Op, Scalar, Type, TypeKind, Variable};
use crate::util::{HashMap, IndexMap, deep};

/// Something whose type is not given.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// A table's column, by their positions.
    Column(usize, usize),
    Outer(Variable, Arc<str>),
}

#[derive(Default)]
pub(super) struct Evidence {
    /// For each source, another of the same type, as a union-find forest.
    parents: IndexMap<Source, usize>,
    /// By the root of a tree in that forest. The first sign prevails.
    types: HashMap<usize, Type>,
    names: HashMap<Source, String>,
}

impl Evidence {
    pub fn gather(graph: &Graph, layout: &Layout, widths: &[usize]) -> Self {
        let mut walk =
            Walk { graph, evidence: Self::default(), signs: Vec::new(), hints: Vec::new() };
        let rows = layout.rows(widths);
        for (node, [input, output]) in layout.nodes.iter().zip(&rows) {
            let op = graph.op(node.rel);
            op.scalars().into_iter().for_each(|expr| _ = walk.scalar(expr, input));
            match op {
                Op::Project(project) => {
                    for (column, &name) in output.iter().zip(project.names.iter()) {
                        let name = Some(graph.text(name)).filter(|name| !name.contains('$'));
                        if let Some(((table, column), name)) = column.zip(name) {
                            let source = Source::Column(table, column);
                            walk.evidence.names.entry(source).or_insert(name.into());
                        }
                    }
                }
                Op::Filter(filter) => walk.expect(filter.condition, input, Type::BOOLEAN),
                Op::SetOp(_) => (0..output.len()).for_each(|column| {
                    let branches = node.inputs.iter().map(|&it| walk.column(&rows[it][1], column));
                    let branches = branches.collect();
                    walk.link(branches);
                }),
                _ => {}
            }
        }
        let Walk { mut evidence, signs, hints, .. } = walk;
        for (source, ty) in signs.into_iter().chain(hints) {
            evidence.types.entry(evidence.root(source)).or_insert(ty);
        }
        evidence
    }

    pub fn ty(&self, source: &Source) -> Option<Type> {
        self.types.get(&self.root(self.parents.get_index_of(source)?)).copied()
    }

    pub fn name(&self, source: &Source) -> Option<&str> {
        self.names.get(source).map(String::as_str)
    }

    fn root(&self, mut source: usize) -> usize {
        while self.parents[source] != source {
            source = self.parents[source];
        }
        source
    }
}

struct Walk<'g> {
    graph: &'g Graph,
    evidence: Evidence,
    signs: Vec<(usize, Type)>,
    /// What counts only where there is no sign.
    hints: Vec<(usize, Type)>,
}

impl Walk<'_> {
    fn source(&mut self, source: Source) -> usize {
        let entry = self.evidence.parents.entry(source);
        let index = entry.index();
        entry.or_insert(index);
        index
    }

    fn column(&mut self, row: &Row, column: usize) -> Option<usize> {
        let (table, column) = (*row.get(column)?)?;
        Some(self.source(Source::Column(table, column)))
    }

    fn link(&mut self, sources: Vec<Option<usize>>) -> Option<usize> {
        let roots: Vec<_> =
            sources.into_iter().flatten().map(|it| self.evidence.root(it)).collect();
        let first = roots.iter().copied().min()?;
        roots.into_iter().for_each(|root| self.evidence.parents[root] = first);
        Some(first)
    }

    fn expect(&mut self, expr: Expr, row: &Row, ty: Type) {
        let source = self.graph.as_column(expr).and_then(|column| self.column(row, column));
        self.signs.extend(source.map(|source| (source, ty)));
    }

    /// The source whose type the scalar has, if any.
    fn scalar(&mut self, expr: Expr, row: &Row) -> Option<usize> {
        let graph = self.graph;
        let args = graph.args(expr);
        let sources: Vec<_> = args.iter().map(|&arg| deep(|| self.scalar(arg, row))).collect();
        match graph.scalar(expr) {
            Scalar::Column(column) => self.column(row, column),
            Scalar::Field(of, field) if let Scalar::Variable(variable) = graph.scalar(of) => {
                let name = graph.type_table().fields(graph.ty(of))?.get(field)?.name.clone();
                Some(self.source(Source::Outer(variable, name)))
            }
            Scalar::Call(Func::Cast, _) => {
                self.hints.extend(sources[0].zip(roomy(graph.ty(expr))));
                None
            }
            Scalar::Call(func, _) => {
                let is_like_others = |&at: &usize| match func {
                    Func::Case => at % 2 == 1 || at + 1 == args.len(),
                    Func::Search | Func::Coalesce | Func::NullIf => true,
                    _ => func.is_simple_binary() || func.reversed().is_some(),
                };
                let (alike, others): (Vec<_>, Vec<_>) = (0..args.len()).partition(is_like_others);
                for at in others {
                    let letter =
                        if func == Func::Case { 'b' } else { func.parameters().letter(at) };
                    let kind = match letter {
                        's' => TypeKind::Varchar,
                        'b' => TypeKind::Boolean,
                        _ if letter == 'd' || func == Func::Extract => TypeKind::Date,
                        _ => continue,
                    };
                    self.signs.extend(sources[at].map(|source| (source, Type::new(kind))));
                }
                let source = self.link(alike.iter().map(|&at| sources[at]).collect());
                self.signs
                    .extend(source.zip(alike.iter().find_map(|&at| roomy(graph.ty(args[at])))));
                source.filter(|_| graph.ty(expr).kind != TypeKind::Boolean)
            }
            _ => None,
        }
    }
}

/// The type to give a column that meets a value of type `ty`.
fn roomy(ty: Type) -> Option<Type> {
    Some(match ty.kind {
        kind if kind.is_character() => Type::new(TypeKind::Varchar),
        kind if kind.is_interval() => Type::new(TypeKind::Date),
        kind if kind.is_approximate() => Type::DOUBLE,
        kind if kind.is_integer() => Type::INTEGER,
        TypeKind::Decimal => Type::decimal(15, ty.scale().unwrap_or(0).clamp(2, 6)),
        kind if kind == TypeKind::Boolean || kind.is_datetime() => Type::standard(kind),
        _ => return None,
    })
}
