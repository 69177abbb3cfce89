//! What each operator looks like in a rule: its attributes, then its inputs.

use super::datum::{Datum, Sort, Sorted};
use crate::plan::{
    Aggregate, Calc, Class, Columns, Expr, Exprs, Filter, Join, JoinType, Kind, List, Op, Project,
    SetKind, SetOp, Sort as SortOp,
};
use crate::rule::{Operand, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attribute {
    Condition,
    /// A Calc's condition: a list of at most one scalar, like the next two.
    OptionalCondition,
    Offset,
    Fetch,
    Exprs,
    JoinType,
    Group,
    Calls,
    All,
    Keys,
    Names,
    Variables,
}

impl Attribute {
    /// Which scalars it is, if it is any.
    pub fn place(self) -> Option<Place> {
        match self {
            Self::Condition | Self::OptionalCondition => Some(Place::Condition),
            Self::Exprs => Some(Place::Exprs),
            Self::Offset => Some(Place::Offset),
            Self::Fetch => Some(Place::Fetch),
            _ => None,
        }
    }

    /// Its keyword and its sort.
    pub fn signature(self) -> (&'static str, Sort) {
        match self {
            Self::Condition => ("condition", Sort::Scalar),
            Self::OptionalCondition => ("condition", Sort::Scalars),
            Self::Offset => ("offset", Sort::Scalars),
            Self::Fetch => ("fetch", Sort::Scalars),
            Self::Exprs => ("exprs", Sort::Scalars),
            Self::JoinType => ("type", Sort::JoinType),
            Self::Group => ("group", Sort::Columns),
            Self::Calls => ("calls", Sort::Calls),
            Self::All => ("all", Sort::Truth),
            Self::Keys => ("keys", Sort::Keys),
            Self::Names => ("names", Sort::Names),
            Self::Variables => ("variables", Sort::Variables),
        }
    }

    /// Its value in `op`. Attributes that are only set by keyword are never read.
    pub fn get(self, op: &Op) -> Option<Datum> {
        let optional = |expr: Option<Expr>| expr.into_iter().collect::<Exprs>().wrap();
        Some(match (self, op) {
            (
                Self::Condition,
                Op::Filter(Filter { condition, .. }) | Op::Join(Join { condition, .. }),
            ) => condition.wrap(),
            (Self::OptionalCondition, Op::Calc(calc)) => optional(calc.condition),
            (Self::Offset, Op::Sort(sort)) => optional(sort.offset),
            (Self::Fetch, Op::Sort(sort)) => optional(sort.fetch),
            (Self::Exprs, Op::Project(Project { exprs, .. }) | Op::Calc(Calc { exprs, .. })) => {
                exprs.clone().wrap()
            }
            (Self::JoinType, Op::Join(join)) => join.join_type.wrap(),
            (Self::JoinType, Op::Correlate(correlate)) => correlate.join_type.wrap(),
            (Self::Group, Op::Aggregate(aggregate)) => aggregate.group.clone().wrap(),
            (Self::Calls, Op::Aggregate(aggregate)) => aggregate.calls.clone().wrap(),
            (Self::All, Op::SetOp(set)) => set.all.wrap(),
            (Self::Keys, Op::Sort(sort)) => sort.collation.clone().wrap(),
            _ => return None,
        })
    }

    /// Sets it in `op`. Fails if several scalars are given where one fits.
    pub fn set(self, op: &mut Op, value: Datum) -> Option<()> {
        fn put<T: Sorted>(slot: &mut T, value: Datum) {
            *slot = T::unwrap(value);
        }
        let optional = |value| match *Exprs::unwrap(value) {
            [] => Some(None),
            [expr] => Some(Some(expr)),
            _ => None,
        };
        match (self, op) {
            (
                Self::Condition,
                Op::Filter(Filter { condition, .. }) | Op::Join(Join { condition, .. }),
            ) => {
                put(condition, value);
            }
            (Self::OptionalCondition, Op::Calc(calc)) => calc.condition = optional(value)?,
            (Self::Offset, Op::Sort(sort)) => sort.offset = optional(value)?,
            (Self::Fetch, Op::Sort(sort)) => sort.fetch = optional(value)?,
            (Self::Exprs, Op::Project(Project { exprs, .. }) | Op::Calc(Calc { exprs, .. })) => {
                put(exprs, value);
            }
            (Self::Names, Op::Project(Project { names, .. }) | Op::Calc(Calc { names, .. })) => {
                put(names, value);
            }
            (Self::Variables, Op::Filter(op)) => put(&mut op.variables, value),
            (Self::Variables, Op::Project(op)) => put(&mut op.variables, value),
            (Self::Variables, Op::Join(op)) => put(&mut op.variables, value),
            (Self::JoinType, Op::Join(join)) => put(&mut join.join_type, value),
            (Self::JoinType, Op::Correlate(correlate)) => put(&mut correlate.join_type, value),
            (Self::Group, Op::Aggregate(aggregate)) => put(&mut aggregate.group, value),
            (Self::Calls, Op::Aggregate(aggregate)) => put(&mut aggregate.calls, value),
            (Self::All, Op::SetOp(set)) => put(&mut set.all, value),
            (Self::Keys, Op::Sort(sort)) => put(&mut sort.collation, value),
            _ => return None,
        }
        Some(())
    }
}

/// Which operators a name matches, whatever their class.
#[derive(Clone, Copy, Debug)]
pub(super) enum Family {
    Kind(Kind),
    SetOp,
    Empty,
    Any,
}

/// What a name in operator position stands for.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub operand: Operand,
    pub family: Family,
    /// The attributes that are written before the inputs.
    pub positional: &'static [Attribute],
    /// Those that are only set by keyword.
    pub further: &'static [Attribute],
    /// The number of inputs, if it is fixed.
    pub arity: Option<usize>,
    /// The operator to fill in, if the attributes are enough to build one, and its class.
    pub blank: Option<Op>,
    pub class: Option<Class>,
}

