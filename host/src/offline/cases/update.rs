//! `--update`: writes what happened into a case file, and leaves the rest of its text alone.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};
use wadmit_core::yaml;

use super::{
    expect::{Observed, Verdict},
    file::CaseFile,
};
use crate::{files, offline::changes};

impl CaseFile {
    /// Makes each of these cases, by index, expect what was seen. Returns those that it changed.
    pub(super) fn update(
        &self,
        seen: &[(usize, Observed)],
        named: &[PathBuf],
    ) -> Result<Vec<usize>> {
        let mut value = self.document.value.clone();
        let text = yaml::decode(&self.bytes)?;
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let (mut updated, mut results) = (Vec::new(), Vec::new());
        // From the end, so that the lines above stay where they were.
        for (index, seen) in seen.iter().rev() {
            let written = &mut value["cases"][index]["expect"];
            let (expect, result) = self.expectation(*index, written, seen, named);
            if let Some(name) = result {
                results.push((self.beside(&name), &seen.after));
                updated.push(*index);
            }
            if expect != *written {
                self.splice(&mut lines, *index, &expect);
                *written = expect;
                updated.push(*index);
            }
        }
        if value != self.document.value {
            let text =
                if is_json(&self.file) { format!("{value:#}\n") } else { lines.join("\n") + "\n" };
            self.save(text, &value)?;
        }
        for (file, object) in results {
            let text =
                if is_json(&file) { format!("{object:#}\n") } else { yaml::to_string(object) };
            replace(&file, &text)?;
        }
        Ok(updated)
    }

    /// The `expect` that holds for `seen`, keeping what still does, and a result file to rewrite.
    fn expectation(
        &self,
        index: usize,
        written: &Value,
        seen: &Observed,
        named: &[PathBuf],
    ) -> (Value, Option<String>) {
        let old = &self.cases[index].expect;
        let (mut new, mut result) = (Map::new(), None);
        let mut put = |key: &str, holds: bool, fresh: Value| {
            new.insert(key.into(), if holds { written[key].clone() } else { fresh });
        };
        if seen.verdict != Verdict::Allowed || written["verdict"].is_string() {
            put("verdict", false, seen.verdict.as_str().into());
        }
        let object_holds = old.object_mismatch(seen).is_none();
        if seen.verdict != Verdict::Allowed {
            put("message", old.has_message(seen), seen.message.as_str().into());
        } else if let Some(name) =
            written["object"].as_str().filter(|name| object_holds || !self.is_shared(name, named))
        {
            put("object", false, name.into());
            result = (!object_holds).then(|| name.to_owned());
        } else if written["object"].is_object() {
            put("object", object_holds, seen.after.clone());
        } else {
            let fresh = changes::between(&seen.before, &seen.after);
            put("changes", object_holds && old.changes.is_some(), fresh.into());
        }
        if old.warnings.is_some() || !seen.warnings.is_empty() {
            put("warnings", old.has_warnings(seen), json!(seen.warnings));
        }
        if !seen.dropped.is_empty() {
            put("dropped", false, json!(seen.dropped));
        }
        (new.into(), result)
    }

    /// Every file and folder that this one names, once for each time that it does.
    pub fn named_files(&self) -> impl Iterator<Item = PathBuf> {
        let root = &self.document.value;
        let cases = || root["cases"].as_array().into_iter().flatten();
        let single = cases()
            .flat_map(|case| [&case["object"], &case["oldObject"], &case["expect"]["object"]]);
        let listed =
            cases().chain([root]).filter_map(|holder| holder["objects"].as_array()).flatten();
        single.chain(listed).filter_map(Value::as_str).map(|name| self.beside(name))
    }

    /// Whether the file at this path has another use among `named`, such as being a case's input.
    fn is_shared(&self, name: &str, named: &[PathBuf]) -> bool {
        let file = self.beside(name);
        named.iter().filter(|other| file.starts_with(other)).count() > 1
    }

    fn beside(&self, name: &str) -> PathBuf {
        let file = self.file.with_file_name("").join(name);
        file.canonicalize().unwrap_or(file)
    }

    /// Puts `expect` in place of the case's own, or after its last line.
    fn splice(&self, lines: &mut Vec<String>, index: usize, expect: &Value) {
        let at = |key: &str| self.document.positions.of(&format!("/cases/{index}/{key}"));
        let is_there = self.document.value["cases"][index].get("expect").is_some();
        let key = at(if is_there { "expect" } else { "name" });
        let indent = key.column - 1;
        let depth = |line: &String| line.len() - line.trim_start().len();
        let is_content =
            |line: &String| !matches!(line.trim_start().chars().next(), None | Some('#'));
        // The block ends before the next line that is not indented beneath it.
        let least = indent + usize::from(is_there);
        let block =
            lines[key.line..].iter().take_while(|line| !is_content(line) || depth(line) >= least);
        let inside =
            block.enumerate().filter(|(_, line)| !line.trim().is_empty() && depth(line) >= least);
        let end = key.line + inside.last().map_or(0, |(last, _)| last + 1);
        let start = if is_there { key.line - 1 } else { end };

        let text = yaml::to_string(&json!({"expect": expect}));
        let mut new: Vec<_> = text.lines().map(|line| " ".repeat(indent) + line).collect();
        if is_there {
            // This keeps the `- ` of a case that starts with `expect`.
            new[0].replace_range(..indent, &lines[start].chars().take(indent).collect::<String>());
        }
        let comments = lines[start..end].iter().filter(|line| line.trim_start().starts_with('#'));
        new.splice(1..1, comments.cloned());
        lines.splice(start..end, new);
    }

    fn save(&self, mut text: String, meaning: &Value) -> Result<()> {
        if !yaml::parse(text.as_bytes())
            .is_ok_and(|read| read.len() == 1 && read[0].value == *meaning)
        {
            bail!(
                "{}: cannot be updated without changing other cases, so it is untouched; write each \
                 case as an indented block, with no anchor inside its `expect`",
                self.file.display()
            );
        }
        if self.bytes.contains(&b'\r') {
            text = text.replace('\n', "\r\n");
        }
        replace(&self.file, &text)
    }
}

fn is_json(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn replace(file: &Path, text: &str) -> Result<()> {
    files::replace(file, text.as_bytes())
        .with_context(|| format!("cannot write {}", file.display()))
}
