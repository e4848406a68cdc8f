// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface Asset {
    function transfer(address to, uint256 amount) external returns (bool);
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
}

/// Invites false guesses: it lends out deposits, and keeps a running count beside a real total.
contract Lender {
    Asset private immutable asset;
    uint256 public everDeposited;
    uint256 public deposits;
    mapping(address => uint256) public depositOf;
    mapping(address => uint256) public debtOf;
    mapping(address => uint256) public bonusOf;

    constructor(Asset asset_) {
        asset = asset_;
    }

    function deposit(uint256 amount) external {
        everDeposited += amount;
        deposits += amount;
        depositOf[msg.sender] += amount;
        require(asset.transferFrom(msg.sender, address(this), amount));
    }

    function withdraw(uint256 amount) external {
        deposits -= amount;
        depositOf[msg.sender] -= amount;
        require(asset.transfer(msg.sender, amount));
    }

    function borrow(uint256 amount) external {
        debtOf[msg.sender] += amount + amount / 10;
        require(asset.transfer(msg.sender, amount));
    }

    function repay(uint256 amount) external {
        debtOf[msg.sender] -= amount;
        bonusOf[msg.sender] += amount / 100;
        require(asset.transferFrom(msg.sender, address(this), amount));
    }

    function claim() external {
        uint256 bonus = bonusOf[msg.sender];
        delete bonusOf[msg.sender];
        require(asset.transfer(msg.sender, bonus));
    }
}
