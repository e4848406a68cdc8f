#!/usr/bin/env python3
"""Prove that the common maths libraries compute exactly what they say, from three kinds of bytecode.

Each function gets a proof for all inputs, and a witness with large ones that is replayed on revm, so that the
engine's model of it is checked against the real code. PROVISO names the binary.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
PROVISO = str(Path(os.environ.get("PROVISO", "target/release/proviso")).absolute())
BUILDS: dict[str, dict[str, object]] = {
    "plain": {},
    "optimised": {"solc_optimize": "200"},
    "via IR": {"solc_optimize": "200", "solc_via_ir": True},
}


class Meaning(NamedTuple):
    """What holds of the result `r`, and the inputs at which that is also replayed."""

    inputs: str
    holds: str
    large: str


ROOT = Meaning("x", "r * r <= x && x < (r + 1) * (r + 1)", "x == (2^127 + 3)^2 - 1")
WIDE = "x == 2^200 + 7 && y == 3^120 && d == 6^70"
NARROW = "x == 2^100 + 7 && y == 3^60"
DOWN = Meaning("x y d", "r == x * y / d", WIDE)
UP = Meaning("x y d", "r == (x * y + d - 1) / d", WIDE)


def scaled(formula: str, large: str = NARROW) -> Meaning:
    return Meaning("x y", f"r == {formula}", large)


class Library(NamedTuple):
    path: str
    calls: dict[str, Meaning]
    solc: str = "8.28"


LIBRARIES = {
    "OpenZeppelin5": Library(
        "@openzeppelin/contracts/utils/math/Math.sol",
        {"Math.mulDiv(x, y, d)": DOWN, "Math.mulDiv(x, y, d, Math.Rounding.Ceil)": UP, "Math.sqrt(x)": ROOT},
    ),
    "OpenZeppelin4": Library(
        "openzeppelin-4/utils/math/Math.sol", {"Math.mulDiv(x, y, d)": DOWN, "Math.sqrt(x)": ROOT}
    ),
    "Solady": Library(
        "solady/src/utils/FixedPointMathLib.sol",
        {
            "FixedPointMathLib.fullMulDiv(x, y, d)": DOWN,
            "FixedPointMathLib.fullMulDivUp(x, y, d)": UP,
            "FixedPointMathLib.sqrt(x)": ROOT,
            "FixedPointMathLib.mulWad(x, y)": scaled("x * y / 10^18"),
            "FixedPointMathLib.divWadUp(x, y)": scaled("(x * 10^18 + y - 1) / y"),
        },
    ),
    "Solmate": Library(
        "solmate/src/utils/FixedPointMathLib.sol",
        {
            "FixedPointMathLib.mulDivDown(x, y, d)": DOWN._replace(large=f"{NARROW} && d == 6^20"),
            "FixedPointMathLib.sqrt(x)": ROOT,
            "FixedPointMathLib.mulWadUp(x, y)": scaled("(x * y + 10^18 - 1) / 10^18"),
            "FixedPointMathLib.divWadDown(x, y)": scaled("x * 10^18 / y"),
        },
    ),
    "Prb": Library(
        "@prb/math/src/Common.sol",
        {
            "mulDiv(x, y, d)": DOWN,
            "mulDiv18(x, y)": scaled("x * y / 10^18", "x == 2^200 + 7 && y == 3^60"),
            "sqrt(x)": ROOT,
        },
    ),
    "Uniswap3": Library(
        "@uniswap/v3-core/contracts/libraries/FullMath.sol",
        {"FullMath.mulDiv(x, y, d)": DOWN, "FullMath.mulDivRoundingUp(x, y, d)": UP},
        "7.6",
    ),
    "Uniswap2": Library("@uniswap/v2-core/contracts/libraries/Math.sol", {"Math.sqrt(x)": ROOT}, "5.16"),
    "AaveWadRay": Library(
        "@aave/core-v3/contracts/protocol/libraries/math/WadRayMath.sol",
        {
            "WadRayMath.wadMul(x, y)": scaled("(x * y + 10^18 / 2) / 10^18"),
            "WadRayMath.rayMul(x, y)": scaled("(x * y + 10^27 / 2) / 10^27"),
            "WadRayMath.rayDiv(x, y)": scaled("(x * 10^27 + y / 2) / y"),
        },
    ),
    "AavePercentage": Library(
        "@aave/core-v3/contracts/protocol/libraries/math/PercentageMath.sol",
        {
            "PercentageMath.percentMul(x, y)": scaled("(x * y + 5000) / 10000"),
            "PercentageMath.percentDiv(x, y)": scaled("(x * 10000 + y / 2) / y"),
        },
    ),
}


def write(name: str, library: Library, folder: Path) -> None:
    functions, rules = [], []
    for index, (call, meaning) in enumerate(library.calls.items()):
        parameters = ", ".join(f"uint256 {parameter}" for parameter in meaning.inputs.split())
        result = f"mathint r = f{index}(e, {meaning.inputs.replace(' ', ', ')});"
        functions.append(f"function f{index}({parameters}) external pure returns (uint256) {{ return {call}; }}")
        rules.append(f"rule exact{index}(env e, {parameters}) {{ {result} assert {meaning.holds}; }}")
        rules.append(f"rule run{index}(env e, {parameters}) {{ {result} satisfy {meaning.large} && {meaning.holds}; }}")
    body = "\n".join(functions)
    (folder / f"{name}.sol").write_text(f'import "node_modules/{library.path}";\ncontract {name} {{\n{body}\n}}\n')
    (folder / f"{name}.spec").write_text("\n".join(rules))


def passes(name: str, build: str, folder: Path) -> bool:
    library = LIBRARIES[name]
    write(name, library, folder)
    conf = {"files": [f"{name}.sol"], "verify": f"{name}:{name}.spec", "solc": f"solc{library.solc}", **BUILDS[build]}
    (folder / "maths.conf").write_text(json.dumps(conf))
    command = [PROVISO, "prove", "maths.conf", "--no-cache", "--timeout", "5", "--json", "--quiet"]
    report = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False).stdout)
    results = report.get("results", [])
    others = [result for result in results if result["verdict"] != "verified"]
    slowest = max((result["seconds"] for result in results), default=0)
    print(f"{name}, {build}: {len(results) - len(others)} of {2 * len(library.calls)}, the slowest in {slowest:.2f} s")
    for result in others:
        call = list(library.calls)[int(result["property"][-1])]
        print(f"  {result['property']} of {call}: {result['reason'] or result['verdict']}")
    return bool(results) and not others


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(HERE / "package.json", scratch)
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=scratch, check=True)
        passed = [
            passes(name, build, Path(scratch))
            for name in sys.argv[1:] or LIBRARIES
            for build in BUILDS
            if build != "via IR" or LIBRARIES[name].solc.startswith("8")
        ]
    print(f"{sum(passed)}/{len(passed)} passed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
