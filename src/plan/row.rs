//! The column types and names of operators.

use super::names::make_distinct;
use super::tracking::name_sources;
use super::{
    Aggregate, Correlate, Expr, Field, Graph, Join, JoinType, Kind, Name, Names, Op, Rel, Type,
    TypeDetail, TypeKind, Types, Uncollect, unify,
};
use crate::util::{HashSet, deep};

/// A row type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Row {
    /// The type of each column.
    pub types: Types,
    /// The name of each column.
    pub names: Names,
}

impl Graph {
    /// The operator's column types.
    #[inline]
    pub fn types(&self, rel: Rel) -> &Types {
        self.read_row_type(rel);
        self.peek_types(rel)
    }

    /// The operator's number of columns.
    #[inline]
    pub fn width(&self, rel: Rel) -> usize {
        self.types(rel).len()
    }

    /// The operator's column names.
    ///
    /// Reading a plan never changes it. But under Hep, as in Calcite, an operator that takes its
    /// names from its inputs keeps those that they had when a rule first read its row type.
    #[inline]
    pub fn names(&self, rel: Rel) -> &Names {
        self.read_row_type(rel);
        self.handle(rel).names.get_or_init(|| self.find_names(rel))
    }

    fn find_names(&self, rel: Rel) -> Names {
        self.tracking().note_naming(rel);
        deep(|| self.derive_names(rel.stripped(), name_sources(self, rel)))
    }

    /// The operator's row type.
    pub fn row(&self, rel: Rel) -> Row {
        Row { types: self.types(rel).clone(), names: self.names(rel).clone() }
    }

    /// A ROW type with the operator's columns, such as a correlation variable has.
    pub fn row_as_type(&mut self, rel: Rel) -> Type {
        let columns = self.names(rel).iter().zip(self.types(rel));
        let fields: Vec<_> = columns.map(|(&name, &ty)| Field::new(self.text(name), ty)).collect();
        self.type_table_mut().row(fields)
    }

    /// The column types, for a rule that reads them where Calcite's does not.
    #[inline]
    pub(crate) fn peek_types(&self, rel: Rel) -> &Types {
        &self.store().rows[self.row_index(rel) as usize]
    }

    /// The columns that the scalars of an operator of this kind refer to: its inputs', side by side.
    pub(crate) fn input_types(&self, kind: Kind, inputs: &[Rel]) -> Types {
        match (kind, inputs) {
            (Kind::Union | Kind::Intersect | Kind::Minus | Kind::Other, _) => Types::default(),
            (_, &[only]) => self.peek_types(only).clone(),
            _ => inputs.iter().flat_map(|&input| self.peek_types(input).iter().copied()).collect(),
        }
    }

    /// Whether the operator's width is not known, for want of a schema.
    pub fn has_unknown_width(&self, rel: Rel) -> bool {
        self.peek_types(rel).iter().any(|ty| ty.kind == TypeKind::UnknownColumns)
    }

    /// Whether any operator in the graph has an unknown width.
    pub(crate) fn has_unknown_widths(&self) -> bool {
        let rows = self.store().rows.iter();
        rows.filter_map(|row| row.last()).any(|ty| ty.kind == TypeKind::UnknownColumns)
    }

    /// The index of the column types that `op` has over `inputs`.
    #[inline]
    pub(super) fn derive_row(&mut self, op: &Op, inputs: &[Rel]) -> u32 {
        match (op, inputs) {
            (Op::Filter(_), &[input]) => self.row_index(input),
            (Op::Project(project), _) => self.row_of(&project.exprs),
            // A join is often made again with another condition, and its row may be very wide.
            (Op::Join(join), &[left, right]) if join.join_type != JoinType::LeftMark => {
                let key = (join.join_type, [self.row_index(left), self.row_index(right)]);
                self.store().joined_rows.get(&key).copied().unwrap_or_else(|| {
                    let row = self.derive_any_row(op, inputs);
                    self.store_mut().joined_rows.insert(key, row);
                    row
                })
            }
            _ => self.derive_any_row(op, inputs),
        }
    }

    fn row_of(&mut self, exprs: &[Expr]) -> u32 {
        let types = exprs.iter().map(|&expr| self.ty(expr)).collect();
        self.store_mut().rows.insert_full(types).0 as u32
    }

