//! The ways to put a patch before an API server. One at a time is registered, for every write.

use std::{collections::HashMap, sync::Arc};

use base64::prelude::*;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    Response,
    oracle::remove,
    server::{Call, Server},
};
use crate::support::{mock::Mock, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    /// Through wadmit, which drops removals.
    Guarded,
    /// Through wadmit, with `allowRemove` for everything.
    GuardedRemoving,
    /// Through wadmit, which drops removals, with `allowInvalid` for everything.
    Unchecked,
    /// Through a webhook that passes the patch on as it is.
    Unguarded,
}

/// Answers with `userInfo.extra.answer`, which has a letter from `a` to `p` for each half of a byte.
const PLUGIN: &str = r#"(module
  (import "wadmit_v1" "request" (func $request (param i32 i32) (result i32)))
  (import "wadmit_v1" "take" (func $take (param i32 i32)))
  (import "wadmit_v1" "respond" (func $respond (param i32 i32)))
  (memory (export "memory") 2)
  (data (i32.const 0) "/userInfo/extra/answer/0{\"allowed\":true}")
  (func (export "wadmit_v1_admit") (local $quoted i32) (local $done i32) (local $at i32)
    (local.set $quoted (call $request (i32.const 0) (i32.const 24)))
    (if (i32.lt_s (local.get $quoted) (i32.const 0))
      (then (call $respond (i32.const 24) (i32.const 16)) (return)))
    (call $take (i32.const 0) (local.get $quoted))
    (loop $next
      (i32.store8 (local.get $done) (i32.or
        (i32.shl (i32.sub (i32.load8_u offset=1 (local.get $at)) (i32.const 97)) (i32.const 4))
        (i32.sub (i32.load8_u offset=2 (local.get $at)) (i32.const 97))))
      (local.set $done (i32.add (local.get $done) (i32.const 1)))
      (local.set $at (i32.add (local.get $at) (i32.const 2)))
      (br_if $next (i32.lt_u (i32.add (local.get $at) (i32.const 2)) (local.get $quoted))))
    (call $respond (i32.const 0) (local.get $done))))"#;

fn answer(patch: &str) -> String {
    let answer = format!(r#"{{"allowed":true,"patch":{patch}}}"#);
    let letters = answer.bytes().flat_map(|byte| [b'a' + (byte >> 4), b'a' + (byte & 15)]);
    String::from_utf8(letters.collect()).unwrap()
}

impl Route {
    pub async fn send(self, server: &Server, call: &Call, patch: &str) -> Response {
        let extra = match self {
            Self::Unguarded => ("patch", BASE64_STANDARD.encode(patch)),
            _ => ("answer", answer(patch)),
        };
        let response = server.send(call, Some(extra)).await;
        // Nor may a call that failed look like a patch that was refused.
        let message = response.body["message"].as_str().unwrap_or_default();
        let is_verdict = response.status != 504 && !message.contains("failed to call webhook");
        assert!(is_verdict, "{response:?}");
        response
    }

    /// Takes the place of the route before it, and waits until that is so.
    async fn register(self, server: &Server, url: String, authority: &Authority) {
        let client = json!({"url": url, "caBundle": BASE64_STANDARD.encode(authority.pem())});
        // Under Ignore, a call that failed would look like a patch that did no harm.
        let webhook = json!({
            "name": "patch.test.wadmit.dev", "clientConfig": client, "failurePolicy": "Fail", "timeoutSeconds": 30,
            "rules": [rule("*", "*/*", &["CREATE", "UPDATE"])], "admissionReviewVersions": ["v1"], "sideEffects": "None",
        });
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "patch"}, "webhooks": [webhook],
        });
        server.cluster.apply(configuration).await.ok();

        let probe = Call::create(&config_map("probe", json!({"a": "b"}))).dry_run();
        let patch = json!([remove("/metadata/labels")]).to_string();
        eventually("the webhook's registration", async || {
            let response = self.send(server, &probe, &patch).await;
            let is_in_force = match self {
                Self::Guarded => response.warnings.contains("dropped removals"),
                _ => response.is_admitted() && response.body["metadata"]["labels"].is_null(),
            };
            if is_in_force { Ok(()) } else { Err(response) }
        })
        .await;
    }
}

/// What wadmit replied.
pub struct Answer {
    pub patch: Option<String>,
    pub warnings: String,
}

impl Answer {
    pub fn is_failure(&self) -> bool {
        self.warnings.contains("failed (bad_patch)") || self.warnings.contains("failed (removal)")
    }
}

/// `wadmit serve`, for the routes that lead through it.
pub struct Guarded {
    host: Host,
    client: reqwest::Client,
}

