//! Values for a field: likely ones, and ones at and beyond its edges.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::schema::{Field, Form};
use crate::guard::server::data;

pub struct Values {
    /// What the subjects hold, by [family](Field::family).
    samples: HashMap<String, Vec<Value>>,
    listed: Value,
}

pub fn chance(random: &mut Rng, percent: u8) -> bool {
    random.u8(..100) < percent
}

fn pick(random: &mut Rng, list: &Value) -> Option<Value> {
    random.choice(list.as_array()?).cloned()
}

impl Values {
    pub fn new() -> Self {
        Self { samples: HashMap::new(), listed: data("values") }
    }

    pub fn learn(&mut self, field: &Field, value: &Value) {
        let samples = self.samples.entry(field.family().into()).or_default();
        if value.is_null() || samples.contains(value) {
            return;
        }
        samples.push(value.clone());
        match (&field.form, value) {
            (Form::Struct(_, fields), _) => {
                fields.iter().for_each(|field| self.learn(field, &value[&field.name]));
            }
            (Form::Map(rest), Value::Object(map)) => {
                map.values().for_each(|it| self.learn(rest, it));
            }
            (Form::List(item), Value::Array(list)) => {
                list.iter().for_each(|it| self.learn(item, it));
            }
            _ => {}
        }
    }

    fn sample(&self, random: &mut Rng, field: &Field) -> Option<Value> {
        random.choice(self.samples.get(field.family())?).cloned()
    }

    /// What a careful author might write. It need not fit the rest of the object.
    pub fn likely(&self, random: &mut Rng, field: &Field) -> Value {
        if let Some(choice) = random.choice(&field.choices) {
            return choice.clone();
        }
        let listed = pick(random, &self.listed["fields"][&field.name]);
        match (self.sample(random, field), listed, &field.form) {
            (_, Some(listed), Form::Plain("text")) if chance(random, 50) => listed,
            (Some(sample), ..) if chance(random, 65) => sample,
            (.., Form::Struct(_, fields)) => {
                let mut value = self.least(random, fields);
                if let Some(field) = random.choice(fields) {
                    value[&field.name] = self.likely(random, field);
                }
                value
            }
            (.., Form::Map(rest)) => json!({self.key(random, field): self.likely(random, rest)}),
            (.., Form::List(item)) => {
                (0..random.usize(1..3)).map(|_| self.likely(random, item)).collect()
            }
            (.., Form::Bool) => random.bool().into(),
            (_, listed, Form::Plain("text")) => listed.unwrap_or("added".into()),
            (.., Form::Plain("integer")) => random.choice([1, 2, 3, 5, 60, 1000, 8080]).into(),
            (.., Form::Plain(_)) => self.edge(random, field),
        }
    }

    /// A struct with only what it cannot do without.
    fn least(&self, random: &mut Rng, fields: &[Field]) -> Value {
        let is_needed = |field: &&Field| {
            let is_text = matches!(field.form, Form::Plain("text"));
            field.is_required || (is_text && matches!(&*field.name, "name" | "image"))
        };
        let needed = fields.iter().filter(is_needed);
        Map::from_iter(needed.map(|it| (it.name.clone(), self.likely(random, it)))).into()
    }

    /// A likely struct to put a value for `key` in.
    pub fn holder(&self, random: &mut Rng, field: &Field, key: &str) -> Value {
        let Form::Struct(_, fields) = &field.form else { return json!({}) };
        let samples = self.samples.get(field.family()).into_iter().flatten();
        let fitting = Vec::from_iter(samples.filter(|sample| sample.get(key).is_some()));
        match (random.u8(..20), random.choice(fitting)) {
            (0, _) => json!({}),
            (1..12, Some(sample)) => sample.clone(),
            (12..14, _) => self.likely(random, field),
            _ => self.least(random, fields),
        }
    }

    /// For a new entry of this map.
    pub fn key(&self, random: &mut Rng, map: &Field) -> String {
        let sample = self.sample(random, map);
        let sampled = sample.and_then(|it| random.choice(it.as_object()?.keys()).cloned());
        let [own, any] = [&*map.name, "any"].map(|name| pick(random, &self.listed["keys"][name]));
        match (random.u8(..10), sampled, own) {
            (0..3, Some(key), _) => key,
            (0..7, _, Some(key)) => key.as_str().unwrap().into(),
            (0..7, ..) => "added".into(),
            _ => any.unwrap().as_str().unwrap().into(),
        }
    }

    /// Of the right type, and at or beyond a limit that such fields have.
    pub fn edge(&self, random: &mut Rng, field: &Field) -> Value {
        let bound = random.choice(&field.bounds).map(|bound| bound + random.i64(-1..=1));
        let length = |random: &mut Rng, usual: &[usize]| match bound {
            Some(bound) => bound.unsigned_abs() as usize,
            None => random.choice(usual).unwrap() + random.usize(..2),
        };
        match &field.form {
            Form::Struct(_, fields) => {
                let (mut value, field) = (self.likely(random, field), random.choice(fields));
                if let Some(field) = field {
                    value[&field.name] = self.edge(random, field);
                }
                value
            }
            Form::Map(rest) => {
                let keys = (0..length(random, &[1, 4])).map(|index| format!("key-{index}"));
                Map::from_iter(keys.map(|key| (key, self.edge(random, rest)))).into()
            }
            Form::List(item) => {
                let usual: &[_] = if let Form::Plain(_) = item.form { &[2, 3, 32] } else { &[2] };
                (0..length(random, usual)).map(|_| self.likely(random, item)).collect()
            }
            Form::Bool => random.bool().into(),
            Form::Plain("text") if chance(random, 25) => {
                "a".repeat(length(random, &[15, 52, 63, 253])).into()
            }
            Form::Plain("integer" | "number") if bound.is_some() && random.bool() => bound.into(),
            Form::Plain(name) => pick(random, &self.listed["edges"][name]).unwrap(),
        }
    }

    /// Most often of the wrong type.
    pub fn any(&self, random: &mut Rng) -> Value {
        pick(random, &self.listed["edges"]["any"]).unwrap()
    }
}

pub fn blank(random: &mut Rng, field: &Field) -> Value {
    match field.form {
        _ if chance(random, 25) => Value::Null,
        Form::Struct(..) | Form::Map(_) => json!({}),
        Form::List(_) => json!([]),
        Form::Bool => json!(false),
        Form::Plain("integer" | "number") => json!(0),
        Form::Plain(_) => json!(""),
    }
}

/// A small step away from `value`.
pub fn near(random: &mut Rng, value: Value) -> Value {
    match value {
        Value::Bool(flag) => json!(!flag),
        Value::Number(number) => {
            let number = number.as_i64().unwrap_or(1);
            let steps = [number.saturating_add(1), number - 1, number.saturating_mul(2), -number];
            random.choice(steps).into()
        }
        Value::String(text) => match random.u8(..6) {
            0 => text.to_uppercase().into(),
            1 => text.to_lowercase().into(),
            2 => format!("{text}/sub").into(),
            3 => format!("1{text}").into(),
            _ => format!("{text}-2").into(),
        },
        Value::Array(mut items) => {
            items.reverse();
            items.into()
        }
        Value::Object(mut map) => {
            if let Some(key) = random.choice(map.keys()).cloned() {
                map[&key] = near(random, map[&key].take());
            }
            map.into()
        }
        Value::Null => value,
    }
}
