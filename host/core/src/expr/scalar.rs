//! The plain values that Kubernetes' CEL has and the interpreter lacks.

use std::{any::Any, cmp::Ordering, net::IpAddr, sync::Arc};

use cel::{
    ExecutionError,
    common::{
        traits::{Adder, Comparer, Subtractor},
        types::{Kind, Type},
        value::{CowVal, StaticVal, Val},
    },
};

use super::{pattern::Pattern, syntax::SECOND};

static TYPE: Type = Type::simple_type(Kind::Opaque, "kubernetes.Scalar");

/// The years 1 to 9999.
const TIMES: std::ops::Range<i128> = -62_135_596_800 * SECOND..253_402_300_800 * SECOND;

#[derive(Clone, Debug)]
pub enum Scalar {
    /// In nanoseconds since 1970.
    Timestamp(i128),
    Duration(i128),
    /// In billionths.
    Quantity(i128),
    Ip(IpAddr),
    Url(Arc<str>),
    Pattern(Arc<Pattern>),
    /// What only the API server knows, such as a generated name. A rule that reads it is undecided.
    Unknown,
}

/// The error of a call that the API server may well be able to make.
pub fn undecided() -> ExecutionError {
    ExecutionError::InternalError(String::new())
}

impl Scalar {
    pub(super) fn same(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Quantity(a), Self::Quantity(b)) => Some(a == b),
            (Self::Ip(a), Self::Ip(b)) => Some(a == b),
            _ => self.compare(other).ok().map(Ordering::is_eq),
        }
    }

    fn sum<'b, 'v>(&self, other: &dyn Val, sign: i128) -> Result<CowVal<'b, 'v>, ExecutionError> {
        use Scalar::{Duration, Timestamp};
        let sum = match (self, other.downcast_ref(), sign) {
            (Duration(a), Some(Duration(b)), _) | (Timestamp(a), Some(Timestamp(b)), -1) => {
                Some(a + sign * b).filter(|sum| i64::try_from(*sum).is_ok()).map(Duration)
            }
            (Timestamp(a), Some(Duration(b)), _) | (Duration(a), Some(Timestamp(b)), 1) => {
                Some(a + sign * b).filter(|sum| TIMES.contains(sum)).map(Timestamp)
            }
            _ => None,
        };
        sum.map(CowVal::owned).ok_or_else(undecided)
    }
}

impl StaticVal for Scalar {}

impl Val for Scalar {
    fn get_type(&self) -> &Type {
        &TYPE
    }

    fn cel_type() -> &'static Type {
        &TYPE
    }

    fn as_adder<'b, 'v>(&'b self) -> Option<&'b (dyn Adder + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn as_subtractor<'b, 'v>(&'b self) -> Option<&'b (dyn Subtractor + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn as_comparer(&self) -> Option<&dyn Comparer> {
        Some(self)
    }

    fn equals(&self, other: &dyn Val) -> bool {
        match (self, other.downcast_ref()) {
            (Self::Url(a), Some(Self::Url(b))) => a == b,
            (_, other) => other.and_then(|other| self.same(other)) == Some(true),
        }
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(self.clone())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

impl Comparer for Scalar {
    fn compare(&self, other: &dyn Val) -> Result<Ordering, ExecutionError> {
        match (self, other.downcast_ref()) {
            (Self::Timestamp(a), Some(Self::Timestamp(b)))
            | (Self::Duration(a), Some(Self::Duration(b))) => Ok(a.cmp(b)),
            _ => Err(undecided()),
        }
    }
}

impl Adder for Scalar {
    fn add<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        self.sum(other, 1)
    }
}

impl Subtractor for Scalar {
    fn sub<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        self.sum(other, -1)
    }
}
