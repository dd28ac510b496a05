//! What would make Kubernetes refuse the pod, or a kubelet refuse to start it, once it is injected.

use wadmit_sdk::{Field, Value};

use crate::injection::Injection;

/// The keys of a container's security context that Windows has too.
const ON_WINDOWS: [&str; 2] = ["runAsNonRoot", "windowsOptions"];

/// The first reason why the pod cannot take the injection.
pub fn find(spec: Field, injection: &Injection) -> Option<String> {
    let mut sidecars = injection.init_containers.iter().chain(&injection.containers);
    let of_sidecar = sidecars.find_map(|sidecar| {
        let why = references(spec, injection, sidecar).or_else(|| constraints(spec, sidecar))?;
        Some(format!("{} {why}", text(&sidecar["name"])))
    });
    of_sidecar
        .or_else(|| host_ports(spec, injection))
        .or_else(|| target_mounts(spec, injection))
        .or_else(|| foreign_volumes(spec, injection))
        .or_else(|| labels(injection))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn has_volume(spec: Field, injection: &Injection, name: &str) -> bool {
    spec.get("volumes").item(name).exists() || injection.volumes.iter().any(|it| it["name"] == name)
}

fn references(spec: Field, injection: &Injection, sidecar: &Value) -> Option<String> {
    let uses = items(&sidecar["volumeMounts"]).chain(items(&sidecar["volumeDevices"]));
    let volume = uses.map(|it| text(&it["name"])).find(|name| !has_volume(spec, injection, name));
    let mut claims = items(&sidecar["resources"]["claims"]).map(|it| text(&it["name"]));
    let claim = claims.find(|name| !spec.get("resourceClaims").item(name).exists());
    let (what, name) = volume.map(|it| ("volume", it)).or(claim.map(|it| ("resource claim", it)))?;
    Some(format!("needs the {what} {name}, which the pod lacks"))
}

fn constraints(spec: Field, sidecar: &Value) -> Option<String> {
    let (context, os) = (&sidecar["securityContext"], spec.at("os.name").str());
    let mut keys = context.as_object().into_iter().flat_map(|it| it.keys());
    let foreign = keys.find(|key| match os {
        Some("windows") => !ON_WINDOWS.contains(&key.as_str()),
        Some(_) => *key == "windowsOptions",
        None => false,
    });
    if let (Some(key), Some(os)) = (foreign, os) {
        return Some(format!("has securityContext.{key}, which a {os} pod cannot have"));
    }

    const HOST_PROCESS: &str = "securityContext.windowsOptions.hostProcess";
    let of_pod = spec.at(HOST_PROCESS).bool();
    let of_others = spec.get("containers").get(0).at(HOST_PROCESS).bool().or(of_pod);
    let own = context["windowsOptions"]["hostProcess"].as_bool().or(of_pod);
    let non_root =
        context["runAsNonRoot"].as_bool().or(spec.at("securityContext.runAsNonRoot").bool());
    let user = context["runAsUser"].as_i64().or(spec.at("securityContext.runAsUser").i64());
    let restarts =
        items(&sidecar["resizePolicy"]).any(|it| it["restartPolicy"] == "RestartContainer");
    let grace = spec.get("terminationGracePeriodSeconds").i64().unwrap_or(30);
    let sleeps = ["preStop", "postStart"]
        .map(|hook| sidecar["lifecycle"][hook]["sleep"]["seconds"].as_i64());
    let has_own_users = spec.get("hostUsers").bool() == Some(false);
    let why = if own.unwrap_or(false) != of_others.unwrap_or(false) {
        "differs from the pod in hostProcess"
    } else if non_root == Some(true) && user == Some(0) {
        "would run as root in spite of runAsNonRoot"
    } else if restarts && spec.get("restartPolicy").str() == Some("Never") {
        "restarts on a resize, and the pod's restartPolicy is Never"
    } else if sleeps.into_iter().flatten().any(|seconds| seconds > grace) {
        "sleeps for longer than the pod's grace period"
    } else if context["procMount"] == "Unmasked" && !has_own_users
        || items(&sidecar["volumeDevices"]).count() > 0 && has_own_users
    {
        "does not suit the pod's hostUsers"
    } else {
        return None;
    };
    Some(why.into())
}

fn host_ports(spec: Field, injection: &Injection) -> Option<String> {
    let on_host = spec.get("hostNetwork").bool() == Some(true);
    let on_node = |port: &Value| {
        let number = port["hostPort"].as_i64().filter(|number| *number != 0);
        let number = number.or(port["containerPort"].as_i64().filter(|_| on_host))?;
        let protocol = port["protocol"].as_str().unwrap_or("TCP");
        let address = Some(text(&port["hostIP"])).filter(|it| *it != "0.0.0.0").unwrap_or_default();
        Some((number, protocol.to_owned(), address.to_owned()))
    };
    // Other init containers have ended before a port is needed.
    let stays = |container: &Field| container.get("restartPolicy").str() == Some("Always");
    let own =
        spec.get("initContainers").items().filter(stays).chain(spec.get("containers").items());
    let own = own.flat_map(|container| container.get("ports").items());
    let native = injection.init_containers.iter().filter(|it| it["restartPolicy"] == "Always");
    let wanted: Vec<_> =
        native.chain(&injection.containers).flat_map(|it| items(&it["ports"])).collect();
    if wanted.is_empty() {
        return None;
    }
    let mut taken: Vec<_> = own.filter_map(|port| on_node(&port.read().ok()?)).collect();
    for port in wanted {
        let Some(wanted @ (number, ..)) = on_node(port) else { continue };
        if on_host && port["containerPort"] != number {
            return Some(format!(
                "under hostNetwork the host port {number} must be its container port"
            ));
        }
        if taken.contains(&wanted) {
            return Some(format!("the pod already has the host port {number}"));
        }
        taken.push(wanted);
    }
    None
}

fn target_mounts(spec: Field, injection: &Injection) -> Option<String> {
    injection.targets.iter().find_map(|target| {
        let container = target.container.get("name").str().unwrap_or_default();
        target.mounts.iter().find_map(|mount| {
            let name = text(&mount["name"]);
            if mount["mountPropagation"] == "Bidirectional"
                && target.container.at("securityContext.privileged").bool() != Some(true)
            {
                return Some(format!(
                    "{container} is not privileged, which a Bidirectional mount needs"
                ));
            }
            if target.container.get("volumeDevices").item(name).exists() {
                return Some(format!("{container} has the volume {name} as a block device"));
            }
            (!has_volume(spec, injection, name))
                .then(|| format!("{container} is to mount the volume {name}, which the pod lacks"))
        })
    })
}

/// The pod's Secret or claim must not stand in for an `emptyDir` that happens to have its name.
fn foreign_volumes(spec: Field, injection: &Injection) -> Option<String> {
    let sidecars = injection.init_containers.iter().chain(&injection.containers);
    let mounts = sidecars.flat_map(|it| items(&it["volumeMounts"]));
    let mut mounts = mounts.chain(injection.targets.iter().flat_map(|it| &it.mounts));
    let is_foreign = |name: &&str| {
        let wanted =
            injection.namesakes.iter().find(|it| it["name"] == *name).and_then(Value::as_object);
        wanted.is_some_and(|it| {
            it.keys().any(|key| !spec.get("volumes").item(name).get(key).exists())
        })
    };
    let name = mounts.find_map(|mount| mount["name"].as_str().filter(is_foreign))?;
    Some(format!("the pod has another type of volume named {name}"))
}

/// A reference can bring an annotation's text, which may be anything, into a label.
fn labels(injection: &Injection) -> Option<String> {
    let is_valid = |value: &str| {
        value.len() <= 63
            && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            && value.trim_matches(['-', '_', '.']) == value
    };
    let (key, _) = injection.labels.iter().find(|(_, value)| !is_valid(value))?;
    Some(format!("the label {key} would get a value that labels cannot have"))
}
