//! From JSON to values.

use std::borrow::Cow;

use rquickjs::{Array, Exception, IntoJs, Object, Result, Value, object::Property};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    numbers,
    shape::{Json, Unread},
};

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Text(#[serde(borrow)] Cow<'static, str>);

impl<'js> Json<'js> {
    /// The maps and lists inside it become placeholders.
    pub fn read_level(&self, json: &'static str) -> Result<Value<'js>> {
        self.read(json, |json| match json.as_bytes()[0] {
            b'{' | b'[' => self.placeholder(Unread::Text(json)),
            _ => self.read_whole(json),
        })
    }

    pub fn read_whole(&self, json: &'static str) -> Result<Value<'js>> {
        self.read(json, |json| self.read_whole(json))
    }

    fn read(
        &self,
        json: &'static str,
        part: impl Fn(&'static str) -> Result<Value<'js>>,
    ) -> Result<Value<'js>> {
        let ctx = self.ctx();
        match json.as_bytes()[0] {
            b'{' => {
                let map = Object::new(ctx.clone())?;
                for (Text(key), value) in
                    self.decode::<std::collections::BTreeMap<Text, &RawValue>>(json)?
                {
                    // Assigning would give the key `__proto__` its other meaning.
                    let value = Property::from(part(value.get())?);
                    map.prop(&*key, value.writable().enumerable().configurable())?;
                }
                Ok(map.into_value())
            }
            b'[' => {
                let list = Array::new(ctx.clone())?;
                for (index, item) in self.decode::<Vec<&RawValue>>(json)?.iter().enumerate() {
                    list.set(index, part(item.get())?)?;
                }
                Ok(list.into_value())
            }
            b'"' => self.decode::<Text>(json)?.0.into_js(ctx),
            b'n' => Ok(Value::new_null(ctx.clone())),
            b't' | b'f' => (json == "true").into_js(ctx),
            _ => numbers::read(ctx, json),
        }
    }

    fn decode<T: Deserialize<'static>>(&self, json: &'static str) -> Result<T> {
        serde_json::from_str(json)
            .map_err(|it| Exception::throw_syntax(self.ctx(), &it.to_string()))
    }
}
