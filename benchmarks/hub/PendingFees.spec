// The Hub at a0ed475, where fee shares that are not minted yet already count.

import "Price.spec";

use rule timeKeepsPrice;

function assets(env e, uint256 id) returns mathint {
    return getAddedAssets(e, id) + 10^6;
}

function shares(env e, uint256 id) returns mathint {
    return getAddedShares(e, id) + 10^6;
}

// An ordinary state, so that only rounding is left to break the rule.
function assumeValid(env e, uint256 id) {
    require e.block.timestamp < 2^32, "time stays below 2^32";
    require currentContract._assets[id].lastUpdateTimestamp < e.block.timestamp, "the last update is in the past";
    require currentContract._assets[id].liquidityFee <= 10000, "the fee is at most all interest";
    require currentContract._assets[id].drawnIndex >= 10^27, "the index starts at one";
    require currentContract._assets[id].drawnRate <= 10^28, "the rate is at most 1,000%";
    require currentContract._assets[id].addedShares > 0, "someone holds shares";
    require assets(e, id) >= shares(e, id), "it is solvent";
    require assets(e, id) <= 2 * shares(e, id), "a share is worth at most two assets";
}
