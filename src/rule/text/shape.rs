//! What each operator, aggregate call and window looks like in a rule: attributes, then inputs.

use super::attribute::{Attribute, Record};
use super::datum::Sort;
use crate::plan::{AggCall, AggFunc, Class, Frame, FrameBound, Kind, Op, Over, Type, WindowCall};
use crate::rule::Operand;

/// What a name matches, whatever its class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Family {
    Kind(Kind),
    SetOp,
    /// A scan, or an operator of no known kind that may be one.
    AnyScan,
    Empty,
    Any,
    /// `agg`
    Call,
    /// `over`
    Over,
    /// `window-group`
    Window,
}

impl Family {
    pub fn has_fixed_arity(self) -> bool {
        matches!(self, Self::Kind(kind) if kind.arity().start() == kind.arity().end())
    }
}

const OTHER_NAMES: [(&str, Family); 7] = [
    ("set-op", Family::SetOp),
    ("any-scan", Family::AnyScan),
    ("empty", Family::Empty),
    ("any", Family::Any),
    ("agg", Family::Call),
    ("over", Family::Over),
    ("window-group", Family::Window),
];

/// The frames that have names.
pub(super) fn frame_named(name: &str) -> Option<Frame> {
    use FrameBound::{CurrentRow, UnboundedFollowing, UnboundedPreceding};
    match name {
        "whole-partition" => Some(Frame::new(false, UnboundedPreceding, UnboundedFollowing)),
        "up-to-peers" => Some(Frame::new(false, UnboundedPreceding, CurrentRow)),
        "up-to-row" => Some(Frame::new(true, UnboundedPreceding, CurrentRow)),
        _ => None,
    }
}

/// What a name at the head of a pattern stands for.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub family: Family,
    is_logical: bool,
    pub class: Option<Class>,
}

