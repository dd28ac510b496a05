//! YAML that kubectl reads back as the same value.

use serde::Serialize;
use serde_json::Value;
use serde_saphyr::FlowSeq;

/// One document in kubectl's layout, ending in a newline.
pub fn to_string(value: &Value) -> String {
    write(value)
}

/// `value` on one line, for a message that shows what to write.
pub fn inline(value: &Value) -> String {
    let list = write(&FlowSeq([value]));
    list[1..list.trim_end().len() - 1].to_owned()
}

fn write(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! {
        compact_list_indent: true,
        folded_wrap_chars: usize::MAX,
    };
    serde_saphyr::to_string_with_options(value, options).expect("any JSON can be written as YAML")
}
