//! Kubernetes quantities, as far as it takes to compare them.
//!
//! The syntax is the SDK's. Its `Quantity` rounds to billionths and saturates a million times
//! sooner, so it does not compare as the API server compares a pod's resources.

use wadmit_sdk::__syntax::Notation;

use crate::json::{Kind, Node};

/// Times the largest binary suffix, this many digits still fit in 127 bits.
const DIGITS: usize = 19;

/// In thousandths, rounded away from zero as Kubernetes rounds a pod's resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::guard) struct Quantity(i128);

impl Quantity {
    pub const ZERO: Self = Self(0);

    pub fn millis(self) -> i128 {
        self.0
    }

    /// From a JSON string or number. Kubernetes strips the quotes and reads no escapes.
    pub fn of(node: Node<'_>) -> Option<Self> {
        match node.kind() {
            Kind::String | Kind::Number => Self::parse(node.raw().trim_matches('"').trim()),
            _ => None,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let Notation { whole, fraction, twos, tens } = Notation::parse(text)?;
        // Kubernetes takes larger exponents, and then spends minutes comparing the quantity.
        let exponent = i8::try_from(tens - 9).ok()?;

        let mut digits = whole.bytes().chain(fraction.bytes()).skip_while(|digit| *digit == b'0');
        let leading = digits.by_ref().take(DIGITS);
        let mantissa = leading.fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0'));
        let (cut, inexact) = digits.fold((0, false), |(cut, any), d| (cut + 1, any || d != b'0'));
        let mantissa = (mantissa + u128::from(inexact)) << twos;

        let tens = i64::from(exponent) + 3 + cut - fraction.len() as i64;
        let power = 10_u128.saturating_pow(u32::try_from(tens.unsigned_abs()).unwrap_or(u32::MAX));
        let milli =
            if tens < 0 { mantissa.div_ceil(power) } else { mantissa.saturating_mul(power) };
        let milli = i128::try_from(milli).unwrap_or(i128::MAX);
        Some(Self(if text.starts_with('-') { -milli } else { milli }))
    }
}
