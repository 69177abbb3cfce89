//! The tables and views so far, and which of them a name means.

use super::constraint::{Reference, Rule};
use super::snippet::Snippet;
use super::table::Draft;
use super::tokens::{Tokens, Word};
use crate::plan::{Dialect, View, is_default_schema, same_name};
use crate::util::HashMap;
use crate::{Error, Result};

pub(super) struct Relation {
    pub name: Vec<Word>,
    /// The schema that was current when it was declared without one.
    pub home: Option<String>,
    pub body: Body,
}

pub(super) enum Body {
    Table(Box<Draft>),
    /// With the words of its query.
    View(View, Snippet),
    /// A table whose columns are not listed, as in CREATE TABLE AS.
    Unlisted,
    Dropped,
}

#[derive(Default)]
pub(super) struct Relations {
    pub all: Vec<Relation>,
    /// The relations that have, or once had, each last name in lower case.
    by_name: HashMap<String, Vec<usize>>,
    /// The schemas from `USE` or `SET search_path`.
    pub path: Vec<String>,
}

impl Relation {
    pub fn last_name(&self) -> &Word {
        &self.name[self.name.len() - 1]
    }

    pub fn schema(&self) -> Option<&str> {
        self.name.iter().rev().nth(1).map(|schema| &*schema.text).or(self.home.as_deref())
    }

    fn is_in(&self, schema: Option<&str>) -> bool {
        match (self.schema(), schema) {
            (Some(own), Some(other)) => same_name(own, other),
            (own, other) => own.or(other).is_none_or(is_default_schema),
        }
    }
}

impl Relations {
    pub fn home(&self) -> Option<&str> {
        self.path.first().map(String::as_str)
    }

    /// Those whose name is `name`, or would be with more or fewer outer parts; the closest first.
    fn namesakes(&self, name: &[Word]) -> Vec<usize> {
        let listed = name.last().and_then(|last| self.by_name.get(&last.text.to_lowercase()));
        let pairs = |index: usize| self.all[index].name.iter().rev().zip(name.iter().rev());
        let mut found: Vec<_> = (listed.into_iter().flatten().copied())
            .filter(|&index| !matches!(self.all[index].body, Body::Dropped))
            .filter(|&index| pairs(index).all(|(a, b)| a.is(&b.text)))
            .collect();
        found.sort_by_key(|&index| pairs(index).any(|(a, b)| a.text != b.text));
        found
    }

    /// The relation that an engine would take `name` for, with `path` as its search path.
    fn find_on(&self, name: &[Word], path: &[String]) -> Option<usize> {
        let namesakes = self.namesakes(name);
        let within =
            |schema: Option<&str>| namesakes.iter().copied().find(|&it| self.all[it].is_in(schema));
        match name.iter().rev().nth(1) {
            Some(schema) => within(Some(&schema.text)),
            None if path.is_empty() => within(None),
            None => path.iter().find_map(|schema| within(Some(schema))),
        }
    }

    pub fn find_exactly(&self, name: &[Word]) -> Option<usize> {
        self.find_on(name, &self.path)
    }

    /// The same or, since the script may have been run with another search path, a namesake.
    pub fn find(&self, name: &[Word]) -> Option<usize> {
        self.find_exactly(name).or_else(|| self.namesakes(name).first().copied())
    }

    pub fn target(&self, key: &Reference) -> Option<usize> {
        let exact = self.find_on(&key.table, key.home.as_slice());
        exact.or_else(|| self.namesakes(&key.table).first().copied())
    }

    pub fn unknown(&self, tokens: &Tokens, name: &[Word]) -> Error {
        let last = &name[name.len() - 1];
        let known = self.tables().map(|(index, _)| &*self.all[index].last_name().text);
        (tokens.error(&last.span, format!("unknown table `{}`", last.text)))
            .suggest(&last.text, known)
    }

    /// The relation that declaring `name` would clash with.
    pub fn clash(&self, name: &[Word], ignores_case: bool) -> Option<usize> {
        let found = self.find_on(name, self.path.get(..1).unwrap_or_default())?;
        (ignores_case || self.all[found].last_name().text == name.last()?.text).then_some(found)
    }

    pub fn add(&mut self, name: Vec<Word>, body: Body) -> usize {
        let (index, home) = (self.all.len(), self.home().map(String::from));
        let relation = Relation { name, home, body };
        self.by_name.entry(relation.last_name().text.to_lowercase()).or_default().push(index);
        self.all.push(relation);
        index
    }

    pub fn table(&self, index: usize) -> Option<&Draft> {
        if let Body::Table(draft) = &self.all[index].body { Some(draft) } else { None }
    }

    pub fn table_mut(&mut self, index: usize) -> Option<&mut Draft> {
        if let Body::Table(draft) = &mut self.all[index].body { Some(draft) } else { None }
    }

