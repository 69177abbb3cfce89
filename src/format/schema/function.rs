//! CREATE FUNCTION, CREATE AGGREGATE, and DuckDB's macros.

use std::sync::Arc;

use sqlparser::tokenizer::Token;

use super::Schema;
use super::declared::Declared;
use super::tokens::{Tokens, Word};
use crate::Result;
use crate::plan::{
    Dialect, Field, Function, FunctionKind, Role, Type, TypeKind, is_default_schema, same_name,
};

/// A function, with the types that the engine's are made from at the end.
pub(super) struct Routine {
    pub function: Function,
    pub results: Vec<(Arc<str>, Declared)>,
    /// The types of its parameters as they were written, which tell overloads apart.
    signature: Vec<Type>,
}

#[derive(Default)]
struct Parameters {
    /// Calcite's types, and the engine's.
    inputs: Vec<Type>,
    signature: Vec<Type>,
    outputs: Vec<(Arc<str>, Declared)>,
    is_variadic: bool,
}

impl Routine {
    fn new(name: &[Word], parameters: Parameters, kind: FunctionKind) -> Self {
        let mut name: Vec<Arc<str>> = name.iter().map(|part| part.text.as_str().into()).collect();
        let function = Function {
            name: name.pop().expect("a name has a part"),
            schema: name,
            parameters: parameters.inputs,
            returns: Type::UNKNOWN,
            deterministic: false,
            kind,
            engine_result: Vec::new(),
        };
        Self { function, results: Vec::new(), signature: parameters.signature }
    }

    fn is_called(&self, name: &[Word]) -> bool {
        let (own, [.., last]) = (&self.function, name) else { return false };
        last.is(&own.name)
            && match (own.schema.last(), name.iter().rev().nth(1)) {
                (Some(own), Some(other)) => other.is(own),
                (Some(only), None) => is_default_schema(only),
                (None, only) => only.is_none_or(|only| is_default_schema(&only.text)),
            }
    }
}

impl Schema {
    fn read_parameters(&mut self, tokens: &mut Tokens) -> Result<Parameters> {
        const REST_OF_TYPE: [&str; 13] = [
            "PRECISION",
            "VARYING",
            "ARRAY",
            "MULTISET",
            "NOT",
            "NULL",
            "WITH",
            "WITHOUT",
            "DEFAULT",
            "UNSIGNED",
            "ORDER",
            "DAY",
            "YEAR",
        ];
        let mut parameters = Parameters::default();
        tokens.list(|tokens| {
            let (is_input, is_output) = (!tokens.at("OUT"), tokens.at_any(&["OUT", "INOUT"]));
            parameters.is_variadic |= tokens.at("VARIADIC");
            tokens.take_any(&["OUT", "INOUT", "VARIADIC", "IN"]);
            // An aggregate's `*` or ORDER BY.
            if !tokens.take_token(&Token::Mul) && !tokens.at("ORDER BY") {
                let is_named = matches!(tokens.peek(1), Token::Word(_))
                    && !REST_OF_TYPE
                        .iter()
                        .any(|word| word.eq_ignore_ascii_case(tokens.keyword(1)));
                let name = is_named.then(|| tokens.name()).transpose()?;
                let ty = self.read_value_type(tokens)?;
                if is_input {
                    parameters.inputs.push(ty.calcite);
                    let engine = self.types.engine_type(&ty, tokens.dialect);
                    let own = if tokens.dialect.is_engine() { engine } else { ty.calcite };
                    parameters.signature.push(own.with_precision(-1));
                }
                let name = name.map_or_else(
                    || format!("column{}", parameters.outputs.len() + 1),
                    |it| it.text,
                );
                parameters.outputs.extend(is_output.then(|| (name.into(), ty)));
            }
            tokens.skip_item();
            Ok(())
        })?;
        Ok(parameters)
    }

    /// A type that is nullable unless `NOT NULL` follows.
    fn read_value_type(&mut self, tokens: &mut Tokens) -> Result<Declared> {
        let start = tokens.position;
        let name = tokens.qualified_name().unwrap_or_default();
        // A table's row, or one of its columns.
        let is_row = self.relations.find(&name).is_some()
            && tokens.dialect == Dialect::Postgres
            && self.types.is_unknown_name(&name);
        let mut ty = if tokens.take_token(&Token::Mod) && tokens.take("TYPE") || is_row {
            let written = tokens.text_since(start).to_owned();
            Declared { calcite: self.types.opaque(written.clone()), written, ..Declared::absent() }
        } else {
            tokens.position = start;
            self.types.read_declared(tokens)?
        };
        while ty.read_text_property(tokens)? {}
        if !tokens.take("NOT NULL") {
            tokens.take("NULL");
            ty.calcite = self.types.table.padded(ty.calcite);
        }
        Ok(ty)
    }

