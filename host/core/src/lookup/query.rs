//! Reading a guest's query.

use std::{borrow::Cow, collections::BTreeMap};

use serde::Deserialize;
use serde_json::value::RawValue;
use wadmit_sdk::__syntax::Selection;

use super::{
    access_review::AccessReview,
    answer::{LookupResult, malformed},
    filter::Filter,
    signers::{Signer, Signers},
};
use crate::{json::Document, selector::Selector};

/// Each is tried on every candidate.
const MOST_REQUIREMENTS: usize = 64;
/// Each is a search of the registry.
const MOST_SIGNERS: usize = 16;

pub enum Query<'a> {
    /// The filter has no conditions, only the fields that are wanted.
    Get {
        of: ResourceRef<'a>,
        namespace: Option<Cow<'a, str>>,
        name: Cow<'a, str>,
        filter: Filter,
    },
    List {
        of: ResourceRef<'a>,
        namespace: Option<Cow<'a, str>>,
        filter: Filter,
    },
    Platforms(Selector),
    Image {
        reference: Cow<'a, str>,
        wanted: ImageParts,
    },
    Signatures {
        reference: Cow<'a, str>,
        wanted: Signers,
    },
    AccessReview {
        review: Box<AccessReview>,
        /// Whether a remembered answer will not do.
        fresh: bool,
    },
}

/// What is wanted of an image beside its digest.
#[derive(Clone, Copy)]
pub struct ImageParts {
    pub manifest: bool,
    /// Whatever comes of a single image's config, which is a blob and often on another host.
    pub config: bool,
}

pub enum ResourceRef<'a> {
    Resource(Cow<'a, str>),
    Kind { api_version: Cow<'a, str>, kind: Cow<'a, str> },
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
    r#where: Option<&'a RawValue>,
    fields: Option<&'a RawValue>,
    field_masks: Option<Vec<String>>,
    platforms: Option<&'a RawValue>,
    image: Option<Text<'a>>,
    #[serde(default)]
    manifest: bool,
    config: Option<bool>,
    signed_by: Option<Vec<Signer>>,
    annotations: Option<BTreeMap<String, String>>,
    access_review: Option<Box<AccessReview>>,
    #[serde(default)]
    fresh: bool,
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
        let selects =
            query.selector.is_some() || query.field_selector.is_some() || query.r#where.is_some();
        let cuts = query.fields.is_some() || query.field_masks.is_some();
        let narrows = selects || cuts || query.name.is_some() || namespace.is_some();
        let has_parts = query.manifest || query.config.is_some();
        let is_bare = of.is_none() && query.platforms.is_none() && !narrows && !has_parts;
        match (query.access_review, query.signed_by, query.annotations, &query.image) {
            (None, None, None, _) if !query.fresh => {}
            (Some(review), None, None, None) if is_bare => {
                return Ok(Self::AccessReview { review, fresh: query.fresh });
            }
            (None, Some(signers), annotations, Some(image)) if is_bare && !query.fresh => {
                if !(1..=MOST_SIGNERS).contains(&signers.len()) {
                    return Err(malformed(format!("give from 1 to {MOST_SIGNERS} signers")));
                }
                let wanted = Signers { signers, annotations: annotations.unwrap_or_default() };
                return Ok(Self::Signatures { reference: image.0.clone(), wanted });
            }
            _ => return Err(malformed("give accessReview alone, or signedBy with only an image")),
        }
        match (of, query.platforms, query.image) {
            (Some(of), None, None) => {
                let labels = query.selector.map(selector).transpose()?.unwrap_or_default();
                let by_fields = query.field_selector.as_ref().map(|text| &*text.0);
                let [conditions, fields] =
                    [query.r#where, query.fields].map(|json| json.map(RawValue::get));
                let selection =
                    Selection::parse(by_fields, conditions, fields).map_err(malformed)?;
                let masks = query.field_masks.unwrap_or_default();
                let filter = Filter { labels, reach: None, selection, masks };
                match query.name {
                    Some(name) if !selects => Ok(Self::Get { of, namespace, name: name.0, filter }),
                    None if selects || cuts => Ok(Self::List { of, namespace, filter }),
                    _ => Err(malformed("give either name or selector, fieldSelector or where")),
                }
            }
            (None, Some(nodes), None) if !narrows => selector(nodes).map(Self::Platforms),
            (None, None, Some(image)) if !narrows => {
                let wanted =
                    ImageParts { manifest: query.manifest, config: query.config != Some(false) };
                Ok(Self::Image { reference: image.0, wanted })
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
