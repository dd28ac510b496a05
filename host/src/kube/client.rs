//! Making the client, from a kubeconfig or from the pod's service account.

use std::path::Path;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::transport;
use crate::net::{is_loopback, with_causes};

#[derive(Debug, thiserror::Error)]
#[error("cannot use {origin}: {cause}")]
pub struct ConnectError {
    origin: String,
    cause: String,
}

/// A client for the given kubeconfig, else for the cluster that this runs in, else none.
///
/// It makes no request. `~/.kube/config` is never read unasked: it may be anyone's production.
pub async fn connect(kubeconfig: Option<&Path>) -> Result<Option<kube::Client>, ConnectError> {
    match (kubeconfig, kube::Config::incluster()) {
        (Some(file), _) => {
            let origin = format!("kubeconfig {}", file.display());
            from_kubeconfig(Kubeconfig::read_from(file), &origin).await.map(Some)
        }
        (None, Ok(config)) => client(config, "the pod's service account").map(Some),
        // Not in a pod, or in one that was given no token.
        (None, Err(_)) => Ok(None),
    }
}

/// The same for a command that a person runs to read a cluster, and which falls back on kubectl's.
pub async fn connect_as_kubectl(kubeconfig: Option<&Path>) -> Result<kube::Client, ConnectError> {
    let ambient = Kubeconfig::read();
    if (kubeconfig.is_some() || ambient.is_err())
        && let Some(client) = connect(kubeconfig).await?
    {
        return Ok(client);
    }
    from_kubeconfig(ambient, "kubectl's kubeconfig (name another with --kubeconfig)").await
}

async fn from_kubeconfig(
    read: Result<Kubeconfig, KubeconfigError>,
    origin: &str,
) -> Result<kube::Client, ConnectError> {
    let read = read.map_err(|error| unusable(origin, &error))?;
    let named: Vec<http::Uri> = (read.clusters.iter())
        .filter_map(|named| named.cluster.as_ref()?.proxy_url.as_ref()?.parse().ok())
        .collect();
    let config = kube::Config::from_custom_kubeconfig(read, &KubeConfigOptions::default()).await;
    let mut config = config.map_err(|error| unusable(origin, &error))?;
    // As for kubectl, the environment's proxy is not for a cluster on this very machine.
    if config.cluster_url.host().is_some_and(is_loopback) {
        config.proxy_url.take_if(|proxy| !named.contains(proxy));
    }
    client(config, origin)
}

fn client(config: kube::Config, origin: &str) -> Result<kube::Client, ConnectError> {
    transport::client(config).map_err(|error| unusable(origin, &error))
}

fn unusable(origin: &str, cause: &dyn std::error::Error) -> ConnectError {
    // A YAML error goes on to quote the lines around it, and those hold credentials.
    let cause = with_causes(cause).lines().next().unwrap_or_default().into();
    ConnectError { origin: origin.into(), cause }
}
