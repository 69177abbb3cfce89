//! Window functions and the Window operator in plan text.

use itertools::Itertools;

use super::Binder;
use super::attributes::{Attributes, whole};
use super::cursor::Cursor;
use crate::Result;
use crate::plan::{
    AggFunc, Direction, Exclusion, Expr, Exprs, Frame, FrameBound, Nulls, Over, Rel, SortKey,
    Window, WindowCall, WindowGroup,
};

/// The frame of a window that states none.
fn default_frame(is_ordered: bool) -> Frame {
    let upper = if is_ordered { FrameBound::CurrentRow } else { FrameBound::UnboundedFollowing };
    Frame::new(false, FrameBound::UnboundedPreceding, upper)
}

/// Takes a keyword and the spaces around it.
fn keyword(text: &mut Cursor, keyword: &str) -> bool {
    text.skip_spaces();
    let found = text.eat_word(keyword);
    text.skip_spaces();
    found
}

fn exclusion(text: &mut Cursor) -> Exclusion {
    let all = [Exclusion::CurrentRow, Exclusion::Ties, Exclusion::Group];
    all.into_iter().find(|kind| keyword(text, kind.clause())).unwrap_or(Exclusion::NoOthers)
}

impl<'s> Binder<'s> {
    /// Reads on from after `OVER (`.
    pub(super) fn over(
        &mut self,
        name: &str,
        args: Exprs,
        distinct: bool,
        ignore_nulls: bool,
        text: &mut Cursor<'s>,
    ) -> Result<Expr> {
        let func = self.draft.aggregate(name, args.len());
        let (mut partition, mut order) = (Vec::new(), Vec::new());
        if keyword(text, "PARTITION BY") {
            partition = text.separated(|text| self.scalar(text))?;
        }
        if keyword(text, "ORDER BY") {
            order = text.separated(|text| self.order_key(text))?;
        }
        let rows = keyword(text, "ROWS");
        let mut frame = if rows || keyword(text, "RANGE") {
            match keyword(text, "BETWEEN") {
                true => self.frame(rows, " AND ", text)?,
                false => Frame::new(rows, self.bound(text)?, FrameBound::CurrentRow),
            }
        } else if func == AggFunc::RowNumber {
            Frame { rows: true, ..default_frame(true) }
        } else {
            default_frame(!order.is_empty())
        };
        frame.exclude = exclusion(text);
        text.expect(")")?;
        let ty = self.draft.window_type(func, &args, frame);
        let call = WindowCall { distinct, ignore_nulls, ..WindowCall::new(func, args, ty) };
        let stated_nulls = order.iter().positions(|&(_, is_stated)| is_stated).collect();
        let order = order.into_iter().map(|(key, _)| key).collect();
        let over = Over { stated_nulls, ..Over::new(call, partition.into(), order, frame) };
        Ok(self.draft.graph.over(over))
    }

    /// A key, and whether it says that NULL sorts where it would anyway.
    fn order_key(&mut self, text: &mut Cursor<'s>) -> Result<(SortKey<Expr>, bool)> {
        let expr = self.scalar(text)?;
        let direction =
            if keyword(text, "DESC") { Direction::Descending } else { Direction::Ascending };
        let nulls = match () {
            () if keyword(text, "NULLS FIRST") => Some(Nulls::First),
            () if keyword(text, "NULLS LAST") => Some(Nulls::Last),
            () => None,
        };
        let usual = direction.default_nulls();
        Ok((SortKey { key: expr, direction, nulls: nulls.unwrap_or(usual) }, nulls == Some(usual)))
    }

    fn frame(&mut self, rows: bool, and: &str, text: &mut Cursor<'s>) -> Result<Frame> {
        let lower = self.bound(text)?;
        text.expect(and)?;
        Ok(Frame::new(rows, lower, self.bound(text)?))
    }

    fn bound(&mut self, text: &mut Cursor<'s>) -> Result<FrameBound> {
        Ok(match () {
            () if text.eat("UNBOUNDED PRECEDING") => FrameBound::UnboundedPreceding,
            () if text.eat("UNBOUNDED FOLLOWING") => FrameBound::UnboundedFollowing,
            () if text.eat("CURRENT ROW") => FrameBound::CurrentRow,
            () => match self.scalar(text)? {
                offset if text.eat(" PRECEDING") => FrameBound::Preceding(offset),
                offset if text.eat(" FOLLOWING") => FrameBound::Following(offset),
                _ => return Err(text.expected("`PRECEDING` or `FOLLOWING`")),
            },
        })
    }

    pub(super) fn window(&mut self, attributes: &mut Attributes<'s>, input: Rel) -> Result<Window> {
        let constants =
            attributes.optional("constants", |text| text.bracketed(|t| self.scalar(t)))?;
        let constants = constants.unwrap_or_default();
        // The constants are referred to as columns after the input's.
        let types = constants.iter().map(|&constant| self.draft.graph.ty(constant));
        self.scope.types = self.scope.types.iter().copied().chain(types).collect();
        let mut groups = Vec::new();
        while let Some(attribute) = attributes.next_if(|a| a.name.starts_with("window#")) {
            groups.push(whole(attribute.value, |text| self.window_group(text))?);
        }
        self.scope.usage.end = self.scope.usage.end.saturating_sub(constants.len());
        let names = self.draft.window_names(input, &groups);
        Ok(Window::new(groups, constants, names))
    }

    fn window_group(&mut self, text: &mut Cursor<'s>) -> Result<WindowGroup> {
        text.expect("window(")?;
        let partition = if keyword(text, "partition") { self.columns(text)? } else { [].into() };
        let order = if keyword(text, "order by") { self.collation(text)? } else { [].into() };
        let rows = keyword(text, "rows between");
        let mut frame = match rows || keyword(text, "range between") {
            true => self.frame(rows, " and ", text)?,
            false => default_frame(!order.is_empty()),
        };
        frame.exclude = exclusion(text);
        let mut calls = Vec::new();
        if keyword(text, "aggs") {
            calls = text.bracketed(|text| self.window_call(frame, text))?;
        }
        text.expect(")")?;
        Ok(WindowGroup { partition, order, frame, calls })
    }

    fn window_call(&mut self, frame: Frame, text: &mut Cursor<'s>) -> Result<WindowCall> {
        let name = text.word();
        text.expect("(")?;
        let distinct = text.eat("DISTINCT ");
        let args: Vec<_> = text.list(")", |text| self.scalar(text))?;
        let func = self.draft.aggregate(name, args.len());
        let ty = self.draft.window_type(func, &args, frame);
        Ok(WindowCall { distinct, ..WindowCall::new(func, args, ty) })
    }
}
