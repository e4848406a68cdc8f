// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

// Each reply moves the free pointer by an unknown amount, and so does an array of unchecked length.
contract Courier {
    uint256 public trips;

    function pay(address token, uint256 amount) private {
        (bool ok, bytes memory reply) = token.call(abi.encodeWithSignature("transfer(address,uint256)", msg.sender, amount));
        require(ok && (reply.length == 0 || abi.decode(reply, (bool))));
    }

    function deliver(address token, uint256 a, uint256 b, bool tip) external returns (uint256) {
        uint256 count;
        unchecked { count = a + b; }
        uint256[] memory parcels = new uint256[](count);
        pay(token, a);
        if (tip) pay(token, 1);
        pay(token, b);
        trips++;
        return parcels.length;
    }
}
