//! The formats of string that several kinds share.

use crate::names::{is_dns_label, is_label_key, is_label_value, is_subdomain};

pub(in crate::guard) struct Format {
    pub is_valid: fn(&str) -> bool,
    /// What a violation says.
    pub rule: &'static str,
}

pub(super) const DNS_LABEL: Format = Format {
    is_valid: is_dns_label,
    rule: "it must be up to 63 lower-case letters, digits or `-` that start and end with a letter or digit",
};

pub(super) const DNS_1035_LABEL: Format = Format {
    is_valid: |text| is_dns_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase()),
    rule: "it must be up to 63 lower-case letters, digits or `-` that start with a letter and end with a letter or digit",
};

pub(super) const DNS_SUBDOMAIN: Format = Format {
    is_valid: is_subdomain,
    rule: "it must be a lower-case DNS name of up to 253 characters",
};

pub(super) const QUALIFIED_NAME: Format = Format {
    is_valid: is_label_key,
    rule: "it must be an optional DNS name and `/`, then 1 to 63 letters, digits, `-`, `_` or `.` \
           that start and end with a letter or digit",
};

pub(super) const LABEL_VALUE: Format = Format {
    is_valid: is_label_value,
    rule: "a label's value is up to 63 letters, digits, `-`, `_` or `.` that start and end with a \
           letter or digit",
};

/// The least that the name of any object must be.
pub(super) const PATH_SEGMENT: Format = Format {
    is_valid: |text| !matches!(text, "." | "..") && !text.contains(['/', '%']),
    rule: "it cannot be `.` or `..`, or hold `/` or `%`",
};

/// An IANA service name.
pub(super) const PORT_NAME: Format = Format {
    is_valid: |text| {
        let has_letter = text.contains(|c: char| c.is_ascii_lowercase());
        text.len() <= 15 && is_dns_label(text) && has_letter && !text.contains("--")
    },
    rule: "a port's name is up to 15 lower-case letters, digits or single inner `-`, with at least one letter",
};

/// A key of a ConfigMap or a Secret.
pub(super) const CONFIG_KEY: Format = Format {
    is_valid: |text| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        (1..=253).contains(&text.len())
            && text.bytes().all(allowed)
            && text != "."
            && !text.starts_with("..")
    },
    rule: "a key is 1 to 253 letters, digits, `-`, `_` or `.`, is not `.` and does not start with `..`",
};
