//! Which objects a query wants, and which of their fields.

use std::{borrow::Cow, sync::Arc};

use wadmit_sdk::__syntax::{Condition, Selection};

use super::{
    answer::{LookupResult, Miss},
    masks::Masks,
    object::Object,
};
use crate::{
    config::{LookupGrant, NamespaceSet},
    json::{Document, Prune},
    selector::Selector,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    pub labels: Selector,
    /// Set by the host and not by the query.
    pub reach: Option<Reach>,
    pub(super) selection: Selection,
    pub(super) masks: Vec<String>,
}

/// The objects of one resource that a team's plugin may see, though its cache holds others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reach {
    namespaces: NamespaceSet,
    /// The objects are the Namespaces themselves.
    by_name: bool,
}

impl Reach {
    /// `None` if the grant is not a team's.
    pub fn of(grant: &LookupGrant) -> Option<Self> {
        let by_name = grant.group.is_empty() && grant.resource == "namespaces";
        Some(Self { namespaces: grant.team_namespaces.clone()?, by_name })
    }

    /// `namespace` is empty for a cluster-scoped object.
    pub fn holds(&self, namespace: &str, name: &str) -> bool {
        if self.by_name {
            return self.namespaces.contains(name);
        }
        namespace.is_empty() || self.namespaces.contains(namespace)
    }
}

impl Filter {
    pub fn conditions(&self) -> &[Condition] {
        self.selection.conditions()
    }

    /// The object as it goes into the answer, or `None` if it does not match.
    pub fn apply(&self, object: Arc<Object>) -> LookupResult<Option<Arc<Object>>> {
        // Before anything that could fail on the object, since an error names it.
        let is_hidden =
            self.reach.as_ref().is_some_and(|it| !it.holds(&object.namespace, &object.name));
        if is_hidden || !object.matches(&self.labels) {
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
