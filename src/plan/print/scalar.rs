//! Scalar expressions.

use std::fmt::{self, Write};

use itertools::Itertools;

use super::{MAX_TEXT, Printer};
use crate::plan::{
    AggFunc, Direction, Exclusion, Expr, Frame, FrameBound, Func, Graph, HOLE, Nulls, Over, Scalar,
    SubQuery, SubQueryKind, Traits, TypeKind, native, print,
};
use crate::util::deep;

impl Graph {
    /// The name that plan text prints for a function.
    pub fn func_name(&self, func: Func) -> &str {
        match func {
            Func::Named(name) => self.text(name),
            Func::Native(native) => native::text(self, native),
            _ => func.stock_name().unwrap_or_default(),
        }
    }

    /// The name that plan text prints for an aggregate or window function.
    pub fn agg_func_name(&self, func: AggFunc) -> &str {
        match func {
            AggFunc::Named(name) => self.text(name),
            AggFunc::Native(native) => native::text(self, native),
            _ => func.stock_name().unwrap_or_default(),
        }
    }
}

impl Func {
    /// Whether plan text leaves out the type of a literal that has the other operand's.
    pub(crate) fn is_simple_binary(self) -> bool {
        use Func::*;
        self.reversed().is_some()
            || matches!(self, Add | Subtract | Multiply | Divide | IntegerDivide)
            || matches!(self, DatetimeAdd | DatetimeSubtract)
    }
}

impl SubQueryKind {
    /// The name of Calcite's operator, such as `EXISTS` or `> SOME`.
    pub(crate) fn name(self) -> String {
        let quantified =
            |func: Func, word| format!("{} {word}", func.stock_name().unwrap_or_default());
        match self {
            Self::Exists => "EXISTS".into(),
            Self::Unique => "UNIQUE".into(),
            Self::Scalar => "$SCALAR_QUERY".into(),
            Self::In => "IN".into(),
            Self::Some(func) => quantified(func, "SOME"),
            Self::All(func) => quantified(func, "ALL"),
            Self::Array => "ARRAY".into(),
            Self::Multiset => "MULTISET".into(),
            Self::Map => "MAP".into(),
        }
    }

    /// The kind whose operator Calcite calls `name`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        use SubQueryKind::{All, Array, Exists, In, Map, Multiset, Scalar, Unique};
        let comparison = name.split_once(' ').and_then(|(symbol, _)| Func::from_name(symbol));
        let comparison = comparison.filter(|func| func.is_comparison());
        let quantified = comparison.into_iter().flat_map(|func| [Self::Some(func), All(func)]);
        let mut all = quantified.chain([Exists, In, Scalar, Unique, Array, Multiset, Map]);
        all.find(|kind| kind.name() == name)
    }
}

impl Frame {
    /// Whether the bounds are those that SQL gives a window without a frame clause.
    pub(crate) fn is_default(&self, is_ordered: bool) -> bool {
        self.lower == FrameBound::UnboundedPreceding
            && match is_ordered {
                true => self.upper == FrameBound::CurrentRow && !self.rows,
                false => self.upper == FrameBound::UnboundedFollowing,
            }
    }
}

impl FrameBound {
    /// The bound in SQL, without its offset.
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::UnboundedPreceding => "UNBOUNDED PRECEDING",
            Self::Preceding(_) => "PRECEDING",
            Self::CurrentRow => "CURRENT ROW",
            Self::Following(_) => "FOLLOWING",
            Self::UnboundedFollowing => "UNBOUNDED FOLLOWING",
        }
    }
}

impl Exclusion {
    /// The clause in SQL.
    pub(crate) fn clause(self) -> &'static str {
        match self {
            Self::NoOthers => "EXCLUDE NO OTHERS",
            Self::CurrentRow => "EXCLUDE CURRENT ROW",
            Self::Ties => "EXCLUDE TIES",
            Self::Group => "EXCLUDE GROUP",
        }
    }
}

