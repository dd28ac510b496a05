//! Replicas whose clocks are years off.

use serde_json::{Value, json};

use super::{fleet::Fleet, handshake};
use crate::support::{Cluster, Cmd, HostBuilder, Site};

/// Moves the wall clock of a process by `SKEW` seconds.
const SKEW: &str = r#"
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME) time->tv_sec += atol(getenv("SKEW"));
    return result;
}"#;

#[tokio::test]
async fn certificates_are_made_kept_and_taken_by_the_api_servers_clock() {
    let tools = Site::empty();
    let library = tools.path("skew.so");
    let compile = Cmd::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&library);
    compile.arg(tools.write("skew.c", SKEW)).await.ok();
    for years in [2, -2] {
        let fleet = Fleet::new(Cluster::shared().await).await;
        // With no right to a Lease, no write of its own tells it the time.
        let rule = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"]});
        let file = fleet.home.service_account("skewed", vec![rule]).await;
        let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        // The test cluster's own certificate is good for only a month.
        let cluster = &mut kubeconfig["clusters"][0]["cluster"];
        *cluster = json!({"server": cluster["server"], "insecure-skip-tls-verify": true});
        let skewed = |site: Site| -> HostBuilder {
            site.write("kubeconfig", kubeconfig.to_string());
            let skew = (years * 365 * 86_400).to_string();
            let replica = fleet.bare(site, &["--kubeconfig=kubeconfig"]);
            replica.env("LD_PRELOAD", &library).env("SKEW", skew)
        };

        let host = skewed(fleet.site(&[])).args(["--cert-secret=wadmit-tls"]).start().await;
        let logged: jiff::Timestamp =
            host.logs()[0]["timestamp"].as_str().unwrap().parse().unwrap();
        let off = logged.duration_since(jiff::Timestamp::now()).as_secs_f64() / 365.0 / 86_400.0;
        assert_eq!(off.round(), f64::from(years), "the clock was not moved");

        // It is ready after three rounds, any of which could have started a rotation.
        let secret = fleet.objects.secret().await.data.unwrap();
        assert!(!secret.contains_key("next.crt"));
        let ca = str::from_utf8(&secret["ca.crt"].0).unwrap();
        handshake(host.address, &fleet.host_name(), ca).await.unwrap();

        let site = fleet.site(&[]);
        for name in ["tls.crt", "tls.key"] {
            site.write(name, &secret[name].0);
        }
        let host = skewed(site).args(["--tls-cert=tls.crt", "--tls-key=tls.key"]).start().await;
        handshake(host.address, &fleet.host_name(), ca).await.unwrap();
    }
}
