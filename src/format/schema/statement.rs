//! Telling statements apart: those that are read, those that are skipped, and those that are refused.

use sqlparser::tokenizer::Token;

use super::Schema;
use super::create::Manner;
use super::declared::{read_creation, read_text_property};
use super::relations::Body;
use super::tokens::{Span, Tokens, Word};
use crate::Result;
use crate::plan::{Dialect, FunctionKind};
use crate::util::closest;

/// The first words of the statements that cannot change a table's definition.
const HARMLESS: &[&str] = &[
    "COMMENT",
    "GRANT",
    "REVOKE",
    "LOCK",
    "UNLOCK",
    "INSERT",
    "REPLACE",
    "UPDATE",
    "DELETE",
    "TRUNCATE",
    "BEGIN",
    "START",
    "COMMIT",
    "END",
    "PRAGMA",
    "ANALYZE",
    "VACUUM",
    "REFRESH",
    "SECURITY",
    "INSTALL",
    "LOAD",
    "COPY",
    "WITH",
    "MERGE",
    "RETURN",
    "VALUES",
    "CHECKPOINT",
    "REINDEX",
    "CLUSTER",
    "FLUSH",
    "SHOW",
    "MSCK",
    "PRINT",
];

/// The words by which a routine's body may change one.
const CHANGING: [&str; 5] = ["ALTER", "DROP", "RENAME", "EXECUTE", "EXEC"];

fn may_change_tables(body: &str) -> bool {
    let mut words = body.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.any(|word| CHANGING.iter().any(|changing| changing.eq_ignore_ascii_case(word)))
}

impl Schema {
    pub(super) fn read_statement(&mut self, tokens: &mut Tokens) -> Result<()> {
        let span = tokens.span();
        // A psql command, such as `\connect`, or a batch separator.
        if tokens.take_token(&Token::Backslash)
            && tokens.at_any(&["i", "ir", "include", "include_relative"])
        {
            return Err(tokens.cannot_follow(&span, "an included file"));
        } else if span != tokens.span() || tokens.at("GO") || tokens.at_separator() {
            tokens.skip_line();
            return Ok(());
        } else if matches!(tokens.peek(0), Token::CopyData { .. }) {
            tokens.advance();
            return Ok(());
        }
        let mut kind = tokens.keyword(0).to_ascii_uppercase();
        let matters = if tokens.take("CREATE") {
            let manner = read_manner(tokens);
            kind = format!("CREATE {}", tokens.keyword(0).to_ascii_uppercase());
            self.read_creation(tokens, manner)?
        } else if tokens.take("ALTER") {
            self.read_change(tokens)?
        } else if tokens.take("DROP") {
            self.read_removal(tokens)?
        } else if tokens.take_any(&["RENAME TABLE", "RENAME TABLES"]) {
            self.read_renamings(tokens)?
        } else if tokens.at_any(&["USE", "SET", "RESET"]) {
            self.read_setting(tokens)?
        } else if tokens.at_any(&["DO", "CALL", "EXEC", "EXECUTE", "SELECT"]) {
            self.read_command(tokens)?
        } else if tokens.take_any(&["GRANT", "REVOKE"]) {
            // These list statements' names as privileges.
            while !matches!(tokens.peek(0), Token::SemiColon | Token::EOF)
                && !tokens.at_any(&["ON", "TO", "FROM"])
            {
                tokens.advance();
            }
            false
        } else if tokens.take_any(HARMLESS) {
            false
        } else if tokens.at_any(&["ROLLBACK", "IMPORT", "SOURCE", "IF"]) {
            return Err(tokens.cannot_follow(&span, &kind));
        } else {
            let error = tokens.expected("a statement such as CREATE TABLE");
            return Err(error.suggest(tokens.keyword(0), ["CREATE", "ALTER"]));
        };
        if !matters {
            tokens.skip_statement();
            self.skipped += 1;
            self.skipped_kinds.insert(kind);
        }
        Ok(())
    }

