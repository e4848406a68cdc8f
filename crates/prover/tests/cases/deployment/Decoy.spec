invariant levelStaysZero() currentContract.level == 0;

rule restKeepsTheLevel(env e) {
    uint256 before = currentContract.level;
    rest(e);
    assert currentContract.level == before;
}
