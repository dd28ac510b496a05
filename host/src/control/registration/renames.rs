//! A path that leaves the config as others enter it may have been renamed. It is unregistered when
//! they are registered: any sooner and neither would be called, any later and both would.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::Content;
use crate::control::replicas::{Reports, Route};

#[derive(Default)]
pub(super) struct Renames {
    /// `None` at first, when it is the registration that shows what the config had before.
    wanted: Option<BTreeSet<Route>>,
    registered: BTreeSet<Route>,
    /// For each path on its way out, those that take its place.
    successors: BTreeMap<Route, BTreeSet<Route>>,
}

impl Renames {
    /// `are_related` says whether two paths are from the same team's files.
    pub fn observe(
        &mut self,
        wanted: BTreeSet<Route>,
        registered: BTreeSet<Route>,
        are_related: impl Fn(&str, &str) -> bool,
    ) {
        let before = self.wanted.take().unwrap_or_else(|| registered.clone());
        for gone in before.difference(&wanted) {
            let new = wanted.difference(&before).filter(|new| are_related(&gone.path, &new.path));
            let new = BTreeSet::from_iter(new.cloned());
            // A path that is renamed again before it was registered passes its place on.
            for successors in self.successors.values_mut().filter(|it| it.contains(gone)) {
                successors.extend(new.clone());
            }
            self.successors.insert(gone.clone(), new);
        }
        self.successors.retain(|gone, successors| {
            successors.retain(|it| wanted.contains(it));
            registered.contains(gone) && !wanted.contains(gone) && !successors.is_empty()
        });
        (self.wanted, self.registered) = (Some(wanted), registered);
    }

    /// Makes `next`, which is to replace `current`, keep or drop each such path. Says which it keeps.
    pub fn apply(
        &self,
        mutating: bool,
        next: &mut Content,
        current: &Content,
        replicas: &Reports,
    ) -> Vec<String> {
        let place = |content: &Content, path: &str| {
            content.entries.iter().position(|it| it.path() == Some(path))
        };
        let mut waiting = Vec::new();
        for (gone, successors) in self.successors.iter().filter(|(it, _)| it.mutating == mutating) {
            let path = &gone.path;
            let missing = successors.iter().find(|it| match it.mutating == mutating {
                true => place(next, &it.path).is_none(),
                false => !self.registered.contains(it),
            });
            match (missing, place(current, path), place(next, path)) {
                (Some(missing), Some(index), None) => {
                    next.entries
                        .insert(index.min(next.entries.len()), current.entries[index].clone());
                    next.written
                        .extend(current.written.get(path).map(|it| (path.clone(), it.clone())));
                    next.amended.clone_from(&current.amended);
                    waiting.push(format!(
                        "{path} stays registered until {} is, in case it was renamed",
                        missing.path
                    ));
                }
                (None, _, Some(index)) if replicas.values().all(|it| it.entry(gone).is_none()) => {
                    next.entries.remove(index);
                    next.written.remove(path);
                }
                _ => {}
            }
        }
        waiting
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::entry::Entry, *};

    /// Paths that start with `/v` are validating.
    fn routes(paths: &str) -> BTreeSet<Route> {
        let route = |path: &str| Route { path: path.into(), mutating: !path.starts_with("/v") };
        paths.split_whitespace().map(route).collect()
    }

    fn content(paths: &str) -> Content {
        let mutating = routes(paths).into_iter().filter(|it| it.mutating);
        let entry = |it: Route| Entry(json!({"clientConfig": {"service": {"path": it.path}}}));
        Content { entries: mutating.map(entry).collect(), ..Content::default() }
    }

    #[test]
    fn a_path_goes_exactly_when_those_that_came_in_the_same_edit_are_registered() {
        for (configs, registered, planned, expected) in [
            (&["/a", "/b"][..], "/a", "", "/a"),
            (&["/a", "/b"], "/a", "/b", "/b"),
            (&["/a", "/b", "/c"], "/a", "", "/a"),
            (&["/a", "/b", ""], "/a", "", ""),
            // After a restart, the planner would keep both for a while.
            (&["/b"], "/a", "/a /b", "/b"),
            (&["/a", "/v"], "/a", "", "/a"),
            (&["/a", "/v"], "/a /v", "", ""),
            // An earlier edit, or another team's, holds up no removal.
            (&["/a", "/a /b", "/b"], "/a", "", ""),
            (&["/a", "/team/b"], "/a", "", ""),
        ] {
            let mut renames = Renames::default();
            for config in configs {
                let are_related =
                    |a: &str, b: &str| a.starts_with("/team") == b.starts_with("/team");
                renames.observe(routes(config), routes(registered), are_related);
            }
            let mut next = content(planned);
            renames.apply(true, &mut next, &content(registered), &Reports::new());
            assert_eq!(next, content(expected), "{configs:?} from {registered:?}");
        }
    }
}
