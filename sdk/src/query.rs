//! Lookups of Kubernetes objects with more than a name or a label selector.

use serde::Serialize;

use crate::{
    Field, Lookup,
    lookup::{Found, encode, encode_selector},
    text,
};

/// A lookup of one resource, which is sent by [`list`](Self::list) or [`get`](Self::get). An object
/// must meet every condition.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// # let web = json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"},
/// #     "spec": {"rules": [{"host": "a.example.com"}]}});
/// # let request = Test::create(json!({})).cluster([web]).request();
/// let taken = (request.lookup().resource("ingresses.networking.k8s.io"))
///     .where_in("/spec/rules/*/host", ["a.example.com", "b.example.com"])
///     .fields(["/spec/rules/*/host"])
///     .list()?;
/// assert_eq!(taken[0].at("metadata.name").str(), Some("web"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Query<'r> {
    lookup: Lookup<'r>,
    /// The query's keys, each with its JSON.
    members: Vec<(&'static str, Found<String>)>,
    conditions: Vec<(String, Found<String>)>,
}

impl<'r> Lookup<'r> {
    /// Starts a [`Query`]. `resource` is spelled as in the grant.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// # let request = Test::create(json!({})).cluster([node("n1", "linux/arm64")]).request();
    /// assert_eq!(request.lookup().resource("nodes").list()?.len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resource(self, resource: &str) -> Query<'r> {
        self.query().with("resource", encode(&resource))
    }

    /// Starts a [`Query`] for a kind, as an object or an owner reference names it.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// # let request = Test::create(json!({})).cluster([node("n1", "linux/arm64")]).request();
    /// assert_eq!(request.lookup().kind("v1", "Node").list()?.len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn kind(self, api_version: &str, kind: &str) -> Query<'r> {
        self.query().with("apiVersion", encode(&api_version)).with("kind", encode(&kind))
    }

    fn query(self) -> Query<'r> {
        Query { lookup: self, members: Vec::new(), conditions: Vec::new() }
    }
}

impl<'r> Query<'r> {
    /// Looks in one namespace. Without this, or with `None`, a list covers all that are granted.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m", "namespace": "a"}});
    /// # let request = Test::create(json!({})).namespace("a").cluster([map]).request();
    /// let maps = request.lookup().resource("configmaps");
    /// assert_eq!(maps.clone().namespace(request.namespace()).list()?.len(), 1);
    /// assert!(maps.namespace("b").list()?.is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn namespace<'n>(self, namespace: impl Into<Option<&'n str>>) -> Self {
        self.with("namespace", encode(&namespace.into().unwrap_or_default()))
    }

    /// Selects by labels, in any form that [`Lookup`] takes. It replaces an earlier label selector.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// # let request = Test::create(json!({})).cluster([node("n1", "linux/arm64")]).request();
    /// let nodes = request.lookup().resource("nodes");
    /// assert!(nodes.selector("kubernetes.io/arch=amd64").list()?.is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn selector(self, selector: impl Serialize) -> Self {
        self.with("selector", encode_selector(&selector))
    }

    /// Selects by fields that are not in a list, as in `"spec.suspend=true,metadata.name!=a"`. It
    /// replaces an earlier field selector.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// # let request = Test::create(json!({})).cluster([node("n1", "linux/arm64")]).request();
    /// let nodes = request.lookup().resource("nodes");
    /// assert_eq!(nodes.field_selector("spec.unschedulable=false").list()?.len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn field_selector(self, selector: &str) -> Self {
        self.with("fieldSelector", encode(&selector))
    }

    /// Selects the objects that have any of these strings, numbers or booleans at a JSON pointer, in
    /// which `*` is any key or item. If the grant's `index` has the pointer, only they are read.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": {"ports": [{"port": 443}]}});
    /// # let request = Test::create(json!({})).cluster([service]).request();
    /// let services = request.lookup().resource("services");
    /// assert_eq!(services.where_in("/spec/ports/*/port", [80, 443]).list()?.len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn where_in(mut self, pointer: &str, values: impl IntoIterator<Item: Serialize>) -> Self {
        self.conditions.push((pointer.into(), encode(&Vec::from_iter(values))));
        self
    }

    /// Asks for only these JSON pointers of each object, beside its `apiVersion`, `kind`, name and
    /// namespace. The limit on an answer's size applies to what is left. It replaces earlier ones.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// # let request = Test::create(json!({})).cluster([node("n1", "linux/arm64")]).request();
    /// let nodes = request.lookup().resource("nodes").fields(["/metadata/labels"]).list()?;
    /// assert!(nodes[0].labels().exists() && !nodes[0].get("status").exists());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fields<'p>(self, pointers: impl IntoIterator<Item = &'p str>) -> Self {
        self.with("fields", encode(&Vec::from_iter(pointers)))
    }

    /// The objects that match, in order of namespace and name.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// # let request = Test::create(json!({})).cluster([node("b", "arm64"), node("a", "arm64")]).request();
    /// let nodes = request.lookup().resource("nodes").list()?;
    /// assert_eq!(nodes[0].at("metadata.name").str(), Some("a"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn list(self) -> Found<Vec<Field<'r>>> {
        let has_selector = self.members.iter().any(|member| member.0 == "selector");
        let query = if has_selector { self } else { self.selector("") };
        Ok(query.send()?.items().collect())
    }

    /// The object with this name. The query may have a namespace and fields, but no conditions.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::{Test, node}};
    /// # let request = Test::create(json!({})).cluster([node("n1", "linux/arm64")]).request();
    /// let node = request.lookup().resource("nodes").fields(["/metadata/labels"]).get("n1")?;
    /// assert_eq!(node.label("kubernetes.io/arch"), Some("arm64"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn get(self, name: &str) -> Found<Field<'r>> {
        self.with("name", encode(&name)).send()
    }

    fn with(mut self, key: &'static str, json: Found<String>) -> Self {
        self.members.retain(|member| member.0 != key);
        self.members.push((key, json));
        self
    }

    fn send(mut self) -> Found<Field<'r>> {
        if !self.conditions.is_empty() {
            self.members.push(("where", map(self.conditions)));
        }
        self.lookup.send(map(self.members)?)
    }
}

/// The JSON of a map that is not empty.
fn map(members: Vec<(impl AsRef<str>, Found<String>)>) -> Found<String> {
    let mut json = String::with_capacity(160);
    for (key, value) in members {
        json.push(if json.is_empty() { '{' } else { ',' });
        text::quote(&mut json, key.as_ref());
        json.extend([":", &value?]);
    }
    Ok(json + "}")
}
