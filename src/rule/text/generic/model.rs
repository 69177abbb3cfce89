//! Plans and scalars with unknown parts.

use std::collections::BTreeSet;

use crate::eval::Choices;
use crate::plan::{self, Func, JoinType, SetKind};
use crate::util::HashMap;

/// What has no model, as a noun phrase.
pub(super) type Modelled<T> = Result<T, String>;

/// A run of columns of unknown width. Equal blocks are equally wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Block(usize);

impl Block {
    pub const ONE_COLUMN: Self = Self(0);
}

/// A row type.
pub(super) type Layout = Vec<Block>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PlanId(pub usize);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Scalar {
    /// The last block of this beginning of the input's row.
    Columns(Layout),
    Nulls(Block),
    Literal(plan::Value),
    /// An unknown number of rows.
    Count(usize),
    /// One of [`Model::functions`].
    Unknown(usize, Vec<Scalar>),
    Call(Func, Vec<Scalar>),
    /// Any number of terms whose AND is this.
    Conjuncts(Box<Scalar>),
    /// The same value, in a form that is not known.
    Simplified(Box<Scalar>),
}

/// What an unknown function stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Condition,
    /// One or more arguments of an AND or an OR.
    Terms(Func),
    Value,
    /// Any number of values.
    Values(Block),
    /// One or more sort keys, as the rank that they give a row.
    Rank,
    /// That a join's keys are equal, where so many of the arguments are its left input's.
    KeysEqual(usize),
}

