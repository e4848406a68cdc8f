// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import {Token} from "./Token.sol";

/// Records debt for the pool that owns it.
contract Note {
    address public immutable pool;
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;

    constructor(address pool_) { pool = pool_; }

    function mint(address to, uint256 amount) external {
        require(msg.sender == pool);
        totalSupply += amount;
        balanceOf[to] += amount;
    }

    function burn(address from, uint256 amount) external {
        require(msg.sender == pool);
        balanceOf[from] -= amount;
        unchecked { totalSupply -= amount; }
    }
}

/// Lends to anyone, and keeps each debt as a balance of notes.
contract Loans {
    Token public immutable asset;
    Note public immutable note;
    address public immutable lender = msg.sender;
    uint256 public debt;

    constructor(Token asset_, Note note_) { (asset, note) = (asset_, note_); }

    function borrow(uint256 amount) external {
        debt += amount;
        note.mint(msg.sender, amount);
        require(asset.transfer(msg.sender, amount));
    }

    function repay(uint256 amount) external {
        debt -= amount;
        note.burn(msg.sender, amount);
        require(asset.transferFrom(msg.sender, address(this), amount));
    }

    function forgive(address borrower, uint256 amount) external {
        require(msg.sender == lender);
        debt -= amount; // forgiven
        note.burn(borrower, amount);
    }
}
