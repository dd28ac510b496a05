//! Names of time zones.
//!
//! The API server looks a name up in its own machine's database, which gains places over time. So
//! this knows only the first part of a name, of which the list is closed.

use crate::guard::check::formats::Format;

pub const TIME_ZONE: Format = Format {
    is_valid: is_time_zone,
    rule: "it must name a time zone, such as Europe/Paris or UTC",
};

#[rustfmt::skip]
const AREAS: &[&str] = &[
    "Africa", "America", "Antarctica", "Arctic", "Asia", "Atlantic", "Australia", "Brazil", "Canada",
    "Chile", "Etc", "Europe", "Indian", "Mexico", "Pacific", "SystemV", "US",
];

#[rustfmt::skip]
const WITHOUT_AREA: &[&str] = &[
    "CET", "CST6CDT", "Cuba", "EET", "EST", "EST5EDT", "Egypt", "Eire", "Factory", "GB", "GB-Eire",
    "GMT", "GMT+0", "GMT-0", "GMT0", "Greenwich", "HST", "Hongkong", "Iceland", "Iran", "Israel",
    "Jamaica", "Japan", "Kwajalein", "Libya", "MET", "MST", "MST7MDT", "NZ", "NZ-CHAT", "Navajo",
    "PRC", "PST8PDT", "Poland", "Portugal", "ROC", "ROK", "Singapore", "Turkey", "UCT", "UTC",
    "Universal", "W-SU", "WET", "Zulu", "localtime", "posixrules",
];

fn is_time_zone(name: &str) -> bool {
    let name = name.strip_prefix("posix/").or(name.strip_prefix("right/")).unwrap_or(name);
    let is_place = |part: &str| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte);
        part.len() <= 14 && part.starts_with(char::is_uppercase) && part.bytes().all(allowed)
    };
    match name.split_once('/') {
        Some((area, place)) => AREAS.contains(&area) && place.split('/').all(is_place),
        None => WITHOUT_AREA.contains(&name),
    }
}
