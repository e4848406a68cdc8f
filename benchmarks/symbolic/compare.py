"""Run Proviso and Halmos side by side on Foundry projects, and compare their verdicts and times.

Each tool runs as a whole process on the same cores, with a warm build and no cached verdicts.
A first pass finds the tests that both decide; the timed pass runs only those.
"""

import argparse
import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

Verdicts = dict[tuple[str, str], str]
DECIDED = ("verified", "refuted")


def timed(command: Sequence[str], folder: Path, limit: float) -> tuple[str, float]:
    """Return the output and the seconds taken. Past the limit the output is empty."""
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as child:
        try:
            output = child.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            output = ""
    return output, time.perf_counter() - start


def proviso(options: argparse.Namespace, project: Path, filters: list[str]) -> tuple[Verdicts, float]:
    command = [options.proviso, "test", "--no-cache", "--json"]
    command += ["--timeout", str(options.timeout), *filters]
    output, seconds = timed(command, project, options.limit)
    results = json.loads(output or "{}").get("results", [])
    return {(r["contract"], r["property"]): r["verdict"] for r in results}, seconds


def halmos(options: argparse.Namespace, project: Path, filters: list[str]) -> tuple[Verdicts, float]:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = [options.halmos, "--json-output", str(report), "--no-status"]
        command += ["--solver-timeout-assertion", f"{options.timeout}s", *filters]
        seconds = timed(command, project, options.limit)[1]
        suites = json.loads(report.read_text())["test_results"] if report.exists() else {}
    verdicts = {}
    for suite, tests in (suites or {}).items():
        for test in tests:
            name = (suite.rpartition(":")[2], test["name"].partition("(")[0])
            verdicts[name] = {0: "verified", 1: "refuted"}.get(test["exitcode"], "abstain")
    return verdicts, seconds


def compare(options: argparse.Namespace, project: Path) -> float | None:
    """Print one project's figures, and return how many times faster Proviso was."""
    filters = ["--function", options.function, "--match-contract", options.contracts]
    ours = proviso(options, project, filters)[0]
    theirs = halmos(options, project, filters)[0]
    if not ours or not theirs:
        print(f"{project}: {'Halmos' if ours else 'Proviso'} gave no report within the limit")
        return None
    decided = [{name for name in side if side[name] in DECIDED} for side in (ours, theirs)]
    both = decided[0] & decided[1]
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            print(f"  {'.'.join(name)}: Proviso {ours.get(name)}, Halmos {theirs.get(name)}")
    # Tests are selected by name, so a name counts only if both decide it in every contract.
    contracts = {contract for contract, _ in both}
    open_names = {test for c, test in (ours.keys() | theirs.keys()) - both if c in contracts}
    names = {test for _, test in both} - open_names
    counts = f"{len(both)} decided by both, {len(decided[0] - both)} by Proviso alone"
    print(f"{project}: {counts}, {len(decided[1] - both)} by Halmos alone", flush=True)
    if not names:
        return None
    filters = ["--match-contract", f"^({'|'.join(map(re.escape, sorted(contracts)))})$"]
    filters += ["--match-test", f"^({'|'.join(map(re.escape, sorted(names)))})\\("]
    timed_tests, our_seconds = proviso(options, project, filters)
    their_seconds = halmos(options, project, filters)[1]
    ratio = their_seconds / our_seconds
    times = f"Proviso {our_seconds:.2f} s, Halmos {their_seconds:.2f} s"
    print(f"{project}: {len(timed_tests)} timed, {times}, {ratio:.1f} times", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--proviso", default="proviso")
    parser.add_argument("--halmos", default="halmos")
    parser.add_argument("--function", default="(check|prove|invariant)_", help="the tests' prefix")
    parser.add_argument("--contracts", default=".", help="a pattern for the test contracts")
    parser.add_argument("--timeout", type=int, default=10, help="seconds for one test or query")
    parser.add_argument("--limit", type=float, default=1800, help="seconds for one process")
    options = parser.parse_args()
    ratios = [ratio for project in options.projects if (ratio := compare(options, project))]
    if ratios:
        print(f"geometric mean: {math.prod(ratios) ** (1 / len(ratios)):.1f} times")
    return 0 if ratios else 1


if __name__ == "__main__":
    sys.exit(main())