    /// Reads a function from its name on, and says whether it is of a sort that a query can call.
    pub(super) fn read_function(
        &mut self,
        tokens: &mut Tokens,
        kind: FunctionKind,
    ) -> Result<bool> {
        tokens.take("IF NOT EXISTS");
        let name = tokens.qualified_name()?;
        let start = tokens.position;
        // Hive and Flink name only a class, and SQL Server's parameters start with `@`.
        if !tokens.at_list() || *tokens.peek(1) == Token::AtSign {
            return self.skip_routine(tokens, &name);
        }
        tokens.skip();
        let is_macro = tokens.at("AS") && tokens.dialect == Dialect::DuckDb;
        let is_foreign = tokens.at("RETURN");
        tokens.position = start;
        if is_macro {
            return self.read_macro(tokens, &name);
        } else if is_foreign {
            return self.skip_routine(tokens, &name);
        }
        let mut parameters = self.read_parameters(tokens)?;
        let (mut columns, is_variadic) =
            (std::mem::take(&mut parameters.outputs), parameters.is_variadic);
        let mut routine = Routine::new(&name, parameters, kind);
        if !tokens.take("RETURNS") && columns.is_empty() {
            return Err(tokens.expected("RETURNS"));
        }
        let is_set = tokens.take("SETOF") || tokens.at("TABLE");
        let is_callable = !tokens.at_any(&["TRIGGER", "EVENT_TRIGGER"]);
        if tokens.take("TABLE") {
            columns = tokens.list(|it| Ok((it.name()?.text.into(), self.read_value_type(it)?)))?;
        } else if columns.is_empty() && is_callable {
            columns = self.read_result(tokens, &routine.function.name, is_set)?;
        }
        routine.function.deterministic = read_determinism(tokens);
        self.skip_routine(tokens, &name)?;
        let fields = columns.iter().map(|(name, ty)| Field::new(name.clone(), ty.calcite));
        let row = self.types.table.row(fields.collect::<Vec<_>>());
        (routine.function.returns, routine.results) = match &*columns {
            _ if is_set => {
                routine.function.kind = FunctionKind::Set;
                (self.types.table.collection(TypeKind::Multiset, row), columns)
            }
            [(_, only)] => (only.calcite, columns),
            _ => (self.types.table.padded(row), Vec::new()),
        };
        // Calcite's reading has no such calls.
        let is_plain = !is_variadic && kind == FunctionKind::Scalar;
        Ok(is_callable && (is_plain || tokens.dialect.is_engine()) && self.declare(&name, routine))
    }

    /// The type after RETURNS, as one column or, for a set of a table's rows, as that table's.
    fn read_result(
        &mut self,
        tokens: &mut Tokens,
        function: &Arc<str>,
        is_set: bool,
    ) -> Result<Vec<(Arc<str>, Declared)>> {
        let start = tokens.position;
        let name = tokens.qualified_name().unwrap_or_default();
        let table = self.relations.find(&name).and_then(|it| self.relations.table(it));
        if let Some(table) = table.filter(|_| is_set && self.types.is_unknown_name(&name)) {
            let columns = table.columns().iter().map(|column| {
                let calcite = self.types.table.padded(column.ty.calcite);
                (column.name.text.as_str().into(), Declared { calcite, ..column.ty.clone() })
            });
            return Ok(columns.collect());
        }
        tokens.position = start;
        let ty = self.read_value_type(tokens)?;
        // The columns of a record, or of a composite type, are not known.
        let is_composite =
            ty.written == "record" || self.types.domains(&ty).any(|it| it.body.is_some());
        Ok(if is_composite && is_set { Vec::new() } else { vec![(function.clone(), ty)] })
    }

    /// A macro's type, and whether it is volatile, depend on its arguments and its text.
    fn read_macro(&mut self, tokens: &mut Tokens, name: &[Word]) -> Result<bool> {
        let inputs = tokens.list(|tokens| {
            tokens.skip_item();
            Ok(Type::UNKNOWN)
        })?;
        let is_set = tokens.at("AS TABLE");
        let body = tokens.snippet(Tokens::skip_statement);
        let is_aggregate = |name: &str| {
            let role = tokens.dialect.facts().and_then(|facts| facts.role(&name.to_lowercase()));
            let is_own = |it: &Routine| {
                same_name(&it.function.name, name) && it.function.kind == FunctionKind::Aggregate
            };
            matches!(role, Some(Role::Aggregate(_))) || self.routines.iter().any(is_own)
        };
        let kind = match () {
            () if is_set => FunctionKind::Set,
            () if body.has_keyword(&["SELECT", "OVER"]) => FunctionKind::Scalar,
            () if body.calls().any(is_aggregate) => FunctionKind::Aggregate,
            () => FunctionKind::Scalar,
        };
        let parameters = Parameters { signature: inputs.clone(), inputs, ..Parameters::default() };
        Ok(self.declare(name, Routine::new(name, parameters, kind)))
    }

