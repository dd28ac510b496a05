//! The flags that say where lookups are answered from.

use std::path::PathBuf;

use super::terminal::warn;
use crate::{kube::connect, lookup::Lookups, offline::input};

#[derive(clap::Args)]
#[group(id = "source", multiple = false)]
pub struct Args {
    /// The cluster that answers lookups [default: in a pod, its own cluster]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// A file or folder of Kubernetes objects that answers lookups in place of a cluster
    #[arg(long, value_name = "PATH")]
    pub objects: Option<PathBuf>,
}

impl Args {
    /// What `--objects` holds; none without that flag.
    pub fn read_objects(&self) -> anyhow::Result<Vec<serde_json::Value>> {
        let objects = self.objects.as_deref().map(|path| input::read(path, warn)).transpose()?;
        Ok(objects.into_iter().flatten().map(|object| object.value).collect())
    }

    /// The source of lookups, and the client if it is a cluster. Sends no request.
    pub async fn open(&self) -> anyhow::Result<(Lookups, Option<kube::Client>)> {
        if let Some(objects) = &self.objects {
            return Ok((Lookups::from_files(objects)?, None));
        }
        let client = connect(self.kubeconfig.as_deref()).await?;
        Ok((client.clone().map_or_else(Lookups::none, Lookups::from_cluster), client))
    }
}
