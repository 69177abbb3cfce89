//! CREATE TABLE, CREATE VIEW and CREATE INDEX.

use sqlparser::tokenizer::Token;

use super::Schema;
use super::column::Column;
use super::constraint::{Constraint, Force, Rule, Unique, read_key_parts};
use super::declared::read_text_property;
use super::partition::{Bound, PartitionKey};
use super::relations::Body;
use super::table::Draft;
use super::tokens::{Tokens, Word};
use crate::Result;
use crate::plan::{Dialect, Filling, View};

/// What the words between CREATE and the kind of object say.
#[derive(Clone, Copy, Default)]
pub(super) struct Manner {
    pub replaces: bool,
    pub is_foreign: bool,
    pub is_materialized: bool,
    pub is_recursive: bool,
}

impl Schema {
    /// Reads a new relation's name. Gives none if it exists already, and the statement allows that.
    fn read_new_name(
        &mut self,
        tokens: &mut Tokens,
        manner: Manner,
        noun: &str,
    ) -> Result<Option<Vec<Word>>> {
        let may_exist = tokens.take("IF NOT EXISTS");
        let name = tokens.qualified_name()?;
        let is_blind = matches!(tokens.dialect, Dialect::DuckDb | Dialect::Sqlite);
        match self.relations.clash(&name, is_blind || manner.replaces) {
            Some(_) if may_exist => return Ok(None),
            Some(old) if manner.replaces => self.relations.drop(old, false),
            Some(_) => {
                let Word { text, span, .. } = &name[name.len() - 1];
                return Err(tokens.error(span, format!("{noun} `{text}` is declared twice")));
            }
            None => {}
        }
        Ok(Some(name))
    }

    /// Reads a table from its name on, and says whether it matters.
    pub(super) fn read_table(&mut self, tokens: &mut Tokens, manner: Manner) -> Result<bool> {
        let Some(name) = self.read_new_name(tokens, manner, "table")? else { return Ok(false) };
        let mut draft = Draft::new(&name[name.len() - 1]);
        (draft.is_foreign, draft.collation) = (manner.is_foreign, self.database_collation.clone());
        let has_list = tokens.at_list();
        if tokens.take("PARTITION OF") {
            let parent = self.read_table_name(tokens)?;
            self.inherit(&mut draft, &[parent]);
            if tokens.at_list() {
                tokens.list(|tokens| self.read_partition_element(&mut draft, tokens))?;
            }
            draft.bound = Bound::read(tokens)?;
        } else if tokens.take("LIKE") {
            self.read_likeness(&mut draft, tokens)?;
        } else if tokens.at_list() {
            tokens.list(|tokens| self.read_element(&mut draft, tokens))?;
        } else if !tokens.at_any(&["AS", "OF", "USING", "SELECT", "WITH", "CLONE", "ENGINE"]) {
            return Err(tokens.expected("`(`"));
        }
        if !self.read_table_clauses(&mut draft, tokens)? || !has_list && draft.columns().is_empty()
        {
            self.relations.add(name, Body::Unlisted);
            return Ok(false);
        }
        draft.complete(tokens, self.relations.home())?;
        self.has_inheritance |= !draft.parents.is_empty();
        self.relations.add(name, Body::Table(draft.into()));
        Ok(true)
    }

    pub(super) fn read_table_name(&self, tokens: &mut Tokens) -> Result<usize> {
        let name = tokens.qualified_name()?;
        let found = self.relations.find(&name).filter(|&it| self.relations.table(it).is_some());
        found.ok_or_else(|| self.relations.unknown(tokens, &name))
    }

    /// Reads what follows the columns. Gives `false` at a query, which may add to them.
    fn read_table_clauses(&mut self, draft: &mut Draft, tokens: &mut Tokens) -> Result<bool> {
        while !tokens.at_statement_end() && !tokens.at_any(&["CREATE", "ALTER"]) {
            if tokens.at("WITH") && *tokens.peek(1) == Token::LParen {
                tokens.advance();
                tokens.list(|tokens| draft.read_option(tokens))?;
            } else if tokens.take("INHERITS") {
                let parents = tokens.list(|tokens| self.read_table_name(tokens))?;
                self.inherit(draft, &parents);
            } else if tokens.take("PARTITIONED BY") && tokens.at_list() {
                tokens.list(|tokens| self.read_partition_column(draft, tokens))?;
            } else if tokens.dialect == Dialect::Postgres && tokens.take("PARTITION BY") {
                draft.partition_key = Some(PartitionKey::read(tokens)?);
            } else if tokens.take_any(&["WITHOUT ROWID", "STRICT"]) {
                draft.has_strict_key = true;
            } else if tokens.take("LIKE") {
                self.read_likeness(draft, tokens)?;
            } else if tokens.take_any(&["STORED AS", "DEFINED AS"]) {
            } else if tokens.at_any(&["AS", "SELECT"]) {
                return Ok(false);
            } else if tokens.at("UNION") {
                // A MERGE table of MySQL, whose keys hold only within each of its parts.
                draft.is_foreign = true;
                tokens.skip();
            } else if !read_text_property(tokens, &mut draft.collation)? {
                tokens.skip();
            }
        }
        Ok(true)
    }

