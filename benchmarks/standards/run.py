#!/usr/bin/env python3
"""Run Proviso on deployable subclasses of OpenZeppelin's and solmate's tokens, in legacy and via-IR builds.

Each must get its key properties proved, no finding, and the same verdicts from `proviso prove`.
With --run-check, certoraRun must accept the confs too. PROVISO names the binary.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PROVISO = str(Path(os.environ.get("PROVISO", "target/release/proviso")).absolute())
TOKEN = ["IsSumOf", "onlyHolderOrSpender", "transferMovesExactlyTheAmount", "transferFromMovesExactlyTheAmount"]
# By the end of a contract's name: parts of the names of the properties that must be proved.
NEEDED = {
    "Token": TOKEN,
    "Collection": ["Counts", "NeedsAuthority", "ClearsApproval", "transferFromMovesOneToken"],
    "Vault": [*TOKEN, "sharePriceNeverFalls", "depositThenRedeem", "mintThenWithdraw", "withdrawThen", "redeemThen"],
}


def proviso(args: list[str], project: Path) -> tuple[int, Any]:
    """Return the exit status and the JSON report. The project has a cache of its own, which starts empty."""
    environment = {**os.environ, "PROVISO_CACHE_DIR": str(project.with_suffix(".cache"))}
    command = [PROVISO, *args, "--json", "--quiet"]
    done = subprocess.run(command, cwd=project, env=environment, stdout=subprocess.PIPE, check=False)
    return done.returncode, json.loads(done.stdout)


def verdicts(report: Any) -> dict[tuple[str, str], str]:
    return {(result["property"], result["method"] or ""): result["verdict"] for result in report["results"]}


def faults(project: Path, status: int, report: Any) -> list[str]:
    given = verdicts(report)
    needed = next(parts for ending, parts in NEEDED.items() if project.name.split("-")[0].endswith(ending))
    found = [f"exit {status}"] if status else []
    found += [f"{name} is {verdict}" for (name, _), verdict in given.items() if verdict != "verified"]
    found += [f"no property like {part}" for part in needed if not any(part in name for name, _ in given)]
    found += [f"a finding of {finding['property']}" for finding in report["findings"]]
    confs = [path for path in report.get("written", []) if path.endswith(".conf")]
    if verdicts(proviso(["prove", *confs, "--no-cache"], project)[1]) != given:
        found.append("prove gives other verdicts")
    return sorted(set(found))


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(source: Path, via_ir: str, scratch: Path, gate: str) -> bool:
    project = scratch / f"{source.stem}-{via_ir}"
    (project / "src").mkdir(parents=True)
    shutil.copy(source, project / "src")
    (project / "node_modules").symlink_to(scratch / "node_modules")
    started, spent = time.monotonic(), child_seconds()
    status, report = proviso(["run", "--via-ir", via_ir, gate], project)
    wall, cpu = time.monotonic() - started, child_seconds() - spent
    found = faults(project, status, report)
    properties = len({name for name, _ in verdicts(report)})
    assumptions = {assumption for result in report["results"] for assumption in result["assumptions"]}
    print(f"{source.stem}, via IR {via_ir}: {properties} properties, {wall:.1f} s, {cpu:.1f} CPU s", flush=True)
    for line in [f"assumes that {assumption}" for assumption in sorted(assumptions)] + [f"FAULT: {f}" for f in found]:
        print(f"    {line}")
    return not found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="part of a contract's name")
    parser.add_argument("--run-check", action="store_true")
    options = parser.parse_args()
    gate = "--run-check" if options.run_check else "--no-run-check"
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(HERE / "package.json", scratch)
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=scratch, check=True)
        sources = sorted(path for path in HERE.glob("src/*.sol") if options.only in path.stem)
        passed = [measure(source, via_ir, Path(scratch), gate) for source in sources for via_ir in ("off", "on")]
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    print(f"{sum(passed)}/{len(passed)} passed; the largest process took {megabytes} MB")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
