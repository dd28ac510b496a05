//! `wadmit serve`: from flags to a host that answers, and back down.

mod cluster;
mod membership;
mod memory;
mod shutdown;

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use membership::Membership;
use tokio::sync::watch;
use wadmit_sandbox::Options;

use super::{cache, exit::Exit, logging, source};
use crate::{
    control::{
        ServedState, Warmup,
        reload::{
            CertificateReloader, CertificateSource, Outcomes, ReloadContext, Teams, Trigger,
            WebhookReloader, start,
        },
        supervisor::Supervisor,
    },
    kube::{Schemas, ServerClock},
    modules::Puller,
    server::{Listener, ServerState, most_waiting_calls},
    webhook::Runtime,
};

/// Answer AdmissionReviews with the plugins of a config
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit serve --config wadmit.yaml --objects nodes.yaml
  wadmit serve --config wadmit.yaml --listen 0.0.0.0:8443 --tls-cert tls.crt --tls-key tls.key")]
pub struct Args {
    /// The config file
    #[arg(long, short, value_name = "FILE")]
    config: PathBuf,
    /// Where the API server calls, over TLS
    #[arg(long, default_value = "127.0.0.1:8443", value_name = "ADDR", value_parser = address)]
    listen: SocketAddr,
    /// Where /healthz, /readyz, /metrics and /status are served, over plain HTTP
    #[arg(long, default_value = "127.0.0.1:8080", value_name = "ADDR", value_parser = address)]
    admin_listen: SocketAddr,
    /// The serving certificate and its chain, in PEM [default: a self-signed one]
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Accept only clients whose certificate one of these CAs signed
    #[arg(long, value_name = "FILE")]
    tls_client_ca: Option<PathBuf>,
    #[command(flatten)]
    source: source::Args,
    #[command(flatten)]
    cache: cache::Args,
    /// How long to keep serving after SIGTERM, while the Service stops sending here
    #[arg(long, default_value = "5s", value_name = "DURATION", value_parser = wadmit_core::config::duration)]
    shutdown_delay: Duration,
    /// Restore only the pages that a call changed. This is the default on Linux 6.7 or later
    #[arg(long)]
    pagemap_scan: bool,
    /// Restore all of an instance's pages after each call, as on older kernels
    #[arg(long, overrides_with = "pagemap_scan")]
    no_pagemap_scan: bool,
    #[command(flatten)]
    pub(super) memory: memory::Args,
    #[command(flatten)]
    cluster: cluster::Args,
    #[command(flatten)]
    logging: logging::Args,
}

/// `host:port`, or `:port` for every interface.
fn address(text: &str) -> anyhow::Result<SocketAddr> {
    let text = if text.starts_with(':') { &format!("0.0.0.0{text}") } else { text };
    let text = text.replacen("localhost:", "127.0.0.1:", 1);
    text.parse().ok().context("expected an IP address and a port, such as 127.0.0.1:8443 or :8443")
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let state = ServerState::new();
    let _flush = args.logging.start(&mut state.registry.lock());
    args.memory.log();
    let signals = shutdown::Signals::listen()?;
    let (config_trigger, tls_trigger) = (Trigger::listen()?, Trigger::listen()?);
    let membership = args.cluster.options(args.tls_cert.is_some())?;
    let (mut lookups, client) = args.source.open().await?;
    if let Some(namespace) = &args.cluster.namespace {
        lookups = lookups.in_namespace(namespace);
    }
    let schemas = match client.clone() {
        Some(client) => Schemas::new(client),
        None => Schemas::defined_by(&args.source.read_objects()?),
    };
    let clock = client.clone().map(ServerClock::new);
    let outcomes = Outcomes::new(&state);
    let member = membership
        .map(|options| Membership::new(options, client.zip(clock.clone()), &state))
        .transpose()?;

    config_trigger.watch([args.config.clone()]).await;
    let kept = member.as_ref().and_then(Membership::last_good);
    let config = Arc::new(start::config(&args.config, kept.as_ref(), &outcomes).await?);
    let served = watch::Sender::new(ServedState::new(config.clone()));
    let cluster = watch::Sender::new(member.as_ref().map(Membership::cluster).unwrap_or_default());
    let context =
        ReloadContext { state: state.clone(), outcomes, served, cluster: cluster.subscribe() };
    let source = certificate_source(&args, member.as_ref().map(Membership::host));
    let overlap = args.cluster.timings.ca_overlap;
    let certificates = CertificateReloader::start(
        context.clone(),
        tls_trigger,
        source,
        args.tls_client_ca,
        overlap,
        clock,
    )
    .await?;
    let waiting_calls = Some(most_waiting_calls());
    let (cache, tags) = (args.cache.for_server(&config), member.as_ref().map(Membership::tags));
    let puller = Puller::serving(lookups.clone(), cache.clone(), tags);
    let options =
        Options { cache, pagemap_scan: !args.no_pagemap_scan, waiting_calls, ..Options::default() };
    let runtime = Runtime::new(lookups, options)?.with_schemas(schemas.clone()).with_puller(puller);
    let runtime = Arc::new(runtime);
    runtime.register_metrics(&mut state.registry.lock());

    let bind = |flag, address| {
        Listener::bind(address).with_context(|| format!("cannot listen on {flag} {address}"))
    };
    let (port, admin) =
        (bind("--listen", args.listen)?, bind("--admin-listen", args.admin_listen)?);
    tracing::info!(address = %port.address, admin_address = %admin.address, "listening");
    let _admin = admin.serve_admin(state.clone());
    let serving = port.serve_webhooks(state.clone());

    let last_good =
        async { start::last_good(&args.config, kept.as_ref()?).await.ok().map(Arc::new) };
    let grace = args.cluster.path_grace();
    let supervisor = Supervisor::new(&mut state.registry.lock());
    let dry_run = member.as_ref().and_then(Membership::dry_run).map(Arc::new);
    let teams = Teams::start(runtime.clone(), config, kept.clone(), dry_run, supervisor.clone());
    let webhooks =
        WebhookReloader::start(context.clone(), config_trigger, runtime, teams, last_good, grace)
            .await;
    supervisor.spawn(webhooks);
    supervisor.spawn(certificates);
    let warmup = Warmup::new(state.clone(), schemas, args.cluster.timings.cache_wait);
    let joined = match member {
        Some(member) => Some(member.join(context, cluster, supervisor, warmup)),
        None => {
            warmup.hold();
            None
        }
    };
    state.hold("plugins", None);
    tracing::info!(webhooks = state.webhooks.load().iter().count(), "serving");

    signals.shut_down(&state, serving, args.shutdown_delay).await;
    if let Some(joined) = joined {
        joined.leave().await;
    }
    Ok(Exit::Fine)
}

/// `host` is the name that the API server calls this replica by, if that is known.
fn certificate_source(args: &Args, host: Option<String>) -> CertificateSource {
    match args.tls_cert.clone().zip(args.tls_key.clone()) {
        Some((cert, key)) => CertificateSource::Files {
            cert,
            key,
            published: args.cluster.ca_bundle.clone().zip(host),
        },
        None if args.cluster.cert_secret.is_some() => CertificateSource::Secret,
        None => CertificateSource::Throwaway,
    }
}
