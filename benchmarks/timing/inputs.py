"""Made-up inputs of any size."""

import json
from pathlib import Path


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def ledgers(folder: Path, contracts: int = 1, methods: int = 3, rules: int = 2) -> list[str]:
    """Write ledgers with a suite each, and return the confs. Each rule ranges over all the methods."""
    confs = []
    for number in range(contracts):
        name = f"Ledger{number}"
        functions = "\n".join(
            f"""function pay{n}(address to, uint256 amount) external {{
                uint256 fee = amount / {n + number + 2};
                owned[msg.sender] -= amount; owned[to] += amount - fee; total -= fee;
            }}"""
            for n in range(methods)
        )
        write(
            folder / f"src/{name}.sol",
            f"""pragma solidity ^0.8.0;
            contract {name} {{
                mapping(address => uint256) public owned;
                uint256 public total;
                constructor() {{ owned[msg.sender] = total = 1e24; }}
                {functions}
            }}""",
        )
        spec = "\n".join(
            f"""rule safe{n}(env e, method f, calldataarg args, address who) filtered {{ f -> !f.isView }} {{
                mathint before = owned(e, who);
                f(e, args);
                assert who != e.msg.sender => owned(e, who) + {n} >= before;
            }}"""
            for n in range(rules)
        )
        write(folder / f"{name}.spec", spec)
        write(folder / f"{name}.conf", json.dumps({"files": [f"src/{name}.sol"], "verify": f"{name}:{name}.spec"}))
        confs.append(f"{name}.conf")
    return confs


def symbolic_tests(folder: Path, count: int) -> None:
    """Write test contracts of up to ten tests each."""
    write(folder / "foundry.toml", "")
    for first in range(0, count, 10):
        tests = "\n".join(
            f"function check_split{n}(uint128 a) public pure {{ assert(a / {n + 2} * {n + 2} + a % {n + 2} == a); }}"
            for n in range(first, min(count, first + 10))
        )
        write(folder / f"test/Split{first}.t.sol", f"pragma solidity ^0.8.0;\ncontract Split{first} {{ {tests} }}")


def python_functions(count: int) -> str:
    template = 'def scale{0}(x: int) -> int:\n    """\n    >>> scale{0}(2)\n    {1}\n    """\n    return x * {0} + 1\n'
    return "\n".join(template.format(n, 2 * n + 1) for n in range(count))


def report(path: Path, properties: int) -> None:
    """Write a report with ten methods to a property, where each property rests on the one before."""
    results = [
        {
            "contract": "Large",
            "property": f"p{n}",
            "method": f"Large.m{method}()",
            "verdict": "verified",
            "assumptions": ["calldata is canonically encoded", f"assumption {n % 7}"],
            "depends_on": [f"p{n - 1}"] if n else [],
        }
        for n in range(properties)
        for method in range(10)
    ]
    write(path, json.dumps({"format": 1, "results": results}))
