//! How much the readers take. Each limit is far above real use, and is checked before the work
//! that it bounds. `notes/limits.md` lists them.

use crate::plan::{Type, TypeDetail, TypeTable};
use crate::{Error, Result};

/// The most columns of one row.
pub(super) const MAX_COLUMNS: usize = 100_000;

/// The most columns of all joins and FROM clauses together. Each has a row of its own, so a
/// chain of them takes quadratic space.
const MAX_COMBINED_COLUMNS: usize = 20_000_000;

/// The most columns that all the stars of a query stand for.
pub(super) const MAX_STAR_COLUMNS: usize = 2_000_000;

/// The most levels of brackets in plan text, and of an expression in plan JSON.
pub(super) const MAX_NESTING: usize = 120_000;

/// The most lines, opening brackets and commas in plan text.
pub(super) const MAX_TEXT_PARTS: usize = 8_000_000;

/// The most keys and values in plan JSON.
pub(super) const MAX_JSON_PARTS: usize = 30_000_000;

/// The most words and marks in a query or a schema.
pub(super) const MAX_SQL_TOKENS: usize = 4_000_000;

/// The most levels of brackets, CASE and NOT in a query.
pub(super) const MAX_SQL_NESTING: usize = 1_000;

/// The most operators and keywords in one chain, such as `a OR b OR c` or a UNION of many queries.
pub(super) const MAX_SQL_CHAIN: usize = 500_000;

/// The highest number of a parameter of a query.
pub(super) const MAX_PARAMETERS: usize = 1_000_000;

/// The largest scale of a type, and the most digits and largest exponent of an exact number.
pub(super) const MAX_SCALE: i32 = 10_000;

/// The most levels of a compound type. Code that walks a type or a value can simply recurse.
pub(super) const MAX_TYPE_NESTING: usize = 64;

/// The most parts of a compound type. `ROW(x, x)` doubles them.
const MAX_TYPE_PARTS: usize = 200_000;

pub(super) fn check_type(table: &TypeTable, ty: Type) -> Result<Type> {
    fn fits(table: &TypeTable, ty: Type, level: usize, parts: &mut usize) -> bool {
        *parts += 1;
        let is_within = level <= MAX_TYPE_NESTING && *parts <= MAX_TYPE_PARTS;
        let mut part_fits = |part| fits(table, part, level + 1, parts);
        is_within
            && match table.detail(ty) {
                Some(&TypeDetail::Element(element)) => part_fits(element),
                Some(&TypeDetail::Entry(key, value)) => part_fits(key) && part_fits(value),
                Some(TypeDetail::Fields(fields)) => fields.iter().all(|field| part_fits(field.ty)),
                _ => true,
            }
    }
    fits(table, ty, 0, &mut 0).then_some(ty).ok_or_else(|| {
        Error::input(format!(
            "a type can have {MAX_TYPE_NESTING} levels and {MAX_TYPE_PARTS} parts at most"
        ))
    })
}

pub(super) fn check_width(width: usize) -> Result<()> {
    match width {
        ..=MAX_COLUMNS => Ok(()),
        _ => Err(Error::input(format!("a row can have {MAX_COLUMNS} columns at most"))),
    }
}

/// Counts the columns of rows that are put together from others.
#[derive(Default)]
pub(super) struct CombinedColumns(usize);

impl CombinedColumns {
    pub fn add(&mut self, width: usize) -> Result<()> {
        check_width(width)?;
        self.0 += width;
        match self.0 {
            ..=MAX_COMBINED_COLUMNS => Ok(()),
            _ => Err(Error::input(format!(
                "all joins and FROM clauses together can have {MAX_COMBINED_COLUMNS} columns at most"
            ))),
        }
    }
}
