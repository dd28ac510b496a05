//! Whether a starting replica may take traffic.

use std::collections::BTreeSet;

use super::replicas::{ReplicaReport, Reports, Route};

/// Why it may not, if some ready peer would answer a request that it would fail.
///
/// With no such peer there is nothing to wait for: staying unready would only take the paths that
/// it does serve down as well. Nor does it wait for a path that is not `awaited`.
pub(super) fn obstacle(
    me: &ReplicaReport,
    replicas: &Reports,
    registered: &BTreeSet<Route>,
    awaited: impl Fn(&str) -> bool,
) -> Option<String> {
    replicas.iter().filter(|(_, peer)| peer.ready).find_map(|(id, peer)| {
        let path =
            peer.answers.iter().filter(|path| peer.serves(path) && awaited(path)).find(|path| {
                let is_called = registered.iter().any(|route| route.path == **path)
                // It has just been unregistered, which not every API server may have heard.
                || peer.wants.iter().all(|want| want.route.path != **path);
                me.impaired.contains(path) || is_called && !me.answers.contains(path)
            })?;
        Some(if me.impaired.contains(path) {
            format!("a fail-closed plugin of {path} does not load here, and replica {id} serves it")
        } else {
            format!("{path} is still called and is not in this config, and replica {id} serves it")
        })
    })
}

/// Why it may not, if a ready peer runs a plugin whose module it could not pull. That holds for a
/// fail-open plugin too, or each new replica in a registry's outage would silently skip it.
pub(super) fn unpulled(
    me: &ReplicaReport,
    replicas: &Reports,
    awaited: impl Fn(&str) -> bool,
) -> Option<String> {
    me.unpulled.iter().filter(|(path, _)| awaited(path)).find_map(|plugin @ (path, name)| {
        let has_it = |peer: &ReplicaReport| peer.serves(path) && !peer.unpulled.contains(plugin);
        let (id, _) = replicas.iter().find(|(_, peer)| peer.ready && has_it(peer))?;
        Some(format!("plugin {name} of {path} cannot be pulled here, and replica {id} serves it"))
    })
}

#[cfg(test)]
mod tests {
    use super::{super::replicas::Want, *};

    fn route(path: &str) -> Route {
        Route { path: path.into(), mutating: true }
    }

    fn serving(paths: &[&str]) -> ReplicaReport {
        ReplicaReport {
            ready: true,
            wants: paths
                .iter()
                .map(|path| Want { route: route(path), entry: "1".into() })
                .collect(),
            answers: paths.iter().map(|&path| path.into()).collect(),
            ..ReplicaReport::default()
        }
    }

    fn waits(me: &ReplicaReport, peer: ReplicaReport, registered: &[&str]) -> bool {
        let registered = registered.iter().map(|path| route(path)).collect();
        obstacle(me, &Reports::from([("peer".into(), peer)]), &registered, |_| true).is_some()
    }

    #[test]
    fn a_replica_waits_while_a_peer_answers_a_called_path_that_it_lacks() {
        let (me, peer) = (serving(&["/a"]), serving(&["/a", "/b"]));
        assert!(waits(&me, peer.clone(), &["/a", "/b"]));
        assert!(!waits(&me, peer.clone(), &["/a"]));
        assert!(waits(&me, ReplicaReport { wants: me.wants.clone(), ..peer.clone() }, &["/a"]));
        assert!(!waits(&me, ReplicaReport { ready: false, ..peer }, &["/a", "/b"]));
    }

    #[test]
    fn a_replica_waits_while_a_peer_has_a_module_that_it_cannot_pull() {
        let lacking = |names: &[&str]| ReplicaReport {
            unpulled: names.iter().map(|&name| ("/a".into(), name.into())).collect(),
            ..serving(&["/a"])
        };
        let waits = |peer| {
            unpulled(&lacking(&["x", "y"]), &Reports::from([("peer".into(), peer)]), |_| true)
                .is_some()
        };
        assert!(waits(lacking(&["x"])));
        assert!(!waits(lacking(&["x", "y"])));
        assert!(!waits(serving(&["/b"])));
        assert!(!waits(ReplicaReport { ready: false, ..lacking(&[]) }));
    }

    #[test]
    fn a_replica_waits_while_a_peer_serves_a_fail_closed_plugin_that_it_cannot_load() {
        let impaired = ReplicaReport { impaired: vec!["/a".into()], ..serving(&["/a"]) };
        assert!(waits(&impaired, serving(&["/a"]), &["/a"]));
        assert!(!waits(&impaired, impaired.clone(), &["/a"]));
        assert!(!waits(&impaired, serving(&[]), &["/a"]));
    }
}
