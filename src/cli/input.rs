//! Reading the files that the command line names.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::ArgPredicate;
use encoding_rs_io::DecodeReaderBytesBuilder;
use hepegg::format::{Reader, read_statistics};
use hepegg::plan::Catalog;
use hepegg::program::{Program, ProgramReader};
use hepegg::{Error, ErrorKind, Plan, Result, Source};

use crate::dialects::DialectArgs;
use crate::output::{protect, warn};

/// The most that a file, or a line of a batch, may hold.
pub const MAX_BYTES: u64 = 256 << 20;

pub fn bad_input(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}

/// Opens a file, or standard input for `-`. After a byte-order mark, UTF-16 is read as UTF-8.
pub fn open(path: &Path) -> Result<impl Read + Send + use<>> {
    let bytes: Box<dyn Read + Send> = if path == Path::new("-") {
        protect(Path::new("/dev/stdin"));
        Box::new(io::stdin())
    } else {
        protect(path);
        Box::new(File::open(path).map_err(|error| cannot_read(path, &error))?)
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

pub fn cannot_read(path: &Path, error: &io::Error) -> Error {
    bad_input(format!("cannot read {}: {error}", path.display()))
}

/// The text of a file, or of standard input for `-`.
pub fn load(path: &Path) -> Result<Source> {
    let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy() };
    let too_large = || bad_input(format!("{name} is larger than {} MiB", MAX_BYTES >> 20));
    let size = path.metadata().map_or(0, |file| file.len());
    if size > MAX_BYTES {
        return Err(too_large());
    }
    let (mut input, mut bytes) = (open(path)?.take(MAX_BYTES), Vec::with_capacity(size as usize));
    let read = input.read_to_end(&mut bytes).and_then(|_| input.into_inner().read(&mut [0]));
    if read.map_err(|error| cannot_read(path, &error))? > 0 {
        return Err(too_large());
    }
    String::from_utf8(bytes).map(|text| Source::new(&*name, text)).map_err(|error| {
        let (bytes, at) = (error.as_bytes(), error.utf8_error().valid_up_to());
        let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(at + 200)]);
        let error = Source::new(&*name, shown).error(at..at + 1, "this is not UTF-8");
        error.with_help("save it as UTF-8")
    })
}

/// As [`load`], for a file that may be empty but seldom is on purpose.
pub fn load_or_warn(path: &Path) -> Result<Source> {
    let source = load(path)?;
    if source.text().is_empty() {
        warn(format!("{} is empty", source.name()));
    }
    Ok(source)
}

/// The program in a file, or the built-in one of that name. It includes files beside itself.
pub fn load_program(path: &Path) -> Result<Program> {
    load_program_with(ProgramReader::new(), path)
}

pub fn load_program_with(reader: ProgramReader, path: &Path) -> Result<Program> {
    let name = path.to_string_lossy();
    if !path.exists() && name != "-" && !name.contains(std::path::is_separator) {
        let missing = |error: Error| {
            let names = itertools::join(Program::built_in_names(), ", ");
            let help = error.help().map_or(format!("the built-in ones are: {names}"), Into::into);
            bad_input(format!("`{name}` is neither a file nor a built-in program")).with_help(help)
        };
        return Program::built_in(&name).map_err(missing);
    }
    let beside = |name: &str, includer: &Source| {
        let path = Path::new(includer.name()).with_file_name("").join(name);
        path.is_file().then(|| load(&path)).transpose()
    };
    reader.includes(beside).read(load_or_warn(path)?)
}

/// The reader of plans that `program` will run on. It reads queries in the catalog's dialect.
pub fn reader(catalog: Arc<Catalog>, program: &Program) -> Reader {
    let reader = Reader::new().catalog(catalog).settings(program.settings().clone());
    reader.classes(program.classes().iter().cloned())
}

#[derive(clap::Args)]
pub struct SchemaArgs {
    /// A file of CREATE TABLE and CREATE FUNCTION statements; optional for plan text
    #[arg(short, long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// A CSV file of `table,rows`, `table,column,distinct,nulls,min,max,width` or `table,column,value,count`; may repeat
    #[arg(long, value_name = "FILE", requires = "schema")]
    stats: Vec<PathBuf>,
    #[command(flatten)]
    pub dialects: DialectArgs,
}

