//! The forms that are no calls of helpers: logic, choices, and going through lists.

use super::datum::{Datum, Sort};
use super::lexer::{Form, Sexp};
use super::scope::{Constant, Scope};
use super::template::{Checked, Loop, LoopKind, Template, convert, passes_for};
use crate::Result;

const USAGES: [&str; 17] = [
    "(same a b)",
    "(among value constants...)",
    "(matches value pattern)",
    "(if test then otherwise)",
    "(or-else value other)",
    "(has-answer value)",
    "(choose list)",
    "(setting name usual)",
    "(call function arguments...)",
    "(copy operator :attribute value inputs...)",
    "(list parts...)",
    "(for ?item list result)",
    "(collect ?item list result)",
    "(keep ?item list test)",
    "(all ?item list test)",
    "(some ?item list test)",
    "(fold ?so-far start ?item list next)",
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    USAGES.iter().filter_map(|usage| usage[1..].split(' ').next())
}

fn truth(value: bool) -> Template {
    Template::Constant(Constant::Plain(Datum::Truth(value)))
}

impl<'s> Scope<'s> {
    pub fn special_form(
        &mut self,
        sexp: &Sexp<'s>,
        name: &str,
        arguments: &[Sexp<'s>],
        wanted: Option<Sort>,
    ) -> Result<Option<Checked>> {
        // Logic on scalars is put in the plan.
        let is_test = |scope: &mut Self| match (wanted, arguments.first()) {
            (None, Some(first)) => scope.sort_of(first).map(|sort| sort == Sort::Truth),
            _ => Ok(wanted == Some(Sort::Truth)),
        };
        let test = |template| (template, Sort::Truth);
        Ok(Some(match (name, arguments) {
            ("not", [term]) if is_test(self)? => {
                test(Template::Not(self.template(term, Sort::Truth)?.into()))
            }
            ("and" | "or", _) if is_test(self)? => {
                let terms = arguments.iter().map(|term| self.template(term, Sort::Truth));
                let terms = terms.collect::<Result<_>>()?;
                test(Template::Connective { decisive: name == "or", terms })
            }
            ("same", [a, b]) => test(Template::Same(self.alike([a, b], None)?.0.into())),
            ("among" | "matches", [value, patterns @ ..]) if !patterns.is_empty() => {
                let (value, sort) = self.infer(value, None)?;
                let pattern = self.locally(|scope| match patterns {
                    [only] => scope.pattern(only, sort),
                    several => scope.one_of(several, sort),
                });
                test(Template::Matches(value.into(), pattern?))
            }
            ("if", [condition, then, otherwise]) => {
                let condition = self.template(condition, Sort::Truth)?;
                let ([then, otherwise], sort) = self.alike([then, otherwise], wanted)?;
                (Template::If([condition, then, otherwise].into()), sort)
            }
            ("or-else", [first, second]) => {
                let (both, sort) = self.alike([first, second], wanted)?;
                (Template::OrElse(both.into()), sort)
            }
            ("has-answer", [value]) => {
                let has = Template::Matches(
                    self.infer(value, None)?.0.into(),
                    super::pattern::Pattern::Anything,
                );
                test(Template::OrElse(vec![has, truth(false)]))
            }
            ("choose", [list]) => {
                let (list, item) = self.list_and_item(list)?;
                (Template::Choose(list.0.into()), item)
            }
            ("setting", [name, usual])
                if let (Some(name), Some(Ok(usual))) =
                    (name.word(), usual.word().map(str::parse)) =>
            {
                test(Template::Setting(name.into(), usual))
            }
            ("call", [function, arguments @ ..]) => {
                self.call(sexp, self.callee(function, arguments.len())?, arguments, true)?
            }
            ("copy", [original, rest @ ..]) => self.copy(sexp, original, rest)?,
            ("list", parts) => {
                let item = match (wanted.filter(|it| it.item().is_some()), parts.first()) {
                    (Some(list), _) => return Ok(Some((self.list(parts, list)?.0, list))),
                    (None, Some(first)) => self.sort_of(first)?,
                    (None, None) => Sort::Scalars,
                };
                let list = self.list_sort(sexp, item, None)?;
                (self.list(parts, list)?.0, list)
            }
            ("for" | "collect" | "keep" | "all" | "some", [item, list, body]) => {
                let each = self.locally(|scope| scope.each(name, item, list, body, wanted))?;
                let sort = each.sort;
                (Template::Loop(each.into()), sort)
            }
            ("fold", [so_far, start, item, list, next]) => {
                self.locally(|scope| scope.fold([so_far, start, item, list, next], wanted))?
            }
            ("partition" | "zip", _) => {
                let usage = match name {
                    "zip" => "(for (?a ?b) (zip list list) result)",
                    _ => "let (?yes ?no) (partition ?item list test)",
                };
                return Err(self.misused(sexp, usage));
            }
            _ => match names().position(|known| known == name) {
                Some(at) => return Err(self.misused(sexp, USAGES[at])),
                None => return Ok(None),
            },
        }))
    }

    /// Checks two expressions, and brings them to one sort. A constant goes by the other one.
    fn alike(
        &mut self,
        sexps: [&Sexp<'s>; 2],
        wanted: Option<Sort>,
    ) -> Result<([Template; 2], Sort)> {
        let leader = usize::from(wanted.is_none() && self.constant(sexps[0], None).is_some());
        let first = self.infer(sexps[leader], wanted)?;
        let second = self.infer(sexps[1 - leader], wanted.or(Some(first.1)))?;
        let mut sorts = [Some(first.1), Some(second.1), wanted].into_iter().flatten();
        let sort = sorts.find(|&it| passes_for(first.1, it) && passes_for(second.1, it));
        let mismatch = self.mismatch(sexps[1 - leader], first.1, second.1);
        let sort = sort.ok_or_else(|| mismatch.clone())?;
        let [first, second] =
            [first, second].map(|it| convert(it, sort).map_err(|_| mismatch.clone()));
        let mut both = [first?, second?];
        both.rotate_left(leader);
        Ok((both, sort))
    }

    fn list_sort(&self, at: &Sexp, part: Sort, wanted: Option<Sort>) -> Result<Sort> {
        let list = wanted.filter(|&list| part.fits_in(list)).or(part.list());
        list.ok_or_else(|| self.error(at, format!("no list holds {part}")))
    }

    fn list_and_item(&mut self, sexp: &Sexp<'s>) -> Result<(Checked, Sort)> {
        let (list, sort) = self.infer(sexp, None)?;
        let not_a_list = || self.error(sexp, format!("expected a list, found {sort}"));
        Ok(((list, sort), sort.item().ok_or_else(not_a_list)?))
    }

    /// Checks `?item list` or `(?a ?b) (zip list list)`. Gives the first list's sort too.
    fn binders(
        &mut self,
        item: &Sexp<'s>,
        list: &Sexp<'s>,
    ) -> Result<(Vec<(usize, Template)>, Sort)> {
        let (items, lists) = match (&item.form, list.as_call()) {
            (Form::List(items), Some(("zip", lists @ [_, ..]))) if items.len() == lists.len() => {
                (&items[..], lists)
            }
            (_, Some(("zip", _))) => return Err(self.misused(item, "(?a ?b) (zip list list)")),
            _ => (std::slice::from_ref(item), std::slice::from_ref(list)),
        };
        let lists: Vec<_> = lists.iter().map(|it| self.list_and_item(it)).collect::<Result<_>>()?;
        let sort = lists[0].0.1;
        let bind = |(item, ((list, _), sort))| Ok((self.declare(item, sort, None)?, list));
        Ok((items.iter().zip(lists).map(bind).collect::<Result<_>>()?, sort))
    }

    pub fn each(
        &mut self,
        form: &str,
        item: &Sexp<'s>,
        list: &Sexp<'s>,
        body: &Sexp<'s>,
        wanted: Option<Sort>,
    ) -> Result<Loop> {
        let (lists, list_sort) = self.binders(item, list)?;
        let (kind, sort) = match form {
            "keep" => (LoopKind::Keep, list_sort),
            "all" | "some" => (LoopKind::Until(form == "some"), Sort::Truth),
            _ => {
                let (template, part) = self.infer(body, wanted)?;
                let kind = if form == "for" { LoopKind::For } else { LoopKind::Collect };
                let sort = self.list_sort(body, part, wanted)?;
                return Ok(Loop { kind, lists, body: template, sort });
            }
        };
        Ok(Loop { kind, lists, body: self.template(body, Sort::Truth)?, sort })
    }

    fn fold(&mut self, parts: [&Sexp<'s>; 5], wanted: Option<Sort>) -> Result<Checked> {
        let [so_far, start, item, list, next] = parts;
        let hint = match (wanted, start.word()) {
            (None, Some("none")) if list.word().is_some() => Some(self.sort_of(list)?),
            (None, Some(word)) if word.parse::<i128>().is_ok() => Some(Sort::Integer),
            _ => wanted,
        };
        let (first, sort) = self.infer(start, hint)?;
        let (lists, _) = self.binders(item, list)?;
        let kind = LoopKind::Fold(self.declare(so_far, sort, None)?, first);
        let body = self.template(next, sort)?;
        Ok((Template::Loop(Loop { kind, lists, body, sort }.into()), sort))
    }
}
