//! The functions of character and binary strings.

use super::call::{Call, Strict, exactly};
use super::datum::bounded_length;
use super::{Datum, Failure, Outcome};
use crate::plan::Func;

const BAD_ESCAPE: Failure = Failure::Error("an invalid escape in a pattern");

pub(super) fn function(call: &Call<'_>) -> Option<Strict> {
    Some(match call.func {
        Func::Like => |_, args| like(args, str::to_owned),
        Func::Similar => similar,
        Func::Concat => concat,
        Func::Upper => |_, args| unary(args, str::to_uppercase),
        Func::Lower => |_, args| unary(args, str::to_lowercase),
        Func::Substring => substring,
        Func::Trim => trim,
        Func::CharLength => char_length,
        Func::ILike => |_, args| like(args, str::to_ascii_lowercase),
        Func::OctetLength => |_, args| match exactly(args)? {
            [Datum::Bytes(bytes)] => Ok(Datum::Int(bytes.len() as i64)),
            _ => Err(Failure::ill_typed()),
        },
        Func::ConcatAll => concat,
        Func::Initcap => |_, args| unary(args, capitalize),
        Func::Ltrim => |_, args| unary(args, |text| text.trim_start_matches(' ').into()),
        Func::Rtrim => |_, args| unary(args, |text| text.trim_end_matches(' ').into()),
        Func::Ascii => |_, args| {
            Ok(Datum::Int(exactly::<1>(args)?[0].text()?.chars().next().map_or(0, |c| c as i64)))
        },
        Func::Position => position,
        Func::Overlay => overlay,
        Func::Reverse => |_, args| unary(args, |text| text.chars().rev().collect()),
        Func::Replace => replace,
        Func::Repeat => |_, args| {
            let [text, count] = exactly(args)?;
            let (text, count) = (text.text()?, count.integer()?);
            bounded_length(count.saturating_mul(text.len() as i64))?;
            Ok(text.repeat(bounded_length(count)?).into())
        },
        Func::Left => |_, args| {
            let [text, count] = exactly(args)?;
            Ok(slice(text.text()?, 0, count.integer()?).into())
        },
        Func::Right => |_, args| {
            let [text, count] = exactly(args)?;
            let start = length(text.text()?).saturating_sub(count.integer()?);
            Ok(slice(text.text()?, start, i64::MAX).into())
        },
        Func::Lpad => |_, args| pad(args, |text, padding| padding + text),
        Func::Rpad => |_, args| pad(args, |text, padding| text.to_owned() + &padding),
        Func::StartsWith => |_, args| test(args, |text, start| text.starts_with(start)),
        Func::EndsWith => |_, args| test(args, |text, end| text.ends_with(end)),
        Func::Split => split,
        _ => return None,
    })
}

fn unary(args: &[Datum], function: fn(&str) -> String) -> Outcome {
    Ok(function(exactly::<1>(args)?[0].text()?).into())
}

fn test(args: &[Datum], holds: fn(&str, &str) -> bool) -> Outcome {
    let [a, b] = exactly(args)?;
    Ok(Datum::Bool(holds(a.text()?, b.text()?)))
}

pub(super) fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

fn char_length(_: &Call<'_>, args: &[Datum]) -> Outcome {
    Ok(Datum::Int(length(exactly::<1>(args)?[0].text()?)))
}

/// The characters from `start` up to `end`, counted from 0. Either may lie outside the text.
pub(super) fn slice(text: &str, start: i64, end: i64) -> String {
    text.chars().take(end.max(0) as usize).skip(start.max(0) as usize).collect()
}

fn concat(call: &Call<'_>, args: &[Datum]) -> Outcome {
    match args {
        [Datum::Bytes(a), Datum::Bytes(b)] => Ok(Datum::Bytes([&a[..], b].concat().into())),
        [Datum::List(_), ..] => super::collection::concat(call, args),
        _ => {
            let text = args.iter().map(Datum::text).collect::<Outcome<String>>()?;
            bounded_length(text.len() as i64)?;
            Ok(text.into())
        }
    }
}

fn substring(_: &Call<'_>, args: &[Datum]) -> Outcome {
    let (text, start, count) = match args {
        [text, start] => (text, start.integer()?, None),
        [text, start, count] => (text, start.integer()?, Some(count.integer()?)),
        _ => return Err(Failure::ill_typed()),
    };
    if count.is_some_and(i64::is_negative) {
        return Err(Failure::Error("a substring of negative length"));
    }
    let start = start.saturating_sub(1);
    let end = count.map_or(i64::MAX, |count| start.saturating_add(count));
    if let Datum::Bytes(bytes) = text {
        let part = bytes.iter().take(end.max(0) as usize).skip(start.max(0) as usize);
        return Ok(Datum::Bytes(part.copied().collect()));
    }
    Ok(slice(text.text()?, start, end).into())
}

fn only_char(text: &str) -> Option<char> {
    text.parse().ok()
}

fn trim(_: &Call<'_>, args: &[Datum]) -> Outcome {
    let [side, unwanted, text] = exactly(args)?;
    let unwanted = only_char(unwanted.text()?).ok_or(Failure::Error("TRIM takes one character"))?;
    Ok(match side.text()? {
        "LEADING" => text.text()?.trim_start_matches(unwanted).into(),
        "TRAILING" => text.text()?.trim_end_matches(unwanted).into(),
        _ => text.text()?.trim_matches(unwanted).into(),
    })
}

