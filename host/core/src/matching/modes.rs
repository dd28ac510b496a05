//! Which mode a plugin is in for one request.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::matcher::{Labels, selects_namespace, selects_object};
use crate::{
    config::{Mode, Override, OverrideState, Plugin},
    names::matches_pattern,
    review::Request,
    selector::Selector,
};

/// A plugin's mode for one request, and where that came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub mode: Mode,
    pub basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// No override matches, so it is the plugin's own mode.
    Own,
    /// The override at this index matches.
    Override(usize),
    /// The override at this index needs labels that are not known, so it is the plugin's own mode.
    Undecided(usize),
}

impl Choice {
    pub fn own(mode: Mode) -> Self {
        Self { mode, basis: Basis::Own }
    }

    pub fn is_undecided(&self) -> bool {
        matches!(self.basis, Basis::Undecided(_))
    }
}

/// A plugin's mode and overrides, ready to be tested.
pub struct Modes {
    own: Mode,
    overrides: Vec<Tests>,
}

struct Tests {
    config: Override,
    namespace_selector: Option<Selector>,
    object_selector: Option<Selector>,
}

impl Modes {
    pub fn new(plugin: &Plugin) -> Self {
        let read = |selector: &Option<LabelSelector>| {
            let read = selector.as_ref().map(Selector::try_from);
            read.transpose().expect("the config's selectors were checked")
        };
        let tests = |config: &Override| Tests {
            namespace_selector: read(&config.namespace_selector),
            object_selector: read(&config.object_selector),
            config: config.clone(),
        };
        Self { own: plugin.mode, overrides: plugin.overrides.iter().map(tests).collect() }
    }

    /// `labels` are those of the request's namespace.
    pub fn choose(&self, request: &Request, labels: &Labels, now: Timestamp) -> Choice {
        for (index, tests) in self.overrides.iter().enumerate() {
            match tests.matches(request, labels, now) {
                Some(true) => {
                    return Choice { mode: tests.config.mode, basis: Basis::Override(index) };
                }
                Some(false) => {}
                None => return Choice { mode: self.own, basis: Basis::Undecided(index) },
            }
        }
        Choice::own(self.own)
    }

    /// Whether some labels on the request's namespace would have the plugin enforced.
    pub fn may_enforce(&self, request: &Request, now: Timestamp) -> bool {
        for tests in &self.overrides {
            let enforces = tests.config.mode == Mode::Enforce;
            match tests.matches(request, &Labels::Unknown, now) {
                Some(true) => return enforces,
                None if enforces => return true,
                Some(false) | None => {}
            }
        }
        self.own == Mode::Enforce
    }
}

impl Tests {
    /// `None` if that depends on labels that are not known.
    fn matches(&self, request: &Request, labels: &Labels, now: Timestamp) -> Option<bool> {
        let Override { namespaces, names, users, groups, .. } = &self.config;
        let lists = |all: &[String], text: &str| all.iter().any(|it| matches_pattern(it, text));
        let namespace = request.namespace();
        // Unlike a webhook's selector, a test of the namespace never matches what is in none.
        let needs_namespace = !namespaces.is_empty() || self.namespace_selector.is_some();
        let holds = self.config.state(now) != OverrideState::Ended
            && !(needs_namespace && namespace.is_empty())
            && (namespaces.is_empty() || lists(namespaces, &namespace))
            && (names.is_empty() || lists(names, &name(request)))
            && (users.is_empty() || lists(users, &request.username()))
            && (groups.is_empty() || request.groups().any(|group| lists(groups, &group)))
            && self.object_selector.as_ref().is_none_or(|it| selects_object(it, request));
        match &self.namespace_selector {
            Some(selector) if holds => selects_namespace(selector, request, labels),
            Some(_) | None => Some(holds),
        }
    }
}

