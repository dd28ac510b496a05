//! What a script threw, with its line.

use std::fmt;

use rquickjs::{Coerced, Ctx, Error, FromJs};

use crate::host;

/// The script's name in a stack trace.
pub const FILE: &str = "script";

#[derive(Debug)]
pub struct Thrown {
    message: String,
    line: Option<u32>,
}

impl Thrown {
    pub fn new(message: &str) -> Self {
        Self { message: message.into(), line: None }
    }

    pub fn of(ctx: &Ctx<'_>, error: Error) -> Self {
        if !error.is_exception() {
            return error.into();
        }
        let value = ctx.catch();
        let stack = value.as_object().and_then(|error| error.get::<_, String>("stack").ok());
        let stack = stack.or_else(|| host::last_backtrace(ctx));
        // Any object but an error would read `[object Object]`.
        let data = Some(&value).filter(|it| it.is_object() && !it.is_error());
        let json = data.and_then(|it| ctx.json_stringify(it.clone()).ok().flatten());
        let value = json.map_or(value, rquickjs::String::into_value);
        let message = Coerced::<String>::from_js(ctx, value).map_or("an error".into(), |it| it.0);
        Self { message, line: stack.and_then(|stack| stack.lines().find_map(line_in_script)) }
    }
}

/// Of a frame such as `at admit (script:3:9)` or `at script:3:9`.
fn line_in_script(frame: &str) -> Option<u32> {
    let place = frame.rsplit([' ', '(']).next()?.strip_prefix(FILE)?.strip_prefix(':')?;
    place.split([':', ')']).next()?.parse().ok()
}

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        match error {
            Error::WouldBlock => Self::new("admit returned a promise that nothing will settle"),
            error => Self::new(&error.to_string()),
        }
    }
}

impl fmt::Display for Thrown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.map_or(Ok(()), |line| write!(f, "line {line} of the script: "))?;
        f.write_str(&self.message)
    }
}

impl std::error::Error for Thrown {}
