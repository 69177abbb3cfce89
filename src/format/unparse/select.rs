//! One SELECT under construction, and its text.

use std::fmt::Write;

use itertools::Itertools;

use super::fragment::{BREAK, Holds, Level, Sql, bracketed, indented, sql};
use super::{Dialect, MAX_QUERY_DEPTH, MAX_SQL, Writer, too_deep, too_large};
use crate::Result;
use crate::plan::{Direction, Names, Nulls, SortKey};
use crate::util::{HashMap, HashSet};

/// A longer list of columns or conditions gets a line for each item.
const LINE_WIDTH: usize = 90;

/// PostgreSQL cuts names off at 63 bytes, and MySQL refuses longer ones.
const MAX_NAME: usize = 63;

/// The FROM clause.
#[derive(Clone, Default)]
pub(super) struct Tables {
    /// Empty where there is no table.
    pub text: String,
    pub is_join: bool,
    /// Whether it reads a column of a SELECT around this one.
    pub is_correlated: bool,
    /// How many levels of queries it has inside.
    pub depth: usize,
    /// Whether it is one call of an engine's function, which may read the tables before it.
    pub is_function: bool,
}

#[derive(Clone, Default)]
pub(super) struct Select {
    /// The value of each column, in terms of `from`.
    pub columns: Vec<Sql>,
    pub names: Names,
    pub from: Tables,
    pub filters: Vec<Sql>,
    /// The GROUP BY list, which is empty for an aggregate of all rows.
    pub group: Option<Sql>,
    pub having: Vec<Sql>,
    /// The place of NULL is unspecified where a key cannot be NULL.
    pub order: Vec<SortKey<Sql>>,
    pub offset: Option<Sql>,
    pub fetch: Option<Sql>,
    /// If this is a set operation and no SELECT, its operator. `from` then has its text, and
    /// `columns` their positions.
    pub set_operator: Option<&'static str>,
    /// Whether it is known to give one row at most.
    pub is_single_row: bool,
    /// Whether it is under a fence: it takes no further clause, and keeps its order.
    pub is_sealed: bool,
}

impl Select {
    /// Whether a clause that is added would come too early, and its order counts.
    pub fn is_limited(&self) -> bool {
        self.offset.is_some() || self.fetch.is_some() || self.is_sealed
    }

    /// Whether its rows are those of `from` that pass `filters`.
    pub fn is_plain(&self) -> bool {
        self.group.is_none() && self.takes_filter()
    }

    /// Whether a condition on its columns can join WHERE or HAVING.
    pub fn takes_filter(&self) -> bool {
        self.set_operator.is_none() && !self.is_limited() && !self.values_hold(Holds::WINDOW)
    }

    /// Whether it aggregates all its rows, which only an aggregate among its columns can say.
    pub fn is_total(&self) -> bool {
        self.group.as_ref().is_some_and(|keys| keys.text.is_empty())
    }

    pub fn values_hold(&self, holds: Holds) -> bool {
        let mut values = self.columns.iter().chain(self.order.iter().map(|key| &key.key));
        values.any(|value| value.holds.intersects(holds))
    }

    /// Forgets an order that only the reader of its rows would notice.
    pub fn unordered(mut self) -> Self {
        if !self.is_limited() {
            self.order.clear();
        }
        self
    }

    fn scalars(&self) -> impl Iterator<Item = &Sql> {
        (self.columns.iter().chain(&self.filters).chain(&self.group).chain(&self.having))
            .chain(self.order.iter().map(|key| &key.key))
            .chain(&self.offset)
            .chain(&self.fetch)
    }

    pub fn is_correlated(&self) -> bool {
        self.from.is_correlated || self.scalars().any(|sql| sql.holds.contains(Holds::OUTER_COLUMN))
    }

    pub fn depth(&self) -> usize {
        self.scalars().map(|sql| sql.depth).fold(self.from.depth, usize::max)
    }
}

