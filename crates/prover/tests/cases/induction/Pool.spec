invariant backed()
    currentContract.owed == currentContract.backing;

strong invariant alwaysBacked()
    currentContract.owed == currentContract.backing;

// The ether has left by the time that the callee runs.
strong invariant funded()
    nativeBalances[currentContract] >= currentContract.promised;

invariant owned()
    currentContract.owner != 0
{
    preserved constructor() with (env e) {
        require e.msg.sender != 0, "nobody holds the zero address's key";
    }
    preserved handOver(address next) {
        require next != 0;
    }
}

invariant draftIsStamp()
    currentContract.draft == currentContract.stamp;

invariant saysNothing()
    currentContract.owed >= 0;

// The invariant is assumed of the first state, and not of the one where it is required.
rule requiredInvariantIsOfTheStart() {
    havoc currentContract.owed;
    requireInvariant backed();
    assert currentContract.owed == currentContract.backing;
}

/// Anyone can take the pool.
/// @custom:expect refuted
rule ownerStays(env e, address next) {
    address before = currentContract.owner;
    handOver(e, next);
    assert currentContract.owner == before, "the owner changed";
}

use builtin rule viewReentrancy;
