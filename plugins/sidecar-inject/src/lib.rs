//! Adds sidecars, volumes and variables to chosen pods.

mod settings;
mod template;

use wadmit_sdk::{Field, Level, LookupError, Miss, Operation, Owner, Request, Result, allow};

use settings::{Ancestor, Item, Position, Settings};
use template::Scope;

wadmit_sdk::plugin!(admit);

fn admit(request: &Request, settings: &Settings) -> Result {
    let pod = request.object();
    let creates_pod = request.operation() == Operation::Create
        && (request.group(), request.kind()) == ("", "Pod");
    let chosen = creates_pod
        && settings.selector.as_ref().is_none_or(|selector| selector.matches(pod.labels()))
        && !settings.opt_out.matches(pod.labels())
        // The kubelet runs a static pod from its file, whatever its mirror says.
        && pod.annotation("kubernetes.io/config.mirror").is_none();
    if !chosen {
        return allow();
    }
    let owner = match &settings.ancestor {
        None => pod.controller(),
        Some(wanted) => match find_ancestor(request, wanted)? {
            None => return allow(),
            found => found,
        },
    };
    inject(pod, settings, &Scope { namespace: request.namespace(), pod, owner })?;
    request.log(Level::Debug, format!("injected into {}", request.name_or_prefix()));
    allow()
}

/// A chain of owners that is broken, or leaves the granted kinds, does not lead to the ancestor.
fn find_ancestor<'r>(request: &'r Request, wanted: &Ancestor) -> Result<Option<Owner<'r>>> {
    for ancestor in request.lookup().ancestors() {
        match ancestor {
            Ok(ancestor) if wanted.is(ancestor) => return Ok(Some(ancestor)),
            Ok(_) => {}
            Err(error @ LookupError { miss: Miss::NotFound | Miss::NotGranted, .. }) => {
                request.log(
                    Level::Debug,
                    format!("the owners of {} end here: {error}", request.name_or_prefix()),
                );
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(None)
}

fn inject(pod: Field, settings: &Settings, scope: &Scope) -> Result<()> {
    let spec = pod.get("spec");
    let targets: Vec<_> = match &settings.target_containers {
        Some(names) => names.iter().filter_map(|name| pod.container(name)).collect(),
        None => spec.get("containers").items().collect(),
    };
    let mut injected = Vec::new();
    let first = settings.init_containers_position == Position::First;
    for (list, containers, first) in [
        ("initContainers", &settings.init_containers, first),
        ("containers", &settings.containers, false),
    ] {
        let list = spec.get(list);
        let mut at = if first { 0 } else { list.items().len() };
        for container in containers {
            let name = container.identity(scope)?;
            if pod.container(&name).is_none() {
                list.insert(at, container.expand(scope)?)?;
                at += 1;
            }
            injected.push(name);
        }
    }
    // When the pod comes back for a second look, the sidecars are among its containers.
    let is_own =
        |container: &Field| injected.iter().all(|name| container.get("name").str() != Some(name));
    for container in targets.into_iter().filter(is_own) {
        add_missing(container.get("env"), &settings.env, scope)?;
        add_missing(container.get("volumeMounts"), &settings.volume_mounts, scope)?;
    }
    add_missing(spec.get("volumes"), &settings.volumes, scope)?;

    // Kubernetes refuses the field on these pods.
    let can_share =
        spec.get("hostPID").bool() != Some(true) && spec.at("os.name").str() != Some("windows");
    if let Some(share) = settings.share_process_namespace.filter(|_| can_share) {
        spec.get("shareProcessNamespace").set(share)?;
    }
    for (map, entries) in
        [(pod.labels(), &settings.labels), (pod.annotations(), &settings.annotations)]
    {
        for (key, value) in entries.iter().filter(|(key, _)| !map.get(*key).exists()) {
            map.get(key).set(value.expand(scope)?)?;
        }
    }
    Ok(())
}

fn add_missing<S: settings::Shape>(list: Field, items: &[Item<S>], scope: &Scope) -> Result<()> {
    for item in items {
        let place = list.find(S::IDENTITY, &item.identity(scope)?);
        if !place.exists() {
            place.set(item.expand(scope)?)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