impl Shape {
    /// The names that every program has, other than the `logical-` ones.
    pub fn stock_names() -> impl Iterator<Item = &'static str> {
        Kind::STOCK.iter().map(|kind| kind.word()).chain(OTHER_NAMES.map(|it| it.0))
    }

    pub fn of_class(class: &Class) -> Self {
        Self { family: Family::Kind(class.kind()), is_logical: false, class: Some(class.clone()) }
    }

    /// The stock shape whose name in lower case is `name`.
    pub fn named(name: &str) -> Option<Self> {
        let logical = name.strip_prefix("logical-");
        let other = || OTHER_NAMES.iter().find(|it| it.0 == name).map(|it| it.1);
        let family = Kind::from_word(logical.unwrap_or(name)).map(Family::Kind).or_else(other)?;
        Some(Self { family, is_logical: logical.is_some(), class: None })
    }

    pub fn sort(&self) -> Sort {
        match self.family {
            Family::Call => Sort::Call,
            Family::Over => Sort::Scalar,
            Family::Window => Sort::Window,
            _ => Sort::Plan,
        }
    }

    pub fn operand(&self) -> Operand {
        match (self.family, &self.class) {
            (Family::Kind(kind), Some(class)) => Operand::kind(kind).of_class(class.name()),
            (Family::Kind(kind), None) if self.is_logical => Operand::logical(kind),
            (Family::Kind(kind), None) => Operand::kind(kind),
            (Family::SetOp, _) => Operand::set_op(),
            (Family::AnyScan, _) => Operand::kinds(&[Kind::Scan, Kind::Other]),
            (Family::Empty, _) => Operand::empty_values(),
            _ => Operand::any(),
        }
    }

    /// The number of inputs, if it is fixed.
    pub fn arity(&self) -> Option<usize> {
        let of_kind = match self.family {
            Family::Kind(kind) => kind.arity(),
            Family::SetOp | Family::Any => return None,
            _ => 0..=0,
        };
        let fixed = (of_kind.start() == of_kind.end()).then_some(*of_kind.start());
        self.class.as_ref().and_then(Class::arity).or(fixed)
    }

    /// The attributes that are written before the inputs, and those that have only a keyword.
    pub fn attributes(&self) -> [&'static [Attribute]; 2] {
        use Attribute as A;
        let kind = match self.family {
            Family::Kind(kind) => kind,
            Family::SetOp => Kind::Union,
            Family::Call => return [&[A::Function, A::ArgumentColumns], &CLAUSES],
            Family::Over => {
                let clauses =
                    &[A::Partition, A::Order, A::Descending, A::Frame, A::Distinct, A::IgnoreNulls];
                return [&[A::Function, A::Arguments], clauses];
            }
            Family::Window => return [&[A::PartitionColumns, A::Keys], &[A::Frame]],
            _ => Kind::Other,
        };
        match kind {
            Kind::Filter => [&[A::Condition], &[A::Variables]],
            Kind::Project => [&[A::Exprs], &[A::Names, A::Variables]],
            Kind::Calc => [&[A::Exprs, A::OptionalCondition], &[A::Names]],
            Kind::Join => {
                [&[A::JoinType, A::Condition], &[A::Variables, A::MatchCondition, A::SemiJoinDone]]
            }
            Kind::Correlate => [&[A::JoinType], &[A::Variable, A::Required]],
            Kind::Aggregate => [&[A::Group, A::Calls], &[A::Sets]],
            Kind::Union | Kind::Intersect | Kind::Minus => [&[A::All], &[]],
            Kind::Sort => [&[A::Keys, A::Offset, A::Fetch], &[]],
            Kind::Values => [&[], &[A::Cells]],
            Kind::Window => [&[], &[A::Windows]],
            Kind::Exchange => [&[], &[A::HashKeys]],
            Kind::SortExchange => [&[], &[A::HashKeys, A::Keys]],
            Kind::Sample => [&[], &[A::Rate, A::Seed, A::Bernoulli]],
            Kind::TableFunction => [&[], &[A::PassesColumns]],
            Kind::MultiJoin => [&[], &[A::PostFilter]],
            _ => [&[], &[]],
        }
    }

    /// What is filled in to build one, if the attributes are enough for that.
    pub fn blank(&self) -> Option<Record> {
        let count = AggFunc::Count;
        let op: Op = match self.family {
            Family::Call => return Some(Record::Call(AggCall::new(count, [], Type::UNKNOWN))),
            Family::Over => {
                let (call, frame) = (WindowCall::new(count, [], Type::UNKNOWN), "up-to-peers");
                let over = Over::new(call, [].into(), [].into(), frame_named(frame)?);
                return Some(Record::Over(over.into()));
            }
            Family::Kind(
                kind @ (Kind::Filter
                | Kind::Project
                | Kind::Calc
                | Kind::Join
                | Kind::Correlate
                | Kind::Aggregate
                | Kind::Union
                | Kind::Intersect
                | Kind::Minus
                | Kind::Sort),
            ) => Op::blank(kind),
            Family::Kind(Kind::Other) => Op::Declared,
            _ => return None,
        };
        Some(Record::Op(op))
    }

    /// The attribute that `keyword` names.
    pub fn attribute(&self, keyword: &str) -> Option<Attribute> {
        let mut all = self.attributes().into_iter().flatten().copied();
        all.find(|attribute| attribute.keyword().eq_ignore_ascii_case(keyword))
    }

    /// How it is written: `(join type condition input input)`.
    pub fn usage(&self, name: &str) -> String {
        let attributes = self.attributes()[0].iter().map(|attribute| attribute.keyword());
        let inputs = self.arity().map_or(vec!["inputs..."], |count| vec!["input"; count.min(9)]);
        format!("({})", itertools::join([name].into_iter().chain(attributes).chain(inputs), " "))
    }
}

/// An aggregate call's keywords. All but the name change what it computes.
const CLAUSES: [Attribute; 8] = {
    use Attribute::*;
    [Distinct, Filter, WithinDistinct, WithinGroup, Approximate, IgnoreNulls, Constants, Name]
};
