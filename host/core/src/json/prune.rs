//! Writes JSON with some keys left out.

use super::{
    node::{Kind, Node},
    string::write_string,
};

/// Which keys of a map stay. It passes through lists to their items.
pub trait Prune: Sized {
    /// The filter for what is beneath this key, or `None` to leave the key out.
    fn enter(&self, key: &str, value: Node<'_>) -> Option<Self>;

    fn keeps_everything(&self) -> bool {
        false
    }

    fn write(&self, value: Node<'_>, out: &mut String) {
        let (open, close) = match value.kind() {
            Kind::Map if !self.keeps_everything() => ('{', '}'),
            Kind::List if !self.keeps_everything() => ('[', ']'),
            _ => return out.push_str(value.raw()),
        };
        out.push(open);
        for item in value.items() {
            self.write(item, out);
            out.push(',');
        }
        for (key, child) in value.entries() {
            if let Some(beneath) = self.enter(&key, child) {
                write_string(out, &key);
                out.push(':');
                beneath.write(child, out);
                out.push(',');
            }
        }
        if out.ends_with(',') {
            out.pop();
        }
        out.push(close);
    }
}
