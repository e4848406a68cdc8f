using Gold as gold;

methods {
    function _.weight() external => DISPATCHER(true);
    function _.price() external => CONSTANT;
    function _.rate() external => PER_CALLEE_CONSTANT;
    function _.fee() external => ALWAYS(3);
    function _.pay(uint256 amount) external with (env e) => record(calledContract, e.msg.sender, amount) expect bool;
    function _.forbidden() external => ASSERT_FALSE;
    function Sums.twice(uint256 unused, uint256 x) internal returns (uint256) => half(x);
    function _work() internal => NONDET;
    unresolved external in forward(address, bytes) => DISPATCH(optimistic=true) [gold.weight()];
}

ghost mapping(address => mapping(address => mathint)) paid;

definition half(uint256 x) returns uint256 = assert_uint256(x / 2);

function record(address token, address payer, uint256 amount) returns bool {
    if (amount > 100) {
        revert();
    }
    paid[token][payer] = paid[token][payer] + amount;
    return true;
}

rule dispatcherPicksByAddress(env e, address p) {
    assert weigh(e, p) == (p == gold ? 19 : 11);
}

rule dispatcherReachesEveryTarget(env e, address p) {
    assert weigh(e, p) == 19;
}

rule constantIgnoresTheCallee(env e, address a, address b) {
    assert prices(e, a, b);
}

rule perCalleeAgreesWithItself(env e, address a) {
    assert rates(e, a, a);
}

rule perCalleeAgreesAcrossCallees(env e, address a, address b) {
    assert rates(e, a, b);
}

rule alwaysGivesItsValue(env e, address p) {
    assert feeOf(e, p) == 3;
}

rule summarySeesCallerAndCallee(env e, address p, uint256 amount) {
    mathint before = paid[p][currentContract];
    pay(e, p, amount);
    assert paid[p][currentContract] == before + amount && amount <= 100;
}

rule summaryNeverReverts(env e, address p, uint256 amount) {
    require e.msg.value == 0;
    pay@withrevert(e, p, amount);
    assert !lastReverted;
}

rule forbiddenCallIsAvoided(env e, address p) {
    trespass(e, p, false);
    assert true;
}

rule forbiddenCallIsMade(env e, address p) {
    trespass(e, p, true);
    assert true;
}

rule internalSummaryReplacesTheBody(env e, uint256 x) {
    assert doubled(e, x) == x / 2 + 1;
}

rule originalBodyStillRuns(env e, uint256 x) {
    assert doubled(e, x) == 2 * x + 1;
}

rule internalSummaryReplacesModifiers(env e) {
    uint256 before = currentContract.count;
    work(e);
    assert currentContract.count == before;
}

rule internalSummaryKeepsReturnData(env e, address p) {
    assert replySize(e, p) == 32;
}

rule dispatchListAnswersUnknownSelectors(env e, address target, bytes data) {
    assert forward(e, target, data) == 19 && target == gold;
}
