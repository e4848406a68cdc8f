// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

function isSmall(uint256 n) pure returns (bool) {
    return n < 100;
}

interface Callee {
    function ping() external;
}

contract Cases {
    struct Pair {
        uint128 left;
        bytes right;
    }

    bool public tripped;
    bool public tooLarge;
    uint256 public level;
    mapping(address => uint256[]) rows;

    function tripBare() external { tripped = true; }
    function tripWord(uint256) external { tripped = true; }
    function tripBytes(bytes calldata) external { tripped = true; }
    function tripList(uint256[] calldata) external { tripped = true; }
    function tripFixed(address[2] calldata) external { tripped = true; }
    function tripStruct(Pair calldata) external { tripped = true; }

    /// Its overflow check misses the least number times minus one.
    function times(int256 a, int256 b) external pure returns (int256 product) {
        assembly {
            product := mul(a, b)
            if iszero(or(iszero(a), eq(sdiv(product, a), b))) { revert(0, 0) }
        }
    }

    function setLevel(uint256 to) external { level = to; }

    function levelSurvives(Callee callee) external returns (bool) {
        uint256 before = level;
        callee.ping();
        return level == before;
    }

    function shut() external { require(level < level); level = 0; }

    function checkReduced(uint256 n) external { tooLarge = !isSmall(n % 100); }
    function checkRaw(uint256 n) external { tooLarge = !isSmall(n); }

    function hitsConstant(uint256 n) external pure returns (bool) {
        return uint256(keccak256(abi.encode(n))) == 2 ** 200 + 7;
    }

    function hitsKnownHash(uint256 n) external pure returns (bool) {
        return keccak256(abi.encode(n)) == keccak256(abi.encode(uint256(0xabcdef123456)));
    }

    function append(address owner, uint256 value) external { rows[owner].push(value); }
    function count(address owner) external view returns (uint256) { return rows[owner].length; }
    function item(address owner, uint256 index) external view returns (uint256) { return rows[owner][index]; }

    function scaleUp(uint256 a, uint256 b) external pure returns (uint256) {
        return a * b == 0 ? 0 : (a * b - 1) / 1e18 + 1;
    }

    function steps(uint256 n) external pure returns (uint256 taken) {
        while (n > 0) {
            n /= 3;
            taken++;
        }
    }
}
