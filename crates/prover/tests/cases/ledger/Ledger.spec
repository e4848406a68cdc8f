methods {
    function shares(uint256) external returns (uint256) envfree;
}

definition VIRTUAL() returns mathint = 10^6;

definition isLoose(method f) returns bool =
    f.selector == sig:supplyLoosely(uint256,uint112).selector
    || f.selector == sig:borrowLoosely(uint256,uint112).selector
    || f.selector == sig:coverLossesLoosely(uint256,uint192).selector;

function keepsPrice(method f, env e, uint256 id) returns bool {
    mathint assetsBefore = assets(e, id) + VIRTUAL();
    mathint sharesBefore = shares(id) + VIRTUAL();
    calldataarg args;
    f(e, args);
    return (assets(e, id) + VIRTUAL()) * sharesBefore >= assetsBefore * (shares(id) + VIRTUAL());
}

invariant cutIsAtMostAll(uint256 id)
    currentContract.markets[id].cut <= 10000;

rule priceNeverFalls(method f, env e, uint256 id) filtered { f -> !f.isView && !isLoose(f) } {
    assert keepsPrice(f, e, id);
}

// Fails for each method, and at everyday sizes.
rule looseRoundingKeepsPrice(method f, env e, uint256 id) filtered { f -> isLoose(f) } {
    require shares(id) > 10^24 && currentContract.markets[id].index > 10^27;
    assert keepsPrice(f, e, id);
}

rule staysSolvent(method f, env e, calldataarg args, uint256 id) filtered { f -> !f.isView && !isLoose(f) } {
    require assets(e, id) >= shares(id);
    f(e, args);
    assert assets(e, id) >= shares(id);
}

rule sharesGainWithTime(env earlier, env later, uint256 id, uint112 held) {
    requireInvariant cutIsAtMostAll(id);
    require earlier.block.timestamp <= later.block.timestamp;
    assert worth(earlier, id, held) <= worth(later, id, held);
}

// Fails: a cut above all the interest comes out of the suppliers' assets.
rule assetsGrowAtAnyCut(env earlier, env later, uint256 id) {
    require earlier.block.timestamp <= later.block.timestamp;
    assert assets(earlier, id) <= assets(later, id);
}
