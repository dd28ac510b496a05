//! Runs a plugin natively, under `cargo test`.
//!
//! This is the plugin alone. To see it behind the host's guard and grants, use `wadmit test`.
//!
//! ```
//! use wadmit_sdk::{NoSettings, Request, Result, allow, json, testing::Test};
//!
//! fn admit(request: &Request, _: &NoSettings) -> Result {
//!     request.object().at("spec.replicas").set_default(2)?;
//!     allow()
//! }
//!
//! let outcome = Test::create(json!({"kind": "Deployment"})).run(admit);
//! assert_eq!(outcome.object()["spec"]["replicas"], 2);
//! ```

mod fake;
mod objects;
mod outcome;
mod world;

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Serialize, de::DeserializeOwned};

use crate::{Miss, Needs, Request, Result, Value, json, select::Fields, text};
use fake::Fake;
use world::World;

pub use objects::{node, owned_by};
pub use outcome::Outcome;

#[doc(hidden)]
pub fn has_plugin_signature<S: DeserializeOwned>(
    _: fn(&Request, &S) -> Result,
    _: fn(&S) -> Needs,
) {
}

/// Decodes settings as the host would at load, with the message that it would print.
///
/// ```
/// # use wadmit_sdk::{json, testing};
/// #[derive(Debug, serde::Deserialize)]
/// struct Settings {
///     replicas: u32,
/// }
///
/// let error = testing::settings::<Settings>(json!({"replicas": "two"})).unwrap_err();
/// assert_eq!(error, "replicas: invalid type: string \"two\", expected u32");
/// ```
pub fn settings<S: DeserializeOwned>(settings: impl Serialize) -> Result<S, String> {
    crate::settings::decode(&encode(settings))
}

fn encode(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("test input serialises")
}

/// A request to try a plugin on, with its settings and what its lookups find.
///
/// ```
/// # use wadmit_sdk::{*, testing::{Test, node}};
/// let test = Test::create(json!({"kind": "Pod"})).namespace("a").cluster([node("n1", "linux/arm64")]);
/// assert!(test.run(|_, _: &NoSettings| allow()).allowed());
/// ```
#[derive(Clone)]
#[must_use]
pub struct Test {
    /// The AdmissionRequest's fields, as JSON.
    fields: BTreeMap<String, String>,
    settings: Value,
    world: World,
}

impl Test {
    /// A recorded AdmissionReview, or just its `request`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let test = Test::review(r#"{"request": {"operation": "CONNECT", "subResource": "exec"}}"#);
    /// assert_eq!(test.request().operation(), Operation::Connect);
    /// ```
    #[track_caller]
    pub fn review(json: &str) -> Self {
        serde_json::from_str::<serde::de::IgnoredAny>(json).expect("the review is JSON");
        let request = text::members(json.trim())
            .find(|member| member.0 == "request")
            .map_or(json.trim(), |member| member.1);
        let fields = text::members(request)
            .map(|(key, value)| (key.into_owned(), value.to_owned()))
            .collect();
        Self { fields, settings: json!({}), world: World::default() }
    }