impl Guarded {
    /// Waits until it has the schemas of these API versions.
    pub async fn start(server: &Server, api_versions: &[&str]) -> Self {
        let groups = api_versions.iter().map(|it| it.split_once('/').map_or("", |it| it.0));
        let rules = Value::from_iter(groups.map(|group| rule(group, "*/*", &["CREATE", "UPDATE"])));
        let hook = |route: Route, keys: Value| {
            let plugin = module("told", merged(json!({"onFailure": "allow"}), keys));
            merged(webhook(&path(route), [plugin]), json!({"rules": rules, "timeoutSeconds": 30}))
        };
        let config = config([
            hook(Route::Guarded, json!({})),
            hook(Route::GuardedRemoving, json!({"allowRemove": [""]})),
            hook(Route::Unchecked, json!({"allowInvalid": [""]})),
        ]);
        let host = Host::with(config).file("told.wasm", wat(PLUGIN));
        let host = host.kubeconfig(&server.cluster.kubeconfig()).start().await;
        for api in api_versions {
            host.wait_for_log_where(|it| it["message"] == "schemas loaded" && it["api"] == *api)
                .await;
        }
        Self { client: host.client(Http::V1), host }
    }

    pub async fn register(&self, server: &Server, route: Route) {
        route.register(server, self.host.url(&path(route)), &self.host.authority).await;
    }

    /// Its answer to an [observed](Unguarded::observe) review, under another `uid`.
    pub async fn ask(&self, route: Route, review: &str, uid: u64, patch: &str) -> Answer {
        let (head, rest) = review.split_once(UID).unwrap();
        let (middle, rest) = rest.split_once('"').unwrap().1.split_once(PATCH).unwrap();
        let (answer, tail) = (answer(patch), rest.split_once('"').unwrap().1);
        let review = format!(r#"{head}{UID}{uid}"{middle}"extra":{{"answer":["{answer}"{tail}"#);
        let request = self.client.post(self.host.url(&path(route))).body(review);
        let request = request.header("content-type", "application/json");
        // On a starved machine a new connection can be too slow for the host to keep.
        let reply = eventually("a reply", async || request.try_clone().unwrap().send().await).await;
        let response = Reply::read(reply).await.response();
        let decode = |text: &str| String::from_utf8(BASE64_STANDARD.decode(text).unwrap()).unwrap();
        let patch = response["patch"].as_str().map(decode);
        let answer = Answer { patch, warnings: response["warnings"].to_string() };
        // A trap or a timeout would pass for a patch that did no harm.
        let has_run = answer.is_failure() || !answer.warnings.contains("failed (");
        assert!(response["allowed"] == true && has_run, "{response}");
        answer
    }

    /// The reason that it logged for each failure, by the `uid` that it was asked under.
    pub fn failures(&self) -> HashMap<u64, String> {
        let failure = |line: Value| {
            Some((line["uid"].as_str()?.parse().ok()?, line["detail"].as_str()?.into()))
        };
        self.host.logs().into_iter().filter_map(failure).collect()
    }
}

fn path(route: Route) -> String {
    format!("/{route:?}").to_lowercase()
}

/// What precedes these in a review. To parse one would take an unoptimised test as long as the API
/// server takes.
const UID: &str = r#""uid":""#;
const PATCH: &str = r#""extra":{"patch":[""#;

/// Answers with `userInfo.extra.patch`.
pub struct Unguarded {
    mock: Mock,
    authority: Authority,
    last_review: Arc<Mutex<String>>,
}

impl Unguarded {
    pub async fn start() -> Self {
        let (authority, last_review) = (Authority::generate(), Arc::<Mutex<String>>::default());
        let seen = last_review.clone();
        let mock = Mock::start(&authority, move |request| {
            let review = mock::text(request);
            let after = |key: &str| Some(review.split_once(key)?.1.split_once('"')?.0);
            let mut response = json!({"uid": after(UID), "allowed": true});
            if let Some(patch) = after(PATCH) {
                response = merged(response, json!({"patchType": "JSONPatch", "patch": patch}));
                review.clone_into(&mut seen.lock());
            }
            let (api_version, kind) = ("admission.k8s.io/v1", "AdmissionReview");
            mock::body(200, json!({"apiVersion": api_version, "kind": kind, "response": response}))
        });
        Self { mock: mock.await, authority, last_review }
    }

    pub async fn register(&self, server: &Server) {
        let url = format!("https://{}/", self.mock.host);
        Route::Unguarded.register(server, url, &self.authority).await;
    }

    /// Keeps a long run's memory bounded.
    pub fn forget(&self) {
        self.mock.forget();
    }

    /// The review that a webhook gets for this call, and what the API server makes of it unpatched.
    pub async fn observe(&self, server: &Server, call: &Call) -> (String, Value) {
        let response = Route::Unguarded.send(server, call, "[]").await;
        assert!(response.is_admitted(), "{} {}: {}", call.path, call.body, response.body);
        (self.last_review.lock().clone(), response.body)
    }
}
