ghost mapping(address => uint256) mirror {
    init_state axiom forall address who. mirror[who] == 0;
}

ghost scale(uint256) returns mathint {
    axiom forall uint256 n. scale(n) <= n;
}

ghost mathint steps;
ghost bool frozen;
persistent ghost mathint reverts;

hook Sload uint256 value held[KEY address who] {
    require mirror[who] == value;
}

hook Sstore held[KEY address who] uint256 value (uint256 previous) {
    require mirror[who] == previous;
    mirror[who] = value;
}

hook Sstore total uint256 value {
    if (frozen) {
        revert();
    }
}

hook REVERT(uint offset, uint size) {
    reverts = reverts + 1;
}

// The unchecked additions are safe only because the sum bounds its parts.
invariant heldAddsUp()
    currentContract.total == (usum address who. mirror[who]);

rule nobodyHoldsMoreThanTheSum(env e, address a, address b) {
    require a != b;
    assert held(e, a) + held(e, b) <= (usum address who. mirror[who]);
}

rule oneHolderCountsTwice(env e, address a, address b) {
    assert held(e, a) + held(e, b) <= (usum address who. mirror[who]);
}

rule axiomsHold(uint256 n) {
    assert scale(n) <= n;
}

rule axiomsSayNoMore(uint256 n) {
    assert scale(n) < n;
}

rule axiomsSurviveHavoc(uint256 n) {
    havoc scale;
    assert scale(n) <= n;
}

rule havocRelatesTwoStates() {
    mathint before = steps;
    havoc steps assuming steps@new == steps@old + 1;
    assert steps == before + 1;
}

rule havocShowsInSnapshots() {
    storage before = lastStorage;
    havoc steps;
    assert before == lastStorage;
}

rule aHookCanRevert(env e, address to) {
    require frozen;
    mint@withrevert(e, to, 0);
    assert lastReverted;
}

rule revertsAreCounted(env e, address to, uint256 n) {
    require e.msg.value == 0;
    mathint before = reverts;
    move@withrevert(e, to, n);
    assert reverts == before + (lastReverted ? 1 : 0);
}
