// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface Token {
    function transfer(address to, uint256 amount) external returns (bool);
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
}

/// Pools one token for shares. A keeper adds rewards, and leavers pay a fee to those who stay.
contract Vault {
    uint256 private constant BASIS_POINTS = 10_000;
    uint256 private constant MAX_EXIT_FEE = 100;
    /// Shares that nobody owns, which make it costly to inflate the price of the first real ones.
    uint256 private constant VIRTUAL_SHARES = 1_000;

    Token public immutable token;
    address public keeper;
    uint256 public exitFee;
    uint256 public pooled;
    uint256 public totalShares;
    mapping(address => uint256) public sharesOf;

    modifier onlyKeeper() {
        require(msg.sender == keeper, "not the keeper");
        _;
    }

    constructor(Token token_) {
        token = token_;
        keeper = msg.sender;
    }

    function join(uint256 amount) external returns (uint256 shares) {
        shares = amount * (totalShares + VIRTUAL_SHARES) / (pooled + 1);
        pooled += amount;
        totalShares += shares;
        sharesOf[msg.sender] += shares;
        require(token.transferFrom(msg.sender, address(this), amount), "not paid");
    }

    function leave(uint256 shares) external returns (uint256 amount) {
        amount = shares * (pooled + 1) / (totalShares + VIRTUAL_SHARES);
        amount -= amount * exitFee / BASIS_POINTS;
        sharesOf[msg.sender] -= shares;
        totalShares -= shares;
        pooled -= amount;
        require(token.transfer(msg.sender, amount), "not sent");
    }

    function reward(uint256 amount) external onlyKeeper {
        pooled += amount;
        require(token.transferFrom(msg.sender, address(this), amount), "not paid");
    }

    function setExitFee(uint256 fee) external onlyKeeper {
        require(fee <= MAX_EXIT_FEE, "fee too high");
        exitFee = fee;
    }

    function setKeeper(address next) external onlyKeeper {
        keeper = next;
    }
}
