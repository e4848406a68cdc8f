"""The action's script and the Kubernetes Jobs' commands, run here with the variables that they would get."""

import json
import subprocess
from pathlib import Path

import yaml
from support import ROOT, InProject

# Says that run 7 passed, and that its artifact is the folder $LAST.
GH = """#!/bin/sh
if [ "$2" = list ]; then echo 7; else for folder; do :; done; cp "$LAST"/* "$folder"; fi
"""


class Runners(InProject):
    def action(self, args: str, **variables: str) -> tuple[subprocess.CompletedProcess[str], Path]:
        """Return how the step ended, and its folder of reports."""
        outputs = self.outer / "outputs"
        outputs.write_text("reports=\n")
        given = {
            "RUNNER_TEMP": str(self.outer),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(self.outer / "summary"),
            "GITHUB_REPOSITORY": "owner/name",
            "GITHUB_WORKFLOW_REF": "owner/name/.github/workflows/proviso.yml@refs/pull/1/merge",
            **{"ARGS": args, "SHARD": "", "BASELINE_BRANCH": "", "ARTIFACT": "proviso"},
        }
        done = self.call([str(ROOT / "action/run.sh")], **{**given, **variables})
        return done, Path(dict(line.split("=", 1) for line in outputs.read_text().splitlines())["reports"])

    def test_the_matrix_fails_only_at_the_merge(self) -> None:
        shards = [self.action("prove certora/confs/*/*.conf", SHARD=f"{index}/3") for index in (1, 2, 3)]
        self.assertEqual([done.returncode for done, _ in shards], [0, 0, 0])
        files = [f"{folder}/report.json" for _, folder in shards]
        self.assertEqual(self.action("\n".join(["report", *files]))[0].returncode, 1)
        self.assertIn("unproved-dependency", (self.outer / "summary").read_text())
        self.assertEqual(self.action(" ".join(["report", *files[1:]]))[0].returncode, 2)
        self.assertEqual(self.action("prove absent.conf", SHARD="1/3")[0].returncode, 2)

    def test_a_pull_request_that_drops_a_rule_fails(self) -> None:
        (self.outer / "bin/gh").write_text(GH)
        (self.outer / "bin/gh").chmod(0o755)
        self.write("Box.spec", "rule kept(uint8 n) { assert n < 256; } rule dropped(uint8 n) { assert n >= 0; }")
        done, last = self.action("prove certora/confs/*/*.conf")
        self.assertEqual(done.returncode, 0)
        self.write("Box.spec", "rule kept(uint8 n) { assert n < 256; }")
        done, _ = self.action("prove certora/confs/*/*.conf", BASELINE_BRANCH="main", LAST=str(last))
        self.assertEqual(done.returncode, 1)
        self.assertIn("LOST        Box.dropped", done.stdout)

    def test_arguments_are_not_evaluated(self) -> None:
        self.assertEqual(self.action("prove $(touch made) ; touch made")[0].returncode, 2)
        self.assertFalse((self.project / "made").exists())

    def test_the_indexed_job_and_its_merge(self) -> None:
        def pod(name: str, **variables: str) -> int:
            job = yaml.safe_load((ROOT / "examples/ci/kubernetes" / name).read_text())
            container = job["spec"]["template"]["spec"]["containers"][0]
            given = {entry["name"]: entry["value"] for entry in container["env"]}
            self.assertEqual(int(given.get("SHARDS", 1)), job["spec"].get("completions", 1))
            return self.call(container["command"], **{**given, "REPORTS": str(self.outer), **variables}).returncode

        for index in range(3):
            self.assertEqual(pod("merge.yml"), 2)
            self.assertEqual(pod("shards.yml", JOB_COMPLETION_INDEX=str(index)), 0)
        self.assertEqual(pod("merge.yml"), 1)
        results = json.loads((self.outer / "report.json").read_text())["results"]
        self.assertEqual([result["verdict"] for result in results], ["verified", "refuted", "abstain"])
