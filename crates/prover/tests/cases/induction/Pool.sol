// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

contract Pool {
    uint256 public owed;
    uint256 public backing;
    address public owner;
    uint256 public stamp;
    uint256 promised;
    uint256 public transient draft;

    constructor() { owner = msg.sender; }

    function careful(address peer, uint128 n) external {
        owed += n;
        backing += n;
        (bool ok,) = peer.call("");
        require(ok);
    }

    function hasty(address peer, uint128 n) external {
        owed += n;
        (bool ok,) = peer.call("");
        require(ok);
        backing += n;
    }

    function payOut(address peer, uint256 n) external {
        (bool ok,) = peer.call{value: n}("");
        require(ok);
        promised -= n;
    }

    function handOver(address next) external { owner = next; }
    function mark(uint256 n) external { stamp = n; draft = n; }
}
