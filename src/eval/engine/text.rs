//! An engine's functions of text.

use itertools::Itertools;

use super::super::datum::bounded_length;
use super::super::text::{is_like, length, slice};
use super::super::{Datum, Failure, Outcome};
use super::{Engine, Operand, unknown};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{TypeDetail, TypeKind};

impl Engine<'_> {
    pub(super) fn text_function(&self, name: &str, args: &[Operand]) -> Outcome {
        let has_null = args.iter().any(|arg| arg.value.is_null());
        let count = |at: usize| match args[at].value {
            Datum::Int(count) => Ok(count),
            _ => unknown(),
        };
        Ok(match (name, args) {
            ("concat", _) if self.dialect == MySql => return self.concat(args),
            ("concat", _) => self.text(self.present(args)?.concat()),
            ("concat_ws", [separator, ..]) if separator.value.is_null() => Datum::Null,
            ("concat_ws", [separator, rest @ ..]) => {
                self.text(self.present(rest)?.join(&self.string(separator)?))
            }
            (
                "replace" | "right" | "reverse" | "repeat" | "strpos" | "instr" | "locate"
                | "starts_with" | "substring" | "btrim",
                _,
            ) if has_null => Datum::Null,
            ("upper", [text]) => self.text(self.ascii(text)?.to_ascii_uppercase()),
            ("lower", [text]) => self.text(self.ascii(text)?.to_ascii_lowercase()),
            ("length", [text]) if self.dialect == MySql => {
                Datum::Int(self.string(text)?.len() as i64)
            }
            ("length" | "char_length", [text]) => Datum::Int(length(&self.string(text)?)),
            ("trim" | "btrim" | "ltrim" | "rtrim", [text, unwanted @ ..]) => {
                let side = match name {
                    "ltrim" => "LEADING",
                    "rtrim" => "TRAILING",
                    _ => "BOTH",
                };
                return self.trim(side, text, unwanted.first());
            }
            ("substr" | "substring", [text, _]) => self.substring(text, count(1)?, None)?,
            ("substr" | "substring", [text, _, _]) => {
                self.substring(text, count(1)?, Some(count(2)?))?
            }
            ("left" | "right", [text, _]) => {
                let text = self.string(text)?;
                let kept = match count(1)? {
                    dropped @ ..0 if self.dialect != MySql => length(&text) + dropped,
                    kept => kept,
                };
                let start = if name == "left" { 0 } else { length(&text).saturating_sub(kept) };
                self.text(slice(&text, start, start.saturating_add(kept)))
            }
            ("replace", [text, old, new]) => {
                self.guess_if(args.iter().any(|arg| arg.ty.has_detail()));
                let (text, old, new) = (self.string(text)?, self.string(old)?, self.string(new)?);
                bounded_length(length(&text).saturating_mul(length(&new)))?;
                self.text(if old.is_empty() { text } else { text.replace(&old, &new) })
            }
            ("reverse", [text]) => self.text(self.ascii(text)?.chars().rev().collect()),
            ("repeat", [text, _]) => {
                let text = self.string(text)?;
                bounded_length(count(1)?.saturating_mul(length(&text)))?;
                self.text(text.repeat(bounded_length(count(1)?)?))
            }
            ("strpos" | "instr", [text, sought]) | ("locate", [sought, text]) => {
                return self.position(text, sought);
            }
            ("contains", [text, part]) => {
                let [text, part] = self.searched(text, part)?;
                Datum::Bool(text.contains(&part))
            }
            ("split_part", [text, separator, _]) if count(2)? > 0 => {
                let [text, separator] = self.searched(text, separator)?;
                self.guess_if(separator.is_empty());
                self.text(
                    text.split(&separator).nth(count(2)? as usize - 1).unwrap_or_default().into(),
                )
            }
            ("starts_with", [text, start]) => {
                let [text, start] = self.searched(text, start)?;
                Datum::Bool(text.starts_with(&start))
            }
            _ => return unknown(),
        })
    }

    /// An argument that the function takes as text.
    fn string(&self, operand: &Operand) -> Outcome<String> {
        let converts = matches!(self.dialect, MySql | Sqlite);
        if converts || matches!(operand.value, Datum::Text(_)) {
            self.text_of(operand)
        } else {
            unknown()
        }
    }

    /// Engines differ in what they do with other letters.
    fn ascii(&self, operand: &Operand) -> Outcome<String> {
        self.string(operand).and_then(|text| if text.is_ascii() { Ok(text) } else { unknown() })
    }

    /// A result. One of unknown type may have a collation that nothing here records.
    fn text(&self, text: String) -> Datum {
        self.guess_if(self.ty.kind.is_unknown() && self.dialect != Sqlite);
        text.into()
    }

    fn present(&self, args: &[Operand]) -> Outcome<Vec<String>> {
        // PostgreSQL writes these here in another way than in a cast.
        self.guess_if(
            args.iter().any(|arg| matches!(arg.ty.kind, TypeKind::Boolean | TypeKind::Char)),
        );
        args.iter().filter(|arg| !arg.value.is_null()).map(|arg| self.text_of(arg)).collect()
    }

    pub(super) fn concat(&self, args: &[Operand]) -> Outcome {
        if args.iter().any(|arg| arg.value.is_null()) {
            self.guess_if(self.dialect != Sqlite && !self.ty.kind.is_character());
            return Ok(Datum::Null);
        }
        let text: String = args.iter().map(|arg| self.text_of(arg)).try_collect()?;
        bounded_length(text.len() as i64)?;
        Ok(self.text(text))
    }

    pub(super) fn trim(&self, side: &str, text: &Operand, unwanted: Option<&Operand>) -> Outcome {
        if text.value.is_null() || unwanted.is_some_and(|it| it.value.is_null()) {
            return Ok(Datum::Null);
        }
        let (text, unwanted) =
            (self.string(text)?, unwanted.map_or(Ok(" ".into()), |it| self.string(it))?);
        // To MySQL it is one string, and not a set of characters.
        self.guess_if(self.dialect == MySql && unwanted.len() != 1);
        let is_unwanted = |c| unwanted.contains(c);
        Ok(self.text(String::from(match side {
            "LEADING" => text.trim_start_matches(is_unwanted),
            "TRAILING" => text.trim_end_matches(is_unwanted),
            _ => text.trim_matches(is_unwanted),
        })))
    }

    fn substring(&self, text: &Operand, start: i64, count: Option<i64>) -> Outcome {
        let text = self.string(text)?;
        let first = match (start, self.dialect) {
            (_, Postgres) | (0.., DuckDb | Sqlite) | (1.., _) => start.saturating_sub(1),
            (_, MySql) if start == 0 || length(&text) + start < 0 => {
                return Ok(self.text(String::new()));
            }
            _ => {
                // Before the text's start, DuckDB counts in one way for ASCII and in another else.
                self.guess_if(
                    self.dialect == DuckDb && count.is_some() && length(&text) + start < 0,
                );
                length(&text) + start
            }
        };
        let end = match (count, self.dialect) {
            (Some(..0), Postgres) => return Err(Failure::Error("a substring of negative length")),
            (Some(..0), DuckDb | Sqlite) => return unknown(),
            (count, _) => count.map_or(i64::MAX, |count| first.saturating_add(count)),
        };
        Ok(self.text(slice(&text, first, end)))
    }

    /// A text and what is sought in it, in the letter case in which they are compared.
    fn searched(&self, text: &Operand, sought: &Operand) -> Outcome<[String; 2]> {
        let collation = self.collation(text, sought).filter(|_| self.dialect != Sqlite);
        let is_blind = collation.is_some_and(|it| it.ignores_case);
        let is_label =
            matches!(self.graph.type_table().detail(text.ty), Some(TypeDetail::Enumeration(..)));
        self.guess_if(
            is_blind && self.dialect != MySql
                || is_label
                || collation.is_some_and(|it| it.is_unknown),
        );
        let read = |it| {
            if is_blind {
                self.ascii(it).map(|it| it.to_ascii_lowercase())
            } else {
                self.string(it)
            }
        };
        Ok([read(text)?, read(sought)?])
    }

    pub(super) fn position(&self, text: &Operand, sought: &Operand) -> Outcome {
        if text.value.is_null() || sought.value.is_null() {
            return Ok(Datum::Null);
        }
        let [text, sought] = self.searched(text, sought)?;
        Ok(Datum::Int(text.find(&sought).map_or(0, |at| length(&text[..at]) + 1)))
    }

    pub(super) fn glob(&self, text: &Operand, pattern: &Operand) -> Outcome {
        let [text, pattern] = self.searched(text, pattern)?;
        if pattern.contains(['[', '\\', '%', '_']) {
            return unknown();
        }
        is_like(&text, &pattern.replace('*', "%").replace('?', "_"), None).map(Datum::Bool)
    }

    pub(super) fn like(
        &self,
        text: &Operand,
        pattern: &Operand,
        escape: Option<&Operand>,
        ignores_case: bool,
    ) -> Outcome {
        if [text, pattern].into_iter().chain(escape).any(|arg| arg.value.is_null()) {
            return Ok(Datum::Null);
        }
        let escape = match escape {
            Some(escape) => Some(escape.value.text()?.parse::<char>().or_else(|_| unknown())?),
            None => matches!(self.dialect, Postgres | MySql).then_some('\\'),
        };
        let mut sides = self.searched(text, pattern)?;
        // PostgreSQL matches a CHAR with its padding.
        if let (TypeKind::Char, Some(width)) = (text.ty.kind, text.ty.precision()) {
            sides[0] = format!("{:1$}", sides[0], width.min(1000) as usize);
        }
        if ignores_case || self.dialect == Sqlite {
            self.guess_if(ignores_case && !sides.concat().is_ascii());
            sides = sides.map(|side| side.to_ascii_lowercase());
        }
        // Engines differ on an escape before any other character.
        is_like(&sides[0], &sides[1], escape).map(Datum::Bool).or_else(|_| unknown())
    }
}