/// An unknown function. Until a guard rules a property out, it may have it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Function {
    pub role: Role,
    /// The operator whose variables it may read.
    pub owner: Option<PlanId>,
    pub is_volatile: bool,
    pub has_over: bool,
    /// The positions of the arguments that it does not read.
    pub ignored: BTreeSet<usize>,
    /// Whether a helper has changed its arguments, or reasoned about them.
    pub is_moved: bool,
    /// For a rank: some expressions, and what it is of their input if it is applied to them.
    pub beneath: Option<(Vec<Scalar>, Scalar)>,
    /// Once a rule has sorted its terms: the functions, of the same arguments, whose AND it is.
    pub terms: Vec<usize>,
    /// Sets of arguments such that it is not TRUE when all of a set are NULL.
    pub rejects: Vec<Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    /// Any plan. A lateral one reads the left row of the Correlate above it.
    Unknown {
        number: usize,
        is_lateral: bool,
    },
    /// No rows, and a Values if it says so.
    Empty {
        is_values: bool,
    },
    /// One or more further inputs of a set operation. Its own input is their UNION ALL, or
    /// their INTERSECT ALL.
    Others(SetKind),
    /// What a builder makes of its input: the same rows, in a form that is not known.
    Built,
    Filter(Vec<Scalar>),
    Project(Vec<Scalar>),
    Calc {
        exprs: Vec<Scalar>,
        condition: Vec<Scalar>,
    },
    Join(JoinType, Scalar),
    Correlate(JoinType, Scalar),
    SetOp(SetKind, bool),
    Sort {
        keys: Vec<Scalar>,
        offset: Vec<Scalar>,
        fetch: Vec<Scalar>,
    },
    /// An unknown function of its one input.
    Opaque {
        number: usize,
        keeps_empty: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Plan {
    pub node: Node,
    pub inputs: Vec<PlanId>,
    pub layout: Layout,
    /// The matched operators whose variables it binds.
    pub variables: Vec<PlanId>,
    /// Its kind, if a pattern made it.
    pub kind: Option<plan::Kind>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Plan(PlanId),
    Plans(Vec<PlanId>),
    Scalar(Scalar),
    Scalars(Vec<Scalar>),
    Truth(bool),
    Keys(Vec<Scalar>),
    JoinType(JoinType),
    Variables(Vec<PlanId>),
    /// The numbers of some blocks of columns, each as in [`Scalar::Columns`].
    Columns(Vec<Layout>),
    /// The columns that a join equates, of its first or its second input.
    JoinKeys(PlanId, usize),
    /// Anything of which nothing is known, such as names, integers or aggregate calls.
    Other,
}

impl Value {
    pub fn into_plans(self) -> Vec<PlanId> {
        match self {
            Self::Plan(plan) => vec![plan],
            Self::Plans(plans) | Self::Variables(plans) => plans,
            _ => Vec::new(),
        }
    }

    pub fn into_scalars(self) -> Vec<Scalar> {
        match self {
            Self::Scalar(scalar) => vec![scalar],
            Self::Scalars(scalars) | Self::Keys(scalars) => scalars,
            _ => Vec::new(),
        }
    }
}

/// One run of a rule.
pub(super) struct Model {
    pub choices: Choices,
    /// How many choices have been made.
    pub chosen: usize,
    pub plans: Vec<Plan>,
    /// The numbers of the unknown plans that give the same rows whenever they are read.
    pub steady: BTreeSet<usize>,
    /// Those that are unique on a join's keys, each with the function that equates these and its side.
    pub unique: Vec<(usize, usize, usize)>,
    pub functions: Vec<Function>,
    numbers: usize,
    pub slots: Vec<Value>,
    /// What each question has been answered.
    pub answers: HashMap<String, Option<bool>>,
    /// Whether a list of expressions is also tried as its input's own columns.
    pub tries_identity: bool,
    /// The lists of which that is so, each with the row that it is over.
    pub maybe_identities: Vec<(Vec<Scalar>, Layout)>,
    /// That what `for` does to two inputs, it does to their combination.
    pub inductions: Vec<[PlanId; 2]>,
    /// The helpers that were called, with their contracts.
    pub contracts: BTreeSet<(&'static str, &'static str)>,
}

impl Model {
    pub fn new(choices: Choices, tries_identity: bool) -> Self {
        Self {
            choices,
            chosen: 0,
            plans: Vec::new(),
            steady: BTreeSet::new(),
            unique: Vec::new(),
            functions: Vec::new(),
            numbers: 0,
            slots: vec![Value::Other],
            answers: HashMap::default(),
            tries_identity,
            maybe_identities: Vec::new(),
            inductions: Vec::new(),
            contracts: BTreeSet::new(),
        }
    }

    /// Each of the options in turn, one for each run.
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        self.chosen += usize::from(options.len() > 1);
        options[self.choices.pick(options.len())].clone()
    }

    pub fn flip(&mut self) -> bool {
        self.pick(&[false, true])
    }

    pub fn number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    pub fn block(&mut self) -> Block {
        Block(self.number())
    }

    pub fn plan(&self, id: PlanId) -> &Plan {
        &self.plans[id.0]
    }

    pub fn layout(&self, id: PlanId) -> Layout {
        self.plan(id).layout.clone()
    }

    pub fn add(&mut self, node: Node, inputs: &[PlanId], layout: Layout) -> PlanId {
        self.plans.push(Plan {
            node,
            inputs: inputs.to_vec(),
            layout,
            variables: Vec::new(),
            kind: None,
        });
        PlanId(self.plans.len() - 1)
    }

    pub fn unknown_plan(&mut self, layout: Layout) -> PlanId {
        let number = self.number();
        self.add(Node::Unknown { number, is_lateral: false }, &[], layout)
    }

    /// One or more inputs that follow others in a set operation of this kind.
    pub fn others(&mut self, kind: SetKind, layout: &Layout) -> PlanId {
        let combined = self.unknown_plan(layout.clone());
        self.add(Node::Others(combination(kind)), &[combined], layout.clone())
    }

    /// An unknown function of a whole row.
    pub fn function(&mut self, role: Role, row: &Layout, owner: Option<PlanId>) -> Scalar {
        let (is_volatile, has_over) = (role != Role::Rank, matches!(role, Role::Values(_)));
        let ignored = BTreeSet::new();
        self.functions.push(Function {
            role,
            owner,
            is_volatile,
            has_over,
            ignored,
            is_moved: false,
            beneath: None,
            terms: Vec::new(),
            rejects: Vec::new(),
        });
        Scalar::Unknown(self.functions.len() - 1, columns(row))
    }

    pub fn block_of(&self, scalar: &Scalar) -> Block {
        match scalar {
            Scalar::Columns(layout) => layout[layout.len() - 1],
            Scalar::Nulls(block) => *block,
            Scalar::Simplified(inner) => self.block_of(inner),
            Scalar::Unknown(id, _) if let Role::Values(block) = self.functions[*id].role => block,
            _ => Block::ONE_COLUMN,
        }
    }

    /// The columns of all the inputs, as an operator's scalars see them.
    pub fn row_over(&self, inputs: &[PlanId]) -> Layout {
        inputs.iter().flat_map(|&input| self.layout(input)).collect()
    }

    pub fn layout_of(&self, node: &Node, inputs: &[PlanId]) -> Layout {
        match node {
            Node::Project(exprs) | Node::Calc { exprs, .. } => {
                exprs.iter().map(|expr| self.block_of(expr)).collect()
            }
            Node::Join(ty, _) | Node::Correlate(ty, _) if ty.projects_right() => {
                self.row_over(inputs)
            }
            Node::Join(JoinType::LeftMark, _) | Node::Correlate(JoinType::LeftMark, _) => {
                [self.layout(inputs[0]), vec![Block::ONE_COLUMN]].concat()
            }
            _ => self.layout(inputs[0]),
        }
    }

    /// Whether some unknown function in `scalars` may have a property.
    pub fn may(&self, scalars: &[Scalar], property: fn(&Function) -> bool) -> bool {
        scalars.iter().flat_map(Scalar::parts).any(|part| match part {
            Scalar::Unknown(id, _) => property(&self.functions[*id]),
            _ => false,
        })
    }

    pub fn for_functions(&mut self, scalars: &[Scalar], change: impl Fn(&mut Function)) {
        for part in scalars.iter().flat_map(Scalar::parts) {
            if let Scalar::Unknown(id, _) = part {
                self.change(*id, &change);
            }
        }
    }

    /// What is learnt of a function holds of each of its terms too.
    pub fn change(&mut self, id: usize, change: &impl Fn(&mut Function)) {
        change(&mut self.functions[id]);
        for term in self.functions[id].terms.clone() {
            self.change(term, change);
        }
    }

    /// Takes nothing to read the variables that a matched operator binds.
    pub fn forget_variables(&mut self, plan: PlanId) {
        self.functions.iter_mut().for_each(|it| _ = it.owner.take_if(|owner| *owner == plan));
    }

    pub fn bind(&mut self, slot: usize, value: Value) {
        if self.slots.len() <= slot {
            self.slots.resize(slot + 1, Value::Other);
        }
        self.slots[slot] = value;
    }

    /// The operators that patterns made.
    pub fn matched(&self) -> impl Iterator<Item = &Plan> {
        self.plans.iter().filter(|plan| plan.kind.is_some())
    }
}

