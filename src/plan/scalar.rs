//! Storing scalars in the e-graph and reading them back.

use std::sync::Arc;

use super::analysis::Contents;
use super::{
    Columns, Expr, Exprs, Frame, Func, Graph, Label, List, Name, Node, Rel, SortKey, Type, Value,
    Variable, WindowCall, native, typing,
};

/// Rules ask for columns more than for anything else, so the first so many are found by position.
const INDEXED_COLUMNS: usize = 1024;

/// A scalar expression, one level deep. Its type is [`Graph::ty`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scalar {
    /// A column of the input: `$0`.
    Column(usize),
    /// A literal.
    Literal(Arc<Value>),
    /// A dynamic parameter: `?0`.
    Parameter(usize),
    /// A call.
    Call(Func, Exprs),
    /// A correlation variable: `$cor0`.
    Variable(Variable),
    /// A field of a ROW value or of a correlation variable.
    Field(Expr, usize),
    /// A window function.
    Over(Box<Over>),
    /// A sub-query.
    SubQuery(SubQuery),
    /// A lambda's parameters and body.
    Lambda(Exprs, Expr),
    /// A lambda's parameter, by position.
    LambdaParameter(usize, Name),
    /// In a HyperGraph, an input and one of its fields.
    InputField(usize, usize),
}

/// A window function in a projection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Over {
    /// The function and its arguments.
    pub call: WindowCall,
    /// PARTITION BY.
    pub partition: Exprs,
    /// ORDER BY.
    pub order: List<SortKey<Expr>>,
    /// The frame.
    pub frame: Frame,
    /// The keys of `order` that print where NULL sorts even though that is the default.
    pub stated_nulls: Columns,
}

impl Over {
    /// `call OVER (PARTITION BY partition ORDER BY order frame)`
    pub fn new(
        call: WindowCall,
        partition: Exprs,
        order: List<SortKey<Expr>>,
        frame: Frame,
    ) -> Self {
        Self { call, partition, order, frame, stated_nulls: Columns::new() }
    }

    fn slots(&mut self) -> impl Iterator<Item = &mut Expr> {
        (self.call.args.make_mut().iter_mut())
            .chain(self.partition.make_mut())
            .chain(self.order.make_mut().iter_mut().map(|key| &mut key.key))
            .chain(self.frame.offsets_mut())
    }
}

/// What a sub-query makes of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SubQueryKind {
    /// Whether there is one.
    Exists,
    /// Whether no two are equal.
    Unique,
    /// The only value.
    Scalar,
    /// Whether the arguments equal one.
    In,
    /// Whether the comparison holds for some.
    Some(Func),
    /// Whether the comparison holds for all.
    All(Func),
    /// An array of them.
    Array,
    /// A multiset of them.
    Multiset,
    /// A map of them.
    Map,
}

/// A plan inside a scalar expression.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubQuery {
    /// What is made of its rows.
    pub kind: SubQueryKind,
    /// What IN, SOME and ALL compare with them.
    pub args: Exprs,
    /// The plan.
    pub plan: Rel,
}

impl Graph {
    #[inline]
    fn add_scalar(&mut self, label: Label, ty: Type, children: Exprs) -> Expr {
        self.egraph.add_uncanonical(Node { label, ty, children })
    }

    /// A reference to the input column at `index`, which has type `ty`.
    #[inline]
    pub fn column(&mut self, index: usize, ty: Type) -> Expr {
        let known = self.store().columns.get(index).and_then(|it| it.iter().find(|it| it.0 == ty));
        known.map(|it| it.1).unwrap_or_else(|| self.add_column(index, ty))
    }

    #[inline(never)]
    fn add_column(&mut self, index: usize, ty: Type) -> Expr {
        let column = self.add_scalar(Label::Column(index as u32), ty, Exprs::default());
        let columns = &mut self.store_mut().columns;
        if index < INDEXED_COLUMNS {
            if columns.len() <= index {
                columns.resize_with(index + 1, Default::default);
            }
            _ = columns[index].try_push((ty, column));
        }
        column
    }

