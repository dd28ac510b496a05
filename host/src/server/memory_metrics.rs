//! The memory budget as Prometheus sees it.

use prometheus_client::{
    metrics::{
        counter::ConstCounter,
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use wadmit_memory::budget;

/// Adds the budget as it is at this moment.
pub(super) fn register(registry: &mut Registry) {
    let (registry, usage) = (registry.sub_registry_with_prefix("memory"), budget().usage());
    for (name, help, value) in [
        ("limit_bytes", "What the process stays under", budget().limit()),
        ("overhead_bytes", "Resident memory that nothing is charged for", usage.overhead),
        ("waiting", "Work that is waiting for memory", usage.waiting),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    for (name, help, value) in [
        ("waits", "Times that work had to wait for memory", usage.waits),
        ("refusals", "Times that work did not get the memory that it asked for", usage.refusals),
    ] {
        registry.register(name, help, ConstCounter::new(value));
    }
    let charged = Family::<[(&str, &str); 1], Gauge>::default();
    for (purpose, bytes) in usage.charged {
        charged.get_or_create(&[("purpose", purpose.as_str())]).set(bytes as i64);
    }
    registry.register("charged_bytes", "Memory that is charged to the budget", charged);
}
