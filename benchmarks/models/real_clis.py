#!/usr/bin/env python3
"""Run fresh copies of the real Codex and Claude CLIs against a loopback mock, through Proviso.

They are installed by `proviso setup` into a scratch folder, and run with a cleared environment, a temporary home
and a PATH that reaches no other copy. No model is involved. PROVISO names the binary.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
from loopback import Mock  # noqa: E402

PROVISO = str(Path(os.environ.get("PROVISO", "target/release/proviso")).absolute())
VAULT = Path(__file__).parents[2] / "examples/vault"
PLAIN_TOOLS = ["node", "npm", "tar", "gzip", "sh"]
REGISTRY = ("NPM_CONFIG_", "PIP_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_", "NODE_EXTRA_CA_CERTS")
KEY = "not-a-real-key-0123456789"
RULE = """/// Joining and leaving at once gains nothing.
rule roundTripGainsNothing(env e, uint256 amount) {
    ordinaryCall(e);
    uint256 shares = join(e, amount);
    uint256 back = leave(e, shares);
    assert back <= amount;
}"""
ANSWERS: dict[str, Any] = {
    "profiles": {"profiles": ["vault"]},
    "candidates": {"candidates": []},
    "rules_block": {
        "methods_block": "",
        "rules_block": RULE,
        "invariants_block": "",
        "harness_needed": False,
        "harness_source": "",
        "conf_tuning": [],
        "blocked_by": "",
    },
    "level": {"level": "high", "confidence": 0.8, "rationale": "Nothing stands out.", "citations": []},
}
CODEX_SETTINGS = """model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "URL/v1"
wire_api = "responses"
supports_websockets = false
request_max_retries = 0
stream_max_retries = 0
"""


def proviso(args: list[str], environment: dict[str, str], folder: Path) -> tuple[int, Any]:
    command = [PROVISO, *args, "--json", "--quiet"]
    done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=False, timeout=900)
    return done.returncode, json.loads(done.stdout)


def install(scratch: Path, tools: Path) -> dict[str, str]:
    """Return the cleared environment."""
    for folder in ("bin", "home/.codex"):
        (scratch / folder).mkdir(parents=True)
    for name in PLAIN_TOOLS:
        (scratch / "bin" / name).symlink_to(shutil.which(name) or name)
    (scratch / "bin/python3").symlink_to(sys.executable)
    environment = {"HOME": str(scratch / "home"), "PATH": str(scratch / "bin"), "PROVISO_TOOLS_DIR": str(tools)}
    registry = {name: value for name, value in os.environ.items() if name.upper().startswith(REGISTRY)}
    registry.setdefault("NPM_CONFIG_USERCONFIG", str(Path.home() / ".npmrc"))
    for args in (["doctor"], ["setup", "--yes", "--adapter", "codex"], ["setup", "--yes", "--adapter", "claude"]):
        status, answer = proviso(args, {**environment, **registry}, scratch / "bin")
        if status:
            sys.exit(f"proviso {' '.join(args)} failed: {answer}")
    return environment


def faults(adapter: str, mock: Mock, environment: dict[str, str], project: Path) -> list[str]:
    shutil.copytree(VAULT, project, ignore=shutil.ignore_patterns("certora", ".proviso"))
    (project / "AGENTS.md").write_text("PLANTED")
    (project / "CLAUDE.md").write_text("PLANTED")
    run = ["run", "--no-run-check", "--adapter", adapter, "--ai-timeout", "120", "--model"]
    mock.requests.clear()
    status, report = proviso([*run, "chosen-model"], environment, project)
    sent, calls = json.dumps(mock.requests), len(mock.requests)
    verdicts = [result["verdict"] for result in report["results"] if result["property"] == "roundTripGainsNothing"]
    checks = {
        "the rule is verified": status == 0 and verdicts == ["verified"],
        "three calls are made, to the chosen model": [it["model"] for it in mock.requests] == ["chosen-model"] * 3,
        "the source is sent": "VIRTUAL_SHARES" in sent,
        "the key and the project's instructions are not sent": KEY not in sent and "PLANTED" not in sent,
        "no tool for files or commands is offered": not any(
            f'"name": "{tool}"' in sent for tool in ("Bash", "Read", "shell", "exec_command", "view_image")
        ),
    }
    proviso([*run, "chosen-model"], environment, project)
    checks["a rerun makes no call"] = len(mock.requests) == calls
    judged = proviso(["amenability", "--judge", "--adapter", adapter], environment, project)[1]
    checks["the judge answers, with its usage"] = bool(judged["judge"] and judged["judge"]["usage"]["input_tokens"])
    mock.is_logged_out = True
    status, report = proviso([*run, "other-model"], environment, project)
    mock.is_logged_out = False
    checks["a refused login is named"] = status == 1 and "not logged in" in json.dumps(report.get("gates"))
    checks["no other host is tried"] = not mock.refused
    return [check for check, holds in checks.items() if not holds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, help="keep the installs in this folder, for the next run")
    options = parser.parse_args()
    mock = Mock(lambda fields: next(answer for field, answer in ANSWERS.items() if field in fields))
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        tools = (options.tools or scratch / "tools").absolute()
        environment = install(scratch, tools) | {
            "CERTORAKEY": KEY,
            "HTTPS_PROXY": mock.url,
            "NO_PROXY": "127.0.0.1",
            "ANTHROPIC_BASE_URL": mock.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }
        (scratch / "home/.codex/config.toml").write_text(CODEX_SETTINGS.replace("URL", mock.url))
        for adapter, package in (("codex", "@openai/codex"), ("claude", "@anthropic-ai/claude-code")):
            manifest = json.loads((tools / "node" / adapter / "node_modules" / package / "package.json").read_text())
            found = faults(adapter, mock, environment, scratch / adapter)
            print(f"{package} {manifest['version']}: {'FAILED' if found else 'passed'}", flush=True)
            for check in found:
                print(f"    not so: {check}")
            passed &= not found
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
