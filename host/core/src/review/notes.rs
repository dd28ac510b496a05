//! Warnings and audit annotations, in the form that Kubernetes keeps.
//!
//! The API server drops a warning that holds a control character, the warnings past 4,096
//! characters, and an audit key that is not a short name, all without a word.

use std::collections::BTreeMap;

const WARNING_CHARS_IN_ALL: usize = 4096;
/// What each warning is cut to once they do not all fit.
const WARNING_CHARS: usize = 256;
const KEY_BYTES: usize = 63;
/// Ours: annotations go into every audit event of the request.
const VALUE_BYTES: usize = 4096;
const PLUGIN_ANNOTATIONS: usize = 64;

#[derive(Debug, Default)]
pub struct Notes {
    host_warnings: Vec<String>,
    plugin_warnings: Vec<String>,
    annotations: BTreeMap<String, String>,
    /// For a denial's `status.details`, each as a field and a message.
    pub causes: Vec<(String, String)>,
}

/// The host's own keys start with this, and no plugin's can.
const HOST_PREFIX: &str = "wadmit.";

impl Notes {
    /// The host's report of `topic` for a plugin, which no plugin's notes can crowd out.
    pub fn report(&mut self, topic: &str, plugin: &str, warning: &str, annotation: &str) {
        self.host_warnings.push(one_line(warning));
        self.audit(topic, plugin, annotation);
    }

    /// The same for the audit log alone.
    pub fn audit(&mut self, topic: &str, plugin: &str, annotation: &str) {
        self.insert(audit_key(&[HOST_PREFIX, topic, ".", plugin].concat()), annotation);
    }

    pub fn warn(&mut self, warning: &str) {
        let warning = one_line(warning);
        if !warning.is_empty() && !self.plugin_warnings.contains(&warning) {
            self.plugin_warnings.push(warning);
        }
    }

    pub fn annotate(&mut self, key: &str, value: &str) {
        if self.annotations.len() < PLUGIN_ANNOTATIONS {
            let key = audit_key(key);
            let posing = key.starts_with(HOST_PREFIX);
            self.insert(if posing { audit_key(&format!("plugin.{key}")) } else { key }, value);
        }
    }

    /// A key that is taken by another value gets a number, so that neither is lost.
    fn insert(&mut self, wanted: String, value: &str) {
        let value = &value[..value.floor_char_boundary(VALUE_BYTES)];
        let is_free = |key: &String| self.annotations.get(key).is_none_or(|held| held == value);
        let stem = &wanted[..wanted.len().min(KEY_BYTES - 4)];
        let numbered = || (2..).map(|n| format!("{stem}.{n}")).find(is_free);
        let other = if is_free(&wanted) { None } else { numbered() };
        self.annotations.insert(other.unwrap_or(wanted), value.to_owned());
    }

    /// The warnings that fit, the host's first.
    pub fn warnings(&self) -> Vec<&str> {
        let all = || self.host_warnings.iter().chain(&self.plugin_warnings).map(String::as_str);
        if all().map(|warning| warning.chars().count()).sum::<usize>() <= WARNING_CHARS_IN_ALL {
            return all().collect();
        }
        let mut room = WARNING_CHARS_IN_ALL;
        let fitting =
            all().map(|warning| first_chars(warning, WARNING_CHARS)).map_while(|warning| {
                room = room.checked_sub(warning.chars().count())?;
                Some(warning)
            });
        fitting.collect()
    }

    pub fn audit_annotations(&self) -> &BTreeMap<String, String> {
        &self.annotations
    }
}

fn first_chars(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

fn one_line(text: &str) -> String {
    // One character too many is enough to show that it does not fit.
    first_chars(text.trim(), WARNING_CHARS_IN_ALL + 1)
        .replace(char::is_control, " ")
        .trim()
        .to_owned()
}

fn audit_key(key: &str) -> String {
    let loose = |c: char| !c.is_ascii_alphanumeric();
    let kept = |c: char| if !loose(c) || "-_.".contains(c) { c } else { '-' };
    let mut name = String::with_capacity(KEY_BYTES);
    name.extend(key.trim_start_matches(loose).chars().take(KEY_BYTES).map(kept));
    name.truncate(name.trim_end_matches(loose).len());
    if name.is_empty() { "annotation".to_owned() } else { name }
}

#[cfg(test)]
mod tests {
    use super::Notes;

    #[test]
    fn warnings_lose_their_control_characters_and_repeats() {
        let mut notes = Notes::default();
        ["a\nb\t\u{1b}[31m", "", " \n", "é \"q\"", "é \"q\""]
            .iter()
            .for_each(|text| notes.warn(text));
        assert_eq!(notes.warnings(), ["a b  [31m", "é \"q\""]);
    }

    #[test]
    fn warnings_that_fit_are_whole_and_a_flood_cannot_hide_the_hosts() {
        let mut notes = Notes::default();
        notes.warn(&"é".repeat(4096));
        assert_eq!(notes.warnings(), ["é".repeat(4096)]);
        (0..100).for_each(|n| notes.warn(&format!("{n:0300}")));
        notes.report("failure", "p", "p failed", "trap");
        let warnings = notes.warnings();
        assert_eq!(warnings[..2], ["p failed", &"é".repeat(256)]);
        assert_eq!(warnings.len(), 16);
    }

    #[test]
    fn audit_keys_become_names_and_none_overwrites_another() {
        let mut notes = Notes::default();
        let long = "k".repeat(64);
        for (key, value) in
            [("A_b.c-d", "1"), ("a/b c", "2"), ("a-b-c", "3"), ("_", "4"), (&long, "5")]
        {
            notes.annotate(key, value);
        }
        notes.annotate("_wadmit.failure.p", "forged");
        notes.report("failure", "p", "p failed", "trap");
        let expected = serde_json::json!({
            "A_b.c-d": "1", "a-b-c": "2", "a-b-c.2": "3", "annotation": "4", &long[..63]: "5",
            "plugin.wadmit.failure.p": "forged", "wadmit.failure.p": "trap",
        });
        assert_eq!(serde_json::json!(notes.audit_annotations()), expected);
    }
}
