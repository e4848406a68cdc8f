// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

/// Keeps a tab for each customer, up to a limit that the owner sets.
contract Till {
    address public owner = msg.sender;
    uint256 public limit;
    mapping(address => uint256) public tab;

    function setLimit(uint256 next) external {
        require(msg.sender == owner && next <= 1000);
        limit = next;
    }

    function order(uint256 price) external {
        tab[msg.sender] += price + tip(price);
        require(tab[msg.sender] <= limit);
    }

    function tip(uint256 price) internal view virtual returns (uint256) {
        return price / 10;
    }
}
