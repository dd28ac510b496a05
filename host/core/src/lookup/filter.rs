//! Which objects a query wants, and which of their fields.

use std::{borrow::Cow, sync::Arc};

use wadmit_sdk::__syntax::{Condition, Selection};

use super::{
    answer::{LookupResult, Miss},
    masks::Masks,
    object::Object,
};
use crate::{
    json::{Document, Prune},
    selector::Selector,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    pub labels: Selector,
    pub(super) selection: Selection,
    pub(super) masks: Vec<String>,
}

impl Filter {
    pub fn conditions(&self) -> &[Condition] {
        self.selection.conditions()
    }

    /// The object as it goes into the answer, or `None` if it does not match.
    pub fn apply(&self, object: Arc<Object>) -> LookupResult<Option<Arc<Object>>> {
        if !object.matches(&self.labels) {
            return Ok(None);
        }
        let refuse = |miss: Miss, cause: &dyn std::error::Error| {
            let slash = if object.namespace.is_empty() { "" } else { "/" };
            miss.because(format!("in {}{slash}{}: {cause}", object.namespace, object.name))
        };
        let selected = self.selection.apply(&object.json);
        let Some(mut json) = selected.map_err(|error| refuse(Miss::NotGranted, &error))? else {
            return Ok(None);
        };
        if !self.masks.is_empty() {
            let whole = Document::parse(json).map_err(|error| refuse(Miss::TooLarge, &error))?;
            json = Cow::default();
            Masks::new(&self.masks).write(whole.root(), json.to_mut());
        }
        Ok(Some(match json {
            Cow::Borrowed(_) => object.clone(),
            Cow::Owned(json) => Arc::new(object.cut_to(&json)),
        }))
    }
}