impl Writer<'_> {
    /// A quoted table alias that is not in use: `stem`, or that with a number.
    pub(super) fn alias(&mut self, stem: &str) -> Result<String> {
        let stem = &stem[..stem.floor_char_boundary(MAX_NAME - 8)];
        let mut alias = stem.to_owned();
        while alias.is_empty() || !self.aliases.insert(alias.to_lowercase()) {
            let number = self.alias_numbers.entry(stem.to_lowercase()).or_insert(1);
            *number += 1;
            alias = format!("{stem}{number}");
        }
        self.identifier(&alias)
    }

    /// A quoted name for each column. No two differ only in letter case.
    pub(super) fn column_names(&self, names: &Names, count: usize) -> Result<Vec<String>> {
        let (mut taken, mut numbers) = (HashSet::default(), HashMap::default());
        let distinct = |index| {
            let stem = names.get(index).map_or("", |&name| self.graph.text(name));
            let is_short = matches!(self.dialect, Dialect::Postgres | Dialect::MySql);
            let limit = if is_short { MAX_NAME } else { usize::MAX };
            let stem = if stem.is_empty() { "column" } else { stem };
            let mut name = stem[..stem.floor_char_boundary(limit)].to_owned();
            if self.dialect == Dialect::MySql && name.ends_with(' ') {
                name = format!("{}_", name.trim_end());
            }
            while !taken.insert(name.to_lowercase()) {
                let number = numbers.entry(stem).or_insert(1);
                *number += 1;
                name = format!("{}_{number}", &stem[..stem.floor_char_boundary(limit - 8)]);
            }
            self.identifier(&name)
        };
        (0..count).map(distinct).collect()
    }

    /// The same rows, in no order, read from a derived table.
    pub(super) fn wrap(&mut self, select: Select) -> Result<Select> {
        let select = select.unordered();
        let (alias, depth) = (self.alias("t")?, select.depth() + 1);
        if depth > MAX_QUERY_DEPTH {
            return Err(too_deep("queries", MAX_QUERY_DEPTH));
        }
        let text = format!("{} AS {alias}", bracketed(&self.render(&select)?));
        let names = self.column_names(&select.names, select.columns.len())?;
        Ok(Select {
            columns: names.iter().map(|name| Sql::column(&alias, name)).collect(),
            from: Tables {
                text,
                is_join: false,
                is_correlated: select.is_correlated(),
                depth,
                is_function: false,
            },
            names: select.names,
            is_single_row: select.is_single_row,
            ..Select::default()
        })
    }

    /// The same rows in the same order, read from a derived table.
    pub(super) fn wrap_in_order(&mut self, mut select: Select) -> Result<Select> {
        let width = select.columns.len();
        let mut order = Vec::new();
        for key in &select.order {
            let shown = select.columns.iter().position(|column| *column == key.key);
            order.push(key.with_key(shown.unwrap_or(select.columns.len())));
            select.columns.extend(shown.is_none().then(|| key.key.clone()));
        }
        let mut outer = self.wrap(select)?;
        outer.order =
            order.iter().map(|key| key.with_key(outer.columns[key.key].clone())).collect();
        outer.columns.truncate(width);
        Ok(outer)
    }

    /// `(SELECT ...)` as part of an expression.
    pub(super) fn nested(&self, select: &Select) -> Result<Sql> {
        let depth = select.depth() + 1;
        if depth > MAX_QUERY_DEPTH {
            return Err(too_deep("queries", MAX_QUERY_DEPTH));
        }
        let nested = Sql::new(Level::Atom, bracketed(&self.render(select)?)).with(Holds::SUB_QUERY);
        // Which SELECT its outer columns belong to is not kept, so it may be any.
        let outer = if select.is_correlated() { Holds::OUTER_COLUMN } else { Holds::empty() };
        Ok(Sql { depth, ..nested.with(outer) })
    }

    /// `EXISTS (SELECT ...)`
    pub(super) fn exists(&self, select: Select) -> Result<Sql> {
        let mut select = select.unordered();
        if select.set_operator.is_none()
            && !select.is_total()
            && select.order.is_empty()
            && !select.is_sealed
        {
            select.columns.clear();
        }
        let query = self.nested(&select)?;
        Ok(sql!(Atom, [query], "EXISTS {query}"))
    }

    pub(super) fn render(&self, select: &Select) -> Result<String> {
        self.render_as(select, self.column_names(&select.names, select.columns.len())?)
    }

    /// The text of `select` with these quoted names for its columns, which may repeat.
    pub(super) fn render_as(&self, select: &Select, names: Vec<String>) -> Result<String> {
        let length: usize = select.scalars().map(|sql| sql.text.len()).sum();
        if length + select.from.text.len() > MAX_SQL {
            return Err(too_large());
        }
        let mut text = match select.set_operator {
            Some(_) => select.from.text.clone(),
            None => self.body(select, &names),
        };
        if !select.order.is_empty() {
            let shown: HashMap<_, _> =
                select.columns.iter().map(|c| &c.text).zip(0..names.len()).rev().collect();
            let are_distinct = names.iter().map(|name| name.to_lowercase()).all_unique();
            let key = |key: &SortKey<Sql>| match shown.get(&key.key.text) {
                Some(&at)
                    if select.set_operator.is_none()
                        && key.key.level != Level::Column
                        && !self.sorts_nulls_apart(key) =>
                {
                    let name = if are_distinct { Sql::atom(&names[at]) } else { Sql::atom(at + 1) };
                    self.sort_key(&key.with_key(name))
                }
                _ => self.sort_key(key),
            };
            clause(&mut text, "ORDER BY", select.order.iter().map(key), ",", "");
        }
        self.limit(&mut text, select);
        Ok(text)
    }

    fn body(&self, select: &Select, names: &[String]) -> String {
        let mut text = String::new();
        let item = |(value, name): (&Sql, &String)| {
            let has_name = value.level == Level::Column
                && value
                    .text
                    .strip_suffix(name.as_str())
                    .is_some_and(|rest| rest.ends_with("\".") || rest.ends_with("`."));
            if has_name { value.to_string() } else { format!("{value} AS {name}") }
        };
        clause(&mut text, "SELECT", select.columns.iter().zip(names).map(item), ",", "");
        if select.columns.is_empty() {
            text += if select.is_total() { "SELECT COUNT(*)" } else { "SELECT 1" };
        }
        if !select.from.text.is_empty() {
            _ = write!(text, "{BREAK}FROM {}", select.from.text);
        } else if self.dialect == Dialect::Standard {
            _ = write!(text, "{BREAK}FROM (VALUES (0)) AS \"one\" (\"zero\")");
        } else if self.dialect == Dialect::MySql
            && !(select.filters.is_empty() && select.having.is_empty())
        {
            _ = write!(text, "{BREAK}FROM DUAL");
        }
        let terms = |terms: &[Sql]| match terms {
            [only] => vec![only.to_string()],
            _ => terms.iter().map(|term| term.at_least(Level::And).to_string()).collect(),
        };
        clause(&mut text, "WHERE", terms(&select.filters), "", "AND ");
        let keys = select.group.iter().filter(|_| !select.is_total());
        clause(&mut text, "GROUP BY", keys.map(Sql::to_string), "", "");
        clause(&mut text, "HAVING", terms(&select.having), "", "AND ");
        text
    }

    /// Whether NULL needs a key of its own to be put in its place, as MySQL only puts it low.
    pub(super) fn sorts_nulls_apart<T>(&self, key: &SortKey<T>) -> bool {
        self.dialect == Dialect::MySql && key.nulls == key.direction.default_nulls()
    }

    pub(super) fn sort_key(&self, key: &SortKey<Sql>) -> String {
        let direction = if key.direction == Direction::Descending { " DESC" } else { "" };
        if self.sorts_nulls_apart(key) {
            return format!("{}{direction}, {}{direction}", key.key.postfix("IS NULL"), key.key);
        }
        // DuckDB's default can be set, and the standard leaves it open.
        let default = match (self.dialect, key.direction) {
            (Dialect::Postgres, direction) => direction.default_nulls(),
            (Dialect::Sqlite | Dialect::MySql, Direction::Ascending) => Nulls::First,
            (Dialect::Sqlite | Dialect::MySql, Direction::Descending) => Nulls::Last,
            _ => Nulls::Unspecified,
        };
        let nulls = match key.nulls {
            Nulls::First if default != Nulls::First => " NULLS FIRST",
            Nulls::Last if default != Nulls::Last => " NULLS LAST",
            _ => "",
        };
        format!("{}{direction}{nulls}", key.key)
    }

    fn limit(&self, text: &mut String, Select { offset, fetch, .. }: &Select) {
        if self.dialect == Dialect::Standard {
            text.extend(offset.iter().map(|count| format!("{BREAK}OFFSET {count} ROWS")));
            text.extend(fetch.iter().map(|count| format!("{BREAK}FETCH NEXT {count} ROWS ONLY")));
            return;
        }
        let unlimited = match self.dialect {
            Dialect::Sqlite => offset.as_ref().map(|_| Sql::atom(-1)),
            Dialect::MySql => offset.as_ref().map(|_| Sql::atom(u64::MAX)),
            _ => None,
        };
        text.extend(
            fetch.as_ref().or(unlimited.as_ref()).map(|count| format!("{BREAK}LIMIT {count}")),
        );
        text.extend(offset.iter().map(|count| format!("{BREAK}OFFSET {count}")));
    }
}

/// Adds a clause, unless it has no items. Between items go `after` and then `before`.
fn clause(
    text: &mut String,
    keyword: &str,
    items: impl IntoIterator<Item = String>,
    after: &str,
    before: &str,
) {
    let items: Vec<_> = items.into_iter().collect();
    let width: usize =
        items.iter().map(|item| item.chars().count() + after.len() + before.len() + 1).sum();
    let items = match &*items {
        [] => return,
        [_] => items.concat(),
        _ if width <= LINE_WIDTH && !items.iter().any(|item| item.contains(BREAK)) => {
            items.join(&format!("{after} {before}"))
        }
        _ => indented(&items.iter().join(&format!("{after}{BREAK}{before}"))),
    };
    text.extend((!text.is_empty()).then_some(BREAK));
    text.extend([keyword, " ", &items]);
}
