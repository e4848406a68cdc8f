// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import {Token} from "./Token.sol";

/// Lends out deposits. Interest raises the value of a share, and a write-off lowers it.
contract Pool {
    Token public immutable asset;
    address public immutable manager = msg.sender;
    uint256 public cash;
    uint256 public lent;
    uint256 public supply;
    mapping(address => uint256) public shares;

    constructor(Token asset_) { asset = asset_; }

    function provide(uint256 amount) external returns (uint256 minted) {
        minted = amount * (supply + 1000) / (cash + lent + 1);
        (cash, supply, shares[msg.sender]) = (cash + amount, supply + minted, shares[msg.sender] + minted);
        require(asset.transferFrom(msg.sender, address(this), amount));
    }

    function provideFor(uint256 minted) external returns (uint256 amount) {
        amount = (minted * (cash + lent + 1) + supply + 999) / (supply + 1000);
        (cash, supply, shares[msg.sender]) = (cash + amount, supply + minted, shares[msg.sender] + minted);
        require(asset.transferFrom(msg.sender, address(this), amount));
    }

    function reclaim(uint256 burned) external returns (uint256 amount) {
        amount = burned * (cash + lent + 1) / (supply + 1000);
        (cash, supply, shares[msg.sender]) = (cash - amount, supply - burned, shares[msg.sender] - burned);
        require(asset.transfer(msg.sender, amount));
    }

    function move(address to, uint256 amount) external {
        shares[msg.sender] -= amount; shares[to] += amount;
    }

    function lend(uint256 amount) external {
        require(msg.sender == manager);
        (cash, lent) = (cash - amount, lent + amount);
        require(asset.transfer(msg.sender, amount));
    }

    function settle(uint256 principal, uint256 paid) external {
        require(msg.sender == manager);
        (cash, lent) = (cash + paid, lent - principal);
        require(asset.transferFrom(msg.sender, address(this), paid));
    }
}
