//! Reading a case file.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use serde_json::{Value, json};
use wadmit_core::{
    json::pointer,
    review::Operation,
    validate,
    validate::{Field, Problems},
    yaml::Document,
};

use super::expect::{Expect, Verdict};
use crate::{
    manifest_files,
    offline::{attempt::Circumstances, input},
};

/// A case file's JSON Schema.
pub static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| validate::schema(include_str!("schema.yaml")));

pub struct CaseFile {
    pub file: PathBuf,
    pub config: PathBuf,
    pub cases: Vec<Case>,
    pub(super) bytes: Vec<u8>,
    pub(super) document: Document,
}

pub struct Case {
    pub name: String,
    pub line: usize,
    pub(super) path: Option<String>,
    pub(super) settings: Option<Value>,
    pub(super) object: Value,
    pub(super) circumstances: Circumstances,
    /// What lookups find, the file's first and the case's own last.
    pub(super) objects: Vec<Value>,
    pub(super) expect: Expect,
}

impl CaseFile {
    pub fn load(file: &Path) -> Result<Self, Problems> {
        let bytes = manifest_files::read_bytes(file)?;
        let document = validate::only_document(&bytes, file, "cases:")?;
        let folder = file.parent().unwrap_or(file);
        let cases = validate::read(&document, file, &SCHEMA, |root| {
            let fields = root.get("cases").items();
            let names = fields.iter().map(|case| case.get("name"));
            Field::check_unique(names.filter_map(|name| Some((name.text()?, name))), |_, line| {
                format!("the case on line {line} has this name too")
            });
            let shared = lookups(&root, folder);
            fields.iter().map(|field| case(field, &shared, folder)).collect()
        })?;
        let config = folder.join(document.value["config"].as_str().unwrap_or("wadmit.yaml"));
        Ok(Self { file: file.to_owned(), config, cases, bytes, document })
    }
}

/// `path` itself, or if it is a folder the case files beneath it.
pub fn find(path: &Path) -> Result<Vec<PathBuf>, manifest_files::FileError> {
    let is_case_file = |file: &PathBuf| {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        file == path || stem == "cases" || stem.ends_with(".cases")
    };
    Ok(manifest_files::files(path)?.into_iter().filter(is_case_file).collect())
}

fn case(field: &Field<'_>, shared: &[Value], folder: &Path) -> Case {
    let text = |key| field.get(key).text().map(str::to_owned);
    let operation = Operation::ALL.into_iter().find(|it| field.value["operation"] == it.as_str());
    Case {
        name: text("name").unwrap_or_default(),
        line: field.line(),
        path: text("path"),
        settings: field.value.get("settings").filter(|settings| !settings.is_null()).cloned(),
        object: object(&field.get("object"), folder).unwrap_or_default(),
        circumstances: Circumstances {
            operation,
            old_object: object(&field.get("oldObject"), folder),
            user: text("user"),
            groups: texts(&field.get("groups")),
            namespace: text("namespace"),
            subresource: text("subresource"),
            dry_run: field.value["dryRun"] == true,
        },
        objects: [shared, &lookups(field, folder)].concat(),
        expect: expect(&field.get("expect"), folder),
    }
}

fn expect(field: &Field<'_>, folder: &Path) -> Expect {
    let verdict = Verdict::ALL.into_iter().find(|it| field.value["verdict"] == it.as_str());
    let verdict = verdict.unwrap_or(Verdict::Allowed);
    let (message, changes) = (field.get("message"), field.get("changes"));
    if verdict == Verdict::Allowed && message.is_set() {
        message.problem("only a denial or a failure has a message; add `verdict: denied`");
    }
    if changes.is_set() && field.get("object").is_set() {
        changes.problem("`object` already says what the result is; keep one");
    }
    for (_, change) in changes.entries().iter().filter(|(key, _)| pointer::segments(key).is_none())
    {
        change.problem("must be a JSON pointer, such as /metadata/labels/example.com~1team");
    }
    Expect {
        verdict,
        message: message.text().map(str::to_owned),
        changes: changes.value.as_object().cloned(),
        object: object(&field.get("object"), folder),
        warnings: field.get("warnings").is_set().then(|| texts(&field.get("warnings"))),
        dropped: texts(&field.get("dropped")),
    }
}

fn texts(field: &Field<'_>) -> Vec<String> {
    field.parse_each(|text| Ok(text.to_owned()))
}

fn lookups(field: &Field<'_>, folder: &Path) -> Vec<Value> {
    let items = field.get("objects").items();
    let found = items.iter().flat_map(|item| objects(item, folder).unwrap_or_default());
    let images = field.get("images").entries().into_iter().map(|(reference, facts)| {
        let mut image = json!({"apiVersion": "wadmit.dev/v1", "kind": "Image", "image": reference});
        json_patch::merge(&mut image, &facts.value.as_object().cloned().unwrap_or_default().into());
        image
    });
    found.chain(images).collect()
}

fn object(field: &Field<'_>, folder: &Path) -> Option<Value> {
    let mut objects = objects(field, folder)?;
    if objects.len() != 1 {
        field.problem(format!("must hold one object, but holds {}", objects.len()));
    }
    objects.pop()
}

/// The object written here, or those in the file or folder named here.
fn objects(field: &Field<'_>, folder: &Path) -> Option<Vec<Value>> {
    if !field.value.is_object() {
        let read = |path| input::read(&folder.join(path)).map_err(|error| error.to_string());
        return Some(field.parse(read)?.into_iter().map(|object| object.value).collect());
    }
    for key in ["apiVersion", "kind"].into_iter().filter(|key| !field.value[key].is_string()) {
        field.problem(format!("`{key}` is missing"));
    }
    Some(vec![field.value.clone()])
}
