//! Writes JSON with some keys left out.

use wadmit_core::json::{Kind, Node, write_string};

/// Which keys of a map stay. It passes through lists to their items.
pub(super) trait Filter: Sized {
    /// The filter for what is beneath this key, or `None` to leave the key out.
    fn enter(&self, key: &str, value: Node<'_>) -> Option<Self>;

    fn keeps_everything(&self) -> bool {
        false
    }

    fn write(&self, value: Node<'_>, out: &mut String) {
        let (open, close) = match value.kind() {
            Kind::Map if !self.keeps_everything() => ('{', '}'),
            Kind::List if !self.keeps_everything() => ('[', ']'),
            _ => return out.push_str(value.raw()),
        };
        out.push(open);
        for item in value.items() {
            self.write(item, out);
            out.push(',');
        }
        for (key, child) in value.entries() {
            if let Some(beneath) = self.enter(&key, child) {
                write_string(out, &key);
                out.push(':');
                beneath.write(child, out);
                out.push(',');
            }
        }
        if out.ends_with(',') {
            out.pop();
        }
        out.push(close);
    }
}

/// Leaves out every null, and these keys at the top.
pub(super) struct Without<'a>(pub &'a [&'a str]);

impl Filter for Without<'_> {
    fn enter(&self, key: &str, value: Node<'_>) -> Option<Self> {
        (!value.is_null() && !self.0.contains(&key)).then_some(Self(&[]))
    }
}

/// Field masks: what is left of each dotted path that a policy wants. None at all keeps everything.
pub(super) struct Masks<'a>(Vec<&'a str>);

impl<'a> Masks<'a> {
    pub fn new(paths: &'a [String]) -> Self {
        // Kubewarden never masks these, and policies count on it.
        let always = ["apiVersion", "kind", "metadata"].into_iter().filter(|_| !paths.is_empty());
        Self(paths.iter().map(String::as_str).chain(always).collect())
    }
}

impl Filter for Masks<'_> {
    fn enter(&self, key: &str, _: Node<'_>) -> Option<Self> {
        let rests = || self.0.iter().filter_map(|path| path.strip_prefix(key));
        if rests().any(str::is_empty) {
            return Some(Self(Vec::new()));
        }
        let beneath: Vec<_> = rests().filter_map(|rest| rest.strip_prefix('.')).collect();
        (!beneath.is_empty()).then_some(Self(beneath))
    }

    fn keeps_everything(&self) -> bool {
        self.0.is_empty()
    }
}
