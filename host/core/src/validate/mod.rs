//! Reads a file that a person wrote into a type, and reports every problem at once with its place.
//!
//! serde stops at the first problem, so the file is first checked against the JSON Schema that is
//! derived from the type. Editors get the same schema. A key's [`Format`] checks its text, and what
//! involves several keys is checked on the typed value, through [`Field`].

mod check;
mod field;
mod format;
mod hints;
mod problems;
mod schema;
mod units;

use std::path::Path;

pub use field::Field;
pub use format::{Format, content_digest, content_name, module_stem};
pub use hints::nearest;
pub use problems::Problems;
use problems::Report;
pub use schema::schema;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use units::{InvalidAmount, bytes, duration};

use crate::{
    limits::ALIAS_BYTES,
    yaml::{self, Document, Position},
};

/// The only document in `bytes`. `example` is the least that such a file holds.
pub fn only_document(bytes: &[u8], file: &Path, example: &str) -> Result<Document, Problems> {
    only_document_within(bytes, file, example, ALIAS_BYTES)
}

/// The same, with another bound on what its aliases expand to.
pub fn only_document_within(
    bytes: &[u8],
    file: &Path,
    example: &str,
    alias_bytes: usize,
) -> Result<Document, Problems> {
    let problem =
        |at: Position, why: &str| Problems::one(format!("{}:{at}: {why}", file.display()));
    let mut documents = yaml::parse_within(bytes, alias_bytes)
        .map_err(|error| problem(error.at, &error.message))?;
    if let Some(second) = documents.get(1) {
        let why = "a second document; join the two and take out the `---`";
        return Err(problem(second.positions.of(""), why));
    }
    let empty =
        || problem(Position::START, &format!("the file is empty; it needs at least `{example}`"));
    documents.pop().ok_or_else(empty)
}

/// Reads `document` as a `T`, whose [`schema`] is given, and has `resolve` check and complete it.
///
/// `resolve` runs even if there are problems, to find the remaining ones. It then sees a rejected
/// value as absent or, if it is required or in a list, as an empty placeholder.
pub fn read<T: DeserializeOwned>(
    document: &Document,
    file: &Path,
    schema: &Value,
    resolve: impl FnOnce(&mut T, &Field<'_>),
) -> Result<T, Problems> {
    let report = Report::new(document, file);
    let root = Field::root(&document.value, &report);
    let mut value = serde_json::from_value(check::or_placeholder(&root, schema, schema))
        .map_err(|error| Problems::one(format!("{}: {error}", file.display())))?;
    resolve(&mut value, &root);
    report.finish().map(|()| value)
}
