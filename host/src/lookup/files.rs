//! Objects from files, standing in for a cluster.

use std::{collections::HashMap, path::Path, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::Value;
use wadmit_core::{
    kinds::{KindInfo, ResourceName, group_of, is_namespaced},
    lookup::CacheSpec,
};

use super::{
    access_reviews::StandIn,
    cache::Cache,
    error::Error,
    images::StandIns,
    status::GrantState,
    store::Store,
    watched::{Origin, WatchedResource},
};
use crate::{kube::Scope, manifest_files};

pub(super) struct Files {
    resources: HashMap<ResourceName, (Arc<KindInfo>, Vec<StoredObject>)>,
    /// `None` to ask real registries.
    pub images: Option<Arc<StandIns>>,
    pub reviews: Vec<StandIn>,
}

/// An object as it was written, and where.
struct FileObject {
    origin: String,
    api_version: String,
    kind: String,
    value: Value,
}

/// An object as an API server would hold it. Each grant cuts it down for itself.
struct StoredObject {
    /// Empty if it is cluster-scoped.
    namespace: String,
    name: String,
    api_version: String,
    json: String,
}

impl Files {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let objects = manifest_files::objects(path)?;
        let files = Self::new(objects.into_iter().map(|object| (object.origin(), object.value)))?;
        Ok(Self { images: files.images.filter(|images| !images.is_empty()), ..files })
    }

    pub fn from_objects(objects: Vec<Value>) -> Result<Self, Error> {
        Self::new((1..).map(|number| format!("object {number}")).zip(objects))
    }

    fn new(objects: impl Iterator<Item = (String, Value)>) -> Result<Self, Error> {
        let (mut written, mut reviews, mut images) = (Vec::new(), Vec::new(), StandIns::default());
        for (origin, value) in objects {
            let object = FileObject::new(origin, value)?;
            match (&*object.api_version, &*object.kind) {
                ("wadmit.dev/v1", "Image") => {
                    images.add(&object.value).map_err(|cause| object.error(&cause.to_string()))?;
                }
                ("authorization.k8s.io/v1", "SubjectAccessReview") => {
                    let review = StandIn::deserialize(&object.value);
                    reviews.push(
                        review.map_err(|it| object.error(&format!("{}: {it}", object.kind)))?,
                    );
                }
                _ => written.push(object),
            }
        }
        let mut resources = HashMap::new();
        for object in &written {
            if let Some((name, kind)) = object.definition() {
                resources.insert(name, (Arc::new(kind), Vec::new()));
            }
        }
        let mut placed = Vec::new();
        for object in &written {
            let known =
                resources.iter().find(|(name, (info, _))| object.is(&name.group, &info.kind));
            let name = known.map(|(name, _)| name.clone());
            let name =
                name.unwrap_or_else(|| ResourceName::guess(&object.api_version, &object.kind));
            let guess = || (Arc::new(object.guess_kind(&written)), Vec::new());
            resources.entry(name.clone()).or_insert_with(guess);
            placed.push(name);
        }
        for (object, name) in written.into_iter().zip(placed) {
            let (kind, objects) = resources.get_mut(&name).expect("entered above");
            objects.push(object.stored(kind.namespaced)?);
        }
        Ok(Self { resources, images: Some(Arc::new(images)), reviews })
    }

    /// Of two objects with one name the later counts, as it would for `kubectl apply`.
    pub fn resource(
        &self,
        resource: ResourceName,
        scope: Scope,
        spec: Arc<CacheSpec>,
    ) -> WatchedResource {
        let kind = self.resources.get(&resource).map(|(kind, _)| kind.clone());
        let objects = self.objects(&resource).iter();
        let granted = objects.filter(|each| scope.holds(Some(&each.namespace), Some(&each.name)));
        let cut =
            |each: &StoredObject| spec.object(&each.json, &each.api_version, &kind.as_ref()?.kind);
        let mut store = Store::new(&spec);
        granted.filter_map(cut).for_each(|object| store.insert(Arc::new(object)));
        let cache = Arc::new(Cache::new(spec, Some(store), GrantState::Synced, ""));
        WatchedResource { resource, scope, cache, origin: Origin::Files(kind) }
    }

    pub fn namespace_of(&self, resource: &ResourceName, name: &str) -> Option<&str> {
        self.objects(resource).iter().find(|each| each.name == name).map(|each| &*each.namespace)
    }

    fn objects(&self, resource: &ResourceName) -> &[StoredObject] {
        self.resources.get(resource).map_or(&[], |(_, objects)| objects)
    }
}

