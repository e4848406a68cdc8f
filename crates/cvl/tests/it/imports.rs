use std::fs;

use proviso_cvl::Program;

const BASE: &str = r#"
import "../main.spec";
definition limit() returns uint = 1;
rule used(method f) filtered { f -> f.isView } { assert true; }
rule unused { assert true; }
invariant small() true { preserved { require false; } preserved f(uint x) {} }
"#;

fn load(main: &str) -> Result<Program, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("lib")).unwrap();
    fs::write(folder.path().join("lib/base.spec"), BASE).unwrap();
    fs::write(
        folder.path().join("main.spec"),
        format!("import \"lib/base.spec\"; import \"./lib/base.spec\"; {main}"),
    )
    .unwrap();
    Program::load(&folder.path().join("main.spec")).map_err(|error| error.0)
}

#[test]
fn imported_properties_are_checked_only_when_used() {
    let program = load("use rule used filtered { f -> true } rule own { assert true; }").unwrap();
    let checked: Vec<_> = program
        .rules
        .iter()
        .filter(|rule| rule.checked)
        .map(|rule| &rule.def.name)
        .collect();
    assert_eq!(checked, ["used", "own"]);
    assert_eq!(
        program.rules[0]
            .def
            .filters
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        ["f -> true"]
    );
    assert!(!program.invariant("small").unwrap().checked);
}

#[test]
fn overrides_replace_what_was_imported() {
    let program =
        load("override definition limit() returns uint = 2; use invariant small { preserved {} }")
            .unwrap();
    assert_eq!(
        program
            .definitions
            .iter()
            .map(|(def, _)| def.body.to_string())
            .collect::<Vec<_>>(),
        ["2"]
    );
    let preserved = &program.invariants[0].def.preserved;
    assert_eq!(
        preserved
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        ["preserved f(uint x) {}", "preserved {}"]
    );
}

#[test]
fn mistakes_are_named() {
    assert!(
        load("use rule usde;")
            .unwrap_err()
            .ends_with("did you mean `used`?")
    );
    assert!(
        load("definition limit() returns uint = 2;")
            .unwrap_err()
            .contains("declared twice")
    );
    assert!(
        load("override function f() {}")
            .unwrap_err()
            .contains("no imported spec declares `f`")
    );
    assert!(
        load("import \"gone.spec\";")
            .unwrap_err()
            .starts_with("cannot read")
    );
}