impl SchemaArgs {
    pub fn has_statistics(&self) -> bool {
        !self.stats.is_empty()
    }

    pub fn load(&self) -> Result<Arc<Catalog>> {
        self.load_with_text().map(|(_, catalog)| catalog)
    }

    pub fn load_with_text(&self) -> Result<(Source, Arc<Catalog>)> {
        let source = self.schema.as_deref().map_or(Ok("".into()), load_or_warn)?;
        let mut catalog = self.dialects.read_schema(&source)?;
        self.stats.iter().try_for_each(|path| read_statistics(load(path)?, &mut catalog))?;
        catalog.warnings.iter().for_each(warn);
        Ok((source, catalog.into()))
    }
}

#[derive(clap::Args)]
pub struct PlanArgs {
    /// A file with Calcite's plan text, Calcite's plan JSON or a SQL query; `-` is standard input
    #[arg(required = false, required_unless_present = "query")]
    #[arg(default_value_if("query", ArgPredicate::IsPresent, "-"))]
    pub plan: PathBuf,
    /// A SQL query, instead of a file; without a schema it reads the sample tables emp, dept and salgrade
    #[arg(short, long, value_name = "SQL", conflicts_with = "plan")]
    query: Option<String>,
    #[command(flatten)]
    pub schema: SchemaArgs,
}

impl PlanArgs {
    pub fn load(&self, program: &Program) -> Result<Plan> {
        self.load_with_schema(program).map(|(_, plan)| plan)
    }

    pub fn read(&self, reader: &Reader) -> Result<Plan> {
        let query = self.query.as_deref().map(|query| Ok(Source::new("<query>", query)));
        let plan = reader.read(query.unwrap_or_else(|| load(&self.plan))?)?;
        plan.warnings.iter().for_each(warn);
        Ok(plan)
    }

    /// The schema's text, and the plan.
    pub fn load_with_schema(&self, program: &Program) -> Result<(String, Plan)> {
        let (schema, catalog) = self.schema.load_with_text()?;
        let plan = self.read(&reader(catalog, program))?;
        let is_sample = schema.text().is_empty() && !plan.graph.catalog().tables.is_empty();
        Ok((if is_sample { hepegg::format::SAMPLE_SCHEMA } else { schema.text() }.into(), plan))
    }
}

#[derive(clap::Args)]
pub struct ProgramArgs {
    /// A file with a Hep program, or the name of a built-in one
    #[arg(short, long, value_name = "PROGRAM", default_value = "standard")]
    pub program: PathBuf,
}

impl ProgramArgs {
    pub fn load(&self) -> Result<Program> {
        let program = load_program(&self.program)?;
        if let externs @ [_, ..] = &program.externs()[..] {
            warn(format!(
                "the result is inexact: these exist only in Java: {}",
                externs.join(", ")
            ));
        }
        Ok(program)
    }
}

#[derive(Clone, clap::Args)]
pub struct BudgetArgs {
    /// Take a program to be endless after this many firings, instead of watching for loops
    #[arg(long, value_name = "FIRINGS")]
    budget: Option<usize>,
}

impl BudgetArgs {
    pub fn planner<'p>(&self, program: &'p Program) -> hepegg::hep::HepPlanner<'p> {
        let planner = hepegg::hep::HepPlanner::new(program);
        self.budget.map_or(planner, |firings| planner.with_budget(firings))
    }
}

/// The files directly in `folder`, by name, without hidden ones.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = (folder.read_dir().and_then(Iterator::collect))
        .map_err(|error| cannot_read(folder, &error))?;
    let is_shown =
        |entry: &std::fs::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    let paths = entries.into_iter().filter(is_shown).map(|entry| entry.path());
    let mut files: Vec<_> = paths.filter(|path| path.is_file()).collect();
    files.sort();
    if files.is_empty() {
        return Err(bad_input(format!("{} holds no queries", folder.display())));
    }
    Ok(files)
}
