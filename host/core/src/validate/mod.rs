//! Checks a file that a person wrote, and reports every problem at once with its place.
//!
//! The format is a JSON Schema, so editors and wadmit cannot disagree about it. Whatever a schema
//! cannot say is checked afterwards, through [`Field`].

mod check;
mod field;
mod problems;

use std::path::Path;

pub use check::nearest;
pub use field::Field;
pub use problems::Problems;
use problems::Report;
use serde_json::Value;

use crate::yaml::{self, Document, Position};

/// A JSON Schema that is part of the program, written in YAML.
pub fn schema(text: &str) -> Value {
    yaml::parse(text.as_bytes()).expect("a built-in schema is valid YAML").remove(0).value
}

/// The only document in `bytes`. `example` is the least that such a file holds.
pub fn only_document(bytes: &[u8], file: &Path, example: &str) -> Result<Document, Problems> {
    let problem =
        |at: Position, why: &str| Problems::one(format!("{}:{at}: {why}", file.display()));
    let mut documents = yaml::parse(bytes).map_err(|error| problem(error.at, &error.message))?;
    if let Some(second) = documents.get(1) {
        let why = "a second document; join the two and take out the `---`";
        return Err(problem(second.positions.of(""), why));
    }
    let empty =
        || problem(Position::START, &format!("the file is empty; it needs at least `{example}`"));
    documents.pop().ok_or_else(empty)
}

/// Checks `document` against `schema`, then has `build` read it.
///
/// `build` runs even if the shape is wrong, to find the remaining problems. A value of the wrong
/// shape reads as absent.
pub fn read<T>(
    document: &Document,
    file: &Path,
    schema: &Value,
    build: impl FnOnce(Field<'_>) -> T,
) -> Result<T, Problems> {
    let report = Report::new(document, file);
    let root = Field::root(&document.value, &report);
    check::check(&root, schema, schema);
    let built = build(root);
    report.finish().map(|()| built)
}