impl Printer<'_> {
    /// A scalar, or in a Calc the name of its step.
    pub(super) fn scalar(&mut self, expr: Expr) -> fmt::Result {
        match self.step_of(expr) {
            Some(step) => write!(self, "$t{step}"),
            None if self.steps.is_none() && self.graph.size(expr) > MAX_TEXT / 2 => Err(fmt::Error),
            None if self.graph.size(expr) == 1 && !self.graph.has_sub_query(expr) => {
                self.spell_out(expr)
            }
            None => deep(|| self.spell_out(expr)),
        }
    }

    pub(super) fn spell_out(&mut self, expr: Expr) -> fmt::Result {
        let graph = self.graph;
        match graph.scalar(expr) {
            Scalar::Column(index) => write!(self, "${index}"),
            Scalar::Literal(value) => self.literal(&value, graph.ty(expr)),
            Scalar::Parameter(index) => write!(self, "?{index}"),
            Scalar::Call(func, args) => self.call(func, &args, expr),
            Scalar::Variable(variable) => self.show(variable),
            Scalar::Field(of, index) => {
                self.scalar(of)?;
                let fields = graph.type_table().fields(graph.ty(of));
                match fields.as_ref().and_then(|fields| fields.get(index)) {
                    Some(field) => write!(self, ".{}", field.name),
                    None => write!(self, ".${index}"),
                }
            }
            Scalar::Over(over) => self.over(&over),
            Scalar::SubQuery(query) => self.sub_query(&query),
            Scalar::Lambda(parameters, body) => self.without_steps(|this| {
                this.write_str("(")?;
                this.each(parameters.iter().copied(), Self::scalar)?;
                this.write_str(") -> ")?;
                this.scalar(body)
            }),
            Scalar::LambdaParameter(_, name) => self.write_str(graph.text(name)),
            Scalar::InputField(input, field) => write!(self, "node({input})_field({field})"),
        }
    }

    fn call(&mut self, func: Func, args: &[Expr], expr: Expr) -> fmt::Result {
        let graph = self.graph;
        let name = graph.func_name(func);
        if matches!(func, Func::Native(native) if native.has(Traits::SYNTAX)) {
            return self.native_syntax(name, args);
        }
        // A field of a row whose type is unknown is read by a function called `.field`.
        if let (true, &[row]) = (name.starts_with('.'), args) {
            self.scalar(row)?;
            return self.write_str(name);
        }
        self.write_str(name)?;
        if args.is_empty() && func.is_bare() && func != Func::Pi {
            return Ok(());
        }
        self.write_str("(")?;
        self.each(args.iter().enumerate(), |this, (index, &arg)| match graph.as_literal(arg) {
            Some(value) if this.steps.is_none() && this.implies_type(func, args, index) => {
                this.value(value, graph.ty(arg))
            }
            _ => this.scalar(arg),
        })?;
        self.write_str(")")?;
        if func == Func::Cast {
            self.write_str(":")?;
            self.full_type(graph.ty(expr))?;
        }
        Ok(())
    }

    /// An engine's own syntax, in brackets, with the arguments in its holes.
    fn native_syntax(&mut self, pattern: &str, args: &[Expr]) -> fmt::Result {
        let mut args = args.iter();
        self.write_str("(")?;
        for piece in pattern.split(HOLE) {
            self.write_str(piece)?;
            args.next().map_or(Ok(()), |&arg| self.scalar(arg))?;
        }
        self.write_str(")")
    }

    /// The name of an aggregate or window function, with `?` for each hole in a native one.
    pub(super) fn aggregate_name(&mut self, func: AggFunc) -> fmt::Result {
        let graph = self.graph;
        self.show(graph.agg_func_name(func).split(HOLE).format("?"))
    }

    /// Whether the type of the literal at `index` goes without saying in this call.
    fn implies_type(&self, func: Func, args: &[Expr], index: usize) -> bool {
        let ty = self.graph.ty(args[index]);
        if matches!(func, Func::And | Func::Or) {
            return ty.kind == TypeKind::Boolean;
        }
        if args.len() != 2 || !func.is_simple_binary() {
            return false;
        }
        let other = args[1 - index];
        ty.equals_sans_nullability(self.graph.ty(other))
            && (self.graph.as_literal(other))
                .is_none_or(|value| !print::shows_type(self.graph, value, self.graph.ty(other)))
    }

    fn sub_query(&mut self, query: &SubQuery) -> fmt::Result {
        write!(self, "{}(", query.kind.name())?;
        for &arg in &query.args {
            self.scalar(arg)?;
            self.write_str(", ")?;
        }
        self.write_str("{\n")?;
        self.without_steps(|this| this.plan(query.plan))?;
        self.write_str("})")
    }

    fn over(&mut self, over: &Over) -> fmt::Result {
        let Over { call, partition, order, frame, stated_nulls } = over;
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        self.aggregate_name(call.func)?;
        write!(self, "({distinct}")?;
        self.each(call.args.iter().copied(), Self::scalar)?;
        self.write_str(if call.ignore_nulls { ") IGNORE NULLS OVER (" } else { ") OVER (" })?;
        let start = self.text.len();
        if !partition.is_empty() {
            self.clause(start, "PARTITION BY ")?;
            self.each(partition.iter().copied(), Self::scalar)?;
        }
        if !order.is_empty() {
            self.clause(start, "ORDER BY ")?;
            self.each(order.iter().enumerate(), |this, (index, key)| {
                this.scalar(key.key)?;
                this.write_str(if key.direction == Direction::Descending { " DESC" } else { "" })?;
                this.write_str(match key.nulls {
                    nulls
                        if nulls == key.direction.default_nulls()
                            && !stated_nulls.contains(index) =>
                    {
                        ""
                    }
                    Nulls::First => " NULLS FIRST",
                    Nulls::Last => " NULLS LAST",
                    Nulls::Unspecified => "",
                })
            })?;
        }
        let says_nothing = order.is_empty() && !frame.rows || frame.is_default(!order.is_empty());
        if call.func.allows_frame() && !says_nothing {
            self.clause(start, if frame.rows { "ROWS " } else { "RANGE " })?;
            if frame.upper == FrameBound::CurrentRow {
                self.bound(frame.lower)?;
            } else {
                self.write_str("BETWEEN ")?;
                self.bound(frame.lower)?;
                self.write_str(" AND ")?;
                self.bound(frame.upper)?;
            }
        }
        if frame.exclude != Exclusion::NoOthers {
            write!(self, " {} ", frame.exclude.clause())?;
        }
        self.write_str(")")
    }

    /// Begins a clause, with a space if anything was printed since `start`.
    pub(super) fn clause(&mut self, start: usize, keyword: &str) -> fmt::Result {
        self.write_str(if self.text.len() > start { " " } else { "" })?;
        self.write_str(keyword)
    }

    pub(super) fn bound(&mut self, bound: FrameBound) -> fmt::Result {
        if let FrameBound::Preceding(offset) | FrameBound::Following(offset) = bound {
            self.scalar(offset)?;
            self.write_str(" ")?;
        }
        self.write_str(bound.words())
    }
}
