// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

// Each test's name ends in the answer that it must get.

interface Vm {
    function addr(uint256) external pure returns (address);
    function assertEq(uint256, uint256) external pure;
    function assertEq(bytes calldata, bytes calldata, string calldata) external pure;
    function assertLt(int256, int256) external pure;
    function assume(bool) external pure;
    function deal(address, uint256) external;
    function envExists(string calldata) external view returns (bool);
    function envOr(string calldata, uint256) external view returns (uint256);
    function envString(string calldata) external view returns (string memory);
    function envUint(string calldata, string calldata) external view returns (uint256[] memory);
    function expectPartialRevert(bytes4) external;
    function expectRevert() external;
    function expectRevert(bytes4) external;
    function expectRevert(bytes calldata) external;
    function getCode(string calldata) external view returns (bytes memory);
    function etch(address, bytes calldata) external;
    function ffi(string[] calldata) external returns (bytes memory);
    function load(address, bytes32) external view returns (bytes32);
    function prank(address) external;
    function sign(uint256, bytes32) external pure returns (uint8, bytes32, bytes32);
    function startPrank(address) external;
    function stopPrank() external;
    function store(address, bytes32, bytes32) external;
    function warp(uint256) external;
}

interface Svm {
    function createCalldata(string calldata) external pure returns (bytes memory);
    function createUint(uint256, string calldata) external pure returns (uint256);
    function enableSymbolicStorage(address) external;
}

Vm constant vm = Vm(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D);
Svm constant svm = Svm(0xF3993A62377BCd56AE39D773740A5390411E8BC9);

contract Purse {
    mapping(address => uint256) public held;
    uint256 public total;
    address public immutable owner = msg.sender;

    function put() external payable { held[msg.sender] += msg.value; total += msg.value; }
    function give(address to, uint256 n) external { held[msg.sender] -= n; held[to] += n; }
    function seize(address from, uint256 code) external { if (code * 3 == 0x123456789) held[from] = 0; }
    function who() external view returns (address) { return msg.sender; }
}

contract Counter {
    uint256 public count;

    function step(uint8 by) external { require(by <= 2); count += by; }
}

contract Cheats {
    Purse purse;
    uint256 small;

    function setUp() public {
        purse = new Purse();
        small = svm.createUint(8, "small");
    }

    function check_setUp_verified() public view { assert(small < 256 && purse.owner() == address(this)); }
    function check_createdValue_refuted() public view { assert(small != 200); }
    function check_forgeAddress_verified() public view { assert(address(purse) == 0x5615dEB798BB3E4dFa0139dFa1b3D433Cc23b72f); }
    function check_overflowOnlyReverts_verified(uint256 a, uint256 b) public pure { assert(a + b >= a); }
    /// @custom:halmos --panic-error-codes 0x11
    function check_overflowCounts_refuted(uint256 a, uint256 b) public pure returns (uint256) { return a + b; }
    function check_assumedAway_vacuous(uint256 a) public pure { vm.assume(a > 5 && a < 3); assert(false); }
    function check_caughtAssertion_refuted(uint256 a) public view { try this.mustBeOne(a) {} catch {} }
    function mustBeOne(uint256 a) external pure { vm.assertEq(a, 1); }
    function check_signed_refuted(int256 a) public pure { vm.assume(a != type(int256).max); vm.assertLt(a, type(int256).max - 1); }
    function check_bytes_verified(bytes memory data) public pure { vm.assume(data.length <= 40); vm.assertEq(data, data, "same"); }
    function check_ffi_unsupported() public { vm.ffi(new string[](1)); }

    function check_prank_verified(address a, address b) public {
        vm.prank(a);
        assert(purse.who() == a && purse.who() == address(this));
        vm.startPrank(b);
        assert(purse.who() == b && purse.who() == b);
        vm.stopPrank();
        assert(purse.who() == address(this));
    }

    function check_chain_verified(uint64 time, uint96 amount, bytes32 word) public {
        vm.warp(time);
        vm.deal(address(this), amount);
        purse.put{value: amount}();
        assert(block.timestamp == time && address(purse).balance == amount && address(this).balance == 0);
        vm.store(address(purse), bytes32(uint256(1)), word);
        assert(purse.total() == uint256(word) && vm.load(address(purse), bytes32(uint256(1))) == word);
    }

    function check_etch_verified() public {
        vm.etch(address(0x1234), type(Counter).runtimeCode);
        Counter(address(0x1234)).step(2);
        assert(Counter(address(0x1234)).count() == 2);
    }

    function check_sign_verified(bytes32 digest) public pure {
        (uint8 v, bytes32 r, bytes32 s) = vm.sign(1, digest);
        assert(ecrecover(digest, v, r, s) == vm.addr(1) && vm.addr(1) == 0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf);
    }

    function check_keysDiffer_verified(uint256 a, uint256 b) public pure { assert(a == b || vm.addr(a) != vm.addr(b)); }

    function check_realSignature_refuted(uint256 key, address owner, bytes32 digest) public pure {
        (uint8 v, bytes32 r, bytes32 s) = vm.sign(key, digest);
        assert(ecrecover(digest, v, r, s) != owner);
    }

    function check_mirroredSignature_refuted(uint8 v, bytes32 r, bytes32 s) public pure {
        (,, bytes32 made) = vm.sign(7, "vote");
        assert(s == made || ecrecover("vote", v, r, s) != vm.addr(7));
    }

    function check_otherDigest_refuted(uint8 v, bytes32 r, bytes32 s) public pure {
        vm.sign(7, "vote");
        assert(ecrecover("other", v, r, s) != vm.addr(7));
    }

    function check_otherNonce_refuted(uint8 v, bytes32 r, bytes32 s) public pure {
        (, bytes32 made,) = vm.sign(7, "vote");
        assert(r == made || ecrecover("vote", v, r, s) != vm.addr(7));
    }

    function check_madeUpAddress_unreplayed(uint256 key) public pure { assert(vm.addr(key) != address(0x123456)); }

    function check_unknownTarget_refuted(address target) public {
        (, bytes memory reply) = target.call(abi.encodeCall(Purse.who, ()));
        assert(reply.length == 0);
    }

    function check_fourCalls_refuted() public {
        Counter counter = new Counter();
        for (uint256 i; i < 4; i++) {
            (bool ok,) = address(counter).call(svm.createCalldata("Counter"));
            vm.assume(ok);
        }
        assert(counter.count() != 7);
    }

    /// More forms than are kept apart.
    function check_manyForms_refuted() public pure {
        bytes4[4] memory selectors;
        for (uint256 i; i < 4; i++) selectors[i] = bytes4(svm.createCalldata("Purse"));
        assert(selectors[0] != Purse.put.selector || selectors[3] != Purse.seize.selector);
    }

    function check_backdoor_refuted(address thief, address victim) public {
        svm.enableSymbolicStorage(address(purse));
        vm.assume(thief != victim);
        uint256 before = purse.held(victim);
        bytes memory data = svm.createCalldata("Purse");
        vm.prank(thief);
        (bool ok,) = address(purse).call(data);
        assert(!ok || purse.held(victim) >= before);
    }
}

