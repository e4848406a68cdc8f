//! The three small parsers, by example and on seeded noise.

use semver::Version;

use super::scan::{Code, scan};
use super::{Remapping, Requirement, normalize};

fn allowed(pragma: &str) -> Vec<&'static str> {
    let outline = scan(&format!("pragma solidity {pragma};"));
    let requirement = Requirement::parse(&outline.pragmas[0]).expect(pragma);
    let versions = ["0.5.17", "0.6.0", "0.7.6", "0.8.0", "0.8.19"];
    versions
        .into_iter()
        .filter(|version| requirement.allows(&version.parse().unwrap()))
        .collect()
}

#[test]
fn pragmas_mean_what_they_mean_to_solc() {
    for (pragma, expected) in [
        ("0.8.0", &["0.8.0"][..]),
        ("= 0.8.0", &["0.8.0"]),
        ("\"0.8.19\"", &["0.8.19"]),
        ("0.8", &["0.8.0", "0.8.19"]),
        ("0.8.x", &["0.8.0", "0.8.19"]),
        ("^0.7.0", &["0.7.6"]),
        ("~0.8.1", &["0.8.19"]),
        (">=0.6.0<0.8.0", &["0.6.0", "0.7.6"]),
        (">= 0.6.0 /* why */ <= 0.8.0", &["0.6.0", "0.7.6", "0.8.0"]),
        (">0.7", &["0.8.0", "0.8.19"]),
        ("0.6.0 - 0.7", &["0.6.0", "0.7.6"]),
        ("^0.5.0 || 0.6.0||>0.8.0", &["0.5.17", "0.6.0", "0.8.19"]),
        ("^0", &["0.5.17", "0.6.0", "0.7.6", "0.8.0", "0.8.19"]),
        ("^1.0.0", &[]),
    ] {
        assert_eq!(allowed(pragma), expected, "{pragma}");
    }
}

#[test]
fn imports_are_found_in_every_form_and_only_in_code() {
    let outline = scan(
        "// import 'no.sol';\r\nimport 'a.sol'; /* import \"no.sol\"; */ import \"b.sol\" as B;
         import {x as y, /* 'no.sol' */ z}\n from './c d.sol'; import * as E from \"caf\\u00e9.sol\";
         string constant S = \"\\\" import 'no.sol';\"; contract C { string s = '}'; } import 'f.sol';",
    );
    assert_eq!(
        outline.imports,
        ["a.sol", "b.sol", "./c d.sol", "café.sol", "f.sol"]
    );
}

#[test]
fn only_some_contracts_have_code() {
    let outline = scan(
        "abstract contract A {} contract B is A(f({x: 1})) { function f() public {} } interface C {}
         library D { uint public constant X = 1; function f() internal {} }
         library E { function f() internal {} function g(uint) external {} }",
    );
    let found: Vec<_> = outline
        .contracts
        .iter()
        .map(|it| (&*it.name, it.code))
        .collect();
    let expected = [
        Code::None,
        Code::Contract,
        Code::None,
        Code::None,
        Code::Linkable,
    ];
    assert_eq!(
        found,
        ["A", "B", "C", "D", "E"]
            .into_iter()
            .zip(expected)
            .collect::<Vec<_>>()
    );
}

#[test]
fn noise_never_panics_and_normal_forms_are_stable() {
    let pieces = [
        "import ",
        "pragma solidity ",
        "library ",
        "contract ",
        "function ",
        "public",
        "{",
        "}",
        ";",
        "\"",
        "'",
        "\\",
        "\\u",
        "\\x",
        "é",
        "/*",
        "*/",
        "//",
        "\n",
        " ",
        "/",
        "..",
        ".",
        "0",
        "8",
        "99999999999999999999",
        "x",
        "^",
        ">=",
        "-",
        "||",
        "=",
        ":",
        "a",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let length = random.usize(..12);
        let text: String = (0..length)
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        let pragmas = scan(&text).pragmas;
        for requirement in pragmas
            .iter()
            .chain([&text])
            .filter_map(|it| Requirement::parse(it))
        {
            requirement.allows(&Version::new(0, 8, 0));
        }
        let path = normalize(&text);
        assert_eq!(normalize(&path), path, "{text:?}");
        if let Ok(remapping) = Remapping::parse(&text) {
            let again = Remapping::parse(&remapping.to_string()).unwrap();
            assert_eq!(again.prefix, remapping.prefix, "{text:?}");
        }
    }
}
