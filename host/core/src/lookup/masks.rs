//! Kubewarden's field masks, which pass through lists without a `*`.

use crate::json::{Node, Prune};

/// What is left of each dotted path that a policy wants. None at all keeps everything.
pub(super) struct Masks<'a>(Vec<&'a str>);

impl<'a> Masks<'a> {
    pub fn new(paths: &'a [String]) -> Self {
        // Kubewarden never masks these, and policies count on it.
        let always = ["apiVersion", "kind", "metadata"].into_iter().filter(|_| !paths.is_empty());
        Self(paths.iter().map(String::as_str).chain(always).collect())
    }
}

impl Prune for Masks<'_> {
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
