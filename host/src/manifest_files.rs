//! Files and folders of Kubernetes objects.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde_json::Value;
use wadmit_core::{
    validate::Problems,
    yaml::{Document, Error, Position, Positions},
};
use walkdir::WalkDir;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{}: cannot be read: {cause}", file.display())]
    Unreadable { file: PathBuf, cause: io::Error },
    #[error("{}:{cause}", file.display())]
    Invalid { file: PathBuf, cause: Error },
}

impl From<FileError> for Problems {
    fn from(error: FileError) -> Self {
        Self::one(error.to_string())
    }
}

/// A map with an `apiVersion` and a `kind`.
#[derive(Clone, Debug)]
pub struct Object {
    pub value: Value,
    pub file: PathBuf,
    pub at: Position,
}

impl Object {
    /// `file:line`
    pub fn origin(&self) -> String {
        format!("{}:{}", self.file.display(), self.at.line)
    }
}

/// `path` itself, or if it is a folder the `.yaml`, `.yml` and `.json` files beneath it, by name.
///
/// Hidden entries are left out, so a mounted ConfigMap's files are found once. So are caches such
/// as cargo's `target`.
pub fn files(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let walk = WalkDir::new(path).min_depth(1).follow_links(true).sort_by_file_name();
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
    let is_wanted = |entry: &walkdir::DirEntry| {
        !is_hidden(entry.path()) && !entry.path().join("CACHEDIR.TAG").exists()
    };
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_manifest(entry.path()) => {
                files.push(entry.into_path());
            }
            Ok(_) => {}
            // Editors keep their locks in hidden links that lead nowhere.
            Err(error) if error.path().is_some_and(is_hidden) => {}
            Err(error) => {
                let file = error.path().unwrap_or(path).to_owned();
                return Err(FileError::Unreadable { file, cause: error.into() });
            }
        }
    }
    Ok(files)
}

