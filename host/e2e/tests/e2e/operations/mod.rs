//! Running in a cluster with no restarts: certificates, registration and rolling updates.

mod certificates;
mod clock;
mod fleet;
mod managed;
mod pulled;
mod registration;
mod replicas;
mod stages;
mod teams;
mod traffic;
mod upgrade;
mod warmup;

use crate::support::{Host, eventually, handshake, stamping::*};

async fn unready_because(host: &Host, reason: &str) {
    eventually(reason, async || {
        let reply = host.admin("/readyz").await;
        assert_eq!(reply.status, 503, "it became ready");
        if reply.text.contains(reason) { Ok(()) } else { Err(reply.text) }
    })
    .await;
}
