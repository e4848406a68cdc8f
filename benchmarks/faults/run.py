"""Plant faults in OpenZeppelin's contracts, and check that the rule each one breaks is not verified.

Usage: run.py PROVISO CHECKOUT, where CHECKOUT is OpenZeppelin/openzeppelin-contracts at fddac90,
after `make -C fv apply`. The checkout is not changed.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path


def verdict(proviso: Path, folder: Path, fault: dict[str, str]) -> str:
    """Return the worst verdict of the fault's rule while the fault is in place."""
    source = folder / "fv/patched" / fault["file"]
    original = source.read_text()
    if fault["old"] not in original:
        sys.exit(f"{fault['file']} does not contain {fault['old']!r}")
    source.write_text(original.replace(fault["old"], fault["new"], 1))
    conf = f"fv/specs/{fault['conf']}.conf"
    command = [str(proviso), "prove", conf, "--rule", fault["rule"], "--json"]
    output = subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout
    source.write_text(original)
    verdicts = {result["verdict"] for result in json.loads(output).get("results", [])}
    return next((worst for worst in ("refuted", "abstain", "verified") if worst in verdicts), "error")


def main() -> int:
    proviso, checkout = (Path(argument).absolute() for argument in sys.argv[1:])
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(checkout / "fv", Path(scratch, "fv"))
        for fault in json.loads(Path(__file__).with_name("faults.json").read_text()):
            got = verdict(proviso, Path(scratch), fault)
            tally[got] += 1
            print(f"{got:8} {fault['conf']}/{fault['rule']}: {fault['old']} -> {fault['new']}", flush=True)
    print(", ".join(f"{count} {name}" for name, count in tally.items()))
    return 1 if tally["verified"] or tally["error"] else 0


if __name__ == "__main__":
    sys.exit(main())
