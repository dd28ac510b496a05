//! How each team is doing: for `/status`, for metrics and for the replica's peers.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};
use wadmit_core::{config::TeamSource, digest::sha256};

use super::{Teams, loader::shortened};
use crate::control::{
    last_good::encode_team,
    reload::{outcomes::Outcomes, rollout::Next},
};

impl Teams {
    /// Takes note of what is now `served`, and gives the section of `/status`.
    pub(in crate::control::reload) fn report(
        &mut self,
        served: &Next,
        outcomes: &Outcomes,
    ) -> Value {
        let mut status = json!({});
        outcomes.forget_teams(|name| !self.running.contains_key(name));
        for (name, team) in &mut self.running {
            let (state, of) = (&team.state, Some(name.as_str()));
            let is_loading = state.attempts == 0 || served.is_loading(of);
            let module_errors = served.load_errors(of).or_else(|| served.refusal(of));
            let errors = state.error.iter().cloned().chain(module_errors);
            let error = errors.reduce(|a, b| a + "\n" + &b).map(shortened);
            if !is_loading {
                self.starting.remove(name);
                if team.reported != (state.attempts, error.clone()) {
                    team.reported = (state.attempts, error.clone());
                    outcomes.note_team(name, error.clone());
                }
            }
            let webhooks = Vec::from_iter(served.of(of));
            let is_whole = webhooks.iter().flat_map(|it| &it.plugins).all(|it| it.is_loaded());
            status[name] = json!({
                "state": match &error {
                    _ if is_loading => "loading",
                    None => "loaded",
                    Some(_) if state.files.is_some() && is_whole => "lastGood",
                    Some(_) => "failed",
                },
                "error": error,
                "files": Vec::from_iter(state.files.iter().flat_map(|it| it.files.keys())),
                "sha256": state.files.as_ref().map(|it| sha256(&encode_team(&it.files))),
                "paths": Vec::from_iter(webhooks.iter().map(|it| &it.config.path)),
            });
        }
        status
    }

    /// The files of each team that is `served` as they have it. A module that has broken since
    /// makes no difference, as earlier files would not bring it back.
    pub(in crate::control::reload) fn good_files(
        &self,
        served: &Next,
    ) -> BTreeMap<String, Arc<[u8]>> {
        let good = self.running.iter().filter_map(|(name, team)| {
            let (TeamSource { files, webhooks, .. }, of) =
                (&**team.state.files.as_ref()?, Some(&**name));
            let is_good = served.of(of).map(|it| &it.config).eq(webhooks)
                && served.of(of).flat_map(|it| &it.plugins).all(|it| it.is_loaded());
            is_good.then(|| (name.clone(), encode_team(files).into()))
        });
        good.collect()
    }
}
