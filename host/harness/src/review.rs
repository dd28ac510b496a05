//! AdmissionReviews to send, and what came back.

use base64::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    objects::{merged, unique},
    tools::repo,
};

/// A whole AdmissionReview.
#[derive(Clone, Debug)]
pub struct Review(pub Value);

impl Review {
    /// A file in `tests/data/reviews`, without its `.json`.
    pub fn recorded(name: &str) -> Self {
        Self(parse(&std::fs::read(repo(&format!("host/tests/data/reviews/{name}.json"))).unwrap()))
    }

    pub fn create(object: Value) -> Self {
        Self::new("CREATE", Value::Null, object)
    }

    pub fn update(old: Value, new: Value) -> Self {
        Self::new("UPDATE", old, new)
    }

    pub fn delete(old: Value) -> Self {
        Self::new("DELETE", old, Value::Null)
    }

    /// Merges these fields into the request.
    pub fn with(self, request: Value) -> Self {
        Self(merged(self.0, json!({"request": request})))
    }

    fn new(operation: &str, old: Value, new: Value) -> Self {
        let subject = if new.is_null() { &old } else { &new };
        let api_version = subject["apiVersion"].as_str().unwrap();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let kind = subject["kind"].as_str().unwrap();
        let plural = format!("{}s", kind.to_lowercase());
        let kind = json!({"group": group, "version": version, "kind": kind});
        let resource = json!({"group": group, "version": version, "resource": plural});
        let mut request = json!({
            "uid": unique("uid"), "operation": operation, "dryRun": false,
            "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "namespace": subject["metadata"]["namespace"].as_str().unwrap_or("default"),
            "userInfo": {"username": "alice", "groups": ["system:authenticated"]},
        });
        if let Some(name) = subject["metadata"].get("name") {
            request["name"] = name.clone();
        }
        (request["oldObject"], request["object"]) = (old, new);
        let mut review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"});
        review["request"] = request;
        Self(review)
    }
}

/// An HTTP reply. The methods that read it as an AdmissionReview insist on status 200.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub version: http::Version,
    pub headers: http::HeaderMap,
    pub text: String,
    /// The object that was sent, where known.
    pub(super) sent: Value,
}

impl Reply {
    pub async fn read(response: reqwest::Response) -> Self {
        Self {
            status: response.status().as_u16(),
            version: response.version(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
            sent: Value::Null,
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        parse(self.text.as_bytes())
    }

    #[track_caller]
    pub fn response(&self) -> Value {
        self.json()["response"].take()
    }

    #[track_caller]
    pub fn allowed(&self) -> bool {
        self.response()["allowed"].as_bool().unwrap()
    }

    /// The message of what must be a denial.
    #[track_caller]
    pub fn denial(&self) -> String {
        assert!(!self.allowed(), "expected a denial: {}", self.text);
        self.response()["status"]["message"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn warnings(&self) -> Vec<String> {
        Option::deserialize(&self.response()["warnings"]).unwrap().unwrap_or_default()
    }

    #[track_caller]
    pub fn patch(&self) -> Option<Value> {
        Some(parse(&BASE64_STANDARD.decode(self.response()["patch"].as_str()?).unwrap()))
    }

    /// The object as admitted: it must be allowed, and its patch must apply.
    #[track_caller]
    pub fn object(&self) -> Value {
        assert!(self.allowed(), "expected to be allowed: {}", self.text);
        let mut object = self.sent.clone();
        if let Some(patch) = self.patch() {
            json_patch::patch(&mut object, &json_patch::Patch::deserialize(patch).unwrap())
                .unwrap();
        }
        object
    }
}

fn parse(json: &[u8]) -> Value {
    let mut parser = serde_json::Deserializer::from_slice(json);
    parser.disable_recursion_limit();
    Value::deserialize(&mut parser).unwrap()
}
