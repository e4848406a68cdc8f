// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

// Contracts whose random calls are compared with revm. Each covers one part of the executor.

contract Arithmetic {
    enum Phase { Open, Closed, Settled }
    struct Position { uint120 shares; int72 offset; uint40 stamp; bool active; Phase phase; bytes1 tag; int200 premium; }

    mapping(uint8 => Position) public positions;
    uint8 public small;
    int16 public delta;
    address public keeper;
    uint256 public immutable seed = 7;
    int8 public immutable tilt = -3;
    bytes4 public immutable mark = 0x01020304;

    function open(uint8 id, uint120 shares, int72 offset, bytes1 tag) external returns (Position memory) {
        Position storage p = positions[id];
        p.shares += shares;
        p.offset -= offset;
        p.premium += int200(offset) * tilt;
        p.stamp = uint40(block.timestamp);
        (p.active, p.tag) = (!p.active, tag);
        if (shares > 2) p.phase = Phase(id % 4);
        return p;
    }

    function close(uint8 id) external { delete positions[id]; }

    function pick(bool first, uint8 a, uint8 b) external returns (uint120) {
        Position storage p = first ? positions[a] : positions[b];
        return ++p.shares;
    }

    function set(uint8 s, int16 d) external { (small, delta, keeper) = (s * 2, -d, msg.sender); }
    function checked(uint256 a, uint256 b) external pure returns (uint256) { return (a + b) * b / (a - 1) % 1e18; }
    function signedOps(int256 a, int256 b) external pure returns (int256) { return (a * b - a) / b + a % 7 + (a >> 3); }
    function narrow(int64 a, int64 b, uint32 c) external pure returns (int64, uint32) { return (a * b + a, c * c + 1); }
    function shifts(uint256 a, uint8 n) external pure returns (uint256) { return (a << n) | (a >> n) ^ uint8(bytes32(a)[n % 32]); }
    function power(uint8 n, uint64 a) external pure returns (uint256) { return 10 ** n + uint256(a) ** 2 + 2 ** n; }
    function wrapping(uint128 a, uint128 b) external pure returns (uint128) { unchecked { return a * b - b + ~a; } }

    // floor(x * y / d) over 512 bits.
    function wide(uint256 x, uint256 y, uint256 d) public pure returns (uint256) {
        unchecked {
            uint256 lo = x * y;
            uint256 hi = mulmod(x, y, type(uint256).max);
            assembly { hi := sub(sub(hi, lo), lt(hi, lo)) }
            if (hi == 0) return lo / d;
            require(hi < d);
            uint256 rest = mulmod(x, y, d);
            uint256 even = d & (~d + 1);
            assembly {
                lo := or(div(sub(lo, rest), even), mul(sub(hi, lt(lo, rest)), add(div(sub(0, even), even), 1)))
                d := div(d, even)
            }
            uint256 v = 2 ^ (d * 3);
            v *= 2 - v * d; v *= 2 - v * d; v *= 2 - v * d;
            v *= 2 - v * d; v *= 2 - v * d; v *= 2 - v * d;
            return v * lo;
        }
    }

    function wad(uint256 x, uint256 y) external pure returns (uint256) { return wide(x, y, 1e18); }
}

contract Dynamic {
    struct Row { uint128 a; uint64 b; uint256 c; }

    string public name = "a name that is longer than one word of storage";
    bytes public blob;
    uint256[] public list;
    uint32[] public packed;
    Row[] public rows;
    uint16[20] public table;
    Row[3] public few;
    mapping(string => uint256) public byName;
    mapping(uint256 => mapping(address => uint256[])) private nested;

    function rename(string calldata next) external { name = next; }
    function keep(bytes memory data) external returns (bytes32) { blob = data; return keccak256(blob); }
    function greeting() external view returns (string memory) { return string.concat("hello ", name); }
    function push(uint256 v) external { list.push(v); packed.push(uint32(v)); rows.push(Row(1, uint64(v), v)); }
    function pop() external { list.pop(); packed.pop(); rows.pop(); }
    function put(uint8 i, uint16 v) external { table[i] = v; few[i % 3].b = v; }
    function count(string calldata key) external returns (uint256) { return ++byName[key] + byName["a"]; }
    function fixedKey(uint256 key) external returns (uint256) {
        nested[key][msg.sender].push(key);
        nested[2][address(0x1000)].push(9);
        return nested[2][msg.sender].length;
    }
    function sum(uint64[] calldata xs) external pure returns (uint256 total) { for (uint256 i; i < xs.length; i++) total += xs[i]; }
    function reverse(uint256[] memory xs, uint8 i) external pure returns (uint256[] memory) { (xs[0], xs[i]) = (xs[i], xs[0]); return xs; }
    function joined(bytes calldata a, uint16 n, bytes calldata b) external pure returns (bytes32, bytes memory) {
        return (keccak256(abi.encodePacked(a, n, b)), abi.encode(b, n));
    }
    function first(bytes[] calldata items, Row[2] calldata pair) external pure returns (bytes memory, uint64) { return (items[0], pair[1].b); }
}

