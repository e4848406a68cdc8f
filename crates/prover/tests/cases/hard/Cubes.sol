// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Cubes {
    function sumOfCubes(uint64 x, uint64 y) external pure returns (uint256) {
        return cube(x) + cube(y);
    }

    function cube(uint256 x) public pure returns (uint256) {
        return x * x * x;
    }
}
