//! Replicas behind one Service, with webhooks that reach only the test's own namespace.

use std::{collections::BTreeSet, ffi::OsStr};

use base64::prelude::*;
use k8s_openapi::api::{admissionregistration::v1::MutatingWebhookConfiguration, core::v1::Secret};
use kube::{Api, Client};
use serde_json::{Value, json};

use super::{fail_closed, stamping, traffic::Traffic};
use crate::support::{
    Cluster, Host, HostBuilder, Namespace, Proxy, Site, config, eventually, merged, rule,
};

/// Waits that a busy machine could make unsafe stay long: a Lease that ran out by accident would
/// rightly let a replica be overruled.
pub const TIMINGS: [&str; 6] = [
    "--sync-interval=500ms",
    "--lease-duration=60s",
    "--settle-time=3s",
    "--path-grace=4s",
    "--ca-overlap=4s",
    "--shutdown-delay=3s",
];

/// The configurations and the Secret of one installation.
pub struct Objects {
    pub client: Client,
    pub name: String,
    pub namespace: String,
    pub secret: String,
}

impl Objects {
    pub async fn mutating(&self) -> Value {
        let api = Api::<MutatingWebhookConfiguration>::all(self.client.clone());
        json!(api.get(&self.name).await.unwrap())
    }

    pub async fn entries(&self) -> Vec<Value> {
        self.mutating().await["webhooks"].as_array().cloned().unwrap_or_default()
    }

    pub async fn paths(&self) -> Vec<String> {
        let path =
            |entry: &Value| entry["clientConfig"]["service"]["path"].as_str().unwrap().into();
        self.entries().await.iter().map(path).collect()
    }

    pub async fn paths_become(&self, want: &[&str]) {
        eventually(&format!("the paths {want:?}"), async || {
            let paths = self.paths().await;
            if paths == want { Ok(()) } else { Err(paths) }
        })
        .await;
    }

    /// The CAs of the first webhook, each in PEM.
    pub async fn bundle(&self) -> BTreeSet<String> {
        let entries = self.entries().await;
        let encoded = entries[0]["clientConfig"]["caBundle"].as_str().unwrap();
        cas(&String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap())
    }

    pub async fn bundle_becomes(
        &self,
        test: impl Fn(&BTreeSet<String>) -> bool,
    ) -> BTreeSet<String> {
        eventually("the caBundle", async || {
            let bundle = self.bundle().await;
            if test(&bundle) { Ok(bundle) } else { Err(bundle) }
        })
        .await
    }

    pub async fn secret(&self) -> Secret {
        Api::namespaced(self.client.clone(), &self.namespace).get(&self.secret).await.unwrap()
    }
}

pub fn cas(bundle: &str) -> BTreeSet<String> {
    bundle.split_inclusive("-----END CERTIFICATE-----\n").map(str::to_owned).collect()
}

pub struct Fleet<'a> {
    pub home: Namespace<'a>,
    pub tenant: Namespace<'a>,
    pub objects: Objects,
    pub proxy: Proxy,
}

