//! What every policy here exports.

/// Registers the crate's `validate` and `Settings`, and embeds its `metadata.json` where
/// `kwctl annotate` would.
#[macro_export]
macro_rules! policy {
    () => {
        #[used]
        #[unsafe(link_section = "io.kubewarden.metadata")]
        static METADATA: [u8; include_bytes!("../metadata.json").len()] =
            *include_bytes!("../metadata.json");

        #[unsafe(no_mangle)]
        pub extern "C" fn wapc_init() {
            use kubewarden_policy_sdk::{self as sdk, wapc_guest::register_function};
            register_function("validate", validate);
            register_function("validate_settings", sdk::validate_settings::<Settings>);
            register_function("protocol_version", sdk::protocol_version_guest);
        }
    };
}
