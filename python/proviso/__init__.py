"""Verify, refute or abstain on Python functions. The code is run on this machine, with no sandbox."""

from __future__ import annotations

import ast
import json
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from proviso._binary import find_binary

__all__ = ["Verdict", "Verifier", "verify", "verify_against_reference"]


@dataclass(frozen=True)
class Verdict:
    """The worst result of a check. It is truthy unless it is REFUTED."""

    verdict: str
    entry_point: str
    spec_source: str
    counterexample: str
    detail: dict[str, Any]

    def __bool__(self) -> bool:
        return self.verdict != "REFUTED"


@dataclass(frozen=True)
class Verifier:
    """Checks code with `exec_timeout` seconds for each load, example or test."""

    exec_timeout: float = 3

    def verify(
        self, code: str, entry_point: str | None = None, tests: Iterable[str | Sequence[str]] | None = None
    ) -> Verdict:
        """Check `code` against `tests`, or else its doctests.

        A test is a statement such as an `assert`, or a pair of a call and the expression that it should equal.
        """
        arguments = [] if entry_point is None else [f"--entry={entry_point}"]
        for test in [tests] if isinstance(tests, str) else tests or ():
            if isinstance(test, str):
                arguments.append(f"--test={test}")
            else:
                call, expected = test
                arguments += ["--expect", call, expected]
        return _run(code, arguments, self.exec_timeout)


def verify(code: str, entry_point: str | None = None, tests: Iterable[str | Sequence[str]] | None = None) -> Verdict:
    """Like `Verifier.verify`, with the default time limit."""
    return Verifier().verify(code, entry_point, tests)


def verify_against_reference(
    code: str,
    reference_code: str,
    entry_point: str,
    inputs: Iterable[Sequence[object]] | None = None,
    timeout: float = 4,
) -> Verdict:
    """Compare `entry_point` in both programs, on the argument tuples in `inputs` or on generated ones."""
    arguments = [f"--input={', '.join(map(_source, values))}" for values in inputs or ()]
    with tempfile.TemporaryDirectory() as folder:
        reference = Path(folder, "reference.py")
        reference.write_text(reference_code, encoding="utf-8")
        return _run(code, [f"--entry={entry_point}", f"--ref={reference}", *arguments], timeout)


def _source(value: object) -> str:
    """Return an expression that rebuilds `value` in another process."""
    try:
        copy = ast.literal_eval(repr(value))
        if type(copy) is type(value) and copy == value:
            return repr(value)
    except (ValueError, SyntaxError):
        pass
    return f"__import__('pickle').loads({pickle.dumps(value)!r})"


def _run(code: str, arguments: list[str], timeout: float) -> Verdict:
    command = [find_binary(), "python", "--json", f"--python={sys.executable}", f"--timeout={timeout}", *arguments]
    done = subprocess.run(command, input=code.encode(), capture_output=True, check=False)
    answer = json.loads(done.stdout or "{}")
    if "verdict" not in answer:
        raise RuntimeError(answer.get("error") or f"proviso ended with status {done.returncode}")
    return Verdict(**{field.name: answer[field.name] for field in fields(Verdict)})
