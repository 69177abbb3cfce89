//! The helpers that number and move columns, on a model.

use super::contracts::Answer;
use super::model::{Layout, Model, Modelled, Node, PlanId, Role, Scalar, Value, columns};
use super::result::known_scalars;
use crate::rule::text::datum::Sort;

/// Whether the block that ends `layout` is among `blocks`. Blocks of two rows may overlap in part.
fn is_among(layout: &Layout, blocks: &[Layout]) -> Modelled<bool> {
    match blocks.iter().all(|other| other.starts_with(layout) || layout.starts_with(other)) {
        true => Ok(blocks.contains(layout)),
        false => Err("a test of columns against a plan that they are not over".into()),
    }
}

/// The blocks of `row` from the one at `start` on.
fn blocks_from(row: &Layout, start: usize) -> Vec<Layout> {
    (start + 1..=row.len()).map(|end| row[..end].to_vec()).collect()
}

/// The row that has just `blocks`, in that order.
fn row_of(blocks: &[Layout]) -> Layout {
    blocks.iter().map(|layout| layout[layout.len() - 1]).collect()
}

pub(super) fn concatenate(sort: Sort, parts: Vec<Value>) -> Value {
    let known = |part| if let Value::Columns(blocks) = part { Some(blocks) } else { None };
    let Some(mut blocks) =
        parts.into_iter().map(known).collect::<Option<Vec<_>>>().map(|it| it.concat())
    else {
        return Value::Other;
    };
    if blocks.iter().any(|block| is_among(block, &blocks).is_err()) {
        return Value::Other;
    } else if sort == Sort::Columns {
        blocks.sort_by_key(Vec::len);
        blocks.dedup();
    }
    Value::Columns(blocks)
}

impl Model {
    /// The blocks that a set of columns, or a plan in its place, stands for.
    pub fn blocks(&self, value: &Value) -> Option<Vec<Layout>> {
        match value {
            Value::Columns(blocks) => Some(blocks.clone()),
            Value::Plan(plan) => Some(blocks_from(&self.layout(*plan), 0)),
            _ => None,
        }
    }

