//! How deep the syntax tree of a query can be, and the stack that this calls for.
//!
//! sqlparser nests `a OR b OR c ...` as deep as it is long, and drops, compares, hashes and locates
//! its trees by plain recursion.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::format::limits::{MAX_SQL_CHAIN, MAX_SQL_NESTING, check_width};
use crate::format::sql_tokens::byte_range;
use crate::util::deep;
use crate::{Result, Source};

/// A tree up to this deep can be dropped on any stack.
const SHALLOW: usize = 256;

/// Bytes of stack for a level of parsing, of dropping a tree, and of any other walk through one.
/// Optimized frames vary with what is inlined, so they get twice what they usually need.
const FRAMES: (usize, usize, usize) =
    if cfg!(debug_assertions) { (512 << 10, 1024, 6144) } else { (128 << 10, 256, 2048) };

#[derive(Clone, Copy)]
pub(super) struct Depth {
    /// The most brackets, CASEs and NOTs that are open at once, for which the parser recurses.
    nesting: usize,
    /// A bound on the depth of its trees.
    tree: usize,
}

/// What has been met inside one pair of brackets.
#[derive(Default)]
struct Group {
    /// Set operators and the commas of FROM, which chain the items between them.
    links: usize,
    in_from: bool,
    /// In a select list, how many items it has so far.
    selected: Option<usize>,
    /// The operators of the present item, and the deepest group in it.
    operators: usize,
    inner: usize,
    deepest_item: usize,
}

impl Group {
    fn end_item(&mut self) {
        self.deepest_item = self.deepest_item.max(self.operators + self.inner);
        (self.operators, self.inner) = (0, 0);
    }

    fn depth(mut self) -> usize {
        self.end_item();
        1 + self.links + self.deepest_item
    }
}

impl Depth {
    /// Refuses a query that is too deep, or so wide that its tree is not worth building.
    pub fn of(source: &Source, tokens: &[TokenWithSpan]) -> Result<Self> {
        let (mut group, mut outer) = (Group::default(), Vec::new());
        let close = |group: &mut Group, around| {
            let inner = std::mem::replace(group, around).depth();
            group.inner = group.inner.max(inner);
        };
        let (mut nesting, mut cases, mut negations) = (0, 0, 0);
        for TokenWithSpan { token, span } in tokens {
            let keyword =
                if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword };
            negations = if keyword == Keyword::NOT { negations + 1 } else { 0 };
            match keyword {
                Keyword::CASE => cases += 1,
                Keyword::END => cases -= cases.min(1),
                _ => {}
            }
            match token {
                Token::LParen | Token::LBracket | Token::LBrace => {
                    group.operators += usize::from(*token == Token::LBracket);
                    outer.push(std::mem::take(&mut group));
                }
                Token::RParen | Token::RBracket | Token::RBrace => {
                    outer.pop().into_iter().for_each(|around| close(&mut group, around));
                }
                Token::Comma => {
                    group.links += usize::from(group.in_from);
                    group.selected = group.selected.map(|count| count + 1);
                    group.end_item();
                }
                Token::Word(_) => match keyword {
                    Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT | Keyword::MINUS => {
                        (group.links, group.in_from) = (group.links + 1, false);
                        group.end_item();
                    }
                    Keyword::NoKeyword => {}
                    Keyword::SELECT => group.selected = Some(1),
                    Keyword::FROM => {
                        (group.in_from, group.selected) = (true, None);
                        group.operators += 1;
                    }
                    _ => group.operators += 1,
                },
                Token::Number(..) | Token::SingleQuotedString(_) | Token::Period => {}
                _ => group.operators += 1,
            }
            nesting = nesting.max(outer.len() + cases + negations);
            let message = if nesting > MAX_SQL_NESTING {
                too_deep()
            } else if group.links + group.operators + group.inner > MAX_SQL_CHAIN {
                format!("a query can chain {MAX_SQL_CHAIN} operators and keywords at most")
            } else if let Err(error) = check_width(group.selected.unwrap_or(0)) {
                error.message().into()
            } else {
                continue;
            };
            return Err(source.error(byte_range(source, *span), message));
        }
        outer.into_iter().rev().for_each(|around| close(&mut group, around));
        Ok(Self { nesting, tree: group.depth() })
    }

    /// Runs what parses the query and owns its trees. The parser drops one wherever it fails, so
    /// there must be room for that beneath its own deepest recursion.
    pub fn own<T>(self, run: impl FnOnce() -> T) -> T {
        if self.tree < SHALLOW {
            return deep(run);
        }
        stacker::grow((self.nesting + 32) * FRAMES.0 + self.tree * FRAMES.1, run)
    }

    /// Runs one of sqlparser's recursions over a part of the tree.
    pub fn walk<T>(self, run: impl FnOnce() -> T) -> T {
        let stack = (self.tree + 24) * FRAMES.2;
        stacker::maybe_grow(stack, stack, run)
    }
}

pub(super) fn too_deep() -> String {
    format!("the query nests more than {MAX_SQL_NESTING} levels deep")
}
