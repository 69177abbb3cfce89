//! A table that later statements may still change.

use itertools::Itertools;

use super::column::Column;
use super::constraint::{self, Constraint, Force, KeyPart, Rule, Unique};
use super::partition::{Bound, PartitionKey};
use super::snippet::Snippet;
use super::tokens::{Tokens, Word};
use crate::Result;
use crate::plan::{Dialect, SortKey, Table, same_name};
use crate::util::{HashMap, HashSet};

#[derive(Clone, Default)]
pub(super) struct Draft {
    /// Its last name, for messages and for the names that an engine gives its constraints.
    pub name: String,
    columns: Vec<Column>,
    /// The position of each column, by its name.
    positions: HashMap<String, usize>,
    pub constraints: Vec<Constraint>,
    /// Whether it has a unique index whose name was made up.
    pub has_unnamed_index: bool,
    /// How many of the constraints have their names.
    named: usize,
    /// The statistics and abilities that WITH gives it. Its orders are in `orders`.
    pub options: Table,
    pub orders: Vec<Vec<SortKey<Word>>>,
    /// The collation of text columns that name none.
    pub collation: Option<String>,
    /// The relations whose scans include its rows.
    pub parents: Vec<usize>,
    pub partition_key: Option<PartitionKey>,
    /// Which rows of its parent it has, if it is a partition.
    pub bound: Option<Bound>,
    /// Whether it is WITHOUT ROWID or STRICT, so that SQLite keeps NULL out of its primary key.
    pub has_strict_key: bool,
    /// Whether row-level security may keep some of its rows from a scan.
    pub hides_rows: bool,
    /// Whether it is PostgreSQL's foreign table, whose constraints nothing enforces.
    pub is_foreign: bool,
}

impl Draft {
    pub fn new(name: &Word) -> Self {
        Self { name: name.text.clone(), ..Self::default() }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Changes the columns in any way.
    pub fn edit_columns<T>(&mut self, edit: impl FnOnce(&mut Vec<Column>) -> T) -> T {
        let result = edit(&mut self.columns);
        self.positions =
            self.columns.iter().map(|column| column.name.text.clone()).zip(0..).collect();
        result
    }

    /// The column, for a change that keeps its name.
    pub fn column_mut(&mut self, tokens: &Tokens, name: &Word) -> Result<&mut Column> {
        let position = self.position(tokens, name)?;
        Ok(&mut self.columns[position])
    }

    pub fn add_column(&mut self, tokens: &Tokens, column: Column) -> Result<()> {
        let Word { text, span, .. } = &column.name;
        if self.positions.insert(text.clone(), self.columns.len()).is_some() {
            return Err(tokens.error(span, format!("column `{text}` is declared twice")));
        }
        self.columns.push(column);
        Ok(())
    }

    pub fn find(&self, column: &Word) -> Option<usize> {
        let alike = || self.columns.iter().position(|own| own.name.is(&column.text));
        self.positions.get(&column.text).copied().or_else(alike)
    }

    pub fn position(&self, tokens: &Tokens, column: &Word) -> Result<usize> {
        self.find(column).ok_or_else(|| {
            let message = format!("table `{}` has no column `{}`", self.name, column.text);
            let names = self.columns.iter().map(|column| &*column.name.text);
            tokens.error(&column.span, message).suggest(&column.text, names)
        })
    }

    pub fn positions<'w>(
        &self,
        tokens: &Tokens,
        columns: impl IntoIterator<Item = &'w Word>,
    ) -> Result<Vec<usize>> {
        columns.into_iter().map(|column| self.position(tokens, column)).collect()
    }

    pub fn primary_key(&self) -> Option<&Unique> {
        self.constraints.iter().find_map(|constraint| match &constraint.rule {
            Rule::Unique(unique) if unique.is_primary => Some(unique),
            _ => None,
        })
    }

    /// Does what an engine does at the end of a statement that added to the table.
    pub fn complete(&mut self, tokens: &Tokens, home: Option<&str>) -> Result<()> {
        if let Some(default) = &self.collation {
            let texts = self.columns.iter_mut().filter(|it| it.ty.calcite.kind.is_character());
            texts.for_each(|text| _ = text.ty.collation.get_or_insert_with(|| default.clone()));
        }
        let names = self.constraints.iter().filter_map(|it| Some(it.name.as_ref()?.text.clone()));
        let mut taken: HashSet<String> = names.collect();
        for index in self.named..self.constraints.len() {
            if self.constraints[index].name.is_none() {
                let text = self.made_up_name(&self.constraints[index].rule, &taken, tokens.dialect);
                taken.insert(text.clone());
                self.constraints[index].name = Some(Word { text, ..Word::default() });
            }
            let Constraint { rule, force, .. } = &mut self.constraints[index];
            match rule {
                Rule::Reference(key) => key.home = home.map(String::from),
                Rule::Unique(key) if key.is_primary && *force > Force::None => {
                    let columns = key.columns().cloned().collect_vec();
                    let positions = self.positions(tokens, &columns)?;
                    if tokens.dialect != Dialect::Sqlite || self.forbids_null_key(&positions) {
                        positions.into_iter().for_each(|at| self.columns[at].not_null = true);
                    }
                }
                _ => {}
            }
        }
        self.named = self.constraints.len();
        Ok(())
    }

