//! The guard, through its public functions. The `json-patch` crate is the oracle for every patch
//! that it sends.

mod applying;
mod bounds;
mod cases;
mod deletion;
mod field_reports;
mod generate;
mod identities;
mod kinds;
mod owned;
mod properties;
mod refusals;
mod removals;
mod schemas;
mod validation;

use serde_json::{Value, json};

use super::{oracle::*, *};
use crate::json::Document;
use crate::review::Request;

/// One object on its way through the guard.
#[derive(Clone)]
struct Trial<'s> {
    object: Value,
    old: Value,
    operation: &'static str,
    subresource: &'static str,
    validating: bool,
    allow: Vec<String>,
    allow_invalid: Vec<String>,
    schema: Option<&'s Schema>,
    minor: Option<u32>,
    /// The version of the kind that the client wrote.
    asked_version: &'static str,
}

#[derive(Debug, PartialEq)]
struct Outcome {
    object: Value,
    /// The operations that were sent.
    sent: Vec<Value>,
    dropped: Vec<String>,
}

fn creating<'s>(object: Value) -> Trial<'s> {
    let (operation, subresource, allow) = ("CREATE", "", Vec::new());
    Trial {
        object,
        old: Value::Null,
        operation,
        subresource,
        validating: false,
        allow,
        allow_invalid: Vec::new(),
        schema: None,
        minor: None,
        asked_version: "v1",
    }
}

/// A custom resource, of which the guard knows nothing.
fn widget<'s>(spec: Value) -> Trial<'s> {
    creating(
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec}),
    )
}

fn pod<'s>(spec: Value) -> Trial<'s> {
    creating(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec}))
}

fn document(value: &Value) -> Document {
    Document::parse(value.to_string()).unwrap()
}

impl Trial<'_> {
    fn allowing(self, pointers: &[&str]) -> Self {
        Self { allow: pointers.iter().map(|pointer| pointer.to_string()).collect(), ..self }
    }

    fn with_metadata(mut self, metadata: Value) -> Self {
        json_patch::merge(&mut self.object["metadata"], &metadata);
        self
    }

    /// An UPDATE that so far changes nothing.
    fn updating(self) -> Self {
        Self { operation: "UPDATE", old: self.object.clone(), ..self }
    }

    #[track_caller]
    fn ok(&self, ops: &[Value]) -> Outcome {
        self.run(&ops.into()).unwrap_or_else(|bad| panic!("{bad}: {}", Value::from(ops)))
    }

    /// The resulting `spec`.
    #[track_caller]
    fn spec(&self, ops: &[Value]) -> Value {
        self.ok(ops).object["spec"].take()
    }

    #[track_caller]
    fn has_own_effect(&self, ops: &[Value]) {
        let outcome = self.ok(ops);
        assert_eq!(Some(outcome.object), applied(&self.object, ops));
        assert_eq!(outcome.dropped, [""; 0]);
    }

    #[track_caller]
    fn only_drops(&self, ops: &[Value], dropped: &[&str]) {
        let outcome = self.ok(ops);
        assert_eq!(outcome.object, self.object);
        assert_eq!(outcome.dropped, dropped);
    }

    #[track_caller]
    fn fails(&self, ops: &[Value], because: &str) {
        let message = self.run(&ops.into()).expect_err(because).to_string();
        assert!(message.contains(because), "{message}");
    }

    /// Adds each value at its path, alone. It must fail for a reason with the given text, or if that
    /// is empty have its own effect.
    #[track_caller]
    fn judges<const N: usize>(&self, cases: [(&str, Value, &str); N]) {
        for (path, value, because) in cases {
            match because {
                "" => self.has_own_effect(&[add(path, value)]),
                _ => self.fails(&[add(path, value)], because),
            }
        }
    }

    fn request(&self) -> Request {
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "1", "operation": self.operation, "subResource": self.subresource, "namespace": "team",
            "kind": {"group": "", "version": "v1", "kind": self.object["kind"]},
            "requestKind": {"version": self.asked_version},
            "object": self.object, "oldObject": self.old,
        }});
        Request::parse(review.to_string().into_bytes()).unwrap()
    }

    /// For what `serde_json::Value` cannot hold, or only slowly.
    fn text(&self, object: &str, patch: &str) -> Result<Guarded, BadPatch> {
        guard(Proposal {
            write_object: true,
            context: Context { request: &self.request(), schema: self.schema, minor: self.minor },
            object: Document::parse(object).unwrap().root(),
            patch: Document::parse(patch).unwrap().root(),
            omits_zeros: false,
            validating: self.validating,
            allow_remove: &PointerSet::new(&self.allow),
            allow_invalid: &PointerSet::new(&self.allow_invalid),
            may_be_repaired: false,
        })
    }

    /// Also holds the guard to what is true of every patch that it sends.
    fn run(&self, patch: &Value) -> Result<Outcome, BadPatch> {
        let Guarded { change, dropped, .. } =
            self.text(&self.object.to_string(), &patch.to_string())?;
        for pointer in &dropped {
            assert!(self.object.pointer(pointer).is_some(), "{pointer} was never there: {patch}");
        }
        let Some(change) = change else {
            return Ok(Outcome { object: self.object.clone(), sent: Vec::new(), dropped });
        };
        let object: Value = serde_json::from_str(&change.object).unwrap();
        let sent: Vec<Value> = serde_json::from_str(&change.patch).unwrap();
        assert_eq!(applied(&self.object, &sent).as_ref(), Some(&object), "{}", change.patch);
        assert_ne!(object, self.object, "{} changes nothing", change.patch);
        for op in &sent {
            let allowed = op["op"] == "remove" && self.covers(op["path"].as_str().unwrap());
            assert!(allowed || op["op"] == "add" || op["op"] == "replace", "sent {op} for {patch}");
        }
        Ok(Outcome { object, sent, dropped })
    }

    fn covers(&self, pointer: &str) -> bool {
        self.allow.iter().any(|pattern| {
            let mut segments = pointer.split('/');
            pattern
                .split('/')
                .all(|want| segments.next().is_some_and(|is| want == "*" || want == is))
        })
    }
}
