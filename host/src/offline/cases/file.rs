//! Reading a case file.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use wadmit_core::{
    json::pointer,
    review::Operation,
    validate::{self, Field, Problems},
    yaml::Document,
};

use super::expect::{Expect, Verdict};
use crate::{
    manifest_files,
    offline::{input, request::RequestOverrides},
};

/// A case file's JSON Schema.
pub static SCHEMA: LazyLock<Value> = LazyLock::new(validate::schema::<CaseFile>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "wadmit test cases")]
pub struct CaseFile {
    /// The config to test, relative to this file.
    #[serde(default = "default_config")]
    pub config: PathBuf,
    /// What lookups find. Each is an object, or the path of a file or folder of them.
    #[serde(default)]
    #[schemars(extend("items" = {"type": ["object", "string"]}))]
    objects: Vec<Value>,
    #[serde(default)]
    images: Images,
    #[schemars(length(min = 1))]
    pub cases: Vec<Case>,
    #[serde(skip)]
    pub file: PathBuf,
    #[serde(skip)]
    pub(super) bytes: Vec<u8>,
    #[serde(skip)]
    pub(super) document: Document,
}

fn default_config() -> PathBuf {
    "wadmit.yaml".into()
}

// Once it is loaded, each path is replaced by the objects in that file, and `objects` is all that
// lookups find: the file's objects and images first, and the case's own last.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "case")]
pub struct Case {
    pub name: String,
    /// The webhook to call. Needed if the config has several.
    pub(super) path: Option<String>,
    /// Replaces the settings of the webhook's only plugin.
    pub(super) settings: Option<Value>,
    /// A manifest or a recorded AdmissionReview, or the path of a file that holds one.
    #[schemars(extend("type" = ["object", "string"]))]
    pub(super) object: Value,
    /// An object, or the path of a file that holds one.
    #[schemars(extend("type" = ["object", "string"]))]
    old_object: Option<Value>,
    /// By default CREATE, or UPDATE if there is an oldObject.
    operation: Option<Operation>,
    user: Option<String>,
    #[serde(default)]
    groups: Vec<String>,
    /// For an object that names none.
    namespace: Option<String>,
    subresource: Option<String>,
    #[serde(default)]
    dry_run: bool,
    /// What lookups find in this case, besides the file's `objects`.
    #[serde(default)]
    #[schemars(extend("items" = {"type": ["object", "string"]}))]
    pub(super) objects: Vec<Value>,
    #[serde(default)]
    images: Images,
    #[serde(default)]
    pub(super) expect: Expect,
    #[serde(skip)]
    pub line: usize,
}

/// What registries hold, by image reference. Any other image is not found.
#[derive(Default, Deserialize, JsonSchema)]
struct Images(#[schemars(with = "BTreeMap<String, Image>")] Map<String, Value>);

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "lookups read these keys from an object of the kind Image")]
struct Image {
    digest: Option<String>,
    #[schemars(extend("default" = ["linux/amd64"]))]
    platforms: Option<Vec<String>>,
    /// For a Kubewarden policy that asks for it.
    manifest: Option<Map<String, Value>>,
    /// The image's config; likewise.
    config: Option<Map<String, Value>>,
}

impl CaseFile {
    pub fn load(file: &Path) -> Result<Self, Problems> {
        let bytes = manifest_files::read_bytes(file)?;
        let document = validate::only_document(&bytes, file, "cases:")?;
        let folder = file.parent().unwrap_or(file);
        let read = validate::read(&document, file, &SCHEMA, |read: &mut Self, at| {
            read.config = folder.join(&read.config);
            let names = read.cases.iter().map(|case| &case.name);
            at.get("cases").check_unique(Some("name"), names, |_, line| {
                format!("the case on line {line} has this name too")
            });
            let shared = lookups(&read.objects, &read.images, at, folder);
            for (case, at) in read.cases.iter_mut().zip(at.get("cases").items()) {
                case.resolve(&at, &shared, folder);
            }
        })?;
        Ok(Self { file: file.to_owned(), bytes, document, ..read })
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

impl Case {
    pub(super) fn overrides(&self) -> RequestOverrides {
        RequestOverrides {
            operation: self.operation,
            old_object: self.old_object.clone(),
            user: self.user.clone(),
            groups: self.groups.clone(),
            namespace: self.namespace.clone(),
            subresource: self.subresource.clone(),
            dry_run: self.dry_run,
        }
    }

    fn resolve(&mut self, at: &Field<'_>, shared: &[Value], folder: &Path) {
        self.line = at.line();
        self.objects = [shared, &lookups(&self.objects, &self.images, at, folder)].concat();
        load_one(Some(&mut self.object), &at.get("object"), folder);
        load_one(self.old_object.as_mut(), &at.get("oldObject"), folder);
        load_one(self.expect.object.as_mut(), &at.get("expect").get("object"), folder);
        check_expect(&self.expect, &at.get("expect"));
    }
}

fn check_expect(expect: &Expect, at: &Field<'_>) {
    if expect.verdict == Verdict::Allowed && expect.message.is_some() {
        let why = "only a denial or a failure has a message; add `verdict: denied`";
        at.get("message").problem(why);
    }
    if expect.changes.is_some() && expect.object.is_some() {
        at.get("changes").problem("`object` already says what the result is; keep one");
    }
    for (key, at) in at.get("changes").entries() {
        if pointer::segments(key).is_none() {
            at.problem("must be a JSON pointer, such as /metadata/labels/example.com~1team");
        }
    }
}

fn lookups(objects: &[Value], images: &Images, at: &Field<'_>, folder: &Path) -> Vec<Value> {
    let objects = objects.iter().zip(at.get("objects").items());
    let found = objects.filter_map(|(object, at)| load(object, &at, folder)).flatten();
    let images = images.0.iter().map(|(reference, facts)| {
        let mut image = json!({"apiVersion": "wadmit.dev/v1", "kind": "Image", "image": reference});
        json_patch::merge(&mut image, facts);
        image
    });
    found.chain(images).collect()
}

fn load_one(written: Option<&mut Value>, at: &Field<'_>, folder: &Path) {
    let Some(written) = written else { return };
    match load(written, at, folder).as_deref_mut() {
        Some([only]) => *written = only.take(),
        Some(objects) => at.problem(format!("must hold one object, but holds {}", objects.len())),
        None => {}
    }
}

/// The object written here, or those in the file or folder named here. `None` if that is unreadable.
fn load(written: &Value, at: &Field<'_>, folder: &Path) -> Option<Vec<Value>> {
    if let Some(path) = written.as_str() {
        let read =
            input::read(&folder.join(path), |_| ()).map_err(|error| at.problem(error.to_string()));
        return Some(read.ok()?.into_iter().map(|object| object.value).collect());
    }
    for key in ["apiVersion", "kind"].into_iter().filter(|key| !written[key].is_string()) {
        at.problem(format!("`{key}` is missing"));
    }
    Some(vec![written.clone()])
}
