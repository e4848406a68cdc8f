// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Roots {
    function newton(uint256 x) public pure returns (uint256 z) {
        if (x == 0) return 0;
        unchecked {
            uint256 half;
            for (uint256 step = 64; step != 0; step /= 2) {
                if (x >> (2 * (half + step)) != 0) half += step;
            }
            z = 1 << half;
            for (uint256 i; i < 7; i++) z = (x / z + z) / 2;
            if (x / z < z) z--;
        }
    }

    function babylonian(uint256 y) public pure returns (uint256 z) {
        if (y < 2) return y;
        z = y;
        for (uint256 x = (y + 1) / 2; x < z; x = (x + y / x) / 2) z = x;
    }

    function liquidity(uint112 a, uint112 b) external pure returns (uint256) {
        return newton(uint256(a) * b);
    }
}
