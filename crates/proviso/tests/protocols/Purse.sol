// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Purse {
    mapping(address => uint256) public owed;

    function give(address to) external payable {
        owed[to] += msg.value;
    }

    function take() external {
        uint256 amount = owed[msg.sender];
        owed[msg.sender] = 0; pay(amount);
    }

    function pay(uint256 amount) private {
        (bool paid,) = msg.sender.call{value: amount}("");
        require(paid);
    }
}