contract Bounds {
    function count(uint256 n) private pure returns (uint256 s) { for (uint256 i; i < n; i++) s++; }

    function check_lateFailure_refuted(uint256 n) public pure { assert(count(n) != 5); }
    function check_shortLoop_verified(uint256 n) public pure { vm.assume(n < 7); assert(count(n) == n); }
    /// @custom:halmos --loop 3 --solver-timeout-assertion 0
    function check_userBound_assumed(uint256 n) public pure { assert(count(n) != 5); }
    function check_twoStrings_refuted(bytes memory a, bytes memory b) public pure { vm.assertEq(a, b, ""); }
    /// @custom:halmos --array-lengths a={0,70},b={3,70}
    function check_lastCase_refuted(bytes memory a, bytes memory b) public pure { assert(a.length + b.length < 140 || a[69] == b[0]); }
    function check_anyLength_refuted(uint256[] calldata xs) public pure { assert(xs.length != 3); }
    /// @custom:halmos --array-lengths xs={1,2}
    function check_userLength_assumed(uint256[] calldata xs) public pure { assert(xs.length != 3); }
}

contract Sequences {
    Counter counter;

    function setUp() public { counter = new Counter(); }

    function invariant_secondCall_refuted() public view { assert(counter.count() != 3); }
    function invariant_noBound_open() public view { assert(counter.count() < 1000); }
    /// @custom:halmos --invariant-depth 2
    function invariant_userDepth_assumed() public view { assert(counter.count() <= 4); }
}

contract Forwarder {
    address immutable target = address(new Counter());

    fallback() external { (bool ok,) = target.delegatecall(msg.data); require(ok); }
}

contract Hollow {
    constructor() { assembly { return(0, 0) } }

    function one() external pure returns (uint256) { return 1; }
}

contract HiddenCode {
    Forwarder proxy;

    function setUp() public { proxy = new Forwarder(); }

    function check_returnedCode_verified() public { assert(address(new Hollow()).code.length == 0); }
    /// @custom:halmos --invariant-depth 1
    function invariant_behindProxy_refuted() public view { assert(vm.load(address(proxy), 0) == 0); }
}

