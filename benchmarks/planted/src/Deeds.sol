// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

/// A collection with its own market.
contract Deeds {
    uint256 public minted;
    mapping(uint256 => address) public ownerOf;
    mapping(address => uint256) public balanceOf;
    mapping(uint256 => address) public getApproved;
    mapping(address => mapping(address => bool)) public isApprovedForAll;
    mapping(uint256 => uint256) public price;
    mapping(address => uint256) public proceeds;

    function mint() external { ownerOf[++minted] = msg.sender; balanceOf[msg.sender]++; }

    function approve(address to, uint256 id) external {
        require(msg.sender == ownerOf[id] || isApprovedForAll[ownerOf[id]][msg.sender]);
        getApproved[id] = to;
    }

    function setApprovalForAll(address operator, bool approved) external {
        isApprovedForAll[msg.sender][operator] = approved;
    }

    function transferFrom(address from, address to, uint256 id) external {
        require(from == ownerOf[id] && from != address(0) && to != address(0));
        require(msg.sender == from || isApprovedForAll[from][msg.sender] || msg.sender == getApproved[id]);
        delete getApproved[id];
        hand(from, to, id);
    }

    function list(uint256 id, uint256 asked) external {
        require(msg.sender == ownerOf[id]);
        price[id] = asked;
    }

    function buy(uint256 id) external payable {
        require(price[id] > 0 && msg.value == price[id]);
        proceeds[ownerOf[id]] += msg.value;
        getApproved[id] = address(0);
        hand(ownerOf[id], msg.sender, id);
    }

    function cashOut() external {
        uint256 amount = proceeds[msg.sender];
        proceeds[msg.sender] = 0;
        payable(msg.sender).transfer(amount);
    }

    function hand(address from, address to, uint256 id) private {
        balanceOf[from]--;
        balanceOf[to]++;
        (ownerOf[id], price[id]) = (to, 0);
    }
}
