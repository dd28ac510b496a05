//! What the API server asks.

use std::borrow::Cow;

use crate::json::{self, Document, Kind, Node, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V1,
    V1Beta1,
}

impl Version {
    pub fn api_version(self) -> &'static str {
        match self {
            Self::V1 => "admission.k8s.io/v1",
            Self::V1Beta1 => "admission.k8s.io/v1beta1",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    pub const ALL: [Self; 4] = [Self::Create, Self::Update, Self::Delete, Self::Connect];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

/// Why a body is not an AdmissionReview that can be answered.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error(transparent)]
    Json(#[from] json::Error),
    #[error("not an AdmissionReview: `{field}` must be {expected}")]
    Field { field: &'static str, expected: &'static str },
}

/// An AdmissionRequest, still in the text that it came in.
#[derive(Debug)]
pub struct Request {
    review: Document,
    request: NodeId,
    object: Option<NodeId>,
    old_object: Option<NodeId>,
    version: Version,
    operation: Operation,
}

impl Request {
    /// Reads a whole AdmissionReview.
    pub fn parse(body: Vec<u8>) -> Result<Self, Malformed> {
        let wrong = |field, expected| Malformed::Field { field, expected };
        let review = Document::from_bytes(body)?;
        let root = review.root();
        if root.text("kind").as_deref() != Some("AdmissionReview") {
            return Err(wrong("kind", "AdmissionReview"));
        }
        let api_version = root.text("apiVersion").unwrap_or_default();
        let version = [Version::V1, Version::V1Beta1]
            .into_iter()
            .find(|version| version.api_version() == api_version)
            .ok_or(wrong("apiVersion", "admission.k8s.io/v1 or admission.k8s.io/v1beta1"))?;
        let request = root.get("request").filter(|request| request.kind() == Kind::Map);
        let request = request.ok_or(wrong("request", "an object"))?;
        if request.text("uid").is_none_or(|uid| uid.is_empty()) {
            return Err(wrong("request.uid", "a non-empty string"));
        }
        let name = request.text("operation").unwrap_or_default();
        let operation = Operation::ALL
            .into_iter()
            .find(|operation| operation.as_str() == name)
            .ok_or(wrong("request.operation", "CREATE, UPDATE, DELETE or CONNECT"))?;
        let object_at = |key, field| match request.get(key).and_then(Node::non_null) {
            Some(node) if node.kind() != Kind::Map => Err(wrong(field, "an object or null")),
            node => Ok(node.map(Node::id)),
        };
        let object = object_at("object", "request.object")?;
        let old_object = object_at("oldObject", "request.oldObject")?;
        let request = request.id();
        Ok(Self { review, request, object, old_object, version, operation })
    }

    /// The memory that this request's index takes beside the body.
    pub fn index_bytes(&self) -> usize {
        self.review.index_bytes()
    }

    /// The whole AdmissionRequest.
    pub fn json(&self) -> Node<'_> {
        self.review.node(self.request)
    }

    /// The node of this request that had this `id`.
    pub fn node(&self, id: NodeId) -> Node<'_> {
        self.review.node(id)
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// `None` on DELETE.
    pub fn object(&self) -> Option<Node<'_>> {
        self.object.map(|id| self.review.node(id))
    }

    /// `None` on CREATE and CONNECT.
    pub fn old_object(&self) -> Option<Node<'_>> {
        self.old_object.map(|id| self.review.node(id))
    }

    /// The string at `pointer`, or an empty one.
    fn text(&self, pointer: &str) -> Cow<'_, str> {
        self.json().pointer(pointer).and_then(Node::as_str).unwrap_or_default()
    }

    pub fn uid(&self) -> Cow<'_, str> {
        self.text("/uid")
    }

    /// The object's API group, version and kind. The core group is empty.
    pub fn kind(&self) -> [Cow<'_, str>; 3] {
        ["/kind/group", "/kind/version", "/kind/kind"].map(|pointer| self.text(pointer))
    }

    /// The API group, version and plural name of the resource that is written.
    pub fn resource(&self) -> [Cow<'_, str>; 3] {
        ["/resource/group", "/resource/version", "/resource/resource"].map(|at| self.text(at))
    }

    /// Empty for the resource itself.
    pub fn subresource(&self) -> Cow<'_, str> {
        self.text("/subResource")
    }

    /// Empty for a cluster-scoped object; a Namespace's own name for a Namespace.
    pub fn namespace(&self) -> Cow<'_, str> {
        self.text("/namespace")
    }

    /// The object's name, or its `generateName` prefix while it has none.
    pub fn display_name(&self) -> Cow<'_, str> {
        [
            "/name",
            "/object/metadata/name",
            "/object/metadata/generateName",
            "/oldObject/metadata/name",
        ]
        .into_iter()
        .map(|pointer| self.text(pointer))
        .find(|name| !name.is_empty())
        .unwrap_or_default()
    }

    pub fn username(&self) -> Cow<'_, str> {
        self.text("/userInfo/username")
    }

    pub fn groups(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let groups = self.json().pointer("/userInfo/groups");
        groups.into_iter().flat_map(Node::items).filter_map(Node::as_str)
    }

    /// Whether the object is a Secret, or another kind that carries a credential.
    pub fn is_secret(&self) -> bool {
        let is_secret = |object: Node<'_>| object.text("kind").as_deref() == Some("Secret");
        matches!(&*self.text("/kind/kind"), "Secret" | "TokenRequest" | "TokenReview")
            || self.text("/resource/resource") == "secrets"
            || self.object().into_iter().chain(self.old_object()).any(is_secret)
    }
}
