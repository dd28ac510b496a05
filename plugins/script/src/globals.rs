//! The functions that `prelude.js` makes a script's globals of.

use std::cell::RefCell;

use rquickjs::{Coerced, Ctx, Exception, Function, Object, Result, Value, convert::List};
use serde_json::value::RawValue;
use wadmit_sdk::{Image, Miss, Quantity, Request};

use crate::{
    host,
    json::{Json, Unread},
};

scoped_tls::scoped_thread_local!(static REQUEST: Request);

/// A status and a message.
type Denial = (u16, String);

thread_local! {
    static DENIAL: RefCell<Option<Denial>> = const { RefCell::new(None) };
}

/// Lets the globals reach `request` during `work`, and gives the first denial that it made.
pub fn with_request<T>(request: &Request, work: impl FnOnce() -> T) -> (T, Option<Denial>) {
    (REQUEST.set(request, work), DENIAL.take())
}

fn request<T>(ctx: &Ctx<'_>, work: impl FnOnce(&Request) -> T) -> Result<T> {
    if !REQUEST.is_set() {
        return Err(Exception::throw_message(
            ctx,
            "there is no request yet; call this inside admit",
        ));
    }
    Ok(REQUEST.with(work))
}

/// Gives the prelude's function that binds `admit` to its arguments.
pub fn define<'js>(ctx: &Ctx<'js>, json: &Json<'js>) -> Result<Function<'js>> {
    let native = Object::new(ctx.clone())?;
    macro_rules! offer {
        ($($name:literal: $function:expr),* $(,)?) => {
            $(native.set($name, Function::new(ctx.clone(), $function)?)?;)*
        };
    }
    let (for_open, for_lookup) = (json.clone(), json.clone());
    offer! {
        "open": move |ctx: Ctx<'js>, unread: Value<'js>| open(&ctx, &for_open, &unread),
        "lookup": move |ctx: Ctx<'js>, query: String| lookup(&ctx, &for_lookup, query),
        "deny": |ctx: Ctx<'js>, message: String, code: f64| {
            request(&ctx, |_| DENIAL.with_borrow_mut(|it| _ = it.get_or_insert((code as u16, message))))
        },
        "warn": |ctx: Ctx<'js>, message: String| request(&ctx, |it| it.warn(message)),
        "audit": |ctx: Ctx<'js>, key: String, value: String| request(&ctx, |it| it.audit(key, value)),
        "log": host::log,
        "random": host::random,
        "image": image,
        "sum": |ctx: Ctx<'js>, one: Coerced<String>, other: Coerced<String>| {
            let sum = quantity(&ctx, &one)? + quantity(&ctx, &other)?;
            Result::Ok(List((sum.to_string(), sum.as_f64())))
        },
        "compare": |ctx: Ctx<'js>, one: Coerced<String>, other: Coerced<String>| {
            Result::Ok(quantity(&ctx, &one)?.cmp(&quantity(&ctx, &other)?) as i32)
        },
    }
    let prelude: Function = ctx.eval(include_str!("prelude.js"))?;
    prelude.call((native, json.traps.clone(), json.unread.clone()))
}

fn open<'js>(ctx: &Ctx<'js>, json: &Json<'js>, unread: &Value<'js>) -> Result<Value<'js>> {
    let text = match json.source(unread)? {
        Some(Unread::Text(text)) => Some(text),
        Some(Unread::InRequest(key)) => {
            request(ctx, |request| request.get(key).json().map(|text| &*text.into_owned().leak()))?
        }
        None => None,
    };
    text.map_or(Ok(Value::new_undefined(ctx.clone())), |text| json.read_level(text))
}

/// Gives what was found, still unread, or else the code and the message of the error.
fn lookup<'js>(ctx: &Ctx<'js>, json: &Json<'js>, query: String) -> Result<Object<'js>> {
    let query =
        RawValue::from_string(query).map_err(|it| Exception::throw_type(ctx, &it.to_string()))?;
    let found = request(ctx, |request| {
        request.lookup().raw(query).map(|found| found.json().unwrap_or("null".into()).into_owned())
    })?;
    let answer = Object::new(ctx.clone())?;
    match found {
        Ok(text) => answer.set("found", json.read_level(text.leak())?)?,
        Err(error) if error.miss == Miss::NotFound => {}
        Err(error) => answer.set("error", error.to_string())?,
    }
    Ok(answer)
}

fn image<'js>(ctx: Ctx<'js>, reference: Coerced<String>) -> Result<Option<Object<'js>>> {
    let Some(image) = Image::parse(&reference) else { return Ok(None) };
    let parts = Object::new(ctx)?;
    parts.set("reference", image.as_str())?;
    parts.set("registry", image.registry())?;
    parts.set("repository", image.repository())?;
    parts.set("tag", image.tag())?;
    parts.set("digest", image.digest())?;
    Ok(Some(parts))
}

fn quantity(ctx: &Ctx<'_>, text: &str) -> Result<Quantity> {
    text.parse().map_err(|_| Exception::throw_type(ctx, &format!("{text:?} is not a quantity")))
}
