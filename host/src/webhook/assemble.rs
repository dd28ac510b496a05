//! Putting a plugin together from its config and what has loaded, or else from its last good module.

use std::sync::Arc;

use wadmit_core::{config, config::WebhookType, guard::PointerSet, matching::Modes};
use wadmit_sandbox::{Engine, Guest, LoadError, Program, Spec};

use super::{
    granted::Granted,
    loads::{Loads, Versioned, spec},
    metrics::PluginMetrics,
    plugin::{Loaded, Plugin, Role},
    problem::Severity,
};
use crate::lookup::{Access, Lookups};

/// Takes a problem, and the key of the plugin's config that is at fault.
pub(super) type Note<'a> = &'a mut dyn FnMut(Severity, &str, &str);

/// Why a plugin did not load, and the key of its config that is at fault.
struct PluginError {
    key: &'static str,
    message: String,
}

pub(super) struct Assembly<'a> {
    pub engine: &'a Arc<Engine>,
    pub lookups: &'a Lookups,
    pub webhook: &'a config::Webhook,
    pub wanted: &'a config::Plugin,
    /// The plugin of that name that is being served on this path.
    pub earlier: Option<&'a Plugin>,
}

impl Assembly<'_> {
    pub fn plugin(&self, loads: &Loads, note: Note<'_>) -> Plugin {
        let earlier = self.earlier;
        let metrics = earlier.map(|earlier| earlier.metrics.clone()).unwrap_or_default();
        let (fresh, error) = match loads.program(self.wanted).map(|it| self.check(it, note)) {
            Some(Ok((program, access))) => {
                (Some((self.wanted.clone(), program, granted(access, &metrics))), None)
            }
            Some(Err(error)) => (None, Some(error)),
            None => {
                let message = earlier.and_then(|earlier| earlier.load_error.clone());
                (None, message.map(|message| PluginError { key: "module", message }))
            }
        };
        if let Some(PluginError { key, message }) = &error {
            note(Severity::Error, key, message);
        }
        let (config, loaded) = match fresh.or_else(|| self.last_good(&metrics)) {
            Some((config, (program, digest), lookups)) => {
                let [guest, shadow_guest] = self.guests(&config, program);
                (config, Some(Loaded { guest, shadow_guest, lookups, digest }))
            }
            None => (self.wanted.clone(), None),
        };
        let validating = self.webhook.kind == WebhookType::Validating;
        if let Some(Loaded { guest, .. }) = &loaded {
            if !guest.starts_initialized() {
                let text =
                    "the module cannot be snapshotted, so every call runs its initialization again";
                note(Severity::Warning, "module", text);
            }
            let has_registries = !config.registries.is_empty();
            let has_reviews = config.lookups.iter().any(config::LookupGrant::is_access_reviews);
            for text in guest.cautions(has_registries, has_reviews, validating) {
                note(Severity::Warning, "module", &text);
            }
        }
        Plugin {
            role: if self.webhook.group.is_some() { Role::Member } else { Role::Single },
            path: self.webhook.path.clone(),
            validating,
            modes: Modes::new(&config),
            allow_remove: PointerSet::new(&config.allow_remove),
            allow_invalid: PointerSet::new(&config.allow_invalid),
            engine: self.engine.clone(),
            metrics,
            last_failure: earlier.map(|earlier| earlier.last_failure.clone()).unwrap_or_default(),
            config,
            loaded,
            load_error: error.map(|error| error.message),
        }
    }

    /// Holds what the program says it needs against the grants.
    fn check(
        &self,
        program: Result<Versioned<Program>, LoadError>,
        note: Note<'_>,
    ) -> Result<(Versioned<Program>, Access), PluginError> {
        // First, since any other error would tell the team something about the file.
        let (program, digest) = self.check_module_folder().and(program).map_err(|error| {
            let (key, message) = match error {
                LoadError::Settings(_) => {
                    let files = self.wanted.settings_files.iter();
                    let files =
                        files.map(|(key, it)| format!(" (`{key}` is {})", it.path.display()));
                    ("settings", format!("{error}{}", String::from_iter(files)))
                }
                LoadError::SettingsFile { .. } => ("settingsFiles", error.to_string()),
                LoadError::Digest { .. } => ("sha256", error.to_string()),
                _ => ("module", format!("{}: {error}", self.wanted.module.display())),
            };
            PluginError { key, message }
        })?;
        let access = (self.lookups.access(self.wanted))
            .map_err(|error| PluginError { key: "lookups", message: format!("{error:#}") })?;
        let unmet = program.needs().map(|needs| access.unmet(needs)).unwrap_or_default();
        let (fatal, doubtful): (Vec<_>, Vec<_>) = unmet.into_iter().partition(|unmet| unmet.fatal);
        doubtful.iter().for_each(|unmet| note(Severity::Warning, "module", &unmet.message));
        if !fatal.is_empty() {
            let messages: Vec<_> = fatal.into_iter().map(|unmet| unmet.message).collect();
            return Err(PluginError { key: "settings", message: messages.join("; ") });
        }
        Ok(((program, digest), access))
    }

    /// A team may be able to put a link among the modules.
    fn check_module_folder(&self) -> Result<(), LoadError> {
        let (Some(team), None) = (&self.webhook.team, &self.wanted.pull) else { return Ok(()) };
        Ok(crate::files::resolve_within(&team.modules, &self.wanted.module).map(drop)?)
    }

    /// The earlier module with its settings. Every other key is the host's, and needs no module.
    fn last_good(
        &self,
        metrics: &PluginMetrics,
    ) -> Option<(config::Plugin, Versioned<Program>, Arc<Granted>)> {
        let (earlier, loaded) = (&self.earlier?.config, self.earlier?.loaded.as_ref()?);
        let program = loaded.guest.program().clone();
        let mut config = self.wanted.falling_back_on(earlier);
        // Under a limit that its snapshot is already past, every call would fail.
        if config.limits.memory < program.memory_bytes() {
            let ceiling = self.webhook.team.as_ref().map_or(usize::MAX, |team| team.limits.memory);
            if program.memory_bytes() > ceiling {
                return None;
            }
            config.limits.memory = earlier.limits.memory.min(ceiling);
        }
        let lookups = match self.lookups.access(&config) {
            Ok(access) => granted(access, metrics),
            // A CA file cannot be read. If no grant has changed, what was read before still holds.
            Err(_)
                if config.lookups == earlier.lookups && config.registries == earlier.registries =>
            {
                loaded.lookups.clone()
            }
            Err(_) => {
                let mut alone = config.clone();
                config.registries.retain(|grant| {
                    alone.registries = vec![grant.clone()];
                    self.lookups.access(&alone).is_ok()
                });
                granted(self.lookups.access(&config).ok()?, metrics)
            }
        };
        Some((config, (program, loaded.digest.clone()), lookups))
    }

    /// The guest for the calls that a request waits for, and the one for shadow calls.
    fn guests(&self, config: &config::Plugin, program: Arc<Program>) -> [Arc<Guest>; 2] {
        let specs =
            |config: &config::Plugin| [false, true].map(|shadow| Spec { shadow, ..spec(config) });
        let earlier = self.earlier.and_then(|it| Some((&it.config, it.loaded.as_ref()?)));
        match earlier.filter(|(_, loaded)| Arc::ptr_eq(loaded.guest.program(), &program)) {
            // The same guest keeps the same queue, so a reload does not let more calls in.
            Some((earlier, loaded)) if specs(earlier) == specs(config) => {
                return [loaded.guest.clone(), loaded.shadow_guest.clone()];
            }
            Some(_) => {}
            None => {
                for line in program.logs() {
                    tracing::info!(plugin = config.name, text = line.text, "plugin log");
                }
            }
        }
        specs(config).map(|spec| Arc::new(Guest::new(self.engine, program.clone(), &spec)))
    }
}

fn granted(access: Access, metrics: &PluginMetrics) -> Arc<Granted> {
    Arc::new(Granted { access, results: metrics.lookups.clone() })
}
