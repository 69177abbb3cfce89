//! `MULTISET[...]`, and the operators of multisets and arrays.

use itertools::Itertools;
use sqlparser::ast::{self, Expr};

use super::{At, Resolver};
use crate::Result;
use crate::format::sql::tree::{Form, Has, Term};
use crate::plan::{Func, SubQueryKind, Type, TypeKind};

impl<'a> Resolver<'a> {
    pub(super) fn multiset(&mut self, call: &'a ast::Function) -> Result<Term> {
        let mut elements = Vec::new();
        for element in self.arguments(call)? {
            let term = self.scalar(element)?;
            elements.push(self.forbid(
                term,
                Has::AGGREGATE | Has::OVER,
                element,
                "MULTISET[...]",
            )?);
        }
        if elements.is_empty() {
            return Err(self.error(call, "MULTISET[...] needs an element"));
        }
        let element = self.unify(&mut elements.clone(), call)?;
        let rows = elements.iter().map(|&element| self.row_parts(element)).collect_vec();
        let Ok(width) = rows.iter().map(Vec::len).all_equal_value() else {
            return Err(self.error(call, "the rows of a multiset must be equally wide"));
        };
        if self.common_type(&self.types(&elements)).is_none() {
            return Err(self.error(call, "the elements of a multiset must be of one type"));
        }
        let ty = self.graph.type_table_mut().collection(TypeKind::Multiset, element);
        Ok(self.tree.add(Form::Multiset { width }, ty, rows.concat()))
    }

    /// A call of `func`, which stands after `left`, and before `right` if it takes two operands.
    pub(super) fn collection_operator(
        &mut self,
        func: Func,
        left: &'a Expr,
        right: &'a Expr,
        at: At,
    ) -> Result<Term> {
        let operands = &[left, right][..func.parameters().min()];
        let args =
            self.fitted(func.stock_name().unwrap_or_default(), func.parameters(), operands, at)?;
        if let [a, b] = *args {
            let own = if func == Func::MemberOf { self.ty(a) } else { self.element_type(a) };
            self.check_comparable(own, self.element_type(b), at)?;
        }
        Ok(self.call(func, args))
    }

    fn element_type(&self, collection: Term) -> Type {
        self.graph.type_table().element(self.ty(collection)).unwrap_or(Type::UNKNOWN)
    }

    /// `value < SOME (items)` and its kin, where `items` is a collection.
    pub(super) fn quantified_collection(
        &mut self,
        kind: SubQueryKind,
        mut value: Term,
        mut items: Term,
        at: At,
    ) -> Result<Term> {
        let element = self.element_type(items);
        let own = if self.is_untyped(value) { element } else { self.ty(value) };
        self.check_comparable(own, element, at)?;
        if let Some(common) = self.comparison_type(own, element) {
            value = self.coerce(value, common);
            if !element.equals_sans_nullability(common) {
                let (kind, element) = (self.ty(items).kind, common.with_nullable(element.nullable));
                let ty = self.graph.type_table_mut().collection(kind, element);
                items = self.cast(items, ty);
            }
        }
        let func = Func::from_name(&kind.name()).expect("each quantifier is a function too");
        Ok(self.call(func, [value, items]))
    }
}
