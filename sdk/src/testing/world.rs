//! Lookups, answered as the host would answer them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::Deserialize;

use super::objects;
use crate::select::{Cached, Fields, QueryError, Selection};
use crate::{LookupError, Miss, Selector, Value, json, lookup::Found, text};

/// The host's limits.
const QUERY_BYTES: usize = 16 << 10;
const ANSWER_BYTES: usize = 4 << 20;

/// Everything outside the request.
#[derive(Clone, Default)]
pub(super) struct World {
    pub(super) objects: Vec<Value>,
    pub(super) fields: BTreeMap<String, Fields>,
    pub(super) images: BTreeMap<String, Value>,
    pub(super) manifests: BTreeMap<String, (Value, Value)>,
    pub(super) misses: BTreeMap<String, Miss>,
    pub(super) time: Option<SystemTime>,
}

impl World {
    /// `text` is the query as it was written, in which `where` may have a pointer twice.
    pub(super) fn answer(&self, query: &Value, text: &str) -> Found<String> {
        let too_large = |what| Err(miss(Miss::TooLarge, format!("the {what} is too large")));
        if text.len() > QUERY_BYTES {
            return too_large("query");
        }
        let found = self.find(query, text)?;
        if found.len() > ANSWER_BYTES { too_large("answer") } else { Ok(found) }
    }

    fn find(&self, query: &Value, text: &str) -> Found<String> {
        let (image, platforms) = (query["image"].as_str(), query.get("platforms"));
        let source = match (image, query["resource"].as_str()) {
            (Some(image), _) => image.split('/').next().unwrap_or_default().to_owned(),
            (_, Some(resource)) => resource.to_owned(),
            _ if platforms.is_some() => "nodes".to_owned(),
            _ => objects::resource(query),
        };
        let no_result = |cause| miss(cause, format!("no result for {query}"));
        if let Some(cause) = self.misses.get(&source) {
            return Err(no_result(*cause));
        }
        if let Some(image) = image {
            return self.image(image, query["manifest"] == true).ok_or(no_result(Miss::NotFound));
        }
        let found = self.select(&source, query, text)?;
        match (platforms, query.get("name")) {
            (Some(_), _) => {
                let platform = |node: &String| objects::platform(&node.parse().ok()?);
                Ok(json!(found.iter().filter_map(platform).collect::<BTreeSet<_>>()).to_string())
            }
            (_, Some(_)) => found.into_iter().next().ok_or(no_result(Miss::NotFound)),
            _ => Ok(format!("[{}]", found.join(","))),
        }
    }

    fn image(&self, reference: &str, whole: bool) -> Option<String> {
        let mut image = self.images.get(reference)?.clone();
        if whole {
            let described = self.manifests.get(reference).cloned();
            let (manifest, config) = described.unwrap_or((json!({}), Value::Null));
            image["manifest"] = manifest;
            if !config.is_null() {
                image["config"] = config;
            }
        }
        Some(image.to_string())
    }

    fn select(&self, resource: &str, query: &Value, text: &str) -> Found<Vec<String>> {
        let selects =
            ["selector", "fieldSelector", "where"].iter().any(|&key| !query[key].is_null());
        if selects && query.get("name").is_some() {
            return Err(miss(Miss::NotGranted, "give either name or selector".into()));
        }
        let selector = query.get("platforms").or(query.get("selector"));
        let selector = selector.map_or(Ok(Selector::default()), Selector::deserialize);
        let selector = selector.map_err(|error| miss(Miss::NotGranted, error.to_string()))?;
        let raw = |key| text::under(text, [key].into_iter());
        let selection =
            Selection::parse(query["fieldSelector"].as_str(), raw("where"), raw("fields"))?;
        let cached = match self.fields.get(resource) {
            Some(fields) => Cached::Only(fields.clone()),
            None if resource == "nodes" => Cached::Node,
            None => Cached::Whole,
        };
        selection.check(selector.keys(), &cached)?;
        if query.get("platforms").is_some() {
            cached.check_platforms()?;
        }

        let mut found = BTreeMap::new();
        for object in self.objects.iter().filter(|each| objects::resource(each) == resource) {
            let metadata = &object["metadata"];
            let key = (metadata["namespace"].as_str(), metadata["name"].as_str());
            let namespace = query["namespace"].as_str().filter(|wanted| !wanted.is_empty());
            if namespace.zip(key.0).is_none_or(|(wanted, its)| wanted == its)
                && query.get("name").is_none_or(|name| *name == metadata["name"])
            {
                found.insert(key, object);
            }
        }
        let mut selected = Vec::new();
        for object in found.into_values() {
            if selector.matches_with(|key| object["metadata"]["labels"][key].as_str()) {
                let json = as_cached(object.clone(), &cached);
                selected.extend(selection.apply(&json)?.map(String::from));
            }
        }
        Ok(selected)
    }
}

fn as_cached(mut object: Value, cached: &Cached) -> String {
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|key, _| key != "managedFields");
    }
    if let (Cached::Node, Some(Value::Array(all))) =
        (cached, object.pointer_mut("/status/conditions"))
    {
        all.retain(|condition| condition["type"] == "Ready");
    }
    let json = object.to_string();
    cached.fields().map(|fields| fields.of(&json)).unwrap_or(json)
}

fn miss(miss: Miss, message: String) -> LookupError {
    LookupError { miss, message }
}

impl From<QueryError> for LookupError {
    fn from(error: QueryError) -> Self {
        miss(Miss::NotGranted, error.to_string())
    }
}
