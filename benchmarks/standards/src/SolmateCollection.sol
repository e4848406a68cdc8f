// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {Owned} from "solmate/src/auth/Owned.sol";
import {ERC721} from "solmate/src/tokens/ERC721.sol";

contract SolmateCollection is ERC721("Collection", "COL"), Owned(msg.sender) {
    function mint(address to, uint256 id) external onlyOwner {
        _safeMint(to, id);
    }

    function burn(uint256 id) external onlyOwner {
        _burn(id);
    }

    function tokenURI(uint256) public pure override returns (string memory) {
        return "";
    }
}