impl<'a> Fleet<'a> {
    /// What the chart would make: a Service and two empty configurations.
    pub async fn new(cluster: &'a Cluster) -> Self {
        let (home, tenant) = tokio::join!(cluster.namespace(), cluster.namespace());
        let proxy = Proxy::bind(([127, 0, 0, 1], 0).into()).await;
        let empty = |kind| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": home.name}});
        let service = json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": "wadmit"},
            "spec": {"type": "ExternalName", "externalName": "localhost"},
        });
        let items = [
            service,
            empty("MutatingWebhookConfiguration"),
            empty("ValidatingWebhookConfiguration"),
        ];
        home.create(&json!({"apiVersion": "v1", "kind": "List", "items": items})).await.ok();
        let objects = Objects {
            client: cluster.client().await,
            name: home.name.clone(),
            namespace: home.name.clone(),
            secret: "wadmit-tls".into(),
        };
        Self { home, tenant, objects, proxy }
    }

    pub fn host_name(&self) -> String {
        format!("wadmit.{}.svc", self.home.name)
    }

    /// A fail-closed webhook on the tenant's ConfigMaps.
    pub fn webhook(&self, path: &str) -> Value {
        let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": self.tenant.name}});
        let rules = [rule("", "configmaps", &["CREATE"])];
        merged(fail_closed(path), json!({"namespaceSelector": selector, "rules": rules}))
    }

    pub fn config(&self, paths: &[&str]) -> Value {
        config(paths.iter().map(|path| self.webhook(path)))
    }

    /// A replica's own volume. `/a` stamps `a1` and `/b` stamps `b1`.
    pub fn site(&self, paths: &[&str]) -> Site {
        let site = Site::new(self.config(paths));
        site.write("a.wasm", stamping("labels", "a1"));
        site.write("b.wasm", stamping("annotations", "b1"));
        site
    }

    /// With no source of a certificate and nothing to write to. `flags` replace the defaults.
    pub fn bare(&self, site: Site, flags: &[&str]) -> HostBuilder {
        let mut defaults = TIMINGS.map(str::to_owned).to_vec();
        defaults.extend([
            "--service=wadmit".to_owned(),
            format!("--namespace={}", self.home.name),
            format!("--service-port={}", self.proxy.address.port()),
            format!("--kubeconfig={}", self.home.cluster.kubeconfig().display()),
        ]);
        let name = |flag: &str| flag.split('=').next().map(str::to_owned);
        defaults.retain(|default| flags.iter().all(|flag| name(flag) != name(default)));
        Host::at(site).without_tls_files().args(defaults).args(flags.iter().map(OsStr::new))
    }

    /// With its own CA, registering.
    pub fn replica(&self, site: Site, flags: &[&str]) -> HostBuilder {
        self.bare(site, flags).args(["--cert-secret=wadmit-tls", "--register", &self.objects.name])
    }

    /// Starts it behind the Service, and waits until it takes traffic.
    pub async fn start(&self, replica: HostBuilder) -> Host {
        let host = self.start_unready(replica).await;
        self.proxy.wait_for_endpoint(host.address).await;
        host
    }

    pub async fn start_unready(&self, replica: HostBuilder) -> Host {
        let host = replica.start_unready().await;
        self.proxy.add(host.address, host.admin_address);
        host
    }

    /// Two replicas on the same config, started at once.
    pub async fn pair(&self, paths: &[&str], flags: &[&str]) -> (Host, Host) {
        let start = || self.start(self.replica(self.site(paths), flags));
        let pair = tokio::join!(start(), start());
        self.objects.paths_become(paths).await;
        pair
    }

    /// Edits the mutating configuration, as someone else.
    pub async fn patch(&self, op: Value) {
        let (name, ops) = (&self.objects.name, json!([op]).to_string());
        let args = ["patch", "mutatingwebhookconfiguration", name, "--type=json", "-p", &ops];
        self.home.kubectl(args).await.ok();
    }

    pub async fn entries_become(&self, want: &[Value]) {
        eventually("the entries", async || {
            let entries = self.objects.entries().await;
            if entries == want { Ok(()) } else { Err(json!(entries).to_string()) }
        })
        .await;
    }

    pub async fn traffic(&self) -> Traffic {
        Traffic::start(&self.tenant).await
    }

    /// The HTTP status of a review sent straight to this replica.
    pub async fn status_of(&self, host: &Host, path: &str) -> u16 {
        let client = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
        let review = crate::support::Review::create(crate::support::pod("web"));
        host.admit_with(&client.build().unwrap(), path, &review).await.status
    }
}

impl Drop for Fleet<'_> {
    fn drop(&mut self) {
        let kinds = "mutatingwebhookconfiguration,validatingwebhookconfiguration";
        self.home.cluster.kubectl(["delete", "--wait=false", kinds, &self.objects.name]).run();
    }
}
