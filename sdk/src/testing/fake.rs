//! The host's stand-in.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::Deserialize;

use super::{Test, objects};
use crate::host::{Host, Level};
use crate::{Miss, Selector, Value, json, text};

/// Everything outside the request.
#[derive(Clone, Default)]
pub(super) struct World {
    pub(super) objects: Vec<Value>,
    pub(super) images: BTreeMap<String, Value>,
    pub(super) misses: BTreeMap<String, Miss>,
    pub(super) time: Option<SystemTime>,
}

pub(super) struct Fake {
    request: &'static str,
    world: World,
    selected: Cell<&'static str>,
    pub(super) bytes_read: Cell<usize>,
    pub(super) logs: RefCell<Vec<(Level, String)>>,
    pub(super) queries: RefCell<Vec<Value>>,
}

impl Fake {
    pub(super) fn start(test: &Test) -> &'static Self {
        let fields: Vec<_> =
            test.fields.iter().map(|(key, value)| format!("{}:{value}", json!(key))).collect();
        let request = format!("{{{}}}", fields.join(",")).leak();
        let (selected, bytes_read, logs, queries) = Default::default();
        Box::leak(Box::new(Self {
            request,
            world: test.world.clone(),
            selected,
            bytes_read,
            logs,
            queries,
        }))
    }
}

impl Host for Fake {
    fn select(&self, pointer: &str) -> Option<usize> {
        let found = pointer.split('/').skip(1).try_fold(self.request, |json, segment| {
            let key = segment.replace("~1", "/").replace("~0", "~");
            let member = text::members(json).find(|member| member.0 == key);
            member.map(|member| member.1).or_else(|| text::items(json).nth(key.parse().ok()?))
        })?;
        self.selected.set(found);
        Some(found.len())
    }

    fn take(&self, len: usize) -> String {
        self.bytes_read.update(|read| read + len);
        self.selected.get().to_owned()
    }

    fn lookup(&self, query: &str) -> String {
        let query: Value = serde_json::from_str(query).expect("queries are JSON");
        let answer = match self.world.answer(&query) {
            Ok(found) => json!({ "found": found }),
            Err(miss) => {
                json!({"error": miss.as_str(), "message": format!("no result for {query}")})
            }
        };
        self.queries.borrow_mut().push(query);
        answer.to_string()
    }

    fn now(&self) -> i64 {
        let time = self.world.time.unwrap_or_else(SystemTime::now);
        time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
    }

    fn log(&self, level: Level, line: &str) {
        self.logs.borrow_mut().push((level, line.into()));
    }
}

impl World {
    fn answer(&self, query: &Value) -> Result<Value, Miss> {
        let (image, platforms) = (query["image"].as_str(), query.get("platforms"));
        let source = match (image, query["resource"].as_str()) {
            (Some(image), _) => image.split('/').next().unwrap_or_default().to_owned(),
            (_, Some(resource)) => resource.to_owned(),
            _ if platforms.is_some() => "nodes".to_owned(),
            _ => objects::resource(query),
        };
        if let Some(miss) = self.misses.get(&source) {
            return Err(*miss);
        }
        if let Some(image) = image {
            return self.images.get(image).cloned().ok_or(Miss::NotFound);
        }
        let mut candidates = self.objects.iter().filter(|object| {
            let namespaces = query.get("namespace").zip(object["metadata"].get("namespace"));
            objects::resource(object) == source
                && namespaces.is_none_or(|(wanted, found)| wanted == found)
        });
        let Some(selector) = platforms.or(query.get("selector")) else {
            return candidates
                .find(|object| object["metadata"]["name"] == query["name"])
                .cloned()
                .ok_or(Miss::NotFound);
        };
        let selector = Selector::deserialize(selector).map_err(|_| Miss::NotGranted)?;
        let selected = candidates.filter(|object| {
            selector.matches_with(|key| object["metadata"]["labels"][key].as_str())
        });
        Ok(match platforms {
            Some(_) => json!(selected.filter_map(objects::platform).collect::<BTreeSet<_>>()),
            None => selected.cloned().collect(),
        })
    }
}
