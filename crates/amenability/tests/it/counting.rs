//! What is counted and what is not.

use serde_json::json;

use crate::{assert_marked, folder, request, score, scored, signal};

#[test]
fn free_functions_and_modifiers_are_scored() {
    let source = "
        function free(address to) { to.call(''); } // expect external_call_surface low
        contract A {
            modifier wraps(uint a) { unchecked { a *= a; } _; } // expect unchecked_nonlinear medium
            constructor() { msg.sender.call(''); } // expect external_call_surface low
            function call() external { this.call(); }
        }";
    let report = score(source);
    assert_marked(source, &report, |_| true);
    let names: Vec<_> = report.evidence.iter().map(|item| &item.function).collect();
    assert_eq!(names, ["A.wraps", "free", "A.constructor"]);
}

#[test]
fn only_real_dependencies_are_left_out() {
    let library =
        |name| format!("library {name} {{ function f(address to) internal {{ to.call(''); }} }}");
    let outer = folder(&[
        (
            "lib/app/src/A.sol",
            "import 'dep/D.sol'; import 'npm/N.sol'; contract A {}",
        ),
        ("lib/app/src/lib/Own.sol", &library("Own")),
        ("lib/app/lib/dep/src/D.sol", &library("D")),
        ("lib/app/node_modules/npm/N.sol", &library("N")),
    ]);
    let report = scored(&request(outer.path().join("lib/app")));
    let files: Vec<_> = report.evidence.iter().map(|item| &item.file).collect();
    assert_eq!(files, ["src/lib/Own.sol"]);
}

#[test]
fn a_loop_is_dynamic_by_its_bound_and_not_by_its_spelling() {
    let source = "contract A {
        uint constant rounds = 3;
        uint LIMIT;
        uint[] stored;
        uint[4] four;
        function fixedBounds(uint n, bytes8 b) external view {
            for (uint i; i < 10; i++) {}
            for (uint i = rounds; i > 0; i -= 1) {}
            for (uint i; i < n && (i <= rounds + 1); ) { unchecked { ++i; } }
            for (uint i; i < four.length; i++) {}
            for (uint i; i < b.length; i = i + 1) {}
            uint j; while (j++ < 4) {}
            assembly { for { let k := 0 } lt(k, rounds) { k := add(k, 1) } {} }
        }
        function openBounds(uint n, uint[] calldata given) external view {
            for (uint i; i < LIMIT; i++) {} // expect dynamic_loops low
            for (uint i = n; i > 0; i--) {} // expect dynamic_loops low
            for (uint i; i < 10; i++) { (i, n) = (n, 0); } // expect dynamic_loops low
            for (uint i; i < 10; ) { if (n > 0) i++; } // expect dynamic_loops low
            for (uint i; i < given.length; i++) {} // expect dynamic_loops medium
            for (uint i; i < stored.length; i++) {} // expect dynamic_loops medium
            assembly { for { let k := 0 } lt(k, n) { k := add(k, 1) } {} } // expect dynamic_loops low
            assembly { for { let k := n } gt(k, 0) { k := sub(k, 1) } {} } // expect dynamic_loops low
            for (;;) {} // expect dynamic_loops low
        }
    }";
    let report = score(source);
    assert_marked(source, &report, |signal| signal == "dynamic_loops");
    assert_eq!(
        signal(&report, "dynamic_loops").raw,
        json!({"dynamic_loops": 9, "storage_length_bounded": 1, "yul_for_loops": 3})
    );
}

#[test]
fn arithmetic_with_a_constant_is_linear() {
    let source = "library Units { uint constant wad = 1e18; }
    contract A {
        uint constant two = 2;
        uint constant POINTER = 64;
        uint immutable RATE = block.number;
        function scaled(uint x) external pure returns (uint y) {
            unchecked { y = (x * 2) & (x / two) | (x % Units.wad) ^ (x * (two + 1)) ^ (x / uint(two)); }
            assembly { y := mul(mul(div(y, two), 3), shl(1, 8)) }
        }
        function rated(uint x) external view returns (uint) {
            assembly { mstore(POINTER, x) } // expect asm_fp_manipulation high
            unchecked { return x * RATE; } // expect unchecked_nonlinear medium
        }
    }";
    assert_marked(source, &score(source), |signal| signal != "asm_density");
}

#[test]
fn a_slot_is_followed_through_its_own_scope_only() {
    let source = "contract A { function f(uint given) external { assembly {
        { let s := add(1, 2) }
        { let s := 5 sstore(s, 1) }
        { let s s := calldataload(0) sstore(s, 1) } // expect storage_packing high
        sstore(given, 1)
    } } }";
    assert_marked(source, &score(source), |signal| signal == "storage_packing");
}

#[test]
fn a_curated_library_does_not_hide_home_made_maths() {
    let root = folder(&[
        (
            "node_modules/p/S.sol",
            "library Strings { function toString(uint) internal {} }",
        ),
        (
            "src/Own.sol",
            "import 'p/S.sol'; contract Own { function f() external { Strings.toString(1); sqrt(); } function sqrt() private {} }",
        ),
        (
            "src/Copy.sol",
            "library Math { function mulDiv() internal {} function log2() internal {} } library Arrays { function other() internal {} }",
        ),
    ]);
    let report = scored(&request(&root));
    let curated = signal(&report, "curated_summary_hits");
    assert_eq!(
        (curated.score, &curated.raw),
        (
            0.55,
            &json!({"curated_hits": ["Math", "Strings"], "hand_rolled": ["Own.sqrt"]})
        )
    );
    let without = scored(&request(root.path().join("src/Copy.sol")));
    assert_eq!(signal(&without, "curated_summary_hits").score, 1.0);
}

#[test]
fn short_internal_helpers_count_for_little_and_evidence_is_capped() {
    let calls = "to.call('');".repeat(12);
    let report = score(&format!(
        "contract A {{
            function helper(address to) private {{ to.delegatecall(''); assembly {{ mstore(0x40, 0) }} }}
            function many(address to) external {{ {calls} }}
        }}"
    ));
    assert_eq!(
        (
            signal(&report, "asm_trampoline").score,
            signal(&report, "asm_fp_manipulation").score
        ),
        (0.94, 0.7)
    );
    assert_eq!(
        signal(&report, "external_call_surface").raw["low_level_calls"],
        13
    );
    assert_eq!(report.evidence.len(), 10);
}

#[test]
fn old_assembly_is_counted_without_a_tree() {
    let report = score(
        "pragma solidity 0.5.13; contract A { function() external { assembly { mstore(0x40, 0) } } }",
    );
    assert_eq!(signal(&report, "asm_density").raw["untyped_asm_blocks"], 1);
    assert_eq!(report.evidence[0].function, "A.fallback");
}