fn capitalize(text: &str) -> String {
    let mut in_word = false;
    let letter = |c: char| match std::mem::replace(&mut in_word, c.is_ascii_alphanumeric()) {
        true => c.to_ascii_lowercase(),
        false => c.to_ascii_uppercase(),
    };
    text.chars().map(letter).collect()
}

fn position(_: &Call<'_>, args: &[Datum]) -> Outcome {
    let (sought, text, skipped) = match args {
        [sought, text] => (sought.text()?, text.text()?, 0),
        [sought, text, Datum::Int(from @ 1..)] => (sought.text()?, text.text()?, from - 1),
        _ => return Err(Failure::ill_typed()),
    };
    let rest = slice(text, skipped, i64::MAX);
    let found = rest.find(sought).filter(|_| skipped <= length(text));
    Ok(Datum::Int(found.map_or(0, |at| skipped + length(&rest[..at]) + 1)))
}

fn overlay(_: &Call<'_>, args: &[Datum]) -> Outcome {
    let [text, part, start, count @ ..] = args else { return Err(Failure::ill_typed()) };
    let (text, part, start) = (text.text()?, part.text()?, start.integer()?.saturating_sub(1));
    let end = start.saturating_add(count.first().map_or(Ok(length(part)), Datum::integer)?);
    if start < 0 || end < 0 || start.max(end) > length(text) {
        return Err(Failure::Error("OVERLAY outside its string"));
    }
    Ok((slice(text, 0, start) + part + &slice(text, end, i64::MAX)).into())
}

fn replace(_: &Call<'_>, args: &[Datum]) -> Outcome {
    let [text, old, new] = exactly(args)?;
    let (text, old, new) = (text.text()?, old.text()?, new.text()?);
    bounded_length((text.matches(old).count() as i64).saturating_mul(new.len() as i64))?;
    Ok(if old.is_empty() { text.into() } else { text.replace(old, new).into() })
}

fn pad(args: &[Datum], join: fn(&str, String) -> String) -> Outcome {
    let [text, wanted, filler @ ..] = args else { return Err(Failure::ill_typed()) };
    let (text, wanted) = (text.text()?, wanted.integer()?);
    let filler = filler.first().map_or(Ok(" "), Datum::text)?;
    if wanted < 0 || filler.is_empty() {
        return Err(Failure::Error("padding to a negative length or with nothing"));
    }
    let padding = filler.chars().cycle().take(bounded_length(wanted - length(text))?).collect();
    Ok(join(&slice(text, 0, wanted), padding).into())
}

fn split(_: &Call<'_>, args: &[Datum]) -> Outcome {
    let [text, separator @ ..] = args else { return Err(Failure::ill_typed()) };
    Ok(match (text.text()?, separator.first().map_or(Ok(","), Datum::text)?) {
        ("", _) => Datum::List([].into()),
        (_, "") => Datum::List([text.clone()].into()),
        (text, separator) => text.split(separator).map(Datum::from).collect(),
    })
}

/// The text, the pattern and the escape character of LIKE or SIMILAR TO.
fn pattern_args(args: &[Datum]) -> Outcome<(&str, &str, Option<char>)> {
    match args {
        [text, pattern] => Ok((text.text()?, pattern.text()?, None)),
        [text, pattern, escape] => {
            Ok((text.text()?, pattern.text()?, Some(only_char(escape.text()?).ok_or(BAD_ESCAPE)?)))
        }
        _ => Err(Failure::ill_typed()),
    }
}

fn like(args: &[Datum], fold: fn(&str) -> String) -> Outcome {
    let (text, pattern, escape) = pattern_args(args)?;
    is_like(&fold(text), &fold(pattern), escape).map(Datum::Bool)
}

pub(super) fn is_like(text: &str, pattern: &str, escape: Option<char>) -> Outcome<bool> {
    let text = text.chars().collect::<Vec<_>>();
    // Whether the pattern so far matches each prefix of the text.
    let mut matched = vec![false; text.len() + 1];
    matched[0] = true;
    let mut pattern = pattern.chars();
    while let Some(c) = pattern.next() {
        let wanted = match c {
            _ if Some(c) == escape => {
                Some(pattern.next().filter(|next| ['%', '_', c].contains(next)).ok_or(BAD_ESCAPE)?)
            }
            '%' => {
                (1..matched.len()).for_each(|end| matched[end] |= matched[end - 1]);
                continue;
            }
            '_' => None,
            _ => Some(c),
        };
        for (at, &c) in text.iter().enumerate().rev() {
            matched[at + 1] = matched[at] && wanted.is_none_or(|wanted| wanted == c);
        }
        matched[0] = false;
    }
    Ok(matched[text.len()])
}

fn similar(_: &Call<'_>, args: &[Datum]) -> Outcome {
    let (text, pattern, escape) = pattern_args(args)?;
    if pattern.contains("[:") {
        return Err(Failure::unsupported("a named character class in SIMILAR TO"));
    }
    let (mut regex, mut pattern, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(c) = pattern.next() {
        match c {
            _ if Some(c) == escape => {
                regex += &regex_lite::escape(&pattern.next().ok_or(BAD_ESCAPE)?.to_string());
            }
            '%' if !in_class => regex += ".*",
            '_' if !in_class => regex.push('.'),
            '.' | '\\' | '$' => regex.extend(['\\', c]),
            _ => {
                in_class = c == '[' || (in_class && c != ']');
                regex.push(c);
            }
        }
    }
    let regex = regex_lite::Regex::new(&format!("(?s)^(?:{regex})$"));
    Ok(Datum::Bool(regex.map_err(|_| Failure::Error("an invalid pattern"))?.is_match(text)))
}
