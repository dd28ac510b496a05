//! Flags that cannot work together, and the defaults that the guide gives.

use std::fs;

use crate::support::{Authority, Site, config, repo, wadmit};

#[test]
fn flags_that_cannot_work_are_refused_with_what_to_change() {
    let (site, authority) = (Site::new(config([])), Authority::generate());
    let pair = authority.issue(&["other.ns.svc"]);
    site.write("tls.crt", pair.cert);
    site.write("tls.key", pair.key);
    site.write("ca.crt", authority.pem());
    // Never contacted: every case is refused first.
    let cluster = "clusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'}}]";
    let context = "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]";
    site.write("kubeconfig", format!("{cluster}\n{context}\n"));

    let (place, files) = ("--namespace=ns --service=s", "--tls-cert=tls.crt --tls-key=tls.key");
    for (flags, error) in [
        ("--cert-secret=a".into(), "need --namespace and --service"),
        ("--cert-secret=Not_A_Name".into(), "expected a Kubernetes name"),
        (format!("{place} --cert-secret=a"), "need a cluster: give --kubeconfig"),
        (format!("{place} --register=a"), "add --cert-secret, or TLS files and --ca-bundle"),
        (format!("{place} {files} --register=a"), "add --ca-bundle"),
        (format!("{place} {files} --cert-secret=a"), "cannot be used with"),
        (format!("{place} --cert-secret=a --register=a --inject-ca=a"), "cannot be used with"),
        (format!("{place} --cert-secret=a --lease-duration=5s"), "3 times --sync-interval"),
        (format!("{place} --cert-secret=a --sync-interval=0s"), "at least 50ms"),
        (format!("{place} --cert-secret=a --cert-validity=29m"), "6 times --ca-overlap"),
        (
            format!("{place} {files} --register=a --ca-bundle=ca.crt --kubeconfig=kubeconfig"),
            "the certificate is not for s.ns.svc",
        ),
    ] {
        site.wadmit(["serve", "--config=config.yaml"])
            .args(flags.split(' '))
            .run()
            .exits(2)
            .says(error);
    }
}

#[test]
fn the_operators_guide_gives_every_cluster_flag_with_its_real_default() {
    let page = fs::read_to_string(repo("docs/operations.md")).unwrap();
    let help = wadmit(["serve", "--help"]).run().ok().stdout;
    let section = help.split("\n\n").find(|section| section.starts_with("In a cluster")).unwrap();
    let flags: Vec<_> = section.split("\n      --").skip(1).collect();
    assert!(flags.len() > 10, "{section}");
    for text in flags {
        let words: Vec<_> = text.split_whitespace().collect();
        let row = page
            .lines()
            .find(|row| row.starts_with(&format!("| `--{}", words[0])) && !row.contains(" with "));
        let row = row.unwrap_or_else(|| panic!("--{} is not in the guide", words[0]));
        if let Some(default) = words.iter().skip_while(|word| **word != "[default:").nth(1) {
            assert!(row.contains(default.trim_end_matches(']')), "{row}");
        }
    }
}