    fn derive_any_row(&mut self, op: &Op, inputs: &[Rel]) -> u32 {
        let input = |index: usize| inputs.get(index).map_or(&[][..], |&rel| self.peek_types(rel));
        let shared_input = |index: usize| {
            inputs.get(index).map(|&rel| self.peek_types(rel).clone()).unwrap_or_default()
        };
        let types: Types = match op {
            Op::Scan(scan) => scan.table.columns.iter().map(|column| column.ty).collect(),
            Op::Calc(calc) => return self.row_of(&calc.exprs),
            Op::Join(Join { join_type, .. }) | Op::Correlate(Correlate { join_type, .. }) => {
                let mark = (*join_type == JoinType::LeftMark).then(|| {
                    Type::BOOLEAN.with_nullable(op.scalars().iter().any(|&it| self.ty(it).nullable))
                });
                let right = if join_type.projects_right() { input(1) } else { &[] };
                let types = [input(0), mark.as_ref().map_or(right, std::slice::from_ref)].concat();
                self.pad_sides(*join_type, input(0).len(), types)
            }
            Op::Aggregate(aggregate) => self.aggregated_types(aggregate, shared_input(0)),
            Op::Window(window) => {
                let calls = window.groups.iter().flat_map(|group| &group.calls);
                input(0).iter().copied().chain(calls.map(|call| call.ty)).collect()
            }
            Op::SetOp(set)
                if inputs.iter().any(|&i| self.row_index(i) != self.row_index(inputs[0])) =>
            {
                let rows: Vec<_> = inputs.iter().map(|&rel| self.peek_types(rel).clone()).collect();
                unify::set_op_types(self, set.kind, &rows)
            }
            Op::Uncollect(uncollect) => {
                let columns = input(0).iter().map(|&ty| Field::new("", ty));
                self.uncollected(uncollect, columns).iter().map(|field| field.ty).collect()
            }
            Op::Values(op) => op.row.types.clone(),
            Op::TableFunction(op) => op.row.types.clone(),
            Op::MultiJoin(op) => op.row.types.clone(),
            Op::HyperGraph(op) => op.row.types.clone(),
            Op::Unknown(op) => op.row.types.clone(),
            Op::Custom(custom) => custom.definition.row(self, custom, inputs).types,
            _ => match inputs.first() {
                Some(&first) => return self.row_index(first),
                None => [Type::INTEGER].into(),
            },
        };
        self.store_mut().rows.insert_full(types).0 as u32
    }

    fn pad_sides(&mut self, join_type: JoinType, left_width: usize, mut types: Vec<Type>) -> Types {
        let (left, right) = types.split_at_mut(left_width);
        for (side, pads) in [(left, join_type.pads_left()), (right, join_type.pads_right())] {
            if pads {
                side.iter_mut().for_each(|ty| *ty = unify::padded(self, *ty));
            }
        }
        types.into()
    }

    fn aggregated_types(&mut self, aggregate: &Aggregate, input: Types) -> Types {
        let keys = aggregate.group.iter().map(|column| {
            let ty = input.get(column).copied().unwrap_or(Type::UNKNOWN);
            let in_every_set = aggregate.grouping_sets().iter().all(|set| set.contains(column));
            if in_every_set { ty } else { unify::padded(self, ty) }
        });
        keys.chain(aggregate.calls.iter().map(|call| call.ty)).collect()
    }

    fn uncollected(&self, op: &Uncollect, columns: impl Iterator<Item = Field>) -> Vec<Field> {
        let mut fields = Vec::new();
        for (index, column) in columns.enumerate() {
            let element = self.type_table().element(column.ty).unwrap_or(Type::UNKNOWN);
            let parts = self.type_table().fields(element);
            match (self.type_table().detail(column.ty), op.aliases.get(index), parts) {
                (Some(&TypeDetail::Entry(key, value)), ..) => {
                    fields.extend([Field::new("KEY", key), Field::new("VALUE", value)]);
                }
                (_, Some(&alias), _) => fields.push(Field::new(self.text(alias), element)),
                (_, None, Some(parts)) => fields.extend(parts.iter().cloned()),
                (_, None, None) => fields.push(Field::new(column.name, element)),
            }
        }
        fields.extend(op.with_ordinality.then(|| Field::new("ORDINALITY", Type::INTEGER)));
        fields
    }

    fn derive_names(&self, rel: Rel, [first, second]: [Rel; 2]) -> Names {
        match &self.head(rel).op {
            Op::Scan(_) => self.store().head(self.handle(rel).head).1.columns.clone(),
            Op::Values(op) => op.row.names.clone(),
            Op::TableFunction(op) => op.row.names.clone(),
            Op::Unknown(op) => op.row.names.clone(),
            Op::Custom(custom) => {
                let instance = self.get(rel.stripped()).expect("its head is a custom operator");
                custom.definition.row(self, &instance, self.inputs(rel)).names
            }
            _ if first == rel => [self.name("a")].into(),
            Op::Join(Join { join_type, .. }) | Op::Correlate(Correlate { join_type, .. }) => {
                let right: &[Name] = match join_type {
                    JoinType::LeftMark => &[self.name("markCol")],
                    _ if join_type.projects_right() && second != rel => self.names(second),
                    _ => &[],
                };
                make_distinct(self, [self.names(first), right].concat())
            }
            Op::Aggregate(aggregate) => self.aggregated_names(aggregate, self.names(first)),
            Op::Uncollect(uncollect) => {
                let columns = self.names(first).iter().zip(self.types(first));
                let columns = columns.map(|(&name, &ty)| Field::new(self.text(name), ty));
                self.uncollected(uncollect, columns).iter().map(|f| self.name(&f.name)).collect()
            }
            _ => self.names(first).clone(),
        }
    }

    fn aggregated_names(&self, aggregate: &Aggregate, input: &[Name]) -> Names {
        let mut names: Vec<_> =
            aggregate.group.iter().filter_map(|c| input.get(c).copied()).collect();
        let mut taken: HashSet<_> = names.iter().copied().collect();
        for call in aggregate.calls.iter() {
            let base = call.name.unwrap_or_else(|| self.name(&format!("$f{}", names.len())));
            let numbered = (0..).map(|number| self.name(&format!("{}_{number}", self.text(base))));
            names.extend([base].into_iter().chain(numbered).find(|&name| taken.insert(name)));
        }
        names.into()
    }
}
