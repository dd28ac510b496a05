//! From values to JSON. Unlike `JSON.stringify`, it refuses what it would have to write as null or `{}`.

use rquickjs::{
    Coerced, Exception, FromJs, Object, Result, Type, Value, atom::PredefinedAtom, function::This,
};

use super::{
    numbers,
    shape::{Json, Unread},
};

/// As deep as the stack allows. What the script has not reached does not count.
const MOST_LEVELS: usize = 256;

impl<'js> Json<'js> {
    /// `None` if the script never read the object.
    pub fn write_object(&self, object: Value<'js>) -> Result<Option<String>> {
        if self.source(&object)?.is_some() {
            return Ok(None);
        }
        let mut out = String::new();
        self.write(object, &mut out, MOST_LEVELS)?;
        if out.starts_with('{') { Ok(Some(out)) } else { Err(self.refuse("no object")) }
    }

    fn write(&self, value: Value<'js>, out: &mut String, levels: usize) -> Result<()> {
        match value.type_of() {
            Type::Undefined | Type::Null => out.push_str("null"),
            Type::Bool | Type::Int | Type::BigInt => {
                out.push_str(&Coerced::<String>::from_js(self.ctx(), value)?);
            }
            Type::Float => out.push_str(&numbers::write(self.ctx(), value.get()?)?),
            Type::String => {
                quote(out, value.get().map_err(|_| self.refuse("half of a surrogate pair"))?)
            }
            Type::Proxy | Type::Array | Type::Object => {
                let cycle = || self.refuse("a value that holds itself, or is nested too deep");
                return self.write_parts(value, out, levels.checked_sub(1).ok_or_else(cycle)?);
            }
            other => return Err(self.refuse(&format!("a value of the type {other}"))),
        }
        Ok(())
    }

    fn write_parts(&self, value: Value<'js>, out: &mut String, levels: usize) -> Result<()> {
        let object: Object = match value.as_proxy() {
            Some(proxy) if proxy.handler()? == self.traps => proxy.target()?,
            Some(_) => return Err(self.refuse("a Proxy")),
            None => {
                if let Some(Unread::Text(json)) = self.source(&value)? {
                    out.push_str(json);
                    return Ok(());
                }
                let object: Object = value.get()?;
                if let Some(to_json) = object.get::<_, Value>(PredefinedAtom::ToJSON)?.as_function()
                {
                    return self.write(to_json.call((This(object),))?, out, levels);
                }
                if let Some(class) =
                    object.get::<_, Option<String>>(PredefinedAtom::SymbolToStringTag)?
                {
                    return Err(self.refuse(&format!("a {class}")));
                }
                object
            }
        };
        let close = if let Some(list) = object.as_array() {
            out.push('[');
            for item in list.iter() {
                self.write(item?, out, levels)?;
                out.push(',');
            }
            ']'
        } else {
            out.push('{');
            for member in object.props() {
                let (key, value) = member?;
                quote(out, key);
                out.push(':');
                self.write(value, out, levels)?;
                out.push(',');
            }
            '}'
        };
        out.truncate(out.strip_suffix(',').unwrap_or(out).len());
        out.push(close);
        Ok(())
    }

    fn refuse(&self, what: &str) -> rquickjs::Error {
        Exception::throw_type(self.ctx(), &format!("request.object now holds {what}"))
    }
}

fn quote(out: &mut String, text: String) {
    out.push_str(&serde_json::to_string(&text).expect("a string serialises"));
}
