import "base.spec";

using Token as token;

methods {
    function total() external returns (uint256) envfree;
    function Token.hidden(Token.Entry memory entry, uint8[2][] calldata) external envfree optional;
    function _.price(uint256 id) external with (env e) => quote(e, id) expect (uint256) ALL;
    function _.notify() external => record() expect void;
    function Lib.scale(uint256 x) internal returns (uint256, bool) => NONDET;
    function _.rate() external => ALWAYS(7) DELETE;
    function _.transfer(address, uint256) external => DISPATCHER(true);
    function _.poke() external => DISPATCHER(optimistic=false, use_fallback=true);
    function Oracle._ external => HAVOC_ECF UNRESOLVED;
    unresolved external in _._ => DISPATCH [Token._, _.f(uint256)] default HAVOC_ALL;
    unresolved external in Vault.run(bytes) => DISPATCH(optimistic=true, use_fallback=false) [];
}

sort Colour;

ghost mathint sum;
ghost paint(uint256, bool) returns Colour;

persistent ghost mapping(address => mapping(uint256 => bool)) seen {
    init_state axiom forall address a. forall uint256 i. !seen[a][i];
    axiom sum >= 0;
}

hook Sload uint256 value token.held[KEY address who].amounts[INDEX uint256 i] {
    require sum >= value;
}

hook Tstore (slot 3).(offset 32) uint128 next (uint128 previous) {
    havoc sum assuming sum@new == sum@old + next - previous;
}

hook CALL(uint g, address to, uint v, uint a, uint b, uint c, uint d) uint ok {}
hook TIMESTAMP uint time {}

override definition limit(bool wide) returns mathint = wide ? 2^256 - 1 : 0xff;

function split(uint256 x) returns (uint256, bool) {
    if (x == 0) {
        revert("a \"quoted\"\nreason");
    } else if (x & 1 == 1) {
        return (x >>> 1, true);
    } else {
        revert();
    }
}

/// Two lines
///
/// with a gap.
strong invariant solvent(address who)
    (usum address a, uint256 i. owed[a][i]) <= total()
    filtered { f -> f.selector != sig:Token.mint(address, uint256).selector }
{
    preserved with (env e) {
        requireInvariant other(e.msg.sender);
    }
    preserved Token.burn(uint256 amount) {}
    preserved fallback() {}
    preserved constructor() {}
    preserved onTransactionBoundary {}
}

invariant other(address who)
    who != 0 => (a && b) || !c;

rule tour(method f, calldataarg args) filtered { f -> !f.isView } description "about" {
    env e;
    storage start = lastStorage;
    uint256[] list = [1, 2];
    Token.Entry entry;
    x, _ = split(list[0]);
    seen[e.msg.sender][x] = f.selector in Token;
    token.f@withrevert(e, args) at start;
    {
        reset_storage token;
    }
    satisfy exists uint256 i. paint@new(i, true) == paint(i, false), "there is one";
    assert start[token] == lastStorage[token] <=> -(2^255) < ~x xor 3;
}

use rule imported filtered { f -> true }
use builtin rule sanity;
