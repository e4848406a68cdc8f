//! A file that fails is reported, and the others still compile.

use std::fs;

use proviso_project::{Options, Project};

use crate::{compile_all, folder, qualified_names};

#[test]
fn each_failure_keeps_its_own_message() {
    let root = folder(&[
        ("Good.sol", "\u{feff}// é\r\ncontract Good {}\r\n"),
        (
            "Importer.sol",
            "import './Syntax.sol'; contract Importer {}",
        ),
        ("Lost.sol", "import 'absent/A.sol';"),
        (
            "Pragmas.sol",
            "pragma solidity ^0.7.0; pragma solidity ^0.8.0;",
        ),
        ("Syntax.sol", "contract Syntax { uint x }"),
        ("Types.sol", "contract Types { uint x = true; }"),
    ]);
    fs::write(root.path().join("Latin.sol"), b"// caf\xe9").unwrap();
    // The second time, the messages come from the cache.
    for _ in 0..2 {
        let compiled = compile_all(&root);
        assert_eq!(qualified_names(&compiled), ["Good.sol:Good"]);
        let expected = [
            ("Importer.sol", "--> Syntax.sol:1:26"),
            ("Latin.sol", "valid UTF-8"),
            ("Lost.sol", "Are the dependencies installed"),
            ("Pragmas.sol", "Pragmas.sol: ^0.7.0"),
            ("Syntax.sol", "ParserError: Expected ';'"),
            (
                "Types.sol",
                "TypeError: Type bool is not implicitly convertible",
            ),
        ];
        assert_eq!(compiled.failures.len(), expected.len());
        for (failure, (file, words)) in compiled.failures.iter().zip(expected) {
            assert!(
                failure.file == file && failure.message.contains(words),
                "{failure:?}"
            );
        }
    }
}

#[test]
fn a_deep_stack_is_retried_with_ir_unless_that_is_ruled_out() {
    let names: Vec<_> = (0..20).map(|n| format!("a{n}")).collect();
    let (parameters, sum) = (names.join(", uint "), names.join(" ^ "));
    let deep = format!(
        "contract Deep {{ function f(uint {parameters}) external pure returns (uint) {{ return {sum}; }} }}"
    );
    let root = folder(&[
        ("Deep.sol", &deep),
        ("Fine.sol", "contract Fine {}"),
        (
            "User.sol",
            "import './Deep.sol'; contract User { Deep deep; }",
        ),
    ]);

    let compiled = compile_all(&root);
    let via_ir: Vec<_> = compiled
        .builds
        .iter()
        .map(|build| build.settings.via_ir)
        .collect();
    assert_eq!(via_ir, [true, false, false], "{:?}", compiled.failures);
    assert!(compiled.notes[0].starts_with("Deep.sol was compiled with the optimiser and via-IR"));

    let project = Project::open(
        root.path(),
        &Options {
            via_ir: Some(false),
            ..Options::default()
        },
    )
    .unwrap();
    let compiled = project.compile(&project.files).unwrap();
    assert_eq!(
        qualified_names(&compiled),
        ["Fine.sol:Fine", "User.sol:User"]
    );
    assert!(compiled.failures[0].message.contains("Stack too deep"));
}

#[test]
fn bad_folders_and_settings_are_named() {
    let error = |files: &[(&str, &str)], path: &str| {
        let root = folder(files);
        let project = Project::open(&root.path().join(path), &Options::default());
        project
            .and_then(|project| project.require_files().map(drop))
            .unwrap_err()
            .to_string()
    };
    for (message, words) in [
        (error(&[], "absent"), "absent: No such file"),
        (
            error(&[("test/A.sol", "")], ""),
            "there are no Solidity sources in",
        ),
        (
            error(&[("foundry.toml", "[profile.default\n")], ""),
            "foundry.toml: TOML parse error at line 1",
        ),
        (
            error(&[("foundry.toml", "[profile.default]\nsrc = 1")], ""),
            "src",
        ),
        (
            error(
                &[("foundry.toml", "[profile.default]\nvia_ir = 'maybe'")],
                "",
            ),
            "via_ir",
        ),
        (
            error(&[("remappings.txt", "a/ lib/a")], ""),
            "remappings.txt: `a/ lib/a` is not a remapping",
        ),
    ] {
        assert!(message.contains(words), "{message}");
    }
}