impl Node {
    pub fn scalars(&self) -> Vec<Scalar> {
        match self {
            Self::Filter(scalars) | Self::Project(scalars) | Self::Sort { keys: scalars, .. } => {
                scalars.clone()
            }
            Self::Calc { exprs, condition } => [&exprs[..], condition].concat(),
            Self::Join(_, condition) | Self::Correlate(_, condition) => vec![condition.clone()],
            _ => Vec::new(),
        }
    }
}

impl Scalar {
    /// Itself and all that is inside it.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Unknown(_, args) | Self::Call(_, args) => {
                args.iter().flat_map(Self::parts).chain([self]).collect()
            }
            Self::Conjuncts(inner) | Self::Simplified(inner) => inner.parts(),
            _ => vec![self],
        }
    }

    /// The same without the marks of what only changes its form.
    pub fn plain(&self) -> &Self {
        if let Self::Simplified(inner) = self { inner.plain() } else { self }
    }

    /// The same over other columns.
    pub fn map_columns(&self, to: &impl Fn(&Layout) -> Modelled<Self>) -> Modelled<Self> {
        let all =
            |args: &[Self]| args.iter().map(|arg| arg.map_columns(to)).collect::<Modelled<_>>();
        Ok(match self {
            Self::Columns(layout) => to(layout)?,
            Self::Unknown(id, args) => Self::Unknown(*id, all(args)?),
            Self::Call(func, args) => Self::Call(*func, all(args)?),
            Self::Conjuncts(inner) => Self::Conjuncts(inner.map_columns(to)?.into()),
            Self::Simplified(inner) => Self::Simplified(inner.map_columns(to)?.into()),
            other => other.clone(),
        })
    }
}

pub(super) fn columns(row: &Layout) -> Vec<Scalar> {
    (1..=row.len()).map(|end| Scalar::Columns(row[..end].to_vec())).collect()
}

/// How the later inputs of a set operation combine.
pub(super) fn combination(kind: SetKind) -> SetKind {
    if kind == SetKind::Intersect { kind } else { SetKind::Union }
}

/// Whether it is an ASOF join, whose second condition has no model.
pub(super) fn is_closest(node: &Node) -> bool {
    matches!(node, Node::Join(JoinType::Asof | JoinType::LeftAsof, _))
}
