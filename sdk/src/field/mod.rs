//! Reading a request.

mod edit;
mod object;

use std::{borrow::Cow, cell::RefCell, fmt};

use serde::{Serialize, Serializer, de::DeserializeOwned, ser::Error as _};
use serde_json::value::RawValue;

use crate::error::without_position;
use crate::text::Kind;
use crate::tree::{Id, Tree};
use crate::{Quantity, Result};

pub use object::Owner;

/// A place in an object, which may or may not hold a value.
///
/// Going to a place is free and never fails; only what is then read is copied from the host. Reads
/// see earlier edits, and a field keeps to its list item when others are added or removed.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// # let request = Test::create(json!({"kind": "Deployment"})).request();
/// let replicas = request.object().at("spec.replicas");
/// assert_eq!(replicas.i64(), None);
/// replicas.set(3)?;
/// assert_eq!(replicas.i64(), Some(3));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Field<'r> {
    pub(crate) tree: &'r RefCell<Tree>,
    pub(crate) id: Id,
}

/// What [`Field::get`] takes: a map's key or a list's index.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// # let request = Test::create(json!({"args": ["-v"]})).request();
/// assert_eq!(request.object().get("args").get(0).str(), Some("-v"));
/// ```
pub trait Key {
    #[doc(hidden)]
    fn under(self, parent: Field<'_>) -> Field<'_>;
}

impl<S: AsRef<str> + ?Sized> Key for &S {
    fn under(self, parent: Field<'_>) -> Field<'_> {
        parent.to(parent.tree.borrow_mut().child(parent.id, self.as_ref()))
    }
}

impl Key for usize {
    fn under(self, parent: Field<'_>) -> Field<'_> {
        parent.to(parent.tree.borrow_mut().item(parent.id, self))
    }
}

impl<'r> Field<'r> {
    fn to(self, id: Id) -> Self {
        Self { id, ..self }
    }

    /// The value of a map's key, taken literally, or a list's item.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"data": {"ca.crt": "x"}})).request();
    /// assert_eq!(request.object().get("data").get("ca.crt").str(), Some("x"));
    /// ```
    pub fn get(self, key: impl Key) -> Self {
        key.under(self)
    }

    /// Follows keys separated by dots. For a key that holds a dot, use [`get`](Self::get).
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"spec": {"nodeName": "n1"}})).request();
    /// assert_eq!(request.object().at("spec.nodeName").str(), Some("n1"));
    /// ```
    pub fn at(self, path: &str) -> Self {
        path.split('.').fold(self, Self::get)
    }