    /// Reads a column or a constraint.
    pub(super) fn read_element(&mut self, draft: &mut Draft, tokens: &mut Tokens) -> Result<()> {
        let start = tokens.position;
        if tokens.take("CONSTRAINT") {
            tokens.advance();
        }
        if tokens.take("NOT NULL") {
            let column = tokens.name()?;
            let is_valid = !tokens.snippet(Tokens::skip_item).has_keyword(&["VALID"]);
            draft.column_mut(tokens, &column)?.not_null |= is_valid;
            return Ok(());
        }
        tokens.position = start;
        if tokens.take("LIKE") {
            self.read_likeness(draft, tokens)?;
        } else if tokens.at_any(&["WATERMARK FOR", "PERIOD FOR", "SUPPLEMENTAL LOG"]) {
            tokens.skip_item();
        } else if let Some(constraint) = Constraint::read(tokens)? {
            draft.constraints.push(constraint);
        } else {
            let (column, constraints) = Column::read(tokens, &mut self.types)?;
            draft.add_column(tokens, column)?;
            draft.constraints.extend(constraints);
        }
        Ok(())
    }

    /// Hive declares a further column here. Flink and Spark name one, or a function of one.
    fn read_partition_column(&mut self, draft: &mut Draft, tokens: &mut Tokens) -> Result<()> {
        if matches!(tokens.peek(1), Token::Word(_)) {
            return self.read_element(draft, tokens);
        }
        tokens.skip_item();
        Ok(())
    }

    /// A partition's own constraint. Its columns are its parent's, and are named without a type.
    fn read_partition_element(&mut self, draft: &mut Draft, tokens: &mut Tokens) -> Result<()> {
        if let Some(constraint) = Constraint::read(tokens)? {
            draft.constraints.push(constraint);
            return Ok(());
        }
        let name = tokens.name()?;
        tokens.take("WITH OPTIONS");
        let column = draft.column_mut(tokens, &name)?;
        let constraints = column.read_clauses(tokens)?;
        draft.constraints.extend(constraints);
        Ok(())
    }