    fn of(operation: &str, key: &str, object: impl Serialize) -> Self {
        let test = Self::review(r#"{"object": null, "oldObject": null, "dryRun": false}"#)
            .with(key, object);
        let request = test.request();
        let text = |path| request.get(key).at(path).str();
        let (api_version, kind) =
            (text("apiVersion").unwrap_or("v1"), text("kind").unwrap_or_default());
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        test.with("operation", operation)
            .with("kind", json!({"group": group, "version": version, "kind": kind}))
            .with(
                "resource",
                json!({"group": group, "version": version, "resource": objects::plural(kind)}),
            )
            .with("name", text("metadata.name"))
            .with("namespace", text("metadata.namespace"))
            .user("test", &["system:authenticated"])
    }

    /// The creation of an object, which gives the request its kind, name and namespace.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({"kind": "Pod"})).request().kind(), "Pod");
    /// ```
    pub fn create(object: impl Serialize) -> Self {
        Self::of("CREATE", "object", object)
    }

    /// An update from `old` to `new`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::update(json!({"n": 1}), json!({"n": 2})).request();
    /// assert_eq!(request.old_object().get("n").i64(), Some(1));
    /// ```
    pub fn update(old: impl Serialize, new: impl Serialize) -> Self {
        Self::of("UPDATE", "object", new).with("oldObject", old)
    }

    /// The deletion of an object.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert!(Test::delete(json!({"kind": "Pod"})).request().old_object().exists());
    /// ```
    pub fn delete(object: impl Serialize) -> Self {
        Self::of("DELETE", "oldObject", object)
    }

    /// Sets any field of the AdmissionRequest.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert!(Test::create(json!({})).with("dryRun", true).request().is_dry_run());
    /// ```
    pub fn with(mut self, field: &str, value: impl Serialize) -> Self {
        self.fields.insert(field.into(), encode(value));
        self
    }

    /// Sets the request's namespace, and leaves the object without one.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).namespace("a").request().namespace(), Some("a"));
    /// ```
    pub fn namespace(self, namespace: &str) -> Self {
        self.with("namespace", namespace)
    }

    /// Sets the subresource.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).subresource("binding").request().subresource(), Some("binding"));
    /// ```
    pub fn subresource(self, subresource: &str) -> Self {
        self.with("subResource", subresource)
    }

    /// Sets who sends the request.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).user("alice", &["tenants"]).request().user(), "alice");
    /// ```
    pub fn user(self, name: &str, groups: &[&str]) -> Self {
        self.with("userInfo", json!({"username": name, "groups": groups}))
    }

    /// Sets the plugin's settings, which are otherwise `{}`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let test = Test::create(json!({})).settings(json!({"why": "closed"}));
    /// let outcome = test.run(|_, settings: &Value| deny(settings["why"].as_str().unwrap()));
    /// assert_eq!(outcome.denial(), Some("closed"));
    /// ```
    pub fn settings(mut self, settings: impl Serialize) -> Self {
        self.settings = json!(settings);
        self
    }

    /// Adds objects for lookups to find. One without a namespace is found in any.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// let request = Test::create(json!({})).cluster([node("n1", "linux/amd64")]).request();
    /// assert!(request.lookup().node("n1").is_ok());
    /// ```
    pub fn cluster(mut self, objects: impl IntoIterator<Item = impl Serialize>) -> Self {
        self.world.objects.extend(objects.into_iter().map(|object| json!(object)));
        self
    }

    /// Lets lookups see only these JSON pointers of a resource, as `fields` in a grant does.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::create(json!({})).granted_fields("services", &["/spec/ports"]).request();
    /// let by_label = request.lookup().list("services", None, "app=web");
    /// assert_eq!(by_label.unwrap_err().miss, Miss::NotGranted);
    /// ```
    #[track_caller]
    pub fn granted_fields(mut self, resource: &str, pointers: &[&str]) -> Self {
        let fields = Fields::new(pointers.iter().copied()).expect("the fields are JSON pointers");
        self.world.fields.insert(resource.into(), fields);
        self
    }

    /// Adds an image for registry lookups to find.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::create(json!({})).image("m.io/app:1", &["linux/amd64"]).request();
    /// assert!(request.lookup().image("m.io/app:1").is_ok());
    /// ```
    pub fn image(mut self, reference: &str, platforms: &[&str]) -> Self {
        let found = json!({"digest": format!("sha256:{:064x}", self.world.images.len()), "platforms": platforms});
        self.world.images.insert(reference.into(), found);
        self
    }

    /// Gives an image a manifest and a config, which is null for an index. An image that has not
    /// been added yet is for `linux/amd64`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let test = Test::create(json!({})).manifest("m.io/app:1", json!({"layers": []}), json!({}));
    /// assert!(test.request().lookup().manifest("m.io/app:1")?.at("manifest.layers").exists());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn manifest(mut self, reference: &str, manifest: Value, config: Value) -> Self {
        self.world.manifests.insert(reference.into(), (manifest, config));
        let is_known = self.world.images.contains_key(reference);
        if is_known { self } else { self.image(reference, &["linux/amd64"]) }
    }

    /// Makes every lookup of a resource, or in a registry, fail.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::create(json!({})).miss("m.io", Miss::Unavailable).request();
    /// assert_eq!(request.lookup().image("m.io/app:1").unwrap_err().miss, Miss::Unavailable);
    /// ```
    pub fn miss(mut self, resource_or_registry: &str, miss: Miss) -> Self {
        self.world.misses.insert(resource_or_registry.into(), miss);
        self
    }

    /// Stops the clock.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let noon = std::time::UNIX_EPOCH + std::time::Duration::from_secs(12 * 3600);
    /// assert_eq!(Test::create(json!({})).time(noon).request().now(), noon);
    /// ```
    pub fn time(mut self, time: SystemTime) -> Self {
        self.world.time = Some(time);
        self
    }

    /// The request by itself, for testing a part of a plugin.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({"n": 1})).request().object().get("n").i64(), Some(1));
    /// ```
    pub fn request(&self) -> Request {
        Request::new(Fake::start(&self.fields, &self.world))
    }

    /// Runs the plugin, and runs it again on its own output, as Kubernetes may.
    ///
    /// # Panics
    ///
    /// If the settings are refused, or the second run edits, denies or fails.
    ///
    /// ```should_panic
    /// # use wadmit_sdk::{*, testing::Test};
    /// Test::create(json!({})).run(|request, _: &NoSettings| {
    ///     request.object().get("args").push("--again")?;
    ///     allow()
    /// });
    /// ```
    #[track_caller]
    pub fn run<S: DeserializeOwned>(&self, admit: impl Fn(&Request, &S) -> Result) -> Outcome {
        let outcome = self.run_once(&admit);
        if outcome.changed() {
            let mut again = self.clone();
            again.fields.insert("object".into(), outcome.object.clone());
            let again = again.run_once(&admit);
            assert!(
                again.allowed() && !again.changed(),
                "not idempotent: on its own output the plugin answered {}",
                again.answer()
            );
        }
        outcome
    }

    /// Like [`run`](Self::run), without the second run.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let outcome = Test::create(json!({})).run_once(|request, _: &NoSettings| {
    ///     request.object().get("args").push("--again")?;
    ///     allow()
    /// });
    /// assert!(outcome.changed());
    /// ```
    #[track_caller]
    pub fn run_once<S: DeserializeOwned>(
        &self,
        admit: impl FnOnce(&Request, &S) -> Result,
    ) -> Outcome {
        let settings = match settings(&self.settings) {
            Ok(settings) => settings,
            Err(problem) => panic!("the settings are refused: {problem}"),
        };
        let host = Fake::start(&self.fields, &self.world);
        let request = Request::new(host);
        let answer = request.answer(admit(&request, &settings));
        Outcome::new(answer, self, &request, host)
    }
}