    /// The list item with this `name`. If there is none, the first edit appends it.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// let volumes = request.object().at("spec.volumes");
    /// volumes.item("tmp").get("emptyDir").set(json!({}))?;
    /// assert_eq!(volumes.read::<Value>()?, json!([{"name": "tmp", "emptyDir": {}}]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn item(self, name: &str) -> Self {
        self.find("name", name)
    }

    /// Like [`item`](Self::item), for lists whose items are told apart by another key.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"conditions": [{"type": "Ready", "status": "True"}]})).request();
    /// let ready = request.object().get("conditions").find("type", "Ready");
    /// assert_eq!(ready.get("status").str(), Some("True"));
    /// ```
    pub fn find(self, key: &str, value: &str) -> Self {
        self.to(self.tree.borrow_mut().find(self.id, key, value))
    }

    /// The items that a list has now; none if this is no list.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"args": ["a", "b"]})).request();
    /// let args: Vec<_> = request.object().get("args").items().filter_map(Field::str).collect();
    /// assert_eq!(args, ["a", "b"]);
    /// ```
    pub fn items(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        let items = self.tree.borrow_mut().parts(self.id, Kind::List);
        items.into_iter().map(move |id| self.to(id))
    }

    /// The keys and values that a map has now, sorted by key; none if this is no map.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"data": {"b": "2", "a": "1"}})).request();
    /// let keys: Vec<_> = request.object().get("data").entries().map(|(key, _)| key).collect();
    /// assert_eq!(keys, ["a", "b"]);
    /// ```
    pub fn entries(self) -> impl Iterator<Item = (&'r str, Self)> {
        let values = self.tree.borrow_mut().parts(self.id, Kind::Map);
        values.into_iter().filter_map(move |id| Some((self.tree.borrow().key(id)?, self.to(id))))
    }

    /// Whether there is a value here. Null counts as none, as it does for Kubernetes.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"spec": {}, "status": null})).request();
    /// assert!(request.object().get("spec").exists());
    /// assert!(!request.object().get("status").exists());
    /// ```
    pub fn exists(self) -> bool {
        self.tree.borrow_mut().exists(self.id)
    }

    /// The value, if it is a string.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"kind": "Pod"})).request();
    /// assert_eq!(request.object().get("kind").str(), Some("Pod"));
    /// ```
    pub fn str(self) -> Option<&'r str> {
        self.tree.borrow_mut().str(self.id)
    }

    /// The value, if it is a boolean.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"spec": {"hostPID": true}})).request();
    /// assert_eq!(request.object().at("spec.hostPID").bool(), Some(true));
    /// ```
    pub fn bool(self) -> Option<bool> {
        self.tree.borrow_mut().json(self.id)?.parse().ok()
    }

    /// The value, if it is an integer that fits. For other numbers, use [`read`](Self::read).
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"n": i64::MAX})).request();
    /// assert_eq!(request.object().get("n").i64(), Some(i64::MAX));
    /// ```
    pub fn i64(self) -> Option<i64> {
        self.tree.borrow_mut().json(self.id)?.parse().ok()
    }

    /// The value, if it is a quantity: a string such as `500m`, or a bare number.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"cpu": 0.2})).request();
    /// assert_eq!(request.object().get("cpu").quantity(), Some("200m".parse()?));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn quantity(self) -> Option<Quantity> {
        self.str().or_else(|| self.tree.borrow_mut().json(self.id))?.parse().ok()
    }

    /// Decodes the value as any serde type. A missing value decodes as `None` or as an empty map
    /// or list would.
    ///
    /// Fields that the type lacks are skipped at any depth, but the type itself may nest no more
    /// than 128 levels.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"args": ["-v"]})).request();
    /// assert_eq!(request.object().get("args").read::<Vec<String>>()?, ["-v"]);
    /// assert_eq!(request.object().get("command").read::<Vec<String>>()?, [""; 0]);
    /// assert_eq!(request.object().get("ratio").read::<Option<f64>>()?, None);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn read<T: DeserializeOwned>(self) -> Result<T> {
        let decoded = match self.json().filter(|json| json != "null") {
            Some(json) => serde_json::from_str(&json).map_err(|error| without_position(&error)),
            None => ["null", "{}", "[]"]
                .into_iter()
                .find_map(|empty| serde_json::from_str(empty).ok())
                .ok_or_else(|| "there is no value".to_owned()),
        };
        Ok(decoded.map_err(|why| format!("cannot read {}: {why}", self.pointer()))?)
    }

    /// The value as JSON text.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"args": ["-v"]})).request();
    /// assert_eq!(request.object().get("args").json().unwrap(), r#"["-v"]"#);
    /// ```
    pub fn json(self) -> Option<Cow<'r, str>> {
        self.tree.borrow_mut().render(self.id)
    }

    fn pointer(self) -> String {
        self.tree.borrow().pointer(self.id)
    }
}

/// Fields are equal when their values are, or when neither has one.
impl PartialEq for Field<'_> {
    fn eq(&self, other: &Self) -> bool {
        let json = |field: &Self| field.json().unwrap_or(Cow::Borrowed("null"));
        crate::text::same(&json(self), &json(other))
    }
}

/// A field can be the value of an edit or a lookup's selector. A missing one is null.
impl Serialize for Field<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = self.json().unwrap_or(Cow::Borrowed("null"));
        serde_json::from_str::<&RawValue>(&json).map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl fmt::Debug for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.json().as_deref().unwrap_or("(absent)"))
    }
}
