//! What a plugin did in a test.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Test, fake::Fake};
use crate::{Level, Request, Value};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    allowed: bool,
    message: Option<String>,
    error: Option<String>,
    patch: Option<Box<RawValue>>,
    warnings: Vec<String>,
    audit_annotations: BTreeMap<String, String>,
}

/// What a plugin did, from [`Test::run`].
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// let outcome = Test::create(json!({})).run(|request, _: &NoSettings| {
///     request.object().at("spec.size").set(1)?;
///     allow()
/// });
/// assert!(outcome.allowed() && outcome.changed());
/// assert_eq!(outcome.object(), json!({"spec": {"size": 1}}));
/// ```
#[derive(Debug)]
pub struct Outcome {
    text: String,
    answer: Answer,
    pub(super) object: String,
    logs: Vec<(Level, String)>,
    lookups: Vec<Value>,
    bytes_read: usize,
}

impl Outcome {
    pub(super) fn new(text: String, test: &Test, request: &Request, host: &Fake) -> Self {
        let answer: Answer = serde_json::from_str(&text).expect("the answer is JSON");
        let bytes_read = host.bytes_read.get();
        let edited = answer.patch.as_ref().and_then(|_| request.object().json()).map(String::from);
        let object = edited.or(test.fields.get("object").cloned()).unwrap_or("null".into());
        Self {
            text,
            answer,
            object,
            logs: host.logs.take(),
            lookups: host.queries.take(),
            bytes_read,
        }
    }

    /// Whether the plugin allowed the request, rather than deny it or fail.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert!(!Test::create(json!({})).run(|_, _: &NoSettings| deny("no")).allowed());
    /// ```
    pub fn allowed(&self) -> bool {
        self.answer.allowed
    }

    /// The message, if the plugin denied the request.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).run(|_, _: &NoSettings| deny("no")).denial(), Some("no"));
    /// ```
    pub fn denial(&self) -> Option<&str> {
        self.answer.message.as_deref()
    }

    /// The message and place, if the plugin returned an error.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let outcome = Test::create(json!({})).run(|_, _: &NoSettings| Err("broken".into()));
    /// assert!(outcome.error().unwrap().starts_with("broken"));
    /// ```
    pub fn error(&self) -> Option<&str> {
        self.answer.error.as_deref()
    }

    /// Whether the object is any different.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert!(!Test::create(json!({})).run(|_, _: &NoSettings| allow()).changed());
    /// ```
    pub fn changed(&self) -> bool {
        self.answer.patch.is_some()
    }

    /// The admitted object.
    ///
    /// # Panics
    ///
    /// If the plugin denied the request or failed, so that neither passes for "unchanged".
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({"n": 1})).run(|_, _: &NoSettings| allow()).object()["n"], 1);
    /// ```
    #[track_caller]
    pub fn object(&self) -> Value {
        self.admitted(&self.object)
    }

    /// The edits, as the JSON Patch that the host gets. Panics as [`object`](Self::object) does.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).run(|_, _: &NoSettings| allow()).patch(), json!([]));
    /// ```
    #[track_caller]
    pub fn patch(&self) -> Value {
        self.admitted(self.answer.patch.as_deref().map_or("[]", RawValue::get))
    }

    #[track_caller]
    fn admitted(&self, json: &str) -> Value {
        assert!(self.allowed(), "the object was not admitted: {}", self.text);
        serde_json::from_str(json).expect("it nests no deeper than a Value can")
    }

    /// The warnings for whoever sent the request.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert!(Test::create(json!({})).run(|_, _: &NoSettings| allow()).warnings().is_empty());
    /// ```
    pub fn warnings(&self) -> &[String] {
        &self.answer.warnings
    }

    /// One audit annotation.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).run(|_, _: &NoSettings| allow()).audit("rule"), None);
    /// ```
    pub fn audit(&self, key: &str) -> Option<&str> {
        self.answer.audit_annotations.get(key).map(String::as_str)
    }

    /// The lines logged at one level.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let outcome = Test::create(json!({})).run(|request, _: &NoSettings| {
    ///     request.log(Level::Warn, "no node");
    ///     allow()
    /// });
    /// assert_eq!(outcome.logs(Level::Warn), ["no node"]);
    /// ```
    pub fn logs(&self, level: Level) -> Vec<&str> {
        self.logs.iter().filter(|line| line.0 == level).map(|line| line.1.as_str()).collect()
    }

    /// The queries that reached the host.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let outcome = Test::create(json!({})).run(|request, _: &NoSettings| {
    ///     request.lookup().node("n1")?;
    ///     allow()
    /// });
    /// assert_eq!(outcome.lookups(), [json!({"resource": "nodes", "name": "n1"})]);
    /// ```
    pub fn lookups(&self) -> &[Value] {
        &self.lookups
    }

    /// How much of the request was copied into the plugin.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).run(|_, _: &NoSettings| allow()).bytes_read(), 0);
    /// ```
    pub fn bytes_read(&self) -> usize {
        self.bytes_read
    }

    /// The exact answer that the host gets.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).run(|_, _: &NoSettings| allow()).answer(), r#"{"allowed":true}"#);
    /// ```
    pub fn answer(&self) -> &str {
        &self.text
    }
}
