//! Schemas: `CREATE TABLE` and `CREATE FUNCTION` statements, written by hand or dumped.

mod table;
mod tokens;
mod types;

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::tokenizer::Token;

use self::table::{Draft, KeyKind, key_columns};
use self::tokens::{Tokens, Word};
use self::types::Types;
use crate::plan::{Catalog, Dialect, ForeignKey, Function, Type, TypeKind, TypeTable, same_name};
use crate::util::{HashMap, IndexSet, closest};
use crate::{Result, Source};

/// Reads the tables and functions of a schema.
///
/// The text may be the output of `pg_dump --schema-only` or `mysqldump --no-data`. Statements that
/// do not matter to plans are skipped, with a notice in [`Catalog::warnings`].
///
/// ```
/// let catalog = hepegg::format::read_schema(
///     "CREATE TABLE shop.item (id INTEGER PRIMARY KEY, price DECIMAL(7, 2)) WITH (row_count = 50)",
/// )?;
/// assert_eq!(catalog.table(&["ITEM"]).unwrap().row_count, Some(50.0));
/// # Ok::<(), hepegg::Error>(())
/// ```
pub fn read_schema(source: impl Into<Source>) -> Result<Catalog> {
    read_schema_as(source, Dialect::Standard)
}

/// As [`read_schema`], for the SQL of `engine`: its declarations mean what the engine enforces.
pub fn read_schema_as(source: impl Into<Source>, engine: Dialect) -> Result<Catalog> {
    let source = source.into();
    let dialect = Definitions { mysql: source.text().contains(") ENGINE=") };
    let mut tokens = Tokens::new(&source, &dialect)?;
    let mut schema = Schema::default();
    schema.types.is_postgres = source.text().contains("PostgreSQL database dump");
    while !tokens.at_end() {
        if !tokens.take_token(&Token::SemiColon) {
            schema.read_statement(&mut tokens)?;
        }
    }
    Ok(Catalog { dialect: engine, ..schema.finish(&tokens)? })
}

/// Reads a type on its own, as in a cast. It is NOT NULL.
pub(super) fn read_type(text: &str, table: &mut TypeTable) -> Result<Type> {
    let source = Source::from(text);
    let mut tokens = Tokens::new(&source, &Definitions { mysql: false })?;
    let mut types = Types::new(std::mem::take(table));
    let ty = types.read(&mut tokens);
    *table = types.table;
    if ty.is_ok() && !tokens.at_end() { Err(tokens.expected("the end of the type")) } else { ty }
}

#[derive(Debug)]
struct Definitions {
    mysql: bool,
}

impl sqlparser::dialect::Dialect for Definitions {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_' || c == '$'
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        self.mysql
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }

    fn supports_copy_from_stdin_data(&self) -> bool {
        true
    }

    fn supports_hash_comment(&self) -> bool {
        self.mysql
    }
}

/// The first words of the statements that are skipped.
const OTHER_STATEMENTS: &[&str] = &[
    "CREATE", "ALTER", "SET", "SELECT", "DROP", "COMMENT", "GRANT", "REVOKE", "USE", "LOCK",
    "UNLOCK", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "BEGIN", "START", "COMMIT", "END",
    "PRAGMA", "ANALYZE", "VACUUM", "REFRESH", "RESET", "SECURITY", "DO", "CALL", "INSTALL", "LOAD",
    "COPY", "WITH", "MERGE", "RETURN", "VALUES",
];

#[derive(Default)]
struct Schema {
    drafts: Vec<Draft>,
    /// The drafts with each last name, in lower case.
    by_name: HashMap<String, Vec<usize>>,
    functions: Vec<Function>,
    types: Types,
    skipped: usize,
    skipped_kinds: IndexSet<String>,
}

