//! `wadmit serve`: from flags to a host that answers, and back down.

mod shutdown;

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;

use super::{Exit, logging, source};
use crate::{
    config::Config,
    sandbox::Options,
    server::{
        Listener, State,
        tls::{self, Pem, Tls},
    },
    webhook::{Problem, Runtime},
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
    /// How long to keep serving after SIGTERM, while the Service stops sending here
    #[arg(long, default_value = "5s", value_name = "DURATION", value_parser = humantime::parse_duration)]
    shutdown_delay: Duration,
    /// Reset instances as on kernels before Linux 6.7, without asking which pages changed
    #[arg(long)]
    no_pagemap_scan: bool,
    #[command(flatten)]
    logging: logging::Args,
}

/// `host:port`, or `:port` for every interface.
fn address(text: &str) -> Result<SocketAddr, String> {
    let text = if text.starts_with(':') { &format!("0.0.0.0{text}") } else { text };
    let text = text.replacen("localhost:", "127.0.0.1:", 1);
    text.parse()
        .map_err(|_| "expected an IP address and a port, such as 127.0.0.1:8443 or :8443".into())
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let _flush = args.logging.start();
    let signals = shutdown::Signals::listen()?;
    let config = Config::load(&args.config)?;
    let state = State::new();
    state.tls.store(Some(Arc::new(certificate(&args)?)));
    let (lookups, _client) = args.source.open().await?;
    let options = Options { pagemap_scan: !args.no_pagemap_scan, ..Options::default() };
    let runtime = Runtime::new(lookups, options)?;
    runtime.register_metrics(&mut state.registry.lock());

    let bind = |flag, address| {
        Listener::bind(address).with_context(|| format!("cannot listen on {flag} {address}"))
    };
    let (port, admin) =
        (bind("--listen", args.listen)?, bind("--admin-listen", args.admin_listen)?);
    tracing::info!(address = %port.address, admin_address = %admin.address, "listening");
    let _admin = admin.serve_admin(state.clone());

    let webhooks = runtime.load(&config, None).await;
    webhooks.problems().for_each(Problem::log);
    state.webhooks.store(Arc::new(webhooks));
    let serving = port.serve_webhooks(state.clone());
    state.hold("plugins", None);
    tracing::info!(webhooks = config.webhooks.len(), "serving");

    signals.wind_down(&state, serving, args.shutdown_delay).await;
    Ok(Exit::Fine)
}

fn certificate(args: &Args) -> anyhow::Result<Tls> {
    let client_ca =
        args.tls_client_ca.as_deref().map(|file| Pem::read("--tls-client-ca", file)).transpose()?;
    let Some((cert, key)) = args.tls_cert.clone().zip(args.tls_key.clone()) else {
        tracing::warn!(
            "serving a self-signed certificate, which no API server trusts; see --tls-cert"
        );
        return Tls::throwaway(client_ca.as_ref());
    };
    Ok(tls::Files { cert, key }.load(client_ca.as_ref())?)
}
