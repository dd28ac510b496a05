//! The wadmit host.
