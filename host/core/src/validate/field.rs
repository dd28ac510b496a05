//! A value together with its place, for reading it and complaining about it.

use std::{collections::HashMap, hash::Hash};

use serde_json::Value;

use super::problems::Report;
use crate::json::pointer;

#[derive(Clone)]
pub struct Field<'a> {
    /// Null if absent.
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

    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str()
    }

    pub fn line(&self) -> usize {
        self.report.document.positions.of(&self.pointer).line
    }

    pub fn problem(&self, why: impl Into<String>) {
        self.report.add(&self.pointer, why.into());
    }

    /// What `parse` makes of this text. Its error becomes a problem.
    pub fn parse<T>(&self, parse: impl FnOnce(&'a str) -> Result<T, String>) -> Option<T> {
        parse(self.text()?).map_err(|why| self.problem(why)).ok()
    }

    /// What `parse` makes of each text in this list.
    pub fn parse_each<T>(&self, parse: impl Fn(&'a str) -> Result<T, String>) -> Vec<T> {
        self.items().iter().filter_map(|item| item.parse(&parse)).collect()
    }

    /// Reports each field whose key an earlier one has. `why` gets that key and the earlier line.
    pub fn check_unique<K: Eq + Hash>(
        keyed: impl IntoIterator<Item = (K, Self)>,
        why: impl Fn(&K, usize) -> String,
    ) {
        let mut lines = HashMap::new();
        for (key, field) in keyed {
            match lines.get(&key) {
                Some(&line) => field.problem(why(&key, line)),
                None => _ = lines.insert(key, field.line()),
            }
        }
    }
}
