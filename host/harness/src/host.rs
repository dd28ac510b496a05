//! A running `wadmit serve`.

use std::{
    ffi::{OsStr, OsString},
    net::SocketAddr,
    ops::Deref,
    path::Path,
    time::{Duration, Instant},
};

use crate::{
    metrics::Metrics,
    objects::unique,
    pki::Authority,
    process::Process,
    review::{Reply, Review},
    site::Site,
    wait::{PATIENCE, eventually},
};

/// The namespace of the Services that lead to hosts.
pub const SERVICES: &str = "test-hosts";

/// Derefs to its [`Process`], for logs and signals.
pub struct Host {
    process: Process,
    /// Holds `config.yaml`, `tls.crt`, `tls.key` and the modules.
    pub site: Site,
    pub address: SocketAddr,
    pub admin_address: SocketAddr,
    /// Signed `tls.crt`.
    pub authority: Authority,
    /// The Service that `tls.crt` is for, besides `localhost` and `127.0.0.1`.
    pub service: String,
    client: reqwest::Client,
}

#[derive(Clone, Copy, Debug)]
pub enum Http {
    V1,
    V2,
}

#[must_use]
pub struct HostBuilder {
    site: Site,
    args: Vec<OsString>,
    env: Vec<(String, OsString)>,
    own_tls: bool,
    binary: OsString,
}

impl HostBuilder {
    /// Adds a file, such as a module, beside the config.
    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.site.write(name, contents);
        self
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    /// Further flags; each replaces the harness's own. Paths are relative to the site.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    /// For a test about compiling or pulling. Other hosts share one cache, and seldom compile.
    pub fn without_cache(self) -> Self {
        self.env("WADMIT_CACHE_DIR", "")
    }

    pub fn kubeconfig(self, file: &Path) -> Self {
        self.args(["--kubeconfig".as_ref(), file])
    }

    /// Passes no `--tls-cert` or `--tls-key`, for a host that makes its own certificate.
    pub fn without_tls_files(self) -> Self {
        Self { own_tls: true, ..self }
    }

    /// Runs this copy of `wadmit`.
    pub fn binary(self, binary: impl Into<OsString>) -> Self {
        Self { binary: binary.into(), ..self }
    }

    /// Waits until it is ready.
    pub async fn start(self) -> Host {
        let host = self.start_unready().await;
        host.wait_until_ready().await;
        host
    }

    /// The same for megabytes of modules, which a debug build can outlast the usual patience on.
    pub async fn start_slowly(self) -> Host {
        let (host, compiled) = (self.start_unready().await, Instant::now() + 4 * PATIENCE);
        while host.admin("/readyz").await.status != 200 && Instant::now() < compiled {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        host.wait_until_ready().await;
        host
    }

    /// Waits only until it listens.
    pub async fn start_unready(self) -> Host {
        let (authority, service) = (Authority::generate(), unique("host"));
        let mut defaults = vec![
            ["--config", "config.yaml"],
            ["--listen", "127.0.0.1:0"],
            ["--admin-listen", "127.0.0.1:0"],
            ["--log-format", "json"],
        ];
        if !self.own_tls {
            let pair =
                authority.issue(&[&format!("{service}.{SERVICES}.svc"), "localhost", "127.0.0.1"]);
            self.site.write("tls.crt", pair.cert);
            self.site.write("tls.key", pair.key);
            defaults.extend([["--tls-cert", "tls.crt"], ["--tls-key", "tls.key"]]);
        }
        let given = |flag| {
            self.args.iter().any(|arg| arg.to_string_lossy().split('=').next() == Some(flag))
        };
        defaults.retain(|[flag, _]| !given(*flag));
        let serve = crate::command::wadmit_at(&self.binary)
            .dir(self.site.root())
            .arg("serve")
            .args(defaults.concat())
            .args(&self.args);
        let process =
            self.env.iter().fold(serve, |serve, (name, value)| serve.env(name, value)).spawn();

        let line = process.wait_for_log_where(|line| line["message"] == "listening").await;
        let address = |field: &str| line[field].as_str().unwrap().parse().unwrap();
        Host {
            address: address("address"),
            admin_address: address("admin_address"),
            client: client_builder(&authority, Http::V1).build().unwrap(),
            site: self.site,
            process,
            authority,
            service,
        }
    }
}

impl Host {
    /// From a config: a JSON value or YAML text.
    pub fn with(config: impl ToString) -> HostBuilder {
        Self::at(Site::new(config))
    }

    pub fn at(site: Site) -> HostBuilder {
        HostBuilder {
            site,
            args: Vec::new(),
            env: Vec::new(),
            own_tls: false,
            binary: crate::binary::binary().into(),
        }
    }

    pub async fn wait_until_ready(&self) {
        eventually("readiness", async || {
            let reply = self.admin("/readyz").await;
            if reply.status == 200 { Ok(()) } else { Err(reply) }
        })
        .await;
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://{}{path}", self.address)
    }

    /// A client with connections of its own that trusts this host.
    pub fn client(&self, http: Http) -> reqwest::Client {
        self.client_builder(http).build().unwrap()
    }

    pub fn client_builder(&self, http: Http) -> reqwest::ClientBuilder {
        client_builder(&self.authority, http)
    }

    /// Over HTTP/1.1 with keep-alive, as the API server calls a Service. `path` may have a query.
    pub async fn admit(&self, path: &str, review: &Review) -> Reply {
        self.admit_with(&self.client, path, review).await
    }

    pub async fn admit_with(&self, client: &reqwest::Client, path: &str, review: &Review) -> Reply {
        let response = client.post(self.url(path)).json(&review.0).send().await.unwrap();
        Reply { sent: review.0["request"]["object"].clone(), ..Reply::read(response).await }
    }

    /// Any bytes, labelled as JSON.
    pub async fn post(&self, path: &str, body: impl Into<reqwest::Body>) -> Reply {
        let request = self.client.post(self.url(path)).header("content-type", "application/json");
        Reply::read(request.body(body).send().await.unwrap()).await
    }

    /// A GET on the admin port.
    pub async fn admin(&self, path: &str) -> Reply {
        let request = self.client.get(format!("http://{}{path}", self.admin_address));
        Reply::read(request.send().await.unwrap()).await
    }

    pub async fn metrics(&self) -> Metrics {
        Metrics::parse(self.admin("/metrics").await.text)
    }
}

impl Deref for Host {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

fn client_builder(authority: &Authority, http: Http) -> reqwest::ClientBuilder {
    crate::pki::install_crypto();
    let root = reqwest::Certificate::from_pem(authority.pem().as_bytes()).unwrap();
    let builder = reqwest::Client::builder().no_proxy().timeout(PATIENCE).tls_certs_only([root]);
    match http {
        Http::V1 => builder.http1_only(),
        Http::V2 => builder.http2_prior_knowledge(),
    }
}
