"""A scratch project for the checks that .ci/formats runs."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROVISO = Path(os.environ["PROVISO"]).absolute()


class InProject(unittest.TestCase):
    """Has a project whose invariant fails on one method, and a rule that leans on that invariant."""

    def setUp(self) -> None:
        self.outer = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.outer)
        self.project = self.outer / "project"
        self.write("Box.sol", "contract Box { uint256 public n; function add(uint256 x) external { n += x; } }")
        self.write(
            "Box.spec",
            "invariant small(env e) n(e) < 9;\nrule leans(env e) { requireInvariant small(e); assert n(e) < 9; }",
        )
        self.write("certora/confs/contracts/Box.conf", '{"files": ["Box.sol"], "verify": "Box:Box.spec"}')
        (self.outer / "bin").mkdir()
        (self.outer / "bin/proviso").symlink_to(PROVISO)

    def write(self, name: str, text: str) -> None:
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text, encoding="utf-8")

    def call(self, command: list[str], **variables: str) -> subprocess.CompletedProcess[str]:
        path = f"{self.outer / 'bin'}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "PROVISO_CACHE_DIR": str(self.outer / "cache"), **variables}
        return subprocess.run(command, cwd=self.project, env=environment, capture_output=True, text=True, check=False)
