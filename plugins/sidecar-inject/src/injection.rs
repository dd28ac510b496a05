//! What one pod gets. It is worked out whole before the pod is edited.

use wadmit_sdk::{Field, Request, Result, Value};

use crate::{
    budget,
    settings::{Item, Position, Settings, Shape},
    template::Scope,
};

pub struct Injection<'r> {
    pub init_containers: Vec<Value>,
    pub containers: Vec<Value>,
    pub volumes: Vec<Value>,
    /// Those of the settings' volumes whose names the pod has.
    pub namesakes: Vec<Value>,
    pub targets: Vec<Target<'r>>,
    pub labels: Vec<(String, String)>,
    annotations: Vec<(String, String)>,
}

/// One of the pod's own containers, and what it gets.
pub struct Target<'r> {
    pub container: Field<'r>,
    pub mounts: Vec<Value>,
    env: Vec<Value>,
    /// The variables that may override one from `envFrom`, each with why that is unknown.
    doubts: Vec<String>,
}

impl<'r> Injection<'r> {
    pub fn plan(request: &Request, settings: &Settings, scope: &Scope<'r>) -> Result<Self> {
        let pod = scope.pod;
        let mut targets: Vec<_> = match &settings.target_containers {
            Some(names) => {
                let is_named = |it: &Field| names.iter().any(|name| has_name(*it, name));
                pod.containers().filter(is_named).collect()
            }
            None => pod.at("spec.containers").items().collect(),
        };
        // When the pod comes back for a second look, the sidecars are among its containers.
        for sidecar in settings.init_containers.iter().chain(&settings.containers) {
            let name = sidecar.identity(scope)?;
            targets.retain(|container| !has_name(*container, &name));
        }
        let targets = targets.into_iter().map(|it| Target::plan(it, request, settings, scope));

        let has_container = |name: &str| pod.container(name).is_some();
        let has_volume = |name: &str| pod.at("spec.volumes").item(name).exists();
        let [labels, annotations] =
            [(pod.labels(), &settings.labels), (pod.annotations(), &settings.annotations)].map(
                |(map, entries)| {
                    let missing = entries.iter().filter(|(key, _)| !map.get(*key).exists());
                    missing
                        .map(|(key, value)| Ok((key.clone(), value.expand(scope)?)))
                        .collect::<Result<_>>()
                },
            );
        Ok(Self {
            init_containers: missing(&settings.init_containers, scope, has_container)?,
            containers: missing(&settings.containers, scope, has_container)?,
            volumes: missing(&settings.volumes, scope, has_volume)?,
            namesakes: missing(&settings.volumes, scope, |name| !has_volume(name))
                .unwrap_or_default(),
            targets: targets.collect::<Result<_>>()?,
            labels: labels?,
            annotations: annotations?,
        })
    }

    pub fn apply(self, request: &Request, settings: &Settings) -> Result<()> {
        let pod = request.object();
        let spec = pod.get("spec");
        let was_guaranteed = budget::is_guaranteed(pod);
        let first = settings.init_containers_position == Position::First;
        for (list, containers, first) in [
            ("initContainers", self.init_containers, first),
            ("containers", self.containers, false),
        ] {
            let start = if first { 0 } else { spec.get(list).items().len() };
            for (at, container) in (start..).zip(containers) {
                budget::fit(spec.get(list).insert(at, container)?, request)?;
            }
        }
        if was_guaranteed && !budget::is_guaranteed(pod) {
            request.warn(
                "the pod is no longer Guaranteed, because a sidecar's requests are not its limits",
            );
        }
        for Target { container, mounts, env, doubts } in self.targets {
            if !container.add_env(&env)? {
                let name = container.get("name").str().unwrap_or_default();
                request.warn(format!(
                    "an injected variable of {name} refers to a later one, and will not be expanded"
                ));
            }
            push_all(container.get("volumeMounts"), mounts)?;
            doubts.into_iter().for_each(|doubt| request.warn(doubt));
        }
        push_all(spec.get("volumes"), self.volumes)?;

        // Kubernetes refuses the field on these pods.
        let can_share =
            spec.get("hostPID").bool() != Some(true) && spec.at("os.name").str() != Some("windows");
        if let Some(share) = settings.share_process_namespace.filter(|_| can_share) {
            spec.get("shareProcessNamespace").set_default(share)?;
        }
        for (map, entries) in [(pod.labels(), self.labels), (pod.annotations(), self.annotations)] {
            entries.into_iter().try_for_each(|(key, value)| map.get(&key).set(value))?;
        }
        Ok(())
    }
}

impl<'r> Target<'r> {
    fn plan(
        container: Field<'r>,
        request: &Request,
        settings: &Settings,
        scope: &Scope,
    ) -> Result<Self> {
        let mut doubts = Vec::new();
        let has_variable = |name: &str| {
            container.get("env").item(name).exists()
                || request.lookup().env_from(container, name).unwrap_or_else(|error| {
                    let container = container.get("name").str().unwrap_or_default();
                    doubts.push(format!(
                        "the injected {name} overrides any that {container} gets from envFrom, \
                         which could not be read: {error}"
                    ));
                    false
                })
        };
        let env = missing(&settings.env, scope, has_variable)?;
        let mounts = missing(&settings.volume_mounts, scope, |path| is_taken(container, path))?;
        Ok(Self { container, mounts, env, doubts })
    }
}

fn has_name(container: Field, name: &str) -> bool {
    container.get("name").str() == Some(name)
}

/// Kubernetes takes `/data` beside `/data/`, but one then hides the other.
fn is_taken(container: Field, path: &str) -> bool {
    let paths = |list, key| container.get(list).items().filter_map(move |it| it.get(key).str());
    paths("volumeMounts", "mountPath")
        .chain(paths("volumeDevices", "devicePath"))
        .any(|own| own.trim_matches('/') == path.trim_matches('/'))
}

/// The items whose identity the pod does not have, as they are for this pod.
fn missing<S: Shape>(
    items: &[Item<S>],
    scope: &Scope,
    mut has: impl FnMut(&str) -> bool,
) -> Result<Vec<Value>> {
    let mut missing = Vec::new();
    for item in items {
        if !has(&item.identity(scope)?) {
            missing.push(item.expand(scope)?);
        }
    }
    Ok(missing)
}

fn push_all(list: Field, items: Vec<Value>) -> Result<()> {
    items.into_iter().try_for_each(|item| list.push(item).map(drop))
}
