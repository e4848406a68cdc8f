// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

library Tally {
    struct Votes {
        uint256 total;
        mapping(address => uint256) by;
    }

    function add(Votes storage votes, address voter, uint256 weight) internal {
        votes.total += weight;
        votes.by[voter] += weight;
    }
}

/// Abstract, with names that are keywords in CVL.
abstract contract Directory {
    struct Entry {
        address owner;
        uint16 fee;
    }

    uint256 internal count;
    mapping(uint256 => Entry) internal entries;
    mapping(address => uint256) internal idOf;
    uint256 internal rule;

    constructor(uint256 rule_) {
        rule = rule_;
    }

    function enrol(address at, uint16 sum) external {
        require(at != address(0) && idOf[at] == 0 && sum <= 500);
        uint256 id = ++count;
        entries[id] = Entry(at, sum);
        idOf[at] = id;
        enrolled(id);
    }

    function enrolled(uint256 id) internal virtual;
}