    /// Reads what follows `CREATE` and its modifiers, and says whether it matters.
    fn read_creation(&mut self, tokens: &mut Tokens, manner: Manner) -> Result<bool> {
        let (span, noun) = (tokens.span(), tokens.keyword(0).to_ascii_uppercase());
        let is_unique = tokens.take("UNIQUE");
        tokens.take_any(&["CLUSTERED", "NONCLUSTERED", "BITMAP", "FULLTEXT", "SPATIAL"]);
        if tokens.take("TABLE") {
            self.read_table(tokens, manner)
        } else if tokens.take("VIEW") {
            self.read_view(tokens, manner)
        } else if tokens.take("INDEX") {
            self.read_index(tokens, is_unique)
        } else if tokens.take_any(&["FUNCTION", "MACRO"]) {
            self.read_function(tokens, FunctionKind::Scalar)
        } else if tokens.take("AGGREGATE FUNCTION") {
            self.read_function(tokens, FunctionKind::Aggregate)
        } else if tokens.take("AGGREGATE") {
            self.read_aggregate(tokens)
        } else if tokens.take_any(&["PROCEDURE", "TRIGGER", "EVENT", "PACKAGE"]) {
            tokens.take("IF NOT EXISTS");
            let name = tokens.qualified_name()?;
            self.skip_routine(tokens, &name)
        } else if tokens.take_any(&["DOMAIN", "TYPE"]) {
            self.types.define(tokens, noun == "DOMAIN").map(|()| true)
        } else if tokens.take_any(&["COLLATION", "EXTENSION"]) {
            let (name, statements) = read_creation(tokens, &noun)?;
            self.types.creations.insert(name, statements);
            Ok(noun == "COLLATION")
        } else if tokens.take_any(&["DATABASE", "SCHEMA"]) {
            self.read_database(tokens, &span)
        } else if tokens.take("RULE") {
            tokens.advance();
            let makes_view = tokens.at("AS ON SELECT");
            if makes_view {
                Err(tokens.cannot_follow(&span, "a rule on SELECT"))
            } else {
                Ok(false)
            }
        } else if let Some(meant) = closest(&noun, ["TABLE", "FUNCTION"]) {
            Err(tokens.expected(meant))
        } else {
            Ok(false)
        }
    }

    /// Notes MySQL's default collation. Objects that PostgreSQL lists here belong to the schema.
    fn read_database(&mut self, tokens: &mut Tokens, span: &Span) -> Result<bool> {
        let mut collation = None;
        while !tokens.at_statement_end() {
            if tokens.dialect != Dialect::MySql || !read_text_property(tokens, &mut collation)? {
                tokens.skip();
            }
        }
        if tokens.dialect == Dialect::Postgres && tokens.at("CREATE") {
            return Err(tokens.cannot_follow(span, "a schema that lists its own tables"));
        }
        self.database_collation = collation.or(self.database_collation.take());
        Ok(false)
    }

    /// Skips the rest of the routine `name`, and notes whether calling it may change a table.
    pub(super) fn skip_routine(&mut self, tokens: &mut Tokens, name: &[Word]) -> Result<bool> {
        let start = tokens.position;
        tokens.skip_routine()?;
        let changes_tables = may_change_tables(tokens.text_since(start));
        self.changes_tables.insert(name[name.len() - 1].text.to_lowercase(), changes_tables);
        Ok(false)
    }

