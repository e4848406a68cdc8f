"""Plant each bug of bugs.json in its contract, and see whether Proviso finds it with every seed.

    PROVISO=target/release/proviso python benchmarks/planted/run.py [--seeds N] [--forge] [CONTRACT...]

The correct contracts must raise no alarm. With --forge, each finding's test must fail on the bug and
pass on the correct code.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1] / "target" / "planted"
PROVISO = os.path.abspath(os.environ.get("PROVISO", "target/release/proviso"))

Json = dict[str, Any]


def write(contract: str, bug: Json | None) -> None:
    text = (HERE / "src" / f"{contract}.sol").read_text()
    if bug:
        assert text.count(bug["correct"]) == 1, bug
        text = text.replace(bug["correct"], bug["buggy"])
    (PROJECT / "src" / f"{contract}.sol").write_text(text)


def alarms(contract: str, bug: Json | None, seed: int) -> list[Json]:
    shutil.rmtree(PROJECT, ignore_errors=True)
    (PROJECT / "src").mkdir(parents=True)
    (PROJECT / "foundry.toml").write_text("[profile.default]\n")
    write("Token", None)
    write(contract, bug)
    command = [PROVISO, "generate", str(PROJECT), "--yes", "--json", "--quiet"]
    environment = {**os.environ, "PROVISO_FUZZ_SEED": str(seed)}
    report = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE).stdout)
    assert not report["failed_files"], report["failed_files"]
    return [finding for finding in report["findings"] if finding["level"] != "question"]


def passes(test: str) -> bool:
    command = ["forge", "test", "--json", "--match-path", test]
    environment = {**os.environ, "FOUNDRY_TEST": "certora/findings"}
    suites = json.loads(subprocess.run(command, cwd=PROJECT, env=environment, stdout=subprocess.PIPE).stdout)
    ((result,),) = [suite["test_results"].values() for suite in suites.values()]
    return bool(result["status"] == "Success")


def is_found(bug: Json, seed: int, forge: bool) -> bool:
    method = f"{bug['contract']}.{bug['method']}("
    found = [
        it for it in alarms(bug["contract"], bug, seed) if any(c["method"].startswith(method) for c in it["calls"])
    ]
    if not found or not forge:
        return bool(found)
    fails = not any(passes(finding["test"]) for finding in found)
    write(bug["contract"], None)
    return fails and all(passes(finding["test"]) for finding in found)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contracts", nargs="*")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--forge", action="store_true")
    options = parser.parse_args()
    bugs = json.loads((HERE / "bugs.json").read_text())
    bugs = [bug for bug in bugs if not options.contracts or bug["contract"] in options.contracts]
    seeds, is_right = range(1, options.seeds + 1), True
    for contract in sorted({bug["contract"] for bug in bugs}):
        false = {finding["id"] for seed in seeds for finding in alarms(contract, None, seed)}
        print(f"{contract}: false alarms {sorted(false)}", flush=True)
        is_right &= not false
        for bug in [bug for bug in bugs if bug["contract"] == contract]:
            count = sum(is_found(bug, seed, options.forge and seed == 1) for seed in seeds)
            print(f"  {bug['kind']} in {bug['method']}: found with {count} of {len(seeds)} seeds", flush=True)
            is_right &= count == len(seeds)
    return is_right


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
