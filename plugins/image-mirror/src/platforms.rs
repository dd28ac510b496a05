//! The platforms that a pod may run on.

use wadmit_sdk::{Field, Level, LookupError, Request};

const OS: &str = "kubernetes.io/os";
const ARCH: &str = "kubernetes.io/arch";

/// Each `os/arch` that the pod may land on; none if that is unknown.
pub fn of_pod(request: &Request, spec: Field) -> Vec<String> {
    let selector = spec.get("nodeSelector");
    let found: Result<Vec<String>, LookupError> = match node_name(spec) {
        Some(name) => request.lookup().node(name).map(|node| of_node(node).into_iter().collect()),
        None => request
            .lookup()
            .platforms(selector)
            .map(|all| all.into_iter().map(String::from).collect()),
    };
    let found = found.unwrap_or_else(|error| {
        request.log(
            Level::Warn,
            format!("no node tells the platform of {}: {error}", request.name_or_prefix()),
        );
        Vec::new()
    });
    if !found.is_empty() {
        return found;
    }
    let os = selector.get(OS).str().or_else(|| spec.at("os.name").str()).unwrap_or("linux");
    selector.get(ARCH).str().map(|arch| [os, "/", arch].concat()).into_iter().collect()
}

/// The node that the pod is bound to, or pinned to as a DaemonSet's pods are.
fn node_name(spec: Field<'_>) -> Option<&str> {
    spec.get("nodeName").str().filter(|name| !name.is_empty()).or_else(|| {
        let terms = spec.at("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
        // Terms are alternatives, so every one must name the same node.
        let mut names = terms.items().map(|term| {
            let by_name = term.get("matchFields").find("key", "metadata.name");
            let pins = by_name.get("operator").str() == Some("In") && by_name.get("values").items().len() == 1;
            by_name.get("values").get(0).str().filter(|_| pins)
        });
        let first = names.next()??;
        names.all(|name| name == Some(first)).then_some(first)
    })
}

fn of_node(node: Field) -> Option<String> {
    let part = |label, field| {
        node.label(label)
            .or_else(|| node.at("status.nodeInfo").get(field).str())
            .filter(|part| !part.is_empty())
    };
    Some([part(OS, "operatingSystem")?, "/", part(ARCH, "architecture")?].concat())
}

/// Whether every wanted platform is on offer. Nodes name no variant, so `linux/arm64` and
/// `linux/arm64/v8` do for each other.
pub fn covers(offered: &[&str], wanted: &[&str]) -> bool {
    let extends = |long: &str, short: &str| {
        long.strip_prefix(short).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    wanted.iter().all(|wanted| {
        offered.iter().any(|offered| extends(offered, wanted) || extends(wanted, offered))
    })
}
