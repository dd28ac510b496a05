//! Ingresses.

use crate::{
    guard::check::{
        formats::{
            self, DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, Format, PATH_SEGMENT, PORT_NAME,
        },
        kinds::port::PORT,
        metadata::{FINALIZERS_HAVE_DOMAINS, NAMED_BY_SUBDOMAIN},
        place::Place,
        rule::{self, Rule::*, Rules},
    },
    names::is_subdomain,
};

const CLASS: &str = "kubernetes.io/ingress.class";

pub const INGRESS: Rules = &[
    Fields(&[
        ("metadata", &[NAMED_BY_SUBDOMAIN, FINALIZERS_HAVE_DOMAINS]),
        ("spec", &[Fields(SPEC), Check(has_route)]),
    ]),
    OnCreate(&[Across(&[CLASS, "ingressClassName"], one_class)]),
];

const SPEC: &[(&str, Rules)] = &[
    ("ingressClassName", &[NotEmpty, Is(&DNS_SUBDOMAIN)]),
    ("defaultBackend", BACKEND),
    ("rules", &[Each(&[Fields(RULE)])]),
    ("tls", &[Each(&[Fields(TLS)])]),
];

const TLS: &[(&str, Rules)] =
    &[("hosts", &[Each(&[Required, Is(&HOST)])]), ("secretName", &[Is(&DNS_SUBDOMAIN)])];

const RULE: &[(&str, Rules)] = &[
    ("host", &[Is(&HOST), Is(&NO_IP)]),
    ("http", &[Fields(&[("paths", &[Required, Each(&[Fields(PATH), Check(path_fits_type)])])])]),
];

const PATH: &[(&str, Rules)] = &[
    ("path", &[Is(&ABSOLUTE_PATH)]),
    ("pathType", &[Required, OneOf(&["Exact", "Prefix", "ImplementationSpecific"])]),
    ("backend", &[Required, All(BACKEND)]),
];

const BACKEND: Rules = &[
    Fields(&[("service", &[Fields(SERVICE)]), ("resource", &[Fields(RESOURCE)])]),
    ExactlyOne(&["service", "resource"]),
];

const SERVICE: &[(&str, Rules)] = &[
    ("name", &[Required, Relaxable(&[Is(&DNS_1035_LABEL)]), Is(&DNS_LABEL)]),
    ("port", &[Fields(&[("name", &[Is(&PORT_NAME)])]), Check(name_or_number)]),
];

const RESOURCE: &[(&str, Rules)] = &[
    ("apiGroup", &[NotEmpty, Is(&DNS_SUBDOMAIN)]),
    ("kind", &[Required, Is(&PATH_SEGMENT)]),
    ("name", &[Required, Is(&PATH_SEGMENT)]),
];

const HOST: Format = Format {
    is_valid: |text| text.len() <= 253 && is_subdomain(text.strip_prefix("*.").unwrap_or(text)),
    rule: "it must be a lower-case DNS name of up to 253 characters, which may start with `*.`",
};

const NO_IP: Format =
    Format { is_valid: |text| formats::ip(text).is_none(), rule: "it cannot be an IP address" };

const ABSOLUTE_PATH: Format =
    Format { is_valid: |text| text.starts_with('/'), rule: "it must start with `/`" };

const PLAIN_PATH: Format = Format {
    is_valid: |text| {
        let has_dots = text.split('/').any(|segment| matches!(segment, "." | ".."));
        !has_dots && !["//", "%2f", "%2F"].iter().any(|part| text.contains(part))
    },
    rule: "a path of this type cannot hold `//`, `%2F`, or a segment `.` or `..`",
};

fn has_route(spec: Place<'_>) {
    let has_route = spec.get("defaultBackend").is_set() || !spec.get("rules").is_blank();
    spec.require(has_route, "it needs rules or a defaultBackend");
}

fn path_fits_type(path: Place<'_>) {
    if matches!(&*path.get("pathType").text(), "Exact" | "Prefix") {
        rule::apply(path.get("path"), &[Required, Is(&PLAIN_PATH)]);
    }
}

fn name_or_number(port: Place<'_>) {
    let number = port.get("number");
    let has_number = number.is_set() && number.int() != Some(0);
    port.require(has_number == port.get("name").is_blank(), "it needs either a name or a number");
    if has_number {
        rule::apply(number, &[PORT]);
    }
}

fn one_class(ingress: Place<'_>) {
    let annotation = ingress.find("metadata/annotations").get(CLASS);
    let field = ingress.find("spec/ingressClassName");
    let agree = !annotation.is_set() || !field.is_set() || annotation.text() == field.text();
    field.require(agree, format_args!("it must equal the annotation {CLASS}"));
}
