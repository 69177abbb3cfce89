//! The outline of the scalars that a rule looks for. It guides the generator of plans, and has no
//! part in matching.

use crate::plan::{Func, SubQueryKind, Value};

/// Which of an operator's scalars a [`Sketch`] is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Condition,
    Exprs,
    Offset,
    Fetch,
}

#[derive(Clone, Debug)]
pub(crate) enum Sketch {
    Any,
    /// Anything, but the same wherever this number recurs.
    Variable(usize),
    Literal(Value),
    SubQuery(SubQueryKind),
    /// A call, or with no function a list. If it is open, more items may follow.
    Items {
        func: Option<Func>,
        items: Vec<Sketch>,
        open: bool,
    },
}
