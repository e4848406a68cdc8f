//! Which file each import reaches.

use std::os::unix::fs::symlink;

use proviso_project::{Build, Request, compile};

use crate::{folder, request};

fn sources(build: &Build) -> Vec<&str> {
    build.sources().map(|source| &*source.name).collect()
}

fn built(request: &Request) -> std::sync::Arc<Build> {
    compile(request).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn written_remappings_follow_context_then_length_then_file() {
    let root = folder(&[
        (
            "remappings.txt",
            "\u{feff}# comment\r\n\r\ndep=vendor/new\rsrc/old/:dep/=vendor/old/\r\n",
        ),
        (
            "foundry.toml",
            "[profile.default]\nremappings = ['dep/=wrong/', 'dep/deep/=./vendor/deep/']",
        ),
        (
            "src/A.sol",
            "import {New} from 'dep/D.sol'; import 'dep/deep/D.sol'; import './old/B.sol';",
        ),
        ("src/old/B.sol", "import {Old} from 'dep/D.sol';"),
        ("vendor/new/D.sol", "contract New {}"),
        ("vendor/old/D.sol", "contract Old {}"),
        ("vendor/deep/D.sol", "contract Deep {}"),
    ]);
    let build = built(&request(&root, &["src/A.sol"]));
    let expected = [
        "dep/=vendor/new/",
        "dep/deep/=vendor/deep/",
        "src/old/:dep/=vendor/old/",
    ];
    assert_eq!(build.remappings, expected);
}

#[test]
fn libraries_are_detected_with_their_own_remappings_and_libraries() {
    let root = folder(&[
        (
            "src/A.sol",
            "import 'mate/M.sol'; import 'mate/src/M.sol'; import '@zep/token/Z.sol';",
        ),
        (
            "lib/mate/src/M.sol",
            "import 'inner/I.sol'; import 'src/Own.sol'; contract M {}",
        ),
        ("lib/mate/src/Own.sol", ""),
        ("lib/mate/lib/inner/contracts/I.sol", ""),
        ("lib/mate/lib/zeppelin/remappings.txt", "@zep/=contracts/"),
        (
            "lib/mate/lib/zeppelin/contracts/token/Z.sol",
            "the shallower copy wins",
        ),
        ("lib/zeppelin/remappings.txt", "@zep/=contracts/"),
        ("lib/zeppelin/contracts/token/Z.sol", ""),
    ]);
    let build = built(&request(&root, &["src/A.sol"]));
    let expected = [
        "lib/mate/lib/inner/contracts/I.sol",
        "lib/mate/src/M.sol",
        "lib/mate/src/Own.sol",
        "lib/zeppelin/contracts/token/Z.sol",
        "src/A.sol",
    ];
    assert_eq!(sources(&build), expected);

    // What a conf would list must lead to the same files.
    let listed = Request {
        remappings: Some(build.remappings.clone()),
        ..request(&root, &["src/A.sol"])
    };
    let again = built(&listed);
    assert_eq!(
        (sources(&again), &again.remappings),
        (expected.to_vec(), &build.remappings)
    );
}

#[test]
fn node_modules_are_searched_upwards_from_the_importer() {
    let repository = folder(&[
        (
            "app/A.sol",
            "import {Top} from 'math/M.sol'; import '@org/dep/D.sol';",
        ),
        (
            "app/node_modules/@org/dep/D.sol",
            "import {Nested} from 'math/M.sol';",
        ),
        (
            "app/node_modules/@org/dep/node_modules/math/M.sol",
            "contract Nested {}",
        ),
        (
            "node_modules/math/M.sol",
            "import './sub/../N.sol'; contract Top {}",
        ),
        ("node_modules/math/N.sol", ""),
    ]);
    let build = built(&request(repository.path().join("app"), &["A.sol"]));
    let expected = [
        "../node_modules/math/M.sol",
        "../node_modules/math/N.sol",
        "A.sol",
        "node_modules/@org/dep/D.sol",
        "node_modules/@org/dep/node_modules/math/M.sol",
    ];
    assert_eq!(sources(&build), expected);
}

#[test]
fn a_linked_package_finds_the_dependencies_beside_its_real_folder() {
    let root = folder(&[
        ("A.sol", "import 'dep/D.sol';"),
        (
            "node_modules/.pnpm/dep@1/node_modules/dep/D.sol",
            "import 'math/M.sol';",
        ),
        ("node_modules/.pnpm/dep@1/node_modules/math/M.sol", ""),
    ]);
    symlink(
        ".pnpm/dep@1/node_modules/dep",
        root.path().join("node_modules/dep"),
    )
    .unwrap();
    assert_eq!(sources(&built(&request(&root, &["A.sol"]))).len(), 3);
}

#[test]
fn one_file_has_one_name_however_it_is_reached() {
    let repository = folder(&[
        (
            "app/src/A.sol",
            "import '../../shared/S.sol'; import 'src//B.sol'; import './B.sol';",
        ),
        ("app/src/B.sol", "import './A.sol'; contract B {}"),
        ("shared/S.sol", "import '../app/src/B.sol';"),
    ]);
    let root = repository.path().join("app");
    let absolute = root.join("src/A.sol");
    let build = built(&request(
        &root,
        &[absolute.to_str().unwrap(), "./src/A.sol"],
    ));
    assert_eq!(build.files, ["src/A.sol"]);
    assert_eq!(
        sources(&build),
        ["../shared/S.sol", "src/A.sol", "src/B.sol"]
    );
}

#[test]
fn a_written_remapping_never_falls_back_to_another_copy() {
    let root = folder(&[
        ("remappings.txt", "dep/=lib/not-checked-out/"),
        ("A.sol", "import 'dep/D.sol';"),
        ("node_modules/dep/D.sol", ""),
    ]);
    let message = compile(&request(&root, &["A.sol"]))
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("lib/not-checked-out/D.sol: No such file"),
        "{message}"
    );
}

#[test]
fn only_solidity_files_are_read() {
    let root = folder(&[
        (".env", "KEY=hunter2"),
        ("A.sol", "import './.env'; import './B.sol';"),
    ]);
    symlink(".env", root.path().join("B.sol")).unwrap();
    let message = compile(&request(&root, &["A.sol"]))
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("only .sol files") && !message.contains("hunter2"),
        "{message}"
    );
}

#[test]
fn an_overlay_replaces_a_file_and_only_chosen_contracts_get_code() {
    let root = folder(&[
        (
            "A.sol",
            "import './L.sol'; contract A { uint public immutable x = Outer.f(); } contract Other {}",
        ),
        ("L.sol", "replaced"),
    ]);
    let libraries = "library Inner { function f() public pure returns (uint) {} }
        library Outer { function f() public pure returns (uint) { return Inner.f(); } }
        library Idle { function f() public {} }";
    let mut request = request(&root, &["A.sol"]);
    request.overlay.insert("./L.sol".into(), libraries.into());
    request.contracts = Some(vec!["./A.sol:A".into()]);
    let build = built(&request);
    let names: Vec<_> = build
        .contracts
        .iter()
        .map(|contract| &contract.name)
        .collect();
    assert_eq!(names, ["A", "Outer", "Inner"]);
    assert_eq!(build.contracts[0].immutables[0].name, "x");

    request.contracts = Some(vec!["Absent".into()]);
    assert_eq!(
        compile(&request).unwrap_err().to_string(),
        "there is no contract `Absent` in A.sol"
    );
}
