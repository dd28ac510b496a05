//! `wadmit serve` over real TLS, with no cluster.

mod protocol;
