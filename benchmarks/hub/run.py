"""Prove that the Aave v4 Hub's share price never falls, and refute it where the rounding is wrong.

    PROVISO=target/release/proviso python benchmarks/hub/run.py CLONE [CASE...]

CLONE is a git clone of Certora/aave-v4-pub, which is only read. Sources are copied under target/, at
paths that stay the same so that a second run finds the compile cache warm.
"""

from __future__ import annotations

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SCRATCH = HERE.parents[1] / "target" / "hub"
PROVISO = os.path.abspath(os.environ.get("PROVISO", "target/release/proviso"))

CURRENT = "c3b9287"
CORE_METHODS = [
    "add(uint256,uint256)",
    "remove(uint256,uint256,address)",
    "draw(uint256,uint256,address)",
    "restore(uint256,uint256,(int256,int256,uint256))",
]
CORE = ["--rule", "callKeepsPrice", "--method", *CORE_METHODS]
REPORT_DEFICIT = "reportDeficit(uint256,uint256,(int256,int256,uint256,uint256))"


class Case(NamedTuple):
    commit: str
    spec: str
    verdict: str
    options: list[str] = []
    source: str = "src/hub/Hub.sol"
    flipped: bool = False


CASES = {
    "core": Case(CURRENT, "Current", "verified", CORE),
    "flipped": Case(CURRENT, "Current", "refuted", CORE, flipped=True),
    "all": Case(CURRENT, "Current", "verified"),
    "fee-rounding": Case("391e0cc", "FeeRounding", "refuted", source="src/contracts/LiquidityHub.sol"),
    "pending-fees": Case("a0ed475", "PendingFees", "refuted"),
    "split-rounding": Case("06ee850", "SplitRounding", "refuted", ["--method", REPORT_DEFICIT]),
}


def flip_rounding(source: str) -> str:
    """Makes the conversions from an amount to shares round the other way."""
    for kind in ["Added", "Drawn"]:
        up, down = f"asset.to{kind}SharesUp(", f"asset.to{kind}SharesDown("
        source = down.join(part.replace(down, up) for part in source.split(up))
    return source


def prepare(clone: Path, case: Case) -> Path:
    folder = SCRATCH / (case.commit + ("-flipped" if case.flipped else ""))
    archive = subprocess.run(["git", "-C", clone, "archive", case.commit, "src"], stdout=subprocess.PIPE, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as sources:
        sources.extractall(folder, filter="data")
    source = folder / case.source
    if case.flipped:
        source.write_text(flip_rounding(source.read_text()))
    for spec in HERE.glob("*.spec"):
        shutil.copy(spec, folder)
    conf = {
        "files": [case.source],
        "verify": f"{source.stem}:{case.spec}.spec",
        "solc": "solc8.28",
        "solc_evm_version": "cancun",
        "solc_optimize": "22300" if case.commit == CURRENT else "200",
        "solc_via_ir": case.commit == CURRENT,
    }
    (folder / "Hub.conf").write_text(json.dumps(conf))
    return folder


def passes(clone: Path, name: str) -> bool:
    case = CASES[name]
    folder = prepare(clone, case)
    command = [PROVISO, "prove", "Hub.conf", "--no-cache", "--json", "--quiet", *case.options]
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout
    (folder / f"{name}.json").write_bytes(output)
    report = json.loads(output)
    results, seconds = report.get("results", []), report.get("seconds", {})
    others = [result for result in results if result["verdict"] != case.verdict]
    print(
        f"{name}: {len(results) - len(others)} of {len(results)} {case.verdict}"
        f" in {seconds.get('total', 0):.1f} s, {seconds.get('compile', 0):.1f} s of it compiling"
    )
    for result in others:
        print(f"  {result['property']} {result['method'] or ''}: {result['reason'] or result['verdict']}")
    return bool(results) and not others


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(CASES):
        sys.exit(f"{__doc__}\nCases: {', '.join(CASES)}")
    outcomes = [passes(Path(sys.argv[1]), name) for name in sys.argv[2:] or CASES]
    sys.exit(0 if all(outcomes) else 1)