    /// Reads what follows LIKE, and copies from that table.
    fn read_likeness(&mut self, draft: &mut Draft, tokens: &mut Tokens) -> Result<()> {
        let model = self.read_table_name(tokens)?;
        let model = self.relations.table(model).expect("it is a table");
        // Only PostgreSQL copies less than everything unless it is asked to.
        let is_element = matches!(tokens.peek(0), Token::RParen | Token::Comma)
            || tokens.at_any(&["INCLUDING", "EXCLUDING"]);
        let everything = tokens.dialect == Dialect::MySql || !is_element;
        let [mut checks, mut keys, mut formulas] = [everything; 3];
        while !tokens.at_item_end() {
            let includes = tokens.at("INCLUDING");
            if tokens.at_list() {
                // Flink's options, which may leave out keys.
                keys &= !tokens.snippet(Tokens::skip).has_keyword(&["EXCLUDING"]);
            } else if tokens.take_any(&["INCLUDING", "EXCLUDING"]) {
                let flags = [
                    ("CONSTRAINTS", &mut checks),
                    ("INDEXES", &mut keys),
                    ("GENERATED", &mut formulas),
                ];
                let meant = flags.into_iter().filter(|(word, _)| tokens.at_any(&[word, "ALL"]));
                meant.for_each(|(_, flag)| *flag = includes);
            } else {
                tokens.skip();
            }
        }
        for column in model.columns() {
            let plain = || Column { filling: Filling::Given, formula: None, ..column.clone() };
            draft.add_column(tokens, if formulas { column.clone() } else { plain() })?;
        }
        for constraint in &model.constraints {
            let keeps_name = tokens.dialect == Dialect::MySql;
            let name = constraint.name.clone().filter(|_| keeps_name);
            match constraint.rule {
                Rule::Check { .. } if checks => draft.constraints.push(constraint.clone()),
                Rule::Unique(_) | Rule::Exclusion(_) if keys => {
                    draft.constraints.push(Constraint { name, ..constraint.clone() });
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Puts the columns of `parents` before the table's own.
    fn inherit(&self, draft: &mut Draft, parents: &[usize]) {
        draft.parents.extend(parents);
        let inherited = parents.iter().filter_map(|&parent| self.relations.table(parent));
        let inherited = inherited.flat_map(Draft::columns).map(|column| Column {
            filling: if column.formula.is_some() { column.filling } else { Filling::Given },
            ..column.clone()
        });
        draft.edit_columns(|columns| {
            for column in inherited.chain(std::mem::take(columns)) {
                match columns.iter_mut().find(|own| own.name.is(&column.name.text)) {
                    Some(own) => own.not_null |= column.not_null,
                    None => columns.push(column),
                }
            }
        });
    }

    /// Reads a view from its name on.
    pub(super) fn read_view(&mut self, tokens: &mut Tokens, manner: Manner) -> Result<bool> {
        let Some(name) = self.read_new_name(tokens, manner, "view")? else { return Ok(false) };
        let mut view = View { is_sealed: manner.is_materialized, ..View::default() };
        let list = tokens.position;
        if tokens.at_list() {
            view.columns = tokens.list(|tokens| {
                let name = tokens.name()?;
                tokens.skip_item();
                Ok(name.text.into())
            })?;
        }
        let list = tokens.text_since(list).to_owned();
        let options = tokens.snippet(|tokens| {
            while !tokens.at("AS") && !tokens.at_statement_end() {
                tokens.skip();
            }
        });
        view.is_sealed |= options.has_keyword(&["security_barrier"]);
        tokens.expect_phrase("AS")?;
        const ENDS: [&str; 6] = [
            "WITH DATA",
            "WITH NO DATA",
            "WITH CHECK OPTION",
            "WITH LOCAL CHECK OPTION",
            "WITH CASCADED CHECK OPTION",
            "WITH READ ONLY",
        ];
        let start = tokens.position;
        while !tokens.at_statement_end() && !tokens.at_any(&ENDS) {
            tokens.skip();
        }
        let (query, own) =
            (tokens.text_since(start), tokens.dialect.quoted(&name[name.len() - 1].text));
        view.query = match manner.is_recursive {
            true => format!("WITH RECURSIVE {own} {list} AS ({query}) SELECT * FROM {own}").into(),
            false => query.into(),
        };
        self.relations.add(name, Body::View(view, tokens.snippet_since(start)));
        tokens.skip_statement();
        Ok(true)
    }

    /// Reads an index from its name on, and says whether it matters.
    pub(super) fn read_index(&mut self, tokens: &mut Tokens, is_unique: bool) -> Result<bool> {
        tokens.take("CONCURRENTLY");
        let may_exist = tokens.take("IF NOT EXISTS");
        let name = (!tokens.at("ON")).then(|| tokens.last_name()).transpose()?;
        while !tokens.take("ON") && !tokens.at_statement_end() {
            tokens.advance();
        }
        let is_only = tokens.take("ONLY");
        tokens.take("TABLE");
        let table = self.relations.find(&tokens.qualified_name()?);
        let is_taken = may_exist && name.as_ref().is_some_and(|it| !self.indexes(it).is_empty());
        let Some(draft) = table.and_then(|it| self.relations.table_mut(it)).filter(|_| !is_taken)
        else {
            return Ok(false);
        };
        if tokens.take("USING") {
            tokens.advance();
        }
        draft.has_unnamed_index |= is_unique && name.is_none();
        let mut index = Constraint::new(name, Rule::Index);
        if is_unique {
            let parts = read_key_parts(tokens)?;
            index.rule = Rule::Unique(Unique { parts, is_index: true, ..Unique::default() });
            index.read_rest(tokens);
            // It covers only the partitions whose own indexes are attached to it later.
            if is_only && draft.partition_key.is_some() {
                index.force = Force::New;
            }
        }
        draft.constraints.push(index);
        draft.complete(tokens, None)?;
        Ok(is_unique)
    }

    /// The tables that have an index or a constraint called `name`.
    pub(super) fn indexes(&self, name: &Word) -> Vec<usize> {
        let tables = self.relations.tables().filter(|(_, it)| it.find_constraint(name).is_some());
        tables.map(|(index, _)| index).collect()
    }
}
