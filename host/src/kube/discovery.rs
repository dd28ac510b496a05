//! Asking the API server what a resource is.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use wadmit_core::kinds::{KindInfo, ResourceName};

use super::reader::{ApiError, Reader, escape, parse, root};

impl Reader {
    /// Reads only this resource's group, so another group's broken API does not matter.
    pub async fn discover(&self, name: &ResourceName) -> Result<Option<KindInfo>, ApiError> {
        let mut versions = vec!["v1".to_owned()];
        if !name.group.is_empty() {
            let url = format!("/apis/{}", escape(&name.group));
            let Some(body) = self.get_if_there(&url).await? else { return Ok(None) };
            // They come in order of preference.
            let group: APIGroup = parse(&body)?;
            versions = group.versions.into_iter().map(|each| each.group_version).collect();
        }
        let mut found: Option<KindInfo> = None;
        for version in versions {
            let Some(body) = self.get_if_there(&root(&version)).await? else { continue };
            let list: APIResourceList = parse(&body)?;
            if let Some(resource) = list.resources.into_iter().find(|each| each.name == name.plural)
            {
                let info = found.get_or_insert_with(|| KindInfo {
                    watchable: resource.verbs.iter().any(|verb| verb == "watch"),
                    kind: resource.kind,
                    namespaced: resource.namespaced,
                    api_versions: Vec::new(),
                });
                info.api_versions.push(version);
            }
        }
        Ok(found)
    }
}
