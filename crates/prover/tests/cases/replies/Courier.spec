rule repliesLeaveTheArrayAlone(env e, address token, uint256 a, uint256 b, bool tip) {
    assert deliver(e, token, a, b, tip) == (a + b) % 2^256;
}

rule noTripIsCounted(env e, calldataarg args) {
    uint256 before = trips(e);
    deliver(e, args);
    assert trips(e) == before;
}
