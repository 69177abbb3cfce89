//! `MULTISET[...]`, which Calcite collects from rows and joins to the input of its clause.

use super::{Frame, Lowering};
use crate::Result;
use crate::format::sql::tree::Term;
use crate::plan::{
    Class, Expr, Func, Join, JoinType, Kind, Rel, Row, SubQueryKind, TypeKind, Unknown,
};

impl Lowering<'_> {
    /// Builds a clause over `input`, and gives `input` with the clause's multisets joined to it.
    pub(super) fn joining<T>(
        &mut self,
        input: Option<Rel>,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Option<Rel>)> {
        self.allow_joins(input);
        Ok((build(self)?, self.take_joined()))
    }

    pub(super) fn allow_joins(&mut self, input: Option<Rel>) {
        let frame = self.frame();
        (frame.takes_joins, frame.joined) = (true, input);
    }

    pub(super) fn take_joined(&mut self) -> Option<Rel> {
        self.frame().takes_joins = false;
        self.frame().joined.take()
    }

    /// In a clause that takes no joins, it is a sub-query.
    pub(super) fn multiset(&mut self, cells: &[Term], width: usize) -> Result<Expr> {
        let mut rows = self.within(Frame::default(), |this| this.listed_rows(cells, width))?;
        let scope = self.frame().scope;
        let variable = self.bind_plan(scope, &mut rows);
        if !self.frame().takes_joins {
            return Ok(self.graph.sub_query(SubQueryKind::Multiset, &[], rows));
        }
        let (collect, always) = (self.collect(rows), self.graph.boolean(true));
        let joined = match (self.frame().joined, variable) {
            (None, _) => collect,
            (Some(input), None) => {
                self.graph.add(Join::new(JoinType::Inner, always), &[input, collect])
            }
            (Some(input), Some(variable)) => {
                self.correlate(JoinType::Inner, variable, [input, collect], always)
            }
        };
        self.frame().joined = Some(joined);
        let column = self.graph.column_of(joined, self.graph.width(joined) - 1);
        Ok(if width == 1 { self.graph.call(Func::Slice, [column]) } else { column })
    }

    fn collect(&mut self, rows: Rel) -> Rel {
        let element = self.graph.row_as_type(rows);
        let ty = self.graph.type_table_mut().collection(TypeKind::Multiset, element);
        let row = Row { types: [ty].into(), names: [self.graph.name("EXPR$0")].into() };
        let (class, field) =
            (Class::new("Collect", Kind::Other), ("field".into(), "EXPR$0".into()));
        self.graph.add_as(Some(class), vec![field], Unknown::new(row), &[rows])
    }
}
