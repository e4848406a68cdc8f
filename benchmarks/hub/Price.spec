// The share price never falls, over a call or over time. Nothing assumes that interest has accrued.
// The importing spec defines `assets`, `shares` and `assumeValid` for its version of the Hub.

rule callKeepsPrice(method f, env e, calldataarg args, uint256 id) filtered { f -> !f.isView } {
    assumeValid(e, id);
    mathint assetsBefore = assets(e, id);
    mathint sharesBefore = shares(e, id);

    f(e, args);

    mathint assetsAfter = assets(e, id);
    mathint sharesAfter = shares(e, id);
    assert assetsAfter * sharesBefore >= assetsBefore * sharesAfter;
}

rule timeKeepsPrice(env earlier, env later, uint256 id) {
    require earlier.block.timestamp <= later.block.timestamp, "time moves forwards";
    assumeValid(earlier, id);
    assumeValid(later, id);
    mathint assetsBefore = assets(earlier, id);
    mathint sharesBefore = shares(earlier, id);

    mathint assetsAfter = assets(later, id);
    mathint sharesAfter = shares(later, id);
    assert assetsAfter * sharesBefore >= assetsBefore * sharesAfter;
}
