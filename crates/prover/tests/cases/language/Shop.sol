// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Shop {
    enum Stage { Open, Paid, Sent }
    type Price is uint64;
    struct Order { address buyer; Price price; Stage stage; }

    mapping(uint256 => Order) orders;
    uint256 public total;
    uint256[3] shelves;

    function place(uint256 id, Order memory order) external { orders[id] = order; }
    function get(uint256 id) external view returns (Order memory) { return orders[id]; }
    function add(uint256 n) external { total += n; }
    function set(uint256 n) external { total = n; }
    function name() external pure returns (string memory) { return "shop"; }
    function hash(address a, uint256 n) external pure returns (bytes32) { return keccak256(abi.encodePacked(a, n)); }
    function size() external pure returns (uint256) { return msg.data.length; }
}
