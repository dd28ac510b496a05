//! The flags of `wadmit manifests`.

use serde_json::json;

use crate::support::{Authority, Site, config, scripted, webhook};

const MANIFESTS: [&str; 5] = ["manifests", "--config", "config.yaml", "--namespace", "wadmit"];

#[test]
fn bad_flags_are_refused_by_name() {
    let site = Site::new(config([webhook("/a", [scripted(json!({}))])]));
    let pair = Authority::generate().issue(&["a"]);
    site.write("both.pem", pair.cert + &pair.key);
    let refused = |args: [&str; 2]| site.wadmit(MANIFESTS).args(args).run().exits(2).says(args[0]);
    assert_eq!(refused(["--ca-bundle", "both.pem"]).says("private key").stdout, "");
    refused(["--ca-bundle", "config.yaml"]).says("no PEM certificate");
    refused(["--ca-bundle", "absent.pem"]);
    refused(["--service", "Not_A_Name"]);
    refused(["--service-port", "0"]);
}
