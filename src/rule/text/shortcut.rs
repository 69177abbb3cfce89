//! Trying a rule's first guard before its pattern.
//!
//! Most attempts end at that guard. Where it calls a helper on parts of the match, these are read
//! straight from the operators, which spares binding every variable.

use std::sync::Arc;

use super::attribute::Attribute;
use super::body::{Body, Check, Guard};
use super::datum::{Data, Datum};
use super::helpers::Helper;
use super::pattern::{Inputs, Items, Pattern};
use super::template::Template;
use crate::plan::Graph;
use crate::rule::Call;

pub(super) struct Shortcut {
    helper: Helper,
    /// Each with the number of the operand that it is a part of.
    arguments: Vec<(usize, Part)>,
    wanted: bool,
    text: Arc<str>,
}

#[derive(Clone, Copy)]
enum Part {
    Whole,
    Attribute(Attribute),
    Input(usize),
}

/// The part that each slot is bound to.
type Parts = Vec<(usize, (usize, Part))>;

/// `None` unless the pattern fits whatever its operands match.
fn find_parts(pattern: &Pattern, operands: &mut usize, parts: &mut Parts) -> Option<()> {
    let operand = *operands;
    let record = match pattern {
        Pattern::Fallible(_, inner) => return find_parts(inner, operands, parts),
        Pattern::As(slot, inner) => {
            parts.push((*slot, (operand, Part::Whole)));
            return find_parts(inner, operands, parts);
        }
        Pattern::Record(record) => record,
        _ => return None,
    };
    *operands += 1;
    for (attribute, pattern) in &record.attributes {
        let Pattern::Bind(slot) = pattern else { return None };
        parts.push((*slot, (operand, Part::Attribute(*attribute))));
    }
    let inputs = match &record.inputs {
        Inputs::Any => &[][..],
        Inputs::Listed(Items { first, rest: None }) if record.family.has_fixed_arity() => first,
        _ => return None,
    };
    for (at, input) in inputs.iter().enumerate() {
        match input {
            Pattern::Anything => {}
            Pattern::Bind(slot) => parts.push((*slot, (operand, Part::Input(at)))),
            operator => find_parts(operator, operands, parts)?,
        }
    }
    Some(())
}

impl Shortcut {
    pub fn of(pattern: &Pattern, body: &Body) -> Option<Self> {
        let Guard { check: Check::Test { condition, wanted }, text, fault: None } =
            body.guards.first()?
        else {
            return None;
        };
        let Template::Helper(helper, arguments) = condition else { return None };
        let mut parts = vec![(0, (0, Part::Whole))];
        find_parts(pattern, &mut 0, &mut parts)?;
        let part = |argument: &Template| match argument {
            Template::Slot(slot) => parts.iter().find(|it| it.0 == *slot).map(|it| it.1),
            _ => None,
        };
        let arguments = arguments.iter().map(part).collect::<Option<_>>()?;
        // A user's helper is called once for each match.
        helper.built_in?;
        Some(Self { helper: helper.clone(), arguments, wanted: *wanted, text: text.clone() })
    }

    /// Whether the guard fails. If so, the call is told.
    #[inline]
    pub fn declines(&self, graph: &mut Graph, call: &mut Call) -> bool {
        let mut values = Data::new();
        for &(operand, part) in &self.arguments {
            let rel = call[operand];
            let value = match part {
                Part::Whole => Some(Datum::Plan(rel)),
                Part::Attribute(attribute) => attribute.of_operator(graph, rel),
                Part::Input(at) => graph.inputs(rel).get(at).copied().map(Datum::Plan),
            };
            let Some(value) = value else { return false };
            values.push(value);
        }
        let answer = (self.helper.body)(graph, &mut values);
        let declines = !matches!(answer, Some(Datum::Truth(holds)) if holds == self.wanted);
        call.failed_guard = declines.then(|| self.text.clone());
        declines
    }
}
