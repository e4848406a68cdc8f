// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import {Token} from "./Token.sol";

/// A treasury whose members are kept in a mapping.
contract Council {
    bool private founded;
    mapping(address => bool) public isMember;
    Token public token;

    function found(address first, Token token_) external {
        require(!founded);
        founded = true;
        (isMember[first], token) = (true, token_);
    }

    function admit(address member, bool admitted) external {
        require(isMember[msg.sender]);
        isMember[member] = admitted;
    }

    function spend(address to, uint256 amount) external {
        require(isMember[msg.sender]);
        require(token.transfer(to, amount));
    }
}
