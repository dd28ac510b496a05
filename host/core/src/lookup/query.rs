//! Reading a guest's query.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    answer::{LookupResult, malformed},
    fields::FieldSelector,
    object::Object,
};
use crate::{json::Document, selector::Selector};

/// Each is tried on every candidate.
const MOST_REQUIREMENTS: usize = 64;

pub enum Query<'a> {
    Get { of: ResourceRef<'a>, namespace: Option<Cow<'a, str>>, name: Cow<'a, str> },
    List { of: ResourceRef<'a>, namespace: Option<Cow<'a, str>>, filter: Filter },
    Platforms(Selector),
    Image { reference: Cow<'a, str>, manifest: bool },
}

pub enum ResourceRef<'a> {
    Resource(Cow<'a, str>),
    Kind { api_version: Cow<'a, str>, kind: Cow<'a, str> },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    pub labels: Selector,
    pub fields: FieldSelector,
}

impl Filter {
    pub fn matches(&self, object: &Object) -> bool {
        object.matches(&self.labels) && self.fields.matches(object)
    }
}

/// Serde borrows a `Cow` only where it is a field of its own.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a map")]
struct RawQuery<'a> {
    #[serde(borrow)]
    resource: Option<Text<'a>>,
    api_version: Option<Text<'a>>,
    kind: Option<Text<'a>>,
    namespace: Option<Text<'a>>,
    name: Option<Text<'a>>,
    selector: Option<&'a RawValue>,
    field_selector: Option<Text<'a>>,
    platforms: Option<&'a RawValue>,
    image: Option<Text<'a>>,
    #[serde(default)]
    manifest: bool,
}

impl<'a> Query<'a> {
    pub fn parse(bytes: &'a [u8]) -> LookupResult<Self> {
        let query: RawQuery = serde_json::from_slice(bytes).map_err(malformed)?;
        let of = match (query.resource, query.api_version, query.kind) {
            (None, None, None) => None,
            (Some(resource), None, None) => Some(ResourceRef::Resource(resource.0)),
            (None, Some(version), Some(kind)) => {
                Some(ResourceRef::Kind { api_version: version.0, kind: kind.0 })
            }
            _ => return Err(malformed("give either resource, or apiVersion and kind")),
        };
        let namespace = query.namespace.map(|text| text.0).filter(|text| !text.is_empty());
        let selects = query.selector.is_some() || query.field_selector.is_some();
        let narrows = selects || query.name.is_some() || namespace.is_some();
        match (of, query.platforms, query.image) {
            (Some(of), None, None) => match (query.name, selects) {
                (Some(name), false) => Ok(Self::Get { of, namespace, name: name.0 }),
                (None, true) => {
                    let labels = query.selector.map(selector).transpose()?.unwrap_or_default();
                    let fields = query.field_selector.map(|text| FieldSelector::parse(&text.0));
                    let fields = fields.transpose()?.unwrap_or_default();
                    Ok(Self::List { of, namespace, filter: Filter { labels, fields } })
                }
                _ => Err(malformed("give either name or selector")),
            },
            (None, Some(nodes), None) if !narrows => selector(nodes).map(Self::Platforms),
            (None, None, Some(image)) if !narrows => {
                Ok(Self::Image { reference: image.0, manifest: query.manifest })
            }
            _ => Err(malformed("ask for one of a resource, a kind, platforms or an image")),
        }
    }
}

fn selector(json: &RawValue) -> LookupResult<Selector> {
    let document = Document::parse(json.get()).map_err(malformed)?;
    let selector = Selector::from_json(document.root()).map_err(malformed)?;
    if selector.requirements() > MOST_REQUIREMENTS {
        return Err(malformed(format!("a selector has at most {MOST_REQUIREMENTS} requirements")));
    }
    Ok(selector)
}
