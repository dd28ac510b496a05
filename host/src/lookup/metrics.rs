//! The caches as Prometheus sees them, read at each scrape. Labels come from the config alone.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, NoLabelSet},
    metrics::MetricType,
};

use super::{
    cache::Cache,
    sources::{Lookups, Sources},
    status::GrantState,
    store::Store,
    watched::Origin,
};

struct Metrics(Arc<Sources>);

impl Lookups {
    pub fn register_metrics(&self, registry: &mut prometheus_client::registry::Registry) {
        registry.register_collector(Box::new(Metrics(self.sources.clone())));
    }
}

/// Name, help and reading. Grants that differ in `fields` or `index` have a cache each under the
/// same labels, so the reading is of them all.
type Gauge = (&'static str, &'static str, fn(&[&Cache]) -> u64);

const GAUGES: [Gauge; 4] = [
    ("lookup_cache_synced", "1 while the cache is complete and its watch is open.", |caches| {
        u64::from(caches.iter().all(|cache| cache.state() == GrantState::Synced))
    }),
    ("lookup_cache_stale_seconds", "How long the cache has not followed the cluster.", |caches| {
        caches.iter().map(|cache| cache.staleness().as_secs()).max().unwrap_or(0)
    }),
    ("lookup_cache_objects", "Objects in the cache.", |caches| {
        caches.iter().filter_map(|cache| cache.read(Store::len)).sum::<usize>() as u64
    }),
    ("lookup_cache_bytes", "What the cache counts against its bound.", |caches| {
        let bytes = |cache: &&Cache| cache.contents.read().store.as_ref().map(Store::bytes);
        caches.iter().filter_map(bytes).sum::<usize>() as u64
    }),
];

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let watched = self.0.watched.in_use();
        let mut series: BTreeMap<_, Vec<&Cache>> = BTreeMap::new();
        for each in &watched {
            let (resource, scope) = (each.resource.to_string(), each.scope.to_string());
            series.entry([("resource", resource), ("scope", scope)]).or_default().push(&each.cache);
        }
        for (name, help, read) in GAUGES {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (labels, caches) in &series {
                family.encode_family(labels)?.encode_gauge(&read(caches))?;
            }
        }

        let (mut calls, mut counted) = (BTreeMap::new(), BTreeSet::new());
        for each in &watched {
            if let Origin::Cluster { resource, .. } = &each.origin
                && counted.insert(Arc::as_ptr(resource))
            {
                *calls.entry(each.resource.to_string()).or_default() += resource.calls();
            }
        }
        let help = "Lookups that a cache could not answer and that went to the API server.";
        counter(&mut encoder, "lookup_api_calls", help, "resource", calls)?;

        let mut fetches = BTreeMap::new();
        for registry in self.0.registries.in_use() {
            *fetches.entry(registry.grant.host.clone()).or_default() += registry.fetches();
        }
        let help = "Image lookups that went to a registry.";
        counter(&mut encoder, "lookup_registry_fetches", help, "host", fetches)
    }
}

fn counter(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    label: &str,
    counts: BTreeMap<String, u64>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
    counts.into_iter().try_for_each(|(value, count)| {
        family.encode_family(&[(label, value)])?.encode_counter::<NoLabelSet, _, u64>(&count, None)
    })
}

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lookup metrics")
    }
}
