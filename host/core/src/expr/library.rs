//! The commonly used functions of Kubernetes' CEL libraries.

use std::{cmp::Ordering, net::IpAddr};

use cel::{
    Env, ExecutionError,
    common::{
        functions,
        types::{CelBool, CelDouble, CelInt, CelString, DYN_TYPE, LIST_TYPE},
        value::{CowVal, Val},
    },
};

use super::{
    collections::{all, equal, items},
    meter,
    scalar::{Scalar, undecided},
    syntax,
};

pub enum Function {
    Global(&'static str, usize, functions::Function),
    /// The count of operands includes the receiver.
    Method(&'static str, usize, functions::Function),
    ListMethod(&'static str, usize, functions::Function),
}
use Function::{Global, ListMethod, Method};

impl Function {
    pub fn name(&self) -> &'static str {
        let (Global(name, ..) | Method(name, ..) | ListMethod(name, ..)) = self;
        name
    }

    pub fn declare(&self, env: &mut Env) {
        let any = |count| (0..count).map(|_| DYN_TYPE).collect();
        let id = |style| format!("kubernetes_{style}_{}", self.name());
        let declared = match *self {
            Global(name, count, call) => env.add_overload(name, &id("global"), any(count), call),
            Method(name, count, call) => {
                env.add_member_overload(name, &id("method"), DYN_TYPE, any(count - 1), call)
            }
            ListMethod(name, count, call) => {
                env.add_member_overload(name, &id("list"), LIST_TYPE, any(count - 1), call)
            }
        };
        declared.expect("no other function has this name and these operands");
    }
}

pub type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

/// Each takes time in line with its operands, or pays for itself as [`equal`] does.
pub const FUNCTIONS: &[Function] = &[
    Global("timestamp", 1, |it| value(text(&it[0]).and_then(syntax::time).map(Scalar::Timestamp))),
    Global("duration", 1, |it| {
        let duration = text(&it[0]).map(syntax::duration);
        checked(duration.map(|it| it.is_some()), || duration?.map(Scalar::Duration))
    }),
    // Quantities.
    Global("isQuantity", 1, |it| boolean(text(&it[0]).and_then(syntax::is_quantity))),
    Global("quantity", 1, |it| {
        let text = text(&it[0]);
        checked(text.and_then(syntax::is_quantity), || {
            syntax::quantity(text?).map(Scalar::Quantity)
        })
    }),
    Method("isLessThan", 2, |it| boolean(order(&it).map(Ordering::is_lt))),
    Method("isGreaterThan", 2, |it| boolean(order(&it).map(Ordering::is_gt))),
    Method("compareTo", 2, |it| integer(order(&it).map(|order| order as i64))),
    // Addresses.
    Global("isIP", 1, |it| boolean(text(&it[0]).map(|text| ip(text).is_some()))),
    Global("ip", 1, |it| {
        let ip = text(&it[0]).map(ip);
        checked(ip.map(|it| it.is_some()), || ip?.map(Scalar::Ip))
    }),
    Global("isCIDR", 1, |it| boolean(text(&it[0]).map(is_cidr))),
    Method("family", 1, |it| integer(address(&it[0]).map(|ip| if ip.is_ipv4() { 4 } else { 6 }))),
    // URLs.
    Global("isURL", 1, |it| boolean(text(&it[0]).and_then(syntax::is_url))),
    Global("url", 1, |it| {
        let text = text(&it[0]);
        checked(text.and_then(syntax::is_url), || Some(Scalar::Url(text?.into())))
    }),
    Method("getScheme", 1, |it| string(url(&it[0]).map(|(scheme, _)| scheme.to_lowercase()))),
    Method("getHostname", 1, |it| string(url(&it[0]).map(|(_, host)| host))),
    // Lists.
    ListMethod("isSorted", 1, |it| boolean(is_sorted(&it[0]))),
    ListMethod("sum", 1, |it| sum(&it[0])),
    Global("sets.contains", 2, |it| boolean(each_in(&it[1], &it[0], true))),
    Global("sets.intersects", 2, |it| boolean(each_in(&it[0], &it[1], false).map(|none| !none))),
    Global("sets.equivalent", 2, |it| {
        boolean(all([(0, 1), (1, 0)].into_iter().map(|(a, b)| each_in(&it[a], &it[b], true))))
    }),
];

fn value<'b, 'v>(value: Option<impl Val + 'v>) -> Outcome<'b, 'v> {
    value.map(CowVal::owned).ok_or_else(undecided)
}

pub fn boolean<'b, 'v>(it: Option<bool>) -> Outcome<'b, 'v> {
    value(it.map(CelBool::from))
}

fn integer<'b, 'v>(it: Option<i64>) -> Outcome<'b, 'v> {
    value(it.map(CelInt::from))
}

pub fn string<'b, 'v>(it: Option<impl Into<String>>) -> Outcome<'b, 'v> {
    value(it.map(|text| CelString::from(text.into())))
}

pub fn text<'a>(value: &'a CowVal<'_, '_>) -> Option<&'a str> {
    value.downcast_ref::<CelString>().map(CelString::inner)
}