    /// Takes `scalars` to read only `blocks`, or none of them.
    pub fn restrict(
        &mut self,
        scalars: &[Scalar],
        blocks: &[Layout],
        inside: bool,
    ) -> Modelled<()> {
        for scalar in scalars {
            match scalar {
                // A block may have no columns at all.
                Scalar::Columns(layout) if is_among(layout, blocks)? != inside => {
                    return Err("a test of bare columns".into());
                }
                Scalar::Conjuncts(_) | Scalar::Simplified(_) => {
                    return Err("a test of the columns of a helper's result".into());
                }
                Scalar::Call(_, args) => self.restrict(args, blocks, inside)?,
                Scalar::Unknown(id, args) => {
                    self.change(*id, &|it| it.is_moved = true);
                    for (at, arg) in args.iter().enumerate() {
                        match arg {
                            _ if self.functions[*id].ignored.contains(&at) => {}
                            Scalar::Columns(layout) if is_among(layout, blocks)? == inside => {}
                            Scalar::Columns(_) => self.change(*id, &|it| _ = it.ignored.insert(at)),
                            _ => return Err("a test of the columns of a nested expression".into()),
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Takes a condition not to be TRUE when all of `blocks` are NULL, if that can be said of it.
    pub fn reject_nulls(&mut self, condition: &Value, blocks: &[Layout]) {
        let Value::Scalar(Scalar::Unknown(id, args)) = condition else { return };
        let place =
            |block: &Layout| args.iter().position(|it| *it == Scalar::Columns(block.clone()));
        self.functions[*id].rejects.extend(blocks.iter().map(place).collect::<Option<_>>());
    }

    /// Takes an unknown plan to be unique on the keys by which `join` reads it as its input `side`.
    pub fn make_unique(&mut self, plan: PlanId, join: PlanId, side: usize) {
        let (join, node) = (self.plan(join).clone(), self.plan(plan).node.clone());
        let (Node::Join(_, Scalar::Unknown(id, args)), Node::Unknown { number, is_lateral: false }) =
            (join.node, node)
        else {
            return;
        };
        let is_untouched =
            self.functions[id].terms.is_empty() && self.functions[id].ignored.is_empty();
        if join.inputs[side] == plan
            && is_untouched
            && args == columns(&self.row_over(&join.inputs))
        {
            let (mut keys, rest) = (self.functions[id].clone(), self.functions[id].clone());
            (keys.role, keys.is_volatile) =
                (Role::KeysEqual(self.layout(join.inputs[0]).len()), false);
            keys.rejects.clear();
            let first = self.functions.len();
            self.functions.extend([keys, rest]);
            self.functions[id].terms = vec![first, first + 1];
            self.unique.push((number, first, side));
        }
    }

    /// The helpers that give the numbers of columns.
    pub fn numbers(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        let sides = |plan: PlanId| match (&self.plan(plan).node, &self.plan(plan).inputs[..]) {
            (Node::Join(..) | Node::Correlate(..), &[left, right]) => {
                Some((self.layout(left), self.row_over(&[left, right])))
            }
            _ => None,
        };
        Some(Value::Columns(match (name, args) {
            ("all-columns", [plan]) => self.blocks(plan)?,
            ("left-columns", &[Value::Plan(join)]) => blocks_from(&sides(join)?.0, 0),
            ("right-columns", &[Value::Plan(join)]) => {
                sides(join).map(|(left, both)| blocks_from(&both, left.len()))?
            }
            ("left-keys" | "right-keys", &[Value::Plan(join)])
                if matches!(self.plan(join).node, Node::Join(..)) =>
            {
                return Some(Value::JoinKeys(join, usize::from(name == "right-keys")));
            }
            ("inverse", [Value::Columns(order)]) => {
                let old =
                    order.iter().max_by_key(|it| it.len()).filter(|it| it.len() == order.len())?;
                let place = |block: &Layout| {
                    Some(row_of(&order[..=order.iter().position(|it| it == block)?]))
                };
                blocks_from(old, 0).iter().map(place).collect::<Option<_>>()?
            }
            _ => return None,
        }))
    }

    /// The helpers that give scalars over other columns.
    pub fn moved(&mut self, name: &str, args: &[Value]) -> Answer {
        let scalars = known_scalars(args[0].clone())?;
        let unread = |layout: &Layout| Scalar::Nulls(layout[layout.len() - 1]);
        let moved = |this: &mut Self, to: &dyn Fn(&Layout) -> Scalar| {
            this.for_functions(&scalars, |it| it.is_moved = true);
            scalars
                .iter()
                .map(|it| it.map_columns(&|layout| Ok(to(layout))))
                .collect::<Modelled<Vec<_>>>()
        };
        let mut result = match (name, &args[1]) {
            ("shift-past", &Value::Plan(left)) => {
                let left = self.layout(left);
                moved(self, &|layout| Scalar::Columns([&left[..], layout].concat()))?
            }
            ("shift-back" | "renumber", _) if !self.flip() => return Ok(None),
            ("shift-back", &Value::Plan(left)) => {
                let left = self.layout(left);
                self.restrict(&scalars, &blocks_from(&left, 0), false)?;
                moved(self, &|layout| match layout.strip_prefix(&left[..]) {
                    Some(rest @ [_, ..]) => Scalar::Columns(rest.to_vec()),
                    _ => unread(layout),
                })?
            }
            ("renumber", Value::Columns(order)) => {
                self.restrict(&scalars, order, true)?;
                moved(self, &|layout| match order.iter().position(|it| it == layout) {
                    Some(at) => Scalar::Columns(row_of(&order[..=at])),
                    None => unread(layout),
                })?
            }
            ("substitute", Value::Scalars(exprs)) => {
                if self.may(exprs, |it| it.is_volatile) || exprs.iter().any(|it| self.is_terms(it))
                {
                    return Err("a substitution of expressions that may be volatile".into());
                }
                self.check_columns(&scalars, &exprs.iter().map(|it| self.block_of(it)).collect())?;
                // Only a column that is ignored can be past the end.
                moved(self, &|layout| {
                    exprs.get(layout.len() - 1).cloned().unwrap_or(unread(layout))
                })?
            }
            _ => return Err(format!("this call of `{name}`")),
        };
        Ok(match args[0] {
            Value::Scalar(_) => result.pop().map(Value::Scalar),
            Value::Scalars(_) => Some(Value::Scalars(result)),
            _ => return Err(format!("`{name}` on sort keys")),
        })
    }
}
