// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IPeer {
    function weight() external view returns (uint256);
    function price() external view returns (uint256);
    function rate() external view returns (uint256);
    function fee() external view returns (uint256);
    function pay(uint256 amount) external returns (bool);
    function forbidden() external;
}

contract Gold {
    function weight() external pure returns (uint256) { return 19; }
}

contract Lead {
    function weight() external pure returns (uint256) { return 11; }
}

library Sums {
    function twice(uint256, uint256 x) internal pure returns (uint256) { return 2 * x; }
}

contract Desk {
    uint256 public count;

    modifier counted() { count += 1; _; }

    function weigh(IPeer p) external view returns (uint256) { return p.weight(); }
    function prices(IPeer a, IPeer b) external view returns (bool) { return a.price() == b.price(); }
    function rates(IPeer a, IPeer b) external view returns (bool) { return a.rate() == b.rate(); }
    function feeOf(IPeer p) external view returns (uint256) { return p.fee(); }
    function pay(IPeer p, uint256 amount) external { require(p.pay(amount)); }
    function trespass(IPeer p, bool really) external { if (really) p.forbidden(); }
    function doubled(uint256 x) external pure returns (uint256) { return Sums.twice(7, x) + 1; }
    function work() external { _work(); }
    function _work() internal counted { count += 1; }

    function replySize(IPeer p) external view returns (uint256 size) {
        p.fee();
        Sums.twice(1, 1);
        assembly { size := returndatasize() }
    }

    function forward(address target, bytes calldata data) external returns (uint256) {
        (bool ok, bytes memory reply) = target.call(data);
        require(ok);
        return abi.decode(reply, (uint256));
    }
}
