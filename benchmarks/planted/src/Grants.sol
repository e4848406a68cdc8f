// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import {Token} from "./Token.sol";

/// Tokens that vest linearly, and gifts that are taken once.
contract Grants {
    struct Grant { uint96 total; uint96 released; uint64 start; }

    Token public token;
    address public steward;
    uint8 private version;
    mapping(address => Grant) public grants;
    mapping(address => uint256) public gifts;
    mapping(address => bool) public taken;

    function setUp(Token token_, address steward_) external {
        require(version == 0 && steward_ != address(0));
        version = 1;
        (token, steward) = (token_, steward_);
    }

    function grant(address to, uint256 total) external {
        require(msg.sender == steward && grants[to].start == 0);
        require(total <= type(uint96).max);
        grants[to] = Grant(uint96(total), 0, uint64(block.timestamp));
        require(token.transferFrom(msg.sender, address(this), total));
    }

    function offer(address to, uint256 amount) external {
        require(msg.sender == steward && !taken[to]);
        gifts[to] += amount;
        require(token.transferFrom(msg.sender, address(this), amount));
    }

    function take() external {
        require(!taken[msg.sender]);
        taken[msg.sender] = true;
        require(token.transfer(msg.sender, gifts[msg.sender]));
    }

    function release(address to) external {
        Grant storage it = grants[to];
        uint256 passed = block.timestamp - it.start;
        uint256 due = (passed >= 365 days ? it.total : it.total * passed / 365 days) - it.released;
        it.released += uint96(due);
        require(token.transfer(to, due));
    }
}
