//! Read-only requests to the API server, each bounded in time and size.

use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use wadmit_core::selector::Selector;

use crate::lookup::{
    answer::{Miss, Refusal, with_causes},
    feed::Scope,
    names::{KindInfo, ResourceName},
    object::Object,
};

const REQUEST_TIME: Duration = Duration::from_secs(30);
/// One page or one watch event. No single object reaches this, even with every byte escaped.
pub(super) const BODY_BYTES: usize = 16 << 20;
/// What a page should come to. The allocator keeps a few times this after a list, for each thread.
const PAGE_BYTES: usize = 256 << 10;
/// Few enough to fit in [`BODY_BYTES`] at the largest size that etcd stores.
const FIRST_PAGE_OBJECTS: usize = 10;
const MOST_PAGE_OBJECTS: usize = 500;

#[derive(Clone, Debug, thiserror::Error)]
pub(in crate::lookup) enum Fault {
    #[error("the API server answered {code}: {message}")]
    Status {
        code: u16,
        message: String,
        /// Where a list whose version has expired may go on, at the newest version.
        resume: Option<String>,
    },
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    #[error("the API server's answer is over {} MiB", BODY_BYTES >> 20)]
    TooLarge,
    /// Without the parser's message, which can quote the object.
    #[error("the API server's answer is not what was asked for")]
    Malformed,
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        let miss =
            if matches!(fault, Fault::TooLarge) { Miss::TooLarge } else { Miss::Unavailable };
        miss.because(fault.to_string())
    }
}

impl Fault {
    pub fn timeout() -> Self {
        Self::Unreachable("it did not answer in time".into())
    }

    /// From a Status object, which a proxy's error page is not.
    pub fn from_status(code: Option<u16>, body: &[u8]) -> Self {
        let status: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        let code = code.or_else(|| status["code"].as_u64()?.try_into().ok()).unwrap_or(500);
        Self::Status {
            code,
            message: status["message"].as_str().unwrap_or("no cause given").into(),
            resume: status["metadata"]["continue"]
                .as_str()
                .filter(|token| !token.is_empty())
                .map(Into::into),
        }
    }
}

#[derive(Clone)]
pub(super) struct Api(pub kube::Client);

impl Api {
    /// The body of a successful GET, still to be read.
    pub async fn open(&self, url: &str) -> Result<Body, Fault> {
        let request = http::Request::get(url).header(http::header::ACCEPT, "application/json");
        let request = request.body(Body::empty()).map_err(|_| Fault::Malformed)?;
        in_time(async {
            let response = self.0.send(request).await;
            let response = response.map_err(|error| Fault::Unreachable(with_causes(&error)))?;
            match response.status() {
                status if status.is_success() => Ok(response.into_body()),
                status => {
                    let body = read(response.into_body()).await?;
                    Err(Fault::from_status(Some(status.as_u16()), &body))
                }
            }
        })
        .await
    }

    pub async fn get(&self, url: &str) -> Result<bytes::Bytes, Fault> {
        in_time(async { read(self.open(url).await?).await }).await
    }

