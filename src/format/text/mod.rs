//! Reading plan text: an outline of its lines first, then each operator after its inputs.

mod attributes;
mod cursor;
mod foreign;
mod leaves;
mod literal;
mod operator;
mod outline;
mod paste;
mod scalar;
mod types;
mod variables;
mod widths;
mod window;

use std::sync::Arc;

use smallvec::SmallVec;

use self::attributes::Attributes;
pub(super) use self::cursor::word_length;
use self::outline::{Line, Outline};
pub(super) use self::paste::follows_query;
pub(super) use self::types::interval_qualifier;
use self::variables::Enclosing;
use self::widths::{Guesses, Note, Usage, Width};
use super::Reader;
use super::draft::{Draft, stock_kind};
use crate::plan::{
    Behaviour, Class, Columns, Expr, Kind, Op, Plan, Project, Rel, Table, Type, TypeKind, Types,
    Unknown, Variable,
};
use crate::util::{HashMap, deep};
use crate::{Error, Result, Source};

pub(super) fn read(reader: &Reader, source: &Source) -> Result<Plan> {
    let outline = Outline::of(reader, source)?;
    let has_open_rows = outline.lines.iter().any(|line| has_open_row(reader, line));
    let mut binder = Binder::new(reader, source, &outline, Guesses::default(), !has_open_rows);
    let mut root = binder.operator(0)?;
    if has_open_rows || binder.guesses.reads.values().any(|reads| reads.has_strangers) {
        let mut guesses = binder.guesses;
        guesses.widths = widths::infer(&outline, &binder.notes);
        for (line, &width) in outline.lines.iter().zip(&guesses.widths) {
            for table in line.attributes.iter().filter(|attribute| attribute.name == "table") {
                let shared = guesses.tables.entry(table.value.rest()).or_default();
                *shared = width.max(*shared);
            }
        }
        binder = Binder::new(reader, source, &outline, guesses, true);
        root = binder.operator(0)?;
    }
    if outline.has_more {
        binder.draft.warnings.insert("the text holds several plans; the first is taken".into());
    }
    Ok(binder.draft.finish(root))
}

/// Whether the operator has a row of its own that the text does not give.
fn has_open_row(reader: &Reader, line: &Line) -> bool {
    let class = reader.class(line.class);
    match class.map(Class::kind).or_else(|| stock_kind(line.class)) {
        Some(Kind::Scan) => !reader.has_schema(),
        Some(Kind::Values) => {
            line.attributes.iter().all(|attribute| attribute.name != "type")
                && line.attributes.iter().any(|a| (a.name, a.value.rest()) == ("tuples", "[]"))
        }
        Some(Kind::Other) | None => class.and_then(Class::arity).is_none(),
        Some(_) => false,
    }
}

/// What the scalars of the operator being read can refer to.
#[derive(Default)]
struct Scope<'s> {
    inputs: SmallVec<[Rel; 2]>,
    /// The inputs' columns, side by side.
    types: Types,
    /// The steps of a Calc so far.
    steps: Vec<Expr>,
    /// The parameters of the lambdas around the scalar.
    lambda: Vec<(&'s str, Expr)>,
    usage: Usage,
}

impl Scope<'_> {
    fn column_type(&self, index: usize) -> Type {
        let ty = self.types.get(index).filter(|ty| ty.kind != TypeKind::UnknownColumns);
        ty.copied().unwrap_or(Type::UNKNOWN)
    }
}

/// One reading of an outline into typed operators.
struct Binder<'s> {
    draft: Draft<'s>,
    source: &'s Source,
    outline: &'s Outline<'s>,
    has_crlf: bool,
    /// False while open rows are only being measured, so that nothing need fit them yet.
    is_strict: bool,
    guesses: Guesses<'s>,
    /// For each operator that has been read.
    notes: Vec<Option<Note>>,
    scope: Scope<'s>,
    /// The operators whose scalars or correlated inputs are being read, outermost first.
    enclosing: Vec<Enclosing>,
    tables: HashMap<&'s str, Arc<Table>>,
    parameters: HashMap<usize, Type>,
}

impl<'s> Binder<'s> {
    fn new(
        reader: &'s Reader,
        source: &'s Source,
        outline: &'s Outline<'s>,
        guesses: Guesses<'s>,
        is_strict: bool,
    ) -> Self {
        let first_line = source.text().split_inclusive('\n').next();
        Self {
            draft: Draft::new(reader),
            source,
            outline,
            has_crlf: first_line.is_some_and(|line| line.ends_with("\r\n")),
            is_strict,
            guesses,
            notes: vec![None; outline.lines.len()],
            scope: Scope::default(),
            enclosing: Vec::new(),
            tables: HashMap::default(),
            parameters: HashMap::default(),
        }
    }

    /// Reads the operator with this number in the outline, and all beneath it.
    fn operator(&mut self, number: usize) -> Result<Rel> {
        let span = self.outline.lines[number].span.clone();
        deep(|| self.bind(number)).map_err(|error| error.at(self.source.place(span)))
    }

