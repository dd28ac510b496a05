//! A value together with its place, for complaining about it.

use std::collections::HashMap;

use serde_json::Value;

use super::problems::Report;
use crate::json::pointer;

#[derive(Clone)]
pub struct Field<'a> {
    /// As it was written. Null if absent.
    pub value: &'a Value,
    pointer: String,
    report: &'a Report<'a>,
}

impl<'a> Field<'a> {
    pub(super) fn root(value: &'a Value, report: &'a Report<'a>) -> Self {
        Self { value, pointer: String::new(), report }
    }

    fn child(&self, segment: &str, value: &'a Value) -> Self {
        let mut path = self.pointer.clone();
        pointer::push(&mut path, segment);
        Self { value, pointer: path, report: self.report }
    }

    pub fn get(&self, key: &str) -> Self {
        self.child(key, &self.value[key])
    }

    /// A list's items; none for any other value.
    pub fn items(&self) -> Vec<Self> {
        let items = self.value.as_array().into_iter().flatten().enumerate();
        items.map(|(index, item)| self.child(&index.to_string(), item)).collect()
    }

    /// A map's entries; none for any other value.
    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        let entries = self.value.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), self.child(key, value))).collect()
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    pub fn line(&self) -> usize {
        self.report.document.positions.of(&self.pointer).line
    }

    /// Whether this has had its problem reported, so that the typed value is only a placeholder.
    pub fn is_rejected(&self) -> bool {
        self.report.is_rejected(&self.pointer)
    }

    pub(super) fn mark_rejected(&self) {
        self.report.reject(&self.pointer);
    }

    pub(super) fn reject(&self, why: String) -> Option<Value> {
        self.problem(why);
        self.mark_rejected();
        None
    }

    pub fn problem(&self, why: impl Into<String>) {
        if !self.is_rejected() {
            self.report.add(&self.pointer, why.into());
        }
    }

    /// Reports each item of this list whose name an earlier one has, at the item's `key` if one is
    /// given. `why` gets the name and the earlier line.
    pub fn check_unique<'n>(
        &self,
        key: Option<&str>,
        names: impl IntoIterator<Item = &'n String>,
        why: impl Fn(&str, usize) -> String,
    ) {
        let mut lines = HashMap::new();
        for (name, item) in names.into_iter().zip(self.items()) {
            let field = key.map_or_else(|| item.clone(), |key| item.get(key));
            // An item's name is empty if the key that gives it was rejected.
            if field.is_rejected() || key.is_none() && name.is_empty() {
                continue;
            }
            match lines.get(name) {
                Some(&line) => field.problem(why(name, line)),
                None => _ = lines.insert(name, field.line()),
            }
        }
    }
}