    /// A reference to a column of `input`.
    pub fn column_of(&mut self, input: Rel, index: usize) -> Expr {
        self.column(index, self.types(input).get(index).copied().unwrap_or(Type::UNKNOWN))
    }

    /// References to all the columns of `input`.
    pub fn columns_of(&mut self, input: Rel) -> Vec<Expr> {
        let types = self.types(input).clone();
        types.iter().enumerate().map(|(index, &ty)| self.column(index, ty)).collect()
    }

    /// A literal of exactly this type.
    pub fn literal(&mut self, value: impl Into<Arc<Value>>, ty: Type) -> Expr {
        let index = self.store_mut().values.insert_full(value.into()).0;
        self.add_scalar(Label::Literal(index as u32), ty, Exprs::default())
    }

    /// TRUE or FALSE.
    pub fn boolean(&mut self, value: bool) -> Expr {
        let value = Value::Bool(value);
        match self.store().values.get_index_of(&value) {
            Some(index) => self.add_scalar(Label::Literal(index as u32), Type::BOOLEAN, [].into()),
            None => self.literal(value, Type::BOOLEAN),
        }
    }

    /// An INTEGER literal, or a BIGINT one if it does not fit.
    pub fn integer(&mut self, value: i64) -> Expr {
        let ty = if i32::try_from(value).is_ok() { Type::INTEGER } else { Type::BIGINT };
        self.literal(Value::from(value), ty)
    }

    /// NULL, of the nullable form of `ty`.
    pub fn null(&mut self, ty: Type) -> Expr {
        self.literal(Value::Null, ty.with_nullable(true))
    }

    /// A dynamic parameter.
    pub fn parameter(&mut self, index: usize, ty: Type) -> Expr {
        self.add_scalar(Label::Parameter(index as u32), ty, Exprs::default())
    }

    /// A call with the type that Calcite infers for it.
    #[inline]
    pub fn call(&mut self, func: Func, args: impl Into<Exprs>) -> Expr {
        let args = args.into();
        let ty = typing::return_type(self, func, &args);
        self.typed_call(func, ty, args)
    }

    /// A call of exactly this type. With [`Func::Cast`] it is a cast that is never folded.
    pub fn typed_call(&mut self, func: Func, ty: Type, args: impl Into<Exprs>) -> Expr {
        let args = args.into();
        let func =
            if self.dialect().is_engine() { native::engine_func(self, func, &args) } else { func };
        let ty = if matches!(func, Func::Native(_)) { ty.with_nullable(true) } else { ty };
        self.add_scalar(Label::Call(func), ty, args)
    }

    /// A correlation variable, whose type is a ROW.
    pub fn variable(&mut self, variable: Variable, ty: Type) -> Expr {
        self.reserve(variable);
        self.add_scalar(Label::Variable(variable), ty, Exprs::default())
    }

    /// The field at `index` of a ROW value or of a correlation variable.
    pub fn field(&mut self, of: Expr, index: usize) -> Expr {
        let row = self.ty(of);
        let field = self.type_table().fields(row).and_then(|fields| Some(fields.get(index)?.ty));
        let ty = field.map_or(Type::UNKNOWN, |ty| ty.with_nullable(ty.nullable || row.nullable));
        self.add_scalar(Label::Field(index as u32), ty, [of].into())
    }

    /// A window function.
    pub fn over(&mut self, mut over: Over) -> Expr {
        let (ty, children) = (over.call.ty, over.slots().map(std::mem::take).collect());
        let index = self.store_mut().overs.insert_full(over).0;
        self.add_scalar(Label::Over(index as u32), ty, children)
    }

    /// A sub-query on the plan under `plan` as it is now, with the type that Calcite infers.
    pub fn sub_query(&mut self, kind: SubQueryKind, args: &[Expr], plan: Rel) -> Expr {
        let ty = typing::sub_query_type(self, kind, args, plan);
        self.typed_sub_query(kind, ty, args, plan)
    }

