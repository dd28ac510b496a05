//! The files that a person names: manifests, recorded reviews, folders and standard input.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use wadmit_core::kinds::group_of;

use super::{manifest::text, request::review_of};
use crate::manifest_files::{self, Object};

/// The name and contents of a file, of each beneath a folder or, for `-`, of standard input.
pub fn contents(path: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    if path == Path::new("-") {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        return Ok(vec![("standard input".into(), bytes)]);
    }
    let read = |file: PathBuf| Ok((file.clone(), manifest_files::read_bytes(&file)?));
    manifest_files::files(path)?.into_iter().map(read).collect()
}

/// The objects in those [`contents`]. `warn` is told of each file that is no manifest.
pub fn read(path: &Path, warn: impl Fn(&str)) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for (file, bytes) in contents(path)? {
        let Some(documents) = manifest_files::manifests(&bytes, &file, path.is_dir())? else {
            warn(&format!("{}: passed over, as it is no Kubernetes manifest", file.display()));
            continue;
        };
        for mut document in documents {
            // Other tools' test data is the AdmissionRequest alone.
            if document.value["operation"].is_string() && document.value["kind"].is_object() {
                document.value = review_of(document.value);
            }
            objects.extend(manifest_files::objects_of(document, &file)?);
        }
    }
    Ok(objects)
}

/// For each of `objects`, its earlier version among `old`, if it has one.
pub fn pair(objects: &[Object], old: &[Object], namespace: &str) -> Result<Vec<Option<Value>>> {
    if let ([new], [old]) = (objects, old)
        && identity(&new.value, namespace)[..2] == identity(&old.value, namespace)[..2]
    {
        return Ok(vec![Some(old.value.clone())]);
    }
    let earlier = |object: &Object| {
        let is_same =
            |old: &&Object| identity(&old.value, namespace) == identity(&object.value, namespace);
        old.iter().find(is_same).map(|old| old.value.clone())
    };
    let paired: Vec<_> = objects.iter().map(earlier).collect();
    if paired.iter().all(Option::is_none) {
        bail!("no old object has the kind, namespace and name of a new one");
    }
    Ok(paired)
}

fn identity<'a>(object: &'a Value, default_namespace: &'a str) -> [&'a str; 4] {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or(default_namespace);
    let group = group_of(text(object, "/apiVersion"));
    [group, text(object, "/kind"), namespace, text(object, "/metadata/name")]
}
