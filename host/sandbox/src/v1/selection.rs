//! The text that a guest has asked for and not yet taken.

use wadmit_core::json::NodeId;

/// What `take` will copy. Most of it is never copied anywhere else.
#[derive(Default)]
pub(crate) enum Selected {
    #[default]
    Nothing,
    Settings,
    InRequest(NodeId),
    InChangedObject(NodeId),
    Text(String),
}
