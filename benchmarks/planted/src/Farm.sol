// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import {Token} from "./Token.sol";

/// Pools that share a reward in proportion to stake.
contract Farm {
    struct Pool { Token asset; uint128 staked; uint64 updated; uint256 perShare; uint256 speed; }
    struct Stake { uint128 amount; uint256 debt; }

    Token public immutable reward;
    address public immutable keeper = msg.sender;
    uint256 public poolCount;
    mapping(uint256 => Pool) public pools;
    mapping(uint256 => mapping(address => Stake)) public stakes;

    constructor(Token reward_) { reward = reward_; }

    function open(Token asset, uint256 speed) external {
        require(msg.sender == keeper && asset != reward && speed <= 1e20);
        pools[poolCount++] = Pool(asset, 0, uint64(block.timestamp), 0, speed);
    }

    function enter(uint256 id, uint256 amount) external {
        Stake storage stake = settle(id);
        require(amount <= type(uint128).max);
        stake.amount += uint128(amount);
        pools[id].staked += uint128(amount);
        stake.debt = stake.amount * pools[id].perShare / 1e12;
        require(pools[id].asset.transferFrom(msg.sender, address(this), amount));
    }

    function leave(uint256 id, uint128 amount) external {
        Stake storage stake = settle(id);
        stake.amount -= amount;
        pools[id].staked -= amount;
        stake.debt = stake.amount * pools[id].perShare / 1e12;
        require(pools[id].asset.transfer(msg.sender, amount));
    }

    function harvest(uint256 id) external {
        Stake storage stake = settle(id);
        stake.debt = stake.amount * pools[id].perShare / 1e12; // harvested
    }

    function flee(uint256 id) external {
        uint128 amount = stakes[id][msg.sender].amount;
        delete stakes[id][msg.sender];
        pools[id].staked -= amount; // fled
        require(pools[id].asset.transfer(msg.sender, amount));
    }

    function settle(uint256 id) private returns (Stake storage stake) {
        require(id < poolCount);
        Pool storage pool = pools[id];
        if (pool.staked > 0) pool.perShare += (block.timestamp - pool.updated) * pool.speed * 1e12 / pool.staked;
        pool.updated = uint64(block.timestamp);
        stake = stakes[id][msg.sender];
        uint256 due = stake.amount * pool.perShare / 1e12 - stake.debt;
        if (due > 0) require(reward.transfer(msg.sender, due));
    }
}