    /// A sub-query of exactly this type.
    pub fn typed_sub_query(
        &mut self,
        kind: SubQueryKind,
        ty: Type,
        args: &[Expr],
        plan: Rel,
    ) -> Expr {
        let plan = self.snapshot(plan);
        let children = args.iter().copied().chain([self.id(plan)]).collect();
        self.add_scalar(Label::SubQuery(kind, plan), ty, children)
    }

    /// A lambda, whose type is that of its body.
    pub fn lambda(&mut self, parameters: &[Expr], body: Expr) -> Expr {
        let children = parameters.iter().copied().chain([body]).collect();
        self.add_scalar(Label::Lambda, self.ty(body), children)
    }

    /// A lambda's parameter.
    pub fn lambda_parameter(&mut self, index: usize, name: Name, ty: Type) -> Expr {
        self.add_scalar(Label::LambdaParameter(index as u32, name), ty, Exprs::default())
    }

    /// A field of one of a HyperGraph's inputs.
    pub fn input_field(&mut self, input: usize, field: usize, ty: Type) -> Expr {
        self.add_scalar(Label::InputField(input as u32, field as u32), ty, Exprs::default())
    }

    /// The same scalar, with the same type, over other [`args`](Self::args).
    pub fn with_args(&mut self, expr: Expr, args: impl Into<Exprs>) -> Expr {
        let (node, args) = (self.node(expr), args.into());
        if *args == *self.args(expr) {
            return expr;
        }
        if let Label::Call(func) = node.label {
            return self.typed_call(func, node.ty, args);
        }
        let children = match &node.children[self.args(expr).len()..] {
            [] => args,
            plan => args.iter().chain(plan).copied().collect(),
        };
        self.add_scalar(node.label, node.ty, children)
    }

    /// The same scalar, said to be of type `ty`.
    pub(crate) fn with_type(&mut self, expr: Expr, ty: Type) -> Expr {
        if let Scalar::Over(mut over) = self.scalar(expr) {
            over.call.ty = ty;
            return self.over(*over);
        }
        let Node { label, children, .. } = self.node(expr).clone();
        self.add_scalar(label, ty, children)
    }

    /// The scalar, read from its node.
    pub fn scalar(&self, expr: Expr) -> Scalar {
        let Node { label, children, .. } = self.node(expr);
        let all_but_last = || children[..children.len() - 1].into();
        match *label {
            Label::Column(index) => Scalar::Column(index as usize),
            Label::Literal(index) => Scalar::Literal(self.store().values[index as usize].clone()),
            Label::Parameter(index) => Scalar::Parameter(index as usize),
            Label::Call(func) => Scalar::Call(func, children.clone()),
            Label::Variable(variable) => Scalar::Variable(variable),
            Label::Field(index) => Scalar::Field(children[0], index as usize),
            Label::Over(index) => {
                let mut over = Box::new(self.store().overs[index as usize].clone());
                over.slots().zip(children).for_each(|(slot, &child)| *slot = child);
                Scalar::Over(over)
            }
            Label::SubQuery(kind, plan) => {
                Scalar::SubQuery(SubQuery { kind, args: all_but_last(), plan })
            }
            Label::Lambda => Scalar::Lambda(all_but_last(), children[children.len() - 1]),
            Label::LambdaParameter(index, name) => Scalar::LambdaParameter(index as usize, name),
            Label::InputField(input, field) => Scalar::InputField(input as usize, field as usize),
            Label::Operator { .. } | Label::List => panic!("{expr} is not the id of a scalar"),
        }
    }

    /// The scalar's type.
    #[inline]
    pub fn ty(&self, expr: Expr) -> Type {
        self.node(expr).ty
    }

    /// The scalars directly inside `expr`, whatever it is.
    #[inline]
    pub fn args(&self, expr: Expr) -> &[Expr] {
        let Node { label, children, .. } = self.node(expr);
        &children[..children.len() - usize::from(matches!(label, Label::SubQuery(..)))]
    }

