//! The forms of text that keys take, with errors that say which form was expected.

use std::net::Ipv6Addr;

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use schemars::{Schema, transform::Transform};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::units::{self, InvalidAmount};
use crate::{
    json::pointer,
    names::{is_dns_label, is_label_key, is_label_value, is_subdomain},
    oci::{self, InvalidModuleReference, ModuleReference},
};

/// `#[schemars(transform = Format::Namespace)]` checks a field's text, or that of each of its items.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    NotBlank,
    Namespace,
    NamespacePattern,
    ObjectName,
    LabelKey,
    LabelValue,
    ConditionName,
    ApiGroup,
    ApiVersion,
    RuleResource,
    GroupResource,
    TeamName,
    TeamResource,
    FilePattern,
    WebhookPath,
    PluginName,
    Module,
    SourcePrefix,
    Sha256,
    JsonPointer,
    Host,
    HostPattern,
    SecretName,
    Timeout,
    Memory,
    EndTime,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Invalid {
    #[error("{text:?} {why}")]
    Text { text: String, why: &'static str },
    #[error("{0}")]
    Rule(&'static str),
    #[error("must start with a slash: /{0}")]
    NoSlash(String),
    #[error(transparent)]
    Amount(#[from] InvalidAmount),
    #[error(transparent)]
    Reference(#[from] InvalidModuleReference),
}

impl Transform for Format {
    fn transform(&mut self, schema: &mut Schema) {
        let inner =
            ["items", "additionalProperties"].into_iter().find(|key| schema.get(*key).is_some());
        match inner.and_then(|key| schema.get_mut(key)) {
            Some(inner) => inner["format"] = json!(self),
            None => _ = schema.insert("format".into(), json!(self)),
        }
    }
}

impl Format {
    /// What `text` means, in the form that serde reads into the field.
    pub(super) fn parse(self, text: &str) -> Result<Value, Invalid> {
        let invalid = |why| Invalid::Text { text: text.into(), why };
        let require = |holds, why| if holds { Ok(text.into()) } else { Err(invalid(why)) };
        match self {
            Self::PluginName if text.contains(char::is_control) => {
                Err(Invalid::Rule("must be one line of printable text"))
            }
            Self::ObjectName if matches!(text, "." | "..") || text.contains(['/', '%', '*']) => {
                Err(invalid("is not an object's name; there are no wildcards"))
            }
            Self::NotBlank | Self::PluginName | Self::ObjectName => {
                require(!text.trim().is_empty(), "is blank")
            }
            Self::Namespace => require(
                is_dns_label(text),
                "is not a namespace's name: at most 63 lower-case letters, digits and `-`, \
                 with no wildcards",
            ),
            Self::NamespacePattern => require(
                is_dns_label(&text.replace('*', "x")),
                "is not a namespace's name: at most 63 lower-case letters, digits and `-`, \
                 with * for any text",
            ),
            Self::EndTime => end_time(text).map(|time| json!(time)).ok_or_else(|| {
                invalid("is neither a date like 2027-03-01 nor a time like 2027-03-01T09:00:00Z")
            }),
            Self::ConditionName if text.starts_with("wadmit.dev/") => Err(Invalid::Rule(
                "names under wadmit.dev/ are kept for the conditions that wadmit adds",
            )),
            Self::LabelKey | Self::ConditionName => require(
                is_label_key(text),
                "must be at most 63 letters, digits, `-`, `_` and `.`, \
                 after an optional prefix like example.com/",
            ),
            Self::LabelValue => require(
                is_label_value(text),
                "is not a label's value: at most 63 letters, digits, `-`, `_` and `.`",
            ),
            // Kubernetes accepts any text in a rule, but then the rule silently matches nothing.
            Self::ApiGroup if matches!(text, "core" | "v1") => {
                Err(Invalid::Rule("the core group is written \"\""))
            }
            Self::ApiGroup => require(
                matches!(text, "" | "*") || is_subdomain(text),
                "is not an API group, such as apps; versions go in apiVersions",
            ),
            Self::ApiVersion => require(
                text == "*" || is_dns_label(text),
                "is not a version, such as v1; groups go in apiGroups",
            ),
            Self::RuleResource => require(
                text.splitn(2, '/').all(|part| part == "*" || is_dns_label(part)),
                "is not a resource; write the lower-case plural, as in pods or pods/status",
            ),
            Self::GroupResource => require(
                is_subdomain(text),
                "is not a resource; write its lower-case plural and its group, \
                 as in nodes, deployments.apps or rayjobs.ray.io",
            ),
            Self::Module if text.starts_with(oci::SCHEME) => {
                Ok(text.parse::<ModuleReference>().map(|_| text.into())?)
            }
            Self::Module if text.contains("://") => Err(Invalid::Rule(
                "must be a file in the folder of modules, or oci:// and a reference to a registry",
            )),
            // This also catches most files that were cut short inside their last line.
            Self::Module => require(
                module_stem(text).is_some_and(|stem| Self::PluginName.parse(stem).is_ok()),
                "must name a .wasm or .wasm.gz file",
            ),
            Self::JsonPointer => require(
                pointer::segments(text).is_some(),
                "is not a JSON pointer, such as /spec/containers/*/env; \
                 within a key, write ~1 for / and ~0 for ~",
            ),
            Self::Host => host(text).ok_or_else(|| {
                invalid(
                    "is not a host; write it like harbor.example.com or localhost:5000, \
                     with no scheme, path or wildcard",
                )
            }),
            Self::TeamName => {
                require(is_dns_label(text), "must be at most 63 lower-case letters, digits and `-`")
            }
            Self::TeamResource => {
                let (name, subresource) = text.split_once('/').unwrap_or((text, "*"));
                require(
                    is_subdomain(name) && (subresource == "*" || is_dns_label(subresource)),
                    "is not a resource; write its lower-case plural, its group and any \
                     subresource, as in pods, deployments.apps, deployments.apps/scale or pods/*",
                )
            }
            Self::FilePattern => {
                let (folder, name) = text.rsplit_once('/').unwrap_or(("", text));
                let has_other_wildcards = folder.contains('*') || text.contains(['?', '[', '{']);
                require(
                    !has_other_wildcards && !matches!(name.trim(), "" | "." | ".."),
                    "must name files in one folder, with * for any text, as in teams/search/*.yaml",
                )
            }
            Self::HostPattern => host_pattern(text).ok_or_else(|| {
                invalid(
                    "is not a host; write it like auth.example.com:8443, or *.example.com for \
                     every host beneath that, with no scheme or path",
                )
            }),
            Self::SourcePrefix => source_prefix(text).ok_or_else(|| {
                invalid(
                    "is not a host with an optional path; write it like \
                     registry.example.com/policies/, with no tag or wildcard",
                )
            }),
            Self::WebhookPath => webhook_path(text),
            Self::Sha256 => sha256(text),
            Self::SecretName => secret_name(text),
            Self::Timeout => Ok(json!(units::timeout(text.trim())?)),
            Self::Memory => Ok(json!(units::memory(text.trim())?)),
        }
    }
}

/// What a module is called in every version: the last part of a reference's repository, or the name
/// of a file without its digest and `.wasm` or `.wasm.gz`. `None` for any other file.
pub fn module_stem(module: &str) -> Option<&str> {
    if module.starts_with(oci::SCHEME) {
        return module.rsplit('/').next()?.split([':', '@']).next();
    }
    split_file_name(module).map(|(stem, _)| stem)
}

/// The name of a gzipped module's file that says the module's digest.
pub fn content_name(stem: &str, sha256: &str) -> String {
    format!("{stem}.sha256-{sha256}.wasm.gz")
}

/// The digest in such a name.
pub fn content_digest(module: &str) -> Option<&str> {
    split_file_name(module)?.1
}

fn split_file_name(module: &str) -> Option<(&str, Option<&str>)> {
    let name =
        module.strip_suffix(".wasm.gz").or(module.strip_suffix(".wasm"))?.rsplit('/').next()?;
    let versioned =
        name.rsplit_once(".sha256-").filter(|(_, hex)| sha256(hex).is_ok_and(|it| it == *hex));
    Some(versioned.map_or((name, None), |(stem, hex)| (stem, Some(hex))))
}

/// A path that a Service reference accepts, as the API server will call it.
fn webhook_path(text: &str) -> Result<Value, Invalid> {
    let rest = text.strip_prefix('/').ok_or_else(|| Invalid::NoSlash(text.into()))?;
    let segments = rest.strip_suffix('/').unwrap_or(rest);
    if rest.is_empty() || segments.split('/').all(is_subdomain) {
        return Ok(format!("/{segments}").into());
    }
    Err(Invalid::Rule(
        "Kubernetes takes only lower-case letters, digits, `-` and `.` between the slashes, \
         as in /mutate-pods",
    ))
}

/// A date lasts to its end, in UTC.
fn end_time(text: &str) -> Option<Timestamp> {
    match Date::strptime("%Y-%m-%d", text) {
        Ok(date) if text.len() == 10 => {
            TimeZone::UTC.to_timestamp(date.tomorrow().ok()?.into()).ok()
        }
        _ => text.parse().ok(),
    }
}

fn sha256(text: &str) -> Result<Value, Invalid> {
    let digits = text.trim().to_ascii_lowercase();
    let digits = digits.strip_prefix("sha256:").unwrap_or(&digits);
    if digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(digits.into());
    }
    Err(Invalid::Rule("must be 64 hex digits; `wadmit inspect MODULE` prints them"))
}

fn host(text: &str) -> Option<Value> {
    let host = text.to_ascii_lowercase();
    let name = match host.rsplit_once(':') {
        Some((name, port)) if !port.starts_with(['0', '+']) && port.parse::<u16>().is_ok() => name,
        _ => &host,
    };
    let bracketed = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
    let is_host = is_subdomain(name) || bracketed.is_some_and(|ip| ip.parse::<Ipv6Addr>().is_ok());
    is_host.then(|| host.into())
}

/// As `host/` or `host/path/`.
fn source_prefix(text: &str) -> Option<Value> {
    let text = text.strip_prefix(oci::SCHEME).unwrap_or(text);
    let inside = format!("{}{}/a/b", oci::SCHEME, text.strip_suffix('/').unwrap_or(text));
    let ModuleReference { host, repository, .. } = inside.parse().ok()?;
    Some(format!("{host}/{}", repository.strip_suffix("a/b")?).into())
}

fn host_pattern(text: &str) -> Option<Value> {
    let parent = text.strip_prefix("*.").filter(|parent| !parent.starts_with('['));
    host(parent.unwrap_or(text)).map(|_| text.to_ascii_lowercase().into())
}

fn secret_name(text: &str) -> Result<Value, Invalid> {
    let (namespace, name) = text.split_once('/').map_or((None, text), |(a, b)| (Some(a), b));
    if is_subdomain(name) && namespace.is_none_or(is_dns_label) {
        return Ok(json!({"namespace": namespace, "name": name}));
    }
    Err(Invalid::Rule("must be a Secret's `name` or `namespace/name`"))
}
