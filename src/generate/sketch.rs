//! Generating the scalars that a rule's patterns spell out.

use itertools::Itertools;

use super::Maker;
use crate::plan::{Expr, Func, Is, Op, Rel, SubQueryKind, Type, TypeKind, Value};
use crate::rule::{Operand, Place, Sketch};
use crate::simplify;
use crate::util::deep;

const TEXT: Type = Type::new(TypeKind::Varchar).with_precision(5);

impl Maker<'_> {
    /// Gives `op` scalars of the shapes that `operand` sketches.
    pub(super) fn fill_in(&mut self, op: &mut Op, operand: &Operand, inputs: &[Rel]) {
        let columns = self.side_by_side(inputs);
        let doubles = self.style.has_doubles && columns.iter().any(|ty| ty.kind.is_approximate());
        self.number = if doubles { Type::DOUBLE } else { Type::INTEGER };
        for (place, sketch) in operand.sketches() {
            let ty = match place {
                Place::Condition => Some(Type::BOOLEAN),
                Place::Exprs => None,
                Place::Offset | Place::Fetch => Some(Type::INTEGER),
            };
            let is_count = matches!(place, Place::Offset | Place::Fetch);
            let exprs = match sketch {
                Sketch::Items { func: None, items, open } => {
                    let more = std::iter::repeat_n(
                        &Sketch::Any,
                        usize::from(*open && ty.is_none() && self.chance(50)),
                    );
                    items
                        .iter()
                        .chain(more)
                        .map(|item| match item {
                            Sketch::Any | Sketch::Variable(_) if is_count => {
                                self.literal(Type::INTEGER)
                            }
                            _ => self.drawn(item, &columns, ty),
                        })
                        .collect_vec()
                }
                Sketch::Variable(number) if !self.is_usable(*number, &columns) || is_count => {
                    let first =
                        op.scalars().first().copied().filter(|_| *place == Place::Condition);
                    self.drawn.extend(first.map(|condition| (*number, condition)));
                    continue;
                }
                Sketch::Any => continue,
                _ => vec![self.drawn(sketch, &columns, ty)],
            };
            let first = exprs.first().copied();
            match (&mut *op, place, first) {
                (Op::Filter(op), _, Some(first)) => op.condition = first,
                (Op::Join(op), _, Some(first)) => op.condition = first,
                (Op::Calc(op), Place::Condition, _) => op.condition = first,
                (Op::Calc(op), _, Some(_)) => {
                    (op.names, op.exprs) = (self.names(exprs.len()), exprs.into())
                }
                (Op::Project(op), _, Some(_)) => {
                    (op.names, op.exprs) = (self.names(exprs.len()), exprs.into())
                }
                (Op::Sort(op), Place::Offset, _) => op.offset = first,
                (Op::Sort(op), _, _) => op.fetch = first,
                _ => {}
            }
        }
    }

    /// Whether a variable has a scalar yet that also makes sense over these columns.
    fn is_usable(&self, variable: usize, columns: &[Type]) -> bool {
        let Some(&expr) = self.drawn.get(&variable) else { return false };
        let mut fits = self.graph.free_fields(expr).is_empty();
        self.graph.visit(expr, |part| {
            fits &= self
                .graph
                .as_column(part)
                .is_none_or(|at| columns.get(at) == Some(&self.graph.ty(part)));
            fits
        });
        fits
    }

    /// The type that a sketch has wherever it stands.
    fn evident_type(&self, sketch: &Sketch) -> Option<Type> {
        match sketch {
            Sketch::Variable(number) => self.drawn.get(number).map(|&expr| self.graph.ty(expr)),
            Sketch::SubQuery(kind) if *kind != SubQueryKind::Scalar => Some(Type::BOOLEAN),
            Sketch::Literal(Value::Bool(_)) => Some(Type::BOOLEAN),
            Sketch::Literal(Value::String(_)) => Some(TEXT),
            Sketch::Items { func: Some(func), .. } if func.is(Is::PREDICATE) => Some(Type::BOOLEAN),
            Sketch::Items { func: Some(func), .. } if func.is(Is::TEXT) => Some(TEXT),
            Sketch::Items { func: Some(Func::Cast), .. } => self.style.cast.map(|(_, to)| to),
            Sketch::Literal(Value::Exact(_)) => Some(self.number),
            Sketch::Items { func: Some(func), .. } if !func.is(Is::CONDITIONAL) => {
                Some(self.number)
            }
            _ => None,
        }
    }

    fn drawn(&mut self, sketch: &Sketch, columns: &[Type], ty: Option<Type>) -> Expr {
        let ty =
            ty.or_else(|| self.evident_type(sketch)).unwrap_or_else(|| self.some_type(columns));
        match sketch {
            Sketch::Variable(number) if self.is_usable(*number, columns) => self.drawn[number],
            Sketch::Variable(number) => {
                let expr = self.drawn(&Sketch::Any, columns, Some(ty));
                self.drawn.insert(*number, expr);
                expr
            }
            &Sketch::SubQuery(kind) => self.sub_query(kind, columns, ty),
            Sketch::Literal(Value::Null) => self.graph.null(ty),
            Sketch::Literal(value) => simplify::natural_literal(&mut self.graph, value.clone()),
            Sketch::Items { func: Some(func), items, open } => {
                let more = usize::from(*open && func.takes(items.len() + 1) && self.chance(60));
                let items =
                    items.iter().chain(std::iter::repeat_n(&Sketch::Any, more)).collect_vec();
                deep(|| self.drawn_call(*func, &items, columns, ty))
            }
            _ if ty.kind == TypeKind::Boolean => {
                self.condition(columns, self.style.scalar_depth / 2)
            }
            _ => self.value(columns, ty, self.style.scalar_depth / 2),
        }
    }

    /// Perhaps makes the first item of an AND or a CASE the guard of a column that the second may
    /// divide by, and gives that column.
    fn guard_for(&mut self, func: Func, items: &[&Sketch], columns: &[Type]) -> Option<Expr> {
        let (Func::And | Func::Case, &&Sketch::Variable(number)) = (func, items.first()?) else {
            return None;
        };
        let is_free = !self.is_usable(number, columns) && self.risks(self.style.divisions);
        let guard = *is_free.then(|| self.guarding_terms(columns))?.first()?;
        self.drawn.insert(number, guard);
        self.graph.args(guard).first().copied()
    }

    fn drawn_call(&mut self, func: Func, items: &[&Sketch], columns: &[Type], ty: Type) -> Expr {
        let is_test = |position: usize| {
            func == Func::Case && position.is_multiple_of(2) && position + 1 < items.len()
        };
        let mut values = items.iter().enumerate().filter(|&(position, _)| !is_test(position));
        let common = match values.find_map(|(_, item)| self.evident_type(item)) {
            Some(evident) => evident,
            None if let Some((from, _)) = self.style.cast.filter(|_| func == Func::Cast) => from,
            None if func == Func::Concat => TEXT,
            None if func.is(Is::PREDICATE) => self.some_type(columns),
            None => ty,
        };
        let guard = self.guard_for(func, items, columns);
        let arg = |(position, item): (usize, &&Sketch)| {
            let ty = match func.parameters().letter(position) {
                _ if is_test(position) => Type::BOOLEAN,
                'b' => Type::BOOLEAN,
                's' => TEXT,
                'd' => Type::new(TypeKind::Date),
                'i' | 'n' => Type::INTEGER,
                _ => common,
            };
            self.divisors = guard.filter(|_| position == 1).into_iter().collect();
            self.drawn(item, columns, Some(ty))
        };
        let args = items.iter().enumerate().map(arg).collect_vec();
        self.divisors.clear();
        match (func, &args[..]) {
            (Func::Cast, &[arg]) if self.graph.ty(arg).kind.is_numeric() => {
                let to = self.pick(&[Type::BIGINT, Type::INTEGER, Type::decimal(12, 1)]);
                let to = self.style.cast.map_or(to, |(_, to)| to);
                self.graph.typed_call(func, to.with_nullable(self.graph.ty(arg).nullable), args)
            }
            _ => self.graph.call(func, args),
        }
    }
}
