// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

/// Holds ETH behind a lock, and lets depositors pass it on.
contract Bank {
    mapping(address => uint256) public credit;
    uint256 private gate = 1;

    modifier alone() { require(gate == 1); gate = 2; _; gate = 1; }

    function save() external payable alone { credit[msg.sender] += msg.value; }

    function give(address to, uint256 amount) external alone {
        credit[msg.sender] -= amount;
        credit[to] += amount;
    }

    function close() external alone {
        (bool sent,) = msg.sender.call{value: credit[msg.sender]}("");
        require(sent);
        credit[msg.sender] = 0;
    }
}
