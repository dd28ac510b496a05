//! The immutable set of webhooks that requests are judged by.

use std::{collections::BTreeMap, sync::Arc};

use super::{chain::Webhook, problem::Problem, transition::Transition};

/// A config's webhooks, loaded and ready to judge.
#[derive(Clone, Default)]
pub struct Webhooks {
    /// In the config's order.
    list: Vec<Arc<Webhook>>,
    by_path: BTreeMap<String, Arc<Webhook>>,
    /// By a webhook's path, what judges in its place while its registration is another config's.
    pub transitions: BTreeMap<String, Arc<Transition>>,
}

impl Webhooks {
    /// The API server strips a trailing slash when it calls, so one makes no difference here.
    pub fn get(&self, path: &str) -> Option<&Arc<Webhook>> {
        self.by_path.get(path.trim_end_matches('/'))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Webhook>> {
        self.list.iter()
    }

    /// What was found wrong or doubtful while loading.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.iter().flat_map(|webhook| &webhook.problems)
    }
}

impl std::fmt::Debug for Webhooks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.by_path.keys()).finish()
    }
}

/// Of two webhooks on one path, the first is kept.
impl FromIterator<Arc<Webhook>> for Webhooks {
    fn from_iter<I: IntoIterator<Item = Arc<Webhook>>>(webhooks: I) -> Self {
        let mut all = Self::default();
        for webhook in webhooks {
            if all.get(&webhook.config.path).is_none() {
                all.by_path
                    .insert(webhook.config.path.trim_end_matches('/').to_owned(), webhook.clone());
                all.list.push(webhook);
            }
        }
        all
    }
}