    /// What `expr` is, apart from its arguments.
    #[inline]
    pub(crate) fn label(&self, expr: Expr) -> Label {
        self.node(expr).label
    }

    /// The function, if `expr` is a call.
    #[inline]
    pub fn func(&self, expr: Expr) -> Option<Func> {
        if let Label::Call(func) = self.node(expr).label { Some(func) } else { None }
    }

    /// The function and arguments, if `expr` is a call.
    #[inline]
    pub fn as_call(&self, expr: Expr) -> Option<(Func, Exprs)> {
        Some((self.func(expr)?, self.node(expr).children.clone()))
    }

    /// The position, if `expr` is a column.
    #[inline]
    pub fn as_column(&self, expr: Expr) -> Option<usize> {
        if let Label::Column(index) = self.node(expr).label { Some(index as usize) } else { None }
    }

    /// The value, if `expr` is a literal.
    #[inline]
    pub fn as_literal(&self, expr: Expr) -> Option<&Value> {
        let Label::Literal(index) = self.node(expr).label else { return None };
        Some(&self.store().values[index as usize])
    }

    /// The value, if `expr` is the literal TRUE or FALSE.
    #[inline]
    pub fn as_bool(&self, expr: Expr) -> Option<bool> {
        if let Value::Bool(value) = self.as_literal(expr)? { Some(*value) } else { None }
    }

    /// Whether `expr` is the literal NULL.
    #[inline]
    pub fn is_null(&self, expr: Expr) -> bool {
        matches!(self.as_literal(expr), Some(Value::Null))
    }

    /// The one expression that stands for all that Calcite takes to equal `expr`: `a < b` and
    /// `b > a` have the same. Use it as a key, and keep `expr` for its spelling.
    #[inline]
    pub fn normal(&self, expr: Expr) -> Expr {
        self.store().term(expr).normal
    }

    /// Whether Calcite takes the two to be equal.
    #[inline]
    pub fn same(&self, a: Expr, b: Expr) -> bool {
        self.normal(a) == self.normal(b)
    }

    /// The number of nodes in `expr`, counted as a tree.
    #[inline]
    pub fn size(&self, expr: Expr) -> usize {
        self.store().term(expr).size as usize
    }

    /// One more than the highest column that `expr` refers to, or 0 if it refers to none.
    #[inline]
    pub fn columns_end(&self, expr: Expr) -> usize {
        self.store().term(expr).columns_end as usize
    }

    /// Whether `expr` refers to a column before `end`.
    #[inline]
    pub(crate) fn reads_before(&self, expr: Expr, end: usize) -> bool {
        (self.store().term(expr).columns_start as usize) < end
    }

    #[inline]
    pub(crate) fn contents(&self, expr: Expr) -> Contents {
        self.store().term(expr).contents
    }

    /// Whether a sub-query occurs in `expr`.
    #[inline]
    pub fn has_sub_query(&self, expr: Expr) -> bool {
        self.contents(expr).contains(Contents::SUB_QUERY)
    }

    /// Whether a window function occurs in `expr`, outside the plans of its sub-queries.
    #[inline]
    pub fn has_over(&self, expr: Expr) -> bool {
        self.contents(expr).contains(Contents::OVER)
    }

    /// Whether a correlation variable occurs in `expr`, outside the plans of its sub-queries.
    pub fn has_variable(&self, expr: Expr) -> bool {
        self.contents(expr).contains(Contents::VARIABLE)
    }

    /// Whether `expr` is free of calls such as RAND, outside the plans of its sub-queries.
    #[inline]
    pub fn is_deterministic(&self, expr: Expr) -> bool {
        !self.contents(expr).contains(Contents::NON_DETERMINISTIC)
    }

    /// Whether two evaluations of `expr` on one row need not agree. Sub-queries count.
    pub fn is_volatile(&self, expr: Expr) -> bool {
        self.store().term(expr).signature.is_volatile()
    }
}