impl Schema {
    fn read_statement(&mut self, tokens: &mut Tokens) -> Result<()> {
        // A psql command, such as `\connect`, or a batch separator.
        if *tokens.peek(0) == Token::Backslash || tokens.at_any(&["GO"]) {
            tokens.skip_line();
            return Ok(());
        }
        if matches!(tokens.peek(0), Token::CopyData { .. }) {
            tokens.advance();
            return Ok(());
        }
        // MySQL's routines and triggers, whose bodies hold statements of their own.
        if tokens.take("DELIMITER") {
            while !tokens.at_end() && !tokens.take("DELIMITER") {
                tokens.advance();
            }
            return Ok(());
        }
        if !tokens.at_any(OTHER_STATEMENTS) {
            let error = tokens.expected("a statement such as CREATE TABLE");
            return Err(error.suggest(tokens.keyword(0), ["CREATE", "ALTER"]));
        }
        let mut kind = tokens.keyword(0).to_ascii_uppercase();
        tokens.advance();
        let matters = match kind.as_str() {
            "CREATE" => {
                let modifiers = ["OR REPLACE", "GLOBAL", "LOCAL", "TEMPORARY", "TEMP", "UNLOGGED"];
                while tokens.take_any(&modifiers) || tokens.take_any(&["FOREIGN", "EXTERNAL"]) {}
                kind = format!("CREATE {}", tokens.keyword(0).to_ascii_uppercase());
                self.read_creation(tokens)?
            }
            "ALTER" if tokens.take("TABLE") => self.read_alteration(tokens)?,
            _ => false,
        };
        if !matters {
            tokens.skip_statement();
            self.skipped += 1;
            self.skipped_kinds.insert(kind);
        }
        Ok(())
    }

    /// Reads what follows `CREATE`, and says whether it matters.
    fn read_creation(&mut self, tokens: &mut Tokens) -> Result<bool> {
        if tokens.take("TABLE") {
            self.read_table(tokens)
        } else if tokens.take("FUNCTION") {
            let function = self.read_function(tokens)?;
            Ok(function.map(|function| self.functions.push(function)).is_some())
        } else if tokens.take("UNIQUE INDEX") {
            self.read_unique_index(tokens)
        } else if tokens.at_any(&["DOMAIN", "TYPE"]) {
            self.read_type_definition(tokens)
        } else if let Some(meant) = closest(tokens.keyword(0), ["TABLE", "FUNCTION"]) {
            Err(tokens.expected(meant))
        } else {
            Ok(false)
        }
    }

    fn read_table(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let may_exist = tokens.take("IF NOT EXISTS");
        let name = tokens.qualified_name()?;
        if tokens.at_any(&["AS", "LIKE", "PARTITION", "OF"]) {
            return Ok(false);
        }
        let mut draft = Draft::read(&name, tokens, &mut self.types)?;
        for parent in std::mem::take(&mut draft.parents).iter().rev() {
            let parent = self.find(parent).ok_or_else(|| self.unknown_table(tokens, parent))?;
            draft.inherit(&mut self.drafts[parent]);
        }
        let last = &name[name.len() - 1];
        let namesakes = self.by_name.entry(last.text.to_lowercase()).or_default();
        if namesakes.iter().any(|&other| self.drafts[other].table.name == draft.table.name) {
            let message = format!("table `{}` is declared twice", last.text);
            return if may_exist { Ok(false) } else { Err(tokens.error(last.span, message)) };
        }
        namesakes.push(self.drafts.len());
        self.drafts.push(draft);
        Ok(true)
    }

    fn find(&self, name: &[Word]) -> Option<usize> {
        let namesakes = self.by_name.get(&name.last()?.text.to_lowercase())?;
        let pairs =
            |index: usize| self.drafts[index].table.name.iter().rev().zip(name.iter().rev());
        (namesakes.iter().copied())
            .filter(|&index| pairs(index).all(|(a, b)| same_name(a, &b.text)))
            .min_by_key(|&index| pairs(index).any(|(a, b)| **a != b.text))
    }

    fn unknown_table(&self, tokens: &Tokens, name: &[Word]) -> crate::Error {
        let last = &name[name.len() - 1];
        let known = self.drafts.iter().filter_map(|draft| draft.table.name.last());
        (tokens.error(last.span, format!("unknown table `{}`", last.text)))
            .suggest(&last.text, known.map(|name| &**name))
    }

