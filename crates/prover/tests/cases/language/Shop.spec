methods {
    function add(uint256) external envfree;
    function get(uint256) external returns (Shop.Order) envfree;
    function hash(address, uint256) external returns (bytes32) envfree;
    function name() external returns (string) envfree;
    function place(uint256, Shop.Order) external envfree;
    function set(uint256) external envfree;
    function size() external returns (uint256) envfree;
    function total() external returns (uint256) envfree;
}

function addBoth(uint256 a, uint256 b) returns (uint256, bool) {
    add(a);
    if (b == 0) {
        revert("nothing to add");
    }
    add(b);
    return (total(), a < b);
}

rule structsRoundTrip(uint256 id, Shop.Order order) {
    place(id, order);
    assert get(id) == order && currentContract.orders[id].price == order.price;
}

rule enumsHaveOnlyTheirMembers(Shop.Order order) {
    assert order.stage != Shop.Stage.Open && order.stage != Shop.Stage.Paid => order.stage == Shop.Stage.Sent;
}

rule stringsAndHashesAgree(address a, uint256 n) {
    assert name() == "shop" && name() != "shops" && hash(a, n) == keccak256(a, n);
}

rule functionRevertRollsBack(uint256 a) {
    uint256 before = total();
    addBoth@withrevert(a, 0);
    assert lastReverted && total() == before;
}

rule functionReturnsSeveralValues(uint256 a, uint256 b) {
    uint256 before = total();
    uint256 after;
    bool rising;
    after, rising = addBoth(a, b);
    assert after == before + a + b && rising == (a < b);
}

rule additionsCommute(uint256 a, uint256 b) {
    storage start = lastStorage;
    add(a);
    add(b);
    storage first = lastStorage;
    add(b) at start;
    add(a);
    assert first == lastStorage;
}

rule settingsCommute(uint256 a, uint256 b) {
    storage start = lastStorage;
    set(a);
    set(b);
    storage first = lastStorage;
    set(b) at start;
    set(a);
    assert first[currentContract] == lastStorage[currentContract];
}

rule quantifiersReadStorage(uint256 id) {
    require forall uint256 any. currentContract.orders[any].price <= 9;
    assert get(id).price < 10;
}

rule quantifiedBoundIsStrict(uint256 id) {
    require forall uint256 any. currentContract.orders[any].price <= 9;
    assert get(id).price < 9;
}

rule havocLeavesNeighbours(uint256 id) {
    address buyer = currentContract.orders[id].buyer;
    uint64 price = currentContract.orders[id].price;
    havoc currentContract.orders[id].price;
    assert currentContract.orders[id].buyer == buyer;
    satisfy currentContract.orders[id].price != price;
}

rule anyIndexReadsTheSameTwice(uint256 i, uint256 j) {
    uint256 before = currentContract.shelves[j];
    havoc currentContract.shelves[i];
    assert i != j => currentContract.shelves[j] == before;
}

rule indexingAssumesNoBound(uint256 i) {
    uint256 shelf = currentContract.shelves[i];
    assert i < 3;
}

rule divisionIsGuarded(mathint n) {
    assert n > 0 => 7 / n <= 7;
}

rule divisionByZeroFails(mathint n) {
    assert n >= 0 => 7 / n <= 7;
}

rule satisfyDoesNotHideAnAssertion(uint256 n) {
    satisfy n == 1;
    assert n == 1;
}

rule satisfiesShareOneExecution(uint256 n) {
    satisfy n == 1;
    satisfy n == 2;
}

rule calldataEndsWithTheArguments(calldataarg args) {
    assert size(args) == 4;
}

rule bitsFollowTheirType(uint8 x, int8 y) {
    assert ~x == 255 - x && ~y == -1 - y && x << 7 <= 128 && ~0xf0 == 0x0f;
}

rule callInsideQuantifier() {
    assert forall uint256 id. get(id).price >= 0;
}

rule unsupportedButUnreached(uint256 n) {
    require n < 5;
    assert n > 9 => (forall uint256 id. get(id).price >= 0);
}

use builtin rule sanity;
use builtin rule hasDelegateCalls;
