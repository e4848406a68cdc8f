use std::fs;

use proviso_cvl::{Conf, Sanity, matches_pattern};

pub const FULL: &str = r#"// A conf as people write them.
{
    files: ["src/Vault.sol", 'src/my tokens/Coins.sol:Gold',],
    "verify": "Vault:specs/é.spec",
    "link": ["Vault:asset=Gold"],
    "compiler_map": {"Gold": "solc8.19", "src/**/*.sol": "solc-0.8.28"},
    "solc_optimize": 200, /* a number, where Certora wants a string */
    "loop_iter": "3",
    "optimistic_loop": true,
    "rule": "solvent",
    "contract_extensions": {"Vault": [{"extension": "Gold", "exclude": ["name"]}]},
    "server": "production",
    "prover_args": ["-depth 5", "-superOptimisticReturnsize false"],
}"#;

fn with(extra: &str) -> Result<Conf, String> {
    Conf::parse(&format!(
        r#"{{files: ["A.sol"], verify: "A:a.spec", {extra}}}"#
    ))
    .map_err(|error| error.0)
}

#[test]
fn json5_is_read_and_written_back() {
    let conf = Conf::parse(FULL).unwrap();
    assert_eq!(
        conf.files
            .iter()
            .map(|file| conf.solc.get(file).unwrap())
            .collect::<Vec<_>>(),
        ["solc-0.8.28", "solc8.19"]
    );
    assert_eq!(
        (conf.loop_iter, conf.solc_optimize.all, conf.rule_sanity),
        (Some(3), Some(200), Sanity::Basic)
    );
    assert_eq!(
        (conf.link[0].field.as_str(), conf.rule[0].as_str()),
        ("asset", "solvent")
    );
    assert!(conf.unsupported.is_empty());
    assert_eq!(Conf::parse(&conf.to_string()), Ok(conf));
}

#[test]
fn keys_that_change_the_meaning_are_reported() {
    let conf =
        with(r#"dynamic_bound: "1", prover_args: ["-assumeDeadStorageIsZero true"]"#).unwrap();
    assert_eq!(
        conf.unsupported,
        ["dynamic_bound", "prover_args -assumeDeadStorageIsZero"]
    );
}

#[test]
fn mistakes_are_named() {
    assert_eq!(
        with("loop_itr: 3").unwrap_err(),
        "`loop_itr` is not a conf key; did you mean `loop_iter`?"
    );
    assert_eq!(
        with("loop_iter: -1").unwrap_err(),
        "`loop_iter` must be a whole number"
    );
    assert!(
        with("link: ['A=B']")
            .unwrap_err()
            .ends_with("write it as Contract:field=Target")
    );
    assert!(
        with("msg: 'a', msg: 'b'")
            .unwrap_err()
            .contains("given twice")
    );
    assert!(
        with(&format!("mutations: {}", "[".repeat(100_000)))
            .unwrap_err()
            .contains("deeper than the limit")
    );
}

#[test]
fn a_conf_overrides_its_base() {
    let folder = tempfile::tempdir().unwrap();
    let load = |text: &str| {
        fs::write(folder.path().join("a.conf"), text).unwrap();
        Conf::load(&folder.path().join("a.conf"), folder.path())
    };
    fs::write(
        folder.path().join("base.conf"),
        format!("\u{feff}{}", FULL.replace('\n', "\r\n")),
    )
    .unwrap();
    let conf = load("{override_base_config: 'base.conf', loop_iter: 5}").unwrap();
    assert_eq!(
        conf,
        Conf {
            loop_iter: Some(5),
            ..Conf::parse(FULL).unwrap()
        }
    );
    assert!(
        load("{override_base_config: 'a.conf'}")
            .unwrap_err()
            .0
            .contains("circle")
    );
}

#[test]
fn stars_match_any_run() {
    assert!(
        ["abc", "a*", "*c", "a*b*c", "*"]
            .iter()
            .all(|pattern| matches_pattern(pattern, "abc"))
    );
    assert!(
        !["ab", "ab*bc", "*b", "a*c*c"]
            .iter()
            .any(|pattern| matches_pattern(pattern, "abc"))
    );
}
