//! ALTER TABLE. A change that is not understood is refused, since skipping it may leave a key or a
//! type that no longer holds.

use sqlparser::tokenizer::Token;

use super::Schema;
use super::column::Column;
use super::constraint::{Constraint, Force, Rule, rename};
use super::declared::read_text_property;
use super::partition::Bound;
use super::relations::Body;
use super::snippet::Snippet;
use super::table::Draft;
use super::tokens::{Tokens, Word};
use crate::Result;
use crate::plan::{Dialect, Filling};

/// The starts of changes to a table that leave its columns, rows and constraints as they are.
const HARMLESS: &[&str] = &[
    "OWNER TO",
    "CLUSTER ON",
    "REPLICA IDENTITY",
    "SET TABLESPACE",
    "SET LOGGED",
    "SET UNLOGGED",
    "SET WITHOUT",
    "SET ACCESS METHOD",
    "SET TBLPROPERTIES",
    "SET SERDEPROPERTIES",
    "SET LOCATION",
    "SET FILEFORMAT",
    "RESET",
    "OPTIONS",
    "ENABLE",
    "DISABLE KEYS",
    "DISABLE TRIGGER",
    "DISABLE RULE",
    "DISABLE ROW LEVEL SECURITY",
    "FORCE",
    "NO FORCE",
    "ADD PARTITION",
    "ADD IF NOT EXISTS PARTITION",
    "DROP PARTITION",
    "ADD DEFAULT",
    "CHECK CONSTRAINT",
    "PARTITION BY",
    "REMOVE PARTITIONING",
    "ALTER INDEX",
    "AUTO_INCREMENT",
    "COMMENT",
    "ENGINE",
    "ROW_FORMAT",
    "ALGORITHM",
    "LOCK",
];

/// The same for a column.
const HARMLESS_TO_COLUMN: &[&str] = &[
    "SET DEFAULT",
    "DROP DEFAULT",
    "SET STATISTICS",
    "SET STORAGE",
    "SET COMPRESSION",
    "SET INCREMENT",
    "SET START",
    "RESTART",
    "RESET",
    "OPTIONS",
    "COMMENT",
];

fn at_settings(tokens: &Tokens) -> bool {
    tokens.at("SET") && *tokens.peek(1) == Token::LParen
}

/// A table that is being altered.
struct Alteration<'s> {
    schema: &'s mut Schema,
    index: usize,
    /// It and the heirs that the change reaches.
    family: Vec<usize>,
    /// SQL Server's WITH NOCHECK.
    spares_old_rows: bool,
}

impl Schema {
    /// Reads what follows ALTER TABLE or ALTER VIEW, and says whether it matters.
    pub(super) fn read_alteration(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let may_lack = tokens.take("IF EXISTS");
        let is_only = tokens.take("ONLY");
        let name = tokens.qualified_name()?;
        let relations = &self.relations;
        let found = if may_lack { relations.find_exactly(&name) } else { relations.find(&name) };
        // pg_dump also says ALTER TABLE of sequences, and with `--clean` of what it has yet to make.
        let Some(index) = found else {
            let is_mistake = tokens.at("ADD") && !may_lack;
            return if is_mistake { Err(relations.unknown(tokens, &name)) } else { Ok(false) };
        };
        let spares_old_rows = tokens.at("WITH NOCHECK");
        tokens.take_any(&["WITH CHECK", "WITH NOCHECK"]);
        let has_heirs = self.has_inheritance && !is_only;
        let family = if has_heirs { relations.family(index) } else { vec![index] };
        let mut alteration = Alteration { schema: self, index, family, spares_old_rows };
        let mut matters = false;
        loop {
            matters |= alteration.read_action(tokens)?;
            tokens.skip_item();
            if !tokens.take_token(&Token::Comma) {
                break;
            }
        }
        let home = self.relations.home().map(String::from);
        if let Some(draft) = self.relations.table_mut(index) {
            draft.complete(tokens, home.as_deref())?;
        }
        Ok(matters)
    }

