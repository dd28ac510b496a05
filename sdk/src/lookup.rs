//! Reading the cluster and registries.

use std::fmt;

use serde::Serialize;

use crate::{Field, Owner, Request, text};

/// Owner references can form a cycle, and no real chain is this long.
const HOPS: usize = 10;

/// Why a lookup has no result.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// let request = Test::create(json!({})).miss("nodes", Miss::Unavailable).request();
/// assert_eq!(request.lookup().node("n1").unwrap_err().miss, Miss::Unavailable);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    /// There is no such object or image.
    NotFound,
    /// The plugin's config does not grant it, or the query cannot be answered as it is written.
    NotGranted,
    /// The API server or registry cannot be asked just now.
    Unavailable,
    /// The answer is over the host's limit.
    TooLarge,
}

impl Miss {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::NotFound => "notFound",
            Self::NotGranted => "notGranted",
            Self::Unavailable => "unavailable",
            Self::TooLarge => "tooLarge",
        }
    }
}

/// A lookup without a result. Handle it, or let `?` make it the plugin's failure.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// # let request = Test::create(json!({})).request();
/// let zone = match request.lookup().node("n1") {
///     Ok(node) => node.label("topology.kubernetes.io/zone"),
///     Err(LookupError { miss: Miss::NotFound, .. }) => None,
///     Err(error) => return Err(error.into()),
/// };
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LookupError {
    /// The kind of cause.
    pub miss: Miss,
    /// The host's explanation.
    pub message: String,
}

impl fmt::Display for LookupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.miss.as_str(), self.message)
    }
}

impl std::error::Error for LookupError {}

pub(crate) type Found<T> = Result<T, LookupError>;

/// Read-only questions to the host, from [`Request::lookup`]. Each needs a grant in the plugin's
/// config, and is asked only once in a request however often it is repeated.
///
/// A selector is a string such as `"a=b,c in (d)"`, a [`Selector`](crate::Selector), or a map or
/// [`Field`] that holds labels or a LabelSelector. An empty or missing one selects everything.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// let team = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a", "labels": {"tier": "gold"}}});
/// let request = Test::create(json!({})).cluster([team]).request();
/// assert_eq!(request.lookup().get("namespaces", None, "a")?.label("tier"), Some("gold"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Lookup<'r>(pub(crate) &'r Request);

impl Request {
    /// Reads from the cluster or a registry, within the plugin's grants.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// assert_eq!(request.lookup().node("gone").unwrap_err().miss, Miss::NotFound);
    /// ```
    pub fn lookup(&self) -> Lookup<'_> {
        Lookup(self)
    }
}

