#!/usr/bin/env python3
"""Time each command on a small and a large input, and see how the cost grows with ten times the input.

Prints Markdown tables. PROVISO names the binary. The real inputs are WETH9 and Uniswap v2 core, from npm.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import inputs

HERE = Path(__file__).absolute().parent
PROVISO = str(Path(os.environ.get("PROVISO", "target/release/proviso")).absolute())
# Noise, and a logarithm here and there, may add a little to tenfold.
MOST_GROWTH = 13


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s, {self.cpu:.2f} CPU s, {self.megabytes:.0f} MB"


def measure(folder: Path, command: list[str]) -> Cost:
    """Run a command, with a cache that only its folder uses. The memory is that of the largest process."""
    environment = {
        **os.environ,
        "PROVISO": PROVISO,
        "PROVISO_CACHE_DIR": f"{folder}.cache",
        "PYTHONPATH": str(HERE.parents[1] / "python"),
    }
    with tempfile.TemporaryFile() as log:
        started = time.monotonic()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.monotonic() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1, 3):
            log.seek(0)
            sys.exit(f"{command} ended with {child.returncode}:\n{log.read().decode()[:3000]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def proviso(folder: Path, *args: str) -> Cost:
    return measure(folder, [PROVISO, *args])


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def solidity(project: Path) -> dict[str, Cost]:
    run = ["run", "--yes", "--no-run-check"]
    costs = {"`amenability`": proviso(project, "amenability", ".")}
    shutil.rmtree(f"{project}.cache")
    costs["`run`, nothing cached"] = proviso(project, *run)
    costs["`run`, unchanged"] = proviso(project, *run)
    costs["`generate`, unchanged"] = proviso(project, "generate", "--yes")
    confs = [str(path.relative_to(project)) for path in sorted(project.glob("certora/confs/*/*.conf"))]
    costs["`prove --check-only`"] = proviso(project, "prove", *confs, "--check-only")
    costs["`lint`"] = proviso(project, "lint", *confs)
    costs["`prove --no-cache`"] = proviso(project, "prove", *confs, "--no-cache")
    costs["`prove`, unchanged"] = proviso(project, "prove", *confs)
    edited = max(project.glob("contracts/*.sol"), key=lambda path: path.stat().st_size)
    edited.write_text(edited.read_text().replace("emit ", "gasleft(); emit ", 1))
    costs["`prove`, one function edited"] = proviso(project, "prove", *confs)
    costs["`mutate --sample 5`"] = proviso(project, "mutate", "--sample", "5")
    return costs


def made_up(folder: Path, size: int) -> dict[str, Cost]:
    inputs.symbolic_tests(folder, 2 * size)
    inputs.report(folder / "r.json", 20 * size)
    inputs.write(folder / "code.py", inputs.python_functions(size))
    formats = ["--html=r.html", "--markdown=r.md", "--sarif=r.sarif", "--junit=r.xml"]
    call = "import proviso; assert proviso.verify(open('code.py').read()).verdict == 'VERIFIED' or exit(2)"
    return {
        "`test`, nothing cached": proviso(folder, "test"),
        "`test`, unchanged": proviso(folder, "test"),
        "`report`, all formats": proviso(folder, "report", "r.json", *formats),
        "`python`": proviso(folder, "python", "code.py", "--python", sys.executable),
        "`python -m proviso`": measure(folder, [sys.executable, "-m", "proviso", "code.py"]),
        "`proviso.verify`": measure(folder, [sys.executable, "-c", call]),
    }


def table(titles: list[str], small: dict[str, Cost], large: dict[str, Cost]) -> None:
    print()
    row("Command", *titles)
    row("---", "--:", "--:")
    for name in small:
        row(name, small[name], large[name])


def real_inputs(scratch: Path) -> bool:
    shutil.copy(HERE / "package.json", scratch)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=scratch, check=True)
    inputs.write(
        scratch / "weth/contracts/WETH9.sol", (scratch / "node_modules/canonical-weth/contracts/WETH9.sol").read_text()
    )
    ignored = shutil.ignore_patterns("test")
    shutil.copytree(scratch / "node_modules/@uniswap/v2-core/contracts", scratch / "uniswap/contracts", ignore=ignored)
    for name in ("weth", "uniswap"):
        # Installs its compiler, which is not timed.
        proviso(scratch / name, "amenability", ".")
    table(["WETH9", "Uniswap v2 core"], solidity(scratch / "weth"), solidity(scratch / "uniswap"))
    return True


def other_commands(scratch: Path) -> bool:
    titles = ["2 tests, 200 results, 1 function", "200 tests, 20,000 results, 100 functions"]
    table(titles, made_up(scratch / "small", 1), made_up(scratch / "large", 100))
    print()
    for command in (["doctor"], ["init"], ["clean"], ["completions", "bash"]):
        print(f"- `{command[0]}`: {proviso(scratch / 'small', *command)}", flush=True)
    return True


def scaling(scratch: Path) -> bool:
    print()
    row("Command", "Grows in", "From", "Ten times as many", "CPU time", "Memory")
    row("---", "---", "--:", "--:", "--:", "--:")
    growths = []
    for command, axis, count in [
        ("prove", "contracts", 3),
        ("prove", "rules", 100),
        ("prove", "methods", 40),
        ("run", "contracts", 2),
        ("run", "methods", 20),
        ("report", "properties", 500),
    ]:
        costs = []
        for size in (count, 10 * count):
            folder = scratch / f"{command}-{axis}-{size}"
            if command == "report":
                inputs.report(folder / "r.json", size)
                args = ["r.json", "--html=r.html"]
            else:
                confs = inputs.ledgers(folder, **{axis: size})
                args = confs if command == "prove" else ["--yes", "--no-run-check"]
            costs.append(proviso(folder, command, *args))
        growth = [costs[1].cpu / costs[0].cpu, costs[1].megabytes / costs[0].megabytes]
        row(f"`{command}`", f"{axis}, from {count}", *costs, *(f"×{factor:.1f}" for factor in growth))
        growths += growth
    return max(growths) <= MOST_GROWTH


def main() -> int:
    parts = {"real": real_inputs, "other": other_commands, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        passed = [part(Path(scratch)) for name, part in parts.items() if only in (None, name)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
