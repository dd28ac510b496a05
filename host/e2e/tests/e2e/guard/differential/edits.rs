//! Patches from a schema: a field is set, blanked, duplicated, put out of range or removed.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    schema::{Field, Form},
    targets::{Step, Target, Targets},
    values::{Values, blank, chance, near},
};
use crate::guard::oracle::{add, applied, remove, replace};

pub struct Editor<'a> {
    pub random: &'a mut Rng,
    pub values: &'a Values,
    pub object: &'a Value,
}

impl Editor<'_> {
    /// One change or, now and then, two.
    pub fn patch(mut self, targets: &Targets<'_>) -> Vec<Value> {
        let first = targets.draw(self.random);
        let mut ops = Vec::from_iter(self.edit(&targets.path(first)));
        let second = match self.random.u8(..100) {
            0..12 => targets.draw_beside(self.random, first),
            12..18 => targets.draw(self.random),
            _ => return ops,
        };
        let object = &applied(self.object, &ops).unwrap();
        ops.extend(Editor { object, ..self }.edit(&targets.path(second)));
        ops
    }

    /// `None` if an earlier change has put something else in the way.
    fn edit(&mut self, path: &[&Target<'_>]) -> Option<Value> {
        let (mut at, mut here, mut cousins) = (String::new(), self.object, Vec::new());
        for (depth, target) in path.iter().enumerate() {
            let key = match &target.step {
                Step::To(key) => key.clone(),
                Step::NewItem => "-".into(),
                Step::NewEntry => self.values.key(self.random, path[depth - 1].field),
            };
            let child = match here {
                Value::Object(map) => {
                    cousins = cousins.iter().filter_map(|it: &&Value| it.get(&key)).collect();
                    map.get(&key).filter(|child| !child.is_null())
                }
                Value::Array(items) => {
                    cousins = items.iter().collect();
                    key.parse().ok().and_then(|index: usize| items.get(index))
                }
                _ => return None,
            };
            let key = match child {
                None if here.is_array() => if chance(self.random, 25) { "0" } else { "-" }.into(),
                _ => key.replace('~', "~0").replace('/', "~1"),
            };
            at = format!("{at}/{key}");
            match child {
                Some(child) => here = child,
                None => return Some(add(&at, self.build(&path[depth..], &cousins))),
            }
        }
        let field = path.last().unwrap().field;
        Some(match self.random.u8(..100) {
            0..16 => remove(&at),
            16..30 => replace(&at, near(self.random, here.clone())),
            30..55 if here.get(0).is_some() => {
                let item = self.random.choice(here.as_array().unwrap()).unwrap().clone();
                add(&format!("{at}/-"), self.duplicate(item))
            }
            _ => replace(&at, self.value(field, &cousins)),
        })
    }

    /// A value for the first of `path`, which the object lacks, that holds all the rest.
    fn build(&mut self, path: &[&Target<'_>], cousins: &[&Value]) -> Value {
        let [outer, inner, ..] = path else { return self.value(path[0].field, cousins) };
        let value = self.build(&path[1..], &[]);
        match &inner.step {
            _ if matches!(outer.field.form, Form::List(_)) => json!([value]),
            Step::To(key) => {
                let mut holder = self.values.holder(self.random, outer.field, key);
                if !cousins.is_empty() && holder["name"].is_string() && self.random.bool() {
                    holder["name"] = "added".into();
                }
                holder[key] = value;
                holder
            }
            _ => json!({self.values.key(self.random, outer.field): value}),
        }
    }

    /// `cousins` are what the other items of the nearest list have for this field.
    fn value(&mut self, field: &Field, cousins: &[&Value]) -> Value {
        let random = &mut *self.random;
        match (random.u8(..100), random.choice(cousins)) {
            (0..12, Some(&cousin)) => self.duplicate(cousin.clone()),
            (12..24, _) => blank(random, field),
            (24..46, _) => self.values.edge(random, field),
            (46..49, _) => self.values.any(random),
            (49..55, _) => {
                let likely = self.values.likely(random, field);
                near(random, likely)
            }
            (55..65, _) if matches!(field.form, Form::Plain(_)) => self.elsewhere(field),
            _ => self.values.likely(random, field),
        }
    }

    /// As it is, under another name, or with one field changed.
    fn duplicate(&mut self, mut value: Value) -> Value {
        match self.random.u8(..3) {
            0 if value["name"].is_string() => value["name"] = "copy".into(),
            1 if value.is_object() => value = near(self.random, value),
            _ => {}
        }
        value
    }

    /// A value of the same type from the object, by preference one of its names.
    fn elsewhere(&mut self, field: &Field) -> Value {
        fn leaves<'v>(key: &'v str, value: &'v Value, all: &mut Vec<(&'v str, &'v Value)>) {
            match value {
                Value::Object(map) => map.iter().for_each(|(key, it)| leaves(key, it, all)),
                Value::Array(items) => items.iter().for_each(|it| leaves(key, it, all)),
                _ => all.push((key, value)),
            }
        }
        let (mut found, likely) = (Vec::new(), self.values.likely(self.random, field));
        leaves("", self.object, &mut found);
        let is_choosy = self.random.bool();
        found.retain(|(key, value)| {
            std::mem::discriminant(*value) == std::mem::discriminant(&likely)
                && (!is_choosy || *key == "name" || *key == field.name)
        });
        self.random.choice(found).map_or(likely, |(_, value)| value.clone())
    }
}
