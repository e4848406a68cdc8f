#!/usr/bin/env python3
"""Have the real certoraRun compile and type-check every conf that Proviso generates for some projects.

Each project is copied first, and nothing is submitted. Proviso installs certora-cli and Java if they are missing.
PROVISO names the binary. Options after `--` go to `proviso run`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PROVISO = str(Path(os.environ.get("PROVISO", "target/release/proviso")).absolute())


def check(project: Path, flags: list[str], scratch: Path) -> bool:
    copy = scratch / project.resolve().name
    shutil.copytree(project, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", ".proviso", ".certora_*"))
    command = [PROVISO, "run", "--run-check", "--ai-mode", "off", "--json", "--quiet", *flags]
    report = json.loads(subprocess.run(command, cwd=copy, stdout=subprocess.PIPE, check=False).stdout)
    confs = [Path(path) for path in report.get("written", []) if path.endswith(".conf")]
    gates = report.get("gates", [])
    accepted = sum(gate["passed"] for gate in gates)
    groups = ", ".join(f"{count} {group}" for group, count in Counter(conf.parent.name for conf in confs).items())
    print(f"{copy.name}: {accepted} of {len(confs)} confs accepted ({groups}) {report.get('error', '')}", flush=True)
    for gate in gates:
        if not gate["passed"]:
            print(f"REJECTED {gate['name']}\n{gate['output']}", flush=True)
    return 0 < accepted == len(confs)


def main() -> int:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, help="put the copies in this new folder, and leave them there")
    options = parser.parse_args(sys.argv[1:split])
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        passed = [check(project, sys.argv[split + 1 :], folder) for project in options.projects]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