impl Shape {
    /// The names that every program has, other than the `logical-` ones.
    pub fn stock_names() -> impl Iterator<Item = &'static str> {
        Kind::STOCK.iter().map(|kind| kind.word()).chain(["set-op", "empty", "any"])
    }

    pub fn named(name: &str, classes: &[Class]) -> Option<Self> {
        if let Some(class) = classes.iter().find(|class| class.name() == name) {
            let mut shape = Self::of_kind(class.kind());
            shape.operand = shape.operand.of_class(name);
            shape.arity = class.arity().or(shape.arity);
            return Some(Self { class: Some(class.clone()), ..shape });
        }
        let unbuildable =
            |operand, family, like| Self { operand, family, blank: None, ..Self::of_kind(like) };
        let name = name.to_ascii_lowercase();
        Some(match (name.as_str(), name.strip_prefix("logical-")) {
            ("set-op", _) => unbuildable(Operand::set_op(), Family::SetOp, Kind::Union),
            ("empty", _) => unbuildable(Operand::empty_values(), Family::Empty, Kind::Values),
            ("any", _) => unbuildable(Operand::any(), Family::Any, Kind::Other),
            (_, Some(word)) => {
                let kind = Kind::from_word(word)?;
                Self { operand: Operand::logical(kind), ..Self::of_kind(kind) }
            }
            (word, None) => Self::of_kind(Kind::from_word(word)?),
        })
    }

    fn of_kind(kind: Kind) -> Self {
        use Attribute as A;
        let expr = Expr::default();
        let set = |kind| Some(SetOp::new(kind, false).into());
        let (positional, further, blank): (&[A], &[A], Option<Op>) = match kind {
            Kind::Filter => (&[A::Condition], &[A::Variables], Some(Filter::new(expr).into())),
            Kind::Project => {
                (&[A::Exprs], &[A::Names, A::Variables], Some(Project::new([], []).into()))
            }
            Kind::Calc => (
                &[A::Exprs, A::OptionalCondition],
                &[A::Names],
                Some(Calc::new([], [], None).into()),
            ),
            Kind::Join => {
                let blank = Join::new(JoinType::Inner, expr);
                (&[A::JoinType, A::Condition], &[A::Variables], Some(blank.into()))
            }
            Kind::Correlate => (&[A::JoinType], &[], None),
            Kind::Aggregate => {
                (&[A::Group, A::Calls], &[], Some(Aggregate::new(Columns::new(), []).into()))
            }
            Kind::Union => (&[A::All], &[], set(SetKind::Union)),
            Kind::Intersect => (&[A::All], &[], set(SetKind::Intersect)),
            Kind::Minus => (&[A::All], &[], set(SetKind::Minus)),
            Kind::Sort => (
                &[A::Keys, A::Offset, A::Fetch],
                &[],
                Some(SortOp::new(List::default(), None, None).into()),
            ),
            Kind::Other => (&[], &[], Some(Op::Declared)),
            _ => (&[], &[], None),
        };
        let arity = kind.arity();
        let arity = (arity.start() == arity.end()).then_some(*arity.start());
        let (operand, family) = (Operand::kind(kind), Family::Kind(kind));
        Self { operand, family, positional, further, arity, blank, class: None }
    }

    /// The attribute that `keyword` names.
    pub fn attribute(&self, keyword: &str) -> Option<Attribute> {
        self.attributes().find(|attribute| attribute.signature().0.eq_ignore_ascii_case(keyword))
    }

    pub fn attributes(&self) -> impl Iterator<Item = Attribute> {
        self.positional.iter().chain(self.further).copied()
    }

    /// How it is written: `(join type condition input input)`.
    pub fn usage(&self, name: &str) -> String {
        let attributes = self.positional.iter().map(|attribute| attribute.signature().0);
        let inputs = self.arity.map_or(vec!["inputs..."], |count| vec!["input"; count.min(9)]);
        format!("({})", itertools::join([name].into_iter().chain(attributes).chain(inputs), " "))
    }
}
