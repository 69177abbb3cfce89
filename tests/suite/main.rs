//! The integration tests, in one binary so that the library is linked once.

mod audit;
mod builder;
mod case_file;
mod cases;
mod catalogue;
mod closing;
mod command;
mod diagnose;
mod dialects;
mod differential;
mod driver;
mod engine;

mod errors;
mod expressions;
mod files;
mod formats;
mod growth;
mod guards;
mod language;
mod large_checks;
mod limits;
mod losses;
mod manual;
mod metadata;
mod passes;
mod pasted_queries;
mod programs;
mod proofs;
mod saturate;
mod schemas;
mod sql;
mod stepping;
mod terms;
mod toys;
mod validation;
