//! Specs and confs that must be refused, each with a message that leads to the fix.

use std::path::Path;
use std::sync::Arc;

use proviso_cvl::{Conf, Program};
use proviso_prover::{Options, Scene, Selection, Suite};
use proviso_verdict::Reason;

fn scene(edit: impl FnOnce(&mut Conf)) -> Result<Arc<Scene>, String> {
    let folder = crate::folder("language");
    let mut conf = Conf::load(&crate::conf("language"), &folder).unwrap();
    edit(&mut conf);
    Scene::compile(conf, &folder).map_err(|error| error.to_string())
}

fn suite(scene: &Arc<Scene>, spec: &str) -> Result<Suite, String> {
    let program = Program::from_text(Path::new("a.spec"), spec.into()).map_err(|error| error.0)?;
    Suite::new(scene.clone(), program).map_err(|error| error.to_string())
}

#[test]
fn type_errors_point_at_the_source_and_suggest_a_fix() {
    let scene = scene(|_| {}).unwrap();
    for (spec, advice) in [
        ("rule r(env e) { totl(e); }", "did you mean `total`?"),
        (
            "rule r(uint amount) { assert amuont > 0; }",
            "did you mean `amount`?",
        ),
        (
            "rule r(env e) { assert e.msg.sendr != 0; }",
            "did you mean `sender`?",
        ),
        (
            "rule r(Shop.Ordr o) { assert true; }",
            "did you mean `Order`?",
        ),
        (
            "rule r { assert Shop.Stage.Opn == Shop.Stage.Paid; }",
            "did you mean `Open`?",
        ),
        (
            "rule r { assert total > 0; }",
            "write `currentContract.total`",
        ),
        (
            "rule r { assert total() > 0; }",
            "declare the method `envfree`",
        ),
        (
            "rule r(uint a) { uint b = a + 1; }",
            "`require_uint256(...)`",
        ),
        (
            "rule r(env e, int a) { add(e, a); }",
            "expected uint256, found int256",
        ),
        ("rule r(bytes32 h) { assert h == 0; }", "`to_bytes32(...)`"),
        (
            "rule r(method f) { assert f.selector == sig:add(int).selector; }",
            "did you mean `add(uint256)`?",
        ),
        (
            "methods { function total() external returns (bool); }",
            "returns uint256",
        ),
        (
            "methods { function _.f() external => 1; }",
            "add `expect uint256`",
        ),
        (
            "function f(bool b) returns uint { if (b) { return 1; } }",
            "without returning",
        ),
        ("hook Sstore totl uint v {}", "did you mean `total`?"),
        (
            "hook Sstore total uint8 v {}",
            "the stored value is uint256",
        ),
        (
            "ghost mapping(uint => uint) g; rule r { assert (sum uint i. g[0]) == 0; }",
            "a sum ranges over keys",
        ),
    ] {
        let error = suite(&scene, spec)
            .err()
            .unwrap_or_else(|| panic!("{spec} was accepted"));
        assert!(
            error.contains("--> a.spec:1:") && error.contains(advice),
            "{spec}\n{error}"
        );
    }
}

#[test]
fn mutated_specs_are_checked_or_refused_without_a_panic() {
    let (scene, mut rng) = (scene(|_| {}).unwrap(), fastrand::Rng::with_seed(4));
    let spec = std::fs::read_to_string(crate::folder("language").join("Shop.spec")).unwrap();
    let pieces: Vec<&str> = spec.split_inclusive(' ').collect();
    let mut mutant = || {
        let mut mutant = pieces.clone();
        mutant[rng.usize(..pieces.len())] = rng.choice(&pieces).unwrap();
        mutant.concat()
    };
    let accepted = (0..1000)
        .filter(|_| suite(&scene, &mutant()).is_ok())
        .count();
    assert!((20..980).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn a_conf_that_names_the_wrong_thing_is_refused() {
    let link = proviso_cvl::Link {
        contract: "Shop".into(),
        field: "totl".into(),
        target: "Shop".into(),
    };
    assert!(
        scene(|conf| conf.link.push(link))
            .err()
            .unwrap()
            .ends_with("did you mean `total`?")
    );
    assert!(
        scene(|conf| conf.files[0].path = "Gone.sol".into())
            .err()
            .unwrap()
            .contains("`files` names Gone.sol")
    );
}

#[test]
fn an_unsupported_conf_key_gives_no_verdict() {
    let suite = suite(
        &scene(|conf| conf.unsupported.push("dynamic_bound".into())).unwrap(),
        "rule r { assert true; }",
    )
    .unwrap();
    assert_eq!(
        crate::prove(&suite, &Selection::default(), &Options::default())[0]
            .outcome
            .reason(),
        Some(Reason::Unsupported)
    );
}

#[test]
fn a_rule_that_needs_an_absent_optional_method_is_skipped() {
    let spec = "methods { function burn() external optional; } function f(env e) { burn(e); } rule a(env e) { f(e); assert true; } rule b { assert true; }";
    let suite = suite(&scene(|_| {}).unwrap(), spec).unwrap();
    assert_eq!(
        (suite.properties().collect::<Vec<_>>(), suite.notes().len()),
        (vec!["b"], 1)
    );
}