    fn bind(&mut self, number: usize) -> Result<Rel> {
        let line = &self.outline.lines[number];
        let (kind, class) = self.draft.class(line.class);
        kind.check_inputs(line.class, class.as_ref(), line.inputs.len()).map_err(Error::input)?;
        let mut attributes = Attributes::of(line);
        if matches!(kind, Kind::Calc | Kind::Other)
            && attributes.iter().any(|a| paste::names_columns(a.name, a.value.rest()))
        {
            return Err(paste::columns_by_name());
        }
        let (variables, required) = match kind {
            Kind::Correlate => operator::correlation(&mut attributes).map(|(v, r)| (vec![v], r))?,
            Kind::Filter | Kind::Project | Kind::Join => (attributes.variables()?, Columns::new()),
            _ => Default::default(),
        };
        let mut enclosing =
            Enclosing { line: number, inputs: SmallVec::new(), variables, required, row: None };
        let mut inputs = SmallVec::<[Rel; 2]>::new();
        for &input in &line.inputs {
            // The variables of a join hold its left row while its right input runs.
            let is_correlated = inputs.len() == 1 && !enclosing.variables.is_empty();
            if is_correlated {
                enclosing.inputs = inputs.clone();
                self.enclosing.push(enclosing.clone());
            }
            inputs.push(self.operator(input)?);
            self.enclosing.truncate(self.enclosing.len() - usize::from(is_correlated));
        }
        if matches!(kind, Kind::Union | Kind::Intersect | Kind::Minus) {
            self.align_empty_branches(line, &mut inputs);
        }
        if kind != Kind::Correlate {
            enclosing.inputs = inputs.clone();
        }
        let (variables, required) = (enclosing.variables.clone(), enclosing.required.clone());
        let types = self.draft.input_types(kind, &inputs)?;
        let scope = Scope { inputs: inputs.clone(), types, ..Scope::default() };
        let outer_scope = std::mem::replace(&mut self.scope, scope);
        self.enclosing.push(enclosing);
        let is_declared = class.as_ref().is_some_and(|class| class.arity().is_some());
        let op = match kind {
            Kind::Other if is_declared => Op::Declared,
            Kind::Correlate => {
                let is_conditional = line.class == "LogicalConditionalCorrelate";
                self.correlate(&mut attributes, (variables[0], required), is_conditional)?.into()
            }
            _ => self.op(kind, number, &mut attributes, variables, &inputs)?,
        };
        self.enclosing.pop();
        let usage = std::mem::replace(&mut self.scope, outer_scope).usage;
        let extra =
            |a: &outline::Attribute| (a.name.to_owned(), a.value.rest().replace("\r\n", "\n"));
        let (keeps_first, first_end) = passes_on(&op);
        let rel =
            self.draft.graph.add_as(class, attributes.iter().map(extra).collect(), op, &inputs);
        if self.is_strict {
            self.draft.check(rel)?;
        }
        let (is_open, is_guessed) = self.openness(kind, line, keeps_first);
        let width = self.draft.graph.peek_types(rel).len();
        self.notes[number] =
            Some(Note { kind, usage, width, is_open, is_guessed, keeps_first, first_end });
        Ok(rel)
    }

    fn op(
        &mut self,
        kind: Kind,
        number: usize,
        attributes: &mut Attributes<'s>,
        variables: Vec<Variable>,
        inputs: &[Rel],
    ) -> Result<Op> {
        let width: Width = self.guesses.widths.get(number).copied().unwrap_or_default();
        let variables = variables.into();
        Ok(match kind {
            Kind::Scan => attributes.required("table", |text| self.scan(text))?.into(),
            Kind::Values => self.values(attributes, width)?.into(),
            Kind::Project => Project { variables, ..self.project(attributes, inputs[0])? }.into(),
            Kind::Calc => self.calc(attributes, inputs[0])?.into(),
            Kind::Aggregate => self.aggregate(attributes)?.into(),
            Kind::Sort => self.sort(attributes)?.into(),
            Kind::Window => self.window(attributes, inputs[0])?.into(),
            Kind::Sample => operator::sample(attributes)?.into(),
            Kind::TableFunction => self.table_function(attributes)?.into(),
            Kind::MultiJoin => self.multi_join(attributes, inputs)?.into(),
            Kind::HyperGraph => self.hyper_graph(attributes, inputs)?.into(),
            Kind::Correlate | Kind::Other => Unknown::new(self.unknown_row(width, "$f")).into(),
            _ => self.by_table(kind, attributes, variables)?,
        })
    }

    /// Whether the operator's width depends on an open row, and whether only on guessed ones.
    fn openness(&self, kind: Kind, line: &Line, keeps_first: bool) -> (bool, bool) {
        if has_open_row(self.draft.reader, line) {
            return (true, kind == Kind::Values);
        }
        let passed_on = match kind {
            Kind::Project | Kind::Calc | Kind::Aggregate | Kind::TableFunction => 0,
            _ if keeps_first => 1,
            _ => usize::MAX,
        };
        let inputs = line.inputs.iter().take(passed_on).filter_map(|&input| self.notes[input]);
        let mut open = inputs.filter(|input| input.is_open).peekable();
        (open.peek().is_some(), open.all(|input| input.is_guessed))
    }

    fn has_open_input(&self, number: usize) -> bool {
        let mut inputs = self.outline.lines[number].inputs.iter();
        inputs.any(|&input| self.notes[input].is_some_and(|note| note.is_open))
    }
}

/// Whether the operator gives the columns of its first input and no others, and how many columns
/// that input must have for what the operator says of it alone.
fn passes_on(op: &Op) -> (bool, usize) {
    match op {
        Op::Join(join) => (!join.join_type.projects_right(), 0),
        Op::Correlate(op) => (!op.join_type.projects_right(), op.required.end()),
        op => (*op == Op::Declared || op.kind().has(Behaviour::SAME_COLUMNS), 0),
    }
}
