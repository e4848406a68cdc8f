//! `proviso prove` and `proviso doctor`, with the real solc and Z3.

use crate::sample::{VAULT, field, prove, suite};
use crate::support::Scratch;

#[test]
fn each_verdict_has_its_text_and_exit_code() {
    let scratch = suite();
    let proved = prove(&scratch, "Vault.conf --rule depositAdds needs*");
    proved
        .exits(0)
        .prints("VERIFIED    depositAdds")
        .prints("A deposit never lowers the total.")
        .warns("Proving Vault");
    let refuted = prove(&scratch, "Vault.conf");
    refuted
        .exits(1)
        .prints("REFUTED     Vault.totalNeverFalls")
        .prints("Vault.withdraw(amount: 1)")
        .prints("Vault.spec:7");
    assert_eq!(
        prove(&scratch, "Vault.conf --rule unreachable --quiet")
            .exits(3)
            .prints("vacuous")
            .stderr,
        ""
    );
    let narrowed = prove(
        &scratch,
        "Vault.conf --rule total* --method deposit --jobs 1 --timeout 90.5 --json",
    )
    .exits(0)
    .json();
    assert_eq!(field(&narrowed, "method"), ["Vault.deposit(uint256)"]);
    prove(&scratch, "Vault.conf --check-only")
        .exits(0)
        .prints("no errors; 4 to prove");
}

#[test]
fn a_cached_verdict_lasts_only_as_long_as_the_code() {
    let scratch = suite();
    let run = |extra: &str, status| {
        let report = prove(
            &scratch,
            &format!("Vault.conf --json --rule depositAdds{extra}"),
        )
        .exits(status)
        .json();
        field(&report, "cached")
    };
    assert_eq!(
        [run("", 0), run("", 0), run(" --no-cache", 0)],
        [[false], [true], [false]]
    );
    scratch.write(
        "project/Vault.sol",
        VAULT.replace("total += amount", "total = amount"),
    );
    assert_eq!(run("", 1), [false]);
}

#[test]
fn several_confs_share_one_report() {
    let scratch = suite();
    scratch.write(
        "project/Other.spec",
        "rule other(uint8 n) { assert n < 256; }",
    );
    scratch.write(
        "project/Other.conf",
        scratch
            .read("project/Vault.conf")
            .replace("Vault.spec", "Other.spec"),
    );
    let both = prove(
        &scratch,
        "Vault.conf Other.conf Other.conf --json --rule other depositAdds",
    )
    .exits(0)
    .json();
    assert_eq!(field(&both, "suite"), ["Vault.conf", "Other.conf"]);
    prove(&scratch, "Vault.conf Other.conf --rule depositAdd")
        .exits(2)
        .warns("did you mean `depositAdds`?");
    prove(&scratch, "absent.conf Other.conf")
        .exits(2)
        .prints("NOT READ    absent.conf")
        .prints("VERIFIED    other");
}

#[test]
fn doctor_proves_one_rule_and_refutes_another() {
    Scratch::new()
        .run(&["doctor"])
        .exits(0)
        .prints("neverFalls is VERIFIED")
        .prints("alwaysRises is REFUTED");
}

#[test]
fn a_spec_reads_alike_with_any_line_ending() {
    let scratch = suite();
    let spec = scratch.read("project/Vault.spec");
    for ending in ["\r\n", "\r"] {
        scratch.write(
            "project/Vault.spec",
            format!("\u{feff}{}", spec.replace('\n', ending)),
        );
        prove(&scratch, "Vault.conf")
            .exits(1)
            .prints("Vault.spec:7")
            .prints("A deposit never lowers the total.\n");
    }
}
