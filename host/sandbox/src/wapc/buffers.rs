//! The host's side of one waPC call.

use memchr::memmem;

/// What is held for the guest to fetch, or for the host to read when the guest returns.
#[derive(Default)]
pub(crate) struct Buffers {
    pub operation: &'static str,
    pub payload: String,
    pub guest_error: Option<String>,
    pub host_response: String,
    pub host_error: String,
}

impl Buffers {
    /// The SDKs quote the whole request before saying why it did not decode. That would put the
    /// object in the log, and push the reason out of it.
    pub fn error_text(&self, error: &[u8]) -> String {
        let start =
            |text: &[u8]| String::from_utf8_lossy(&text[..text.len().min(4096)]).into_owned();
        let searched = &error[..error.len().min(self.payload.len() + 4096)];
        match memmem::find(searched, self.payload.as_bytes()) {
            Some(at) if self.operation == "validate" => {
                format!(
                    "{}(left out){}",
                    start(&error[..at]),
                    start(&error[at + self.payload.len()..])
                )
            }
            _ => start(error),
        }
    }
}