    /// Reads PostgreSQL's aggregate from its name on, and says whether it matters.
    pub(super) fn read_aggregate(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let name = tokens.qualified_name()?;
        if !tokens.dialect.is_engine() {
            return Ok(false);
        }
        // The old form has one list, with the argument's type in it.
        let is_old = *tokens.peek(2) == Token::Eq;
        let parameters = if is_old { Parameters::default() } else { self.read_parameters(tokens)? };
        let mut routine = Routine::new(&name, parameters, FunctionKind::Aggregate);
        let (mut state, mut finished, mut deterministic) = (None, None, true);
        tokens.list(|tokens| {
            let option = tokens.name()?.text.to_lowercase();
            tokens.take_token(&Token::Eq);
            if option == "stype" {
                state = Some(self.read_value_type(tokens)?);
            } else if option == "sfunc" || option == "finalfunc" {
                let name = tokens.qualified_name()?;
                let own: Vec<_> = self.routines.iter().filter(|it| it.is_called(&name)).collect();
                deterministic &= own.iter().all(|it| it.function.deterministic);
                if option == "finalfunc" {
                    let only = if let [only] = *own { only.results.first() } else { None };
                    finished = Some(only.map(|(_, ty)| ty.clone()));
                }
            }
            tokens.skip_item();
            Ok(())
        })?;
        if let Some(result) = finished.unwrap_or(state) {
            routine.function.returns = result.calcite;
            routine.results = vec![(routine.function.name.clone(), result)];
        }
        routine.function.deterministic = deterministic;
        Ok(self.declare(&name, routine))
    }

    /// Adds a function, in place of one with the same name and parameters.
    fn declare(&mut self, name: &[Word], routine: Routine) -> bool {
        self.routines.retain(|old| !old.is_called(name) || old.signature != routine.signature);
        self.routines.push(routine);
        true
    }

    /// Reads a name with any parameters, and gives the positions of the functions that it may mean.
    pub(super) fn read_routine_name(&mut self, tokens: &mut Tokens) -> Result<Vec<usize>> {
        let name = tokens.qualified_name()?;
        let mut meant: Vec<_> =
            (0..self.routines.len()).filter(|&it| self.routines[it].is_called(&name)).collect();
        if tokens.at_list() && !meant.is_empty() {
            let signature = self.read_parameters(tokens)?.signature;
            meant.retain(|&it| self.routines[it].signature == signature);
        } else if tokens.at_list() {
            tokens.skip();
        }
        Ok(meant)
    }

    /// Reads what follows ALTER FUNCTION, and says whether it matters.
    pub(super) fn alter_function(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let (meant, mut matters) = (self.read_routine_name(tokens)?, false);
        while !tokens.at_statement_end() && !tokens.at("OWNER TO") {
            let name = tokens.take("RENAME TO").then(|| tokens.name()).transpose()?;
            let schema = tokens.take("SET SCHEMA").then(|| tokens.name()).transpose()?;
            let stated = read_volatility(tokens);
            if name.is_none() && schema.is_none() && stated.is_none() {
                tokens.skip();
                continue;
            }
            for &index in &meant {
                let function = &mut self.routines[index].function;
                function.deterministic = stated.unwrap_or(function.deterministic);
                name.iter().for_each(|name| function.name = name.text.as_str().into());
                schema.iter().for_each(|it| function.schema = vec![it.text.as_str().into()]);
                matters = true;
            }
        }
        Ok(matters)
    }
}

/// Whether the words that come next, if they speak of it, call a function deterministic.
fn read_volatility(tokens: &mut Tokens) -> Option<bool> {
    let is_volatile = tokens.take_any(&["NOT DETERMINISTIC", "VOLATILE"]);
    (is_volatile || tokens.take_any(&["DETERMINISTIC", "IMMUTABLE", "STABLE"]))
        .then_some(!is_volatile)
}

/// Looks through what follows a function's result, and leaves it to be read.
fn read_determinism(tokens: &mut Tokens) -> bool {
    let (start, mut stated, mut has_body) = (tokens.position, None, false);
    while !tokens.at_statement_end() && !tokens.at_any(&["BEGIN", "RETURN"]) {
        has_body |= matches!(tokens.peek(0), Token::DollarQuotedString(_))
            || tokens.dialect.is_engine() && tokens.at_any(&["AS", "SONAME"]);
        match read_volatility(tokens) {
            None => tokens.skip(),
            said => stated = said,
        }
    }
    has_body |= !tokens.at_statement_end();
    tokens.position = start;
    // The engines' default is volatile, and Calcite's is deterministic.
    stated.unwrap_or(!has_body)
}
