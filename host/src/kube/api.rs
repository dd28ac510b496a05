//! Typed calls on wadmit's own objects: bounded in time, with errors that say what was being done.

use std::{fmt::Debug, time::Duration};

use kube::{
    Api, Resource,
    api::{Patch, PatchParams, PostParams},
};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::net::root_cause;

/// The name that the API server records as the owner of the fields written here.
pub(crate) const MANAGER: &str = "wadmit";

/// Short enough that one hung call does not let this replica's Lease run out.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Ordinary between replicas: the loser reads again and decides again.
    #[error("cannot {0}: it was changed at the same moment")]
    Conflict(String),
    /// Validation, authorization or an admission policy refused it, and would again.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
}

/// Runs one call. `action` completes the sentence "cannot …".
pub(crate) async fn call<T>(
    action: String,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, Error> {
    let failed = |why: &str| format!("cannot {action}: {why}");
    match tokio::time::timeout(TIMEOUT, request).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(kube::Error::Api(status))) => Err(match status.code {
            // A webhook chooses the status of its denial.
            _ if status.message.contains(" denied the request") => {
                Error::Refused(failed(&status.message))
            }
            400 | 403 | 413 | 422 => Error::Refused(failed(&status.message)),
            409 => Error::Conflict(action),
            _ => Error::Failed(failed(&status.message)),
        }),
        Ok(Err(error)) => {
            let cause = root_cause(&error);
            Err(Error::Failed(failed(&format!("no answer from the API server: {cause}"))))
        }
        Err(_) => Err(Error::Failed(failed("the API server did not answer in time"))),
    }
}

pub(crate) fn update() -> PostParams {
    PostParams { field_manager: Some(MANAGER.to_owned()), ..PostParams::default() }
}

/// Reads an object, first making an empty one if there is none.
///
/// It is made by server-side apply: RBAC can limit that by name, which it cannot do for a POST,
/// and applying nothing cannot undo the work of a replica that got there first.
pub(crate) async fn get_or_make<K>(api: &Api<K>, name: &str) -> Result<K, Error>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    let kind = K::kind(&());
    if let Some(object) = call(format!("read {kind} {name}"), api.get_opt(name)).await? {
        return Ok(object);
    }
    let empty =
        json!({"apiVersion": K::api_version(&()), "kind": kind, "metadata": {"name": name}});
    let (params, patch) = (PatchParams::apply(MANAGER), Patch::Apply(empty));
    call(format!("create {kind} {name}"), api.patch(name, &params, &patch)).await
}
