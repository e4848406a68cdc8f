"""Compare `proviso python` with CrossHair on differing pairs, and with `python -m doctest` on real modules.

    pip install crosshair-tool more-itertools toolz sortedcontainers boltons
    PROVISO=target/release/proviso python benchmarks/python/compare.py pairs|doctests

Times are the best of three, in wall seconds and in processor seconds of the whole process tree.
"""

from __future__ import annotations

import importlib.util
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from pairs import PAIRS

PROVISO = [os.path.abspath(os.environ.get("PROVISO", "target/release/proviso")), "python", "--json"]
MODULES = """
    statistics difflib fractions _pydecimal pickletools doctest typing zipfile smtplib http.cookies _threading_local
    ipaddress unittest.mock json.encoder more_itertools.recipes boltons.iterutils boltons.strutils boltons.mathutils
    boltons.dictutils boltons.timeutils boltons.statsutils boltons.formatutils
""".split()


class Timed(NamedTuple):
    output: str
    status: int
    wall: float
    processor: float


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: list[str], folder: str) -> Timed:
    runs = []
    for _ in range(3):
        wall, processor = time.perf_counter(), processor_seconds()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        runs.append(Timed(done.stdout, done.returncode, time.perf_counter() - wall, processor_seconds() - processor))
        if runs[-1].processor > 3:
            break
    return runs[0]._replace(wall=min(run.wall for run in runs), processor=min(run.processor for run in runs))


def ours(arguments: list[str], folder: str) -> Timed:
    return timed([*PROVISO, f"--python={sys.executable}", *arguments], folder)


def print_ratios(rows: list[tuple[Timed, Timed]]) -> None:
    for clock in "wall", "processor":
        ratios = [getattr(mine, clock) / getattr(theirs, clock) for mine, theirs in rows]
        print(f"{clock} time over the peer's: geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


def pairs() -> None:
    rows, found = [], [0, 0]
    for name, parameters, candidate, reference in PAIRS:
        with tempfile.TemporaryDirectory() as folder:
            for module, body in ("candidate", candidate), ("reference", reference):
                Path(folder, f"{module}.py").write_text(f"def f({parameters}):\n    {body}\n")
            mine = ours(["candidate.py", "--ref=reference.py", "--entry=f"], folder)
            theirs = timed([sys.executable, "-m", "crosshair", "diffbehavior", "candidate.f", "reference.f"], folder)
        hits = mine.status == 1, "Given:" in theirs.output
        found = [count + hit for count, hit in zip(found, hits)]
        rows += [(mine, theirs)] if all(hits) else []
        print(f"{name:15} Proviso {hits[0]!s:5} {mine.wall:5.2f} s   CrossHair {hits[1]!s:5} {theirs.wall:5.2f} s")
    print(f"Of {len(PAIRS)}, Proviso found {found[0]}, CrossHair {found[1]} and both {len(rows)}. On those,")
    print_ratios(rows)


def doctests() -> None:
    rows, false_alarms, excused = [], 0, 0
    for module in MODULES:
        spec = importlib.util.find_spec(module)
        assert spec and spec.origin
        with tempfile.TemporaryDirectory() as folder:
            # A copy, because `python -m doctest` would otherwise test the module that it has already imported.
            file = Path(shutil.copy(spec.origin, Path(folder, f"copy_{module.replace('.', '_')}.py"))).name
            mine, theirs = ours([file], folder), timed([sys.executable, "-m", "doctest", file], folder)
        verdicts = [result["verdict"] for result in json.loads(mine.output)["results"]]
        false_alarms += "REFUTED" in verdicts and theirs.status == 0
        excused += "REFUTED" not in verdicts and theirs.status != 0
        rows.append((mine, theirs))
        counts = f"{verdicts.count('VERIFIED'):3} verified, {verdicts.count('REFUTED')} refuted"
        print(f"{module:24} {counts} {mine.wall:5.2f} s   doctest exits {theirs.status} {theirs.wall:5.2f} s")
    print(f"Of {len(MODULES)} modules, only Proviso fails {false_alarms}, and only doctest fails {excused}.")
    print_ratios(rows)


if __name__ == "__main__":
    {"pairs": pairs, "doctests": doctests}.get(sys.argv[-1], lambda: print(__doc__))()
