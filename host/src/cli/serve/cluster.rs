//! The flags that let `serve` write to its cluster.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};

use crate::control::{Options, Publish, Timings};

#[derive(clap::Args)]
#[group(id = "cluster")]
#[command(next_help_heading = "In a cluster (see docs/operations.md)")]
pub struct Args {
    /// Make a CA and a certificate, share them through this Secret, and rotate them
    #[arg(long, value_name = "NAME", value_parser = name, conflicts_with = "tls_cert")]
    pub cert_secret: Option<String>,
    /// Keep the two webhook configurations of this name in step with the config
    #[arg(long, value_name = "NAME", value_parser = name, group = "publish")]
    register: Option<String>,
    /// Keep only their caBundle in step
    #[arg(long, value_name = "NAME", value_parser = name, group = "publish")]
    inject_ca: Option<String>,
    /// Keep the last good config in this ConfigMap, for a start on a broken one
    #[arg(long, value_name = "NAME", value_parser = name)]
    last_good_config: Option<String>,
    /// The CA of --tls-cert, to publish as the caBundle
    #[arg(long, value_name = "FILE", requires_all = ["tls_cert", "publish"])]
    pub ca_bundle: Option<PathBuf>,
    /// The namespace of the Service, Secret, ConfigMap and Leases
    #[arg(long, value_name = "NAME", value_parser = label)]
    pub namespace: Option<String>,
    /// The Service that the API server calls
    #[arg(long, value_name = "NAME", value_parser = label)]
    service: Option<String>,
    /// Its port
    #[arg(long, default_value = "443", value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    service_port: u16,
    /// Unique among the replicas, such as the pod's name [default: random]
    #[arg(long, value_name = "NAME", value_parser = name)]
    replica_id: Option<String>,
    #[command(flatten)]
    pub timings: Timings,
}

fn label(text: &str) -> anyhow::Result<String> {
    let expected = "expected up to 63 lower-case letters, digits and `-`";
    wadmit_core::names::is_dns_label(text).then(|| text.to_owned()).context(expected)
}

fn name(text: &str) -> anyhow::Result<String> {
    let expected = "expected a Kubernetes name: lower-case letters, digits, `-` and `.`";
    wadmit_core::names::is_subdomain(text).then(|| text.to_owned()).context(expected)
}

impl Args {
    /// `None` if no flag asks for a write.
    pub fn options(&self, has_tls_files: bool) -> anyhow::Result<Option<Options>> {
        let publish = (self.register.clone().map(|name| Publish { name, entries: true }))
            .or(self.inject_ca.clone().map(|name| Publish { name, entries: false }));
        if publish.is_none() && self.cert_secret.is_none() && self.last_good_config.is_none() {
            return Ok(None);
        }
        let (Some(namespace), Some(service)) = (self.namespace.clone(), self.service.clone())
        else {
            bail!("{WRITERS} need --namespace and --service");
        };
        let needs = if has_tls_files {
            "--ca-bundle"
        } else {
            "--cert-secret, or TLS files and --ca-bundle"
        };
        ensure!(
            publish.is_none() || self.cert_secret.is_some() || self.ca_bundle.is_some(),
            "--register and --inject-ca need a CA to publish: add {needs}"
        );
        let Timings { sync_interval, lease_duration, ca_overlap, cert_validity, .. } = self.timings;
        ensure!(
            sync_interval >= Duration::from_millis(50),
            "--sync-interval must be at least 50ms"
        );
        ensure!(
            lease_duration >= 3 * sync_interval,
            "--lease-duration must be at least 3 times --sync-interval, or one slow call ends a Lease"
        );
        ensure!(
            cert_validity >= (6 * ca_overlap).max(Duration::from_secs(6)),
            "--cert-validity must be at least 6s and 6 times --ca-overlap: a rotation has a third \
             of it for two overlaps"
        );
        let random = || format!("{:012x}", fastrand::u64(..1 << 48));
        Ok(Some(Options {
            namespace,
            service,
            port: self.service_port,
            replica_id: self.replica_id.clone().unwrap_or_else(random),
            cert_secret: self.cert_secret.clone(),
            publish,
            last_good_config: self.last_good_config.clone(),
            timings: self.timings,
        }))
    }

    /// `None` if the host will not see what is registered.
    pub fn path_grace(&self) -> Option<Duration> {
        self.register.as_ref().or(self.inject_ca.as_ref()).map(|_| self.timings.path_grace)
    }
}

pub const WRITERS: &str = "--cert-secret, --register, --inject-ca and --last-good-config";