impl<'r> Lookup<'r> {
    /// One object. `resource` is spelled as in the grant: `configmaps`, `rayjobs.ray.io`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "limits", "namespace": "a"}, "data": {"cpu": "2"}});
    /// # let request = Test::create(json!({})).namespace("a").cluster([map]).request();
    /// let limits = request.lookup().get("configmaps", request.namespace(), "limits")?;
    /// assert_eq!(limits.at("data.cpu").str(), Some("2"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn get(self, resource: &str, namespace: Option<&str>, name: &str) -> Found<Field<'r>> {
        self.ask(
            &[("resource", Some(resource)), ("namespace", namespace), ("name", Some(name))],
            None,
        )
    }

    /// The objects whose labels match, in one namespace or in all. To select by fields, start with
    /// [`resource`](Self::resource).
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1", "labels": {"pool": "gpu"}}});
    /// # let request = Test::create(json!({})).cluster([node]).request();
    /// assert_eq!(request.lookup().list("nodes", None, "pool in (gpu, tpu)")?.len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn list(
        self,
        resource: &str,
        namespace: Option<&str>,
        selector: impl Serialize,
    ) -> Found<Vec<Field<'r>>> {
        let selector = Some(("selector", encode_selector(&selector)?));
        Ok(self
            .ask(&[("resource", Some(resource)), ("namespace", namespace)], selector)?
            .items()
            .collect())
    }

    /// A node, cut down to its name, labels, annotations, taints, `unschedulable`, Ready condition,
    /// architecture, OS, kubelet version, capacity and allocatable, unless the grant has `fields`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}, "spec": {"unschedulable": true}});
    /// # let request = Test::create(json!({})).cluster([node]).request();
    /// assert_eq!(request.lookup().node("n1")?.at("spec.unschedulable").bool(), Some(true));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn node(self, name: &str) -> Found<Field<'r>> {
        self.get("nodes", None, name)
    }

    /// The distinct `os/arch` of the nodes that match, sorted. Far cheaper than listing the nodes.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// # let request = Test::create(json!({})).cluster([node("n1", "linux/arm64")]).request();
    /// let selector = request.object().at("spec.nodeSelector");
    /// assert_eq!(request.lookup().platforms(selector)?, ["linux/arm64"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn platforms(self, selector: impl Serialize) -> Found<Vec<&'r str>> {
        Ok(self
            .ask(&[], Some(("platforms", encode_selector(&selector)?)))?
            .items()
            .filter_map(Field::str)
            .collect())
    }

    /// An image's `digest` and `platforms`, from a registry in the plugin's `registries`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).image("m.io/app:1", &["linux/arm/v7"]).request();
    /// let image = request.lookup().image("m.io/app:1")?;
    /// assert!(image.get("digest").str().unwrap().starts_with("sha256:"));
    /// assert_eq!(image.get("platforms").read::<Vec<String>>()?, ["linux/arm/v7"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn image(self, reference: &str) -> Found<Field<'r>> {
        self.ask(&[("image", Some(reference))], None)
    }

    /// An image's digest alone. Unlike [`image`](Self::image) it never makes the host fetch a blob,
    /// which many registries serve from a host that the grant would have to name.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).image("m.io/app:1", &["linux/amd64"]).request();
    /// assert!(request.lookup().digest("m.io/app:1")?.starts_with("sha256:"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn digest(self, reference: &str) -> Found<String> {
        let image = self.ask(&[("image", Some(reference))], Some(("config", "false".into())))?;
        Ok(image.get("digest").str().unwrap_or_default().to_owned())
    }

    /// What [`image`](Self::image) gives, with the raw `manifest` and, for a single image, its `config`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).manifest("m.io/app:1", json!({}), json!({"config": {"User": "app"}})).request();
    /// let image = request.lookup().manifest("m.io/app:1")?;
    /// assert_eq!(image.at("config.config.User").str(), Some("app"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn manifest(self, reference: &str) -> Found<Field<'r>> {
        self.ask(&[("image", Some(reference))], Some(("manifest", "true".into())))
    }

    /// The object that an owner reference names, in the request's namespace. One with the same name
    /// but another uid is not found.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j", "labels": {"team": "a"}}});
    /// # let request = Test::create(json!({})).cluster([job]).request();
    /// let owner = Owner { api_version: "batch/v1", kind: "Job", name: "j", uid: None };
    /// assert_eq!(request.lookup().owner(owner)?.label("team"), Some("a"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn owner(self, owner: Owner<'_>) -> Found<Field<'r>> {
        let Owner { api_version, kind, name, uid } = owner;
        let namespace = self.0.namespace();
        let query = [
            ("apiVersion", Some(api_version)),
            ("kind", Some(kind)),
            ("namespace", namespace),
            ("name", Some(name)),
        ];
        let found = self.ask(&query, None)?;
        if uid.zip(found.at("metadata.uid").str()).is_some_and(|(wanted, found)| wanted != found) {
            return Err(LookupError {
                miss: Miss::NotFound,
                message: format!("{kind} {name} has been replaced"),
            });
        }
        Ok(found)
    }

    /// The object's controller, that one's controller and so on, ten at most. The first needs no
    /// lookup, and each later one is looked up only when it is asked for. An error ends the chain.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, owned_by}};
    /// let cron = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}});
    /// let job = owned_by(json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}}), &cron);
    /// let request = Test::create(owned_by(json!({"kind": "Pod"}), &job)).cluster([job]).request();
    /// let cron = request.lookup().ancestors().flatten().find(|owner| owner.kind == "CronJob");
    /// assert_eq!(cron.unwrap().name, "nightly");
    /// ```
    pub fn ancestors(self) -> impl Iterator<Item = Found<Owner<'r>>> {
        let mut last = None;
        let next = move |hop| {
            let owned = if hop == 0 { Ok(self.0.object()) } else { self.owner(last.take()?) };
            owned.map(|owned| owned.controller().inspect(|&owner| last = Some(owner))).transpose()
        };
        (0..HOPS).map_while(next)
    }

    /// Any query, as the ABI spells it.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// # let request = Test::create(json!({})).cluster([node("n1", "linux/arm64")]).request();
    /// let node = request.lookup().raw(json!({"resource": "nodes", "name": "n1"}))?;
    /// assert_eq!(node.label("kubernetes.io/arch"), Some("arm64"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn raw(self, query: impl Serialize) -> Found<Field<'r>> {
        self.send(encode(&query)?)
    }

    fn ask(self, texts: &[(&str, Option<&str>)], raw: Option<(&str, String)>) -> Found<Field<'r>> {
        let mut query = String::with_capacity(96);
        let start = |query: &mut String, key| {
            query.extend([if query.is_empty() { "{\"" } else { ",\"" }, key, "\":"])
        };
        for (key, value) in texts.iter().filter_map(|(key, value)| Some((*key, (*value)?))) {
            start(&mut query, key);
            text::quote(&mut query, value);
        }
        if let Some((key, json)) = &raw {
            start(&mut query, key);
            query.push_str(json);
        }
        query.push('}');
        self.send(query)
    }

    pub(crate) fn send(self, query: String) -> Found<Field<'r>> {
        let Request { host, tree, lookups, .. } = self.0;
        let mut asked = lookups.borrow_mut();
        let known = asked.iter().find(|known| known.0 == query).map(|known| known.1);
        let id = known.unwrap_or_else(|| {
            let id = tree.borrow_mut().adopt(host.lookup(&query));
            asked.push((query, id));
            id
        });
        let answer = Field { tree, id };
        // Looking for an error in what was found would take a pass over all of it.
        let found = answer.json().is_some_and(|json| json.starts_with("{\"found\":"));
        let error = if found { None } else { answer.get("error").str() };
        let Some(error) = error else { return Ok(answer.get("found")) };
        let miss = [Miss::NotFound, Miss::NotGranted, Miss::TooLarge]
            .into_iter()
            .find(|miss| miss.as_str() == error);
        let message = answer.get("message").str().unwrap_or_default().to_owned();
        Err(LookupError { miss: miss.unwrap_or(Miss::Unavailable), message })
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Found<String> {
    serde_json::to_string(value).map_err(|error| LookupError {
        miss: Miss::NotGranted,
        message: format!("bad selector: {error}"),
    })
}

pub(crate) fn encode_selector(selector: &impl Serialize) -> Found<String> {
    encode(selector).map(|json| if json == "null" { "\"\"".into() } else { json })
}
