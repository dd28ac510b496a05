//! A plugin's decision, the same whichever ABI carried it.

use crate::{
    failure::{Cause, Failure},
    json::{Document, Kind, Node, NodeId},
};

#[derive(Debug)]
pub struct Answer {
    pub verdict: Verdict,
    pub warnings: Vec<String>,
    pub audit_annotations: Vec<(String, String)>,
}

#[derive(Debug)]
pub enum Verdict {
    Allow(Option<Patch>),
    Deny { message: Option<String>, code: Option<i64> },
}

/// A non-empty list of what should be JSON Patch operations. The guard has not seen it yet.
#[derive(Debug)]
pub struct Patch {
    document: Document,
    ops: NodeId,
    /// Whether its writer's types may leave out a `0` or a `false` that they were given.
    pub omits_zeros: bool,
}

impl Patch {
    pub fn new(document: Document, ops: NodeId) -> Self {
        Self { document, ops, omits_zeros: false }
    }

    pub fn omitting_zeros(self) -> Self {
        Self { omits_zeros: true, ..self }
    }

    pub fn ops(&self) -> Node<'_> {
        self.document.node(self.ops)
    }
}

/// No reply can carry more warnings or audit annotations than this, so no more are read.
const NOTES: usize = 512;

pub fn malformed(detail: impl std::fmt::Display) -> Failure {
    Failure::new(Cause::Answer, format!("malformed answer: {detail}"))
}

impl Answer {
    /// Parses what a guest answered. Text that is not UTF-8 is mended, so that a denial that
    /// quotes a cut-off string is still a denial.
    pub fn parse(bytes: Vec<u8>) -> Result<Document, Failure> {
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        Document::parse(text).map_err(malformed)
    }

    /// Reads what the ABIs have in common, which is all but the patch.
    ///
    /// A denial stands whatever else is wrong with the answer: a failure might be allowed.
    pub fn read(root: Node<'_>, allowed_key: &str, audit_key: &str) -> Result<Self, Failure> {
        let allowed = root.get(allowed_key).and_then(Node::as_bool);
        let allowed =
            allowed.ok_or_else(|| malformed(format!("`{allowed_key}` must be true or false")))?;
        let warnings = root.get("warnings").and_then(Node::non_null);
        let audit = root.get(audit_key).and_then(Node::non_null);
        let is_text = |node: Node<'_>| node.kind() == Kind::String;
        let verdict = if allowed {
            if warnings.is_some_and(|list| list.kind() != Kind::List || !list.items().all(is_text))
            {
                return Err(malformed("`warnings` must be a list of strings"));
            }
            if audit.is_some_and(|map| {
                map.kind() != Kind::Map || !map.entries().all(|(_, v)| is_text(v))
            }) {
                return Err(malformed(format!("`{audit_key}` must be a map of strings")));
            }
            Verdict::Allow(None)
        } else {
            let message = root.text("message").filter(|text| !text.is_empty()).map(String::from);
            Verdict::Deny { message, code: root.get("code").and_then(Node::as_i64) }
        };
        let warnings = warnings.into_iter().flat_map(Node::items).take(NOTES);
        let audit = audit.into_iter().flat_map(Node::entries).take(NOTES);
        Ok(Self {
            verdict,
            warnings: warnings.filter_map(|item| Some(item.as_str()?.into())).collect(),
            audit_annotations: audit
                .filter_map(|(key, value)| Some((key.into(), value.as_str()?.into())))
                .collect(),
        })
    }

    pub fn is_denial(&self) -> bool {
        matches!(self.verdict, Verdict::Deny { .. })
    }
}
