"""Measure how `proviso test` grows with the number of tests, and with a chain of branches.

Exits with 1 if a verdict is wrong, or if time or memory grows faster than the size.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import Run, run

REPEATS = 3

LEDGER = """
contract Ledger {
    mapping(address => uint256) public held;
    function mint(address to, uint256 n) external { held[to] += n; }
    function give(address to, uint256 n) external { held[msg.sender] -= n; held[to] += n; }
}
"""


def many_tests(size: int) -> str:
    """Every other test is false, so both proofs and replays are measured."""
    tests = (
        f"""function check_{i}_{"refuted" if i % 2 else "verified"}(address to, uint n) public {{
            ledger.mint(address(this), {1000 + i});
            require(to != address(this));
            ledger.give(to, n);
            assert(ledger.held(address(this)) + ledger.held(to) * {1 + i % 2} == {1000 + i});
        }}"""
        for i in range(size)
    )
    setup = "Ledger ledger; function setUp() public { ledger = new Ledger(); }"
    return f"{LEDGER} contract Many {{ {setup} {' '.join(tests)} }}"


def chain(size: int, declaration: str, step: str) -> str:
    """2^size paths. The total reaches `size` only on the one that takes every branch."""
    steps = " ".join(f"if (x[{i}] > {i + 7}) {step}" for i in range(size))
    return f"""contract Chain {{
        {declaration}
        function count(uint[{size}] calldata x) private returns (uint) {{
            uint local; {steps} return {"total" if declaration else "local"};
        }}
        function check_verified(uint[{size}] calldata x) public {{ assert(count(x) <= {size}); }}
        function check_refuted(uint[{size}] calldata x) public {{ assert(count(x) != {size}); }}
    }}"""


def compared_chain(size: int) -> str:
    """Two totals that only the solver can show to agree."""
    steps = " ".join(f"if (x[{i}] > {i + 7}) up += {i + 1}; else down += {i + 1};" for i in range(size))
    return f"""contract Chain {{
        function check_verified(uint[{size}] calldata x) public pure {{
            uint up; uint down; {steps} assert(up + down == {size * (size + 1) // 2});
        }}
    }}"""


KINDS: dict[str, Callable[[int], str]] = {
    "Tests": many_tests,
    "Branches on a local": lambda size: chain(size, "", "local += 1;"),
    "Branches on storage": lambda size: chain(size, "uint total;", "total += 1;"),
    "Branches with two totals": compared_chain,
}


def measure(proviso: str, source: str) -> Run:
    """The fastest of a few runs, after one that compiles."""
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        (project / "foundry.toml").touch()
        (project / "test").mkdir()
        (project / "test/Scale.t.sol").write_text(f"pragma solidity ^0.8.20; {source}")
        command = [proviso, "test", "--no-cache", "--json", "--jobs", "1", "--timeout", "10"]
        runs = [run(command, project, 600) for _ in range(1 + REPEATS)]
    results = json.loads(runs[-1].output or "{}").get("results")
    if not results or not all(r["property"].endswith(r["verdict"]) for r in results):
        sys.exit(f"unexpected verdicts: {runs[-1].output[:2000]}")
    return min(runs[1:], key=lambda done: done.cpu_seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proviso", default="proviso")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 30, 100])
    options = parser.parse_args()
    print(f"| CPU time and memory | {' | '.join(map(str, options.sizes))} |")
    print("|---|" + "--:|" * len(options.sizes))
    growth = 0.0
    for kind, source in KINDS.items():
        runs = [measure(options.proviso, source(size)) for size in options.sizes]
        cells = (f"{1000 * done.cpu_seconds:.0f} ms, {done.megabytes:.0f} MB" for done in runs)
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)
        first, last = runs[0], runs[-1]
        growth = max(growth, last.cpu_seconds / first.cpu_seconds, last.megabytes / first.megabytes)
    return int(growth > options.sizes[-1] / options.sizes[0])


if __name__ == "__main__":
    sys.exit(main())
