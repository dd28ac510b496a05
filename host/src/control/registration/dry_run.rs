//! Asking the API server about entries before they are served, with only the host's own rights.

use kube::Client;
use wadmit_core::config::Config;

use super::{entry::Entry, object::Configuration, refusals, render};
use crate::{control::options::Options, kube::api::Error};

/// A replica's write makes the dry runs that began before it conflict.
const ATTEMPTS: usize = 3;

pub struct DryRun {
    configurations: [Configuration; 2],
    name: String,
    options: Options,
}

impl DryRun {
    /// `None` if the entries are not this host's to write.
    pub fn new(client: &Client, options: &Options) -> Option<Self> {
        let name = options.publish.as_ref().filter(|publish| publish.entries)?.name.clone();
        let configurations = Configuration::both(client, &name);
        Some(Self { configurations, name, options: options.clone() })
    }

    /// The path of the first of `config`'s webhooks that is refused, with the API server's answer.
    pub async fn first_refused(&self, config: &Config) -> Result<Option<(String, String)>, Error> {
        for _ in 1..ATTEMPTS {
            match self.ask(config).await {
                Err(Error::Conflict(_)) => {}
                answer => return answer,
            }
        }
        self.ask(config).await
    }

    async fn ask(&self, config: &Config) -> Result<Option<(String, String)>, Error> {
        let both = render(config, &self.name, &self.options);
        for (configuration, entries) in self.configurations.iter().zip(both) {
            let Ok(entries) = serde_json::from_value::<Vec<Entry>>(entries) else { continue };
            let Some(current) = configuration.read().await? else { continue };
            let refused = refusals::find(configuration, &current, Vec::from_iter(&entries)).await?;
            if let Some((entry, why)) = refused.into_iter().next() {
                return Ok(Some((entry.path().unwrap_or_default().to_owned(), why)));
            }
        }
        Ok(None)
    }
}
