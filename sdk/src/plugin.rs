//! The macro that makes a function a plugin.

/// Exports a function `fn(&Request, &Settings) -> Result` as the module's plugin.
///
/// `Settings` is any `Deserialize` type, or [`NoSettings`](crate::NoSettings). It is decoded once,
/// when the host loads the plugin; a wrong or unknown key fails the load and is named. Check and
/// precompute there, with `#[serde(try_from = "…")]`.
///
/// The module gets the name, version and description of its package, for `wadmit inspect`.
///
/// A second function may say which grants the settings call for; see [`Needs`](crate::Needs).
///
/// ```
/// use wadmit_sdk::{Needs, NoSettings, Request, Result, allow};
///
/// fn admit(request: &Request, _: &NoSettings) -> Result {
///     if let Some(name) = request.object().at("spec.nodeName").str() {
///         let zone = request.lookup().node(name)?.label("topology.kubernetes.io/zone");
///         request.object().annotations().get("zone").set(zone)?;
///     }
///     allow()
/// }
///
/// fn needs(_: &NoSettings) -> Needs {
///     Needs::default().lookup("nodes")
/// }
///
/// wadmit_sdk::plugin!(admit, needs);
/// ```
#[macro_export]
macro_rules! plugin {
    ($admit:expr $(,)?) => {
        $crate::plugin!($admit, |_| $crate::Needs::default());
    };
    ($admit:expr, $needs:expr $(,)?) => {
        #[cfg(target_arch = "wasm32")]
        $crate::export!($admit, $needs);

        // Native builds export nothing, but should find the same mistakes.
        #[cfg(not(target_arch = "wasm32"))]
        const _: fn() = || $crate::testing::has_plugin_signature($admit, $needs);
    };
}

/// Puts a JSON Schema of the plugin's settings into the module, for `wadmit inspect` to show.
///
/// It is documentation: the plugin still checks its settings itself. The text may come from
/// `include_str!`.
///
/// ```
/// wadmit_sdk::settings_schema!(r#"{"properties": {"team": {"type": "string"}}}"#);
/// ```
#[macro_export]
macro_rules! settings_schema {
    ($json:expr $(,)?) => {
        #[cfg(target_arch = "wasm32")]
        $crate::section!("wadmit.settings-schema", $json);

        #[cfg(not(target_arch = "wasm32"))]
        const _: &str = $json;
    };
}
