// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Decoy {
    uint256 public level;

    constructor(bool honest) {
        if (!honest) {
            // Code that sets the level to seven, whatever it is asked.
            assembly {
                mstore(0, 0x600760005500)
                return(26, 6)
            }
        }
    }

    function rest() external {}
}
