//! Kubernetes quantities.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, Sub},
    str::FromStr,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_json::Value;

const NANOS: i128 = 1_000_000_000;
/// Each is a thousand times the one before.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Each is 1,024 times the one before.
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An amount such as `500m` or `1Gi`, compared by value.
///
/// Like Kubernetes, it rounds up to a billionth. It decodes from a string or a bare number.
///
/// ```
/// use wadmit_sdk::Quantity;
///
/// let quantity = |text: &str| text.parse::<Quantity>().unwrap();
/// assert_eq!(quantity("1024Gi"), quantity("1Ti"));
/// assert!(quantity("1") < quantity("1Gi"));
/// assert_eq!((quantity("0.2") + quantity("1")).to_string(), "1200m");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    nanos: i128,
}

impl Quantity {
    /// The nearest float, for ratios.
    ///
    /// ```
    /// assert_eq!("250m".parse::<wadmit_sdk::Quantity>().unwrap().as_f64(), 0.25);
    /// ```
    pub fn as_f64(self) -> f64 {
        self.nanos as f64 / NANOS as f64
    }

    fn parse(text: &str) -> Option<Self> {
        let Notation { whole, fraction, twos, tens } = Notation::parse(text)?;
        // Long multiplication, last digit first, since there may be any number of digits.
        let mut digits = Vec::new();
        let mut carry = 0u128;
        for digit in whole.bytes().chain(fraction.bytes()).rev() {
            carry += u128::from(digit - b'0') << twos;
            digits.push((carry % 10) as i128);
            carry /= 10;
        }
        digits.extend(carry.to_string().bytes().rev().map(|digit| i128::from(digit - b'0')));
        let tens = tens - fraction.len() as i64;
        let (cut, kept) = digits.split_at((-tens).clamp(0, digits.len() as i64) as usize);
        let nanos = kept
            .iter()
            .rev()
            .fold(0i128, |sum, digit| sum.saturating_mul(10).saturating_add(*digit));
        let nanos = nanos.saturating_mul(10i128.saturating_pow(tens.clamp(0, 40) as u32));
        let nanos = nanos.saturating_add(cut.iter().any(|digit| *digit != 0).into());
        Some(Self { nanos: if text.starts_with('-') { -nanos } else { nanos } })
    }
}

/// A quantity as it is written, less its sign: `whole.fraction × 2^twos × 10^tens` billionths.
#[doc(hidden)]
pub struct Notation<'a> {
    pub whole: &'a str,
    pub fraction: &'a str,
    pub twos: usize,
    pub tens: i64,
}

impl<'a> Notation<'a> {
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let end =
            unsigned.find(|c: char| c != '.' && !c.is_ascii_digit()).unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return None;
        }
        let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
        let (twos, tens) = match (position(&BINARY), position(&DECIMAL)) {
            (Some(at), _) => (10 * (at + 1), 9),
            (_, Some(at)) => (0, 3 * at as i64),
            _ => (0, 9 + i64::from(suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?)),
        };
        Some(Self { whole, fraction, twos, tens })
    }
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text.trim()).ok_or_else(|| "expected a quantity such as 500m or 1Gi".into())
    }
}

impl From<i64> for Quantity {
    fn from(units: i64) -> Self {
        Self { nanos: i128::from(units) * NANOS }
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_add(other.nanos) }
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_sub(other.nanos) }
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(quantities: I) -> Self {
        quantities.fold(Self::default(), Add::add)
    }
}

/// The spelling with the smallest whole number.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimal = (0..).zip(DECIMAL).map(|(power, suffix)| (1000i128.pow(power), suffix));
        let binary = (1..).zip(BINARY).map(|(power, suffix)| (NANOS * 1024i128.pow(power), suffix));
        let fitting =
            decimal.chain(binary).filter(|(unit, _)| self.nanos != 0 && self.nanos % unit == 0);
        let (unit, suffix) = fitting.max().unwrap_or((1, ""));
        write!(f, "{}{suffix}", self.nanos / unit)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_has_its_value() {
        for (text, shortest) in [
            ("0", "0"),
            ("-0.0Gi", "0"),
            ("0e99", "0"),
            ("+1.", "1"),
            (".5", "500m"),
            ("-1.5Gi", "-1536Mi"),
            ("1e3", "1k"),
            ("1E", "1E"),
            ("1E-3", "1m"),
            ("12e+6", "12M"),
            ("0.1n", "1n"),
            ("1e-2000000000", "1n"),
            ("0.5Ei", "512Pi"),
            ("9223372036854775807", "9223372036854775807"),
            ("1.000000000000000000000000000000000000000000001Ki", "1024000000001n"),
        ] {
            assert_eq!(text.parse::<Quantity>().unwrap().to_string(), shortest, "{text}");
        }
    }

    #[test]
    fn a_huge_exponent_is_still_more_than_any_limit() {
        assert!("1e2000000000".parse::<Quantity>().unwrap() > Quantity::from(i64::MAX));
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", ".", "Gi", "1K", "1gi", "1 Gi", "1.2.3", "--1", "1e", "1e1.5", "true"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }
}