    /// A statement that runs code, and is skipped if that code is known to be harmless.
    fn read_command(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let (span, start, word) =
            (tokens.span(), tokens.position, tokens.keyword(0).to_uppercase());
        tokens.advance();
        let is_harmless = match &*word {
            "DO" => {
                tokens.skip_statement();
                !may_change_tables(tokens.text_since(start))
            }
            "SELECT" => {
                while !tokens.at_statement_end() {
                    if tokens.take("INTO") && matches!(tokens.peek(0), Token::Word(_)) {
                        tokens.take_any(&["TEMPORARY", "TEMP", "UNLOGGED"]);
                        tokens.take("TABLE");
                        self.relations.add(tokens.qualified_name()?, Body::Unlisted);
                    } else {
                        tokens.skip();
                    }
                }
                let changes =
                    |name: &str| self.changes_tables.get(&name.to_lowercase()) == Some(&true);
                !tokens.snippet_since(start).calls().any(changes)
            }
            _ => {
                let name = tokens.last_name()?.text.to_lowercase();
                self.changes_tables.get(&name) == Some(&false) || name == "sp_addextendedproperty"
            }
        };
        if is_harmless {
            Ok(false)
        } else {
            Err(tokens.cannot_follow(&span, &format!("this {word}")))
        }
    }

    /// Follows the search path, on which later names are declared.
    fn read_setting(&mut self, tokens: &mut Tokens) -> Result<bool> {
        if tokens.take_any(&["RESET search_path", "RESET ALL"]) {
            self.relations.path.clear();
        } else if tokens.take_any(&["USE CATALOG", "USE MODULES", "USE ROLE", "USE WAREHOUSE"]) {
        } else if tokens.take_any(&[
            "USE",
            "SET search_path",
            "SET SESSION search_path",
            "SET LOCAL search_path",
            "SET SCHEMA",
        ]) {
            self.relations.path.clear();
            tokens.take_any(&["TO", "DATABASE", "SCHEMA"]);
            while !tokens.at_statement_end() {
                let names = match tokens.peek(0) {
                    Token::SingleQuotedString(list) => {
                        list.split(',').map(|it| it.trim().into()).collect()
                    }
                    Token::Word(_) | Token::LBracket if !tokens.at("DEFAULT") => {
                        let name = tokens.last_name()?.text;
                        tokens.position -= 1;
                        vec![name]
                    }
                    _ => Vec::new(),
                };
                let is_schema = |name: &String| !["", "$user", "pg_catalog"].contains(&&**name);
                self.relations.path.extend(names.into_iter().filter(is_schema));
                tokens.advance();
            }
        } else {
            tokens.advance();
        }
        Ok(false)
    }

    /// Reads what follows `ALTER`, and says whether it matters.
    fn read_change(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let span = tokens.span();
        let manner = read_manner(tokens);
        let start = tokens.position;
        if tokens.take("VIEW")
            && tokens.qualified_name().is_ok()
            && (tokens.at("AS") || tokens.at_list())
        {
            tokens.position = start + 1;
            return self.read_view(tokens, Manner { replaces: true, ..manner });
        }
        tokens.position = start;
        if tokens.take_any(&["TABLE", "VIEW"]) {
            self.read_alteration(tokens)
        } else if tokens.take_any(&["TYPE", "DOMAIN"]) {
            self.types.alter(tokens)
        } else if tokens.take_any(&["FUNCTION", "AGGREGATE", "ROUTINE"]) {
            self.alter_function(tokens)
        } else if tokens.take("INDEX") {
            self.read_index_change(tokens)
        } else if tokens.at_any(&["PUBLICATION", "EXTENSION", "DEFAULT PRIVILEGES"]) {
            // A DROP TABLE within these is no statement.
            while !matches!(tokens.peek(0), Token::SemiColon | Token::EOF) {
                tokens.advance();
            }
            Ok(false)
        } else if tokens.take("SESSION") {
            if tokens.take("SET CURRENT_SCHEMA") && tokens.take_token(&Token::Eq) {
                self.relations.path = vec![tokens.name()?.text];
            }
            Ok(false)
        } else if tokens.at_any(&["SCHEMA", "DATABASE", "COLLATION"]) {
            let rest = tokens.snippet(Tokens::skip_statement);
            if rest.has_keyword(&["RENAME"]) {
                return Err(tokens.cannot_follow(&span, "this renaming"));
            }
            tokens.position = start;
            self.read_database(tokens, &span)
        } else {
            Ok(false)
        }
    }

