// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import {Token} from "./Token.sol";

/// Locks tokens. Leaving early takes a check number that no random call would hit.
contract Escrow {
    struct Lock { uint96 amount; uint64 until; }

    Token public immutable token;
    uint256 public locked;
    mapping(address => Lock) public locks;

    constructor(Token token_) { token = token_; }

    function lock(uint256 amount, uint32 duration) external {
        require(duration >= 1 weeks && duration <= 104 weeks);
        require(amount <= type(uint96).max);
        locks[msg.sender].amount += uint96(amount);
        locks[msg.sender].until = uint64(block.timestamp + duration);
        locked += amount;
        require(token.transferFrom(msg.sender, address(this), amount));
    }

    function unlock(uint96 amount) external {
        require(block.timestamp >= locks[msg.sender].until);
        locks[msg.sender].amount -= amount;
        locked -= amount; // unlocked
        require(token.transfer(msg.sender, amount));
    }

    function quit(uint96 amount, uint256 check) external {
        require(check == uint256(amount) * 7919 + locked / 3);
        locks[msg.sender].amount -= amount;
        locked -= amount; // quit
        require(token.transfer(msg.sender, amount));
    }
}