    /// Drops the constraint or index at `position` in the table at `index`.
    pub(super) fn drop_constraint(&mut self, index: usize, position: usize, cascades: bool) {
        let Some(draft) = self.relations.table_mut(index) else { return };
        let dropped =
            std::mem::replace(&mut draft.constraints[position], Constraint::new(None, Rule::Index));
        if let (Rule::Unique(key), true) = (&dropped.rule, cascades) {
            let is_part = |name: &Word| key.columns().any(|own| own.is(&name.text));
            self.relations.edit_references(index, |reference| match &*reference.referenced {
                [] => !key.is_primary,
                listed => !listed.iter().all(is_part),
            });
        }
    }
}

impl Alteration<'_> {
    fn draft(&mut self) -> &mut Draft {
        self.schema.relations.table_mut(self.index).expect("only a table gets this far")
    }

    fn each_table(&mut self, mut edit: impl FnMut(&mut Draft) -> Result<()>) -> Result<()> {
        let relations = &mut self.schema.relations;
        self.family.iter().try_for_each(|&it| relations.table_mut(it).map_or(Ok(()), &mut edit))
    }

    fn read_action(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let (span, relations) = (tokens.span(), &mut self.schema.relations);
        if tokens.take_any(&["RENAME TO", "RENAME AS"]) {
            let name = tokens.qualified_name()?;
            relations.rename(tokens, self.index, name)?;
            return Ok(true);
        } else if tokens.take("SET SCHEMA") {
            let name = vec![tokens.name()?, relations.all[self.index].last_name().clone()];
            relations.rename(tokens, self.index, name)?;
            return Ok(true);
        }
        let is_harmless = tokens.at_any(HARMLESS) || at_settings(tokens);
        match &mut relations.all[self.index].body {
            Body::Table(draft) if tokens.at("ENABLE ROW LEVEL SECURITY") => draft.hides_rows = true,
            Body::View(view, _) if at_settings(tokens) => {
                view.is_sealed |=
                    tokens.snippet(Tokens::skip_item).has_keyword(&["security_barrier"]);
            }
            _ if is_harmless => return Ok(false),
            Body::Table(_) => return self.read_change(tokens),
            Body::View(..) if !tokens.at("ALTER") => {
                return Err(tokens.cannot_follow(&span, "this change of a view"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn read_change(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let span = tokens.span();
        if tokens.take("ADD") {
            self.read_additions(tokens)?;
        } else if tokens.take("DROP") {
            self.read_removal(tokens)?;
        } else if tokens.take_any(&["RENAME CONSTRAINT", "RENAME INDEX", "RENAME KEY"]) {
            let position = self.read_constraint_name(tokens)?;
            tokens.expect_phrase("TO")?;
            self.draft().constraints[position].name = Some(tokens.name()?);
        } else if tokens.take_any(&["RENAME COLUMN", "RENAME"]) {
            let old = tokens.qualified_name()?;
            if tokens.take("TO") {
                let new = tokens.name()?;
                self.rename_column(tokens, &old[0], &new)?;
            } else {
                self.schema.relations.rename(tokens, self.index, old)?;
            }
        } else if tokens.take("VALIDATE CONSTRAINT") {
            let position = self.read_constraint_name(tokens)?;
            self.draft().constraints[position].force = Force::All;
        } else if tokens.take_any(&["NOCHECK CONSTRAINT", "DISABLE CONSTRAINT"]) {
            let position = self.read_constraint_name(tokens)?;
            self.draft().constraints[position].force = Force::None;
        } else if tokens.take_any(&["ALTER CONSTRAINT", "ALTER CHECK", "MODIFY CONSTRAINT"]) {
            let position = self.read_constraint_name(tokens)?;
            self.draft().constraints[position].read_rest(tokens);
        } else if tokens.take_any(&["ALTER COLUMN", "ALTER"]) {
            return self.read_column_change(tokens);
        } else if tokens.take_any(&["MODIFY COLUMN", "MODIFY"]) {
            if tokens.at_list() {
                tokens.list(|tokens| self.read_redefinition(tokens, None))?;
            } else {
                self.read_redefinition(tokens, None)?;
            }
        } else if tokens.take_any(&["CHANGE COLUMN", "CHANGE"]) {
            let old = tokens.name()?;
            self.read_redefinition(tokens, Some(old))?;
        } else if tokens.at_any(&["INHERIT", "NO INHERIT", "ATTACH PARTITION", "DETACH PARTITION"])
        {
            self.read_kinship(tokens)?;
        } else if !self.read_collation(tokens)? {
            return Err(tokens.cannot_follow(&span, "this part of ALTER TABLE"));
        }
        Ok(true)
    }

    fn read_collation(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let (converts, mut collation) = (tokens.take("CONVERT TO"), None);
        while tokens.take("DEFAULT") | read_text_property(tokens, &mut collation)? {}
        if collation.is_none() {
            return Ok(false);
        }
        let draft = self.draft();
        // Columns from before keep what they have, which is the server's default if they name none.
        draft.edit_columns(|columns| {
            for column in columns.iter_mut().filter(|it| it.ty.calcite.kind.is_character()) {
                let kept = column.ty.collation.take().or(Some(String::new()));
                column.ty.collation = if converts { collation.clone() } else { kept };
            }
        });
        draft.collation = collation;
        Ok(true)
    }

    fn read_kinship(&mut self, tokens: &mut Tokens) -> Result<()> {
        let (joins, is_partition) =
            (!tokens.at_any(&["NO", "DETACH"]), !tokens.at_any(&["NO", "INHERIT"]));
        tokens.take_any(&["INHERIT", "NO INHERIT", "ATTACH PARTITION", "DETACH PARTITION"]);
        let span = tokens.span();
        let other = self.schema.read_table_name(tokens)?;
        let (parent, heir) = if is_partition { (self.index, other) } else { (other, self.index) };
        if joins && self.schema.relations.family(heir).contains(&parent) {
            return Err(tokens.error(&span, "a table cannot inherit from itself"));
        }
        self.schema.has_inheritance = true;
        let draft = self.schema.relations.table_mut(heir).expect("it is a table");
        draft.parents.retain(|&own| own != parent);
        draft.parents.extend(joins.then_some(parent));
        draft.bound = Bound::read(tokens)?;
        Ok(())
    }

    fn read_constraint_name(&mut self, tokens: &mut Tokens) -> Result<usize> {
        let (name, draft) = (tokens.name()?, self.draft());
        draft.complete(tokens, None)?;
        draft.find_constraint(&name).ok_or_else(|| {
            let message = format!("table `{}` has no constraint `{}`", draft.name, name.text);
            let known = draft.constraints.iter().filter_map(|it| Some(&*it.name.as_ref()?.text));
            tokens.error(&name.span, message).suggest(&name.text, known)
        })
    }

    fn read_additions(&mut self, tokens: &mut Tokens) -> Result<()> {
        tokens.take_any(&["COLUMN", "COLUMNS"]);
        if tokens.at_list() {
            tokens.list(|it| self.read_addition(it)).map(drop)
        } else {
            self.read_addition(tokens)
        }
    }

    fn read_addition(&mut self, tokens: &mut Tokens) -> Result<()> {
        let may_exist = tokens.take("IF NOT EXISTS");
        if self.read_promotion(tokens)? {
            return Ok(());
        }
        let mut added = Draft::default();
        if tokens.at("NOT NULL")
            || tokens.at("CONSTRAINT") && tokens.keyword(2).eq_ignore_ascii_case("NOT")
        {
            let mut draft = std::mem::take(self.draft());
            let read = self.schema.read_element(&mut draft, tokens);
            *self.draft() = draft;
            return read;
        }
        self.schema.read_element(&mut added, tokens)?;
        if let Some(column) = added.columns().first() {
            if may_exist && self.draft().find(&column.name).is_some() {
                return Ok(());
            }
            // These two engines have replaced a view's `*` by the columns of its day.
            if !matches!(tokens.dialect, Dialect::Sqlite | Dialect::DuckDb) {
                let relations = &self.schema.relations;
                let readers = relations.readers(self.index, Snippet::has_star);
                relations.spare_views(tokens, &readers, &column.name)?;
            }
            self.draft().add_column(tokens, column.clone())?;
            self.each_table(|heir| match heir.find(&column.name) {
                Some(_) => Ok(()),
                None => heir.add_column(tokens, column.clone()),
            })?;
            self.read_place(tokens, &column.name)?;
        }
        if self.spares_old_rows {
            let checked =
                added.constraints.iter_mut().filter(|it| !matches!(it.rule, Rule::Unique(_)));
            checked.for_each(|constraint| constraint.force = Force::New);
        }
        self.draft().constraints.append(&mut added.constraints);
        Ok(())
    }

    /// `CONSTRAINT c PRIMARY KEY USING INDEX i`, if it comes next.
    fn read_promotion(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let start = tokens.position;
        let name = tokens.take("CONSTRAINT").then(|| tokens.name()).transpose()?;
        let is_primary = tokens.at("PRIMARY");
        if !tokens.take_any(&["PRIMARY KEY USING INDEX", "UNIQUE USING INDEX"]) {
            tokens.position = start;
            return Ok(false);
        }
        let position = self.read_constraint_name(tokens)?;
        let mut key = self.draft().constraints[position].clone();
        self.schema.drop_constraint(self.index, position, false);
        if let Rule::Unique(unique) = &mut key.rule {
            unique.is_primary = is_primary;
        }
        key.name = name.or(key.name);
        key.read_rest(tokens);
        self.draft().constraints.push(key);
        Ok(true)
    }

    /// MySQL's FIRST or AFTER.
    fn read_place(&mut self, tokens: &mut Tokens, column: &Word) -> Result<()> {
        if !tokens.at_any(&["FIRST", "AFTER"]) {
            return Ok(());
        }
        let draft = self.draft();
        let from = draft.position(tokens, column)?;
        let moved = draft.edit_columns(|columns| columns.remove(from));
        let to = match tokens.take("AFTER") {
            true => tokens.name().and_then(|before| draft.position(tokens, &before))? + 1,
            false => usize::from(!tokens.take("FIRST")),
        };
        draft.edit_columns(|columns| columns.insert(to, moved));
        Ok(())
    }

    fn read_removal(&mut self, tokens: &mut Tokens) -> Result<()> {
        if tokens.take("PRIMARY KEY") {
            let is_primary =
                |it: &Constraint| matches!(&it.rule, Rule::Unique(key) if key.is_primary);
            self.draft().retain_constraints(|constraint| !is_primary(constraint));
            return Ok(());
        }
        let is_reference = tokens.at("FOREIGN");
        if tokens.take_any(&["CONSTRAINT", "FOREIGN KEY", "INDEX", "KEY", "CHECK"]) {
            let (may_lack, start) = (tokens.take("IF EXISTS"), tokens.position);
            let found = self.read_constraint_name(tokens);
            if found.is_err() && may_lack {
                return Ok(());
            }
            let position = found?;
            // MySQL gives a foreign key and its index one name.
            tokens.position = start;
            let name = tokens.name()?;
            let is_meant = |it: &Constraint| {
                it.name.as_ref().is_some_and(|own| name.is(&own.text))
                    && matches!(it.rule, Rule::Reference(_)) == is_reference
            };
            let position = self.draft().constraints.iter().position(is_meant).unwrap_or(position);
            self.schema.drop_constraint(self.index, position, tokens.at("CASCADE"));
            return Ok(());
        }
        tokens.take("COLUMN");
        let may_lack = tokens.take("IF EXISTS");
        let names =
            if tokens.at_list() { tokens.list(Tokens::name)? } else { vec![tokens.name()?] };
        for name in names {
            if !may_lack {
                self.draft().position(tokens, &name)?;
            }
            let relations = &mut self.schema.relations;
            if tokens.at("CASCADE") {
                let readers =
                    relations.readers(self.index, |it| it.mentions(&name) || it.has_star());
                readers.into_iter().for_each(|view| relations.drop(view, true));
            }
            relations.drop_references(self.index, &name);
            self.each_table(|draft| {
                draft.drop_column(&name, tokens.dialect);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn rename_column(&mut self, tokens: &Tokens, old: &Word, new: &Word) -> Result<()> {
        let draft = self.draft();
        let position = draft.position(tokens, old)?;
        if draft.find(new).is_some_and(|other| other != position) {
            return Err(tokens.error(&new.span, format!("column `{}` is declared twice", new.text)));
        }
        let relations = &mut self.schema.relations;
        let readers = relations.readers(self.index, |text| text.mentions(old) || text.has_star());
        relations.spare_views(tokens, &readers, old)?;
        relations.edit_references(self.index, |key| {
            rename(&mut key.referenced, old, new);
            true
        });
        self.each_table(|draft| {
            draft.rename_column(old, new, tokens.dialect);
            Ok(())
        })
    }

    /// MySQL's MODIFY and CHANGE, which state all of a column anew, and Oracle's MODIFY, which
    /// keeps what it does not state.
    fn read_redefinition(&mut self, tokens: &mut Tokens, old: Option<Word>) -> Result<()> {
        let (column, constraints) = Column::read(tokens, &mut self.schema.types)?;
        let name = column.name.clone();
        if let Some(old) = old.filter(|old| old.text != name.text) {
            self.rename_column(tokens, &old, &name)?;
        }
        let own = self.draft().column_mut(tokens, &name)?;
        let ty = if column.ty.written.is_empty() { own.ty.clone() } else { column.ty };
        *own = Column { ty, ..column };
        let draft = self.draft();
        let is_key =
            draft.primary_key().is_some_and(|key| key.columns().any(|it| it.is(&name.text)));
        draft.column_mut(tokens, &name)?.not_null |= is_key;
        draft.constraints.extend(constraints);
        self.read_place(tokens, &name)
    }

    /// Reads what follows ALTER COLUMN, and says whether it matters.
    fn read_column_change(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let start = tokens.position;
        let name = tokens.name()?;
        let mut column = self.draft().column_mut(tokens, &name)?.clone();
        let span = tokens.span();
        if tokens.at_any(HARMLESS_TO_COLUMN) || at_settings(tokens) {
            return Ok(false);
        } else if tokens.at_any(&["SET NOT NULL", "DROP NOT NULL"]) {
            let not_null = tokens.at("SET");
            self.each_table(|draft| {
                draft.column_mut(tokens, &name).map(|it| it.not_null = not_null)
            })?;
        } else if tokens.take_any(&["TYPE", "SET DATA TYPE", "SET TYPE"]) {
            let mut ty = self.schema.types.read_declared(tokens)?;
            ty.read_text_property(tokens)?;
            self.each_table(|draft| draft.column_mut(tokens, &name).map(|it| it.ty = ty.clone()))?;
        } else if !tokens.at_any(&["SET", "DROP", "ADD"]) && tokens.dialect == Dialect::Standard {
            // SQL Server states the type and the nullability anew.
            tokens.position = start;
            self.read_redefinition(tokens, None)?;
        } else {
            if tokens.take_any(&["DROP IDENTITY", "DROP EXPRESSION", "SET GENERATED BY DEFAULT"]) {
                (column.filling, column.formula) = (Filling::Given, None);
            } else if tokens.take("SET GENERATED ALWAYS") {
                column.filling = Filling::CountedAlways;
            } else if tokens.at_any(&["SET VISIBLE", "SET INVISIBLE"]) {
                column.is_hidden = tokens.at("SET INVISIBLE");
            } else if !(tokens.take("ADD") && column.read_identity(tokens)) {
                return Err(tokens.cannot_follow(&span, "this change of a column"));
            }
            *self.draft().column_mut(tokens, &name)? = column;
        }
        Ok(true)
    }
}
