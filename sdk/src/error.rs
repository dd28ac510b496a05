//! The error that `?` makes.

use std::{fmt, panic::Location};

/// A failure, with the place in the plugin where it arose.
///
/// It is not a denial: the host logs it and follows the plugin's `onFailure`. Any error type and
/// any string converts to it.
///
/// ```
/// let error = wadmit_sdk::Error::from("no owner");
/// assert!(error.to_string().starts_with("no owner (at "));
/// ```
pub struct Error {
    message: String,
    place: Option<&'static Location<'static>>,
}

impl Error {
    /// The same without the place, for a message that gives a better one.
    ///
    /// ```
    /// let error = wadmit_sdk::Error::from("line 3: no owner").without_place();
    /// assert_eq!(error.to_string(), "line 3: no owner");
    /// ```
    pub fn without_place(self) -> Self {
        Self { place: None, ..self }
    }

    /// The message without the place.
    ///
    /// ```
    /// assert_eq!(wadmit_sdk::Error::from("no owner").message(), "no owner");
    /// ```
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        let message = causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"));
        Self { message, place: Some(Location::caller()) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.place.map_or(Ok(()), |place| write!(f, " (at {place})"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A decoding error without its line and column, which count in JSON that nobody sees.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    message.strip_suffix(&position).unwrap_or(&message).to_owned()
}
