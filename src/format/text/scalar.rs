//! Scalar expressions in plan text.

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::literal::Literal;
use super::{Binder, paste, word_length};
use crate::plan::{Expr, Exprs, Func, SubQueryKind, Type, TypeKind, Value, check_sub_query, print};
use crate::util::deep;
use crate::{Error, Result};

/// An argument whose type may depend on the others.
enum Operand {
    Typed(Expr),
    Literal(Literal),
    Parameter(usize),
}

type Operands = SmallVec<[Operand; 2]>;

impl<'s> Binder<'s> {
    pub(super) fn scalar(&mut self, text: &mut Cursor<'s>) -> Result<Expr> {
        self.scalar_as(text, Type::UNKNOWN)
    }

    pub(super) fn condition(&mut self, text: &mut Cursor<'s>) -> Result<Expr> {
        self.scalar_as(text, Type::BOOLEAN)
    }

    /// A scalar that has the type `expected` if it is a dynamic parameter or a bare NULL.
    pub(super) fn scalar_as(&mut self, text: &mut Cursor<'s>, expected: Type) -> Result<Expr> {
        let operand = self.operand(text)?;
        Ok(self.settle(operand, expected))
    }

    fn settle(&mut self, operand: Operand, expected: Type) -> Expr {
        let graph = &mut self.draft.graph;
        match operand {
            Operand::Typed(expr) => expr,
            Operand::Literal(Literal { value: Value::Null, ty, is_typed: false }) => {
                graph.null(if ty.kind == TypeKind::Null { expected } else { ty })
            }
            Operand::Literal(literal) => graph.literal(literal.value, literal.ty),
            Operand::Parameter(index) => {
                let ty = self.parameters.entry(index).or_insert(expected.with_nullable(true));
                graph.parameter(index, *ty)
            }
        }
    }

    fn operand(&mut self, text: &mut Cursor<'s>) -> Result<Operand> {
        let mut expr = if text.eat_before_digit("$") {
            let index = self.column_index(text)?;
            self.draft.graph.column(index, self.scope.column_type(index))
        } else if text.eat_before_digit("?") {
            return Ok(Operand::Parameter(text.number::<u32>()? as usize));
        } else if let Some(literal) = self.literal(text)? {
            return Ok(Operand::Literal(literal));
        } else {
            deep(|| self.compound(text))?
        };
        while text.eat(".") {
            expr = self.field(expr, text)?;
        }
        Ok(Operand::Typed(expr))
    }

    fn compound(&mut self, text: &mut Cursor<'s>) -> Result<Expr> {
        let start = text.offset();
        if text.eat_before_digit("$cor") {
            return self.variable(text);
        } else if text.eat_before_digit("$t") {
            return self.step(text);
        } else if text.eat_before_digit("node(") {
            return self.input_field(text);
        } else if text.rest().starts_with('(') {
            return self.lambda(text, &[]);
        }
        let (word, after) = text.rest().split_at(word_length(text.rest()));
        if !after.starts_with('(')
            && let Some(expr) = self.bare_name(word)
        {
            text.take(word.len());
            return Ok(expr);
        }
        let here = *text;
        let name = text.until(|c| matches!(c, '(' | ')' | ',' | '[' | ']' | '\'' | '\n'));
        if name.is_empty() || !text.eat("(") {
            return Err(match word.starts_with(char::is_alphabetic) {
                true => text.place_since(start, paste::columns_by_name()),
                false => here.expected("an expression"),
            });
        }
        self.call(name, text)
            .map_err(|error| error.at(self.source.place(start..start + name.len())))
    }

    /// A lambda's parameter, or a function that needs no brackets.
    fn bare_name(&mut self, word: &str) -> Option<Expr> {
        if let Some(&(_, expr)) = self.scope.lambda.iter().rev().find(|(name, _)| *name == word) {
            return Some(expr);
        }
        let func = Func::from_name(word).filter(|func| func.is_bare())?;
        Some(self.draft.graph.call(func, []))
    }

    /// Reads on from after the opening bracket.
    fn call(&mut self, name: &str, text: &mut Cursor<'s>) -> Result<Expr> {
        let (name, distinct) = (self.stock_spelling(name), text.eat("DISTINCT "));
        let mut operands = Operands::new();
        let mut more = !text.eat(")");
        while more {
            if let Some(&(root, end)) = self.outline.sub_queries.get(&text.offset()) {
                text.take(end - text.offset());
                text.expect(")")?;
                return self.sub_query(name, operands, root);
            }
            let operand = match text.rest().starts_with('(') {
                true => Operand::Typed(deep(|| self.lambda(text, &operands))?),
                false => self.operand(text)?,
            };
            operands.push(operand);
            more = text.comma();
            if !more && !text.eat(")") {
                return Err(text.expected("`,` or `)`"));
            }
        }
        let args = self.arguments(Func::from_name(name), operands);
        let ignore_nulls = text.eat(" IGNORE NULLS");
        if text.eat(" OVER (") {
            return self.over(name, args, distinct, ignore_nulls, text);
        } else if distinct || ignore_nulls {
            return Err(text.expected("`OVER`"));
        }
        let stated = if text.eat(":") { Some(self.ty(text)?) } else { None };
        let restated = self.foreign_call(name, &args);
        restated.map_or_else(|| self.draft.call(name, args, stated), Ok)
    }

