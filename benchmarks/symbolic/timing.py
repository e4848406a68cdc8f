"""Runs a whole process, and measures it with all that it starts."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: float
    """Of the largest single process."""
    was_stopped: bool


def run(command: Sequence[str], folder: Path, patience: float) -> Run:
    """Stop the process once it has printed nothing for `patience` seconds."""
    # Linting is no part of either tool's job, and forge would repeat it on a warm build.
    settings = {"PYTHONUNBUFFERED": "1", "COLUMNS": "1000", "FOUNDRY_LINT_LINT_ON_BUILD": "false"}
    start, output, was_stopped = time.perf_counter(), b"", False
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as child:
        assert child.stdout
        try:
            while not (was_stopped := not select.select([child.stdout], [], [], patience)[0]):
                if not (chunk := os.read(child.stdout.fileno(), 1 << 16)):
                    break
                output += chunk
        except KeyboardInterrupt:
            os.killpg(child.pid, signal.SIGINT)
            raise
        if was_stopped:
            os.killpg(child.pid, signal.SIGKILL)
        usage = os.wait4(child.pid, 0)[2]
    seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return Run(output.decode(), seconds, cpu_seconds, usage.ru_maxrss / 1024, was_stopped)
