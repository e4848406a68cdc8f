// The Hub at c3b9287: its share price never falls, and it stays solvent. Both are stated on what
// `getAddedAssets` returns, and the last rule lists when that call can revert.

import "Price.spec";

use rule callKeepsPrice;
use rule timeKeepsPrice;

methods {
    function getAddedShares(uint256) external returns (uint256) envfree;
    function getAssetCount() external returns (uint256) envfree;
}

// Conversions add this to both assets and shares.
definition VIRTUAL() returns mathint = 10^6;
definition RAY() returns mathint = 10^27;

function assets(env e, uint256 id) returns mathint {
    return getAddedAssets(e, id) + VIRTUAL();
}

function shares(env e, uint256 id) returns mathint {
    return getAddedShares(id) + VIRTUAL();
}

function assumeValid(env e, uint256 id) {
    require e.block.timestamp < 2^40, "time stays below 2^40";
    requireInvariant feeIsAtMostAll(id);
    requireInvariant unlistedAssetIsEmpty(id);
}

invariant feeIsAtMostAll(uint256 id)
    currentContract._assets[id].liquidityFee <= 10000;

invariant unlistedAssetHasNoSpoke(uint256 id, address spoke)
    id >= getAssetCount() => !currentContract._spokes[id][spoke].active;

invariant unlistedAssetIsEmpty(uint256 id)
    id >= getAssetCount() => (
        currentContract._assets[id].liquidity == 0
        && currentContract._assets[id].swept == 0
        && currentContract._assets[id].addedShares == 0
        && currentContract._assets[id].drawnShares == 0
        && currentContract._assets[id].premiumShares == 0
        && currentContract._assets[id].premiumOffsetRay == 0
        && currentContract._assets[id].deficitRay == 0
        && currentContract._assets[id].realizedFees == 0
    )
{
    preserved with (env e) {
        requireInvariant unlistedAssetHasNoSpoke(id, e.msg.sender);
    }
}

// Between calls shares stand still, so `timeKeepsPrice` carries this to later blocks.
invariant solvent(env now, uint256 id)
    getAddedAssets(now, id) >= getAddedShares(id)
{
    preserved with (env e) {
        require e.block.timestamp == now.block.timestamp, "the call is made in the block that is read";
        assumeValid(e, id);
    }
}

rule assetsCanBeRead(env e, uint256 id) {
    assumeValid(e, id);
    mathint index = currentContract._assets[id].drawnIndex;
    mathint cash = currentContract._assets[id].liquidity + currentContract._assets[id].swept;
    mathint premium = currentContract._assets[id].premiumShares * index - currentContract._assets[id].premiumOffsetRay;
    mathint owed = currentContract._assets[id].drawnShares * index + premium + currentContract._assets[id].deficitRay;

    require e.msg.value == 0, "no ETH is sent";
    require currentContract._assets[id].lastUpdateTimestamp <= e.block.timestamp, "the last update is in the past";
    require cash < 2^120, "liquidity plus swept fits in 120 bits";
    require getAssetDrawnIndex(e, id) < 2^120, "the accrued index fits in 120 bits";
    require premium >= 0, "the premium is not negative";
    require currentContract._assets[id].realizedFees <= cash + (owed + RAY() - 1) / RAY(), "assets cover the fees";

    getAddedAssets@withrevert(e, id);
    assert !lastReverted;
}
