//! Symbolic tests, from a project folder to verdicts.

use std::fs;
use std::time::Duration;

use proviso_smt::Solver;
use proviso_symtest::{Decided, Error, Flags, Tests};
use proviso_verdict::{Reason, Verdict};
use proviso_work::Cache;

fn prove(settings: &str, flags: &Flags) -> Result<Vec<Decided>, Error> {
    let project = tempfile::tempdir().unwrap();
    fs::create_dir(project.path().join("test")).unwrap();
    fs::write(
        project.path().join("test/Cases.t.sol"),
        include_str!("Cases.t.sol"),
    )
    .unwrap();
    fs::write(project.path().join("foundry.toml"), "").unwrap();
    fs::write(project.path().join("halmos.toml"), settings).unwrap();
    let tests = Tests::find(project.path(), &Default::default(), None, flags)?;
    Ok(tests.prove(
        &Solver::new().unwrap(),
        Duration::from_secs(120),
        2,
        &Cache::disabled(),
    ))
}

#[test]
fn each_test_gets_the_answer_in_its_name() {
    let results = prove("", &Flags::default()).unwrap();
    assert_eq!(
        results.len(),
        include_str!("Cases.t.sol")
            .matches("function check_")
            .count()
            + 4
    );
    for (result, forge_test) in results {
        let (name, answer) = (
            &result.property,
            (result.verdict(), result.outcome.reason()),
        );
        let expected = match name.rsplit('_').next().unwrap() {
            "verified" | "assumed" => (Verdict::Verified, None),
            "refuted" => (Verdict::Refuted, None),
            "vacuous" => (Verdict::Abstain, Some(Reason::Vacuous)),
            "unreplayed" => (Verdict::Abstain, Some(Reason::NotReplayed)),
            "open" => (Verdict::Abstain, Some(Reason::LoopBound)),
            _ => (Verdict::Abstain, Some(Reason::Unsupported)),
        };
        assert_eq!(answer, expected, "{result:?}");
        assert!(
            !name.ends_with("assumed") || result.assumptions.len() == 1,
            "{result:?}"
        );
        match name.as_str() {
            "check_ffi_unsupported" => assert!(format!("{result:?}").contains("the cheatcode ffi")),
            "check_lateFailure_refuted" => {
                assert_eq!(
                    result.outcome.counterexample().unwrap().calls[0].args,
                    ["5"]
                );
                assert!(forge_test.unwrap().contains(&format!("{:064x}", 5)));
            }
            "check_realSignature_refuted" => assert!(forge_test.is_some()),
            "check_backdoor_refuted" => assert_eq!(forge_test, None),
            _ => {}
        }
    }
}

#[test]
fn the_command_line_overrides_the_settings_file() {
    let settings = "\u{feff}[global]\r\nloop = 3 # short\r\nmatch-test = 'lateFailure'\r\nstatistics = true\r\n";
    let verdicts = |flags| {
        prove(settings, &flags)
            .unwrap()
            .iter()
            .map(|(result, _)| result.verdict())
            .collect::<Vec<_>>()
    };
    assert_eq!(verdicts(Flags::default()), [Verdict::Verified]);
    let mut flags = Flags::default();
    flags.loop_bound = Some(5);
    assert_eq!(verdicts(flags), [Verdict::Refuted]);
}

#[test]
fn bad_settings_are_named() {
    for (settings, cause) in [
        ("[global]\nlop = 3", "--lop"),
        ("loop = 3", "[global]"),
        ("[global]\narray-lengths = 'xs={1,two'", "lengths"),
        ("[global]\nmatch-test = 'absent'", "no symbolic tests"),
    ] {
        let message = prove(settings, &Flags::default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
