// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Bank {
    mapping(address => uint256) public held;
    uint256 public total;

    function mint(address to, uint256 n) external {
        total += n;
        unchecked { held[to] += n; }
    }

    function move(address to, uint256 n) external {
        held[msg.sender] -= n;
        unchecked { held[to] += n; }
    }

    function leak(address to) external {
        held[to] += 1;
    }
}
