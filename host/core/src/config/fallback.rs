//! The config of a plugin whose last good module runs in place of one that does not load.

use super::{
    mode::{Mode, Override},
    plugin::Plugin,
};

impl Plugin {
    /// Whether the two ask for the same module and settings.
    pub fn runs_like(&self, other: &Self) -> bool {
        (&self.module, &self.sha256, &self.settings, &self.settings_files)
            == (&other.module, &other.sha256, &other.settings, &other.settings_files)
    }

    /// This config with the module and settings of `earlier`. If those are others, a stricter mode
    /// or a further permission was not meant for them, and waits.
    pub fn falling_back_on(&self, earlier: &Self) -> Self {
        if self.runs_like(earlier) {
            return self.clone();
        }
        let modes = if self.is_nowhere_stricter_than(earlier) { self } else { earlier };
        Self {
            module: earlier.module.clone(),
            pull: earlier.pull.clone(),
            sha256: earlier.sha256.clone(),
            settings: earlier.settings.clone(),
            settings_files: earlier.settings_files.clone(),
            mode: modes.mode,
            overrides: modes.overrides.clone(),
            allow_remove: in_both(&self.allow_remove, &earlier.allow_remove),
            allow_invalid: in_both(&self.allow_invalid, &earlier.allow_invalid),
            ..self.clone()
        }
    }

    /// Whether a client may ever get anything of it.
    pub fn is_heard(&self) -> bool {
        self.has_mode(Mode::Enforce) || self.has_mode(Mode::Warn)
    }

    /// False if that cannot be told without a request.
    pub fn is_nowhere_stricter_than(&self, old: &Self) -> bool {
        // An override can come if nothing was laxer, and go if nothing is now stricter.
        let may_come = |it: &&Override| !Mode::ALL.iter().any(|&m| m > it.mode && old.has_mode(m));
        let may_go = |it: &&Override| !Mode::ALL.iter().any(|&m| m < it.mode && self.has_mode(m));
        let now = self.overrides.iter().filter(|it| old.overrides.contains(it) || !may_come(it));
        let then = old.overrides.iter().filter(|it| self.overrides.contains(it) || !may_go(it));
        !self.is_heard() || self.mode >= old.mode && now.eq(then)
    }
}

/// The pointers of each list that lie at or beneath one of the other's.
fn in_both(first: &[String], second: &[String]) -> Vec<String> {
    let is_within = |pointer: &str, list: &[String]| {
        list.iter().any(|it| format!("{pointer}/").starts_with(&format!("{it}/")))
    };
    let all = first.iter().chain(second.iter().filter(|it| !first.contains(it)));
    all.filter(|it| is_within(it, first) && is_within(it, second)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::{super::source::Source, *};

    fn plugin(settings: &str, keys: &str) -> Plugin {
        let plugin = format!("{{module: m.wasm, settings: {settings}, {keys}}}");
        let text = format!("webhooks: [{{path: /p, plugins: [{plugin}]}}]");
        let source = Source::parse(text.as_bytes(), "c.yaml".as_ref()).unwrap();
        source.config.webhooks[0].plugins[0].clone()
    }

    #[test]
    fn other_settings_get_no_stricter_mode_and_no_further_permission() {
        let trial = "mode: warn, overrides: [{namespaces: [a], mode: enforce}]";
        let exception = "overrides: [{namespaces: [a], mode: skip, reason: r}]";
        let other_exception = "overrides: [{namespaces: [b], mode: skip, reason: r}]";
        let (broad, narrow) = ("allowRemove: [/a, /bb]", "allowRemove: [/a/b, /b]");
        for (old, new, served) in [
            ("mode: shadow", "mode: enforce", "mode: shadow"),
            ("mode: enforce", "mode: warn", "mode: warn"),
            ("mode: skip", "mode: shadow", "mode: shadow"),
            ("mode: warn", trial, "mode: warn"),
            (trial, "mode: warn", "mode: warn"),
            ("", exception, exception),
            (exception, "", exception),
            (exception, other_exception, exception),
            (exception, "mode: shadow", "mode: shadow"),
            (broad, narrow, "allowRemove: [/a/b]"),
            ("lookups: [nodes]", "allowInvalid: [/a]", ""),
        ] {
            let earlier = plugin("1", old);
            assert_eq!(plugin("2", new).falling_back_on(&earlier), plugin("1", served), "{new}");
            assert_eq!(plugin("1", new).falling_back_on(&earlier), plugin("1", new));
        }
    }
}
