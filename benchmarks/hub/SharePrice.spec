// The Hub's share price, stated on what `getAddedAssets` and `getAddedShares` return. Nothing here
// assumes that interest has accrued. Runs in which `getAddedAssets` reverts are left out.

methods {
    function getAddedShares(uint256) external returns (uint256) envfree;
}

// Conversions add this to both assets and shares.
definition VIRTUAL() returns mathint = 1000000;

// Not an interest model or an access rule: only what keeps the clock inside its 40-bit field.
function ordinaryTime(env e) {
    require e.block.timestamp < 2^40, "time stays below 2^40";
}

invariant feeIsAtMostAll(uint256 id)
    currentContract._assets[id].liquidityFee <= 10000;

rule priceNeverFalls(method f, env e, calldataarg args, uint256 id) filtered { f -> !f.isView } {
    ordinaryTime(e);
    mathint assetsBefore = getAddedAssets(e, id) + VIRTUAL();
    mathint sharesBefore = getAddedShares(id) + VIRTUAL();

    f(e, args);

    mathint assetsAfter = getAddedAssets(e, id) + VIRTUAL();
    mathint sharesAfter = getAddedShares(id) + VIRTUAL();
    assert assetsAfter * sharesBefore >= assetsBefore * sharesAfter;
}

// Shares do not change without a call, so the price follows the assets.
rule priceNeverFallsWithTime(env earlier, env later, uint256 id) {
    ordinaryTime(later);
    require earlier.block.timestamp <= later.block.timestamp, "time moves forwards";
    requireInvariant feeIsAtMostAll(id);
    assert getAddedAssets(earlier, id) <= getAddedAssets(later, id);
}

rule staysSolvent(method f, env e, calldataarg args, uint256 id) filtered { f -> !f.isView } {
    ordinaryTime(e);
    require getAddedAssets(e, id) >= getAddedShares(id), "solvent before the call";
    f(e, args);
    assert getAddedAssets(e, id) >= getAddedShares(id);
}
