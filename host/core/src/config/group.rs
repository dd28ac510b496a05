//! An expression that joins a webhook's plugins into one decision, in place of their chain.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    mode::{Mode, Override},
    plugin::{OnFailure, Plugin},
};
use crate::{
    expr::GroupExpression,
    validate::{Field, Format},
};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "group")]
pub struct Group {
    /// The name in logs, metrics and warnings.
    #[serde(default = "default_name")]
    #[schemars(transform = Format::PluginName)]
    pub name: String,
    /// Allows a request if true, as in a() || (b() && !c()). A call is true if that plugin allows.
    #[serde(rename = "expression")]
    #[schemars(transform = Format::NotBlank)]
    text: String,
    #[serde(skip)]
    pub expression: GroupExpression,
    /// The denial's text. Those of the plugins go into its details.
    #[schemars(transform = Format::NotBlank)]
    pub message: Option<String>,
    /// Only enforce denies. The client hears of warn, and not of shadow. skip runs no plugin.
    #[serde(default)]
    pub mode: Mode,
    /// The first that matches a request sets the mode for it.
    #[serde(default)]
    pub overrides: Vec<Override>,
    /// The reply when the result depends on a plugin that failed. By default allow, but deny under failurePolicy: Fail.
    #[serde(default)]
    pub on_failure: OnFailure,
}

fn default_name() -> String {
    "group".into()
}

impl Group {
    /// The group as the one link of its webhook's chain, which has no module.
    pub fn as_plugin(&self, team: Option<&str>) -> Plugin {
        let (name, team) = (self.name.clone(), team.map(Into::into));
        let mut plugin = Plugin { name, team, ..Plugin::default() };
        self.govern(&mut plugin);
        plugin
    }

    /// Gives a member the group's modes and `onFailure`, which say how far a replica waits for its
    /// module and caches.
    pub fn govern(&self, member: &mut Plugin) {
        (member.mode, member.on_failure) = (self.mode, self.on_failure);
        member.overrides.clone_from(&self.overrides);
    }

    /// `webhook` is where both the group and its `members` are written.
    pub(super) fn resolve(&mut self, webhook: &Field<'_>, members: &mut [Plugin]) {
        let at = webhook.get("group");
        for (each, at) in self.overrides.iter().zip(at.get("overrides").items()) {
            each.check(&at);
        }
        let names = Vec::from_iter(members.iter().map(|member| &*member.name));
        let parsed = GroupExpression::parse(&self.text, &names);
        let parsed = parsed.map_err(|why| at.get("expression").problem(why.to_string())).ok();
        for (member, at) in members.iter_mut().zip(webhook.get("plugins").items()) {
            for key in ["mode", "overrides", "onFailure"] {
                if at.get(key).is_set() {
                    at.get(key).problem("is the same for a whole group; move it to `group`");
                }
            }
            let name = &member.name;
            if !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
                at.problem(format!(
                    "an expression cannot call {name}; give it a `name` of letters, digits and `_`"
                ));
            } else if *name == self.name {
                at.problem(format!("the group is already called {name}; give it another `name`"));
            } else if !name.is_empty() && parsed.as_ref().is_some_and(|it| !it.calls(name)) {
                at.problem(format!(
                    "the group's expression never calls {name}(), so it never runs"
                ));
            }
            self.govern(member);
        }
        self.expression = parsed.unwrap_or_default();
    }
}
