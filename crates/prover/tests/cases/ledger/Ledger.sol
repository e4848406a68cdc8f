// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// A lending ledger with packed fields, an interest index and virtual shares. It moves no tokens.
/// Each method whose name ends in `Loosely` rounds against the pool.
contract Ledger {
    uint256 constant ONE = 1e27;
    uint256 constant VIRTUAL = 1e6;

    struct Market {
        uint112 cash;
        uint112 shares;
        uint32 updated;
        uint112 debtShares;
        uint112 fees;
        uint16 cut;
        uint128 index;
        uint64 ratePerSecond;
        uint192 scaledLosses;
    }

    mapping(uint256 => Market) markets;

    function shares(uint256 id) public view returns (uint256) {
        return markets[id].shares;
    }

    function assets(uint256 id) public view returns (uint256) {
        Market storage m = markets[id];
        uint256 index = currentIndex(m);
        return uint256(m.cash) + owed(m, index) - m.fees - pendingFees(m, index);
    }

    function worth(uint256 id, uint112 held) external view returns (uint256) {
        return divide(held * (assets(id) + VIRTUAL), shares(id) + VIRTUAL, false);
    }

    function setTerms(uint256 id, uint64 ratePerSecond, uint16 cut) external {
        require(cut <= 10_000);
        Market storage m = accrue(id);
        (m.ratePerSecond, m.cut) = (ratePerSecond, cut);
    }

    function supply(uint256 id, uint112 amount) external {
        enter(id, amount, false);
    }

    function supplyLoosely(uint256 id, uint112 amount) external {
        enter(id, amount, true);
    }

    function withdraw(uint256 id, uint112 amount) external {
        Market storage m = accrue(id);
        m.shares -= toShares(id, amount, true);
        m.cash -= amount;
    }

    function borrow(uint256 id, uint112 amount) external {
        lend(id, amount, true);
    }

    function borrowLoosely(uint256 id, uint112 amount) external {
        lend(id, amount, false);
    }

    function repay(uint256 id, uint112 amount) external {
        Market storage m = accrue(id);
        m.debtShares -= narrow(divide(amount * ONE, m.index, false));
        m.cash += amount;
    }

    function writeOff(uint256 id, uint112 debtShares) external {
        Market storage m = accrue(id);
        m.debtShares -= debtShares;
        uint256 losses = m.scaledLosses + uint256(debtShares) * m.index;
        require(losses <= type(uint192).max);
        m.scaledLosses = uint192(losses);
    }

    function coverLosses(uint256 id, uint192 scaled) external {
        cover(id, scaled, true);
    }

    function coverLossesLoosely(uint256 id, uint192 scaled) external {
        cover(id, scaled, false);
    }

    function collectFees(uint256 id) external {
        Market storage m = accrue(id);
        m.shares += toShares(id, m.fees, false);
        m.fees = 0;
    }

    function enter(uint256 id, uint112 amount, bool up) private {
        Market storage m = accrue(id);
        m.shares += toShares(id, amount, up);
        m.cash += amount;
    }

    function lend(uint256 id, uint112 amount, bool up) private {
        Market storage m = accrue(id);
        m.debtShares += narrow(divide(amount * ONE, m.index, up));
        m.cash -= amount;
    }

    function cover(uint256 id, uint192 scaled, bool up) private {
        Market storage m = accrue(id);
        m.shares -= toShares(id, divide(scaled, ONE, up), true);
        m.scaledLosses -= scaled;
    }

    function accrue(uint256 id) private returns (Market storage m) {
        m = markets[id];
        if (m.updated != block.timestamp) {
            uint256 index = currentIndex(m);
            require(index <= type(uint128).max && block.timestamp <= type(uint32).max);
            m.fees += narrow(pendingFees(m, index));
            (m.index, m.updated) = (uint128(index), uint32(block.timestamp));
        }
    }

    function currentIndex(Market storage m) private view returns (uint256) {
        if (m.updated == block.timestamp || m.debtShares == 0) return m.index;
        return divide(m.index * (ONE + m.ratePerSecond * (block.timestamp - m.updated)), ONE, true);
    }

    function owed(Market storage m, uint256 index) private view returns (uint256) {
        return divide(m.debtShares * index + m.scaledLosses, ONE, true);
    }

    function pendingFees(Market storage m, uint256 index) private view returns (uint256) {
        if (index == m.index) return 0;
        return (owed(m, index) - owed(m, m.index)) * m.cut / 10_000;
    }

    function toShares(uint256 id, uint256 amount, bool up) private view returns (uint112) {
        return narrow(divide(amount * (shares(id) + VIRTUAL), assets(id) + VIRTUAL, up));
    }

    function divide(uint256 a, uint256 b, bool up) private pure returns (uint256) {
        return a / b + (up && a % b != 0 ? 1 : 0);
    }

    function narrow(uint256 value) private pure returns (uint112) {
        require(value <= type(uint112).max);
        return uint112(value);
    }
}
