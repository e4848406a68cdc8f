//! Bytecode, immutables, libraries, namespaces and source maps.

use std::sync::{Arc, LazyLock};

use alloy_primitives::{U256, keccak256, uint};
use proviso_project::{Build, ContractKind, Jump, SourceMap, StorageKind, ValueKind};

const SOURCE: &str = r#"
type Price is int64;
interface IToken {}
library Far { function twice(uint x) public pure returns (uint) { return 2 * x; } }
library Tucked {
    /** @custom:storage-location erc7201:tucked*/
    struct Data { bool on; }
    function data() internal pure returns (Data storage d) { assembly { d.slot := 7 } }
}
library Unused {
    /// @custom:storage-location erc7201:unused
    struct Data { bool on; }
}
abstract contract Base {
    /// @custom:storage-location erc7201:example.main
    struct Main { uint128 x; uint128 y; mapping(address => Main) more; }
    struct Plain { uint z; }
    enum Phase { Open, Shut, Done }
    IToken immutable token = IToken(address(1));
}
contract Shop is Base {
    Price immutable price = Price.wrap(-1);
    Phase immutable phase = Phase.Shut;
    uint8 kept;
    bool transient locked;
    address transient caller;
    function read() external view returns (IToken, Price, Phase) { return (token, price, phase); }
    function far() external returns (uint) {
        Tucked.data().on = true;
        return Far.twice(kept);
    }
}"#;

static BUILD: LazyLock<Arc<Build>> = LazyLock::new(|| crate::build(SOURCE));

#[test]
fn contracts_come_in_source_order_with_their_kinds() {
    use ContractKind::{Abstract, Concrete, Interface, Library};
    let kinds: Vec<_> = BUILD
        .contracts
        .iter()
        .map(|contract| contract.kind)
        .collect();
    assert_eq!(
        kinds,
        [Interface, Library, Library, Library, Abstract, Concrete]
    );
}

#[test]
fn immutables_have_names_types_and_zeroed_places() {
    let shop = BUILD.contract("Shop").unwrap();
    let found: Vec<_> = shop
        .immutables
        .iter()
        .map(|it| (&*it.name, &*it.label, it.kind, it.bytes))
        .collect();
    let expected = [
        ("token", "contract IToken", ValueKind::Address, 20),
        ("price", "Price", ValueKind::Int, 8),
        (
            "phase",
            "enum Base.Phase",
            ValueKind::Enum { members: 3 },
            1,
        ),
    ];
    assert_eq!(found, expected);
    let offset = shop.immutables[0].offsets[0];
    assert_eq!(shop.runtime.bytes[offset - 1], 0x7f);
    assert_eq!(shop.runtime.bytes[offset..offset + 32], [0; 32]);
}

#[test]
fn library_addresses_are_zeroed_and_listed() {
    let code = &BUILD.contract("Shop").unwrap().runtime;
    let [library] = &code.libraries[..] else {
        panic!("{:?}", code.libraries)
    };
    assert_eq!(library.name, "Far");
    assert_eq!(code.bytes[library.offsets[0] - 1], 0x73);
    assert_eq!(code.bytes[library.offsets[0]..][..20], [0; 20]);
}

#[test]
fn namespaces_are_struct_variables_at_their_root() {
    let storage = &BUILD.contract("Shop").unwrap().storage;
    let names: Vec<_> = storage
        .variables
        .iter()
        .map(|variable| &variable.name)
        .collect();
    assert_eq!(names, ["kept", "ext_example_main", "ext_tucked"]);
    // The worked example in ERC-7201.
    let main = &storage.variables[1];
    assert_eq!(
        main.slot,
        uint!(0x183a6125c38840424c4a85fa12bab2ab606c4b6d0e7cc73c0c06ba5300eab500_U256)
    );
    let StorageKind::Struct(members) = &storage[main.ty].kind else {
        panic!()
    };
    let places: Vec<_> = members
        .iter()
        .map(|member| (member.slot.to::<u8>(), member.offset))
        .collect();
    assert_eq!(places, [(0, 0), (0, 16), (1, 0)]);
    assert!(
        matches!(storage[members[2].ty].kind, StorageKind::Mapping { value, .. } if value == main.ty)
    );
}

#[test]
fn transient_variables_have_a_layout_of_their_own() {
    let transient = &BUILD.contract("Shop").unwrap().transient;
    let places: Vec<_> = transient
        .variables
        .iter()
        .map(|it| (&*it.name, it.slot, it.offset))
        .collect();
    assert_eq!(
        places,
        [("locked", U256::ZERO, 0), ("caller", U256::ZERO, 1)]
    );
}

#[test]
fn written_constants_are_listed_in_every_spelling() {
    let build = crate::build(
        r#"bytes32 constant SLOT = keccak256("slot");
        contract A {
            uint[5] x = [1.5e70, 0xe000_0000_0000_0000_0000_0000_0000_0000_0000_0000_0001, 2 days, 32, 33];
            function f() external { assembly { sstore(0x1234, 99) } }
        }"#,
    );
    let mut expected = [
        U256::from(15) * U256::from(10).pow(U256::from(69)),
        (U256::from(0xe) << 172) + U256::ONE,
        U256::from(172_800),
        U256::from(33),
        U256::from(0x1234),
        U256::from(99),
        keccak256("slot").into(),
        U256::from_be_slice(b"slot") << 224,
    ];
    expected.sort();
    assert_eq!(
        (
            &build.contracts[0].constants[..],
            build.contracts[0].optimised
        ),
        (&expected[..], false)
    );
}

#[test]
fn a_program_counter_leads_to_its_line() {
    let code = &BUILD.contract("Shop").unwrap().runtime;
    let map = SourceMap::new(code);
    let (pc, _) = map.iter().find(|(pc, _)| code.bytes[*pc] == 0xf4).unwrap();
    let location = BUILD
        .ast()
        .locate(map.at(pc).unwrap().span.unwrap())
        .unwrap();
    assert_eq!(location.to_string(), "Source.sol:30");
    assert_eq!(location.text(), "return Far.twice(kept);");
    let mut calls = map
        .iter()
        .filter(|(_, mapped)| mapped.jump == Jump::IntoFunction)
        .peekable();
    assert!(calls.peek().is_some() && calls.all(|(pc, _)| code.bytes[pc] == 0x56));
}
