//! What the API server is told.
//!
//! A denial in a reply that Kubernetes finds malformed is lost under `failurePolicy: Ignore`, so
//! the envelope is built here alone, from the request that it answers.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{notes::Notes, request::Request};
use crate::json::write_string;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// With the JSON Patch to apply, if anything changed.
    Allow(Option<String>),
    Deny {
        code: u16,
        message: String,
    },
    /// No decision: one line that says why, for the registration's `failurePolicy` to settle.
    Error(String),
}

impl Decision {
    /// A denial. Kubernetes passes any code on to its client, and panics on one above 999.
    pub fn deny(code: Option<i64>, mut message: String) -> Self {
        let code = code.filter(|code| (400..=599).contains(code)).unwrap_or(403) as u16;
        message.truncate(message.floor_char_boundary(crate::limits::DENIAL_BYTES));
        Self::Deny { code, message }
    }

    /// Its place among allowed, mutated, denied and error.
    pub fn index(&self) -> usize {
        match self {
            Self::Allow(patch) => usize::from(patch.is_some()),
            Self::Deny { .. } => 2,
            Self::Error(_) => 3,
        }
    }
}

#[derive(Debug)]
pub struct Reply {
    pub decision: Decision,
    pub notes: Notes,
}

impl Reply {
    /// The AdmissionReview that answers `request`, or the text of an HTTP 500.
    pub fn to_review(&self, request: &Request) -> Result<String, &str> {
        let mut out = String::with_capacity(512);
        out.extend([r#"{"apiVersion":""#, request.version().api_version()]);
        out.push_str(r#"","kind":"AdmissionReview","response":{"uid":"#);
        write_string(&mut out, &request.uid());
        match &self.decision {
            Decision::Error(cause) => return Err(cause),
            Decision::Allow(None) => out.push_str(r#","allowed":true"#),
            Decision::Allow(Some(patch)) => {
                out.push_str(r#","allowed":true,"patchType":"JSONPatch","patch":""#);
                BASE64_STANDARD.encode_string(patch, &mut out);
                out.push('"');
            }
            Decision::Deny { code, message } => {
                out.push_str(&format!(r#","allowed":false,"status":{{"code":{code},"message":"#));
                write_string(&mut out, message);
                if !self.notes.causes.is_empty() {
                    let causes = self.notes.causes.iter();
                    let causes =
                        causes.map(|(field, text)| json!({"field": field, "message": text}));
                    let details = json!({"causes": Vec::from_iter(causes)});
                    out.push_str(&format!(r#","details":{details}"#));
                }
                out.push('}');
            }
        }
        let warnings = self.notes.warnings();
        if !warnings.is_empty() {
            out.push_str(&format!(r#","warnings":{}"#, json!(warnings)));
        }
        let annotations = self.notes.audit_annotations();
        for (index, (key, value)) in annotations.iter().enumerate() {
            out.push_str(if index == 0 { r#","auditAnnotations":{"# } else { "," });
            write_string(&mut out, key);
            out.push(':');
            write_string(&mut out, value);
        }
        if !annotations.is_empty() {
            out.push('}');
        }
        out.push_str("}}");
        Ok(out)
    }
}