    /// The tables that have the index whose name comes next.
    fn read_index_name(&self, tokens: &mut Tokens) -> Result<(Word, Vec<usize>)> {
        let mut name = tokens.qualified_name()?;
        let last = name.pop().expect("a name has a part");
        let mut tables = self.indexes(&last);
        if tokens.take("ON") {
            let table = self.relations.find(&tokens.qualified_name()?);
            tables.retain(|&own| Some(own) == table);
        } else if tables.len() > 1 {
            // An index is in its table's schema.
            tables.retain(|&own| {
                let beside = [&name[..], &[self.relations.all[own].last_name().clone()]].concat();
                self.relations.find(&beside) == Some(own)
            });
        }
        Ok((last, tables))
    }

    fn read_index_change(&mut self, tokens: &mut Tokens) -> Result<bool> {
        tokens.take("IF EXISTS");
        let (name, tables) = self.read_index_name(tokens)?;
        let new = tokens.take("RENAME TO").then(|| tokens.name()).transpose()?;
        let is_off = tokens.at_any(&["DISABLE", "UNUSABLE"]);
        for &table in &tables {
            let draft = self.relations.table_mut(table).expect("it has an index");
            let position = draft.find_constraint(&name).expect("it has the index");
            if is_off {
                self.drop_constraint(table, position, false);
            } else if new.is_some() {
                draft.constraints[position].name.clone_from(&new);
            }
        }
        Ok(!tables.is_empty() && (is_off || new.is_some()))
    }

    /// MySQL's `RENAME TABLE a TO b, c TO d`.
    fn read_renamings(&mut self, tokens: &mut Tokens) -> Result<bool> {
        loop {
            let old = tokens.qualified_name()?;
            let index =
                self.relations.find(&old).ok_or_else(|| self.relations.unknown(tokens, &old))?;
            tokens.expect_phrase("TO")?;
            let new = tokens.qualified_name()?;
            self.relations.rename(tokens, index, new)?;
            if !tokens.take_token(&Token::Comma) {
                return Ok(true);
            }
        }
    }

    /// Reads what follows `DROP`, and says whether it matters. A dump drops what it has yet to make.
    fn read_removal(&mut self, tokens: &mut Tokens) -> Result<bool> {
        read_manner(tokens);
        let (span, noun) = (tokens.span(), tokens.keyword(0).to_ascii_uppercase());
        tokens.advance();
        tokens.take("CONCURRENTLY");
        let (may_lack, start) = (tokens.take("IF EXISTS"), tokens.position);
        let cascades = tokens.snippet(Tokens::skip_statement).has_keyword(&["CASCADE"]);
        let (end, mut matters) = (std::mem::replace(&mut tokens.position, start), false);
        loop {
            matters |= match &*noun {
                "TABLE" | "TABLES" | "VIEW" => {
                    let (name, relations) = (tokens.qualified_name()?, &mut self.relations);
                    let found = if may_lack {
                        relations.find_exactly(&name)
                    } else {
                        relations.find(&name)
                    };
                    // DROP TABLE IF EXISTS leaves a view of that name, and DROP VIEW a table.
                    let is_view = |&it: &usize| matches!(relations.all[it].body, Body::View(..));
                    let found = found.filter(|it| is_view(it) == (noun == "VIEW"));
                    found.map(|index| relations.drop(index, cascades)).is_some()
                }
                "INDEX" => self.drop_index(tokens, may_lack, cascades)?,
                "FUNCTION" | "AGGREGATE" | "MACRO" | "ROUTINE" => {
                    let meant = self.read_routine_name(tokens)?;
                    if cascades && !meant.is_empty() && self.relations.tables().next().is_some() {
                        return Err(tokens.cannot_follow(&span, "DROP FUNCTION with CASCADE"));
                    }
                    meant.iter().rev().for_each(|&index| drop(self.routines.remove(index)));
                    !meant.is_empty()
                }
                "TYPE" | "DOMAIN" => self.drop_type(tokens, cascades)?,
                "SCHEMA" | "DATABASE" => self.relations.drop_schema(&tokens.last_name()?),
                "EXTENSION" | "COLLATION" | "OWNED" if cascades || noun == "OWNED" => {
                    if self.relations.tables().next().is_some() {
                        return Err(tokens.cannot_follow(&span, &format!("this DROP {noun}")));
                    }
                    false
                }
                _ => false,
            };
            if !tokens.take_token(&Token::Comma) {
                tokens.position = end;
                return Ok(matters);
            }
        }
    }

