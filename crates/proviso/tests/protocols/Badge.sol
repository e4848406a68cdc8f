// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Badge {
    uint256 private next;
    mapping(uint256 => address) public ownerOf;
    mapping(uint256 => address) public getApproved;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => bool)) public isApprovedForAll;

    function mint() external {
        ownerOf[next++] = msg.sender;
        unchecked { balanceOf[msg.sender]++; }
    }

    function approve(address spender, uint256 id) external {
        require(msg.sender == ownerOf[id]);
        getApproved[id] = spender;
    }

    function transferFrom(address from, address to, uint256 id) external {
        require(from == ownerOf[id] && to != address(0));
        require(msg.sender == from || msg.sender == getApproved[id]);
        delete getApproved[id];
        ownerOf[id] = to;
        unchecked { balanceOf[from]--; balanceOf[to]++; }
    }
}
