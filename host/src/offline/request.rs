//! The AdmissionReview that an API server would send for an object.

use anyhow::{Result, bail};
use serde_json::{Value, json};
use wadmit_core::{
    matching::Labels,
    review::{Operation, Request},
};

use super::{
    catalog::{Catalog, ResourceInfo},
    manifest::{self, text},
    subresource::Subresource,
};

/// The same every time, so that output can be compared between runs.
pub(super) const UID: &str = "00000000-0000-0000-0000-000000000000";
/// Stands for the end of a generated name.
pub(super) const GENERATED: &str = "xxxxx";
const USER: &str = "wadmit";
/// The API server puts every user who is not anonymous in this group.
const AUTHENTICATED: &str = "system:authenticated";

/// What a manifest does not say about its request. In a recorded review, each replaces what is there.
#[derive(Clone, Debug, Default)]
pub struct RequestOverrides {
    pub operation: Option<Operation>,
    pub old_object: Option<Value>,
    pub user: Option<String>,
    pub groups: Vec<String>,
    pub namespace: Option<String>,
    pub subresource: Option<String>,
    pub dry_run: bool,
}

/// One request to write an object.
#[derive(Clone)]
pub struct SimulatedRequest {
    review: Value,
    pub(super) is_recorded: bool,
    /// The resource's name and scope were worked out from its kind.
    pub guessed: bool,
    pub namespace_labels: Labels,
}

impl SimulatedRequest {
    /// From a manifest or a recorded AdmissionReview.
    pub fn new(input: Value, given: &RequestOverrides, catalog: &Catalog) -> Result<Self> {
        let request = if input["kind"] == "AdmissionReview" {
            Self::recorded(input)?.with(given)?
        } else {
            Self::for_manifest(input, given.clone(), catalog)?
        };
        let namespace_labels = catalog.labels_of(request.text("/namespace")).clone();
        Ok(Self { namespace_labels, ..request })
    }

    fn recorded(review: Value) -> Result<Self> {
        let request =
            Self { review, is_recorded: true, guessed: false, namespace_labels: Labels::Unknown };
        request.parse()?;
        Ok(request)
    }

    fn for_manifest(object: Value, mut given: RequestOverrides, catalog: &Catalog) -> Result<Self> {
        manifest::check(&object)?;
        let own = Subresource::of(&object);
        let named = given.subresource.as_deref().and_then(Subresource::named);
        let (group, version) = group_and_version(&object);
        let resource = catalog.resource(&group, text(&object, "/kind"));
        let mut request = Self::create(object, &group, &version, &resource);
        let fields = request.fields_mut();
        if let Some(own) = own {
            let (resource, name) = own.place(if named.is_some() && own.name != "scale" {
                &[]
            } else {
                &catalog.rules
            });
            (fields["resource"], fields["requestResource"]) = (resource.clone(), resource);
            given.subresource = Some(name.to_owned()).filter(|name| !name.is_empty());
        } else if let Some(named) = named {
            let object = named.object_for(&fields["object"]);
            let (group, version) = group_and_version(&object);
            let kind = json!({"group": group, "version": version, "kind": object["kind"]});
            (fields["kind"], fields["requestKind"], fields["object"]) =
                (kind.clone(), kind, object);
            given.old_object = given.old_object.map(|old| named.object_for(&old));
        }
        given.operation = given.operation.or(own.or(named).map(|it| it.operation));
        request.with(&given)
    }

    /// The creation of `object` as one of `resource`.
    pub fn create(object: Value, group: &str, version: &str, resource: &ResourceInfo) -> Self {
        let (kind, name) = (text(&object, "/kind"), text(&object, "/metadata/name"));
        let namespace = match text(&object, "/metadata/namespace") {
            _ if (group, kind) == ("", "Namespace") => name,
            _ if !resource.namespaced => "",
            "" => "default",
            own => own,
        };
        let guessed = resource.guessed;
        let kind = json!({"group": group, "version": version, "kind": kind});
        let resource = json!({"group": group, "version": version, "resource": resource.plural});
        let mut request = json!({
            "uid": UID, "kind": kind, "resource": resource,
            "requestKind": kind, "requestResource": resource,
            "operation": "CREATE", "options": options(Operation::Create), "dryRun": false,
            "userInfo": {"username": USER, "groups": [AUTHENTICATED]}, "oldObject": null,
        });
        for (key, value) in [("name", name), ("namespace", namespace)] {
            if !value.is_empty() {
                request[key] = value.into();
            }
        }
        request["object"] = object;
        Self {
            review: review_of(request),
            is_recorded: false,
            guessed,
            namespace_labels: Labels::Unknown,
        }
    }

    pub fn with(mut self, given: &RequestOverrides) -> Result<Self> {
        self.set_operation(given)?;
        self.set_namespace(given.namespace.as_deref())?;
        self.set_sender(given);
        let request = self.fields_mut();
        if let Some(subresource) = &given.subresource {
            request["subResource"] = subresource.as_str().into();
            request["requestSubResource"] = subresource.as_str().into();
        }
        if given.dry_run {
            request["dryRun"] = true.into();
        }
        Ok(self)
    }