fn is_manifest(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub fn read_bytes(file: &Path) -> Result<Vec<u8>, FileError> {
    fs::read(file).map_err(|cause| FileError::Unreadable { file: file.to_owned(), cause })
}

/// The documents of one file.
pub fn read(file: &Path) -> Result<Vec<Document>, FileError> {
    parse_from(&read_bytes(file)?, file)
}

/// The documents in `bytes`, which messages say came from `file`.
pub fn parse_from(bytes: &[u8], file: &Path) -> Result<Vec<Document>, FileError> {
    wadmit_core::yaml::parse(bytes).map_err(|cause| invalid(file, cause))
}

fn invalid(file: &Path, cause: Error) -> FileError {
    FileError::Invalid { file: file.to_owned(), cause }
}

/// The objects in a file or beneath a folder, with each list replaced by its items.
pub fn objects(path: &Path) -> Result<Vec<Object>, FileError> {
    let mut objects = Vec::new();
    for file in files(path)? {
        let Some(documents) = manifests(&read_bytes(&file)?, &file, path.is_dir())? else {
            tracing::warn!(file = %file.display(), "passed over a file that is no manifest");
            continue;
        };
        for document in documents {
            objects.extend(objects_of(document, &file)?);
        }
    }
    Ok(objects)
}

/// The documents in `bytes`, or `None` if the file is no manifest. That is a Kustomization, and if
/// it was only `found` in a folder, also a chart's template or any other YAML or JSON.
pub fn manifests(
    bytes: &[u8],
    file: &Path,
    found: bool,
) -> Result<Option<Vec<Document>>, FileError> {
    let has = |text: &[u8]| bytes.windows(text.len()).any(|window| window == text);
    let is_in_chart = || file.ancestors().any(|folder| folder.join("Chart.yaml").is_file());
    let mut documents = match parse_from(bytes, file) {
        Err(_)
            if found && (has(b"{{") && is_in_chart() || !has(b"apiVersion") && !has(b"kind:")) =>
        {
            return Ok(None);
        }
        parsed => parsed?,
    };
    let count = documents.len();
    documents.retain(|it| {
        !it.value["apiVersion"]
            .as_str()
            .is_some_and(|it| it.starts_with("kustomize.config.k8s.io/"))
    });
    let is_other = found
        || documents.is_empty()
        || file.file_stem().is_some_and(|name| name == "kustomization");
    let is_passed_over =
        is_other && count > 0 && !documents.iter().any(|it| is_meant_as_object(&it.value));
    Ok((!is_passed_over).then_some(documents))
}

/// Whether it has enough of an object or a request that what it lacks is a mistake.
fn is_meant_as_object(value: &Value) -> bool {
    let keys = ["apiVersion", "kind", "metadata", "operation"];
    keys.iter().filter(|key| !value[key].is_null()).count() >= 2
        || value.as_array().is_some_and(|items| items.iter().any(is_meant_as_object))
}

/// The object that one of `file`'s documents is, or the objects that it lists.
pub fn objects_of(document: Document, file: &Path) -> Result<Vec<Object>, FileError> {
    let mut objects = Vec::new();
    flatten(document.value, &document.positions, "", file, &mut objects)?;
    Ok(objects)
}

fn flatten(
    mut value: Value,
    positions: &Positions,
    pointer: &str,
    file: &Path,
    objects: &mut Vec<Object>,
) -> Result<(), FileError> {
    if let Some((items, key)) = take_items(&mut value) {
        return items.into_iter().enumerate().try_for_each(|(index, item)| {
            flatten(item, positions, &format!("{pointer}{key}/{index}"), file, objects)
        });
    }
    let at = positions.of(pointer);
    let lacks = |key: &&str| value[*key].as_str().is_none_or(str::is_empty);
    if let Some(key) = ["apiVersion", "kind"].into_iter().find(lacks) {
        let why = format!("not a Kubernetes object: it has no `{key}`");
        return Err(invalid(file, Error::new(at, why)));
    }
    objects.push(Object { value, file: file.to_owned(), at });
    Ok(())
}

/// The items of a bare list, a `List` or the likes of a `PodList`, and the pointer to them.
fn take_items(value: &mut Value) -> Option<(Vec<Value>, &'static str)> {
    if let Value::Array(items) = value {
        return Some((std::mem::take(items), ""));
    }
    let kind = value["kind"].as_str()?.strip_suffix("List")?.to_owned();
    let mut items = match value.get_mut("items") {
        Some(Value::Array(items)) => std::mem::take(items),
        Some(Value::Null) => Vec::new(),
        None if kind.is_empty() => Vec::new(),
        _ => return None,
    };
    // The API server leaves these out of a typed list's items.
    for item in items.iter_mut().filter_map(Value::as_object_mut).filter(|_| !kind.is_empty()) {
        item.entry("apiVersion").or_insert_with(|| value["apiVersion"].clone());
        item.entry("kind").or_insert_with(|| kind.as_str().into());
    }
    Some((items, "/items"))
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn lists_stand_for_their_items() {
        let text = "\
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: PodList, items: [{metadata: {name: a}}]}
- {apiVersion: x.io/v1, kind: AllowList, spec: {}}
---
{apiVersion: v1, kind: List, items: null}
";
        let objects_in = |bytes, file| {
            let each = parse_from(bytes, file)?.into_iter().map(|it| objects_of(it, file));
            each.collect::<Result<Vec<_>, _>>().map(|objects| objects.concat())
        };
        let objects = objects_in(text.as_bytes(), Path::new("f")).unwrap();
        let seen: Vec<_> =
            objects.iter().map(|o| format!("{} {}", o.origin(), o.value["kind"])).collect();
        assert_eq!(seen, [r#"f:4 "Pod""#, r#"f:5 "AllowList""#]);
        let error = objects_in(b"\n- {kind: Pod}", Path::new("f")).unwrap_err().to_string();
        assert_eq!(error, "f:2:3: not a Kubernetes object: it has no `apiVersion`");
    }

    #[test]
    fn a_folder_gives_each_manifest_once_in_order() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["b.YML", "a/z.json", "README.md", "..data/c.yaml", "b.yaml~"] {
            let file = folder.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        std::os::unix::fs::symlink("..data/c.yaml", folder.path().join("c.yaml")).unwrap();
        std::os::unix::fs::symlink("nowhere", folder.path().join(".#c.yaml")).unwrap();
        let expected = ["a/z.json", "b.YML", "c.yaml"].map(|name| folder.path().join(name));
        assert_eq!(files(folder.path()).unwrap(), expected);
    }
}
