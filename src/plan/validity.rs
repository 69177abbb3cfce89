//! Whether an operator fits its inputs.

use super::{
    Class, Collation, Columns, Distribution, Expr, Graph, Kind, Op, Rel, SubQueryKind, TypeKind,
};

impl Kind {
    /// The fewest and the most inputs that an operator of this kind and class may have.
    #[inline]
    fn input_counts(self, class: Option<&Class>) -> (usize, usize) {
        class.and_then(Class::arity).map_or(self.arity().into_inner(), |n| (n, n))
    }

    /// Says what is wrong if an operator of this kind, called `name`, cannot have `count` inputs.
    pub(crate) fn check_inputs(
        self,
        name: &str,
        class: Option<&Class>,
        count: usize,
    ) -> Result<(), String> {
        let (least, most) = self.input_counts(class);
        if (least..=most).contains(&count) {
            return Ok(());
        }
        let bound = if most > least { "at least " } else { "" };
        let plural = if least == 1 { "" } else { "s" };
        Err(format!("{name} takes {bound}{least} input{plural}, but has {count}"))
    }
}

impl Graph {
    /// Says what is wrong with the operator at `rel`, if anything. Its inputs are not checked.
    ///
    /// Readers call this on every operator, and the planner on those that users' rules build, so
    /// that other code can index columns and inputs freely.
    pub fn check(&self, rel: Rel) -> Result<(), String> {
        let (head, inputs, kind) = (self.head(rel), self.inputs(rel), self.kind(rel));
        let (least, most) = kind.input_counts(head.class.as_ref());
        if inputs.len() < least || inputs.len() > most {
            kind.check_inputs(self.class_name(rel), head.class.as_ref(), inputs.len())?;
        }
        // The others are judged without their lists of scalars, which take time to fill in.
        let whole;
        let op = match kind {
            Kind::Values | Kind::Window => {
                whole = self.op(rel);
                &whole
            }
            _ => &head.op,
        };
        let widths = inputs.iter().map(|&input| self.peek_types(input).len());
        let width: usize = widths.clone().sum();
        let needed = match op {
            Op::Custom(_) | Op::TableFunction(_) => 0,
            op => self.columns_end(self.handle(rel).node).max(self.attributes_end(op)),
        };
        if needed > width {
            return Err(format!("column ${} is out of range: the input has {width}", needed - 1));
        }
        let has_condition = matches!(self.kind(rel), Kind::Filter | Kind::Join)
            || matches!(op, Op::Calc(calc) if calc.condition.is_some());
        let condition = has_condition.then(|| self.scalar_children(rel)[0]);
        if let Some(kind) = condition.map(|condition| self.ty(condition).kind)
            && !kind.is_unknown()
            && !matches!(kind, TypeKind::Boolean | TypeKind::Null | TypeKind::Any)
        {
            return Err(format!("the condition is {}, not BOOLEAN", kind.name()));
        }
        let own_width = self.peek_types(rel).len();
        match op {
            Op::SetOp(_)
                if widths.clone().any(|width| width != own_width)
                    && !inputs.iter().any(|&input| self.has_unknown_width(input)) =>
            {
                Err("the inputs have different numbers of columns".into())
            }
            Op::HyperGraph(op)
                if op
                    .edges
                    .iter()
                    .any(|edge| edge.left.union(&edge.right).end() > widths.len()) =>
            {
                Err(format!("an edge goes past the {} inputs", widths.len()))
            }
            Op::Values(values) if values.cells.len() != values.count * own_width => {
                Err(format!("every row must have {own_width} values"))
            }
            Op::Correlate(op) if Some(op.required.end()) > widths.clone().next() => {
                Err(format!("the required columns {} are not all in the left input", op.required))
            }
            Op::Aggregate(op) if op.grouping_sets().iter().any(|set| !set.is_subset(&op.group)) => {
                Err(format!("a grouping set is not within the group {}", op.group))
            }
            _ => match self.own_names(rel) {
                Some(names) if names.len() != own_width => {
                    Err(format!("there are {} names for {own_width} columns", names.len()))
                }
                _ => Ok(()),
            },
        }
    }

    /// One more than the highest input column that the operator names outside its scalars.
    fn attributes_end(&self, op: &Op) -> usize {
        fn end(columns: impl Iterator<Item = usize>) -> usize {
            columns.max().map_or(0, |column| column.saturating_add(1))
        }
        let keys_end = |collation: &Collation| end(collation.iter().map(|key| key.key));
        match op {
            Op::Sort(sort) => keys_end(&sort.collation),
            Op::Aggregate(op) => end(op.calls.iter().flat_map(|c| c.columns())).max(op.group.end()),
            Op::Exchange(op) => {
                let keys = match &op.distribution {
                    Distribution::Hash(keys) | Distribution::Range(keys) => keys.as_slice(),
                    _ => &[],
                };
                end(keys.iter().copied()).max(op.collation.as_ref().map_or(0, keys_end))
            }
            Op::Window(op) => (op.groups.iter())
                .map(|group| {
                    let args = group.calls.iter().flat_map(|call| call.args.iter());
                    let args_end = args.map(|&arg| self.columns_end(arg)).max().unwrap_or(0);
                    let keys_end = Columns::end(&group.partition).max(keys_end(&group.order));
                    keys_end.max(args_end.saturating_sub(op.constants.len()))
                })
                .max()
                .unwrap_or(0),
            _ => 0,
        }
    }
}

/// Refuses a sub-query whose plan has another number of columns than its kind needs.
pub(crate) fn check_sub_query(
    graph: &Graph,
    kind: SubQueryKind,
    args: &[Expr],
    plan: Rel,
) -> crate::Result<()> {
    let (count, width) = (args.len(), graph.peek_types(plan).len());
    let is_open = graph.peek_types(plan).iter().all(|ty| ty.kind.is_unknown());
    let fits = match kind {
        SubQueryKind::In | SubQueryKind::Some(_) | SubQueryKind::All(_) => {
            count > 0 && (count == width || is_open)
        }
        SubQueryKind::Scalar => count == 0 && width > 0,
        _ => count == 0,
    };
    let message = || format!("`{}` cannot take {count} values and {width} columns", kind.name());
    if fits { Ok(()) } else { Err(crate::Error::input(message())) }
}
