//! A container's environment variables.

use crate::{Field, Lookup, Miss, Result, Value, json, lookup::Found};

/// For a field that holds a container.
impl Field<'_> {
    /// Adds the variables whose names the container's `env` lacks.
    ///
    /// Kubernetes expands `$(NAME)` only if `NAME` comes earlier in the list. So each goes before
    /// the first variable that refers to it, or else at the end. The result is `false` if one of
    /// them refers to a variable that then comes later, since the container's own are not moved.
    ///
    /// `env` overrides `envFrom`, so ask [`Lookup::env_from`] first.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::create(json!({"env": [{"name": "URL", "value": "http://$(HOST)"}]})).request();
    /// # let container = request.object();
    /// container.add_env(&[json!({"name": "HOST", "value": "agent"})])?;
    /// assert_eq!(container.get("env").get(0).get("name").str(), Some("HOST"));
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn add_env(self, variables: &[Value]) -> Result<bool> {
        let env = self.get("env");
        let mut waiting = Vec::new();
        for variable in variables {
            let name = variable["name"].as_str().ok_or("a variable needs a name")?;
            if !env.item(name).exists() {
                waiting.push((name, variable["value"].as_str(), variable));
            }
        }
        let (mut end, mut added) = (env.items().len(), Vec::new());
        while !waiting.is_empty() {
            // Those that refer to others come first, and the others then go before them.
            let is_needed = |name| waiting.iter().any(|other| refers_to(other.1, name));
            let next = waiting.iter().rposition(|(name, ..)| !is_needed(name));
            let (name, value, variable) = waiting.remove(next.unwrap_or(0));
            let user = env.items().take(end).position(|it| refers_to(it.get("value").str(), name));
            env.insert(user.unwrap_or(end), variable)?;
            end += usize::from(user.is_some());
            added.push((name, value));
        }
        let names = || env.items().filter_map(|it| it.get("name").str());
        Ok(added.into_iter().all(|(name, value)| {
            !names().skip_while(|it| *it != name).skip(1).any(|later| refers_to(value, later))
        }))
    }

    /// Adds `part` to an environment variable that holds a list, unless it is in there already.
    /// A variable that takes its value from elsewhere is left alone, and the result is `false`.
    /// One that `env` lacks is added as by [`add_env`](Self::add_env).
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let env = json!([{"name": "JAVA_TOOL_OPTIONS", "value": "-Xmx1g"}]);
    /// # let request = Test::create(json!({"env": env})).request();
    /// # let container = request.object();
    /// container.extend_env("JAVA_TOOL_OPTIONS", " ", "-javaagent:/a.jar")?;
    /// let options = container.get("env").item("JAVA_TOOL_OPTIONS").get("value");
    /// assert_eq!(options.str(), Some("-Xmx1g -javaagent:/a.jar"));
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn extend_env(self, name: &str, separator: &str, part: &str) -> Result<bool> {
        // Of two variables with one name, the container gets the later.
        let last =
            self.get("env").items().rfind(|variable| variable.get("name").str() == Some(name));
        let Some(variable) = last else {
            return self.add_env(&[json!({"name": name, "value": part})]).map(|_| true);
        };
        if variable.get("valueFrom").exists() {
            return Ok(false);
        }
        let enclosed = |text: &str| [separator, text, separator].concat();
        match variable.get("value").str() {
            None | Some("") => variable.get("value").set(part)?,
            Some(value) if enclosed(value).contains(&enclosed(part)) => {}
            Some(value) => variable.get("value").set([value, separator, part].concat())?,
        }
        Ok(true)
    }
}

/// `$$` stands for a plain dollar sign.
fn refers_to(value: Option<&str>, name: &str) -> bool {
    let value = value.unwrap_or_default();
    value.contains("$(") && value.replace("$$", "").contains(&["$(", name, ")"].concat())
}

impl Lookup<'_> {
    /// Whether a container's `envFrom` gives it the variable `name`. It reads the ConfigMaps and
    /// Secrets that could, so it needs grants for those. An error means that there is no telling.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "db"}, "data": {"HOST": "h"}});
    /// let container = json!({"envFrom": [{"prefix": "DB_", "configMapRef": {"name": "db"}}]});
    /// let request = Test::create(container).cluster([map]).request();
    /// assert!(request.lookup().env_from(request.object(), "DB_HOST")?);
    /// assert!(!request.lookup().env_from(request.object(), "HOST")?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn env_from(self, container: Field, name: &str) -> Found<bool> {
        let mut answer = Ok(false);
        for source in container.get("envFrom").items() {
            let prefix = source.get("prefix").str().unwrap_or_default();
            let Some(key) = name.strip_prefix(prefix) else { continue };
            for (field, resource) in [("configMapRef", "configmaps"), ("secretRef", "secrets")] {
                let Some(object) = source.get(field).get("name").str() else { continue };
                let is_optional = source.get(field).get("optional").bool() == Some(true);
                match self.get(resource, self.0.namespace(), object) {
                    Ok(found) if found.get("data").get(key).exists() => return Ok(true),
                    Ok(_) => {}
                    Err(error) if error.miss == Miss::NotFound && is_optional => {}
                    Err(error) => answer = Err(error),
                }
            }
        }
        answer
    }
}
