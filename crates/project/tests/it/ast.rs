//! Moving about syntax trees.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use alloy_primitives::U256;
use proviso_project::ast::{DataLocation, Node, Type, UserKind};
use proviso_project::{Build, Request, compile};

const TYPES: &str = "
type Id is bytes4;
enum Hidden { A }
struct Point { int8 x; Id[2 + 1][] ids; }";

const MAIN: &str = r#"
import {Point as Spot} from "./Types.sol";
abstract contract Base {
    enum Side { Buy, Sell }
    function pay(uint[] calldata to) external virtual {}
    function total() external view virtual returns (uint);
    function step(Spot storage at) internal {}
}
contract Main is Base {
    uint public override total;
    function pay(uint[] memory to) public override { (, total) = (1, to.length); }
    function pay() external {}
}"#;

static BUILD: LazyLock<Arc<Build>> = LazyLock::new(|| {
    let sources = [("Types.sol", TYPES), ("Main.sol", MAIN)];
    let request = Request {
        files: vec!["Main.sol".into()],
        overlay: BTreeMap::from(sources.map(|(name, text)| (name.into(), text.into()))),
        settings: crate::settings(),
        ..Request::default()
    };
    compile(&request).unwrap()
});

fn main() -> Node<'static> {
    BUILD.ast().contract("Main.sol", "Main").unwrap()
}

#[test]
fn every_node_is_found_by_id_and_lies_in_its_parent() {
    let nodes: Vec<_> = BUILD.ast().units().flat_map(Node::descendants).collect();
    assert!(nodes.len() > 50);
    for node in nodes {
        assert_eq!(BUILD.ast().node(node.id()), Some(node));
        assert!(node.children().all(|child| child.parent() == Some(node)));
        assert!(node.children().is_sorted_by_key(|child| child.span().start));
    }
}

#[test]
fn tuples_keep_their_gaps_and_names_resolve() {
    let assignment = main()
        .descendants()
        .find(|node| node.is("Assignment"))
        .unwrap();
    let left = assignment.child("leftHandSide").unwrap();
    let parts: Vec<_> = left
        .list_with_gaps("components")
        .map(|part| Some(part?.declaration()?.text()))
        .collect();
    assert_eq!(parts, [None, Some("uint public override total")]);
}

#[test]
fn functions_include_inherited_and_overridden_ones() {
    let functions = main().functions();
    let found: Vec<_> = functions
        .iter()
        .map(|it| (it.contract.unwrap(), it.name, it.is_overridden))
        .collect();
    let expected = [
        ("Main", "pay", false),
        ("Main", "pay", false),
        ("Base", "pay", true),
        ("Base", "total", true),
        ("Base", "step", false),
    ];
    assert_eq!(found, expected);
    assert_eq!(functions[1].selector.unwrap().to_string(), "0x1b9265b8");
    assert_eq!(
        functions[4].parameters[0].location,
        Some(DataLocation::Storage)
    );
}

#[test]
fn user_types_are_named_as_a_spec_would() {
    let all: Vec<_> = BUILD
        .ast()
        .user_types()
        .iter()
        .map(|ty| ty.qualified_name())
        .collect();
    assert_eq!(all, ["Id", "Hidden", "Point", "Base.Side"]);

    let visible = main().visible_types();
    assert_eq!(
        visible.keys().collect::<Vec<_>>(),
        ["Hidden", "Id", "Point", "Side", "Spot"]
    );
    assert_eq!(
        visible["Side"].kind,
        UserKind::Enum(vec!["Buy".into(), "Sell".into()])
    );
    assert_eq!(visible["Id"].kind, UserKind::Value(Type::FixedBytes(4)));
    let UserKind::Struct(members) = &visible["Spot"].kind else {
        panic!()
    };
    let array = |element, length| Type::Array {
        element: Box::new(element),
        length,
    };
    let id = Type::User {
        id: visible["Id"].id,
        name: "Id".into(),
    };
    assert_eq!(members[1].ty, array(array(id, Some(U256::from(3))), None));
}

#[test]
fn a_very_deep_expression_loads() {
    let sum = vec!["x"; 400].join(" + ");
    let build = crate::build(&format!(
        "function f(uint x) pure returns (uint) {{ return {sum}; }}"
    ));
    let additions = build
        .ast()
        .units()
        .flat_map(Node::descendants)
        .filter(|node| node.is("BinaryOperation"));
    assert_eq!(additions.count(), 399);
}
