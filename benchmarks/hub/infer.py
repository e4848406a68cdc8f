"""Run Proviso, with no spec, on the Aave v4 Hub and on the commits at which it had a bug.

    PROVISO=target/release/proviso python benchmarks/hub/infer.py CLONE [--forge] [CASE...]

CLONE is a git clone of Certora/aave-v4-pub, which is only read. Sources are copied under target/.
With --forge, a finding counts only if its test fails at the buggy commit and passes at the fixing one.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any, NamedTuple

SCRATCH = Path(__file__).resolve().parents[2] / "target" / "hub-infer"
PROVISO = os.path.abspath(os.environ.get("PROVISO", "target/release/proviso"))
CURRENT, HUB, OLD_HUB = "c3b9287", "src/hub/Hub.sol", "src/contracts/LiquidityHub.sol"

Json = dict[str, Any]

# How many properties each pattern must match. These parts of their names are Proviso's, not the Hub's.
TWELVE = {
    "IsSumOf": 5,
    "HasAnUpperBound .*<= 10000": 1,
    "HasAFloor .*first value, 10{27}": 1,
    "FilledOnceCreated": 1,
    "NeverUnderflows": 1,
    "BalanceCovers[^ ]* The": 1,
    "^sharePriceHasAFloor ": 1,
    "^sharePriceNeverFalls ": 1,
}


class Bug(NamedTuple):
    commit: str
    fix: str | None
    source: str
    id: str


BUGS = {
    # The fixing commit renames the contract and its methods, so no test of this one can run there.
    "fee-rounding": Bug("391e0cc", None, OLD_HUB, r"sharePriceNeverFallsOverTime\."),
    "pending-fees": Bug("a0ed475", "80c5191", HUB, r"sharePriceNeverFallsOverTime\."),
    "split-rounding": Bug("06ee850", "c9797bc", HUB, r"sharePriceNeverFalls\.reportDeficit"),
    "added-twice": Bug("5b0ae74", "3126328", OLD_HUB, r"IsSumOf.*\.addSpoke"),
}


def prepare(clone: Path, commit: str, name: str) -> Path:
    folder = SCRATCH / name
    shutil.rmtree(folder, ignore_errors=True)
    archive = subprocess.run(["git", "-C", clone, "archive", commit, "src"], stdout=subprocess.PIPE, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as sources:
        sources.extractall(folder, filter="data")
    optimiser = "optimizer_runs = 22300\nvia_ir = true" if commit == CURRENT else "optimizer_runs = 200"
    settings = f'solc_version = "0.8.28"\nevm_version = "cancun"\noptimizer = true\n{optimiser}'
    (folder / "foundry.toml").write_text(f"[profile.default]\n{settings}\n")
    return folder


def rename(folder: Path) -> None:
    """Gives every function, state variable and struct member under src/hub a name that says nothing."""
    files = sorted((folder / "src/hub").rglob("*.sol"))
    text = "".join(file.read_text() for file in files)
    others = "".join(file.read_text() for file in (folder / "src").rglob("*.sol") if file not in files)
    functions = set(re.findall(r"function (\w+)\(", text))
    members = {name for body in re.findall(r"struct \w+ \{(.*?)\}", text, re.S) for name in re.findall(r"(\w+);", body)}
    names = sorted(functions | members | set(re.findall(r"internal (_\w+);", text)))
    new = {name: f"n{index}" for index, name in enumerate(names)}
    # A name that an imported library uses too is changed only where the Hub declares it.
    shared = functions & set(re.findall(r"function (\w+)\([^)]*\)\s+internal", others))

    def renamed(match: re.Match[str]) -> str:
        is_kept = match[2] in shared and not match[1]
        return match[0] if is_kept else (match[1] or "") + new.get(match[2], match[2])

    for file in files:
        file.write_text(re.sub(r"(function )?\b(\w+)\b", renamed, file.read_text()))


def run(folder: Path, source: str, budget: str | None) -> Json:
    command = [PROVISO, "run", "--include", source, "--yes", "--no-run-check", "--no-cache", "--json", "--quiet"]
    command += ["--time-budget", budget] if budget else []
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout
    (folder / "report.json").write_bytes(output)
    report: Json = json.loads(output)
    return report


def verified(report: Json) -> dict[str, str]:
    """The meaning of each property that is proved for every method."""
    others = {result["property"] for result in report["results"] if result["verdict"] != "verified"}
    return {it["property"]: it.get("meaning", "") for it in report["results"] if it["property"] not in others}


def seconds(report: Json) -> str:
    return f"{report['seconds']['total']:.0f} s, {report['seconds']['compile']:.0f} s of it compiling"


def proves_the_twelve(clone: Path, name: str) -> bool:
    folder = prepare(clone, CURRENT, name)
    if name == "renamed":
        rename(folder)
    report = run(folder, HUB, None)
    lines = [f"{it} {meaning}" for it, meaning in verified(report).items() if not it.endswith("UnderReentry")]
    counts = {it: min(count, sum(bool(re.search(it, line)) for line in lines)) for it, count in TWELVE.items()}
    missing = [it for it in TWELVE if counts[it] < TWELVE[it]]
    alarms = [finding["id"] for finding in report["findings"] if finding["level"] != "question"]
    print(f"{name}: {sum(counts.values())} of 12 proved in {seconds(report)}; missing {missing}, alarms {alarms}")
    return not missing and not alarms


def passes(folder: Path, test: Path) -> bool:
    """Only the test and what it imports are compiled."""
    (folder / "finding").mkdir(exist_ok=True)
    shutil.copy(test, folder / "finding" / "Finding.t.sol")
    environment = {**os.environ, "FOUNDRY_SRC": "finding", "FOUNDRY_TEST": "finding"}
    output = subprocess.run(["forge", "test", "--json"], cwd=folder, env=environment, stdout=subprocess.PIPE).stdout
    ((result,),) = [suite["test_results"].values() for suite in json.loads(output).values()]
    return bool(result["status"] == "Success")


def finds(clone: Path, name: str, forge: bool, budget: str) -> bool:
    bug = BUGS[name]
    folder = prepare(clone, bug.commit, name)
    report = run(folder, bug.source, budget)
    alarms = [finding for finding in report["findings"] if finding["level"] != "question"]
    finding = next((it for it in alarms if re.search(bug.id, it["id"])), None)
    print(f"{name}: {finding['id'] if finding else 'not found'} in {seconds(report)}; {len(alarms)} alarms in all")
    if finding is None or finding["property"] in verified(report):
        return False
    if not forge:
        return True
    test = folder / finding["test"]
    fails, mended = not passes(folder, test), bug.fix and passes(prepare(clone, bug.fix, f"{name}-fixed"), test)
    print(f"  its test fails there: {fails}" + (f"; passes at {bug.fix}: {mended}" if bug.fix else ""))
    return fails and mended is not False


def main() -> bool:
    cases = ["current", "renamed", *BUGS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    parser.add_argument("--forge", action="store_true")
    parser.add_argument("--time-budget", default="60", help="for each buggy commit")
    options = parser.parse_intermixed_args()
    if not set(options.cases) <= set(cases):
        parser.error(f"the cases are {', '.join(cases)}")
    outcomes = [
        finds(options.clone, name, options.forge, options.time_budget)
        if name in BUGS
        else proves_the_twelve(options.clone, name)
        for name in options.cases or cases
    ]
    return all(outcomes)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