    fn set_operation(&mut self, given: &RequestOverrides) -> Result<()> {
        let implied = given.old_object.is_some().then_some(Operation::Update);
        let Some(operation) = given.operation.or(implied) else { return Ok(()) };
        let subject = self.subject().clone();
        let recorded = Some(self.old_object()).filter(|old| !old.is_null());
        let old = given.old_object.as_ref().or(recorded).unwrap_or(&subject).clone();
        let (object, old) = match operation {
            Operation::Update => (subject, old),
            Operation::Delete => (Value::Null, old),
            _ if given.old_object.is_none() => (subject, Value::Null),
            _ => bail!("a {} has no old object; leave one of the two out", operation.as_str()),
        };
        let request = &mut self.review["request"];
        (request["object"], request["oldObject"]) = (object, old);
        if request["operation"] != operation.as_str() {
            request["operation"] = operation.as_str().into();
            request["options"] = options(operation);
        }
        Ok(())
    }

    fn set_namespace(&mut self, namespace: Option<&str>) -> Result<()> {
        let Some(namespace) = namespace.filter(|_| self.is_namespaced()) else { return Ok(()) };
        let own = text(self.subject(), "/metadata/namespace");
        if !own.is_empty() && own != namespace {
            bail!(
                "the object is in the namespace {own}, not {namespace}; leave one of the two out"
            );
        }
        self.review["request"]["namespace"] = namespace.into();
        Ok(())
    }

    fn set_sender(&mut self, given: &RequestOverrides) {
        if given.user.is_none() && given.groups.is_empty() {
            return;
        }
        let user = given.user.as_deref().unwrap_or(self.text("/userInfo/username"));
        let mut groups = given.groups.clone();
        // As for `kubectl --as`, a service account's name implies its groups.
        let account = user.strip_prefix("system:serviceaccount:").and_then(|it| it.split_once(':'));
        if let Some((namespace, _)) = account.filter(|_| groups.is_empty()) {
            groups = vec![
                "system:serviceaccounts".into(),
                format!("system:serviceaccounts:{namespace}"),
            ];
        }
        if !groups.iter().any(|group| group == AUTHENTICATED || group == "system:unauthenticated") {
            groups.push(AUTHENTICATED.into());
        }
        self.review["request"]["userInfo"] = json!({"username": user, "groups": groups});
    }

    /// What the server would make of the review's text.
    pub fn parse(&self) -> Result<Request> {
        Ok(Request::parse(self.review.to_string().into_bytes())?)
    }

    /// The same without its objects, which can be large or too deep for any review.
    pub fn parse_attributes(&self) -> Result<Request> {
        let fields = self.review["request"].as_object().into_iter().flatten();
        let fields = fields.filter(|(key, _)| !matches!(key.as_str(), "object" | "oldObject"));
        let request = Value::from_iter(fields.map(|(key, value)| (key.clone(), value.clone())));
        let review = json!({"apiVersion": self.review["apiVersion"], "kind": "AdmissionReview", "request": request});
        Ok(Request::parse(review.to_string().into_bytes())?)
    }

    /// The AdmissionRequest.
    pub fn fields_mut(&mut self) -> &mut Value {
        &mut self.review["request"]
    }

    /// The text at a pointer into the request, or none.
    pub fn text(&self, pointer: &str) -> &str {
        text(&self.review["request"], pointer)
    }

    /// Null on DELETE.
    pub fn object(&self) -> &Value {
        &self.review["request"]["object"]
    }

    fn old_object(&self) -> &Value {
        &self.review["request"]["oldObject"]
    }

    pub fn set_object(&mut self, object: Value) {
        self.review["request"]["object"] = object;
    }

    /// The object or, on DELETE, the old one.
    fn subject(&self) -> &Value {
        if self.object().is_null() { self.old_object() } else { self.object() }
    }

    pub fn is_namespaced(&self) -> bool {
        let resource = (self.text("/resource/group"), self.text("/resource/resource"));
        !self.text("/namespace").is_empty() && resource != ("", "namespaces")
    }

    /// The object's name, or its `generateName` prefix while it has none.
    pub fn name(&self) -> &str {
        let own = ["/metadata/name", "/metadata/generateName"].map(|at| text(self.subject(), at));
        [self.text("/name"), own[0], own[1]].into_iter().find(|it| !it.is_empty()).unwrap_or("")
    }

    /// Such as `Pod team-a/web`.
    pub fn title(&self) -> String {
        let (kind, name) = (self.text("/kind/kind"), self.name());
        if self.is_namespaced() {
            format!("{kind} {}/{name}", self.text("/namespace"))
        } else {
            format!("{kind} {name}")
        }
    }
}

fn group_and_version(object: &Value) -> (String, String) {
    let api_version = text(object, "/apiVersion");
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    (group.into(), version.into())
}

/// The AdmissionReview around an AdmissionRequest.
pub(super) fn review_of(request: Value) -> Value {
    let mut review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"});
    review["request"] = request;
    review
}

fn options(operation: Operation) -> Value {
    let kind = match operation {
        Operation::Create => "CreateOptions",
        Operation::Update => "UpdateOptions",
        Operation::Delete => "DeleteOptions",
        Operation::Connect => return Value::Null,
    };
    json!({"apiVersion": "meta.k8s.io/v1", "kind": kind})
}