    fn read_alteration(&mut self, tokens: &mut Tokens) -> Result<bool> {
        while tokens.take_any(&["IF EXISTS", "ONLY"]) {}
        let name = tokens.qualified_name()?;
        // pg_dump also says ALTER TABLE of views, sequences and partitions.
        let Some(index) = self.find(&name) else {
            let may_be_skipped = self.skipped_kinds.contains("CREATE TABLE");
            let is_mistake = tokens.at_any(&["ADD"]) && !may_be_skipped;
            return if is_mistake { Err(self.unknown_table(tokens, &name)) } else { Ok(false) };
        };
        let (draft, mut matters) = (&mut self.drafts[index], false);
        loop {
            if tokens.take("ADD") {
                while tokens.take_any(&["COLUMN", "IF NOT EXISTS"]) {}
                draft.read_element(tokens, &mut self.types, KeyKind::Index)?;
                matters = true;
            } else if tokens.take_any(&["ALTER COLUMN", "ALTER"]) {
                let column = tokens.name()?;
                let not_null = tokens.take("SET NOT NULL");
                if not_null || tokens.take("DROP NOT NULL") {
                    draft.set_not_null(tokens, &column, not_null)?;
                    matters = true;
                }
            } else if tokens.at_any(&["DROP", "RENAME", "CHANGE"]) {
                let message = "ALTER TABLE can only add to a table here";
                let help = "give the schema as it is after the change, for instance as a dump";
                // `pg_dump --clean` drops constraints before it creates tables, so never gets here.
                return Err(tokens.error(tokens.span(), message).with_help(help));
            }
            tokens.skip_item();
            if !tokens.take_token(&Token::Comma) {
                return Ok(matters);
            }
        }
    }

    fn read_unique_index(&mut self, tokens: &mut Tokens) -> Result<bool> {
        while !tokens.take("ON") && !tokens.at_statement_end() {
            tokens.advance();
        }
        tokens.take("ONLY");
        let table = self.find(&tokens.qualified_name()?);
        let (Some(table), Some(columns)) = (table, key_columns(tokens)?) else { return Ok(false) };
        while !tokens.at_statement_end() {
            if tokens.take("WHERE") {
                return Ok(false);
            }
            tokens.skip();
        }
        self.drafts[table].keys.push((KeyKind::Index, columns));
        Ok(true)
    }

    fn read_type_definition(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let is_domain = tokens.at_any(&["DOMAIN"]);
        tokens.advance();
        let name = tokens.qualified_name()?.pop().expect("a name has a part").text;
        tokens.take("AS");
        let ty = if is_domain || tokens.at_any(&["ENUM"]) {
            self.types.read(tokens)?
        } else {
            self.types.opaque(name.clone())
        };
        self.types.defined.insert(name.to_uppercase(), ty);
        tokens.skip_statement();
        Ok(true)
    }