/// A conversion whose failure, if the text is known not to be valid, is the API server's too.
fn checked<'b, 'v>(
    is_valid: Option<bool>,
    make: impl FnOnce() -> Option<Scalar>,
) -> Outcome<'b, 'v> {
    if is_valid == Some(false) {
        meter::close_call();
        return Err(ExecutionError::function_error("conversion", "the text is malformed"));
    }
    value(is_valid.and_then(|_| make()))
}

fn order(pair: &[CowVal<'_, '_>]) -> Option<Ordering> {
    match (pair[0].downcast_ref()?, pair[1].downcast_ref()?) {
        (Scalar::Quantity(a), Scalar::Quantity(b)) => Some(a.cmp(b)),
        _ => None,
    }
}

/// With no leading zeros, and not IPv4 within IPv6.
fn ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|ip: &IpAddr| ip.to_canonical() == *ip)
}

fn is_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, digits)| {
        let bits = ip(address).map(|ip| if ip.is_ipv4() { 32 } else { 128 });
        digits
            .parse::<u8>()
            .is_ok_and(|prefix| Some(prefix) <= bits && prefix.to_string() == digits)
    })
}

fn address(value: &CowVal<'_, '_>) -> Option<IpAddr> {
    if let Scalar::Ip(ip) = value.downcast_ref()? { Some(*ip) } else { None }
}

fn url<'a>(value: &'a CowVal<'_, '_>) -> Option<(&'a str, &'a str)> {
    if let Scalar::Url(text) = value.downcast_ref()? { syntax::url(text) } else { None }
}

fn is_sorted(list: &CowVal<'_, '_>) -> Option<bool> {
    all(items(&**list)?
        .windows(2)
        .map(|pair| Some(pair[0].as_comparer()?.compare(&*pair[1]).ok()?.is_le())))
}

/// Of integers or of doubles. The type of an empty list's zero is not known here.
fn sum<'b, 'v>(list: &CowVal<'_, '_>) -> Outcome<'b, 'v> {
    let items = items(&**list).filter(|items| !items.is_empty()).ok_or_else(undecided)?;
    let whole =
        items.iter().try_fold(0_i64, |sum, it| sum.checked_add(**it.downcast_ref::<CelInt>()?));
    let doubles = items.iter().map(|it| it.downcast_ref::<CelDouble>().map(|it| **it));
    integer(whole).or_else(|_| value(doubles.sum::<Option<f64>>().map(CelDouble::from)))
}

pub fn is_in(value: &dyn Val, list: &[Box<dyn Val + '_>]) -> Option<bool> {
    for item in list {
        if equal(&**item, value)? {
            return Some(true);
        }
    }
    Some(false)
}

/// Whether each of `values` is in `list`, or for `false` whether none is.
fn each_in(values: &CowVal<'_, '_>, list: &CowVal<'_, '_>, wanted: bool) -> Option<bool> {
    let list = items(&**list)?;
    all(items(&**values)?.iter().map(|value| Some(is_in(&**value, list)? == wanted)))
}