    /// Gives the operands the types that the text leaves out.
    fn arguments(&mut self, func: Option<Func>, mut operands: Operands) -> Exprs {
        let mut expected = match func {
            Some(Func::And | Func::Or | Func::Not) => Type::BOOLEAN,
            _ => Type::UNKNOWN,
        };
        if let (Some(func), 2) = (func, operands.len()) {
            let passes_type = matches!(func, Func::Mod | Func::Like | Func::Concat);
            for (own, other) in [(0, 1), (1, 0)] {
                let beside_literal = matches!(operands[other], Operand::Literal(_));
                let Some(ty) = self.implied_type(&operands[other]) else { continue };
                match &mut operands[own] {
                    Operand::Parameter(_) if passes_type || func.is_simple_binary() => {
                        expected = ty
                    }
                    Operand::Literal(literal) if func.is_simple_binary() && !literal.is_typed => {
                        let is_plain =
                            !print::shows_type(&self.draft.graph, &literal.value, literal.ty);
                        if !(is_plain && beside_literal) {
                            self.adopt_type(literal, func, ty);
                        }
                    }
                    _ => {}
                }
            }
        }
        operands.into_iter().map(|operand| self.settle(operand, expected)).collect()
    }

    /// The type that an operand can pass on to the one beside it.
    fn implied_type(&self, operand: &Operand) -> Option<Type> {
        match operand {
            Operand::Typed(expr) => Some(self.draft.graph.ty(*expr)),
            Operand::Literal(Literal { value, ty, .. }) => {
                (!print::shows_type(&self.draft.graph, value, *ty)).then_some(*ty)
            }
            Operand::Parameter(index) => {
                Some(self.parameters.get(index).copied().unwrap_or(Type::UNKNOWN))
            }
        }
    }

    fn sub_query(&mut self, name: &str, operands: Operands, root: usize) -> Result<Expr> {
        let kind = SubQueryKind::from_name(name);
        let kind = kind.ok_or_else(|| Error::input(format!("`{name}` cannot take a sub-query")))?;
        let args = self.arguments(None, operands);
        let plan = self.operator(root)?;
        if self.is_strict {
            check_sub_query(&self.draft.graph, kind, &args, plan)?;
        }
        Ok(self.draft.graph.sub_query(kind, &args, plan))
    }

    /// A lambda whose parameters range over the collection among `before`.
    fn lambda(&mut self, text: &mut Cursor<'s>, before: &[Operand]) -> Result<Expr> {
        let element =
            |operand: &Operand| self.draft.graph.type_table().element(self.implied_type(operand)?);
        let ty = before.iter().take(2).find_map(element).unwrap_or(Type::UNKNOWN);
        text.expect("(")?;
        let names: Vec<_> = text.list(")", |text| Ok(text.word()))?;
        text.expect(" -> ")?;
        let (graph, outer) = (&mut self.draft.graph, self.scope.lambda.len());
        let parameter =
            |(index, name): (usize, &&str)| graph.lambda_parameter(index, graph.name(name), ty);
        let parameters: Vec<_> = names.iter().enumerate().map(parameter).collect();
        self.scope.lambda.extend(names.into_iter().zip(parameters.iter().copied()));
        let body = self.scalar(text)?;
        self.scope.lambda.truncate(outer);
        Ok(self.draft.graph.lambda(&parameters, body))
    }

    /// A step of a Calc, after its `$t`.
    fn step(&mut self, text: &mut Cursor<'s>) -> Result<Expr> {
        let start = text.offset() - "$t".len();
        let number: usize = text.number()?;
        let step = self.scope.steps.get(number).copied();
        step.ok_or_else(|| {
            text.error_since(start, format!("there is no step $t{number} before this"))
        })
    }

    /// A field of a HyperGraph's input, after its `node(`.
    fn input_field(&mut self, text: &mut Cursor<'s>) -> Result<Expr> {
        let start = text.offset();
        let input: usize = text.number()?;
        text.expect(")_field(")?;
        let field: usize = text.number::<u32>()? as usize;
        text.expect(")")?;
        let graph = &mut self.draft.graph;
        let ty = match self.scope.inputs.get(input) {
            Some(&rel) if !self.is_strict || graph.has_unknown_width(rel) => Some(Type::UNKNOWN),
            rel => rel.and_then(|&rel| graph.peek_types(rel).get(field).copied()),
        };
        let ty = ty.ok_or_else(|| text.error_since(start, "there is no such input or field"))?;
        Ok(graph.input_field(input, field, ty))
    }
}
