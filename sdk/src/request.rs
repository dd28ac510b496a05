//! The request under review, and the answer to it.

use std::cell::RefCell;
use std::time::{Duration, SystemTime};

use crate::host::{Host, Level};
use crate::tree::{Id, ROOT, Tree};
use crate::{Field, Result, Verdict, text};

/// What is being done to the object.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// assert_eq!(Test::delete(json!({})).request().operation(), Operation::Delete);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The object is new.
    Create,
    /// The object replaces [`Request::old_object`].
    Update,
    /// The object is to go.
    Delete,
    /// Someone opens a stream, as with `kubectl exec`. The object holds the options.
    Connect,
}

/// One request from the API server.
///
/// ```
/// # use wadmit_sdk::*;
/// fn admit(request: &Request, _: &NoSettings) -> Result {
///     if request.operation() == Operation::Delete && request.object().label("keep").is_some() {
///         return deny(format!("{} is marked to be kept", request.name_or_prefix()));
///     }
///     allow()
/// }
/// ```
pub struct Request {
    pub(crate) host: &'static dyn Host,
    pub(crate) tree: RefCell<Tree>,
    /// Each query made so far, with its answer.
    pub(crate) lookups: RefCell<Vec<(String, Id)>>,
    warnings: RefCell<Vec<String>>,
    audit: RefCell<Vec<(String, String)>>,
}

impl Request {
    pub(crate) fn new(host: &'static dyn Host) -> Self {
        let (lookups, warnings, audit) = Default::default();
        Self { host, tree: RefCell::new(Tree::new(host)), lookups, warnings, audit }
    }

