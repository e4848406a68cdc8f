#!/usr/bin/env python3
"""Generate a suite for each Foundry project in a folder, and count the mutants that it kills.

benchmarks/mutants/run.py PROVISO CASES [--at-least 0.8] [--keep DIR] [-- OPTIONS OF MUTATE]
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

COLUMNS = ["refuted", "vacuous", "survived", "undecided"]


def proviso(program: Path, folder: Path, args: list[str]) -> Any:
    done = subprocess.run([program, *args, "--json", "--quiet"], cwd=folder, capture_output=True, check=False)
    report = json.loads(done.stdout)
    if "error" in report:
        sys.exit(f"{folder.name}: {report['error']}")
    return report


def column(mutant: Any) -> str:
    if mutant["fate"] == "killed":
        return "vacuous" if mutant["vacuous"] else "refuted"
    return str(mutant["fate"])


def share(tally: Counter[str]) -> float:
    return (tally["refuted"] + tally["vacuous"]) / max(tally.total(), 1)


def show(name: str, tally: Counter[str]) -> None:
    counts = "".join(f"{tally[column]:>10}" for column in COLUMNS)
    print(f"{name:<20}{tally.total():>8}{counts}{share(tally):>8.1%}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("proviso", type=Path)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--at-least", type=float, default=0.8, help="share that must be killed")
    parser.add_argument("--keep", type=Path, help="a folder for the suites and the reports")
    parser.add_argument("options", nargs="*")
    options = parser.parse_intermixed_args()
    program, started = options.proviso.resolve(), time.monotonic()
    kinds: dict[str, Counter[str]] = {}
    print(f"{'':<20}{'mutants':>8}{''.join(f'{column:>10}' for column in COLUMNS)}{'killed':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        for settings in sorted(options.cases.glob("*/foundry.toml")):
            folder = Path(options.keep or scratch, settings.parent.name)
            for source in [settings, *settings.parent.glob("src/**/*.sol")]:
                copy = folder / source.relative_to(settings.parent)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
            proviso(program, folder, ["generate", ".", "--yes"])
            report = proviso(program, folder, ["mutate", *options.options])
            (folder / "mutation.json").write_text(json.dumps(report))
            mutants = [mutant for mutant in report["mutants"] if mutant["fate"] != "invalid"]
            show(folder.name, Counter(map(column, mutants)))
            for mutant in mutants:
                kinds.setdefault(mutant["kind"], Counter())[column(mutant)] += 1
    print()
    for kind, tally in sorted(kinds.items()):
        show(kind, tally)
    total = sum(kinds.values(), Counter[str]())
    show("all", total)
    print(f"{time.monotonic() - started:.0f} s")
    return 0 if total and share(total) >= options.at_least else 1


if __name__ == "__main__":
    sys.exit(main())
