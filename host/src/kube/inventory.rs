//! Every object of a kind, whole and a page at a time, for `wadmit audit`. It only ever GETs.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use serde_json::{Value, json};
use wadmit_core::{json::Document, selector::Selector};

use super::{
    collection::{Collection, Cursor, Scope},
    reader::{ApiError, Reader, parse, root},
};

pub type Unlisted = ApiError;

/// A resource that can be listed, at one version.
#[derive(Clone, Debug)]
pub struct Listable {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

pub struct Inventory(Reader);

impl Inventory {
    pub fn new(client: kube::Client) -> Self {
        Self(Reader(client))
    }

    /// Every `apiVersion` that is served, each group's in order of preference.
    pub async fn api_versions(&self) -> Result<Vec<String>, Unlisted> {
        let list: APIGroupList = parse(&self.0.get("/apis").await?)?;
        let versions = list.groups.into_iter().flat_map(|group| group.versions);
        Ok(["v1".into()].into_iter().chain(versions.map(|each| each.group_version)).collect())
    }

    pub async fn resources(&self, api_version: &str) -> Result<Vec<Listable>, Unlisted> {
        let list: APIResourceList = parse(&self.0.get(&root(api_version)).await?)?;
        // What cannot be created never reaches a webhook.
        let stored = list.resources.into_iter().filter(|each| {
            ["list", "create"].iter().all(|verb| each.verbs.iter().any(|has| has == verb))
        });
        let listable = stored.map(|each| Listable {
            api_version: api_version.into(),
            kind: each.kind,
            plural: each.name,
            namespaced: each.namespaced,
        });
        Ok(listable.collect())
    }

    /// Hands over each page of a resource's objects before it asks for the next.
    pub async fn each_page(
        &self,
        resource: &Listable,
        namespace: Option<&str>,
        mut each: impl AsyncFnMut(Vec<Value>),
    ) -> Result<(), Unlisted> {
        let Listable { api_version, kind, plural, .. } = resource;
        let scope = Scope { namespace: namespace.map(Into::into), name: None };
        let collection = Collection { reader: &self.0, plural, api_version, scope: &scope };
        let (mut cursor, mut resumed) = (Cursor::default(), false);
        while !cursor.is_past_end() {
            let mut objects = Vec::new();
            let take = |item: &serde_json::value::RawValue| {
                // The items of a list do not carry their type.
                let mut object = json!({"apiVersion": api_version, "kind": kind});
                let document = Document::parse(item.get()).map_err(|_| ApiError::Malformed)?;
                let fields: serde_json::Map<_, _> =
                    document.root().decode().map_err(|_| ApiError::Malformed)?;
                fields.into_iter().for_each(|(key, value)| object[key] = value);
                objects.push(object);
                Ok::<_, ApiError>(())
            };
            match collection.page(&Selector::default(), &mut cursor, take).await {
                Ok(()) => {
                    resumed = false;
                    each(objects).await;
                }
                // etcd forgets a version within ten minutes, and an audit needs no single one.
                Err(ApiError::Status { code: 410, resume: Some(token), .. }) if !resumed => {
                    resumed = true;
                    cursor.resume(token);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
