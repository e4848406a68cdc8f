// Every token is a plain one: it takes no fee, never rebases and never calls back.
ghost mapping(address => mapping(address => uint256)) tokenBalance;
// It outlasts the revert that follows.
persistent ghost bool tokenRefused;

function tokenBalanceOf(address token, address holder) returns uint256 {
    return tokenBalance[token][holder];
}

function addTokens(address token, address to, uint256 amount) {
    tokenBalance[token][to] = require_uint256(tokenBalance[token][to] + amount);
}

// A token may refuse for reasons of its own, such as a missing allowance.
function moveTokens(address token, address from, address to, uint256 amount) returns bool {
    bool refused;
    if (refused || tokenBalance[token][from] < amount) {
        tokenRefused = true;
        revert();
    }
    tokenBalance[token][from] = require_uint256(tokenBalance[token][from] - amount);
    addTokens(token, to, amount);
    return true;
}