    /// The object, to read and to edit. On DELETE it is the object being deleted. On DELETE and
    /// CONNECT edits are discarded, since Kubernetes would refuse the request for them.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::delete(json!({"kind": "Pod"})).request();
    /// assert_eq!(request.object().get("kind").str(), Some("Pod"));
    /// ```
    pub fn object(&self) -> Field<'_> {
        let known = self.tree.borrow().subject;
        let id = known.unwrap_or_else(|| {
            self.get(if self.operation() == Operation::Delete { "oldObject" } else { "object" }).id
        });
        self.tree.borrow_mut().subject = Some(id);
        Field { tree: &self.tree, id }
    }

    /// The object as it is stored. It has no value on CREATE.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::update(json!({"spec": {"size": 1}}), json!({"spec": {"size": 2}})).request();
    /// assert_ne!(request.old_object().at("spec.size"), request.object().at("spec.size"));
    /// ```
    pub fn old_object(&self) -> Field<'_> {
        self.get("oldObject")
    }

    /// Any field of the AdmissionRequest.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"apiVersion": "batch/v1", "kind": "Job"})).request();
    /// assert_eq!(request.get("resource").get("resource").str(), Some("jobs"));
    /// ```
    pub fn get(&self, key: &str) -> Field<'_> {
        Field { tree: &self.tree, id: ROOT }.get(key)
    }

    /// What is being done.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).request().operation(), Operation::Create);
    /// ```
    pub fn operation(&self) -> Operation {
        match self.get("operation").str() {
            Some("CREATE") => Operation::Create,
            Some("UPDATE") => Operation::Update,
            Some("DELETE") => Operation::Delete,
            _ => Operation::Connect,
        }
    }

    /// The object's kind.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"apiVersion": "batch/v1", "kind": "Job"})).request();
    /// assert_eq!(request.kind(), "Job");
    /// ```
    pub fn kind(&self) -> &str {
        self.get("kind").get("kind").str().unwrap_or_default()
    }

    /// The API group of the object's kind, which is empty for core kinds.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"apiVersion": "batch/v1", "kind": "Job"})).request();
    /// assert_eq!(request.group(), "batch");
    /// ```
    pub fn group(&self) -> &str {
        self.get("kind").get("group").str().unwrap_or_default()
    }

    /// Such as `status` or `ephemeralcontainers`, unless the request is for the object as a whole.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::update(json!({}), json!({})).subresource("status").request();
    /// assert_eq!(request.subresource(), Some("status"));
    /// ```
    pub fn subresource(&self) -> Option<&str> {
        filled(self.get("subResource"))
    }

    /// The namespace, from the request, since the object may lack it. For a Namespace it is its
    /// own name, and other cluster-scoped objects have none.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).namespace("a").request().namespace(), Some("a"));
    /// ```
    pub fn namespace(&self) -> Option<&str> {
        filled(self.get("namespace"))
    }

    /// The object's name. Under `generateName`, as for most pods, a mutating plugin sees none.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({"metadata": {"generateName": "web-"}})).request().name(), None);
    /// ```
    pub fn name(&self) -> Option<&str> {
        filled(self.get("name")).or_else(|| filled(self.object().at("metadata.name")))
    }

    /// The name, or else the `generateName` prefix: something to call the object in a message.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::create(json!({"metadata": {"generateName": "web-"}})).request();
    /// assert_eq!(request.name_or_prefix(), "web-");
    /// ```
    pub fn name_or_prefix(&self) -> &str {
        self.name().or_else(|| self.object().at("metadata.generateName").str()).unwrap_or_default()
    }

    /// Who sent the request.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert_eq!(Test::create(json!({})).user("alice", &[]).request().user(), "alice");
    /// ```
    pub fn user(&self) -> &str {
        self.get("userInfo").get("username").str().unwrap_or_default()
    }

    /// The groups that the sender is in.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::create(json!({})).user("alice", &["tenants"]).request();
    /// assert!(request.user_groups().any(|group| group == "tenants"));
    /// ```
    pub fn user_groups(&self) -> impl Iterator<Item = &str> {
        self.get("userInfo").get("groups").items().filter_map(Field::str)
    }

    /// Whether the result will not be stored.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// assert!(Test::create(json!({})).with("dryRun", true).request().is_dry_run());
    /// ```
    pub fn is_dry_run(&self) -> bool {
        self.get("dryRun").bool() == Some(true)
    }

    /// The object's [containers](Field::containers) that Kubernetes lets this request change. Those
    /// of a Pod or a Job are frozen once it exists, and editing one would block every update.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let pod = json!({"kind": "Pod", "spec": {"containers": [{"name": "app"}]}});
    /// assert_eq!(Test::create(&pod).request().editable_containers().count(), 1);
    /// assert_eq!(Test::update(&pod, &pod).request().editable_containers().count(), 0);
    /// ```
    pub fn editable_containers(&self) -> impl Iterator<Item = Field<'_>> {
        let frozen = self.operation() != Operation::Create
            && matches!((self.group(), self.kind()), ("", "Pod") | ("batch", "Job"));
        self.object().containers().filter(move |container| {
            !frozen
                || container
                    .get("name")
                    .str()
                    .and_then(|name| self.old_object().container(name))
                    .is_none()
        })
    }

    /// The time. `SystemTime::now` panics in WebAssembly.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # use std::time::UNIX_EPOCH;
    /// assert_eq!(Test::create(json!({})).time(UNIX_EPOCH).request().now(), UNIX_EPOCH);
    /// ```
    pub fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.host.now().try_into().unwrap_or(0))
    }

    /// Shows a warning to whoever sent the request, whether it is allowed or denied.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let outcome = Test::create(json!({})).run(|request, _: &NoSettings| {
    ///     request.warn("pin the image");
    ///     allow()
    /// });
    /// assert_eq!(outcome.warnings(), ["pin the image"]);
    /// ```
    pub fn warn(&self, message: impl Into<String>) {
        self.warnings.borrow_mut().push(message.into());
    }

    /// Adds an annotation to the request's entry in the cluster's audit log.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let outcome = Test::create(json!({})).run(|request, _: &NoSettings| {
    ///     request.audit("rule", "docker-hub");
    ///     allow()
    /// });
    /// assert_eq!(outcome.audit("rule"), Some("docker-hub"));
    /// ```
    pub fn audit(&self, key: impl Into<String>, value: impl Into<String>) {
        let (key, value) = (key.into(), value.into());
        let mut audit = self.audit.borrow_mut();
        audit.retain(|earlier| earlier.0 != key);
        audit.push((key, value));
    }

    /// Writes a line to the host's log.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// request.log(Level::Info, format!("left {} alone", request.name_or_prefix()));
    /// ```
    pub fn log(&self, level: Level, line: impl AsRef<str>) {
        self.host.log(level, line.as_ref());
    }

    /// What to tell the host.
    pub(crate) fn answer(&self, result: Result) -> String {
        let mut out = String::with_capacity(64);
        match result {
            Err(error) => {
                out.push_str("{\"error\":");
                text::quote(&mut out, &error.to_string());
                return out + "}";
            }
            Ok(Verdict { denial: Some((code, message)) }) => {
                out.extend(["{\"allowed\":false,\"code\":", &code.to_string(), ",\"message\":"]);
                text::quote(&mut out, &message);
            }
            Ok(Verdict { denial: None }) => {
                out.push_str("{\"allowed\":true");
                if let Some(patch) = self.patch() {
                    out.reserve(patch.len() + 16);
                    out.extend([",\"patch\":[", &patch, "]"]);
                }
            }
        }
        let (warnings, audit) = (self.warnings.borrow(), self.audit.borrow());
        for (index, warning) in warnings.iter().enumerate() {
            out.push_str(if index == 0 { ",\"warnings\":[" } else { "," });
            text::quote(&mut out, warning);
        }
        out.push_str(if warnings.is_empty() { "" } else { "]" });
        for (index, (key, value)) in audit.iter().enumerate() {
            out.push_str(if index == 0 { ",\"auditAnnotations\":{" } else { "," });
            text::quote(&mut out, key);
            out.push(':');
            text::quote(&mut out, value);
        }
        out + if audit.is_empty() { "}" } else { "}}" }
    }

    fn patch(&self) -> Option<String> {
        let object = self.tree.borrow().edited_subject()?;
        let stored = matches!(self.operation(), Operation::Create | Operation::Update);
        stored.then(|| self.tree.borrow_mut().patch(object)).filter(|patch| !patch.is_empty())
    }
}

fn filled(field: Field<'_>) -> Option<&str> {
    field.str().filter(|text| !text.is_empty())
}
