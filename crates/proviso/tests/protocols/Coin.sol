// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Coin {
    address public minter = msg.sender;
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;

    function handOver(address next) external {
        require(msg.sender == minter, "handover");
        minter = next;
    }

    function mint(address to, uint256 amount) external {
        require(msg.sender == minter);
        totalSupply += amount;
        unchecked { balanceOf[to] += amount; }
    }

    function burn(uint256 amount) external {
        balanceOf[msg.sender] -= amount;
        unchecked { totalSupply -= amount; }
    }

    function approve(address spender, uint256 amount) external returns (bool) {
        allowance[msg.sender][spender] = amount;
        return true;
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        return move(msg.sender, to, amount);
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        allowance[from][msg.sender] -= amount;
        return move(from, to, amount);
    }

    function move(address from, address to, uint256 amount) private returns (bool) {
        balanceOf[from] -= amount;
        unchecked { balanceOf[to] += amount; }
        return true;
    }
}
