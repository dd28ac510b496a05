//! The host's stand-in.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::SystemTime;

use super::world::World;
use crate::host::{Host, Level};
use crate::{Value, json, text};

pub(super) struct Fake {
    request: &'static str,
    world: World,
    selected: Cell<&'static str>,
    pub(super) bytes_read: Cell<usize>,
    pub(super) logs: RefCell<Vec<(Level, String)>>,
    pub(super) queries: RefCell<Vec<Value>>,
}

impl Fake {
    pub(super) fn start(fields: &BTreeMap<String, String>, world: &World) -> &'static Self {
        let fields: Vec<_> =
            fields.iter().map(|(key, value)| format!("{}:{value}", json!(key))).collect();
        let request = format!("{{{}}}", fields.join(",")).leak();
        let (selected, bytes_read, logs, queries) = Default::default();
        Box::leak(Box::new(Self {
            request,
            world: world.clone(),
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

    fn lookup(&self, text: &str) -> String {
        let query: Value = serde_json::from_str(text).expect("queries are JSON");
        let answer = match self.world.answer(&query, text) {
            Ok(found) => format!("{{\"found\":{found}}}"),
            Err(error) => {
                json!({"error": error.miss.as_str(), "message": error.message}).to_string()
            }
        };
        self.queries.borrow_mut().push(query);
        answer
    }

    fn now(&self) -> i64 {
        let time = self.world.time.unwrap_or_else(SystemTime::now);
        time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
    }

    fn log(&self, level: Level, line: &str) {
        self.logs.borrow_mut().push((level, line.into()));
    }
}