    /// Whether SQLite keeps NULL out of a primary key on these columns.
    fn forbids_null_key(&self, key: &[usize]) -> bool {
        let is_rowid = |own: &Column| own.ty.written == "integer" && !own.is_descending_key;
        self.has_strict_key || matches!(key, &[only] if is_rowid(&self.columns[only]))
    }

    /// The name that MySQL or else PostgreSQL gives a constraint that has none.
    fn made_up_name(&self, rule: &Rule, taken: &HashSet<String>, dialect: Dialect) -> String {
        let table = &self.name;
        let columns = match rule {
            Rule::Unique(unique) => unique.columns().map(|name| &*name.text).collect_vec(),
            Rule::Reference(key) => key.columns.iter().map(|name| &*name.text).collect(),
            Rule::Check { condition, .. } => {
                let read = condition.names().filter(|name| self.positions.contains_key(*name));
                read.unique().exactly_one().into_iter().collect()
            }
            Rule::Exclusion(_) | Rule::Index => Vec::new(),
        };
        let mut candidates: Box<dyn Iterator<Item = String>> = match (dialect, rule) {
            (Dialect::MySql, Rule::Unique(unique)) => {
                let first =
                    if unique.is_primary { "PRIMARY" } else { columns.first().unwrap_or(&"") };
                Box::new(
                    [first.into()].into_iter().chain((2..).map(move |n| format!("{first}_{n}"))),
                )
            }
            (Dialect::MySql, Rule::Reference(_)) => {
                Box::new((1..).map(|n| format!("{table}_ibfk_{n}")))
            }
            (Dialect::MySql, Rule::Check { .. }) => {
                Box::new((1..).map(|n| format!("{table}_chk_{n}")))
            }
            (_, Rule::Index) => return String::new(),
            _ => {
                let (columns, suffix) = match rule {
                    Rule::Unique(unique) if unique.is_primary => (&[][..], "pkey"),
                    Rule::Unique(unique) => {
                        (&columns[..], if unique.is_index { "idx" } else { "key" })
                    }
                    Rule::Reference(_) => (&columns[..], "fkey"),
                    Rule::Check { .. } => (&columns[..], "check"),
                    _ => (&columns[..], "excl"),
                };
                let columns = columns.join("_");
                let suffixes =
                    [suffix.into()].into_iter().chain((1..).map(move |n| format!("{suffix}{n}")));
                Box::new(suffixes.map(move |suffix| postgres_name(table, &columns, &suffix)))
            }
        };
        candidates.find(|name| !taken.contains(name)).expect("the candidates never end")
    }

    pub fn find_constraint(&self, name: &Word) -> Option<usize> {
        let is_meant = |own: &Word| name.is(&own.text);
        self.constraints.iter().position(|it| it.name.as_ref().is_some_and(is_meant))
    }

    pub fn retain_constraints(&mut self, keep: impl FnMut(&Constraint) -> bool) {
        let unnamed = self.constraints.split_off(self.named);
        self.constraints.retain(keep);
        self.named = self.constraints.len();
        self.constraints.extend(unnamed);
    }

    pub fn rename_column(&mut self, old: &Word, new: &Word, dialect: Dialect) {
        let rename = |text: &mut Snippet| text.rename(old, &new.text, dialect);
        self.edit_columns(|columns| {
            constraint::rename(columns.iter_mut().map(|it| &mut it.name), old, new);
            columns.iter_mut().filter_map(|column| column.formula.as_mut()).for_each(rename);
        });
        self.constraints.iter_mut().for_each(|it| it.rename_column(old, new, dialect));
        self.partition_key.iter_mut().flat_map(|key| &mut key.parts).for_each(rename);
        constraint::rename(self.orders.iter_mut().flatten().map(|it| &mut it.key), old, new);
    }

    /// Drops a column, with what depends on it.
    pub fn drop_column(&mut self, name: &Word, dialect: Dialect) {
        self.edit_columns(|columns| columns.retain(|column| !column.name.is(&name.text)));
        // MySQL keeps a key on the columns that are left.
        for constraint in self.constraints.iter_mut().filter(|_| dialect == Dialect::MySql) {
            if let Rule::Unique(Unique { parts, .. }) = &mut constraint.rule
                && parts.len() > 1
            {
                parts.retain(
                    |part| !matches!(part, KeyPart::Column { name: own, .. } if own.is(&name.text)),
                );
            }
        }
        self.retain_constraints(|constraint| !constraint.mentions(name));
        self.orders.retain(|order| !order.iter().any(|key| same_name(&key.key.text, &name.text)));
    }
}

/// `table_columns_suffix`, with the longer of the first two cut until it fits in 63 bytes.
fn postgres_name(table: &str, columns: &str, suffix: &str) -> String {
    let room = 63usize.saturating_sub(suffix.len() + 1 + usize::from(!columns.is_empty()));
    let for_columns = columns.len().min(room - table.len().min(room.div_ceil(2)));
    let cut = |text: &str, length: usize| text[..text.floor_char_boundary(length)].to_owned();
    let parts = [cut(table, room - for_columns), cut(columns, for_columns), suffix.into()];
    parts.iter().filter(|part| !part.is_empty()).join("_")
}
