//! Getting and listing the objects of one resource, a page at a time.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use wadmit_core::selector::Selector;

use super::reader::{ApiError, Reader, escape, parse, root};

/// What a page should come to. The allocator keeps a few times this after a list, for each thread.
const PAGE_BYTES: usize = 256 << 10;
/// For each page, etcd counts every key that is still to come. So that a long list does not take
/// quadratic time, a page grows by this much for each of them, up to [`MOST_PAGE_BYTES`].
const PAGE_BYTES_PER_KEY: usize = 40;
const MOST_PAGE_BYTES: usize = 2 << 20;
/// Few enough to fit in one body at the largest size that etcd stores.
const FIRST_PAGE_OBJECTS: usize = 10;
/// Objects that are far larger than those before them must not make a page too large at once.
const LEAST_OBJECT_BYTES: usize = 512;
/// Handled before the thread is offered to requests.
const SLICE_BYTES: usize = 64 << 10;
/// After each, a page that failed for a passing reason is asked for again.
const PAGE_PAUSES: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(5)];

/// What one watch can cover, and one RBAC rule allow: one namespace or all, one name or all.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scope {
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl Scope {
    pub fn holds(&self, namespace: Option<&str>, name: Option<&str>) -> bool {
        let allows = |ours: Option<&str>, theirs| ours.is_none() || ours == theirs;
        allows(self.namespace.as_deref(), namespace) && allows(self.name.as_deref(), name)
    }
}

/// `namespace/name`, with `*` for all.
impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [namespace, name] = [&self.namespace, &self.name].map(|x| x.as_deref().unwrap_or("*"));
        write!(f, "{namespace}/{name}")
    }
}

/// The objects of one resource within one scope, at one version.
pub struct Collection<'a> {
    pub reader: &'a Reader,
    pub plural: &'a str,
    pub api_version: &'a str,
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
    remaining_item_count: usize,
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
    pub async fn get(&self) -> Result<Option<Box<RawValue>>, ApiError> {
        let name = self.scope.name.as_deref().unwrap_or_default();
        if !is_name(name) || !self.can_exist() {
            return Ok(None);
        }
        let body = self.reader.get_if_there(&format!("{}/{}", self.path(), escape(name))).await?;
        body.map(|body| parse(&body)).transpose()
    }

    /// The version that the cluster has reached, by as cheap a list as the scope allows.
    pub async fn current_version(&self, namespaced: bool) -> Result<String, ApiError> {
        let mut scope = self.scope.clone();
        if namespaced {
            // Whoever may list all namespaces may list this one, and there is nothing in it to count.
            scope.namespace.get_or_insert_with(|| "wadmit-no-such-namespace".into());
        }
        let url = Collection { scope: &scope, ..*self }.url(&[("limit", "1")]);
        Ok(parse::<Page>(&self.reader.get(&url).await?)?.metadata.resource_version)
    }

    /// Hands over each object, a page at a time, and returns the version to watch from.
    pub async fn list<E: From<ApiError>>(
        &self,
        labels: &Selector,
        mut each: impl FnMut(&RawValue) -> Result<(), E>,
    ) -> Result<String, E> {
        let mut cursor = Cursor::default();
        while self.can_exist() && !cursor.is_past_end() {
            self.page(labels, &mut cursor, &mut each).await?;
        }
        Ok(cursor.last.unwrap_or_default().resource_version)
    }

    /// Hands over each item of the page at `cursor`, and moves it on.
    pub(super) async fn page<E: From<ApiError>>(
        &self,
        labels: &Selector,
        cursor: &mut Cursor,
        mut each: impl FnMut(&RawValue) -> Result<(), E>,
    ) -> Result<(), E> {
        let next = cursor.last.as_ref().map_or("", |last| &last.r#continue);
        // Starting over would cost the pages that came before, and a busy server may never allow all.
        let mut pauses = if next.is_empty() { [].iter() } else { PAGE_PAUSES.iter() };
        let body = loop {
            let (size, labels) = (cursor.limit.to_string(), labels.to_string());
            let url = self.url(&[("limit", &size), ("continue", next), ("labelSelector", &labels)]);
            match self.reader.get(&url).await {
                Err(ApiError::TooLarge(_)) if cursor.limit > 1 => {
                    cursor.limit = cursor.limit.div_ceil(10)
                }
                Err(error) if error.may_pass() => {
                    tokio::time::sleep(*pauses.next().ok_or(error)?).await;
                }
                other => break other?,
            }
        };
        let page: Page = parse(&body)?;
        let bytes = page.metadata.remaining_item_count.saturating_mul(PAGE_BYTES_PER_KEY);
        let bytes = bytes.clamp(PAGE_BYTES, MOST_PAGE_BYTES);
        cursor.limit = (cursor.limit * bytes / body.len()).clamp(1, bytes / LEAST_OBJECT_BYTES);
        cursor.last = Some(page.metadata);
        let mut handled = 0;
        for item in page.items.into_iter().flatten() {
            each(item)?;
            handled += item.get().len();
            if handled > SLICE_BYTES {
                handled = 0;
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    /// The URL of a list or a watch. Empty parameters are left out.
    pub(super) fn url(&self, parameters: &[(&str, &str)]) -> String {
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
