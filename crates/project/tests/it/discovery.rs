//! Finding a project's files and settings.

use std::os::unix::fs::symlink;

use proviso_project::{Kind, Options, Project, Settings, Version};
use serde_json::json;

use crate::{compile_all, folder, open, qualified_names};

#[test]
fn only_names_below_the_source_folder_exclude_files() {
    let files = [
        "lib/test/app/contracts/A.sol",
        "lib/test/app/contracts/deep/B.sol",
        "lib/test/app/contracts/B.t.sol",
        "lib/test/app/contracts/Mocks/M.sol",
        "lib/test/app/contracts/.hidden/H.sol",
        "lib/test/app/src/index.ts",
        "lib/test/app/extra/E.sol",
        "lib/test/app/certora/harness/H.sol",
        "lib/test/app/test/mocks/T.sol",
    ];
    let repository = folder(&files.map(|name| (name, "")));
    let root = repository.path().join("lib/test/app");
    symlink("..", root.join("contracts/deep/circle")).unwrap();

    let project = open(&root);
    assert_eq!((project.kind, &*project.source), (Kind::Plain, "contracts"));
    assert_eq!(project.files, ["contracts/A.sol", "contracts/deep/B.sol"]);
    assert_eq!(
        project.test_files().unwrap(),
        ["contracts/B.t.sol", "test/mocks/T.sol"]
    );

    let files = |options| Project::open(&root, &options).unwrap().files;
    let everything = files(Options {
        full_scan: true,
        ..Options::default()
    });
    assert_eq!(
        everything,
        ["contracts/A.sol", "contracts/deep/B.sol", "extra/E.sol"]
    );
    let chosen = files(Options {
        source: Some("./test/mocks/".into()),
        ..Options::default()
    });
    assert_eq!(chosen, ["test/mocks/T.sol"]);
}

#[test]
fn a_lib_among_the_sources_is_no_dependency() {
    let toml = "[profile.default]\nsrc = 'code'\nlibs = ['modules']";
    let root = folder(&[
        ("foundry.toml", toml),
        ("code/lib/Own.sol", ""),
        ("code/dependencies/D.sol", ""),
    ]);
    let project = open(&root);
    assert_eq!(project.own_code().unwrap(), ["code/lib/Own.sol"]);
    for own in [
        "A.sol",
        "lib.sol",
        "code/lib/A.sol",
        "packages/a/contracts/lib/A.sol",
    ] {
        assert!(!project.is_dependency(own), "{own}");
    }
    for foreign in [
        "lib/a/src/A.sol",
        "a/lib/b/A.sol",
        "modules/A.sol",
        "../A.sol",
        "/A.sol",
        "node_modules/a/A.sol",
    ] {
        assert!(project.is_dependency(foreign), "{foreign}");
    }
}

#[test]
fn foundry_settings_vary_by_file_and_yield_to_options() {
    let toml = "[profile.default]
        src = 'code'
        solc = './bin/solc-0.8.28'
        optimizer_runs = 444444444444
        skip = ['*/old/*']
        additional_compiler_profiles = [{ name = 'ir', via_ir = true, optimizer_runs = 750 }]
        compilation_restrictions = [
            { paths = 'code/big/**', via_ir = true },
            { paths = 'code/Small.sol', max_optimizer_runs = 10, version = '=0.8.19' },
        ]
        [profile.other]
        optimizer = false";
    let root = folder(&[
        ("foundry.toml", toml),
        ("code/A.sol", ""),
        ("code/old/B.sol", ""),
        ("src/C.sol", ""),
    ]);
    let project = open(&root);
    assert_eq!(
        (project.kind, &project.files[..]),
        (Kind::Foundry, &["code/A.sol".to_owned()][..])
    );
    let brief = |settings: Settings| {
        (
            settings.solc.unwrap().patch,
            settings.optimizer,
            settings.via_ir,
        )
    };
    assert_eq!(
        brief(project.settings("code/A.sol")),
        (28, Some(u32::MAX), false)
    );
    assert_eq!(
        brief(project.settings("code/big/B.sol")),
        (28, Some(750), true)
    );
    assert_eq!(
        brief(project.settings("code/Small.sol")),
        (19, Some(10), false)
    );

    let options = Options {
        via_ir: Some(false),
        optimizer: Some(1),
        ..Options::default()
    };
    let one_file = Project::open(&root.path().join("code/A.sol"), &options).unwrap();
    assert_eq!(
        (&one_file.root, &one_file.files),
        (&project.root, &project.files)
    );
    assert_eq!(
        brief(one_file.settings("code/big/B.sol")),
        (28, Some(1), false)
    );
}

#[test]
fn hardhat_settings_come_from_build_info_unless_a_pragma_has_moved_on() {
    let info = json!({
        "solcVersion": "0.5.13",
        "input": {
            "sources": {"contracts/Old.sol": {}, "project/contracts/Moved.sol": {}},
            "settings": {"optimizer": {"enabled": true, "runs": 7}, "evmVersion": "paris"},
        },
    });
    let root = folder(&[
        ("hardhat.config.js", "throw new Error('never run')"),
        ("artifacts/build-info/a.json", &info.to_string()),
        ("artifacts/build-info/b.json", "{"),
        (
            "contracts/Moved.sol",
            "pragma solidity 0.8.30; contract Moved {}",
        ),
        (
            "contracts/Old.sol",
            "pragma solidity >=0.5.0; contract Old {}",
        ),
    ]);
    assert!(open(&root).notes[0].contains("b.json was not used"));
    let settings = |solc, evm: &str| Settings {
        solc: Some(solc),
        optimizer: Some(7),
        via_ir: false,
        evm_version: Some(evm.to_owned()),
    };
    let used: Vec<_> = compile_all(&root)
        .builds
        .iter()
        .map(|build| build.settings.clone())
        .collect();
    assert_eq!(
        used,
        [
            settings(Version::new(0, 8, 30), "paris"),
            settings(Version::new(0, 5, 13), "petersburg")
        ]
    );
}

#[test]
fn equal_names_and_different_compilers_live_side_by_side() {
    let root = folder(&[
        (
            "src/new/Token.sol",
            "pragma solidity ^0.8.0; contract Token { uint a; }",
        ),
        (
            "src/newer/Token.sol",
            "pragma solidity ^0.8.0; contract Token { uint b; }",
        ),
        (
            "src/old/Token.sol",
            "import './Pin.sol'; contract Token { uint c; }",
        ),
        ("src/old/Pin.sol", "pragma solidity 0.5.13;"),
    ]);
    let compiled = compile_all(&root);
    let expected = [
        "src/new/Token.sol:Token",
        "src/newer/Token.sol:Token",
        "src/old/Token.sol:Token",
    ];
    assert_eq!(qualified_names(&compiled), expected);
    let found: Vec<_> = compiled
        .contracts()
        .map(|(token, build)| {
            (
                &*token.storage.variables[0].name,
                build.settings.solc.as_ref().unwrap().minor,
            )
        })
        .collect();
    assert_eq!(found, [("a", 8), ("b", 8), ("c", 5)]);
}