contract Guard {
    error Big(uint256 n);
    error Zero();

    function enter(uint256 n) external pure returns (uint256) {
        if (n == 0) revert Zero();
        require(n != 1, "one");
        if (n > 9) revert Big(n);
        return n;
    }

    function prankInVain(address who) external { vm.prank(who); }
    function ask(Purse purse) external view returns (address) { return purse.who(); }
}

contract Reverts {
    Guard guard = new Guard();

    function check_any_verified(uint256 n) public { vm.assume(n > 9); vm.expectRevert(); assert(guard.enter(n) == 0); }
    function check_returns_refuted(uint256 n) public { vm.assume(n > 8); vm.expectRevert(); guard.enter(n); }
    function check_selector_verified() public { vm.expectRevert(Guard.Zero.selector); guard.enter(0); }
    function check_selectorIsNotEnough_refuted() public { vm.expectRevert(Guard.Big.selector); guard.enter(10); }
    function check_partial_verified() public { vm.expectPartialRevert(Guard.Big.selector); guard.enter(10); }
    function check_text_verified() public { vm.expectRevert(bytes("one")); guard.enter(1); }
    function check_otherText_refuted() public { vm.expectRevert(bytes("two")); guard.enter(1); }
    function check_noCall_refuted() public { vm.expectRevert(); }
    function check_sameFrame_unsupported() public { vm.expectRevert(); revert(); }
    function check_usedUp_refuted() public { vm.expectRevert(); guard.enter(0); assert(guard.enter(2) != 2); }

    function check_arguments_verified(uint256 n) public {
        vm.assume(n > 1);
        if (n > 9) vm.expectRevert(abi.encodeWithSelector(Guard.Big.selector, n));
        assert(guard.enter(n) == (n > 9 ? 0 : n));
    }
}

contract Stamped {
    uint256 public immutable stamp;

    constructor(uint256 given) { stamp = given; }

    function ownHash() external pure returns (bytes32 hash) {
        assembly { let at := mload(0x40) codecopy(at, 0, codesize()) hash := keccak256(at, codesize()) }
    }
}

contract Code {
    function check_copy_verified() public { assert(keccak256(address(new Counter()).code) == keccak256(type(Counter).runtimeCode)); }
    function check_ownImmutables_refuted(uint256 n) public { assert(new Stamped(n).ownHash() == new Stamped(7).ownHash()); }
    function check_hashes_verified(uint256 n) public { Stamped s = new Stamped(n); assert(s.ownHash() == address(s).codehash); }
    function check_copiedImmutables_refuted(uint256 n) public { assert(keccak256(address(new Stamped(n)).code) != address(new Stamped(7)).codehash); }
    function check_anyAddress_refuted(address a) public { new Counter(); assert(a.codehash != keccak256(type(Counter).runtimeCode)); }
    function check_artifact_verified() public view { assert(keccak256(vm.getCode("Cases.t.sol:Counter")) == keccak256(type(Counter).creationCode)); }

    function check_unknownCreator_verified(address who) public {
        vm.prank(who);
        assert(new Purse().owner() == who);
    }

    function check_unknownCreator_refuted(address who) public {
        vm.prank(who);
        assert(new Purse().owner() != address(0x1234));
    }

    function check_prankOfAnother_verified(address who) public {
        (Guard first, Guard second, Purse purse) = (new Guard(), new Guard(), new Purse());
        first.prankInVain(who);
        assert(second.ask(purse) == address(second));
    }
}

contract Options {
    function check_unset_assumed() public view { assert(!vm.envExists("PATH") && vm.envOr("PATH", 5) == 5); }
    function check_secret_unsupported() public view { vm.envString("PATH"); }
    /// @custom:proviso --env "SIZES=1, 0x10"
    function check_given_assumed() public view { assert(vm.envUint("SIZES", ",")[1] == 16); }
    /// @custom:proviso --expect-failure
    function check_failsAsExpected_verified(uint256 n) public pure { assert(n != 3); }
    /// @custom:proviso --expect-failure
    function check_passesUnexpectedly_refuted(uint8 n) public pure { assert(n < 256); }
    /// @custom:proviso --expect-failure
    function check_expectedInVain_vacuous() public pure { revert(); }
}

contract Chatty {
    fallback(bytes calldata data) external returns (bytes memory) {
        if (data[0] == 0x01) return hex"aa";
        require(data[0] != 0x02);
        return data;
    }
}

contract Replies {
    function ask(bytes1 first) private returns (bytes memory reply) { (, reply) = address(new Chatty()).call(abi.encodePacked(first, uint256(7))); }

    function check_eachLength_verified(bytes1 a) public { assert(ask(a).length == (a == 0x01 ? 1 : a == 0x02 ? 0 : 33)); }
    function check_twoLengths_refuted(bytes1 a, bytes1 b) public { assert(ask(a).length + 2 * ask(b).length != 35); }
}
