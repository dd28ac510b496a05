//! Port numbers, names and protocols.

use crate::guard::check::{
    formats::PORT_NAME,
    rule::{self, Rule, Rule::*},
};

pub const PORT: Rule = Range(1, 65535);
pub const PROTOCOL: Rule = OneOf(&["TCP", "UDP", "SCTP"]);

pub const NUMBER_OR_NAME: Rule = Check(|port| match port.value.and_then(|it| it.as_str()) {
    Some(_) => rule::apply(port, &[Is(&PORT_NAME)]),
    None => rule::apply(port, &[PORT]),
});