    async fn get_if_there(&self, url: &str) -> Result<Option<bytes::Bytes>, Fault> {
        match self.get(url).await {
            Err(Fault::Status { code: 404, .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Reads only this resource's group, so another group's broken API does not matter.
    pub async fn discover(&self, name: &ResourceName) -> Result<Option<KindInfo>, Fault> {
        let mut versions = vec!["v1".to_owned()];
        if !name.group.is_empty() {
            let url = format!("/apis/{}", escape(&name.group));
            let Some(body) = self.get_if_there(&url).await? else { return Ok(None) };
            // They come in order of preference.
            let group: APIGroup = parse(&body)?;
            versions = group.versions.into_iter().map(|each| each.group_version).collect();
        }
        let mut found: Option<KindInfo> = None;
        for version in versions {
            let Some(body) = self.get_if_there(&root(&version)).await? else { continue };
            let list: APIResourceList = parse(&body)?;
            if let Some(resource) = list.resources.into_iter().find(|each| each.name == name.plural)
            {
                let info = found.get_or_insert_with(|| KindInfo {
                    watchable: resource.verbs.iter().any(|verb| verb == "watch"),
                    kind: resource.kind,
                    namespaced: resource.namespaced,
                    api_versions: Vec::new(),
                });
                info.api_versions.push(version);
            }
        }
        Ok(found)
    }
}

/// The objects of one resource within one scope, at one version.
pub(super) struct Collection<'a> {
    pub api: &'a Api,
    pub plural: &'a str,
    pub api_version: &'a str,
    pub kind: &'a str,
    pub scope: &'a Scope,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Position,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Position {
    pub resource_version: String,
    r#continue: String,
}

/// How far a list has got.
pub(super) struct Cursor {
    limit: usize,
    last: Option<Position>,
}

impl Default for Cursor {
    fn default() -> Self {
        Self { limit: FIRST_PAGE_OBJECTS, last: None }
    }
}

impl Cursor {
    pub fn resume(&mut self, token: String) {
        self.last = Some(Position { r#continue: token, ..Position::default() });
    }

    pub fn is_past_end(&self) -> bool {
        self.last.as_ref().is_some_and(|last| last.r#continue.is_empty())
    }
}

impl Collection<'_> {
    /// The one object that the scope names.
    pub async fn get(&self) -> Result<Option<Object>, Fault> {
        let name = self.scope.name.as_deref().unwrap_or_default();
        if !is_name(name) || !self.can_exist() {
            return Ok(None);
        }
        let body = self.api.get_if_there(&format!("{}/{}", self.path(), escape(name))).await?;
        body.map(|body| self.object(parse(&body)?)).transpose()
    }

    /// Hands over each object, a page at a time, and returns the version to watch from.
    pub async fn list<E: From<Fault>>(
        &self,
        labels: &Selector,
        mut each: impl FnMut(Object) -> Result<(), E>,
    ) -> Result<String, E> {
        let mut cursor = Cursor::default();
        while self.can_exist() && !cursor.is_past_end() {
            self.page(labels, &mut cursor, |item| each(self.object(item)?)).await?;
        }
        Ok(cursor.last.unwrap_or_default().resource_version)
    }

    /// Hands over each item of the page at `cursor`, and moves it on.
    pub async fn page<E: From<Fault>>(
        &self,
        labels: &Selector,
        cursor: &mut Cursor,
        each: impl FnMut(&RawValue) -> Result<(), E>,
    ) -> Result<(), E> {
        let next = cursor.last.as_ref().map_or("", |last| &last.r#continue);
        let body = loop {
            let (size, labels) = (cursor.limit.to_string(), labels.to_string());
            let url = self.url(&[("limit", &size), ("continue", next), ("labelSelector", &labels)]);
            match self.api.get(&url).await {
                Err(Fault::TooLarge) if cursor.limit > 1 => {
                    cursor.limit = cursor.limit.div_ceil(10)
                }
                other => break other?,
            }
        };
        let page: Page = parse(&body)?;
        cursor.limit = (cursor.limit * PAGE_BYTES / body.len()).clamp(1, MOST_PAGE_OBJECTS);
        cursor.last = Some(page.metadata);
        page.items.into_iter().flatten().try_for_each(each)
    }

    pub fn object(&self, json: &RawValue) -> Result<Object, Fault> {
        Object::new(json.get(), self.api_version, self.kind).ok_or(Fault::Malformed)
    }

    /// The URL of a list or a watch. Empty parameters are left out.
    pub fn url(&self, parameters: &[(&str, &str)]) -> String {
        let only_name = self.scope.name.as_ref().map_or_else(String::new, |name| {
            let name = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
            format!("metadata.name={name}")
        });
        let all = parameters.iter().copied().chain([("fieldSelector", &*only_name)]);
        let given = all.filter(|(_, value)| !value.is_empty());
        let query: Vec<_> = given.map(|(key, value)| format!("{key}={}", escape(value))).collect();
        format!("{}?{}", self.path(), query.join("&"))
    }

    fn path(&self) -> String {
        let namespace =
            self.scope.namespace.as_ref().map(|ns| format!("/namespaces/{}", escape(ns)));
        format!(
            "{}{}/{}",
            root(self.api_version),
            namespace.unwrap_or_default(),
            escape(self.plural)
        )
    }

    fn can_exist(&self) -> bool {
        self.scope.namespace.as_deref().is_none_or(is_name)
    }
}

/// Kubernetes' own rule for any name. The server decodes a path before it routes it, so escaping
/// alone would let a guest's `a/proxy` or `..` reach a subresource or another resource.
fn is_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains(['/', '%'])
}

pub(super) fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

fn escape(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}

pub(super) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Fault> {
    serde_json::from_slice(body).map_err(|_| Fault::Malformed)
}

async fn read(body: Body) -> Result<bytes::Bytes, Fault> {
    match Limited::new(body, BODY_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(Fault::TooLarge),
        Err(error) => Err(Fault::Unreachable(with_causes(&*error))),
    }
}

async fn in_time<T>(request: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    tokio::time::timeout(REQUEST_TIME, request).await.unwrap_or_else(|_| Err(Fault::timeout()))
}
