//! What a module says about itself, in custom sections that each hold one text.

use serde_json::Value;

#[derive(Debug, Default)]
pub struct About {
    pub name: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
    /// A JSON Schema, or if the section holds no JSON, its text.
    pub settings_schema: Option<Value>,
}

impl About {
    /// Takes in a custom section, if it is one of these.
    pub(crate) fn read(&mut self, section: &str, content: &[u8]) {
        let text =
            || Some(String::from_utf8_lossy(content).into_owned()).filter(|it| !it.is_empty());
        match section {
            "wadmit.name" => self.name = text(),
            "wadmit.version" => self.version = text(),
            "wadmit.description" => self.description = text(),
            "wadmit.settings-schema" => {
                let json = |text: String| {
                    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or(text.into())
                };
                self.settings_schema = text().map(json);
            }
            _ => {}
        }
    }

    /// Fills the gaps from a Kubewarden policy's metadata.
    pub(crate) fn or_kubewarden(self, metadata: Option<&Value>) -> Self {
        let annotation = |key: &str| {
            Some(
                metadata?["annotations"][format!("io.kubewarden.policy.{key}")]
                    .as_str()?
                    .to_owned(),
            )
        };
        Self {
            name: self.name.or_else(|| annotation("title")),
            version: self.version.or_else(|| annotation("version")),
            description: self.description.or_else(|| annotation("description")),
            ..self
        }
    }
}
