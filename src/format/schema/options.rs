//! A table's `WITH (...)`: its statistics, and what a scan of it can do.

use sqlparser::tokenizer::Token;

use super::table::Draft;
use super::tokens::{Tokens, Word};
use crate::Result;
use crate::plan::{Direction, Nulls, SortKey};
use crate::util::closest;

impl Draft {
    pub fn read_option(&mut self, tokens: &mut Tokens) -> Result<()> {
        const OPTIONS: [&str; 5] =
            ["row_count", "max_row_count", "collation", "filterable", "projectable"];
        // A connector's option in Flink.
        if matches!(tokens.peek(0), Token::SingleQuotedString(_)) {
            tokens.skip_item();
            return Ok(());
        }
        let name = tokens.name()?;
        let has_value = tokens.take_token(&Token::Eq);
        let switch = |tokens: &mut Tokens| match () {
            () if !has_value || tokens.take("TRUE") => Ok(true),
            () if tokens.take("FALSE") => Ok(false),
            () => Err(tokens.expected("TRUE or FALSE")),
        };
        let count = |tokens: &mut Tokens| {
            let span = tokens.span();
            let count = Some(tokens.number::<f64>()?).filter(|n| n.is_finite() && *n >= 0.0);
            count.ok_or_else(|| tokens.error(&span, "this is not a number of rows"))
        };
        match name.text.to_ascii_lowercase().as_str() {
            "row_count" => self.options.row_count = Some(count(tokens)?),
            "max_row_count" => self.options.max_row_count = Some(count(tokens)?),
            "filterable" => self.options.filterable = switch(tokens)?,
            "projectable" => self.options.projectable = switch(tokens)?,
            "collation" => self.orders.push(read_order(tokens)?),
            // Trino's place for a table's files.
            "location" => tokens.skip_item(),
            _ if *tokens.peek(0) == Token::Period => tokens.skip_item(),
            other if closest(other, OPTIONS).is_some() => {
                let error = tokens.error(&name.span, format!("unknown option `{other}`"));
                return Err(error.suggest(other, OPTIONS));
            }
            // A storage parameter, such as PostgreSQL's `fillfactor`.
            _ => tokens.skip_item(),
        }
        Ok(())
    }
}

/// `'a, b DESC NULLS LAST'`
fn read_order(tokens: &mut Tokens) -> Result<Vec<SortKey<Word>>> {
    let malformed = || tokens.expected("an order such as 'a ASC, b DESC'");
    let Token::SingleQuotedString(text) = tokens.peek(0) else { return Err(malformed()) };
    let read_key = |text: &str| {
        let mut words = text.split_whitespace();
        let text = words.next().ok_or_else(malformed)?.trim_matches('"').to_string();
        let column = Word { text, span: tokens.span(), is_exact: false };
        let mut key = SortKey::new(column.clone(), Direction::Ascending);
        for word in words {
            match word.to_ascii_uppercase().as_str() {
                "ASC" | "NULLS" => {}
                "DESC" => key = SortKey::new(column.clone(), Direction::Descending),
                "FIRST" => key.nulls = Nulls::First,
                "LAST" => key.nulls = Nulls::Last,
                _ => return Err(malformed()),
            }
        }
        Ok(key)
    };
    let order = text.split(',').map(read_key).collect::<Result<_>>()?;
    tokens.advance();
    Ok(order)
}
