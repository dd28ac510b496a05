//! The spelling of numbers that JavaScript would round or write in another way.

use std::{cell::RefCell, collections::BTreeMap};

use rquickjs::{BigInt, Ctx, Exception, Result, Value};

/// From here on, an `f64` does not hold every integer.
const INEXACT: f64 = (1_u64 << 53) as f64;

thread_local! {
    /// By the bits of the nearest `f64`. `None` where two integers share that.
    static SPELLINGS: RefCell<BTreeMap<u64, Option<&'static str>>> = const { RefCell::new(BTreeMap::new()) };
}

pub(super) fn read<'js>(ctx: &Ctx<'js>, text: &'static str) -> Result<Value<'js>> {
    if let Ok(small) = text.parse() {
        return Ok(Value::new_int(ctx.clone(), small));
    }
    let number: f64 = text.parse().unwrap_or_default();
    let large = text.parse::<i64>().ok().filter(|_| number.abs() >= INEXACT);
    SPELLINGS.with_borrow_mut(|spellings| {
        let known = spellings.entry(number.to_bits()).or_insert(Some(text));
        known.take_if(|known| large.is_some() && *known != text);
    });
    match large {
        Some(large) => BigInt::from_i64(ctx.clone(), large).map(BigInt::into_value),
        None => Ok(Value::new_float(ctx.clone(), number)),
    }
}

/// A large integer is a number here if it has been through `JSON.parse` or `Number`.
pub(super) fn write(ctx: &Ctx<'_>, number: f64) -> Result<String> {
    let refuse = |why| Exception::throw_range(ctx, &format!("cannot store {number}: {why}"));
    match SPELLINGS.with_borrow(|spellings| spellings.get(&number.to_bits()).copied()) {
        Some(Some(spelling)) => Ok(spelling.into()),
        Some(None) => Err(refuse("more than one integer was rounded to it; keep them as BigInts")),
        None if !number.is_finite() => Err(refuse("JSON has no such number")),
        // Adding zero makes -0 into 0.
        None => Ok((number + 0.0).to_string()),
    }
}
