//! Field masks: the dotted paths of an object that a policy wants.

use serde_json::Value;

use crate::json::{Kind, Node, write_string};

/// What is left of each path, from the value being written downwards. None at all keeps everything.
pub(super) struct Masks<'a>(Vec<&'a str>);

impl<'a> Masks<'a> {
    pub fn new(paths: &'a Value) -> Self {
        let mut paths: Vec<_> =
            paths.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        if !paths.is_empty() {
            // Typed guests cannot decode an object without these.
            paths.extend(["apiVersion", "kind", "metadata.name", "metadata.namespace"]);
        }
        Self(paths)
    }

    /// Writes the masked `value`. Paths pass through lists.
    pub fn write(&self, value: Node<'_>, out: &mut String) {
        let (open, close) = match value.kind() {
            Kind::Map if !self.0.is_empty() => ('{', '}'),
            Kind::List if !self.0.is_empty() => ('[', ']'),
            _ => return out.push_str(value.raw()),
        };
        out.push(open);
        for item in value.items() {
            self.write(item, out);
            out.push(',');
        }
        for (key, child) in value.entries() {
            let rests = || self.0.iter().filter_map(|path| path.strip_prefix(&*key));
            let beneath: Vec<_> = rests().filter_map(|rest| rest.strip_prefix('.')).collect();
            let whole = rests().any(str::is_empty);
            if whole || !beneath.is_empty() {
                write_string(out, &key);
                out.push(':');
                Self(if whole { Vec::new() } else { beneath }).write(child, out);
                out.push(',');
            }
        }
        if out.ends_with(',') {
            out.pop();
        }
        out.push(close);
    }
}
