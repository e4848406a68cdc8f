// Counts the calls that the contract makes while its lock is open, but for those to plain tokens.
persistent ghost mathint openCalls;

hook CALL(uint gasSent, address callee, uint etherSent, uint argsOffset, uint argsLength, uint retOffset, uint retLength) uint succeeded {
    bool movesTokens = argsLength >= 4 && (selector == 0xa9059cbb || selector == 0x23b872dd);
    if (executingContract == currentContract && !movesTokens && LOCK_IS_OPEN) {
        openCalls = openCalls + 1;
    }
}