    fn drop_index(&mut self, tokens: &mut Tokens, may_lack: bool, cascades: bool) -> Result<bool> {
        let (name, tables) = self.read_index_name(tokens)?;
        // The engine may have made up another name than the usual one.
        let may_be_meant = self.relations.tables().any(|(_, draft)| draft.has_unnamed_index);
        if tables.is_empty() && !may_lack && may_be_meant {
            return Err(tokens.error(&name.span, format!("unknown index `{}`", name.text)));
        }
        for &table in &tables {
            let position = self.relations.table(table).and_then(|it| it.find_constraint(&name));
            self.drop_constraint(table, position.expect("it has the index"), cascades);
        }
        Ok(!tables.is_empty())
    }

    fn drop_type(&mut self, tokens: &mut Tokens, cascades: bool) -> Result<bool> {
        let Some(index) = self.types.find(&tokens.qualified_name()?) else { return Ok(false) };
        self.types.definitions[index].is_dropped = true;
        for table in (0..self.relations.all.len()).filter(|_| cascades) {
            let Some(draft) = self.relations.table_mut(table) else { continue };
            let typed = draft
                .columns()
                .iter()
                .filter(|it| it.ty.defined.is_some_and(|(own, _)| own == index));
            for name in typed.map(|column| column.name.clone()).collect::<Vec<_>>() {
                draft.drop_column(&name, tokens.dialect);
            }
        }
        Ok(true)
    }
}

/// Reads the words between CREATE, ALTER or DROP and the kind of object.
fn read_manner(tokens: &mut Tokens) -> Manner {
    const WITHOUT_EFFECT: [&str; 18] = [
        "GLOBAL",
        "LOCAL",
        "TEMPORARY",
        "TEMP",
        "UNLOGGED",
        "EXTERNAL",
        "VIRTUAL",
        "TRANSIENT",
        "TRANSACTIONAL",
        "SYSTEM",
        "SECURE",
        "FORCE",
        "EDITIONABLE",
        "NONEDITIONABLE",
        "ONLINE",
        "IGNORE",
        "SQL SECURITY DEFINER",
        "SQL SECURITY INVOKER",
    ];
    let mut manner = Manner::default();
    loop {
        if tokens.take_any(&["OR REPLACE", "OR ALTER"]) {
            manner.replaces = true;
        } else if tokens.take("FOREIGN") {
            manner.is_foreign = true;
        } else if tokens.take("MATERIALIZED") {
            manner.is_materialized = true;
        } else if tokens.take("RECURSIVE") {
            manner.is_recursive = true;
        } else if tokens.take_any(&["ALGORITHM", "DEFINER"]) {
            let nouns = [
                "DEFINER",
                "SQL SECURITY",
                "VIEW",
                "FUNCTION",
                "AGGREGATE",
                "PROCEDURE",
                "TRIGGER",
                "EVENT",
            ];
            while !tokens.at_any(&nouns) && !tokens.at_statement_end() {
                tokens.skip();
            }
        } else if !tokens.take_any(&WITHOUT_EFFECT) {
            return manner;
        }
    }
}