/// The part of a name that is still to be generated is written `*`, which only a `*` matches.
fn name(request: &Request) -> String {
    let text = |key| request.object()?.get("metadata")?.text(key).filter(|it| !it.is_empty());
    match (text("name"), text("generateName")) {
        (None, Some(prefix)) => format!("{prefix}*"),
        _ => request.display_name().into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::{Value, json};

    use super::*;
    use crate::config::Source;

    fn modes(mode: &str, overrides: Value) -> Modes {
        let plugin = json!({"module": "p.wasm", "mode": mode, "overrides": overrides});
        let text = json!({"webhooks": [{"path": "/p", "plugins": [plugin]}]}).to_string();
        let source = Source::parse(text.as_bytes(), Path::new("c.yaml")).unwrap();
        Modes::new(&source.config.webhooks[0].plugins[0])
    }

    /// The creation of the pod `web-1` in `team-a` by `ci:bot`, with changes.
    fn request(changes: Value) -> Request {
        let mut review = json!({
            "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
            "request": {
                "uid": "u", "operation": "CREATE", "namespace": "team-a",
                "resource": {"group": "", "version": "v1", "resource": "pods"},
                "userInfo": {"username": "ci:bot", "groups": ["all", "builders"]},
                "object": {"metadata": {"name": "web-1", "labels": {"app": "web"}}},
            },
        });
        json_patch::merge(&mut review["request"], &changes);
        Request::parse(review.to_string().into_bytes()).unwrap()
    }

    fn gold() -> Labels {
        Labels::of(&json!({"metadata": {"labels": {"tier": "gold"}}}))
    }

    fn now() -> Timestamp {
        "2027-03-01T12:00:00Z".parse().unwrap()
    }

    #[test]
    fn an_override_matches_when_all_of_its_tests_hold() {
        let labelled = |key: &str, value| json!({"matchLabels": {key: value}});
        let unlabelled = json!({"matchExpressions": [{"key": "x", "operator": "DoesNotExist"}]});
        let generated = json!({"object": {"metadata": {"name": null, "generateName": "web-"}}});
        let old = json!({"metadata": {"name": "web-1", "labels": {"app": "web"}}});
        let deleted = json!({"operation": "DELETE", "object": null, "oldObject": old});
        let (same, cluster_wide) = (json!({}), json!({"namespace": null}));
        let namespace = json!({"resource": {"resource": "namespaces"}});
        for (mut tests, changes, expected) in [
            (json!({}), &same, true),
            (json!({"namespaces": ["other", "team-*"]}), &same, true),
            (json!({"namespaces": ["team"]}), &same, false),
            (json!({"namespaces": ["*"]}), &cluster_wide, false),
            (json!({"namespaceSelector": labelled("tier", "gold")}), &same, true),
            (json!({"namespaceSelector": labelled("tier", "tin")}), &same, false),
            (json!({"namespaceSelector": unlabelled}), &cluster_wide, false),
            (json!({"namespaceSelector": labelled("app", "web")}), &namespace, true),
            (json!({"objectSelector": labelled("app", "web")}), &deleted, true),
            (json!({"objectSelector": labelled("app", "db")}), &same, false),
            (json!({"names": ["web-1"]}), &deleted, true),
            (json!({"names": ["web-*"]}), &generated, true),
            (json!({"names": ["web-", "*-"]}), &generated, false),
            (json!({"users": ["ci:*"], "groups": ["builders"]}), &same, true),
            (json!({"users": ["ci:*"], "groups": ["admins"]}), &same, false),
            (json!({"users": ["ci"], "groups": ["builders"]}), &same, false),
            (json!({"until": "2027-03-01"}), &same, true),
            (json!({"until": "2027-02-28"}), &same, false),
            (json!({"until": "2027-03-01T12:00:01Z"}), &same, true),
            (json!({"until": "2027-03-01T13:00:00+01:00"}), &same, false),
        ] {
            tests["mode"] = json!("warn");
            let modes = modes("enforce", json!([tests]));
            let choice = modes.choose(&request(changes.clone()), &gold(), now());
            assert_eq!(choice.mode == Mode::Warn, expected, "{tests} on {changes}");
        }
    }

    #[test]
    fn the_first_match_counts_and_one_that_cannot_be_told_leaves_the_plugins_own_mode() {
        let modes = modes(
            "shadow",
            json!([
                {"users": ["admin"], "mode": "skip", "reason": "on call"},
                {"namespaces": ["team-*"], "namespaceSelector": {"matchLabels": {"tier": "gold"}}, "mode": "enforce"},
                {"mode": "warn"},
            ]),
        );
        let (admin, elsewhere) =
            (json!({"userInfo": {"username": "admin"}}), json!({"namespace": "other"}));
        for (changes, labels, mode, basis, may_enforce) in [
            (admin, Labels::Unknown, Mode::Skip, Basis::Override(0), false),
            (json!({}), gold(), Mode::Enforce, Basis::Override(1), true),
            (json!({}), Labels::of(&json!({})), Mode::Warn, Basis::Override(2), true),
            (json!({}), Labels::Unknown, Mode::Shadow, Basis::Undecided(1), true),
            (elsewhere, Labels::Unknown, Mode::Warn, Basis::Override(2), false),
        ] {
            let request = request(changes);
            assert_eq!(modes.choose(&request, &labels, now()), Choice { mode, basis });
            assert_eq!(modes.may_enforce(&request, now()), may_enforce);
        }
    }
}
