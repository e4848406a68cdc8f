"""Run Proviso and Halmos side by side on Foundry projects, and compare their verdicts and times.

Each tool runs as a whole process on the same cores, with a warm build and no cached verdicts.
A first pass finds the tests that both decide; the timed pass runs only those.
Both tools read which functions are tests from the project's halmos.toml.
"""

import argparse
import copy
import json
import re
import statistics
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from timing import Run, run

Verdicts = dict[str, str]
"""By `Contract.test`, with the parameters too if the name is overloaded."""

DECIDED = ("verified", "refuted")
HALMOS_LINE = re.compile(r"Running \d+ tests for .*:(\w+)|\[(PASS|FAIL|TIMEOUT|ERROR)\]\S* (\S+)")
COLUMNS = (
    "Suite",
    "Limit",
    "Both decide",
    "Proviso alone",
    "Halmos alone",
    "Neither",
    "Timed",
    "Proviso (CPU)",
    "Halmos (CPU)",
    "Ratio (CPU)",
)


def contract_of(test: str) -> str:
    return test.partition(".")[0]


def name_of(test: str) -> str:
    return test.partition(".")[2]


def selecting(tests: Iterable[str]) -> list[str]:
    """The flags for each of these tests' names in each of their contracts."""
    pairs = [map(re.escape, test.split(".")) for test in tests]
    contracts, names = ("|".join(sorted(set(parts))) for parts in zip(*pairs, strict=True))
    return ["--match-contract", f"^({contracts})$", "--match-test", f"^({names})(\\(|$)"]


def proviso(options: argparse.Namespace, project: Path, flags: list[str]) -> tuple[Verdicts, Run]:
    command = [options.proviso, "test", "--no-cache", "--json", "--timeout", str(options.timeout)]
    done = run(command + flags, project, 3600)
    results = json.loads(done.output or "{}").get("results", [])
    return {r["method"] or f"{r['contract']}.{r['property']}": r["verdict"] for r in results}, done


def halmos(
    options: argparse.Namespace, project: Path, flags: list[str], tests: Collection[str]
) -> tuple[Verdicts, Run]:
    command = [options.halmos, "--no-status", "--solver-timeout-assertion", f"{options.timeout}s"]
    done = run(command + flags, project, options.patience)
    verdicts, contract = {}, ""
    for heading, word, signature in HALMOS_LINE.findall(done.output):
        contract = heading or contract
        if word:
            verdict = {"PASS": "verified", "FAIL": "refuted"}.get(word, "abstain")
            test = f"{contract}.{signature}"
            verdicts[test if test in tests else test.partition("(")[0]] = verdict
    return verdicts, done


def all_of_halmos(options: argparse.Namespace, project: Path, tests: Collection[str]) -> Verdicts:
    """Halmos has no limit for a whole test, so it is stopped and started again past a slow one."""
    verdicts, done = halmos(options, project, [], tests)
    for contract in sorted(set(map(contract_of, tests))) if done.was_stopped else []:
        while left := sorted(t for t in tests if contract_of(t) == contract and t not in verdicts):
            found, done = halmos(options, project, selecting(left), tests)
            # It takes a contract's tests in this order, so the first with no verdict held it up.
            silent = [test for test in left if test not in found]
            verdicts |= found | dict.fromkeys(silent[:1] if done.was_stopped else silent, "abstain")
    return verdicts


def compare(options: argparse.Namespace, project: Path) -> tuple[list[str], tuple[float, float]]:
    """One row of the table, and how many times faster Proviso was by the clock and in CPU time."""
    file = options.saved and options.saved / f"{project.name}.json"
    saved = json.loads(file.read_text()) if file and file.exists() else {}
    # Saved verdicts hold for the limit that they were reached under, so both tools get that one.
    options = copy.copy(options)
    options.timeout = saved.get("timeout", options.timeout)
    ours = proviso(options, project, [])[0]
    theirs = saved.get("verdicts") or all_of_halmos(options, project, ours)
    if file and not saved:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"timeout": options.timeout, "verdicts": theirs}, indent=1))
    every = ours.keys() | theirs.keys()
    for test in sorted(test for test in every if ours.get(test) != theirs.get(test)):
        print(f"{project.name}: {test}: Proviso {ours.get(test)}, Halmos {theirs.get(test)}")
    by_us, by_them = ({test for test in side if side[test] in DECIDED} for side in (ours, theirs))
    both = by_us & by_them
    # Tests are selected by name, so a name counts only if both decide it in every contract.
    contracts = set(map(contract_of, both))
    open_names = {name_of(test) for test in every - both if contract_of(test) in contracts}
    timed = {test for test in both if name_of(test) not in open_names}
    if not timed:
        sys.exit(f"{project}: no test was decided by both tools")
    ours, our_run = proviso(options, project, selecting(timed))
    theirs, their_run = halmos(options, project, selecting(timed), timed)
    for test in sorted(timed):
        if ours.get(test) not in DECIDED or theirs.get(test) not in DECIDED:
            print(f"{project.name}: {test} was not decided again, which distorts the times")
    ratios = their_run.seconds / our_run.seconds, their_run.cpu_seconds / our_run.cpu_seconds
    groups = both, by_us - both, by_them - both, every - by_us - by_them, timed
    row = [project.name, f"{options.timeout} s", *(str(len(group)) for group in groups)]
    row += [f"{done.seconds:.2f} s ({done.cpu_seconds:.2f})" for done in (our_run, their_run)]
    row.append("{:.1f} ({:.1f})".format(*ratios))
    print(", ".join(row), file=sys.stderr)
    return row, ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--proviso", default="proviso")
    parser.add_argument("--halmos", default="halmos")
    parser.add_argument("--timeout", type=int, default=5, help="seconds for a test in Proviso, a query in Halmos")
    parser.add_argument("--patience", type=float, default=60, help="seconds for a test in Halmos")
    parser.add_argument("--saved", type=Path, help="a folder that keeps Halmos's first pass")
    options = parser.parse_args()
    rows, ratios = zip(*(compare(options, project) for project in options.projects), strict=True)
    for row in (COLUMNS, ["---"] + ["--:"] * (len(COLUMNS) - 1), *rows):
        print(f"| {' | '.join(row)} |")
    means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print("Geometric mean: {:.1f} times by the clock, {:.1f} in CPU time".format(*means))


if __name__ == "__main__":
    main()
