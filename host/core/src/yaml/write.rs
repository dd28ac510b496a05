//! YAML that kubectl reads back as the same value.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{DoubleQuoted, FlowSeq};

/// One document in kubectl's layout, ending in a newline.
pub fn to_string(value: &Value) -> String {
    write(&ForKubectl(value))
}

/// `value` on one line, for a message that shows what to write.
pub fn inline(value: &Value) -> String {
    let list = write(&FlowSeq([ForKubectl(value)]));
    list[1..list.trim_end().len() - 1].to_owned()
}

fn write(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! {
        compact_list_indent: true,
        folded_wrap_chars: usize::MAX,
    };
    serde_saphyr::to_string_with_options(value, options).expect("any JSON can be written as YAML")
}

/// Quotes the text that a `|` block is unsafe for. kubectl refuses a block that starts with a tab,
/// and one that keeps blank lines at its end would also take in those that follow it in a file.
struct ForKubectl<'a>(&'a Value);

impl Serialize for ForKubectl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(text)
                if text.starts_with(['\t', '\n', ' ']) || text.ends_with("\n\n") =>
            {
                DoubleQuoted(text).serialize(serializer)
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(Self)),
            Value::Object(map) => {
                serializer.collect_map(map.iter().map(|(key, value)| (key, Self(value))))
            }
            other => other.serialize(serializer),
        }
    }
}
