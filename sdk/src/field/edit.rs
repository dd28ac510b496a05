//! Editing the object under review.

use serde::{Serialize, de::DeserializeOwned};

use super::Field;
use crate::Result;
use crate::text::without_nulls;
use crate::tree::Tree;

fn encode<T: Serialize + ?Sized>(value: &T) -> serde_json::Result<String> {
    serde_json::to_string(value).map(without_nulls)
}

fn round_trip<T: Serialize + DeserializeOwned>(json: &str) -> Option<String> {
    encode(&serde_json::from_str::<T>(json).ok()?).ok()
}

/// Edits fail on anything but [`Request::object`](crate::Request::object), and where a string or a
/// number stands in the place of a map or list that they need.
impl Field<'_> {
    #[track_caller]
    fn change<T>(self, edit: impl FnOnce(&mut Tree) -> Result<T, String>) -> Result<T> {
        let tree = &mut *self.tree.borrow_mut();
        let edited = tree.check_editable(self.id).and_then(|()| edit(tree));
        Ok(edited.map_err(|why| format!("cannot edit {}: {why}", tree.pointer(self.id)))?)
    }

    /// Gives the field a value of any serde type, creating the maps above it. Nothing is recorded
    /// if it has that value already. `None` and null mean no value, at any depth.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// request.object().at("spec.securityContext.runAsUser").set(1000)?;
    /// assert_eq!(request.object().read::<Value>()?, json!({"spec": {"securityContext": {"runAsUser": 1000}}}));
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn set(self, value: impl Serialize) -> Result<()> {
        let json = serde_json::to_string(&value)?;
        self.change(|tree| tree.set(self.id, json))
    }

    /// Sets the field only if it has no value.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"spec": {"replicas": 5}})).request();
    /// request.object().at("spec.replicas").set_default(1)?;
    /// assert_eq!(request.object().at("spec.replicas").i64(), Some(5));
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn set_default(self, value: impl Serialize) -> Result<()> {
        if self.exists() { Ok(()) } else { self.set(value) }
    }

    /// Removes the key or list item, if it is there. The host carries a removal out only where the
    /// plugin's `allowRemove` covers it.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"volumes": [{"hostPath": {}}, {"hostPath": {}}, {"name": "a"}]})).request();
    /// let volumes = request.object().get("volumes");
    /// for volume in volumes.items().filter(|volume| volume.get("hostPath").exists()) {
    ///     volume.remove()?;
    /// }
    /// assert_eq!(volumes.items().len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn remove(self) -> Result<()> {
        self.change(|tree| {
            tree.remove(self.id);
            Ok(())
        })
    }

    /// Appends an item to a list, creating the list if need be, and returns the item.
    ///
    /// Kubernetes may show a plugin its own output, so look before you push, or use
    /// [`item`](Self::item).
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// let args = request.object().get("args");
    /// if args.items().all(|arg| arg.str() != Some("-v")) {
    ///     args.push("-v")?;
    /// }
    /// assert_eq!(args.get(0).str(), Some("-v"));
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn push(self, value: impl Serialize) -> Result<Self> {
        self.insert(usize::MAX, value)
    }

    /// Like [`push`](Self::push), but before the item at `index`, if there is one.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"args": ["b"]})).request();
    /// request.object().get("args").insert(0, "a")?;
    /// assert_eq!(request.object().get("args").read::<Vec<String>>()?, ["a", "b"]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn insert(self, index: usize, value: impl Serialize) -> Result<Self> {
        let json = encode(&value)?;
        Ok(self.to(self.change(|tree| tree.insert(self.id, index, &json))?))
    }

    /// Edits the value as any serde type, and returns what the closure does.
    ///
    /// Only what the closure changes is recorded. Fields that the type lacks stay, and defaults
    /// that it adds do not appear. List items are followed by their `name`, `mountPath`, port or
    /// the like, so give their type that field: where an edit could have come from more than one
    /// item, it fails rather than guess.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// #[derive(serde::Serialize, serde::Deserialize)]
    /// struct Spec {
    ///     #[serde(default)]
    ///     suspend: bool,
    ///     #[serde(default)]
    ///     parallelism: u32,
    /// }
    ///
    /// let request = Test::create(json!({"spec": {"futureField": 1}})).request();
    /// let spec = request.object().get("spec");
    /// spec.edit(|spec: &mut Spec| spec.suspend = true)?;
    /// assert_eq!(spec.read::<Value>()?, json!({"futureField": 1, "suspend": true}));
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn edit<T: Serialize + DeserializeOwned, R>(
        self,
        edit: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        // On the heap, because some types take kilobytes and the stack is small.
        let mut value: Box<T> = self.read()?;
        let before = encode(&value)?;
        let result = edit(&mut value);
        let after = encode(&value)?;
        self.change(|tree| tree.merge(self.id, Some(&before), &after, Some(round_trip::<Box<T>>)))?;
        Ok(result)
    }
}
