//! Where modules may be pulled from, and who must have signed them.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::grant::SecretName;
use crate::{
    digest::sha256,
    oci::ModuleReference,
    validate::{Field, Format},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "source")]
pub struct ModuleSource {
    /// A registry's host, and optionally a path in it. It matches whole segments.
    #[schemars(transform = Format::SourcePrefix)]
    pub prefix: String,
    /// A pull Secret: namespace/name, or a name in the host's own namespace.
    #[schemars(with = "Option<String>", transform = Format::SecretName)]
    pub auth_secret: Option<SecretName>,
    /// PEM certificates to trust, relative to this file.
    #[schemars(transform = Format::NotBlank)]
    pub ca_file: Option<PathBuf>,
    /// Further hosts that token requests and redirects may go to. *.example.com is any beneath that.
    #[serde(default)]
    #[schemars(transform = Format::HostPattern)]
    pub auth_hosts: Vec<String>,
    /// Load only modules with a cosign signature by this key, or by this identity.
    pub verify: Option<Verify>,
    /// The namespaces that the registry runs in, if it is in this cluster. A module that cannot be
    /// pulled blocks nothing there. By default the one in a host such as registry.harbor.svc.
    #[serde(default)]
    #[schemars(transform = Format::Namespace)]
    pub runs_in: Vec<String>,
}

/// Either `key`, or `identity` and `issuer`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Verify {
    /// A file of one or more PEM public keys, relative to this file. Any of them may have signed.
    #[schemars(transform = Format::NotBlank)]
    pub key: Option<PathBuf>,
    /// The email address or URI in a keyless signer's certificate. A * at the end is any text.
    #[schemars(transform = Format::NotBlank)]
    pub identity: Option<String>,
    /// The OIDC issuer that vouched for that identity.
    #[schemars(transform = Format::NotBlank)]
    pub issuer: Option<String>,
    /// A Sigstore trusted_root.json, relative to this file. By default that of the public instance.
    #[schemars(transform = Format::NotBlank)]
    pub trusted_root: Option<PathBuf>,
}

/// How a plugin's module is got from a registry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pull {
    pub reference: ModuleReference,
    pub source: ModuleSource,
    /// For a reference with no digest, the config that its tag is resolved for.
    pub config: ConfigVersion,
}

/// One text of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ConfigVersion {
    pub file: String,
    pub sha256: String,
}

impl Pull {
    /// `None` if `module` is a file, or is under none of the `sources`.
    pub(super) fn of(module: &Path, sources: &[ModuleSource]) -> Option<Self> {
        let reference: ModuleReference = module.to_str()?.parse().ok()?;
        let source = ModuleSource::of(sources, &reference)?.clone();
        Some(Self { reference, source, config: ConfigVersion::default() })
    }

    /// Notes that this is written in `file`, whose content is `text`.
    pub(super) fn written_in(&mut self, file: &Path, text: &[u8]) {
        if self.reference.digest.is_none() {
            self.config = ConfigVersion { file: file.display().to_string(), sha256: sha256(text) };
        }
    }
}

impl ModuleSource {
    /// The source with the longest prefix that `reference` has.
    pub fn of<'a>(sources: &'a [Self], reference: &ModuleReference) -> Option<&'a Self> {
        let name = format!("{}/{}/", reference.host, reference.repository);
        let matching = sources.iter().filter(|source| name.starts_with(&source.prefix));
        matching.max_by_key(|source| source.prefix.len())
    }

    /// The files that a pull reads.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let trust = self.verify.iter().flat_map(|it| it.key.iter().chain(&it.trusted_root));
        self.ca_file.iter().chain(trust)
    }

    pub(super) fn resolve_all(sources: &mut [Self], at: &Field<'_>, folder: &Path) {
        for (source, at) in sources.iter_mut().zip(at.items()) {
            source.resolve(&at, folder);
        }
        at.check_unique(Some("prefix"), sources.iter().map(|it| &it.prefix), |prefix, line| {
            format!("{prefix} is already the source on line {line}; keep one")
        });
    }

    fn resolve(&mut self, at: &Field<'_>, folder: &Path) {
        let trust = self.verify.iter_mut().flat_map(|it| [&mut it.key, &mut it.trusted_root]);
        for file in trust.chain([&mut self.ca_file]).flatten() {
            *file = folder.join(&file);
        }
        // An empty `verify:` must not pass for a source that needs no signature.
        if at.value.get("verify").is_some() {
            let verify = at.get("verify");
            let keys = ["key", "identity", "issuer", "trustedRoot"];
            match keys.map(|key| verify.get(key).is_set()) {
                [true, false, false, false] | [false, true, true, _] => {}
                _ => verify.problem(
                    "give either `key`, or `identity` and `issuer` with an optional `trustedRoot`",
                ),
            }
        }
        let identity = self.verify.as_ref().and_then(|it| it.identity.as_deref());
        if identity.is_some_and(|it| it == "*" || it.strip_suffix('*').unwrap_or(it).contains('*'))
        {
            let why = "may have a * only at its end, after the start of the signer's name";
            at.get("verify").get("identity").problem(why);
        }
        let host = self.prefix.split([':', '/']).next().unwrap_or_default();
        if let (false, Some(namespace)) = (at.get("runsIn").is_set(), service_namespace(host)) {
            self.runs_in = vec![namespace.into()];
        }
    }
}

/// The namespace in a Service's DNS name.
fn service_namespace(host: &str) -> Option<&str> {
    match Vec::from_iter(host.split('.'))[..] {
        [_, namespace, "svc"] | [_, namespace, "svc", .., "local"] => Some(namespace),
        _ => None,
    }
}
