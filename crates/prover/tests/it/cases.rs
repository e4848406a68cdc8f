//! Each folder under `cases` holds contracts, a spec, and the right verdict for each property.

use proviso_prover::{Options, Selection};
use proviso_verdict::{PropertyResult, Verdict};
use serde_json::{Map, Value};

/// The worst verdict, or for an abstention its reason.
fn answer<'a>(
    results: impl Iterator<Item = &'a PropertyResult>,
) -> (String, Option<&'a PropertyResult>) {
    let worst = results.min_by_key(|result| result.verdict());
    let word = worst.map(|result| match (result.verdict(), result.outcome.reason()) {
        (Verdict::Abstain, Some(reason)) => reason.to_string(),
        (verdict, _) => verdict.to_string().to_lowercase(),
    });
    (word.unwrap_or_default(), worst)
}

fn check(case: &str) {
    let results = crate::prove(
        &crate::load(case),
        &Selection::default(),
        &Options::default(),
    );
    let expected = std::fs::read(crate::folder(case).join("expected.json")).unwrap();
    let mut misses = Vec::new();
    for (property, wanted) in serde_json::from_slice::<Map<String, Value>>(&expected).unwrap() {
        let by_method = wanted
            .as_object()
            .cloned()
            .unwrap_or_else(|| Map::from_iter([(String::new(), wanted)]));
        for (method, wanted) in by_method {
            let ours = |result: &&PropertyResult| {
                result.property == property
                    && result
                        .method
                        .as_deref()
                        .unwrap_or_default()
                        .ends_with(&method)
            };
            let (got, result) = answer(results.iter().filter(ours));
            let allowed = match wanted.as_str().unwrap() {
                "past-bound" => vec!["verified", "loop-bound"],
                "false-past-bound" => vec!["refuted", "loop-bound"],
                exact => vec![exact],
            };
            if !allowed.contains(&got.as_str()) {
                misses.push(format!(
                    "{property} {method}: expected {wanted}, got {:?}",
                    result.map(|result| &result.outcome)
                ));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

macro_rules! cases {
    ($($case:ident)*) => {$(
        #[test]
        fn $case() {
            check(stringify!($case));
        }
    )*};
}

cases!(axioms calls deployment ghosts induction invariants language ledger loops memory reasoning replies reverts roots shares signed slots storage summaries words);
