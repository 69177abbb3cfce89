//! Rules that exist only in Java: `extern NAME "description" java "a.Rules.NAME": (filter (join))`.

use crate::Result;
use crate::plan::{Class, Kind};
use crate::rule::text::lexer::{Lexer, MAX_NESTING, Token};
use crate::rule::{Operand, RuleSpec, SharedRule};

/// Whether the rest of an `extern` line, after the name, declares operands.
pub(super) fn has_operands(lexer: &Lexer) -> Result<bool> {
    let mut ahead = lexer.clone();
    ahead.name("the name of a rule")?;
    Ok(!matches!(ahead.peek()?, Token::EndOfLine | Token::End | Token::Mark('}')))
}

/// Reads a declaration from the rule's name on.
pub(super) fn read(lexer: &mut Lexer, classes: &[Class]) -> Result<RuleSpec> {
    let name = lexer.name("the rule's name")?.to_owned();
    let mut description = name.clone();
    if let Token::Quoted(_) = lexer.peek()? {
        description = lexer.name("a description")?.into();
    }
    let mut rule_classes = Vec::new();
    while let Token::Word(_) = lexer.peek()? {
        let is_class =
            lexer.choice("`java`, `class` or `:`", &[("java", false), ("class", true)])?;
        // Only the driver needs to know where the rule is.
        let named = lexer.name("a name in Java")?;
        rule_classes.extend(is_class.then(|| named.to_owned()));
    }
    lexer.mark(':')?;
    let spec = RuleSpec::new(name, operand(lexer, classes, 0)?).described(description);
    Ok(rule_classes.into_iter().fold(spec, RuleSpec::in_class))
}

/// The rule as it is without its Java: it matches, and declines.
pub(super) fn stand_in(spec: RuleSpec) -> SharedRule {
    spec.documented("It exists only in Java.").with(|_, call| {
        call.require(false, "the rule's body is at hand; it exists only in Java")?;
        None
    })
}

/// `filter`, `(filter (join))` or `(union some values)`.
fn operand(lexer: &mut Lexer, classes: &[Class], depth: usize) -> Result<Operand> {
    if lexer.peek()? != Token::Mark('(') {
        return operator(lexer, classes);
    }
    lexer.mark('(')?;
    if depth > MAX_NESTING {
        return Err(lexer.error(format!("operands nest more than {MAX_NESTING} deep")));
    }
    let top = operator(lexer, classes)?;
    let whole = if lexer.eat("some") {
        top.over_some(operand(lexer, classes, depth + 1)?)
    } else {
        let mut inputs = Vec::new();
        while matches!(lexer.peek()?, Token::Word(_) | Token::Mark('(')) {
            inputs.push(operand(lexer, classes, depth + 1)?);
        }
        top.over(inputs)
    };
    lexer.mark(')').map(|()| whole)
}

fn operator(lexer: &mut Lexer, classes: &[Class]) -> Result<Operand> {
    let word = lexer.name("an operator")?;
    let logical = || Kind::STOCK.iter().copied().find(|kind| kind.logical_class() == word);
    if let Some(class) = classes.iter().find(|class| class.name() == word) {
        Ok(Operand::kind(class.kind()).of_class(word))
    } else if let Some(operand) = Kind::from_word(word).map(Operand::kind) {
        Ok(operand)
    } else if let Some(kind) = logical() {
        Ok(Operand::logical(kind))
    } else if word.eq_ignore_ascii_case("set-op") {
        Ok(Operand::set_op())
    } else if word.eq_ignore_ascii_case("any") {
        Ok(Operand::any())
    } else {
        let kinds = Kind::STOCK.iter().flat_map(|kind| [kind.word(), kind.logical_class()]);
        let error = lexer.error(format!("unknown operator `{word}`"));
        Err(error
            .with_help(format!("declare it first, as in `operator {word} is filter`"))
            .suggest(word, kinds.chain(classes.iter().map(Class::name))))
    }
}
