//! The flags that say who sends a request.

use crate::offline::RequestOverrides;

#[derive(clap::Args)]
#[group(id = "sender")]
pub struct Args {
    /// The user who sends the request [default: wadmit]
    #[arg(long, visible_alias = "as", value_name = "NAME")]
    user: Option<String>,
    /// One of that user's groups; repeat it for more
    #[arg(long, visible_alias = "as-group", value_name = "NAME")]
    group: Vec<String>,
}

impl Args {
    pub fn overrides(&self) -> RequestOverrides {
        RequestOverrides {
            user: self.user.clone(),
            groups: self.group.clone(),
            ..Default::default()
        }
    }
}