    pub fn tables(&self) -> impl Iterator<Item = (usize, &Draft)> {
        (0..self.all.len()).filter_map(|index| Some((index, self.table(index)?)))
    }

    /// The table at `index` and those that inherit from it, at any depth.
    pub fn family(&self, index: usize) -> Vec<usize> {
        let (mut family, mut done) = (vec![index], 0);
        while let Some(&parent) = family.get(done) {
            let heirs = self.tables().filter(|(_, draft)| draft.parents.contains(&parent));
            let new: Vec<_> =
                heirs.map(|(heir, _)| heir).filter(|it| !family.contains(it)).collect();
            family.extend(new);
            done += 1;
        }
        family
    }

    /// Calls `edit` on each foreign key to the table at `index`, and drops it on `false`.
    pub fn edit_references(&mut self, index: usize, mut edit: impl FnMut(&mut Reference) -> bool) {
        let mut found = Vec::new();
        for (own, draft) in self.tables() {
            for (at, constraint) in draft.constraints.iter().enumerate() {
                if matches!(&constraint.rule, Rule::Reference(key) if self.target(key) == Some(index))
                {
                    found.push((own, at));
                }
            }
        }
        for (own, at) in found {
            let rule = &mut self.table_mut(own).expect("it was a table").constraints[at].rule;
            if let Rule::Reference(key) = rule
                && !edit(key)
            {
                *rule = Rule::Index;
            }
        }
    }

    /// Drops the foreign keys that refer to a column of the table at `index`.
    pub fn drop_references(&mut self, index: usize, column: &Word) {
        let key = self.table(index).and_then(Draft::primary_key);
        let is_in_key = key.is_some_and(|key| key.columns().any(|own| own.is(&column.text)));
        self.edit_references(index, |key| match &*key.referenced {
            [] => !is_in_key,
            listed => !listed.iter().any(|own| own.is(&column.text)),
        });
    }

    /// The views that may read the relation at `index`, and whose query passes `test`.
    pub fn readers(&self, index: usize, test: impl Fn(&Snippet) -> bool) -> Vec<usize> {
        let name = self.all[index].last_name();
        let reads = |&own: &usize| {
            own != index
                && matches!(&self.all[own].body, Body::View(_, text) if text.mentions(name) && test(text))
        };
        (0..self.all.len()).filter(reads).collect()
    }

    /// Refuses a change after which a view's text would no longer say what the view means.
    pub fn spare_views(&self, tokens: &Tokens, readers: &[usize], at: &Word) -> Result<()> {
        readers.first().map_or(Ok(()), |&view| {
            let view = &self.all[view].last_name().text;
            let message = format!("the view `{view}` would not follow this change");
            let help = "give the schema as it is after the change, for instance as a dump";
            Err(tokens.error(&at.span, message).with_help(help))
        })
    }

    pub fn rename(&mut self, tokens: &Tokens, index: usize, mut name: Vec<Word>) -> Result<()> {
        let last = name[name.len() - 1].clone();
        // These engines' views go by names, and so read whatever has the old one.
        if !matches!(tokens.dialect, Dialect::MySql | Dialect::DuckDb) {
            self.spare_views(tokens, &self.readers(index, |_| true), &last)?;
        }
        if name.len() == 1 {
            name.splice(..0, self.all[index].name.split_last().map_or(&[][..], |it| it.1).to_vec());
        }
        if self.clash(&name, false).is_some_and(|other| other != index) {
            return Err(tokens.error(&last.span, format!("`{}` is declared twice", last.text)));
        }
        self.edit_references(index, |key| {
            key.table.clone_from(&name);
            true
        });
        self.by_name.entry(last.text.to_lowercase()).or_default().push(index);
        self.table_mut(index).into_iter().for_each(|draft| draft.name.clone_from(&last.text));
        self.all[index].name = name;
        Ok(())
    }

    /// Drops a relation with its partitions and, if `cascades`, with its heirs and its views.
    pub fn drop(&mut self, index: usize, cascades: bool) {
        let mut doomed = self.family(index);
        while let Some(next) = doomed.pop() {
            if cascades {
                doomed.extend(self.readers(next, |_| true));
                self.edit_references(next, |_| false);
            }
            self.all[next].body = Body::Dropped;
        }
    }

    /// Drops all that is in a schema, and says whether there was anything.
    pub fn drop_schema(&mut self, schema: &Word) -> bool {
        let is_within = |relation: &Relation| relation.is_in(Some(&schema.text));
        let doomed: Vec<_> = (0..self.all.len()).filter(|&it| is_within(&self.all[it])).collect();
        doomed.iter().for_each(|&index| self.drop(index, true));
        !doomed.is_empty()
    }

    pub fn has_dropped(&self) -> bool {
        self.all.iter().any(|relation| matches!(relation.body, Body::Dropped))
    }
}
