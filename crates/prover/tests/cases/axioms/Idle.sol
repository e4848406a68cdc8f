// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Idle {
    function rest() external {}
}
