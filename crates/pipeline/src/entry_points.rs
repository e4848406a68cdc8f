//! The entry points of a contract whose suite someone else wrote.

use proviso_prover::Suite;
use proviso_verdict::EntryPoint;
use proviso_work::{Cache, KeyBuilder, isolate};

/// The map is only a guide, so a failure here leaves it out and costs no verdict.
pub fn entry_points(suite: &Suite, cache: &Cache) -> Vec<EntryPoint> {
    let key = suite.plan(KeyBuilder::new("entry points"), &[]).finish();
    cache.get(key).unwrap_or_else(|| {
        let (contract, libraries) = suite.contracts();
        let surveyed = isolate(|| proviso_infer::entry_points(&contract, &libraries));
        surveyed
            .inspect(|found| cache.put(key, found))
            .unwrap_or_default()
    })
}
