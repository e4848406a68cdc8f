//! Recursion, resolved for each deployable contract.

use proviso_amenability::{Level, Report};

use crate::{folder, request, score, scored, signal};

const BASE: &str = "abstract contract Base {
    function a() public { x(); }
    function b() public { y(); }
    function x() internal virtual {}
    function y() internal virtual {}
}
contract One is Base { function x() internal virtual override { b(); } }
contract Two is Base { function y() internal virtual override { a(); } }";

fn clusters(report: &Report) -> Vec<&str> {
    let items = report
        .evidence
        .iter()
        .filter(|item| item.signal == "mutual_recursion");
    items.map(|item| &*item.detail).collect()
}

fn recursion_score(report: &Report) -> f64 {
    signal(report, "mutual_recursion").score
}

#[test]
fn siblings_do_not_share_their_overrides() {
    let report = score(BASE);
    assert_eq!((clusters(&report), recursion_score(&report)), (vec![], 1.0));
}

#[test]
fn one_child_with_both_overrides_recurses_through_inherited_entry_points() {
    let both = "contract Both is Base { function x() internal override { b(); } function y() internal override { a(); } }";
    let report = score(&format!("{BASE}{both}"));
    assert_eq!(
        clusters(&report),
        ["Base.a, Base.b, Both.x, Both.y call each other"]
    );
    // Four members, and not damped as unreachable.
    assert_eq!(recursion_score(&report), 0.25);
}

#[test]
fn a_grandchild_can_close_the_cycle() {
    let report = score(&format!(
        "{BASE} contract Late is One {{ function y() internal override {{ a(); }} }}"
    ));
    assert_eq!(
        clusters(&report),
        ["Base.a, Base.b, One.x, Late.y call each other"]
    );
}

#[test]
fn super_goes_to_the_next_in_the_linearisation() {
    let report = score(
        "abstract contract Root { function go() external { f(); } function f() internal virtual {} }
        contract Left is Root { function f() internal virtual override { super.f(); } }
        abstract contract Right is Root { function f() internal virtual override { again(); } function again() internal virtual; }
        contract Direct is Root { function f() internal override { Root.f(); } }
        contract Mixed is Right, Left {
            function f() internal override(Left, Right) { super.f(); }
            function again() internal override { f(); }
        }",
    );
    assert_eq!(
        clusters(&report),
        ["Left.f, Right.f, Mixed.f, Mixed.again call each other"]
    );
}

#[test]
fn modifiers_pointers_operators_and_assembly_recurse_but_external_calls_do_not() {
    let report = score(
        "type N is uint; using {plus as +} for N global;
        function plus(N a, N b) pure returns (N) { return a + b; }
        library Far { function far() public { Far2.back(); } }
        library Far2 { function back() internal { Far.far(); } }
        abstract contract Guarded { modifier guard() virtual { _; } function f() public guard {} }
        contract A is Guarded {
            modifier guard() override { f(); _; }
            function viaThis() external { this.viaThis(); }
            function over(uint) public { over(); }
            function over() public {}
            function run(function(uint) internal step) internal { step(1); }
            function again(uint) public { run(again); }
            function yul() external { assembly { function down(n) { if n { down(sub(n, 1)) } } down(3) } }
        }",
    );
    let expected = [
        "Guarded.f, A.guard call each other",
        "A.run, A.again call each other",
        "the assembly function down calls itself",
        "plus calls itself; no deployable contract reaches this",
    ];
    assert_eq!(clusters(&report), expected);
}

#[test]
fn entries_are_call_sites_and_equal_clusters_are_merged() {
    let report = score(
        "abstract contract Base { function go() external { f(); f(); for (f(); false; ) {} } function f() internal { f(); } }
        contract A is Base {} contract B is Base {}",
    );
    assert_eq!(clusters(&report), ["Base.f calls itself"]);
    // 1 - 0.15 * (1 + 0.15 * 2)
    assert_eq!(recursion_score(&report), 0.805);
}

#[test]
fn a_small_loop_entered_cycle_in_a_dependency_forbids_high() {
    let root = folder(&[
        (
            "lib/json/src/J.sol",
            "library J { function value() internal { list(); } function list() internal { value(); } }",
        ),
        (
            "src/A.sol",
            "import 'json/J.sol'; contract A { function f() external { for (uint i; i < 2; i++) J.value(); } }",
        ),
    ]);
    let report = scored(&request(&root));
    assert_eq!(
        (recursion_score(&report), report.level),
        (0.235, Level::Medium)
    );
    assert!(report.scores.weighted_score > 0.9);
    assert_eq!(
        signal(&report, "mutual_recursion").raw["clusters_in_dependencies"],
        1
    );
}