contract Control {
    error TooLarge(uint256 value);

    uint256 public total;
    uint256 transient depth;

    function add(uint256 n) external returns (uint256) {
        total += n;
        if (n > 3) revert TooLarge(n);
        require(n != 2, "two");
        return total + ++depth;
    }

    function attempt(uint256 n) external returns (uint256, bytes memory) {
        try this.add(n) returns (uint256 v) { return (v, ""); }
        catch Error(string memory why) { return (total, bytes(why)); }
        catch (bytes memory raw) { return (depth, raw); }
    }

    function lowLevel(uint256 n, bool readOnly) external returns (bool ok, bytes memory reply) {
        bytes memory data = abi.encodeCall(this.add, n);
        (ok, reply) = readOnly ? address(this).staticcall{gas: 100000}(data) : address(this).delegatecall(data);
    }

    function twice(uint256 n) private pure returns (uint256) { return 2 * n; }
    function square(uint256 n) private pure returns (uint256) { return n * n; }
    function either(bool which, uint256 n) external pure returns (uint256) { return (which ? twice : square)(n); }
    function factorial(uint8 n) public pure returns (uint256) { return n == 0 ? 1 : n * factorial(n - 1); }

    function search(uint8 rows, uint8 wanted) external pure returns (uint256 found) {
        for (uint256 i; i < rows % 4; i++) {
            uint256 j;
            do {
                if (i * j == wanted) return found;
                if (j == 1) continue;
                found += j;
            } while (++j < 3);
        }
    }

    function allocate(bool big, uint256 v) external pure returns (uint256[] memory xs) {
        xs = big ? new uint256[](3) : new uint256[](1);
        xs[xs.length - 1] = v;
    }

    function digest(uint256 v) external pure returns (bytes32) { return sha256("constant") ^ bytes32(v); }
}

contract Strings {
    string public title = "a title that takes more than one word, and indeed more than two words of storage, so that a loop over it would run past the small bound that the comparison with revm allows";

    function domain(uint256 salt) external view returns (bytes32) {
        return keccak256(abi.encode(keccak256(bytes(title)), salt, address(this)));
    }

    function echo(string memory text) external view returns (string memory) {
        require(bytes(text).length != 2);
        return string.concat(text, title);
    }
}

contract Roots {
    // Within a factor of two below the root.
    function guess(uint256 x) private pure returns (uint256) {
        unchecked {
            uint256 half;
            for (uint256 step = 64; step != 0; step /= 2) {
                if (x >> (2 * (half + step)) != 0) half += step;
            }
            return 1 << half;
        }
    }

    function newton(uint256 x, uint256 steps) private pure returns (uint256 z) {
        unchecked {
            require(x != 3);
            if (x == 0) return 0;
            z = guess(x);
            for (uint256 i; i < steps; i++) z = (x / z + z) / 2;
            if (x / z < z) z--;
        }
    }

    function converged(uint256 x) external pure returns (uint256) { return newton(x, 7); }
    function tooFewSteps(uint256 x) external pure returns (uint256) { return newton(x, 5); }

    function babylonian(uint256 y) external pure returns (uint256 z, uint256 x) {
        (z, x) = (y, (y + 1) / 2);
        while (x < z) (z, x) = (x, (x + y / x) / 2);
    }
}

contract Pointers {
    function echo(uint256 n) external pure {
        require(n != 2);
        assembly { mstore(0, n) mstore(32, not(n)) return(0, mul(mod(n, 5), 16)) }
    }

    function ask(uint256 n) private view returns (uint256) {
        (bool ok, bytes memory reply) = address(this).staticcall(abi.encodeCall(this.echo, n));
        require(ok);
        return reply.length < 32 ? reply.length : abi.decode(reply, (uint256));
    }

    function wrappedLength(uint256 a, uint256 b) external pure returns (uint256[] memory) {
        unchecked { a += b; }
        require(a < 9);
        uint256[] memory first = new uint256[](a);
        uint256[] memory second = new uint256[](2);
        (second[0], second[1]) = (first.length, b);
        return second;
    }

    // More free pointers meet here than are kept apart.
    function thrice(uint256 a, uint256 b, uint256 c, bool more) external view returns (uint256[] memory xs) {
        xs = more ? new uint256[](4) : new uint256[](3);
        (xs[0], xs[1], xs[2]) = (ask(a), ask(b), ask(c));
    }
}