    /// Reads a function from its name on, unless it is of a sort that no query calls.
    fn read_function(&mut self, tokens: &mut Tokens) -> Result<Option<Function>> {
        let name = tokens.qualified_name()?.pop().expect("a name has a part").text;
        let (mut parameters, mut has_output) = (Vec::new(), false);
        tokens.list(|tokens| {
            has_output |= tokens.take_any(&["OUT", "INOUT", "VARIADIC"]);
            tokens.take("IN");
            let rest_of_type = "PRECISION VARYING ARRAY MULTISET NOT NULL WITH WITHOUT DEFAULT";
            let is_named = matches!(tokens.peek(1), Token::Word(_))
                && !rest_of_type
                    .split(' ')
                    .any(|word| word.eq_ignore_ascii_case(tokens.keyword(1)));
            if is_named {
                tokens.advance();
            }
            parameters.push(self.types.read_nullable(tokens)?);
            tokens.skip_item();
            Ok(())
        })?;
        if !tokens.take("RETURNS") && !has_output {
            return Err(tokens.expected("RETURNS"));
        }
        if has_output || tokens.at_any(&["SETOF", "TRIGGER", "EVENT_TRIGGER", "VOID", "RECORD"]) {
            return Ok(None);
        }
        let returns = if tokens.take("TABLE") {
            let row = self.types.read_row(tokens)?;
            self.types.table.collection(TypeKind::Multiset, row)
        } else {
            self.types.read_nullable(tokens)?
        };
        let (mut stated, mut is_postgres) = (None, false);
        while !tokens.at_statement_end() {
            if tokens.take_any(&["NOT DETERMINISTIC", "VOLATILE"]) {
                stated = Some(false);
            } else if tokens.take_any(&["DETERMINISTIC", "IMMUTABLE", "STABLE"]) {
                stated = Some(true);
            } else {
                is_postgres |= matches!(tokens.peek(0), Token::DollarQuotedString(_))
                    || tokens.at_any(&["ATOMIC", "RETURN"]);
                tokens.advance();
            }
        }
        // PostgreSQL's default is VOLATILE, and Calcite's is deterministic.
        let deterministic = stated.unwrap_or(!is_postgres);
        let (kind, engine_result) = Default::default();
        Ok(Some(Function {
            name: name.into(),
            parameters,
            returns,
            deterministic,
            kind,
            engine_result,
        }))
    }

    fn foreign_keys(&self, tokens: &Tokens, draft: &Draft) -> Result<Vec<ForeignKey>> {
        let mut keys = Vec::new();
        for reference in &draft.references {
            let columns = draft.positions(tokens, &reference.columns)?;
            let Some(target) = self.find(&reference.table) else {
                // A dump of some tables refers to the others.
                if self.skipped > 0 {
                    continue;
                }
                return Err(self.unknown_table(tokens, &reference.table));
            };
            let target = &self.drafts[target];
            let referenced = match &*reference.referenced {
                [] => target.primary_key.clone(),
                listed => target.positions(tokens, listed)?,
            };
            if referenced.len() != columns.len() {
                let (own, other) = (columns.len(), referenced.len());
                let message = format!("this foreign key has {own} columns, and its target {other}");
                return Err(tokens.error(reference.table[0].span, message));
            }
            keys.push(ForeignKey { columns, table: target.table.name.clone(), referenced });
        }
        Ok(keys)
    }

    fn finish(mut self, tokens: &Tokens) -> Result<Catalog> {
        if self.skipped > 0 && self.drafts.is_empty() && self.functions.is_empty() {
            let error = tokens.source.error(0..0, "this schema declares no table");
            return Err(error.with_help("give CREATE TABLE statements that list their columns"));
        }
        for draft in &mut self.drafts {
            draft.settle(tokens, &mut self.types)?;
        }
        for index in 0..self.drafts.len() {
            self.drafts[index].table.foreign_keys =
                self.foreign_keys(tokens, &self.drafts[index])?;
        }
        Ok(Catalog {
            dialect: Dialect::Standard,
            views: Vec::new(),
            named_types: Vec::new(),
            search_path: None,
            warnings: self.notice(tokens.source).into_iter().collect(),
            tables: self.drafts.into_iter().map(|draft| Arc::new(draft.table)).collect(),
            functions: self.functions,
            types: self.types.table,
        })
    }

    fn notice(&self, source: &Source) -> Option<String> {
        let skipped = (self.skipped > 0).then(|| {
            let plural = if self.skipped == 1 { "" } else { "s" };
            let more = (self.skipped_kinds.len() > 6).then_some("...");
            let kinds =
                self.skipped_kinds.iter().take(6).map(String::as_str).chain(more).join(", ");
            format!("skipped {} statement{plural} ({kinds})", self.skipped)
        });
        let opaque = (!self.types.opaque.is_empty()).then(|| {
            format!("values of unknown types are opaque ({})", self.types.opaque.iter().join(", "))
        });
        let parts = skipped.into_iter().chain(opaque).join("; ");
        (!parts.is_empty()).then(|| format!("{}: {parts}", source.name()))
    }
}
