//! Changing plugins' keys in a file that a person wrote, and leaving every other byte as it is.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wadmit_core::{json::pointer, yaml};

use crate::{files, manifest_files};

pub struct Rewrite {
    pub file: PathBuf,
    /// How many plugins were concerned, whether or not they changed.
    pub plugins: usize,
    /// `None` if nothing changes.
    bytes: Option<Vec<u8>>,
}

/// The JSON pointer of a value among the file's documents, its text, and its new text.
type Edit = (String, String, String);

impl Rewrite {
    /// `new` gets each plugin's `module`, and gives new values. A key that the plugin lacks is not
    /// added. Plugins are found at any depth, so the file may be Helm's values.
    pub fn plugins(
        file: &Path,
        new: impl Fn(&str) -> Option<Vec<(&'static str, String)>>,
    ) -> Result<Self> {
        let mut bytes = manifest_files::read_bytes(file)?;
        let documents = manifest_files::parse_from(&bytes, file)?;
        let mut meaning = Value::from_iter(documents.into_iter().map(|document| document.value));
        let (mut all, mut edits, mut plugins) = (Vec::new(), Vec::<Edit>::new(), 0);
        find_plugins(&meaning, String::new(), &mut all);
        for (at, plugin) in all {
            let Some(values) = plugin["module"].as_str().and_then(&new) else { continue };
            plugins += 1;
            for (key, value) in values {
                let old = plugin[key].as_str().filter(|old| *old != value);
                edits.extend(old.map(|old| (format!("{at}/{key}"), old.to_owned(), value)));
            }
        }
        for edit @ (at, old, value) in &edits {
            let is_done = |meaning: &Value| meaning.pointer(at).is_some_and(|it| it == value);
            if !is_done(&meaning) {
                let done = replacements(&bytes, old, value).find_map(|changed| {
                    let after = parse(&changed)?;
                    (is_done(&after) && is_all_that_changed(&meaning, &after, edit, &edits))
                        .then_some((changed, after))
                });
                ensure!(
                    done.is_some(),
                    "{}: cannot change {old} without changing something else, so the file is \
                     untouched; write {value} there yourself",
                    file.display()
                );
                (bytes, meaning) = done.expect("it was checked");
            }
        }
        Ok(Self { file: file.into(), plugins, bytes: (!edits.is_empty()).then_some(bytes) })
    }

    pub fn save(&self) -> Result<()> {
        let Some(bytes) = &self.bytes else { return Ok(()) };
        files::replace(&self.file, bytes)
            .with_context(|| format!("cannot write {}", self.file.display()))
    }
}

fn find_plugins<'a>(value: &'a Value, at: String, found: &mut Vec<(String, &'a Value)>) {
    let items = value.as_array().into_iter().flatten().enumerate();
    let entries = value.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
    for (key, child) in items.map(|(index, item)| (index.to_string(), item)).chain(entries) {
        let mut beneath = at.clone();
        pointer::push(&mut beneath, &key);
        match at.ends_with("/plugins") {
            true => found.push((beneath, child)),
            false => find_plugins(child, beneath, found),
        }
    }
}

/// `bytes` with each single occurrence of `old` replaced in turn: in UTF-8, and in UTF-16 of either
/// byte order, where there is a zero between each two of these ASCII characters.
fn replacements<'a>(bytes: &'a [u8], old: &str, new: &str) -> impl Iterator<Item = Vec<u8>> + 'a {
    let encode = |text: &str| match bytes.contains(&0) {
        true => Vec::from_iter(text.bytes().flat_map(|byte| [0, byte]).skip(1)),
        false => text.into(),
    };
    let (old, new) = (encode(old), encode(new));
    (0..bytes.len()).filter_map(move |at| {
        Some([&bytes[..at], &new, bytes[at..].strip_prefix(&old[..])?].concat())
    })
}

fn parse(bytes: &[u8]) -> Option<Value> {
    Some(yaml::parse(bytes).ok()?.into_iter().map(|document| document.value).collect())
}

/// An anchor's text is that of its aliases too, which is fine if they are to change the same way.
fn is_all_that_changed(
    before: &Value,
    after: &Value,
    (_, old, new): &Edit,
    edits: &[Edit],
) -> bool {
    let mut undone = after.clone();
    for (at, ..) in edits.iter().filter(|edit| edit.1 == *old && edit.2 == *new) {
        if let (Some(value), Some(earlier)) = (undone.pointer_mut(at), before.pointer(at)) {
            *value = earlier.clone();
        }
    }
    undone == *before
}
