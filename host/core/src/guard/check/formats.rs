//! The formats of string that several kinds share.

use std::net::IpAddr;

use base64::{
    Engine,
    alphabet::STANDARD,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};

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

pub(super) const IP: Format =
    Format { is_valid: |text| ip(text).is_some(), rule: "it must be an IP address" };

pub(super) const CIDR: Format = Format {
    is_valid: |text| cidr(text).is_some(),
    rule: "it must be a range of IP addresses, such as 10.0.0.0/8",
};

/// Kubernetes allows leading zeros, and reads an IPv4-mapped address as IPv4. Its gate
/// `StrictIPCIDRValidation` refuses both, and host bits in a range, but is off up to 1.34.
pub(super) fn ip(text: &str) -> Option<IpAddr> {
    let mut plain = String::with_capacity(text.len());
    for group in text.split_inclusive(['.', ':']) {
        let digits = group.trim_end_matches(['.', ':']);
        let zeros = digits.len() - digits.trim_start_matches('0').len();
        plain.push_str(&group[zeros.min(digits.len().saturating_sub(1))..]);
    }
    plain.parse().ok().as_ref().map(IpAddr::to_canonical)
}

/// An address within the range, and the number of its last bits that may vary.
pub(super) fn cidr(text: &str) -> Option<(IpAddr, u32)> {
    let (address, prefix) = text.split_once('/').filter(|(_, prefix)| !prefix.starts_with('+'))?;
    let bits: u32 = if address.contains(':') { 128 } else { 32 };
    Some((ip(address)?, bits.checked_sub(prefix.parse().ok()?)?))
}

/// A path that stays beneath its directory.
pub(super) const RELATIVE_PATH: Format = Format {
    is_valid: |path| !path.starts_with('/') && (NO_BACKSTEPS.is_valid)(path),
    rule: "it must be a relative path with no `..` in it",
};

pub(super) const NO_BACKSTEPS: Format = Format {
    is_valid: |path| path.split('/').all(|part| part != ".."),
    rule: "it cannot have `..` in it",
};

/// For a user's map that takes every key.
pub(super) const ANY_KEY: Format = Format { is_valid: |_| true, rule: "" };

/// The bytes that Go decodes from this text.
pub(super) fn base64(text: &str) -> Option<Vec<u8>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    BASE64.decode(text.replace(['\r', '\n'], "")).ok()
}
