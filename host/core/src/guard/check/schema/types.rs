//! Values of a type that the kind's schema forbids.

use crate::{
    expr::syntax,
    guard::{
        check::{formats::base64, place::Place, quantity::Quantity},
        view::View,
    },
    json::{Kind, Node},
    schema::{Expect, Shape},
};

/// `place` is one that the plugin changed.
pub(super) fn check(place: Place<'_>, shape: Shape<'_>) {
    let Some(value) = place.value.filter(|value| !value.is_null()) else {
        return place.require(!shape.refuses_null(), "the schema does not allow null");
    };
    // An edit within a map or list leaves its type as the request had it.
    if value.origin().is_none()
        && let Err(wanted) = conforms(value, shape.expect())
    {
        return place.refuse_decoding(format_args!("the schema requires {wanted}"));
    }
    match shape.item() {
        Some(item) => place.each_changed_item(|place| check(place, item)),
        None => place.each_changed_entry(|key, place| {
            shape.field(key).into_iter().for_each(|shape| check(place, shape))
        }),
    }
}

/// The error names what is required.
pub(super) fn conforms(value: View<'_>, expect: Expect) -> Result<(), &'static str> {
    let is = |kind| value.kind() == kind;
    let number = value.node().map(Node::raw).filter(|_| is(Kind::Number)).unwrap_or_default();
    let float = || number.parse::<f64>().ok().filter(|float| float.is_finite());
    let int64 = || number.parse::<i64>().is_ok();
    let int32 = || number.parse::<i32>().is_ok();
    // Beyond 2^53 a float no longer says which integer it is.
    let whole = || int64() || float().is_some_and(|n| n.fract() == 0.0 && n.abs() < 2_f64.powi(53));
    let text = |valid: fn(&str) -> bool| value.as_str().is_some_and(|text| valid(&text));
    let (holds, wanted) = match expect {
        Expect::Any => return Ok(()),
        Expect::Map => (is(Kind::Map), "an object"),
        Expect::List => (is(Kind::List), "a list"),
        Expect::Bool => (is(Kind::Bool), "true or false"),
        Expect::Number => (float().is_some(), "a number"),
        Expect::Int32 => (int32(), "a 32-bit integer"),
        Expect::Int64 => (int64(), "a 64-bit integer"),
        Expect::WholeNumber => (whole(), "an integer"),
        Expect::Int32OrString => (int32() || is(Kind::String), "a 32-bit integer or a string"),
        Expect::WholeNumberOrString => (whole() || is(Kind::String), "an integer or a string"),
        Expect::String => (is(Kind::String), "a string"),
        Expect::Base64 => (text(|text| base64(text).is_some()), "a string of padded base64"),
        Expect::Time => (text(|text| syntax::time(text).is_some()), "an RFC 3339 time"),
        Expect::MicroTime => (text(is_micro_time), "an RFC 3339 time with six decimals"),
        Expect::Quantity => {
            (value.node().and_then(Quantity::of).is_some(), "a quantity, such as 500m or 1Gi")
        }
    };
    if holds { Ok(()) } else { Err(wanted) }
}

fn is_micro_time(text: &str) -> bool {
    let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
    syntax::time(text).is_some() && fraction.bytes().take_while(u8::is_ascii_digit).count() == 6
}