impl FileObject {
    fn new(origin: String, value: Value) -> Result<Self, Error> {
        match (value["apiVersion"].as_str(), value["kind"].as_str()) {
            (Some(api_version), Some(kind)) => {
                Ok(Self { origin, api_version: api_version.into(), kind: kind.into(), value })
            }
            _ => Err(Error::Object {
                origin,
                cause: "an object needs an apiVersion and a kind".into(),
            }),
        }
    }

    fn error(&self, cause: &str) -> Error {
        Error::Object { origin: self.origin.clone(), cause: cause.into() }
    }

    fn is(&self, group: &str, kind: &str) -> bool {
        group_of(&self.api_version) == group && self.kind == kind
    }

    fn has_namespace(&self) -> bool {
        self.value["metadata"]["namespace"].as_str().is_some_and(|name| !name.is_empty())
    }

    /// The resource that this defines, if it is a CustomResourceDefinition.
    fn definition(&self) -> Option<(ResourceName, KindInfo)> {
        let is_definition = self.is("apiextensions.k8s.io", "CustomResourceDefinition");
        let spec = is_definition.then(|| &self.value["spec"])?;
        let text = |pointer| spec.pointer(pointer)?.as_str().map(String::from);
        let name = ResourceName { plural: text("/names/plural")?, group: text("/group")? };
        Some((name, kind_info(text("/names/kind")?, spec["scope"] != "Cluster")))
    }

    /// A custom kind with no definition has namespaces if any object of it names one.
    fn guess_kind(&self, all: &[Self]) -> KindInfo {
        let group = group_of(&self.api_version);
        let namespaced = is_namespaced(group, &self.kind).unwrap_or_else(|| {
            all.iter().any(|other| other.is(group, &self.kind) && other.has_namespace())
        });
        kind_info(self.kind.clone(), namespaced)
    }

    /// The object as an API server would return it, in what plugins commonly rely on.
    fn stored(mut self, namespaced: bool) -> Result<StoredObject, Error> {
        let Some(name) = self.value["metadata"]["name"].as_str().map(String::from) else {
            return Err(self.error("an object needs a metadata.name that is a string"));
        };
        for field in ["/metadata/labels", "/stringData", "/data"] {
            let value = self.value.pointer(field).filter(|value| !value.is_null());
            let is_text =
                |map: &Value| map.as_object().is_some_and(|m| m.values().all(Value::is_string));
            if (field.ends_with("labels") || self.is("", "Secret")) && !value.is_none_or(is_text) {
                let field = field[1..].replace('/', ".");
                return Err(self.error(&format!("{field} must map to strings; quote its values")));
            }
        }
        if !namespaced {
            self.value["metadata"].as_object_mut().map(|fields| fields.remove("namespace"));
        } else if !self.has_namespace() {
            self.value["metadata"]["namespace"] = "default".into();
        }
        if self.is("", "Namespace") {
            self.value["metadata"]["labels"]["kubernetes.io/metadata.name"] = name.clone().into();
        }
        if self.is("", "Secret")
            && let Some(Value::Object(plain)) =
                self.value.as_object_mut().and_then(|fields| fields.remove("stringData"))
        {
            for (key, text) in plain {
                let encoded = BASE64_STANDARD.encode(text.as_str().unwrap_or_default());
                self.value["data"][key] = encoded.into();
            }
        }
        let namespace = self.value["metadata"]["namespace"].as_str().unwrap_or_default().into();
        let json = self.value.to_string();
        Ok(StoredObject { namespace, name, api_version: self.api_version, json })
    }
}

/// Files are answered in the version that they were written in, whichever is asked for.
fn kind_info(kind: String, namespaced: bool) -> KindInfo {
    KindInfo { kind, namespaced, watchable: false, api_versions: vec![String::new()] }
}
